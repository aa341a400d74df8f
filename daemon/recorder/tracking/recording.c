#include "daemon/recorder/tracking/recording.h"

#include "common/base/paths.h"
#include "common/base/text.h"
#include "daemon/recorder/live/tap.h"
#include "daemon/recorder/tracking/states.h"
#include "daemon/sources/procfs.h"

#include <stdio.h>

#define SET_NAME(field, text) snprintf(field, sizeof(field), "%.*s", (int)sizeof(field) - 1, text)

struct bt_live_thread *bt_next_thread(const struct bt_recording *recording, size_t *position)
{
    const struct bt_map_entry *entry = bt_map_next(&recording->threads, position);
    return entry ? (void *)(uintptr_t)entry->value : NULL;
}

struct bt_live_process *bt_next_process(const struct bt_recording *recording, size_t *position)
{
    const struct bt_map_entry *entry = bt_map_next(&recording->processes, position);
    return entry ? (void *)(uintptr_t)entry->value : NULL;
}

pid_t bt_proc_id_of(const struct bt_recording *recording, const struct bt_live_process *process)
{
    const struct bt_live_thread *thread = bt_find_thread(recording, process->pid);
    if (thread && !thread->identity.end)
        return process->pid;
    for (size_t position = 0; (thread = bt_next_thread(recording, &position));) {
        if (thread->process == process && !thread->identity.end)
            return thread->identity.tid;
    }
    return process->pid;
}

/* Enters a change in the main lane, which outlasts the others. */
static void revise(struct bt_recording *recording, struct bt_live_thread *thread)
{
    SET_NAME(thread->identity.process, thread->process->name);
    thread->identity.revision++;
    recording->thread_changes++;
    if (thread->identity.serial == recording->first_thread.serial)
        recording->first_thread = thread->identity;
    bt_chunk_thread_with_command(bt_ring_chunk(&recording->ring, BT_QUEUE_MAIN), thread);
}

void bt_revise_process(struct bt_recording *recording, struct bt_live_process *process)
{
    struct bt_live_thread *thread = bt_find_thread(recording, process->pid);
    if (process->known_threads == 1 && thread && thread->process == process) {
        revise(recording, thread);
        return;
    }
    for (size_t position = 0; (thread = bt_next_thread(recording, &position));) {
        if (thread->process == process &&
            (!thread->identity.end || thread->identity.end > process->exec_time))
            revise(recording, thread);
    }
}

static void forget_thread(struct bt_recording *recording, struct bt_live_thread *thread)
{
    struct bt_live_process *process = thread->process;
    bt_map_remove(&recording->threads, (uint64_t)thread->identity.tid);
    bt_forget_wait_stack(thread);
    bt_array_deinit(&thread->wait_frames);
    bt_forget_told_stacks(thread, INT64_MAX);
    bt_array_deinit(&thread->told_stacks);
    free(thread);
    if (--process->known_threads)
        return;
    if (bt_find_process(recording, process->pid) == process)
        bt_map_remove(&recording->processes, (uint64_t)process->pid);
    bt_address_space_clear(&process->space);
    bt_address_space_clear(&process->former_space);
    bt_command_history_deinit(&process->commands);
    free(process);
}

static struct bt_live_process *add_process(struct bt_recording *recording, pid_t pid, pid_t parent,
                                           const char *name)
{
    struct bt_live_process *process = bt_new(struct bt_live_process);
    process->pid = pid;
    process->parent = parent;
    process->serial = ++recording->serials;
    SET_NAME(process->name, name);
    bt_map_put_pointer(&recording->processes, (uint64_t)pid, process);
    bt_commands_want(recording, process);
    return process;
}

