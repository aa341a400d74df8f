#include "common/symbols/go/table.h"

#include "common/symbols/go/module.h"

enum {
    FLAG_TOP_FRAME = 1,
    FLAG_SP_WRITE = 2,
    /* Among a function's tables of values by address, and among its data. */
    TABLE_OF_INLINED_CALLS = 2,
    DATA_OF_INLINED_CALLS = 3,
    /* That must look right, for a word to be taken as the base of the functions' data. */
    CALLS_CHECKED = 16,
    MOST_FUNCTIONS_CHECKED = 4096,
};

static const struct version {
    uint32_t magic;
    bool has_offsets;     /* from the text and the data, in place of addresses */
    bool has_first_lines; /* which also changed the layout of an inlined call */
} versions[] = {
    {0xfffffffa, false, false}, /* Go 1.16 */
    {0xfffffff0, true, false},  /* 1.18 */
    {0xfffffff1, true, true},   /* 1.20 */
};

struct bt_go_table {
    bt_buffer bytes;
    const struct version *version;
    uint8_t instruction_size;
    uint8_t entry_size;
    uint64_t text;
    uint64_t data; /* 0 when unknown */
    uint64_t count;
    /* Each reaches to the end of the table. */
    struct bt_cursor names, units, files, values, functions;
};

struct inlined_call {
    const char *name;
    uint32_t place; /* from the function's start: an instruction that has the call's line */
    uint32_t first_line;
};

static struct bt_cursor from(struct bt_cursor cursor, uint64_t position)
{
    bt_cursor_seek(&cursor, position);
    return cursor;
}

static struct bt_cursor next_part(struct bt_cursor *header, size_t word_size)
{
    uint64_t offset = bt_cursor_integer(header, word_size);
    struct bt_cursor part = from(*header, offset);
    return bt_cursor_slice(&part, bt_cursor_remaining(&part));
}

static const char *text_at(struct bt_cursor part, uint64_t offset)
{
    part = from(part, offset);
    return bt_cursor_text(&part);
}

/* The functions are listed as pairs of a start and a record, and last comes the end of the text. */
static uint64_t listed(const struct bt_go_table *table, uint64_t index)
{
    struct bt_cursor entry = from(table->functions, index * table->entry_size);
    return bt_cursor_integer(&entry, table->entry_size);
}

static bool read_function(const struct bt_go_table *table, uint64_t index,
                          struct bt_go_function *function)
{
    struct bt_cursor record = from(table->functions, listed(table, 2 * index + 1));
    function->start = table->text + listed(table, 2 * index);
    function->end = table->text + listed(table, 2 * index + 2);
    bt_cursor_bytes(&record, table->entry_size);
    function->name = text_at(table->names, bt_cursor_u32(&record));
    bt_cursor_bytes(&record, 8); /* the arguments' size, and where deferred calls are made */
    function->frame_sizes = bt_cursor_u32(&record);
    function->files = bt_cursor_u32(&record);
    function->lines = bt_cursor_u32(&record);
    uint64_t table_count = bt_cursor_u32(&record);
    function->unit = bt_cursor_u32(&record);
    function->first_line = table->version->has_first_lines ? bt_cursor_u32(&record) : 0;
    bt_cursor_u8(&record);
    uint8_t flags = bt_cursor_u8(&record);
    function->is_outermost = flags & FLAG_TOP_FRAME;
    function->writes_sp = flags & FLAG_SP_WRITE;
    bt_cursor_u8(&record);
    uint64_t data_count = bt_cursor_u8(&record);
    function->tables = bt_cursor_slice(&record, 4 * table_count);
    bt_cursor_bytes(&record, data_count ? record.position % table->entry_size : 0);
    function->data = bt_cursor_slice(&record, data_count * table->entry_size);
    return !record.failed && *function->name;
}

