/* The last minutes of each watched recording, put together from its reports. No input or output. */
#pragma once

#include "analyzer/client/watching.h"

#define BT_LIVE_MEMORY (300 * BT_SECOND)

struct bt_live_recording {
    bt_watch_reports reports; /* in order, never empty; nothing is known of the time between two */
    bt_live_frames hitches;   /* in order of their ends */
    int64_t clock_offset;     /* the target's clock less this machine's */
    bool is_over;
};

/* In the order in which they were first heard of. Starts as `{0}`. */
typedef BT_ARRAY(struct bt_live_recording) bt_live_history;

void bt_live_history_deinit(bt_live_history *history);

/* Takes over the reports, which arrived at `now`, and leaves the array empty. A report that goes
 * back in time replaces what was known from its start on. Busy stretches are forgotten once the
 * program presents frames. */
void bt_live_history_add(bt_live_history *history, bt_watch_reports *reports, int64_t now);
void bt_live_history_remove(bt_live_history *history, size_t index);
/* Forgets all that has happened, and keeps only which recording it is. */
void bt_live_recording_empty(struct bt_live_recording *recording);

/* NULL when there is none. */
struct bt_live_recording *bt_live_history_find(const bt_live_history *history, int pid,
                                               int64_t started);

static inline const struct bt_watch_report *
bt_live_latest(const struct bt_live_recording *recording)
{
    return &bt_array_last(&recording->reports);
}

/* The target's time at this machine's `now`. It stands still once the recording is over. */
int64_t bt_live_time(const struct bt_live_recording *recording, int64_t now);

struct bt_live_figures {
    int64_t span; /* the time that the reports cover; 0 when there are none */
    bool is_busy; /* the frames are busy stretches */
    uint64_t frames;
    double rate; /* in a second, with those that came too fast to be kept */
    int64_t median;
    bool is_estimated; /* the median is rough, since not every frame was listed */
    int64_t worst;
    uint64_t hitches; /* that these reports told of */
    int64_t worst_hitch;
    bool has_load;
    double load;
    uint64_t missed_frames;
    uint64_t missed_hitches;
};

/* Of the reports that end after `from`, and not after `to`. */
struct bt_live_figures bt_live_figures_of(const struct bt_live_recording *recording, int64_t from,
                                          int64_t to);

/* The longest frame that overlaps the range, or `{0}`. A hitch comes with its `typical`. */
struct bt_live_frame bt_live_longest(const struct bt_live_recording *recording, int64_t from,
                                     int64_t to);

/* How many of its hitches end at or before that time. */
size_t bt_live_hitches_until(const struct bt_live_recording *recording, int64_t time);
