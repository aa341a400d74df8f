/* Names for one process's generated code, from its compiler's perf-PID.map and jitdump.
 *
 * A compiler uses addresses again, so a name holds from when it was written until another covers
 * the address. The first one also holds for all earlier times, as a map may be written at exit.
 */
#pragma once

#include "common/symbols/jit/jitdump.h"

/* A jitdump's records have times. A map's lines have none, but its size tells which were there. */
struct bt_moment {
    int64_t time;
    int64_t map_size;
};

/* When a name holds: from the start of both ranges, until the end of either. */
struct bt_lifetime {
    struct bt_range time;
    struct bt_range map_size;
};

#define BT_ALWAYS ((struct bt_range){INT64_MIN, INT64_MAX})

static inline bool bt_lifetime_holds(const struct bt_lifetime *lifetime, struct bt_moment when)
{
    return when.time >= lifetime->time.from && when.time < lifetime->time.to &&
           when.map_size >= lifetime->map_size.from && when.map_size < lifetime->map_size.to;
}

/* Start with zeros. */
struct bt_generated_code {
    struct bt_symbol_list map;
    uint64_t map_ending; /* a hash of the last bytes that were read */
    struct bt_jitdump dump;
    FILE *dump_file; /* NULL while there is none */
};

void bt_generated_code_deinit(struct bt_generated_code *code);

/* Reads what has been added to an anonymous image's files since the last call. `dump_path` is as
 * the process sees it, or "" for /tmp/jit-PID.dump. */
void bt_generated_code_read(struct bt_generated_code *code, const struct bt_image *image,
                            const char *dump_path);

/* NULL when nothing has covered the address so far. */
const char *bt_generated_code_find(const struct bt_generated_code *code, uint64_t address,
                                   struct bt_moment when, struct bt_lifetime *lifetime);

/* The code that bt_generated_code_find names. */
struct bt_generated_function {
    uint64_t address;
    uint64_t size;
    bool is_replaced; /* another has been put there since */
    /* Where a jitdump has its bytes, unless the position is 0. */
    uint64_t dump_position;
    int dump;
    unsigned machine;
};

/* False, with zeros, when there is no name. */
bool bt_generated_code_function(const struct bt_generated_code *code, uint64_t address,
                                struct bt_moment when, struct bt_generated_function *function);

/* Whether a mapping with this path is a compiler's way of saying where its jitdump is. */
bool bt_path_is_jitdump(const char *path);

/* The size of the image's map now, or 0, and when it was written, in ns since 1970. It does not
 * wait for a network's file system. */
int64_t bt_jit_map_size(const struct bt_image *image, int64_t *modified);
