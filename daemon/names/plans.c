#include "daemon/names/plans.h"

bool bt_helper_plan(struct bt_helper *helper, const struct bt_image *image,
                    const bt_texts *requests, struct bt_plan *plan, struct bt_error *error)
{
    if (!bt_image_is_intact(image))
        return bt_fail(error, "%s is gone, replaced or unreadable", image->path);
    BT_AUTO_BUFFER body = {0};
    bt_buffer_add(&body, image->path, strlen(image->path) + 1);
    bt_array_for_each(text, requests)
        bt_buffer_add(&body, *text, strlen(*text) + 1);
    struct bt_names_request request = {
        .pid = image->pid, .size = (uint32_t)body.count, .job = BT_HELPER_PLAN};
    BT_AUTO_BUFFER reply = {0};
    if (!bt_helper_ask(helper, &request, image->fd, body.items, &reply, error))
        return bt_fail_within(error, "cannot read the functions of %s", image->path);
    if (bt_image_is_intact(image) && bt_plan_read(reply.items, reply.count, plan))
        return true;
    return bt_fail(error, "%s changed while it was read", image->path);
}
