#include "analyzer/gui/live/feed.h"

#define RETRY_PERIOD_MS 1000
#define LONGEST_HISTORY (60 * BT_SECOND)
/* The frames of this last stretch may not have been judged yet. */
#define JUDGING_TIME (9 * BT_SECOND)

/* Watching is a chain of jobs, each of which waits for reports and hands the client to the next. */
struct feed_step {
    struct bt_live_feed *feed;
    struct bt_client *client;
    bool connects;
    int64_t heard_at;
    struct bt_monitor_status status; /* when it connects */
    bt_watch_reports reports;
};

static void start_step(struct bt_live_feed *feed, struct bt_client *client);

static bool take_step(void *data, G_GNUC_UNUSED const struct bt_progress *progress,
                      struct bt_error *error)
{
    struct feed_step *step = data;
    if (!step->connects)
        return bt_client_take_reports(step->client, BT_FOR_EVER, &step->reports, error);
    if (!bt_client_connect_if_running(step->client, error))
        return false;
    int64_t missed = step->heard_at ? bt_now() - step->heard_at + JUDGING_TIME : LONGEST_HISTORY;
    return bt_client_watch(step->client, MIN(missed, LONGEST_HISTORY), error) &&
           bt_client_status(step->client, &step->status, error);
}

/* No last report comes from a recording that ended while nobody watched. */
static void mark_ended(bt_live_history *history, const struct bt_monitor_status *status)
{
    bt_array_for_each(recording, history) {
        bool is_listed = false;
        bt_array_for_each(listed, &status->recordings)
            is_listed |= listed->pid == bt_live_latest(recording)->pid;
        recording->is_over |= !is_listed;
    }
}

static gboolean retry(gpointer context)
{
    struct bt_live_feed *feed = context;
    feed->retry_timer = 0;
    start_step(feed, NULL);
    return G_SOURCE_REMOVE;
}

static void finish_step(void *data, const struct bt_error *error)
{
    struct feed_step *step = data;
    struct bt_live_feed *feed = step->feed;
    if (step->reports.count)
        feed->heard_at = bt_now();
    bt_live_history_add(&feed->history, &step->reports, feed->heard_at);
    if (!error) {
        if (step->connects)
            mark_ended(&feed->history, &step->status);
        feed->state = BT_FEED_WATCHING;
        start_step(feed, g_steal_pointer(&step->client));
    } else {
        feed->problem = *error;
        feed->state = bt_client_may_recover(error) ? BT_FEED_LOST : BT_FEED_REFUSED;
        if (feed->state == BT_FEED_LOST)
            feed->retry_timer = g_timeout_add(RETRY_PERIOD_MS, retry, feed);
    }
    feed->changed(feed->context);
}

static void interrupt_step(void *data)
{
    bt_client_cancel(((struct feed_step *)data)->client);
}

static void destroy_step(void *data)
{
    struct feed_step *step = data;
    bt_client_destroy(step->client);
    bt_monitor_status_deinit(&step->status);
    bt_watch_reports_deinit(&step->reports);
    g_free(step);
}

/* Without a client, connects. */
static void start_step(struct bt_live_feed *feed, struct bt_client *client)
{
    static const struct bt_gui_job_type type = {.work = take_step,
                                                .interrupt = interrupt_step,
                                                .finish = finish_step,
                                                .destroy = destroy_step};
    struct feed_step step = {.feed = feed,
                             .client = client ? client : bt_client_create(feed->address),
                             .connects = !client,
                             .heard_at = feed->heard_at};
    bt_gui_job_start(&feed->job, &type, g_memdup2(&step, sizeof step));
}

static void stop(struct bt_live_feed *feed)
{
    bt_gui_job_cancel(&feed->job);
    g_clear_handle_id(&feed->retry_timer, g_source_remove);
    feed->state = BT_FEED_STOPPED;
}

void bt_live_feed_deinit(struct bt_live_feed *feed)
{
    stop(feed);
    bt_live_history_deinit(&feed->history);
    g_clear_pointer(&feed->address, g_free);
    feed->heard_at = 0;
}

void bt_live_feed_follow(struct bt_live_feed *feed, const BtTarget *target, bool is_wanted)
{
    if (g_strcmp0(feed->address, target->address) != 0) {
        bt_live_feed_deinit(feed);
        feed->address = g_strdup(target->address);
    }
    /* A target that refused may come back updated. */
    bool is_reachable = target->state == BT_TARGET_CONNECTED ||
                        (target->state == BT_TARGET_LOST && feed->state != BT_FEED_REFUSED);
    if (!is_wanted || !is_reachable) {
        stop(feed);
    } else if (feed->state == BT_FEED_STOPPED && target->state == BT_TARGET_CONNECTED) {
        feed->state = BT_FEED_CONNECTING;
        start_step(feed, NULL);
    }
}
