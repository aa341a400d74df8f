/* The last minute's live reports, which each viewer reads at its own pace. So one that is slow
 * costs no more memory than one that keeps up. For the loop. */
#pragma once

#include "daemon/recorder/live/report.h"

struct bt_viewer;

/* All zeros is ready. It holds nothing while it has no viewer. */
struct bt_journal {
    BT_ARRAY(struct bt_journal_entry) entries; /* in order of arrival */
    BT_ARRAY(struct bt_viewer *) viewers;
    uint64_t arrivals;
    int64_t pruned_at;
};

/* Takes the report over. */
void bt_journal_add(struct bt_journal *journal, struct bt_live_report *report);

/* A viewer that begins `history` before `now`. It is not told of recordings that are over. */
struct bt_viewer *bt_journal_join(struct bt_journal *journal, int64_t now,
                                  int64_t history) BT_RETURNS_NONNULL;
void bt_journal_leave(struct bt_journal *journal, struct bt_viewer *viewer);

/* Gives the viewer's next report, with what it has missed counted in; false when there is none yet.
 * The report borrows from the journal, until that is next changed. */
bool bt_journal_next(struct bt_journal *journal, struct bt_viewer *viewer,
                     struct bt_live_report *report, bool *is_past);
