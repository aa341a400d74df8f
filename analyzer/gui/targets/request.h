/* One errand to the target, as a job with a connection of its own: a long copy then delays neither
 * a trigger nor the events.
 *
 * A request's own struct begins with this one. Start it as the data of `bt_request_job`.
 */
#pragma once

#include "analyzer/gui/targets/target.h"

struct bt_request {
    struct bt_client *client;
    void *owner;
    const struct bt_request_type *type;
};

/* As in `struct bt_gui_job_type`. `perform` is given a connected client; `deinit` may be NULL. */
struct bt_request_type {
    size_t size;
    bool (*perform)(struct bt_request *request, const struct bt_progress *progress,
                    struct bt_error *error);
    void (*finish)(struct bt_request *request, const struct bt_error *error);
    void (*deinit)(struct bt_request *request);
};

/* A zeroed struct of `type->size` bytes. */
void *bt_request_create(const BtTarget *target, const struct bt_request_type *type, void *owner);

extern const struct bt_gui_job_type bt_request_job;
