#include "daemon/recorder/samplers/perf/attachment.h"

#include "daemon/recorder/tracking/states.h"

#include <errno.h>

/* A thread inherits its events a little before its fork is recorded. */
#define LONGEST_FORK (2 * BT_MILLISECOND)

enum {
    MOST_REPORTERS = 1 << 16
};

struct newcomer {
    pid_t pid, tid;
};

struct bt_perf_attachment {
    struct bt_perf_sampler *sampler;
    const struct bt_perf_rings *rings;
    struct bt_map whole_since; /* by tid: from when on what it starts has all events too */
    BT_ARRAY(struct newcomer)
    newcomers; /* the others, as /proc listed them before the last reading */
    int quiet_listings;
    bool is_complete;
    bool may_have_duplicates;
    struct bt_map reporters; /* a descriptor's id, by thread, event and CPU */
};

static void follow(struct bt_perf_attachment *attachment, pid_t tid)
{
    attachment->may_have_duplicates = true;
    bt_array_for_each(source, &attachment->sampler->sources) {
        int code = bt_perf_event_follow(&(*source)->event, tid, attachment->rings);
        if (code && code != ESRCH)
            bt_info_warn(&attachment->sampler->recording->info,
                         "Threads that were started while attaching may be missing: %s.",
                         strerror(code));
    }
    bt_map_put(&attachment->whole_since, (uint64_t)tid, (uint64_t)(bt_system_now() + LONGEST_FORK));
}

static void list_newcomers(struct bt_perf_attachment *attachment)
{
    bt_pids family = {0}, tids = {0};
    bt_proc_list_family(attachment->sampler->recording->pid, &family);
    bt_array_for_each(pid, &family) {
        tids.count = 0;
        bt_proc_list_threads(*pid, &tids);
        bt_array_for_each(tid, &tids) {
            if (!bt_map_get(&attachment->whole_since, (uint64_t)*tid))
                bt_array_push(&attachment->newcomers, (struct newcomer){*pid, *tid});
        }
    }
    bt_array_deinit(&family);
    bt_array_deinit(&tids);
}

struct bt_perf_attachment *bt_perf_attachment_create(struct bt_perf_sampler *sampler,
                                                     const struct bt_perf_rings *rings)
{
    struct bt_perf_attachment *attachment = bt_new(struct bt_perf_attachment);
    attachment->sampler = sampler;
    attachment->rings = rings;
    uint64_t since = (uint64_t)(bt_system_now() + LONGEST_FORK);
    size_t position = 0;
    for (const struct bt_live_thread *thread;
         (thread = bt_next_thread(sampler->recording, &position));)
        bt_map_put(&attachment->whole_since, (uint64_t)thread->identity.tid, since);
    list_newcomers(attachment);
    return attachment;
}

void bt_perf_attachment_destroy(struct bt_perf_attachment *attachment)
{
    if (!attachment)
        return;
    bt_map_deinit(&attachment->whole_since);
    bt_array_deinit(&attachment->newcomers);
    bt_map_deinit(&attachment->reporters);
    free(attachment);
}

/* Returns whether any lacked events. It may then have started more of its kind. */
static bool follow_newcomers(struct bt_perf_attachment *attachment, int64_t now)
{
    struct bt_recording *recording = attachment->sampler->recording;
    bool has_followed = false;
    bt_array_for_each(newcomer, &attachment->newcomers) {
        struct bt_proc_status status;
        if (bt_map_get(&attachment->whole_since, (uint64_t)newcomer->tid) ||
            !bt_proc_read_status(newcomer->pid, newcomer->tid, &status) || status.state == 'Z')
            continue;
        follow(attachment, newcomer->tid);
        struct bt_live_thread *thread = bt_meet_thread(recording, newcomer->pid, newcomer->tid);
        /* Its switches so far may have gone unseen. */
        thread->state = 0;
        if (status.state != 'R')
            bt_enter_state(recording, thread, BT_STATE_BLOCKED, status.cpu, now);
        has_followed = true;
    }
    attachment->newcomers.count = 0;
    return has_followed;
}

bool bt_perf_attachment_advance(struct bt_perf_attachment *attachment, int64_t now)
{
    if (attachment->is_complete)
        return false;
    bool has_followed = follow_newcomers(attachment, now);
    /* Twice at least: a thread may have been half born at the first listing. */
    attachment->is_complete = !has_followed && ++attachment->quiet_listings == 2;
    /* No record tells of a thread that ended before its events were open. */
    if (attachment->is_complete)
        bt_end_vanished_threads(attachment->sampler->recording, now);
    else
        list_newcomers(attachment);
    return has_followed;
}

uint64_t bt_perf_attachment_check(struct bt_perf_attachment *attachment,
                                  struct bt_perf_source *source, uint64_t id, int cpu,
                                  const struct bt_perf_record *record)
{
    if (record->type == PERF_RECORD_FORK && !attachment->is_complete) {
        uint64_t since = bt_map_get(&attachment->whole_since, (uint64_t)record->tid);
        struct bt_perf_side_band born;
        if (since && since <= record->time && bt_perf_side_band_parse(record, &born))
            bt_map_put(&attachment->whole_since, (uint64_t)born.tid, since);
    }
    if (!attachment->may_have_duplicates || record->tid <= 0)
        return 0;
    /* By serial, since a tid may pass to a thread with other ancestors. */
    struct bt_recording *recording = attachment->sampler->recording;
    const struct bt_live_thread *thread = bt_find_thread(recording, record->tid);
    if (!thread || record->type != PERF_RECORD_EXIT)
        thread = bt_meet_thread(recording, record->pid, record->tid);
    uint64_t key = bt_hash_combine(bt_hash_combine(1, (uintptr_t)source),
                                   thread->identity.serial << 16 | (uint64_t)cpu);
    uint64_t known = bt_map_get(&attachment->reporters, key);
    if (known == id)
        return 0;
    if (attachment->reporters.count >= MOST_REPORTERS)
        bt_map_clear(&attachment->reporters);
    /* The kernel's ids rise, and the earlier descriptor is an ancestor's, which covers more. */
    bool is_duplicate = known && bt_perf_event_has(&source->event, known);
    bt_map_put(&attachment->reporters, key, is_duplicate ? BT_MIN(known, id) : id);
    if (!is_duplicate)
        return 0;
    bt_perf_event_drop(&source->event, BT_MAX(known, id));
    return BT_MAX(known, id);
}
