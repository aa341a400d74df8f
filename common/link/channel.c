#include "common/link/channel.h"

#include "common/base/buffer.h"
#include "common/base/cursor.h"

#include <errno.h>
#include <openssl/err.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    LENGTH_SIZE = 4,
    PAIR_SIZE = 128 << 10,
    RECORD_SIZE = 16 << 10,
    ROOM = 128 << 10,
    /* Above this backlog no request is read, since its reply could only add to it. */
    CONGESTED = 1 << 20,
    /* One busy peer must not keep the loop from the others. And with more than about one chunk of
     * a file at a time, malloc would hand their memory back to the kernel after each wake-up. */
    ROUNDS_PER_WAKE_UP = 2,
    MESSAGES_PER_ROUND = 16,
};

struct bt_channel {
    uv_poll_t poll;
    int watched; /* the events asked of `poll` */
    int socket;
    SSL *tls;
    BIO *wire; /* our end of the pair: what goes to and comes from the socket */
    struct bt_channel_listener listener;
    size_t message_limit;

    bt_buffer incoming; /* at most one message, with its length */
    bt_buffer outgoing;
    size_t sent; /* of `outgoing` */
    uint64_t bytes_received;

    int socket_error; /* reported once all that came before it has been delivered */
    bool is_secured;
    bool is_finishing;
    bool is_broken;
    bool is_closed;
};

static void on_ready(uv_poll_t *poll, int status, int events);

size_t bt_channel_backlog(const struct bt_channel *channel)
{
    return channel->outgoing.count - channel->sent;
}

bool bt_channel_has_room(const struct bt_channel *channel)
{
    return bt_channel_backlog(channel) < ROOM;
}

static bool is_alive(const struct bt_channel *channel)
{
    return !channel->is_closed && !channel->is_broken;
}

static bool is_congested(const struct bt_channel *channel)
{
    return bt_channel_backlog(channel) > CONGESTED && !channel->socket_error;
}

static void watch(struct bt_channel *channel, bool has_work)
{
    if (channel->is_closed)
        return;
    int events = 0;
    if (BIO_ctrl_get_write_guarantee(channel->wire) > 0 || channel->is_finishing)
        events |= UV_READABLE;
    if (has_work || BIO_ctrl_pending(channel->wire) > 0)
        events |= UV_WRITABLE;
    if (channel->is_broken)
        events = 0;
    if (events != channel->watched)
        uv_poll_start(&channel->poll, events, on_ready);
    channel->watched = events;
}

static void report_broken(struct bt_channel *channel, const struct bt_error *error)
{
    channel->is_broken = true;
    channel->listener.broken(channel->listener.context, error);
}

/* `result` is what a TLS call gave that did not succeed. Mostly it only waits for the socket. */
static void check_tls(struct bt_channel *channel, int result)
{
    int problem = SSL_get_error(channel->tls, result);
    if (problem == SSL_ERROR_WANT_READ || problem == SSL_ERROR_WANT_WRITE)
        return;
    struct bt_error error = {ECONNRESET, "the other side closed the connection"};
    if (problem != SSL_ERROR_ZERO_RETURN) {
        const char *reason = ERR_reason_error_string(ERR_peek_error());
        bt_error_set(&error, "TLS failed: %s", reason ? reason : "no reason given");
        error.code = EPROTO;
    }
    ERR_clear_error();
    report_broken(channel, &error);
}

/* Each of the steps below returns whether it moved any bytes. */

static bool note_socket_result(struct bt_channel *channel, ssize_t count)
{
    if (count <= 0 && !channel->socket_error && (count == 0 || (errno != EAGAIN && errno != EINTR)))
        channel->socket_error = count == 0 ? ECONNRESET : errno;
    return count > 0;
}

