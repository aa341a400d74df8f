#include "analyzer/model/timeline/groups.h"

#include "analyzer/model/timeline/parallel.h"
#include "analyzer/model/timeline/sweep.h"
#include "common/base/text.h"
#include "common/capture/scan.h"

#include <ctype.h>

#define IDLE_GROUP_PART 100

struct pool_candidate {
    size_t lane;
    const char *name;
    char *pattern; /* the name, with a star for its last number */
    uint32_t process;
};

static bool is_idle(const struct bt_lanes *lanes, size_t index)
{
    const struct bt_lane *lane = &lanes->lanes.items[index];
    bool is_marked =
        index + 1 < lanes->lanes.count && lane[1].parent == index && lane[1].kind != BT_LANE_STACKS;
    int64_t limit = (lanes->whole.to - lanes->whole.from) / BT_IDLE_PART;
    if (is_marked || !(lane->track || lanes->sampling_interval) ||
        (double)lane->activity * (double)lanes->sampling_interval >= (double)limit)
        return false;
    if (!lane->track)
        return lane->samples;
    BT_AUTO_SCAN scan = bt_scan_track(lanes->capture, lane->track, BT_ALL_TIME);
    for (const struct bt_event *event; limit > 0 && (event = bt_scan_next(&scan));) {
        if ((event->state & BT_STATE_MASK) == BT_STATE_RUNNING)
            limit -= event->duration;
    }
    return limit > 0;
}

static bool may_be_grouped(const struct bt_lanes *lanes, const struct bt_lane *lane)
{
    const struct bt_thread *thread = bt_thread_at(lanes->capture, lane->thread);
    bool is_main = thread->tid == lanes->capture->info.pid;
    return lane->kind == BT_LANE_THREAD && lane->thread && thread->kind == BT_OWNER_THREAD &&
           !lane->presents && !is_main;
}

static char *pattern_of(const char *name)
{
    size_t end = strlen(name);
    while (end && !isdigit((unsigned char)name[end - 1]))
        end--;
    size_t start = end;
    while (start && isdigit((unsigned char)name[start - 1]))
        start--;
    return bt_format("%.*s%s%s", (int)start, name, end ? "*" : "", name + end);
}

static int compare_pools(const struct pool_candidate *x, const struct pool_candidate *y)
{
    return x->process != y->process ? BT_COMPARE(x->process, y->process)
                                    : strcmp(x->pattern, y->pattern);
}

static int compare_candidates(const void *a, const void *b)
{
    const struct pool_candidate *x = a, *y = b;
    int order = compare_pools(x, y);
    return order ? order : BT_COMPARE(x->lane, y->lane);
}

/* Takes over `members`. One thread is no group. */
static void add_group(struct bt_lanes *lanes, const char *name, bt_lane_list members)
{
    if (members.count < 2) {
        bt_array_deinit(&members);
        return;
    }
    BT_AUTO_FREE char *printable = bt_text_printable(name);
    bt_lanes_add(lanes, (struct bt_lane){.kind = BT_LANE_GROUP,
                                         .title = bt_format("%s (%zu)", printable, members.count),
                                         .members = members});
}

static void add_pools(struct bt_lanes *lanes)
{
    BT_ARRAY(struct pool_candidate) candidates = {0};
    for (size_t i = 0; i < lanes->lanes.count; i++) {
        const struct bt_thread *thread = bt_thread_at(lanes->capture, lanes->lanes.items[i].thread);
        const char *name = bt_string_at(lanes->capture, thread->name);
        if (*name && may_be_grouped(lanes, &lanes->lanes.items[i]))
            bt_array_push(&candidates,
                          (struct pool_candidate){i, name, pattern_of(name), thread->process});
    }
    bt_array_sort(&candidates, compare_candidates);
    for (size_t i = 0; i < candidates.count;) {
        const struct pool_candidate *first = &candidates.items[i];
        const char *title = first->name;
        bt_lane_list members = {0};
        for (; i < candidates.count && !compare_pools(first, &candidates.items[i]); i++) {
            bt_array_push(&members, candidates.items[i].lane);
            if (strcmp(candidates.items[i].name, first->name) != 0)
                title = first->pattern;
        }
        add_group(lanes, title, members);
    }
    bt_array_for_each(candidate, &candidates)
        free(candidate->pattern);
    bt_array_deinit(&candidates);
}

