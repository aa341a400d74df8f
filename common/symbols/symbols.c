#include "common/symbols/symbols.h"

#include "common/symbols/by_address.h"
#include "common/symbols/demangle.h"
#include "common/symbols/elf/debug_file.h"
#include "common/symbols/elf/function_start.h"
#include "common/symbols/elf/source_lines.h"
#include "common/symbols/elf/symbol_table.h"
#include "common/symbols/go/table.h"
#include "common/symbols/kernel_symbols.h"

#include <fcntl.h>
#include <inttypes.h>

#define LONGEST_ESTIMATE (256 << 10)

enum file_role {
    FILE_BINARY,
    FILE_DEBUG,
    FILE_PACKED, /* MiniDebugInfo */
    FILE_ROLES,
};

struct bt_symbols {
    struct bt_image *image;
    struct {
        int fd;
        Elf *elf;
    } files[FILE_ROLES];
    bt_segments segments;
    struct bt_frame_tables *frame_tables;
    struct bt_symbol_table table;
    bt_function_starts arm_starts; /* found on first use */
    struct bt_source_lines *lines;
    struct bt_kernel_symbols kernel; /* instead of all those */
    struct {
        struct bt_generated_code code;
        struct bt_moment when;
        struct bt_lifetime lifetime;
    } generated;
    bt_texts last_texts; /* of the last lookup */
    struct bt_error problem;
};

static Elf *add_file(struct bt_symbols *symbols, enum file_role role, int fd)
{
    symbols->files[role].fd = fd;
    symbols->files[role].elf = bt_elf_begin(fd, ELF_C_READ_MMAP);
    bt_symbol_table_add_sections(&symbols->table, symbols->files[role].elf);
    return symbols->files[role].elf;
}

static void read_files(struct bt_symbols *symbols, const struct bt_symbols_options *options)
{
    const struct bt_image *image = symbols->image;
    bool is_intact = bt_image_is_intact(image);
    Elf *binary =
        add_file(symbols, FILE_BINARY, is_intact ? fcntl(image->fd, F_DUPFD_CLOEXEC, 0) : -1);
    Elf *debug =
        add_file(symbols, FILE_DEBUG,
                 bt_debug_file_open(image, binary, options->debug_file, &symbols->problem));
    add_file(symbols, FILE_PACKED, debug ? -1 : bt_debug_file_unpack(binary, &symbols->problem));

    bt_array_for_each(segment, &image->segments)
        bt_array_push(&symbols->segments, *segment);
    if (symbols->segments.count == 0)
        bt_debug_file_segments(debug, &symbols->segments);
    if (binary && !elf_nextscn(binary, NULL))
        bt_symbol_table_add_dynamic(&symbols->table, binary, &symbols->segments);
    bt_symbol_table_add_plt(&symbols->table, binary ? binary : debug);
    bt_symbol_table_finish(&symbols->table, symbols->frame_tables);

    Elf *holders[] = {debug, binary};
    for (size_t i = 0; i < BT_COUNT_OF(holders) && !options->without_dwarf && !symbols->lines;
         i++) {
        struct bt_error elsewhere = symbols->problem;
        *symbols->problem.message = '\0';
        symbols->lines =
            bt_source_lines_open(holders[i], options, &symbols->table, &symbols->problem);
        if (!symbols->lines && *elsewhere.message)
            symbols->problem = elsewhere;
    }
}

static bool is_listed(const struct bt_symbols *symbols)
{
    return symbols->image->kind == BT_IMAGE_ANONYMOUS || symbols->image->kind == BT_IMAGE_KERNEL;
}

struct bt_symbols *bt_symbols_open(struct bt_image *image, const struct bt_symbols_options *options)
{
    struct bt_symbols *symbols = bt_new(struct bt_symbols);
    symbols->image = bt_image_retain(image);
    symbols->frame_tables = bt_frame_tables_create(image);
    for (enum file_role role = 0; role < FILE_ROLES; role++)
        symbols->files[role].fd = -1;
    struct bt_symbols_options chosen = options ? *options : (struct bt_symbols_options){0};
    if (image->kind == BT_IMAGE_KERNEL)
        bt_kernel_symbols_init(&symbols->kernel, "/proc/kallsyms", chosen.scratch_folder);
    if (!is_listed(symbols))
        read_files(symbols, &chosen);
    bt_symbols_move_to(symbols, (struct bt_moment){INT64_MAX, INT64_MAX}, "");
    return symbols;
}

void bt_symbols_move_to(struct bt_symbols *symbols, struct bt_moment when, const char *jitdump_path)
{
    symbols->generated.when = when;
    if (symbols->image->kind == BT_IMAGE_ANONYMOUS)
        bt_generated_code_read(&symbols->generated.code, symbols->image, jitdump_path);
}

