/* The program's CPU load, memory, page faults and I/O, summed over its processes. */
#include "common/capture/roles.h"
#include "daemon/recorder/feed.h"
#include "daemon/recorder/live/tap.h"
#include "daemon/sources/procfs.h"

#include <math.h>

/* Of a process that does not run, only the memory can change, as the kernel reclaims it. */
#define INTERVAL_WHILE_STILL BT_SECOND

enum total {
    CPU_TIME,
    FAULTS,
    READ,
    WRITTEN,
    DISK_READ,
    DISK_WRITTEN,
    TOTAL_COUNT,
};

static const struct {
    const char *name;
    const char *unit;
    double scale; /* from an increase in each ns */
    bool only_once_used;
} rates[TOTAL_COUNT] = {
    [CPU_TIME] = {BT_LOAD_COUNTER, "%", 100, false},
    [FAULTS] = {"Page faults", "/s", 1e9, false},
    [READ] = {"I/O read", "bytes/s", 1e9, false},
    [WRITTEN] = {"I/O written", "bytes/s", 1e9, false},
    [DISK_READ] = {"Disk read", "bytes/s", 1e9, true},
    [DISK_WRITTEN] = {"Disk written", "bytes/s", 1e9, true},
};

/* The kernel adds a child's totals to its parent's when it is waited for. That catches children too
 * brief to be seen, but what was already counted under a child must not be counted again. */
struct account {
    uint64_t serial;
    pid_t pid;
    pid_t parent;
    uint64_t counted[TOTAL_COUNT];
    struct bt_proc_file status_file, io_file;
    struct bt_proc_status status;
    struct bt_proc_io io;
    int64_t cpu_time;
    int64_t files_read_at;
    pid_t files_of;
    bool is_stopped; /* since the reading before */
    bool was_stopped;
};

enum {
    MOST_WITH_OPEN_FILES = 32
};

struct counters {
    struct bt_recording *recording;
    int64_t read_at;
    int64_t asleep_until; /* if later, nothing has changed up to then */
    uint64_t resident;
    BT_ARRAY(struct account) accounts;
    struct bt_map accounts_by_serial;
    bool is_used[TOTAL_COUNT];
    unsigned readings_without_process;
};

static struct account *account_of(struct counters *counters, const struct bt_live_process *process)
{
    uint64_t found = bt_map_get(&counters->accounts_by_serial, process->serial);
    if (!found) {
        bt_array_push(&counters->accounts,
                      (struct account){process->serial, process->pid, .parent = process->parent});
        found = counters->accounts.count;
        bt_map_put(&counters->accounts_by_serial, process->serial, found);
    }
    return &counters->accounts.items[found - 1];
}

static void close_files(struct account *account)
{
    bt_proc_file_deinit(&account->status_file);
    bt_proc_file_deinit(&account->io_file);
}

/* Hands the accounts of processes that have ended to their parents. */
static void close_accounts(struct counters *counters)
{
    /* Children come after their parents, so going backwards passes totals up a whole chain. */
    for (size_t i = counters->accounts.count; i--;) {
        struct account account = counters->accounts.items[i];
        const struct bt_live_process *process = bt_find_process(counters->recording, account.pid);
        if (process && process->serial == account.serial && process->live_threads)
            continue;
        const struct bt_live_process *parent = bt_find_process(counters->recording, account.parent);
        uint64_t heir = parent ? bt_map_get(&counters->accounts_by_serial, parent->serial) : 0;
        for (size_t total = 0; heir && total < TOTAL_COUNT; total++)
            counters->accounts.items[heir - 1].counted[total] += account.counted[total];
        close_files(&counters->accounts.items[i]);
        counters->accounts.items[i].serial = 0;
    }
    size_t kept = 0;
    bt_map_clear(&counters->accounts_by_serial);
    bt_array_for_each(account, &counters->accounts) {
        if (!account->serial)
            continue;
        counters->accounts.items[kept++] = *account;
        bt_map_put(&counters->accounts_by_serial, account->serial, kept);
    }
    counters->accounts.count = kept;
}

struct usage_reading {
    uint64_t increases[TOTAL_COUNT];
    uint64_t resident;
    size_t processes;
};

/* False when the process has gone. */
static bool read_files(struct account *account, pid_t proc_id)
{
    int64_t cpu_time = bt_proc_cpu_time(account->pid), now = bt_system_now();
    if (cpu_time == account->cpu_time && account->files_of == proc_id &&
        now - account->files_read_at < INTERVAL_WHILE_STILL)
        return true;
    if (account->files_of != proc_id)
        close_files(account);
    account->files_of = proc_id;
    account->files_read_at = 0;
    if (cpu_time < 0 || !bt_proc_poll_status(&account->status_file, proc_id, &account->status))
        return false;
    account->files_read_at = now;
    account->cpu_time = cpu_time;
    account->io = (struct bt_proc_io){0};
    bt_proc_read_io(&account->io_file, proc_id, &account->io);
    return true;
}

