#include "analyzer/model/hitches/kinds.h"

#include "analyzer/model/hitches/wording.h"
#include "common/base/paths.h"

#include <fnmatch.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

const struct bt_hitch_kind_row bt_hitch_kinds[BT_KIND_END] = {
    [BT_KIND_SHADER_COMPILE] =
        {"shader-compile", "shader compilation",
         .functions =
             LIST("glCompileShader*", "glLinkProgram*", "glProgramBinary*", "glGetShaderiv",
                  "glGetProgramiv", "glGetShaderInfoLog", "glGetProgramInfoLog",
                  "glGetObjectParameterivARB", "glSpecializeShader*", "glCreateShaderProgramv*",
                  "vkCreate*Pipelines*", "vkCreateShader*", "_mesa_CompileShader",
                  "_mesa_LinkProgram*", "_mesa_glsl_compile_shader", "_mesa_glsl_link_shader",
                  "st_link_*", "gallivm_compile_module", "aco_compile_shader", "brw_compile_*",
                  "D3DCompile*", "clBuildProgram", "shaderc_compile_*", "glslang::*"),
         .binaries = LIST("libnvidia-glvkspirv.so*", "libnvidia-gpucomp.so*", "libglslang.so*",
                          "libshaderc*", "libdxcompiler.so*", "d3dcompiler_*", "libigc.so*"),
         .driver_binaries = LIST("libLLVM*"), .is_one_cause = true, .is_said = true},
    [BT_KIND_READ_BACK] = {"read-back", "a read-back from the GPU",
                           .functions = LIST("glReadPixels", "glReadnPixels*", "glGet*Tex*Image*",
                                             "glGet*BufferSubData*"),
                           .is_said = true},
    [BT_KIND_UPLOAD] = {"upload", "an upload to the GPU",
                        .functions = LIST("glTex*Image[23]D*", "glCompressedTex*Image[23]D*",
                                          "glGenerate*Mipmap*", "glBuffer*Data*",
                                          "glNamedBuffer*Data*", "gl*BufferStorage*"),
                        .is_said = true},
    [BT_KIND_PAGE_FAULTS] = {"page-faults", "page faults",
                             .functions = LIST("asm_exc_page_fault", "exc_page_fault",
                                               "do_page_fault", "handle_mm_fault"),
                             /* These make no system call, so nothing else can block them. */
                             .waits = LIST("memcpy*", "memmove*", "memset*", "memcmp*"),
                             .is_said = true},
    [BT_KIND_DISPLAY_SERVER] = {"display-server", "the display server",
                                .waits = LIST("XSync", "_XReply", "xcb_wait_for_reply*",
                                              "xcb_request_check", "wl_display_roundtrip*"),
                                .is_one_cause = true},
    [BT_KIND_GPU] = {"gpu", "the GPU",
                     .waits = LIST("glXSwapBuffers", "eglSwapBuffers*", "vkQueuePresentKHR",
                                   "bt_gl_swap_buffers", "bt_vk_queue_present", "glFinish",
                                   "glClientWaitSync*", "glMap*Buffer*", "glGetQueryObject*",
                                   "vkGetQueryPoolResults", "vkWaitForPresent*", "_mesa_Finish",
                                   "_mesa_ClientWaitSync", "vkWaitForFences", "vkWaitSemaphores*",
                                   "vkQueueWaitIdle", "vkDeviceWaitIdle", "vkAcquireNextImage*",
                                   "vk_common_Wait*", "drmSyncobj*Wait", "drmIoctl",
                                   "xshmfence_await", "xcb_wait_for_special_event"),
                     .is_one_cause = true},
    [BT_KIND_LIBRARY_LOAD] = {"library-load", "loading a library",
                              .functions = LIST("dlopen", "dlmopen"), .is_said = true},
    [BT_KIND_GARBAGE_COLLECTION] = {"garbage-collection", "garbage collection",
                                    .functions = LIST("lua_gc", "luaC_fullgc", "luaC_step",
                                                      "lj_gc_step*", "lj_gc_fullgc",
                                                      "GC_try_to_collect*", "GC_gcollect",
                                                      "sgen_perform_collection", "gc_collect_main",
                                                      "runtime.gcAssistAlloc*", "runtime.GC"),
                                    .is_one_cause = true, .is_said = true},
    /* `read` and `write` may be of a pipe or a socket, so there it takes the file's recorded name.
     */
    [BT_KIND_FILE] = {"file", "a file",
                      .waits =
                          LIST("fsync", "fdatasync", "msync", "sync_file_range", "pread*",
                               "pwrite*", "fopen*", "_IO_new_fopen", "open", "open64", "openat*")},
    [BT_KIND_LOCK] = {"lock", "a lock",
                      .waits = LIST("pthread_mutex_*lock", "pthread_rwlock_*lock", "mtx_lock")},
    [BT_KIND_SLEEP] = {"sleep", "a sleep",
                       .waits = LIST("clock_nanosleep*", "nanosleep*", "usleep", "sleep")},
    [BT_KIND_WORKERS] = {.name = "workers", .title = "waiting for other threads"},
    [BT_KIND_DEADLOCK] = {.name = "deadlock", .title = "a deadlock"},
    [BT_KIND_PRESENT] = {"present", "the present call", .is_one_cause = true},
    [BT_KIND_PREEMPTED] = {"preempted", "no CPU was free", .is_one_cause = true},
    [BT_KIND_IDLE] = {"idle", "an idle event loop", .is_one_cause = true},
    [BT_KIND_STOPPED] = {"stopped", "the process was stopped", .is_one_cause = true},
};

