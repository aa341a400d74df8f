#include "daemon/agent/clock.h"

#include "daemon/agent/system/calls.h"
#include "daemon/agent/system/lines.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

/* The scale is measured over ever longer spans, and a tenth of the last is bridged. So a thread's
 * first zones are no less exact than later ones, and hardly dearer. */
#define SHORTEST_SPAN (30 * BT_MICROSECOND)
#define FULL_SPAN (2 * BT_MILLISECOND)
#define BRIDGED_PARTS 10
/* The ns by which two scales may differ over a span. */
#define TOLERANCE 490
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
static void measure_scale(struct bt_fast_clock *clock)
{
    int64_t span = clock->time - clock->measured_time;
    if (span < SHORTEST_SPAN || (span < 2 * clock->span && span < FULL_SPAN))
        return;
    uint64_t earlier = clock->scale, passed = clock->ticks - clock->measured_ticks;
    clock->scale = passed ? ((uint64_t)span << BT_CLOCK_SCALE_BITS) / passed : 0;
    clock->measured_ticks = clock->ticks;
    clock->measured_time = clock->time;
    clock->reach = 0;
    uint64_t difference = earlier > clock->scale ? earlier - clock->scale : clock->scale - earlier;
    span = span < FULL_SPAN ? span : FULL_SPAN;
    if (difference >= clock->scale / ((uint32_t)span / TOLERANCE))
        return;
    clock->span = span;
    clock->reach = ((uint64_t)span / BRIDGED_PARTS << BT_CLOCK_SCALE_BITS) / clock->scale;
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
    uint64_t width = bt_counter_read() - before;
    if (width > WIDEST_READING_TICKS)
        return time;
    clock->ticks = before + width / 2;
    clock->time = time;
    if (clock->span < FULL_SPAN)
        measure_scale(clock);
    return time;
}
