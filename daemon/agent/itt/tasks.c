/* Tasks, regions and frames. A task is an explicit zone. What need not nest on its thread is an
 * async zone, and so is what comes with times of its own, which may lie in the past. */
#include "daemon/agent/frames.h"
#include "daemon/agent/itt/collector.h"
#include "daemon/agent/zones.h"

/* Stands for the time of the call. */
#define NOW 0

#define TIMED const struct bt_itt_clock *clock, unsigned long long ticks
#define TOLD_TIME (clock ? bt_itt_time_of(clock, ticks) : NOW)

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

uint64_t bt_itt_hash(const struct bt_itt_domain *domain, struct bt_itt_id id)
{
    if (!(id.parts[0] | id.parts[1] | id.parts[2]))
        return 0;
    return mix(mix(mix(mix(1, (uintptr_t)domain), id.parts[0]), id.parts[1]), id.parts[2]) | 1;
}

/* For an async zone that the program gave no id. Even, as those of bt_itt_hash are not. */
static uint64_t new_id(void)
{
    static _Atomic uint32_t last;
    return (uint64_t)++last << 1 | UINT64_C(0x4954) << 48;
}

/* Without a name, the end. */
static void write_edge(struct bt_marker *marker, uint64_t id, const char *name, int64_t time)
{
    int64_t now = bt_now(), ago = time == NOW ? 0 : now - time;
    bt_marker_write_task(
        marker, now, name ? &(struct bt_given_name){&bt_no_site, name, false} : NULL,
        (struct bt_wire_task){id, name ? BT_TASK_ASYNC_BEGIN : BT_TASK_ASYNC_END, BT_VALUE_SIGNED},
        &ago, sizeof ago);
}

static void tell_edge(uint64_t id, const char *name, int64_t time)
{
    struct bt_marker *marker = bt_marker_acquire(BT_CALLER_SP, BT_RING_FOR_MARKS);
    if (!marker)
        return;
    write_edge(marker, id, name, time);
    bt_marker_release(marker);
}

/* ---- Tasks that nest ---- */

/* A task that is never ended would keep its place for good, though its zone was closed. */
static void forget_closed(struct bt_marker *marker)
{
    struct bt_itt_tasks *tasks = &marker->itt;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < tasks->count; i++) {
        const struct bt_itt_task *task = &tasks->open[i];
        if (i >= tasks->count / 2 || task->is_async ||
            (task->token && bt_zone_depth(marker, task->token) < marker->depth))
            tasks->open[kept++] = *task;
    }
    tasks->count = kept;
}

static void begin_task(const struct bt_itt_domain *domain, struct bt_itt_id id, const char *name,
                       const void *function, int64_t time)
{
    struct bt_marker *marker = bt_marker_acquire(BT_CALLER_SP, BT_RING_FOR_MARKS);
    if (!marker)
        return;
    struct bt_itt_tasks *tasks = &marker->itt;
    if (tasks->count == BT_WIRE_MOST_DEPTH && marker->depth < BT_WIRE_MOST_DEPTH / 4) {
        tasks->excess = 0;
        forget_closed(marker);
    }
    if (tasks->count == BT_WIRE_MOST_DEPTH) {
        tasks->excess++;
        bt_ring_count_loss(marker->ring);
    } else {
        struct bt_itt_task task = {domain, bt_itt_hash(domain, id), .is_async = time != NOW};
        task.token = task.is_async ? new_id() : bt_zone_begin_explicit(marker, name, function);
        if (task.is_async)
            write_edge(marker, task.token, name, time);
        tasks->open[tasks->count++] = task;
    }
    bt_marker_release(marker);
}

/* The domain's innermost task with that id, or with any; NULL when the thread has none. */
static struct bt_itt_task *find_task(struct bt_itt_tasks *tasks, const struct bt_itt_domain *domain,
                                     uint64_t id)
{
    for (uint32_t i = tasks->count; i-- > 0;) {
        if (tasks->open[i].domain == domain && (!id || tasks->open[i].id == id))
            return &tasks->open[i];
    }
    return NULL;
}

static uint32_t depth_of(const struct bt_marker *marker, const struct bt_itt_task *task)
{
    return task && task->token ? bt_zone_depth(marker, task->token) : marker->depth;
}

static void end_task(const struct bt_itt_domain *domain, int64_t time)
{
    struct bt_marker *marker = bt_marker_acquire(BT_CALLER_SP, BT_RING_FOR_MARKS);
    if (!marker)
        return;
    struct bt_itt_tasks *tasks = &marker->itt;
    struct bt_itt_task *task = tasks->excess ? NULL : find_task(tasks, domain, 0);
    tasks->excess -= tasks->excess > 0;
    if (task) {
        if (task->is_async)
            write_edge(marker, task->token, NULL, time);
        else
            bt_marker_close_zones(marker, depth_of(marker, task));
        for (tasks->count--; task < tasks->open + tasks->count; task++)
            task[0] = task[1];
    }
    bt_marker_release(marker);
}

void bt_itt_give_value(const struct bt_itt_domain *domain, struct bt_itt_id id, const char *key,
                       struct bt_given_value value)
{
    struct bt_marker *marker = bt_marker_acquire(BT_CALLER_SP, BT_RING_FOR_MARKS);
    if (!marker)
        return;
    uint64_t hash = bt_itt_hash(domain, id);
    const struct bt_itt_task *task = find_task(&marker->itt, domain, hash);
    if (!hash && marker->itt.excess)
        bt_ring_count_loss(marker->ring);
    else if (task ? task->is_async : hash != 0)
        bt_task_write(marker, BT_TASK_ASYNC_VALUE, task ? task->token : hash, key, value);
    else
        bt_task_write_value(marker, depth_of(marker, task), key, value);
    bt_marker_release(marker);
}

