/* The socket on which agents hand over their rings. One thread uses it, and it never waits. */
#pragma once

#include "common/base/array.h"
#include "daemon/agent/wire.h"

#include <sys/types.h>

/* One socket under both of its names. -1 for a name that is not in use. */
struct bt_agent_listener {
    int abstract;
    int file;
    char *path;
};

struct bt_agent_socket {
    int fd; /* readable when bt_agent_socket_next has work to do */
    struct bt_agent_listener for_rings;
    struct bt_agent_listener for_timer; /* only while timer samples are wanted */
    BT_ARRAY(int) waiting;              /* connections that have not spoken yet, oldest first */
};

/* Nothing in the hello has been checked, but its name is terminated. */
struct bt_agent_offer {
    pid_t pid; /* by the kernel's word */
    struct bt_wire_hello hello;
    int memfd; /* the caller's to close; -1 when none came */
};

/* Listens under the names that bt_agent_environment_apply gives out for this process. */
bool bt_agent_socket_init(struct bt_agent_socket *socket, struct bt_error *error);
void bt_agent_socket_deinit(struct bt_agent_socket *socket);

/* Whether programs that start from now on are to sample themselves. */
bool bt_agent_socket_want_samples(struct bt_agent_socket *socket, bool is_wanted,
                                  struct bt_error *error);

/* False when there is no offer now, or this call has done enough. Other users are turned away,
 * unless the monitor is root's. */
bool bt_agent_socket_next(struct bt_agent_socket *socket, struct bt_agent_offer *offer);
