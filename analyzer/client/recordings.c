#include "analyzer/client/recordings.h"

#include "analyzer/client/call.h"
#include "common/launch/last_launches.h"

#include <errno.h>

/* For `run` the arguments only describe the capture, so a vast command line is cut, not refused. */
enum {
    DESCRIBED_ARGUMENT_BYTES = 128 << 10
};

static bt_texts lines_of(ProtobufCBinaryData bytes)
{
    BT_AUTO_FREE char *text = bt_wire_text(bytes);
    bt_texts lines = {0};
    for (char *rest = text, *line; (line = strtok_r(rest, "\n", &rest));)
        bt_texts_add(&lines, line);
    return lines;
}

static struct bt_listed_recording recording_from_wire(const Bt__Wire__Recording *message)
{
    return (struct bt_listed_recording){
        .pid = message->pid,
        .program = bt_wire_text(message->program),
        .sampler = bt_wire_text(message->sampler),
        .rate = message->rate,
        .held = message->held,
        .memory = message->memory,
        .captures = message->captures,
        .is_spooling = message->is_spooling,
        .hotkey = bt_wire_text(message->hotkey),
        .hotkey_backend = bt_wire_text(message->hotkey_backend),
        .trigger_warning = bt_wire_text(message->trigger_warning),
        .timing_warnings = lines_of(message->timing_warnings),
    };
}

static void recording_deinit(struct bt_listed_recording *recording)
{
    free(recording->program);
    free(recording->sampler);
    free(recording->hotkey);
    free(recording->hotkey_backend);
    free(recording->trigger_warning);
    bt_texts_deinit(&recording->timing_warnings);
}

void bt_monitor_status_deinit(struct bt_monitor_status *status)
{
    bt_array_for_each(recording, &status->recordings)
        recording_deinit(recording);
    bt_array_deinit(&status->recordings);
    bt_array_for_each(launch, &status->launches) {
        free(launch->program);
        free(launch->ending);
        free(launch->errors);
    }
    bt_array_deinit(&status->launches);
    free(status->listening);
    free(status->listening_problem);
    *status = (struct bt_monitor_status){0};
}

static void status_from_wire(const Bt__Wire__Status *message, struct bt_monitor_status *status)
{
    status->pid = message->pid;
    status->listening = bt_wire_text(message->listening);
    status->listening_problem = bt_wire_text(message->listening_problem);
    status->hotkey = "";
    for (size_t i = 0; i < message->n_recordings; i++) {
        bt_array_push(&status->recordings, recording_from_wire(message->recordings[i]));
        if (!status->hotkey[0])
            status->hotkey = bt_array_last(&status->recordings).hotkey;
    }
    for (size_t i = 0; i < message->n_launched; i++) {
        const Bt__Wire__Launched *launched = message->launched[i];
        bt_array_push(&status->launches, (struct bt_listed_launch){
                                             .pid = launched->pid,
                                             .program = bt_wire_text(launched->program),
                                             .ending = bt_wire_text(launched->ending),
                                             .wait_status = launched->wait_status,
                                             .errors = bt_wire_text(launched->errors),
                                             .started = launched->started,
                                             .can_restart = launched->can_restart,
                                         });
    }
}

bool bt_client_status(struct bt_client *client, struct bt_monitor_status *status,
                      struct bt_error *error)
{
    *status = (struct bt_monitor_status){0};
    BT_AUTO_REPLY *reply = bt_client_call(client, BT_REQUEST(STATUS, .status = BT_NOTHING),
                                          BT__WIRE__REPLY__BODY_STATUS, error);
    if (reply)
        status_from_wire(reply->status, status);
    return reply != NULL;
}

bool bt_last_monitor_status(struct bt_monitor_status *status)
{
    *status = (struct bt_monitor_status){0};
    Bt__Wire__Status *message = bt_last_launches_load();
    if (message)
        status_from_wire(message, status);
    bt__wire__status__free_unpacked(message, NULL);
    return status->launches.count > 0;
}

void bt_started_deinit(struct bt_started *started)
{
    recording_deinit(&started->recording);
    bt_texts_deinit(&started->notes);
    free(started->capture);
    *started = (struct bt_started){0};
}

bool bt_client_call_to_start(struct bt_client *client, Bt__Wire__Request request,
                             const Bt__Wire__Options *options, struct bt_started *started,
                             struct bt_error *error)
{
    *started = (struct bt_started){0};
    BT_AUTO_REPLY *reply = bt_client_call(client, request, BT__WIRE__REPLY__BODY_STARTED, error);
    if (!reply)
        return false;
    if (!reply->started->recording)
        return bt_client_reject(client, "a start without a recording", error);
    started->recording = recording_from_wire(reply->started->recording);
    started->capture = bt_wire_text(reply->started->capture);
    bt_wire_add_texts(&started->notes, reply->started->notes, reply->started->n_notes);
    bt_wire_note_ignored_options(options, reply->started->last_option, &started->notes);
    return true;
}

