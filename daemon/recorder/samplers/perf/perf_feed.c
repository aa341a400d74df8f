/* The perf feed: the rings that all recordings share, and each recording's sampler. */
#include "daemon/recorder/samplers/perf/perf_feed.h"

#include "daemon/recorder/samplers/perf/attachment.h"
#include "daemon/recorder/samplers/perf/metrics.h"

#include <math.h>

/* Stacks that need a larger copy are cut until a pass has seen one, so the first passes come fast.
 */
#define FIRST_MOMENTS (500 * BT_MILLISECOND)
#define FIRST_PASS_INTERVAL (2 * BT_MILLISECOND)

static void *create(struct bt_feed_context *context)
{
    struct bt_perf_feed *feed = bt_new(struct bt_perf_feed);
    feed->context = context;
    return feed;
}

static bool open_rings(struct bt_perf_feed *feed, struct bt_error *error)
{
    bt_cpus online = {0};
    bt_system->list_online_cpus(&online);
    bool has_rings = bt_perf_rings_init(&feed->rings, &online, error);
    bt_array_deinit(&online);
    if (!has_rings)
        return false;
    feed->watches_rings = false;
    struct perf_event_attr attributes = bt_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attributes.context_switch = 1;
    bt_perf_event_init(&feed->all_switches, &attributes, &(bt_pids){&(pid_t){-1}, 1, 1},
                       &feed->rings);
    return true;
}

static void close_rings_if_unused(struct bt_perf_feed *feed)
{
    if (feed->samplers.count)
        return;
    bt_perf_event_deinit(&feed->all_switches);
    bt_perf_rings_deinit(&feed->rings);
    bt_array_deinit(&feed->samplers);
    bt_map_deinit(&feed->sources_by_id);
    bt_array_deinit(&feed->foreign);
    bt_map_deinit(&feed->foreign_by_tid);
}

static void index_descriptors(struct bt_perf_feed *feed, const struct bt_perf_sampler *sampler)
{
    bt_array_for_each(source, &sampler->sources) {
        bt_array_for_each(descriptor, &(*source)->event.descriptors)
            bt_map_put_pointer(&feed->sources_by_id, descriptor->id, *source);
    }
}

static void *start(void *shared, struct bt_recording *recording)
{
    struct bt_perf_feed *feed = shared;
    if (recording->options.sampler == BT_SAMPLER_TIMER ||
        (!feed->samplers.count && !open_rings(feed, &recording->refusal)))
        return NULL;
    struct bt_perf_sampler *sampler = bt_perf_sampler_create(recording, &feed->rings);
    if (!sampler) {
        close_rings_if_unused(feed);
        return NULL;
    }
    recording->sampler = "perf";
    bt_array_push(&feed->samplers, sampler);
    if (!recording->is_held)
        sampler->attachment = bt_perf_attachment_create(sampler, &feed->rings);
    index_descriptors(feed, sampler);
    bt_perf_pace_start(feed, sampler);
    return sampler;
}

static void stop(void *shared, void *state)
{
    struct bt_perf_feed *feed = shared;
    struct bt_perf_sampler *sampler = state;
    bt_array_for_each(source, &sampler->sources) {
        bt_array_for_each(descriptor, &(*source)->event.descriptors)
            bt_map_remove(&feed->sources_by_id, descriptor->id);
    }
    for (size_t i = 0; i < feed->samplers.count; i++) {
        if (feed->samplers.items[i] == sampler)
            bt_array_remove(&feed->samplers, i, 1);
    }
    bt_perf_pace_stop(feed, sampler);
    bt_perf_attachment_destroy(sampler->attachment);
    bt_perf_sampler_destroy(sampler);
    close_rings_if_unused(feed);
}

static void drain(void *shared)
{
    struct bt_perf_feed *feed = shared;
    bt_array_for_each(sampler, &feed->samplers)
        bt_perf_metrics_rescale(*sampler, feed->context->now);
    bt_perf_rings_read(&feed->rings, feed->context->now, bt_perf_take_record, feed);
    bt_perf_pace(feed);
    /* A ring that has gone quiet may never tell of its loss. */
    bt_array_for_each(ring, &feed->rings.each) {
        if (ring->was_full && ring->emptied_by != INT64_MAX) {
            ring->was_full = false;
            bt_perf_take_loss(feed, ring, feed->context->now, 0);
        }
        if (ring->was_full)
            bt_feed_pass_within(feed->context, BT_PASS_INTERVAL);
    }
}

/* Lost records may have told of mappings and exits, so ask /proc how things stand now. */
static void catch_up(struct bt_recording *recording, int64_t now)
{
    bt_end_vanished_threads(recording, now);
    size_t position = 0;
    for (struct bt_live_process *process; (process = bt_next_process(recording, &position));) {
        if (process->live_threads)
            bt_system->read_mappings(&process->space, recording->images,
                                     bt_proc_id_of(recording, process), &(struct bt_error){0});
    }
}

static void check_cpus(const struct bt_perf_feed *feed, struct bt_recording *recording)
{
    bt_cpus online = {0};
    bt_system->list_online_cpus(&online);
    size_t sampled = 0;
    bt_array_for_each(ring, &feed->rings.each)
        sampled += bt_cpus_contain(&online, ring->cpu);
    if (sampled < online.count)
        bt_info_warn(
            &recording->info,
            "A CPU came online while the monitor was recording, and what ran on it is missing.");
    bt_array_deinit(&online);
}

static void advance(void *shared, void *state, int64_t now)
{
    struct bt_perf_feed *feed = shared;
    struct bt_perf_sampler *sampler = state;
    if (sampler->attachment && bt_perf_attachment_advance(sampler->attachment, now))
        index_descriptors(feed, sampler);
    if (now - sampler->cpus_checked_at >= BT_SECOND && !sampler->recording->is_asleep) {
        sampler->cpus_checked_at = now;
        check_cpus(feed, sampler->recording);
    }
    if (now - sampler->recording->info.start < FIRST_MOMENTS)
        bt_feed_pass_within(feed->context, FIRST_PASS_INTERVAL);
    struct bt_range span = {sampler->counted_at, now};
    if (!bt_counters_are_due(span.from, now))
        return;
    sampler->counted_at = now;
    bt_array_for_each(source, &sampler->sources) {
        if ((*source)->role == BT_PERF_METRIC)
            bt_recording_count(
                sampler->recording, &sampler->recording->first_thread, (*source)->series.metric,
                "/s", span,
                round((*source)->uncounted * BT_SECOND / (double)(span.to - span.from)));
        (*source)->uncounted = 0;
    }
    if (sampler->missed_side_band)
        catch_up(sampler->recording, now);
    sampler->missed_side_band = false;
}

static void complete(void *shared, void *state, struct bt_chunk *tail, int64_t now)
{
    (void)tail;
    const struct bt_perf_feed *feed = shared;
    struct bt_perf_sampler *sampler = state;
    bt_array_for_each(ring, &feed->rings.each)
        bt_perf_check_losses(sampler, ring, now, 0);
    if (sampler->recording->is_asleep)
        check_cpus(feed, sampler->recording);
}

const struct bt_feed bt_perf_feed = {create, free,    start,    stop,
                                     drain,  advance, complete, bt_perf_has_news};
