/* The tables of commands and options. They drive parsing, help and completion alike.
 *
 * A command's `run` prints its results and returns true, or returns false with an error for main
 * to print. The exit status is then 0, or 1; or 2 when the error came from bt_fail_usage.
 */
#pragma once

#include "common/base/array.h"

#include <stdint.h>

/* Options come in lists that end with a NULL name. */
struct bt_option {
    const char *name;           /* without the dashes */
    const char *value;          /* as help shows it: "FILE"; NULL for a flag */
    const char *help;           /* a phrase, without a full stop */
    char letter;                /* the short form, or 0 */
    const char *const *choices; /* ends with NULL; when set, no other value is accepted */
};

struct bt_call;

#define BT_ANY_NUMBER SIZE_MAX
#define BT_MOST_OPTION_LISTS 6

struct bt_command {
    const char *name;
    const char *operands; /* as help shows them: "FILE...", "-- PROGRAM [ARGS...]"; may be NULL */
    const char *summary;  /* a phrase, for the list of commands */
    const char *details;  /* sentences, which help wraps; "\n" starts a line; may be NULL */
    const char *example;  /* whole command lines, separated by "\n" */
    const struct bt_option *options[BT_MOST_OPTION_LISTS];
    size_t least_operands;
    size_t most_operands;
    bool takes_program; /* options end at the first operand, even without `--` */
    bool (*run)(struct bt_call *call, struct bt_error *error);
};

/* Each subfolder defines one group, and main.c lists them. */
struct bt_command_group {
    const char *title;                        /* NULL keeps the group out of the help */
    const struct bt_command *const *commands; /* ends with NULL */
};

extern const struct bt_command_group bt_monitor_commands, bt_reading_commands, bt_exchange_commands,
    bt_doctor_commands, bt_shell_commands;

/* In the order of the help; ends with NULL. */
extern const struct bt_command_group *const bt_command_groups[];

/* NULL, with an error that suggests a near name, when there is none. */
const struct bt_command *bt_find_command(const char *name, struct bt_error *error);

struct bt_given_option {
    const struct bt_option *option;
    const char *value; /* "" for a flag */
};

/* One parsed command line. Its texts are those of argv. */
struct bt_call {
    const struct bt_command *command;
    BT_ARRAY(struct bt_given_option) options; /* in the order given, with repeats */
    BT_ARRAY(char *) operands;                /* followed by NULL, as execvp wants them */
    bool wants_help;
    int exit_status; /* when `run` succeeds; a command that ends as its program did sets it */
};

/* `arguments` are those after the command's name, and end with NULL. Call bt_call_deinit after a
 * failure too. */
bool bt_call_init(struct bt_call *call, const struct bt_command *command, char **arguments,
                  struct bt_error *error);
void bt_call_deinit(struct bt_call *call);

#define BT_WRONG_USAGE (-1) /* an error's code */

/* Like bt_fail, for a mistake in the command line itself. */
#define bt_fail_usage(error, ...)                                                                  \
    (bt_error_set(error, __VA_ARGS__), (error)->code = BT_WRONG_USAGE, bt_failure())

/* Makes the error of a parser such as bt_parse_size one of usage, about that option. False. */
static inline bool bt_fail_option(struct bt_error *error, const char *name)
{
    error->code = BT_WRONG_USAGE;
    return bt_fail_within(error, "--%s", name);
}

/* The last value that was given, "" for a flag, or NULL when the option is absent. */
const char *bt_option_text(const struct bt_call *call, const char *name);

static inline bool bt_option_given(const struct bt_call *call, const char *name)
{
    return bt_option_text(call, name) != NULL;
}

/* For a repeatable option: each value in turn, then NULL. Start `*position` at 0. */
const char *bt_option_next(const struct bt_call *call, const char *name, size_t *position);

/* The value's index among the option's choices, or `absent`. */
size_t bt_option_choice(const struct bt_call *call, const char *name, size_t absent);

/* These leave `*value` as it is when the option is absent. */
bool bt_option_duration(const struct bt_call *call, const char *name, int64_t *value,
                        struct bt_error *error);
/* `5`, `2.5%`; never negative. */
bool bt_option_percent(const struct bt_call *call, const char *name, double *value,
                       struct bt_error *error);
bool bt_option_integer(const struct bt_call *call, const char *name, int64_t minimum,
                       int64_t maximum, int64_t *value, struct bt_error *error);

/* --json */
extern const struct bt_option bt_json_options[];
