/* Names, source lines and inline frames for the code in one image, read in this process.
 *
 * It maps files and trusts libdw with them, so the monitor uses it only through daemon/names. It
 * never uses the network. One thread at a time may use a `struct bt_symbols`.
 */
#pragma once

#include "common/symbols/jit/generated_code.h"
#include "common/symbols/resolved.h"

struct bt_symbols;

struct bt_symbols_options {
    const char *debug_file;        /* tried before the usual places; may be NULL */
    const char *shared_debug_file; /* what `dwz` moved out of it; may be NULL */
    const char *scratch_folder;    /* see scratch.h; may be NULL */
    bool without_dwarf;            /* names only: no lines and no inline frames */
};

/* Takes a reference to the image. `options` may be NULL. What cannot be read is left out, so this
 * does not fail. An unreadable image gets names when a debug file has its build id. */
struct bt_symbols *bt_symbols_open(struct bt_image *image,
                                   const struct bt_symbols_options *options) BT_RETURNS_NONNULL;
/* NULL is ignored. */
void bt_symbols_close(struct bt_symbols *symbols);

/* Frees the memory that only makes the next lookups quicker, which is most of it. They give the
 * same as before. It reads nothing from the files. False when some is kept for a later call, since
 * it has lately been read again too often. */
bool bt_symbols_rest(struct bt_symbols *symbols);

/* What is at an offset in the image's file, or at a virtual address (see bt_segments_offset_of).
 * The strings in `resolved` hold until the next call with these symbols. */
void bt_symbols_resolve(struct bt_symbols *symbols, uint64_t offset, struct bt_resolved *resolved);
void bt_symbols_resolve_address(struct bt_symbols *symbols, uint64_t address,
                                struct bt_resolved *resolved);

/* Why debug information that is there could not be read, by the lookups so far; else "". */
const char *bt_symbols_problem(const struct bt_symbols *symbols);

struct bt_symbol {
    uint64_t address;
    uint64_t size;
    const char *name; /* as in the file: mangled */
    const char *unit; /* the source file of a static function; else NULL */
};

/* The functions and PLT entries by rising address, one for each address. They hold until the
 * symbols are closed. */
const struct bt_symbol *bt_symbols_functions(struct bt_symbols *symbols, size_t *count);

/* For generated code: reads what its compiler has written since the last call, and has lookups give
 * the names of that moment, in place of the latest. `jitdump_path` may be "". */
void bt_symbols_move_to(struct bt_symbols *symbols, struct bt_moment when,
                        const char *jitdump_path);
/* When the last lookup's name holds. */
struct bt_lifetime bt_symbols_lifetime(const struct bt_symbols *symbols);

/* ---- For those who read the code itself. Addresses are virtual ones. ---- */

const struct bt_image *bt_symbols_image(const struct bt_symbols *symbols);

struct bt_bounds {
    uint64_t start;
    uint64_t end;
    bool is_estimated;
};

/* Of the function in a binary, or of the piece of it, that a lookup of the address names. */
bool bt_symbols_bounds(struct bt_symbols *symbols, uint64_t address, struct bt_bounds *bounds);
/* The same for generated code. */
bool bt_symbols_generated(const struct bt_symbols *symbols, uint64_t address,
                          struct bt_generated_function *function);
/* `name` or `name+0x1c`, without reading DWARF, for the caller to free; NULL when there is none. */
char *bt_symbols_label(struct bt_symbols *symbols, uint64_t address);
/* Far quicker than a lookup. Neighbours with the same key have the same line; 0 means none. */
uint64_t bt_symbols_line_key(struct bt_symbols *symbols, uint64_t address);
