/* Where an export's bytes go. A writer appends to `pending`, and calls bt_sink_step as it goes. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/progress.h"

#include <zlib.h>

struct bt_sink {
    bt_buffer pending;
    uint64_t step_count; /* how many steps the writer expects; 0 when it cannot tell */
    uint64_t steps_done;
    int fd;
    gzFile gzipped; /* NULL for plain output */
    const struct bt_progress *progress;
};

/* The caller keeps the descriptor, and must call bt_sink_deinit, also after a failure. */
bool bt_sink_init(struct bt_sink *sink, int fd, bool gzip, const struct bt_progress *progress,
                  struct bt_error *error);
void bt_sink_deinit(struct bt_sink *sink);

/* Counts a step. Once enough is pending, writes it and reports progress. */
bool bt_sink_step(struct bt_sink *sink, struct bt_error *error);

/* The same for a writer that has nothing pending for long, and must still hear of a cancelling. */
bool bt_sink_count(struct bt_sink *sink, struct bt_error *error);

/* Writes all the rest. */
bool bt_sink_finish(struct bt_sink *sink, struct bt_error *error);
