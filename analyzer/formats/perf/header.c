#include "analyzer/formats/perf/header.h"

#include "common/symbols/image.h"

#include <inttypes.h>

#define PIPE_HEADER_SIZE 16
#define OLDEST_HEADER_SIZE 72 /* without the bitmap of features */
#define SECTION_SIZE 16
#define BUILD_ID_ROOM 20
#define BUILD_ID_HAS_SIZE 0x8000
#define UPDATE_NAME 2

enum feature {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME,
    FEATURE_OSRELEASE,
    FEATURE_ARCH = 6,
    FEATURE_NRCPUS,
    FEATURE_CPUDESC,
    FEATURE_CMDLINE = 11,
    FEATURE_EVENT_DESC,
    FEATURE_AUXTRACE = 18,
    FEATURE_DIR_FORMAT = 24,
};

void bt_perf_header_deinit(struct bt_perf_header *header)
{
    bt_perf_events_deinit(&header->events);
    bt_texts_deinit(&header->command);
    free(header->release);
    bt_texts_deinit(&header->build_ids);
    bt_map_deinit(&header->build_id_by_path);
}

char *bt_perf_text(struct bt_cursor field)
{
    size_t size = bt_cursor_remaining(&field);
    return bt_allocated(strndup(size ? (const char *)bt_cursor_bytes(&field, size) : "", size));
}

/* A length, then so much padded text. */
static void read_text(struct bt_cursor *cursor, char **text)
{
    free(*text);
    *text = bt_perf_text(bt_cursor_slice(cursor, bt_cursor_u32(cursor)));
}

const char *bt_perf_header_build_id(const struct bt_perf_header *header, const char *path)
{
    uint64_t found = bt_map_get(&header->build_id_by_path, bt_hash_bytes(path, strlen(path)));
    return found ? header->build_ids.items[found - 1] : "";
}

static void add_build_id(struct bt_perf_header *header, uint16_t misc, struct bt_cursor body)
{
    static const uint8_t zeros[4];
    bt_cursor_u32(&body);
    const uint8_t *id = bt_cursor_bytes(&body, BUILD_ID_ROOM + 4);
    if (!id || (misc & PERF_RECORD_MISC_CPUMODE_MASK) > PERF_RECORD_MISC_USER) /* a guest's */
        return;
    size_t size =
        misc & BUILD_ID_HAS_SIZE ? BT_MIN(id[BUILD_ID_ROOM], BUILD_ID_ROOM) : BUILD_ID_ROOM;
    while (!(misc & BUILD_ID_HAS_SIZE) && size > 0 && memcmp(id + size - 4, zeros, 4) == 0)
        size -= 4;
    BT_AUTO_FREE char *path = bt_perf_text(body);
    bt_array_push(&header->build_ids, bt_build_id_text(id, size));
    bt_map_put(&header->build_id_by_path, bt_hash_bytes(path, strlen(path)),
               header->build_ids.count);
}

static void read_build_ids(struct bt_perf_header *header, struct bt_cursor table)
{
    while (bt_cursor_remaining(&table) > 0) {
        bt_cursor_u32(&table);
        uint16_t misc = bt_cursor_u16(&table);
        add_build_id(header, misc, bt_cursor_slice(&table, bt_cursor_u16(&table) - UINT64_C(8)));
    }
}

static void read_event_names(struct bt_perf_header *header, struct bt_cursor table)
{
    uint32_t count = bt_cursor_u32(&table), attributes_size = bt_cursor_u32(&table);
    for (uint32_t i = 0; i < count && i < header->events.list.count && !table.failed; i++) {
        bt_cursor_bytes(&table, attributes_size);
        uint64_t id_count = bt_cursor_u32(&table);
        read_text(&table, &header->events.list.items[i].name);
        bt_cursor_bytes(&table, 8 * id_count);
    }
}

/* Before the feature that names events, there was a table of names by `config` alone. */
static void read_event_types(struct bt_perf_header *header, struct bt_cursor table)
{
    while (bt_cursor_remaining(&table) > 8) {
        uint64_t config = bt_cursor_u64(&table);
        struct bt_cursor name = bt_cursor_slice(&table, BT_MIN(bt_cursor_remaining(&table), 64));
        bt_array_for_each(event, &header->events.list)
            if (event->layout.config == config && event->layout.type >= PERF_TYPE_TRACEPOINT &&
                !event->name)
                event->name = bt_perf_text(name);
    }
}

static void read_feature(struct bt_perf_header *header, uint64_t feature, struct bt_cursor contents)
{
    struct bt_info *info = header->info;
    switch (feature) {
    case FEATURE_BUILD_ID:
        read_build_ids(header, contents);
        break;
    case FEATURE_HOSTNAME:
        read_text(&contents, &info->host);
        break;
    case FEATURE_OSRELEASE:
        read_text(&contents, &header->release);
        free(info->system);
        info->system = bt_format("Linux %s", header->release);
        break;
    case FEATURE_ARCH:
        read_text(&contents, &info->architecture);
        break;
    case FEATURE_NRCPUS:
        info->cpu_count = bt_cursor_u32(&contents);
        break;
    case FEATURE_CPUDESC:
        read_text(&contents, &info->processor);
        break;
    case FEATURE_CMDLINE:
        for (uint32_t count = bt_cursor_u32(&contents); count > 0 && !contents.failed; count--) {
            bt_array_push(&header->command, NULL);
            read_text(&contents, &bt_array_last(&header->command));
        }
        break;
    case FEATURE_EVENT_DESC:
        read_event_names(header, contents);
        break;
    case FEATURE_AUXTRACE:
        bt_info_warn(info,
                     "its hardware trace is left out; `perf inject --itrace` makes samples of it");
        break;
    case FEATURE_DIR_FORMAT:
        bt_info_warn(
            info, "its samples are in other files, which are not read; record without `--threads`");
        break;
    default:
        break;
    }
}

