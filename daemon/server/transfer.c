#include "daemon/server/transfer.h"

#include "common/base/file.h"
#include "daemon/server/requests.h"
#include "daemon/store/stalls.h"

#include <errno.h>
#include <openssl/evp.h>
#include <stdio.h>

enum {
    CHUNK_SIZE = 256 << 10,
    /* Read at a time. With less, the loop and the reader mostly wait to be woken by each other. */
    LARGE_BLOCK = 1 << 20,
    /* A client that stops reading holds two blocks. So any further transfers read single chunks. */
    MOST_WITH_LARGE_BLOCKS = 4,
};

static size_t transfers; /* the loop's */

/* While one runs, the loop leaves alone the fields that it uses. */
struct task {
    uv_work_t work;
    bool is_running;
    bool failed;
    struct bt_error error;
};

struct bt_transfer {
    struct bt_ticket ticket;
    struct bt_store *store;
    struct bt_stored subject; /* only its name; constant */

    struct task reading; /* opens the file, and then reads its chunks */
    int fd;
    uint64_t size;
    size_t block_size;
    uint64_t offset; /* of what is to be read next */
    bt_buffer ahead; /* is read while the block before it is sent */

    bt_buffer sending;
    size_t sent; /* of that block */

    /* A digest that the store lacks is computed from the chunks, if all of them are sent. */
    EVP_MD_CTX *hash;
    struct stat opened;

    /* Otherwise the store is asked, which can take as long as sending, so the two overlap. Should
     * the file change meanwhile, the analyzer sees a mismatch and starts again. */
    struct task hashing;
    bool has_digest;
    uint8_t digest[BT_SHA256_SIZE];
};

static bool is_wanted(const struct bt_transfer *transfer)
{
    return transfer->ticket.connection->transfer == transfer;
}

static void free_when_quiet(struct bt_transfer *transfer)
{
    if (transfer->reading.is_running || transfer->hashing.is_running)
        return;
    bt_close_pointer(&transfer->fd);
    EVP_MD_CTX_free(transfer->hash);
    bt_buffer_deinit(&transfer->ahead);
    bt_buffer_deinit(&transfer->sending);
    bt_ticket_release(transfer->ticket);
    free(transfer);
    transfers--;
}

void bt_transfer_abandon(struct bt_connection *connection)
{
    struct bt_transfer *transfer = connection->transfer;
    if (!transfer)
        return;
    connection->transfer = NULL;
    if (transfer->hashing.is_running)
        uv_cancel((uv_req_t *)&transfer->hashing.work);
    free_when_quiet(transfer);
}

static void start_task(struct bt_transfer *transfer, struct task *task, uv_work_cb perform,
                       uv_after_work_cb finish)
{
    task->is_running = true;
    task->work.data = transfer;
    uv_queue_work(transfer->ticket.connection->server->loop, &task->work, perform, finish);
}

/* Whether the transfer goes on. If not, it may have been freed. */
static bool end_task(struct bt_transfer *transfer, struct task *task)
{
    task->is_running = false;
    if (!is_wanted(transfer)) {
        free_when_quiet(transfer);
        return false;
    }
    if (!task->failed)
        return true;
    bt_reply_error(transfer->ticket, &task->error);
    bt_transfer_abandon(transfer->ticket.connection);
    return false;
}

static void compute_digest(uv_work_t *work)
{
    struct bt_transfer *transfer = work->data;
    BT_DISK_WORK(bt_store_folder(transfer->store));
    struct bt_stored stored;
    BT_AUTO_CLOSE int fd = bt_store_open_capture(transfer->store, transfer->subject.name, &stored,
                                                 transfer->digest, &transfer->hashing.error);
    transfer->hashing.failed = fd < 0;
}

static void note_digest(uv_work_t *work, int status)
{
    (void)status;
    struct bt_transfer *transfer = work->data;
    if (!end_task(transfer, &transfer->hashing))
        return;
    transfer->has_digest = true;
    bt_transfer_continue(transfer->ticket.connection);
}

static void hash_chunk(struct bt_transfer *transfer, const uint8_t *chunk, size_t size)
{
    bool is_sound = EVP_DigestUpdate(transfer->hash, chunk, size);
    if (is_sound && transfer->offset < transfer->size)
        return;
    transfer->has_digest = is_sound && EVP_DigestFinal_ex(transfer->hash, transfer->digest, NULL) &&
                           bt_store_remember_sha256(transfer->store, transfer->subject.name,
                                                    &transfer->opened, transfer->digest);
    EVP_MD_CTX_free(transfer->hash);
    transfer->hash = NULL;
}

/* A chunk at a time, so that it is hashed while it is in the CPU's cache. */
static bool read_chunk(struct bt_transfer *transfer, size_t size)
{
    BT_DISK_WORK(bt_store_folder(transfer->store));
    uint8_t *chunk = transfer->ahead.items + transfer->ahead.count;
    if (!bt_file_read_at(transfer->fd, transfer->offset, chunk, size))
        return bt_fail_errno(&transfer->reading.error, errno, "the target cannot read %s",
                             transfer->subject.name);
    transfer->ahead.count += size;
    transfer->offset += size;
    if (transfer->hash)
        hash_chunk(transfer, chunk, size);
    return true;
}

