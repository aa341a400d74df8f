#include "analyzer/cli/monitor/options.h"

#include "analyzer/cli/terminal.h"
#include "common/base/settings.h"
#include "common/base/units.h"
#include "common/link/address.h"

const struct bt_option bt_target_options[] = {
    {"target", "ADDRESS[:PORT]", "a paired target, instead of this machine", 't', NULL},
    {0},
};

const struct bt_option bt_sampling_options[] = {
    {"rate", "RATE", "samples a second: low (100), normal (1000), high (10000) or a number", 0,
     NULL},
    {"event", "NAME",
     "also sample this event, such as cycles, instructions, cache-misses, branch-misses or "
     "page-faults, or another as perf names it; repeatable",
     0, NULL},
    {"sampler", "KIND", "how to sample; auto tries perf first", 0, bt_sampler_names},
    {"wait-stacks", NULL, "take a stack at every context switch, where the kernel allows", 0, NULL},
    {"time", "[BINARY:]FUNCTION", "make each call of it a zone; repeatable, and * is any text", 0,
     NULL},
    {"frame-at", "[BINARY:]FUNCTION", "end a frame at each return from it", 0, NULL},
    {"gpu", NULL, "time the GPU's work, with Vulkan or GL", 0, NULL},
    {"itt", NULL, "take the program's ITT tasks, frames, markers and counters", 0, NULL},
    {"no-agent", NULL, "load nothing into the program: no frames, zones or timer samples", 0, NULL},
    {0},
};

const struct bt_option bt_ring_options[] = {
    {"window", "DURATION", "how much of the past a capture holds (default 30s)", 0, NULL},
    {"memory", "SIZE", "the most that the recording may take (default 32M)", 0, NULL},
    {"after", "DURATION", "go on this long after a trigger", 0, NULL},
    {"trigger-frame", "DURATION", "save when a frame takes longer", 0, NULL},
    {"trigger-zone", "NAME:DURATION", "save when that zone takes longer", 0, NULL},
    {"trigger-busy", "DURATION", "save when an event loop is kept from its wait for longer", 0,
     NULL},
    {"save-on-exit", NULL, "save when the program ends", 0, NULL},
    {0},
};

static bool fail_as_usage(struct bt_error *error)
{
    error->code = BT_WRONG_USAGE;
    return false;
}

bool bt_check_address(const char *text, struct bt_error *error)
{
    struct bt_address address;
    return bt_address_parse(text, &address, error) || fail_as_usage(error);
}

struct bt_client *bt_client_for_call(const struct bt_call *call, struct bt_error *error)
{
    size_t position = 0;
    const char *target = bt_option_next(call, "target", &position);
    if (target && bt_option_next(call, "target", &position)) {
        (void)bt_fail_usage(error, "'%s' takes one --target", call->command->name);
        return NULL;
    }
    return !target || bt_check_address(target, error) ? bt_client_create(target) : NULL;
}

struct bt_client *bt_connect_for_call(const struct bt_call *call, struct bt_error *error)
{
    struct bt_client *client = bt_client_for_call(call, error);
    if (!client || bt_client_connect(client, error))
        return client;
    bt_client_destroy(client);
    return NULL;
}

bool bt_read_recording_options(const struct bt_call *call, struct bt_recording_options *options,
                               struct bt_error *error)
{
    BT_AUTO_SETTINGS settings;
    bool has_settings = bt_settings_init(&settings, error);
    bt_recording_options_copy(options, &settings.recording);
    return has_settings && bt_apply_recording_options(call, options, error);
}

bool bt_apply_recording_options(const struct bt_call *call, struct bt_recording_options *options,
                                struct bt_error *error)
{
    /* What the command line rules out is no longer wanted from the settings. */
    if (bt_option_given(call, "event"))
        bt_texts_deinit(&options->events);
    if (bt_option_given(call, "time"))
        bt_texts_deinit(&options->timed_functions);
    if (bt_option_given(call, "frame-at"))
        bt_texts_deinit(&options->frame_functions);
    if (bt_option_given(call, "no-agent"))
        bt_recording_options_drop_agent(options);
    bt_array_for_each(given, &call->options) {
        const char *name = given->option->name;
        if (bt_is_recording_option(name) &&
            !bt_recording_options_set(options, name, given->option->value ? given->value : "yes",
                                      error))
            return bt_fail_option(error, name);
    }
    return bt_recording_options_check(options, error) || fail_as_usage(error);
}

bool bt_read_pid(const char *text, int *pid, struct bt_error *error)
{
    int64_t number;
    if (!bt_parse_integer(text, 1, INT32_MAX, &number, error))
        return bt_fail_usage(error, "'%s' is not a pid", text);
    *pid = (int)number;
    return true;
}

void bt_read_program(const struct bt_call *call, bt_texts *arguments)
{
    bt_array_for_each(operand, &call->operands)
        bt_texts_add(arguments, *operand);
}

void bt_say_started(const struct bt_started *started)
{
    const struct bt_listed_recording *recording = &started->recording;
    bt_say("recording %s (pid %d) with the %s sampler at %s Hz", recording->program, recording->pid,
           recording->sampler, bt_show_count((uint64_t)recording->rate).text);
    bt_array_for_each(note, &started->notes)
        bt_warn("%s", *note);
    if (recording->hotkey[0])
        bt_say("%s", recording->hotkey);
}
