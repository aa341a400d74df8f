#include "analyzer/cli/monitor/options.h"

#include "analyzer/cli/terminal.h"
#include "common/base/units.h"
#include "common/link/address.h"

#include <strings.h>

const struct bt_option bt_target_options[] = {
    {"target", "ADDRESS[:PORT]", "a paired target, instead of this machine", 't', NULL},
    {0},
};

/* In the order of enum bt_sampler. */
static const char *const samplers[] = {"auto", "perf", "timer", NULL};

const struct bt_option bt_sampling_options[] = {
    {"rate", "RATE", "samples a second: low (100), normal (1000), high (10000) or a number", 0,
     NULL},
    {"event", "NAME", "also sample this event; repeatable", 0, bt_event_names},
    {"sampler", "KIND", "how to sample; auto tries perf first", 0, samplers},
    {"wait-stacks", NULL, "take a stack at every context switch, where the kernel allows", 0, NULL},
    {"no-agent", NULL, "load nothing into the program: no frames, zones or timer sampler", 0, NULL},
    {0},
};

const struct bt_option bt_ring_options[] = {
    {"window", "DURATION", "how much of the past a capture holds (default 30s)", 0, NULL},
    {"memory", "SIZE", "the most that the recording may take (default 32M)", 0, NULL},
    {"after", "DURATION", "go on this long after a trigger", 0, NULL},
    {"trigger-frame", "DURATION", "save when a frame takes longer", 0, NULL},
    {"trigger-zone", "NAME:DURATION", "save when that zone takes longer", 0, NULL},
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

static bool read_rate(const char *text, int64_t *rate, struct bt_error *error)
{
    static const struct {
        const char *name;
        int64_t rate;
    } named[] = {{"low", BT_RATE_LOW}, {"normal", BT_RATE_NORMAL}, {"high", BT_RATE_HIGH}};
    for (size_t i = 0; i < BT_COUNT_OF(named); i++) {
        if (strcasecmp(text, named[i].name) == 0) {
            *rate = named[i].rate;
            return true;
        }
    }
    return bt_parse_integer(text, 0, INT64_MAX, rate, error) ||
           bt_fail_usage(error, "--rate: '%s' is not low, normal, high or a number of Hz", text);
}

/* The name may have colons of its own: `Codec::decode:5ms`. */
static bool read_zone(const char *text, struct bt_zone_trigger *zone, struct bt_error *error)
{
    const char *colon = strrchr(text, ':');
    if (!colon || colon == text)
        return bt_fail_usage(error, "--trigger-zone takes NAME:DURATION, as in decode:5ms");
    if ((size_t)(colon - text) >= sizeof zone->name)
        return bt_fail_usage(error, "--trigger-zone: the name is longer than %zu bytes",
                             sizeof zone->name - 1);
    memcpy(zone->name, text, (size_t)(colon - text));
    return bt_parse_duration(colon + 1, &zone->longer_than, error) ||
           bt_fail_option(error, "trigger-zone");
}

bool bt_read_recording_options(const struct bt_call *call, struct bt_recording_options *options,
                               struct bt_error *error)
{
    bt_recording_options_init(options);
    size_t position = 0;
    for (const char *event; (event = bt_option_next(call, "event", &position));)
        if (!bt_texts_contain(&options->events, event))
            bt_texts_add(&options->events, event);
    options->sampler = (enum bt_sampler)bt_option_choice(call, "sampler", BT_SAMPLER_AUTO);
    options->wait_stacks = bt_option_given(call, "wait-stacks");
    options->no_agent = bt_option_given(call, "no-agent");
    options->save_on_exit = bt_option_given(call, "save-on-exit");

    const char *rate = bt_option_text(call, "rate"), *zone = bt_option_text(call, "trigger-zone");
    return (!rate || read_rate(rate, &options->rate, error)) &&
           (!zone || read_zone(zone, &options->trigger_zone, error)) &&
           bt_option_duration(call, "window", &options->window, error) &&
           bt_option_size(call, "memory", &options->memory, error) &&
           bt_option_duration(call, "after", &options->after, error) &&
           bt_option_duration(call, "trigger-frame", &options->trigger_frame, error) &&
           (bt_recording_options_check(options, error) || fail_as_usage(error));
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
