/* The recorder, as the monitor's loop sees it.
 *
 * Behind this are the drain thread, which fills a ring for each recording, and each recording's
 * writer thread, which turns pinned chunks into files. Every function here is called on the loop,
 * and waits for neither. Every callback runs on the loop, never before the call that asked for it
 * has returned. What a callback is given holds only during the call.
 *
 * A recording is a program with all its threads and descendants. It goes by that program's pid, and
 * lasts until the last of its processes has ended.
 */
#pragma once

#include "common/base/recording_options.h"

#include <sys/types.h>
#include <uv.h>

struct bt_live_report;
struct bt_recorder;
struct bt_store;

struct bt_recording_request {
    pid_t pid;
    /* The process waits before its exec, and somebody will report its end through
     * bt_recorder_program_ended. False for one that is already running. */
    bool is_held;
    const bt_texts *arguments; /* NULL: read them from the process */
    const struct bt_recording_options *options;
    /* Spools the whole run to this absolute path, which it replaces, instead of keeping a ring. */
    const char *output_path;
};

struct bt_recording_status {
    pid_t pid;
    char program[256];
    const char *sampler; /* "perf" or "timer" */
    int64_t rate;        /* the one in use */
    int64_t held;        /* ns that a capture would now hold */
    uint64_t memory;     /* bytes in the ring */
    uint64_t captures;   /* saved so far */
    bool is_spooling;
    char trigger_warning[640];  /* why an automatic trigger has had no chance to fire; or empty */
    char timing_warnings[2048]; /* of --time and --frame-at: whole lines, as many as fit */
};

/* How saving one recording went. */
struct bt_saved {
    pid_t pid;
    const char *program;
    const char *trigger;
    const char *name;             /* the capture's name, or the output path; NULL on failure */
    const struct bt_error *error; /* NULL on success; the ring keeps its data for another try */
    const bt_texts *warnings;     /* the capture's */
    int64_t moment;               /* the trigger's time, from the capture's start */
};

struct bt_recorder_listener {
    /* For every attempt to save, whatever asked for it, once the file is safe on disk. */
    void (*saved)(void *context, const struct bt_saved *saved);
    /* A recording is over, and any capture of it has been reported. */
    void (*finished)(void *context, const struct bt_recording_status *status);
    /* See bt_recorder_watch. The listener takes the report over. */
    void (*reported)(void *context, struct bt_live_report *report);
    void *context;
};

/* The store must outlive the recorder. */
struct bt_recorder *bt_recorder_create(uv_loop_t *loop, struct bt_store *store,
                                       const struct bt_recorder_listener *listener,
                                       struct bt_error *error);

/* Stops every recording, completes the spools and the saves that were asked for, and frees the
 * recorder. Callbacks still run, so the loop must be run to its end afterwards. */
void bt_recorder_close(struct bt_recorder *recorder);

/* Recording has begun, so a held process may be let go; unless there is an `error`. `notes` is what
 * the user should be told now: a lowered rate, a missing event. */
typedef void bt_start_done(void *context, const struct bt_recording_status *status,
                           const bt_texts *notes, const struct bt_error *error);

/* The request must stay until `done`, which is not called when this fails. */
bool bt_recorder_start(struct bt_recorder *recorder, const struct bt_recording_request *request,
                       bt_start_done *done, void *context, struct bt_error *error);

/* One result for each capture that was attempted, which may be none. May be NULL. */
typedef void bt_saves_done(void *context, const struct bt_saved *results, size_t count);

/* Saves the recording of `pid`, or with 0 every recording that has a ring. `trigger` is a static
 * string. Honours each recording's --after. */
void bt_recorder_trigger(struct bt_recorder *recorder, pid_t pid, const char *trigger,
                         bt_saves_done *done, void *context);

/* The same for a past `time`, with the trigger "live": the capture reaches from --window before
 * that until now. A recording whose ring does not hold that time gives no result. */
void bt_recorder_save_moment(struct bt_recorder *recorder, pid_t pid, int64_t time,
                             bt_saves_done *done, void *context);

/* While it is watched, each recording is reported about ten times a second (live/report.h),
 * beginning with the past that its ring holds. */
void bt_recorder_watch(struct bt_recorder *recorder, bool is_watched);

/* Reports how a held program ended: a wait status, or -1 when its parent is gone and cannot say.
 * Saves after a crash or with --save-on-exit, and completes a spool. */
void bt_recorder_program_ended(struct bt_recorder *recorder, pid_t pid, int wait_status,
                               bt_saves_done *done, void *context);

/* Ends a recording without saving its ring (a spool is completed). The program runs on. `done`
 * gets no results, and does not wait for the spool. */
void bt_recorder_stop(struct bt_recorder *recorder, pid_t pid, bt_saves_done *done, void *context);

/* The same for a held program that could not be started: its output file is left as it was. */
void bt_recorder_cancel(struct bt_recorder *recorder, pid_t pid, bt_saves_done *done,
                        void *context);

/* Tells the present recordings whether the screen is locked, for their captures to warn of. */
void bt_recorder_note_screen(struct bt_recorder *recorder, bool is_locked);

typedef BT_ARRAY(struct bt_recording_status) bt_recording_statuses;

/* Appends the recordings, oldest first, as they were up to 120 ms ago. What a callback has told of
 * is always taken into account. */
void bt_recorder_list(struct bt_recorder *recorder, bt_recording_statuses *statuses);
/* `done` gets no saves, and is called once the list holds all that happened before this call. */
void bt_recorder_catch_up(struct bt_recorder *recorder, bt_saves_done *done, void *context);

/* Whether nothing is recorded and nothing is being saved. */
bool bt_recorder_is_idle(const struct bt_recorder *recorder);

/* Whether the process or thread is part of any recording. */
bool bt_recorder_records(struct bt_recorder *recorder, pid_t pid);
