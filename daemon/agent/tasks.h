/* Values, async zones and flows: version 2 of backtrail.h. The agent only passes them on; the
 * monitor finds what belongs together. */
#pragma once

#include "daemon/agent/marker.h"

/* A text, or one or more numbers of a word each. */
struct bt_given_value {
    enum bt_wire_value_type type;
    const void *bytes;
    size_t size; /* of a text, the most that may be read */
};

#define BT_GIVEN_TEXT(text) ((struct bt_given_value){BT_VALUE_TEXT, (text), SIZE_MAX})
#define BT_NO_VALUE BT_GIVEN_TEXT(NULL)

/* `name`, which is copied, may be NULL when the action has none. */
void bt_task_write(struct bt_marker *marker, enum bt_wire_task_action action, uint64_t id,
                   const char *name, struct bt_given_value value);

/* The same for a caller that holds no marker. */
void bt_task_tell(enum bt_wire_task_action action, uint64_t id, const char *name,
                  struct bt_given_value value);

/* Gives a value to the open zone at that depth. At the marker's own depth it becomes a mark. */
void bt_task_write_value(struct bt_marker *marker, uint32_t depth, const char *key,
                         struct bt_given_value value);

extern BT_EXPORT const struct backtrail_api_1 backtrail_agent_1;
extern BT_EXPORT const struct backtrail_api_2 backtrail_agent_2;
