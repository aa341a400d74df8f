/* What --gpu adds to GL: finds the current context's state, for the swaps and debug groups. */
#pragma once

#include "daemon/agent/gl/call.h"

/* Around a swap through GLX or EGL. Pass on what the first returns. */
struct bt_gl_context *bt_gl_before_swap(bool is_egl, void *display);
void bt_gl_after_swap(struct bt_gl_context *context);

bt_gl_function bt_gl_push_group, bt_gl_pop_group;
/* For the calls that take a display and a context, and for eglTerminate. */
bt_gl_function bt_gl_destroy_context, bt_gl_terminate;
