#include "daemon/sources/perf_doorbell.h"

#include <sys/mman.h>
#include <unistd.h>

/* A page of control and one of records. Once that is full, switches no longer interrupt. */
static size_t mapped_size(void)
{
    return 2 * (size_t)sysconf(_SC_PAGESIZE);
}

void bt_perf_doorbell_init(struct bt_perf_doorbell *doorbell, pid_t pid,
                           const struct bt_perf_rings *rings)
{
    *doorbell = (struct bt_perf_doorbell){0};
    /* A clock without a period does nothing. An event of another PMU would slow every switch. */
    struct perf_event_attr attributes =
        bt_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    attributes.inherit = attributes.disabled = attributes.context_switch = 1;
    attributes.watermark = 1;
    attributes.wakeup_watermark = 1;
    bt_array_for_each(ring, &rings->each) {
        int fd = bt_system->perf_open(&attributes, pid, ring->cpu);
        void *memory = fd < 0
                           ? MAP_FAILED
                           : mmap(NULL, mapped_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (memory == MAP_FAILED) {
            bt_close_pointer(&fd);
            bt_perf_doorbell_deinit(doorbell);
            return;
        }
        bt_array_push(&doorbell->parts, (struct bt_perf_doorbell_part){fd, memory});
    }
}

void bt_perf_doorbell_deinit(struct bt_perf_doorbell *doorbell)
{
    bt_array_for_each(part, &doorbell->parts) {
        munmap(part->control, mapped_size());
        close(part->fd);
    }
    bt_array_deinit(&doorbell->parts);
}

static uint64_t head_of(const struct bt_perf_doorbell_part *part)
{
    return __atomic_load_n(&part->control->data_head, __ATOMIC_ACQUIRE);
}

void bt_perf_doorbell_set(struct bt_perf_doorbell *doorbell, bool is_on)
{
    doorbell->is_on = is_on;
    bt_array_for_each(part, &doorbell->parts) {
        __atomic_store_n(&part->control->data_tail, head_of(part), __ATOMIC_RELEASE);
        bt_system->perf_control(part->fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
                                0);
    }
}

bool bt_perf_doorbell_has_rung(const struct bt_perf_doorbell *doorbell)
{
    bt_array_for_each(part, &doorbell->parts) {
        if (head_of(part) != part->control->data_tail)
            return true;
    }
    return false;
}
