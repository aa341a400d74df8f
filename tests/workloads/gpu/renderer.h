/* The Vulkan objects of vulkan_passes.c: a device, and scenes that draw passes of a given weight.
 */
#pragma once

#define VK_USE_PLATFORM_XLIB_KHR
#include "tests/workloads/scenario.h"

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <vulkan/vulkan.h>

#ifndef SIZE
#define SIZE 128
#endif
#define CHECK(call) REQUIRE((call) == VK_SUCCESS)
#define S(name) .sType = VK_STRUCTURE_TYPE_##name

static VkInstance instance;
static VkPhysicalDevice physical;
static VkDevice device;

static void make_device(uint32_t queues)
{
    const char *extensions[] = {"VK_KHR_surface", "VK_KHR_xlib_surface", "VK_EXT_debug_utils"};
    VkApplicationInfo application = {S(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_3};
    CHECK(vkCreateInstance(
        &(VkInstanceCreateInfo){S(INSTANCE_CREATE_INFO), .pApplicationInfo = &application,
                                .enabledExtensionCount = 3, .ppEnabledExtensionNames = extensions},
        NULL, &instance));
    REQUIRE(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical) >= 0);
    VkQueueFamilyProperties family;
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &(uint32_t){1}, &family);
    REQUIRE(family.queueCount >= queues);
    VkPhysicalDeviceVulkan11Features first = {S(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES),
                                              .multiview = true};
    VkPhysicalDeviceVulkan12Features second = {S(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), &first,
                                               .timelineSemaphore = true};
    VkPhysicalDeviceVulkan13Features third = {S(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES), &second,
                                              .synchronization2 = true, .dynamicRendering = true};
    VkDeviceQueueCreateInfo queue = {S(DEVICE_QUEUE_CREATE_INFO), .queueCount = queues,
                                     .pQueuePriorities = (float[]){1, 1}};
    CHECK(vkCreateDevice(
        physical,
        &(VkDeviceCreateInfo){S(DEVICE_CREATE_INFO), &third, .queueCreateInfoCount = 1,
                              .pQueueCreateInfos = &queue, .enabledExtensionCount = 1,
                              .ppEnabledExtensionNames = (const char *[]){"VK_KHR_swapchain"}},
        NULL, &device));
    REQUIRE(!vkGetDeviceProcAddr(device, "vkGetCalibratedTimestampsEXT"));
}

/* What one thread draws with. */
struct scene {
    VkQueue queue;
    uint32_t view_mask;
    VkCommandPool pool;
    VkFence fence;
    VkImage image;
    VkImageView view;
    VkBuffer buffer;
    VkDeviceMemory memories[2];
    struct shared_with_gpu {
        int32_t rounds[4]; /* by pass */
        uint32_t pixels[SIZE * SIZE];
    } * shared;
    VkRenderPass pass; /* none for dynamic rendering */
    VkFramebuffer framebuffer;
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool set_pool;
    VkDescriptorSet set;
    VkPipelineLayout layout;
    VkPipeline pipeline;
};

static const VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;
static const VkRect2D area = {.extent = {SIZE, SIZE}};

static VkDeviceMemory allocate(VkMemoryRequirements needs, VkMemoryPropertyFlags flags)
{
    VkPhysicalDeviceMemoryProperties kinds;
    vkGetPhysicalDeviceMemoryProperties(physical, &kinds);
    VkMemoryAllocateInfo request = {S(MEMORY_ALLOCATE_INFO), .allocationSize = needs.size};
    while (!(needs.memoryTypeBits >> request.memoryTypeIndex & 1) ||
           (kinds.memoryTypes[request.memoryTypeIndex].propertyFlags & flags) != flags)
        REQUIRE(++request.memoryTypeIndex < kinds.memoryTypeCount);
    VkDeviceMemory memory;
    CHECK(vkAllocateMemory(device, &request, NULL, &memory));
    return memory;
}