bool bt_go_function_at(const struct bt_go_table *table, uint64_t address,
                       struct bt_go_function *function)
{
    if (!table || address < table->text)
        return false;
    uint64_t low = 0;
    for (uint64_t high = table->count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (listed(table, 2 * middle) <= address - table->text)
            low = middle + 1;
        else
            high = middle;
    }
    return low && read_function(table, low - 1, function) && address >= function->start &&
           address < function->end;
}

/* A table of values by address is pairs of changes: to the value, and then to the address. */
struct value_reader {
    struct bt_cursor steps;
    uint64_t end; /* of the code that has this value */
    int32_t value;
};

static struct value_reader read_values(const struct bt_go_table *table,
                                       const struct bt_go_function *function, uint32_t offset)
{
    return (struct value_reader){from(table->values, offset ? offset : UINT64_MAX), function->start,
                                 -1};
}

static bool next_value(const struct bt_go_table *table, const struct bt_go_function *function,
                       struct value_reader *reader)
{
    uint64_t change = bt_cursor_varint(&reader->steps);
    if (!change && reader->end != function->start)
        return false;
    reader->value = (int32_t)((uint32_t)reader->value + (uint32_t)bt_unzigzag(change));
    uint64_t length = (uint32_t)bt_cursor_varint(&reader->steps);
    reader->end += length * table->instruction_size;
    return length > 0;
}

static int32_t value_at(const struct bt_go_table *table, const struct bt_go_function *function,
                        uint32_t offset, uint64_t address)
{
    for (struct value_reader reader = read_values(table, function, offset);
         next_value(table, function, &reader);)
        if (address < reader.end)
            return reader.value;
    return -1;
}

int32_t bt_go_frame_size(const struct bt_go_table *table, const struct bt_go_function *function,
                         uint64_t address)
{
    return value_at(table, function, function->frame_sizes, address);
}

static uint32_t inlined_calls_table(const struct bt_go_function *function)
{
    struct bt_cursor entry = from(function->tables, UINT64_C(4) * TABLE_OF_INLINED_CALLS);
    return bt_cursor_u32(&entry);
}

static bool read_inlined_call(const struct bt_go_table *table, const struct bt_image *image,
                              const struct bt_go_function *function, int32_t index,
                              struct inlined_call *call)
{
    struct bt_cursor entry =
        from(function->data, (uint64_t)DATA_OF_INLINED_CALLS * table->entry_size);
    uint64_t calls = table->data + bt_cursor_integer(&entry, table->entry_size);
    uint8_t bytes[20];
    bool is_short = table->version->has_first_lines;
    struct bt_cursor record = {bytes, is_short ? 16 : 20, is_short ? 4 : 12,
                               .big_endian = entry.big_endian};
    if (index < 0 || entry.failed || (table->version->has_offsets && !table->data) ||
        !bt_go_read_at(image, calls + (uint64_t)index * record.size, bytes, record.size))
        return false;
    uint32_t name = bt_cursor_u32(&record);
    call->name = text_at(table->names, name);
    call->place = bt_cursor_u32(&record);
    call->first_line = bt_cursor_u32(&record);
    return *call->name && (!name || !table->names.bytes[name - 1]) &&
           call->place < function->end - function->start;
}

/* The first inlined call of a function is made by the function itself. */
static bool has_sound_calls(const struct bt_go_table *table, const struct bt_image *image)
{
    unsigned checked = 0;
    for (uint64_t i = 0; i < BT_MIN(table->count, MOST_FUNCTIONS_CHECKED); i++) {
        struct bt_go_function function;
        struct inlined_call call;
        if (!read_function(table, i, &function) || !inlined_calls_table(&function))
            continue;
        if (!read_inlined_call(table, image, &function, 0, &call) ||
            value_at(table, &function, inlined_calls_table(&function),
                     function.start + call.place) >= 0)
            return false;
        if (++checked == CALLS_CHECKED)
            break;
    }
    return true;
}

