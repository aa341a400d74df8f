/* The one way to copy from a capture into another: to join chunks, to trim, and to symbolize.
 *
 * It goes by the schemas (rows.h) and the kinds (kinds.h), so a new column or kind is copied
 * without a word here. A row is copied when something first needs it, and so a copy holds nothing
 * of what was left out. Fill in the first group of fields, zero the rest, and begin with
 * bt_copier_read_from.
 */
#pragma once

#include "common/base/progress.h"
#include "common/capture/capture.h"

struct bt_copier;

/* Adds what stands for a row of `from`, and returns its id in `to`. It is called once for a row,
 * and after the earlier row of the same table that it refers to. */
typedef uint32_t bt_row_copier(struct bt_copier *copier, enum bt_table_id table, uint32_t id);

struct bt_copier {
    struct bt_capture *to; /* the caller's */
    /* All of these may be NULL. */
    bt_row_copier *row_copiers[BT_TABLE_END]; /* otherwise a row is appended */
    /* Returns a new string to use instead. `column` is NULL for an event's text. */
    char *(*rewrite_text)(const char *text, const struct bt_column *column);
    /* Sees each event as it is in `from`, and returns false to leave it out. */
    bool (*admits)(struct bt_copier *copier, uint32_t track, const struct bt_event *event);
    const struct bt_progress *progress;
    void *context;

    const struct bt_capture *from;
    uint32_t *ids[BT_TABLE_END]; /* by id in `from`: that in `to` plus one, or 0 */
    BT_ARRAY(uint32_t) path;
    uint64_t events_seen, events_in_all;
    uint64_t refused_events; /* which would have been out of order in `to` */
    int64_t lost_samples, lost_zones, worst_frame;
};

/* Sets the source, which may be one of several in turn. */
void bt_copier_read_from(struct bt_copier *copier, const struct bt_capture *from);
void bt_copier_deinit(struct bt_copier *copier);

/* The id in `to` of a row or a string, which is copied if it is not yet, with all that it needs. */
uint32_t bt_copy_row(struct bt_copier *copier, enum bt_table_id table, uint32_t id);
/* Has a table's rows copied anew when they are next needed. */
void bt_copier_forget(struct bt_copier *copier, enum bt_table_id table);
/* Every row, in order: those that are appended to an empty table keep their ids. */
void bt_copy_table(struct bt_copier *copier, enum bt_table_id table);

/* For row copiers: the row with ids in `to`, not yet added. */
union bt_row bt_translate_row(struct bt_copier *copier, enum bt_table_id table, uint32_t id);
/* A row copier that takes an equal row of `to` where there is one. */
bt_row_copier bt_merge_row;

/* Appends a track's events in the range, cut at its edges and flagged so. Fails when cancelled. */
bool bt_copy_events(struct bt_copier *copier, uint32_t track, struct bt_range range,
                    struct bt_error *error);

/* On a track whose values hold: when the last one before the range is still in force at its start,
 * puts it there, unless the track in `to` has an event already. Call it before bt_copy_events. */
void bt_copy_held_value(struct bt_copier *copier, uint32_t track, struct bt_range range);

/* Copies the code of the functions that were copied, with its notes. No event refers to those, nor
 * to the arcs. `skips` is by binary, and may be NULL. */
void bt_copy_code(struct bt_copier *copier, const bool *skips);

/* Finishes `to`, and has it warn of events that could not be copied. With `recounts`, its info gets
 * the losses and the worst frame of the events that were. */
void bt_copier_finish(struct bt_copier *copier, bool recounts);
