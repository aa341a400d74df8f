/* The agent's records of --gpu, checked. For agent_records.c. */
#pragma once

#include "common/base/cursor.h"
#include "daemon/sources/agent_records.h"

bool bt_parse_submit(struct bt_cursor *payload, struct bt_agent_record *record);
bool bt_parse_timestamps(struct bt_cursor *payload, struct bt_agent_record *record);
