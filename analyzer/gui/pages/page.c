#include "analyzer/gui/pages/page.h"

#include "analyzer/gui/pages/source_places.h"
#include "analyzer/gui/support/job.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/gui/widgets/flame_graph.h"
#include "analyzer/model/gpu/spans.h"

/* After this long, what is shown is greyed, since it is no longer about the selection. */
#define SLOW_MS 250

G_DEFINE_FINAL_TYPE(BtPage, bt_page, GTK_TYPE_WIDGET)

/* A question with its answer. */
struct bt_asking {
    BtPage *page;
    const struct bt_page_type *type;
    struct bt_shared_profile *shared;
    struct bt_question question;
    void *answer;
};

static void destroy_asking(void *data)
{
    struct bt_asking *asking = data;
    if (!asking)
        return;
    if (asking->answer)
        asking->type->clear(asking->answer);
    free(asking->answer);
    g_free(asking->question.source_folders);
    bt_shared_profile_unref(asking->shared);
    free(asking);
}

static bool compute(void *data, const struct bt_progress *progress, struct bt_error *error)
{
    struct bt_asking *asking = data;
    return asking->type->compute(&asking->question, asking->answer, progress, error);
}

static void explain_emptiness(BtPage *page)
{
    const struct bt_profile *profile = page->question->profile;
    const char *metric = bt_metric_name(profile->capture, profile->selection.metric);
    bool is_narrowed = bt_scope_has_range(page->scope) || profile->selection.threads.count;
    g_autofree char *title = *metric ? g_strdup_printf("No “%s” in the selection", metric)
                                     : g_strdup("No samples or zones");
    bt_hint_set(page->hint, title,
                is_narrowed && *metric
                    ? "Select a longer range, other threads, or another metric."
                    : "The program did not run long enough to be sampled, or the file holds "
                      "nothing that can be summed by function.");
}

static void stop_greying(BtPage *page)
{
    g_clear_handle_id(&page->slow_timer, g_source_remove);
    gtk_widget_remove_css_class(GTK_WIDGET(page), "out-of-date");
}

static void ask(BtPage *page, bool is_repeated);

static void take_answer(void *data, G_GNUC_UNUSED const struct bt_error *error)
{
    struct bt_asking *asking = data, *before = asking->page->shown;
    BtPage *page = asking->page;
    if (!page->contents) {
        page->contents = page->type->build(page);
        gtk_widget_set_visible(page->contents, FALSE);
        gtk_widget_insert_before(page->contents, GTK_WIDGET(page), page->hint);
    }
    page->shown = bt_copy_bytes(asking, sizeof *asking);
    *asking = (struct bt_asking){0};
    page->is_outdated = false;
    page->question = &page->shown->question;
    page->answer = page->shown->answer;
    page->is_answer_new = true;
    page->type->show(page, BT_CHANGED_PROFILE);
    page->is_answer_new = false;
    destroy_asking(before);

    const struct bt_profile *profile = page->question->profile;
    bool is_empty = !page->type->shows_nothing_too && profile->paths.count <= 1 &&
                    profile->call_source != BT_CALLS_FROM_ARCS;
    if (is_empty)
        explain_emptiness(page);
    gtk_widget_set_visible(page->hint, is_empty);
    gtk_widget_set_visible(page->contents, !is_empty);
    if (!page->scope->job)
        stop_greying(page);
    if (page->wants_focus &&
        gtk_widget_has_focus(gtk_widget_get_ancestor(GTK_WIDGET(page), GTK_TYPE_NOTEBOOK)))
        gtk_widget_grab_focus(GTK_WIDGET(page));
    page->wants_focus = false;
    if (page->type->is_draft && page->type->is_draft(page->question) && !page->scope->job)
        ask(page, true);
}

static void ask(BtPage *page, bool is_repeated)
{
    static const struct bt_gui_job_type type = {
        .work = compute, .finish = take_answer, .destroy = destroy_asking};
    BtScope *scope = page->scope;
    struct bt_asking *asking = bt_new(struct bt_asking);
    *asking = (struct bt_asking){
        .page = page,
        .type = page->type,
        .shared = bt_shared_profile_ref(scope->profile),
        .question = {&scope->profile->profile, scope->place, scope->revealed, scope->grouping,
                     bt_source_folders(), is_repeated},
        .answer = bt_allocate(1, page->type->answer_size),
    };
    page->is_outdated = !is_repeated;
    bt_gui_job_start(&page->job, &type, asking);
}

static void grey_out(gpointer data)
{
    BtPage *page = data;
    page->slow_timer = 0;
    gtk_widget_add_css_class(GTK_WIDGET(page), "out-of-date");
}