/* Reads an offset and a size, and gives that part of the file. */
static struct bt_cursor section(struct bt_perf_header *header, struct bt_cursor file,
                                struct bt_cursor *table)
{
    uint64_t offset = bt_cursor_u64(table), size = bt_cursor_u64(table);
    if (offset + size > file.size)
        header->promised_size = BT_MAX(header->promised_size, offset + size);
    bt_cursor_seek(&file, offset);
    return bt_cursor_slice(&file, size);
}

static void read_features(struct bt_perf_header *header, struct bt_cursor file, uint64_t bitmap,
                          uint64_t table_offset)
{
    /* A 32-bit machine wrote the bitmap as two words. */
    if (file.big_endian && !(bitmap >> FEATURE_HOSTNAME & 1))
        bitmap = bitmap << 32 | bitmap >> 32;
    uint64_t table_end = table_offset + SECTION_SIZE * (uint64_t)__builtin_popcountll(bitmap);
    if (table_end > file.size) {
        header->promised_size = table_end;
        return;
    }
    struct bt_cursor table = file;
    bt_cursor_seek(&table, table_offset);
    for (unsigned feature = 0; feature < 64; feature++) {
        if (!(bitmap >> feature & 1))
            continue;
        struct bt_cursor contents = section(header, file, &table);
        if (!contents.failed)
            read_feature(header, feature, contents);
    }
}

static bool read_events(struct bt_perf_header *header, struct bt_cursor file,
                        struct bt_cursor table, uint64_t row_size, struct bt_error *error)
{
    if (table.failed)
        return bt_fail(error, "it is cut short at byte %zu, in its list of events", file.size);
    while (bt_cursor_remaining(&table) > 0) {
        struct bt_cursor attributes = bt_cursor_slice(&table, row_size - SECTION_SIZE);
        if (!bt_perf_events_add(&header->events, attributes, section(header, file, &table), error))
            return bt_fail_within(error, "its header is damaged at byte 16");
    }
    return true;
}

bool bt_perf_header_read(struct bt_perf_header *header, struct bt_cursor file,
                         struct bt_error *error)
{
    struct bt_cursor fields = file;
    bt_cursor_u64(&fields);
    uint64_t size = bt_cursor_u64(&fields);
    if (fields.failed || size > file.size)
        return bt_fail(error, "it is cut short at byte %zu, in its header", file.size);
    header->records = fields;
    if (size == PIPE_HEADER_SIZE)
        return true;
    if (size < OLDEST_HEADER_SIZE)
        return bt_fail(error, "its header is damaged at byte 8: no header has %" PRIu64 " bytes",
                       size);

    fields.size = (size_t)size;
    uint64_t row_size = bt_cursor_u64(&fields);
    if (!read_events(header, file, section(header, file, &fields), row_size, error))
        return false;
    uint64_t start = bt_cursor_u64(&fields), length = bt_cursor_u64(&fields);
    struct bt_cursor event_types = section(header, file, &fields);
    if (start > file.size)
        return bt_fail(error, "it is cut short at byte %zu, before its first record", file.size);
    header->records.position = (size_t)start;
    header->is_unfinished = length == 0;
    if (length > file.size - start) {
        header->promised_size = start + BT_MIN(length, INT64_MAX);
    } else if (length > 0) {
        header->records.size = (size_t)(start + length);
        read_features(header, file, bt_cursor_u64(&fields), start + length);
    }
    read_event_types(header, event_types);
    return true;
}

static bool add_piped_event(struct bt_perf_header *header, struct bt_cursor body,
                            struct bt_error *error)
{
    struct bt_cursor start = body;
    bt_cursor_u32(&start);
    uint32_t size = bt_cursor_u32(&start);
    struct bt_cursor attributes = bt_cursor_slice(&body, size ? size : PERF_ATTR_SIZE_VER0);
    return bt_perf_events_add(&header->events, attributes, body, error);
}

static void update_event(struct bt_perf_header *header, struct bt_cursor body)
{
    uint64_t what = bt_cursor_u64(&body);
    struct bt_perf_file_event *event = bt_perf_event_with_id(&header->events, bt_cursor_u64(&body));
    if (event && what == UPDATE_NAME) {
        free(event->name);
        event->name = bt_perf_text(body);
    }
}

bool bt_perf_header_apply(struct bt_perf_header *header, const struct bt_perf_record *record,
                          struct bt_error *error)
{
    struct bt_cursor body = record->body;
    if (record->type == BT_PERF_RECORD_ATTR)
        return add_piped_event(header, body, error);
    if (record->type == BT_PERF_RECORD_EVENT_TYPE)
        read_event_types(header, body);
    if (record->type == BT_PERF_RECORD_BUILD_ID)
        add_build_id(header, record->misc, body);
    if (record->type == BT_PERF_RECORD_EVENT_UPDATE)
        update_event(header, body);
    if (record->type == BT_PERF_RECORD_FEATURE) {
        uint64_t feature = bt_cursor_u64(&body);
        read_feature(header, feature, body);
    }
    return true;
}
