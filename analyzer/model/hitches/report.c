#include "analyzer/model/hitches/report.h"

#include "common/base/clock.h"
#include "common/base/paths.h"
#include "common/base/text.h"

#include <inttypes.h>

#define MOST_FRAMES 64
#define MOST_STACKS 10

/* Names may hold anything, a line's end too. */
BT_PRINTF(2, 3)
static void add_line(bt_buffer *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    BT_AUTO_FREE char *line = bt_format_list(format, arguments);
    va_end(arguments);
    bt_text_add_printable(text, line);
    bt_buffer_add_text(text, "\n");
}

static void add_origin(bt_buffer *text, const struct bt_info *info, const char *name)
{
    add_line(text, "Capture: %s%s%s", name, *info->program ? ", of " : "", info->program);
    if (*info->system)
        add_line(text, "System: %s%s%s", info->system, *info->processor ? ", " : "",
                 info->processor);
}

static void add_stack(bt_buffer *text, const struct bt_capture *capture, uint32_t stack)
{
    add_line(text, "The heaviest stack, innermost first:");
    for (size_t count = 0; stack && count < MOST_FRAMES; count++) {
        uint32_t id = bt_stack_at(capture, stack)->location;
        const struct bt_location *location = bt_location_at(capture, id);
        uint32_t function = bt_location_function(capture, id);
        const char *name = bt_function_name(capture, function);
        const char *binary = bt_path_name(bt_function_binary(capture, function));
        const char *doubt = location->flags & BT_LOCATION_INFERRED ? " (inferred)" : "";
        if (location->file && location->line)
            add_line(text, "    %s  %s:%" PRIu32 "%s", name,
                     bt_path_name(bt_string_at(capture, location->file)), location->line, doubt);
        else
            add_line(text, "    %s%s%s%s", name, *binary ? "  " : "", binary, doubt);
        stack = bt_stack_at(capture, stack)->parent;
    }
    if (stack)
        add_line(text, "    ...");
}

char *bt_hitches_report(const struct bt_capture *capture, const char *capture_name,
                        const struct bt_hitch *const *hitches, size_t count)
{
    bt_buffer text = {0};
    add_origin(&text, &capture->info, capture_name);
    for (size_t i = 0; i < count; i++) {
        const struct bt_hitch *hitch = hitches[i];
        const struct bt_thread *thread = bt_thread_at(capture, hitch->thread);
        const char *name = bt_string_at(capture, thread->name);
        BT_AUTO_FREE char *sentence = bt_hitch_sentence(hitch);
        bt_buffer_add_text(&text, "\n");
        add_line(&text, "At %s s, on %s %" PRId64 ", %s",
                 bt_show_fixed((double)(hitch->start - capture->info.start) / BT_SECOND, 3).text,
                 *name ? name : "thread", thread->tid, sentence);
        if (hitch->place.hottest_stack && i < MOST_STACKS)
            add_stack(&text, capture, hitch->place.hottest_stack);
    }
    return bt_buffer_take_text(&text);
}
