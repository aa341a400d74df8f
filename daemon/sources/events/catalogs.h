/* For events.c: the places where a name is looked up. Each `_find` appends nothing for a name that
 * it does not know, and each `_list` appends the names that it does. */
#pragma once

#include "common/base/buffer.h"
#include "daemon/sources/events/events.h"

#include <stdio.h>

/* ---- The kernel's names, which are the same on every processor: generic.c ---- */

bool bt_generic_find(const char *name, struct bt_event_code *code);
void bt_generic_list(bt_texts *names);

/* ---- The PMUs in sysfs: pmus.c ---- */

struct bt_pmu {
    char *name;
    uint32_t type;
    bt_cpus cpus;
    bool is_core; /* it counts what a thread does on a CPU, and not a whole socket's work */
};

typedef BT_ARRAY(struct bt_pmu) bt_pmus;

void bt_pmus_read(bt_pmus *pmus);
void bt_pmus_deinit(bt_pmus *pmus);

/* Whether the PMU has an event of that name. */
bool bt_pmu_has_event(const struct bt_pmu *pmu, const char *name);
void bt_pmu_list(const struct bt_pmu *pmu, bt_texts *names);

/* Fills in `config` from terms such as `event=0x3c,inv` or an event's name. */
bool bt_pmu_encode(const struct bt_pmu *pmu, const char *terms, struct bt_event_code *code,
                   struct bt_error *error);

/* ---- The vendors' names: libpfm.c, which knows none without libpfm4 ---- */

void bt_vendor_find(const char *name, bt_event_codes *codes);
void bt_vendor_list(bt_texts *names);
bool bt_has_vendor_names(void);

/* ---- perf's own tables, whose names differ from libpfm4's on AMD: perf_list.c ---- */

struct bt_listed_event {
    char *name;
    char *pmu; /* may be perf's word for any core's */
    char *terms;
};

typedef BT_ARRAY(struct bt_listed_event) bt_listed_events;

/* Runs perf the first time, which takes some tens of milliseconds. Empty without perf. */
const bt_listed_events *bt_perf_list(void);

/* Appends the events of the output of `perf list --details`. */
void bt_perf_list_read(FILE *text, bt_listed_events *events);
void bt_listed_events_deinit(bt_listed_events *events);
