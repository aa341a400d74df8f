/* One connection to the monitor, over TLS on a socket pair: framing, admission, requests and
 * transfers from a real store. An input's first byte gives the grant, and the rest is the stream.
 */
#include "common/base/cursor.h"
#include "daemon/server/watching.h"
#include "tests/fuzz/messages.h"
#include "tests/fuzz/stand_ins.h"
#include "tests/fuzz/target.h"

#include <sys/stat.h>
#include <unistd.h>

static uv_loop_t loop;
static struct bt_store *store;
static SSL_CTX *target_tls, *analyzer_tls;

static void add_request(bt_buffer *seed, Bt__Wire__Request__BodyCase kind, void *body)
{
    Bt__Wire__Request request = BT__WIRE__REQUEST__INIT;
    request.id = seed->count;
    request.body_case = kind;
    request.hello = body; /* a union */
    fuzz_add_message(seed, &request.base);
}

static void add_seed(fuzz_seeds *seeds, Bt__Wire__Grant grant, const ProtobufCFieldDescriptor *kind)
{
    bt_buffer seed = {0};
    bt_buffer_add_integer(&seed, grant, 1);
    void *hello = fuzz_make_message(&bt__wire__hello__descriptor, BT_PROTOCOL_NEWEST);
    add_request(&seed, BT__WIRE__REQUEST__BODY_HELLO, hello);
    protobuf_c_message_free_unpacked(hello, NULL);
    for (uint8_t number = 0; number < 2; number++) {
        void *body = fuzz_make_message(kind->descriptor, number);
        add_request(&seed, kind->id, body);
        protobuf_c_message_free_unpacked(body, NULL);
    }
    bt_array_push(seeds, seed);
}

static unsigned give_target_key(SSL *tls, const char *name, unsigned char *key, unsigned room)
{
    (void)tls, (void)name, (void)room;
    *key = 1;
    return 1;
}

static unsigned give_analyzer_key(SSL *tls, const char *hint, char *name, unsigned name_room,
                                  unsigned char *key, unsigned room)
{
    (void)hint, (void)name_room;
    *name = 0;
    return give_target_key(tls, name, key, room);
}

