/* The machine around the program: its load, clock speed, temperature and suspends. */
#include "daemon/recorder/feed.h"
#include "daemon/recorder/feeds/sensors.h"
#include "daemon/sources/procfs.h"

#include <math.h>

/* The two clocks are not read at once, so their difference wavers by less than this. */
#define SHORTEST_SUSPEND (50 * BT_MILLISECOND)
/* The kernel adds up every interrupt for /proc/stat, which is most of what a sleeper would cost. */
#define LOAD_INTERVAL_WHILE_ASLEEP BT_SECOND

struct machine {
    struct bt_recording *recording;
    int64_t load_read_at;
    struct bt_proc_file ticks_file;
    uint64_t busy_ticks, total_ticks;
    int64_t sensors_read_at;
    int64_t time_asleep;
    int64_t awake_at;
};

/* How long the machine has been suspended since boot, or -1 when the reading was interrupted. */
static int64_t time_asleep(void)
{
    int64_t before = bt_system_now(), since_boot = bt_system->read_clock(CLOCK_BOOTTIME);
    return bt_system_now() - before < BT_MILLISECOND ? BT_MAX(since_boot - before, 0) : -1;
}

static void check_governor(struct bt_recording *recording)
{
    /* Under intel_pstate and amd-pstate, "powersave" is the ordinary governor and scales freely. */
    char governor[32], preference[32];
    const char *folder = "/sys/devices/system/cpu/cpu0/cpufreq";
    BT_SYSTEM_READ(governor, sizeof governor, "%s/scaling_governor", folder);
    bool has_preference =
        BT_SYSTEM_READ(preference, sizeof preference, "%s/energy_performance_preference", folder);
    if (has_preference ? strcmp(preference, "power\n") == 0 : strcmp(governor, "powersave\n") == 0)
        bt_info_warn(&recording->info,
                     "The processor was set to save power, so everything ran slower than it can.");
}

static void *create(struct bt_feed_context *context)
{
    (void)context;
    return bt_sensors_create(bt_system->root);
}

static void destroy(void *shared)
{
    bt_sensors_destroy(shared);
}

static void *start(void *shared, struct bt_recording *recording)
{
    (void)shared;
    struct machine *machine = bt_new(struct machine);
    machine->recording = recording;
    machine->load_read_at = machine->sensors_read_at = machine->awake_at = bt_system_now();
    machine->time_asleep = time_asleep();
    bt_proc_read_machine_ticks(&machine->ticks_file, &machine->busy_ticks, &machine->total_ticks);
    check_governor(recording);
    return machine;
}

static void stop(void *shared, void *state)
{
    (void)shared;
    struct machine *machine = state;
    bt_proc_file_deinit(&machine->ticks_file);
    free(machine);
}

static void read_load(struct machine *machine, int64_t now)
{
    uint64_t busy, total;
    struct bt_range span = {machine->load_read_at, now};
    machine->load_read_at = now;
    if (!bt_proc_read_machine_ticks(&machine->ticks_file, &busy, &total))
        return;
    if (total > machine->total_ticks && busy >= machine->busy_ticks) {
        double share =
            (double)(busy - machine->busy_ticks) / (double)(total - machine->total_ticks);
        bt_recording_count(machine->recording, NULL, "Machine load", "%", span,
                           round(100 * BT_MIN(share, 1)));
    }
    machine->busy_ticks = busy;
    machine->total_ticks = total;
}

static void take_sensors(struct machine *machine, struct bt_sensor_readings readings)
{
    struct bt_range span = {machine->sensors_read_at, readings.asked_at};
    if (span.to <= span.from)
        return;
    machine->sensors_read_at = span.to;
    for (size_t i = 0; i < BT_SENSOR_COUNT; i++) {
        if (readings.each[i].value > 0)
            bt_recording_count(machine->recording, NULL, readings.each[i].name,
                               readings.each[i].unit, span, readings.each[i].value);
    }
}

static void check_suspend(struct machine *machine, int64_t now)
{
    int64_t asleep = time_asleep();
    if (asleep < 0)
        return;
    /* The span is the time of freezing and thawing, in which the clock ran and the program did not.
     */
    if (machine->time_asleep >= 0 && asleep - machine->time_asleep >= SHORTEST_SUSPEND)
        bt_recording_mark(machine->recording, BT_MARK_SUSPEND,
                          (struct bt_range){machine->awake_at, bt_system_now()},
                          (double)(asleep - machine->time_asleep));
    machine->time_asleep = asleep;
    machine->awake_at = now;
}

static void advance(void *shared, void *state, int64_t now)
{
    struct machine *machine = state;
    check_suspend(machine, now);
    bool can_wait = machine->recording->is_asleep && !machine->recording->tap &&
                    now - machine->load_read_at < LOAD_INTERVAL_WHILE_ASLEEP;
    if (!can_wait && bt_counters_are_due(machine->load_read_at, now))
        read_load(machine, now);
    take_sensors(machine, bt_sensors_poll(shared, now));
}

const struct bt_feed bt_machine_feed = {create, destroy, start, stop, .advance = advance};
