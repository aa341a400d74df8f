/* Brings in what the agents tell: frames, zones, counters, marks, triggers, and samples where perf
 * is refused. This file hands each ring to its recording's session, and paces the reading. */
#include "daemon/recorder/agent/agent_session.h"
#include "daemon/recorder/feed.h"
#include "daemon/recorder/samplers/timer/timer_limits.h"
#include "daemon/recorder/samplers/timer/timer_sampler.h"
#include "daemon/sources/procfs.h"

#include <unistd.h>

/* A flood of zones must leave time for the kernel's rings, which cannot wait. */
#define TIME_FOR_READING (5 * BT_MILLISECOND)
#define PAUSE_FOR_PLANS BT_MILLISECOND

enum {
    MOST_OFFERS_A_PASS = 4096,
    MOST_ANCESTORS = 32,
};

struct agent_feed {
    struct bt_feed_context *context;
    struct bt_agent_socket socket;
    bool is_listening;
    struct bt_error failure; /* why it is not */
    BT_ARRAY(struct bt_agent_session *) sessions;
    /* Offers that may be from processes whose birth perf will tell of only in the next pass. */
    BT_ARRAY(struct bt_agent_offer) early;
    struct bt_agent_batch *batch; /* only while there are sessions */
};

static void *create(struct bt_feed_context *context)
{
    struct agent_feed *feed = bt_new(struct agent_feed);
    feed->context = context;
    feed->is_listening = bt_agent_socket_init(&feed->socket, &feed->failure);
    if (feed->is_listening)
        bt_feed_watch(context, feed->socket.fd, true);
    return feed;
}

static void destroy(void *shared)
{
    struct agent_feed *feed = shared;
    if (feed->is_listening)
        bt_agent_socket_deinit(&feed->socket);
    bt_array_for_each(offer, &feed->early)
        close(offer->memfd);
    bt_array_deinit(&feed->early);
    bt_array_deinit(&feed->sessions);
    free(feed);
}

static struct bt_timer_sampler *start_timer(struct agent_feed *feed, struct bt_recording *recording)
{
    if (recording->sampler || recording->options.sampler == BT_SAMPLER_PERF)
        return NULL;
    struct bt_error error = feed->failure;
    if (bt_timer_sampler_is_possible(recording, &error) &&
        (recording->options.no_agent ||
         (feed->is_listening && bt_agent_socket_want_samples(&feed->socket, true, &error))))
        return bt_timer_sampler_create(recording);
    if (recording->options.sampler == BT_SAMPLER_TIMER)
        recording->refusal = error;
    else
        bt_error_advise(&recording->refusal, "%s", error.message);
    return NULL;
}

static void *start(void *shared, struct bt_recording *recording)
{
    struct agent_feed *feed = shared;
    const struct bt_recording_options *options = &recording->options;
    struct bt_timer_sampler *timer = start_timer(feed, recording);
    bool has_agent = !options->no_agent && recording->is_held;
    if (!has_agent && (options->trigger_frame || options->trigger_zone.name[0]))
        bt_info_warn(&recording->info,
                     "--trigger-frame and --trigger-zone will not fire: they need the agent, "
                     "which only run, record and launch load, and --no-agent leaves out.");
    if (!has_agent && options->trigger_busy)
        bt_info_warn(&recording->info, "--trigger-busy will not fire: it needs the agent, which "
                                       "only run, record and launch load.");
    if (!has_agent && (options->timed_functions.count || options->frame_functions.count))
        bt_info_warn(&recording->info, "--time and --frame-at do nothing: they need the agent, "
                                       "which only run, record and launch load.");
    if (has_agent && !feed->is_listening)
        bt_info_warn(&recording->info, "There are no frames or zones: %s.", feed->failure.message);
    if (!timer && !(has_agent && feed->is_listening))
        return NULL;
    struct bt_agent_session *session = bt_agent_session_create(recording);
    session->timer = timer;
    recording->awaits_frame = has_agent && options->trigger_frame;
    recording->awaits_loop = has_agent && options->trigger_busy;
    recording->awaits_zone = has_agent && options->trigger_zone.name[0];
    if (!feed->batch)
        feed->batch = bt_new(struct bt_agent_batch);
    bt_array_push(&feed->sessions, session);
    return session;
}

static void stop(void *shared, void *state)
{
    struct agent_feed *feed = shared;
    bool wants_samples = false;
    for (size_t i = feed->sessions.count; i-- > 0;) {
        if (feed->sessions.items[i] == state)
            bt_array_remove(&feed->sessions, i, 1);
        else
            wants_samples |= feed->sessions.items[i]->timer != NULL;
    }
    bt_agent_session_destroy(state);
    if (!wants_samples && feed->is_listening)
        bt_agent_socket_want_samples(&feed->socket, false, &(struct bt_error){0});
    if (!feed->sessions.count) {
        free(feed->batch);
        feed->batch = NULL;
    }
}

/* The newest, since one recorded program may start the recording of another. */
static struct bt_agent_session *session_with_process(const struct agent_feed *feed, pid_t pid)
{
    for (size_t i = feed->sessions.count; i-- > 0;) {
        struct bt_agent_session *session = feed->sessions.items[i];
        if (bt_find_process(session->recording, pid))
            return session;
    }
    return NULL;
}

