/* Times the frames of one GL context, and the debug groups in them, with timestamp queries. Unlike
 * a query of elapsed time, those cannot clash with the program's own. The context must be current.
 */
#pragma once

#include "daemon/agent/gl/timers.h"
#include "daemon/agent/gpu/reporter.h"

#define BT_GL_FRAMES_UNDER_WAY 16

struct bt_gl_frame {
    struct bt_gpu_submission submission;
    int64_t began; /* 0 before that */
    uint32_t serial;
    unsigned start, end;  /* queries */
    uint64_t first_flush; /* of a software renderer, in ticks; 0 before that */
    uint32_t first_label; /* in the submission's record */
};

/* All zeros is ready to be started. */
struct bt_gl_context {
    struct bt_gl_timers timers;
    struct bt_gpu_reporter reporter;
    struct bt_gl_frame frames[BT_GL_FRAMES_UNDER_WAY];
    uint32_t oldest, current; /* these count on, and wrap */
    uint64_t last_end;        /* ticks */
    uint32_t slow_calibrations;
    unsigned first_query; /* ever used */
    uint32_t queries_made, spare_count;
    unsigned spare[2 * BT_WIRE_MOST_TIMESTAMPS];
    struct bt_labels scratch;
};

/* Forgets all but the track, which a new context takes over from one that has gone. */
void bt_gl_context_start(struct bt_gl_context *context, bt_gl_finder *find, uint16_t index);

/* False when the context is another than it was, though at the same address. */
bool bt_gl_context_is_same(const struct bt_gl_context *context);

/* Before and after a swap. */
void bt_gl_context_end_frame(struct bt_gl_context *context);
void bt_gl_context_begin_frame(struct bt_gl_context *context);

void bt_gl_context_add_label(struct bt_gl_context *context, struct bt_wire_label label,
                             const char *text);
