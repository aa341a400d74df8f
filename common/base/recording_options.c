#include "common/base/recording_options.h"

#include "common/base/buffer.h"
#include "common/base/units.h"

#define MOST_EVENTS 32
#define LONGEST_EVENT 200

const char *const bt_event_names[] = {
    "cycles", "instructions", "cache-misses", "branch-misses", "page-faults", NULL,
};

const char *const bt_sampler_names[] = {"auto", "perf", "timer", NULL};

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
    bt_texts_deinit(&options->timed_functions);
    bt_texts_deinit(&options->frame_functions);
}

static bt_texts copy_texts(const bt_texts *texts)
{
    bt_texts copy = {0};
    bt_array_for_each(text, texts)
        bt_texts_add(&copy, *text);
    return copy;
}

void bt_recording_options_copy(struct bt_recording_options *to,
                               const struct bt_recording_options *from)
{
    *to = *from;
    to->events = copy_texts(&from->events);
    to->timed_functions = copy_texts(&from->timed_functions);
    to->frame_functions = copy_texts(&from->frame_functions);
}

void bt_recording_options_drop_agent(struct bt_recording_options *options)
{
    options->trigger_frame = options->trigger_busy = 0;
    options->trigger_zone = (struct bt_zone_trigger){0};
    bt_texts_deinit(&options->timed_functions);
    bt_texts_deinit(&options->frame_functions);
    options->gpu = options->itt = false;
}

/* NULL when none was chosen. */
static const char *option_that_needs_agent(const struct bt_recording_options *options)
{
    return options->sampler == BT_SAMPLER_TIMER ? "sampler timer"
           : options->trigger_frame             ? "trigger-frame"
           : options->trigger_zone.name[0]      ? "trigger-zone"
           : options->trigger_busy              ? "trigger-busy"
           : options->timed_functions.count     ? "time"
           : options->frame_functions.count     ? "frame-at"
           : options->gpu                       ? "gpu"
           : options->itt                       ? "itt"
                                                : NULL;
}

static bool check_functions(const char *option, const bt_texts *functions, struct bt_error *error)
{
    if (functions->count > BT_MOST_FUNCTION_TEXTS)
        return bt_fail(error, "--%s may be given %d times at most; a * stands for any text", option,
                       BT_MOST_FUNCTION_TEXTS);
    bt_array_for_each(function, functions) {
        if (!**function || strlen(*function) > BT_LONGEST_FUNCTION_TEXT)
            return bt_fail(error, "--%s takes a function's name, of 1 to %d bytes", option,
                           BT_LONGEST_FUNCTION_TEXT);
    }
    return true;
}

/* What a name means is for the target to say. */
static bool check_event(const char *event, struct bt_error *error)
{
    size_t length = 0;
    while (event[length] > ' ' && event[length] < 0x7f)
        length++;
    return (length && length <= LONGEST_EVENT && !event[length]) ||
           bt_fail(error,
                   "an event is one word of up to %d letters and signs, such as cycles or r01c4",
                   LONGEST_EVENT);
}

static bool read_rate(const char *text, void *rate, struct bt_error *error)
{
    static const struct {
        const char *name;
        int64_t rate;
    } named[] = {{"low", BT_RATE_LOW}, {"normal", BT_RATE_NORMAL}, {"high", BT_RATE_HIGH}};
    for (size_t i = 0; i < BT_COUNT_OF(named); i++) {
        if (strcasecmp(text, named[i].name) == 0) {
            *(int64_t *)rate = named[i].rate;
            return true;
        }
    }
    return bt_parse_integer(text, 0, INT64_MAX, rate, error) ||
           bt_fail(error, "'%s' is not low, normal, high or a number of Hz", text);
}

/* The name may have colons of its own: `Codec::decode:5ms`. */
static bool read_zone(const char *text, void *field, struct bt_error *error)
{
    struct bt_zone_trigger *zone = field;
    const char *colon = strrchr(text, ':');
    if (!colon || colon == text)
        return bt_fail(error, "'%s' is not NAME:DURATION, as in decode:5ms", text);
    if ((size_t)(colon - text) >= sizeof zone->name)
        return bt_fail(error, "the name is longer than %zu bytes", sizeof zone->name - 1);
    *zone = (struct bt_zone_trigger){0};
    memcpy(zone->name, text, (size_t)(colon - text));
    return bt_parse_duration(colon + 1, &zone->longer_than, error);
}

