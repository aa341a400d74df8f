#include "analyzer/formats/exporter.h"

#include "analyzer/model/profile.h"
#include "common/base/text.h"

#include <inttypes.h>

void bt_export_note(const struct bt_export_options *options, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    BT_AUTO_FREE char *note = bt_format_list(format, arguments);
    va_end(arguments);
    if (options->notes && !bt_texts_contain(options->notes, note))
        bt_texts_add(options->notes, note);
}

const struct bt_export_item *bt_export_common_unit(const struct bt_export_item *items, size_t count,
                                                   struct bt_error *error)
{
    const struct bt_export_item *first = items;
    for (const struct bt_export_item *item = items; item < items + count; item++) {
        first = first->selection->metric ? first : item; /* an empty capture fits any unit */
        const char *unit = bt_metric_unit(item->capture, item->selection->metric);
        const char *first_unit = bt_metric_unit(first->capture, first->selection->metric);
        if (item->selection->metric && strcmp(unit, first_unit) != 0) {
            bt_error_set(error, "%s is measured in %s, and %s in %s; export each by itself",
                         first->name, first_unit, item->name, unit);
            return NULL;
        }
    }
    return first;
}

void bt_export_note_left_out(const struct bt_export_options *options,
                             const struct bt_export_item *item, bool has_any, const char *what)
{
    if (has_any)
        bt_export_note(options, "the %s in %s are left out; xml and trail keep them", what,
                       item->name);
}

bool bt_export_note_unsampled(const struct bt_export_options *options,
                              const struct bt_export_item *item, struct bt_error *error)
{
    struct bt_selection selection = *item->selection;
    selection.metric = bt_metric_with_role(item->capture, BT_METRIC_CPU);
    BT_AUTO_PROFILE profile = {0};
    if (selection.metric &&
        !bt_profile_init(&profile, item->capture, &selection, options->progress, error))
        return false;
    bt_array_for_each(path, &profile.paths) {
        if (path->function == BT_FUNCTION_UNSAMPLED)
            bt_export_note(options,
                           "%s%% of the CPU time of %s (%s) is " BT_NAME_UNSAMPLED
                           ", which has no samples and is left out of the stacks; `backtrail "
                           "report` shows it",
                           bt_show_fixed(100 * path->self / profile.total, 1).text, item->name,
                           bt_show_duration(path->self).text);
    }
    return true;
}

const char *bt_stack_name(const struct bt_capture *capture, uint32_t stack)
{
    return bt_function_name(capture,
                            bt_location_function(capture, bt_stack_at(capture, stack)->location));
}

char *bt_arguments_json(const struct bt_capture *capture, uint32_t last)
{
    bt_ids list = {0};
    for (; last; last = bt_argument_at(capture, last)->previous)
        bt_array_push(&list, last);
    bt_buffer json = {0};
    bt_array_push(&json, '{');
    while (list.count) {
        const struct bt_argument *argument = bt_argument_at(capture, list.items[--list.count]);
        const char *text = bt_string_at(capture, argument->text);
        double real = argument->type == BT_ARGUMENT_REAL ? bt_read_double(text, NULL) : NAN;
        bt_text_add_json(&json, bt_string_at(capture, argument->name));
        bt_array_push(&json, ':');
        if (argument->type == BT_ARGUMENT_INTEGER)
            bt_buffer_add_format(&json, "%" PRId64, argument->integer);
        else if (isfinite(real))
            bt_buffer_add_text(&json, bt_show_exact(real).text);
        else
            bt_text_add_json(&json, text);
        bt_buffer_add_text(&json, list.count ? "," : "");
    }
    bt_array_deinit(&list);
    bt_array_push(&json, '}');
    return bt_buffer_take_text(&json);
}
