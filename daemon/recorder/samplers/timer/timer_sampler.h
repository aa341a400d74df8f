/* The monitor's half of the timer sampler. The agent sends the samples. All else that perf would
 * tell comes from polling /proc: threads, their states, child processes and mappings. */
#pragma once

#include "daemon/recorder/agent/agent_session.h"

/* Makes itself the recording's sampler, and warns of what it cannot give. */
struct bt_timer_sampler *bt_timer_sampler_create(struct bt_recording *recording);
/* NULL is ignored. */
void bt_timer_sampler_destroy(struct bt_timer_sampler *timer);

/* An agent has offered its first ring: after a fork, or an exec. */
void bt_timer_meet_process(struct bt_timer_sampler *timer, const struct bt_agent_offer *offer,
                           struct bt_agent_ring *ring, int64_t now);

/* The process has ended, or made an exec. */
void bt_timer_lose_agent(struct bt_timer_sampler *timer, pid_t pid);

/* For a BT_WIRE_THREAD record. NULL when the process is no longer known. */
struct bt_live_thread *bt_timer_meet_thread(struct bt_timer_sampler *timer, pid_t pid, pid_t tid,
                                            const struct bt_agent_record *record);

/* Before a process's records are read: catches up with what it has loaded. */
void bt_timer_check_mappings(struct bt_timer_sampler *timer, const struct bt_agent_process *process,
                             int64_t now);

/* A sample, a frame or a thread's end. `thread` is NULL when it is not known. */
void bt_timer_take(struct bt_timer_sampler *timer, struct bt_agent_stream *stream,
                   struct bt_live_thread *thread, const struct bt_agent_record *record);

/* Polls if that is due, or `is_urgent`. Returns when it is due next. */
int64_t bt_timer_poll(struct bt_timer_sampler *timer, int64_t now, bool is_urgent);