static bool receive(struct bt_channel *channel)
{
    char dropped[RECORD_SIZE];
    if (channel->is_finishing)
        return note_socket_result(channel, recv(channel->socket, dropped, sizeof dropped, 0));
    char *space;
    if (BIO_ctrl_get_write_guarantee(channel->wire) == 0)
        return false;
    int size = BIO_nwrite0(channel->wire, &space);
    ssize_t count = recv(channel->socket, space, (size_t)size, 0);
    if (!note_socket_result(channel, count))
        return false;
    BIO_nwrite(channel->wire, &space, (int)count);
    channel->bytes_received += (uint64_t)count;
    return true;
}

static bool transmit(struct bt_channel *channel)
{
    char *bytes;
    if (BIO_ctrl_pending(channel->wire) == 0)
        return false;
    int size = BIO_nread0(channel->wire, &bytes);
    ssize_t count = send(channel->socket, bytes, (size_t)size, MSG_NOSIGNAL);
    if (!note_socket_result(channel, count))
        return false;
    BIO_nread(channel->wire, &bytes, (int)count);
    return true;
}

/* A failure of TLS shows again when reading, and is reported there. */
static bool encrypt(struct bt_channel *channel)
{
    size_t before = channel->sent, count;
    while (channel->is_secured && bt_channel_backlog(channel) > 0 &&
           SSL_write_ex(channel->tls, channel->outgoing.items + channel->sent,
                        bt_channel_backlog(channel), &count))
        channel->sent += count;
    ERR_clear_error();
    return channel->sent != before;
}

/* How long `incoming` has to be for the next step: the length, and then the message too. */
static uint64_t wanted_size(const struct bt_channel *channel)
{
    struct bt_cursor cursor = bt_cursor_over(channel->incoming.items, channel->incoming.count);
    return LENGTH_SIZE + (uint64_t)bt_cursor_u32(&cursor);
}

static bool deliver(struct bt_channel *channel)
{
    bt_buffer *incoming = &channel->incoming;
    bool moved = false;
    int delivered = 0;
    while (is_alive(channel) && !channel->is_finishing && !is_congested(channel)) {
        if (delivered == MESSAGES_PER_ROUND)
            return true;
        uint64_t wanted = wanted_size(channel);
        if (wanted - LENGTH_SIZE > channel->message_limit) {
            struct bt_error error;
            bt_error_set(&error, "a message of %llu bytes is over the limit of %zu",
                         (unsigned long long)wanted - LENGTH_SIZE, channel->message_limit);
            error.code = EMSGSIZE;
            report_broken(channel, &error);
            break;
        }
        if (incoming->count == wanted) {
            incoming->count = 0;
            delivered++;
            channel->listener.message(channel->listener.context, incoming->items + LENGTH_SIZE,
                                      (size_t)wanted - LENGTH_SIZE);
            continue;
        }
        /* Memory follows the bytes that came, not the length that was announced. */
        size_t count = BT_MIN((size_t)wanted - incoming->count, (size_t)RECORD_SIZE);
        bt_array_reserve(incoming, incoming->count + count);
        ERR_clear_error();
        if (!SSL_read_ex(channel->tls, incoming->items + incoming->count, count, &count)) {
            check_tls(channel, 0);
            break;
        }
        incoming->count += count;
        moved = true;
    }
    return moved;
}

static void shake_hands(struct bt_channel *channel)
{
    ERR_clear_error();
    int result = SSL_do_handshake(channel->tls);
    if (result != 1) {
        check_tls(channel, result);
        return;
    }
    channel->is_secured = true;
    channel->listener.secured(channel->listener.context);
}

