/* How the agent asks the monitor which functions of newly loaded binaries to time.
 *
 * It lists the binaries in a memfd of a ring's shape, hands that over, and waits. The monitor adds
 * the functions. The agent diverts them, and notes how each went, from which the monitor warns.
 * The layout is the same in 32- and 64-bit programs.
 */
#pragma once

#include "common/code/patch.h"

#include <stdatomic.h>

#define BT_MOST_TIMED_OBJECTS 1024
/* Functions are numbered from 1 to this, where no linker puts code. */
#define BT_MOST_TIMED_FUNCTIONS (1 << 20)

enum bt_exchange_stage {
    BT_EXCHANGE_ASKED,
    BT_EXCHANGE_ANSWERED,
    BT_EXCHANGE_APPLIED,
    BT_EXCHANGE_GIVEN_UP, /* the agent waits no longer */
};

/* What is wanted of a function. */
enum bt_timed_role {
    BT_TIMED_ZONE = 1,
    BT_TIMED_FRAME = 2,
    BT_TIMED_LANDING = 4, /* the agent's own choice: a longjmp or an exception arrives through it */
};

enum bt_patch_outcome {
    BT_PATCH_NOT_TRIED,
    BT_PATCH_DONE,
    BT_PATCH_CODE_DIFFERS,
    BT_PATCH_MAY_BE_RUNNING,
    BT_PATCH_NO_ROOM,
    BT_PATCH_FORBIDDEN,
    BT_PATCH_OUTCOME_END,
};

/* Why a process times nothing, or nothing more. */
enum bt_timing_obstacle {
    BT_TIMING_POSSIBLE,
    BT_TIMING_SHADOW_STACK,
    BT_TIMING_UNKNOWN_MACHINE,
    BT_TIMING_OTHER_UNWINDER,
    BT_TIMING_OWN_UNWINDER,
    BT_TIMING_OBSTACLE_END,
};

struct bt_asked_object {
    uint64_t code; /* an address in its code */
    uint64_t bias;
    /* Of the functions that only GOT slots can time: whether it has a slot for one that is not
     * diverted. */
    uint32_t has_unseen_calls;
    uint32_t unused;
};

struct bt_answered_function {
    uint64_t address; /* as in the binary */
    uint64_t symbol;  /* bt_symbol_hash of what others import it as; 0 for no GOT slots */
    uint32_t number;  /* what its zones carry in place of an address */
    uint32_t object;
    uint8_t roles;
    uint8_t has_patch;
    uint8_t outcome; /* the agent's */
    uint8_t unused[5];
    struct bt_patch patch;
};

struct bt_exchange {
    _Atomic uint32_t stage;
    _Atomic uint32_t heartbeat; /* the monitor raises it while it works on the answer */
    uint32_t obstacle;
    uint16_t can_patch;
    uint16_t is_later; /* the binaries did not come with the program */
    uint32_t object_count;
    uint32_t function_count;
    struct bt_asked_object objects[BT_MOST_TIMED_OBJECTS];
    struct bt_answered_function functions[]; /* in the order of their objects */
};

/* How many functions fit in a ring of so many words. */
static inline size_t bt_exchange_room(uint32_t words)
{
    size_t size = words * sizeof(uint64_t), heading = sizeof(struct bt_exchange);
    return size < heading ? 0 : (size - heading) / sizeof(struct bt_answered_function);
}

/* FNV-1a. */
static inline uint64_t bt_symbol_hash(const char *name)
{
    uint64_t hash = UINT64_C(14695981039346656037);
    for (; *name; name++)
        hash = (hash ^ (uint8_t)*name) * UINT64_C(1099511628211);
    return hash;
}
