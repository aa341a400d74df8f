#include "common/launch/environment.h"

#include "common/base/cursor.h"
#include "common/base/file.h"

#include <unistd.h>

/* The kernel's limit on arguments and environment together is 6 MiB. */
#define MOST_ENVIRONMENT_BYTES (8U << 20)

void bt_environment_add_own(bt_texts *environment)
{
    for (char **variable = environ; variable && *variable; variable++)
        bt_texts_add(environment, *variable);
}

bool bt_environment_add_process(bt_texts *environment, pid_t pid)
{
    BT_AUTO_FREE char *path = bt_format("/proc/%d/environ", pid);
    BT_AUTO_BUFFER contents = {0};
    struct bt_error ignored;
    if (!bt_file_read(path, MOST_ENVIRONMENT_BYTES, &contents, &ignored))
        return false;
    struct bt_cursor cursor = bt_cursor_over(contents.items, contents.count);
    while (bt_cursor_remaining(&cursor)) {
        const char *variable = bt_cursor_text(&cursor);
        if (strchr(variable, '='))
            bt_texts_add(environment, variable);
    }
    return true;
}

static const char *value_if_named(const char *variable, const char *name)
{
    size_t length = strlen(name);
    return strncmp(variable, name, length) == 0 && variable[length] == '=' ? variable + length + 1
                                                                           : NULL;
}

const char *bt_environment_get(const bt_texts *environment, const char *name)
{
    const char *value = NULL;
    for (size_t i = 0; i < environment->count && !value; i++)
        value = value_if_named(environment->items[i], name);
    return value;
}

void bt_environment_set(bt_texts *environment, const char *name, const char *value)
{
    /* First, since the value may point into the variable that it replaces. */
    char *variable = value ? bt_format("%s=%s", name, value) : NULL;
    for (size_t i = environment->count; i-- > 0;) {
        if (value_if_named(environment->items[i], name)) {
            free(environment->items[i]);
            bt_array_remove(environment, i, 1);
        }
    }
    if (variable)
        bt_array_push(environment, variable);
}