struct bt_lifetime bt_symbols_lifetime(const struct bt_symbols *symbols)
{
    return symbols->generated.lifetime;
}

static const char *listed_name(struct bt_symbols *symbols, uint64_t address)
{
    if (symbols->image->kind != BT_IMAGE_ANONYMOUS)
        return bt_kernel_symbols_find(&symbols->kernel, address);
    return bt_generated_code_find(&symbols->generated.code, address, symbols->generated.when,
                                  &symbols->generated.lifetime);
}

void bt_symbols_close(struct bt_symbols *symbols)
{
    if (!symbols)
        return;
    bt_texts_deinit(&symbols->last_texts);
    bt_kernel_symbols_deinit(&symbols->kernel);
    bt_generated_code_deinit(&symbols->generated.code);
    bt_source_lines_close(symbols->lines);
    bt_symbol_table_deinit(&symbols->table);
    bt_frame_tables_destroy(symbols->frame_tables);
    bt_array_deinit(&symbols->segments);
    bt_array_deinit(&symbols->arm_starts);
    for (enum file_role role = 0; role < FILE_ROLES; role++) {
        elf_end(symbols->files[role].elf);
        bt_close_pointer(&symbols->files[role].fd);
    }
    bt_image_release(symbols->image);
    free(symbols);
}

bool bt_symbols_rest(struct bt_symbols *symbols)
{
    bool is_done = bt_source_lines_rest(symbols->lines);
    bt_kernel_symbols_rest(&symbols->kernel);
    bt_frame_tables_keep_only_extents(symbols->frame_tables);
    for (enum file_role role = 0; role < FILE_ROLES; role++)
        bt_elf_rest(symbols->files[role].elf);
    return is_done;
}

const struct bt_symbol *bt_symbols_functions(struct bt_symbols *symbols, size_t *count)
{
    *count = symbols->table.symbols.count;
    return symbols->table.symbols.items;
}

const char *bt_symbols_problem(const struct bt_symbols *symbols)
{
    return symbols->problem.message;
}

static const char *keep_name(struct bt_symbols *symbols, char *name)
{
    bt_array_push(&symbols->last_texts, name);
    return name;
}

/* The function that the unwind tables give. In code that they leave out, the likely one, which
 * begins no earlier than the end of the last thing known. */
static uint64_t unnamed_start(struct bt_symbols *symbols, uint64_t address, uint64_t symbols_end,
                              bool *is_estimated)
{
    struct bt_extent extent;
    if (bt_frame_tables_extent(symbols->frame_tables, address, &extent))
        return extent.start;
    Elf *binary = symbols->files[FILE_BINARY].elf;
    if (!binary)
        return address;
    *is_estimated = true;
    uint64_t start = BT_MAX(extent.start, symbols_end);
    bt_array_for_each(segment, &symbols->segments)
        if (segment->address <= address)
            start = BT_MAX(start, segment->address);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary, section));)
        if (gelf_getshdr(section, &header) && header.sh_addr <= address)
            start = BT_MAX(start, header.sh_addr);
    if (symbols->image->machine == EM_ARM) {
        bt_function_starts *starts = &symbols->arm_starts;
        if (!starts->count)
            bt_arm_function_starts(binary, starts);
        return BT_MAX(start, starts->items[bt_count_up_to(starts, address) - 1]);
    }

    size_t file_size = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(binary, &file_size);
    uint64_t offset, size = address - start;
    if (!bt_segments_offset_of(&symbols->segments, start, &offset) || offset > file_size ||
        size > file_size - offset || file_size - offset - size < BT_FUNCTION_START_LOOKAHEAD)
        return start;
    return bt_likely_function_start(symbols->image->machine, file + offset, (size_t)size, start);
}

/* For C++ and Rust, DWARF's account stands, since the inlined copies have no other. */
static void take_symbol(struct bt_symbols *symbols, const struct bt_symbol *symbol,
                        struct bt_level *level)
{
    level->is_piece = bt_symbol_is_piece(symbol->name);
    if (level->declared_line && *level->function && bt_symbol_is_mangled(symbol->name))
        return;
    level->function = keep_name(symbols, bt_demangle(symbol->name));
    level->parameters = keep_name(symbols, bt_demangle_parameters(symbol->name));
    if (!level->declared_line)
        level->origin = keep_name(symbols, bt_symbol_table_origin(&symbols->table, symbol));
}

