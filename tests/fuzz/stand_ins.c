#include "tests/fuzz/stand_ins.h"

#include "common/base/paths.h"
#include "common/capture/naming.h"
#include "common/link/identity.h"
#include "daemon/launch/attachable.h"
#include "daemon/server/state.h"
#include "tests/fuzz/messages.h"
#include "tests/fuzz/target.h"

#define NEED(grant) FUZZ_REQUIRE(stand_in_grant >= BT__WIRE__GRANT__##grant, __func__)

Bt__Wire__Grant stand_in_grant;

struct callback {
    bt_saves_done *saves_done;
    bt_hotkey_ready *hotkey_ready;
    bt_start_done *start_done;
    bool has_failed;
    void *context;
    bt_launch_cleared *cleared;
};

static BT_ARRAY(struct callback) due;
static bt_buffer last_order;
static const struct bt_recording_status recording = {FUZZ_PID, "game", .sampler = "perf"};
static const struct bt_hotkey_status no_hotkey = {.backend = ""};

void stand_ins_call_back(void)
{
    static const struct bt_saved saved = {FUZZ_PID, "game", "rpc", .name = "game.trail"};
    static const struct bt_error failure = {.message = "no such process"};
    const bt_texts notes = {(char *[]){"a note"}, 1, 1};
    /* A callback may add another. */
    for (size_t i = 0; i < due.count; i++) {
        struct callback callback = due.items[i];
        if (callback.saves_done)
            callback.saves_done(callback.context, &saved, 1);
        if (callback.hotkey_ready)
            callback.hotkey_ready(callback.context, &no_hotkey);
        if (callback.cleared)
            callback.cleared(callback.context, &last_order, callback.has_failed ? &failure : NULL);
        if (callback.start_done)
            callback.start_done(callback.context, &recording, &notes,
                                callback.has_failed ? &failure : NULL);
    }
    due.count = 0;
}

/* The signatures are the real parts'. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter,
 * bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

bool __wrap_bt_identity_of_peer(const SSL *tls, uint8_t *fingerprint);
bool __wrap_bt_identity_of_peer(const SSL *tls, uint8_t *fingerprint)
{
    return true;
}

bool __wrap_bt_trust_grant_of(const uint8_t *key, Bt__Wire__Grant *grant, struct bt_error *error);
bool __wrap_bt_trust_grant_of(const uint8_t *key, Bt__Wire__Grant *grant, struct bt_error *error)
{
    *grant = stand_in_grant;
    return true;
}

bool __wrap_bt_store_note(struct bt_store *store, const char *name, const char *text,
                          struct bt_error *error);
bool __wrap_bt_store_note(struct bt_store *store, const char *name, const char *text,
                          struct bt_error *error)
{
    NEED(CONTROL);
    FUZZ_REQUIRE(bt_note_check(text, strlen(text), error), error->message);
    return true;
}

bool __wrap_bt_store_delete(struct bt_store *store, const char *name, struct bt_error *error);
bool __wrap_bt_store_delete(struct bt_store *store, const char *name, struct bt_error *error)
{
    NEED(CONTROL);
    return true;
}

/* ---- The recorder ---- */

static bool is_among_captures(const char *path)
{
    BT_AUTO_FREE char *captures = bt_path_captures(&(struct bt_error){0});
    BT_AUTO_FREE char *folder = bt_path_folder(path);
    return captures && strcmp(folder, captures) == 0 && bt_name_is_capture(bt_path_name(path));
}

bool bt_recorder_start(struct bt_recorder *recorder, const struct bt_recording_request *request,
                       bt_start_done *done, void *context, struct bt_error *error)
{
    NEED(CONTROL);
    /* A peer may have a run spooled only to a name of the monitor's, among the captures. */
    if (request->output_path && !is_among_captures(request->output_path))
        NEED(LOCAL);
    FUZZ_REQUIRE(bt_recording_options_check(request->options, error), error->message);
    bt_array_push(&due, (struct callback){.start_done = done, request->pid != FUZZ_PID, context});
    return true;
}

void bt_recorder_trigger(struct bt_recorder *recorder, pid_t pid, const char *trigger,
                         bt_saves_done *done, void *context)
{
    NEED(VIEW);
    bt_array_push(&due, (struct callback){.saves_done = done, .context = context});
}

void bt_recorder_save_moment(struct bt_recorder *recorder, pid_t pid, int64_t time,
                             bt_saves_done *done, void *context)
{
    bt_recorder_trigger(recorder, pid, "live", done, context);
}

void bt_recorder_watch(struct bt_recorder *recorder, bool is_watched)
{
    NEED(VIEW);
}

void bt_recorder_program_ended(struct bt_recorder *recorder, pid_t pid, int wait_status,
                               bt_saves_done *done, void *context)
{
    NEED(LOCAL);
    bt_array_push(&due, (struct callback){.saves_done = done, .context = context});
}

