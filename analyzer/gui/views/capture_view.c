#include "analyzer/gui/views/capture_view.h"

#include "analyzer/gui/compare/starting.h"
#include "analyzer/gui/pages/page.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/job.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/views/keys.h"
#include "analyzer/gui/views/selection_bar.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/model/annotate/selector.h"
#include "analyzer/model/warnings.h"
#include "common/capture/scan.h"

/* Of the tab's height, until the user moves the divider. */
#define TIMELINE_SHARE 0.54
/* The check of a huge file waits so long, to leave the CPUs to the first picture. */
#define SECONDS_BEFORE_CHECKING 5

static const struct bt_page_type *const pages[] = {
    &bt_functions_page, &bt_top_down_page, &bt_bottom_up_page, &bt_callers_page,
    &bt_flame_page,     &bt_source_page,   &bt_summary_page,   &bt_instructions_page,
};

struct _BtCaptureView {
    GtkWidget parent;
    struct bt_key_targets parts;
    GtkWidget *contents;
    GtkWidget *split; /* of the timeline from the views */
    GtkWidget *grouping;
    GtkWidget *bar;
    GtkWidget *warnings; /* NULL without any */
    guint check_timer;
    struct bt_gui_job *check;
    bool has_been_laid_out;
};

G_DEFINE_FINAL_TYPE(BtCaptureView, bt_capture_view, GTK_TYPE_WIDGET)

static void turn_to(BtCaptureView *view, const struct bt_page_type *type)
{
    for (int i = 0; i < (int)G_N_ELEMENTS(pages); i++) {
        if (pages[i] == type)
            bt_keys_turn_to_page(&view->parts, i);
    }
}

static void ask_for_timing(BtCaptureView *view)
{
    const BtScope *scope = view->parts.scope;
    struct bt_error error;
    BT_AUTO_FREE char *text = bt_function_selector(scope->capture, scope->place.function, &error);
    gtk_widget_activate_action(GTK_WIDGET(view), "win.time-function", "(b^ay)", text != NULL,
                               text ? text : error.message);
}

static void on_scope_changed(BtCaptureView *view, unsigned changes)
{
    if (changes & BT_WANTS_CALLERS)
        turn_to(view, &bt_callers_page);
    if (changes & BT_WANTS_SOURCE)
        turn_to(view, &bt_source_page);
    if (changes & BT_WANTS_INSTRUCTIONS)
        turn_to(view, &bt_instructions_page);
    if (changes & BT_WANTS_TIMING)
        ask_for_timing(view);
    if (changes & BT_HAS_LOOKED_FOR_HITCHES)
        g_signal_emit_by_name(view, "looked");
}

static void on_page_turned(BtCaptureView *view, G_GNUC_UNUSED GtkWidget *page, guint number)
{
    gtk_widget_set_visible(view->grouping, pages[number]->asks_on & BT_CHANGED_GROUPING);
    gtk_widget_set_sensitive(view->parts.filter,
                             (pages[number]->shows_on & BT_CHANGED_FILTER) != 0);
}

static void on_grouping_chosen(BtCaptureView *view)
{
    view->parts.scope->grouping = gtk_drop_down_get_selected(GTK_DROP_DOWN(view->grouping));
    bt_scope_announce(view->parts.scope, BT_CHANGED_GROUPING);
}

static void on_filter_typed(BtScope *scope, GtkEditable *entry)
{
    bt_replace_text(&scope->filter, gtk_editable_get_text(entry));
    bt_scope_announce(scope, BT_CHANGED_FILTER);
}

static void leave_filter(BtCaptureView *view)
{
    bt_keys_turn_to_page(&view->parts, gtk_notebook_get_current_page(view->parts.notebook));
}

static void clear_filter(BtCaptureView *view)
{
    gtk_editable_set_text(GTK_EDITABLE(view->parts.filter), "");
    leave_filter(view);
}

static void show_summary(BtCaptureView *view)
{
    turn_to(view, &bt_summary_page);
}