static void make_memory(struct scene *scene)
{
    VkImageCreateInfo image = {S(IMAGE_CREATE_INFO),
                               .imageType = VK_IMAGE_TYPE_2D,
                               .format = format,
                               .extent = {SIZE, SIZE, 1},
                               .mipLevels = 1,
                               .arrayLayers = 2,
                               .samples = 1,
                               .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT |
                                        VK_IMAGE_USAGE_TRANSFER_SRC_BIT};
    CHECK(vkCreateImage(device, &image, NULL, &scene->image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, scene->image, &needs);
    CHECK(vkBindImageMemory(device, scene->image, scene->memories[0] = allocate(needs, 0), 0));
    VkImageViewCreateInfo view = {S(IMAGE_VIEW_CREATE_INFO), .image = scene->image,
                                  .viewType = VK_IMAGE_VIEW_TYPE_2D_ARRAY, .format = format,
                                  .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 2}};
    CHECK(vkCreateImageView(device, &view, NULL, &scene->view));
    VkBufferCreateInfo buffer = {S(BUFFER_CREATE_INFO), .size = sizeof *scene->shared,
                                 .usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                                          VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    CHECK(vkCreateBuffer(device, &buffer, NULL, &scene->buffer));
    vkGetBufferMemoryRequirements(device, scene->buffer, &needs);
    scene->memories[1] =
        allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    CHECK(vkBindBufferMemory(device, scene->buffer, scene->memories[1], 0));
    CHECK(vkMapMemory(device, scene->memories[1], 0, VK_WHOLE_SIZE, 0, (void **)&scene->shared));
}

static void make_pass(struct scene *scene)
{
    VkAttachmentDescription attachment = {.format = format,
                                          .samples = 1,
                                          .loadOp = VK_ATTACHMENT_LOAD_OP_LOAD,
                                          .initialLayout = VK_IMAGE_LAYOUT_GENERAL,
                                          .finalLayout = VK_IMAGE_LAYOUT_GENERAL};
    VkSubpassDescription subpass = {.colorAttachmentCount = 1,
                                    .pColorAttachments =
                                        &(VkAttachmentReference){0, VK_IMAGE_LAYOUT_GENERAL}};
    VkRenderPassMultiviewCreateInfo views = {S(RENDER_PASS_MULTIVIEW_CREATE_INFO),
                                             .subpassCount = 1, .pViewMasks = &scene->view_mask};
    VkRenderPassCreateInfo pass = {S(RENDER_PASS_CREATE_INFO), &views,
                                   .attachmentCount = 1,       .pAttachments = &attachment,
                                   .subpassCount = 1,          .pSubpasses = &subpass};
    CHECK(vkCreateRenderPass(device, &pass, NULL, &scene->pass));
    VkFramebufferCreateInfo framebuffer = {S(FRAMEBUFFER_CREATE_INFO),
                                           .renderPass = scene->pass,
                                           .attachmentCount = 1,
                                           .pAttachments = &scene->view,
                                           SIZE,
                                           SIZE,
                                           1};
    CHECK(vkCreateFramebuffer(device, &framebuffer, NULL, &scene->framebuffer));
}

static void make_layout(struct scene *scene)
{
    VkDescriptorSetLayoutBinding binding = {0, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1,
                                            .stageFlags = VK_SHADER_STAGE_FRAGMENT_BIT};
    VkDescriptorSetLayoutCreateInfo set = {S(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), .bindingCount = 1,
                                           .pBindings = &binding};
    CHECK(vkCreateDescriptorSetLayout(device, &set, NULL, &scene->set_layout));
    VkDescriptorPoolCreateInfo pool = {
        S(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = 1, .poolSizeCount = 1,
        .pPoolSizes = &(VkDescriptorPoolSize){VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1}};
    CHECK(vkCreateDescriptorPool(device, &pool, NULL, &scene->set_pool));
    VkDescriptorSetAllocateInfo request = {
        S(DESCRIPTOR_SET_ALLOCATE_INFO), .descriptorPool = scene->set_pool, 1, &scene->set_layout};
    CHECK(vkAllocateDescriptorSets(device, &request, &scene->set));
    VkWriteDescriptorSet write = {S(WRITE_DESCRIPTOR_SET), .dstSet = scene->set,
                                  .descriptorCount = 1, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
                                  .pBufferInfo = &(VkDescriptorBufferInfo){scene->buffer, 0, 16}};
    vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
    VkPipelineLayoutCreateInfo layout = {
        S(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = 1, &scene->set_layout, 1,
        &(VkPushConstantRange){VK_SHADER_STAGE_FRAGMENT_BIT, 0, sizeof(int32_t)}};
    CHECK(vkCreatePipelineLayout(device, &layout, NULL, &scene->layout));
}

/* Its SPIR-V is in a file with the program's name and that ending. */
static VkPipelineShaderStageCreateInfo make_stage(VkShaderStageFlagBits kind, const char *ending)
{
    char path[4096];
    uint32_t code[4096];
    snprintf(path, sizeof path, "%s.%s", program_invocation_name, ending);
    FILE *file = fopen(path, "re");
    REQUIRE(file);
    size_t size = fread(code, 1, sizeof code, file);
    fclose(file);
    VkPipelineShaderStageCreateInfo stage = {S(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = kind,
                                             .pName = "main"};
    VkShaderModuleCreateInfo module = {S(SHADER_MODULE_CREATE_INFO), .codeSize = size, code};
    CHECK(vkCreateShaderModule(device, &module, NULL, &stage.module));
    return stage;
}

static void make_pipeline(struct scene *scene)
{
    VkPipelineShaderStageCreateInfo stages[] = {make_stage(VK_SHADER_STAGE_VERTEX_BIT, "vert"),
                                                make_stage(VK_SHADER_STAGE_FRAGMENT_BIT, "frag")};
    VkPipelineRenderingCreateInfo rendering = {S(PIPELINE_RENDERING_CREATE_INFO),
                                               .viewMask = scene->view_mask, 1, &format};
    VkPipelineColorBlendAttachmentState blend = {.colorWriteMask = 15};
    VkGraphicsPipelineCreateInfo request = {
        S(GRAPHICS_PIPELINE_CREATE_INFO),
        scene->pass ? NULL : &rendering,
        .stageCount = 2,
        stages,
        &(VkPipelineVertexInputStateCreateInfo){S(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO)},
        &(VkPipelineInputAssemblyStateCreateInfo){S(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO),
                                                  .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
        .pViewportState =
            &(VkPipelineViewportStateCreateInfo){S(PIPELINE_VIEWPORT_STATE_CREATE_INFO),
                                                 .viewportCount = 1,
                                                 &(VkViewport){0, 0, SIZE, SIZE, 0, 1}, 1, &area},
        &(VkPipelineRasterizationStateCreateInfo){S(PIPELINE_RASTERIZATION_STATE_CREATE_INFO),
                                                  .lineWidth = 1},
        &(VkPipelineMultisampleStateCreateInfo){S(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO),
                                                .rasterizationSamples = 1},
        .pColorBlendState =
            &(VkPipelineColorBlendStateCreateInfo){S(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO),
                                                   .attachmentCount = 1, &blend},
        .layout = scene->layout,
        scene->pass};
    CHECK(vkCreateGraphicsPipelines(device, VK_NULL_HANDLE, 1, &request, NULL, &scene->pipeline));
    vkDestroyShaderModule(device, stages[0].module, NULL);
    vkDestroyShaderModule(device, stages[1].module, NULL);
}

static struct scene make_scene(uint32_t queue, uint32_t view_mask, bool is_dynamic)
{
    struct scene scene = {.view_mask = view_mask};
    vkGetDeviceQueue(device, 0, queue, &scene.queue);
    VkCommandPoolCreateInfo pool = {S(COMMAND_POOL_CREATE_INFO),
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
    CHECK(vkCreateCommandPool(device, &pool, NULL, &scene.pool));
    CHECK(vkCreateFence(device, &(VkFenceCreateInfo){S(FENCE_CREATE_INFO)}, NULL, &scene.fence));
    make_memory(&scene);
    if (!is_dynamic)
        make_pass(&scene);
    make_layout(&scene);
    make_pipeline(&scene);
    return scene;
}

static void destroy_scene(const struct scene *scene)
{
    vkDestroyPipeline(device, scene->pipeline, NULL);
    vkDestroyPipelineLayout(device, scene->layout, NULL);
    vkDestroyDescriptorPool(device, scene->set_pool, NULL);
    vkDestroyDescriptorSetLayout(device, scene->set_layout, NULL);
    vkDestroyFramebuffer(device, scene->framebuffer, NULL);
    vkDestroyRenderPass(device, scene->pass, NULL);
    vkDestroyBuffer(device, scene->buffer, NULL);
    vkDestroyImageView(device, scene->view, NULL);
    vkDestroyImage(device, scene->image, NULL);
    vkFreeMemory(device, scene->memories[0], NULL);
    vkFreeMemory(device, scene->memories[1], NULL);
    vkDestroyFence(device, scene->fence, NULL);
    vkDestroyCommandPool(device, scene->pool, NULL);
}
