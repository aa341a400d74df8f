/* The part of `backtrail diff` that is about frame times and hitches. */
#include "analyzer/cli/reading/diff.h"
#include "analyzer/model/diff/histogram.h"

#include <math.h>

#define WIDEST_HISTOGRAM 64
#define LABEL_WIDTH 8

static const char *const side_keys[] = {"before", "after"};

/* ---- JSON ---- */

static void write_trend(struct bt_json *json, enum bt_trend trend)
{
    static const char *const names[] = {[BT_TREND_SAME] = "same",
                                        [BT_TREND_UNSURE] = "unsure",
                                        [BT_TREND_GREW] = "grew",
                                        [BT_TREND_SHRANK] = "shrank"};
    bt_json_text(json, "trend", names[trend]);
}

static void write_figure(struct bt_json *json, const char *key,
                         const struct bt_frame_figure *figure)
{
    bt_json_begin_object(json, key);
    bt_json_number(json, "before_ns", round(figure->change.before));
    bt_json_number(json, "after_ns", round(figure->change.after));
    bt_json_number(json, "noise_ns", round(figure->change.noise));
    write_trend(json, figure->trend);
    bt_json_end_object(json);
}

static void write_hitches(struct bt_json *json, const char *key,
                          const struct bt_hitch_change *change)
{
    bt_json_begin_object(json, key);
    if (change->title) {
        bt_json_text(json, "title", change->title);
        bt_json_text(json, "kind", change->kind);
        bt_json_text(json, "function", change->function);
    }
    for (size_t side = 0; side < 2; side++)
        bt_json_integer(json, side_keys[side], (int64_t)change->counts[side]);
    bt_json_integer(json, "excess_before_ns", change->costs[0]);
    bt_json_integer(json, "excess_after_ns", change->costs[1]);
    write_trend(json, change->trend);
    bt_json_end_object(json);
}

void bt_frame_diff_write_json(struct bt_json *json, const struct bt_frame_diff *frames,
                              const struct bt_diff_summary *summary)
{
    if (!frames->exists) {
        bt_json_null(json, "frames");
        return;
    }
    bt_json_begin_object(json, "frames");
    bt_json_boolean(json, "busy", frames->is_busy);
    bt_json_text(json, "outcome", bt_outcome_names[summary->outcome]);
    bt_json_text(json, "headline", summary->headline);
    bt_json_boolean(json, "load_differs", frames->load_differs);
    for (size_t side = 0; side < 2; side++)
        bt_json_integer(json, side_keys[side], (int64_t)frames->sides[side].durations.count);
    bt_json_integer(json, "length_before_ns", frames->sides[0].length);
    bt_json_integer(json, "length_after_ns", frames->sides[1].length);
    write_figure(json, "median", &frames->median);
    write_figure(json, "p99", &frames->p99);
    write_figure(json, "worst", &frames->worst);
    write_hitches(json, "hitches", &frames->hitches);
    bt_json_begin_array(json, "causes");
    bt_array_for_each(cause, &frames->causes)
        write_hitches(json, NULL, cause);
    bt_json_end_array(json);
    bt_json_end_object(json);
}

/* ---- Text ---- */

/* Each label begins at its tick, and one that would touch the last is left out. */
static void print_axis(const struct bt_histogram *histogram)
{
    BT_AUTO_BUFFER axis = {0};
    size_t width = 0;
    for (double tick = 0; (tick = bt_histogram_next_tick(histogram, tick)) > 0;) {
        size_t column = (size_t)(bt_histogram_place(histogram, tick) * (double)histogram->bins);
        struct bt_shown label = bt_show_tick(tick);
        size_t end = column + 1 + bt_text_width(label.text);
        if ((width && column <= width) || LABEL_WIDTH + end > bt_terminal_width())
            continue;
        bt_buffer_add_format(&axis, "%*s└%s", (int)(column - width), "", label.text);
        width = end;
    }
    printf("%*s%s%s%s\n", LABEL_WIDTH, "", bt_style(stdout, BT_STYLE_DIM), bt_buffer_text(&axis),
           bt_style(stdout, BT_STYLE_PLAIN));
}

