#include "analyzer/cli/command.h"
#include "analyzer/cli/doctor/check.h"
#include "analyzer/cli/json.h"
#include "analyzer/cli/terminal.h"
#include "common/base/text.h"

#define TITLE_WIDTH 23
#define INDENT (sizeof "yes  " - 1 + TITLE_WIDTH)
#define WIDEST 100

static const struct bt_check *const groups[] = {bt_kernel_checks, bt_desktop_checks,
                                                bt_setup_checks};

struct check_row {
    const struct bt_check *check;
    struct bt_check_result result;
};

typedef BT_ARRAY(struct check_row) row_list;

void bt_check_conclude(struct bt_check_result *result, bool works, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result->detail, sizeof result->detail, format, arguments);
    va_end(arguments);
    result->works = works;
}

static void write_json(const row_list *rows)
{
    struct bt_json json = {0};
    bt_json_begin_array(&json, NULL);
    bt_array_for_each(row, rows) {
        bt_json_begin_object(&json, NULL);
        bt_json_text(&json, "name", row->check->name);
        bt_json_boolean(&json, "works", row->result.works);
        bt_json_text(&json, "detail", row->result.detail);
        bt_json_text(&json, "unlock", row->result.unlock);
        bt_json_text(&json, "exposes", row->result.exposes);
        bt_json_end_object(&json);
    }
    bt_json_end_array(&json);
}

static void print_row(const struct check_row *row, size_t width)
{
    bool works = row->result.works;
    printf("%s%-5s%s%-*s", bt_style(stdout, works ? BT_STYLE_GREEN : BT_STYLE_YELLOW),
           works ? "yes" : "no", bt_style(stdout, BT_STYLE_PLAIN), TITLE_WIDTH, row->check->title);
    BT_AUTO_FREE char *detail = bt_text_printable(row->result.detail);
    bt_print_wrapped(stdout, detail, INDENT, width);
}

/* Once for all the rows that the same command unlocks. It is never wrapped, so it can be pasted. */
static void print_remedy(const row_list *rows, const struct check_row *first, size_t width)
{
    BT_AUTO_BUFFER titles = {0};
    bt_array_for_each(row, rows) {
        if (!row->result.unlock || strcmp(row->result.unlock, first->result.unlock) != 0)
            continue;
        if (row < first)
            return;
        bt_buffer_add_format(&titles, "%s%s", titles.count ? ", " : "", row->check->title);
    }
    printf("\n%s:\n    %s%s%s\n", bt_buffer_text(&titles), bt_style(stdout, BT_STYLE_BOLD),
           first->result.unlock, bt_style(stdout, BT_STYLE_PLAIN));
    if (first->result.exposes) {
        fputs("    ", stdout);
        bt_print_wrapped(stdout, first->result.exposes, 4, width);
    }
}

static void print_rows(const row_list *rows)
{
    size_t width = BT_MIN(bt_terminal_width(), WIDEST);
    bt_array_for_each(row, rows)
        print_row(row, width);
    bt_array_for_each(row, rows) {
        if (row->result.unlock)
            print_remedy(rows, row, width);
    }
}

static bool run_doctor(struct bt_call *call, struct bt_error *error)
{
    (void)error;
    row_list rows = {0};
    for (size_t i = 0; i < BT_COUNT_OF(groups); i++) {
        for (const struct bt_check *check = groups[i]; check->name; check++) {
            struct check_row row = {check, {.applies = true}};
            check->run(&row.result);
            if (row.result.applies)
                bt_array_push(&rows, row);
        }
    }
    if (bt_option_given(call, "json"))
        write_json(&rows);
    else
        print_rows(&rows);
    bt_array_deinit(&rows);
    return true;
}

static const struct bt_command doctor_command = {
    .name = "doctor",
    .summary = "try what this machine can record, and say how to unlock the rest",
    .details = "It prints commands, with what each of them exposes, and changes nothing itself. "
               "Run it as the user who records, in the session where the program will run.",
    .example = "backtrail doctor",
    .options = {bt_json_options},
    .run = run_doctor,
};

static const struct bt_command *const commands[] = {&doctor_command, NULL};

const struct bt_command_group bt_doctor_commands = {"Setting up", commands};