static struct bt_live_thread *add_thread(struct bt_recording *recording,
                                         struct bt_live_process *process, pid_t tid,
                                         const char *name, int64_t start)
{
    struct bt_live_thread *thread = bt_new(struct bt_live_thread);
    thread->process = process;
    thread->identity = (struct bt_identity){
        .serial = ++recording->serials,
        .pid = process->pid,
        .tid = tid,
        .start = start,
    };
    SET_NAME(thread->identity.name, name);
    process->live_threads++;
    process->known_threads++;
    recording->live_threads++;

    struct bt_live_thread *namesake = bt_find_thread(recording, tid);
    if (namesake) {
        bt_end_thread(recording, namesake, BT_MAX(start, namesake->since));
        forget_thread(recording, namesake);
    }
    bt_map_put_pointer(&recording->threads, (uint64_t)tid, thread);
    if (!recording->first_thread.serial)
        recording->first_thread = thread->identity;
    revise(recording, thread);
    return thread;
}

struct bt_live_thread *bt_meet_thread(struct bt_recording *recording, pid_t pid, pid_t tid)
{
    struct bt_live_thread *thread = bt_find_thread(recording, tid);
    if (thread && !thread->identity.end)
        return thread;

    struct bt_proc_status status = {0};
    struct bt_live_process *process = bt_find_process(recording, pid);
    if (!process || !process->live_threads) {
        bt_proc_read_status(pid, 0, &status);
        process = add_process(recording, pid, status.parent, status.name);
        bt_system->read_mappings(&process->space, recording->images,
                                 status.state == 'Z' ? tid : pid, &(struct bt_error){0});
    }
    bt_proc_read_status(pid, tid, &status);
    return add_thread(recording, process, tid, status.name, 0);
}

struct bt_live_thread *bt_fork_thread(struct bt_recording *recording,
                                      const struct bt_live_thread *creator, pid_t pid, pid_t tid,
                                      int64_t time)
{
    struct bt_live_process *process = creator->process;
    if (pid != process->pid) {
        process = add_process(recording, pid, creator->process->pid, creator->process->name);
        process->commands.forked_at = time;
        bt_address_space_fork(&process->space, &creator->process->space, recording->images, pid,
                              time);
    }
    return add_thread(recording, process, tid, creator->identity.name, time);
}

static void name_process(struct bt_recording *recording, struct bt_live_thread *thread,
                         const char *name)
{
    SET_NAME(thread->process->name, name);
    revise(recording, thread);
    if (thread->process->pid == recording->pid && recording->name_follows_exec)
        bt_replace_text(&recording->info.program, name);
}

void bt_exec_thread(struct bt_recording *recording, struct bt_live_thread *thread, const char *name,
                    int64_t time)
{
    thread->outermost = (struct bt_outermost_frames){0};
    struct bt_live_process *process = thread->process;
    size_t position = 0;
    for (struct bt_live_thread *other;
         process->live_threads > 1 && (other = bt_next_thread(recording, &position));) {
        if (other->process == process && other != thread)
            bt_end_thread(recording, other, time);
    }
    bt_address_space_clear(&process->former_space);
    process->former_space = process->space;
    process->space = (struct bt_address_space){0};
    process->exec_time = time;
    process->awaits_program = true;
    bt_commands_want(recording, process);
    SET_NAME(thread->identity.name, name);
    SET_NAME(thread->identity.label, "");
    name_process(recording, thread, name);
}

void bt_map_code(struct bt_recording *recording, struct bt_live_thread *thread,
                 const struct bt_mapping *mapping)
{
    struct bt_live_process *process = thread->process;
    bt_address_space_add(&process->space, recording->images, mapping);
    if (!process->awaits_program || mapping->path[0] != '/')
        return;
    process->awaits_program = false;
    /* The kernel cuts a name to 15 bytes, and the program's file has the rest. */
    const char *file = bt_path_name(mapping->path);
    if (strlen(process->name) == sizeof thread->identity.name - 1 &&
        bt_text_starts_with(file, process->name))
        name_process(recording, thread, file);
    recording->name_follows_exec |= process->pid == recording->pid;
}

void bt_label_thread(struct bt_recording *recording, struct bt_live_thread *thread,
                     const char *label)
{
    SET_NAME(thread->identity.label, label);
    revise(recording, thread);
}

