/* 120 frames of Vulkan without a window, two of them in flight. Frame 30 creates a pipeline, frame
 * 60 has a heavy shadow pass, and frame 90 works on the CPU. */
#include "daemon/agent/backtrail.h"
#include "tests/workloads/scenario.h"

#include <vulkan/vulkan.h>

#define CHECK(call) REQUIRE((call) == VK_SUCCESS)
#define INFO(Type, TYPE, ...) (&(Vk##Type){.sType = VK_STRUCTURE_TYPE_##TYPE, __VA_ARGS__})
#define SIZE (8 << 20)
#define STEPS 12000

static VkDevice device;
static VkBuffer buffer;
static PFN_vkCmdBeginDebugUtilsLabelEXT begin_label;
static PFN_vkCmdEndDebugUtilsLabelEXT end_label;

static uint32_t code[100 + 10 * STEPS], code_size;

#define EMIT(operation, ...)                                                                       \
    emit(operation, (uint32_t[]){__VA_ARGS__}, sizeof(uint32_t[]){__VA_ARGS__} / 4)

static void emit(uint32_t operation, const uint32_t *operands, uint32_t count)
{
    code[code_size++] = (count + 1) << 16 | operation;
    memcpy(code + code_size, operands, 4 * count);
    code_size += count;
}

/* SPIR-V for a compute shader that repeats `x = x * x ^ x` on a shared variable. */
static void write_shader(void)
{
    enum {
        MAIN = 1,
        VOID,
        FUNCTION,
        UINT,
        POINTER,
        VARIABLE,
        LABEL,
        FIRST
    };
    memcpy(code, (uint32_t[]){0x07230203, 0x10000, 0, FIRST + 2 * STEPS + 1, 0}, 20);
    code_size = 5;
    EMIT(17, 1);                       /* Capability Shader */
    EMIT(14, 0, 1);                    /* MemoryModel */
    EMIT(15, 5, MAIN, 0x6e69616d, 0);  /* EntryPoint GLCompute "main" */
    EMIT(16, MAIN, 17, 1, 1, 1);       /* ExecutionMode LocalSize */
    EMIT(19, VOID);                    /* TypeVoid */
    EMIT(33, FUNCTION, VOID);          /* TypeFunction */
    EMIT(21, UINT, 32, 0);             /* TypeInt */
    EMIT(32, POINTER, 4, UINT);        /* TypePointer Workgroup */
    EMIT(59, POINTER, VARIABLE, 4);    /* Variable */
    EMIT(54, VOID, MAIN, 0, FUNCTION); /* Function */
    EMIT(248, LABEL);                  /* Label */
    EMIT(61, UINT, FIRST, VARIABLE);   /* Load */
    uint32_t x = FIRST;
    for (int i = 0; i < STEPS; i++, x += 2) {
        EMIT(132, UINT, x + 1, x, x);     /* IMul */
        EMIT(198, UINT, x + 2, x + 1, x); /* BitwiseXor */
    }
    EMIT(62, VARIABLE, x); /* Store */
    emit(253, code, 0);    /* Return */
    emit(56, code, 0);     /* FunctionEnd */
}

static __attribute__((noinline)) void load_effect(void)
{
    VkShaderModule module;
    VkPipelineLayout layout;
    VkPipeline pipeline;
    CHECK(vkCreateShaderModule(device,
                               INFO(ShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO,
                                    .codeSize = 4 * code_size, .pCode = code),
                               NULL, &module));
    CHECK(vkCreatePipelineLayout(
        device, INFO(PipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO), NULL, &layout));
    VkPipelineShaderStageCreateInfo stage =
        *INFO(PipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO,
              .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = module, .pName = "main");
    CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1,
                                   INFO(ComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO,
                                        .stage = stage, .layout = layout),
                                   NULL, &pipeline));
}

static __attribute__((noinline)) void find_paths(void)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (volatile int i = 0; i < 100000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 100000000);
}

static void draw_pass(VkCommandBuffer commands, const char *name, int fills)
{
    begin_label(commands, INFO(DebugUtilsLabelEXT, DEBUG_UTILS_LABEL_EXT, .pLabelName = name));
    for (int i = 0; i < fills; i++)
        vkCmdFillBuffer(commands, buffer, 0, SIZE, (uint32_t)i + 0x12345);
    end_label(commands);
}

static void create_device(void)
{
    VkInstance instance;
    VkPhysicalDevice physical;
    CHECK(
        vkCreateInstance(INFO(InstanceCreateInfo, INSTANCE_CREATE_INFO, .enabledExtensionCount = 1,
                              .ppEnabledExtensionNames = (const char *[]){"VK_EXT_debug_utils"}),
                         NULL, &instance));
    REQUIRE(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical) >= 0);
    const VkDeviceQueueCreateInfo *queue = INFO(DeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO,
                                                .queueCount = 1, .pQueuePriorities = &(float){1});
    CHECK(vkCreateDevice(physical,
                         INFO(DeviceCreateInfo, DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
                              .pQueueCreateInfos = queue),
                         NULL, &device));
    begin_label = (void *)vkGetInstanceProcAddr(instance, "vkCmdBeginDebugUtilsLabelEXT");
    end_label = (void *)vkGetInstanceProcAddr(instance, "vkCmdEndDebugUtilsLabelEXT");
    VkDeviceMemory memory;
    CHECK(vkCreateBuffer(device,
                         INFO(BufferCreateInfo, BUFFER_CREATE_INFO, .size = SIZE,
                              .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT),
                         NULL, &buffer));
    CHECK(vkAllocateMemory(device,
                           INFO(MemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = SIZE),
                           NULL, &memory));
    CHECK(vkBindBufferMemory(device, buffer, memory, 0));
}

int main(void)
{
    write_shader();
    create_device();
    VkQueue queue;
    VkCommandPool pool;
    VkCommandBuffer commands[2];
    VkFence fences[2];
    vkGetDeviceQueue(device, 0, 0, &queue);
    CHECK(vkCreateCommandPool(device,
                              INFO(CommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO,
                                   .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT),
                              NULL, &pool));
    CHECK(vkAllocateCommandBuffers(device,
                                   INFO(CommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = pool, .commandBufferCount = 2),
                                   commands));
    for (int i = 0; i < 2; i++)
        CHECK(vkCreateFence(
            device, INFO(FenceCreateInfo, FENCE_CREATE_INFO, .flags = VK_FENCE_CREATE_SIGNALED_BIT),
            NULL, &fences[i]));
    for (int frame = 1; frame <= 120; frame++) {
        VkCommandBuffer next = commands[frame % 2];
        VkFence fence = fences[frame % 2];
        CHECK(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX));
        CHECK(vkResetFences(device, 1, &fence));
        if (frame == 30)
            load_effect();
        if (frame == 90)
            find_paths();
        CHECK(vkBeginCommandBuffer(next, INFO(CommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO)));
        begin_label(next, INFO(DebugUtilsLabelEXT, DEBUG_UTILS_LABEL_EXT, .pLabelName = "scene"));
        draw_pass(next, "shadow pass", frame == 60 ? 500 : 2);
        draw_pass(next, "lighting", 4);
        end_label(next);
        CHECK(vkEndCommandBuffer(next));
        CHECK(vkQueueSubmit(
            queue, 1,
            INFO(SubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &next),
            fence));
        BACKTRAIL_FRAME();
    }
    CHECK(vkDeviceWaitIdle(device));
    puts("done");
    return 0;
}
