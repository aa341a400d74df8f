/* What several of these commands take: a target, a pid, and the recording options. */
#pragma once

#include "analyzer/cli/command.h"
#include "analyzer/client/recordings.h"

extern const struct bt_option bt_target_options[];
/* What is recorded; and how the ring is kept and saved. */
extern const struct bt_option bt_sampling_options[], bt_ring_options[];

/* A bad address is wrong usage. */
bool bt_check_address(const char *text, struct bt_error *error);

/* A client that is not yet connected, for --target or else this machine; or NULL. */
struct bt_client *bt_client_for_call(const struct bt_call *call, struct bt_error *error);
/* The same, connected. */
struct bt_client *bt_connect_for_call(const struct bt_call *call, struct bt_error *error);

#define BT_AUTO_OPTIONS BT_CLEANUP(bt_recording_options_deinit) struct bt_recording_options

/* Initialises `options`, also on failure. */
bool bt_read_recording_options(const struct bt_call *call, struct bt_recording_options *options,
                               struct bt_error *error);
/* Its second half: puts the command line's over those that `options` has. */
bool bt_apply_recording_options(const struct bt_call *call, struct bt_recording_options *options,
                                struct bt_error *error);

bool bt_read_pid(const char *text, int *pid, struct bt_error *error);

/* Appends the operands. */
void bt_read_program(const struct bt_call *call, bt_texts *arguments);

/* Says what is now recorded, with which sampler, and how to save it. */
void bt_say_started(const struct bt_started *started);
