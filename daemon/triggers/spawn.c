#include "daemon/triggers/spawn.h"

#include "common/base/paths.h"

#define HELPER "backtrail-desktop"

bool bt_helper_spawn(uv_loop_t *loop, uv_process_t *process, const char *const *arguments,
                     const bt_texts *environment, uv_pipe_t *output, uv_exit_cb exited,
                     struct bt_error *error)
{
    BT_ARRAY(const char *) words = {0};
    bt_array_push(&words, HELPER);
    do
        bt_array_push(&words, *arguments);
    while (*arguments++);
    BT_AUTO_FREE char **variables = bt_allocate(environment->count + 1, sizeof *variables);
    for (size_t i = 0; i < environment->count; i++)
        variables[i] = environment->items[i];

    BT_AUTO_FREE char *path = bt_path_installed(BT_PRIVATE_LIBRARY_FOLDER "/" HELPER);
    uv_stdio_container_t streams[] = {
        {.flags = UV_IGNORE},
        {.flags = output ? UV_CREATE_PIPE | UV_WRITABLE_PIPE : UV_IGNORE,
         .data.stream = (uv_stream_t *)output},
    };
    /* Detached, so that Ctrl+C on a monitor in the foreground is for the monitor alone. A missing
     * helper is tried too, since only uv_spawn makes `process` a handle that can be closed. */
    uv_process_options_t options = {.exit_cb = exited,
                                    .file = path ? path : "",
                                    .args = (char **)words.items,
                                    .env = variables,
                                    .flags = UV_PROCESS_DETACHED,
                                    .stdio_count = BT_COUNT_OF(streams),
                                    .stdio = streams};
    int result = uv_spawn(loop, process, &options);
    bt_array_deinit(&words);
    if (!path)
        return bt_fail(error, HELPER " is not installed with backtrail-monitor");
    return result == 0 || bt_fail_errno(error, -result, "cannot start %s", path);
}
