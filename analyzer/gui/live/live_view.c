#include "analyzer/gui/live/live_view.h"

#include "analyzer/gui/live/chart.h"
#include "analyzer/gui/live/figures.h"
#include "analyzer/gui/live/moments.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/targets/attach_dialog.h"
#include "analyzer/gui/targets/capturing.h"
#include "analyzer/gui/targets/launch_controls.h"
#include "analyzer/gui/targets/launch_dialog.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/gui/widgets/palette.h"

#define TAB_KEY "bt-live-tab"
#define ANY_NEW_PID (-1)

const struct bt_view_shortcut bt_live_view_shortcuts[] = {
    {"Live", "Left Right", "Previous or next hitch"},
    {"Live", "Up", "The longest frame"},
    {"Live", "Return", "Save and open it"},
    {"Live", "space", "Pause the chart"},
    {"Live", "Escape", "Drop the choice; cancel a copy"},
    {NULL, NULL, NULL},
};

static const char *const span_names[] = {"10 Seconds", "30 Seconds", "1 Minute", "5 Minutes", NULL};
static const int span_seconds[] = {10, 30, 60, 300};

struct live_tab {
    struct bt_live_view view;
    GtkWidget *page;
    GtkWidget *light;
    GtkWidget *advice;
    GtkWidget *choice; /* of the history's recordings, in its order */
    bool is_listing;
    GtkWidget *where;
    GtkWidget *launch;
    GtkWidget *attach;
    GtkWidget *controls;
    GtkWidget *capture;
    GtkWidget *spans;
    GtkWidget *figures;
    GtkWidget *contents; /* gives way to the hint */
    GtkWidget *hint;
    size_t known; /* how many recordings the history had */
    int wanted_pid;
    guint timer;
};

/* ---- Which recording is shown ---- */

static void turn_to(struct live_tab *tab, const struct bt_live_recording *recording)
{
    struct bt_live_view *view = &tab->view;
    view->pid = bt_live_latest(recording)->pid;
    view->started = bt_live_latest(recording)->started;
    bt_moments_clear(view);
    gtk_toggle_button_set_active(GTK_TOGGLE_BUTTON(view->pause), FALSE);
    bt_live_chart_release(view);
}

/* One that has ended stays in sight until another begins, so that it can be restarted. */
static void choose_recording(struct live_tab *tab)
{
    bt_live_history *history = &tab->view.feed.history;
    const struct bt_live_recording *shown = bt_live_shown(&tab->view), *chosen = NULL;
    for (size_t i = 0; i < history->count; i++) {
        bool is_new = i >= tab->known;
        if (bt_live_latest(&history->items[i])->pid == tab->wanted_pid ||
            (is_new && tab->wanted_pid == ANY_NEW_PID)) {
            chosen = &history->items[i];
            tab->wanted_pid = 0;
            gtk_widget_grab_focus(tab->page);
            break;
        }
        if (!shown || (is_new && shown->is_over))
            chosen = &history->items[i];
    }
    if (chosen && chosen != shown)
        turn_to(tab, chosen);
    for (size_t i = history->count; i-- > 0;)
        if (history->items[i].is_over && &history->items[i] != bt_live_shown(&tab->view))
            bt_live_history_remove(history, i);
    tab->known = history->count;
}

static void list_recordings(struct live_tab *tab)
{
    const bt_live_history *history = &tab->view.feed.history;
    GListModel *model = gtk_drop_down_get_model(GTK_DROP_DOWN(tab->choice));
    tab->is_listing = true;
    for (guint i = 0; i < history->count; i++) {
        const struct bt_watch_report *latest = bt_live_latest(&history->items[i]);
        g_autofree char *name = g_strdup_printf("%.60s (pid %d)", latest->program, latest->pid);
        g_autofree char *title = bt_screen_text(name);
        const char *before = gtk_string_list_get_string(GTK_STRING_LIST(model), i);
        if (g_strcmp0(before, title) != 0)
            gtk_string_list_splice(GTK_STRING_LIST(model), i, before != NULL,
                                   (const char *[]){title, NULL});
    }
    while (g_list_model_get_n_items(model) > history->count)
        gtk_string_list_remove(GTK_STRING_LIST(model), (guint)history->count);
    if (history->count)
        gtk_drop_down_set_selected(GTK_DROP_DOWN(tab->choice),
                                   (guint)(bt_live_shown(&tab->view) - history->items));
    tab->is_listing = false;
}

