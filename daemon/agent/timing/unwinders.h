/* Whether exceptions could pass a timed call. With libgcc and LLVM's unwinder they can. But
 * libunwind.so.8 takes a frame's CFA for its stack pointer, and resumes by writing to where the
 * return address was found. A thunk's unwind tables allow neither. */
#pragma once

#include "daemon/agent/timing/objects.h"

/* For new objects, before anything in them runs or is timed. */
enum bt_timing_obstacle bt_obstacle_to_unwinding(struct bt_timed_object *const *objects,
                                                 size_t count);

/* libgcc's _Unwind_GetCFA gives a thunk's made-up CFA as the caller's stack pointer, by which
 * LuaJIT finds its state when an error passes. This makes the object's calls get the true one. */
void bt_correct_cfa_queries(const struct bt_timed_object *object);
