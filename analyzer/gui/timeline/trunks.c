#include "analyzer/gui/timeline/trunks.h"

void bt_timeline_read_folding(BtTimeline *timeline)
{
    const struct bt_lanes *lanes = timeline->lanes;
    const struct bt_folding *folding = &timeline->scope->folding;
    size_t size = bt_row_count(lanes->capture, BT_TABLE_STACKS) * sizeof *lanes->stacks;
    g_clear_pointer(&timeline->stacks_memory, g_bytes_unref);
    timeline->stacks = lanes->stacks;
    if (folding->hides_inlined || folding->collapsed) {
        struct bt_shown_stack *stacks = bt_show_stacks(folding);
        timeline->stacks_memory = g_bytes_new_with_free_func(stacks, size, free, stacks);
        timeline->stacks = stacks;
    }
    if (!timeline->trunks)
        timeline->trunks = bt_allocate(lanes->lanes.count, sizeof *timeline->trunks);
    bt_timeline_forget_trunks(timeline, BT_NO_LANE);
}

GBytes *bt_timeline_hold_stacks(const BtTimeline *timeline)
{
    return timeline->stacks_memory ? g_bytes_ref(timeline->stacks_memory) : NULL;
}

void bt_timeline_forget_trunks(BtTimeline *timeline, size_t kept)
{
    timeline->trunks_round++;
    for (size_t lane = 0; timeline->lanes && lane < timeline->lanes->lanes.count; lane++) {
        if (lane != kept)
            timeline->trunks[lane] = (struct bt_trunk){0};
    }
}

void bt_timeline_set_trunk(BtTimeline *timeline, size_t lane, uint32_t trunk,
                           struct bt_levels levels)
{
    timeline->trunks_round++;
    timeline->trunks[lane] = (struct bt_trunk){trunk, .is_known = true};
    bt_rows_show_levels(&timeline->rows, lane, levels);
}

void bt_timeline_ask_for_trunks(const BtTimeline *timeline, struct bt_picture *picture)
{
    picture->stacks = timeline->stacks;
    bt_array_for_each(lane, &picture->lanes) {
        lane->trunk = timeline->trunks[lane->lane].stack;
        lane->finds_trunk = timeline->folds_trunks && !timeline->trunks[lane->lane].is_known;
    }
}

bool bt_timeline_take_trunks(BtTimeline *timeline, const struct bt_picture *picture)
{
    bool has_changed = false;
    bt_array_for_each(lane, &picture->lanes) {
        if (timeline->lanes->lanes.items[lane->lane].kind != BT_LANE_STACKS)
            continue;
        struct bt_trunk *trunk = &timeline->trunks[lane->lane];
        struct bt_levels *levels = &timeline->rows.levels[lane->lane];
        uint32_t depth = MAX(lane->depth, trunk->is_known ? levels->depth : 1);
        has_changed |= depth != levels->depth;
        levels->depth = depth;
        /* Where the thread did nothing, its trunk is yet to be seen. */
        if (lane->depth)
            *trunk = (struct bt_trunk){lane->trunk, .is_known = true};
    }
    return has_changed;
}
