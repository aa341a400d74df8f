#include "analyzer/model/timeline/groups.h"

#include "common/base/text.h"
#include "common/capture/scan.h"

#include <ctype.h>

#define IDLE_GROUP_PART 100

struct candidate {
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

static int compare_pools(const struct candidate *x, const struct candidate *y)
{
    return x->process != y->process ? BT_COMPARE(x->process, y->process)
                                    : strcmp(x->pattern, y->pattern);
}

static int compare_candidates(const void *a, const void *b)
{
    const struct candidate *x = a, *y = b;
    int order = compare_pools(x, y);
    return order ? order : BT_COMPARE(x->lane, y->lane);
}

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

/* From the source that most of the threads have. */
static struct bt_load *measure(const struct bt_lanes *lanes, const bt_lane_list *members)
{
    bt_ids tracks[BT_LOAD_SOURCE_END] = {0};
    enum bt_load_source best = 0;
    for (enum bt_load_source source = 0; source < BT_LOAD_SOURCE_END; source++) {
        bt_array_for_each(member, members) {
            uint32_t track = busy_track(lanes, *member, source);
            if (track)
                bt_array_push(&tracks[source], track);
        }
        if (tracks[source].count > tracks[best].count)
            best = source;
    }
    struct bt_load *load =
        bt_load_create(lanes->capture, best, &tracks[best], lanes->sampling_interval);
    for (size_t i = 0; i < BT_COUNT_OF(tracks); i++)
        bt_array_deinit(&tracks[i]);
    return load;
}

/* Takes over `members`. One thread is no group. */
static void add_group(struct bt_lanes *lanes, const char *name, bt_lane_list members)
{
    if (members.count < 2) {
        bt_array_deinit(&members);
        return;
    }
    BT_AUTO_FREE char *printable = bt_text_printable(name);
    struct bt_lane group = {.kind = BT_LANE_GROUP,
                            .title = bt_format("%s (%zu)", printable, members.count),
                            .members = members,
                            .load = measure(lanes, &members)};
    /* Thousands of threads that are each idle may be most of the work. */
    group.is_idle =
        group.load->busy_time < (double)(lanes->whole.to - lanes->whole.from) / IDLE_GROUP_PART;
    bt_array_for_each(member, &members)
        group.is_idle &= lanes->lanes.items[*member].is_idle;
    bt_lanes_add(lanes, group);
}

static void add_pools(struct bt_lanes *lanes)
{
    BT_ARRAY(struct candidate) candidates = {0};
    for (size_t i = 0; i < lanes->lanes.count; i++) {
        const struct bt_thread *thread = bt_thread_at(lanes->capture, lanes->lanes.items[i].thread);
        const char *name = bt_string_at(lanes->capture, thread->name);
        if (*name && may_be_grouped(lanes, &lanes->lanes.items[i]))
            bt_array_push(&candidates,
                          (struct candidate){i, name, pattern_of(name), thread->process});
    }
    bt_array_sort(&candidates, compare_candidates);
    for (size_t i = 0; i < candidates.count;) {
        const struct candidate *first = &candidates.items[i];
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
