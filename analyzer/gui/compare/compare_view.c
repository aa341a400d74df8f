#include "analyzer/gui/compare/compare_view.h"

#include "analyzer/gui/compare/frames_panel.h"
#include "analyzer/gui/support/job.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/views/folding_choice.h"
#include "analyzer/gui/views/selection_bar.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/gui/widgets/flame_graph.h"
#include "analyzer/gui/widgets/table_view.h"

#include <math.h>

#define FIRST_SORTED_BY 3

static const struct bt_table_column columns[] = {
    {&bt_changed_name_column, .characters = 30},
    {&bt_before_column, .characters = 9},
    {&bt_after_column, .characters = 9},
    [FIRST_SORTED_BY] = {&bt_growth_column, .characters = 14},
    {&bt_relative_growth_column, .characters = 9},
    {&bt_total_before_column, .characters = 11},
    {&bt_total_after_column, .characters = 10},
    {&bt_changed_binary_column, .characters = 15},
    {0},
};

#define BT_TYPE_COMPARE_VIEW (bt_compare_view_get_type())
G_DECLARE_FINAL_TYPE(BtCompareView, bt_compare_view, BT, COMPARE_VIEW, GtkWidget)

struct compare_result {
    struct bt_diff diff;
    struct bt_frame_diff frames;
    struct bt_diff_summary summary;
};

struct _BtCompareView {
    GtkWidget parent;
    struct bt_compare_side sides[BT_SIDES];
    const struct bt_capture *first; /* of the side whose ids `metrics` holds */
    bt_ids metrics;                 /* those that both have */
    BtScope *stacks;                /* of one side, for the menu that folds those of both */
    int64_t budget;
    struct bt_gui_job *job;
    struct compare_result result;
    struct bt_notation notation;
    double largest_change;

    GtkWidget *names[BT_SIDES];
    GtkWidget *metric;
    GtkWidget *basis;
    GtkWidget *filter;
    GtkWidget *frames;
    GtkWidget *outcome;
    GtkWidget *notes;
    GtkWidget *hint;
    GtkWidget *results;
    BtTableView *table;
    BtFlameGraph *graph;
};

G_DEFINE_FINAL_TYPE(BtCompareView, bt_compare_view, GTK_TYPE_WIDGET)

/* ---- The table. ---- */

static void fill(void *owner, size_t row, size_t column, struct bt_cell *cell)
{
    const BtCompareView *view = owner;
    bt_cell_read(cell, columns[column].column, NULL, &view->result.diff.changes.items[row],
                 view->largest_change);
}

/* ---- The differential flame graph. ---- */

static struct bt_flame flame_at(void *owner, uint32_t index)
{
    const struct bt_change_node *node = &BT_COMPARE_VIEW(owner)->result.diff.nodes.items[index];
    const char *name = node->name ? node->name : "All";
    return (struct bt_flame){name, node->parent, node->end, node->depth, node->offset, node->width};
}

/* Full colour for what doubled or halved, unless it is too small a part of the whole to trust. */
static GdkRGBA colour_of(void *owner, uint32_t index)
{
    const struct bt_change_node *nodes = BT_COMPARE_VIEW(owner)->result.diff.nodes.items;
    double difference = nodes[index].after - nodes[index].before;
    double scale = fmax(fmax(nodes[index].after, nodes[index].before) / 2, nodes[0].after / 50);
    return bt_colour_between(bt_colour(BT_COLOUR_SAME),
                             bt_colour(difference > 0 ? BT_COLOUR_WORSE : BT_COLOUR_BETTER),
                             scale > 0 ? (float)fmin(fabs(difference) / scale, 1) : 0);
}

static struct bt_shown change_of(void *owner, uint32_t index)
{
    const BtCompareView *view = owner;
    const struct bt_change_node *node = &view->result.diff.nodes.items[index];
    double change = node->after - node->before;
    struct bt_shown shown = {""};
    if (change != 0)
        g_snprintf(shown.text, sizeof shown.text, "%s%s", change > 0 ? "+" : "",
                   bt_show_figure(&view->notation, BT_FIGURE_WEIGHT, change).text);
    return shown;
}

static void add_comparison(const BtCompareView *view, double before, double after, GString *text)
{
    g_string_append_printf(text, "%s → %s",
                           bt_show_figure(&view->notation, BT_FIGURE_WEIGHT, before).text,
                           bt_show_figure(&view->notation, BT_FIGURE_WEIGHT, after).text);
    if (before > 0 && after != before)
        g_string_append_printf(
            text, " (%s%s)", after > before ? "+" : "",
            bt_show_figure(&view->notation, BT_FIGURE_PERCENT, 100 * (after / before - 1)).text);
}

