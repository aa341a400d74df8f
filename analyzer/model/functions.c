/* The names and rows of the functions of profile.h, some of which the capture does not have. */
#include "analyzer/model/profile.h"
#include "common/base/paths.h"
#include "common/capture/namesakes.h"

const struct bt_function *bt_function_row(const struct bt_capture *capture, uint32_t function)
{
    static const struct bt_function placeholder = {.flags = BT_FUNCTION_PLACEHOLDER};
    return bt_function_has_row(function) ? bt_function_at(capture, function) : &placeholder;
}

const char *bt_function_name(const struct bt_capture *capture, uint32_t function)
{
    if (function == BT_FUNCTION_UNSAMPLED)
        return BT_NAME_UNSAMPLED;
    if (function == BT_FUNCTION_PREEMPTED)
        return BT_NAME_PREEMPTED;
    if (function == BT_FUNCTION_UNKNOWN)
        return BT_NAME_UNKNOWN;
    if (bt_function_is_binary(function))
        return bt_path_name(bt_function_binary(capture, function));
    return bt_function_label(capture, function);
}

const char *bt_function_plain_name(const struct bt_capture *capture, uint32_t function)
{
    uint32_t name = bt_function_row(capture, function)->name;
    return name ? bt_string_at(capture, name) : bt_function_name(capture, function);
}

bool bt_function_is_named(const struct bt_capture *capture, uint32_t function, const char *name)
{
    const char *plain = bt_function_plain_name(capture, function);
    size_t length = strlen(name), plain_length = strlen(plain);
    if (length <= plain_length)
        return strncmp(plain, name, length) == 0 && (!plain[length] || plain[length] == '(');
    const char *parameters = bt_string_at(capture, bt_function_row(capture, function)->parameters);
    return strcmp(bt_function_name(capture, function), name) == 0 ||
           (strncmp(plain, name, plain_length) == 0 &&
            strcmp(name + plain_length, parameters) == 0);
}

uint32_t bt_function_binary_id(const struct bt_capture *capture, uint32_t function)
{
    return bt_function_is_binary(function) ? function - BT_FUNCTION_BINARIES
                                           : bt_function_row(capture, function)->binary;
}

const char *bt_function_binary(const struct bt_capture *capture, uint32_t function)
{
    uint32_t binary = bt_function_binary_id(capture, function);
    return bt_string_at(capture, bt_binary_at(capture, binary)->path);
}

uint32_t bt_location_function(const struct bt_capture *capture, uint32_t location)
{
    uint32_t id = bt_location_at(capture, location)->function;
    const struct bt_function *function = bt_function_at(capture, id);
    bool is_unknown = function->flags & BT_FUNCTION_PLACEHOLDER && !function->binary &&
                      strcmp(bt_string_at(capture, function->name), BT_NAME_UNKNOWN) == 0;
    return is_unknown ? BT_FUNCTION_UNKNOWN : id;
}
