#include "daemon/agent/itt/collector.h"

#include <string.h>

#define PREFIX "__itt_"

static void *function_named(const char *name)
{
    static const struct bt_itt_function *const lists[] = {
        bt_itt_handle_functions, bt_itt_task_functions, bt_itt_value_functions, NULL};
    if (strncmp(name, PREFIX, sizeof PREFIX - 1) != 0)
        return NULL;
    for (const struct bt_itt_function *const *list = lists; *list; list++) {
        for (const struct bt_itt_function *function = *list; function->name; function++) {
            if (strcmp(function->name, name + sizeof PREFIX - 1) == 0)
                return function->address;
        }
    }
    return NULL;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
BT_EXPORT void __itt_api_init(struct bt_itt_client *client, int groups);

/* What is not collected is left as it is without a collector. Runtimes test those pointers, and so
 * do no work for them: OpenMP would otherwise report every lock. */
void __itt_api_init(struct bt_itt_client *client, int groups)
{
    BT_KEEP_ERRNO;
    if (memcmp(client->signature, BT_ITT_SIGNATURE, sizeof client->signature) != 0 ||
        client->date <= BT_ITT_TOO_OLD)
        return;
    bool is_ready = bt_agent_is_preloaded();
    if (is_ready) {
        bt_agent_start();
        is_ready = bt_itt_handles_start();
        if (!is_ready)
            bt_ring_count_loss(NULL);
    }
    for (const struct bt_itt_import *import = client->imports; import->name; import++) {
        void *own = is_ready && import->group & groups ? function_named(import->name) : NULL;
        *import->pointer = own ? own : import->without_collector;
    }
}
/* NOLINTEND(bugprone-reserved-identifier) */
