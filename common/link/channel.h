/* Length-prefixed protobuf messages over TLS, on a socket that a libuv loop watches.
 *
 * TLS works on a bounded BIO pair. A peer that does not read is in turn not read from, so it costs
 * bounded memory. The socket is written with MSG_NOSIGNAL, which libuv's streams cannot do: the
 * analyzer must be free to leave SIGPIPE as its user set it.
 */
#pragma once

#include "common/base/error.h"

#include <openssl/ssl.h>
#include <protobuf-c/protobuf-c.h>
#include <uv.h>

struct bt_channel;

/* Callbacks come from the loop, never from within a call below. They may send and close. */
struct bt_channel_listener {
    /* The handshake is over. The peer holds its key, but nothing says yet that it is trusted. */
    void (*secured)(void *context);
    /* The bytes hold during the call. */
    void (*message)(void *context, const uint8_t *bytes, size_t size);
    /* bt_channel_has_room has become true. May be NULL. */
    void (*has_room)(void *context);
    /* Nothing more will come. The code EMSGSIZE says that a message was over the limit, and then a
     * last reply can still be sent; EPROTO is a failure of TLS. The owner closes the channel. */
    void (*broken)(void *context, const struct bt_error *error);
    void *context;
};

/* Takes over a non-blocking socket, which may still be connecting. The context, from identity.h,
 * decides the role. */
struct bt_channel *bt_channel_create(uv_loop_t *loop, int socket, SSL_CTX *tls,
                                     size_t message_limit,
                                     const struct bt_channel_listener *listener);

/* Sends what the socket takes at once, and closes. No callback follows. */
void bt_channel_close(struct bt_channel *channel);

/* Sends what is queued and then the end of the stream, and drops whatever comes in. `broken` says
 * when the peer has hung up. Closing outright could reset the connection and lose the last words.
 */
void bt_channel_finish(struct bt_channel *channel);

/* The channel goes on working, but no longer keeps the loop running. */
void bt_channel_let_loop_end(struct bt_channel *channel);

void bt_channel_set_message_limit(struct bt_channel *channel, size_t limit);

/* Queues a message, whatever is waiting already. */
void bt_channel_send(struct bt_channel *channel, const ProtobufCMessage *message);

/* Bytes that wait to be sent. */
size_t bt_channel_backlog(const struct bt_channel *channel);
/* Whether so little waits that bulk data may be queued. */
bool bt_channel_has_room(const struct bt_channel *channel);

/* Grows with every byte that arrives: a sign of life. */
uint64_t bt_channel_bytes_received(const struct bt_channel *channel);

SSL *bt_channel_tls(const struct bt_channel *channel);
int bt_channel_socket(const struct bt_channel *channel);
