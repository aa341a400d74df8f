#include "common/base/recording_options.h"

#include "common/base/buffer.h"

const char *const bt_event_names[] = {
    "cycles", "instructions", "cache-misses", "branch-misses", "page-faults", NULL,
};

void bt_recording_options_init(struct bt_recording_options *options)
{
    *options = (struct bt_recording_options){
        .rate = BT_RATE_NORMAL,
        .window = 30 * BT_SECOND,
        .memory = 32 << 20,
    };
}

void bt_recording_options_deinit(struct bt_recording_options *options)
{
    bt_texts_deinit(&options->events);
}

void bt_recording_options_copy(struct bt_recording_options *to,
                               const struct bt_recording_options *from)
{
    *to = *from;
    to->events = (bt_texts){0};
    bt_array_for_each(event, &from->events)
        bt_texts_add(&to->events, *event);
}

static bool check_event(const char *event, struct bt_error *error)
{
    BT_AUTO_BUFFER known = {0};
    for (const char *const *name = bt_event_names; *name; name++) {
        if (strcmp(*name, event) == 0)
            return true;
        bt_buffer_add_format(&known, "%s%s", known.count ? ", " : "", *name);
    }
    return bt_fail(error, "there is no event '%s'; choose from %s", event, bt_buffer_text(&known));
}

bool bt_recording_options_check(const struct bt_recording_options *options, struct bt_error *error)
{
    const int64_t day = BT_SECOND * 24 * 3600;
    /* The kernel's clock event does not fire more often than every 10 µs. */
    if (options->rate < 1 || options->rate > 100000)
        return bt_fail(error, "--rate must be low, normal, high, or from 1 to 100000 Hz");
    if (options->window < BT_MILLISECOND || options->window > day)
        return bt_fail(error, "--window must be from 1ms to 24h");
    if (options->memory < 256 << 10 || options->memory > UINT64_C(64) << 30)
        return bt_fail(error, "--memory must be from 256K to 64G");
    if (options->after < 0 || options->after > 600 * BT_SECOND)
        return bt_fail(error, "--after must be at most 10min");
    if (options->sampler > BT_SAMPLER_TIMER)
        return bt_fail(error, "--sampler must be auto, perf or timer");
    if (options->trigger_frame < 0 || options->trigger_frame > day ||
        options->trigger_zone.longer_than < 0 || options->trigger_zone.longer_than > day)
        return bt_fail(error, "a trigger's duration must be at most 24h");
    if (options->no_agent && (options->sampler == BT_SAMPLER_TIMER || options->trigger_frame ||
                              options->trigger_zone.name[0]))
        return bt_fail(error, "--sampler timer, --trigger-frame and --trigger-zone need the agent; "
                              "leave out --no-agent");
    bt_array_for_each(event, &options->events) {
        if (!check_event(*event, error))
            return false;
    }
    return true;
}
