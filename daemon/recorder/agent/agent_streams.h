/* Reads the rings of one process, and gives each record to the module for its kind. */
#pragma once

#include "daemon/recorder/agent/agent_session.h"

/* As bt_agent_session_read does for all. Brings the session's `next_read` forward. */
bool bt_agent_process_read(struct bt_agent_process *process, struct bt_agent_batch *batch,
                           int64_t now, int64_t deadline);

/* Ends the open zones as unfinished. Further records are nobody's until a thread begins. */
void bt_agent_stream_end_thread(struct bt_agent_stream *stream, int64_t time);
