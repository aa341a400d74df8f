/* `backtrail watch`. */
#include "analyzer/cli/json.h"
#include "analyzer/cli/monitor/commands.h"
#include "analyzer/cli/monitor/options.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/client/live_history.h"
#include "common/base/units.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

/* Short of a second, so that a line that is a little late still comes within one. */
#define LINE_PERIOD (900 * BT_MILLISECOND)

struct watcher {
    struct bt_client *client;
    bool wants_json;
    bt_live_history history; /* since the last line */
};

static void write_integer(struct bt_json *json, const char *key, int64_t value, bool is_known)
{
    if (is_known)
        bt_json_integer(json, key, value);
    else
        bt_json_null(json, key);
}

static void write_json(const struct bt_live_recording *recording,
                       const struct bt_live_figures *figures)
{
    bool is_heard = figures->span > 0, is_busy = figures->is_busy;
    bool has_frames = figures->frames && !is_busy, has_stretches = figures->frames && is_busy;
    struct bt_json json = {0};
    bt_json_begin_object(&json, NULL);
    bt_json_integer(&json, "pid", bt_live_latest(recording)->pid);
    bt_json_text(&json, "program", bt_live_latest(recording)->program);
    write_integer(&json, "frames", is_busy ? 0 : (int64_t)figures->frames, is_heard);
    write_integer(&json, "frame_median_ns", figures->median, has_frames);
    write_integer(&json, "frame_worst_ns", figures->worst, has_frames);
    write_integer(&json, "hitches", (int64_t)figures->hitches, is_heard);
    bt_json_number(&json, "cpu", figures->has_load ? round(figures->load * 10) / 10 : NAN);
    write_integer(&json, "hitch_worst_ns", figures->worst_hitch, figures->hitches > 0);
    write_integer(&json, "busy_stretches", (int64_t)figures->frames, is_heard && is_busy);
    write_integer(&json, "busy_median_ns", figures->median, has_stretches);
    write_integer(&json, "busy_worst_ns", figures->worst, has_stretches);
    bt_json_integer(&json, "duration_ns", figures->span);
    bt_json_integer(&json, "missed_frames", (int64_t)figures->missed_frames);
    bt_json_boolean(&json, "ended", recording->is_over);
    bt_json_end_object(&json);
}

static void print_text(const struct bt_live_recording *recording,
                       const struct bt_live_figures *figures)
{
    BT_AUTO_BUFFER line = {0};
    if (!figures->span)
        bt_buffer_add_text(&line, "  no word from the monitor");
    else if (!figures->frames)
        bt_buffer_add_text(&line, figures->is_busy ? "  no busy stretches" : "  no frames");
    else
        bt_buffer_add_format(&line, "  %6s %s  median %7s  worst %7s",
                             bt_show_fixed(figures->rate, 0).text,
                             figures->is_busy ? "busy stretches/s" : "fps",
                             bt_show_duration((double)figures->median).text,
                             bt_show_duration((double)figures->worst).text);
    if (figures->has_load)
        bt_buffer_add_format(&line, "  CPU %3s%%", bt_show_fixed(figures->load, 0).text);
    if (figures->hitches)
        bt_buffer_add_format(&line, "  %s %s %s", bt_show_count(figures->hitches).text,
                             figures->hitches > 1 ? "hitches of up to" : "hitch of",
                             bt_show_duration((double)figures->worst_hitch).text);
    const struct bt_shown date = bt_show_date(bt_clock_read(CLOCK_REALTIME));
    const char *time = strchr(date.text, ' ');
    bt_print_line("%s  %s (pid %d)%s%s", time ? time + 1 : "", bt_live_latest(recording)->program,
                  bt_live_latest(recording)->pid, bt_buffer_text(&line),
                  recording->is_over ? "  ended" : "");
}

static void print_recording(const struct watcher *watcher, struct bt_live_recording *recording)
{
    struct bt_live_figures figures = bt_live_figures_of(recording, -1, BT_FOR_EVER);
    const struct bt_watch_report *latest = bt_live_latest(recording);
    if (figures.missed_frames || figures.missed_hitches)
        bt_warn("%s (pid %d): missed %s %s and %s hitches, which came faster than they were read",
                latest->program, latest->pid, bt_show_count(figures.missed_frames).text,
                figures.is_busy ? "busy stretches" : "frames",
                bt_show_count(figures.missed_hitches).text);
    (watcher->wants_json ? write_json : print_text)(recording, &figures);
    bt_live_recording_empty(recording);
}

static bool print_lines(struct watcher *watcher, struct bt_error *error)
{
    for (size_t i = 0; i < watcher->history.count;) {
        print_recording(watcher, &watcher->history.items[i]);
        if (watcher->history.items[i].is_over)
            bt_live_history_remove(&watcher->history, i);
        else
            i++;
    }
    return fflush(stdout) == 0 || bt_fail_errno(error, errno, "cannot write the output");
}

/* Ends only by failing. */
static void follow(struct watcher *watcher, struct bt_error *error)
{
    BT_CLEANUP(bt_watch_reports_deinit) bt_watch_reports reports = {0};
    for (int64_t due = bt_now() + LINE_PERIOD;;) {
        int64_t patience = watcher->history.count ? due - bt_now() : BT_FOR_EVER;
        bool is_connected = bt_client_take_reports(watcher->client, patience, &reports, error);
        if (!watcher->history.count)
            due = bt_now() + LINE_PERIOD;
        bt_live_history_add(&watcher->history, &reports, bt_now());
        if (is_connected && bt_now() < due)
            continue;
        due = bt_now() + LINE_PERIOD;
        if (!print_lines(watcher, error) || !is_connected)
            return;
    }
}

/* `error` holds why the last connection ended. */
static bool resume(struct watcher *watcher, struct bt_error *error)
{
    if (!bt_client_may_recover(error))
        return false;
    bt_warn("%s; trying again", error->message);
    bt_live_history_deinit(&watcher->history);
    do {
        sleep(1);
        if (bt_client_connect_if_running(watcher->client, error) &&
            bt_client_watch(watcher->client, 0, error)) {
            bt_say("watching again; what happened meanwhile was missed");
            return true;
        }
    } while (bt_client_may_recover(error));
    return false;
}

static bool watch(struct bt_call *call, struct bt_error *error)
{
    BT_AUTO_CLIENT *client = bt_connect_for_call(call, error);
    BT_CLEANUP(bt_monitor_status_deinit) struct bt_monitor_status status = {0};
    if (!client || !bt_client_watch(client, 0, error) || !bt_client_status(client, &status, error))
        return false;
    if (!status.recordings.count)
        bt_say("nothing is being recorded yet; Ctrl+C stops waiting");
    struct watcher watcher = {.client = client, .wants_json = bt_option_given(call, "json")};
    do
        follow(&watcher, error);
    while (resume(&watcher, error));
    bt_live_history_deinit(&watcher.history);
    return false;
}

const struct bt_command bt_watch_command = {
    .name = "watch",
    .summary = "print frame times, load and hitches as they happen",
    .details = "Prints a line for each recording at least once a second, with the figures since "
               "the last, until Ctrl+C. A lost connection is made again. A CPU load of 100% is one "
               "CPU.",
    .example = "backtrail watch\n"
               "backtrail watch --target 192.0.2.7 --json",
    .options = {bt_target_options, bt_json_options},
    .run = watch,
};
