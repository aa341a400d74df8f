/* A process's async zones, which any of its threads may begin, describe and end.
 *
 * Each thread has a ring of its own, and the rings are read one after the other. So their records
 * are gathered, and take effect in order of time, as far as every ring has been read. A zone goes
 * into the recording when it ends, on the first lane that was free for all its life. The lanes are
 * tracks of an owner that is no thread, since no thread's samples or states explain such a zone.
 */
#pragma once

#include "daemon/recorder/agent/agent_values.h"

#define BT_MOST_ASYNC_ZONES 4096 /* open at one time */

struct bt_agent_process;
struct bt_agent_stream;
/* NULL in a process that has had none. */
struct bt_async_zones;

/* A BT_WIRE_TASK with one of the three actions. */
void bt_async_take(struct bt_agent_stream *stream, const struct bt_agent_record *record);

/* Whether so many of its records wait for the other rings that it must not be read on. */
bool bt_async_is_ahead(const struct bt_agent_stream *stream);

/* Every ring of the process has been read up to this time. */
void bt_async_advance(struct bt_agent_process *process, int64_t until);

/* Adds the open zones to `tail` as unfinished, and leaves them open. */
void bt_async_add_open(struct bt_agent_process *process, struct bt_chunk *tail, int64_t now);

/* Triggers on a zone that does not end. */
void bt_async_check_open(struct bt_agent_process *process, int64_t now);

/* The process has ended, and its open zones end as unfinished. */
void bt_async_abandon(struct bt_agent_process *process, int64_t time);

void bt_async_destroy(struct bt_agent_process *process);
