#include "daemon/agent/gl/swap.h"

#include "daemon/agent/frames.h"
#include "daemon/agent/gl/linked.h"
#include "daemon/agent/gl/timing.h"

uintptr_t bt_gl_swap_buffers(BT_GL_PARAMETERS)
{
    struct bt_gl_call call = bt_gl_entered;
    if (!bt_presents_by_gl())
        bt_gl_hook_program();
    int64_t began = bt_present_begin(true);
    struct bt_gl_context *timed = bt_gl_before_swap(call.name[0] == 'e', (void *)a);
    uintptr_t result = BT_GL_PASS_ON(call, 4);
    bt_present_end(began);
    bt_gl_after_swap(timed);
    return result;
}