static const char *const *const drivers =
    LIST("*_dri.so", "libgallium*", "libvulkan_*", "libGLX_*", "libEGL_*", "libOSMesa*", "amdvlk*");

static const char *const *const polls =
    LIST("poll", "poll_chk", "ppoll*", "epoll_wait", "epoll_pwait*", "select", "pselect*");
/* What lies between an event loop and its system call. */
static const char *const *const loop_insides =
    LIST("g_poll", "g_main_context_poll*", "qt_safe_poll*", "SDL_IOReady", "SDL_Delay*", "xcb_*",
         "_xcb_*", "_XReadEvents", "*syscall_cancel*", "clock_nanosleep*", "nanosleep*");
static const char *const *const loops =
    LIST("g_main_context_iterat*", "g_main_loop_run", "SDL_WaitEvent*", "*_WaitEventTimeout",
         "glfwWaitEvents*", "XNextEvent", "wl_display_dispatch", "uv__io_poll", "uv_run",
         "event_base_loop", "QEventDispatcher*::processEvents*", "Fl::wait*", "Tcl_WaitForEvent",
         "glutMainLoop");

static bool matches(const char *const *patterns, const char *name)
{
    for (; patterns && *patterns; patterns++) {
        if ((**patterns == *name || **patterns == '*') && fnmatch(*patterns, name, 0) == 0)
            return true;
    }
    return false;
}

const struct bt_hitch_kind_row *bt_hitch_kind_named(const char *name)
{
    for (size_t kind = 1; name && kind < BT_KIND_END; kind++) {
        if (strcmp(bt_hitch_kinds[kind].name, name) == 0)
            return &bt_hitch_kinds[kind];
    }
    return &bt_hitch_kinds[BT_KIND_NONE];
}

enum bt_hitch_kind bt_kind_of_call(const char *name)
{
    name = bt_public_name(name);
    for (enum bt_hitch_kind kind = 1; kind < BT_KIND_END; kind++) {
        if (matches(bt_hitch_kinds[kind].functions, name) ||
            matches(bt_hitch_kinds[kind].waits, name))
            return kind;
    }
    return BT_KIND_NONE;
}

bool bt_binary_is_driver(const char *name)
{
    return matches(drivers, name);
}

bool bt_call_is_poll(const char *name)
{
    return matches(polls, bt_public_name(name));
}

/* What a function or a stack shows: three sets of kinds, and two flags. */
#define ALWAYS(kind) (UINT64_C(1) << (kind))
#define IN_DRIVER(kind) (ALWAYS(kind) << BT_KIND_END)
#define IN_WAIT(kind) (IN_DRIVER(kind) << BT_KIND_END)
#define IS_DRIVER IN_WAIT(BT_KIND_END)
#define IS_KNOWN (IS_DRIVER << 1)
_Static_assert(3 * BT_KIND_END + 2 <= 64, "the signs fit in 64 bits");

static uint64_t signs_of_binary(const struct bt_witnesses *witnesses, uint32_t binary)
{
    uint64_t *signs = &witnesses->binary_signs[binary];
    if (*signs)
        return *signs;
    const struct bt_capture *capture = witnesses->capture;
    const char *name = bt_path_name(bt_string_at(capture, bt_binary_at(capture, binary)->path));
    *signs = IS_KNOWN | (bt_binary_is_driver(name) ? IS_DRIVER : 0);
    for (size_t kind = 1; kind < BT_KIND_END; kind++) {
        *signs |= matches(bt_hitch_kinds[kind].binaries, name) ? ALWAYS(kind) : 0;
        *signs |= matches(bt_hitch_kinds[kind].driver_binaries, name) ? IN_DRIVER(kind) : 0;
    }
    return *signs;
}

