/* The events of a subscription. */
#include "analyzer/client/call.h"

bool bt_client_subscribe(struct bt_client *client, struct bt_error *error)
{
    return bt_client_order(client, BT_REQUEST(SUBSCRIBE, .subscribe = BT_NOTHING), error);
}

struct bt_save bt_save_from_wire(const Bt__Wire__Save *message)
{
    struct bt_save save = {
        .pid = message->pid,
        .program = bt_wire_text(message->program),
        .trigger = bt_wire_text(message->trigger),
        .name = bt_wire_text(message->name),
        .failure = bt_wire_text(message->failure),
    };
    bt_wire_add_texts(&save.warnings, message->warnings, message->n_warnings);
    return save;
}

void bt_save_deinit(struct bt_save *save)
{
    free(save->program);
    free(save->trigger);
    free(save->name);
    free(save->failure);
    bt_texts_deinit(&save->warnings);
    *save = (struct bt_save){0};
}

bool bt_client_wait(struct bt_client *client, int64_t timeout, struct bt_client_event *event,
                    struct bt_error *error)
{
    *event = (struct bt_client_event){.kind = BT_CLIENT_NO_EVENT};
    if (!bt_client_await(client, &client->events, timeout, error))
        return false;
    if (client->events.count == 0)
        return true;
    BT_AUTO_REPLY *reply = client->events.items[0];
    bt_array_remove(&client->events, 0, 1);
    if (reply->event->body_case == BT__WIRE__EVENT__BODY_SAVE)
        *event = (struct bt_client_event){BT_CLIENT_SAVE, bt_save_from_wire(reply->event->save)};
    else if (reply->event->body_case == BT__WIRE__EVENT__BODY_CAPTURES_CHANGED)
        event->kind = BT_CLIENT_CAPTURES_CHANGED;
    else
        event->kind = BT_CLIENT_RECORDINGS_CHANGED;
    return true;
}
