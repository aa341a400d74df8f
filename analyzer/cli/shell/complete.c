#include "analyzer/cli/shell/commands.h"
#include "common/base/paths.h"
#include "common/base/text.h"

#include <dirent.h>
#include <stdio.h>

static void offer(const char *typed, const char *prefix, const char *word, const char *meaning)
{
    BT_AUTO_FREE char *whole = bt_format("%s%s", prefix, word);
    BT_AUTO_FREE char *printable = bt_text_printable(whole);
    if (bt_text_starts_with(whole, typed) && strcmp(whole, printable) == 0)
        printf("%s\t%s\n", whole, meaning);
}

static void offer_commands(const char *typed)
{
    puts("words");
    for (const struct bt_command_group *const *group = bt_command_groups; *group; group++) {
        for (const struct bt_command *const *command = (*group)->commands;
             (*group)->title && *command; command++)
            offer(typed, "", (*command)->name, (*command)->summary);
    }
}

static void offer_options(const struct bt_command *command, const char *typed)
{
    puts("words");
    for (size_t list = 0; list < BT_MOST_OPTION_LISTS && command->options[list]; list++) {
        for (const struct bt_option *option = command->options[list]; option->name; option++)
            offer(typed, "--", option->name, option->help);
    }
    offer(typed, "--", "help", "explain the command");
}

static bool mentions_file(const char *placeholder)
{
    static const char *const words[] = {"FILE", "FOLDER", "DIR", "EXECUTABLE", "OUT", "BEFORE"};
    for (size_t i = 0; placeholder && i < BT_COUNT_OF(words); i++) {
        if (strstr(placeholder, words[i]))
            return true;
    }
    return false;
}

static void offer_values(const struct bt_option *option, const char *typed)
{
    puts(mentions_file(option->value) ? "files" : "words");
    for (size_t i = 0; option->choices && option->choices[i]; i++)
        offer(typed, "", option->choices[i], "");
}

/* From the folder, since a key press should not start a monitor. */
static void offer_captures(const char *typed)
{
    BT_AUTO_FREE char *folder = bt_path_captures(&(struct bt_error){0});
    DIR *listing = folder ? opendir(folder) : NULL;
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (bt_text_ends_with(entry->d_name, ".trail"))
            offer(typed, "", entry->d_name, "");
    }
    closedir(listing);
}

static const struct bt_option *option_awaiting_value(const struct bt_command *command,
                                                     const char *word)
{
    for (size_t list = 0; list < BT_MOST_OPTION_LISTS && command->options[list]; list++) {
        for (const struct bt_option *option = command->options[list]; option->name; option++) {
            bool is_long = word[1] == '-' && strcmp(word + 2, option->name) == 0;
            bool is_short = option->letter && word[1] == option->letter && !word[2];
            if (option->value && (is_long || is_short))
                return option;
        }
    }
    return NULL;
}

static void complete_arguments(const struct bt_command *command, char **words, size_t last)
{
    const char *typed = words[last];
    bool options_ended = false;
    for (size_t i = 1; i <= last; i++) {
        bool is_option = !options_ended && words[i][0] == '-';
        const struct bt_option *option =
            is_option ? option_awaiting_value(command, words[i]) : NULL;
        if (!is_option && command->takes_program) {
            printf("program %zu\n", i + 1);
            return;
        }
        if (is_option && i == last) {
            offer_options(command, typed);
            return;
        }
        if (option && ++i == last) {
            offer_values(option, typed);
            return;
        }
        options_ended |= !option && strcmp(words[i], "--") == 0;
    }
    puts(mentions_file(command->operands) ? "files" : "words");
    if (command->operands && strstr(command->operands, "NAME"))
        offer_captures(typed);
}

static bool run_complete(struct bt_call *call, struct bt_error *error)
{
    char **words = call->operands.items;
    size_t last = call->operands.count - 1;
    if (last == 0 || strcmp(words[0], "help") == 0) {
        offer_commands(words[last]);
        return true;
    }
    const struct bt_command *command = bt_find_command(words[0], error);
    if (command)
        complete_arguments(command, words, last);
    return command != NULL;
}

const struct bt_command bt_complete_command = {
    .name = "complete",
    .operands = "-- WORD...",
    .summary = "complete the last of these words, for a shell",
    .details =
        "The first line is `files`; or `program N`, when word N begins another program's command "
        "line; or `words`, followed by a candidate, a tab and its meaning on each line.",
    .example = "backtrail complete -- report --b",
    .least_operands = 1,
    .most_operands = BT_ANY_NUMBER,
    .run = run_complete,
};
