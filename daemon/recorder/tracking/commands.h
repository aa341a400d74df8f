/* The command lines of a recording's processes.
 *
 * The kernel's records have none. The agent tells its process's at each exec, a forked child has
 * its parent's, and what is then still missing is read from /proc, if the process lives so long.
 * These sources come in any order with the exec itself, so each line is dated, and is the present
 * one if it is not older than the process's last exec.
 *
 * A line is too long for struct bt_identity. It is written to the thread's row with each revision,
 * and in the tail of each capture; the assembly prefers such a row to others of that revision.
 */
#pragma once

#include "common/base/buffer.h"

#include <sys/types.h>

struct bt_chunk;
struct bt_live_process;
struct bt_live_thread;
struct bt_recording;

struct bt_dated_command {
    char *text; /* owned; see command_line.h. NULL for none */
    int64_t time;
    uint32_t flags;   /* BT_THREAD_COMMAND_CUT, BT_THREAD_FORKED */
    uint32_t lineage; /* of one that an agent told; see bt_wire_header */
    bool is_told;
};

/* A process's. */
struct bt_command_history {
    struct bt_dated_command latest, earlier;
    int64_t forked_at; /* 0 when that was not seen */
};

struct bt_command_news {
    pid_t pid;
    /* Without a text: it was forked from a process of that lineage. */
    struct bt_dated_command command;
};

/* A recording's. All zeros is ready. */
struct bt_commands {
    BT_ARRAY(struct bt_command_news) news; /* in the order of arrival */
    BT_ARRAY(pid_t) wanted;                /* processes that may lack theirs */
};

void bt_commands_deinit(struct bt_commands *commands);
void bt_command_history_deinit(struct bt_command_history *history);

/* For the program while it is held: what it is about to run. */
void bt_commands_expect(struct bt_recording *recording, const bt_texts *arguments);

/* The process is new, or has made an exec. */
void bt_commands_want(struct bt_recording *recording, struct bt_live_process *process);

/* From an agent: arguments that each end with a NUL. The process need not be known yet. */
void bt_commands_tell(struct bt_recording *recording, pid_t pid, int64_t time, uint32_t lineage,
                      bt_buffer *arguments, bool is_cut);
void bt_commands_tell_fork(struct bt_recording *recording, pid_t pid, int64_t time,
                           uint32_t lineage);

/* Once all records up to `now` have been applied: gives the processes their lines. */
void bt_commands_settle(struct bt_recording *recording, int64_t now);

/* Adds the thread to the chunk, with its process's lines. */
void bt_chunk_thread_with_command(struct bt_chunk *chunk, const struct bt_live_thread *thread);
