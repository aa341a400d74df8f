#include "analyzer/gui/views/hitches_panel.h"

#include "analyzer/gui/support/job.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/gui/widgets/pen.h"
#include "analyzer/gui/widgets/positions.h"
#include "analyzer/model/gpu/spans.h"
#include "analyzer/model/hitches.h"
#include "common/capture/scan.h"

#include <math.h>

#define MOST_ZONES 200
#define PANEL_LINES 18
#define BAR_HEIGHT 5

struct _BtHitchesPanel {
    GtkWidget parent;
    BtScope *scope;
    struct bt_hitches hitches; /* sorted anew, the longest first */
    struct bt_hitch_groups causes;
    struct bt_hitch_options source; /* what they are of */
    bool has_frames;
    bool looks_at_loop;           /* in place of the frames that it lacks */
    BT_ARRAY(const char *) zones; /* by choice, after the first */
    struct bt_gui_job *job;
    struct bt_gui_job *zones_job;
    struct bt_gui_job *typical_job;

    GtkWidget *choice;
    GtkWidget *by_cause;
    GtkWidget *less_typical;
    GtkWidget *count;
    GtkWidget *list;
    GtkWidget *hint;
    BtPositions *positions;
    GtkSingleSelection *selection;
};

G_DEFINE_FINAL_TYPE(BtHitchesPanel, bt_hitches_panel, GTK_TYPE_WIDGET)

/* ---- Rows. ---- */

static bool is_checked(GtkWidget *button)
{
    return gtk_check_button_get_active(GTK_CHECK_BUTTON(button));
}

static guint count_rows(BtHitchesPanel *panel)
{
    return (guint)(is_checked(panel->by_cause) ? panel->causes.groups.count
                                               : panel->hitches.found.count);
}

/* A cause's row stands for its worst hitch. */
static const struct bt_hitch *hitch_at(BtHitchesPanel *panel, guint position)
{
    if (position >= count_rows(panel))
        return NULL;
    return &panel->hitches.found.items[is_checked(panel->by_cause)
                                           ? panel->causes.groups.items[position].worst_index
                                           : position];
}

/* On the scale of the worst: a typical frame, then the excess by what the thread was doing. */
static void draw_split(GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer item)
{
    static const enum bt_colour colours[BT_CAUSE_END] = {
        [BT_CAUSE_UNKNOWN] = BT_COLOUR_UNKNOWN,
        [BT_CAUSE_CPU] = BT_COLOUR_RUNNING,
        [BT_CAUSE_BLOCKED] = BT_COLOUR_BLOCKED,
        [BT_CAUSE_PREEMPTED] = BT_COLOUR_PREEMPTED,
    };
    BtHitchesPanel *panel =
        BT_HITCHES_PANEL(gtk_widget_get_ancestor(GTK_WIDGET(area), BT_TYPE_HITCHES_PANEL));
    const struct bt_hitch *hitch = hitch_at(panel, gtk_list_item_get_position(item));
    if (!hitch)
        return;
    struct bt_pen pen = {.cr = cr};
    double scale = width / fmax((double)panel->hitches.found.items[0].duration, 1);
    double x = ceil((double)hitch->typical * scale);
    bt_pen_fill(&pen, bt_colour(BT_COLOUR_FRAME), 0, 0, x, height);
    for (size_t cause = 0; cause < BT_CAUSE_END; cause++) {
        double part = round(fmax((double)hitch->excess[cause], 0) * scale);
        GdkRGBA colour = bt_colour(colours[cause]);
        /* The timeline's grey recedes on purpose, and would vanish on a selected row. */
        if (cause == BT_CAUSE_BLOCKED)
            colour = bt_colour_between(colour, bt_colour(BT_COLOUR_TEXT), 0.15F);
        bt_pen_fill(&pen, colour, x, 0, part, height);
        x += part;
    }
}

