/* The monitor's hold on its helper process. `struct bt_helper helper = {0};` is one not yet
 * started. */
#pragma once

#include "common/base/buffer.h"
#include "daemon/names/messages.h"

#include <stdatomic.h>
#include <sys/types.h>

struct bt_helper {
    pid_t pid;
    int socket;
    atomic_int waiters; /* see bt_names_add_waiter */
};

/* Sends a request with `fd`, unless that is -1, and waits for the reply. Starts the helper when
 * none runs, and stops one that fails or takes too long. The code is EBUSY when it was
 * blocked while somebody waited. */
bool bt_helper_ask(struct bt_helper *helper, const struct bt_names_request *request, int fd,
                   const uint8_t *body, bt_buffer *reply, struct bt_error *error);

void bt_helper_stop(struct bt_helper *helper);
