#include "daemon/recorder/samplers/timer/timer_silence.h"

#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/symbols/process_maps.h"
#include "daemon/recorder/samplers/timer/static_programs.h"

#include <unistd.h>

/* Three of the longest ticks. */
#define NOTABLE_SILENCE (30 * BT_MILLISECOND)
#define UNEXPLAINED_SILENCE (100 * BT_MILLISECOND)
/* A test suite may run thousands of programs, each under another name. */
#define MOST_WARNINGS 24

#define STATIC_PROGRAM "it is a static program, which does not load the agent"

static const char *const obstacles[BT_OBSTACLE_END] = {
    [BT_OBSTACLE_FILTER] = "its sandbox (a seccomp filter, as a rule) may not allow the calls that "
                           "sampling needs",
    [BT_OBSTACLE_EXPECTED_FILTER] = "it has set PR_SET_NO_NEW_PRIVS, and may go on to a seccomp "
                                    "filter that the agent cannot see",
    [BT_OBSTACLE_NO_MEMORY] =
        "the agent has no room for another signal stack (ulimit -v, -d or -l, "
        "or more than 4,096 threads)",
    [BT_OBSTACLE_NO_TIMER] = "the kernel gave it no timer (ulimit -i)",
    [BT_OBSTACLE_SIGNAL_STACK] = "it has a signal stack that the agent cannot stand in for "
                                 "(SS_AUTODISARM, or one set without libc)",
    [BT_OBSTACLE_SHADOW_STACK] = "it has a shadow stack",
    [BT_OBSTACLE_TRACER] = "it is being traced, and its tracer would see the timer's signal",
};

static const char *obstacle_text(uint64_t obstacle)
{
    return obstacle < BT_OBSTACLE_END ? obstacles[obstacle] : NULL;
}

void bt_silence_deinit(struct bt_silence *silence)
{
    free(silence->suspicion);
    free(silence->subject);
    silence->suspicion = silence->subject = NULL;
}

void bt_silence_break(struct bt_silence *silence, int64_t cpu_time)
{
    bt_silence_deinit(silence);
    silence->is_known_to_agent = true;
    silence->since = BT_MAX(silence->since, cpu_time);
    silence->judged_after = 0;
}

void bt_silence_restart(struct bt_silence *silence, int64_t cpu_time)
{
    bt_silence_deinit(silence);
    *silence = (struct bt_silence){.since = cpu_time};
}

static char *word_warning(const char *who, const char *cause)
{
    return bt_format("%s cannot be sampled without perf: %s. Its CPU time is shown as [kernel or "
                     "unsampled]; backtrail doctor says how to allow perf.",
                     who, cause);
}

/* Threads of one name and one cause get one warning. Both texts have the cause after "perf:". */
static void warn(struct bt_recording *recording, const char *subject, const char *text)
{
    size_t given = 0;
    for (size_t i = 0; i < recording->info.warnings.count; i++) {
        struct bt_warning other = bt_info_warning(&recording->info, i);
        if (strcmp(other.code, BT_CODE_UNSAMPLED) != 0)
            continue;
        if (strcmp(other.subject, subject) == 0 &&
            bt_text_ends_with(other.text, strstr(text, "perf:")))
            return;
        given++;
    }
    if (given < MOST_WARNINGS)
        bt_info_warn_of(&recording->info, BT_CODE_UNSAMPLED, subject, "%s", text);
    else
        bt_info_warn_of(&recording->info, BT_CODE_UNSAMPLED, "",
                        "More threads and programs lack samples than are named here.");
}

void bt_silence_conclude(struct bt_silence *silence, struct bt_recording *recording)
{
    if (silence->suspicion)
        warn(recording, silence->subject, silence->suspicion);
    bt_silence_deinit(silence);
}

void bt_silence_foresee(struct bt_recording *recording)
{
    const char *program = recording->info.program;
    if (!bt_program_is_static(recording->pid, recording->info.arguments.items[0]))
        return;
    BT_AUTO_FREE char *text = word_warning(program, STATIC_PROGRAM);
    warn(recording, program, text);
}

static bool has_filter_of_its_own(const struct bt_task_status *status)
{
    struct bt_task_status own;
    return bt_task_status_read(getpid(), getpid(), &own) && status->filters > own.filters;
}

