/* The values of a zone that is still open. They become its arguments when it ends. */
#pragma once

#include "daemon/recorder/ring/chunk.h"
#include "daemon/sources/agent_records.h"

#define BT_MOST_VALUES 16               /* of one zone */
#define BT_MOST_VALUE_BYTES (16U << 20) /* of all open zones of a recording */

struct bt_agent_session;

struct bt_zone_value {
    char *key;
    enum bt_argument_type type;
    int64_t integer;
    char *text; /* NULL for an integer */
};

/* From a BT_WIRE_TASK. Several numbers become one text. */
struct bt_zone_value bt_value_of(const char *key, const struct bt_agent_record *record);
void bt_value_deinit(struct bt_zone_value *value);

/* The list of arguments `previous`, and this one. */
uint32_t bt_value_add_to(const struct bt_zone_value *value, struct bt_capture *capture,
                         uint32_t previous);

/* NULL while there are none. */
struct bt_values;

/* Takes the value, in place of one with its key. Past a limit it is dropped, with a warning. */
void bt_values_set(struct bt_agent_session *session, struct bt_values **values,
                   struct bt_zone_value value);

/* As a list of the chunk's arguments. */
uint32_t bt_values_add_to(struct bt_agent_session *session, const struct bt_values *values,
                          struct bt_chunk *chunk);

/* Leaves NULL. */
void bt_values_destroy(struct bt_agent_session *session, struct bt_values **values);

/* Warns, in the captures that reach back to now, of something that was past a limit. */
void bt_zones_warn_of_limit(struct bt_agent_session *session, const char *subject,
                            const char *sentence);
