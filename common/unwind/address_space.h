/* The code that one process has mapped. `struct bt_address_space space = {0};` is ready.
 *
 * It holds the present only, so the caller applies mappings, forks, execs and samples in order of
 * time. The kernel does not report unmapping: a range stays until something is mapped over it.
 */
#pragma once

#include "common/symbols/image_cache.h"
#include "common/unwind/registers.h"

struct bt_region {
    uint64_t start;
    uint64_t end;
    uint64_t offset;        /* of `start`, in the image */
    struct bt_image *image; /* a reference */
};

struct bt_address_space {
    BT_ARRAY(struct bt_region) regions; /* in order, without overlaps */
    uint64_t detours_serial;            /* see unwinder.h; 0 when unknown */
};

/* Leaves it empty and ready, as after an exec. */
void bt_address_space_clear(struct bt_address_space *space);

/* Replaces the contents of `child`. */
void bt_address_space_copy(struct bt_address_space *child, const struct bt_address_space *parent);

/* The same for a running process that has been forked, whose generated code is now its own. */
void bt_address_space_fork(struct bt_address_space *child, const struct bt_address_space *parent,
                           struct bt_image_cache *cache, pid_t pid, int64_t time);

/* Adds an executable mapping of a running process. It replaces what it overlaps, unless it is
 * that same code on huge pages (moved_text.h). */
void bt_address_space_add(struct bt_address_space *space, struct bt_image_cache *cache,
                          const struct bt_mapping *mapping);

/* The same with a given image, to which it takes a reference. */
void bt_address_space_place(struct bt_address_space *space, uint64_t start, uint64_t length,
                            uint64_t offset, struct bt_image *image);

/* Replaces the contents with what /proc/PID/maps says now. Changes nothing on failure. */
bool bt_address_space_read(struct bt_address_space *space, struct bt_image_cache *cache, pid_t pid,
                           struct bt_error *error);

/* NULL when nothing is mapped there. The region holds until the space changes. */
const struct bt_region *bt_address_space_find(const struct bt_address_space *space,
                                              uint64_t address);

/* The process's, going by its ELF images; the native one when it has none. */
enum bt_architecture bt_address_space_architecture(const struct bt_address_space *space);
