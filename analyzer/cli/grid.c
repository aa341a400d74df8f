#include "analyzer/cli/grid.h"

#include "common/base/text.h"

#define GAP 2
#define NARROWEST_CUT 12
/* In a pipe, a longer cell pushes the rest of its own row along, and not that of every row. */
#define WIDEST_PADDING 72

void bt_grid_deinit(struct bt_grid *grid)
{
    bt_array_for_each(cell, &grid->cells)
        free(cell->text);
    bt_array_deinit(&grid->cells);
}

void bt_grid_add_text(struct bt_grid *grid, const char *text)
{
    /* Most cells of a wide table are empty. */
    char *printable = *text ? bt_text_printable(text) : NULL;
    enum bt_style style = grid->columns[grid->cells.count % grid->column_count].style;
    bt_array_push(&grid->cells, (struct bt_grid_cell){
                                    printable, printable ? bt_text_width(printable) : 0, style});
}

void bt_grid_add(struct bt_grid *grid, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    BT_AUTO_FREE char *text = bt_format_list(format, arguments);
    va_end(arguments);
    bt_grid_add_text(grid, text);
}

void bt_grid_set_style(struct bt_grid *grid, enum bt_style style)
{
    bt_array_last(&grid->cells).style = style;
}

static size_t narrowest(const struct bt_grid_column *column, size_t width)
{
    return column->least_width ? BT_MIN(column->least_width, width) : width;
}

/* Leaves columns out (their width becomes 0) until the rest can be cut to fit. */
static void drop_columns(const struct bt_grid *grid, size_t room, size_t *widths)
{
    for (;;) {
        size_t needed = 0, dropped = 0;
        unsigned rank = 0;
        for (size_t i = 0; i < grid->column_count; i++) {
            if (!widths[i])
                continue;
            needed += narrowest(&grid->columns[i], widths[i]) + GAP;
            if (grid->columns[i].drop_rank > rank) {
                rank = grid->columns[i].drop_rank;
                dropped = i;
            }
        }
        if (needed <= room + GAP || !rank)
            return;
        widths[dropped] = 0;
    }
}

/* Narrows whichever column is the widest in proportion to its least width. Once no
 * column is left to drop, that goes on below those widths. */
static void cut_columns(const struct bt_grid *grid, size_t room, size_t *widths)
{
    for (;;) {
        size_t needed = 0, widest = 0;
        double most_slack = 0;
        for (size_t i = 0; i < grid->column_count; i++) {
            if (!widths[i])
                continue;
            needed += widths[i] + GAP;
            double slack = (double)widths[i] / (double)BT_MAX(grid->columns[i].least_width, 1);
            if (grid->columns[i].least_width && widths[i] > NARROWEST_CUT && slack > most_slack) {
                most_slack = slack;
                widest = i;
            }
        }
        if (needed <= room + GAP || most_slack == 0)
            return;
        widths[widest]--;
    }
}

static void add_spaces(bt_buffer *line, size_t count)
{
    bt_array_resize(line, line->count + count);
    memset(line->items + line->count - count, ' ', count);
}

/* `std::vector<int, std::allocator<int> >::size` as `std::vector<…>::size`. */
static char *without_template_arguments(const char *text)
{
    BT_AUTO_BUFFER brief = {0};
    size_t depth = 0;
    for (const char *next = text; *next; next++) {
        if (*next == '>' && depth && !--depth)
            bt_buffer_add_text(&brief, "…");
        if (!depth)
            bt_array_push(&brief, (uint8_t)*next);
        depth += *next == '<';
    }
    return bt_copy_text(depth ? text : bt_buffer_text(&brief));
}

/* Appends a cell in at most `width` columns, and returns how many it took. What tells names apart
 * is at both their ends, so the middle goes. */
static size_t add_cut(bt_buffer *line, const char *whole, size_t width, bool keeps_end)
{
    BT_AUTO_FREE char *text = without_template_arguments(whole);
    size_t head_width = 0, tail_width = bt_text_width(text);
    if (tail_width <= width) {
        bt_buffer_add_text(line, text);
        return tail_width;
    }
    const char *head_end = text, *tail = text;
    for (const char *next = text; !keeps_end; head_end = next) {
        size_t more = bt_character_width(bt_text_next_character(&next));
        if (head_width + more > width * 3 / 5)
            break;
        head_width += more;
    }
    while (head_width + 1 + tail_width > width)
        tail_width -= bt_character_width(bt_text_next_character(&tail));
    bt_buffer_add_format(line, "%.*s…%s", (int)(head_end - text), text, tail);
    return head_width + 1 + tail_width;
}

static void print_row(const struct bt_grid *grid, const struct bt_grid_cell *cells,
                      const size_t *widths, bool may_cut, bool has_styles)
{
    BT_AUTO_BUFFER line = {0};
    size_t pending_spaces = 0;
    for (size_t i = 0; i < grid->column_count; i++) {
        const struct bt_grid_cell *cell = &cells[i];
        if (!widths[i])
            continue;
        size_t padding = widths[i] - BT_MIN(cell->width, widths[i]);
        if (!cell->text) {
            pending_spaces += padding + GAP;
            continue;
        }
        add_spaces(&line, pending_spaces + (grid->columns[i].is_number ? padding : 0));
        if (has_styles && cell->style)
            bt_buffer_add_text(&line, bt_style(stdout, cell->style));
        if (may_cut && cell->width > widths[i] && grid->columns[i].least_width)
            padding = widths[i] - add_cut(&line, cell->text, widths[i], grid->columns[i].keeps_end);
        else
            bt_buffer_add_text(&line, cell->text);
        if (has_styles && cell->style)
            bt_buffer_add_text(&line, bt_style(stdout, BT_STYLE_PLAIN));
        pending_spaces = (grid->columns[i].is_number ? 0 : padding) + GAP;
    }
    puts(bt_buffer_text(&line));
}

void bt_grid_print(const struct bt_grid *grid)
{
    if (!grid->cells.count)
        return;
    size_t count = grid->column_count, room = bt_terminal_width();
    bool may_cut = room != BT_UNLIMITED_WIDTH, has_styles = *bt_style(stdout, BT_STYLE_PLAIN);
    BT_AUTO_FREE size_t *widths = bt_allocate(count, sizeof *widths);
    for (size_t i = 0; i < grid->cells.count; i++)
        widths[i % count] = BT_MAX(widths[i % count], grid->cells.items[i].width);

    BT_AUTO_GRID titles = {.columns = grid->columns, .column_count = count};
    for (size_t i = 0; i < count; i++) {
        bt_grid_add_text(&titles, grid->columns[i].title);
        bt_grid_set_style(&titles, BT_STYLE_BOLD);
        if (widths[i])
            widths[i] = BT_MAX(widths[i], bt_array_last(&titles.cells).width);
        if (grid->columns[i].least_width)
            widths[i] = BT_MIN(widths[i], may_cut ? room : WIDEST_PADDING);
    }
    drop_columns(grid, room, widths);
    cut_columns(grid, room, widths);

    bt_terminal_clear_progress();
    print_row(grid, titles.cells.items, widths, may_cut, has_styles);
    for (size_t first = 0; first + count <= grid->cells.count; first += count)
        print_row(grid, grid->cells.items + first, widths, may_cut, has_styles);
}
