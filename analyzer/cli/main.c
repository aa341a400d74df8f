/* `backtrail`: finds the command, runs it, and turns its outcome into an exit status. */
#include "analyzer/cli/help.h"
#include "analyzer/cli/terminal.h"
#include "common/base/recording_options.h"
#include "common/base/suggestion.h"

#include <errno.h>
#include <unistd.h>

#define EXIT_WRONG_USAGE 2

const struct bt_command_group *const bt_command_groups[] = {
    &bt_monitor_commands, &bt_reading_commands, &bt_exchange_commands,
    &bt_doctor_commands,  &bt_shell_commands,   NULL,
};

const struct bt_command *bt_find_command(const char *name, struct bt_error *error)
{
    struct bt_suggestion suggestion = {.typed = name + strspn(name, "-")};
    for (const struct bt_command_group *const *group = bt_command_groups; *group; group++) {
        for (const struct bt_command *const *command = (*group)->commands; *command; command++) {
            if (strcmp((*command)->name, name) == 0)
                return *command;
            if ((*group)->title)
                bt_suggestion_offer(&suggestion, (*command)->name);
        }
    }
    (void)bt_fail_usage(error, "'%s' is not a command", name);
    if (suggestion.best)
        bt_error_advise(error, "did you mean '%s'?", suggestion.best);
    else if (access(name, F_OK) == 0)
        bt_error_advise(error, "to read that file, use 'backtrail report %s'", name);
    return NULL;
}

static int report_failure(const struct bt_command *command, const struct bt_error *error)
{
    bt_say("%s", error->message);
    if (error->code != BT_WRONG_USAGE && error->code != BT_BAD_OPTION)
        return EXIT_FAILURE;
    fprintf(stderr, "Try 'backtrail %s%s--help'.\n", command ? command->name : "",
            command ? " " : "");
    return EXIT_WRONG_USAGE;
}

static int dispatch(char **arguments)
{
    const char *first = arguments[0];
    if (!first) {
        bt_help_print_overview(stderr);
        return EXIT_WRONG_USAGE;
    }
    if (strcmp(first, "--version") == 0) {
        puts("backtrail " BT_VERSION);
        return EXIT_SUCCESS;
    }
    bool wants_help =
        strcmp(first, "help") == 0 || strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0;
    if (wants_help && !arguments[1]) {
        bt_help_print_overview(stdout);
        return EXIT_SUCCESS;
    }

    struct bt_error error = {0};
    const struct bt_command *command = bt_find_command(arguments[wants_help], &error);
    if (!command)
        return report_failure(NULL, &error);
    BT_CLEANUP(bt_call_deinit) struct bt_call call = {0};
    if (!wants_help && !bt_call_init(&call, command, arguments + 1, &error))
        return report_failure(command, &error);
    if (wants_help || call.wants_help)
        bt_help_print_command(command);
    else if (!command->run(&call, &error))
        return report_failure(command, &error);
    return call.exit_status;
}

int main(int argc, char **argv)
{
    int status = dispatch(argv + (argc > 0));
    bt_terminal_clear_progress();
    errno = 0;
    if (fflush(stdout) != 0 || ferror(stdout)) {
        struct bt_error error;
        bt_error_set_errno(&error, errno ? errno : EIO, "cannot write to standard output");
        return report_failure(NULL, &error);
    }
    return status;
}
