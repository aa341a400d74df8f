/* Runs the table of feeds (feed.h). For the drain thread. */
#pragma once

#include "daemon/recorder/feed.h"

struct bt_feeds;
/* What the feeds keep for one recording. */
struct bt_feed_states;

/* The context must outlive them. */
struct bt_feeds *bt_feeds_create(struct bt_feed_context *context) BT_RETURNS_NONNULL;
void bt_feeds_destroy(struct bt_feeds *feeds);

/* Brings in all that has happened up to the context's `now`. */
void bt_feeds_run(struct bt_feeds *feeds);
bool bt_feeds_have_news(struct bt_feeds *feeds);

/* Afterwards the recording has a `sampler`, or else a `refusal`. */
struct bt_feed_states *bt_feeds_start(struct bt_feeds *feeds, struct bt_recording *recording);
/* The program has ended: nothing more is polled, but a capture can still be taken. */
void bt_feeds_stop_polling(struct bt_feed_states *states);
/* A new chunk with what is still open at `now`. */
struct bt_chunk *bt_feeds_complete(const struct bt_feed_states *states, int64_t now);
void bt_feeds_stop(struct bt_feed_states *states);
