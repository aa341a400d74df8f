/* The collector of ITT annotations. With --itt, each client in the program loads the agent and
 * calls __itt_api_init, which points the client's imports at the functions of this folder. */
#pragma once

#include "daemon/agent/itt/interface.h"
#include "daemon/agent/tasks.h"

/* Lists of these end with a NULL name. */
struct bt_itt_function {
    const char *name; /* without `__itt_` */
    void *address;
};

extern const struct bt_itt_function bt_itt_handle_functions[], bt_itt_task_functions[],
    bt_itt_value_functions[];

/* ---- handles.c. Handles are never freed, and a forked child keeps them. ---- */

/* False when there is no memory for handles. */
bool bt_itt_handles_start(void);

/* A counter's name in a capture, and its value. */
struct bt_itt_total {
    const char *name;
    _Atomic uint64_t *bits;
};

/* `name` is NULL when there is no room for another. */
struct bt_itt_total bt_itt_total_of(const struct bt_itt_counter *counter);

struct bt_itt_clock;

/* A timestamp of the program's own clock, on the agent's. */
int64_t bt_itt_time_of(const struct bt_itt_clock *clock, unsigned long long ticks);

static inline const char *bt_itt_text(const struct bt_itt_string *string)
{
    return string && string->text ? string->text : "[unnamed]";
}

/* ---- tasks.c ---- */

/* 0 for none. Ids of different domains are different. */
uint64_t bt_itt_hash(const struct bt_itt_domain *domain, struct bt_itt_id id);

/* Gives a value to the task with that id, or with none to the thread's innermost. */
void bt_itt_give_value(const struct bt_itt_domain *domain, struct bt_itt_id id, const char *key,
                       struct bt_given_value value);
