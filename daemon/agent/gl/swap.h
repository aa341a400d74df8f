/* Makes a frame of each call that swaps GL's buffers. */
#pragma once

#include "daemon/agent/gl/call.h"

bt_gl_function bt_gl_swap_buffers;
