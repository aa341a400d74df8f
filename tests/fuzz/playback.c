#include "tests/fuzz/playback.h"

#include "analyzer/client/client.h"
#include "common/link/channel.h"
#include "common/link/pairing.h"

#include <unistd.h>

struct bt_channel {
    uv_idle_t turn;
    struct bt_channel_listener listener;
    bool is_secured;
};

static struct bt_cursor stream;
static int messages_a_turn;

void playback_start(struct bt_cursor messages, int burst)
{
    stream = messages;
    messages_a_turn = burst;
}

static void play_message(struct bt_channel *channel)
{
    const struct bt_channel_listener *listener = &channel->listener;
    uint32_t size = bt_cursor_u32(&stream);
    if (stream.failed || size > bt_cursor_remaining(&stream)) {
        uv_idle_stop(&channel->turn);
        listener->broken(listener->context, &(struct bt_error){ECONNRESET, "cut"});
        return;
    }
    /* From a copy of the exact size, so that a sanitizer sees a read past the end. */
    BT_AUTO_FREE uint8_t *message = bt_copy_bytes(bt_cursor_bytes(&stream, size), size);
    listener->message(listener->context, message, size);
}

static void on_turn(uv_idle_t *turn)
{
    struct bt_channel *channel = turn->data;
    if (!channel->is_secured) {
        channel->is_secured = true;
        channel->listener.secured(channel->listener.context);
        return;
    }
    for (int i = 0; i < messages_a_turn && uv_is_active((uv_handle_t *)turn); i++)
        play_message(channel);
}

struct bt_channel *bt_channel_create(uv_loop_t *loop, int socket, SSL_CTX *tls,
                                     size_t message_limit,
                                     const struct bt_channel_listener *listener)
{
    (void)tls, (void)message_limit;
    close(socket);
    if (stream.failed || bt_cursor_remaining(&stream) == 0)
        bt_client_cancel(listener->context);
    struct bt_channel *channel = bt_new(struct bt_channel);
    channel->listener = *listener;
    channel->turn.data = channel;
    uv_idle_init(loop, &channel->turn);
    uv_idle_start(&channel->turn, on_turn);
    return channel;
}

static void on_closed(uv_handle_t *turn)
{
    free(turn->data);
}

void bt_channel_close(struct bt_channel *channel)
{
    uv_close((uv_handle_t *)&channel->turn, on_closed);
}

/* Packed all the same, since a request may hold what a reply said. */
void bt_channel_send(struct bt_channel *channel, const ProtobufCMessage *message)
{
    (void)channel;
    BT_AUTO_FREE uint8_t *bytes = bt_allocate(protobuf_c_message_get_packed_size(message), 1);
    protobuf_c_message_pack(message, bytes);
}

uint64_t bt_channel_bytes_received(const struct bt_channel *channel)
{
    (void)channel;
    return stream.position;
}

SSL *bt_channel_tls(const struct bt_channel *channel)
{
    (void)channel;
    return NULL;
}

/* The linker's --wrap gives these their names. */
/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

__typeof__(bt_identity_for_network) __wrap_bt_identity_for_network;
SSL_CTX *__wrap_bt_identity_for_network(enum bt_role role, struct bt_error *error)
{
    (void)role, (void)error;
    static SSL_CTX *tls;
    tls = tls ? tls : SSL_CTX_new(TLS_client_method());
    SSL_CTX_up_ref(tls);
    return tls;
}

__typeof__(bt_identity_of_peer) __wrap_bt_identity_of_peer;
bool __wrap_bt_identity_of_peer(const SSL *tls, uint8_t fingerprint[BT_FINGERPRINT_SIZE])
{
    (void)tls;
    memset(fingerprint, 0, BT_FINGERPRINT_SIZE);
    return true;
}

__typeof__(bt_code_prove) __wrap_bt_code_prove;
bool __wrap_bt_code_prove(const struct bt_code *code, SSL *tls, enum bt_role role,
                          uint8_t proof[BT_PROOF_SIZE])
{
    (void)code, (void)tls, (void)role;
    memset(proof, 0, BT_PROOF_SIZE);
    return true;
}

int __wrap_connect(int socket, const struct sockaddr *address, socklen_t size);
int __wrap_connect(int socket, const struct sockaddr *address, socklen_t size)
{
    (void)socket, (void)address, (void)size;
    return 0;
}

/* A command does not pause between tries. libFuzzer's own thread still must. */
__typeof__(sleep) __wrap_sleep, __real_sleep;
unsigned __wrap_sleep(unsigned seconds)
{
    return gettid() == getpid() ? 0 : __real_sleep(seconds);
}

/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
