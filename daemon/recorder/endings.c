#include "daemon/recorder/endings.h"

#include "common/launch/ending.h"
#include "daemon/recorder/agent/agent_triggers.h"
#include "daemon/sources/exits.h"
#include "daemon/sources/procfs.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#define PAUSE_AFTER_DEATH (5 * BT_SECOND)
#define COUNTING_INTERVAL BT_SECOND
/* From the kernel's decision to the end of the process, on a machine that is short of memory. */
#define LONGEST_KILL (3 * BT_SECOND)

struct watched {
    uint64_t serial;
    pid_t pid;
    int watch;
};

struct bt_endings {
    struct bt_recording *recording;
    BT_ARRAY(struct watched) living;
    uint64_t thread_changes, serials; /* the recording's, at the last look */

    bool program_has_ended;
    int program_status;

    /* The kernel and two agents may each tell of one death. */
    pid_t judged[32];
    size_t judged_count;
    struct bt_pause pause;
    bool has_admitted_last;
    bool has_triggered;

    /* The kernel counts its kills, but tells whom it killed only in its log. */
    struct bt_proc_file kills_file;
    uint64_t kills, unexplained_kills;
    int64_t counted_at, killed_at;
};

struct bt_endings *bt_endings_create(struct bt_recording *recording)
{
    struct bt_endings *endings = bt_new(struct bt_endings);
    *endings = (struct bt_endings){recording, .program_status = -1};
    endings->kills = bt_proc_count_memory_kills(&endings->kills_file);
    bt_endings_look(endings, recording->info.start);
    return endings;
}

void bt_endings_destroy(struct bt_endings *endings)
{
    if (!endings)
        return;
    bt_array_for_each(each, &endings->living)
        bt_close_pointer(&each->watch);
    bt_array_deinit(&endings->living);
    bt_proc_file_deinit(&endings->kills_file);
    free(endings);
}

/* ---- Judging ---- */

static void count_kills(struct bt_endings *endings, int64_t now)
{
    uint64_t kills = bt_proc_count_memory_kills(&endings->kills_file);
    if (now - endings->killed_at > LONGEST_KILL)
        endings->unexplained_kills = 0;
    if (kills > endings->kills) {
        endings->unexplained_kills += kills - endings->kills;
        endings->kills = kills;
        endings->killed_at = now;
    }
    endings->counted_at = now;
}

static bool takes_memory_kill(struct bt_endings *endings, int64_t now)
{
    count_kills(endings, now);
    if (!endings->unexplained_kills)
        return false;
    endings->unexplained_kills--;
    return true;
}

struct bt_ending bt_endings_judge(struct bt_endings *endings, int wait_status, int64_t now)
{
    if (wait_status == -1 && takes_memory_kill(endings, now))
        return (struct bt_ending){"oom", "was probably killed for lack of memory"};
    if (wait_status == W_EXITCODE(0, SIGKILL) && takes_memory_kill(endings, now))
        return (struct bt_ending){"oom", "was killed for lack of memory"};
    struct bt_ending ending = {.trigger = bt_ending_is_crash(wait_status) ? "crash" : NULL};
    snprintf(ending.text, sizeof ending.text, "%s", bt_show_ending(wait_status).text);
    return ending;
}

static bool was_judged(const struct bt_endings *endings, pid_t pid)
{
    for (size_t i = 0; i < BT_COUNT_OF(endings->judged); i++)
        if (endings->judged[i] == pid)
            return true;
    return false;
}

static void take_death(struct bt_endings *endings, pid_t pid, int wait_status, int64_t now)
{
    struct bt_recording *recording = endings->recording;
    if (pid == recording->pid) {
        endings->program_status = wait_status == -1 ? endings->program_status : wait_status;
        return;
    }
    if (was_judged(endings, pid))
        return;
    struct bt_ending ending = bt_endings_judge(endings, wait_status, now);
    if (!ending.trigger)
        return;
    endings->judged[endings->judged_count++ % BT_COUNT_OF(endings->judged)] = pid;
    /* The last process's crash cannot be the start of a flood. But a drain that is late may hear of
     * several only when all have ended. */
    if (!bt_pause_admit(&endings->pause, PAUSE_AFTER_DEATH, now)) {
        if (recording->live_threads || endings->has_admitted_last)
            return;
        endings->has_admitted_last = true;
    }
    const struct bt_live_process *process = bt_find_process(recording, pid);
    /* In a chunk, so that it leaves the captures when its moment does. */
    bt_info_warn(&bt_ring_chunk(&recording->ring, BT_QUEUE_MAIN)->capture->info, "%s (pid %d) %s.",
                 process ? process->name : "A child process", pid, ending.text);
    bt_recording_trigger(recording, ending.trigger, now);
    endings->has_triggered = true;
}

/* ---- Watching ---- */

static void watch_newcomers(struct bt_endings *endings)
{
    size_t position = 0;
    for (const struct bt_live_process *process;
         (process = bt_next_process(endings->recording, &position));) {
        if (process->serial > endings->serials)
            bt_array_push(&endings->living, (struct watched){process->serial, process->pid,
                                                             bt_exit_watch(process->pid)});
    }
    endings->serials = endings->recording->serials;
}

static void take_end(struct bt_endings *endings, const struct watched *ended,
                     const struct bt_live_process *process, int64_t now)
{
    int wait_status = bt_exit_read_status(ended->pid, ended->watch);
    endings->program_has_ended |= ended->pid == endings->recording->pid;
    /* A guess is only for one whose parent cannot tell. */
    const struct bt_live_process *parent =
        process ? bt_find_process(endings->recording, process->parent) : NULL;
    if (wait_status != -1 || !parent)
        take_death(endings, ended->pid, wait_status, now);
}

static void find_ends(struct bt_endings *endings, int64_t now)
{
    size_t kept = 0;
    bt_array_for_each(each, &endings->living) {
        const struct bt_live_process *process = bt_find_process(endings->recording, each->pid);
        process = process && process->serial == each->serial ? process : NULL;
        if (process && process->live_threads) {
            endings->living.items[kept++] = *each;
            continue;
        }
        take_end(endings, each, process, now);
        bt_close_pointer(&each->watch);
    }
    endings->living.count = kept;
}

bool bt_endings_look(struct bt_endings *endings, int64_t now)
{
    struct bt_recording *recording = endings->recording;
    endings->has_triggered = false;
    if (now - endings->counted_at >= COUNTING_INTERVAL)
        count_kills(endings, now);
    bt_array_for_each(death, &recording->told_deaths)
        take_death(endings, death->pid, W_EXITCODE(0, death->signal), now);
    recording->told_deaths.count = 0;
    if (endings->thread_changes != recording->thread_changes) {
        endings->thread_changes = recording->thread_changes;
        watch_newcomers(endings);
        find_ends(endings, now);
    }
    return endings->has_triggered;
}

bool bt_endings_of_program(const struct bt_endings *endings, int *wait_status)
{
    *wait_status = endings->program_status;
    return endings->program_has_ended;
}
