/* Looks for hitches, zones and frames off the UI thread, and decides what a capture opens on. */
#include "analyzer/gui/hitches/state.h"
#include "analyzer/gui/support/job.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/model/hitches/instances.h"

#define MOST_ZONES 200

struct finding {
    BtHitchesPanel *panel;
    struct bt_open_capture *open;
    struct bt_hitch_options source;
    enum bt_find_occasion occasion;
    struct bt_hitch_list list;
    bt_costs zones;
    int64_t time;
    struct bt_instance frame;
};

static void destroy_finding(void *data)
{
    struct finding *finding = data;
    bt_hitch_list_deinit(&finding->list);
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

/* ---- The frame at a time. ---- */

static bool find_frame(void *data, const struct bt_progress *progress, struct bt_error *error)
{
    struct finding *finding = data;
    return bt_instance_find(finding->open->capture, &finding->source, finding->time,
                            &finding->frame, progress, error);
}

static void take_frame(void *data, G_GNUC_UNUSED const struct bt_error *error)
{
    const struct finding *finding = data;
    const struct bt_instance *frame = &finding->frame;
    if (!frame->duration)
        return;
    BtScope *scope = finding->panel->scope;
    bt_scope_set_range(scope, (struct bt_range){frame->start, frame->start + frame->duration});
    bt_scope_announce(scope, BT_WANTS_RANGE_SHOWN);
}

void bt_hitches_panel_find_frame(BtHitchesPanel *panel)
{
    static const struct bt_gui_job_type type = {
        .work = find_frame, .finish = take_frame, .destroy = destroy_finding};
    if (panel->job)
        return;
    panel->scope->wants_frame = false;
    const struct bt_hitch *hitch =
        bt_hitch_at_time(&panel->list.hitches, panel->scope->wanted_time);
    if (hitch) {
        bt_hitches_panel_choose(panel, hitch, NULL);
        return;
    }
    struct finding *finding = new_finding(panel);
    finding->source = panel->source;
    finding->time = panel->scope->wanted_time;
    bt_gui_job_start(&panel->choice_job, &type, finding);
}

/* ---- Hitches. ---- */

static bool find_hitches(void *data, const struct bt_progress *progress, struct bt_error *error)
{
    struct finding *finding = data;
    BT_AUTO_SELECTION everything;
    bt_selection_init(&everything, finding->open->capture);
    struct bt_hitches hitches;
    bool is_whole = bt_hitches_init(&hitches, finding->open->capture, &everything, &finding->source,
                                    progress, error);
    bt_hitch_list_init(&finding->list, &hitches);
    return is_whole;
}

static void show_outcome(BtHitchesPanel *panel)
{
    const struct bt_hitches *hitches = &panel->list.hitches;
    struct bt_shown examined = bt_hitch_show_examined(&panel->source, hitches->examined);
    g_autofree char *count =
        g_strdup_printf("%s in %s", bt_show_count(hitches->found.count).text, examined.text);
    bt_label_show(panel->count, count);
    g_autofree char *advice = g_strdup_printf(
        "None of %s is %s. The median is %s.", examined.text,
        panel->source.longer_than ? "over the budget" : "far slower than its neighbours",
        bt_show_duration((double)hitches->median).text);
    if (panel->source.busy && !hitches->examined)
        bt_hint_set(panel->hint, "No frames", "Nor is any thread seen to run an event loop.");
    else
        bt_hint_set(panel->hint, "No hitches", advice);
    gtk_widget_set_visible(panel->hint, !hitches->found.count);
    if (hitches->found.count)
        gtk_widget_set_visible(GTK_WIDGET(panel), TRUE);
}

static void mark_on_timeline(BtHitchesPanel *panel)
{
    BtScope *scope = panel->scope;
    scope->budget = panel->source.longer_than;
    scope->hitches.count = 0;
    bt_array_for_each(hitch, &panel->list.hitches.found)
        bt_array_push(&scope->hitches, bt_hitch_range(hitch));
    bt_scope_announce(scope, BT_CHANGED_HITCHES);
}

static bool has_several_processes(const struct bt_capture *capture)
{
    int64_t pid = 0;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_THREADS); id++) {
        const struct bt_thread *thread = bt_thread_at(capture, id);
        if (thread->flags & BT_THREAD_FOREIGN)
            continue;
        if (pid && thread->pid != pid)
            return true;
        pid = thread->pid;
    }
    return false;
}

