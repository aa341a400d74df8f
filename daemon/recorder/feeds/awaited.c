#include "daemon/recorder/feeds/awaited.h"

#include "daemon/sources/scheduling.h"
#include "daemon/sources/system.h"

#include <limits.h>
#include <linux/futex.h>
#include <unistd.h>

enum call_use {
    OF_FUTEX = 1,
    OF_DESCRIPTOR,
    OF_PATH, /* in its second argument */
};

#define NONE (-2)

static const struct {
    enum call_use use;
    long numbers[BT_ARCHITECTURE_END]; /* x86-64, i386, aarch64, ARM */
} calls[] = {
    {OF_FUTEX, {NONE, 202, 240, 98, 240}},
    {OF_FUTEX, {NONE, NONE, 422, NONE, 422}},   /* futex_time64 */
    {OF_DESCRIPTOR, {NONE, 0, 3, 63, 3}},       /* read */
    {OF_DESCRIPTOR, {NONE, 1, 4, 64, 4}},       /* write */
    {OF_DESCRIPTOR, {NONE, 17, 180, 67, 180}},  /* pread */
    {OF_DESCRIPTOR, {NONE, 18, 181, 68, 181}},  /* pwrite */
    {OF_DESCRIPTOR, {NONE, 19, 145, 65, 145}},  /* readv */
    {OF_DESCRIPTOR, {NONE, 20, 146, 66, 146}},  /* writev */
    {OF_DESCRIPTOR, {NONE, 295, 333, 69, 361}}, /* preadv */
    {OF_DESCRIPTOR, {NONE, 296, 334, 70, 362}}, /* pwritev */
    {OF_DESCRIPTOR, {NONE, 72, 221, 25, 221}},  /* fcntl */
    {OF_DESCRIPTOR, {NONE, 73, 143, 32, 143}},  /* flock */
    {OF_DESCRIPTOR, {NONE, 74, 118, 82, 118}},  /* fsync */
    {OF_DESCRIPTOR, {NONE, 75, 148, 83, 148}},  /* fdatasync */
    {OF_DESCRIPTOR, {NONE, 77, 194, 46, 194}},  /* ftruncate */
    {OF_DESCRIPTOR, {NONE, 217, 220, 61, 217}}, /* getdents64 */
    {OF_DESCRIPTOR, {NONE, 285, 324, 47, 352}}, /* fallocate */
    {OF_PATH, {NONE, 257, 295, 56, 322}},       /* openat */
};

/* The thread of the same process that has this id in its own PID namespace, or NULL. */
static const struct bt_live_thread *sibling_with(const struct bt_recording *recording,
                                                 const struct bt_live_thread *thread, uint32_t tid)
{
    if (!tid || tid > FUTEX_TID_MASK)
        return NULL;
    struct bt_live_process *process = thread->process;
    struct bt_task_status status;
    if (!process->inner_pid && bt_task_status_read(process->pid, process->pid, &status))
        process->inner_pid = status.inner_tid;
    if (!process->inner_pid || process->inner_pid == process->pid) {
        const struct bt_live_thread *found = bt_find_thread(recording, (pid_t)tid);
        return found && found->process == process ? found : NULL;
    }
    size_t position = 0;
    for (struct bt_live_thread *other; (other = bt_next_thread(recording, &position));) {
        if (other->process != process)
            continue;
        if (!other->inner_tid && bt_task_status_read(process->pid, other->identity.tid, &status))
            other->inner_tid = status.inner_tid;
        if (other->inner_tid == (pid_t)tid)
            return other;
    }
    return NULL;
}

/* glibc's layouts are private, so each is believed only when all its fields agree with it. `words`
 * is the futex's. Returns a thread id, or 0. */
