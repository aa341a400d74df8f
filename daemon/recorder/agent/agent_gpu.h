/* Hands a process's records of --gpu to its queues (gpu/queue.h). */
#pragma once

#include "daemon/recorder/gpu/queue.h"

struct bt_agent_process;
struct bt_agent_session;
struct bt_agent_stream;

typedef BT_ARRAY(struct bt_gpu_queue) bt_gpu_queues;

void bt_gpu_take(struct bt_agent_stream *stream, const struct bt_agent_record *record);

/* When all of the process's rings have been read up to `now`. */
void bt_gpu_settle(struct bt_agent_process *process, int64_t now);

/* Tells the recording what a capture should wait for. */
void bt_gpu_note_awaited(struct bt_agent_session *session, int64_t now);

void bt_gpu_add_open(struct bt_agent_session *session, struct bt_chunk *tail);

/* The process has gone. */
void bt_gpu_end(struct bt_agent_process *process);
void bt_gpu_deinit(struct bt_agent_process *process);
