/* Keeps the processes' command lines (tracking/commands.h) up to date, and in every capture. */
#include "daemon/recorder/feed.h"

static void *create(struct bt_feed_context *context)
{
    return context;
}

static void *start(void *shared, struct bt_recording *recording)
{
    (void)shared;
    return recording;
}

static void advance(void *context, void *state, int64_t now)
{
    struct bt_recording *recording = state;
    bt_commands_settle(recording, now);
    if (recording->commands.wanted.count || recording->commands.news.count)
        bt_feed_pass_within(context, BT_PASS_INTERVAL);
}

/* The chunk in which a thread was last revised may have left the ring. */
static void complete(void *shared, void *recording, struct bt_chunk *tail, int64_t now)
{
    (void)shared;
    bt_commands_settle(recording, now);
    size_t position = 0;
    for (const struct bt_live_thread *thread; (thread = bt_next_thread(recording, &position));)
        bt_chunk_thread_with_command(tail, thread);
}

const struct bt_feed bt_commands_feed = {
    .create = create, .start = start, .advance = advance, .complete = complete};
