/* A track's events at the resolution of a screen.
 *
 * Events that fall within one pixel are merged into a bundle, an exact summary of them, so that
 * drawing costs by the pixel and a 1 µs spike stays visible in an hour. Each block's bundles are
 * kept at a few grains, and so are the blocks that were decoded last. The zones of a large file
 * come from its outlines instead (digest.h), so their bundles may be many pixels wide.
 */
#pragma once

#include "common/capture/capture.h"

struct bt_bundle {
    int64_t start;
    int64_t end;
    /* Millions of bundles are kept, so these two share a word. */
    uint32_t count;       /* no higher than UINT32_MAX */
    uint32_t chief_index; /* on its track, from 0 */
    /* The longest event, which is the only one when `count` is 1. Among points, one drawn evenly.
     * Of several zones, only its duration, stack and flags are known, and nothing below. */
    struct bt_event chief;
    union {
        int64_t in_state[BT_STATE_BLOCKED]; /* on a track of states; see bt_bundle_time_in */
        struct {                            /* on any other: values */
            double minimum;
            double maximum;
            double last;
        };
    };
};

static inline int64_t bt_bundle_time_in(const struct bt_bundle *bundle, enum bt_state state)
{
    return bundle->in_state[state - BT_STATE_RUNNING];
}

typedef BT_ARRAY(struct bt_bundle) bt_bundles;

/* Whether bundling all of its tracks ahead would take many seconds, or gigabytes. */
bool bt_capture_is_vast(const struct bt_capture *capture);

/* For one thread at a time. The capture must outlive it. */
struct bt_bundler;

struct bt_bundler *bt_bundler_create(const struct bt_capture *capture) BT_RETURNS_NONNULL;
void bt_bundler_destroy(struct bt_bundler *bundler);

/* Appends, in order of time, bundles that hold every event that touches the range: at most two for
 * each `grain` ns. A span of `grain` or longer is always alone in its bundle. */
void bt_bundle_track(struct bt_bundler *bundler, uint32_t track, struct bt_range range,
                     int64_t grain, bt_bundles *bundles);

/* Does now what would otherwise delay the first picture that shows each track, unless the
 * capture is vast. */
void bt_bundler_prepare(struct bt_bundler *bundler);

/* One for another thread, with its own decoded blocks and the bundles that `prepared` keeps. That
 * must have been prepared, and must outlive it. No two may bundle one track at once. */
struct bt_bundler *bt_bundler_share(const struct bt_bundler *prepared) BT_RETURNS_NONNULL;

/* The time of the last event that starts at or before `time`; `time` itself when there is none. */
int64_t bt_bundler_previous_time(struct bt_bundler *bundler, uint32_t track, int64_t time);
