#include "analyzer/gui/scope/scope.h"

#include "analyzer/gui/support/job.h"
#include "analyzer/model/blamed_path.h"
#include "analyzer/model/hitches/list.h"

G_DEFINE_FINAL_TYPE(BtScope, bt_scope, G_TYPE_OBJECT)

static guint changed_signal;

struct bt_shared_profile *bt_shared_profile_ref(struct bt_shared_profile *shared)
{
    return g_atomic_rc_box_acquire(shared);
}

static void clear_shared_profile(void *data)
{
    struct bt_shared_profile *shared = data;
    bt_profile_deinit(&shared->profile);
    bt_open_capture_unref(shared->open);
}

void bt_shared_profile_unref(struct bt_shared_profile *shared)
{
    if (shared)
        g_atomic_rc_box_release_full(shared, clear_shared_profile);
}

struct profiling {
    BtScope *scope;
    struct bt_selection selection;
    struct bt_shared_profile *result;
};

static bool compute_profile(void *data, const struct bt_progress *progress, struct bt_error *error)
{
    struct profiling *profiling = data;
    return bt_profile_init(&profiling->result->profile, profiling->result->open->capture,
                           &profiling->selection, progress, error);
}

static void take_profile(void *data, G_GNUC_UNUSED const struct bt_error *error)
{
    struct profiling *profiling = data;
    bt_shared_profile_unref(profiling->scope->profile);
    profiling->scope->profile = g_steal_pointer(&profiling->result);
    bt_scope_announce(profiling->scope, BT_CHANGED_PROFILE);
}

static void destroy_profiling(void *data)
{
    struct profiling *profiling = data;
    bt_selection_deinit(&profiling->selection);
    bt_shared_profile_unref(profiling->result);
    free(profiling);
}

static void note_new_selection(BtScope *scope)
{
    static const struct bt_gui_job_type type = {
        .work = compute_profile, .finish = take_profile, .destroy = destroy_profiling};
    struct profiling *profiling = bt_new(struct profiling);
    profiling->scope = scope;
    bt_selection_copy(&profiling->selection, &scope->selection);
    profiling->result = g_atomic_rc_box_new0(struct bt_shared_profile);
    profiling->result->open = bt_open_capture_ref(scope->open);
    bt_gui_job_start(&scope->job, &type, profiling);
    bt_scope_announce(scope, BT_CHANGED_SELECTION);
}

static void finalize(GObject *object)
{
    BtScope *scope = BT_SCOPE(object);
    bt_gui_job_cancel(&scope->job);
    bt_shared_profile_unref(scope->profile);
    bt_folding_deinit(&scope->folding);
    bt_selection_deinit(&scope->selection);
    bt_selection_deinit(&scope->before_visit);
    bt_array_deinit(&scope->hitches);
    free(scope->filter);
    bt_open_capture_unref(scope->open);
    G_OBJECT_CLASS(bt_scope_parent_class)->finalize(object);
}

static void bt_scope_class_init(BtScopeClass *class)
{
    G_OBJECT_CLASS(class)->finalize = finalize;
    changed_signal = g_signal_new("changed", BT_TYPE_SCOPE, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                                  G_TYPE_NONE, 1, G_TYPE_UINT);
}

static void bt_scope_init(BtScope *scope)
{
    scope->filter = bt_copy_text("");
}

BtScope *bt_scope_new(struct bt_open_capture *open)
{
    BtScope *scope = g_object_new(BT_TYPE_SCOPE, NULL);
    scope->open = bt_open_capture_ref(open);
    scope->capture = open->capture;
    bt_selection_init(&scope->selection, scope->capture);
    bt_folding_init(&scope->folding, scope->capture, &scope->selection);
    note_new_selection(scope);
    return scope;
}

void bt_scope_watch(BtScope *scope, GCallback callback, gpointer watcher)
{
    g_signal_connect_object(scope, "changed", callback, watcher, G_CONNECT_SWAPPED);
}

void bt_scope_announce(BtScope *scope, unsigned changes)
{
    g_signal_emit(scope, changed_signal, 0, changes);
}

bool bt_scope_has_range(const BtScope *scope)
{
    return scope->selection.range.to != BT_ALL_TIME.to;
}

static uint32_t revealed_function(const BtScope *scope)
{
    return bt_blamed_function(&scope->folding, &scope->revealed);
}

static void end_visit(BtScope *scope)
{
    scope->selection.typical.count = scope->selection.parts.count = scope->hitch_count = 0;
    if (scope->is_visiting) {
        scope->is_visiting = false;
        if (scope->place.function == revealed_function(scope))
            scope->place = (struct bt_place){0};
        bt_selection_deinit(&scope->selection);
        bt_selection_copy(&scope->selection, &scope->before_visit);
    }
    scope->revealed = (struct bt_hitch_place){0};
    scope->chain = (struct bt_chain){0};
}

