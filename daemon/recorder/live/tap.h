/* A tap collects what viewers are shown of a recording, as the drain comes across it.
 *
 * A recording has one only while somebody watches. About ten times a second the drain hands it to
 * the loop and begins another, so all the counting and judging (reporter.h) is the loop's.
 */
#pragma once

#include "common/base/clock.h"
#include "daemon/recorder/ring/ring.h"

/* The counter, of the program as a whole, that is shown as its load. */
#define BT_LOAD_COUNTER "CPU load"

enum bt_tapped {
    BT_TAPPED_FRAMES,
    BT_TAPPED_STRETCHES, /* the busy stretches of event loops */
    BT_TAPPED_COUNT,
};

struct bt_tapped_span {
    int64_t end;
    int64_t duration;
    int64_t presenting; /* the last part of a frame */
    uint64_t thread;    /* its serial */
};

typedef BT_ARRAY(struct bt_tapped_span) bt_tapped_spans;

struct bt_tapped_load {
    int64_t end;
    double percent;
};

struct bt_tap {
    int64_t since;
    bt_tapped_spans spans[BT_TAPPED_COUNT];
    uint64_t dropped[BT_TAPPED_COUNT];
    int64_t open_since[BT_TAPPED_COUNT]; /* as of the latest pass; 0 for none */
    BT_ARRAY(struct bt_tapped_load) loads;
    BT_ARRAY(struct bt_range) suspends;

    /* A recording's first tap begins in the past, with what the ring had then. */
    bt_chunks past;
    int64_t whole_from[BT_QUEUE_COUNT];

    /* Set as it is handed over. */
    pid_t pid;
    char *program;
    int64_t started;
    int64_t until;
    int64_t held_from;
    bool is_last;
};

struct bt_tap *bt_tap_create(int64_t since) BT_RETURNS_NONNULL;
/* NULL is ignored. */
void bt_tap_destroy(struct bt_tap *tap);

/* In a flood, those that are too brief to be hitches are only counted. */
void bt_tap_add_span(struct bt_tap *tap, enum bt_tapped kind, struct bt_tapped_span span);

/* For the drain: seals the ring, and takes references to its chunks. */
void bt_tap_pin_past(struct bt_tap *tap, struct bt_chunk_ring *ring);
/* For the loop: reads those chunks and lets them go. Moves `since` past what is not all there. */
void bt_tap_read_past(struct bt_tap *tap);