void bt_group_threads(struct bt_lanes *lanes)
{
    for (size_t i = 0; i < lanes->lanes.count; i++)
        lanes->lanes.items[i].is_idle =
            lanes->lanes.items[i].kind == BT_LANE_THREAD && is_idle(lanes, i);
    add_pools(lanes);
    bt_lane_list idle = {0};
    for (size_t i = 0; i < lanes->lanes.count; i++) {
        const struct bt_lane *lane = &lanes->lanes.items[i];
        if (lane->is_idle && lane->parent == BT_NO_LANE && may_be_grouped(lanes, lane))
            bt_array_push(&idle, i);
    }
    add_group(lanes, "Idle threads", idle);
}

/* ---- Their loads. ---- */

struct group_jobs {
    struct bt_lanes *lanes;
    void (*meanwhile)(struct bt_lanes *lanes);
    BT_ARRAY(struct bt_swept_group) groups;
    struct bt_load **loads; /* by group */
};

static uint32_t busy_track(const struct bt_lanes *lanes, size_t index, enum bt_load_source source)
{
    const struct bt_lane *lane = &lanes->lanes.items[index];
    if (source != BT_LOAD_FROM_ZONES)
        return source == BT_LOAD_FROM_STATES ? lane->track : lane->samples;
    for (lane++; lane < lanes->lanes.items + lanes->lanes.count && lane->parent == index; lane++) {
        if (lane->kind == BT_LANE_ZONES && !bt_track_at(lanes->capture, lane->track)->name)
            return lane->track;
    }
    return 0;
}

/* With the source that most of the threads have. */
static struct bt_swept_group plan_job(const struct bt_lanes *lanes, size_t lane)
{
    struct bt_swept_group best = {.lane = lane};
    for (enum bt_load_source source = 0; source < BT_LOAD_SOURCE_END; source++) {
        struct bt_swept_group job = {lane, .source = source};
        bt_array_for_each(member, &lanes->lanes.items[lane].members) {
            uint32_t track = busy_track(lanes, *member, source);
            if (track)
                bt_array_push(&job.tracks, track);
        }
        if (job.tracks.count > best.tracks.count) {
            bt_array_deinit(&best.tracks);
            best = job;
        } else {
            bt_array_deinit(&job.tracks);
        }
    }
    return best;
}

static void run_job(void *context, size_t index)
{
    struct group_jobs *jobs = context;
    if (!index) {
        jobs->meanwhile(jobs->lanes);
        return;
    }
    const struct bt_swept_group *job = &jobs->groups.items[index - 1];
    jobs->loads[index - 1] = bt_load_create(jobs->lanes->capture, job->source, &job->tracks,
                                            jobs->lanes->sampling_interval);
}

static void create_loads(struct group_jobs *jobs)
{
    jobs->loads = bt_allocate(jobs->groups.count, sizeof(struct bt_load *));
    bt_run_in_parallel(jobs->groups.count + 1, run_job, jobs);
    for (size_t i = 0; i < jobs->groups.count; i++) {
        jobs->lanes->lanes.items[jobs->groups.items[i].lane].load = jobs->loads[i];
        bt_array_deinit(&jobs->groups.items[i].tracks);
    }
    free(jobs->loads);
}

void bt_measure_groups(struct bt_lanes *lanes, void (*meanwhile)(struct bt_lanes *lanes))
{
    struct group_jobs jobs = {lanes, .meanwhile = meanwhile};
    for (size_t i = 0; i < lanes->lanes.count; i++) {
        if (lanes->lanes.items[i].kind == BT_LANE_GROUP)
            bt_array_push(&jobs.groups, plan_job(lanes, i));
    }
    if (bt_capture_is_vast(lanes->capture))
        bt_sweep_lanes(lanes, jobs.groups.items, jobs.groups.count);
    else
        create_loads(&jobs);
    double length = (double)(lanes->whole.to - lanes->whole.from);
    bt_array_for_each(job, &jobs.groups) {
        struct bt_lane *group = &lanes->lanes.items[job->lane];
        /* Thousands of threads that are each idle may be most of the work. */
        group->is_idle = group->load->busy_time < length / IDLE_GROUP_PART;
        bt_array_for_each(member, &group->members)
            group->is_idle &= lanes->lanes.items[*member].is_idle;
    }
    bt_array_deinit(&jobs.groups);
}
