/* /proc/PID/maps, read all at once. */
#pragma once

#include "common/base/buffer.h"
#include "common/symbols/image_cache.h"

struct bt_process_map {
    struct bt_mapping mapping;
    bool is_readable;
    bool is_writable;
    bool is_executable;
};

struct bt_process_maps {
    BT_ARRAY(struct bt_process_map) maps; /* by rising address */
    bt_buffer text;                       /* what their paths point into */
};

void bt_process_maps_deinit(struct bt_process_maps *maps);
#define BT_AUTO_PROCESS_MAPS BT_CLEANUP(bt_process_maps_deinit) struct bt_process_maps

/* `maps` starts as zeros. */
bool bt_process_maps_read(pid_t pid, struct bt_process_maps *maps, struct bt_error *error);

/* The same from lines that are in `maps->text` already. Others than the kernel's are left out. */
void bt_process_maps_parse(pid_t pid, struct bt_process_maps *maps);
