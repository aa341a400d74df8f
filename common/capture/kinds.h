/* The rules of each kind of track, as a table. Checking, storing, trimming and copying events go by
 * it, and know no kind by name. */
#pragma once

#include "common/capture/event.h"
#include "common/capture/rows.h"

struct bt_kind {
    uint32_t version;           /* the first format version that has it; 0 for an unknown kind */
    enum bt_table_id reference; /* the table that an event's `reference` is a row of */
    uint32_t began_earlier;     /* the bits of `tag` for an event whose start was cut off */
    uint32_t unfinished;        /* and for one whose end was */
    bool is_exclusive;          /* its events never overlap */
    bool is_weighed;            /* `value` is a weight in the track's metric */
    bool holds_value;           /* `value` holds until the next event */
    bool is_of_process;         /* it describes the whole process of the track's thread */
    bool is_only_for_metric;    /* without its metric, the track is of no use */
    bool has_sums;              /* its blocks can have digests (digest.h) */
};

extern const struct bt_kind bt_kinds[BT_TRACK_KIND_END];

/* For any number. A track of an unknown kind has no events. */
static inline const struct bt_kind *bt_kind_of(uint32_t kind)
{
    return &bt_kinds[kind < BT_TRACK_KIND_END ? kind : 0];
}

#define BT_WARNING_UNKNOWN_TRACKS "tracks that only a later Backtrail knows are left out"
