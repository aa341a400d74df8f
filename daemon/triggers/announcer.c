#include "daemon/triggers/announcer.h"

#include "daemon/triggers/spawn.h"

#define MOST_RUNNING 4

static void on_closed(uv_handle_t *process)
{
    free(process);
}

static void on_exited(uv_process_t *process, int64_t status, int signal)
{
    (void)status, (void)signal;
    struct bt_announcer *announcer = process->data;
    for (size_t i = announcer->running.count; i-- > 0;) {
        if (announcer->running.items[i] == process)
            bt_array_remove(&announcer->running, i, 1);
    }
    uv_close((uv_handle_t *)process, on_closed);
}

void bt_announce(struct bt_announcer *announcer, const bt_texts *environment,
                 const struct bt_saved *saved, bool may_sound)
{
    bool with_sound = announcer->with_sound && may_sound;
    if ((!with_sound && !announcer->with_notification) || announcer->running.count == MOST_RUNNING)
        return;
    BT_AUTO_FREE char *ways = bt_format("%s,%s", with_sound ? "sound" : "",
                                        announcer->with_notification ? "notification" : "");
    const char *arguments[] = {"announce",
                               ways,
                               saved->error ? "failed" : "saved",
                               saved->program,
                               saved->error ? saved->error->message : saved->name,
                               NULL};
    uv_process_t *process = bt_new(uv_process_t);
    process->data = announcer;
    struct bt_error ignored;
    if (bt_helper_spawn(announcer->loop, process, arguments, environment, NULL, on_exited,
                        &ignored))
        bt_array_push(&announcer->running, process);
    else
        uv_close((uv_handle_t *)process, on_closed);
}

void bt_announcer_deinit(struct bt_announcer *announcer)
{
    bt_array_for_each(process, &announcer->running)
        uv_close((uv_handle_t *)*process, on_closed);
    bt_array_deinit(&announcer->running);
}
