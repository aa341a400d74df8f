/* The request that lists the processes to attach to. They are read on libuv's thread pool. */
#include "daemon/launch/attachable.h"
#include "daemon/server/requests.h"

#include <unistd.h>

/* A row is under 450 bytes, so these fit in a message. */
enum {
    PROCESS_LIMIT = 2000
};

struct process_listing {
    uv_work_t work;
    struct bt_ticket ticket;
    bt_attachables processes;
};

static bool is_own_helper(const struct bt_attachable *process, const bt_launches *launches)
{
    bt_array_for_each(launched, launches) {
        if (launched->pid == process->pid && !launched->ended)
            return false;
    }
    return process->parent == getpid();
}

static Bt__Wire__Attachable message_for(const struct bt_attachable *process,
                                        struct bt_recorder *recorder)
{
    Bt__Wire__Attachable message = BT__WIRE__ATTACHABLE__INIT;
    message.pid = process->pid;
    message.parent = process->parent;
    message.name = bt_wire_bytes(process->name);
    message.command = bt_wire_bytes(process->command);
    message.started = process->started;
    message.cpu_time = process->cpu_time;
    message.memory = process->memory;
    message.is_recorded = bt_recorder_records(recorder, process->pid);
    return message;
}

static void reply_with_processes(struct bt_ticket ticket, const bt_attachables *processes)
{
    struct bt_server *server = ticket.connection->server;
    size_t most = BT_MIN(processes->count, PROCESS_LIMIT);
    BT_AUTO_FREE Bt__Wire__Attachable *messages = bt_allocate(most, sizeof *messages);
    BT_AUTO_FREE Bt__Wire__Attachable **pointers = bt_allocate(most, sizeof *pointers);
    Bt__Wire__Processes reply = BT__WIRE__PROCESSES__INIT;
    reply.processes = pointers;
    bt_launches launches = {0};
    bt_launcher_list(server->launcher, &launches);
    bt_array_for_each(process, processes) {
        if (is_own_helper(process, &launches))
            continue;
        if (reply.n_processes == most) {
            reply.left_out++;
            continue;
        }
        size_t index = reply.n_processes++;
        messages[index] = message_for(process, server->recorder);
        pointers[index] = &messages[index];
    }
    bt_array_deinit(&launches);
    BT_REPLY(ticket, PROCESSES, .processes = &reply);
}

static void read_processes(uv_work_t *work)
{
    struct process_listing *listing = work->data;
    bt_list_attachable(&listing->processes);
}

static void finish_listing(uv_work_t *work, int status)
{
    (void)status;
    BT_AUTO_FREE struct process_listing *listing = work->data;
    if (listing->ticket.connection->server->is_stopping)
        bt_reply_stopping(listing->ticket);
    else
        reply_with_processes(listing->ticket, &listing->processes);
    bt_ticket_release(listing->ticket);
    bt_array_deinit(&listing->processes);
}

void bt_handle_processes(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    (void)request;
    struct process_listing *listing = bt_new(struct process_listing);
    listing->work.data = listing;
    listing->ticket = bt_ticket_hold(ticket);
    uv_queue_work(ticket.connection->server->loop, &listing->work, read_processes, finish_listing);
}
