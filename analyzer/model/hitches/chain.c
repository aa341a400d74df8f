#include "analyzer/model/hitches/chain.h"

#include "analyzer/model/hitches/blame.h"
#include "analyzer/model/hitches/chain_waits.h"
#include "analyzer/model/hitches/own_code.h"
#include "analyzer/model/walk.h"
#include "common/base/clock.h"

/* Work on a busy machine brings preemption with it, up to about this many times as much. */
#define PREEMPTION_PER_WORK 10
#define LEAST_EXTRA_WORK (8 * BT_MILLISECOND)
#define COMPARED_FRAMES 8
#define MOST_COMPANIONS 16
#define LEAST_COMPANION_SHARE 0.1

const char *const bt_wait_kind_names[BT_WAIT_END] = {NULL, "lock", "workers", "deadlock", "file"};
const char *const bt_state_names[BT_STATE_BLOCKED + 1] = {NULL, "running", "preempted", "blocked"};

struct following {
    const struct bt_witnesses *witnesses;
    const struct bt_chain_query *query;
    struct bt_chain chain;
    /* Links from this one on are waits that only their peer can end. */
    size_t first_certain;
};

static uint32_t function_of(const struct bt_capture *capture, uint32_t stack)
{
    return bt_location_function(capture, bt_stack_at(capture, stack)->location);
}

static bool is_lock(enum bt_mark mark)
{
    return mark == BT_MARK_LOCK_WAIT || mark == BT_MARK_QUEUE_WAIT;
}

static bool is_certain(const struct bt_followed_wait *wait)
{
    return !wait->is_inferred &&
           (wait->mark == BT_MARK_LOCK_WAIT || wait->mark == BT_MARK_JOIN_WAIT);
}

/* How many links come before that thread's own wait; SIZE_MAX when it is not in the chain. */
static size_t place_in(const struct bt_chain *chain, uint32_t thread)
{
    for (size_t i = 0; i <= chain->count; i++) {
        if (thread == (i ? chain->links[i - 1].thread : chain->thread))
            return i;
    }
    return SIZE_MAX;
}

/* A thread that was itself waiting cannot have been the cause, unless the two are deadlocked. */
static bool can_be_cause(const struct following *following, const struct bt_followed_wait *wait)
{
    size_t place = place_in(&following->chain, wait->peer);
    return wait->peer &&
           (place == SIZE_MAX || (is_certain(wait) && place >= following->first_certain));
}

static int by_start(const void *left, const void *right)
{
    const struct bt_range *a = left, *b = right;
    return BT_COMPARE(a->from, b->from);
}

/* Fills in how the thread was waited for, and when. Returns whether only it could end that. */
static bool collect_waits(struct bt_chain_link *link, const struct bt_activity *waiter,
                          bt_stretches *stretches)
{
    const struct bt_followed_wait *longest = NULL;
    int64_t inferred = 0, all = 0;
    stretches->count = 0;
    bt_array_for_each(wait, &waiter->waits) {
        if (wait->peer != link->thread)
            continue;
        int64_t length = bt_stretch_length(wait->range);
        bt_array_push(stretches, wait->range);
        all += length;
        inferred += wait->is_inferred ? length : 0;
        link->waited += wait->is_second ? 0 : length;
        if (!longest || length > bt_stretch_length(longest->range))
            longest = wait;
    }
    bt_array_sort(stretches, by_start);
    for (size_t i = 1; i < stretches->count; i++) {
        struct bt_range *next = &stretches->items[i];
        *next = (struct bt_range){BT_MAX(next->from, next[-1].to), BT_MAX(next->to, next[-1].to)};
    }
    link->kind = longest && is_lock(longest->mark) ? BT_WAIT_LOCK : BT_WAIT_WORKERS;
    link->range = longest ? longest->range : link->range;
    link->is_inferred = inferred > all / 2;
    return longest && is_certain(longest);
}

/* How long a thread runs in a typical frame, by the busier of the times before and after. */
static int64_t usual_running(const struct following *following, uint32_t thread)
{
    const struct bt_chain_query *query = following->query;
    int64_t length = BT_MIN(query->typical, BT_SECOND) * COMPARED_FRAMES, most = 0;
    struct bt_range sides[] = {{query->range.from - length, query->range.from},
                               {query->range.to, query->range.to + length}};
    for (size_t i = 0; i < BT_COUNT_OF(sides); i++) {
        int64_t running = 0;
        BT_AUTO_SCAN scan = bt_recent_scan(following->witnesses->recent,
                                           bt_states_of(following->witnesses, thread), sides[i]);
        for (const struct bt_event *span; (span = bt_scan_next(&scan));)
            running +=
                bt_event_state(span) == BT_STATE_RUNNING ? bt_event_overlap(span, sides[i]) : 0;
        most = BT_MAX(most, running);
    }
    return most / COMPARED_FRAMES;
}