static bool pump(struct bt_channel *channel)
{
    bool moved = receive(channel);
    if (!channel->is_secured && !channel->is_finishing)
        shake_hands(channel);
    if (channel->is_secured)
        moved |= deliver(channel);
    if (!is_alive(channel))
        return false;

    bool had_room = bt_channel_has_room(channel);
    moved |= encrypt(channel);
    moved |= transmit(channel);
    if (!had_room && bt_channel_has_room(channel) && channel->listener.has_room)
        channel->listener.has_room(channel->listener.context);
    return moved && is_alive(channel);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct bt_channel *channel = poll->data;
    /* libuv stops watching a socket that has an error; the next read or write will name it. */
    if (status < 0)
        channel->watched = 0;
    bool has_work = true;
    for (int round = 0; round < ROUNDS_PER_WAKE_UP && has_work; round++)
        has_work = pump(channel);

    if (is_alive(channel) && !has_work) {
        if (channel->socket_error) {
            struct bt_error error = {ECONNRESET, "the other side closed the connection"};
            if (channel->socket_error != ECONNRESET && channel->socket_error != EPIPE) {
                bt_error_set(&error, "%s", uv_strerror(-channel->socket_error));
                error.code = channel->socket_error;
            }
            report_broken(channel, &error);
        } else if (channel->is_finishing && BIO_ctrl_pending(channel->wire) == 0) {
            shutdown(channel->socket, SHUT_WR);
        }
    }
    watch(channel, has_work);
}

struct bt_channel *bt_channel_create(uv_loop_t *loop, int socket, SSL_CTX *tls,
                                     size_t message_limit,
                                     const struct bt_channel_listener *listener)
{
    struct bt_channel *channel = bt_new(struct bt_channel);
    channel->socket = socket;
    channel->listener = *listener;
    channel->message_limit = message_limit;
    channel->tls = bt_allocated(SSL_new(tls));

    BIO *inner;
    if (!BIO_new_bio_pair(&inner, PAIR_SIZE, &channel->wire, PAIR_SIZE) ||
        uv_poll_init_socket(loop, &channel->poll, socket) != 0)
        bt_out_of_memory();
    SSL_set_bio(channel->tls, inner, inner);
    SSL_set_mode(channel->tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    if (SSL_is_server(channel->tls))
        SSL_set_accept_state(channel->tls);
    else
        SSL_set_connect_state(channel->tls);
    channel->poll.data = channel;
    watch(channel, true);
    return channel;
}

static void on_closed(uv_handle_t *handle)
{
    struct bt_channel *channel = handle->data;
    SSL_free(channel->tls);
    BIO_free(channel->wire);
    bt_buffer_deinit(&channel->incoming);
    bt_buffer_deinit(&channel->outgoing);
    free(channel);
}

void bt_channel_close(struct bt_channel *channel)
{
    do
        encrypt(channel);
    while (transmit(channel));
    channel->is_closed = true;
    uv_close((uv_handle_t *)&channel->poll, on_closed);
    close(channel->socket);
}

void bt_channel_finish(struct bt_channel *channel)
{
    channel->is_finishing = true;
    channel->is_broken = false;
    watch(channel, true);
}

void bt_channel_let_loop_end(struct bt_channel *channel)
{
    uv_unref((uv_handle_t *)&channel->poll);
}

void bt_channel_set_message_limit(struct bt_channel *channel, size_t limit)
{
    channel->message_limit = limit;
}

void bt_channel_send(struct bt_channel *channel, const ProtobufCMessage *message)
{
    if (channel->is_finishing)
        return;
    bt_buffer *outgoing = &channel->outgoing;
    if (channel->sent >= bt_channel_backlog(channel)) {
        bt_array_remove(outgoing, 0, channel->sent);
        channel->sent = 0;
    }
    size_t size = protobuf_c_message_get_packed_size(message);
    bt_buffer_add_integer(outgoing, size, LENGTH_SIZE);
    bt_array_reserve(outgoing, outgoing->count + size);
    outgoing->count += protobuf_c_message_pack(message, outgoing->items + outgoing->count);
    watch(channel, true);
}

uint64_t bt_channel_bytes_received(const struct bt_channel *channel)
{
    return channel->bytes_received;
}

SSL *bt_channel_tls(const struct bt_channel *channel)
{
    return channel->tls;
}

int bt_channel_socket(const struct bt_channel *channel)
{
    return channel->socket;
}
