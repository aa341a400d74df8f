/* Not getopt_long: it accepts abbreviations, which every new option could then break. */
#include "analyzer/cli/command.h"

#include "common/base/buffer.h"
#include "common/base/suggestion.h"
#include "common/base/units.h"

const struct bt_option bt_json_options[] = {
    {.name = "json", .help = "print JSON, for scripts"},
    {0},
};

/* `word` is `--name` or `-x`, without any value. */
static const struct bt_option *find_option(const struct bt_command *command, const char *word,
                                           struct bt_error *error)
{
    const char *name = word + strspn(word, "-");
    struct bt_suggestion suggestion = {.typed = name};
    for (size_t list = 0; list < BT_MOST_OPTION_LISTS && command->options[list]; list++) {
        for (const struct bt_option *option = command->options[list]; option->name; option++) {
            if (word[1] == '-' ? strcmp(word + 2, option->name) == 0 : word[1] == option->letter)
                return option;
            bt_suggestion_offer(&suggestion, option->name);
        }
    }
    (void)bt_fail_usage(error, "'%s' has no option '%s'", command->name, word);
    if (suggestion.best)
        bt_error_advise(error, "did you mean '--%s'?", suggestion.best);
    return NULL;
}

static size_t find_choice(const struct bt_option *option, const char *value)
{
    size_t index = 0;
    while (option->choices[index] && strcasecmp(option->choices[index], value) != 0)
        index++;
    return index;
}

static bool check_choice(const struct bt_option *option, const char **value, struct bt_error *error)
{
    const char *choice = option->choices[find_choice(option, *value)];
    if (choice) {
        *value = choice;
        return true;
    }
    BT_AUTO_BUFFER list = {0};
    for (size_t i = 0; option->choices[i]; i++)
        bt_buffer_add_format(&list, "%s%s", i ? ", " : "", option->choices[i]);
    return bt_fail_usage(error, "--%s: '%s' is not one of %s", option->name, *value,
                         bt_buffer_text(&list));
}

/* Leaves `*arguments` at the last one that the option used. */
static bool take_option(struct bt_call *call, char ***arguments, struct bt_error *error)
{
    const char *argument = **arguments;
    bool is_long = argument[1] == '-';
    size_t length = is_long ? strcspn(argument, "=") : 2;
    BT_AUTO_FREE char *word = bt_format("%.*s", (int)length, argument);
    const struct bt_option *option = find_option(call->command, word, error);
    if (!option)
        return false;

    const char *value = argument[length] ? argument + length + is_long : NULL;
    if (value && !option->value)
        return bt_fail_usage(error, "--%s takes no value", option->name);
    if (!value && option->value) {
        if (!(*arguments)[1] || strcmp((*arguments)[1], "--") == 0)
            return bt_fail_usage(error, "%s needs a value: %s", word, option->value);
        value = *++*arguments;
    }
    if (value && option->choices && !check_choice(option, &value, error))
        return false;
    bt_array_push(&call->options, (struct bt_given_option){option, value ? value : ""});
    return true;
}

bool bt_call_init(struct bt_call *call, const struct bt_command *command, char **arguments,
                  struct bt_error *error)
{
    *call = (struct bt_call){.command = command};
    bool options_ended = false;
    for (; *arguments; arguments++) {
        const char *argument = *arguments;
        if (options_ended || argument[0] != '-' || !argument[1]) {
            bt_array_push(&call->operands, *arguments);
            options_ended |= command->takes_program;
        } else if (strcmp(argument, "--") == 0) {
            options_ended = true;
        } else if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
            call->wants_help = true;
            return true;
        } else if (!take_option(call, &arguments, error)) {
            return false;
        }
    }
    bt_array_push(&call->operands, NULL);
    call->operands.count--;

    if (call->operands.count < command->least_operands)
        return bt_fail_usage(error, "'%s' needs %s", command->name, command->operands);
    if (!command->takes_program && call->operands.count > command->most_operands)
        return bt_fail_usage(error, "'%s' did not expect '%s'", command->name,
                             call->operands.items[command->most_operands]);
    return true;
}

void bt_call_deinit(struct bt_call *call)
{
    bt_array_deinit(&call->options);
    bt_array_deinit(&call->operands);
}

static const struct bt_given_option *last_given(const struct bt_call *call, const char *name)
{
    for (size_t i = call->options.count; i-- > 0;) {
        if (strcmp(call->options.items[i].option->name, name) == 0)
            return &call->options.items[i];
    }
    return NULL;
}

const char *bt_option_text(const struct bt_call *call, const char *name)
{
    const struct bt_given_option *given = last_given(call, name);
    return given ? given->value : NULL;
}

const char *bt_option_next(const struct bt_call *call, const char *name, size_t *position)
{
    while (*position < call->options.count) {
        const struct bt_given_option *given = &call->options.items[(*position)++];
        if (strcmp(given->option->name, name) == 0)
            return given->value;
    }
    return NULL;
}

size_t bt_option_choice(const struct bt_call *call, const char *name, size_t absent)
{
    const struct bt_given_option *given = last_given(call, name);
    return given ? find_choice(given->option, given->value) : absent;
}

bool bt_option_duration(const struct bt_call *call, const char *name, int64_t *value,
                        struct bt_error *error)
{
    const char *text = bt_option_text(call, name);
    return !text || bt_parse_duration(text, value, error) || bt_fail_option(error, name);
}

bool bt_option_percent(const struct bt_call *call, const char *name, double *value,
                       struct bt_error *error)
{
    const char *text = bt_option_text(call, name), *end;
    if (!text)
        return true;
    *value = bt_read_double(text, &end);
    bool is_plain = end > text && strspn(text, "0123456789.") == (size_t)(end - text);
    return (is_plain && (!*end || strcmp(end, "%") == 0)) ||
           bt_fail_usage(error, "--%s: '%s' is not a percentage; write it like 5 or 2.5", name,
                         text);
}

bool bt_option_integer(const struct bt_call *call, const char *name, int64_t minimum,
                       int64_t maximum, int64_t *value, struct bt_error *error)
{
    const char *text = bt_option_text(call, name);
    return !text || bt_parse_integer(text, minimum, maximum, value, error) ||
           bt_fail_option(error, name);
}