/* Without perf no fork is seen, and the program itself may have no agent to tell the family. */
static struct bt_agent_session *session_with_ancestor(const struct agent_feed *feed, pid_t pid)
{
    struct bt_proc_status status;
    for (int i = 0; i < MOST_ANCESTORS && bt_proc_read_status(pid, 0, &status); i++) {
        pid = status.parent;
        struct bt_agent_session *session = session_with_process(feed, pid);
        if (session)
            return session->timer ? session : NULL;
    }
    return NULL;
}

static struct bt_agent_session *session_for(const struct agent_feed *feed,
                                            const struct bt_agent_offer *offer)
{
    bt_array_for_each(session, &feed->sessions) {
        if (offer->hello.family && (*session)->family == offer->hello.family)
            return *session;
    }
    struct bt_agent_session *session = session_with_process(feed, offer->pid);
    if (!session)
        session = session_with_ancestor(feed, offer->pid);
    if (session && !session->family)
        session->family = offer->hello.family;
    return session;
}

static void turn_away(const struct bt_agent_offer *offer)
{
    struct bt_agent_ring ring;
    if (bt_agent_ring_init(&ring, offer->memfd, false, &(struct bt_error){0}))
        bt_agent_ring_deinit(&ring);
}

static void place(struct agent_feed *feed, const struct bt_agent_offer *offer, bool may_wait)
{
    struct bt_agent_session *session = session_for(feed, offer);
    if (!session && may_wait) {
        bt_array_push(&feed->early, *offer);
        feed->context->next_pass = feed->context->now;
        return;
    }
    if (session && offer->hello.kind == BT_WIRE_LIBRARY) {
        bt_image_cache_offer(session->recording->images, offer->memfd, offer->pid);
        return;
    }
    if (session && (offer->hello.kind == BT_WIRE_DETOURS || offer->hello.kind == BT_WIRE_EXCHANGE))
        bt_timing_accept(session->timing, offer);
    else if (session)
        bt_agent_session_accept(session, offer, feed->batch, feed->context->now);
    else if (offer->hello.kind != BT_WIRE_LIBRARY)
        turn_away(offer);
    close(offer->memfd);
}

static void take_offers(struct agent_feed *feed)
{
    bt_array_for_each(offer, &feed->early)
        place(feed, offer, false);
    feed->early.count = 0;
    struct bt_agent_offer offer;
    for (int i = 0; i < MOST_OFFERS_A_PASS && bt_system->next_offer(&feed->socket, &offer); i++)
        place(feed, &offer, true);
}

static bool has_automatic_trigger(const struct bt_recording_options *options)
{
    return options->trigger_frame || options->trigger_busy || options->trigger_zone.name[0];
}

/* A program that sleeps writes nothing, and only triggers and viewers care whether it hangs. */
static bool is_at_rest(const struct bt_agent_session *session)
{
    const struct bt_recording *recording = session->recording;
    return recording->is_asleep && !recording->tap && !has_automatic_trigger(&recording->options);
}

static bool are_all_at_rest(const struct agent_feed *feed)
{
    bt_array_for_each(session, &feed->sessions) {
        if (!is_at_rest(*session))
            return false;
    }
    return !feed->early.count;
}

static void drain(void *shared)
{
    struct agent_feed *feed = shared;
    struct bt_feed_context *context = feed->context;
    if (feed->is_listening && !(context->is_on_time && are_all_at_rest(feed)))
        take_offers(feed);
    int64_t deadline = bt_system_now() + TIME_FOR_READING;
    bt_array_for_each(session, &feed->sessions) {
        if (bt_timing_advance((*session)->timing, context->now))
            bt_feed_pass_within(context, PAUSE_FOR_PLANS);
        if (is_at_rest(*session))
            continue;
        if (!bt_agent_session_read(*session, feed->batch, context->now, deadline))
            context->next_pass = context->now;
        context->next_pass = BT_MIN(context->next_pass, (*session)->next_read);
    }
}

/* Nothing tells of a new frame or zone, so a program that may have them is looked at often. */
static bool needs_regular_passes(const struct bt_agent_session *session)
{
    if (session->timer || has_automatic_trigger(&session->recording->options))
        return true;
    if (session->recording->is_asleep)
        return false;
    bt_array_for_each(process, &session->processes) {
        bt_array_for_each(stream, &(*process)->streams) {
            if ((*stream)->kind == BT_WIRE_MARKS)
                return true;
        }
    }
    return false;
}

static void advance(void *shared, void *state, int64_t now)
{
    struct agent_feed *feed = shared;
    struct bt_agent_session *session = state;
    if (needs_regular_passes(session))
        bt_feed_pass_within(feed->context, BT_PASS_INTERVAL);
    if (!session->timer)
        return;
    int64_t next_poll = bt_timer_poll(session->timer, now, false);
    feed->context->next_pass = BT_MIN(feed->context->next_pass, next_poll);
}

static void complete(void *shared, void *state, struct bt_chunk *tail, int64_t now)
{
    struct agent_feed *feed = shared;
    struct bt_agent_session *session = state;
    bt_agent_session_read(session, feed->batch, now, INT64_MAX);
    if (session->timer)
        bt_timer_poll(session->timer, now, true);
    bt_agent_session_add_open(session, tail, now);
}

const struct bt_feed bt_agent_feed = {
    create, destroy, start, stop, drain, advance, .complete = complete};
