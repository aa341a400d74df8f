/* Hands each BT_WIRE_TASK to what it is about, and turns those that stand alone into marks. */
#pragma once

#include "daemon/sources/agent_records.h"

struct bt_agent_stream;

void bt_tasks_take(struct bt_agent_stream *stream, const struct bt_agent_record *record);