static GtkWidget *new_notebook(BtCaptureView *view)
{
    struct bt_key_targets *parts = &view->parts;
    parts->notebook = g_object_new(GTK_TYPE_NOTEBOOK, "name", "views", "show-border", FALSE,
                                   "scrollable", TRUE, "hexpand", TRUE, "vexpand", TRUE, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(pages); i++)
        gtk_notebook_append_page(parts->notebook, bt_page_new(pages[i], parts->scope),
                                 gtk_label_new(pages[i]->title));

    GtkWidget *tools = bt_bar_new();
    view->grouping =
        bt_pack(tools, bt_choice_new("grouping", "What a row stands for", bt_grouping_titles,
                                     G_CALLBACK(on_grouping_chosen), view));
    parts->filter = bt_pack(
        tools, bt_search_entry_new("filter", "Filter", G_CALLBACK(on_filter_typed), parts->scope));
    gtk_editable_set_width_chars(GTK_EDITABLE(parts->filter), 12);
    g_object_connect(parts->filter, "swapped-signal::activate", leave_filter, view,
                     "swapped-signal::stop-search", clear_filter, view, NULL);
    gtk_notebook_set_action_widget(parts->notebook, tools, GTK_PACK_END);
    g_signal_connect_swapped(parts->notebook, "switch-page", G_CALLBACK(on_page_turned), view);
    return GTK_WIDGET(parts->notebook);
}

/* Gaps in a capture must not wait to be found in the summary. */
static void add_warnings_button(BtCaptureView *view, GtkWidget *after)
{
    BT_CLEANUP(bt_texts_deinit) bt_texts warnings = {0};
    bt_warnings_list(view->parts.scope->capture, &warnings);
    if (!warnings.count)
        return;
    g_autofree char *label =
        g_strdup_printf("%zu Warning%s", warnings.count, warnings.count > 1 ? "s" : "");
    GtkWidget *button = view->warnings = bt_button_new(label, G_CALLBACK(show_summary), view);
    gtk_widget_add_css_class(button, "warnings");
    bt_tooltip_set(button, warnings.items[0]);
    gtk_box_insert_child_after(GTK_BOX(view->bar), button, after);
}

struct file_check {
    BtCaptureView *view;
    struct bt_open_capture *open;
};

static bool check_file(void *data, const struct bt_progress *progress, struct bt_error *error)
{
    return bt_capture_check_blocks(((struct file_check *)data)->open->capture, progress, error);
}

static void show_damage(void *data, G_GNUC_UNUSED const struct bt_error *error)
{
    BtCaptureView *view = ((struct file_check *)data)->view;
    GtkWidget *stale = view->warnings;
    add_warnings_button(view, stale ? stale : gtk_widget_get_first_child(view->bar));
    if (stale != view->warnings && stale)
        gtk_box_remove(GTK_BOX(view->bar), stale);
}

static void destroy_check(void *data)
{
    bt_open_capture_unref(((struct file_check *)data)->open);
    free(data);
}

static gboolean start_check(gpointer data)
{
    static const struct bt_gui_job_type type = {
        .work = check_file, .finish = show_damage, .destroy = destroy_check};
    BtCaptureView *view = data;
    struct file_check *check = bt_new(struct file_check);
    *check = (struct file_check){view, bt_open_capture_ref(view->parts.scope->open)};
    view->check_timer = 0;
    bt_gui_job_start(&view->check, &type, check);
    return G_SOURCE_REMOVE;
}

static GtkWidget *new_views(BtCaptureView *view)
{
    BtScope *scope = view->parts.scope;
    GtkWidget *column = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
    GtkWidget *bar = view->bar = bt_pack(column, bt_selection_bar_new(scope));
    gtk_box_insert_child_after(GTK_BOX(bar), bt_compare_menu_new(),
                               gtk_widget_get_first_child(bar));
    add_warnings_button(view, gtk_widget_get_first_child(bar));
    if (view->parts.hitches) {
        GtkWidget *toggle = g_object_new(GTK_TYPE_TOGGLE_BUTTON, "label", "Hitches", "name",
                                         "hitches-toggle", "focus-on-click", FALSE, NULL);
        g_object_bind_property(toggle, "active", view->parts.hitches, "visible",
                               G_BINDING_BIDIRECTIONAL);
        gtk_box_prepend(GTK_BOX(bar), toggle);
    }
    bt_pack(column, new_notebook(view));
    return column;
}

static GtkWidget *new_no_timeline_note(const struct bt_info *info)
{
    g_autofree char *text =
        g_strdup_printf("No timeline: the %s format records where the time went, but not when.",
                        *info->source_format ? info->source_format : "file's original");
    GtkWidget *note = bt_label_new(text, "no-timeline");
    gtk_label_set_ellipsize(GTK_LABEL(note), PANGO_ELLIPSIZE_END);
    return note;
}

