#include "daemon/recorder/tracking/commands.h"

#include "common/capture/command_line.h"
#include "daemon/recorder/tracking/recording.h"
#include "daemon/sources/procfs.h"

/* The date of what a held program will run, until its exec. */
#define EXPECTED INT64_MAX
#define PATIENCE BT_SECOND

enum {
    MOST_BYTES = 32 << 10,
    MOST_NEWS = 8192,
    MOST_GENERATIONS = 32,
};

void bt_commands_deinit(struct bt_commands *commands)
{
    bt_array_for_each(news, &commands->news)
        free(news->command.text);
    bt_array_deinit(&commands->news);
    bt_array_deinit(&commands->wanted);
}

void bt_command_history_deinit(struct bt_command_history *history)
{
    free(history->latest.text);
    free(history->earlier.text);
}

static struct bt_dated_command command_of(const bt_texts *arguments, int64_t time)
{
    /* A program that sets its own title fills the rest of its arguments' room with NULs. */
    bt_texts words = *arguments;
    size_t used = words.count;
    while (used && !*words.items[used - 1])
        used--;
    if (!used || words.count - used > 1)
        words.count = used;
    struct bt_dated_command command = {.time = time};
    command.text = words.count ? bt_command_line_join(&words) : NULL;
    if (command.text && strlen(command.text) > MOST_BYTES) {
        command.text[MOST_BYTES] = 0;
        command.flags = BT_THREAD_COMMAND_CUT;
    }
    return command;
}

/* NULL when it is unknown. */
static const struct bt_dated_command *present_command(const struct bt_live_process *process)
{
    const struct bt_dated_command *latest = &process->commands.latest;
    return latest->text && latest->time >= process->exec_time ? latest : NULL;
}

void bt_chunk_thread_with_command(struct bt_chunk *chunk, const struct bt_live_thread *thread)
{
    uint32_t id = bt_chunk_thread(chunk, &thread->identity);
    struct bt_thread *row = bt_row_at(chunk->capture, BT_TABLE_THREADS, id);
    const struct bt_command_history *history = &thread->process->commands;
    const struct bt_dated_command *present = present_command(thread->process);
    const struct bt_dated_command *former = present ? &history->earlier : &history->latest;
    if (present) {
        row->command = bt_add_string(chunk->capture, present->text);
        row->flags |= present->flags;
    }
    if (!(former->flags & BT_THREAD_FORKED))
        row->former_command = bt_add_string(chunk->capture, former->text);
}

/* Takes the command over. */
static void give(struct bt_recording *recording, struct bt_live_process *process,
                 struct bt_dated_command command)
{
    struct bt_command_history *history = &process->commands;
    struct bt_dated_command *latest = &history->latest;
    /* Any other source gives way to the agent, for the same exec. */
    bool is_superseded =
        !latest->is_told && latest->time >= BT_MIN(command.time, process->exec_time);
    bool is_same = latest->text && strcmp(latest->text, command.text) == 0;
    /* Polling may date an exec later than the agent did, and /proc then repeats the agent. */
    if (is_same && !command.is_told) {
        command.is_told = latest->is_told;
        command.lineage = latest->lineage;
    }
    if (latest->text && !is_superseded && !is_same) {
        free(history->earlier.text);
        history->earlier = *latest;
    } else {
        free(latest->text);
    }
    *latest = command;
    bt_revise_process(recording, process);
}

void bt_commands_expect(struct bt_recording *recording, const bt_texts *arguments)
{
    struct bt_live_process *process = bt_find_process(recording, recording->pid);
    if (!process)
        return;
    struct bt_dated_command command = command_of(arguments, EXPECTED);
    if (command.text)
        give(recording, process, command);
}

void bt_commands_want(struct bt_recording *recording, struct bt_live_process *process)
{
    if (process->commands.latest.time == EXPECTED)
        process->commands.latest.time = process->exec_time;
    bt_array_push(&recording->commands.wanted, process->pid);
}

void bt_commands_tell(struct bt_recording *recording, pid_t pid, int64_t time, uint32_t lineage,
                      bt_buffer *arguments, bool is_cut)
{
    if (recording->commands.news.count >= MOST_NEWS)
        return;
    BT_CLEANUP(bt_texts_deinit) bt_texts words = {0};
    const char *text = bt_buffer_text(arguments);
    for (size_t start = 0; start < arguments->count; start += strlen(text + start) + 1)
        bt_texts_add(&words, text + start);
    struct bt_dated_command command = command_of(&words, time);
    command.flags |= is_cut ? BT_THREAD_COMMAND_CUT : 0;
    command.lineage = lineage;
    command.is_told = true;
    if (command.text)
        bt_array_push(&recording->commands.news, (struct bt_command_news){pid, command});
}

