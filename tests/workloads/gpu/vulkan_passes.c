/* Draws frames of three labelled passes, and prints a sum of all their pixels.
 *
 *     vulkan_passes FRAMES PLANT STYLE...
 *
 * Each style gets so many frames, each of which is two batches: the scene, and one that readies the
 * window's image. Two thirds through, one frame has the PLANT: `gpu` makes the shadow pass heavy,
 * `cpu` calls think_hard, and `semaphore` holds the scene back. With `empty`, the passes of every
 * frame only fill the picture.
 */
#include "tests/workloads/gpu/renderer.h"
#include "tests/workloads/spin.h"

#include <pthread.h>

#define USUAL_ROUNDS 4
#define HEAVY_ROUNDS 3000

static const char *plant;
static long frames;

static PFN_vkCmdBeginDebugUtilsLabelEXT begin_label;
static PFN_vkCmdEndDebugUtilsLabelEXT end_label;
static PFN_vkQueueBeginDebugUtilsLabelEXT begin_queue_label;
static PFN_vkQueueEndDebugUtilsLabelEXT end_queue_label;
#define LABEL(text) (&(VkDebugUtilsLabelEXT){S(DEBUG_UTILS_LABEL_EXT), .pLabelName = (text)})

static const struct style {
    const char *name;
    VkCommandBufferUsageFlags usage;
    bool is_reused;
    bool is_split; /* "scene" begins in one command buffer and ends in the next */
    bool is_twice; /* in one batch */
    bool has_secondary;
    VkCommandBufferUsageFlags secondary_usage;
    uint32_t view_mask;
    bool is_dynamic;            /* and through vkQueueSubmit2; if split, the pass is suspended */
    bool suspends_in_secondary; /* after a pass of the primary's own */
    bool has_thread;            /* which draws too, on a second queue */
} styles[] = {
    {"fresh", .usage = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT},
    {"reused", .is_reused = true},
    {"twice", VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, .is_reused = true, .is_twice = true},
    {"split", .is_split = true},
    {"secondary", .is_reused = true, .has_secondary = true},
    {"shared", .has_secondary = true,
     .secondary_usage = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT},
    {"multiview", .view_mask = 3},
    {"dynamic", .is_dynamic = true, .view_mask = 3},
    {"suspended", .is_dynamic = true, .is_split = true},
    {"delegated", .is_dynamic = true, .is_split = true, .suspends_in_secondary = true},
    {"threads", .has_thread = true},
    {0},
};

/* ---- Recording ---- */

static VkCommandBuffer make_commands(const struct scene *scene, VkCommandBufferLevel level)
{
    VkCommandBufferAllocateInfo request = {S(COMMAND_BUFFER_ALLOCATE_INFO),
                                           .commandPool = scene->pool, level, 1};
    VkCommandBuffer commands;
    CHECK(vkAllocateCommandBuffers(device, &request, &commands));
    return commands;
}

static void begin(VkCommandBuffer commands, const struct scene *scene,
                  VkCommandBufferUsageFlags usage)
{
    VkCommandBufferInheritanceInfo within = {S(COMMAND_BUFFER_INHERITANCE_INFO),
                                             .renderPass = scene->pass};
    CHECK(vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){S(COMMAND_BUFFER_BEGIN_INFO),
                                                                     .flags = usage, &within}));
}

static void wait_for_all(VkCommandBuffer commands, VkImage image, VkImageLayout from,
                         VkImageLayout to)
{
    VkImageMemoryBarrier barrier = {
        S(IMAGE_MEMORY_BARRIER),
        NULL,
        VK_ACCESS_MEMORY_WRITE_BIT,
        VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
        from,
        to,
        .image = image,
        {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, VK_REMAINING_ARRAY_LAYERS}};
    VkMemoryBarrier memory = {S(MEMORY_BARRIER), NULL, barrier.srcAccessMask,
                              barrier.dstAccessMask};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &memory, 0, NULL, 1, &barrier);
}

static void draw(VkCommandBuffer commands, const struct scene *scene, int32_t from, int32_t to)
{
    static const char *const names[] = {"sky pass", "shadow pass", "post pass"};
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, scene->pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, scene->layout, 0, 1,
                            &scene->set, 0, NULL);
    for (int32_t pass = from; pass < to; pass++) {
        begin_label(commands, LABEL(names[pass]));
        vkCmdPushConstants(commands, scene->layout, VK_SHADER_STAGE_FRAGMENT_BIT, 0, 4, &pass);
        vkCmdDraw(commands, 3, 1, 0, 0);
        end_label(commands);
    }
}

