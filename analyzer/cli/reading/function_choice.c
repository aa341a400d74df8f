#include "analyzer/cli/reading/function_choice.h"

#include "analyzer/cli/terminal.h"
#include "common/base/paths.h"
#include "common/base/suggestion.h"

#define MOST_NAMESAKES_LISTED 3

static bool is_meant(const struct bt_capture *capture, const struct bt_cost *cost, const char *name)
{
    if (bt_function_is_named(capture, cost->function, name))
        return true;
    size_t length = strcspn(name, ":");
    const char *binary = bt_path_name(cost->binary);
    return length && name[length] && strncmp(binary, name, length) == 0 &&
           (!binary[length] || binary[length] == '.') &&
           bt_function_is_named(capture, cost->function, name + length + 1);
}

bool bt_choose_function(const struct bt_capture *capture, const bt_costs *costs, const char *name,
                        uint32_t *function, struct bt_error *error)
{
    struct bt_suggestion suggestion = {.typed = name};
    const struct bt_cost *found = NULL;
    size_t matches = 0;
    bt_array_for_each(cost, costs) {
        bt_suggestion_offer(&suggestion, cost->name);
        if (!is_meant(capture, cost, name))
            continue;
        matches++;
        if (!found || cost->total > found->total)
            found = cost;
    }
    if (!found) {
        bt_error_set(error, "no function '%s' occurs in the selection", name);
        if (suggestion.best)
            bt_error_advise(error, "did you mean '%s'?", suggestion.best);
        return false;
    }
    BT_AUTO_BUFFER others = {0};
    size_t listed = 0;
    bt_array_for_each(cost, costs) {
        bool is_same_label = strcmp(cost->name, found->name) == 0 || strcmp(cost->name, name) == 0;
        bool needs_binary =
            is_same_label && strcmp(bt_path_name(cost->binary), bt_path_name(found->binary)) != 0;
        if ((!is_same_label || needs_binary) && is_meant(capture, cost, name) &&
            listed++ < MOST_NAMESAKES_LISTED)
            bt_buffer_add_format(&others, "%s'%s%s%s'", others.count ? " or " : ", or ask for ",
                                 needs_binary ? bt_path_name(cost->binary) : "",
                                 needs_binary ? ":" : "", cost->name);
    }
    if (matches > 1)
        bt_warn("%zu functions are named '%s'; this is the costliest%s", matches, name,
                bt_buffer_text(&others));
    *function = found->function;
    return true;
}
