/* How large each JIT compiler's perf-PID.map was while a chunk was filled. Its lines have no times,
 * so this is what tells which name an address had at a sample. */
#pragma once

#include "common/symbols/jit/generated_code.h"
#include "daemon/recorder/ring/chunk.h"

/* For the drain: at the chunk's first address in an anonymous image. */
void bt_map_sizes_begin(struct bt_chunk *chunk, const struct bt_image *image);
/* After adding a sample. It looks at the maps again unless it has since that time. */
void bt_map_sizes_update(struct bt_chunk *chunk, int64_t time);

/* For the writer: from a time in the chunk, and back. */
struct bt_moment bt_chunk_moment(const struct bt_chunk *chunk, const struct bt_image *image,
                                 int64_t time);
struct bt_range bt_chunk_times_of(const struct bt_chunk *chunk, const struct bt_image *image,
                                  const struct bt_lifetime *lifetime);
