#include "daemon/recorder/timing/watched_calls.h"

#include "daemon/recorder/timing/planner.h"

#define MOST_FUNCTIONS 262144

struct bt_call_watch {
    struct bt_planner *planner;
    struct bt_map calls; /* by image and offset */
    BT_ARRAY(struct bt_watched_call *) unanswered;
};

struct bt_call_watch *bt_call_watch_create(const struct bt_recording *recording)
{
    if (!recording->options.trigger_zone.name[0])
        return NULL;
    BT_CLEANUP(bt_texts_deinit) bt_texts names = {0};
    bt_texts_add(&names, recording->options.trigger_zone.name);
    struct bt_call_watch *watch = bt_new(struct bt_call_watch);
    watch->planner = bt_planner_create(&names);
    return watch;
}

void bt_call_watch_destroy(struct bt_call_watch *watch)
{
    if (!watch)
        return;
    size_t position = 0;
    for (const struct bt_map_entry *entry; (entry = bt_map_next(&watch->calls, &position));) {
        struct bt_watched_call *call = (void *)(uintptr_t)entry->value;
        bt_image_release(call->image);
        free(call);
    }
    bt_map_deinit(&watch->calls);
    bt_array_deinit(&watch->unanswered);
    bt_planner_destroy(watch->planner);
    free(watch);
}

struct bt_watched_call *bt_call_watch_find(struct bt_call_watch *watch, struct bt_frame function)
{
    if (!function.image)
        return NULL;
    uint64_t key = bt_hash_combine(bt_hash_combine(1, function.image->serial), function.offset);
    struct bt_watched_call *call = bt_map_get_pointer(&watch->calls, key);
    if (call || watch->calls.count == MOST_FUNCTIONS)
        return call;
    call = bt_new(struct bt_watched_call);
    *call = (struct bt_watched_call){
        .may_match = true, .image = bt_image_retain(function.image), .offset = function.offset};
    bt_map_put_pointer(&watch->calls, key, call);
    bt_array_push(&watch->unanswered, call);
    return call;
}

static bool is_in_plan(const struct bt_watched_call *call, const struct bt_plan *plan)
{
    uint64_t address;
    if (!bt_segments_address_of(&bt_image_at_present(call->image)->segments, call->offset,
                                &address))
        return false;
    bt_array_for_each(function, &plan->functions) {
        if (function->address == address)
            return true;
    }
    return false;
}

const struct bt_watched_call *bt_call_watch_next_match(struct bt_call_watch *watch)
{
    for (size_t i = watch->unanswered.count; i-- > 0;) {
        struct bt_watched_call *call = watch->unanswered.items[i];
        const struct bt_image_plan *planned = bt_planner_plan(watch->planner, call->image);
        if (!planned)
            continue;
        watch->unanswered.items[i] = bt_array_last(&watch->unanswered);
        watch->unanswered.count--;
        call->is_known = true;
        call->may_match = is_in_plan(call, &planned->plan);
        bt_image_release(call->image);
        call->image = NULL;
        if (call->may_match)
            return call;
    }
    bt_planner_trim(watch->planner);
    return NULL;
}
