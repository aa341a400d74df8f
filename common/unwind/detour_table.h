/* What the agent tells the unwinder about timed functions, in memory that they share.
 *
 * While a timed function runs, its return address on the stack leads to a thunk in the agent. Each
 * thunk stands for one true return address for as long as the process lives. And the first
 * instructions of a patched function run in a stub, outside its binary.
 *
 * A process shares its table with the children that it forks. Each keeps a private copy of what it
 * returns to, so whoever writes here can spoil only the stacks in a capture. The layout is the same
 * in 32- and 64-bit programs.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define BT_THUNK_SIZE 16
#define BT_THUNK_COUNT 34816

#define BT_STUB_SIZE 112
#define BT_STUB_MOVED_CODE 32 /* where in a stub the function's own instructions begin */
#define BT_MOST_STUBS 65536
#define BT_MOST_STUB_BLOCKS 256

/* Above the address in `patched`: how many bytes were moved from there. */
#define BT_PATCHED_SIZE_SHIFT 56

/* The stubs of one binary. */
struct bt_stub_block {
    _Alignas(8) _Atomic uint64_t start;
    uint32_t count;
    uint32_t first; /* in `patched` */
};

struct bt_detour_table {
    uint64_t first_thunk;
    /* Bit N is set when, N bytes into a thunk, the stack holds a word that its caller has not. */
    uint32_t has_pushed;
    /* These two count up, and their arrays are used round and round. */
    _Atomic uint32_t block_count;
    _Atomic uint32_t stub_count;
    /* For warnings. */
    _Atomic uint32_t has_run_out_of_thunks;
    _Atomic uint32_t unasked_binaries; /* those for which the monitor could not be asked */
    uint32_t unused;
    struct bt_stub_block blocks[BT_MOST_STUB_BLOCKS];
    uint64_t patched[BT_MOST_STUBS];
    _Alignas(8) _Atomic uint64_t returns[BT_THUNK_COUNT];
};