static void describe(void *owner, uint32_t index, GString *lines)
{
    const BtCompareView *view = owner;
    const struct bt_change_node *node = &view->result.diff.nodes.items[index];
    g_string_append(lines, "Deep: ");
    add_comparison(view, node->before, node->after, lines);
    g_string_append(lines, "\nShallow: ");
    add_comparison(view, node->self_before, node->self_after, lines);
}

/* ---- Comparing. ---- */

static void result_deinit(struct compare_result *result)
{
    bt_diff_summary_deinit(&result->summary);
    bt_frame_diff_deinit(&result->frames);
    bt_diff_deinit(&result->diff);
    *result = (struct compare_result){0};
}

struct comparing {
    BtCompareView *view;
    struct bt_compare_side sides[BT_SIDES];
    enum bt_basis basis;
    int64_t budget;
    struct compare_result result;
};

static bool compare(void *data, const struct bt_progress *progress, struct bt_error *error)
{
    struct comparing *job = data;
    struct compare_result *result = &job->result;
    const struct bt_compare_side *first = &job->sides[BT_BEFORE], *second = &job->sides[BT_AFTER];
    BT_AUTO_PROFILE before = {0};
    BT_AUTO_PROFILE after = {0};
    const struct bt_runs sides[] = {{&before, 1, first->instances}, {&after, 1, second->instances}};
    if (!bt_profile_init(&before, first->open->capture, &first->selection, progress, error) ||
        !bt_profile_init(&after, second->open->capture, &second->selection, progress, error) ||
        !bt_diff_init(&result->diff, sides, job->basis, error) ||
        !bt_frame_diff_init(&result->frames, &result->diff, sides, job->budget, progress, error))
        return false;
    bt_diff_summary_init(&result->summary, &result->diff, &result->frames, sides, bt_copy_text);
    return true;
}

static void show_rows(BtCompareView *view, bool are_same)
{
    const char *filter = gtk_editable_get_text(GTK_EDITABLE(view->filter));
    bt_table_view_set_rows(view->table,
                           (struct bt_table_rows){view->result.diff.changes.count,
                                                  .notation = view->notation, filter, are_same});
    bt_flame_graph_set_filter(view->graph, filter);
}

static void on_filter_typed(BtCompareView *view)
{
    show_rows(view, true);
}

static void add_sentences(GString *text, const bt_texts *lines, size_t first)
{
    for (size_t i = first; i < lines->count; i++) {
        g_autofree char *sentence = bt_sentence(lines->items[i]);
        g_string_append_printf(text, "%s%s", text->len ? " " : "", sentence);
    }
}

static void show_outcome(BtCompareView *view)
{
    const struct compare_result *result = &view->result;
    const bt_texts *totals = &result->summary.totals;
    g_autofree char *outcome = totals->count ? bt_sentence(totals->items[0]) : NULL;
    bt_label_show(view->outcome, outcome);
    gtk_widget_set_css_classes(view->outcome,
                               (const char *[]){result->frames.exists ? NULL : "heading", NULL});
    g_autoptr(GString) notes = g_string_new(NULL);
    add_sentences(notes, totals, 1);
    add_sentences(notes, &result->frames.notes, 0);
    add_sentences(notes, &result->diff.notes, 0);
    bt_label_show(view->notes, notes->str);
    gtk_widget_set_visible(view->notes, notes->len > 0);
    bt_frames_panel_update(view->frames);
}

static void take_diff(void *data, const struct bt_error *error)
{
    struct comparing *job = data;
    BtCompareView *view = job->view;
    result_deinit(&view->result);
    const struct bt_diff *diff = &view->result.diff;
    if (error) {
        g_autofree char *sentence = bt_sentence(error->message);
        bt_hint_set(view->hint, "These cannot be compared so", sentence);
    } else {
        view->result = job->result;
        job->result = (struct compare_result){0};
        const struct bt_compare_side *after = &job->sides[BT_AFTER];
        view->notation = (struct bt_notation){after->open->capture, after->selection.metric, 0,
                                              diff->basis == BT_BASIS_SHARE};
        const struct bt_change *largest = diff->changes.items;
        view->largest_change = diff->changes.count ? fabs(largest->after - largest->before) : 0;
    }
    /* Only now, so that the names never stand over the figures of the other order. */
    for (size_t side = 0; side < BT_SIDES; side++) {
        BT_AUTO_FREE char *title = bt_compare_side_title(&job->sides[side]);
        bt_label_show(view->names[side], title);
    }
    show_outcome(view);
    bt_flame_graph_set_nodes(view->graph, diff->nodes.count);
    show_rows(view, false);
    gtk_widget_set_visible(view->hint, error != NULL);
    gtk_widget_set_visible(view->results, !error);
}

