#include "analyzer/gui/targets/request.h"

void *bt_request_create(const BtTarget *target, const struct bt_request_type *type, void *owner)
{
    struct bt_request *request = g_malloc0(type->size);
    *request = (struct bt_request){bt_client_create(target->address), owner, type};
    return request;
}

static bool perform(void *data, const struct bt_progress *progress, struct bt_error *error)
{
    struct bt_request *request = data;
    return bt_client_connect(request->client, error) &&
           request->type->perform(request, progress, error);
}

static void interrupt(void *data)
{
    bt_client_cancel(((struct bt_request *)data)->client);
}

static void finish(void *data, const struct bt_error *error)
{
    struct bt_request *request = data;
    request->type->finish(request, error);
}

static void destroy(void *data)
{
    struct bt_request *request = data;
    if (request->type->deinit)
        request->type->deinit(request);
    bt_client_destroy(request->client);
    g_free(request);
}

const struct bt_gui_job_type bt_request_job = {
    .work = perform, .interrupt = interrupt, .finish = finish, .destroy = destroy};
