#include "daemon/recorder/samplers/timer/timer_limits.h"

#include "common/launch/environment.h"
#include "common/launch/program.h"
#include "common/symbols/elf/elf_file.h"

void bt_timer_warn_of_no_agent(struct bt_recording *recording, const char *program)
{
    bt_info_warn(&recording->info,
                 "%s cannot be sampled without perf: it does not load the agent, as no static or "
                 "setuid program does. backtrail doctor says how to allow perf.",
                 program);
}

bool bt_timer_sampler_is_possible(const struct bt_recording *recording, struct bt_error *error)
{
    if (!recording->is_held)
        return bt_fail(error, "the timer sampler cannot attach to a program that is already "
                              "running; start it with backtrail run");
    if (recording->options.no_agent)
        return bt_fail(error, "the timer sampler needs the agent; leave out --no-agent");
    return true;
}

/* The kernel looks at CPU-time timers only on its tick, which is this clock's resolution. */
int64_t bt_timer_highest_rate(void)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return tick.tv_nsec > 0 ? (BT_SECOND + tick.tv_nsec / 2) / tick.tv_nsec : BT_RATE_LOW;
}

/* Whether the held process is about to run a program without a dynamic linker. */
static bool is_static(const struct bt_recording *recording)
{
    bt_texts environment = {0};
    bt_environment_add_process(&environment, recording->pid);
    BT_AUTO_FREE char *folder = bt_format("/proc/%d/cwd", recording->pid);
    BT_AUTO_FREE char *path =
        bt_program_find(recording->info.arguments.items[0],
                        bt_environment_get(&environment, "PATH"), folder, &(struct bt_error){0});
    bt_texts_deinit(&environment);
    BT_AUTO_IMAGE *image = path ? bt_image_open(path, &(struct bt_error){0}) : NULL;
    BT_AUTO_ELF *elf = image ? bt_elf_begin(image->fd, ELF_C_READ) : NULL;
    return elf && !bt_elf_find_segment(elf, PT_INTERP, &(GElf_Phdr){0});
}

void bt_timer_warn_of_limits(struct bt_recording *recording)
{
    const struct bt_recording_options *options = &recording->options;
    if (options->sampler == BT_SAMPLER_AUTO)
        bt_info_warn(&recording->info,
                     "Samples come from a timer and thread states are estimated, since %s",
                     recording->refusal.message);
    if (options->rate > BT_RATE_NORMAL && options->rate > recording->rate)
        bt_info_warn(&recording->info,
                     "The timer sampler takes at most %d samples a second, one for each tick of "
                     "this kernel.",
                     (int)recording->rate);
    if (recording->info.arguments.count && is_static(recording))
        bt_timer_warn_of_no_agent(recording, recording->info.program);
    if (options->events.count || options->wait_stacks)
        bt_info_warn(&recording->info, "--event and --wait-stacks need perf, and are left out.");
}
