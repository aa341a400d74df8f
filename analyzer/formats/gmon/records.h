/* The records of a gmon.out, in GNU's tagged layout or in the older ones of BSD.
 *
 * The file does not say how wide its addresses are, nor in which byte order: its program does.
 */
#pragma once

#include "analyzer/formats/source.h"
#include "common/base/cursor.h"

struct bt_gmon_histogram {
    uint64_t low; /* the addresses that the bins share evenly */
    uint64_t high;
    uint32_t bin_count;
    uint32_t rate;         /* hits for each unit of the dimension; 0 when the file does not say */
    char dimension[16];    /* "seconds" */
    struct bt_cursor bins; /* 16 bits each */
};

/* A call arc, or a basic block, which has only `to`. */
struct bt_gmon_count {
    uint64_t from; /* near the call; glibc rounds it down */
    uint64_t to;   /* just after the callee's call to mcount */
    uint64_t count;
};

typedef BT_ARRAY(struct bt_gmon_count) bt_gmon_counts;

/* Starts as `{0}`. */
struct bt_gmon {
    bt_buffer file;
    BT_ARRAY(struct bt_gmon_histogram) histograms;
    bt_gmon_counts arcs;
    bt_gmon_counts blocks;
};

void bt_gmon_deinit(struct bt_gmon *gmon);
#define BT_AUTO_GMON BT_CLEANUP(bt_gmon_deinit) struct bt_gmon

bool bt_gmon_has_magic(const uint8_t *head, size_t size);
/* BSD's layouts have no magic number, so this goes by what is plausible. */
bool bt_gmon_looks_like_bsd(const uint8_t *head, size_t size);

/* Fills `file`. Fails on another format. */
bool bt_gmon_load(struct bt_gmon *gmon, struct bt_source *source, struct bt_error *error);

/* Replaces the records with those of `file`. When it would make sense only for another kind of
 * program, the error's code is BT_NEEDS_BINARY. */
bool bt_gmon_parse(struct bt_gmon *gmon, size_t word_size, bool big_endian, struct bt_error *error);
