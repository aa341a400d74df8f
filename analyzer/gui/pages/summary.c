/* What was recorded, where, and with what gaps; and what each thread did with its time. */
#include "analyzer/gui/pages/page.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/model/overview.h"

#define MOST_WARNINGS 100

#define FIRST_SORTED_BY 2

static const struct bt_table_column columns[] = {
    {&bt_thread_column, .characters = 10},
    {&bt_tid_column, .characters = 6},
    [FIRST_SORTED_BY] = {&bt_running_column, .characters = 8},
    {&bt_preempted_column, .characters = 8},
    {&bt_blocked_column, .characters = 7},
    {&bt_switches_column, .characters = 7},
    {0},
};

struct summary_widgets {
    GtkWidget *facts; /* a scrolled window */
    BtTableView *threads;
};

static void fill(void *owner, size_t row, size_t column, struct bt_cell *cell)
{
    const BtPage *page = owner;
    const struct bt_thread_times *times = &((struct bt_overview *)page->answer)->threads.items[row];
    const struct bt_capture *capture = page->scope->capture;
    const struct bt_report_column *shown = columns[column].column;
    if (shown == &bt_thread_column && !bt_thread_at(capture, times->thread)->name)
        shown = &bt_process_column;
    bt_cell_read(cell, shown, capture, times, 0);
    if (shown->kind == BT_VALUE_NAME && times->is_estimated)
        cell->note = "estimated";
    if (shown == &bt_switches_column && !times->has_states)
        bt_cell_set_figure(cell, BT_FIGURE_COUNT, 0, false);
}

static GtkWidget *build(BtPage *page)
{
    static const struct bt_table_type type = {
        .name = "threads", .columns = columns, .fill = fill, true, FIRST_SORTED_BY};
    struct summary_widgets *widgets = page->widgets;
    GtkWidget *row = g_object_new(GTK_TYPE_BOX, "homogeneous", TRUE, NULL);
    widgets->facts = bt_pack(row, g_object_new(GTK_TYPE_SCROLLED_WINDOW, "name", "summary",
                                               "hscrollbar-policy", GTK_POLICY_NEVER, NULL));
    widgets->threads = bt_table_view_new(&type, page);
    bt_pack(row, GTK_WIDGET(widgets->threads));
    return row;
}

static bool compute(const struct bt_question *question, void *answer,
                    const struct bt_progress *progress, struct bt_error *error)
{
    const struct bt_profile *profile = question->profile;
    return bt_overview_init(answer, profile->capture, &profile->selection, progress, error);
}

static void clear(void *answer)
{
    bt_overview_deinit(answer);
}

static GtkWidget *new_facts(const struct bt_overview *overview,
                            const struct bt_selection *selection)
{
    GtkGrid *grid = g_object_new(GTK_TYPE_GRID, "column-spacing", 14, "row-spacing", 3, NULL);
    gtk_widget_add_css_class(GTK_WIDGET(grid), "facts");
    int row = 0;
    for (size_t i = 0; i < MIN(overview->warnings.count, MOST_WARNINGS); i++) {
        g_autofree char *sentence = bt_sentence(overview->warnings.items[i]);
        GtkWidget *notice = bt_notice_new();
        bt_notice_show(notice, BT_NOTICE_WARNING, "%s", sentence);
        gtk_grid_attach(grid, notice, 0, row++, 2, 1);
    }
    if (selection->range.to != BT_ALL_TIME.to || selection->threads.count)
        gtk_grid_attach(
            grid,
            bt_paragraph_new("These figures are the selection's. Esc gives the whole capture's.",
                             "heading"),
            0, row++, 2, 1);
    bt_array_for_each(fact, &overview->facts) {
        GtkWidget *label = bt_label_new(fact->label, "dim-label");
        GtkWidget *value = bt_paragraph_new(fact->value, NULL);
        g_object_set(label, "xalign", 1.0, "yalign", 0.0, NULL);
        g_object_set(value, "selectable", TRUE, "hexpand", TRUE, NULL);
        gtk_grid_attach(grid, label, 0, row, 1, 1);
        gtk_grid_attach(grid, value, 1, row++, 1, 1);
    }
    return GTK_WIDGET(grid);
}

static void show(BtPage *page, unsigned changes)
{
    struct summary_widgets *widgets = page->widgets;
    const struct bt_overview *overview = page->answer;
    if (changes & BT_CHANGED_PROFILE) {
        bt_release_focus(widgets->facts);
        gtk_scrolled_window_set_child(GTK_SCROLLED_WINDOW(widgets->facts),
                                      new_facts(overview, &page->question->profile->selection));
    }
    bool has_states = false;
    bt_array_for_each(times, &overview->threads)
        has_states |= times->has_states;
    gtk_widget_set_visible(GTK_WIDGET(widgets->threads), has_states);
    bt_table_view_set_rows(widgets->threads, bt_page_rows(page, overview->threads.count));
}

const struct bt_page_type bt_summary_page = {
    .title = "Summary",
    .shows_on = BT_CHANGED_UNIT | BT_CHANGED_FILTER,
    .shows_nothing_too = true,
    .answer_size = sizeof(struct bt_overview),
    .widgets_size = sizeof(struct summary_widgets),
    .build = build,
    .compute = compute,
    .clear = clear,
    .show = show,
};
