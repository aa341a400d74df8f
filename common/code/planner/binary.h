/* What the planner reads of a binary: its bytes, and its functions with all their names.
 *
 * A routine is what a symbol or an entry of the unwind tables covers: a function, or a part of one.
 * All addresses are the binary's own.
 */
#pragma once

#include "common/symbols/elf/symbol_table.h"

struct bt_routine {
    uint64_t start;
    uint64_t end;
    const struct bt_symbol *symbol; /* by its best name; NULL in stripped code */
};

/* Code or data, in place. */
struct bt_placed_bytes {
    uint64_t start;
    uint64_t end;
    const uint8_t *bytes;
};

struct bt_binary_code {
    struct bt_image *image;
    struct {
        int fd;
        Elf *elf;
    } debug, packed;
    Elf *elf;
    bool has_sections;
    const char *soname; /* "" when there is none */
    struct bt_frame_tables *frames;
    struct bt_symbol_table table;
    BT_ARRAY(struct bt_symbol_candidate) names; /* by address, with aliases, without the PLT */
    BT_ARRAY(struct bt_routine) routines;       /* by address */
    BT_ARRAY(struct bt_placed_bytes) code;      /* by address */
    BT_ARRAY(struct bt_placed_bytes) segments;
    struct bt_map exports;    /* by address and name: true */
    struct bt_map exported;   /* by address: one of its exported names */
    struct bt_map resolvers;  /* by address: true for an IFUNC's */
    struct bt_map slot_names; /* by the address of a GOT slot */
};

/* The image must outlive it. False when the file cannot be read; it must still be deinitialised. */
bool bt_binary_code_init(struct bt_binary_code *binary, struct bt_image *image);
void bt_binary_code_deinit(struct bt_binary_code *binary);

/* The bytes from the address to the end of its code section or its segment, and how many. NULL
 * when there are none. */
const uint8_t *bt_code_at(const struct bt_binary_code *binary, uint64_t address, size_t *size);
const uint8_t *bt_data_at(const struct bt_binary_code *binary, uint64_t address, size_t *size);

/* The routine that holds the address, or NULL. `around`, which may be NULL, is set to its extent,
 * or to the gap between routines. */
const struct bt_routine *bt_routine_at(const struct bt_binary_code *binary, uint64_t address,
                                       struct bt_extent *around);

/* The names of the address: the first, and how many. */
const struct bt_symbol_candidate *bt_names_at(const struct bt_binary_code *binary, uint64_t address,
                                              size_t *count);

bool bt_is_exported_as(const struct bt_binary_code *binary, uint64_t address, const char *symbol);

/* The function whose PLT entry is at the address: "" when that is not known; NULL outside the PLT.
 * The caller frees it. */
char *bt_plt_entry_at(const struct bt_binary_code *binary, uint64_t address);
