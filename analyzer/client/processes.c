#include "analyzer/client/processes.h"

#include "analyzer/client/call.h"

void bt_process_listing_deinit(struct bt_process_listing *listing)
{
    bt_array_for_each(process, &listing->processes) {
        free(process->name);
        free(process->command);
    }
    bt_array_deinit(&listing->processes);
}

bool bt_client_list_processes(struct bt_client *client, struct bt_process_listing *listing,
                              struct bt_error *error)
{
    *listing = (struct bt_process_listing){0};
    BT_AUTO_REPLY *reply = bt_client_call(client, BT_REQUEST(PROCESSES, .processes = BT_NOTHING),
                                          BT__WIRE__REPLY__BODY_PROCESSES, error);
    if (!reply)
        return false;
    listing->left_out = reply->processes->left_out;
    for (size_t i = 0; i < reply->processes->n_processes; i++) {
        const Bt__Wire__Attachable *process = reply->processes->processes[i];
        bt_array_push(&listing->processes, (struct bt_listed_process){
                                               .pid = process->pid,
                                               .name = bt_wire_text(process->name),
                                               .command = bt_wire_text(process->command),
                                               .started = process->started,
                                               .cpu_time = process->cpu_time,
                                               .memory = (int64_t)process->memory,
                                               .is_recorded = process->is_recorded,
                                           });
    }
    return true;
}

bool bt_client_end(struct bt_client *client, int pid, int64_t launched_at, bool force,
                   struct bt_error *error)
{
    Bt__Wire__End end = BT__WIRE__END__INIT;
    end.pid = pid;
    end.started = launched_at;
    end.force = force;
    return bt_client_order(client, BT_REQUEST(END, .end = &end), error);
}

bool bt_client_restart(struct bt_client *client, int pid, int64_t launched_at,
                       struct bt_started *started, struct bt_error *error)
{
    Bt__Wire__Restart restart = BT__WIRE__RESTART__INIT;
    restart.pid = pid;
    restart.started = launched_at;
    return bt_client_call_to_start(client, BT_REQUEST(RESTART, .restart = &restart),
                                   &(Bt__Wire__Options)BT__WIRE__OPTIONS__INIT, started, error);
}