void bt_symbols_resolve_address(struct bt_symbols *symbols, uint64_t address,
                                struct bt_resolved *resolved)
{
    if (bt_go_resolve(bt_frame_tables_go(symbols->frame_tables), symbols->image, address, resolved))
        return;
    uint64_t symbols_end = 0;
    const struct bt_symbol *symbol = bt_symbol_table_find(&symbols->table, address, &symbols_end);
    const char *name = symbol ? NULL : listed_name(symbols, address);
    resolved->is_unnamed = resolved->is_estimated = false;
    bt_texts_deinit(&symbols->last_texts);
    bt_source_lines_find(symbols->lines, address, symbol, resolved);
    for (size_t i = 0; i < resolved->count; i++)
        resolved->levels[i].function =
            bt_symbol_table_public_name(&symbols->table, resolved->levels[i].function);

    struct bt_level *outer = &resolved->levels[0];
    if (symbol) {
        take_symbol(symbols, symbol, outer);
    } else if (name) {
        outer->function = keep_name(symbols, bt_demangle(name));
    } else if (!*outer->function) {
        bool is_estimated = false;
        uint64_t start = unnamed_start(symbols, address, symbols_end, &is_estimated);
        keep_name(symbols, bt_resolved_unnamed(resolved, symbols->image, start));
        resolved->is_estimated = is_estimated;
    }
}

void bt_symbols_resolve(struct bt_symbols *symbols, uint64_t offset, struct bt_resolved *resolved)
{
    uint64_t address = offset;
    bt_texts_deinit(&symbols->last_texts);
    if (is_listed(symbols) || bt_segments_address_of(&symbols->segments, offset, &address))
        bt_symbols_resolve_address(symbols, address, resolved);
    else
        keep_name(symbols, bt_resolved_unnamed(resolved, symbols->image, offset));
}

const struct bt_image *bt_symbols_image(const struct bt_symbols *symbols)
{
    return symbols->image;
}

/* Only for an address that no unwind table covers. */
static bool has_estimated_start(struct bt_symbols *symbols, uint64_t address, uint64_t start)
{
    uint64_t symbols_end;
    return !bt_symbol_table_find(&symbols->table, address, &symbols_end) &&
           unnamed_start(symbols, address, symbols_end, &(bool){false}) == start;
}

bool bt_symbols_bounds(struct bt_symbols *symbols, uint64_t address, struct bt_bounds *bounds)
{
    uint64_t symbols_end;
    const struct bt_symbol *symbol = bt_symbol_table_find(&symbols->table, address, &symbols_end);
    struct bt_extent extent = {0};
    if (symbol)
        extent = (struct bt_extent){symbol->address, symbol->address + symbol->size};
    bool is_known = symbol || bt_frame_tables_extent(symbols->frame_tables, address, &extent);
    *bounds = (struct bt_bounds){extent.start, extent.end, false};
    if (is_known)
        return true;
    bounds->start = unnamed_start(symbols, address, symbols_end, &bounds->is_estimated);
    bounds->end = BT_MIN(extent.end, address + LONGEST_ESTIMATE);
    for (uint64_t inside = address; bounds->is_estimated && inside + 1 < bounds->end;) {
        uint64_t middle = inside + (bounds->end - inside) / 2;
        *(has_estimated_start(symbols, middle, bounds->start) ? &inside : &bounds->end) = middle;
    }
    return bounds->is_estimated;
}

bool bt_symbols_generated(const struct bt_symbols *symbols, uint64_t address,
                          struct bt_generated_function *function)
{
    return bt_generated_code_function(&symbols->generated.code, address, symbols->generated.when,
                                      function);
}

static char *label_within(const char *name, uint64_t distance)
{
    return distance ? bt_format("%s+0x%" PRIx64, name, distance) : bt_copy_text(name);
}

char *bt_symbols_label(struct bt_symbols *symbols, uint64_t address)
{
    struct bt_generated_function generated;
    if (bt_symbols_generated(symbols, address, &generated))
        return label_within(listed_name(symbols, address), address - generated.address);
    struct bt_go_function go;
    if (bt_go_function_at(bt_frame_tables_go(symbols->frame_tables), address, &go))
        return label_within(go.name, address - go.start);
    const struct bt_symbol *symbol = bt_symbol_table_find(&symbols->table, address, &(uint64_t){0});
    if (!symbol)
        return NULL;
    BT_AUTO_FREE char *name = bt_demangle(symbol->name);
    /* The suffix of a piece says which of a function's parts is meant. */
    BT_AUTO_FREE char *whole =
        bt_format("%s%s", name, symbol->name + bt_symbol_stem_length(symbol->name));
    return label_within(whole, address - symbol->address);
}

uint64_t bt_symbols_line_key(struct bt_symbols *symbols, uint64_t address)
{
    uint64_t key = bt_source_lines_key(symbols->lines, address);
    return key || !bt_frame_tables_go(symbols->frame_tables) ? key : address;
}
