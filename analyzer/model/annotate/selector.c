#include "analyzer/model/annotate/selector.h"

#include "common/base/paths.h"
#include "common/base/text.h"

#define IMPORT_SUFFIX "@plt"

/* The capture's labels tell only of the overloads that were sampled, so parameters are always given
 * where they are known. */
char *bt_function_selector(const struct bt_capture *capture, uint32_t function,
                           struct bt_error *error)
{
    const struct bt_function *row = bt_function_row(capture, function);
    const char *name = bt_function_plain_name(capture, function);
    const char *path = bt_function_binary(capture, function), *binary = bt_path_name(path);
    if (!*path || *path == '[' || row->flags & BT_FUNCTION_PLACEHOLDER ||
        bt_binary_at(capture, row->binary)->flags & BT_BINARY_KERNEL) {
        bt_error_set(error,
                     "%s cannot be timed: the capture does not know it as a function of a "
                     "program or a library",
                     name);
        return NULL;
    }
    if (row->flags & BT_FUNCTION_UNNAMED)
        return bt_copy_text(name);
    if (bt_text_ends_with(name, IMPORT_SUFFIX))
        return bt_format("%.*s", (int)(strlen(name) - strlen(IMPORT_SUFFIX)), name);
    bool is_plain = !strpbrk(binary, ":(<[");
    return bt_format("%s%s%s%s", is_plain ? binary : "", is_plain ? ":" : "", name,
                     bt_string_at(capture, row->parameters));
}