bool bt_client_launch(struct bt_client *client, const struct bt_launch_order *order,
                      struct bt_started *started, struct bt_error *error)
{
    const bt_texts *environment = order->environment ? order->environment : &(bt_texts){0};
    Bt__Wire__Options options = bt_wire_from_options(order->options);
    Bt__Wire__Launch launch = BT__WIRE__LAUNCH__INIT;
    launch.arguments = bt_wire_list(order->arguments);
    launch.n_arguments = order->arguments->count;
    launch.folder = bt_wire_bytes(order->folder);
    launch.environment = bt_wire_list(environment);
    launch.n_environment = environment->count;
    launch.options = &options;
    Bt__Wire__Request request = order->is_whole_run ? BT_REQUEST(RECORD, .record = &launch)
                                                    : BT_REQUEST(LAUNCH, .launch = &launch);
    bool has_started = bt_client_call_to_start(client, request, &options, started, error);
    free(launch.arguments);
    free(launch.environment);
    bt_wire_options_deinit(&options);
    return has_started;
}

bool bt_client_attach(struct bt_client *client, int pid, const struct bt_recording_options *options,
                      struct bt_started *started, struct bt_error *error)
{
    Bt__Wire__Options chosen = bt_wire_from_options(options);
    Bt__Wire__Attach attach = BT__WIRE__ATTACH__INIT;
    attach.pid = pid;
    attach.options = &chosen;
    bool has_started = bt_client_call_to_start(client, BT_REQUEST(ATTACH, .attach = &attach),
                                               &chosen, started, error);
    bt_wire_options_deinit(&chosen);
    return has_started;
}

bool bt_client_run(struct bt_client *client, int pid, const bt_texts *arguments,
                   const struct bt_recording_options *options, const char *output_path,
                   struct bt_started *started, struct bt_error *error)
{
    Bt__Wire__Options chosen = bt_wire_from_options(options);
    Bt__Wire__Run run = BT__WIRE__RUN__INIT;
    run.pid = pid;
    run.arguments = bt_wire_list(arguments);
    for (size_t bytes = 0; run.n_arguments < arguments->count && bytes < DESCRIBED_ARGUMENT_BYTES;)
        bytes += run.arguments[run.n_arguments++].len + 1;
    if (run.n_arguments < arguments->count)
        run.arguments[run.n_arguments++] = bt_wire_bytes("[more arguments left out]");
    run.options = &chosen;
    run.output_path = bt_wire_bytes(output_path);
    bool has_started =
        bt_client_call_to_start(client, BT_REQUEST(RUN, .run = &run), &chosen, started, error);
    free(run.arguments);
    bt_wire_options_deinit(&chosen);
    return has_started;
}

bool bt_client_detach(struct bt_client *client, int pid, struct bt_error *error)
{
    Bt__Wire__Process process = BT__WIRE__PROCESS__INIT;
    process.pid = pid;
    return bt_client_order(client, BT_REQUEST(DETACH, .detach = &process), error);
}

void bt_saves_deinit(bt_saves *saves)
{
    bt_array_for_each(save, saves)
        bt_save_deinit(save);
    bt_array_deinit(saves);
}

static bool call_to_save(struct bt_client *client, Bt__Wire__Request request, bt_saves *saves,
                         struct bt_error *error)
{
    *saves = (bt_saves){0};
    BT_AUTO_REPLY *reply = bt_client_call(client, request, BT__WIRE__REPLY__BODY_SAVES, error);
    for (size_t i = 0; reply && i < reply->saves->n_saves; i++)
        bt_array_push(saves, bt_save_from_wire(reply->saves->saves[i]));
    return reply != NULL;
}

bool bt_client_trigger(struct bt_client *client, int pid, enum bt_trigger_source source,
                       bt_saves *saves, struct bt_error *error)
{
    Bt__Wire__Trigger trigger = BT__WIRE__TRIGGER__INIT;
    trigger.pid = pid;
    trigger.is_hotkey = source == BT_TRIGGER_BY_HOTKEY;
    trigger.is_button = source == BT_TRIGGER_BY_BUTTON;
    return call_to_save(client, BT_REQUEST(TRIGGER, .trigger = &trigger), saves, error);
}

bool bt_client_save_moment(struct bt_client *client, int pid, int64_t time, bt_saves *saves,
                           struct bt_error *error)
{
    Bt__Wire__Moment moment = BT__WIRE__MOMENT__INIT;
    moment.pid = pid;
    moment.time = time;
    return call_to_save(client, BT_REQUEST(SAVE_MOMENT, .save_moment = &moment), saves, error);
}

bool bt_client_report_end(struct bt_client *client, int pid, int wait_status, bool never_ran,
                          bt_saves *saves, struct bt_error *error)
{
    Bt__Wire__Ending ending = BT__WIRE__ENDING__INIT;
    ending.pid = pid;
    ending.wait_status = wait_status;
    ending.never_ran = never_ran;
    return call_to_save(client, BT_REQUEST(ENDED, .ended = &ending), saves, error);
}
