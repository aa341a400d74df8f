/* Plans for the drain, which may not wait for them: a thread has the helper make each, and they are
 * kept by image. Only the drain calls these. */
#pragma once

#include "common/code/plan.h"

struct bt_image_plan {
    struct bt_plan plan;
    char *binary;  /* the file's name */
    char *failure; /* why the plan is empty; NULL when it is whole */
};

struct bt_planner;

/* For these texts, which it copies. The thread starts with the first question. */
struct bt_planner *bt_planner_create(const bt_texts *requests) BT_RETURNS_NONNULL;
/* Does not wait for the helper. NULL is ignored. */
void bt_planner_destroy(struct bt_planner *planner);

/* NULL while it is being made: ask again. The plan holds until the planner is trimmed. */
const struct bt_image_plan *bt_planner_plan(struct bt_planner *planner, struct bt_image *image);

/* Forgets the plans if there are many. */
void bt_planner_trim(struct bt_planner *planner);
