/* What the name of an --event means on this machine, in perf's own spellings: `cycles`,
 * `L1-dcache-load-misses`, `r01c4`, `cpu/event=0x3c,umask=1/`, `mem_load_retired.l3_miss:pp`. */
#pragma once

#include "common/base/error.h"
#include "daemon/sources/cpus.h"

#include <stdint.h>

/* What to ask one PMU for. */
struct bt_event_code {
    uint32_t type;
    uint64_t config[3];
    bt_cpus cpus; /* those that have the PMU; none means all */
};

/* A processor with several kinds of core has a code for each kind that can count the event. */
typedef BT_ARRAY(struct bt_event_code) bt_event_codes;

#define BT_ANY_PRECISION (-1)

struct bt_named_event {
    bt_event_codes codes;
    bool omits_user;
    bool omits_kernel;
    int precision; /* the most that is wanted, as `precise_ip` */
};

/* Reads sysfs under the system's root. A failure says what is wrong, or which name is near. Call
 * bt_named_event_deinit after one too. Any thread may call it. */
bool bt_named_event_init(struct bt_named_event *event, const char *name, struct bt_error *error);
void bt_named_event_deinit(struct bt_named_event *event);

/* NULL when that CPU cannot count it. */
const struct bt_event_code *bt_event_code_for(const bt_event_codes *codes, int cpu);
