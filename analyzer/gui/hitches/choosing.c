/* Keeps three things in step: the chosen hitches, the selected rows, and the scope's selection. */
#include "analyzer/gui/hitches/state.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/job.h"
#include "analyzer/gui/widgets/controls.h"

/* ---- Less a typical one. ---- */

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
    bt_gui_job_start(&panel->choice_job, &type, bt_copy_bytes(&subtraction, sizeof subtraction));
}

void bt_hitches_panel_visit(BtHitchesPanel *panel)
{
    bt_gui_job_cancel(&panel->choice_job);
    bt_hitch_details_update(panel);
    if (!panel->shown)
        return;
    bt_scope_visit(panel->scope, panel->chosen.items, panel->chosen.count, panel->shown);
    if (panel->chosen.count == 1 && bt_is_checked(panel->less_typical))
        subtract_typical(panel, panel->shown);
}

/* ---- From the chosen hitches to the rows. ---- */

static const struct bt_hitch *sorted_at(const BtHitchesPanel *panel, size_t index)
{
    return &panel->list.hitches.found.items[panel->list.sorted.items[index]];
}

static size_t index_of(const BtHitchesPanel *panel, const struct bt_hitch *hitch)
{
    return (size_t)(hitch - panel->list.hitches.found.items);
}

/* By hitch, for the caller to free. */
static bool *mark_chosen(const BtHitchesPanel *panel)
{
    bool *is_chosen = bt_allocate(panel->list.sorted.count + 1, sizeof *is_chosen);
    bt_array_for_each(hitch, &panel->chosen)
        is_chosen[index_of(panel, *hitch)] = true;
    return is_chosen;
}

static void block_rows(BtHitchesPanel *panel, bool is_blocked)
{
    if (is_blocked)
        g_signal_handlers_block_by_func(panel->selection, bt_hitches_panel_follow_rows, panel);
    else
        g_signal_handlers_unblock_by_func(panel->selection, bt_hitches_panel_follow_rows, panel);
}

/* A cause's row stands in for all its hitches. Returns the row that has the one that is shown. */
static guint select_rows(BtHitchesPanel *panel)
{
    const struct bt_hitch_list *list = &panel->list;
    BT_AUTO_FREE bool *is_chosen = mark_chosen(panel);
    g_autoptr(GtkBitset) selected = gtk_bitset_new_empty();
    g_autoptr(GtkBitset) all = gtk_bitset_new_range(0, (guint)list->rows.count);
    guint shown = GTK_INVALID_LIST_POSITION;
    for (guint position = 0, covered = 0; position < list->rows.count; position++) {
        const struct bt_hitch_row *row = &list->rows.items[position];
        if (row->first < covered)
            continue;
        bool is_whole = true;
        for (uint32_t i = row->first; i < row->first + row->count; i++) {
            is_whole &= is_chosen[list->sorted.items[i]];
            shown = sorted_at(panel, i) == panel->shown ? position : shown;
        }
        if (is_whole) {
            gtk_bitset_add(selected, position);
            covered = row->first + row->count;
        }
    }
    block_rows(panel, true);
    gtk_selection_model_set_selection(panel->selection, selected, all);
    block_rows(panel, false);
    return shown;
}

static guint rebuild_rows(BtHitchesPanel *panel)
{
    bt_release_focus(panel->rows);
    block_rows(panel, true);
    bt_positions_set_count(panel->positions, 0);
    bt_hitch_list_arrange(&panel->list,
                          gtk_drop_down_get_selected(GTK_DROP_DOWN(panel->order_choice)),
                          bt_is_checked(panel->by_cause));
    bt_positions_set_count(panel->positions, (guint)panel->list.rows.count);
    block_rows(panel, false);
    return select_rows(panel);
}

static bool has_keyboard(BtHitchesPanel *panel)
{
    return bt_hitch_rows_focused(panel) != GTK_INVALID_LIST_POSITION;
}

void bt_hitches_panel_arrange(BtHitchesPanel *panel)
{
    bool had_keyboard = has_keyboard(panel);
    bt_hitch_rows_go_to(panel, rebuild_rows(panel), had_keyboard);
    bt_hitch_details_update(panel);
}

