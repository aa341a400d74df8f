/* Plans of the sample libraries. */
#pragma once

#include "common/code/plan.h"
#include "tests/unit/unit.h"

#define AUTO_PLAN BT_CLEANUP(bt_plan_deinit) struct bt_plan

/* As the monitor gets it from its helper. */
static inline struct bt_plan plan_of(const char *path, const char *text)
{
    struct bt_error error;
    BT_AUTO_IMAGE *image = bt_image_open(path, &error);
    assert_non_null(image);
    AUTO_PLAN made = {0};
    bt_plan_make(image, &(bt_texts){.items = (char **)&text, .count = 1}, &made);
    BT_AUTO_BUFFER message = {0};
    bt_plan_write(&made, &message);
    struct bt_plan plan = {0};
    assert_false(bt_plan_read(message.items, message.count - 1, &plan));
    assert_true(bt_plan_read(message.items, message.count, &plan));
    return plan;
}
