/* Gives a capture the code of its hot functions. For the writer thread.
 *
 * A binary's code is read when the capture is saved. Generated code may be gone by then, with its
 * process, so snapshots of it are taken as each chunk is sealed.
 */
#pragma once

#include "common/excerpts/heat.h"
#include "daemon/names/names.h"
#include "daemon/recorder/ring/chunk.h"

/* Of one recording. Start with zeros. */
struct bt_snapshots {
    BT_ARRAY(struct bt_snapshot) list; /* the oldest first */
    size_t bytes;
};

void bt_snapshots_deinit(struct bt_snapshots *snapshots);
/* Reads the generated code of the chunk's samples, where that has not been done lately. */
void bt_snapshots_take(struct bt_snapshots *snapshots, struct bt_names *names,
                       const struct bt_chunk *chunk);

/* Of one capture: where its code can be had. Start with zeros. */
struct bt_hot_code {
    struct bt_heat heat;
    BT_ARRAY(struct bt_held_image) images;
    struct bt_map image_places; /* by serial: an index plus one */
    uint64_t uses;
    struct bt_map generated_places; /* by location: an index plus one */
    BT_ARRAY(struct bt_generated_place) generated;
};

void bt_hot_code_deinit(struct bt_hot_code *code);

/* Notes that a stack of the capture ends at this address. */
void bt_hot_code_note(struct bt_hot_code *code, const struct bt_capture *capture, uint32_t stack,
                      struct bt_code_address address);

/* Adds up to `bound` bytes, by the events that `heat` has been given. */
void bt_hot_code_keep(struct bt_hot_code *code, struct bt_names *names,
                      const struct bt_snapshots *snapshots, struct bt_capture *capture,
                      size_t bound);