void bt_hitches_panel_fold(BtHitchesPanel *panel, guint position, bool is_folded)
{
    const struct bt_hitch_row *rows = panel->list.rows.items;
    if (position >= panel->list.rows.count || rows[position].kind == BT_ROW_LONE_HITCH ||
        panel->list.is_folded[rows[position].cause] == is_folded)
        return;
    while (rows[position].kind != BT_ROW_CAUSE)
        position--;
    panel->list.is_folded[rows[position].cause] = is_folded;
    bool had_keyboard = has_keyboard(panel);
    rebuild_rows(panel);
    bt_hitch_rows_go_to(panel, position, had_keyboard);
}

/* `hitch` may be NULL. */
static void highlight(BtHitchesPanel *panel, const struct bt_hitch *hitch, const char *reason)
{
    panel->shown = hitch;
    panel->reason = reason;
    panel->chosen.count = 0;
    bool had_keyboard = has_keyboard(panel), was_folded = false;
    if (hitch) {
        bt_array_push(&panel->chosen, hitch);
        bool *is_folded = &panel->list.is_folded[panel->list.cause_of[index_of(panel, hitch)]];
        was_folded = *is_folded;
        *is_folded = false;
    }
    bt_hitch_rows_go_to(panel, was_folded ? rebuild_rows(panel) : select_rows(panel),
                        had_keyboard && hitch);
}

void bt_hitches_panel_choose(BtHitchesPanel *panel, const struct bt_hitch *hitch,
                             const char *reason)
{
    highlight(panel, hitch, reason);
    bt_hitches_panel_visit(panel);
}

void bt_hitches_panel_step(BtHitchesPanel *panel, int direction)
{
    gtk_widget_set_visible(GTK_WIDGET(panel), TRUE);
    size_t count = panel->list.sorted.count, index = 0;
    if (!count)
        return;
    while (index < count && sorted_at(panel, index) != panel->shown)
        index++;
    size_t next = index < count ? (index + (direction > 0 ? 1 : count - 1)) % count : 0;
    bt_hitches_panel_choose(panel, sorted_at(panel, next), NULL);
}

/* ---- From the rows or the scope to the chosen hitches. ---- */

/* It shows the longest of those that were added, so that each click reveals what was clicked. */
void bt_hitches_panel_follow_rows(BtHitchesPanel *panel)
{
    BT_AUTO_FREE bool *was_chosen = mark_chosen(panel);
    const struct bt_hitch *longest = NULL, *added = NULL;
    panel->chosen.count = 0;
    for (guint position = 0, next = 0; position < panel->list.rows.count; position++) {
        const struct bt_hitch_row *row = &panel->list.rows.items[position];
        if (!gtk_selection_model_is_selected(panel->selection, position))
            continue;
        for (next = MAX(next, row->first); next < row->first + row->count; next++) {
            const struct bt_hitch *hitch = sorted_at(panel, next);
            bt_array_push(&panel->chosen, hitch);
            if (!longest || hitch->duration > longest->duration)
                longest = hitch;
            if (!was_chosen[index_of(panel, hitch)] &&
                (!added || hitch->duration > added->duration))
                added = hitch;
        }
    }
    g_autoptr(GtkBitset) selected = gtk_selection_model_get_selection(panel->selection);
    panel->shown = added && gtk_bitset_get_size(selected) > 1 ? added : longest;
    panel->reason = NULL;
    bt_hitches_panel_visit(panel);
    if (!longest)
        bt_scope_clear(panel->scope);
}

void bt_hitches_panel_follow_scope(BtHitchesPanel *panel)
{
    const BtScope *scope = panel->scope;
    if (scope->hitch_count && panel->shown) {
        bt_hitch_details_update(panel);
        return;
    }
    bt_gui_job_cancel(&panel->choice_job);
    struct bt_range range = scope->selection.range;
    const struct bt_hitch *same = NULL;
    bt_array_for_each(hitch, &panel->list.hitches.found) {
        if (hitch->start == range.from && bt_hitch_range(hitch).to == range.to)
            same = hitch;
    }
    if (same || panel->shown)
        highlight(panel, same, NULL);
    bt_hitch_details_update(panel);
}
