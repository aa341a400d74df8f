/* A place in a binary whose rule is being worked out from its code, and a way to read that. */
#pragma once

#include "common/base/cursor.h"
#include "common/symbols/elf/frame_tables.h"

#define BT_CODE_PAGES 128
#define BT_CODE_LOOKAHEAD 16

/* The pieces of files that were read last. On many a board's file system, each read is a disk call
 * (common/base/disk_call.h). Start with zeros. */
struct bt_code_pages {
    struct bt_code_page *pages[BT_CODE_PAGES];
    size_t count;   /* of the pages that were ever read */
    size_t current; /* the one that was used last */
};

void bt_code_pages_deinit(struct bt_code_pages *pages);

/* At least BT_CODE_LOOKAHEAD bytes from an offset, where the file has them. They hold until the
 * next call. False when the file is slow. */
bool bt_code_pages_read(struct bt_code_pages *pages, struct bt_image *image, uint64_t offset,
                        struct bt_cursor *code);

struct bt_code_site {
    struct bt_code_pages *pages;
    struct bt_image *image;
    uint64_t address; /* virtual; for a caller, one less than the return address */
    bool is_caller;
    bool is_thumb; /* known only for a caller */
    bool is_first; /* a return address that follows no call */
    bool has_row;  /* the unwind tables give a rule */
    bool is_slow;  /* set when a read fails for now, after which no answer holds */
    struct bt_extent exception_index;
};

/* The same from a virtual address. */
struct bt_cursor bt_code_site_read(struct bt_code_site *site, uint64_t address);
