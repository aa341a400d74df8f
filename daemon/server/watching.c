#include "daemon/server/watching.h"

#include "daemon/server/requests.h"

static void send_report(struct bt_connection *connection, const struct bt_live_report *report,
                        bool is_past)
{
    Bt__Wire__Live live = BT__WIRE__LIVE__INIT;
    live.pid = report->pid;
    live.program = bt_wire_bytes(report->program);
    live.started = report->started;
    live.since = report->since;
    live.until = report->until;
    live.held_from = report->held_from;
    live.is_past = is_past;
    live.is_last = report->is_last;
    live.is_busy = report->is_busy;
    live.frames = report->frames;
    live.median = report->median;
    live.worst = report->worst;
    live.ends = report->ends.items;
    live.durations = report->durations.items;
    live.n_ends = live.n_durations = report->ends.count;
    live.open_since = report->open_since;
    live.has_load = report->has_load;
    live.load = report->load;
    live.missed_frames = report->missed_frames;
    live.missed_hitches = report->missed_hitches;

    size_t count = report->hitches.count;
    BT_AUTO_FREE Bt__Wire__Hitch *hitches = bt_allocate(count, sizeof *hitches);
    BT_AUTO_FREE Bt__Wire__Hitch **pointers = bt_allocate(count, sizeof *pointers);
    for (size_t i = 0; i < count; i++) {
        pointers[i] = &hitches[i];
        bt__wire__hitch__init(&hitches[i]);
        hitches[i].end = report->hitches.items[i].end;
        hitches[i].duration = report->hitches.items[i].duration;
        hitches[i].typical = report->hitches.items[i].typical;
    }
    live.hitches = pointers;
    live.n_hitches = count;

    Bt__Wire__Event event = BT__WIRE__EVENT__INIT;
    event.body_case = BT__WIRE__EVENT__BODY_LIVE;
    event.live = &live;
    BT_REPLY(((struct bt_ticket){connection, 0}), EVENT, .event = &event);
}

void bt_watching_continue(struct bt_connection *connection)
{
    struct bt_live_report report;
    bool is_past;
    while (connection->viewer && bt_channel_has_room(connection->channel) &&
           bt_journal_next(&connection->server->journal, connection->viewer, &report, &is_past))
        send_report(connection, &report, is_past);
}

void bt_watching_report(struct bt_server *server, struct bt_live_report *report)
{
    bt_journal_add(&server->journal, report);
    bt_array_for_each(connection, &server->connections)
        bt_watching_continue(*connection);
}

void bt_watching_stop(struct bt_connection *connection)
{
    struct bt_server *server = connection->server;
    if (!connection->viewer)
        return;
    bt_journal_leave(&server->journal, connection->viewer);
    connection->viewer = NULL;
    if (!server->journal.viewers.count && server->recorder)
        bt_recorder_watch(server->recorder, false);
}

void bt_handle_watch(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    struct bt_connection *connection = ticket.connection;
    struct bt_server *server = connection->server;
    bt_reply_done(ticket);
    if (request->watch->stop) {
        bt_watching_stop(connection);
        return;
    }
    if (!server->journal.viewers.count)
        bt_recorder_watch(server->recorder, true);
    /* It joins before it leaves, so that the journal is kept. */
    struct bt_viewer *former = connection->viewer;
    connection->viewer = bt_journal_join(&server->journal, bt_now(), request->watch->history);
    if (former)
        bt_journal_leave(&server->journal, former);
    bt_watching_continue(connection);
}
