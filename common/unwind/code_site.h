/* A place in a binary whose rule is being worked out from its code, and a way to read that. */
#pragma once

#include "common/base/cursor.h"
#include "common/symbols/elf/frame_tables.h"

#define BT_CODE_PAGE 1024
#define BT_CODE_PAGES 4
#define BT_CODE_LOOKAHEAD 8

struct bt_code_site {
    struct bt_image *image;
    uint64_t address; /* virtual; for a caller, one less than the return address */
    bool is_caller;
    bool is_thumb; /* known only for a caller */
    bool is_first; /* a return address that follows no call */
    bool has_row;  /* the unwind tables give a rule */
    struct bt_extent exception_index;

    /* Start these with zeros. */
    bool is_slow; /* a read has failed for now, so no answer holds */
    struct bt_code_page {
        uint64_t end; /* of the offsets that it is for; 0 when unused */
        size_t size;
        uint8_t bytes[BT_CODE_PAGE + BT_CODE_LOOKAHEAD];
    } pages[BT_CODE_PAGES];
};

/* At least BT_CODE_LOOKAHEAD bytes from a virtual address, where the file has them. They hold until
 * the next call. */
struct bt_cursor bt_code_site_read(struct bt_code_site *site, uint64_t address);
