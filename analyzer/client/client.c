#include "analyzer/client/call.h"
#include "analyzer/client/monitor_process.h"
#include "common/base/recording_options.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define SILENCE_BEFORE_PING (2 * BT_SECOND)
/* A monitor on this machine can be looked at. One that is seen to run is waited for longer. */
#define LOOK_INTERVAL BT_SECOND
#define BUSY_PATIENCE (40 * BT_SECOND)

enum {
    EVENT_LIMIT = 256,
    /* Reports pile up only during another call. Those past the limit leave a gap in time. */
    REPORT_BYTE_LIMIT = 16 << 20,
    FAILURE_TEXT_LIMIT = 900
};

static const int problems[] = {
    [BT__WIRE__CAUSE__VERSION] = BT_CLIENT_VERSION,
    [BT__WIRE__CAUSE__NOT_PAIRED] = BT_CLIENT_NOT_PAIRED,
    [BT__WIRE__CAUSE__WRONG_CODE] = BT_CLIENT_WRONG_CODE,
    [BT__WIRE__CAUSE__DENIED] = BT_CLIENT_DENIED,
    [BT__WIRE__CAUSE__NOT_FOUND] = ENOENT,
    [BT__WIRE__CAUSE__STOPPING] = BT_CLIENT_LOST,
    [BT__WIRE__CAUSE__STALLED] = BT_CLIENT_STALLED,
    [BT__WIRE__CAUSE__BAD_OPTION] = BT_BAD_OPTION,
};

/* The requests that the first release lacks. */
static const char *const later_requests[] = {
    [BT__WIRE__REQUEST__BODY_WATCH] = "watching live",
    [BT__WIRE__REQUEST__BODY_SAVE_MOMENT] = "saving a past moment",
    [BT__WIRE__REQUEST__BODY_PROCESSES] = "listing processes",
    [BT__WIRE__REQUEST__BODY_END] = "ending a program",
    [BT__WIRE__REQUEST__BODY_RESTART] = "restarting a program",
    [BT__WIRE__REQUEST__BODY_NOTE] = "giving a capture a note",
    [BT__WIRE__REQUEST__BODY_RECORD] = "recording a whole run",
};

static const char *peer_name(const struct bt_client *client)
{
    return client->target ? client->target : "this machine's monitor";
}

static void on_interruption(uv_async_t *handle)
{
    uv_stop(handle->loop);
}

static void on_timer(uv_timer_t *timer)
{
    uv_stop(timer->loop);
}

/* libuv aborts when a descriptor of its own has the number of a standard stream that the user had
 * closed. These placeholders refuse writes and vanish at an exec, so the streams still seem so. */
static void reserve_standard_streams(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        continue;
    bt_close_pointer(&fd);
}

struct bt_client *bt_client_create(const char *target)
{
    struct bt_client *client = bt_new(struct bt_client);
    struct bt_address address;
    /* What cannot be read is kept as it is, for connecting to complain of. */
    if (target)
        client->target = bt_copy_text(bt_address_parse(target, &address, &client->breakage)
                                          ? bt_address_show_short(&address).text
                                          : target);
    client->breakage = (struct bt_error){BT_CLIENT_LOST, "not connected to a monitor"};
    reserve_standard_streams();
    if (uv_loop_init(&client->loop) != 0 ||
        uv_async_init(&client->loop, &client->interruption, on_interruption) != 0)
        bt_out_of_memory();
    uv_timer_init(&client->loop, &client->timer);
    return client;
}

void bt_reply_free_pointer(Bt__Wire__Reply **reply)
{
    bt__wire__reply__free_unpacked(*reply, NULL);
}

static void drop_replies(bt_replies *replies)
{
    bt_array_for_each(reply, replies)
        bt_reply_free_pointer(reply);
    bt_array_deinit(replies);
}

void bt_client_hang_up(struct bt_client *client, const struct bt_error *reason)
{
    if (!client->channel)
        return;
    bt_channel_close(client->channel);
    client->channel = NULL;
    client->breakage = *reason;
}

