#include "analyzer/client/watching.h"

#include "analyzer/client/call.h"

#include <math.h>

#define TIME_LIMIT (UINT64_C(1) << 60)
#define COUNT_LIMIT (UINT64_C(1) << 40)
#define LIST_LIMIT 4096
#define LOAD_LIMIT 1e7

void bt_watch_report_deinit(struct bt_watch_report *report)
{
    free(report->program);
    bt_array_deinit(&report->frames);
    bt_array_deinit(&report->hitches);
}

void bt_watch_reports_deinit(bt_watch_reports *reports)
{
    bt_array_for_each(report, reports)
        bt_watch_report_deinit(report);
    bt_array_deinit(reports);
}

bool bt_client_watch(struct bt_client *client, int64_t history, struct bt_error *error)
{
    Bt__Wire__Watch watch = BT__WIRE__WATCH__INIT;
    watch.history = history;
    return bt_client_order(client, BT_REQUEST(WATCH, .watch = &watch), error);
}

static bool is_sound(const Bt__Wire__Live *live)
{
    if (live->n_ends != live->n_durations || live->n_ends > LIST_LIMIT ||
        live->n_hitches > LIST_LIMIT)
        return false;
    /* The limits are powers of two, so one test serves all the bits together. */
    int64_t times =
        live->since | live->until | live->held_from | live->median | live->worst | live->open_since;
    for (size_t i = 0; i < live->n_ends; i++)
        times |= live->ends[i] | live->durations[i];
    for (size_t i = 0; i < live->n_hitches; i++)
        times |= live->hitches[i]->end | live->hitches[i]->duration | live->hitches[i]->typical;
    return (uint64_t)times < TIME_LIMIT && live->since <= live->until &&
           (live->frames | live->missed_frames | live->missed_hitches) < COUNT_LIMIT &&
           isfinite(live->load) && live->load >= 0 && live->load < LOAD_LIMIT;
}

static struct bt_watch_report report_from_wire(const Bt__Wire__Live *live)
{
    struct bt_watch_report report = {
        .pid = live->pid,
        .started = live->started,
        .program = bt_wire_text(live->program),
        .since = live->since,
        .until = live->until,
        .held_from = live->held_from,
        .is_past = live->is_past,
        .is_last = live->is_last,
        .is_busy = live->is_busy,
        .count = live->frames,
        .median = live->median,
        .worst = live->worst,
        .open_since = live->open_since,
        .has_load = live->has_load,
        .load = live->load,
        .missed_frames = live->missed_frames,
        .missed_hitches = live->missed_hitches,
    };
    for (size_t i = 0; i < live->n_ends; i++)
        bt_array_push(&report.frames, (struct bt_live_frame){live->ends[i], live->durations[i], 0});
    for (size_t i = 0; i < live->n_hitches; i++) {
        const Bt__Wire__Hitch *hitch = live->hitches[i];
        bt_array_push(&report.hitches,
                      (struct bt_live_frame){hitch->end, hitch->duration, hitch->typical});
    }
    return report;
}

bool bt_client_take_reports(struct bt_client *client, int64_t timeout, bt_watch_reports *reports,
                            struct bt_error *error)
{
    if (!bt_client_await(client, &client->reports, timeout, error))
        return false;
    bool are_sound = true;
    bt_array_for_each(reply, &client->reports) {
        are_sound = are_sound && is_sound((*reply)->event->live);
        if (are_sound)
            bt_array_push(reports, report_from_wire((*reply)->event->live));
        bt_reply_free_pointer(reply);
    }
    client->reports.count = 0;
    client->report_bytes = 0;
    return are_sound || bt_client_reject(client, "a live report with impossible figures", error);
}