static void find_data(struct bt_go_table *table, const struct bt_image *image,
                      const struct bt_go_module *module)
{
    for (size_t i = 0; i < BT_GO_DATA_CANDIDATES; i++) {
        table->data = module->data_candidates[i];
        if (has_sound_calls(table, image))
            return;
    }
    table->data = 0;
}

static bool read_header(struct bt_go_table *table, const struct bt_image *image)
{
    struct bt_cursor header = bt_cursor_over(table->bytes.items, table->bytes.count);
    header.big_endian = image->is_big_endian;
    uint32_t magic = bt_cursor_u32(&header);
    for (size_t i = 0; i < BT_COUNT_OF(versions); i++)
        if (versions[i].magic == magic)
            table->version = &versions[i];
    bt_cursor_u16(&header);
    table->instruction_size = bt_cursor_u8(&header);
    size_t word = bt_cursor_u8(&header);
    if (!table->version || word != image->word_size || !table->instruction_size)
        return false;
    table->entry_size = table->version->has_offsets ? 4 : (uint8_t)word;
    table->count = bt_cursor_integer(&header, word);
    /* The number of files, and the start of the text, which Go 1.26 leaves 0. */
    bt_cursor_bytes(&header, table->version->has_offsets ? 2 * word : word);
    table->names = next_part(&header, word);
    table->units = next_part(&header, word);
    table->files = next_part(&header, word);
    table->values = next_part(&header, word);
    table->functions = next_part(&header, word);
    return !header.failed && table->count < table->functions.size / table->entry_size / 2;
}

struct bt_go_table *bt_go_table_read(const struct bt_image *image)
{
    struct bt_go_module module;
    if (!bt_go_module_read(image, &module))
        return NULL;
    struct bt_go_table *table = bt_new(struct bt_go_table);
    table->bytes = module.table;
    if (!read_header(table, image)) {
        bt_go_table_destroy(table);
        return NULL;
    }
    if (table->version->has_offsets) {
        table->text = module.text;
        find_data(table, image, &module);
    }
    return table;
}

void bt_go_table_destroy(struct bt_go_table *table)
{
    if (table)
        bt_array_deinit(&table->bytes);
    free(table);
}

static const char *file_at(const struct bt_go_table *table, const struct bt_go_function *function,
                           uint64_t address)
{
    int32_t number = value_at(table, function, function->files, address);
    struct bt_cursor entry = from(table->units, 4 * ((uint64_t)function->unit + (uint32_t)number));
    uint32_t offset = bt_cursor_u32(&entry);
    return number < 0 || entry.failed ? "" : text_at(table->files, offset);
}

bool bt_go_resolve(const struct bt_go_table *table, const struct bt_image *image, uint64_t address,
                   struct bt_resolved *resolved)
{
    struct bt_go_function function;
    if (!bt_go_function_at(table, address, &function) ||
        value_at(table, &function, function.lines, address) < 0)
        return false;
    /* From the innermost outwards. */
    struct bt_level levels[BT_MOST_LEVELS];
    size_t count = 0;
    for (bool is_inlined = true; is_inlined; count++) {
        struct inlined_call call;
        int32_t index = value_at(table, &function, inlined_calls_table(&function), address);
        is_inlined =
            count + 1 < BT_MOST_LEVELS && read_inlined_call(table, image, &function, index, &call);
        const char *file = file_at(table, &function, address);
        int32_t line = value_at(table, &function, function.lines, address);
        levels[count] = (struct bt_level){
            .function = is_inlined ? call.name : function.name,
            .parameters = "",
            .origin = "",
            .declared_file = is_inlined || index < 0 ? file : "",
            .file = file,
            .declared_line = is_inlined ? call.first_line : function.first_line,
            .line = (uint32_t)BT_MAX(line, 0),
        };
        address = function.start + (is_inlined ? call.place : 0);
    }
    resolved->is_unnamed = resolved->is_estimated = false;
    resolved->count = count;
    for (size_t i = 0; i < count; i++)
        resolved->levels[i] = levels[count - 1 - i];
    return true;
}
