/* Builds a capture from a format that has sums by stack, and no time axis. */
#pragma once

#include "common/capture/capture.h"

/* Marks the capture as untimed, and adds the one thread that stands for all of the program. */
uint32_t bt_add_whole_program(struct bt_capture *capture);

/* The track of a thread's samples of a metric, which is added when it is new. */
uint32_t bt_add_samples_track(struct bt_capture *capture, uint32_t thread, const char *metric,
                              const char *unit, int64_t period);

/* A weight that stands for about so many samples. */
struct bt_event bt_summed_samples(uint32_t stack, double weight, double samples);

/* Adds that, unless both are 0. */
bool bt_add_summed_samples(struct bt_capture *capture, uint32_t track, uint32_t stack,
                           double weight, double samples, struct bt_error *error);
