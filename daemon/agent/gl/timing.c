#include "daemon/agent/gl/timing.h"

#include "daemon/agent/gl/context.h"
#include "daemon/agent/gl/hooks.h"

#include <stdlib.h>

#define MOST_CONTEXTS 16

/* The contexts that have swapped. A state is never freed, and only the thread on which its context
 * is current uses it. */
static struct known_context {
    _Atomic(void *) handle;
    _Atomic(void *) display;
    _Atomic(struct bt_gl_context *) state;
    atomic_bool is_new;
} contexts[MOST_CONTEXTS];

/* For GLX and for EGL. Each is NULL until a swap goes that way. */
static _Atomic(void *(*)(void)) get_current[2];

static BT_PER_THREAD unsigned open_swaps;

static struct known_context *find(const void *handle)
{
    for (size_t i = 0; handle && i < MOST_CONTEXTS; i++)
        if (contexts[i].handle == handle)
            return &contexts[i];
    return NULL;
}

static struct known_context *add(void *handle)
{
    for (size_t i = 0; handle && i < MOST_CONTEXTS; i++) {
        void *none = NULL;
        if (!atomic_compare_exchange_strong(&contexts[i].handle, &none, handle))
            continue;
        contexts[i].is_new = true;
        return &contexts[i];
    }
    return NULL;
}

struct bt_gl_context *bt_gl_before_swap(bool is_egl, void *display)
{
    if (open_swaps++ || !bt_gpu_is_wanted())
        return NULL;
    BT_KEEP_ERRNO;
    bt_gl_finder *finder = bt_gl_finder_of(is_egl);
    if (finder && !get_current[is_egl])
        get_current[is_egl] = finder(is_egl ? "eglGetCurrentContext" : "glXGetCurrentContext");
    void *handle = get_current[is_egl] ? get_current[is_egl]() : NULL;
    struct known_context *known = find(handle) ? find(handle) : add(handle);
    if (known && !known->state)
        known->state = calloc(1, sizeof *known->state);
    if (!known || !known->state)
        return NULL;
    known->display = display;
    if (known->is_new || !bt_gl_context_is_same(known->state))
        bt_gl_context_start(known->state, finder, (uint16_t)(known - contexts));
    known->is_new = false;
    bt_gl_context_end_frame(known->state);
    return known->state;
}

void bt_gl_after_swap(struct bt_gl_context *context)
{
    BT_KEEP_ERRNO;
    open_swaps--;
    if (context)
        bt_gl_context_begin_frame(context);
}

static void add_label(enum bt_wire_label_kind kind, const char *text, size_t most)
{
    BT_KEEP_ERRNO;
    for (size_t i = 0; i < 2; i++) {
        struct known_context *known = get_current[i] ? find(get_current[i]()) : NULL;
        struct bt_gl_context *context = known && !known->is_new ? known->state : NULL;
        if (!context)
            continue;
        if (context->timers.is_on_vulkan && context->timers.bits > 0)
            bt_gpu_prefers_gl = true;
        bt_gl_context_add_label(
            context, (struct bt_wire_label){(uint8_t)kind, .length = bt_label_length(text, most)},
            text);
        return;
    }
}

uintptr_t bt_gl_push_group(BT_GL_PARAMETERS)
{
    uintptr_t result = BT_GL_PASS_ON(bt_gl_entered, 4);
    add_label(BT_LABEL_BEGIN, (const char *)d, (int32_t)c < 0 ? SIZE_MAX : (uint32_t)c);
    return result;
}

uintptr_t bt_gl_pop_group(BT_GL_PARAMETERS)
{
    struct bt_gl_call call = bt_gl_entered;
    add_label(BT_LABEL_END, NULL, 0);
    return BT_GL_PASS_ON(call, 0);
}

uintptr_t bt_gl_destroy_context(BT_GL_PARAMETERS)
{
    struct known_context *known = find((void *)b);
    if (known)
        known->handle = NULL;
    return BT_GL_PASS_ON(bt_gl_entered, 2);
}

uintptr_t bt_gl_terminate(BT_GL_PARAMETERS)
{
    for (struct known_context *known = contexts; known < contexts + MOST_CONTEXTS; known++)
        if (known->display == (void *)a)
            known->handle = NULL;
    return BT_GL_PASS_ON(bt_gl_entered, 1);
}
