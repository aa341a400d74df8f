/* Finds the debug files of a capture's binaries by their build ids, in folders and on servers. For
 * symbolize.c. */
#pragma once

#include "common/base/progress.h"
#include "common/symbols/symbols.h"

struct bt_debug_search {
    const struct bt_capture *capture;
    const struct bt_progress *progress;
    struct bt_debug_match {
        struct bt_image *file;
        int worth;
    } * matches; /* by binary */
    /* Other ELF files that were met, by the hash of their build ids: `dwz` files are among them. */
    struct bt_map others;
    bt_texts other_paths;
    bool has_asked; /* a server */
};

/* `progress` may be NULL. */
void bt_debug_search_init(struct bt_debug_search *search, const struct bt_capture *capture,
                          const struct bt_progress *progress);
void bt_debug_search_deinit(struct bt_debug_search *search);

/* A file, or a folder with all below it. */
bool bt_debug_search_place(struct bt_debug_search *search, char *place, struct bt_error *error);

/* For the binaries that have no lines yet. Fails when there is no server to ask, or it is
 * cancelled. A download that fails adds a sentence to `problems`. */
bool bt_debug_search_servers(struct bt_debug_search *search, bt_texts *problems,
                             struct bt_error *error);

/* NULL when nothing was found for the binary. */
struct bt_symbols *bt_debug_search_open(const struct bt_debug_search *search, uint32_t binary);