static uint32_t holder_in(const uint32_t *words, int operation, uint32_t expected, bool is_narrow)
{
    enum {
        CONTENDED = 2,     /* a mutex's word */
        WRITER_WAITED = 3, /* an rwlock's futexes, and the low bits of its count of readers */
    };
    uint32_t word_tid = words[0] & FUTEX_TID_MASK, owner = words[2];
    if (operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2)
        return word_tid;
    if (words[0] != expected)
        return 0;
    if (expected & FUTEX_WAITERS) /* a robust mutex */
        return word_tid == owner ? owner : 0;
    uint32_t users = words[is_narrow ? 4 : 3], type = words[is_narrow ? 3 : 4];
    if (expected == CONTENDED)
        return users && users < 1024 && type < 1024 ? owner : 0;
    if (expected != WRITER_WAITED)
        return 0;
    /* Readers sleep on an rwlock's third word, and writers on its fourth. */
    for (int from_start = 2; from_start <= 3; from_start++) {
        const uint32_t *lock = words - from_start;
        if ((lock[0] & 3) == 3 && lock[2] & 1 && lock[3] & 1 && !lock[4] && !lock[5])
            return lock[is_narrow ? 7 : 6];
    }
    return 0;
}

static void find_peer(const struct bt_recording *recording, struct bt_live_thread *thread,
                      const struct bt_proc_call *call, bool is_narrow)
{
    enum {
        BEFORE = 3,
        AFTER = 6
    };
    int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    uint32_t expected = (uint32_t)call->arguments[2], words[BEFORE + AFTER] = {0};
    /* Conditions and semaphores expect 0, and have no holder. */
    if (!expected && operation != FUTEX_LOCK_PI && operation != FUTEX_LOCK_PI2)
        return;
    pid_t tid = thread->identity.tid;
    if (!bt_system->read_memory(tid, call->arguments[0] - BEFORE * sizeof *words, words,
                                sizeof words))
        bt_system->read_memory(tid, call->arguments[0], words + BEFORE, AFTER * sizeof *words);
    enum bt_mark mark = BT_MARK_LOCK_WAIT;
    const struct bt_live_thread *peer =
        sibling_with(recording, thread, holder_in(words + BEFORE, operation, expected, is_narrow));
    /* The kernel clears a thread's id as it ends, and wakes without the private flag. */
    if (!peer && words[BEFORE] == expected && !(call->arguments[1] & FUTEX_PRIVATE_FLAG) &&
        operation == FUTEX_WAIT_BITSET) {
        mark = BT_MARK_JOIN_WAIT;
        peer = sibling_with(recording, thread, expected);
    }
    if (peer)
        thread->awaited =
            (struct bt_awaited){mark, peer->identity, .has_timeout = call->arguments[3] != 0};
}

static void find_file(struct bt_live_thread *thread, const struct bt_proc_call *call,
                      enum call_use use)
{
    char path[PATH_MAX] = "";
    pid_t tid = thread->identity.tid;
    if (use == OF_PATH) {
        size_t size = bt_system->read_memory(tid, call->arguments[1], path, sizeof path - 1);
        if (strlen(path) == size)
            return;
    } else {
        BT_AUTO_FREE char *link = bt_format("%s/proc/%d/task/%d/fd/%d", bt_system->root,
                                            thread->identity.pid, tid, (int)call->arguments[0]);
        /* Pipes and sockets have no path. */
        if (readlink(link, path, sizeof path - 1) <= 0 || path[0] != '/')
            return;
    }
    if (path[0])
        thread->awaited = (struct bt_awaited){BT_MARK_FILE_WAIT, .path = bt_copy_text(path)};
}

void bt_find_awaited(const struct bt_recording *recording, struct bt_live_thread *thread,
                     const struct bt_proc_call *call)
{
    free(thread->awaited.path);
    thread->awaited = (struct bt_awaited){0};
    enum bt_architecture architecture = bt_address_space_architecture(&thread->process->space);
    for (size_t i = 0; i < BT_COUNT_OF(calls); i++) {
        if (calls[i].numbers[architecture] != call->number)
            continue;
        if (calls[i].use == OF_FUTEX)
            find_peer(recording, thread, call,
                      architecture == BT_ARCHITECTURE_I386 || architecture == BT_ARCHITECTURE_ARM);
        else
            find_file(thread, call, calls[i].use);
    }
}
