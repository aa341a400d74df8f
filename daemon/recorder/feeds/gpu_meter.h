/* How much of the GPU some processes use, from the DRM devices that they have open.
 *
 * A driver may take its locks and walk all of a client's buffers to answer, so this is not for the
 * drain's thread.
 */
#pragma once

#include "common/capture/event.h"
#include "daemon/sources/drm_client.h"
#include "daemon/sources/procfs.h"

struct bt_gpu_engine_load {
    char name[BT_DRM_NAME_SIZE];
    double share; /* from 0 to 1; of the busiest device that has such an engine */
};

struct bt_gpu_usage {
    struct bt_range span; /* since the reading before; empty for the first */
    size_t clients;
    /* The engines that were read both times, and have worked for the processes at some time. A
     * driver whose counting is turned off gives only zeros, which say nothing. */
    size_t engine_count;
    struct bt_gpu_engine_load engines[BT_DRM_MOST_ENGINES];
    bool has_memory;
    double memory;
    double card_memory;
};

struct bt_drm_descriptor {
    pid_t pid;
    int fd;
};

typedef BT_ARRAY(struct bt_drm_client) bt_drm_clients;

/* All zeros is ready. */
struct bt_gpu_meter {
    int64_t read_at;
    int64_t next_search;
    BT_ARRAY(struct bt_drm_descriptor) descriptors;
    bt_drm_clients clients; /* with the highest counts so far */
};

/* Looks for new descriptors once a second, and less often where there are thousands. */
struct bt_gpu_usage bt_gpu_meter_read(struct bt_gpu_meter *meter, const bt_pids *pids, int64_t now);
void bt_gpu_meter_deinit(struct bt_gpu_meter *meter);
