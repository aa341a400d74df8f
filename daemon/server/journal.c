#include "daemon/server/journal.h"

struct bt_journal_entry {
    uint64_t number;
    struct bt_live_report *report;
    uint64_t last_number; /* of its recording's last report; UINT64_MAX while that is to come */
};

/* What a viewer has missed of one recording, and has not yet been told. */
struct missed_reports {
    pid_t pid;
    int64_t started;
    uint64_t frames, hitches;
};

struct bt_viewer {
    int64_t joined_at, from;
    uint64_t first_new; /* the number of the first report that arrived after it joined */
    uint64_t next;
    BT_ARRAY(struct missed_reports) missed;
};

static bool is_of(const struct bt_live_report *report, pid_t pid, int64_t started)
{
    return report->pid == pid && report->started == started;
}

static bool is_owed(const struct bt_viewer *viewer, const struct bt_journal_entry *entry)
{
    return entry->number >= viewer->next && entry->last_number >= viewer->first_new &&
           (entry->report->until > viewer->from || entry->report->is_last);
}

static struct missed_reports *find_missed(const struct bt_viewer *viewer,
                                          const struct bt_live_report *report)
{
    bt_array_for_each(missed, &viewer->missed) {
        if (is_of(report, missed->pid, missed->started))
            return missed;
    }
    return NULL;
}

static void count_as_missed(struct bt_viewer *viewer, const struct bt_live_report *report)
{
    struct missed_reports *missed = find_missed(viewer, report);
    if (!missed) {
        bt_array_push(&viewer->missed, (struct missed_reports){report->pid, report->started, 0, 0});
        missed = &bt_array_last(&viewer->missed);
    }
    missed->frames += report->frames + report->missed_frames;
    missed->hitches += report->hitches.count + report->missed_hitches;
}

/* False for a last report that a viewer is owed, since only that tells it of the end. */
static bool give_up(struct bt_journal *journal, const struct bt_journal_entry *entry)
{
    bt_array_for_each(viewer, &journal->viewers) {
        if (!is_owed(*viewer, entry))
            continue;
        if (entry->report->is_last)
            return false;
        count_as_missed(*viewer, entry->report);
    }
    bt_live_report_destroy(entry->report);
    return true;
}

static void prune(struct bt_journal *journal, int64_t before)
{
    size_t kept = 0;
    bt_array_for_each(entry, &journal->entries) {
        if (entry->report->until >= before || !give_up(journal, entry))
            journal->entries.items[kept++] = *entry;
    }
    journal->entries.count = kept;
}

void bt_journal_add(struct bt_journal *journal, struct bt_live_report *report)
{
    if (!journal->viewers.count) {
        bt_live_report_destroy(report);
        return;
    }
    if (report->until - journal->pruned_at >= BT_SECOND) {
        journal->pruned_at = report->until;
        prune(journal, report->until - BT_LIVE_HISTORY);
    }
    uint64_t number = journal->arrivals++;
    bt_array_push(&journal->entries, (struct bt_journal_entry){number, report, UINT64_MAX});
    if (!report->is_last)
        return;
    bt_array_for_each(entry, &journal->entries) {
        if (is_of(entry->report, report->pid, report->started))
            entry->last_number = number;
    }
}

struct bt_viewer *bt_journal_join(struct bt_journal *journal, int64_t now, int64_t history)
{
    struct bt_viewer *viewer = bt_new(struct bt_viewer);
    viewer->joined_at = now;
    viewer->from = now - BT_MIN(BT_MAX(history, 0), BT_LIVE_HISTORY);
    viewer->first_new = journal->arrivals;
    bt_array_push(&journal->viewers, viewer);
    return viewer;
}

void bt_journal_leave(struct bt_journal *journal, struct bt_viewer *viewer)
{
    for (size_t i = journal->viewers.count; i-- > 0;) {
        if (journal->viewers.items[i] == viewer)
            bt_array_remove(&journal->viewers, i, 1);
    }
    bt_array_deinit(&viewer->missed);
    free(viewer);
    if (journal->viewers.count)
        return;
    prune(journal, INT64_MAX);
    bt_array_deinit(&journal->entries);
    bt_array_deinit(&journal->viewers);
    *journal = (struct bt_journal){0};
}

bool bt_journal_next(struct bt_journal *journal, struct bt_viewer *viewer,
                     struct bt_live_report *report, bool *is_past)
{
    size_t index = bt_array_bisect(entry, &journal->entries, entry->number < viewer->next);
    while (index < journal->entries.count && !is_owed(viewer, &journal->entries.items[index]))
        index++;
    if (index == journal->entries.count) {
        viewer->next = journal->arrivals;
        return false;
    }
    viewer->next = journal->entries.items[index].number + 1;
    *report = *journal->entries.items[index].report;
    *is_past = report->until <= viewer->joined_at;
    struct missed_reports *missed = find_missed(viewer, report);
    if (missed) {
        report->missed_frames += missed->frames;
        report->missed_hitches += missed->hitches;
        bt_array_remove(&viewer->missed, (size_t)(missed - viewer->missed.items), 1);
    }
    return true;
}
