/* The stacks of a Firefox profile, from its tables of stacks, frames, functions and libraries.
 *
 * Each table is an object of columns. Old versions give each thread tables of its own; later ones
 * have moved them to the profile's `shared`, one after the other.
 */
#pragma once

#include "analyzer/formats/parsing/json.h"
#include "common/symbols/symbols.h"

/* An array of plain values. */
struct bt_firefox_column {
    const struct bt_json_value *items;
    size_t count;
};

/* Empty when it is not there, or is no such array. */
struct bt_firefox_column bt_firefox_column(const struct bt_json_value *table, const char *key);
/* An empty value past the end. */
const struct bt_json_value *bt_firefox_cell(struct bt_firefox_column column, int64_t index);

struct bt_firefox_library {
    const struct bt_json_value *description;
    uint32_t binary; /* 0 until it is in a stack */
};

/* What this machine has of a binary. */
struct bt_firefox_binary {
    bool is_sought;
    struct bt_image *image; /* NULL when it is not here */
    struct bt_symbols *symbols;
};

/* Start with zeros, but for the first two. */
struct bt_firefox_stacks {
    struct bt_capture *capture;
    const char *program; /* the user's --binary, or NULL */
    struct bt_firefox_column strings;
    struct bt_firefox_column source_files;
    BT_ARRAY(struct bt_firefox_library) libraries;
    BT_ARRAY(struct bt_firefox_binary) binaries; /* by the capture's id */
    BT_ARRAY(uint32_t) stacks;                   /* by index in the file */
    struct bt_map string_ids;                    /* by the address of a text, plus one */
};

void bt_firefox_stacks_deinit(struct bt_firefox_stacks *stacks);

/* Takes whichever tables the owner has: the profile itself, its `shared`, or a thread. */
bool bt_firefox_stacks_take(struct bt_firefox_stacks *stacks, const struct bt_json_value *owner,
                            struct bt_error *error);

/* The capture's string for an index into the profile's. */
uint32_t bt_firefox_string(struct bt_firefox_stacks *stacks, const struct bt_json_value *index);

/* Names the binaries whose code is left without names. */
void bt_firefox_stacks_warn(const struct bt_firefox_stacks *stacks);
