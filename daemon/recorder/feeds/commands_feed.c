/* Keeps the processes' command lines (tracking/commands.h) up to date, and in every capture. */
#include "daemon/recorder/feed.h"

static void *start(void *shared, struct bt_recording *recording)
{
    (void)shared;
    return recording;
}

static void advance(void *shared, void *recording, int64_t now)
{
    (void)shared;
    bt_commands_settle(recording, now);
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

const struct bt_feed bt_commands_feed = {.start = start, .advance = advance, .complete = complete};