/* ---- Following the feed and the target ---- */

static void show_hint(struct live_tab *tab)
{
    const BtTarget *target = tab->view.target;
    const struct bt_live_feed *feed = &tab->view.feed;
    bool is_refused = feed->state == BT_FEED_REFUSED;
    g_autofree char *problem =
        bt_sentence(is_refused ? feed->problem.message : target->problem.message);
    if (is_refused)
        bt_hint_set(tab->hint,
                    feed->problem.code == BT_CLIENT_UNSUPPORTED ? "Not supported" : "Cannot watch",
                    problem);
    else if (target->state != BT_TARGET_CONNECTED && target->state != BT_TARGET_CONNECTING)
        bt_hint_set(tab->hint, "Not connected", problem);
    else if (feed->state != BT_FEED_WATCHING || target->status.recordings.count)
        bt_hint_set(tab->hint, "Connecting…", "");
    else
        bt_hint_set(tab->hint, "Nothing is being recorded",
                    target->may_control
                        ? "Launch a program, attach to one, or run “backtrail run -- PROGRAM”. Its "
                          "frame times appear here."
                        : "On the target, run “backtrail run -- PROGRAM”. Its frame times appear "
                          "here.");
}

static void show_where(struct live_tab *tab, const struct bt_live_recording *shown)
{
    const BtTarget *target = tab->view.target;
    const struct bt_listed_launch *launch = bt_target_find_launch(target, tab->view.pid);
    const char *state = "";
    if (shown && shown->is_over)
        state = launch && *launch->ending ? launch->ending : "the recording is over";
    else if (target->state == BT_TARGET_LOST || tab->view.feed.state == BT_FEED_LOST)
        state = "connection lost, trying again…";
    g_autofree char *text =
        g_strconcat(shown ? "on " : "", bt_target_name(target), *state ? ": " : "", state, NULL);
    bt_label_show(tab->where, text);
    gtk_widget_set_opacity(tab->light, shown && !*state);
}

static void update(void *context)
{
    struct live_tab *tab = context;
    struct bt_live_view *view = &tab->view;
    choose_recording(tab);
    list_recordings(tab);
    const struct bt_live_recording *shown = bt_live_shown(view);
    bool has_chart = shown && view->feed.state != BT_FEED_REFUSED;
    gtk_widget_set_visible(tab->contents, has_chart);
    gtk_widget_set_visible(tab->hint, !has_chart);
    gtk_widget_set_visible(tab->choice, has_chart);
    if (!has_chart)
        show_hint(tab);
    show_where(tab, shown);
    gtk_label_set_text(GTK_LABEL(tab->advice),
                       shown && shown->is_over
                           ? "The recording is over, so no more of its moments can be saved."
                           : "Click a spike to save that moment and open it. Or choose a hitch "
                             "with ← and →, and press Enter.");

    bool is_connected = view->target->state == BT_TARGET_CONNECTED;
    bt_launch_controls_set_pid(tab->controls, shown ? view->pid : 0);
    bt_target_guard_control(view->target, tab->launch);
    bt_target_guard_control(view->target, tab->attach);
    gtk_widget_set_sensitive(tab->capture, is_connected && view->target->status.recordings.count);
    gtk_widget_set_sensitive(tab->spans, has_chart);
    gtk_widget_set_sensitive(view->pause, has_chart);
}

/* At most as often as reports come. On this machine, drawing takes CPU time from the game, which
 * has the keyboard while it is played. */
static guint redraw_period_ms(const struct live_tab *tab)
{
    if (tab->view.target->address)
        return 100;
    return gtk_window_is_active(tab->view.workspace->window) ? 200 : 500;
}

static gboolean redraw(gpointer context)
{
    struct live_tab *tab = context;
    const struct bt_live_recording *shown = bt_live_shown(&tab->view);
    bt_live_chart_advance(&tab->view);
    if (shown)
        bt_live_figures_show(tab->figures, &tab->view);
    tab->timer = shown && !shown->is_over ? g_timeout_add(redraw_period_ms(tab), redraw, tab) : 0;
    return G_SOURCE_REMOVE;
}

