#include "analyzer/gui/timeline/rows.h"

#include "analyzer/gui/timeline/lanes/lane.h"

#define FOLDED_LEVELS 8
/* Runaway recursion would otherwise be a lane without an end. */
#define MOST_LEVELS 256
#define MOST_UNFOLDED_THREADS 4
/* Among more threads than that, one starts folded when another is this many times as busy. */
#define IDLE_RATIO 20
#define PADDING 4

bool bt_lane_is_nested(const struct bt_lanes *lanes, size_t lane)
{
    const struct bt_lane *row = &lanes->lanes.items[lane];
    return row->kind == BT_LANE_STACKS || (row->thread && row->kind != BT_LANE_THREAD);
}

bool bt_rows_can_fold(const struct bt_rows *rows, size_t lane)
{
    const struct bt_lanes *lanes = rows->lanes;
    if (lanes->lanes.items[lane].kind == BT_LANE_THREAD)
        return lane + 1 < lanes->lanes.count && bt_lane_is_nested(lanes, lane + 1);
    return lanes->lanes.items[lane].levels > FOLDED_LEVELS;
}

static int height_of(const struct bt_lane *lane, uint32_t levels, int line)
{
    const struct bt_lane_type *type = bt_lane_type_of(lane);
    return (type->lines ? type->lines : (int)BT_MAX(levels, 1)) * line + type->more_pixels +
           PADDING;
}

static void lay_out(struct bt_rows *rows)
{
    rows->shown.count = 0;
    rows->height = rows->pinned_height = 0;
    bool thread_is_unfolded = true;
    for (size_t index = 0; index < rows->lanes->lanes.count; index++) {
        const struct bt_lane *lane = &rows->lanes->lanes.items[index];
        if (lane->kind == BT_LANE_THREAD)
            thread_is_unfolded = rows->unfolded[index];
        if (bt_lane_is_nested(rows->lanes, index) && !thread_is_unfolded)
            continue;
        struct bt_lane_row row = {.lane = index, .top = rows->height};
        row.levels = BT_MIN(lane->levels, rows->unfolded[index] ? MOST_LEVELS : FOLDED_LEVELS);
        row.height = height_of(lane, row.levels, rows->line);
        bt_array_push(&rows->shown, row);
        rows->height += row.height;
        if (!index && lane->kind == BT_LANE_FRAMES)
            rows->pinned_height = row.height;
    }
}

void bt_rows_init(struct bt_rows *rows, const struct bt_lanes *lanes, int line)
{
    *rows =
        (struct bt_rows){lanes, line, .unfolded = bt_allocate(lanes->lanes.count, sizeof(bool))};
    uint64_t busiest = 0;
    size_t thread_count = 0;
    bt_array_for_each(lane, &lanes->lanes) {
        busiest = BT_MAX(busiest, lane->activity);
        thread_count += lane->kind == BT_LANE_THREAD;
    }
    if (thread_count <= MOST_UNFOLDED_THREADS)
        busiest = 0;
    for (size_t index = 0, threads = 0; index < lanes->lanes.count; index++) {
        const struct bt_lane *lane = &lanes->lanes.items[index];
        if (lane->kind != BT_LANE_THREAD)
            continue;
        rows->unfolded[index] =
            !threads || (threads < MOST_UNFOLDED_THREADS && lane->activity >= busiest / IDLE_RATIO);
        threads++;
    }
    lay_out(rows);
}

void bt_rows_deinit(struct bt_rows *rows)
{
    free(rows->unfolded);
    bt_array_deinit(&rows->shown);
    *rows = (struct bt_rows){0};
}

void bt_rows_set_unfolded(struct bt_rows *rows, size_t lane, bool unfolded)
{
    rows->unfolded[lane] = unfolded;
    lay_out(rows);
}

void bt_rows_reveal(struct bt_rows *rows, size_t lane, uint32_t level)
{
    rows->unfolded[lane] |= level >= FOLDED_LEVELS;
    size_t thread = lane;
    while (bt_lane_is_nested(rows->lanes, thread))
        thread--;
    rows->unfolded[thread] |= thread != lane;
    lay_out(rows);
}

size_t bt_rows_index_at(const struct bt_rows *rows, double y)
{
    return bt_array_bisect(row, &rows->shown, row->top + row->height <= y);
}

size_t bt_rows_index_of(const struct bt_rows *rows, size_t lane)
{
    size_t index = BT_MIN(lane, rows->shown.count - 1);
    while (rows->shown.items[index].lane > lane)
        index--;
    return index;
}
