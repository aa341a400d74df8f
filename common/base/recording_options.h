/* What a user can choose about a recording, with the defaults and the limits. */
#pragma once

#include "common/base/array.h"
#include "common/base/clock.h"

#define BT_BAD_OPTION (-2) /* an error's code: the target does not know an option's value */

#define BT_RATE_LOW 100
#define BT_RATE_NORMAL 1000
#define BT_RATE_HIGH 10000
/* For each of --time and --frame-at. A plan takes twice as many. */
#define BT_MOST_FUNCTION_TEXTS 32
#define BT_LONGEST_FUNCTION_TEXT 4095

enum bt_sampler {
    BT_SAMPLER_AUTO,
    BT_SAMPLER_PERF,
    BT_SAMPLER_TIMER,
};

struct bt_zone_trigger {
    char name[256]; /* empty for none */
    int64_t longer_than;
};

struct bt_recording_options {
    int64_t rate; /* nominal, in Hz: the recorder takes a prime near it */
    int64_t window;
    uint64_t memory;
    int64_t after;
    bt_texts events;
    enum bt_sampler sampler;
    int64_t trigger_frame; /* 0 for none */
    struct bt_zone_trigger trigger_zone;
    int64_t trigger_busy;     /* 0 for none */
    bt_texts timed_functions; /* each as the user gave it: [BINARY:]FUNCTION */
    bt_texts frame_functions; /* likewise */
    bool gpu;
    bool itt;
    bool wait_stacks;
    bool save_on_exit;
    bool no_agent;
};

/* Sets the defaults. */
void bt_recording_options_init(struct bt_recording_options *options);
void bt_recording_options_deinit(struct bt_recording_options *options);
/* `to` is not yet initialised. */
void bt_recording_options_copy(struct bt_recording_options *to,
                               const struct bt_recording_options *from);

/* Switches off the options that need the agent, but for the choice of sampler. */
void bt_recording_options_drop_agent(struct bt_recording_options *options);

/* Options by the names that the command line and the settings share, with values as users type
 * them; a flag takes yes or no. The message of a failure does not name the option. */
bool bt_is_recording_option(const char *name);
bool bt_recording_options_set(struct bt_recording_options *options, const char *name,
                              const char *value, struct bt_error *error);

/* Fails, naming the option and its limits, when a value cannot be recorded with. */
bool bt_recording_options_check(const struct bt_recording_options *options, struct bt_error *error);

/* The events that are offered, which every processor has a name for; ends with NULL. */
extern const char *const bt_event_names[];
/* In the order of enum bt_sampler; ends with NULL. */
extern const char *const bt_sampler_names[];