static void destroy_comparing(void *data)
{
    struct comparing *job = data;
    result_deinit(&job->result);
    for (size_t side = 0; side < BT_SIDES; side++)
        bt_compare_side_deinit(&job->sides[side]);
    free(job);
}

static void start_comparing(BtCompareView *view)
{
    static const struct bt_gui_job_type type = {
        .work = compare, .finish = take_diff, .destroy = destroy_comparing};
    struct comparing *job = bt_new(struct comparing);
    job->view = view;
    job->budget = view->budget;
    job->basis = gtk_drop_down_get_selected(GTK_DROP_DOWN(view->basis));
    guint choice = gtk_drop_down_get_selected(GTK_DROP_DOWN(view->metric));
    for (size_t side = 0; side < BT_SIDES; side++) {
        bt_compare_side_copy(&job->sides[side], &view->sides[side]);
        bt_selection_copy_folding(&job->sides[side].selection, &view->stacks->selection);
        if (choice < view->metrics.count)
            job->sides[side].selection.metric =
                bt_metric_find(view->sides[side].open->capture,
                               bt_metric_name(view->first, view->metrics.items[choice]));
    }
    bt_gui_job_start(&view->job, &type, job);
}

static void on_stacks_changed(BtCompareView *view, unsigned changes)
{
    if (changes & BT_CHANGED_FOLDING)
        start_comparing(view);
}

static void swap_sides(BtCompareView *view)
{
    struct bt_compare_side before = view->sides[BT_BEFORE];
    view->sides[BT_BEFORE] = view->sides[BT_AFTER];
    view->sides[BT_AFTER] = before;
    start_comparing(view);
}

/* ---- Construction. ---- */

/* That of After comes first, if both have it. */
static void list_shared_metrics(BtCompareView *view)
{
    const struct bt_capture *before = view->sides[BT_BEFORE].open->capture;
    const struct bt_capture *after = view->sides[BT_AFTER].open->capture;
    struct bt_selection *of_before = &view->sides[BT_BEFORE].selection;
    bt_diff_match_metrics(before, of_before, after, &view->sides[BT_AFTER].selection);
    bt_ids all = {0};
    bt_array_push(&all, of_before->metric);
    bt_metrics_list_choices(before, &all);
    bt_array_for_each(metric, &all) {
        bool is_repeat = metric > all.items && *metric == of_before->metric;
        if (!is_repeat && *metric && bt_metric_find(after, bt_metric_name(before, *metric)))
            bt_array_push(&view->metrics, *metric);
    }
    bt_array_deinit(&all);
    view->first = before;
}

static GtkWidget *new_sides_bar(BtCompareView *view)
{
    GtkWidget *bar = bt_bar_new();
    for (size_t side = 0; side < BT_SIDES; side++) {
        view->names[side] =
            bt_pack_labelled(bar, side == BT_BEFORE ? "Before" : "After", bt_label_new(NULL, NULL));
        g_object_set(view->names[side], "name", side == BT_BEFORE ? "before-side" : "after-side",
                     "ellipsize", PANGO_ELLIPSIZE_MIDDLE, NULL);
    }
    GtkWidget *swap =
        bt_icon_button_new("object-flip-horizontal-symbolic", "swap", "Swap Before and After");
    g_signal_connect_swapped(bt_pack(bar, swap), "clicked", G_CALLBACK(swap_sides), view);
    return bar;
}

static GtkWidget *new_outcome_bar(BtCompareView *view)
{
    static const char *const bases[] = {"Automatic", "Total", "Per Frame",
                                        "Per Call",  "Share", NULL};
    GtkWidget *bar = bt_bar_new();
    view->outcome = bt_pack(bar, bt_paragraph_new(NULL, NULL));
    g_object_set(view->outcome, "name", "outcome", "hexpand", TRUE, "margin-start", 6, NULL);
    view->metric = bt_pack_labelled(
        bar, "_Metric",
        bt_metric_choice_new(view->first, &view->metrics, G_CALLBACK(start_comparing), view));
    gtk_widget_set_visible(view->metric, view->metrics.count > 0);
    view->basis = bt_pack_labelled(bar, "_Basis",
                                   bt_choice_new("basis", "What the figures are divided by", bases,
                                                 G_CALLBACK(start_comparing), view));
    bt_folding_choice_add(bar, view->stacks);
    view->filter =
        bt_pack(bar, bt_search_entry_new("filter", "Filter", G_CALLBACK(on_filter_typed), view));
    return bar;
}

