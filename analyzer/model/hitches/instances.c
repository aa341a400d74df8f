#include "analyzer/model/hitches/instances.h"

#include "analyzer/model/hitches/busy.h"
#include "analyzer/model/walk.h"

#include <math.h>
#include <stdio.h>

static int compare_instances(const void *first, const void *second)
{
    const struct bt_instance *a = first, *b = second;
    int order = BT_COMPARE(a->thread, b->thread);
    order = order ? order : BT_COMPARE(a->start, b->start);
    return order ? order : BT_COMPARE(b->duration, a->duration);
}

/* By stack: whether it is that zone, and not within another of the same name. */
static bool *find_outermost(const struct bt_capture *capture, const char *zone)
{
    uint32_t count = bt_row_count(capture, BT_TABLE_STACKS);
    bool *is_outermost = bt_allocate(count, sizeof *is_outermost);
    BT_AUTO_FREE bool *is_within = bt_allocate(count, sizeof *is_within);
    for (uint32_t id = 1; id < count; id++) {
        const struct bt_stack *stack = bt_stack_at(capture, id);
        is_outermost[id] =
            !is_within[stack->parent] &&
            bt_function_is_named(capture, bt_location_function(capture, stack->location), zone);
        is_within[id] = is_within[stack->parent] || is_outermost[id];
    }
    return is_outermost;
}

bool bt_instances_list(const struct bt_capture *capture, const struct bt_selection *selection,
                       const struct bt_hitch_options *options, bt_instances *instances,
                       uint64_t *left_out, const struct bt_progress *progress,
                       struct bt_error *error)
{
    if (options->busy)
        return bt_busy_list(capture, selection, instances, left_out, progress, error);
    const char *zone = options->zone;
    BT_AUTO_FREE bool *is_wanted = zone ? find_outermost(capture, zone) : NULL;
    struct bt_selection all_time = {.range = BT_ALL_TIME, .threads = selection->threads};
    BT_AUTO_WALK walk = bt_walk_over(capture, &all_time, zone ? BT_TRACK_ZONES : BT_TRACK_FRAMES,
                                     BT_ANY_METRIC, progress, error);
    while (bt_walk_next_track(&walk)) {
        for (const struct bt_event *event; (event = bt_walk_next_event(&walk));) {
            if (zone && !is_wanted[event->stack])
                continue;
            bt_array_push(
                instances,
                (struct bt_instance){
                    .start = event->time,
                    .duration = event->duration,
                    .presenting = (int64_t)fmin(fmax(event->value, 0), (double)event->duration),
                    .thread = walk.track->thread,
                    .flags =
                        (uint16_t)(event->flags & (BT_SPAN_BEGAN_EARLIER | BT_SPAN_UNFINISHED)),
                });
        }
    }
    for (size_t i = 1; i < instances->count; i++) {
        if (compare_instances(&instances->items[i - 1], &instances->items[i]) > 0)
            bt_array_sort(instances, compare_instances);
    }
    return !walk.is_cancelled;
}

bool bt_instance_find(const struct bt_capture *capture, const struct bt_hitch_options *options,
                      int64_t time, struct bt_instance *found, const struct bt_progress *progress,
                      struct bt_error *error)
{
    const struct bt_selection everything = {.range = BT_ALL_TIME};
    bt_instances instances = {0};
    uint64_t left_out = 0;
    *found = (struct bt_instance){0};
    bool is_whole =
        bt_instances_list(capture, &everything, options, &instances, &left_out, progress, error);
    bt_array_for_each(instance, &instances) {
        if (instance->start <= time && time - instance->start < instance->duration &&
            instance->duration > found->duration)
            *found = *instance;
    }
    bt_array_deinit(&instances);
    return is_whole;
}

const char *bt_hitch_noun(const struct bt_hitch_options *options)
{
    return options->busy ? BT_BUSY_NOUN : options->zone ? options->zone : "frame";
}

struct bt_shown bt_hitch_show_examined(const struct bt_hitch_options *options, uint64_t count)
{
    struct bt_shown shown = bt_show_count(count);
    size_t length = strlen(shown.text);
    snprintf(shown.text + length, sizeof shown.text - length, " %s%s",
             options->zone ? "instance" : bt_hitch_noun(options),
             count == 1      ? ""
             : options->busy ? "es"
                             : "s");
    return shown;
}
