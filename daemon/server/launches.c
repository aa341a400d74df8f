#include "daemon/server/launches.h"

#include "common/launch/ending.h"
#include "common/launch/last_launches.h"
#include "daemon/server/log.h"

struct bt_launch_row {
    Bt__Wire__Launched message;
    struct bt_shown ending;
};

static Bt__Wire__Launched *describe(const struct bt_launched *launched, struct bt_launch_row *row)
{
    bt__wire__launched__init(&row->message);
    row->message.pid = launched->pid;
    row->message.program = bt_wire_bytes(launched->program);
    row->message.errors = bt_wire_bytes(launched->errors);
    row->message.started = launched->started;
    row->message.can_restart = true;
    if (launched->ended) {
        row->ending = bt_show_ending(launched->wait_status);
        row->message.ending = bt_wire_bytes(row->ending.text);
        row->message.wait_status = launched->wait_status;
    }
    return &row->message;
}

static void list_own(struct bt_launch_report *report, const struct bt_server *server,
                     bool only_ended)
{
    *report = (struct bt_launch_report){0};
    bt_launcher_list(server->launcher, &report->launches);
    report->rows = bt_allocate(report->launches.count, sizeof *report->rows);
    bt_array_for_each(launched, &report->launches) {
        if (launched->ended || !only_ended)
            bt_array_push(&report->messages,
                          describe(launched, &report->rows[report->messages.count]));
    }
}

void bt_launch_report_init(struct bt_launch_report *report, const struct bt_server *server)
{
    list_own(report, server, false);
    const Bt__Wire__Status *earlier = report->launches.count ? NULL : server->last_launches;
    for (size_t i = 0; earlier && i < earlier->n_launched; i++)
        bt_array_push(&report->messages, earlier->launched[i]);
}

void bt_launch_report_deinit(struct bt_launch_report *report)
{
    bt_array_deinit(&report->messages);
    bt_array_deinit(&report->launches);
    free(report->rows);
}

void bt_remember_launches(const struct bt_server *server)
{
    BT_CLEANUP(bt_launch_report_deinit) struct bt_launch_report report;
    list_own(&report, server, true);
    bt_array_for_each(message, &report.messages)
        (*message)->can_restart = false;
    Bt__Wire__Status status = BT__WIRE__STATUS__INIT;
    status.launched = report.messages.items;
    status.n_launched = report.messages.count;
    struct bt_error error;
    if (report.launches.count && !bt_last_launches_save(&status, &error))
        bt_log("%s", error.message);
}
