/* Made-up events for a ring, on a made-up clock, and what a capture holds of them. */
#pragma once

#include "common/base/clock.h"
#include "common/capture/scan.h"
#include "daemon/recorder/ring/ring.h"
#include "tests/unit/unit.h"

#define START (1000 * BT_SECOND)

extern const struct bt_series cpu_series;
extern const struct bt_identity game;

/* All are at the ring's `now`. A name is `number`, padded to `length`. */
void add_sample(struct bt_chunk_ring *ring, uint64_t name);
void add_mark(struct bt_chunk_ring *ring, uint64_t name, int length);
void add_zone(struct bt_chunk_ring *ring, uint64_t name, int length);
void set_counter(struct bt_chunk_ring *ring, const struct bt_identity *thread, uint64_t name,
                 int length, double value);

/* On the tracks that belong to a thread. */
uint64_t count_events(const struct bt_capture *capture, enum bt_track_kind kind);
/* Fails the test when there is no such warning. */
const char *warning_about(const struct bt_capture *capture, const char *subject);
