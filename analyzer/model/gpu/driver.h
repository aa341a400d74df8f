/* What a process's threads do in its GL or Vulkan driver. */
#pragma once

#include "analyzer/model/gpu/frames.h"
#include "analyzer/model/stretches.h"

/* For the frames of one process. Adds to `working` the times at which a thread that the driver
 * started ran or was ready to, and to `blocked` those at which a thread that presents was blocked
 * in the driver. */
void bt_driver_list_times(bt_stretches *working, bt_stretches *blocked, const bt_gpu_frames *frames,
                          const struct bt_capture *capture);