static bool is_in_sight(const struct live_tab *tab)
{
    if (!gtk_widget_get_mapped(tab->page))
        return false;
    GdkSurface *surface = gtk_native_get_surface(gtk_widget_get_native(tab->page));
    return !(gdk_toplevel_get_state(GDK_TOPLEVEL(surface)) & GDK_TOPLEVEL_STATE_MINIMIZED);
}

static void refresh(void *context)
{
    struct live_tab *tab = context;
    bool is_wanted = is_in_sight(tab);
    bt_live_feed_follow(&tab->view.feed, tab->view.target, is_wanted);
    if (!is_wanted) {
        g_clear_handle_id(&tab->timer, g_source_remove);
        return;
    }
    update(tab);
    if (!tab->timer)
        redraw(tab);
}

static void refresh_page(GtkWidget *page)
{
    refresh(g_object_get_data(G_OBJECT(page), TAB_KEY));
}

static void on_shown(struct live_tab *tab)
{
    bt_live_chart_release(&tab->view);
    refresh(tab);
}

/* ---- The controls ---- */

static void on_recording_chosen(struct live_tab *tab)
{
    guint index = gtk_drop_down_get_selected(GTK_DROP_DOWN(tab->choice));
    if (tab->is_listing || index >= tab->view.feed.history.count)
        return;
    turn_to(tab, &tab->view.feed.history.items[index]);
    refresh(tab);
}

static void on_span_chosen(struct live_tab *tab)
{
    guint index = gtk_drop_down_get_selected(GTK_DROP_DOWN(tab->spans));
    if (index >= G_N_ELEMENTS(span_seconds))
        return;
    tab->view.span = span_seconds[index] * BT_SECOND;
    refresh(tab);
}

static void launch(struct live_tab *tab)
{
    tab->wanted_pid = ANY_NEW_PID;
    bt_launch_dialog_show(tab->view.workspace->window, tab->view.workspace->notice,
                          tab->view.target);
}

static void attach(struct live_tab *tab)
{
    tab->wanted_pid = ANY_NEW_PID;
    bt_attach_dialog_show(tab->view.workspace->window, tab->view.workspace->notice,
                          tab->view.target);
}

static GtkWidget *create_bar(struct live_tab *tab)
{
    struct bt_workspace *workspace = tab->view.workspace;
    GtkWidget *bar = bt_bar_new();
    tab->light = bt_pack(bar, bt_label_new("●", "recording-light"));
    tab->choice =
        bt_pack(bar, bt_choice_new("live-recording", "The recording to show",
                                   (const char *[]){NULL}, G_CALLBACK(on_recording_chosen), tab));
    tab->where = bt_pack(bar, bt_label_new("", NULL));
    g_object_set(tab->where, "name", "live-where", "ellipsize", PANGO_ELLIPSIZE_END, "hexpand",
                 TRUE, NULL);
    tab->controls = bt_pack(bar, bt_launch_controls_new(workspace->target, workspace->notice));
    tab->capture = bt_pack(bar, bt_button_new("_Capture", G_CALLBACK(bt_capture_now), workspace));
    gtk_widget_set_tooltip_text(tab->capture, "Save the last seconds (Ctrl+Shift+T)");
    tab->launch = bt_pack(bar, bt_button_new("_Launch…", G_CALLBACK(launch), tab));
    gtk_widget_set_margin_start(tab->launch, 12);
    tab->attach = bt_pack(bar, bt_button_new("_Attach…", G_CALLBACK(attach), tab));
    bt_pack(bar, bt_action_button_new("Tar_get…", "win.open"));
    tab->spans = bt_pack(bar, bt_choice_new("live-span", "How much time is in sight", span_names,
                                            G_CALLBACK(on_span_chosen), tab));
    gtk_widget_set_margin_start(tab->spans, 12);
    tab->view.pause = bt_pack(bar, gtk_toggle_button_new_with_mnemonic("_Pause"));
    g_object_set(tab->view.pause, "tooltip-text", "Hold the chart; the recording goes on (Space)",
                 "focus-on-click", FALSE, NULL);
    return bar;
}

