#include "common/symbols/jit/jitdump.h"

#include "common/base/cursor.h"

#define MAGIC 0x4a695444
#define MOST_SYMBOLS (4 << 20)
#define MOST_NAME_BYTES (256 << 20)

enum {
    HEADER_SIZE = 40,
    FLAG_CPU_TIMES = 1,
    /* A record begins with its type, its size and its time. */
    PREFIX_SIZE = 16,
    CODE_LOAD = 0,
    CODE_MOVE = 1,
    /* Of a record, the fields and the name. */
    MOST_READ = 4096,
};

void bt_jitdump_deinit(struct bt_jitdump *dump)
{
    bt_symbol_list_deinit(&dump->list);
    bt_map_deinit(&dump->names_by_index);
    *dump = (struct bt_jitdump){0};
}

static bool read_header(struct bt_jitdump *dump, FILE *file)
{
    uint8_t bytes[HEADER_SIZE] = {0};
    struct bt_cursor header = bt_cursor_over(bytes, fread(bytes, 1, sizeof bytes, file));
    header.big_endian = bytes[0] == MAGIC >> 24;
    uint32_t magic = bt_cursor_u32(&header);
    bt_cursor_u32(&header); /* the version, which V8 has at 1, and others at 2 */
    uint32_t size = bt_cursor_u32(&header);
    dump->machine = bt_cursor_u32(&header);
    bt_cursor_seek(&header, HEADER_SIZE - 8);
    dump->has_cpu_times = bt_cursor_u64(&header) & FLAG_CPU_TIMES;
    dump->is_big_endian = header.big_endian;
    if (!header.failed && magic == MAGIC && size >= HEADER_SIZE)
        dump->list.bytes_read = size;
    return dump->list.bytes_read > 0;
}

/* `length` is the whole body's, of which `body` may be only the start. */
static void add_record(struct bt_jitdump *dump, uint32_t type, int64_t time, uint32_t length,
                       struct bt_cursor body)
{
    bt_cursor_bytes(&body, type == CODE_MOVE ? 24 : 16); /* ids, the mapping, where it was */
    uint64_t address = bt_cursor_u64(&body), size = bt_cursor_u64(&body);
    uint64_t index = bt_cursor_u64(&body);
    const char *name = type == CODE_MOVE ? bt_map_get_pointer(&dump->names_by_index, index)
                                         : bt_cursor_text(&body);
    if (body.failed || !address || !size || !name || !*name)
        return;
    bt_map_put_pointer(&dump->names_by_index, index,
                       bt_symbol_list_add(&dump->list, address, size, time, name));
    /* The code follows the name, and V8 may pad it. Code that has moved has been patched too. */
    if (type == CODE_LOAD && body.position < body.size && size <= length - body.position)
        bt_array_last(&dump->list.symbols).code_position =
            dump->list.bytes_read - length + (int64_t)body.position;
}

void bt_jitdump_read(struct bt_jitdump *dump, FILE *file, int64_t size)
{
    struct bt_symbol_list *list = &dump->list;
    if (!list->bytes_read && !read_header(dump, file))
        return;
    uint8_t bytes[MOST_READ + 1];
    while (list->symbols.count < MOST_SYMBOLS && list->name_bytes < MOST_NAME_BYTES &&
           fseeko(file, (off_t)list->bytes_read, SEEK_SET) == 0 &&
           fread(bytes, PREFIX_SIZE, 1, file) == 1) {
        struct bt_cursor record = {bytes, PREFIX_SIZE, .big_endian = dump->is_big_endian};
        uint32_t type = bt_cursor_u32(&record), length = bt_cursor_u32(&record);
        int64_t time = dump->has_cpu_times ? 0 : (int64_t)bt_cursor_u64(&record);
        if (length < PREFIX_SIZE || length > size - list->bytes_read)
            break;
        list->bytes_read += length;
        if (type != CODE_LOAD && type != CODE_MOVE)
            continue;
        size_t got = fread(bytes, 1, BT_MIN(length - PREFIX_SIZE, MOST_READ), file);
        bytes[got] = '\0'; /* for a name that is longer */
        add_record(dump, type, time, length - PREFIX_SIZE,
                   (struct bt_cursor){bytes, got + 1, .big_endian = dump->is_big_endian});
    }
    bt_symbol_list_sort(list);
}
