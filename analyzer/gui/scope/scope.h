/* What one tab is looking at: the selection, its profile, and the choices that its views share.
 *
 * Views never call each other. They change the scope and watch it. UI thread only.
 */
#pragma once

#include "analyzer/gui/scope/open_capture.h"
#include "analyzer/model/costs.h"
#include "analyzer/model/folding.h"
#include "analyzer/model/hitches.h"
#include "analyzer/model/hitches/chain.h"

#include <glib-object.h>

/* A profile that queries on other threads may hold on to. */
struct bt_shared_profile {
    struct bt_open_capture *open;
    struct bt_profile profile;
};

struct bt_shared_profile *bt_shared_profile_ref(struct bt_shared_profile *shared);
/* NULL is ignored. */
void bt_shared_profile_unref(struct bt_shared_profile *shared);

enum bt_scope_change {
    BT_CHANGED_SELECTION = 1 << 0, /* the profile follows later */
    BT_CHANGED_PROFILE = 1 << 1,
    BT_CHANGED_PLACE = 1 << 2,
    BT_CHANGED_GROUPING = 1 << 3,
    BT_CHANGED_UNIT = 1 << 4,
    BT_CHANGED_FILTER = 1 << 5,
    BT_CHANGED_HITCHES = 1 << 6,
    BT_CHANGED_SOURCE_FOLDERS = 1 << 7,
    /* Requests, for whichever view can meet them. */
    BT_WANTS_RANGE_SHOWN = 1 << 8,
    BT_WANTS_OCCURRENCES = 1 << 9,
    BT_WANTS_CALLERS = 1 << 10,
    BT_WANTS_SOURCE = 1 << 11,
    BT_WANTS_INSTRUCTIONS = 1 << 12,
    BT_WANTS_TIMING = 1 << 13,
    BT_WANTS_FRAME = 1 << 14,
    /* `revealed` was set, which comes together with BT_WANTS_RANGE_SHOWN, or was cleared. */
    BT_CHANGED_REVEALED = 1 << 15,
    BT_HAS_LOOKED_FOR_HITCHES = 1 << 16, /* last, once one of them is chosen */
    BT_CHANGED_FOLDING = 1 << 24,        /* follows BT_CHANGED_SELECTION */
    BT_WANTS_COLLAPSING = 1 << 25, /* of the place's binary; or expanding, if it is collapsed */
};

/* The code that the user has pointed at. */
struct bt_place {
    bool has_function;
    uint32_t function;
    const char *file; /* in the capture; NULL for wherever the function spent most */
    uint32_t line;    /* 0 for the hottest */
};

#define BT_TYPE_SCOPE (bt_scope_get_type())
G_DECLARE_FINAL_TYPE(BtScope, bt_scope, BT, SCOPE, GObject)

/* Read the fields freely. After setting one of the last group, call bt_scope_announce. */
struct _BtScope {
    GObject parent;
    struct bt_open_capture *open;
    const struct bt_capture *capture;
    struct bt_selection selection;
    struct bt_folding folding;         /* the selection's; no range or visit changes it */
    struct bt_shared_profile *profile; /* the latest; NULL at first */
    struct bt_gui_job *job;            /* not NULL while the profile is out of date */
    struct bt_selection before_visit;  /* while `is_visiting` */
    bool is_visiting;
    struct bt_range shown_hitch;
    size_t hitch_count; /* that were chosen, until another range is */
    /* Of the hitch that was chosen, until another range is; else `{0}`. The profile of its range
     * follows later. */
    struct bt_hitch_place revealed;
    struct bt_chain chain;
    bool wants_frame; /* until the hitches panel has met that wish */
    int64_t wanted_time;

    struct bt_place place;
    enum bt_grouping grouping;
    int64_t unit;                      /* of times, in ns; 0 for whichever suits each */
    char *filter;                      /* never NULL */
    BT_ARRAY(struct bt_range) hitches; /* in order of time */
    int64_t budget;                    /* that made them hitches; 0 when their neighbours did */
};

BtScope *bt_scope_new(struct bt_open_capture *open);

/* Calls `callback(watcher, changes)` for as long as the watcher, a GObject, lives. */
void bt_scope_watch(BtScope *scope, GCallback callback, gpointer watcher);
void bt_scope_announce(BtScope *scope, unsigned changes);

bool bt_scope_has_range(const BtScope *scope);
/* BT_ALL_TIME selects no range. */
void bt_scope_set_range(BtScope *scope, struct bt_range range);
void bt_scope_set_metric(BtScope *scope, uint32_t metric);
void bt_scope_hide_inlined(BtScope *scope, bool hides);
void bt_scope_collapse(BtScope *scope, uint32_t binary, bool collapses);
/* Undoes both of those. */
void bt_scope_unfold(BtScope *scope);
bool bt_scope_thread_is_chosen(const BtScope *scope, uint32_t thread);
/* Chooses them, unless all of them are chosen: then none is. */
void bt_scope_toggle_threads(BtScope *scope, const bt_ids *threads);
/* Selects hitches on their threads, with the metric that explains them, and reveals the code of
 * `shown`, which is one of them. The next range brings back the threads and the metric from before,
 * unless the user has chosen others meanwhile. */
void bt_scope_visit(BtScope *scope, const struct bt_hitch *const *hitches, size_t count,
                    const struct bt_hitch *shown);
/* The selected range; of several hitches, that of the one that is revealed. */
struct bt_range bt_scope_range_to_show(const BtScope *scope);
/* Chooses the hitch that holds that time, on the events' clock, or else the frame or busy stretch.
 * It may be called before the hitches have been found. */
void bt_scope_want_frame_at(BtScope *scope, int64_t time);
/* While a range is visited: takes away the typical ranges of that selection, in its metric. */
void bt_scope_subtract(BtScope *scope, const struct bt_selection *difference);
/* Goes back to all time and every thread. */
void bt_scope_clear(BtScope *scope);

/* `wanted` is 0, or a request to announce with it. */
void bt_scope_point_at(BtScope *scope, struct bt_place place, unsigned wanted);

static inline struct bt_place bt_place_of_function(uint32_t function)
{
    return (struct bt_place){.has_function = true, .function = function};
}
