#include "analyzer/gui/timeline/rows.h"

#include "analyzer/gui/timeline/lanes/lane.h"

#define FOLDED_LEVELS 8
/* Runaway recursion would otherwise be a lane without an end. */
#define MOST_LEVELS 256
#define MOST_PINNED_SHARE 0.7
#define PADDING 4

static struct bt_levels levels_of(const struct bt_rows *rows, size_t lane, bool is_unfolded)
{
    struct bt_levels levels = rows->levels[lane];
    if (!levels.depth)
        levels.depth = rows->lanes->lanes.items[lane].levels;
    if (is_unfolded)
        levels.count = MOST_LEVELS;
    levels.count = BT_MIN(levels.count ? levels.count : FOLDED_LEVELS, levels.depth);
    return levels;
}

bool bt_rows_can_fold(const struct bt_rows *rows, size_t lane)
{
    struct bt_levels levels = levels_of(rows, lane, false);
    return rows->arrangement.states[lane].contents.count || levels.count < levels.depth;
}

bool bt_rows_is_unfolded(const struct bt_rows *rows, size_t lane)
{
    return bt_arrangement_is_unfolded(&rows->arrangement, lane);
}

static int height_of(const struct bt_lane *lane, uint32_t levels, int line)
{
    const struct bt_lane_type *type = bt_lane_type_of(lane);
    return (type->lines ? type->lines : (int)BT_MAX(levels, 1)) * line + type->more_pixels +
           PADDING;
}

static void fit_pinned(struct bt_rows *rows)
{
    rows->pinned_count = 0;
    rows->pinned_height = 0;
    while (rows->pinned_count < rows->arrangement.pinned_rows) {
        int height = rows->pinned_height + rows->shown.items[rows->pinned_count].height;
        if (rows->pinned_count && height > MOST_PINNED_SHARE * rows->room)
            return;
        rows->pinned_count++;
        rows->pinned_height = height;
    }
}

void bt_rows_lay_out(struct bt_rows *rows)
{
    const struct bt_arrangement *arrangement = &rows->arrangement;
    rows->shown.count = 0;
    rows->height = 0;
    bt_array_for_each(lane, &arrangement->shown) {
        struct bt_levels levels = levels_of(rows, *lane, bt_rows_is_unfolded(rows, *lane));
        size_t above = bt_arrangement_above(arrangement, *lane);
        struct bt_lane_row row = {
            .lane = *lane,
            .top = rows->height,
            .height = height_of(&rows->lanes->lanes.items[*lane], levels.count, rows->line),
            .levels = levels.count,
            .depth = levels.depth,
        };
        if (above != BT_NO_LANE)
            row.indent = rows->shown.items[arrangement->states[above].row].indent + 1;
        bt_array_push(&rows->shown, row);
        rows->height += row.height;
    }
    fit_pinned(rows);
}

void bt_rows_init(struct bt_rows *rows, const struct bt_lanes *lanes, int line)
{
    *rows = (struct bt_rows){lanes, line,
                             .levels = bt_allocate(lanes->lanes.count, sizeof *rows->levels)};
    bt_arrangement_init(&rows->arrangement, lanes);
    bt_rows_lay_out(rows);
}

void bt_rows_deinit(struct bt_rows *rows)
{
    bt_arrangement_deinit(&rows->arrangement);
    free(rows->levels);
    bt_array_deinit(&rows->shown);
    *rows = (struct bt_rows){0};
}

void bt_rows_set_unfolded(struct bt_rows *rows, size_t lane, bool unfolded)
{
    bt_arrangement_unfold(&rows->arrangement, lane, unfolded);
    bt_rows_lay_out(rows);
}

void bt_rows_set_room(struct bt_rows *rows, int room)
{
    rows->room = room;
    fit_pinned(rows);
}

void bt_rows_show_levels(struct bt_rows *rows, size_t lane, struct bt_levels levels)
{
    rows->levels[lane] = levels;
    bt_rows_lay_out(rows);
}

void bt_rows_reveal(struct bt_rows *rows, size_t lane, uint32_t level)
{
    if (level && level >= levels_of(rows, lane, false).count)
        bt_arrangement_unfold(&rows->arrangement, lane, true);
    bt_arrangement_reveal(&rows->arrangement, lane);
    bt_rows_lay_out(rows);
}

int bt_rows_level_top(const struct bt_rows *rows, const struct bt_lane_row *row, uint32_t level)
{
    return row->top + (int)BT_MIN(level, BT_MAX(row->levels, 1) - 1) * rows->line;
}

size_t bt_rows_index_at(const struct bt_rows *rows, double y)
{
    return bt_array_bisect(row, &rows->shown, row->top + row->height <= y);
}

size_t bt_rows_index_of(const struct bt_rows *rows, size_t lane)
{
    return bt_arrangement_row_of(&rows->arrangement, lane);
}

const struct bt_lane_row *bt_rows_last_under(const struct bt_rows *rows,
                                             const struct bt_lane_row *row)
{
    const struct bt_lane_row *last = row;
    while (last < &bt_array_last(&rows->shown) && last[1].indent > row->indent)
        last++;
    return last;
}

size_t bt_rows_lane_of(const struct bt_rows *rows, uint32_t thread, enum bt_lane_kind kind)
{
    size_t lane = rows->lanes->thread_lanes[thread];
    if (lane == BT_NO_LANE || kind == BT_LANE_THREAD)
        return lane;
    bt_array_for_each(inner, &rows->arrangement.states[lane].contents) {
        if (rows->lanes->lanes.items[*inner].kind == kind)
            return *inner;
    }
    return BT_NO_LANE;
}