static bool maps_file(const struct bt_process_maps *maps, const char *name)
{
    bt_array_for_each(map, &maps->maps) {
        if (strstr(map->mapping.path, name))
            return true;
    }
    return false;
}

/* For a process whose agent has not spoken. Sets `lacks_agent` when it is seen to have none. */
static const char *cause_in_process(pid_t tid, const struct bt_task_status *status,
                                    bool *lacks_agent)
{
    BT_AUTO_PROCESS_MAPS maps = {0};
    bool is_readable = bt_process_maps_read(tid, &maps, &(struct bt_error){0}) && maps.maps.count;
    *lacks_agent = is_readable && !maps_file(&maps, "/libbacktrail-agent.so");
    if (!*lacks_agent && has_filter_of_its_own(status))
        return obstacles[BT_OBSTACLE_FILTER];
    if (!is_readable)
        return "no agent in it has reported, and /proc hides why; it may be set-user-id, or in a "
               "sandbox";
    if (!*lacks_agent && (maps_file(&maps, "/valgrind/") || maps_file(&maps, "/qemu-")))
        return "it runs in an emulator, where the agent takes no samples";
    if (!*lacks_agent)
        return "the agent in it has not reported; it may be the child of a bare clone(), in a "
               "sandbox that hides the monitor, or short of descriptors or memory";
    BT_AUTO_FREE char *program = bt_format("%s/proc/%d/exe", bt_system->root, tid);
    if (maps_file(&maps, "/ld-musl-") || maps_file(&maps, "-musl/libc.so"))
        return "it is built for musl, and the agent needs glibc";
    if (bt_program_is_static(tid, program))
        return STATIC_PROGRAM;
    return "it has not loaded the agent; LD_PRELOAD may have been cleared, or its container may "
           "hide the agent's file";
}

static const char *cause_in_thread(const struct bt_silence *silence,
                                   const struct bt_wire_header *agent,
                                   const struct bt_task_status *status)
{
    const char *cause = obstacle_text(silence->obstacle ? silence->obstacle : agent->obstacle);
    if (cause)
        return cause;
    if (silence->is_known_to_agent)
        return status->blocked_signals & BT_SIGNAL_BIT(BT_TIMER_SIGNAL)
                   ? "it has blocked signal 32, which the sampler uses"
                   : NULL;
    cause = obstacle_text(agent->has_unseen_filter ? BT_OBSTACLE_FILTER : agent->refusal);
    return cause ? cause
                 : "the agent did not see it start; Go, a bare clone() and libc's own helpers make "
                   "such threads";
}

void bt_silence_judge(struct bt_silence *silence, struct bt_recording *recording,
                      const struct bt_live_thread *thread, const struct bt_wire_header *agent,
                      const struct bt_task_status *status, int64_t cpu_time)
{
    /* A process that is exiting has no libraries. */
    int64_t silent_for = cpu_time - silence->since;
    if (silent_for < BT_MAX(NOTABLE_SILENCE, 2 * silence->judged_after) || !status->library_size ||
        recording->options.no_agent)
        return;
    silence->judged_after = silent_for;
    const char *process = thread->process->name;
    bool is_whole = !agent || (agent->obstacle && !silence->obstacle);
    const char *cause =
        agent ? cause_in_thread(silence, agent, status)
              : cause_in_process(thread->identity.tid, status, &silence->outlasts_exec);
    bool is_certain = cause && silence->is_known_to_agent;
    /* A long system call gets its sample as it returns, and that withdraws this. */
    if (!cause && silent_for > UNEXPLAINED_SILENCE + 2 * BT_SECOND / recording->rate)
        cause = "its samples have stopped; it may be in one long system call, or have taken signal "
                "32 for itself";
    const char *name = thread->identity.name;
    BT_AUTO_FREE char *who = is_whole ? bt_copy_text(process)
                                      : bt_format("Thread %d (%s) of %s, and any like it,",
                                                  thread->identity.tid, name, process);
    bt_silence_deinit(silence);
    silence->subject = is_whole ? bt_copy_text(process) : bt_format("%s\n%s", process, name);
    silence->suspicion = cause ? word_warning(who, cause) : NULL;
    if (is_certain)
        bt_silence_conclude(silence, recording);
}
