#include "daemon/recorder/feeds.h"

static const struct bt_feed *const table[] = {
    &bt_perf_feed,     &bt_agent_feed,   &bt_commands_feed,  &bt_waits_feed,
    &bt_counters_feed, &bt_machine_feed, &bt_gpu_usage_feed, &bt_rivals_feed,
};

#define FEED_COUNT BT_COUNT_OF(table)

struct bt_feed_states {
    struct bt_feeds *feeds;
    void *each[FEED_COUNT];
    bool is_polled;
};

struct bt_feeds {
    struct bt_feed_context *context;
    void *shared[FEED_COUNT];
    BT_ARRAY(struct bt_feed_states *) started;
};

void bt_feed_watch(const struct bt_feed_context *context, int fd, bool is_watched)
{
    bt_system->watch(context->epoll, fd, is_watched);
}

struct bt_feeds *bt_feeds_create(struct bt_feed_context *context)
{
    struct bt_feeds *feeds = bt_new(struct bt_feeds);
    feeds->context = context;
    for (size_t i = 0; i < FEED_COUNT; i++)
        feeds->shared[i] = table[i]->create ? table[i]->create(context) : NULL;
    return feeds;
}

void bt_feeds_destroy(struct bt_feeds *feeds)
{
    for (size_t i = FEED_COUNT; i--;) {
        if (table[i]->destroy)
            table[i]->destroy(feeds->shared[i]);
    }
    bt_array_deinit(&feeds->started);
    free(feeds);
}

void bt_feeds_run(struct bt_feeds *feeds)
{
    for (size_t i = 0; i < FEED_COUNT; i++) {
        if (table[i]->drain)
            table[i]->drain(feeds->shared[i]);
        bt_array_for_each(states, &feeds->started) {
            if (table[i]->advance && (*states)->each[i] && (*states)->is_polled)
                table[i]->advance(feeds->shared[i], (*states)->each[i], feeds->context->now);
        }
    }
}

bool bt_feeds_have_news(struct bt_feeds *feeds)
{
    for (size_t i = 0; i < FEED_COUNT; i++) {
        if (table[i]->has_news && table[i]->has_news(feeds->shared[i]))
            return true;
    }
    return false;
}

struct bt_feed_states *bt_feeds_start(struct bt_feeds *feeds, struct bt_recording *recording)
{
    struct bt_feed_states *states = bt_new(struct bt_feed_states);
    *states = (struct bt_feed_states){feeds, .is_polled = true};
    bt_error_set(&recording->refusal, "the timer sampler cannot record this program");
    for (size_t i = 0; i < FEED_COUNT; i++)
        states->each[i] = table[i]->start ? table[i]->start(feeds->shared[i], recording) : NULL;
    bt_array_push(&feeds->started, states);
    return states;
}

void bt_feeds_stop_polling(struct bt_feed_states *states)
{
    states->is_polled = false;
}

struct bt_chunk *bt_feeds_complete(const struct bt_feed_states *states, int64_t now)
{
    struct bt_chunk *tail = bt_chunk_create(now);
    for (size_t i = 0; i < FEED_COUNT; i++) {
        if (table[i]->complete && states->each[i])
            table[i]->complete(states->feeds->shared[i], states->each[i], tail, now);
    }
    return tail;
}

void bt_feeds_stop(struct bt_feed_states *states)
{
    struct bt_feeds *feeds = states->feeds;
    for (size_t i = FEED_COUNT; i--;) {
        if (table[i]->stop && states->each[i])
            table[i]->stop(feeds->shared[i], states->each[i]);
    }
    for (size_t i = 0; i < feeds->started.count; i++) {
        if (feeds->started.items[i] == states)
            bt_array_remove(&feeds->started, i, 1);
    }
    free(states);
}
