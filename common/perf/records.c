#include "common/perf/records.h"

#include "common/base/memory.h"

#include <sys/sysmacros.h>

/* Newer than Debian 12's headers. */
#define BRANCH_COUNTERS (1U << 19)

struct bt_perf_layout bt_perf_layout_read(struct bt_cursor attributes)
{
    struct bt_perf_layout layout = {.type = bt_cursor_u32(&attributes)};
    bt_cursor_u32(&attributes);
    layout.config = bt_cursor_u64(&attributes);
    layout.period = bt_cursor_u64(&attributes);
    layout.sample_type = bt_cursor_u64(&attributes);
    layout.read_format = bt_cursor_u64(&attributes);
    /* Big-endian compilers fill a bit field from the top. */
    uint64_t flags = bt_cursor_u64(&attributes);
    unsigned flip = attributes.big_endian ? 63 : 0;
    layout.is_inherited = flags >> (1 ^ flip) & 1;
    layout.has_frequency = flags >> (10 ^ flip) & 1;
    layout.is_precise = flags >> (attributes.big_endian ? 48 : 16) & 1;
    layout.labels_all_records = flags >> (18 ^ flip) & 1;
    /* An older, shorter struct leaves the rest 0. */
    bt_cursor_seek(&attributes, offsetof(struct perf_event_attr, branch_sample_type));
    layout.branch_sample_type = bt_cursor_u64(&attributes);
    layout.user_registers = bt_cursor_u64(&attributes);
    if (layout.labels_all_records)
        layout.label_size =
            bt_perf_size_of(layout.sample_type, PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                    PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                                                    PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
    return layout;
}

static uint64_t field(struct bt_cursor *cursor, uint64_t sample_type, uint64_t which)
{
    return sample_type & which ? bt_cursor_u64(cursor) : 0;
}

static void read_pair(struct bt_cursor *cursor, int32_t *first, int32_t *second)
{
    *first = (int32_t)bt_cursor_u32(cursor);
    *second = (int32_t)bt_cursor_u32(cursor);
}

/* These come in the same order in a sample and behind another record. */
static void read_label(struct bt_cursor *cursor, uint64_t sample_type,
                       struct bt_perf_record *record)
{
    if (sample_type & PERF_SAMPLE_TID)
        read_pair(cursor, &record->pid, &record->tid);
    record->time = field(cursor, sample_type, PERF_SAMPLE_TIME);
    field(cursor, sample_type, PERF_SAMPLE_ADDR);
    field(cursor, sample_type, PERF_SAMPLE_ID);
    field(cursor, sample_type, PERF_SAMPLE_STREAM_ID);
    if (sample_type & PERF_SAMPLE_CPU) {
        record->cpu = bt_cursor_u32(cursor);
        bt_cursor_u32(cursor);
    }
}

bool bt_perf_record_label(const struct bt_perf_layout *layout, struct bt_perf_record *record)
{
    record->layout = layout;
    struct bt_cursor *body = &record->body;
    if (record->type == PERF_RECORD_SAMPLE) {
        field(body, layout->sample_type, PERF_SAMPLE_IDENTIFIER);
        record->ip = field(body, layout->sample_type, PERF_SAMPLE_IP);
        read_label(body, layout->sample_type, record);
        record->period = layout->sample_type & PERF_SAMPLE_PERIOD ? bt_cursor_u64(body)
                         : layout->has_frequency                  ? 1
                                                                  : layout->period;
        return !body->failed;
    }
    if (!layout->label_size || layout->label_size > body->size)
        return true;
    struct bt_cursor label = *body;
    label.position = body->size -= layout->label_size;
    read_label(&label, layout->sample_type & ~(uint64_t)PERF_SAMPLE_ADDR, record);
    return true;
}

static struct bt_cursor slice_rows(struct bt_cursor *cursor, uint64_t count, size_t row_size)
{
    return bt_cursor_slice(cursor, BT_MIN(count, UINT32_MAX) * row_size);
}

static void read_counts(struct bt_cursor *body, uint64_t format, struct bt_perf_sample *sample)
{
    size_t times =
        bt_perf_size_of(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    sample->count_size = 8 + bt_perf_size_of(format, PERF_FORMAT_ID | PERF_FORMAT_LOST);
    if (!(format & PERF_FORMAT_GROUP)) {
        bt_cursor_bytes(body, times + sample->count_size);
        return;
    }
    uint64_t members = bt_cursor_u64(body);
    bt_cursor_bytes(body, times);
    struct bt_cursor counts = slice_rows(body, members, sample->count_size);
    if (format & PERF_FORMAT_ID)
        sample->counts = counts;
}

static void read_branches(struct bt_cursor *body, uint64_t type, struct bt_perf_sample *sample)
{
    uint64_t count = bt_cursor_u64(body);
    field(body, type, PERF_SAMPLE_BRANCH_HW_INDEX);
    struct bt_cursor branches = slice_rows(body, count, 24);
    if (type & BRANCH_COUNTERS)
        slice_rows(body, count, 8);
    if (type & PERF_SAMPLE_BRANCH_CALL_STACK)
        sample->calls = branches;
}

bool bt_perf_sample_parse(const struct bt_perf_record *record, struct bt_perf_sample *sample)
{
    const struct bt_perf_layout *layout = record->layout;
    struct bt_cursor body = record->body;
    *sample = (struct bt_perf_sample){0};
    if (layout->sample_type & PERF_SAMPLE_READ)
        read_counts(&body, layout->read_format, sample);
    if (layout->sample_type & PERF_SAMPLE_CALLCHAIN)
        sample->chain = slice_rows(&body, bt_cursor_u64(&body), 8);
    if (layout->sample_type & PERF_SAMPLE_RAW)
        sample->raw = bt_cursor_slice(&body, bt_cursor_u32(&body));
    if (layout->sample_type & PERF_SAMPLE_BRANCH_STACK)
        read_branches(&body, layout->branch_sample_type, sample);
    sample->abi = field(&body, layout->sample_type, PERF_SAMPLE_REGS_USER);
    if (sample->abi)
        sample->registers =
            bt_cursor_slice(&body, bt_perf_size_of(layout->user_registers, UINT64_MAX));
    uint64_t room = field(&body, layout->sample_type, PERF_SAMPLE_STACK_USER);
    if (room) {
        sample->stack = bt_cursor_slice(&body, room);
        uint64_t used = bt_cursor_u64(&body);
        sample->stack.size = (size_t)BT_MIN(used, sample->stack.size);
    }
    return !body.failed;
}

static void read_mapping(struct bt_cursor *cursor, const struct bt_perf_record *record,
                         struct bt_mapping *mapping)
{
    mapping->start = bt_cursor_u64(cursor);
    mapping->length = bt_cursor_u64(cursor);
    mapping->offset = bt_cursor_u64(cursor);
    struct bt_cursor identity = bt_cursor_slice(cursor, record->type == PERF_RECORD_MMAP2 ? 32 : 0);
    if (identity.size && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        mapping->build_id_size = BT_MIN(identity.bytes[0], 20);
        mapping->build_id = identity.bytes + 4;
    } else {
        uint32_t major = bt_cursor_u32(&identity), minor = bt_cursor_u32(&identity);
        mapping->device = makedev(major, minor);
        mapping->inode = bt_cursor_u64(&identity);
    }
}

bool bt_perf_side_band_parse(const struct bt_perf_record *record, struct bt_perf_side_band *body)
{
    struct bt_cursor cursor = record->body;
    *body = (struct bt_perf_side_band){.pid = record->pid, .tid = record->tid};
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_COMM:
        read_pair(&cursor, &body->pid, &body->tid);
        body->mapping.pid = body->pid;
        if (record->type != PERF_RECORD_COMM)
            read_mapping(&cursor, record, &body->mapping);
        body->text = cursor;
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        read_pair(&cursor, &body->pid, &body->other_pid);
        read_pair(&cursor, &body->tid, &body->other_tid);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        body->state = !(record->misc & PERF_RECORD_MISC_SWITCH_OUT)        ? BT_STATE_RUNNING
                      : record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? BT_STATE_PREEMPTED
                                                                           : BT_STATE_BLOCKED;
        if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
            read_pair(&cursor, &body->other_pid, &body->other_tid);
        break;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        bt_cursor_bytes(&cursor, record->type == PERF_RECORD_LOST ? 8 : 0);
        body->lost = bt_cursor_u64(&cursor);
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        bt_cursor_bytes(&cursor, 16);
        body->stream = bt_cursor_u64(&cursor);
        break;
    default:
        break;
    }
    return !cursor.failed;
}