static void set_up_row(G_GNUC_UNUSED BtHitchesPanel *panel, GtkListItem *item)
{
    GtkWidget *row = gtk_box_new(GTK_ORIENTATION_VERTICAL, 3);
    bt_pack(row, bt_paragraph_new(NULL, "hitch-title"));
    GtkWidget *explanation = bt_pack(row, bt_paragraph_new(NULL, NULL));
    g_object_set(explanation, "lines", 8, "ellipsize", PANGO_ELLIPSIZE_END, NULL);
    bt_pack(row, bt_paragraph_new(NULL, "dim-label"));
    GtkWidget *split = bt_pack(row, g_object_new(GTK_TYPE_DRAWING_AREA, "content-height",
                                                 BAR_HEIGHT, "margin-top", 2, NULL));
    gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(split), draw_split, item, NULL);
    gtk_list_item_set_child(item, row);
}

/* `(typical 16 ms)` is not bold, and goes to the next line as a whole. */
static void show_title(GtkWidget *label, const char *title)
{
    bt_label_show(label, title);
    const char *text = gtk_label_get_text(GTK_LABEL(label)), *aside = strrchr(text, '(');
    g_autoptr(PangoAttrList) attributes = pango_attr_list_new();
    PangoAttribute *looks[] = {pango_attr_weight_new(PANGO_WEIGHT_NORMAL),
                               pango_attr_foreground_alpha_new(G_MAXUINT16 / 3 * 2),
                               pango_attr_allow_breaks_new(FALSE)};
    for (size_t i = 0; i < G_N_ELEMENTS(looks); i++) {
        looks[i]->start_index = (guint)(aside ? (size_t)(aside - text) : strlen(text));
        pango_attr_list_insert(attributes, looks[i]);
    }
    gtk_label_set_attributes(GTK_LABEL(label), attributes);
}

static char *describe_episode(const struct bt_hitches *hitches, const struct bt_hitch *hitch)
{
    if (!hitch->episode)
        return NULL;
    const struct bt_episode *episode = &hitches->episodes.items[hitch->episode - 1];
    return bt_format("One episode: %s", episode->title);
}

static void bind_row(BtHitchesPanel *panel, GtkListItem *item)
{
    guint position = gtk_list_item_get_position(item);
    const struct bt_hitch *hitch = hitch_at(panel, position);
    GtkWidget *row = gtk_list_item_get_child(item), *title = gtk_widget_get_first_child(row);
    GtkWidget *words = gtk_widget_get_next_sibling(title),
              *aside = gtk_widget_get_next_sibling(words);
    BT_AUTO_FREE char *heading = NULL;
    BT_AUTO_FREE char *context = NULL;
    if (is_checked(panel->by_cause)) {
        const struct bt_hitch_group *cause = &panel->causes.groups.items[position];
        BT_AUTO_FREE char *name = bt_hitch_group_title(cause);
        BT_AUTO_FREE char *figures = bt_hitch_group_figures(cause, false);
        BT_AUTO_FREE char *sentence = bt_hitch_sentence(hitch);
        heading = bt_format("%s (%s)", name, figures);
        context = bt_format("At worst, %s", sentence);
        bt_label_show(words, context);
    } else {
        heading = bt_copy_text(hitch->explanation.title);
        if (!panel->source.zone)
            heading[0] = g_ascii_toupper(heading[0]);
        context = describe_episode(&panel->hitches, hitch);
        g_autofree char *quoted =
            g_strconcat(hitch->explanation.words, hitch->explanation.quote, NULL);
        bt_label_show(words, quoted);
    }
    show_title(title, heading);
    bool has_aside = context && !is_checked(panel->by_cause);
    bt_label_show(aside, has_aside ? context : NULL);
    gtk_widget_set_visible(aside, has_aside);

    GtkWidget *split = gtk_widget_get_last_child(row);
    g_autofree char *parts = g_strdup_printf(
        "At %s. Over a typical one: %s running, %s blocked, %s preempted",
        bt_show_duration((double)(hitch->start - panel->scope->capture->info.start)).text,
        bt_show_duration((double)hitch->excess[BT_CAUSE_CPU]).text,
        bt_show_duration((double)hitch->excess[BT_CAUSE_BLOCKED]).text,
        bt_show_duration((double)hitch->excess[BT_CAUSE_PREEMPTED]).text);
    bt_tooltip_set(row, parts);
    gtk_widget_queue_draw(split);
}

/* ---- Choosing one. ---- */

