#include "daemon/sources/perf_event.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* PERF_FORMAT_LOST, which older headers lack. */
#define FORMAT_LOST (UINT64_C(1) << 4)
/* PID_NS_INIT_INO, likewise. */
#define FIRST_PID_NAMESPACE 0xeffffffcU

static struct bt_cursor native_cursor(const void *bytes, size_t size)
{
    return (struct bt_cursor){bytes, size, .big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__};
}

struct bt_perf_layout bt_perf_layout_of(const struct perf_event_attr *attributes)
{
    return bt_perf_layout_read(native_cursor(attributes, sizeof *attributes));
}

uint64_t bt_perf_record_id(const struct perf_event_header *header)
{
    const uint64_t *words = (const void *)header;
    return words[header->type == PERF_RECORD_SAMPLE ? 1 : header->size / sizeof *words - 1];
}

bool bt_perf_event_label(const struct bt_perf_event *event, const struct perf_event_header *header,
                         struct bt_perf_record *record)
{
    *record =
        (struct bt_perf_record){header->type, header->misc,
                                .body = native_cursor(header + 1, header->size - sizeof *header)};
    return bt_perf_record_label(&event->layout, record);
}

static int open_one(struct bt_perf_event *event, pid_t tid, const struct bt_perf_ring *ring)
{
    const struct bt_event_code *own = bt_event_code_for(&event->codes, ring->cpu);
    if (event->codes.count && !own)
        return 0;
    for (;;) {
        struct perf_event_attr attributes = event->attributes;
        if (own) {
            attributes.type = own->type;
            attributes.config = own->config[0];
            attributes.config1 = own->config[1];
            attributes.config2 = own->config[2];
        }
        struct bt_perf_descriptor descriptor = {bt_system->perf_open(&attributes, tid, ring->cpu),
                                                ring->cpu, 0};
        int code = errno;
        if (descriptor.fd >= 0) {
            bt_array_push(&event->descriptors, descriptor);
            bool is_routed =
                bt_system->perf_control(descriptor.fd, PERF_EVENT_IOC_ID,
                                        (uintptr_t)&bt_array_last(&event->descriptors).id) == 0 &&
                bt_system->perf_control(descriptor.fd, PERF_EVENT_IOC_SET_OUTPUT,
                                        (uintptr_t)ring->fd) == 0;
            return is_routed ? 0 : errno;
        }
        if (code == EINVAL && event->attributes.read_format & FORMAT_LOST)
            event->attributes.read_format &= ~FORMAT_LOST;
        else
            return code;
    }
}

int bt_perf_event_follow(struct bt_perf_event *event, pid_t tid, const struct bt_perf_rings *rings)
{
    int code = 0;
    for (size_t i = 0; i < rings->each.count && !code; i++)
        code = open_one(event, tid, &rings->each.items[i]);
    return code;
}

static size_t index_of(const struct bt_perf_event *event, uint64_t id)
{
    size_t index = 0;
    while (index < event->descriptors.count && event->descriptors.items[index].id != id)
        index++;
    return index;
}

bool bt_perf_event_has(const struct bt_perf_event *event, uint64_t id)
{
    return index_of(event, id) < event->descriptors.count;
}

void bt_perf_event_drop(struct bt_perf_event *event, uint64_t id)
{
    size_t index = index_of(event, id);
    close(event->descriptors.items[index].fd);
    bt_array_remove(&event->descriptors, index, 1);
}

int bt_perf_event_init(struct bt_perf_event *event, const struct perf_event_attr *attributes,
                       const bt_pids *tids, const struct bt_perf_rings *rings)
{
    return bt_perf_event_init_coded(event, attributes, (bt_event_codes){0}, tids, rings);
}

int bt_perf_event_init_coded(struct bt_perf_event *event, const struct perf_event_attr *attributes,
                             bt_event_codes codes, const bt_pids *tids,
                             const struct bt_perf_rings *rings)
{
    *event = (struct bt_perf_event){*attributes, bt_perf_layout_of(attributes), .codes = codes};
    event->attributes.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | FORMAT_LOST;
    bt_array_for_each(tid, tids) {
        int code = bt_perf_event_follow(event, *tid, rings);
        if (code && code != ESRCH) {
            bt_perf_event_deinit(event);
            return code;
        }
    }
    return event->descriptors.count ? 0 : ESRCH;
}

void bt_perf_event_deinit(struct bt_perf_event *event)
{
    bt_array_for_each(descriptor, &event->descriptors)
        close(descriptor->fd);
    bt_array_deinit(&event->descriptors);
}

void bt_perf_event_enable(struct bt_perf_event *event, bool enabled)
{
    event->attributes.disabled = !enabled;
    bt_array_for_each(descriptor, &event->descriptors)
        bt_system->perf_control(descriptor->fd,
                                enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

struct descriptor_values {
    uint64_t count, running, lost;
};

static struct descriptor_values read_values(const struct bt_perf_descriptor *descriptor)
{
    struct descriptor_values values = {0};
    bt_system->perf_read(descriptor->fd, &values, sizeof values);
    return values;
}

struct bt_perf_totals bt_perf_event_totals(const struct bt_perf_event *event, int cpu)
{
    struct bt_perf_totals totals = {.knows_lost =
                                        (event->attributes.read_format & FORMAT_LOST) != 0};
    bt_array_for_each(descriptor, &event->descriptors)
        totals.lost += cpu == descriptor->cpu ? read_values(descriptor).lost : 0;
    return totals;
}

uint64_t bt_perf_event_time_running(const struct bt_perf_event *event, const bt_event_codes *codes)
{
    uint64_t running = 0;
    bt_array_for_each(descriptor, &event->descriptors)
        running += bt_event_code_for(codes, descriptor->cpu) ? read_values(descriptor).running : 0;
    return running;
}

bool bt_perf_find_tracepoint(const char *path, const char *field, uint64_t *id, size_t *offset)
{
    char format[4096];
    if (!BT_SYSTEM_READ(format, sizeof format, "/sys/kernel/tracing/events/%s/format", path))
        return false;
    BT_AUTO_FREE char *label = bt_format(" %s;\toffset:", field);
    const char *id_text = strstr(format, "ID: "), *offset_text = strstr(format, label);
    if (!id_text || !offset_text)
        return false;
    *id = strtoull(id_text + strlen("ID: "), NULL, 10);
    *offset = strtoul(offset_text + strlen(label), NULL, 10);
    return true;
}

bool bt_perf_tracepoints_use_our_pids(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == FIRST_PID_NAMESPACE;
}
