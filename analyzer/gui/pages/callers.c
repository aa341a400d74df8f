/* One function between its callers and its callees. Activating either makes it the function. */
#include "analyzer/model/callers.h"
#include "analyzer/gui/pages/page.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/widgets/controls.h"

static const struct bt_table_column columns[][4] = {
    {{&bt_name_column, 14, "Callers"}, {&bt_total_column, 16, NULL}, {&bt_calls_column, 8, NULL}},
    {{&bt_name_column, 14, "Callees"}, {&bt_total_column, 16, NULL}, {&bt_calls_column, 8, NULL}},
};

struct callers_answer {
    uint32_t function;
    struct bt_callers calls;
};

struct edge_table {
    BtPage *page;
    BtTableView *table;
    const bt_edges *edges;
};

struct callers_widgets {
    GtkWidget *name;
    GtkWidget *figures;
    struct edge_table sides[2];
};

static void fill(void *owner, size_t row, size_t column, struct bt_cell *cell)
{
    const struct edge_table *side = owner;
    const struct bt_edge *edge = &side->edges->items[row];
    const struct callers_answer *answer = side->page->answer;
    const struct bt_profile *profile = side->page->question->profile;
    struct bt_cost cost =
        bt_cost_of_function(profile->capture, edge->function, edge->weight, edge->calls);
    bt_cell_read_function(cell, columns[0][column].column, profile, &cost, answer->calls.total);
}

static void point_at(void *owner, size_t row, unsigned wanted)
{
    const struct edge_table *side = owner;
    if (wanted)
        bt_scope_point_at(side->page->scope, bt_place_of_function(side->edges->items[row].function),
                          wanted);
}

static void add_to_menu(void *owner, size_t row, GMenu *menu, const char *action)
{
    const struct edge_table *side = owner;
    bt_function_menu_add(menu, side->page->scope, side->edges->items[row].function, action);
}

static GtkWidget *build(BtPage *page)
{
    static const struct bt_table_type types[] = {
        {"callers", columns[0], fill, true, 1, point_at, BT_WANTS_CALLERS, add_to_menu},
        {"callees", columns[1], fill, true, 1, point_at, BT_WANTS_CALLERS, add_to_menu},
    };
    struct callers_widgets *widgets = page->widgets;
    GtkWidget *column = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
    GtkWidget *heading = bt_pack(column, bt_page_heading_new(&widgets->name, &widgets->figures));
    gtk_widget_set_name(heading, "callers-heading");
    GtkWidget *row = bt_pack(column, gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 0));
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        struct edge_table *side = &widgets->sides[i];
        side->page = page;
        side->table = bt_table_view_new(&types[i], side);
        if (i)
            bt_pack(row, gtk_separator_new(GTK_ORIENTATION_VERTICAL));
        bt_pack(row, GTK_WIDGET(side->table));
    }
    return column;
}

static uint32_t hottest_function(const struct bt_profile *profile)
{
    BT_AUTO_COSTS costs = {0};
    bt_costs_compute(profile, BT_BY_FUNCTION, &costs);
    bt_array_for_each(cost, &costs) {
        if (bt_function_has_row(cost->function) || bt_function_is_binary(cost->function))
            return cost->function;
    }
    return BT_FUNCTION_UNKNOWN;
}

static bool compute(const struct bt_question *question, void *data,
                    G_GNUC_UNUSED const struct bt_progress *progress,
                    G_GNUC_UNUSED struct bt_error *error)
{
    struct callers_answer *answer = data;
    answer->function = question->place.has_function ? question->place.function
                                                    : hottest_function(question->profile);
    bt_callers_init(&answer->calls, question->profile, answer->function);
    return true;
}

static void clear(void *answer)
{
    bt_callers_deinit(&((struct callers_answer *)answer)->calls);
}

static void show(BtPage *page, G_GNUC_UNUSED unsigned changes)
{
    struct callers_widgets *widgets = page->widgets;
    const struct callers_answer *answer = page->answer;
    const struct bt_callers *calls = &answer->calls;
    struct bt_notation notation = bt_page_rows(page, 0).notation;
    bt_label_show(widgets->name, bt_function_name(notation.capture, answer->function));
    g_autofree char *figures = g_strdup_printf(
        "%s deep, %s shallow", bt_show_figure(&notation, BT_FIGURE_WEIGHT, calls->total).text,
        bt_show_figure(&notation, BT_FIGURE_WEIGHT, calls->self).text);
    bool occurs = calls->total != 0 || calls->callers.count || calls->callees.count;
    bt_label_show(widgets->figures, occurs ? figures : "does not occur in the selection");

    widgets->sides[0].edges = &calls->callers;
    widgets->sides[1].edges = &calls->callees;
    for (size_t i = 0; i < G_N_ELEMENTS(widgets->sides); i++) {
        struct edge_table *side = &widgets->sides[i];
        bt_table_view_show_column(side->table, &bt_calls_column,
                                  page->question->profile->call_source);
        struct bt_table_rows rows = bt_page_rows(page, side->edges->count);
        rows.filter = NULL;
        bt_table_view_set_rows(side->table, rows);
    }
}

const struct bt_page_type bt_callers_page = {
    .title = "Callers",
    .asks_on = BT_CHANGED_PLACE,
    .shows_on = BT_CHANGED_UNIT,
    .answer_size = sizeof(struct callers_answer),
    .widgets_size = sizeof(struct callers_widgets),
    .build = build,
    .compute = compute,
    .clear = clear,
    .show = show,
};
