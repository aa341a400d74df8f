/* What a monitor records: asking, starting, stopping and triggering.
 *
 * A result needs no initialising. It is to be deinitialised after success; after failure it is
 * empty, and deinitialising is harmless. No text in it is NULL.
 */
#pragma once

#include "analyzer/client/client.h"
#include "common/base/recording_options.h"

struct bt_listed_recording {
    int pid;
    char *program;
    char *sampler;
    int64_t rate;
    int64_t held; /* ns that a capture would now hold */
    uint64_t memory;
    uint64_t captures; /* saved so far */
    bool is_spooling;
    char *hotkey;             /* a sentence: which keys save it, or why none do */
    char *hotkey_backend;     /* x11, portal or evdev; empty when no hotkey works */
    char *trigger_warning;    /* that an automatic trigger has seen nothing to watch; or empty */
    bt_texts timing_warnings; /* what --time and --frame-at miss so far */
};

/* A program that the monitor started. */
struct bt_listed_launch {
    int pid;
    char *program;
    char *ending;     /* "exited with status 1"; empty while it runs */
    int wait_status;  /* once it has ended */
    char *errors;     /* the last of its standard error */
    int64_t started;  /* ns since 1970; 0 from the first release */
    bool can_restart; /* and can be ended: this very monitor launched it */
};

struct bt_monitor_status {
    int pid;
    BT_ARRAY(struct bt_listed_recording) recordings;
    BT_ARRAY(struct bt_listed_launch) launches;
    const char *hotkey;      /* that of the first recording with a ring, or empty */
    char *listening;         /* ADDRESS:PORT, or empty */
    char *listening_problem; /* why the remembered address could not be opened */
};

void bt_monitor_status_deinit(struct bt_monitor_status *status);
bool bt_client_status(struct bt_client *client, struct bt_monitor_status *status,
                      struct bt_error *error);

/* For when no monitor runs on this machine: only the launches that the last one left word of, and
 * a pid of 0. False when there are none. */
bool bt_last_monitor_status(struct bt_monitor_status *status);

struct bt_started {
    struct bt_listed_recording recording;
    bt_texts notes; /* what the user should be told now */
    char *capture;  /* of a whole run: the name that it will have; else empty */
};

void bt_started_deinit(struct bt_started *started);

struct bt_launch_order {
    const bt_texts *arguments;
    const char *folder;          /* NULL for the target's home folder */
    const bt_texts *environment; /* NAME=VALUE; may be NULL */
    const struct bt_recording_options *options;
    bool is_whole_run; /* in place of a ring: one capture, when the program ends */
};

bool bt_client_launch(struct bt_client *client, const struct bt_launch_order *order,
                      struct bt_started *started, struct bt_error *error);
bool bt_client_attach(struct bt_client *client, int pid, const struct bt_recording_options *options,
                      struct bt_started *started, struct bt_error *error);
bool bt_client_detach(struct bt_client *client, int pid, struct bt_error *error);

typedef BT_ARRAY(struct bt_save) bt_saves;

void bt_saves_deinit(bt_saves *saves);

enum bt_trigger_source {
    BT_TRIGGER_BY_COMMAND,
    BT_TRIGGER_BY_BUTTON,
    BT_TRIGGER_BY_HOTKEY, /* gives no saves when the chord was just pressed on the target too */
};

/* Saves the recording of `pid`, or with 0 all of them, and returns once the files are safe. Each
 * save may have failed by itself. Fails when nothing is recorded. */
bool bt_client_trigger(struct bt_client *client, int pid, enum bt_trigger_source source,
                       bt_saves *saves, struct bt_error *error);

/* The same for what the ring has around a past time, on the clock of the live reports. */
bool bt_client_save_moment(struct bt_client *client, int pid, int64_t time, bt_saves *saves,
                           struct bt_error *error);

/* This machine only: records the caller's child, which waits before its exec. With an absolute
 * `output_path` the whole run is spooled there. The saves of this recording come as events. */
bool bt_client_run(struct bt_client *client, int pid, const bt_texts *arguments,
                   const struct bt_recording_options *options, const char *output_path,
                   struct bt_started *started, struct bt_error *error);

/* Reports that child's end, and gives what was saved because of it. */
bool bt_client_report_end(struct bt_client *client, int pid, int wait_status, bool never_ran,
                          bt_saves *saves, struct bt_error *error);