void bt_client_destroy(struct bt_client *client)
{
    if (!client)
        return;
    bt_client_hang_up(client, &client->breakage);
    uv_close((uv_handle_t *)&client->interruption, NULL);
    uv_close((uv_handle_t *)&client->timer, NULL);
    while (uv_run(&client->loop, UV_RUN_DEFAULT) != 0)
        continue;
    uv_loop_close(&client->loop);
    drop_replies(&client->replies);
    drop_replies(&client->events);
    drop_replies(&client->reports);
    free(client->target);
    free(client);
}

void bt_client_destroy_pointer(struct bt_client **client)
{
    bt_client_destroy(*client);
}

void bt_client_cancel(struct bt_client *client)
{
    client->is_cancelled = true;
    uv_async_send(&client->interruption);
}

void bt_client_wake(struct bt_client *client)
{
    client->is_woken = true;
    uv_async_send(&client->interruption);
}

const char *bt_client_target(const struct bt_client *client)
{
    return client->target;
}

bool bt_client_may_control(const struct bt_client *client)
{
    return client->grant >= BT__WIRE__GRANT__CONTROL;
}

bool bt_client_may_recover(const struct bt_error *error)
{
    return error->code == BT_CLIENT_LOST || error->code == BT_CLIENT_UNREACHABLE ||
           error->code == BT_CLIENT_STALLED;
}

int bt_client_monitor_pid(const struct bt_client *client)
{
    return client->monitor_pid;
}

bool bt_client_turn(struct bt_client *client, int64_t deadline, struct bt_error *error)
{
    if (!client->is_cancelled) {
        uv_update_time(&client->loop);
        int64_t left = deadline - bt_now();
        uv_timer_start(&client->timer, on_timer,
                       left > 0 ? (uint64_t)(left / BT_MILLISECOND) + 1 : 0, 0);
        uv_run(&client->loop, UV_RUN_ONCE);
    }
    return !client->is_cancelled || bt_fail_as(error, ECANCELED, "cancelled");
}

bool bt_client_reject(struct bt_client *client, const char *what_it_sent, struct bt_error *error)
{
    (void)bt_fail_as(error, EPROTO, "%s broke the protocol: it sent %s", peer_name(client),
                     what_it_sent);
    bt_client_hang_up(client, error);
    return false;
}

static void read_failure(const struct bt_client *client, const Bt__Wire__Failure *failure,
                         struct bt_error *error)
{
    BT_AUTO_FREE char *message = bt_wire_printable(failure->message, FAILURE_TEXT_LIMIT);
    bt_error_set(error, "%s", message);
    if (client->target)
        bt_error_prefix(error, "%s", client->target);
    error->code = (size_t)failure->cause < BT_COUNT_OF(problems) ? problems[failure->cause] : 0;
}

static bool is_worth_queueing(const struct bt_client *client, const Bt__Wire__Event *event)
{
    if (event->body_case == BT__WIRE__EVENT__BODY__NOT_SET || client->events.count >= EVENT_LIMIT)
        return false;
    /* A change that is still waiting to be read covers later ones of its kind. */
    bt_array_for_each(waiting, &client->events) {
        if ((*waiting)->event->body_case == event->body_case &&
            event->body_case != BT__WIRE__EVENT__BODY_SAVE)
            return false;
    }
    return true;
}

