/* The tables of one thread of a Firefox profile, while they are written. */
#pragma once

#include "common/capture/capture.h"

#define BT_FIREFOX_MOST_COLUMNS 10

/* An object with an array for each column, and their length. */
struct bt_firefox_table {
    const char *const *names; /* ends with NULL */
    bt_buffer columns[BT_FIREFOX_MOST_COLUMNS];
    uint32_t length;
};

/* The cells are JSON, with a tab between each two. Gives the row's index. */
uint32_t bt_firefox_table_add(struct bt_firefox_table *table, const char *format, ...)
    BT_PRINTF(2, 3);
/* Appends `"KEY":{...,` with the object still open, and empties the table. */
void bt_firefox_table_write(struct bt_firefox_table *table, const char *key, bt_buffer *output);

/* Indexes into the profile's list of categories. */
enum bt_firefox_category {
    BT_FIREFOX_OTHER,
    BT_FIREFOX_PROGRAM,
    BT_FIREFOX_LIBRARY,
    BT_FIREFOX_KERNEL,
    BT_FIREFOX_FRAMES,
    BT_FIREFOX_ZONES,
    BT_FIREFOX_STATES,
};

/* They hold only what the thread uses. The libraries are the capture's binaries, in order. */
struct bt_firefox_tables {
    const struct bt_capture *capture;
    struct bt_capture *texts; /* only for its table of strings, which becomes the thread's */
    struct bt_firefox_table stacks, frames, functions, resources;
    /* From an id in the capture to an index plus one. */
    struct bt_map stack_rows, frame_rows, function_rows, resource_rows;
    BT_ARRAY(uint32_t) missing;
};

void bt_firefox_tables_init(struct bt_firefox_tables *tables, const struct bt_capture *capture);
void bt_firefox_tables_deinit(struct bt_firefox_tables *tables);

/* These give an index. */
uint32_t bt_firefox_add_text(struct bt_firefox_tables *tables, const char *text);
uint32_t bt_firefox_add_stack(struct bt_firefox_tables *tables, uint32_t stack);

/* Appends them as members of the thread's object, without a comma at the end. */
void bt_firefox_tables_write(struct bt_firefox_tables *tables, bt_buffer *output);
