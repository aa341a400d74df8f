/* Moves the frame that the kernel has built for a signal to another stack, so that a handler runs
 * there as if the kernel had put it there. All that differs between architectures is in here. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* What a function may use below its stack pointer. */
#ifdef __x86_64__
#define BT_RED_ZONE 128
#else
#define BT_RED_ZONE 0
#endif

struct bt_signal_frame {
    int number;
    siginfo_t *info;
    ucontext_t *context;
    uintptr_t restorer; /* the handler's return address */
    uintptr_t end;      /* the top of the stack that it is on: a multiple of 64 */
};

/* Whether a handler with these arguments, and this canonical frame address, was entered by the
 * kernel. Else another handler has called it. */
bool bt_signal_frame_is_direct(const siginfo_t *info, const ucontext_t *context, uintptr_t cfa);

uintptr_t bt_signal_frame_size(const struct bt_signal_frame *frame);
uintptr_t bt_interrupted_sp(const ucontext_t *context);

/* Copies the frame to end at `end`, a multiple of 64. Then rewrites the original, so that the
 * return from the present handler enters `handler` on the copy, with this mask. When that one
 * returns, the kernel resumes the interrupted code from the copy. */
void bt_signal_frame_move(const struct bt_signal_frame *frame, uintptr_t end, uintptr_t handler,
                          uint64_t mask);
