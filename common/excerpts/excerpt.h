/* An excerpt: a run of a function's machine code with its lines and the names of its targets, apart
 * from any capture. It is what the code tables (rows.h) store, and what a listing is made from. */
#pragma once

#include "common/base/cursor.h"
#include "common/capture/capture.h"

#define BT_LONGEST_NOTE_TEXT 1024

/* A struct bt_code_note, with texts of its own. */
struct bt_excerpt_note {
    uint32_t at;
    uint32_t kind;
    uint32_t depth;
    uint32_t declared;
    uint32_t line;
    char *name;
    char *file;
};

struct bt_excerpt {
    uint64_t offset;
    uint64_t address;
    uint64_t entry; /* the offset at which its function begins, or else its own */
    uint32_t machine;
    uint32_t flags; /* enum bt_code_flag */
    bt_buffer bytes;
    BT_ARRAY(struct bt_excerpt_note) notes;
};

typedef BT_ARRAY(struct bt_excerpt) bt_excerpts;

void bt_excerpts_deinit(bt_excerpts *excerpts);
#define BT_AUTO_EXCERPTS BT_CLEANUP(bt_excerpts_deinit) bt_excerpts

static inline bool bt_excerpt_holds(const struct bt_excerpt *excerpt, uint64_t offset)
{
    return offset - excerpt->offset < excerpt->bytes.count;
}

/* The first that holds the offset, or NULL. */
const struct bt_excerpt *bt_excerpts_find(const bt_excerpts *excerpts, uint64_t offset);

/* Appends a copy. */
void bt_excerpts_add(bt_excerpts *excerpts, const struct bt_excerpt *excerpt);

/* The bytes of code in all. */
size_t bt_excerpts_size(const bt_excerpts *excerpts);

/* For another process of the same program. Unpacking appends, and fails the cursor at damage. */
void bt_excerpts_pack(const bt_excerpts *excerpts, bt_buffer *output);
void bt_excerpts_unpack(struct bt_cursor *input, bt_excerpts *excerpts);

/* Adds it to the capture's code, as that of a function. */
void bt_excerpt_store(const struct bt_excerpt *excerpt, struct bt_capture *capture,
                      uint32_t function, bool with_notes);

/* Appends the capture's code of a binary, and of one function unless that is 0. Of a run that is
 * not all hexadecimal, only what comes before the fault is taken. */
void bt_excerpts_load(const struct bt_capture *capture, uint32_t binary, uint32_t function,
                      bt_excerpts *excerpts);

/* The bytes of machine code that the capture carries. */
size_t bt_capture_code_size(const struct bt_capture *capture);
