/* The targets that this analyzer has paired with, and the key that each must show.
 * Safe from any thread and beside other processes. */
#pragma once

#include "common/base/array.h"

#include <stdint.h>

struct bt_known_target {
    char *address; /* as bt_client_target gives it */
    char *name;    /* what the target called itself: "user@host" */
    uint8_t fingerprint[32];
    int64_t paired; /* ns since 1970 */
    int64_t last_used;
};

typedef BT_ARRAY(struct bt_known_target) bt_known_targets;

void bt_known_targets_deinit(bt_known_targets *targets);

/* Appends them, the last used first. */
bool bt_known_targets_load(bt_known_targets *targets, struct bt_error *error);

/* Adds a target, or replaces the one at its address. */
bool bt_known_targets_put(const struct bt_known_target *target, struct bt_error *error);

/* Stops trusting a key, at every address. */
bool bt_known_targets_forget(const uint8_t fingerprint[32], struct bt_error *error);