static enum bt_state chief_state(const struct following *following,
                                 const struct bt_activity *activity)
{
    int64_t running = activity->time[BT_STATE_RUNNING];
    int64_t preempted = activity->time[BT_STATE_PREEMPTED] + activity->waking;
    if (activity->time[BT_STATE_BLOCKED] > running + preempted)
        return BT_STATE_BLOCKED;
    if (running >= preempted)
        return running ? BT_STATE_RUNNING : 0;
    /* Extra work that would have made a hitch on an idle machine too is the thing to fix. */
    int64_t usual = usual_running(following, activity->thread), extra = running - usual;
    bool is_enough = extra > BT_MAX(usual, BT_MIN(LEAST_EXTRA_WORK, preempted / 3)) &&
                     extra > following->query->typical / 2 &&
                     extra > preempted / PREEMPTION_PER_WORK;
    return is_enough ? BT_STATE_RUNNING : BT_STATE_PREEMPTED;
}

/* A binary with a job of its own: not the language's runtime, the kernel or generated code. */
static uint32_t library_of(const struct bt_capture *capture, uint32_t stack)
{
    for (; stack; stack = bt_stack_at(capture, stack)->parent) {
        uint32_t function = function_of(capture, stack);
        uint32_t binary = bt_function_row(capture, function)->binary;
        if (binary && !bt_function_is_runtime(capture, function) &&
            bt_string_at(capture, bt_binary_at(capture, binary)->path)[0] != '[')
            return binary;
    }
    return 0;
}

static uint32_t find_library(const struct bt_capture *capture, const struct bt_ledger *stacks,
                             double seen)
{
    BT_AUTO_LEDGER binaries = {0};
    bt_array_for_each(entry, &stacks->entries)
        bt_ledger_at(&binaries, library_of(capture, entry->id))->time.in_hitch +=
            entry->time.in_hitch;
    const struct bt_ledger_entry *most = bt_ledger_greatest(&binaries);
    return most && most->time.in_hitch > seen / 2 ? most->id : 0;
}

static void describe(struct bt_chain_link *link, const struct following *following,
                     const struct bt_activity *activity)
{
    link->state = chief_state(following, activity);
    link->duration = activity->time[link->state];
    link->preempted = activity->time[BT_STATE_PREEMPTED];
    link->waking = activity->waking;
    const struct bt_ledger *stacks =
        link->state == BT_STATE_BLOCKED ? &activity->blocked : &activity->samples;
    double seen = 0, count = 0;
    bt_array_for_each(entry, &stacks->entries) {
        seen += entry->time.in_hitch;
        count += entry->count.in_hitch;
    }
    /* One sample may be of anything that the thread passed through. */
    link->has_one_sample = link->state != BT_STATE_BLOCKED && count == 1;
    struct bt_code_path path = bt_blame_find(following->witnesses, stacks, seen).path;
    link->function = path.function;
    link->library_call = path.function ? path.library_call : 0;
    link->library = path.function ? 0 : find_library(following->witnesses->capture, stacks, seen);
}

static int by_time_waited(const void *left, const void *right)
{
    const struct bt_ledger_entry *a = left, *b = right;
    return a->time.in_hitch != b->time.in_hitch ? BT_COMPARE(b->time.in_hitch, a->time.in_hitch)
                                                : BT_COMPARE(a->id, b->id);
}

static double time_in_state(const struct bt_chain_link *link)
{
    return (double)(link->duration + (link->state == BT_STATE_PREEMPTED ? link->waking : 0));
}

/* `peers` are in order, and the link's thread is the first. */
static void add_companions(struct bt_chain_link *link, const struct following *following,
                           const struct bt_activity *waiter, const struct bt_ledger *peers)
{
    bt_stretches stretches = {0};
    double least = LEAST_COMPANION_SHARE * time_in_state(link);
    for (size_t i = 1; i < BT_MIN(peers->entries.count, MOST_COMPANIONS); i++) {
        struct bt_chain_link other = {.thread = peers->entries.items[i].id};
        collect_waits(&other, waiter, &stretches);
        BT_AUTO_ACTIVITY activity;
        bt_activity_init(&activity, following->witnesses, other.thread, &stretches);
        describe(&other, following, &activity);
        if (other.kind != link->kind || other.state != link->state ||
            time_in_state(&other) < least ||
            (other.function != link->function && link->state != BT_STATE_PREEMPTED))
            continue;
        link->companion = link->companions++ ? link->companion : other.thread;
        link->waited += other.waited;
        link->preempted += other.preempted;
        link->waking += other.waking;
        link->is_inferred |= other.is_inferred && other.waited > link->waited / 4;
        link->has_one_sample = false;
        if (other.library_call != link->library_call)
            link->library_call = 0;
        if (other.library != link->library)
            link->library = 0;
    }
    bt_array_deinit(&stretches);
}

/* Polls catch only some of a crowd of brief waits. Those stand for the others without a stack.
 * Returns the time, or 0 when no file has `least`. */
