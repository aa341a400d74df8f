/* A function's instructions, with the selection's cost of each.
 *
 * The code is the capture's. Where that has too little, it is read from the binary, if this machine
 * has the same build. An inlined function is shown where it had a cost: its instructions within
 * each function that holds a copy.
 */
#pragma once

#include "analyzer/model/profile.h"
#include "common/code/instruction.h"

/* Texts are the annotation's or the capture's; "" and 0 are unknown. */
struct bt_source_place {
    const char *function;
    const char *file;
    uint32_t line;
};

/* An instruction, or else a heading for those below it. */
struct bt_code_row {
    const char *heading; /* NULL for an instruction */
    struct bt_instruction instruction;
    uint64_t offset;
    const char *text;
    const char *target;  /* the name of what it calls, or jumps to outside the function; or "" */
    uint32_t callee;     /* the costliest function that was seen under it, or 0 */
    bool is_target_seen; /* no symbol tells, and that is the callee */

    uint32_t host; /* the function whose code this is part of; also of the heading of that code */
    struct bt_source_place own;   /* in the function itself */
    struct bt_source_place inner; /* in what is inlined into it there; else the same */
    bool is_inlined;

    double self;  /* with what is inlined, since that is the same instruction */
    double total; /* with what it calls */
    uint64_t samples;

    uint32_t jumps_to; /* an index in the rows plus one, or 0 */
    bool is_target;
    bool never_returns; /* a call, as far as can be told */
    uint32_t loop_depth;
    const char *jumps;       /* lines and arrows, for a margin in a font of fixed width */
    const char *jumps_above; /* the same for a line of text between this row and the one before */
};

struct bt_loop {
    uint64_t head; /* addresses: of its first instruction, and of the last jump back there */
    uint64_t last;
    uint32_t depth; /* from 1 */
    uint32_t instructions;
    double self;
    double total;
};

struct bt_annotation {
    uint32_t function;
    BT_ARRAY(struct bt_code_row) rows; /* in order of address; none when there is a problem */
    BT_ARRAY(struct bt_loop) loops;    /* likewise */
    double self, total;
    double inlined; /* the part of `self` that tables give to functions inlined into this one */
    double missing; /* the part of `self` in code that is not shown */
    uint64_t samples;
    bool is_precise;
    const char *problem; /* why there are no rows; else NULL */
    bt_texts remarks;    /* sentences: what a reader must know in order not to be misled */
    bt_texts texts;
};

/* `binary` is a file to try besides the one that the capture names, or NULL. */
void bt_annotation_init(struct bt_annotation *annotation, const struct bt_profile *profile,
                        uint32_t function, const char *binary);
void bt_annotation_deinit(struct bt_annotation *annotation);
#define BT_AUTO_ANNOTATION BT_CLEANUP(bt_annotation_deinit) struct bt_annotation

/* `in game, cpu: self 3 ms, total 5 ms`, for the caller to free. */
char *bt_annotation_summary(const struct bt_annotation *annotation,
                            const struct bt_profile *profile) BT_RETURNS_NONNULL;

/* The instruction with the name of its target, for the caller to free. */
char *bt_code_row_text(const struct bt_code_row *row) BT_RETURNS_NONNULL;

static inline bool bt_source_place_equals(struct bt_source_place a, struct bt_source_place b)
{
    return a.line == b.line && strcmp(a.file, b.file) == 0;
}