static void print_histogram(const struct bt_frame_diff *frames)
{
    static const char *const bars[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t room = BT_MAX(bt_terminal_width(), LABEL_WIDTH) - LABEL_WIDTH;
    struct bt_histogram histogram;
    bt_histogram_init(&histogram, frames, BT_MIN(room, WIDEST_HISTOGRAM));
    for (size_t side = 0; side < 2; side++) {
        size_t end = histogram.bins;
        while (end && !histogram.counts[side][end - 1])
            end--;
        printf("%-*s", LABEL_WIDTH, side ? "After" : "Before");
        for (size_t bin = 0; bin < end; bin++)
            fputs(bars[(size_t)ceil(histogram.heights[side][bin] * 8)], stdout);
        putchar('\n');
    }
    print_axis(&histogram);
}

static void add_figures(struct bt_grid *grid, const struct bt_summary_row *row)
{
    bt_grid_add_text(grid, row->figures[0].text);
    bt_grid_add_text(grid, row->figures[1].text);
    bt_grid_add_text(grid, row->change.text);
    bt_grid_set_style(grid, row->trend == BT_TREND_GREW     ? BT_STYLE_RED
                            : row->trend == BT_TREND_SHRANK ? BT_STYLE_GREEN
                                                            : BT_STYLE_DIM);
}

static void print_figures(const bt_summary_rows *rows)
{
    static const struct bt_grid_column columns[] = {
        {.title = ""},
        {"Before", .is_number = true},
        {"After", .is_number = true},
        {.title = "Change"},
        {"", .drop_rank = 1, .style = BT_STYLE_DIM},
    };
    BT_AUTO_GRID grid = {.columns = columns, .column_count = BT_COUNT_OF(columns)};
    bt_array_for_each(row, rows) {
        bt_grid_add_text(&grid, row->title);
        add_figures(&grid, row);
        bt_grid_add_text(&grid, row->doubt);
    }
    bt_grid_print(&grid);
}

static void print_causes(const bt_summary_rows *rows, size_t limit)
{
    static const struct bt_grid_column columns[] = {
        {"Before", .is_number = true},
        {"After", .is_number = true},
        {.title = "Change"},
        {"Cause of hitches", .least_width = 28},
    };
    BT_AUTO_GRID grid = {.columns = columns, .column_count = BT_COUNT_OF(columns)};
    for (size_t i = 0; i < rows->count && i < limit; i++) {
        add_figures(&grid, &rows->items[i]);
        bt_grid_add_text(&grid, rows->items[i].title);
    }
    bt_grid_print(&grid);
    bt_print_omitted(rows->count, limit);
}

void bt_frame_diff_print(const struct bt_frame_diff *frames, const struct bt_diff_summary *summary,
                         size_t limit)
{
    if (!frames->exists)
        return;
    fputs(bt_style(stdout, BT_STYLE_BOLD), stdout);
    bt_print_wrapped(stdout, summary->headline, 0, bt_terminal_width());
    printf("%s\n", bt_style(stdout, BT_STYLE_PLAIN));
    print_histogram(frames);
    putchar('\n');
    print_figures(&summary->figures);
    putchar('\n');
    if (summary->causes.count) {
        print_causes(&summary->causes, limit);
        putchar('\n');
    }
}

/* ---- Markdown ---- */

static void print_markdown_table(const char *title, const bt_summary_rows *rows,
                                 bt_name_quoter *quote, size_t limit)
{
    printf("| %s | Before | After | Change |\n|---|--:|--:|---|\n", title);
    for (size_t i = 0; i < rows->count && i < limit; i++) {
        const struct bt_summary_row *row = &rows->items[i];
        BT_AUTO_FREE char *name = quote(row->title);
        printf("| %s | %s | %s | %s%s%s |\n", name, row->figures[0].text, row->figures[1].text,
               row->change.text, *row->doubt ? " " : "", row->doubt);
    }
    if (rows->count > limit)
        printf("\nSmaller causes that are not shown: %s.\n",
               bt_show_count(rows->count - limit).text);
    putchar('\n');
}

void bt_frame_diff_print_markdown(const struct bt_diff_summary *summary, bt_name_quoter *quote,
                                  size_t limit)
{
    if (!summary->headline)
        return;
    printf("%s.\n\n", summary->headline);
    print_markdown_table("", &summary->figures, bt_copy_text, SIZE_MAX);
    if (summary->causes.count)
        print_markdown_table("Cause of hitches", &summary->causes, quote, limit);
}
