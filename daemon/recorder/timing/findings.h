/* What became of each text of --time and --frame-at, over all processes, and the warnings for it.
 */
#pragma once

#include "common/base/map.h"
#include "common/base/recording_options.h"
#include "common/capture/info.h"
#include "common/code/plan.h"

enum bt_coverage {
    BT_COVERS_ALL,
    BT_COVERS_MOST,    /* patched, with a caveat */
    BT_COVERS_IMPORTS, /* by GOT slots */
    BT_COVERS_NOTHING,
};

struct bt_timing_findings {
    bt_texts requests; /* those of --time, then those of --frame-at */
    size_t timed_count;
    struct bt_request_findings *by_request;
    bt_texts unseen_callers; /* the first few */
    bool has_more_unseen_callers;
    bool has_searched;  /* set by whoever adds to it; until then nothing is missing */
    struct bt_map seen; /* so that a function counts once, however many processes have it */
};

void bt_findings_init(struct bt_timing_findings *findings,
                      const struct bt_recording_options *options);
void bt_findings_deinit(struct bt_timing_findings *findings);

/* `reason` is a clause, which says why the coverage is less than all. */
void bt_findings_add_function(struct bt_timing_findings *findings, const char *binary,
                              const struct bt_planned_function *function, enum bt_coverage coverage,
                              const char *reason);
/* The binary reaches a function without a patch by a GOT slot that is not diverted. */
void bt_findings_add_unseen_caller(struct bt_timing_findings *findings, const char *binary);
void bt_findings_add_miss(struct bt_timing_findings *findings, const struct bt_plan_miss *miss);

/* Adds a few warnings at most for each text. */
void bt_findings_warn(const struct bt_timing_findings *findings, struct bt_info *info);