static void on_message(void *context, const uint8_t *bytes, size_t size)
{
    struct bt_client *client = context;
    struct bt_error error;
    Bt__Wire__Reply *reply = bt__wire__reply__unpack(NULL, size, bytes);
    if (!reply) {
        bt_client_reject(client, "a message that cannot be read", &error);
    } else if (reply->id != 0 && reply->id == client->awaited_id) {
        bt_array_push(&client->replies, reply);
        return;
    } else if (reply->body_case == BT__WIRE__REPLY__BODY_EVENT &&
               reply->event->body_case == BT__WIRE__EVENT__BODY_LIVE) {
        if (client->report_bytes < REPORT_BYTE_LIMIT) {
            client->report_bytes += size + sizeof(Bt__Wire__Live);
            bt_array_push(&client->reports, reply);
            return;
        }
    } else if (reply->body_case == BT__WIRE__REPLY__BODY_EVENT &&
               is_worth_queueing(client, reply->event)) {
        bt_array_push(&client->events, reply);
        return;
    } else if (reply->id == 0 && reply->body_case == BT__WIRE__REPLY__BODY_FAILURE) {
        read_failure(client, reply->failure, &error);
        error.code = error.code ? error.code : BT_CLIENT_LOST;
        bt_client_hang_up(client, &error);
    }
    bt_reply_free_pointer(&reply);
}

static void on_secured(void *context)
{
    struct bt_client *client = context;
    client->is_secured = true;
}

static void on_broken(void *context, const struct bt_error *cause)
{
    struct bt_client *client = context;
    struct bt_error error = *cause;
    if (client->is_secured)
        (void)bt_fail_as(&error, BT_CLIENT_LOST, "lost the connection to %s: %s", peer_name(client),
                         cause->message);
    bt_client_hang_up(client, &error);
}

static void send_request(struct bt_client *client, Bt__Wire__Request request)
{
    request.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&bt__wire__request__descriptor);
    request.id = ++client->last_id;
    if (client->channel)
        bt_channel_send(client->channel, &request.base);
}

static void judge_silence(struct bt_client *client, int64_t silence)
{
    int pid = client->monitor_pid;
    enum bt_monitor_state state =
        client->target ? BT_MONITOR_ASLEEP : bt_monitor_process_state(pid);
    int64_t patience = state == BT_MONITOR_RUNNING ? BUSY_PATIENCE : BT_CLIENT_PATIENCE;
    if (silence < patience && state != BT_MONITOR_STOPPED)
        return;
    struct bt_error error;
    int seconds = (int)(silence / BT_SECOND);
    if (client->target) {
        (void)bt_fail_as(&error, ETIMEDOUT, "no answer for %d seconds", seconds);
        on_broken(client, &error);
        return;
    }
    if (state == BT_MONITOR_STOPPED)
        bt_error_set(&error, "%s (pid %d) is stopped; `kill -CONT %d` lets it go on",
                     peer_name(client), pid, pid);
    else
        bt_error_set(&error, "%s (pid %d) has not answered for %d seconds; %s", peer_name(client),
                     pid, seconds,
                     state == BT_MONITOR_RUNNING ? "it is running, but busy"
                     : state == BT_MONITOR_ON_DISK
                         ? "it is waiting for a disk"
                         : "it is blocked, perhaps on a slow file system");
    error.code = BT_CLIENT_STALLED;
    bt_client_hang_up(client, &error);
}

/* Silence is judged only just after the loop has looked at the socket, and counts from the ping, so
 * that time which this process spent elsewhere, or stopped, is not held against the peer. */
static void check_for_life(struct bt_client *client)
{
    int64_t now = bt_now();
    if (bt_channel_bytes_received(client->channel) != client->bytes_heard) {
        client->bytes_heard = bt_channel_bytes_received(client->channel);
        client->heard_at = now;
        client->pinged_at = 0;
    } else if (!client->pinged_at && now - client->heard_at >= SILENCE_BEFORE_PING) {
        if (client->grant != BT__WIRE__GRANT__NONE)
            send_request(client, BT_REQUEST(PING, .ping = BT_NOTHING));
        client->pinged_at = now;
    } else if (client->pinged_at && now - client->pinged_at >= LOOK_INTERVAL) {
        judge_silence(client, SILENCE_BEFORE_PING + now - client->pinged_at);
    }
}

static bool is_connected(const struct bt_client *client, struct bt_error *error)
{
    if (!client->channel)
        *error = client->breakage;
    return client->channel != NULL;
}

