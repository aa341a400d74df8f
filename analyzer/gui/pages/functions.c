/* The function table. */
#include "analyzer/gui/pages/page.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/model/unnamed.h"
#include "common/base/paths.h"
#include "common/symbols/advice.h"

/* Percentiles read every zone. Of more than these, they are filled in after the rest is shown. */
#define MOST_ZONES_TIMED_AT_ONCE 500000

#define FIRST_SORTED_BY 2
#define RATIO_COLUMN(ratio)                                                                        \
    {                                                                                              \
        ratio, .characters = (ratio) == bt_ratio_columns ? 6 : 12                                  \
    }

static const struct bt_table_column columns[] = {
    {&bt_name_column, .characters = 24},
    {&bt_total_column, .characters = 16},
    [FIRST_SORTED_BY] = {&bt_self_column, .characters = 16},
    BT_EACH_RATIO(RATIO_COLUMN),
    {&bt_calls_column, .characters = 7},
    {&bt_per_call_column, .characters = 11},
    {&bt_minimum_column, .characters = 8},
    {&bt_median_column, .characters = 8},
    {&bt_p99_column, .characters = 8},
    {&bt_maximum_column, .characters = 8},
    {&bt_owner_pid_column, .characters = 8},
    {&bt_owner_tid_column, .characters = 8},
    {&bt_brief_command_column, .characters = 48},
    {&bt_offset_column, .characters = 10},
    {&bt_location_column, .characters = 12},
    {&bt_binary_column, .characters = 15},
    {&bt_samples_column, .characters = 8},
    {0},
};

struct functions_answer {
    bt_costs costs;
    uint32_t blamed;                       /* a function, or BT_FUNCTION_UNKNOWN */
    bool is_filled[G_N_ELEMENTS(columns)]; /* by column: some row has something in it */
    char *advice;                          /* on getting names; NULL when there are enough */
};

struct functions_widgets {
    BtTableView *table;
    GtkWidget *notice;
};

static const bt_costs *costs_of(const BtPage *page)
{
    return &((const struct functions_answer *)page->answer)->costs;
}

static bool names_functions(const BtPage *page)
{
    enum bt_grouping grouping = page->question->grouping;
    return grouping == BT_BY_FUNCTION || grouping == BT_BY_LINE || grouping == BT_BY_ADDRESS;
}

static bool is_blamed(const BtPage *page, uint32_t function)
{
    return function != BT_FUNCTION_UNKNOWN &&
           function == ((const struct functions_answer *)page->answer)->blamed;
}

static void fill(void *owner, size_t row, size_t column, struct bt_cell *cell)
{
    const BtPage *page = owner;
    const struct bt_profile *profile = page->question->profile;
    const struct bt_cost *cost = &costs_of(page)->items[row];
    const struct bt_report_column *shown = columns[column].column;
    if (shown->kind == BT_VALUE_NAME && shown != &bt_name_column)
        *cell = (struct bt_cell){.text = shown->read(profile->capture, cost).text,
                                 .tooltip = cost->command};
    else if (shown == &bt_name_column && bt_grouping_is_by_owner(page->question->grouping))
        *cell = (struct bt_cell){.text = cost->name, .tooltip = cost->command};
    else if (shown == &bt_name_column && !names_functions(page))
        *cell = (struct bt_cell){.text = bt_path_name(cost->name), .tooltip = cost->name};
    else
        bt_cell_read_function(cell, shown, profile, cost, profile->total);
    if (shown == &bt_name_column && page->question->grouping == BT_BY_FUNCTION)
        cell->is_bold = is_blamed(page, cost->function);
    cell->is_blamed = cell->is_bold && page->scope->revealed.is_blamed;
    if (shown == &bt_calls_column && !cost->has_calls)
        cell->tooltip = "Samples do not count calls. Zones, -finstrument-functions and -pg do.";
}

static void point_at(void *owner, size_t row, unsigned wanted)
{
    BtPage *page = owner;
    const struct bt_cost *cost = &costs_of(page)->items[row];
    enum bt_grouping grouping = page->question->grouping;
    struct bt_place place = {names_functions(page), cost->function, NULL, 0};
    if (grouping != BT_BY_FUNCTION && *cost->file) {
        place.file = cost->file;
        place.line = grouping == BT_BY_FILE ? 0 : cost->line;
    }
    if (grouping == BT_BY_FILE && wanted && wanted != BT_WANTS_TIMING)
        wanted = BT_WANTS_SOURCE;
    if (place.has_function || place.file)
        bt_scope_point_at(page->scope, place, wanted);
}

static void add_to_menu(void *owner, size_t row, GMenu *menu, const char *action)
{
    const BtPage *page = owner;
    bt_function_menu_add(menu, page->scope, costs_of(page)->items[row].function, action);
}

