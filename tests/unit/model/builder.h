/* Builds small captures whose answers are known. Times are in milliseconds. */
#pragma once

#include "analyzer/model/costs.h"
#include "common/base/clock.h"
#include "tests/unit/unit.h"

#include <math.h>

#define MS 1e6

#define assert_near(value, expected)                                                               \
    do {                                                                                           \
        double value_ = (double)(value), expected_ = (double)(expected);                           \
        if (!(fabs(value_ - expected_) <= 1e-6 * (1 + fabs(expected_))))                           \
            fail_msg("%s is %.17g, not %.17g", #value, value_, expected_);                         \
    } while (0)

/* From the root: "main;+inlined;?inferred;libc:read;libz.so:inflate;std:header_code". Other frames
 * are the program's own, in NAME.c. A name that begins with "0x" is no symbol. "a@12" is at
 * line 12. "" is the unknown stack. */
uint32_t stack_of(struct bt_capture *capture, const char *frames);
uint32_t function_named(struct bt_capture *capture, const char *name);

/* Of process 100 when its tid is below 200, else of a foreign process. */
uint32_t add_thread(struct bt_capture *capture, int64_t tid, const char *name);
uint32_t metric_named(struct bt_capture *capture, const char *name);

void add_event(struct bt_capture *capture, struct bt_track track, double start, double duration,
               struct bt_event event);
/* Of `cpu`, weighing 1 ms each, one in every ms from `start` on. */
void add_samples(struct bt_capture *capture, uint32_t thread, double start, int count,
                 const char *frames);
void add_state(struct bt_capture *capture, uint32_t thread, uint32_t state, double start,
               double duration, const char *frames);
void add_zone(struct bt_capture *capture, uint32_t thread, double start, double duration,
              const char *frames);
void add_frame(struct bt_capture *capture, uint32_t thread, double start, double duration,
               uint32_t flags);
void add_mark(struct bt_capture *capture, enum bt_mark mark, double start, double duration,
              double value);

/* Finishes the capture. `metric` may be NULL for the default. */
struct bt_selection select_all(struct bt_capture *capture, const char *metric);
struct bt_profile profile_of(const struct bt_capture *capture, struct bt_selection selection);

/* The row of that name; one without a name when there is none. */
struct bt_cost cost_of(const struct bt_profile *profile, enum bt_grouping grouping,
                       const char *name);
