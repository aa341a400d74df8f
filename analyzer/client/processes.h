/* The processes on a monitor's machine: those to attach to, and those that it launched. */
#pragma once

#include "analyzer/client/recordings.h"

/* No text is NULL. */
struct bt_listed_process {
    int64_t pid;
    char *name;
    char *command;
    int64_t started;  /* ns since 1970 */
    int64_t cpu_time; /* so far */
    int64_t memory;   /* resident bytes */
    bool is_recorded;
};

struct bt_process_listing {
    BT_ARRAY(struct bt_listed_process) processes; /* newest first */
    uint32_t left_out;                            /* older ones */
};

void bt_process_listing_deinit(struct bt_process_listing *listing);

/* The listing needs no initialising, and is empty after a failure. */
bool bt_client_list_processes(struct bt_client *client, struct bt_process_listing *listing,
                              struct bt_error *error);

/* For both, `launched_at` is a launch's `started`, or 0 for the latest one with this pid. Ending
 * returns once the signal is sent: SIGTERM, or with `force` SIGKILL. */
bool bt_client_end(struct bt_client *client, int pid, int64_t launched_at, bool force,
                   struct bt_error *error);
bool bt_client_restart(struct bt_client *client, int pid, int64_t launched_at,
                       struct bt_started *started, struct bt_error *error);
