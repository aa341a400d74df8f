/* The requests that list and change the store. Each waits for the disk on libuv's thread pool. */
#include "common/base/cursor.h"
#include "daemon/server/log.h"
#include "daemon/server/requests.h"
#include "daemon/server/transfer.h"
#include "daemon/store/stalls.h"

/* The longest rows are under 1.5 KiB, so a page fits in a message. */
enum {
    PAGE_LIMIT = 500
};

struct store_job {
    uv_work_t work;
    struct bt_ticket ticket;
    struct bt_store *store;
    bool (*perform)(struct store_job *job);
    void (*reply)(struct store_job *job);
    bool succeeded;
    struct bt_error error;

    struct bt_stored subject; /* the capture; for a list, the row to go on after */
    bool keep;
    size_t limit;
    bt_listing rows;
};

static void perform_job(uv_work_t *work)
{
    struct store_job *job = work->data;
    BT_DISK_WORK(bt_store_folder(job->store));
    job->succeeded = job->perform(job);
}

static void finish_job(uv_work_t *work, int status)
{
    (void)status;
    struct store_job *job = work->data;
    if (job->succeeded)
        job->reply(job);
    else
        bt_reply_error(job->ticket, &job->error);
    bt_ticket_release(job->ticket);
    bt_array_deinit(&job->rows);
    free(job);
}

static void queue_job(struct bt_ticket ticket, const struct store_job *plan)
{
    struct store_job *job = bt_copy_bytes(plan, sizeof *plan);
    job->ticket = bt_ticket_hold(ticket);
    job->store = ticket.connection->server->store;
    job->work.data = job;
    uv_queue_work(ticket.connection->server->loop, &job->work, perform_job, finish_job);
}

static bool list(struct store_job *job)
{
    return bt_store_list(job->store, job->subject.name[0] ? &job->subject : NULL, job->limit,
                         &job->rows, &job->error);
}

static Bt__Wire__Entry entry_for(const struct bt_stored *row)
{
    Bt__Wire__Entry entry = BT__WIRE__ENTRY__INIT;
    entry.name = bt_wire_bytes(row->name);
    entry.size = row->size;
    entry.created = row->created;
    entry.program = bt_wire_bytes(row->program);
    entry.duration = row->duration;
    entry.trigger = bt_wire_bytes(row->trigger);
    entry.worst_frame = row->worst_frame;
    entry.format_version = row->format_version;
    entry.is_damaged = row->is_damaged;
    entry.origin = bt_wire_bytes(row->origin);
    entry.is_kept = row->is_kept;
    entry.note = bt_wire_bytes(row->note);
    return entry;
}

/* A position is the last row's creation time and name, so a page follows its predecessor however
 * the folder has changed in between. */
static void reply_with_page(struct store_job *job)
{
    size_t count = job->rows.count;
    BT_AUTO_FREE Bt__Wire__Entry *entries = bt_allocate(count, sizeof *entries);
    BT_AUTO_FREE Bt__Wire__Entry **pointers = bt_allocate(count, sizeof *pointers);
    for (size_t i = 0; i < count; i++) {
        entries[i] = entry_for(&job->rows.items[i]);
        pointers[i] = &entries[i];
    }
    BT_AUTO_BUFFER next = {0};
    if (count == job->limit) {
        bt_buffer_add_integer(&next, (uint64_t)bt_array_last(&job->rows).created, 8);
        bt_buffer_add_text(&next, bt_array_last(&job->rows).name);
    }
    Bt__Wire__Page page = BT__WIRE__PAGE__INIT;
    page.entries = pointers;
    page.n_entries = count;
    page.next = (ProtobufCBinaryData){next.count, next.items};
    BT_REPLY(job->ticket, PAGE, .page = &page);
}

void bt_handle_list(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    uint32_t limit = request->list->limit;
    struct store_job job = {.perform = list, .reply = reply_with_page};
    job.limit = limit > 0 && limit < PAGE_LIMIT ? limit : PAGE_LIMIT;

    struct bt_cursor position =
        bt_cursor_over(request->list->position.data, request->list->position.len);
    if (position.size > 0) {
        job.subject.created = (int64_t)bt_cursor_u64(&position);
        size_t length = bt_cursor_remaining(&position);
        if (length == 0 || length >= sizeof job.subject.name) {
            bt_reply_failure(ticket, BT__WIRE__CAUSE__MALFORMED, "no page had that position");
            return;
        }
        memcpy(job.subject.name, bt_cursor_bytes(&position, length), length);
    }
    queue_job(ticket, &job);
}

static bool remove_capture(struct store_job *job)
{
    return bt_store_delete(job->store, job->subject.name, &job->error);
}

static void reply_removed(struct store_job *job)
{
    bt_log("deleted %s for %s", job->subject.name, job->ticket.connection->label);
    bt_reply_done(job->ticket);
}

void bt_handle_remove(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    struct store_job job = {.perform = remove_capture, .reply = reply_removed};
    if (bt_take_capture_name(ticket, request->remove->name, &job.subject))
        queue_job(ticket, &job);
}

static bool keep_capture(struct store_job *job)
{
    return bt_store_keep(job->store, job->subject.name, job->keep, &job->error);
}

static void reply_labelled(struct store_job *job)
{
    bt_reply_done(job->ticket);
}

void bt_handle_keep(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    struct store_job job = {
        .perform = keep_capture, .reply = reply_labelled, .keep = request->keep->keep};
    if (bt_take_capture_name(ticket, request->keep->name, &job.subject))
        queue_job(ticket, &job);
}

static bool note_capture(struct store_job *job)
{
    return bt_store_note(job->store, job->subject.name, job->subject.note, &job->error);
}

void bt_handle_note(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    struct store_job job = {.perform = note_capture, .reply = reply_labelled};
    ProtobufCBinaryData text = request->note->text;
    if (!bt_note_check(text.data, text.len, &job.error)) {
        bt_reply_failure(
            ticket, text.len > BT_NOTE_LIMIT ? BT__WIRE__CAUSE__LIMIT : BT__WIRE__CAUSE__MALFORMED,
            "%s", job.error.message);
        return;
    }
    if (!bt_take_capture_name(ticket, request->note->name, &job.subject))
        return;
    if (text.len)
        memcpy(job.subject.note, text.data, text.len);
    queue_job(ticket, &job);
}
