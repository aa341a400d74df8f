/* For this folder: puts any job to the helper of a `struct bt_names`. */
#pragma once

#include "daemon/names/messages.h"
#include "daemon/names/names.h"

/* `question` is what follows the image's texts in the request. Fails as bt_helper_ask does. */
bool bt_names_ask(struct bt_names *names, const struct bt_image *image, struct bt_moment when,
                  enum bt_helper_job job, const bt_buffer *question, bt_buffer *reply,
                  struct bt_error *error);

/* After one failure an image's code is not asked for again, since each may take seconds. */
bool bt_names_may_ask_for_code(const struct bt_names *names, const struct bt_image *image);
void bt_names_give_up_code(struct bt_names *names, const struct bt_image *image,
                           const struct bt_error *error);
