/* The function table. */
#include "analyzer/gui/pages/page.h"
#include "common/base/paths.h"

/* Percentiles read every zone. Of more than these, they are filled in after the rest is shown. */
#define MOST_ZONES_TIMED_AT_ONCE 500000

enum {
    NAME,
    DEEP,
    SHALLOW,
    COUNT,
    PER_CALL,
    MINIMUM,
    MEDIAN,
    P99,
    MAXIMUM,
    LOCATION,
    BINARY,
    SAMPLES,
};

static const struct bt_table_column columns[] = {
    [NAME] = {"Name", 24, BT_OF_LONG_TEXT},
    [DEEP] = {"Deep Time", 16, BT_OF_FIGURES},
    [SHALLOW] = {"Shallow Time", 16, BT_OF_FIGURES},
    [COUNT] = {"Count", 7, BT_OF_FIGURES},
    [PER_CALL] = {"Time per Call", 11, BT_OF_FIGURES},
    [MINIMUM] = {"Minimum", 8, BT_OF_FIGURES},
    [MEDIAN] = {"Median", 8, BT_OF_FIGURES},
    [P99] = {"99th", 8, BT_OF_FIGURES},
    [MAXIMUM] = {"Maximum", 8, BT_OF_FIGURES},
    [LOCATION] = {"Location", 12, BT_OF_LONG_TEXT},
    [BINARY] = {"Binary", 15, BT_OF_TEXT},
    [SAMPLES] = {"Samples", 8, BT_OF_FIGURES},
    {0},
};

struct widgets {
    BtTableView *table;
};

static bool names_functions(const BtPage *page)
{
    return page->question->grouping == BT_BY_FUNCTION || page->question->grouping == BT_BY_LINE;
}

static void fill(void *owner, size_t row, size_t column, struct bt_cell *cell)
{
    const BtPage *page = owner;
    const struct bt_profile *profile = page->question->profile;
    const struct bt_cost *cost = &((const bt_costs *)page->answer)->items[row];
    const struct bt_spread *spread = &cost->durations;
    const int64_t durations[] = {spread->minimum, spread->median, spread->p99, spread->maximum};
    switch (column) {
    case NAME:
        if (names_functions(page))
            bt_cell_set_function(cell, profile, cost->function, cost->flags);
        else
            *cell = (struct bt_cell){.text = bt_path_name(cost->name), .tooltip = cost->name};
        break;
    case DEEP:
    case SHALLOW:
        bt_cell_set_weight(cell, column == DEEP ? cost->total : cost->self, profile->total);
        break;
    case COUNT:
        bt_cell_set_figure(cell, BT_FIGURE_COUNT, (double)cost->calls, cost->has_calls);
        if (!cost->has_calls)
            cell->tooltip = "Samples do not count calls. Zones, -finstrument-functions and -pg do.";
        break;
    case PER_CALL:
        bt_cell_set_figure(cell, BT_FIGURE_WEIGHT, cost->total / (double)MAX(cost->calls, 1),
                           cost->has_calls && cost->calls && cost->total > 0);
        cell->tooltip = "Deep time divided by the count";
        break;
    case LOCATION:
        bt_cell_set_path(cell, cost->file, cost->line);
        break;
    case BINARY:
        bt_cell_set_path(cell, cost->binary, 0);
        break;
    case SAMPLES:
        bt_cell_set_figure(cell, BT_FIGURE_COUNT, (double)cost->samples, cost->samples);
        break;
    default:
        bt_cell_set_figure(cell, BT_FIGURE_DURATION, (double)durations[column - MINIMUM],
                           spread->count);
    }
}

