/* The monitor's side of a request for code. */
#include "daemon/names/asking.h"

void bt_names_cut_code(struct bt_names *names, const struct bt_image *image, struct bt_moment when,
                       const struct bt_code_request *request, bt_excerpts *excerpts)
{
    if (!bt_names_may_ask_for_code(names, image))
        return;
    BT_AUTO_BUFFER question = {0};
    bt_buffer_add_integer(&question, request->limit, 8);
    bt_buffer_add(&question, request->places, request->count * sizeof *request->places);
    BT_AUTO_BUFFER reply = {0};
    struct bt_error error;
    if (!bt_names_ask(names, image, when, BT_HELPER_CODE, &question, &reply, &error)) {
        bt_names_give_up_code(names, image, &error);
        return;
    }
    struct bt_cursor answer = bt_cursor_over(reply.items, reply.count);
    bt_excerpts_unpack(&answer, excerpts);
}
