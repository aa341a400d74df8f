#include "analyzer/cli/help.h"

#include "analyzer/cli/terminal.h"

#define HELP_WIDTH 80
#define SUMMARY_COLUMN 13
#define OPTION_HELP_COLUMN 26

/* A term, and its explanation from `column` on; below the term when that reaches too far. */
static void print_entry(FILE *stream, const char *term, int column, const char *explanation)
{
    if ((int)strlen(term) + 4 > column)
        fprintf(stream, "  %s\n%*s", term, column, "");
    else
        fprintf(stream, "  %-*s", column - 2, term);
    bt_print_wrapped(stream, explanation, (size_t)column, HELP_WIDTH);
}

static void print_heading(FILE *stream, const char *heading)
{
    fprintf(stream, "\n%s%s%s\n", bt_style(stream, BT_STYLE_BOLD), heading,
            bt_style(stream, BT_STYLE_PLAIN));
}

void bt_help_print_overview(FILE *stream)
{
    fputs("Backtrail is a flight recorder for Linux programs: it keeps their last seconds,\n"
          "saves them when you ask, and shows what ran, what waited and why.\n\n"
          "Usage: backtrail COMMAND [OPTIONS]\n",
          stream);
    for (const struct bt_command_group *const *group = bt_command_groups; *group; group++) {
        if (!(*group)->title)
            continue;
        print_heading(stream, (*group)->title);
        for (const struct bt_command *const *command = (*group)->commands; *command; command++)
            print_entry(stream, (*command)->name, SUMMARY_COLUMN, (*command)->summary);
    }
    print_heading(stream, "Example");
    fputs("  backtrail run -- ./game        # then press Ctrl+Shift+T after a stutter\n"
          "  backtrail list\n"
          "  backtrail hitches game-20260301-140509.trail\n\n"
          "'backtrail COMMAND --help' explains a command. '--version' prints the version.\n",
          stream);
}

static void print_option(const struct bt_option *option)
{
    BT_AUTO_BUFFER term = {0};
    BT_AUTO_BUFFER help = {0};
    if (option->letter)
        bt_buffer_add_format(&term, "-%c, ", option->letter);
    bt_buffer_add_format(&term, "--%s", option->name);
    if (option->value)
        bt_buffer_add_format(&term, " %s", option->value);
    bt_buffer_add_text(&help, option->help);
    for (size_t i = 0; option->choices && option->choices[i]; i++)
        bt_buffer_add_format(&help, "%s%s", i ? ", " : "; one of ", option->choices[i]);
    print_entry(stdout, bt_buffer_text(&term), OPTION_HELP_COLUMN, bt_buffer_text(&help));
}

void bt_help_print_command(const struct bt_command *command)
{
    printf("Usage: backtrail %s%s%s%s\n\n", command->name, command->options[0] ? " [OPTIONS]" : "",
           command->operands ? " " : "", command->operands ? command->operands : "");
    BT_AUTO_FREE char *summary = bt_format("%s.", command->summary);
    if (summary[0] >= 'a' && summary[0] <= 'z')
        summary[0] = (char)(summary[0] - 'a' + 'A');
    bt_print_wrapped(stdout, summary, 0, HELP_WIDTH);
    if (command->details) {
        putchar('\n');
        bt_print_wrapped(stdout, command->details, 0, HELP_WIDTH);
    }

    print_heading(stdout, "Options");
    for (size_t list = 0; list < BT_MOST_OPTION_LISTS && command->options[list]; list++) {
        for (const struct bt_option *option = command->options[list]; option->name; option++)
            print_option(option);
    }
    print_entry(stdout, "-h, --help", OPTION_HELP_COLUMN, "print this help");

    print_heading(stdout, strchr(command->example, '\n') ? "Examples" : "Example");
    for (const char *line = command->example; *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        printf("  %.*s\n", (int)length, line);
        line += length;
    }
}
