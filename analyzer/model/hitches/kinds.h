/* The kinds of hitch, and how a stack shows one. They go by the names of the system's interfaces
 * and libraries, never by a program's own. */
#pragma once

#include "analyzer/model/hitches/evidence.h"

/* Where a stack shows several, the first wins. */
enum bt_hitch_kind {
    BT_KIND_NONE,
    BT_KIND_SHADER_COMPILE,
    BT_KIND_READ_BACK,
    BT_KIND_UPLOAD,
    BT_KIND_PAGE_FAULTS,
    BT_KIND_DISPLAY_SERVER,
    BT_KIND_GPU,
    BT_KIND_LIBRARY_LOAD,
    BT_KIND_GARBAGE_COLLECTION,
    BT_KIND_FILE,
    BT_KIND_LOCK,
    BT_KIND_SLEEP,
    BT_KIND_WORKERS,
    BT_KIND_DEADLOCK,
    BT_KIND_PRESENT,
    BT_KIND_PREEMPTED,
    BT_KIND_IDLE,
    BT_KIND_STOPPED,
    BT_KIND_END,
};

struct bt_hitch_kind_row {
    const char *name;
    const char *title;
    /* Patterns as in a shell, in lists that end with NULL. One of these on the stack shows it: */
    const char *const *functions;
    const char *const *binaries;        /* by their file's name */
    const char *const *driver_binaries; /* only where a graphics driver is on the stack too */
    const char *const *waits;           /* functions, only where the thread is blocked */
    bool is_one_cause; /* the remedy is the same, whichever function it occurs in */
    bool is_said;      /* a sentence opens with the title, since nothing else in it would tell */
};

extern const struct bt_hitch_kind_row bt_hitch_kinds[BT_KIND_END];

/* The row of BT_KIND_NONE, which is empty, for NULL and for a name that is not known. */
const struct bt_hitch_kind_row *bt_hitch_kind_named(const char *name);

/* The kind whose stacks hold most of the excess in a ledger by stack. */
enum bt_hitch_kind bt_kind_find(const struct bt_witnesses *witnesses,
                                const struct bt_ledger *stacks, double excess, bool is_wait);

/* The kind that a thread's time in a function of this name has, or a wait in it. */
enum bt_hitch_kind bt_kind_of_call(const char *name);

/* Whether a binary with this file name is a driver of GL or Vulkan. */
bool bt_binary_is_driver(const char *name);

/* Whether a function of this name waits for events, as `poll` does. */
bool bt_call_is_poll(const char *name);

bool bt_function_shows_kind(const struct bt_witnesses *witnesses, uint32_t function,
                            enum bt_hitch_kind kind);

enum bt_event_wait {
    BT_NO_EVENT_WAIT,
    BT_EVENT_WAIT,          /* an event loop of a known library waits for something to do */
    BT_POSSIBLE_EVENT_WAIT, /* the program's own code calls `poll` or the like */
};

enum bt_event_wait bt_event_wait_of(const struct bt_witnesses *witnesses, uint32_t stack);