static int64_t find_file(struct bt_chain *chain, const struct bt_activity *activity, int64_t least)
{
    BT_AUTO_LEDGER files = {0};
    bt_array_for_each(wait, &activity->waits)
        bt_ledger_at(&files, wait->file)->time.in_hitch += (double)bt_stretch_length(wait->range);
    const struct bt_ledger_entry *file = bt_ledger_greatest(&files);
    double seen = 0;
    bt_array_for_each(entry, &activity->blocked.entries)
        seen += entry->id ? entry->time.in_hitch : 0;
    if (!file || file->time.in_hitch <= seen / 2)
        return 0;
    double share = BT_MIN(file->time.in_hitch / seen, 1);
    double waited = share * (double)activity->time[BT_STATE_BLOCKED];
    if (waited < (double)least)
        return 0;
    chain->file = file->id;
    chain->is_file_inferred = file->time.in_hitch < 0.9 * waited;
    return (int64_t)waited;
}

static int64_t sum_peers(const struct following *following, const struct bt_activity *waiter,
                         struct bt_ledger *peers)
{
    int64_t sum = 0;
    bt_array_for_each(wait, &waiter->waits) {
        if (!can_be_cause(following, wait))
            continue;
        int64_t length = wait->is_second ? 0 : bt_stretch_length(wait->range);
        bt_ledger_at(peers, wait->peer)->time.in_hitch += (double)length;
        sum += length;
    }
    return sum;
}

/* A condition may be shared with a thread that signals it by the clock, for other waiters. */
static bool signalled_in_vain(const struct bt_chain_link *link, const struct bt_activity *waiter)
{
    int64_t time = 0;
    bt_array_for_each(wait, &waiter->waits)
        time +=
            wait->peer == link->thread && wait->was_in_vain ? bt_stretch_length(wait->range) : 0;
    return link->state == BT_STATE_BLOCKED && time > link->waited / 4 * 3;
}

/* Adds the thread that the waiter mostly waited for, which then takes the waiter's place. False
 * when the chain ends. */
static bool add_link(struct following *following, struct bt_activity *waiter,
                     bt_stretches *stretches, int64_t least)
{
    struct bt_chain *chain = &following->chain;
    BT_AUTO_LEDGER recorded = {0};
    if (sum_peers(following, waiter, &recorded) < least)
        bt_activity_infer(waiter, following->witnesses, stretches);
    BT_AUTO_LEDGER peers = {0};
    if (sum_peers(following, waiter, &peers) < least || !peers.entries.count)
        return false;
    bt_array_sort(&peers.entries, by_time_waited);

    struct bt_chain_link link = {.thread = peers.entries.items[0].id};
    bool is_circle = place_in(chain, link.thread) != SIZE_MAX;
    if (!collect_waits(&link, waiter, stretches))
        following->first_certain = chain->count + 1;
    struct bt_activity next;
    bt_activity_init(&next, following->witnesses, link.thread, stretches);
    describe(&link, following, &next);
    link.is_inferred |= signalled_in_vain(&link, waiter);
    if (!is_circle)
        add_companions(&link, following, waiter, &peers);
    bt_activity_deinit(waiter);
    *waiter = next;

    if (!chain->count)
        chain->waited = link.waited;
    chain->kind = is_circle ? BT_WAIT_DEADLOCK : chain->count ? chain->kind : link.kind;
    chain->links[chain->count++] = link;
    return !is_circle && link.state == BT_STATE_BLOCKED && chain->count < BT_LONGEST_CHAIN;
}

static bool is_under(const struct bt_capture *capture, uint32_t stack, uint32_t function)
{
    while (stack && function_of(capture, stack) != function)
        stack = bt_stack_at(capture, stack)->parent;
    return stack;
}

static void find_first_waits(const struct following *following, bt_stretches *stretches)
{
    const struct bt_chain_query *query = following->query;
    uint32_t track = bt_states_of(following->witnesses, query->thread);
    if (!query->within || !track) {
        bt_array_push(stretches, query->range);
        return;
    }
    BT_AUTO_SCAN scan = bt_recent_scan(following->witnesses->recent, track, query->range);
    for (const struct bt_event *span; (span = bt_scan_next(&scan));) {
        if (bt_event_state(span) == BT_STATE_BLOCKED &&
            is_under(following->witnesses->capture, span->stack, query->within))
            bt_array_push(stretches, bt_stretch_shared(bt_stretch_of(span), query->range));
    }
}

static void follow(struct following *following, bt_stretches *stretches)
{
    struct bt_chain *chain = &following->chain;
    BT_AUTO_ACTIVITY activity;
    bt_activity_init(&activity, following->witnesses, chain->thread, stretches);
    int64_t least = BT_MAX(following->query->excess / 2, 1);
    while (add_link(following, &activity, stretches, least))
        least = chain->links[chain->count - 1].duration / 2;
    if (chain->count) {
        const struct bt_chain_link *last = &chain->links[chain->count - 1];
        if (last->state == BT_STATE_BLOCKED)
            find_file(chain, &activity, last->duration / 2);
    } else if ((chain->waited = find_file(chain, &activity, least))) {
        chain->kind = BT_WAIT_FILE;
    }
}

struct bt_chain bt_chain_find(const struct bt_witnesses *witnesses,
                              const struct bt_chain_query *query)
{
    struct following following = {witnesses, query, .chain.thread = query->thread};
    bt_stretches stretches = {0};
    find_first_waits(&following, &stretches);
    if (stretches.count)
        follow(&following, &stretches);
    bt_array_deinit(&stretches);
    return following.chain;
}
