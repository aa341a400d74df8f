/* A connection to a monitor, on this machine or across the network.
 *
 * Every call blocks. A client belongs to one thread at a time, which may be any; only
 * bt_client_cancel and bt_client_wake may be called from another. No call waits for ever on a
 * monitor that is dead, stopped or stuck: it is asked for a sign of life after two silent seconds,
 * and given up after eight.
 *
 * Text in results is the peer's, as it sent it, and need not be UTF-8. Error messages are
 * printable.
 */
#pragma once

#include "common/base/array.h"
#include "common/base/clock.h"

/* What `code` in an error may be besides an errno value. ECANCELED follows bt_client_cancel, and
 * ENOENT means that there is no such capture or recording. */
enum bt_client_problem {
    BT_CLIENT_UNREACHABLE = 10000, /* nothing answered */
    BT_CLIENT_LOST,                /* the connection broke; connect again */
    BT_CLIENT_NOT_PAIRED,          /* ask for a code, and call bt_client_pair */
    BT_CLIENT_WRONG_CODE,
    BT_CLIENT_KEY_CHANGED, /* a hard stop, until the user has the target forgotten */
    BT_CLIENT_DENIED,      /* this analyzer's grant is too small */
    BT_CLIENT_VERSION,
    BT_CLIENT_STALLED,     /* the monitor is there, but stopped or stuck; the message says how */
    BT_CLIENT_UNSUPPORTED, /* the monitor is older than the request */
};

struct bt_client;

/* `target` is ADDRESS[:PORT], or NULL for this machine. Connects to nothing yet. */
struct bt_client *bt_client_create(const char *target);
/* Accepts NULL. */
void bt_client_destroy(struct bt_client *client);
void bt_client_destroy_pointer(struct bt_client **client);
#define BT_AUTO_CLIENT BT_CLEANUP(bt_client_destroy_pointer) struct bt_client

/* From any thread: the call in progress and all later ones fail with ECANCELED. */
void bt_client_cancel(struct bt_client *client);

/* From any thread or a signal handler: bt_client_wait, now or when next called, returns early. */
void bt_client_wake(struct bt_client *client);

/* Connects, dropping the connection that there was. Starts this machine's monitor if need be; that
 * one stays for as long as it has a client. */
bool bt_client_connect(struct bt_client *client, struct bt_error *error);
/* The same, but starts no monitor. */
bool bt_client_connect_if_running(struct bt_client *client, struct bt_error *error);

/* Connects with the code that `backtrail invite` printed on the target, typed in any case and with
 * any separators. On success the target is known from now on, and the client is connected. */
bool bt_client_pair(struct bt_client *client, const char *code, struct bt_error *error);

/* The target as it is shown and remembered: "192.0.2.7", "[::1]:7400". NULL for this machine. */
const char *bt_client_target(const struct bt_client *client);
/* Once connected: whether launch, attach, detach and delete are allowed. */
bool bt_client_may_control(const struct bt_client *client);

/* Whether connecting again may get past the error. */
bool bt_client_may_recover(const struct bt_error *error);

/* Once connected to this machine's monitor. */
int bt_client_monitor_pid(const struct bt_client *client);

/* Events */

/* The outcome of saving one recording. No text is NULL. */
struct bt_save {
    int pid;
    char *program;
    char *trigger;
    char *name;    /* empty when it failed */
    char *failure; /* why */
    bt_texts warnings;
};

void bt_save_deinit(struct bt_save *save);

struct bt_client_event {
    enum {
        BT_CLIENT_NO_EVENT,           /* the time ran out */
        BT_CLIENT_CAPTURES_CHANGED,   /* saved, fetched, deleted or copied by hand: list again */
        BT_CLIENT_RECORDINGS_CHANGED, /* ask for the status again */
        BT_CLIENT_SAVE,               /* an attempt to save, whatever asked for it */
    } kind;
    struct bt_save save; /* for BT_CLIENT_SAVE; bt_save_deinit is harmless for the others */
};

/* Asks for events, until the connection ends. Subscribe before listing, so as to miss nothing. */
bool bt_client_subscribe(struct bt_client *client, struct bt_error *error);

#define BT_FOR_EVER INT64_MAX

/* Gives the next event, which may have come during another call. `timeout` is in nanoseconds. */
bool bt_client_wait(struct bt_client *client, int64_t timeout, struct bt_client_event *event,
                    struct bt_error *error);