bool bt_client_listen_to_peer(struct bt_client *client, int64_t deadline, struct bt_error *error)
{
    int64_t next_check =
        client->pinged_at ? bt_now() + LOOK_INTERVAL : client->heard_at + SILENCE_BEFORE_PING;
    if (!is_connected(client, error) ||
        !bt_client_turn(client, BT_MIN(deadline, next_check), error))
        return false;
    if (client->channel)
        check_for_life(client);
    return true;
}

bool bt_client_secure(struct bt_client *client, int socket, SSL_CTX *tls, struct bt_error *error)
{
    bt_client_hang_up(client, &client->breakage);
    drop_replies(&client->events);
    drop_replies(&client->reports);
    client->report_bytes = 0;
    client->is_secured = false;
    client->grant = BT__WIRE__GRANT__NONE;
    client->bytes_heard = 0;
    client->heard_at = bt_now();
    client->pinged_at = 0;
    struct bt_channel_listener listener = {on_secured, on_message, NULL, on_broken, client};
    client->channel = bt_channel_create(&client->loop, socket, tls, BT_MESSAGE_LIMIT, &listener);
    while (!client->is_secured)
        if (!bt_client_listen_to_peer(client, BT_FOR_EVER, error))
            return false;
    return is_connected(client, error);
}

Bt__Wire__Reply *bt_client_receive(struct bt_client *client, Bt__Wire__Reply__BodyCase expected,
                                   struct bt_error *error)
{
    while (client->replies.count == 0)
        if (!bt_client_listen_to_peer(client, BT_FOR_EVER, error))
            return NULL;
    Bt__Wire__Reply *reply = client->replies.items[0];
    bt_array_remove(&client->replies, 0, 1);
    if (reply->body_case == expected)
        return reply;
    if (reply->body_case == BT__WIRE__REPLY__BODY_FAILURE)
        read_failure(client, reply->failure, error);
    else
        bt_client_reject(client, "a reply of the wrong kind", error);
    bt_reply_free_pointer(&reply);
    return NULL;
}

static bool is_supported(const struct bt_client *client, size_t request, struct bt_error *error)
{
    if (request <= client->last_request || request >= BT_COUNT_OF(later_requests) ||
        !later_requests[request] || !client->channel)
        return true;
    return bt_fail_as(error, BT_CLIENT_UNSUPPORTED,
                      "%s is not supported by %s, which runs an older Backtrail; %s",
                      later_requests[request], peer_name(client),
                      client->target ? "update Backtrail there"
                                     : "`backtrail shutdown` makes way for this one");
}

Bt__Wire__Reply *bt_client_call(struct bt_client *client, Bt__Wire__Request request,
                                Bt__Wire__Reply__BodyCase expected, struct bt_error *error)
{
    if (!is_supported(client, request.body_case, error))
        return NULL;
    drop_replies(&client->replies);
    send_request(client, request);
    client->awaited_id = client->last_id;
    return bt_client_receive(client, expected, error);
}

bool bt_client_order(struct bt_client *client, Bt__Wire__Request request, struct bt_error *error)
{
    BT_AUTO_REPLY *reply = bt_client_call(client, request, BT__WIRE__REPLY__BODY_DONE, error);
    return reply != NULL;
}

bool bt_client_await(struct bt_client *client, const bt_replies *queue, int64_t timeout,
                     struct bt_error *error)
{
    client->awaited_id = 0;
    int64_t now = bt_now(), deadline = timeout > BT_FOR_EVER - now ? BT_FOR_EVER : now + timeout;
    for (bool has_looked = false; queue->count == 0; has_looked = true) {
        if (!is_connected(client, error))
            return false;
        if (atomic_exchange(&client->is_woken, false) || (has_looked && bt_now() >= deadline))
            return true;
        /* No pings on this machine: an idle monitor is not to be woken. */
        if (!(client->target ? bt_client_listen_to_peer : bt_client_turn)(client, deadline, error))
            return false;
    }
    return true;
}