static struct bt_range range_of(const struct bt_hitch *hitch)
{
    return (struct bt_range){hitch->start, hitch->start + hitch->duration};
}

struct subtraction {
    BtScope *scope;
    struct bt_open_capture *open;
    struct bt_hitch_options source; /* its zone is in the capture */
    uint64_t number;
    struct bt_selection selection;
};

static bool find_typical(void *data, G_GNUC_UNUSED const struct bt_progress *progress,
                         struct bt_error *error)
{
    struct subtraction *subtraction = data;
    return bt_hitch_select(&subtraction->selection, subtraction->open->capture,
                           &subtraction->source, subtraction->number, error);
}

static void take_typical(void *data, const struct bt_error *error)
{
    struct subtraction *subtraction = data;
    if (!error)
        bt_scope_subtract(subtraction->scope, &subtraction->selection);
}

static void destroy_subtraction(void *data)
{
    struct subtraction *subtraction = data;
    bt_selection_deinit(&subtraction->selection);
    bt_open_capture_unref(subtraction->open);
    free(subtraction);
}

static void subtract_typical(BtHitchesPanel *panel, const struct bt_hitch *hitch)
{
    static const struct bt_gui_job_type type = {
        .work = find_typical, .finish = take_typical, .destroy = destroy_subtraction};
    BtScope *scope = panel->scope;
    uint32_t wall = bt_metric_find(scope->capture, "wall");
    struct subtraction subtraction = {scope, bt_open_capture_ref(scope->open), panel->source,
                                      hitch->number,
                                      .selection.metric = wall ? wall : scope->selection.metric};
    bt_selection_add_thread(&subtraction.selection, hitch->thread);
    bt_gui_job_start(&panel->typical_job, &type, bt_copy_bytes(&subtraction, sizeof subtraction));
}

static void visit_selected(BtHitchesPanel *panel)
{
    const struct bt_hitch *hitch =
        hitch_at(panel, gtk_single_selection_get_selected(panel->selection));
    if (!hitch)
        return;
    bt_scope_visit(panel->scope, hitch);
    bt_gui_job_cancel(&panel->typical_job);
    if (is_checked(panel->less_typical))
        subtract_typical(panel, hitch);
}

static void select_quietly(BtHitchesPanel *panel, guint position)
{
    g_signal_handlers_block_by_func(panel->selection, visit_selected, panel);
    gtk_single_selection_set_selected(panel->selection, position);
    g_signal_handlers_unblock_by_func(panel->selection, visit_selected, panel);
    if (hitch_at(panel, position))
        gtk_widget_activate_action(panel->list, "list.scroll-to-item", "u", position);
}

/* The highlighted row is always the one that is selected on the timeline, if any is. */
static void on_scope_changed(BtHitchesPanel *panel, unsigned changes)
{
    if (!(changes & BT_CHANGED_SELECTION))
        return;
    struct bt_range range = panel->scope->selection.range;
    guint position = GTK_INVALID_LIST_POSITION;
    for (guint i = 0; i < count_rows(panel); i++) {
        if (hitch_at(panel, i)->start == range.from && range_of(hitch_at(panel, i)).to == range.to)
            position = i;
    }
    select_quietly(panel, position);
}

void bt_hitches_panel_step(BtHitchesPanel *panel, int direction)
{
    gtk_widget_set_visible(GTK_WIDGET(panel), TRUE);
    guint count = count_rows(panel);
    guint position = gtk_single_selection_get_selected(panel->selection);
    if (!count)
        return;
    select_quietly(panel,
                   position < count ? (position + (direction > 0 ? 1 : count - 1)) % count : 0);
    visit_selected(panel);
}

/* ---- Finding them. ---- */

struct finding {
    BtHitchesPanel *panel;
    struct bt_open_capture *open;
    struct bt_hitch_options source; /* its zone is in the capture */
    bool was_asked_for;
    struct bt_hitches hitches;
    bt_costs zones;
};

static void destroy_finding(void *data)
{
    struct finding *finding = data;
    bt_hitches_deinit(&finding->hitches);
    bt_costs_deinit(&finding->zones);
    bt_open_capture_unref(finding->open);
    free(finding);
}