/* A list, as perf takes one: the commas between a PMU's slashes are that event's own. */
static bool read_event(const char *text, void *events, struct bt_error *error)
{
    for (size_t length = 0;; text += length + 1, length = 0) {
        text += strspn(text, " ");
        for (bool is_within = false; text[length] && (is_within || text[length] != ','); length++)
            is_within ^= text[length] == '/';
        BT_AUTO_FREE char *typed = bt_format("%.*s", (int)BT_MIN(length, LONGEST_EVENT + 1), text);
        const char *event = typed;
        for (const char *const *name = bt_event_names; *name; name++)
            event = strcasecmp(typed, *name) == 0 ? *name : event;
        if (!check_event(event, error))
            return false;
        bt_texts_add_once(events, event);
        if (((bt_texts *)events)->count > MOST_EVENTS)
            return bt_fail(error, "at most %d events can be recorded", MOST_EVENTS);
        if (!text[length])
            return true;
    }
}

static bool read_function(const char *text, void *functions, struct bt_error *error)
{
    bt_texts_add_once(functions, text);
    return *text || bt_fail(error, "name a function, as in decode or libcodec.so:decode_*");
}

static bool read_sampler(const char *text, void *sampler, struct bt_error *error)
{
    for (enum bt_sampler i = 0; bt_sampler_names[i]; i++) {
        if (strcasecmp(text, bt_sampler_names[i]) == 0) {
            *(enum bt_sampler *)sampler = i;
            return true;
        }
    }
    return bt_fail(error, "'%s' is not auto, perf or timer", text);
}

static bool read_duration(const char *text, void *duration, struct bt_error *error)
{
    return bt_parse_duration(text, duration, error);
}

static bool read_size(const char *text, void *size, struct bt_error *error)
{
    return bt_parse_size(text, size, error);
}

static bool read_flag(const char *text, void *flag, struct bt_error *error)
{
    return bt_parse_yes_or_no(text, flag, error);
}

#define AT(field) offsetof(struct bt_recording_options, field)

static const struct named_option {
    const char *name;
    size_t offset;
    bool (*read)(const char *text, void *field, struct bt_error *error);
} named_options[] = {
    {"rate", AT(rate), read_rate},
    {"window", AT(window), read_duration},
    {"memory", AT(memory), read_size},
    {"after", AT(after), read_duration},
    {"event", AT(events), read_event},
    {"sampler", AT(sampler), read_sampler},
    {"trigger-frame", AT(trigger_frame), read_duration},
    {"trigger-zone", AT(trigger_zone), read_zone},
    {"trigger-busy", AT(trigger_busy), read_duration},
    {"time", AT(timed_functions), read_function},
    {"frame-at", AT(frame_functions), read_function},
    {"gpu", AT(gpu), read_flag},
    {"itt", AT(itt), read_flag},
    {"wait-stacks", AT(wait_stacks), read_flag},
    {"save-on-exit", AT(save_on_exit), read_flag},
    {"no-agent", AT(no_agent), read_flag},
};

static const struct named_option *find_option(const char *name)
{
    for (size_t i = 0; i < BT_COUNT_OF(named_options); i++) {
        if (strcmp(name, named_options[i].name) == 0)
            return &named_options[i];
    }
    return NULL;
}

bool bt_is_recording_option(const char *name)
{
    return find_option(name) != NULL;
}

bool bt_recording_options_set(struct bt_recording_options *options, const char *name,
                              const char *value, struct bt_error *error)
{
    const struct named_option *option = find_option(name);
    if (!option)
        return bt_fail(error, "'%s' is not a recording option", name);
    return option->read(value, (char *)options + option->offset, error);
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
    if (options->trigger_frame < 0 || options->trigger_frame > day || options->trigger_busy < 0 ||
        options->trigger_busy > day || options->trigger_zone.longer_than < 0 ||
        options->trigger_zone.longer_than > day)
        return bt_fail(error, "a trigger's duration must be at most 24h");
    if (options->no_agent && option_that_needs_agent(options))
        return bt_fail(error, "--%s needs the agent; leave out --no-agent",
                       option_that_needs_agent(options));
    if (!check_functions("time", &options->timed_functions, error) ||
        !check_functions("frame-at", &options->frame_functions, error))
        return false;
    if (options->events.count > MOST_EVENTS)
        return bt_fail(error, "at most %d events can be recorded", MOST_EVENTS);
    bt_array_for_each(event, &options->events) {
        if (!check_event(*event, error))
            return false;
    }
    return true;
}