static GtkWidget *new_results(BtCompareView *view)
{
    static const struct bt_table_type table = {"changes", columns, fill, true,
                                               .first_sorted_by = FIRST_SORTED_BY};
    static const enum bt_colour legend[] = {BT_COLOUR_WORSE, BT_COLOUR_BETTER, BT_COLOUR_SAME,
                                            BT_COLOUR_NONE};
    static const struct bt_flame_graph_type graph = {
        "differential-flame-graph", legend, flame_at, colour_of, describe, NULL, NULL,
    };
    view->table = bt_table_view_new(&table, view);
    view->graph = bt_flame_graph_new(&graph, view);
    bt_flame_graph_add_figures(view->graph, change_of);
    return bt_split_new(view->table, view->graph);
}

GtkWidget *bt_compare_view_new(const struct bt_compare_side *sides, int64_t budget)
{
    BtCompareView *view = g_object_new(BT_TYPE_COMPARE_VIEW, NULL);
    for (size_t side = 0; side < BT_SIDES; side++)
        bt_compare_side_copy(&view->sides[side], &sides[side]);
    view->budget = budget;
    view->stacks = bt_scope_new(sides[BT_AFTER].open);
    bt_selection_copy_folding(&view->stacks->selection, &sides[BT_AFTER].selection);
    bt_scope_hide_inlined(view->stacks, sides[BT_AFTER].selection.folds_inlined);
    bt_scope_watch(view->stacks, G_CALLBACK(on_stacks_changed), view);
    list_shared_metrics(view);
    GtkWidget *column = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
    bt_pack(column, new_sides_bar(view));
    view->frames =
        bt_pack(column, bt_frames_panel_new(&view->result.frames, &view->result.summary));
    bt_pack(column, new_outcome_bar(view));
    view->notes = bt_pack(column, bt_paragraph_new(NULL, "compare-notes"));
    gtk_widget_set_visible(view->notes, FALSE);
    view->results = bt_pack(column, new_results(view));
    gtk_widget_set_visible(view->results, FALSE);
    view->hint = bt_pack(column, bt_hint_new(NULL, "", "Comparing…"));
    gtk_widget_set_vexpand(view->hint, TRUE);
    gtk_widget_set_parent(column, GTK_WIDGET(view));
    start_comparing(view);
    return GTK_WIDGET(view);
}

static gboolean begin_filter(GtkWidget *widget, G_GNUC_UNUSED GVariant *unused,
                             G_GNUC_UNUSED gpointer nothing)
{
    return gtk_widget_grab_focus(BT_COMPARE_VIEW(widget)->filter);
}

static gboolean grab_focus(GtkWidget *widget)
{
    return begin_filter(widget, NULL, NULL);
}

static void dispose(GObject *object)
{
    BtCompareView *view = BT_COMPARE_VIEW(object);
    bt_unparent_children(GTK_WIDGET(view));
    bt_gui_job_cancel(&view->job);
    g_clear_object(&view->stacks);
    G_OBJECT_CLASS(bt_compare_view_parent_class)->dispose(object);
}

static void finalize(GObject *object)
{
    BtCompareView *view = BT_COMPARE_VIEW(object);
    result_deinit(&view->result);
    bt_array_deinit(&view->metrics);
    for (size_t side = 0; side < BT_SIDES; side++)
        bt_compare_side_deinit(&view->sides[side]);
    G_OBJECT_CLASS(bt_compare_view_parent_class)->finalize(object);
}

static void bt_compare_view_class_init(BtCompareViewClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->dispose = dispose;
    G_OBJECT_CLASS(class)->finalize = finalize;
    widget_class->grab_focus = grab_focus;
    widget_class->focus = bt_move_focus_in_child;
    gtk_widget_class_set_layout_manager_type(widget_class, GTK_TYPE_BIN_LAYOUT);
    gtk_widget_class_add_binding(widget_class, GDK_KEY_l, GDK_CONTROL_MASK,
                                 (GtkShortcutFunc)begin_filter, NULL);
    gtk_widget_class_add_binding(widget_class, GDK_KEY_f, GDK_CONTROL_MASK,
                                 (GtkShortcutFunc)begin_filter, NULL);
}

static void bt_compare_view_init(BtCompareView *view)
{
    gtk_widget_add_css_class(GTK_WIDGET(view), "views");
}
