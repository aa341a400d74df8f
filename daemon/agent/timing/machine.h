/* The part of timing that is written in assembly, once for each architecture.
 *
 * A timed call goes through a stub to the entry routine, which asks bt_timed_enter for a thunk and
 * runs the function with that as its return address. The thunk leads to an exit routine, which
 * calls bt_timed_leave and returns to the caller. All of them keep every register.
 *
 * A thunk stands for one true return address, kept in bt_true_returns, so returning needs nothing
 * that belongs to a thread or a stack. Coroutines, longjmp and fork cannot confuse it, and the
 * thunks' unwind tables lead any unwinder to the caller.
 */
#pragma once

#include "common/unwind/detour_table.h"

#include <stdbool.h>
#include <stddef.h>

#define BT_HIDDEN __attribute__((visibility("hidden")))
#define BT_QUOTE(text) #text
#define BT_NUMBER(macro) BT_QUOTE(macro) /* for assembly */

// clang-format off
/* Defines the assembler's macros around a routine, which is aligned to that power of two. */
#define BT_BEGIN_AND_FINISH(alignment)                                                             \
    ".macro begin name\n"                                                                          \
    "    .p2align " #alignment "; .globl \\name; .hidden \\name; .type \\name, %function\n"        \
    "\\name: .cfi_startproc\n"                                                                     \
    ".endm\n"                                                                                      \
    ".macro finish name\n"                                                                         \
    "    .cfi_endproc; .size \\name, . - \\name\n"                                                 \
    ".endm\n"

/* Lays them out with the architecture's macro `thunks`. */
#define BT_ALL_THUNKS                                                                              \
    "    .globl bt_thunks; .hidden bt_thunks\n"                                                    \
    "bt_thunks:\n"                                                                                 \
    "    .set .Lindex, 0\n"                                                                        \
    "    thunks " BT_NUMBER(BT_ZONE_THUNKS) ", bt_timed_exit\n"                                    \
    "    thunks " BT_NUMBER(BT_LANDING_THUNKS) ", bt_timed_landing_exit\n"                         \
    "    thunks " BT_NUMBER(BT_FRAME_THUNKS) ", bt_timed_frame_exit\n"
// clang-format on

#if defined __x86_64__
#define BT_HAS_THUNKS 1
#define BT_HAS_PATCHES 1
#define BT_STUB_REACH (UINT64_C(1) << 31) /* of a jump */
#define BT_THUNK_RETURN 5                 /* where in a thunk the function returns to */
#define BT_THUNK_HAS_PUSHED 0x801         /* see struct bt_detour_table */
#define BT_THUNK_CFA_BIT 4 /* set in the CFA that a thunk claims, and in no true one */
#elif defined __aarch64__
#define BT_HAS_THUNKS 1
#define BT_HAS_PATCHES 1
#define BT_STUB_REACH (UINT64_C(1) << 27)
#define BT_THUNK_RETURN 4
#define BT_THUNK_CFA_BIT 8
#define BT_THUNK_HAS_PUSHED 0
#elif defined __i386__
#define BT_HAS_THUNKS 1
#define BT_THUNK_RETURN 5
#define BT_THUNK_CFA_BIT 2
#define BT_THUNK_HAS_PUSHED 0
#else
#define BT_HAS_THUNKS 0
#define BT_THUNK_RETURN 0
#define BT_THUNK_CFA_BIT 0
#define BT_THUNK_HAS_PUSHED 0
#endif

#ifndef BT_HAS_PATCHES
#define BT_HAS_PATCHES 0
#define BT_STUB_REACH UINT64_C(0)
#endif

/* The thunks come in three runs, which differ in what they give bt_timed_leave. */
enum bt_return_kind {
    BT_RETURN_ZONE,
    BT_RETURN_LANDING,
    BT_RETURN_FRAME,
};

#define BT_ZONE_THUNKS 32768
#define BT_LANDING_THUNKS 1536
#define BT_FRAME_THUNKS 512

#define BT_SLOT_STUB_SIZE 32
#define BT_SLOT_STUB_COUNT 4096

/* A function that is diverted. Four words, of which the assembly reads the first. */
struct bt_timed {
    uintptr_t resume;   /* its moved code, or where its GOT slot led */
    uintptr_t function; /* its number */
    uintptr_t roles;
    uintptr_t slot; /* the GOT slot, while `resume` waits to be bound in its place */
};

/* ---- What each architecture's file defines ---- */

/* BT_THUNK_COUNT of BT_THUNK_SIZE bytes each, and aligned to that. */
extern const uint8_t bt_thunks[] BT_HIDDEN;
/* For GOT slots to lead to. Each belongs to the element of bt_slot_functions with its index. */
extern const uint8_t bt_slot_stubs[] BT_HIDDEN;

/* False when this processor has registers that could not be kept. */
bool bt_machine_start(void);

/* Writes up to BT_STUB_MOVED_CODE bytes, which will run where they are and enter `timed`. */
void bt_machine_write_entry(uint8_t *code, const struct bt_timed *timed);

/* Calls `work`, and then puts back all registers besides the general ones. */
void bt_keeping_vectors(void (*work)(void *context), void *context);

/* ---- What the assembly uses. These touch no registers but the general ones. ---- */

extern uintptr_t bt_true_returns[BT_THUNK_COUNT] BT_HIDDEN;
extern struct bt_timed bt_slot_functions[BT_SLOT_STUB_COUNT] BT_HIDDEN;

/* `sp` is one word below the caller's stack pointer, in both. The result is the start of a thunk,
 * or 0 to leave the return address alone. */
uintptr_t bt_timed_enter(const struct bt_timed *timed, uintptr_t return_address, uintptr_t sp);
void bt_timed_leave(uintptr_t sp, enum bt_return_kind kind);