/* The event loop of a `make` or a shell is seldom what the capture of a job was made for. */
static void choose_first(BtHitchesPanel *panel, bool is_opening)
{
    const struct bt_hitches *hitches = &panel->list.hitches;
    const struct bt_hitch *longest = &hitches->found.items[hitches->worst];
    const struct bt_hitch *at_trigger = bt_hitch_at_trigger(hitches, panel->scope->capture);
    if (at_trigger)
        bt_hitches_panel_choose(panel, at_trigger, "At the trigger.");
    else if (!is_opening || !panel->source.busy || !has_several_processes(panel->scope->capture))
        bt_hitches_panel_choose(panel, longest, hitches->found.count > 1 ? "The longest." : NULL);
}

static void take_hitches(void *data, G_GNUC_UNUSED const struct bt_error *error)
{
    struct finding *finding = data;
    BtHitchesPanel *panel = finding->panel;
    BtScope *scope = panel->scope;
    panel->chosen.count = 0;
    panel->shown = NULL;
    struct bt_hitch_list old = panel->list;
    panel->list = finding->list;
    finding->list = old;
    panel->source = finding->source;
    bt_hitches_panel_arrange(panel);
    show_outcome(panel);
    if (!panel->source.zone)
        mark_on_timeline(panel);
    /* Those that were chosen together may be hitches no longer. */
    if (scope->hitch_count > 1)
        bt_scope_clear(scope);
    bt_hitches_panel_follow_scope(panel);
    bool chooses = finding->occasion == BT_FIND_IN_OTHER_SOURCE ||
                   (finding->occasion == BT_FIND_ON_OPENING && !bt_scope_has_range(scope));
    if (scope->wants_frame)
        bt_hitches_panel_find_frame(panel);
    else if (panel->list.sorted.count && chooses)
        choose_first(panel, finding->occasion == BT_FIND_ON_OPENING);
    bt_scope_announce(scope, BT_HAS_LOOKED_FOR_HITCHES);
}

void bt_hitches_panel_find(BtHitchesPanel *panel, enum bt_find_occasion occasion)
{
    static const struct bt_gui_job_type type = {
        .work = find_hitches, .finish = take_hitches, .destroy = destroy_finding};
    guint choice = gtk_drop_down_get_selected(GTK_DROP_DOWN(panel->source_choice));
    if (!choice && !panel->has_frames && !panel->looks_at_loop)
        return;
    struct finding *finding = new_finding(panel);
    finding->source = (struct bt_hitch_options){
        .zone = choice ? panel->zones.items[choice - 1] : NULL,
        .busy = !choice && panel->looks_at_loop,
        .longer_than = panel->budget,
    };
    finding->occasion = occasion;
    bt_label_show(panel->count, "Looking…");
    bt_gui_job_start(&panel->job, &type, finding);
}

/* ---- Zones. ---- */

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
    GtkStringList *choices =
        GTK_STRING_LIST(gtk_drop_down_get_model(GTK_DROP_DOWN(panel->source_choice)));
    bt_array_for_each(zone, &finding->zones) {
        if (zone->calls < 2 || panel->zones.count == MOST_ZONES)
            continue;
        bt_array_push(&panel->zones, zone->name);
        g_autofree char *name = bt_screen_text(zone->name);
        gtk_string_list_take(choices, g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), 60)));
    }
    gtk_widget_set_visible(panel->source_choice, panel->zones.count > 0);
}

void bt_hitches_panel_find_zones(BtHitchesPanel *panel)
{
    static const struct bt_gui_job_type type = {
        .work = list_zones, .finish = take_zones, .destroy = destroy_finding};
    bt_gui_job_start(&panel->zones_job, &type, new_finding(panel));
}