static struct finding *new_finding(BtHitchesPanel *panel)
{
    struct finding *finding = bt_new(struct finding);
    finding->panel = panel;
    finding->open = bt_open_capture_ref(panel->scope->open);
    return finding;
}

static bool find_hitches(void *data, const struct bt_progress *progress, struct bt_error *error)
{
    struct finding *finding = data;
    BT_AUTO_SELECTION everything;
    bt_selection_init(&everything, finding->open->capture);
    return bt_hitches_init(&finding->hitches, finding->open->capture, &everything, &finding->source,
                           progress, error);
}

static int compare_durations(const void *a, const void *b)
{
    const struct bt_hitch *x = a, *y = b;
    return x->duration != y->duration ? BT_COMPARE(y->duration, x->duration)
                                      : BT_COMPARE(x->start, y->start);
}

static void show_outcome(BtHitchesPanel *panel)
{
    const struct bt_hitches *hitches = &panel->hitches;
    g_autofree char *count = g_strdup_printf("%s in %s", bt_show_count(hitches->found.count).text,
                                             bt_show_count(hitches->examined).text);
    bt_label_show(panel->count, count);
    g_autofree char *advice =
        g_strdup_printf("None of %s is far slower than its neighbours. The median is %s.",
                        bt_hitch_show_examined(&panel->source, hitches->examined).text,
                        bt_show_duration((double)hitches->median).text);
    if (panel->source.busy && !hitches->examined)
        bt_hint_set(panel->hint, "No frames", "Nor is any thread seen to run an event loop.");
    else
        bt_hint_set(panel->hint, "No hitches", advice);
    gtk_widget_set_visible(panel->hint, !hitches->found.count);
}

static void take_hitches(void *data, G_GNUC_UNUSED const struct bt_error *error)
{
    struct finding *finding = data;
    BtHitchesPanel *panel = finding->panel;
    BtScope *scope = panel->scope;
    bt_release_focus(panel->list);
    bt_positions_set_count(panel->positions, 0);
    bt_hitches_deinit(&panel->hitches);
    panel->hitches = finding->hitches;
    finding->hitches = (struct bt_hitches){0};
    if (!finding->source.zone) {
        scope->hitches.count = 0;
        bt_array_for_each(hitch, &panel->hitches.found)
            bt_array_push(&scope->hitches, range_of(hitch));
        bt_scope_announce(scope, BT_CHANGED_HITCHES);
    }
    bt_array_sort(&panel->hitches.found, compare_durations);
    bt_hitch_groups_deinit(&panel->causes);
    bt_hitch_groups_add(&panel->causes, &panel->hitches);
    bt_hitch_groups_rank(&panel->causes);
    panel->source = finding->source;
    bt_positions_set_count(panel->positions, count_rows(panel));
    show_outcome(panel);
    /* On a large capture, the user may have begun to look at something else by now. */
    if (panel->hitches.found.count && (finding->was_asked_for || !bt_scope_has_range(scope)))
        bt_hitches_panel_step(panel, 1);
}

static void find(BtHitchesPanel *panel, bool was_asked_for)
{
    static const struct bt_gui_job_type type = {
        .work = find_hitches, .finish = take_hitches, .destroy = destroy_finding};
    guint choice = gtk_drop_down_get_selected(GTK_DROP_DOWN(panel->choice));
    if (!choice && !panel->has_frames && !panel->looks_at_loop)
        return;
    struct finding *finding = new_finding(panel);
    finding->source.zone = choice ? panel->zones.items[choice - 1] : NULL;
    finding->source.busy = !choice && panel->looks_at_loop;
    finding->was_asked_for = was_asked_for;
    bt_label_show(panel->count, "Looking…");
    bt_gui_job_start(&panel->job, &type, finding);
}

static void on_choice(BtHitchesPanel *panel)
{
    find(panel, true);
}

static int compare_totals(const void *a, const void *b)
{
    return BT_COMPARE(((const struct bt_cost *)b)->total, ((const struct bt_cost *)a)->total);
}