GtkWidget *bt_capture_view_new(struct bt_open_capture *open)
{
    BtCaptureView *view = g_object_new(BT_TYPE_CAPTURE_VIEW, NULL);
    BtScope *scope = view->parts.scope = bt_scope_new(open);
    if (open->capture->info.untimed) {
        view->contents = new_views(view);
        gtk_box_prepend(GTK_BOX(view->contents), new_no_timeline_note(&open->capture->info));
    } else {
        view->parts.timeline = BT_TIMELINE(bt_timeline_new(scope));
        view->parts.hitches = BT_HITCHES_PANEL(bt_hitches_panel_new(scope));
        view->split = bt_split_new(view->parts.timeline, new_views(view));
        view->contents = bt_split_new(view->parts.hitches, view->split);
        g_object_set(view->contents, "orientation", GTK_ORIENTATION_HORIZONTAL,
                     "resize-start-child", FALSE, NULL);
    }
    gtk_widget_set_parent(view->contents, GTK_WIDGET(view));
    bt_scope_watch(scope, G_CALLBACK(on_scope_changed), view);
    if (open->capture->leaves_digests_in_file)
        view->check_timer = g_timeout_add_seconds(SECONDS_BEFORE_CHECKING, start_check, view);
    bt_keys_attach(GTK_WIDGET(view), &view->parts);
    return GTK_WIDGET(view);
}

bool bt_capture_view_is_looking(BtCaptureView *view)
{
    return view->parts.hitches && bt_hitches_panel_is_looking(view->parts.hitches);
}

const struct bt_selection *bt_capture_view_selection(BtCaptureView *view)
{
    return &view->parts.scope->selection;
}

enum bt_grouping bt_capture_view_grouping(BtCaptureView *view)
{
    return view->parts.scope->grouping;
}

int64_t bt_capture_view_budget(BtCaptureView *view)
{
    return view->parts.scope->budget;
}

void bt_capture_view_want_frame_at(BtCaptureView *view, int64_t time)
{
    bt_scope_want_frame_at(view->parts.scope, time);
}

static void measure(GtkWidget *widget, GtkOrientation orientation, G_GNUC_UNUSED int for_size,
                    int *minimum, int *natural, G_GNUC_UNUSED int *minimum_baseline,
                    G_GNUC_UNUSED int *natural_baseline)
{
    gtk_widget_measure(BT_CAPTURE_VIEW(widget)->contents, orientation, -1, minimum, natural, NULL,
                       NULL);
}

static void size_allocate(GtkWidget *widget, int width, int height, int baseline)
{
    BtCaptureView *view = BT_CAPTURE_VIEW(widget);
    if (view->parts.timeline && !view->has_been_laid_out) {
        gtk_paned_set_position(GTK_PANED(view->split), (int)(height * TIMELINE_SHARE));
        /* Moving the divider made the sizes stale, and GTK allocates only what is measured. */
        int minimum;
        gtk_widget_measure(view->contents, GTK_ORIENTATION_VERTICAL, -1, &minimum, NULL, NULL,
                           NULL);
    }
    view->has_been_laid_out = true;
    gtk_widget_allocate(view->contents, width, height, baseline, NULL);
}

static gboolean grab_focus(GtkWidget *widget)
{
    const struct bt_key_targets *parts = &BT_CAPTURE_VIEW(widget)->parts;
    return gtk_widget_grab_focus(parts->timeline ? bt_timeline_tracks(parts->timeline)
                                                 : GTK_WIDGET(parts->notebook));
}

static void dispose(GObject *object)
{
    BtCaptureView *view = BT_CAPTURE_VIEW(object);
    g_clear_handle_id(&view->check_timer, g_source_remove);
    bt_gui_job_cancel(&view->check);
    if (view->parts.notebook) {
        /* A notebook that had the keyboard would hand it from page to page as they are removed. */
        gtk_widget_set_focus_child(GTK_WIDGET(view->parts.notebook), NULL);
        g_signal_handlers_disconnect_by_data(g_steal_pointer(&view->parts.notebook), view);
    }
    bt_unparent_children(GTK_WIDGET(view));
    g_clear_object(&view->parts.scope);
    G_OBJECT_CLASS(bt_capture_view_parent_class)->dispose(object);
}

static void bt_capture_view_class_init(BtCaptureViewClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->dispose = dispose;
    widget_class->measure = measure;
    widget_class->size_allocate = size_allocate;
    widget_class->grab_focus = grab_focus;
    widget_class->focus = bt_move_focus_in_child;
    gtk_widget_class_set_css_name(widget_class, "captureview");
    g_signal_new("looked", BT_TYPE_CAPTURE_VIEW, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                 G_TYPE_NONE, 0);
}

static void bt_capture_view_init(BtCaptureView *view)
{
    gtk_widget_add_css_class(GTK_WIDGET(view), "views");
}
