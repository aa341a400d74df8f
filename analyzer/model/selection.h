/* What a query is about: a range, some threads and a metric.
 *
 * Every query in this folder only reads its capture, so any number may run on any threads. One that
 * takes a `progress` (which may be NULL) fails only when that cancels it. Results point into the
 * capture, which must outlive them.
 */
#pragma once

#include "analyzer/model/stretches.h"
#include "common/base/progress.h"
#include "common/base/units.h"
#include "common/capture/roles.h"

typedef BT_ARRAY(uint32_t) bt_ids;

/* ---- Metrics, by their id in the capture. ---- */

/* `wall` is running, blocked and preempted time together. It is made from `cpu` and the threads'
 * states, and so has no row. All the functions here accept it. */
#define BT_WALL_METRIC (UINT32_MAX - 1)

const struct bt_metric *bt_metric_row(const struct bt_capture *capture, uint32_t metric);
/* Appends the stored ones that have data: `cpu`, `wait`, `zones`, then the others in the capture's
 * order. */
void bt_metrics_list(const struct bt_capture *capture, bt_ids *metrics);
/* What a user can choose from: those, and then `wall` where there are states. */
void bt_metrics_list_choices(const struct bt_capture *capture, bt_ids *metrics);
/* 0 when no metric has data. */
uint32_t bt_metric_default(const struct bt_capture *capture);
/* 0 when there is none of that name. */
uint32_t bt_metric_find(const struct bt_capture *capture, const char *name);

const char *bt_metric_name(const struct bt_capture *capture, uint32_t metric);
const char *bt_metric_unit(const struct bt_capture *capture, uint32_t metric);
bool bt_metric_is_time(const struct bt_capture *capture, uint32_t metric);
/* A weight as people read it: `16.7 ms`, `1.21 MiB`, `12,345`. */
struct bt_shown bt_metric_show(const struct bt_capture *capture, uint32_t metric, double weight);

/* ---- Selections. ---- */

struct bt_selection {
    struct bt_range range; /* on the events' clock: add `info.start` to what a user types */
    bt_ids threads;        /* ascending; none means every thread that was recorded */
    uint32_t metric;
    bool folds_inlined; /* inlined functions count as part of their callers; see folding.h */
    bt_texts collapsed; /* patterns of binaries that are one frame each; likewise */
    bt_texts own;       /* patterns of binaries that count as the program's own */
    /* If there are any, a profile is the range's less the mean of these. */
    BT_ARRAY(struct bt_range) typical;
    /* If there are any, only these count, and `range` reaches from the first to the last. */
    bt_stretches parts;
};

/* All time, every thread, the default metric. */
void bt_selection_init(struct bt_selection *selection, const struct bt_capture *capture);
/* `to` is not yet initialised. */
void bt_selection_copy(struct bt_selection *to, const struct bt_selection *from);
/* Makes an initialised selection hide and collapse frames as another does, of whatever capture. */
void bt_selection_copy_folding(struct bt_selection *to, const struct bt_selection *from);
void bt_selection_deinit(struct bt_selection *selection);
#define BT_AUTO_SELECTION BT_CLEANUP(bt_selection_deinit) struct bt_selection

void bt_selection_add_thread(struct bt_selection *selection, uint32_t thread);
/* Adds the threads with this tid or name; failing that, those of the process with this name. False
 * when there is none. */
bool bt_selection_add_named_threads(struct bt_selection *selection,
                                    const struct bt_capture *capture, const char *tid_or_name);
/* Foreign threads are selected only when they were added. */
bool bt_selection_has_thread(const struct bt_selection *selection, const struct bt_capture *capture,
                             uint32_t thread);
/* The part of the range that lies within the capture. */
struct bt_range bt_selection_extent(const struct bt_selection *selection,
                                    const struct bt_capture *capture);
/* Whether the event is in the range, and in one of the parts if there are any. */
bool bt_selection_touches(const struct bt_selection *selection, const struct bt_event *event);
/* How much of the capture's time is selected. */
int64_t bt_selection_length(const struct bt_selection *selection, const struct bt_capture *capture);

/* A selection without parts has one here, which is its range. */
static inline size_t bt_selection_part_count(const struct bt_selection *selection)
{
    return BT_MAX(selection->parts.count, 1);
}

static inline struct bt_range bt_selection_part(const struct bt_selection *selection, size_t index)
{
    return selection->parts.count ? selection->parts.items[index] : selection->range;
}
