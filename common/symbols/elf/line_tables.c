#include "common/symbols/elf/line_tables.h"

#include "common/base/buffer.h"
#include "common/base/cursor.h"
#include "common/symbols/by_address.h"

#include <dwarf.h>

#define ROWS_PER_BLOCK 32
/* The rows of several tables are put together, until there are enough for a file. */
#define POOL_BYTES (128 << 10)

/* A row is the distance from the last one's address; the change of line, doubled, plus one if a
 * file follows; and that file's place in `row_files`, plus one. File 0 is a gap between sequences.
 * Each block starts from its own address, line 0 and file 0. */
struct bt_line_table {
    BT_ARRAY(struct line_block {
        uint64_t address;
        size_t position;
    }) blocks;
    const struct bt_scratch *pool; /* has the rows, at the blocks' positions */
    size_t rows_end;
    BT_ARRAY(const char *) row_files;
    BT_ARRAY(const char *) files; /* by the numbers that entries have for them */
    bool has_rows;
    bool has_files;
    bool is_damaged;
};

struct coded_row {
    uint64_t address;
    uint32_t line;
    uint32_t file;
};

void bt_line_tables_deinit(struct bt_line_tables *tables)
{
    size_t position = 0;
    for (const struct bt_map_entry *entry; (entry = bt_map_next(&tables->tables, &position));) {
        struct bt_line_table *table = (struct bt_line_table *)(uintptr_t)entry->value;
        bt_array_deinit(&table->blocks);
        bt_array_deinit(&table->row_files);
        bt_array_deinit(&table->files);
        free(table);
    }
    bt_map_deinit(&tables->tables);
    bt_kept_texts_deinit(&tables->paths);
    bt_array_for_each(pool, &tables->pools) {
        bt_scratch_deinit(*pool);
        free(*pool);
    }
    bt_array_deinit(&tables->pools);
}

void bt_line_tables_rest(const struct bt_line_tables *tables)
{
    bt_array_for_each(pool, &tables->pools)
        bt_scratch_rest(*pool);
}

/* The units that `dwz` makes share the table of another. */
static struct bt_line_table *table_of(struct bt_line_tables *tables, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    uint64_t key = (uintptr_t)unit->addr;
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) == 0)
        key = bt_hash_combine(bt_hash_combine(1, key - dwarf_dieoffset(unit)), offset);
    struct bt_line_table *table = bt_map_get_pointer(&tables->tables, key);
    if (!table) {
        table = bt_new(struct bt_line_table);
        bt_map_put_pointer(&tables->tables, key, table);
    }
    return table;
}

/* ---- Files ---- */

/* Drops `.` and `folder/..`, so that a header has one name whichever file included it. */
static char *tidy_path(char *path)
{
    bt_buffer tidy = {0};
    bool is_absolute = *path == '/';
    size_t fixed = 0; /* leading `..` parts, which stay */
    for (const char *part; (part = strsep(&path, "/"));) {
        bool is_up = strcmp(part, "..") == 0;
        if (is_up && tidy.count > fixed) {
            const uint8_t *slash = memrchr(tidy.items, '/', tidy.count);
            tidy.count = slash ? (size_t)(slash - tidy.items) : 0;
        } else if (*part && strcmp(part, ".") != 0) {
            bt_buffer_add_format(&tidy, "%s%s", is_absolute || tidy.count ? "/" : "", part);
            fixed = is_up ? tidy.count : fixed;
        }
    }
    return bt_buffer_take_text(&tidy);
}

static const char *whole_path(struct bt_line_tables *tables, Dwarf_Die *unit, const char *path)
{
    if (!path)
        return "";
    /* libdw has already put a relative compilation folder in front. */
    Dwarf_Attribute attribute;
    const char *folder =
        *path == '/' ? NULL
                     : dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute));
    BT_AUTO_FREE char *joined =
        folder && *folder == '/' ? bt_format("%s/%s", folder, path) : bt_copy_text(path);
    return bt_keep_text(&tables->paths, tidy_path(joined));
}

static void read_files(struct bt_line_tables *tables, struct bt_line_table *table, Dwarf_Die *unit)
{
    Dwarf_Files *files;
    size_t count;
    if (!table->has_files && dwarf_getsrcfiles(unit, &files, &count) == 0)
        for (size_t i = 0; i < count; i++)
            bt_array_push(&table->files,
                          whole_path(tables, unit, dwarf_filesrc(files, i, NULL, NULL)));
    table->has_files = true;
}

