#include "daemon/server/transfer.h"

#include "common/base/file.h"
#include "daemon/server/requests.h"
#include "daemon/store/stalls.h"

#include <errno.h>
#include <stdio.h>

enum {
    CHUNK_SIZE = 256 << 10
};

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
    uint64_t offset;
    size_t chunk_size;

    /* The first digest of a large file takes as long as sending it, so the two overlap. Should the
     * file be replaced between their openings, the analyzer sees a mismatch and starts again. */
    struct task hashing;
    bool has_digest;
    uint8_t digest[BT_SHA256_SIZE];

    uint8_t chunk[CHUNK_SIZE];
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
    bt_ticket_release(transfer->ticket);
    free(transfer);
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

static void read_chunk(uv_work_t *work)
{
    struct bt_transfer *transfer = work->data;
    BT_DISK_WORK(bt_store_folder(transfer->store));
    transfer->chunk_size = (size_t)BT_MIN(transfer->size - transfer->offset, (uint64_t)CHUNK_SIZE);
    transfer->reading.failed =
        !bt_file_read_at(transfer->fd, transfer->offset, transfer->chunk, transfer->chunk_size);
    if (transfer->reading.failed)
        bt_error_set_errno(&transfer->reading.error, errno, "the target cannot read %s",
                           transfer->subject.name);
}

static void send_chunk(uv_work_t *work, int status)
{
    (void)status;
    struct bt_transfer *transfer = work->data;
    if (!end_task(transfer, &transfer->reading))
        return;
    BT_REPLY(transfer->ticket, CHUNK, .chunk = {transfer->chunk_size, transfer->chunk});
    transfer->offset += transfer->chunk_size;
    bt_transfer_continue(transfer->ticket.connection);
}

void bt_transfer_continue(struct bt_connection *connection)
{
    struct bt_transfer *transfer = connection->transfer;
    if (!transfer || transfer->reading.is_running)
        return;
    if (transfer->offset < transfer->size) {
        if (bt_channel_has_room(connection->channel))
            start_task(transfer, &transfer->reading, read_chunk, send_chunk);
    } else if (transfer->has_digest) {
        BT_REPLY(transfer->ticket, DIGEST, .digest = {sizeof transfer->digest, transfer->digest});
        bt_transfer_abandon(connection);
    }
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

static void open_file(uv_work_t *work)
{
    struct bt_transfer *transfer = work->data;
    BT_DISK_WORK(bt_store_folder(transfer->store));
    struct bt_stored stored = {0};
    transfer->fd = bt_store_open_capture(transfer->store, transfer->subject.name, &stored, NULL,
                                         &transfer->reading.error);
    transfer->reading.failed = transfer->fd < 0;
    transfer->size = stored.size;
}

static void begin_sending(uv_work_t *work, int status)
{
    (void)status;
    struct bt_transfer *transfer = work->data;
    if (!end_task(transfer, &transfer->reading))
        return;
    if (transfer->offset > transfer->size)
        transfer->offset = 0;
    Bt__Wire__File file = BT__WIRE__FILE__INIT;
    file.size = transfer->size;
    file.offset = transfer->offset;
    BT_REPLY(transfer->ticket, FILE, .file = &file);
    start_task(transfer, &transfer->hashing, compute_digest, note_digest);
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
    transfer->offset = request->fetch->offset;
    start_task(transfer, &transfer->reading, open_file, begin_sending);
}