static void on_scope_changed(BtPage *page, unsigned changes)
{
    page->missed |= changes;
    if (!gtk_widget_get_mapped(GTK_WIDGET(page)))
        return;
    changes = page->missed;
    page->missed = 0;
    /* A profile that is being replaced is not worth a first answer. */
    if (!page->answer && page->scope->job)
        changes = 0;
    if (changes & (BT_CHANGED_PROFILE | page->type->asks_on) && page->scope->profile)
        ask(page, false);
    else if (changes & page->type->shows_on && page->answer)
        page->type->show(page, changes);
    if ((page->is_outdated || page->scope->job) && !page->slow_timer)
        page->slow_timer = g_timeout_add_once(SLOW_MS, grey_out, page);
}

static void map(GtkWidget *widget)
{
    GTK_WIDGET_CLASS(bt_page_parent_class)->map(widget);
    on_scope_changed(BT_PAGE(widget), 0);
}

struct bt_table_rows bt_page_rows(const BtPage *page, size_t count)
{
    const struct bt_profile *profile = page->question->profile;
    return (struct bt_table_rows){
        .count = count,
        .notation = {profile->capture, profile->selection.metric, page->scope->unit, false},
        .filter = page->scope->filter,
        .are_same = !page->is_answer_new,
    };
}

GtkWidget *bt_page_heading_new(GtkWidget **name, GtkWidget **remark)
{
    GtkWidget *bar = bt_bar_new();
    gtk_widget_add_css_class(bar, "page-heading");
    *name = bt_pack(bar, bt_label_new(NULL, "heading"));
    *remark = bt_pack(bar, bt_label_new(NULL, "dim-label"));
    g_object_set(*name, "ellipsize", PANGO_ELLIPSIZE_END, NULL);
    g_object_set(*remark, "ellipsize", PANGO_ELLIPSIZE_START, "hexpand", TRUE, NULL);
    return bar;
}

GtkWidget *bt_page_new(const struct bt_page_type *type, BtScope *scope)
{
    BtPage *page = g_object_new(BT_TYPE_PAGE, NULL);
    page->type = type;
    page->scope = g_object_ref(scope);
    page->widgets = bt_allocate(1, type->widgets_size);
    page->hint = bt_hint_new(NULL, "", "Adding up…");
    gtk_widget_set_parent(page->hint, GTK_WIDGET(page));
    bt_scope_watch(scope, G_CALLBACK(on_scope_changed), page);
    return GTK_WIDGET(page);
}

void bt_page_note_upper_bounds(const BtPage *page, GtkWidget *notice)
{
    const struct bt_profile *profile = page->question->profile;
    if (bt_selection_has_upper_bounds(&profile->selection, profile->capture))
        bt_notice_show(notice, BT_NOTICE_WARNING,
                       "These times are upper bounds: " BT_WHY_UPPER_BOUNDS ".");
    else
        bt_notice_hide(notice);
}

/* Past the buttons of a heading or a notice. */
static bool focus_results(GtkWidget *widget)
{
    if (!gtk_widget_get_visible(widget))
        return false;
    if (BT_IS_TABLE_VIEW(widget) || BT_IS_FLAME_GRAPH(widget))
        return gtk_widget_grab_focus(widget);
    for (GtkWidget *child = gtk_widget_get_first_child(widget); child;
         child = gtk_widget_get_next_sibling(child))
        if (focus_results(child))
            return true;
    return false;
}

/* Before the first answer there is nothing to focus, so the wish is kept until then. */
static gboolean grab_focus(GtkWidget *widget)
{
    BtPage *page = BT_PAGE(widget);
    page->wants_focus = !page->answer;
    return page->contents && gtk_widget_get_visible(page->contents) &&
           (focus_results(page->contents) ||
            gtk_widget_child_focus(page->contents, GTK_DIR_TAB_FORWARD));
}

static void dispose(GObject *object)
{
    BtPage *page = BT_PAGE(object);
    bt_unparent_children(GTK_WIDGET(page));
    bt_gui_job_cancel(&page->job);
    g_clear_handle_id(&page->slow_timer, g_source_remove);
    g_clear_pointer(&page->shown, destroy_asking);
    g_clear_pointer(&page->widgets, free);
    g_clear_object(&page->scope);
    G_OBJECT_CLASS(bt_page_parent_class)->dispose(object);
}

static void bt_page_class_init(BtPageClass *class)
{
    G_OBJECT_CLASS(class)->dispose = dispose;
    GTK_WIDGET_CLASS(class)->map = map;
    GTK_WIDGET_CLASS(class)->grab_focus = grab_focus;
    GTK_WIDGET_CLASS(class)->focus = bt_move_focus_in_child;
    gtk_widget_class_set_layout_manager_type(GTK_WIDGET_CLASS(class), GTK_TYPE_BIN_LAYOUT);
    gtk_widget_class_set_css_name(GTK_WIDGET_CLASS(class), "page");
}

static void bt_page_init(G_GNUC_UNUSED BtPage *page)
{
}