/* Passes `from` up to `to`, in one render pass. */
static void render(VkCommandBuffer commands, const struct scene *scene, const struct style *style,
                   VkCommandBuffer secondary, int32_t from, int32_t to)
{
    if (style->is_dynamic) {
        VkRenderingAttachmentInfo target = {S(RENDERING_ATTACHMENT_INFO), .imageView = scene->view,
                                            VK_IMAGE_LAYOUT_GENERAL};
        VkRenderingFlags flags =
            (from ? VK_RENDERING_RESUMING_BIT : 0) | (to < 3 ? VK_RENDERING_SUSPENDING_BIT : 0);
        vkCmdBeginRendering(commands,
                            &(VkRenderingInfo){S(RENDERING_INFO), NULL, flags, area, 1,
                                               scene->view_mask, 1, .pColorAttachments = &target});
        draw(commands, scene, from, to);
        vkCmdEndRendering(commands);
        return;
    }
    if (from)
        wait_for_all(commands, scene->image, VK_IMAGE_LAYOUT_GENERAL, VK_IMAGE_LAYOUT_GENERAL);
    VkRenderPassBeginInfo pass = {S(RENDER_PASS_BEGIN_INFO), .renderPass = scene->pass,
                                  scene->framebuffer, area};
    vkCmdBeginRenderPass(commands, &pass,
                         style->has_secondary ? VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS
                                              : VK_SUBPASS_CONTENTS_INLINE);
    if (style->has_secondary)
        vkCmdExecuteCommands(commands, style->secondary_usage ? 2 : 1,
                             (VkCommandBuffer[]){secondary, secondary});
    else
        draw(commands, scene, from, to);
    vkCmdEndRenderPass(commands);
}

