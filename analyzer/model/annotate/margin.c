/* The margin that shows where jumps lead. Jumps to one place share a line, which is double for a
 * loop. There are only so many lanes: loops and short jumps get them, and the rest just an arrow.
 */
#include "analyzer/model/annotate/parts.h"

#define MOST_LANES 8

struct jump_line {
    size_t first, last; /* rows */
    size_t target;
    bool is_loop;
};

enum stroke {
    STROKE_NONE,
    STROKE_THROUGH,
    STROKE_TOP,
    STROKE_BOTTOM,
    STROKE_JOIN,
    STROKE_KINDS,
};

static const char *const glyphs[2][STROKE_KINDS] = {{" ", "│", "┌", "└", "├"},
                                                    {" ", "║", "╓", "╙", "╟"}};

/* By row. Lane 0 is next to the instructions. */
struct margin_row {
    uint8_t strokes[MOST_LANES];
    bool is_loop[MOST_LANES];
};

static int compare_lines(const void *first, const void *second)
{
    const struct jump_line *a = first, *b = second;
    int order = BT_COMPARE(b->is_loop, a->is_loop);
    order = order ? order : BT_COMPARE(a->last - a->first, b->last - b->first);
    return order ? order : BT_COMPARE(a->target, b->target);
}

static bool closes_loop(const struct bt_annotation *annotation, size_t index)
{
    const struct bt_code_row *row = &annotation->rows.items[index];
    size_t low = bt_array_bisect(loop, &annotation->loops, loop->head < row->instruction.target);
    return row->jumps_to - 1 <= index && low < annotation->loops.count &&
           annotation->loops.items[low].head == row->instruction.target &&
           annotation->loops.items[low].last >= row->instruction.address;
}

static bool is_free(const struct margin_row *margin, const struct jump_line *line, size_t lane)
{
    for (size_t i = line->first; i <= line->last; i++)
        if (margin[i].strokes[lane])
            return false;
    return true;
}

/* Returns how many lanes it takes to hold the line, or 0. */
static size_t place_line(const struct bt_annotation *annotation, struct margin_row *margin,
                         const struct jump_line *line)
{
    size_t lane = 0;
    while (lane < MOST_LANES && !is_free(margin, line, lane))
        lane++;
    if (lane == MOST_LANES || line->first == line->last)
        return 0;
    for (size_t i = line->first; i <= line->last; i++) {
        bool is_end =
            i == line->target || (annotation->rows.items[i].jumps_to == line->target + 1 &&
                                  closes_loop(annotation, i) == line->is_loop);
        margin[i].is_loop[lane] = line->is_loop;
        margin[i].strokes[lane] = i == line->first  ? STROKE_TOP
                                  : i == line->last ? STROKE_BOTTOM
                                  : is_end          ? STROKE_JOIN
                                                    : STROKE_THROUGH;
    }
    return lane + 1;
}

static char *draw_row(const struct bt_code_row *row, size_t index, const struct margin_row *margin,
                      size_t lanes)
{
    bt_buffer text = {0};
    bool is_joined = false;
    for (size_t lane = lanes; lane-- > 0;) {
        enum stroke stroke = margin->strokes[lane];
        bt_buffer_add_text(&text,
                           is_joined && !stroke ? "─" : glyphs[margin->is_loop[lane]][stroke]);
        is_joined |= stroke > STROKE_THROUGH;
    }
    enum bt_flow flow = row->instruction.flow;
    bool leaves = !row->heading && (flow == BT_FLOW_JUMP || flow == BT_FLOW_BRANCH);
    bt_buffer_add_text(&text, row->is_target              ? ">"
                              : !leaves                   ? " "
                              : !row->jumps_to            ? "←"
                              : row->jumps_to - 1 > index ? "↓"
                                                          : "↑");
    return bt_buffer_take_text(&text);
}

static char *draw_above(const struct margin_row *margin, size_t lanes)
{
    bt_buffer text = {0};
    for (size_t lane = lanes; lane-- > 0;) {
        bool passes = margin->strokes[lane] && margin->strokes[lane] != STROKE_TOP;
        bt_buffer_add_text(&text,
                           glyphs[margin->is_loop[lane]][passes ? STROKE_THROUGH : STROKE_NONE]);
    }
    return bt_buffer_take_text(&text);
}

void bt_annotation_draw_jumps(struct bt_annotation *annotation)
{
    size_t count = annotation->rows.count, lanes = 0;
    BT_AUTO_FREE struct margin_row *margin = bt_allocate(count, sizeof *margin);
    BT_ARRAY(struct jump_line) lines = {0};
    bt_array_reserve(&lines, 1);
    struct bt_map places = {0};
    for (size_t i = 0; i < count; i++) {
        uint32_t to = annotation->rows.items[i].jumps_to;
        if (!to)
            continue;
        bool is_loop = closes_loop(annotation, i);
        uint64_t key = bt_map_pair(to, is_loop);
        if (!bt_map_get(&places, key)) {
            bt_array_push(&lines, (struct jump_line){to - 1, to - 1, to - 1, is_loop});
            bt_map_put(&places, key, lines.count);
        }
        struct jump_line *line = &lines.items[bt_map_get(&places, key) - 1];
        line->first = BT_MIN(line->first, i);
        line->last = BT_MAX(line->last, i);
    }
    bt_array_sort(&lines, compare_lines);
    bt_array_for_each(line, &lines) {
        size_t needed = place_line(annotation, margin, line);
        lanes = BT_MAX(lanes, needed);
    }
    for (size_t i = 0; i < count; i++) {
        struct bt_code_row *row = &annotation->rows.items[i];
        row->jumps = bt_annotation_keep(annotation, draw_row(row, i, &margin[i], lanes));
        row->jumps_above = bt_annotation_keep(annotation, draw_above(&margin[i], lanes));
    }
    bt_array_deinit(&lines);
    bt_map_deinit(&places);
}