static void select_range(BtScope *scope, struct bt_range range, bool keeps_threads)
{
    bool was_revealed = scope->revealed.thread;
    end_visit(scope);
    scope->selection.range = range;
    if (!keeps_threads)
        scope->selection.threads.count = 0;
    note_new_selection(scope);
    if (was_revealed)
        bt_scope_announce(scope, BT_CHANGED_REVEALED);
}

void bt_scope_visit(BtScope *scope, const struct bt_hitch *const *hitches, size_t count,
                    const struct bt_hitch *shown)
{
    end_visit(scope);
    bt_selection_deinit(&scope->before_visit);
    bt_selection_copy(&scope->before_visit, &scope->selection);
    scope->is_visiting = true;
    bt_selection_take_hitches(&scope->selection, scope->capture, hitches, count);
    scope->hitch_count = count;
    scope->shown_hitch = bt_hitch_range(shown);
    scope->revealed = shown->place;
    if (shown->explanation.followed)
        scope->chain = *shown->explanation.followed;
    note_new_selection(scope);
    uint32_t function = revealed_function(scope);
    bt_scope_point_at(scope, (struct bt_place){function != BT_FUNCTION_UNKNOWN, function, NULL, 0},
                      BT_WANTS_RANGE_SHOWN | BT_CHANGED_REVEALED);
}

struct bt_range bt_scope_range_to_show(const BtScope *scope)
{
    return scope->hitch_count ? scope->shown_hitch : scope->selection.range;
}

void bt_scope_want_frame_at(BtScope *scope, int64_t time)
{
    scope->wants_frame = true;
    scope->wanted_time = time;
    bt_scope_announce(scope, BT_WANTS_FRAME);
}

void bt_scope_subtract(BtScope *scope, const struct bt_selection *difference)
{
    if (!scope->is_visiting || scope->selection.range.from != difference->range.from)
        return;
    scope->selection.typical.count = 0;
    bt_array_for_each(range, &difference->typical)
        bt_array_push(&scope->selection.typical, *range);
    scope->selection.metric = difference->metric;
    note_new_selection(scope);
}

void bt_scope_set_range(BtScope *scope, struct bt_range range)
{
    range.to = BT_MAX(range.to, range.from + 1);
    if (range.from == scope->selection.range.from && range.to == scope->selection.range.to &&
        scope->hitch_count < 2)
        return;
    select_range(scope, range, true);
}

void bt_scope_set_metric(BtScope *scope, uint32_t metric)
{
    if (metric == scope->selection.metric)
        return;
    scope->is_visiting = false;
    scope->selection.metric = metric;
    note_new_selection(scope);
}

static void note_new_folding(BtScope *scope)
{
    uint32_t function = scope->place.function;
    bool was_revealed = function && function == revealed_function(scope);
    bt_selection_copy_folding(&scope->before_visit, &scope->selection);
    bt_folding_deinit(&scope->folding);
    bt_folding_init(&scope->folding, scope->capture, &scope->selection);
    uint32_t shown =
        was_revealed ? revealed_function(scope) : bt_folding_function(&scope->folding, function);
    if (shown != function)
        scope->place = bt_place_of_function(shown);
    if (bt_function_is_binary(shown) &&
        !bt_folding_collapses(&scope->folding, bt_function_binary_id(scope->capture, shown)))
        scope->place = (struct bt_place){0};
    note_new_selection(scope);
    bt_scope_announce(scope, BT_CHANGED_FOLDING);
}

void bt_scope_hide_inlined(BtScope *scope, bool hides)
{
    scope->selection.folds_inlined = hides;
    note_new_folding(scope);
}

void bt_scope_collapse(BtScope *scope, uint32_t binary, bool collapses)
{
    bt_selection_collapse(&scope->selection, scope->capture, binary, collapses);
    note_new_folding(scope);
}

void bt_scope_unfold(BtScope *scope)
{
    bt_selection_copy_folding(&scope->selection, &(struct bt_selection){0});
    note_new_folding(scope);
}

bool bt_scope_thread_is_chosen(const BtScope *scope, uint32_t thread)
{
    return scope->selection.threads.count &&
           bt_selection_has_thread(&scope->selection, scope->capture, thread);
}

void bt_scope_toggle_threads(BtScope *scope, const bt_ids *threads)
{
    bt_ids *chosen = &scope->selection.threads;
    size_t before = chosen->count;
    bt_array_for_each(thread, threads)
        bt_selection_add_thread(&scope->selection, *thread);
    if (chosen->count == before) {
        bt_array_for_each(thread, threads)
            bt_array_remove(chosen, bt_array_bisect(id, chosen, *id < *thread), 1);
    }
    scope->is_visiting = false;
    note_new_selection(scope);
}

void bt_scope_clear(BtScope *scope)
{
    if (!bt_scope_has_range(scope) && !scope->selection.threads.count)
        return;
    select_range(scope, BT_ALL_TIME, false);
}

void bt_scope_point_at(BtScope *scope, struct bt_place place, unsigned wanted)
{
    scope->place = place;
    bt_scope_announce(scope, BT_CHANGED_PLACE | wanted);
}