static bool list_zones(void *data, const struct bt_progress *progress, struct bt_error *error)
{
    struct finding *finding = data;
    const struct bt_capture *capture = finding->open->capture;
    BT_AUTO_SELECTION selection;
    bt_selection_init(&selection, capture);
    uint32_t metrics[] = {bt_metric_with_role(capture, BT_METRIC_ZONES),
                          bt_metric_find(capture, "async")};
    for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++) {
        selection.metric = metrics[i];
        BT_AUTO_PROFILE profile = {0};
        BT_AUTO_COSTS costs = {0};
        if (!bt_profile_init(&profile, capture, &selection, progress, error))
            return false;
        bt_costs_compute(&profile, BT_BY_FUNCTION, &costs);
        bt_array_for_each(cost, &costs)
            bt_array_push(&finding->zones, *cost);
    }
    bt_array_sort(&finding->zones, compare_totals);
    return true;
}

static void take_zones(void *data, G_GNUC_UNUSED const struct bt_error *error)
{
    struct finding *finding = data;
    BtHitchesPanel *panel = finding->panel;
    GtkStringList *choices = GTK_STRING_LIST(gtk_drop_down_get_model(GTK_DROP_DOWN(panel->choice)));
    bt_array_for_each(zone, &finding->zones) {
        if (zone->calls < 2 || panel->zones.count == MOST_ZONES)
            continue;
        bt_array_push(&panel->zones, zone->name);
        g_autofree char *name = bt_screen_text(zone->name);
        gtk_string_list_take(choices, g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), 60)));
    }
    gtk_widget_set_visible(panel->choice, panel->zones.count > 0);
}

/* ---- Construction. ---- */

static bool has_frames(const struct bt_capture *capture)
{
    for (uint32_t track = 1; track < bt_row_count(capture, BT_TABLE_TRACKS); track++) {
        if (bt_track_at(capture, track)->kind == BT_TRACK_FRAMES &&
            bt_track_events_at(capture, track)->count)
            return true;
    }
    return false;
}

static GtkWidget *new_heading(BtHitchesPanel *panel)
{
    GtkWidget *bar = bt_bar_new();
    bt_pack(bar, bt_label_new("Hitches", "heading"));
    panel->count = bt_pack(bar, bt_label_new(NULL, "dim-label"));
    gtk_widget_set_hexpand(panel->count, TRUE);
    const char *const choices[] = {panel->has_frames      ? "Frames"
                                   : panel->looks_at_loop ? "Busy Stretches"
                                                          : "Choose a Zone",
                                   NULL};
    panel->choice = bt_pack(bar, bt_choice_new("hitch-source", "What to look for hitches in",
                                               choices, G_CALLBACK(on_choice), panel));
    gtk_widget_set_visible(panel->choice, FALSE);
    return bar;
}

static void on_by_cause(BtHitchesPanel *panel)
{
    bt_release_focus(panel->list);
    bt_positions_set_count(panel->positions, 0);
    bt_positions_set_count(panel->positions, count_rows(panel));
    on_scope_changed(panel, BT_CHANGED_SELECTION);
}

static GtkWidget *new_check(BtHitchesPanel *panel, const char *name, const char *label,
                            const char *tooltip, GCallback callback)
{
    GtkWidget *check = g_object_new(GTK_TYPE_CHECK_BUTTON, "name", name, "label", label,
                                    "tooltip-text", tooltip, "focus-on-click", FALSE, NULL);
    g_signal_connect_swapped(check, "toggled", callback, panel);
    return check;
}

static GtkWidget *new_options(BtHitchesPanel *panel)
{
    GtkWidget *bar = bt_bar_new();
    panel->by_cause = bt_pack(bar, new_check(panel, "hitches-by-cause", "By cause",
                                             "Rank the causes by the time that they cost",
                                             G_CALLBACK(on_by_cause)));
    panel->less_typical =
        bt_pack(bar, new_check(panel, "hitch-less-typical", "Minus typical",
                               "Show a hitch as its difference from a typical one",
                               G_CALLBACK(visit_selected)));
    return bar;
}