static uint64_t signs_of_function(const struct bt_witnesses *witnesses, uint32_t function)
{
    uint64_t *signs = &witnesses->function_signs[function];
    if (*signs)
        return *signs;
    const char *name = bt_public_name(bt_function_plain_name(witnesses->capture, function));
    *signs = signs_of_binary(witnesses, bt_function_row(witnesses->capture, function)->binary);
    for (size_t kind = 1; kind < BT_KIND_END; kind++) {
        *signs |= matches(bt_hitch_kinds[kind].functions, name) ? ALWAYS(kind) : 0;
        *signs |= matches(bt_hitch_kinds[kind].waits, name) ? IN_WAIT(kind) : 0;
    }
    return *signs;
}

bool bt_function_shows_kind(const struct bt_witnesses *witnesses, uint32_t function,
                            enum bt_hitch_kind kind)
{
    return signs_of_function(witnesses, function) &
           (ALWAYS(kind) | IN_DRIVER(kind) | IN_WAIT(kind));
}

static uint32_t function_at(const struct bt_capture *capture, uint32_t stack)
{
    return bt_location_at(capture, bt_stack_at(capture, stack)->location)->function;
}

static enum bt_hitch_kind kind_of_stack(const struct bt_witnesses *witnesses, uint32_t stack,
                                        bool is_wait)
{
    uint64_t signs = 0;
    for (; stack; stack = bt_stack_at(witnesses->capture, stack)->parent)
        signs |= signs_of_function(witnesses, function_at(witnesses->capture, stack));
    for (enum bt_hitch_kind kind = 1; kind < BT_KIND_END; kind++) {
        if (signs & (ALWAYS(kind) | (signs & IS_DRIVER ? IN_DRIVER(kind) : 0) |
                     (is_wait ? IN_WAIT(kind) : 0)))
            return kind;
    }
    return BT_KIND_NONE;
}

enum bt_hitch_kind bt_kind_find(const struct bt_witnesses *witnesses,
                                const struct bt_ledger *stacks, double excess, bool is_wait)
{
    double times[BT_KIND_END] = {0};
    enum bt_hitch_kind chief = BT_KIND_NONE;
    bt_array_for_each(entry, &stacks->entries) {
        if (entry->time.in_hitch <= 0)
            continue;
        enum bt_hitch_kind kind = kind_of_stack(witnesses, entry->id, is_wait);
        times[kind] += kind ? entry->time.in_hitch : 0;
        chief = times[kind] > times[chief] ? kind : chief;
    }
    bt_array_for_each(entry, &stacks->entries) {
        if (chief && entry->time.usual > 0 && kind_of_stack(witnesses, entry->id, is_wait) == chief)
            times[chief] -= entry->time.usual;
    }
    return times[chief] > excess / 2 ? chief : BT_KIND_NONE;
}

enum bt_event_wait bt_event_wait_of(const struct bt_witnesses *witnesses, uint32_t stack)
{
    const struct bt_capture *capture = witnesses->capture;
    bool is_poll = false, is_direct = true, is_in_loop = false;
    for (; stack; stack = bt_stack_at(capture, stack)->parent) {
        uint32_t function = function_at(capture, stack);
        const char *name = bt_public_name(bt_function_plain_name(capture, function));
        if (is_in_loop) {
            /* GLib's synchronous calls run a loop of their own until their answer comes. */
            if (matches(LIST("g_*_sync"), name))
                return BT_NO_EVENT_WAIT;
        } else if (matches(loops, name)) {
            is_in_loop = true;
        } else if (matches(polls, name)) {
            is_poll = true;
        } else if (witnesses->is_own[function] && is_poll && is_direct) {
            return BT_POSSIBLE_EVENT_WAIT;
        } else if (matches(loop_insides, name) ||
                   (bt_function_row(capture, function)->flags & BT_FUNCTION_UNNAMED &&
                    !witnesses->is_own[function])) {
            is_direct &= !is_poll;
        } else if (!(bt_binary_at(capture, bt_function_row(capture, function)->binary)->flags &
                     BT_BINARY_KERNEL)) {
            return BT_NO_EVENT_WAIT;
        }
    }
    return is_in_loop ? BT_EVENT_WAIT : BT_NO_EVENT_WAIT;
}
