/* What a GPU's driver says of one open device, in /proc/PID/fdinfo/FD. The form is that of the
 * kernel's Documentation/gpu/drm-usage-stats.rst. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BT_DRM_MOST_ENGINES 16
#define BT_DRM_NAME_SIZE 32

/* A class of engines. Its counts are this client's so far, and may step back for a while. */
struct bt_drm_engine {
    char name[BT_DRM_NAME_SIZE];
    uint64_t capacity; /* how many engines the class has; at least 1 */
    uint64_t busy_time;
    uint64_t busy_cycles;
    uint64_t total_cycles; /* of one engine, busy or not */
    uint64_t highest_frequency;
    bool has_time;
};

struct bt_drm_client {
    char driver[BT_DRM_NAME_SIZE];
    char device[BT_DRM_NAME_SIZE]; /* its PCI address; "" for another bus, where ids are global */
    uint64_t id;                   /* shared by duplicated and inherited descriptors; may be 0 */
    size_t engine_count;
    struct bt_drm_engine engines[BT_DRM_MOST_ENGINES];
    bool has_memory;
    double memory;      /* bytes that are resident, or allocated where only that is told */
    double card_memory; /* the part of it that is in the card's own memory */
};

/* False when the text is not a DRM client's. Lines that make no sense are passed over. */
bool bt_drm_client_parse(const char *text, struct bt_drm_client *client);
