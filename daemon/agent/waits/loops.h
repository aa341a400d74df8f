/* Finds each thread's event loop, and tells of the stretches between its waits.
 *
 * A request may wait on a descriptor too, as a blocking client of a database does. That wait is
 * deeper in the stack than the loop's, and has less to wait for, so it is part of the stretch.
 *
 * All of it is async-signal-safe and leaves errno alone.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What a call waits for. The later, the more it is like a loop. */
enum bt_wait_breadth {
    BT_FOR_NO_DESCRIPTOR,
    BT_FOR_ONE_DESCRIPTOR,
    BT_FOR_SEVERAL_DESCRIPTORS,
    BT_FOR_A_QUEUE, /* of epoll or io_uring */
};

/* Where a hook was called from. */
struct bt_call_place {
    uintptr_t pc;
    uintptr_t sp;
};

#define BT_THIS_PLACE                                                                              \
    ((struct bt_call_place){(uintptr_t)__builtin_return_address(0),                                \
                            (uintptr_t)__builtin_dwarf_cfa()})

void bt_loops_start(void);
/* In a forked child. */
void bt_loops_forget(void);

/* Before a wait. True when a stretch begins at its end: then call bt_loop_resume after it. */
bool bt_loop_pause(struct bt_call_place place, enum bt_wait_breadth breadth, bool may_block);
void bt_loop_resume(void);

/* The threads of a pool may take turns to wait in one epoll, as Asio's and Tokio's do. The others
 * meanwhile wait for work on a condition, which is then a wait of the loop too. */

/* Before each wait in an epoll. */
void bt_loop_note_queue(int epoll);
/* False until two threads have waited in one. It touches nothing of the calling thread's. */
bool bt_loops_may_take_turns(void);
/* Before a wait for another thread's signal. When true, call bt_loop_unpark after it. */
bool bt_loop_park(void);
void bt_loop_unpark(void);
