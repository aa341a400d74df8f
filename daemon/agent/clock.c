#include "daemon/agent/clock.h"

#include "daemon/agent/system/calls.h"
#include "daemon/agent/system/lines.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#define BRIDGED_TIME (200 * BT_MICROSECOND)
#define SHORTEST_MEASUREMENT (2 * BT_MILLISECOND)
/* A reading whose two looks at the counter are further apart was interrupted. */
#define WIDEST_READING_TICKS 2000

static int (*read_vdso_clock)(clockid_t clock, long seconds_and_rest[2]);

/* dlopen would find it too, but would set up the program's heap. The vDSO is linked at address 0.
 */
void bt_clock_start(void)
{
    const char *image = (const char *)getauxval(AT_SYSINFO_EHDR);
    if (!image)
        return;
    const ElfW(Ehdr) *header = (const void *)image;
    const ElfW(Shdr) *sections = (const void *)(image + header->e_shoff);
    for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
        if (table->sh_type != SHT_DYNSYM || table->sh_addr != table->sh_offset)
            continue;
        const ElfW(Sym) *symbols = (const void *)(image + table->sh_offset);
        for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
            const char *name = image + sections[table->sh_link].sh_offset + symbols[i].st_name;
            if (!strcmp(name, "__vdso_clock_gettime") || !strcmp(name, "__kernel_clock_gettime"))
                read_vdso_clock = (void *)(image + symbols[i].st_value);
        }
    }
}

int64_t bt_clock_ask_kernel(void)
{
    long time[2] = {0};
    if (read_vdso_clock)
        read_vdso_clock(CLOCK_MONOTONIC, time);
    else
        bt_call(BT_CALL_READ_CLOCK, (long)time);
    return time[0] * BT_SECOND + time[1];
}

int64_t bt_thread_cpu_time(pid_t tid)
{
    long time[2] = {0};
    if (tid) /* the kernel's id for the clock of one thread's running time */
        bt_call(BT_CALL_READ_THREAD_CLOCK, ~(long)tid * 8 | 6, (long)time);
    else
        bt_call(BT_CALL_READ_CPU_TIME, (long)time);
    return time[0] * BT_SECOND + time[1];
}

static void take_clock_source(void *is_counter, const char *name)
{
    *(bool *)is_counter = strcmp(name, "tsc") == 0 || strcmp(name, "arch_sys_counter") == 0;
}

/* The kernel picks the counter only when it is steady, and the same on all CPUs. */
static bool kernel_trusts_counter(void)
{
    char room[32];
    bool is_counter = false;
    bt_read_lines("/sys/devices/system/clocksource/clocksource0/current_clocksource", room,
                  sizeof room, take_clock_source, &is_counter);
    return is_counter;
}

/* The scale is believed once two measurements in a row agree, which one across a suspend won't. */
static void measure_scale(struct bt_fast_clock *clock, uint64_t ticks, int64_t time)
{
    uint64_t earlier = clock->scale, passed = ticks - clock->ticks;
    clock->scale = passed ? ((uint64_t)(time - clock->time) << BT_CLOCK_SCALE_BITS) / passed : 0;
    uint64_t difference = earlier > clock->scale ? earlier - clock->scale : clock->scale - earlier;
    if (difference < clock->scale / 4096)
        clock->reach = ((uint64_t)BRIDGED_TIME << BT_CLOCK_SCALE_BITS) / clock->scale;
}

int64_t bt_fast_clock_renew(struct bt_fast_clock *clock)
{
    if (!clock->has_asked) {
        clock->has_asked = true;
        clock->uses_counter = kernel_trusts_counter() && bt_counter_read();
    }
    if (!clock->uses_counter)
        return bt_clock_ask_kernel();
    uint64_t before = bt_counter_read();
    int64_t time = bt_clock_ask_kernel();
    if (!clock->reach && time - clock->time < SHORTEST_MEASUREMENT)
        return time;
    uint64_t width = bt_counter_read() - before;
    if (width > WIDEST_READING_TICKS)
        return time;
    if (!clock->reach)
        measure_scale(clock, before + width / 2, time);
    clock->ticks = before + width / 2;
    clock->time = time;
    return time;
}
