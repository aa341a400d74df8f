#include "analyzer/cli/monitor/launching.h"

#include "common/base/paths.h"

const struct bt_option bt_launch_options[] = {
    {"cwd", "FOLDER", "where it starts (default: here, or a target's home folder)", 0, NULL},
    {"env", "NAME=VALUE", "set a variable for it; repeatable", 0, NULL},
    {0},
};

static bool read_environment(const struct bt_call *call, bt_texts *environment,
                             struct bt_error *error)
{
    size_t position = 0;
    for (const char *setting; (setting = bt_option_next(call, "env", &position));) {
        if (setting[0] == '=' || !strchr(setting, '='))
            return bt_fail_usage(error, "--env takes NAME=VALUE, not '%s'", setting);
        bt_texts_add(environment, setting);
    }
    return true;
}

bool bt_launching_init(struct bt_launching *launching, const struct bt_call *call,
                       struct bt_error *error)
{
    *launching = (struct bt_launching){.folder = bt_option_text(call, "cwd")};
    bt_read_program(call, &launching->arguments);
    if (!bt_read_recording_options(call, &launching->options, error) ||
        !read_environment(call, &launching->environment, error))
        return false;
    launching->client = bt_connect_for_call(call, error);
    return launching->client;
}

void bt_launching_deinit(struct bt_launching *launching)
{
    bt_started_deinit(&launching->started);
    bt_client_destroy(launching->client);
    bt_recording_options_deinit(&launching->options);
    bt_texts_deinit(&launching->arguments);
    bt_texts_deinit(&launching->environment);
}

bool bt_launching_start(struct bt_launching *launching, bool is_whole_run, struct bt_error *error)
{
    /* On this machine, `./game` means what it would mean to the shell. */
    const char *folder = launching->folder;
    BT_AUTO_FREE char *here =
        bt_client_target(launching->client) ? NULL : bt_path_absolute(folder ? folder : ".");
    struct bt_launch_order order = {&launching->arguments, here ? here : folder,
                                    &launching->environment, &launching->options, is_whole_run};
    if (!bt_client_launch(launching->client, &order, &launching->started, error))
        return false;
    bt_say_started(&launching->started);
    return true;
}