static GtkWidget *create_footer(struct live_tab *tab)
{
    struct bt_live_view *view = &tab->view;
    GtkWidget *footer = bt_bar_new();
    gtk_widget_add_css_class(footer, "view-footer");
    tab->advice = bt_pack(footer, bt_label_new("", NULL));
    g_object_set(tab->advice, "ellipsize", PANGO_ELLIPSIZE_END, "hexpand", TRUE, NULL);
    view->progress = bt_pack(footer, g_object_new(GTK_TYPE_PROGRESS_BAR, "visible", FALSE, "valign",
                                                  GTK_ALIGN_CENTER, NULL));
    GtkWidget *activity = bt_label_new("Saving that moment… (Esc cancels)", "heading");
    g_object_bind_property(view->progress, "visible", activity, "visible", G_BINDING_SYNC_CREATE);
    gtk_box_insert_child_after(GTK_BOX(footer), activity, tab->advice);
    bt_pack(footer, bt_legend_new((const enum bt_colour[]){BT_COLOUR_FRAME, BT_COLOUR_HITCH,
                                                           BT_COLOUR_TRIGGER, BT_COLOUR_LOST,
                                                           BT_COLOUR_NONE}));
    return footer;
}

static void destroy_tab(gpointer context)
{
    struct live_tab *tab = context;
    bt_gui_job_cancel(&tab->view.saving);
    bt_live_feed_deinit(&tab->view.feed);
    bt_moments_clear(&tab->view);
    g_clear_handle_id(&tab->timer, g_source_remove);
    g_object_unref(tab->view.target);
    g_free(tab);
}

static struct live_tab *create_tab(struct bt_workspace *workspace)
{
    struct live_tab *tab = g_new0(struct live_tab, 1);
    tab->view = (struct bt_live_view){.workspace = workspace,
                                      .target = g_object_ref(workspace->target),
                                      .feed = {.changed = refresh, .context = tab}};
    GtkWidget *page = tab->page = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
    g_object_set_data_full(G_OBJECT(page), TAB_KEY, tab, destroy_tab);
    gtk_widget_add_css_class(page, "views");
    gtk_widget_set_focusable(page, TRUE);
    bt_pack(page, create_bar(tab));
    tab->hint = bt_pack(page, bt_hint_new(NULL, "", ""));
    gtk_widget_set_vexpand(tab->hint, TRUE);
    tab->contents = bt_pack(page, gtk_box_new(GTK_ORIENTATION_VERTICAL, 0));
    tab->figures = bt_pack(tab->contents, bt_live_figures_new());
    bt_pack(tab->contents, bt_live_chart_new(&tab->view, page));
    bt_pack(tab->contents, create_footer(tab));
    gtk_drop_down_set_selected(GTK_DROP_DOWN(tab->spans), 1);

    g_object_connect(page, "swapped-signal-after::map", on_shown, tab,
                     "swapped-signal-after::unmap", refresh, tab, NULL);
    g_signal_connect_object(workspace->target, "changed", G_CALLBACK(refresh_page), page,
                            G_CONNECT_SWAPPED);
    g_signal_connect_object(gtk_native_get_surface(GTK_NATIVE(workspace->window)), "notify::state",
                            G_CALLBACK(refresh_page), page, G_CONNECT_SWAPPED);
    bt_workspace_add_tab(workspace, page, "Live");
    return tab;
}

void bt_live_view_show_recording(struct bt_workspace *workspace, int pid)
{
    if (workspace->open_dialog)
        bt_dialog_close(workspace->open_dialog);
    bt_target_connect_to_last(workspace->target);
    struct live_tab *tab = NULL;
    for (int i = 0; !tab && i < gtk_notebook_get_n_pages(workspace->tabs); i++)
        tab = g_object_get_data(G_OBJECT(gtk_notebook_get_nth_page(workspace->tabs, i)), TAB_KEY);
    if (!tab)
        tab = create_tab(workspace);
    tab->wanted_pid = pid;
    bt_workspace_bring_forward(workspace, tab->page);
    refresh(tab);
}

void bt_live_view_show(struct bt_workspace *workspace)
{
    bt_live_view_show_recording(workspace, 0);
}
