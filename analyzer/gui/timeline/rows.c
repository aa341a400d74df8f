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

static struct bt_levels levels_of(const struct bt_rows *rows, size_t lane, bool is_unfolded)
{
    struct bt_levels levels = rows->levels[lane];
    if (!levels.depth)
        levels.depth = rows->lanes->lanes.items[lane].levels;
    if (is_unfolded)
        levels = (struct bt_levels){.count = MOST_LEVELS, .depth = levels.depth};
    levels.first = BT_MIN(levels.first, levels.depth);
    levels.count = BT_MIN(levels.count ? levels.count : FOLDED_LEVELS, levels.depth - levels.first);
    return levels;
}

bool bt_rows_can_fold(const struct bt_rows *rows, size_t lane)
{
    const struct bt_lanes *lanes = rows->lanes;
    if (lanes->lanes.items[lane].kind == BT_LANE_THREAD)
        return lane + 1 < lanes->lanes.count && bt_lane_is_nested(lanes, lane + 1);
    struct bt_levels levels = levels_of(rows, lane, false);
    return levels.count < levels.depth;
}

bool bt_rows_is_unfolded(const struct bt_rows *rows, size_t lane)
{
    return rows->unfolded[lane];
}

static int height_of(const struct bt_lane *lane, uint32_t levels, int line)
{
    const struct bt_lane_type *type = bt_lane_type_of(lane);
    return (type->lines ? type->lines : (int)BT_MAX(levels, 1)) * line + type->more_pixels +
           PADDING;
}

void bt_rows_lay_out(struct bt_rows *rows)
{
    rows->shown.count = rows->pinned_count = 0;
    rows->height = rows->pinned_height = 0;
    bool thread_is_unfolded = true;
    for (size_t index = 0; index < rows->lanes->lanes.count; index++) {
        const struct bt_lane *lane = &rows->lanes->lanes.items[index];
        if (lane->kind == BT_LANE_THREAD)
            thread_is_unfolded = rows->unfolded[index];
        if (bt_lane_is_nested(rows->lanes, index) && !thread_is_unfolded)
            continue;
        struct bt_lane_row row = {.lane = index, .top = rows->height};
        struct bt_levels levels = levels_of(rows, index, rows->unfolded[index]);
        row.first_level = levels.first;
        row.levels = levels.count;
        row.depth = levels.depth;
        row.more_lines = levels.more_lines;
        row.height = height_of(lane, row.levels + row.more_lines, rows->line);
        bt_array_push(&rows->shown, row);
        rows->height += row.height;
        if (!index && lane->kind == BT_LANE_FRAMES) {
            rows->pinned_count = 1;
            rows->pinned_height = row.height;
        }
    }
}

void bt_rows_init(struct bt_rows *rows, const struct bt_lanes *lanes, int line)
{
    *rows =
        (struct bt_rows){lanes, line, .unfolded = bt_allocate(lanes->lanes.count, sizeof(bool))};
    rows->levels = bt_allocate(lanes->lanes.count, sizeof *rows->levels);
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
    bt_rows_lay_out(rows);
}

void bt_rows_deinit(struct bt_rows *rows)
{
    free(rows->unfolded);
    free(rows->levels);
    bt_array_deinit(&rows->shown);
    *rows = (struct bt_rows){0};
}

void bt_rows_set_unfolded(struct bt_rows *rows, size_t lane, bool unfolded)
{
    rows->unfolded[lane] = unfolded;
    bt_rows_lay_out(rows);
}

void bt_rows_set_room(struct bt_rows *rows, int room)
{
    rows->room = room;
}

void bt_rows_show_levels(struct bt_rows *rows, size_t lane, struct bt_levels levels)
{
    rows->levels[lane] = levels;
    bt_rows_lay_out(rows);
}

int bt_rows_level_top(const struct bt_rows *rows, const struct bt_lane_row *row, uint32_t level)
{
    uint32_t below_first = level - BT_MIN(level, row->first_level);
    return row->top +
           (int)(row->more_lines + BT_MIN(below_first, BT_MAX(row->levels, 1) - 1)) * rows->line;
}

size_t bt_rows_lane_of(const struct bt_rows *rows, uint32_t thread, enum bt_lane_kind kind)
{
    for (size_t i = 0; i < rows->lanes->lanes.count; i++) {
        if (rows->lanes->lanes.items[i].thread == thread &&
            rows->lanes->lanes.items[i].kind == kind)
            return i;
    }
    return SIZE_MAX;
}

void bt_rows_reveal(struct bt_rows *rows, size_t lane, uint32_t level)
{
    struct bt_levels levels = levels_of(rows, lane, false);
    /* Level 0 is asked for by those who want the lane, whichever levels it shows. */
    rows->unfolded[lane] |= level && (level < levels.first || level >= levels.first + levels.count);
    size_t thread = lane;
    while (bt_lane_is_nested(rows->lanes, thread))
        thread--;
    rows->unfolded[thread] |= thread != lane;
    bt_rows_lay_out(rows);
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
