#include "common/link/wire.h"

#include "common/base/text.h"

#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

ProtobufCBinaryData bt_wire_bytes(const char *text)
{
    return (ProtobufCBinaryData){text ? strlen(text) : 0, (uint8_t *)text};
}

ProtobufCBinaryData *bt_wire_list(const bt_texts *texts)
{
    ProtobufCBinaryData *list = bt_allocate(texts->count, sizeof *list);
    for (size_t i = 0; i < texts->count; i++)
        list[i] = bt_wire_bytes(texts->items[i]);
    return list;
}

char *bt_wire_text(ProtobufCBinaryData bytes)
{
    char *text = bt_allocate(bytes.len + 1, 1);
    for (size_t i = 0; i < bytes.len; i++)
        text[i] = (char)(bytes.data[i] ? bytes.data[i] : '?');
    return text;
}

char *bt_wire_printable(ProtobufCBinaryData bytes, size_t limit)
{
    bytes.len = BT_MIN(bytes.len, limit);
    BT_AUTO_FREE char *text = bt_wire_text(bytes);
    return bt_text_printable(text);
}

void bt_wire_add_texts(bt_texts *texts, const ProtobufCBinaryData *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bt_array_push(texts, bt_wire_text(list[i]));
}

bool bt_wire_is_plain_name(ProtobufCBinaryData name)
{
    return name.len > 0 && name.len <= NAME_MAX && name.data[0] != '.' &&
           !memchr(name.data, '/', name.len) && !memchr(name.data, 0, name.len);
}

char *bt_wire_own_name(void)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    struct passwd entry, *found = NULL;
    char scratch[4096];
    if (getpwuid_r(getuid(), &entry, scratch, sizeof scratch, &found) == 0 && found)
        return bt_format("%s@%s", found->pw_name, host);
    return bt_copy_text(host);
}

Bt__Wire__Options bt_wire_from_options(const struct bt_recording_options *options)
{
    Bt__Wire__Options message = BT__WIRE__OPTIONS__INIT;
    message.rate = options->rate;
    message.window = options->window;
    message.memory = options->memory;
    message.after = options->after;
    message.events = bt_wire_list(&options->events);
    message.n_events = options->events.count;
    message.sampler = options->sampler;
    message.trigger_frame = options->trigger_frame;
    message.trigger_zone = bt_wire_bytes(options->trigger_zone.name);
    message.trigger_zone_longer_than = options->trigger_zone.longer_than;
    message.wait_stacks = options->wait_stacks;
    message.save_on_exit = options->save_on_exit;
    message.no_agent = options->no_agent;
    message.trigger_busy = options->trigger_busy;
    message.timed_functions = bt_wire_list(&options->timed_functions);
    message.n_timed_functions = options->timed_functions.count;
    message.frame_functions = bt_wire_list(&options->frame_functions);
    message.n_frame_functions = options->frame_functions.count;
    message.gpu = options->gpu;
    message.itt = options->itt;
    return message;
}

void bt_wire_options_deinit(Bt__Wire__Options *message)
{
    free(message->events);
    free(message->timed_functions);
    free(message->frame_functions);
}

uint32_t bt_wire_last_option(void)
{
    const ProtobufCMessageDescriptor *options = &bt__wire__options__descriptor;
    return options->fields[options->n_fields - 1].id;
}

void bt_wire_note_ignored_options(const Bt__Wire__Options *message, uint32_t last_option,
                                  bt_texts *notes)
{
    const struct {
        const char *name;
        uint32_t field;
        bool is_chosen;
    } added[] = {
        {"trigger-busy", 13, message->trigger_busy},
        {"time", 14, message->n_timed_functions},
        {"frame-at", 15, message->n_frame_functions},
        {"gpu", 16, message->gpu},
        {"itt", 17, message->itt},
    };
    for (size_t i = 0; i < BT_COUNT_OF(added); i++) {
        if (added[i].is_chosen && added[i].field > last_option)
            bt_array_push(notes, bt_format("--%s is not supported by this monitor, which is of an "
                                           "older release; it records without",
                                           added[i].name));
    }
}

bool bt_wire_to_options(const Bt__Wire__Options *message, struct bt_recording_options *options,
                        struct bt_error *error)
{
    if (!message)
        return true;
    if (message->sampler > BT_SAMPLER_TIMER)
        return bt_fail(error, "this monitor has no sampler number %u", message->sampler);
    if (message->trigger_zone.len >= sizeof options->trigger_zone.name)
        return bt_fail(error, "the zone's name is longer than %zu bytes",
                       sizeof options->trigger_zone.name - 1);

    options->rate = message->rate ? message->rate : options->rate;
    options->window = message->window ? message->window : options->window;
    options->memory = message->memory ? message->memory : options->memory;
    options->after = message->after;
    bt_wire_add_texts(&options->events, message->events, message->n_events);
    options->sampler = (enum bt_sampler)message->sampler;
    options->trigger_frame = message->trigger_frame;
    BT_AUTO_FREE char *zone = bt_wire_text(message->trigger_zone);
    snprintf(options->trigger_zone.name, sizeof options->trigger_zone.name, "%s", zone);
    options->trigger_zone.longer_than = message->trigger_zone_longer_than;
    options->wait_stacks = message->wait_stacks;
    options->save_on_exit = message->save_on_exit;
    options->no_agent = message->no_agent;
    options->trigger_busy = message->trigger_busy;
    bt_wire_add_texts(&options->timed_functions, message->timed_functions,
                      message->n_timed_functions);
    bt_wire_add_texts(&options->frame_functions, message->frame_functions,
                      message->n_frame_functions);
    options->gpu = message->gpu;
    options->itt = message->itt;
    return bt_recording_options_check(options, error);
}