static void task_begin_ex(const struct bt_itt_domain *domain, TIMED, struct bt_itt_id id,
                          struct bt_itt_id parent, const struct bt_itt_string *name)
{
    (void)parent;
    begin_task(domain, id, bt_itt_text(name), NULL, TOLD_TIME);
}

static void task_begin(const struct bt_itt_domain *domain, struct bt_itt_id id,
                       struct bt_itt_id parent, const struct bt_itt_string *name)
{
    task_begin_ex(domain, NULL, 0, id, parent, name);
}

static void task_begin_fn_ex(const struct bt_itt_domain *domain, TIMED, struct bt_itt_id id,
                             struct bt_itt_id parent, const void *function)
{
    (void)parent;
    begin_task(domain, id, bt_itt_text(NULL), function, TOLD_TIME);
}

static void task_begin_fn(const struct bt_itt_domain *domain, struct bt_itt_id id,
                          struct bt_itt_id parent, const void *function)
{
    task_begin_fn_ex(domain, NULL, 0, id, parent, function);
}

static void task_end_ex(const struct bt_itt_domain *domain, TIMED)
{
    end_task(domain, TOLD_TIME);
}

static void task_end(const struct bt_itt_domain *domain)
{
    end_task(domain, NOW);
}

/* ---- Overlapped tasks and regions ---- */

static uint64_t async_id(const struct bt_itt_domain *domain, struct bt_itt_id id)
{
    uint64_t hash = bt_itt_hash(domain, id);
    return hash ? hash : mix(2, (uintptr_t)domain) | 1;
}

static void overlapped_begin_ex(const struct bt_itt_domain *domain, TIMED, struct bt_itt_id id,
                                struct bt_itt_id parent, const struct bt_itt_string *name)
{
    (void)parent;
    tell_edge(async_id(domain, id), bt_itt_text(name), TOLD_TIME);
}

static void overlapped_begin(const struct bt_itt_domain *domain, struct bt_itt_id id,
                             struct bt_itt_id parent, const struct bt_itt_string *name)
{
    overlapped_begin_ex(domain, NULL, 0, id, parent, name);
}

static void overlapped_end_ex(const struct bt_itt_domain *domain, TIMED, struct bt_itt_id id)
{
    tell_edge(async_id(domain, id), NULL, TOLD_TIME);
}

static void overlapped_end(const struct bt_itt_domain *domain, struct bt_itt_id id)
{
    overlapped_end_ex(domain, NULL, 0, id);
}

/* ---- Frames. A capture has one series of them, which the first domain gets. ---- */

static const struct bt_itt_domain *_Atomic domain_of_frames;
static _Atomic int open_frames;

static const char *name_of(const struct bt_itt_domain *domain)
{
    return domain && domain->name ? domain->name : bt_itt_text(NULL);
}

static uint64_t frame_id(const struct bt_itt_domain *domain, const struct bt_itt_id *id)
{
    return mix(id ? bt_itt_hash(domain, *id) : 0, (uintptr_t)domain) | 1;
}

static void frame_end(const struct bt_itt_domain *domain, const struct bt_itt_id *id)
{
    if (domain != domain_of_frames) {
        tell_edge(frame_id(domain, id), NULL, NOW);
        return;
    }
    int open = open_frames;
    while (open && !atomic_compare_exchange_weak(&open_frames, &open, open - 1))
        continue;
    if (open)
        bt_frame_mark();
}

/* Without ids, a beginning ends the frame before. Frames that overlap run from end to end. */
static void frame_begin(const struct bt_itt_domain *domain, const struct bt_itt_id *id)
{
    const struct bt_itt_domain *first = NULL;
    if (!atomic_compare_exchange_strong(&domain_of_frames, &first, domain) && first != domain) {
        tell_edge(frame_id(domain, id), name_of(domain), NOW);
        return;
    }
    if (!id || !bt_itt_hash(domain, *id))
        frame_end(domain, id);
    if (open_frames++ == 0)
        bt_frame_mark_start();
}

/* OpenMP tells of its regions and barriers in this way, and those are no frames. */
static void frame_submit(const struct bt_itt_domain *domain, const struct bt_itt_id *id,
                         unsigned long long begin, unsigned long long end)
{
    (void)id;
    uint64_t own_id = new_id();
    tell_edge(own_id, name_of(domain), begin > INT64_MAX ? NOW : (int64_t)begin);
    tell_edge(own_id, NULL, end > INT64_MAX ? NOW : (int64_t)end);
}

const struct bt_itt_function bt_itt_task_functions[] = {
    {"task_begin", task_begin},
    {"task_begin_ex", task_begin_ex},
    {"task_begin_fn", task_begin_fn},
    {"task_begin_fn_ex", task_begin_fn_ex},
    {"task_end", task_end},
    {"task_end_ex", task_end_ex},
    {"task_begin_overlapped", overlapped_begin},
    {"task_begin_overlapped_ex", overlapped_begin_ex},
    {"task_end_overlapped", overlapped_end},
    {"task_end_overlapped_ex", overlapped_end_ex},
    {"region_begin", overlapped_begin},
    {"region_end", overlapped_end},
    {"frame_begin_v3", frame_begin},
    {"frame_end_v3", frame_end},
    {"frame_submit_v3", frame_submit},
    {0},
};