static GtkWidget *build(BtPage *page)
{
    static const struct bt_table_type type = {
        "function-table", columns,          fill,        true, FIRST_SORTED_BY,
        point_at,         BT_WANTS_CALLERS, add_to_menu,
    };
    struct functions_widgets *widgets = page->widgets;
    GtkWidget *column = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
    widgets->table = bt_table_view_new(&type, page);
    bt_pack(column, GTK_WIDGET(widgets->table));
    widgets->notice = bt_pack(column, bt_notice_new());
    gtk_widget_set_name(widgets->notice, "names-advice");
    return column;
}

static bool is_draft(const struct bt_question *question)
{
    uint64_t zones = 0;
    bt_array_for_each(path, &question->profile->paths)
        zones += path->calls;
    return !question->is_repeated && question->grouping == BT_BY_FUNCTION &&
           zones > MOST_ZONES_TIMED_AT_ONCE;
}

static void find_filled_columns(const struct bt_capture *capture, struct functions_answer *answer)
{
    for (size_t i = 0; columns[i].column; i++) {
        for (size_t row = 0; row < answer->costs.count && !answer->is_filled[i]; row++)
            answer->is_filled[i] =
                bt_column_is_filled(columns[i].column, capture, &answer->costs.items[row]);
    }
}

static bool compute(const struct bt_question *question, void *data,
                    const struct bt_progress *progress, struct bt_error *error)
{
    struct functions_answer *answer = data;
    uint32_t unnamed = bt_most_unnamed_binary(question->profile);
    if (unnamed)
        answer->advice =
            bt_advise_on_names(question->profile->capture, unnamed, "add its debug file");
    bt_costs_compute(question->profile, question->grouping, &answer->costs);
    if (!bt_costs_add_ratios(question->profile, question->grouping, &answer->costs, progress,
                             error))
        return false;
    if (question->grouping == BT_BY_FUNCTION && !is_draft(question) &&
        !bt_costs_add_durations(question->profile, &answer->costs, progress, error))
        return false;
    BT_AUTO_FOLDING folding;
    bt_folding_init(&folding, question->profile->capture, &question->profile->selection);
    answer->blamed = bt_blamed_function(&folding, &question->revealed);
    find_filled_columns(question->profile->capture, answer);
    return true;
}

static void clear(void *data)
{
    struct functions_answer *answer = data;
    bt_costs_deinit(&answer->costs);
    free(answer->advice);
}

static bool is_worth_showing(const BtPage *page, size_t index)
{
    const struct bt_report_column *column = columns[index].column;
    const struct bt_question *question = page->question;
    enum bt_call_source calls = question->profile->call_source;
    if (column == &bt_total_column)
        return !bt_grouping_is_by_owner(question->grouping);
    if (index <= FIRST_SORTED_BY)
        return true;
    /* A draft has yet to fill these. */
    if (column->kind == BT_VALUE_DURATION && is_draft(question))
        return true;
    if (column == &bt_per_call_column)
        return calls == BT_CALLS_FROM_ARCS;
    /* The name says the same. */
    if ((column == &bt_location_column && question->grouping == BT_BY_FILE) ||
        (column == &bt_binary_column && question->grouping == BT_BY_BINARY))
        return false;
    return ((const struct functions_answer *)page->answer)->is_filled[index];
}

static void show_advice(BtPage *page)
{
    GtkWidget *notice = ((struct functions_widgets *)page->widgets)->notice;
    const char *advice = ((const struct functions_answer *)page->answer)->advice;
    if (!advice) {
        bt_page_note_upper_bounds(page, notice);
        return;
    }
    g_autofree char *sentence = bt_sentence(advice);
    bt_notice_show(notice, BT_NOTICE_WARNING, "%s", sentence);
    bt_notice_offer(notice, "Add Names…", "win.add-names", NULL);
}

static void show(BtPage *page, unsigned changes)
{
    BtTableView *table = ((struct functions_widgets *)page->widgets)->table;
    const bt_costs *costs = costs_of(page);
    if (changes & (BT_CHANGED_PROFILE | BT_CHANGED_FILTER | BT_CHANGED_UNIT)) {
        show_advice(page);
        for (size_t i = 0; columns[i].column; i++)
            bt_table_view_show_column(table, columns[i].column, is_worth_showing(page, i));
        bt_table_view_set_rows(table, bt_page_rows(page, costs->count));
    }
    struct bt_place place = page->scope->place;
    if (page->question->grouping != BT_BY_FUNCTION || !place.has_function)
        return;
    size_t row = 0;
    while (row < costs->count && costs->items[row].function != place.function)
        row++;
    bool reveals = changes & BT_CHANGED_PROFILE && is_blamed(page, place.function);
    bt_table_view_select(table, row, reveals || changes == BT_CHANGED_PLACE);
}

const struct bt_page_type bt_functions_page = {
    .title = "Functions",
    .asks_on = BT_CHANGED_GROUPING,
    .shows_on = BT_CHANGED_FILTER | BT_CHANGED_UNIT | BT_CHANGED_PLACE,
    .answer_size = sizeof(struct functions_answer),
    .widgets_size = sizeof(struct functions_widgets),
    .build = build,
    .compute = compute,
    .is_draft = is_draft,
    .clear = clear,
    .show = show,
};
