#include "analyzer/cli/shell/commands.h"
#include "common/base/text.h"

#include <stdio.h>

static const char opening[] =
    ".TH BACKTRAIL 1 \"\" \"Backtrail " BT_VERSION "\" \"User Commands\"\n"
    ".SH NAME\n"
    "backtrail \\- flight\\-recorder profiler\n"
    ".SH SYNOPSIS\n"
    ".B backtrail\n"
    ".I COMMAND\n"
    ".RI [ OPTIONS ]\n"
    ".SH DESCRIPTION\n"
    "Backtrail keeps the last seconds of a program's life, saves them when you ask, and shows\n"
    "what ran, what waited and why.\n"
    "Durations are written 250us, 33ms or 1.5s, and sizes 32M.\n";

static const char closing[] = ".SH EXIT STATUS\n"
                              "0 for success, 1 for failure and 2 for wrong usage.\n"
                              ".B run\n"
                              "and\n"
                              ".B record\n"
                              "end as their program did.\n"
                              ".SH ENVIRONMENT\n"
                              ".B NO_COLOR\n"
                              "turns colours off.\n"
                              "Every file below follows\n"
                              ".B HOME\n"
                              "and the XDG variables.\n"
                              ".SH FILES\n"
                              ".TP\n"
                              ".I ~/.local/share/backtrail/captures\n"
                              "the captures\n"
                              ".TP\n"
                              ".I ~/.config/backtrail\n"
                              "settings, keys and paired machines\n"
                              ".SH SEE ALSO\n"
                              ".BR backtrail\\-monitor (1),\n"
                              ".BR backtrail\\-analyzer (1),\n"
                              ".BR backtrail\\-settings (5)\n";

/* As running text, so that nothing in it is taken for a request or an escape. */
static void print_text(const char *text)
{
    fputs("\\&", stdout);
    while (*text) {
        uint32_t character = bt_text_next_character(&text);
        if (character == '\n')
            fputs("\n.br\n\\&", stdout);
        else if (character == '-')
            fputs("\\-", stdout);
        else if (character >= 0x80 || strchr("\\'`\"", (int)character))
            printf("\\[u%04X]", character);
        else
            putchar((int)character);
    }
}

static void print_option(const struct bt_option *option)
{
    fputs(".TP\n\\fB", stdout);
    if (option->letter)
        printf("\\-%c, ", option->letter);
    fputs("\\-\\-", stdout);
    print_text(option->name);
    fputs("\\fI ", stdout);
    print_text(option->value ? option->value : "");
    puts("\\fR");
    print_text(option->help);
    for (size_t i = 0; option->choices && option->choices[i]; i++) {
        fputs(i ? ", " : "; one of ", stdout);
        print_text(option->choices[i]);
    }
    putchar('\n');
}

static void print_command(const struct bt_command *command)
{
    printf(".SS \"backtrail %s ", command->name);
    print_text(command->operands ? command->operands : "");
    printf("\"\n%c", command->summary[0] - 'a' + 'A');
    print_text(command->summary + 1);
    puts(".");
    if (command->details) {
        print_text(command->details);
        putchar('\n');
    }
    for (size_t list = 0; list < BT_MOST_OPTION_LISTS && command->options[list]; list++) {
        for (const struct bt_option *option = command->options[list]; option->name; option++)
            print_option(option);
    }
    puts(".PP\n.RS\n.EX");
    print_text(command->example);
    puts("\n.EE\n.RE");
}

static bool run_manual(struct bt_call *call, struct bt_error *error)
{
    (void)call;
    (void)error;
    fputs(opening, stdout);
    for (const struct bt_command_group *const *group = bt_command_groups; *group; group++) {
        if (!(*group)->title)
            continue;
        printf(".SH \"Commands: %s\"\n", (*group)->title);
        for (const struct bt_command *const *command = (*group)->commands; *command; command++)
            print_command(*command);
    }
    fputs(closing, stdout);
    return true;
}

const struct bt_command bt_manual_command = {
    .name = "manual",
    .summary = "print the manual page, as roff",
    .example = "backtrail manual | man -l -",
    .run = run_manual,
};
