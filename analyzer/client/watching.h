/* Frame times, load and hitches of what a monitor records, as they happen.
 *
 * Times are on the target's monotonic clock, which is also that of the events in its captures. None
 * is negative, and a few can be added without overflow.
 */
#pragma once

#include "analyzer/client/client.h"

struct bt_live_frame {
    int64_t end;
    int64_t duration;
    int64_t typical; /* of the frames around a hitch; 0 for any other */
};

typedef BT_ARRAY(struct bt_live_frame) bt_live_frames;

/* About a tenth of a second of one recording. */
struct bt_watch_report {
    int pid;
    int64_t started; /* with the pid, this identifies the recording */
    char *program;
    int64_t since;
    int64_t until;
    int64_t held_from; /* what is later can be saved; 0 when the recording keeps no ring */
    bool is_past;      /* it is from before the watching began */
    bool is_last;

    bool is_busy;   /* the program presents no frames, so these are its loops' busy stretches */
    uint64_t count; /* of all the frames, as are the next two */
    int64_t median;
    int64_t worst;
    bt_live_frames frames;  /* of very many, only the longest of each few */
    int64_t open_since;     /* when the frame in progress began; 0 for none */
    bt_live_frames hitches; /* mostly frames of earlier reports, since judging takes a moment */

    bool has_load;
    double load; /* 100 is one CPU */

    uint64_t missed_frames; /* just before this report */
    uint64_t missed_hitches;
};

typedef BT_ARRAY(struct bt_watch_report) bt_watch_reports;

void bt_watch_report_deinit(struct bt_watch_report *report);
void bt_watch_reports_deinit(bt_watch_reports *reports);

/* Asks for reports until the connection ends, beginning `history` ns ago if the rings reach. */
bool bt_client_watch(struct bt_client *client, int64_t history, struct bt_error *error);

/* Appends those that have come, after waiting at most `timeout` ns for one. The caller
 * deinitialises them, also on failure. */
bool bt_client_take_reports(struct bt_client *client, int64_t timeout, bt_watch_reports *reports,
                            struct bt_error *error);
