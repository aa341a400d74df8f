#include "daemon/recorder/samplers/timer/timer_limits.h"

#include "daemon/recorder/samplers/timer/timer_silence.h"

bool bt_timer_sampler_is_possible(const struct bt_recording *recording, struct bt_error *error)
{
    if (!recording->is_held)
        return bt_fail(error, "the timer sampler cannot attach to a program that is already "
                              "running; start it with backtrail run");
    return true;
}

/* The kernel looks at CPU-time timers only on its tick, which is this clock's resolution. */
int64_t bt_timer_highest_rate(void)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return tick.tv_nsec > 0 ? (BT_SECOND + tick.tv_nsec / 2) / tick.tv_nsec : BT_RATE_LOW;
}

void bt_timer_warn_of_limits(struct bt_recording *recording)
{
    const struct bt_recording_options *options = &recording->options;
    if (options->no_agent)
        bt_info_warn_of(&recording->info, BT_CODE_UNSAMPLED, "",
                        "There are no samples: without perf they come from the agent, which "
                        "--no-agent leaves out. CPU time is shown as [kernel or unsampled].");
    if (options->sampler == BT_SAMPLER_AUTO)
        bt_info_warn(&recording->info, "%s states are estimated, since %s",
                     options->no_agent ? "Thread" : "Samples come from a timer and thread",
                     recording->refusal.message);
    if (options->rate > BT_RATE_NORMAL && options->rate > recording->rate)
        bt_info_warn(&recording->info,
                     "The timer sampler takes at most %d samples a second, one for each tick of "
                     "this kernel.",
                     (int)recording->rate);
    if (recording->info.arguments.count && !options->no_agent)
        bt_silence_foresee(recording);
    if (options->events.count || options->wait_stacks)
        bt_info_warn(&recording->info, "--event and --wait-stacks need perf, and are left out.");
}