static void read_block(uv_work_t *work)
{
    struct bt_transfer *transfer = work->data;
    size_t size = (size_t)BT_MIN(transfer->size - transfer->offset, (uint64_t)transfer->block_size);
    bt_array_reserve(&transfer->ahead, size);
    while (transfer->ahead.count < size && !transfer->reading.failed)
        transfer->reading.failed =
            !read_chunk(transfer, BT_MIN(size - transfer->ahead.count, (size_t)CHUNK_SIZE));
}

static void note_block(uv_work_t *work, int status)
{
    (void)status;
    struct bt_transfer *transfer = work->data;
    if (end_task(transfer, &transfer->reading))
        bt_transfer_continue(transfer->ticket.connection);
}

/* While no block is being read. */
static void keep_reading(struct bt_transfer *transfer)
{
    if (!transfer->hash && !transfer->has_digest && !transfer->hashing.is_running)
        start_task(transfer, &transfer->hashing, compute_digest, note_digest);
    if (transfer->sent == transfer->sending.count) {
        bt_buffer used = {.items = transfer->sending.items, .capacity = transfer->sending.capacity};
        transfer->sending = transfer->ahead;
        transfer->ahead = used;
        transfer->sent = 0;
    }
    if (transfer->ahead.count == 0 && transfer->offset < transfer->size)
        start_task(transfer, &transfer->reading, read_block, note_block);
}

void bt_transfer_continue(struct bt_connection *connection)
{
    struct bt_transfer *transfer = connection->transfer;
    if (!transfer)
        return;
    for (;;) {
        if (!transfer->reading.is_running)
            keep_reading(transfer);
        size_t size = BT_MIN(transfer->sending.count - transfer->sent, (size_t)CHUNK_SIZE);
        if (size == 0)
            break;
        if (!bt_channel_has_room(connection->channel))
            return;
        BT_REPLY(transfer->ticket, CHUNK,
                 .chunk = {size, transfer->sending.items + transfer->sent});
        transfer->sent += size;
    }
    if (!transfer->reading.is_running && transfer->has_digest) {
        BT_REPLY(transfer->ticket, DIGEST, .digest = {sizeof transfer->digest, transfer->digest});
        bt_transfer_abandon(connection);
    }
}

static EVP_MD_CTX *new_hash(void)
{
    EVP_MD_CTX *hash = bt_allocated(EVP_MD_CTX_new());
    if (EVP_DigestInit_ex(hash, EVP_sha256(), NULL))
        return hash;
    EVP_MD_CTX_free(hash);
    return NULL;
}

static void open_file(uv_work_t *work)
{
    struct bt_transfer *transfer = work->data;
    BT_DISK_WORK(bt_store_folder(transfer->store));
    struct bt_stored stored = {0};
    transfer->fd = bt_store_open_capture(transfer->store, transfer->subject.name, &stored, NULL,
                                         &transfer->reading.error);
    transfer->reading.failed = transfer->fd < 0;
    transfer->size = stored.size;
    if (transfer->offset > transfer->size)
        transfer->offset = 0;
    if (transfer->size > 0 && transfer->offset == 0 &&
        fstat(transfer->fd, &transfer->opened) == 0 &&
        (uint64_t)transfer->opened.st_size == transfer->size &&
        !bt_store_knows_sha256(transfer->store, transfer->subject.name))
        transfer->hash = new_hash();
}

static void begin_sending(uv_work_t *work, int status)
{
    (void)status;
    struct bt_transfer *transfer = work->data;
    if (!end_task(transfer, &transfer->reading))
        return;
    Bt__Wire__File file = BT__WIRE__FILE__INIT;
    file.size = transfer->size;
    file.offset = transfer->offset;
    BT_REPLY(transfer->ticket, FILE, .file = &file);
    bt_transfer_continue(transfer->ticket.connection);
}

bool bt_take_capture_name(struct bt_ticket ticket, ProtobufCBinaryData name,
                          struct bt_stored *stored)
{
    if (!bt_wire_is_plain_name(name)) {
        BT_AUTO_FREE char *shown = bt_wire_printable(name, sizeof stored->name);
        bt_reply_failure(ticket, BT__WIRE__CAUSE__NOT_FOUND,
                         "there is no capture named '%s'; `backtrail list` shows their names",
                         shown);
        return false;
    }
    snprintf(stored->name, sizeof stored->name, "%.*s", (int)name.len, name.data);
    return true;
}

void bt_handle_fetch(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    struct bt_connection *connection = ticket.connection;
    if (connection->transfer) {
        bt_reply_failure(ticket, BT__WIRE__CAUSE__LIMIT,
                         "a connection carries one transfer at a time");
        return;
    }
    struct bt_stored subject = {0};
    if (!bt_take_capture_name(ticket, request->fetch->name, &subject))
        return;
    struct bt_transfer *transfer = connection->transfer = bt_new(struct bt_transfer);
    transfer->ticket = bt_ticket_hold(ticket);
    transfer->store = connection->server->store;
    transfer->subject = subject;
    transfer->fd = -1;
    transfer->block_size = transfers++ < MOST_WITH_LARGE_BLOCKS ? LARGE_BLOCK : CHUNK_SIZE;
    transfer->offset = request->fetch->offset;
    start_task(transfer, &transfer->reading, open_file, begin_sending);
}