void bt_rename_thread(struct bt_recording *recording, struct bt_live_thread *thread,
                      const char *name)
{
    SET_NAME(thread->identity.name, name);
    revise(recording, thread);
}

void bt_end_thread(struct bt_recording *recording, struct bt_live_thread *thread, int64_t time)
{
    if (thread->identity.end)
        return;
    bt_abandon_state(recording, thread, time);
    thread->identity.end = BT_MAX(time, 1);
    revise(recording, thread);
    thread->process->live_threads--;
    recording->live_threads--;
}

void bt_end_vanished_threads(struct bt_recording *recording, int64_t time)
{
    size_t position = 0;
    for (struct bt_live_thread *thread; (thread = bt_next_thread(recording, &position));) {
        struct bt_proc_status status;
        if (!thread->identity.end &&
            (!bt_proc_read_status(thread->identity.pid, thread->identity.tid, &status) ||
             status.state == 'Z')) {
            thread->state = 0;
            bt_end_thread(recording, thread, time);
        }
    }
}

void bt_forget_threads(struct bt_recording *recording, int64_t time)
{
    if (recording->threads.count == recording->live_threads && time != INT64_MAX)
        return;
    BT_ARRAY(struct bt_live_thread *) old = {0};
    size_t position = 0;
    for (struct bt_live_thread *thread; (thread = bt_next_thread(recording, &position));) {
        if ((thread->identity.end ? thread->identity.end : INT64_MAX) <= time)
            bt_array_push(&old, thread);
    }
    bt_array_for_each(thread, &old)
        forget_thread(recording, *thread);
    bt_array_deinit(&old);
}

bool bt_identify_foreign(pid_t pid, pid_t tid, struct bt_identity *identity)
{
    struct bt_proc_status thread, process;
    if (!bt_proc_read_status(pid, tid, &thread))
        return false;
    process = thread;
    if (tid != pid && !bt_proc_read_status(pid, pid, &process))
        return false;
    *identity = (struct bt_identity){.flags = BT_THREAD_FOREIGN, .pid = pid, .tid = tid};
    SET_NAME(identity->name, thread.name);
    SET_NAME(identity->process, process.name);
    /* Nothing tracks these threads, so a reused tid is told apart by its name. */
    uint64_t name_hash = bt_hash_bytes(identity->name, strlen(identity->name));
    identity->serial = bt_map_pair((uint32_t)name_hash | 1U << 31, (uint32_t)tid);
    return true;
}

void bt_recording_mark(struct bt_recording *recording, enum bt_mark mark, struct bt_range span,
                       double value)
{
    struct bt_chunk *chunk = bt_ring_chunk(&recording->ring, BT_QUEUE_MAIN);
    struct bt_series series = {.kind = BT_TRACK_MARKS, .depth = mark};
    struct bt_event event = {span.from, span.to - span.from, value, .mark = mark};
    bt_chunk_add(chunk, bt_chunk_track(chunk, NULL, &series), &event);
    if (mark == BT_MARK_SUSPEND && recording->tap)
        bt_array_push(&recording->tap->suspends, span);
}

void bt_recording_count(struct bt_recording *recording, const struct bt_identity *thread,
                        const char *name, const char *unit, struct bt_range span, double value)
{
    struct bt_chunk *chunk = bt_ring_chunk(&recording->ring, BT_QUEUE_MAIN);
    struct bt_series series = {.kind = BT_TRACK_COUNTER, .name = name, .unit = unit};
    struct bt_event event = {.time = span.from, .duration = span.to - span.from, .value = value};
    bt_chunk_add(chunk, bt_chunk_track(chunk, thread, &series), &event);
}

void bt_recording_trigger(struct bt_recording *recording, const char *trigger, int64_t time)
{
    bt_array_push(&recording->wanted,
                  (struct bt_wanted_save){trigger, time, time + recording->options.after, NULL});
}