static GtkWidget *new_list(BtHitchesPanel *panel)
{
    panel->positions = g_object_new(BT_TYPE_POSITIONS, NULL);
    panel->selection = gtk_single_selection_new(G_LIST_MODEL(panel->positions));
    g_object_set(panel->selection, "autoselect", FALSE, "can-unselect", TRUE, NULL);
    g_signal_connect_swapped(panel->selection, "notify::selected", G_CALLBACK(visit_selected),
                             panel);
    GtkListItemFactory *factory = gtk_signal_list_item_factory_new();
    g_object_connect(factory, "swapped-signal::setup", set_up_row, panel, "swapped-signal::bind",
                     bind_row, panel, NULL);
    panel->list = gtk_list_view_new(GTK_SELECTION_MODEL(panel->selection), factory);
    g_signal_connect_swapped(panel->list, "activate", G_CALLBACK(visit_selected), panel);
    bt_accessible_name_set(panel->list, "Hitches");

    GtkWidget *scroller =
        g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", panel->list, "hscrollbar-policy",
                     GTK_POLICY_NEVER, "vexpand", TRUE, NULL);
    GtkWidget *overlay = g_object_new(GTK_TYPE_OVERLAY, "child", scroller, NULL);
    panel->hint = bt_hint_new(NULL, "No frames",
                              panel->has_frames ? "" : "Choose a zone to find its slow instances.");
    gtk_widget_set_visible(panel->hint, !panel->has_frames && !panel->looks_at_loop);
    gtk_overlay_add_overlay(GTK_OVERLAY(overlay), panel->hint);
    return overlay;
}

GtkWidget *bt_hitches_panel_new(BtScope *scope)
{
    static const struct bt_gui_job_type zones_type = {
        .work = list_zones, .finish = take_zones, .destroy = destroy_finding};
    bool has_zones = bt_metric_with_role(scope->capture, BT_METRIC_ZONES) ||
                     bt_metric_find(scope->capture, "async");
    bool looks_at_loop = !has_frames(scope->capture) && bt_may_have_event_loop(scope->capture);
    if (!has_zones && !has_frames(scope->capture) && !looks_at_loop)
        return NULL;
    BtHitchesPanel *panel = g_object_new(BT_TYPE_HITCHES_PANEL, "name", "hitches", "visible", FALSE,
                                         "hexpand", FALSE, NULL);
    GtkWidget *widget = GTK_WIDGET(panel);
    panel->scope = g_object_ref(scope);
    panel->has_frames = has_frames(scope->capture);
    panel->looks_at_loop = looks_at_loop;
    GtkWidget *column = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
    bt_pack(column, new_heading(panel));
    bt_pack(column, new_options(panel));
    bt_pack(column, new_list(panel));
    gtk_widget_set_parent(column, widget);
    gtk_widget_set_size_request(widget, PANEL_LINES * bt_pen_row_height(widget), -1);
    bt_scope_watch(scope, G_CALLBACK(on_scope_changed), panel);
    find(panel, false);
    if (has_zones)
        bt_gui_job_start(&panel->zones_job, &zones_type, new_finding(panel));
    return widget;
}

static void dispose(GObject *object)
{
    BtHitchesPanel *panel = BT_HITCHES_PANEL(object);
    bt_gui_job_cancel(&panel->job);
    bt_gui_job_cancel(&panel->zones_job);
    bt_gui_job_cancel(&panel->typical_job);
    bt_hitch_groups_deinit(&panel->causes);
    bt_hitches_deinit(&panel->hitches);
    panel->hitches = (struct bt_hitches){0};
    bt_unparent_children(GTK_WIDGET(panel));
    bt_array_deinit(&panel->zones);
    g_clear_object(&panel->scope);
    G_OBJECT_CLASS(bt_hitches_panel_parent_class)->dispose(object);
}

static void bt_hitches_panel_class_init(BtHitchesPanelClass *class)
{
    G_OBJECT_CLASS(class)->dispose = dispose;
    gtk_widget_class_set_layout_manager_type(GTK_WIDGET_CLASS(class), GTK_TYPE_BIN_LAYOUT);
    gtk_widget_class_set_css_name(GTK_WIDGET_CLASS(class), "hitches");
}

static void bt_hitches_panel_init(G_GNUC_UNUSED BtHitchesPanel *panel)
{
}