void bt_commands_tell_fork(struct bt_recording *recording, pid_t pid, int64_t time,
                           uint32_t lineage)
{
    if (recording->commands.news.count < MOST_NEWS)
        bt_array_push(&recording->commands.news,
                      (struct bt_command_news){pid, {.time = time, .lineage = lineage}});
}

static void inherit(struct bt_recording *recording, struct bt_live_process *child,
                    struct bt_dated_command command, int64_t time)
{
    command.text = bt_copy_text(command.text);
    command.time = time;
    command.flags |= BT_THREAD_FORKED;
    give(recording, child, command);
}

static const struct bt_dated_command *find_lineage(const struct bt_recording *recording,
                                                   uint32_t lineage)
{
    size_t position = 0;
    for (const struct bt_live_process *each; (each = bt_next_process(recording, &position));) {
        const struct bt_command_history *history = &each->commands;
        if (history->latest.is_told && history->latest.lineage == lineage)
            return &history->latest;
        if (history->earlier.is_told && history->earlier.lineage == lineage)
            return &history->earlier;
    }
    return NULL;
}

/* False to keep it for a later pass: perf has yet to tell of its time, or of its process. */
static bool take_news(struct bt_recording *recording, struct bt_command_news *news, int64_t now,
                      bool is_last_chance)
{
    struct bt_live_process *process = bt_find_process(recording, news->pid);
    struct bt_dated_command *command = &news->command;
    if (!is_last_chance && (!process || command->time > now))
        return false;
    if (!process || command->time < process->commands.forked_at) {
        free(command->text);
    } else if (command->text) {
        give(recording, process, *command);
    } else {
        const struct bt_dated_command *ancestral = find_lineage(recording, command->lineage);
        if (ancestral)
            inherit(recording, process, *ancestral, command->time);
    }
    return true;
}

/* The one that a parent had when it forked, or NULL. */
static const struct bt_dated_command *command_at(const struct bt_live_process *parent, int64_t time)
{
    const struct bt_command_history *history = &parent->commands;
    if (parent->exec_time <= time)
        return present_command(parent);
    if (history->latest.time <= time)
        return history->latest.text ? &history->latest : NULL;
    return history->earlier.text && history->earlier.time <= time ? &history->earlier : NULL;
}

static void look_up(struct bt_recording *recording, struct bt_live_process *process, int generation)
{
    if (present_command(process) || generation == MOST_GENERATIONS)
        return;
    struct bt_live_process *parent = bt_find_process(recording, process->parent);
    int64_t forked_at = process->commands.forked_at;
    if (parent && forked_at && !process->exec_time) {
        look_up(recording, parent, generation + 1);
        const struct bt_dated_command *inherited = command_at(parent, forked_at);
        if (inherited)
            inherit(recording, process, *inherited, forked_at);
    }
    if (present_command(process) || !process->live_threads)
        return;
    BT_CLEANUP(bt_texts_deinit) bt_texts arguments = {0};
    bt_proc_read_arguments(bt_proc_id_of(recording, process), &arguments);
    struct bt_dated_command command = command_of(&arguments, bt_system_now());
    const struct bt_dated_command *parents = parent ? present_command(parent) : NULL;
    if (command.text && parents && !forked_at && strcmp(parents->text, command.text) == 0)
        command.flags |= BT_THREAD_FORKED;
    if (command.text)
        give(recording, process, command);
}

void bt_commands_settle(struct bt_recording *recording, int64_t now)
{
    struct bt_commands *commands = &recording->commands;
    size_t kept = 0;
    bt_array_for_each(news, &commands->news) {
        bool is_last_chance = !recording->live_threads || now - news->command.time > PATIENCE;
        if (!take_news(recording, news, now, is_last_chance))
            commands->news.items[kept++] = *news;
    }
    commands->news.count = kept;

    kept = 0;
    bt_array_for_each(pid, &commands->wanted) {
        struct bt_live_process *process = bt_find_process(recording, *pid);
        if (!process)
            continue;
        look_up(recording, process, 0);
        /* /proc shows none until an exec is complete. */
        if (!present_command(process) && process->live_threads &&
            now - process->exec_time < PATIENCE)
            commands->wanted.items[kept++] = *pid;
    }
    commands->wanted.count = kept;
}