void bt_recorder_stop(struct bt_recorder *recorder, pid_t pid, bt_saves_done *done, void *context)
{
    NEED(CONTROL);
    bt_array_push(&due, (struct callback){.saves_done = done, .context = context});
}

void bt_recorder_cancel(struct bt_recorder *recorder, pid_t pid, bt_saves_done *done, void *context)
{
    bt_recorder_stop(recorder, pid, done, context);
}

void bt_recorder_catch_up(struct bt_recorder *recorder, bt_saves_done *done, void *context)
{
    bt_array_push(&due, (struct callback){.saves_done = done, .context = context});
}

void bt_recorder_list(struct bt_recorder *recorder, bt_recording_statuses *statuses)
{
    NEED(VIEW);
    bt_array_push(statuses, recording);
}

bool bt_recorder_records(struct bt_recorder *recorder, pid_t pid)
{
    return pid == FUZZ_PID;
}

/* ---- The launcher ---- */

bool bt_launch_environment(const bt_texts *changes, bt_texts *environment, bt_texts *notes,
                           struct bt_error *error)
{
    NEED(CONTROL);
    bt_array_for_each(change, changes) {
        if (!strchr(*change, '='))
            return bt_fail(error, "not NAME=VALUE");
        bt_texts_add(environment, *change);
    }
    return true;
}

pid_t bt_launcher_hold(struct bt_launcher *launcher, const bt_texts *arguments,
                       const bt_texts *environment, const char *folder, const bt_buffer *order,
                       struct bt_error *error)
{
    NEED(CONTROL);
    last_order.count = 0;
    bt_buffer_add(&last_order, order->items, order->count);
    return FUZZ_PID + (*folder != 0);
}

bool bt_launcher_release(struct bt_launcher *launcher, pid_t pid, struct bt_error *error)
{
    return true;
}

void bt_launcher_abandon(struct bt_launcher *launcher, pid_t pid)
{
}

bool bt_launcher_end(struct bt_launcher *launcher, pid_t pid, int64_t started, bool by_force,
                     struct bt_error *error)
{
    NEED(CONTROL);
    return pid == FUZZ_PID || bt_fail(error, "no such program");
}

bool bt_launcher_clear(struct bt_launcher *launcher, pid_t pid, int64_t started,
                       bt_launch_cleared *cleared, void *context, struct bt_error *error)
{
    if (!bt_launcher_end(launcher, pid, started, false, error))
        return false;
    bt_array_push(&due, (struct callback){.has_failed = started < 0, context, cleared});
    return true;
}

void bt_list_attachable(bt_attachables *processes)
{
    NEED(CONTROL);
    bt_array_push(processes, (struct bt_attachable){FUZZ_PID, .name = "game"});
}

void bt_launcher_list(const struct bt_launcher *launcher, bt_launches *launches)
{
    bt_array_push(launches, (struct bt_launched){FUZZ_PID, "game", .ended = 1});
}

/* ---- The hotkey ---- */

void bt_triggers_add(struct bt_triggers *triggers, pid_t pid, const bt_texts *environment,
                     bt_hotkey_ready *ready, void *context)
{
    bt_array_push(&due, (struct callback){.hotkey_ready = ready, .context = context});
}

void bt_triggers_status(const struct bt_triggers *triggers, pid_t pid,
                        struct bt_hotkey_status *status)
{
    *status = no_hotkey;
}

bool bt_triggers_claim_press(struct bt_triggers *triggers)
{
    return due.count == 0;
}

/* ---- The port ---- */

bool bt_port_open(struct bt_server *server, const char *text, struct bt_error *error)
{
    NEED(LOCAL);
    return bt_address_parse(text, &(struct bt_address){0}, error);
}

void bt_port_close(struct bt_server *server)
{
    NEED(LOCAL);
}

bool bt_port_remember(const struct bt_server *server, const char *text, struct bt_error *error)
{
    return true;
}

void bt_port_log(const struct bt_server *server)
{
}

/* ---- The server as a whole ---- */

bool bt_server_is_recording(struct bt_server *server)
{
    return true;
}

void bt_server_check_idle(struct bt_server *server)
{
}

void bt_server_announce(struct bt_server *server, Bt__Wire__Event__BodyCase kind)
{
}

Bt__Wire__Save bt_wire_from_saved(const struct bt_saved *saved)
{
    Bt__Wire__Save save = BT__WIRE__SAVE__INIT;
    save.name = bt_wire_bytes(saved->name);
    return save;
}

void bt_server_stop(struct bt_server *server, const char *reason)
{
    NEED(LOCAL);
    server->is_stopping = true;
}

/* NOLINTEND(misc-unused-parameters, readability-non-const-parameter, bugprone-reserved-identifier,
 * cert-dcl37-c, cert-dcl51-cpp) */
