/* What `backtrail doctor` finds out. Each check tries the ability itself, and changes nothing. */
#pragma once

#include "common/base/error.h"

struct bt_check_result {
    bool applies; /* true to begin with; false leaves the row out */
    bool works;
    char detail[512];    /* what is there; or what is missing, and what happens instead */
    const char *unlock;  /* a command to type, or NULL */
    const char *exposes; /* what that command allows besides, or NULL */
};

struct bt_check {
    const char *name; /* in JSON, and so fixed */
    const char *title;
    void (*run)(struct bt_check_result *result);
};

/* Each ends with a NULL name. */
extern const struct bt_check bt_kernel_checks[], bt_desktop_checks[], bt_setup_checks[];

void bt_check_conclude(struct bt_check_result *result, bool works, const char *format, ...)
    BT_PRINTF(3, 4);
