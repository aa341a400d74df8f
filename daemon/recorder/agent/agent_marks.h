/* From a stream's records to frames, counters and marks in the recording's ring. */
#pragma once

#include "daemon/recorder/agent/agent_session.h"

void bt_marks_take_text(struct bt_agent_stream *stream, const struct bt_agent_record *record);

/* The first gathers a counter's reading, and the second adds all that were gathered. */
void bt_marks_take_reading(struct bt_agent_stream *stream, const struct bt_agent_record *record);
void bt_marks_add_readings(struct bt_agent_process *process);

/* Also names the recording after a process that begins to present, and triggers on a slow frame. */
void bt_marks_take_frame(struct bt_agent_stream *stream, const struct bt_agent_record *record);

/* Adds the frame in progress, if there is one, as unfinished. */
void bt_marks_add_open_frame(const struct bt_agent_process *process, struct bt_chunk *chunk,
                             int64_t now);

/* Tells viewers of the frame in progress, and triggers on one that does not end. */
void bt_marks_check_open_frame(struct bt_agent_process *process, int64_t now);