/* Into two primaries and a secondary, of which the style may use only the first. */
static void record(const VkCommandBuffer buffers[3], const struct scene *scene,
                   const struct style *style)
{
    if (style->has_secondary) {
        begin(buffers[2], scene,
              style->secondary_usage | VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT);
        draw(buffers[2], scene, 0, 3);
        CHECK(vkEndCommandBuffer(buffers[2]));
    }
    VkCommandBuffer commands = buffers[0];
    begin(commands, scene, style->usage);
    begin_label(commands, LABEL("scene"));
    wait_for_all(commands, scene->image, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
    render(commands, scene, style, buffers[2], 0,
           style->is_split && !style->suspends_in_secondary ? 1 : 3);
    if (style->suspends_in_secondary) {
        begin(buffers[2], scene, 0);
        wait_for_all(buffers[2], scene->image, VK_IMAGE_LAYOUT_GENERAL, VK_IMAGE_LAYOUT_GENERAL);
        render(buffers[2], scene, style, NULL, 0, 1);
        CHECK(vkEndCommandBuffer(buffers[2]));
        vkCmdExecuteCommands(commands, 1, &buffers[2]);
        begin_label(commands, LABEL("suspension"));
        end_label(commands);
    }
    if (style->is_split) {
        CHECK(vkEndCommandBuffer(commands));
        begin(commands = buffers[1], scene, style->usage);
        render(commands, scene, style, NULL, 1, 3);
    }
    end_label(commands);
    wait_for_all(commands, scene->image, VK_IMAGE_LAYOUT_GENERAL, VK_IMAGE_LAYOUT_GENERAL);
    VkBufferImageCopy region = {16, .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                .imageExtent = {SIZE, SIZE, 1}};
    vkCmdCopyImageToBuffer(commands, scene->image, VK_IMAGE_LAYOUT_GENERAL, scene->buffer, 1,
                           &region);
    CHECK(vkEndCommandBuffer(commands));
}

/* ---- The window ---- */

static Display *display;
static Window window;
static VkSurfaceKHR surface;
static VkSwapchainKHR swapchain;
static VkImage images[8];
static VkSemaphore acquired, ready, released;

static void make_swapchain(void)
{
    VkSurfaceCapabilitiesKHR limits;
    CHECK(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(physical, surface, &limits));
    VkSwapchainCreateInfoKHR request = {S(SWAPCHAIN_CREATE_INFO_KHR),
                                        .surface = surface,
                                        limits.minImageCount,
                                        VK_FORMAT_B8G8R8A8_UNORM,
                                        .imageExtent = limits.currentExtent,
                                        1,
                                        VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                                        .preTransform = limits.currentTransform,
                                        VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
                                        VK_PRESENT_MODE_FIFO_KHR,
                                        .oldSwapchain = swapchain};
    CHECK(vkCreateSwapchainKHR(device, &request, NULL, &swapchain));
    vkDestroySwapchainKHR(device, request.oldSwapchain, NULL);
    uint32_t count;
    CHECK(vkGetSwapchainImagesKHR(device, swapchain, &count, NULL));
    REQUIRE(count <= 8);
    CHECK(vkGetSwapchainImagesKHR(device, swapchain, &count, images));
}

static void make_window(void)
{
    REQUIRE((display = XOpenDisplay(NULL)));
    window = XCreateSimpleWindow(display, DefaultRootWindow(display), 0, 0, 128, 128, 0, 0, 0);
    XMapWindow(display, window);
    XSync(display, False);
    VkXlibSurfaceCreateInfoKHR request = {S(XLIB_SURFACE_CREATE_INFO_KHR), .dpy = display, window};
    CHECK(vkCreateXlibSurfaceKHR(instance, &request, NULL, &surface));
    make_swapchain();
    VkSemaphoreTypeCreateInfo timeline = {S(SEMAPHORE_TYPE_CREATE_INFO),
                                          .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo semaphore = {S(SEMAPHORE_CREATE_INFO)};
    CHECK(vkCreateSemaphore(device, &semaphore, NULL, &acquired));
    CHECK(vkCreateSemaphore(device, &semaphore, NULL, &ready));
    semaphore.pNext = &timeline;
    CHECK(vkCreateSemaphore(device, &semaphore, NULL, &released));
}

static const VkPipelineStageFlags all_stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;

static bool is_lost(VkResult result)
{
    REQUIRE(result >= 0 || result == VK_ERROR_OUT_OF_DATE_KHR);
    return result != VK_SUCCESS;
}

/* Returns the window's image. */
static uint32_t submit_for_window(const struct scene *scene, VkCommandBuffer commands)
{
    uint32_t image;
    REQUIRE(vkAcquireNextImageKHR(device, swapchain, UINT64_MAX, acquired, NULL, &image) >= 0);
    begin(commands, scene, 0);
    wait_for_all(commands, images[image], VK_IMAGE_LAYOUT_UNDEFINED,
                 VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
    CHECK(vkEndCommandBuffer(commands));
    VkSubmitInfo batch = {S(SUBMIT_INFO), NULL, 1, &acquired, &all_stages, 1, &commands, 1, &ready};
    CHECK(vkQueueSubmit(scene->queue, 1, &batch, scene->fence));
    return image;
}

static void present(const struct scene *scene, uint32_t image)
{
    VkPresentInfoKHR request = {S(PRESENT_INFO_KHR),    NULL, 1, &ready, 1, &swapchain,
                                .pImageIndices = &image};
    if (!is_lost(vkQueuePresentKHR(scene->queue, &request)))
        return;
    puts("the swapchain was lost");
    CHECK(vkQueueWaitIdle(scene->queue));
    make_swapchain();
}

/* ---- Frames ---- */

static void submit_scene(const struct scene *scene, const struct style *style,
                         const VkCommandBuffer buffers[3], uint64_t awaited, VkFence fence)
{
    VkCommandBuffer both[] = {buffers[0], buffers[style->is_split]};
    uint32_t count = style->is_split || style->is_twice ? 2 : 1;
    begin_queue_label(scene->queue, LABEL(style->name));
    if (style->is_dynamic) {
        VkCommandBufferSubmitInfo each[] = {
            {S(COMMAND_BUFFER_SUBMIT_INFO), .commandBuffer = both[0]},
            {S(COMMAND_BUFFER_SUBMIT_INFO), .commandBuffer = both[1]}};
        VkSemaphoreSubmitInfo wait = {S(SEMAPHORE_SUBMIT_INFO), .semaphore = released, awaited,
                                      all_stages};
        VkSubmitInfo2 batch = {S(SUBMIT_INFO_2), .waitSemaphoreInfoCount = awaited > 0, &wait,
                               count, each};
        CHECK(vkQueueSubmit2(scene->queue, 1, &batch, fence));
    } else {
        VkTimelineSemaphoreSubmitInfo values = {S(TIMELINE_SEMAPHORE_SUBMIT_INFO),
                                                .waitSemaphoreValueCount = awaited > 0, &awaited};
        VkSubmitInfo batch = {
            S(SUBMIT_INFO),         &values, awaited > 0, &released, &all_stages, count,
            .pCommandBuffers = both};
        CHECK(vkQueueSubmit(scene->queue, 1, &batch, fence));
    }
    end_queue_label(scene->queue);
}

SEPARATE static void think_hard(void)
{
    SPIN_MICROSECONDS(120000);
}

static uint64_t hold_back(void)
{
    static uint64_t releases;
    return ++releases;
}

static void release_later(uint64_t value)
{
    sleep_milliseconds(120);
    CHECK(vkSignalSemaphore(
        device, &(VkSemaphoreSignalInfo){S(SEMAPHORE_SIGNAL_INFO), NULL, released, value}));
}

static uint32_t play(const struct style *style, uint32_t queue)
{
    struct scene scene = make_scene(queue, style->view_mask, style->is_dynamic);
    VkCommandBuffer buffers[4];
    for (size_t i = 0; i < 4; i++)
        buffers[i] = make_commands(&scene, i == 2);
    uint32_t sum = 0, image = 0;
    for (long frame = 0; frame < frames; frame++) {
        const char *now = !queue && frame == frames * 2 / 3 ? plant : "";
        for (int pass = 0; pass < 3; pass++)
            scene.shared->rounds[pass] =
                strcmp(plant, "empty") == 0 ? 0 : USUAL_ROUNDS + (int32_t)(frame % 2);
        if (strcmp(now, "gpu") == 0)
            scene.shared->rounds[1] = HEAVY_ROUNDS;
        if (strcmp(now, "cpu") == 0)
            think_hard();
        if (!frame || !style->is_reused)
            record(buffers, &scene, style);
        uint64_t awaited = strcmp(now, "semaphore") == 0 ? hold_back() : 0;
        submit_scene(&scene, style, buffers, awaited, queue ? scene.fence : NULL);
        if (!queue)
            image = submit_for_window(&scene, buffers[3]);
        if (awaited)
            release_later(awaited);
        CHECK(vkWaitForFences(device, 1, &scene.fence, true, UINT64_MAX));
        CHECK(vkResetFences(device, 1, &scene.fence));
        for (size_t i = 0; i < sizeof scene.shared->pixels / sizeof sum; i++)
            sum = sum * 31 + scene.shared->pixels[i];
        if (!queue)
            present(&scene, image);
    }
    CHECK(vkQueueWaitIdle(scene.queue));
    destroy_scene(&scene);
    return sum;
}

static void *play_on_second_queue(void *style)
{
    pthread_setname_np(pthread_self(), "second");
    return (void *)(uintptr_t)play(style, 1);
}

int main(int argc, char **argv)
{
    REQUIRE(argc > 3);
    frames = strtol(argv[1], NULL, 10);
    plant = argv[2];
    make_device(strcmp(argv[3], "threads") == 0 ? 2 : 1);
#define FIND(name) (PFN_##name) vkGetInstanceProcAddr(instance, #name)
    begin_label = FIND(vkCmdBeginDebugUtilsLabelEXT);
    end_label = FIND(vkCmdEndDebugUtilsLabelEXT);
    begin_queue_label = FIND(vkQueueBeginDebugUtilsLabelEXT);
    end_queue_label = FIND(vkQueueEndDebugUtilsLabelEXT);
    make_window();
    for (char **name = argv + 3; *name; name++) {
        const struct style *style = styles;
        while (strcmp(style->name, *name) != 0)
            REQUIRE((++style)->name);
        pthread_t second = 0;
        void *second_sum = NULL;
        if (style->has_thread)
            REQUIRE(pthread_create(&second, NULL, play_on_second_queue, (void *)style) == 0);
        uint32_t sum = play(style, 0);
        if (style->has_thread)
            pthread_join(second, &second_sum);
        printf("%s %08x %p\n", style->name, sum, second_sum);
    }
    vkDestroySemaphore(device, acquired, NULL);
    vkDestroySemaphore(device, ready, NULL);
    vkDestroySemaphore(device, released, NULL);
    vkDestroySwapchainKHR(device, swapchain, NULL);
    vkDestroySurfaceKHR(instance, surface, NULL);
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(instance, NULL);
    return 0;
}