static void read_process(struct account *account, pid_t proc_id, struct usage_reading *reading)
{
    if (!read_files(account, proc_id))
        return;
    const struct bt_proc_status status = account->status;
    const struct bt_proc_io io = account->io;
    const uint64_t totals[TOTAL_COUNT] = {
        (uint64_t)(account->cpu_time + status.children_cpu_time),
        status.faults,
        io.read,
        io.written,
        io.disk_read,
        io.disk_written,
    };
    /* Stopping and going on both take some CPU time. */
    account->is_stopped = (status.state == 'T' || status.state == 't') &&
                          totals[CPU_TIME] <= account->counted[CPU_TIME];
    for (size_t total = 0; total < TOTAL_COUNT; total++) {
        uint64_t highest = BT_MAX(totals[total], account->counted[total]);
        reading->increases[total] += highest - account->counted[total];
        account->counted[total] = highest;
    }
    reading->resident += status.resident;
    reading->processes += status.state != 'Z';
}

static struct usage_reading read_all(struct counters *counters)
{
    struct usage_reading reading = {0};
    close_accounts(counters);
    size_t position = 0;
    for (const struct bt_live_process *process;
         (process = bt_next_process(counters->recording, &position));) {
        if (!process->live_threads)
            continue;
        struct account *account = account_of(counters, process);
        read_process(account, bt_proc_id_of(counters->recording, process), &reading);
        if (account - counters->accounts.items >= MOST_WITH_OPEN_FILES)
            close_files(account);
    }
    return reading;
}

static void *start(void *shared, struct bt_recording *recording)
{
    (void)shared;
    struct counters *counters = bt_new(struct counters);
    counters->recording = recording;
    counters->read_at = bt_system_now();
    read_all(counters);
    return counters;
}

static void stop(void *shared, void *state)
{
    (void)shared;
    struct counters *counters = state;
    bt_array_for_each(account, &counters->accounts)
        close_files(account);
    bt_array_deinit(&counters->accounts);
    bt_map_deinit(&counters->accounts_by_serial);
    free(counters);
}

/* Only a process that is stopped gets this counter. */
static void count_stops(struct counters *counters, struct bt_range span)
{
    struct bt_recording *recording = counters->recording;
    bt_array_for_each(account, &counters->accounts) {
        const struct bt_live_thread *thread = account->is_stopped || account->was_stopped
                                                  ? bt_find_thread(recording, account->files_of)
                                                  : NULL;
        if (thread)
            bt_recording_count(recording, &thread->identity, BT_STOPPED_COUNTER, "%", span,
                               account->is_stopped ? 100 : 0);
        account->was_stopped = account->is_stopped;
    }
}

static void count(struct counters *counters, const struct usage_reading *reading,
                  struct bt_range span)
{
    struct bt_recording *recording = counters->recording;
    counters->resident = reading->resident;
    count_stops(counters, span);
    for (size_t total = 0; total < TOTAL_COUNT; total++) {
        double rate =
            (double)reading->increases[total] * rates[total].scale / (double)(span.to - span.from);
        counters->is_used[total] |= reading->increases[total] || !rates[total].only_once_used;
        if (counters->is_used[total])
            bt_recording_count(recording, &recording->first_thread, rates[total].name,
                               rates[total].unit, span, round(rate));
        if (total == CPU_TIME && recording->tap)
            bt_array_push(&recording->tap->loads, (struct bt_tapped_load){span.to, round(rate)});
        if (total == CPU_TIME)
            bt_recording_count(recording, &recording->first_thread, "Memory", "bytes", span,
                               (double)reading->resident);
    }
}

/* One reading stands for all those that were left out while the program slept. */
static void count_sleep(struct counters *counters)
{
    struct bt_range span = {counters->read_at, counters->asleep_until};
    if (span.to <= span.from)
        return;
    counters->read_at = span.to;
    count(counters, &(struct usage_reading){.resident = counters->resident}, span);
}

static void advance(void *shared, void *state, int64_t now)
{
    (void)shared;
    struct counters *counters = state;
    struct bt_recording *recording = counters->recording;
    if (!bt_counters_are_due(BT_MAX(counters->read_at, counters->asleep_until), now))
        return;
    if (recording->is_asleep && !recording->tap && now - counters->read_at < INTERVAL_WHILE_STILL) {
        counters->asleep_until = now;
        return;
    }
    count_sleep(counters);
    /* Not `now`: the pass may have taken a while, and the totals are of this moment. */
    struct bt_range span = {counters->read_at, bt_system_now()};
    counters->read_at = span.to;
    struct usage_reading reading = read_all(counters);
    if (!reading.processes) {
        /* By the second time, any record of the exit has been read; so there was none. */
        if (counters->readings_without_process++)
            bt_end_vanished_threads(recording, now);
        return;
    }
    counters->readings_without_process = 0;
    count(counters, &reading, span);
}

static void complete(void *shared, void *state, struct bt_chunk *tail, int64_t now)
{
    (void)shared, (void)tail, (void)now;
    count_sleep(state);
}

const struct bt_feed bt_counters_feed = {
    .start = start, .stop = stop, .advance = advance, .complete = complete};