static void point_at(void *owner, size_t row, unsigned wanted)
{
    BtPage *page = owner;
    const struct bt_cost *cost = &((const bt_costs *)page->answer)->items[row];
    enum bt_grouping grouping = page->question->grouping;
    struct bt_place place = {names_functions(page), cost->function, NULL, 0};
    if (grouping != BT_BY_FUNCTION && *cost->file) {
        place.file = cost->file;
        place.line = grouping == BT_BY_LINE ? cost->line : 0;
    }
    if (grouping == BT_BY_FILE && wanted)
        wanted = BT_WANTS_SOURCE;
    if (place.has_function || place.file)
        bt_scope_point_at(page->scope, place, wanted);
}

static GtkWidget *build(BtPage *page)
{
    static const struct bt_table_type type = {
        "function-table", columns, fill, true, SHALLOW, point_at, BT_WANTS_CALLERS,
    };
    struct widgets *widgets = page->widgets;
    widgets->table = bt_table_view_new(&type, page);
    return GTK_WIDGET(widgets->table);
}

static bool is_draft(const struct bt_question *question)
{
    uint64_t zones = 0;
    bt_array_for_each(path, &question->profile->paths)
        zones += path->calls;
    return !question->is_repeated && question->grouping == BT_BY_FUNCTION &&
           zones > MOST_ZONES_TIMED_AT_ONCE;
}

static bool compute(const struct bt_question *question, void *answer,
                    const struct bt_progress *progress, struct bt_error *error)
{
    bt_costs_compute(question->profile, question->grouping, answer);
    return question->grouping != BT_BY_FUNCTION || is_draft(question) ||
           bt_costs_add_durations(question->profile, answer, progress, error);
}

static void clear(void *answer)
{
    bt_costs_deinit(answer);
}

static void choose_columns(BtPage *page, BtTableView *table)
{
    enum bt_call_source calls = page->question->profile->call_source;
    bool has_spread = calls == BT_CALLS_FROM_ZONES && page->question->grouping == BT_BY_FUNCTION;
    bt_table_view_set_title(table, DEEP, bt_page_deep_title(page));
    bt_table_view_set_title(table, SHALLOW, bt_page_shallow_title(page));
    bt_table_view_set_title(table, PER_CALL,
                            calls == BT_CALLS_FROM_ARCS ? columns[PER_CALL].title : NULL);
    for (size_t column = MINIMUM; column <= MAXIMUM; column++)
        bt_table_view_set_title(table, column, has_spread ? columns[column].title : NULL);

    /* Those columns need the room of the ones that zones leave empty. */
    bool has_binaries = false;
    bt_array_for_each(cost, (const bt_costs *)page->answer)
        has_binaries |= *cost->binary != '\0';
    bt_table_view_set_title(table, BINARY,
                            has_binaries || !has_spread ? columns[BINARY].title : NULL);
    bt_table_view_set_title(table, SAMPLES, has_spread ? NULL : columns[SAMPLES].title);
}

static void show(BtPage *page, unsigned changes)
{
    BtTableView *table = ((struct widgets *)page->widgets)->table;
    const bt_costs *costs = page->answer;
    if (changes & (BT_CHANGED_PROFILE | BT_CHANGED_FILTER | BT_CHANGED_UNIT)) {
        choose_columns(page, table);
        bt_table_view_set_rows(table, bt_page_rows(page, costs->count));
    }
    struct bt_place place = page->scope->place;
    if (page->question->grouping != BT_BY_FUNCTION || !place.has_function)
        return;
    size_t row = 0;
    while (row < costs->count && costs->items[row].function != place.function)
        row++;
    bt_table_view_select(table, row, changes == BT_CHANGED_PLACE);
}

const struct bt_page_type bt_functions_page = {
    .title = "Functions",
    .asks_on = BT_CHANGED_GROUPING,
    .shows_on = BT_CHANGED_FILTER | BT_CHANGED_UNIT | BT_CHANGED_PLACE,
    .answer_size = sizeof(bt_costs),
    .widgets_size = sizeof(struct widgets),
    .build = build,
    .compute = compute,
    .is_draft = is_draft,
    .clear = clear,
    .show = show,
};
