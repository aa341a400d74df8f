#include "analyzer/client/captures.h"

#include "analyzer/client/call.h"
#include "common/base/buffer.h"

/* So that a peer cannot make a listing eat the memory. */
enum {
    LISTING_LIMIT = 1000000,
    LISTING_BYTE_LIMIT = 256 << 20
};

void bt_listing_deinit(bt_listing *listing)
{
    bt_array_for_each(capture, listing) {
        free(capture->name);
        free(capture->program);
        free(capture->trigger);
        free(capture->origin);
        free(capture->note);
    }
    bt_array_deinit(listing);
}

static struct bt_listed_capture capture_from_wire(const Bt__Wire__Entry *entry)
{
    return (struct bt_listed_capture){
        .name = bt_wire_text(entry->name),
        .size = entry->size,
        .created = entry->created,
        .program = bt_wire_text(entry->program),
        .duration = entry->duration,
        .trigger = bt_wire_text(entry->trigger),
        .worst_frame = entry->worst_frame,
        .format_version = entry->format_version,
        .is_damaged = entry->is_damaged,
        .is_kept = entry->is_kept,
        .origin = bt_wire_text(entry->origin),
        .note = bt_wire_text(entry->note),
    };
}

bool bt_client_list(struct bt_client *client, bt_listing *listing, struct bt_error *error)
{
    BT_AUTO_BUFFER position = {0};
    size_t bytes = 0;
    do {
        Bt__Wire__List list = BT__WIRE__LIST__INIT;
        list.position = (ProtobufCBinaryData){position.count, position.items};
        BT_AUTO_REPLY *reply = bt_client_call(client, BT_REQUEST(LIST, .list = &list),
                                              BT__WIRE__REPLY__BODY_PAGE, error);
        if (!reply)
            return false;
        const Bt__Wire__Page *page = reply->page;
        bytes += bt__wire__page__get_packed_size(page);
        if (listing->count + page->n_entries > LISTING_LIMIT || bytes > LISTING_BYTE_LIMIT)
            return bt_fail(error, "the listing is over the limit of %d captures or %d MiB",
                           LISTING_LIMIT, LISTING_BYTE_LIMIT >> 20);
        if (page->n_entries == 0 && page->next.len > 0)
            return bt_client_reject(client, "an empty page that is not the last", error);
        for (size_t i = 0; i < page->n_entries; i++) {
            if (!bt_wire_is_plain_name(page->entries[i]->name))
                return bt_client_reject(client, "a capture's name that is no file name", error);
            bt_array_push(listing, capture_from_wire(page->entries[i]));
        }
        position.count = 0;
        bt_buffer_add(&position, page->next.data, page->next.len);
    } while (position.count > 0);
    return true;
}

bool bt_client_delete(struct bt_client *client, const char *name, struct bt_error *error)
{
    Bt__Wire__Name message = BT__WIRE__NAME__INIT;
    message.name = bt_wire_bytes(name);
    return bt_client_order(client, BT_REQUEST(REMOVE, .remove = &message), error);
}

bool bt_client_keep(struct bt_client *client, const char *name, bool keep, struct bt_error *error)
{
    Bt__Wire__Keep message = BT__WIRE__KEEP__INIT;
    message.name = bt_wire_bytes(name);
    message.keep = keep;
    return bt_client_order(client, BT_REQUEST(KEEP, .keep = &message), error);
}

bool bt_client_set_note(struct bt_client *client, const char *name, const char *text,
                        struct bt_error *error)
{
    Bt__Wire__Note message = BT__WIRE__NOTE__INIT;
    message.name = bt_wire_bytes(name);
    message.text = bt_wire_bytes(text);
    return bt_client_order(client, BT_REQUEST(NOTE, .note = &message), error);
}
