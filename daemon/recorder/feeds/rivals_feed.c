/* Names the busiest other processes while the program is kept from the CPU, for users whom the
 * kernel does not tell who took it. Each becomes a `CPU load` counter on a foreign thread. */
#include "daemon/recorder/feed.h"
#include "daemon/recorder/tracking/states.h"
#include "daemon/sources/procfs.h"

#include <math.h>

/* Most processes sleep, and reading all their clocks ten times a second would cost more than the
 * sampling does. They are read this often, and when preemption begins. */
#define SLEEPER_INTERVAL BT_SECOND
#define NOTABLE_PREEMPTION (5 * BT_MILLISECOND)

enum {
    MOST_SHOWN = 3,
    LEAST_PERCENT = 10,
    MOST_PIDS_TRIED = 1000, /* beyond which a listing of /proc is cheaper */
};

struct rival {
    pid_t pid;
    int64_t cpu_time;
    int64_t increase;
};

struct rivals {
    struct bt_recording *recording;
    BT_ARRAY(struct rival) known;
    BT_ARRAY(struct bt_identity) shown;
    int64_t read_at;
    int64_t all_read_at;
    pid_t newest_pid;
    struct bt_proc_file newest_pid_file;
    bool was_preempted;
    bool was_asleep;
    int64_t preempted_time; /* the recording's, when last read */
};

/* A process that is new has spent all its CPU time since the search before. */
static void find_new_processes(struct rivals *rivals)
{
    pid_t before = rivals->newest_pid, newest = bt_proc_newest_pid(&rivals->newest_pid_file);
    rivals->newest_pid = newest;
    if (newest == before && before)
        return;
    bt_pids pids = {0};
    struct bt_map known = {0};
    if (before && newest > before && newest - before <= MOST_PIDS_TRIED) {
        for (pid_t pid = before + 1; pid <= newest; pid++)
            bt_array_push(&pids, pid);
    } else {
        bt_proc_list_processes(&pids);
        bt_array_for_each(rival, &rivals->known)
            bt_map_put(&known, (uint64_t)rival->pid, 1);
    }
    bt_array_for_each(pid, &pids) {
        if (!bt_map_get(&known, (uint64_t)*pid))
            bt_array_push(&rivals->known, (struct rival){*pid, .increase = 1});
    }
    bt_map_deinit(&known);
    bt_array_deinit(&pids);
}

static void read_clocks(struct rivals *rivals, bool with_sleepers)
{
    size_t kept = 0;
    bt_array_for_each(rival, &rivals->known) {
        if (bt_find_process(rivals->recording, rival->pid)) {
            rival->increase = 0;
        } else if (with_sleepers || rival->increase) {
            int64_t cpu_time = bt_proc_cpu_time(rival->pid);
            if (cpu_time < 0)
                continue;
            rival->increase = BT_MAX(cpu_time - rival->cpu_time, 0);
            rival->cpu_time = cpu_time;
        }
        rivals->known.items[kept++] = *rival;
    }
    rivals->known.count = kept;
}

static void read_afresh(struct rivals *rivals, int64_t now)
{
    rivals->read_at = rivals->all_read_at = now;
    find_new_processes(rivals);
    read_clocks(rivals, true);
}

static void *start(void *shared, struct bt_recording *recording)
{
    (void)shared;
    struct rivals *rivals = bt_new(struct rivals);
    rivals->recording = recording;
    read_afresh(rivals, bt_system_now());
    return rivals;
}

static void stop(void *shared, void *state)
{
    (void)shared;
    struct rivals *rivals = state;
    bt_array_deinit(&rivals->known);
    bt_array_deinit(&rivals->shown);
    bt_proc_file_deinit(&rivals->newest_pid_file);
    free(rivals);
}

static int busiest_first(const void *left, const void *right)
{
    const struct rival *a = left, *b = right;
    return BT_COMPARE(b->increase, a->increase);
}

static void show_busiest(struct rivals *rivals, struct bt_range span)
{
    size_t most = rivals->shown.count + MOST_SHOWN;
    bt_array_sort(&rivals->known, busiest_first);
    bt_array_for_each(rival, &rivals->known) {
        double percent = 100 * (double)rival->increase / (double)(span.to - span.from);
        struct bt_identity identity;
        if (percent < LEAST_PERCENT || rivals->shown.count == most)
            return;
        if (!bt_identify_foreign(rival->pid, rival->pid, &identity))
            continue;
        /* A sleeper's increase may be of a longer time than the span. */
        percent = BT_MIN(percent, 100 * (double)rivals->recording->info.cpu_count);
        bt_recording_count(rivals->recording, &identity, "CPU load", "%", span, round(percent));
        bt_array_push(&rivals->shown, identity);
    }
}

/* A reading holds until the next, so those that are no longer shown need one of 0. */
static void end_readings(struct rivals *rivals, size_t earlier, int64_t time)
{
    for (size_t i = 0; i < earlier; i++) {
        bool is_still_shown = false;
        for (size_t j = earlier; j < rivals->shown.count; j++)
            is_still_shown |= rivals->shown.items[j].serial == rivals->shown.items[i].serial;
        if (!is_still_shown)
            bt_recording_count(rivals->recording, &rivals->shown.items[i], "CPU load", "%",
                               (struct bt_range){time, time}, 0);
    }
    bt_array_remove(&rivals->shown, 0, earlier);
}

static void read_rivals(struct rivals *rivals, int64_t now)
{
    struct bt_range span = {rivals->read_at, now};
    int64_t preempted_time = bt_preempted_time(rivals->recording, now);
    bool was_preempted = preempted_time - rivals->preempted_time >= NOTABLE_PREEMPTION;
    rivals->read_at = now;
    rivals->preempted_time = preempted_time;
    bool reads_all =
        (was_preempted && !rivals->was_preempted) || now - rivals->all_read_at >= SLEEPER_INTERVAL;
    rivals->was_preempted = was_preempted;
    rivals->all_read_at = reads_all ? now : rivals->all_read_at;
    find_new_processes(rivals);
    read_clocks(rivals, reads_all);
    size_t earlier = rivals->shown.count;
    if (was_preempted)
        show_busiest(rivals, span);
    end_readings(rivals, earlier, span.from);
}

static void advance(void *shared, void *state, int64_t now)
{
    (void)shared;
    struct rivals *rivals = state;
    /* A program that sleeps has no rivals. */
    if (rivals->was_asleep && !rivals->recording->is_asleep)
        read_afresh(rivals, now);
    rivals->was_asleep = rivals->recording->is_asleep;
    if (!rivals->was_asleep && bt_counters_are_due(rivals->read_at, now))
        read_rivals(rivals, now);
}

/* An automatic capture comes right after its hitch, which the next reading would be too late for.
 */
static void complete(void *shared, void *state, struct bt_chunk *tail, int64_t now)
{
    (void)shared;
    (void)tail;
    struct rivals *rivals = state;
    if (!rivals->was_asleep && now - rivals->read_at >= BT_PASS_INTERVAL)
        read_rivals(rivals, now);
}

const struct bt_feed bt_rivals_feed = {
    .start = start, .stop = stop, .advance = advance, .complete = complete};
