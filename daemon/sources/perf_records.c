#include "daemon/sources/perf_records.h"

#include "common/base/cursor.h"

#include <sys/sysmacros.h>

enum {
    TRAILER_SIZE = 24 /* thread, time and id */
};

uint64_t bt_perf_record_id(const struct perf_event_header *header)
{
    const uint64_t *words = (const void *)header;
    return words[header->type == PERF_RECORD_SAMPLE ? 1 : header->size / sizeof *words - 1];
}

static void read_thread(struct bt_cursor *cursor, pid_t *pid, pid_t *tid)
{
    *pid = (pid_t)bt_cursor_u32(cursor);
    *tid = (pid_t)bt_cursor_u32(cursor);
}

static const uint64_t *read_words(struct bt_cursor *cursor, size_t count)
{
    return (const void *)bt_cursor_bytes(cursor, (uint64_t)count * sizeof(uint64_t));
}

static void read_sample(struct bt_cursor *cursor, const struct perf_event_attr *attributes,
                        struct bt_perf_record *record)
{
    uint64_t fields = attributes->sample_type;
    bt_cursor_u64(cursor);
    read_thread(cursor, &record->pid, &record->tid);
    record->time = (int64_t)bt_cursor_u64(cursor);
    if (fields & PERF_SAMPLE_PERIOD)
        record->sample.period = bt_cursor_u64(cursor);
    if (fields & PERF_SAMPLE_CALLCHAIN) {
        record->sample.kernel_frame_count = (uint16_t)bt_cursor_u64(cursor);
        record->sample.kernel_frames = read_words(cursor, record->sample.kernel_frame_count);
    }
    if (fields & PERF_SAMPLE_RAW) {
        record->sample.raw_size = bt_cursor_u32(cursor);
        record->sample.raw = bt_cursor_bytes(cursor, record->sample.raw_size);
    }
    if (fields & PERF_SAMPLE_REGS_USER && (record->sample.abi = bt_cursor_u64(cursor)))
        record->sample.registers =
            read_words(cursor, (size_t)__builtin_popcountll(attributes->sample_regs_user));
    if (fields & PERF_SAMPLE_STACK_USER) {
        uint64_t room = bt_cursor_u64(cursor);
        record->sample.stack = bt_cursor_bytes(cursor, room);
        uint64_t filled = room ? bt_cursor_u64(cursor) : 0;
        record->sample.stack_size = (size_t)(filled < room ? filled : room);
    }
}

static void read_mapping(struct bt_cursor *cursor, struct bt_perf_record *record)
{
    read_thread(cursor, &record->pid, &record->tid);
    record->mapping.start = bt_cursor_u64(cursor);
    record->mapping.length = bt_cursor_u64(cursor);
    record->mapping.file_offset = bt_cursor_u64(cursor);
    uint32_t major = bt_cursor_u32(cursor), minor = bt_cursor_u32(cursor);
    record->mapping.device = makedev(major, minor);
    record->mapping.inode = bt_cursor_u64(cursor);
    read_words(cursor, 2); /* the inode's generation, protection and flags */
    record->mapping.path = bt_cursor_text(cursor);
}

bool bt_perf_record_parse(const struct perf_event_header *header,
                          const struct perf_event_attr *attributes, struct bt_perf_record *record)
{
    memset(record, 0, sizeof *record);
    record->type = header->type;
    record->misc = header->misc;
    struct bt_cursor cursor = bt_cursor_over(header, header->size);
    cursor.big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    if (header->type != PERF_RECORD_SAMPLE) {
        bt_cursor_seek(&cursor, (uint64_t)header->size - TRAILER_SIZE);
        read_thread(&cursor, &record->pid, &record->tid);
        record->writer_pid = record->pid;
        record->writer_tid = record->tid;
        record->time = (int64_t)bt_cursor_u64(&cursor);
    }
    bt_cursor_seek(&cursor, sizeof *header);

    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        read_sample(&cursor, attributes, record);
        record->writer_pid = record->pid;
        record->writer_tid = record->tid;
        break;
    case PERF_RECORD_MMAP2:
        read_mapping(&cursor, record);
        break;
    case PERF_RECORD_COMM:
        read_thread(&cursor, &record->pid, &record->tid);
        record->name = bt_cursor_text(&cursor);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        read_thread(&cursor, &record->pid, &record->other.pid);
        read_thread(&cursor, &record->tid, &record->other.tid);
        break;
    case PERF_RECORD_SWITCH_CPU_WIDE:
        read_thread(&cursor, &record->other.pid, &record->other.tid);
        break;
    case PERF_RECORD_LOST:
        bt_cursor_u64(&cursor);
        record->lost = bt_cursor_u64(&cursor);
        break;
    default:
        break;
    }
    return !cursor.failed;
}