/* With a shared key, since the real handshake would take nearly all of the fuzzer's time. */
static SSL_CTX *make_tls(const SSL_METHOD *method)
{
    SSL_CTX *tls = SSL_CTX_new(method);
    SSL_CTX_set_max_proto_version(tls, TLS1_2_VERSION);
    SSL_CTX_set_cipher_list(tls, "PSK-AES128-GCM-SHA256");
    SSL_CTX_set_options(tls, SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_psk_server_callback(tls, give_target_key);
    SSL_CTX_set_psk_client_callback(tls, give_analyzer_key);
    return tls;
}

static void prepare(fuzz_seeds *seeds)
{
    struct bt_error error;
    signal(SIGPIPE, SIG_IGN);
    uv_loop_init(&loop);
    store = bt_store_open(&(struct bt_store_options){0}, &error);
    FUZZ_REQUIRE(store, error.message);
    target_tls = make_tls(TLS_server_method());
    analyzer_tls = make_tls(TLS_client_method());
    BT_AUTO_FREE char *path = bt_format("%s/" FUZZ_TEXT, bt_store_folder(store));
    fuzz_write(path, "damaged", 7);
    for (unsigned i = 1; i < bt__wire__request__descriptor.n_fields; i++) {
        add_seed(seeds, BT__WIRE__GRANT__LOCAL, &bt__wire__request__descriptor.fields[i]);
        add_seed(seeds, i % BT__WIRE__GRANT__LOCAL, &bt__wire__request__descriptor.fields[i]);
    }
}

static void report_frame(struct bt_server *server)
{
    struct bt_live_report *report = bt_new(struct bt_live_report);
    *report = (struct bt_live_report){FUZZ_PID, bt_copy_text("game"), .until = bt_now()};
    bt_array_push(&report->ends, report->until);
    bt_array_push(&report->durations, BT_SECOND);
    bt_array_push(&report->hitches, (struct bt_live_hitch){report->until, BT_SECOND, 1});
    bt_watching_report(server, report);
}

/* Lets the monitor do all that it can, and appends what it has said. */
static void converse(SSL *analyzer, bt_buffer *replies)
{
    for (bool has_moved = true; has_moved;) {
        uv_run(&loop, UV_RUN_NOWAIT);
        stand_ins_call_back();
        uv_run(&loop, loop.active_reqs.count ? UV_RUN_ONCE : UV_RUN_NOWAIT);
        has_moved = loop.active_reqs.count;
        char piece[4096];
        for (size_t count; SSL_read_ex(analyzer, piece, sizeof piece, &count); has_moved = true)
            bt_buffer_add(replies, piece, count);
    }
}

/* Returns whether there was a welcome. */
static bool check_replies(const bt_buffer *replies)
{
    bool was_welcomed = false;
    struct bt_cursor cursor = bt_cursor_over(replies->items, replies->count);
    while (bt_cursor_remaining(&cursor)) {
        struct bt_cursor message = bt_cursor_slice(&cursor, bt_cursor_u32(&cursor));
        if (cursor.failed)
            break;
        Bt__Wire__Reply *reply = bt__wire__reply__unpack(NULL, message.size, message.bytes);
        FUZZ_REQUIRE(reply, "the monitor sends only replies");
        Bt__Wire__Reply__BodyCase kind = reply->body_case;
        was_welcomed |= kind == BT__WIRE__REPLY__BODY_WELCOME;
        FUZZ_REQUIRE(stand_in_grant != BT__WIRE__GRANT__NONE ||
                         kind == BT__WIRE__REPLY__BODY_WELCOME ||
                         kind == BT__WIRE__REPLY__BODY_FAILURE,
                     "a stranger learns nothing");
        FUZZ_REQUIRE(
            stand_in_grant == BT__WIRE__GRANT__LOCAL ||
                (kind != BT__WIRE__REPLY__BODY_INVITATION && kind != BT__WIRE__REPLY__BODY_PEERS),
            "no remote peer administers");
        bt__wire__reply__free_unpacked(reply, NULL);
    }
    return was_welcomed;
}

/* A shutdown keeps a copy of the socket for as long as the process lasts. */
static void close_copies(ino_t socket)
{
    struct stat status;
    for (int fd = 0; fd < 256; fd++) {
        if (fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) && status.st_ino == socket)
            close(fd);
    }
}

static bool run(const uint8_t *bytes, size_t size)
{
    int ends[2];
    struct stat monitor_end;
    if (size < 2)
        return false;
    stand_in_grant = bytes[0] % (BT__WIRE__GRANT__LOCAL + 1);
    FUZZ_REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0 &&
                     fstat(ends[0], &monitor_end) == 0,
                 "no descriptor leaks");
    struct bt_server server = {.loop = &loop, .store = store, .name = "me@target"};
    struct sockaddr_storage address = {
        .ss_family = stand_in_grant == BT__WIRE__GRANT__LOCAL ? AF_UNIX : AF_INET};
    bt_connection_accept(&server, ends[0], &address, target_tls);

    SSL *analyzer = SSL_new(analyzer_tls);
    SSL_set_fd(analyzer, ends[1]);
    while (SSL_connect(analyzer) != 1) {
        FUZZ_REQUIRE(server.connections.count, "the handshake succeeds");
        uv_run(&loop, UV_RUN_NOWAIT);
    }
    BT_AUTO_BUFFER replies = {0};
    SSL_write(analyzer, bytes + 1, (int)size - 1);
    /* Some analyzers hang up while their requests are under way. */
    if (bytes[0] & 0x80) {
        uv_run(&loop, UV_RUN_NOWAIT);
    } else {
        converse(analyzer, &replies);
        report_frame(&server);
        converse(analyzer, &replies);
    }
    SSL_free(analyzer);
    close(ends[1]);

    while (server.connections.count)
        uv_run(&loop, UV_RUN_ONCE);
    stand_ins_call_back();
    uv_run(&loop, UV_RUN_DEFAULT);
    FUZZ_REQUIRE(!server.journal.entries.items, "no report is kept without a viewer");
    bt_array_deinit(&server.connections);
    if (server.is_stopping)
        close_copies(monitor_end.st_ino);
    return check_replies(&replies);
}

const struct fuzz_target fuzz_target = {prepare, run};
