#include "analyzer/gui/timeline/search.h"

#include "analyzer/gui/support/job.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/timeline/navigation.h"
#include "analyzer/gui/timeline/reveal.h"
#include "analyzer/gui/timeline/trunks.h"
#include "analyzer/gui/widgets/controls.h"

/* An occurrence narrower than this is zoomed to, with so many of its lengths on either side. */
#define NARROWEST_OCCURRENCE 6
#define OCCURRENCE_CONTEXT 3

struct searching {
    BtTimeline *timeline;
    struct bt_timeline_data *data;
    const struct bt_shown_stack *stacks;
    GBytes *stacks_memory;
    char *text;
    struct bt_occurrences occurrences;
};

static void show_count(BtTimeline *timeline)
{
    const struct bt_occurrences *occurrences = &timeline->occurrences;
    g_autoptr(GString) text = g_string_new(NULL);
    if (timeline->occurrence)
        g_string_printf(text, "%s of ", bt_show_count(timeline->occurrence).text);
    if (timeline->search_job)
        g_string_append(text, "Searching…");
    else if (occurrences->found.count)
        g_string_append_printf(text, "%s%s%s", bt_show_count(occurrences->found.count).text,
                               occurrences->has_more ? "+" : "",
                               timeline->occurrence ? "" : " found");
    else if (occurrences->matches)
        g_string_append(text, "Not found");
    gtk_label_set_text(GTK_LABEL(timeline->search_count), text->str);
    gtk_widget_queue_draw(timeline->canvas);
}

static bool find(void *data, const struct bt_progress *progress, struct bt_error *error)
{
    struct searching *searching = data;
    return bt_find_occurrences(searching->data->lanes, searching->stacks, searching->text, progress,
                               &searching->occurrences, error);
}

static void take_occurrences(void *data, G_GNUC_UNUSED const struct bt_error *error)
{
    struct searching *searching = data;
    BtTimeline *timeline = searching->timeline;
    timeline->occurrences = searching->occurrences;
    searching->occurrences = (struct bt_occurrences){0};
    show_count(timeline);
    if (timeline->steps_when_found)
        bt_timeline_step_occurrence(timeline, 1);
}

static void destroy_searching(void *data)
{
    struct searching *searching = data;
    bt_occurrences_deinit(&searching->occurrences);
    bt_timeline_data_unref(searching->data);
    g_clear_pointer(&searching->stacks_memory, g_bytes_unref);
    free(searching->text);
    free(searching);
}

/* The entry reports a change only after a pause, so a step has to look for one itself. */
void bt_timeline_search_if_changed(BtTimeline *timeline)
{
    static const struct bt_gui_job_type type = {
        .work = find, .finish = take_occurrences, .destroy = destroy_searching};
    const char *text = gtk_editable_get_text(GTK_EDITABLE(timeline->search));
    if (!timeline->lanes || !g_strcmp0(text, timeline->searched))
        return;
    bt_replace_text(&timeline->searched, text);
    bt_gui_job_cancel(&timeline->search_job);
    bt_occurrences_deinit(&timeline->occurrences);
    timeline->occurrence = 0;
    timeline->steps_when_found = false;
    if (*text) {
        struct searching *searching = bt_new(struct searching);
        searching->timeline = timeline;
        searching->data = g_atomic_rc_box_acquire(timeline->data);
        searching->stacks = timeline->stacks;
        searching->stacks_memory = bt_timeline_hold_stacks(timeline);
        searching->text = bt_copy_text(text);
        bt_gui_job_start(&timeline->search_job, &type, searching);
    }
    show_count(timeline);
}

static size_t next_occurrence(const BtTimeline *timeline, int direction)
{
    size_t count = timeline->occurrences.found.count;
    if (timeline->occurrence)
        return (timeline->occurrence - 1 + (direction > 0 ? 1 : count - 1)) % count + 1;
    for (size_t i = 0; i < count; i++) {
        if (timeline->occurrences.found.items[i].range.to >= timeline->viewport.start)
            return i + 1;
    }
    return 1;
}

void bt_timeline_step_occurrence(BtTimeline *timeline, int direction)
{
    bt_timeline_search_if_changed(timeline);
    timeline->steps_when_found = timeline->search_job != NULL;
    if (!timeline->occurrences.found.count)
        return;
    timeline->occurrence = next_occurrence(timeline, direction);
    const struct bt_occurrence *found =
        &timeline->occurrences.found.items[timeline->occurrence - 1];
    double width = (double)(found->range.to - found->range.from) / timeline->viewport.scale;
    if (width > timeline->viewport.width)
        bt_timeline_show_range(timeline, found->range, 0.1);
    else if (width > 0 && width < NARROWEST_OCCURRENCE)
        bt_timeline_show_range(timeline, found->range, OCCURRENCE_CONTEXT);
    else
        bt_timeline_bring_into_sight(timeline, found->range);
    if (width > 0)
        bt_scope_set_range(timeline->scope, found->range);
    if (found->stack)
        bt_timeline_reveal_stack(timeline, found->lane, found->stack);
    else
        bt_timeline_reveal_lane(timeline, found->lane, found->level);
    show_count(timeline);
}

void bt_timeline_begin_search(BtTimeline *timeline, G_GNUC_UNUSED int direction)
{
    gtk_widget_grab_focus(timeline->search);
    gtk_editable_select_region(GTK_EDITABLE(timeline->search), 0, -1);
}

void bt_timeline_search_for(BtTimeline *timeline, const char *text)
{
    const char *end;
    g_utf8_validate(text, -1, &end);
    g_autofree char *valid_start = g_strndup(text, (size_t)(end - text));
    gtk_editable_set_text(GTK_EDITABLE(timeline->search), valid_start);
    bt_timeline_step_occurrence(timeline, 1);
}

static void step_forwards(BtTimeline *timeline)
{
    bt_timeline_step_occurrence(timeline, 1);
}

static void step_backwards(BtTimeline *timeline)
{
    bt_timeline_step_occurrence(timeline, -1);
}

static void end_search(BtTimeline *timeline)
{
    gtk_editable_set_text(GTK_EDITABLE(timeline->search), "");
    gtk_widget_grab_focus(timeline->canvas);
}

void bt_timeline_search_add_to(BtTimeline *timeline, GtkWidget *bar)
{
    timeline->search_count = bt_pack(bar, bt_label_new(NULL, "dim-label"));
    gtk_widget_set_name(timeline->search_count, "search-count");
    timeline->search =
        bt_pack(bar, bt_search_entry_new("search", "Find a function or zone",
                                         G_CALLBACK(bt_timeline_search_if_changed), timeline));
    GtkWidget *previous = bt_pack(bar, bt_icon_button_new("go-previous-symbolic", "search-previous",
                                                          "Previous Occurrence (Shift+F3)"));
    GtkWidget *next =
        bt_pack(bar, bt_icon_button_new("go-next-symbolic", "search-next", "Next Occurrence (F3)"));
    g_signal_connect_swapped(previous, "clicked", G_CALLBACK(step_backwards), timeline);
    g_signal_connect_swapped(next, "clicked", G_CALLBACK(step_forwards), timeline);
    g_object_connect(timeline->search, "swapped-signal::activate", step_forwards, timeline,
                     "swapped-signal::next-match", step_forwards, timeline,
                     "swapped-signal::previous-match", step_backwards, timeline,
                     "swapped-signal::stop-search", end_search, timeline, NULL);
}
