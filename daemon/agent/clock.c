#include "daemon/agent/clock.h"

#include "daemon/agent/agent.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BRIDGED_TIME (200 * BT_MICROSECOND)
#define SHORTEST_MEASUREMENT (2 * BT_MILLISECOND)
/* A reading whose two looks at the counter are further apart was interrupted. */
#define WIDEST_READING_TICKS 2000

int64_t bt_clock_ask_kernel(clockid_t clock)
{
    long seconds_and_rest[2] = {0};
    syscall(SYS_clock_gettime, clock, seconds_and_rest);
    return seconds_and_rest[0] * BT_SECOND + seconds_and_rest[1];
}

/* The kernel picks the counter only when it is steady, and the same on all CPUs. */
static bool kernel_trusts_counter(void)
{
    BT_KEEP_ERRNO;
    char name[32] = "";
    long fd = syscall(SYS_openat, AT_FDCWD,
                      "/sys/devices/system/clocksource/clocksource0/current_clocksource",
                      O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    syscall(SYS_read, fd, name, sizeof name - 1);
    syscall(SYS_close, fd);
    return strcmp(name, "tsc\n") == 0 || strcmp(name, "arch_sys_counter\n") == 0;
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
        clock->uses_counter = kernel_trusts_counter();
    }
    if (!clock->uses_counter)
        return bt_now();
    uint64_t before = bt_counter_read();
    int64_t time = bt_now();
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