const char *bt_line_tables_file(struct bt_line_tables *tables, Dwarf_Die *unit, uint64_t number)
{
    struct bt_line_table *table = table_of(tables, unit);
    read_files(tables, table, unit);
    return number < table->files.count ? table->files.items[number] : "";
}

/* ---- Rows ---- */

static void add_row(bt_buffer *rows, struct coded_row row, struct coded_row last)
{
    bt_buffer_add_varint(rows, row.address - last.address);
    bt_buffer_add_varint(rows,
                         2 * bt_zigzag((int64_t)row.line - last.line) + (row.file != last.file));
    if (row.file != last.file)
        bt_buffer_add_varint(rows, row.file);
}

static struct coded_row next_row(struct bt_cursor *cursor, struct coded_row row)
{
    row.address += bt_cursor_varint(cursor);
    uint64_t change = bt_cursor_varint(cursor);
    row.line += (uint32_t)bt_unzigzag(change / 2);
    if (change % 2)
        row.file = (uint32_t)bt_cursor_varint(cursor);
    return row;
}

/* libdw has sorted them. Of those at one address, the last holds. */
static void add_rows(struct bt_line_tables *tables, struct bt_line_table *table, Dwarf_Die *unit,
                     Dwarf_Lines *lines, size_t count)
{
    struct bt_map files = {0}; /* by the address of libdw's string */
    if (!tables->pools.count || bt_array_last(&tables->pools)->size >= POOL_BYTES)
        bt_array_push(&tables->pools, bt_new(struct bt_scratch));
    struct bt_scratch *pool = bt_array_last(&tables->pools);
    bt_buffer rows = {pool->bytes, pool->size, pool->size};
    struct coded_row last = {0};
    for (size_t i = 0, kept = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        Dwarf_Addr address = 0, following;
        dwarf_lineaddr(line, &address);
        if (i + 1 < count && dwarf_lineaddr(dwarf_onesrcline(lines, i + 1), &following) == 0 &&
            following == address)
            continue;
        int number = 0;
        bool is_end = false;
        dwarf_lineno(line, &number);
        dwarf_lineendsequence(line, &is_end);
        const char *path = dwarf_linesrc(line, NULL, NULL);
        uint32_t file = (uint32_t)bt_map_get(&files, (uintptr_t)path);
        if (!file) {
            bt_array_push(&table->row_files, whole_path(tables, unit, path));
            bt_map_put(&files, (uintptr_t)path, file = (uint32_t)table->row_files.count);
        }
        if (kept++ % ROWS_PER_BLOCK == 0) {
            bt_array_push(&table->blocks, (struct line_block){address, rows.count});
            last = (struct coded_row){.address = address};
        }
        struct coded_row row = {address, (uint32_t)BT_MAX(number, 0), is_end ? 0 : file};
        add_row(&rows, row, last);
        last = row;
    }
    bt_map_deinit(&files);
    *pool = (struct bt_scratch){bt_reallocate(rows.items, rows.count, 1), .size = rows.count};
    table->pool = pool;
    table->rows_end = pool->size;
    if (pool->size >= POOL_BYTES)
        bt_scratch_move_to_disk(pool, tables->scratch_folder);
}

const struct bt_line_table *bt_line_tables_rows(struct bt_line_tables *tables, Dwarf_Die *unit)
{
    struct bt_line_table *table = table_of(tables, unit);
    Dwarf_Lines *lines;
    size_t count;
    if (!table->has_rows && dwarf_getsrclines(unit, &lines, &count) == 0) {
        add_rows(tables, table, unit, lines, count);
        /* Later, an old libdw would parse the rows again for them. */
        read_files(tables, table, unit);
        tables->rows_read += count;
    } else if (!table->has_rows) {
        table->is_damaged = true;
    }
    table->has_rows = true;
    return table->is_damaged ? NULL : table;
}

bool bt_line_table_find(const struct bt_line_table *table, uint64_t address,
                        struct bt_line_row *found)
{
    size_t after = table ? bt_count_up_to(&table->blocks, address) : 0;
    if (!after)
        return false;
    const struct line_block *block = &table->blocks.items[after - 1];
    size_t end = after < table->blocks.count ? block[1].position : table->rows_end;
    struct bt_cursor cursor = bt_cursor_over((const uint8_t *)table->pool->bytes + block->position,
                                             end - block->position);
    struct coded_row row = {.address = block->address};
    while (bt_cursor_remaining(&cursor) > 0) {
        struct coded_row next = next_row(&cursor, row);
        if (next.address > address)
            break;
        row = next;
    }
    if (row.file)
        *found = (struct bt_line_row){row.address, table->row_files.items[row.file - 1], row.line};
    return row.file;
}
