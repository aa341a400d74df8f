/* The monitor's half of the timer sampler. The agent sends the samples. All else that perf would
 * tell comes from polling /proc: threads, their states, child processes and mappings. */
#pragma once

#include "daemon/recorder/agent/agent_session.h"

/* Makes itself the recording's sampler, and warns of what it cannot give. */
struct bt_timer_sampler *bt_timer_sampler_create(struct bt_recording *recording);
/* NULL is ignored. */
void bt_timer_sampler_destroy(struct bt_timer_sampler *timer);

/* An agent has handed over its ring of samples: after a fork, or an exec. */
void bt_timer_meet_process(struct bt_timer_sampler *timer, struct bt_agent_stream *samples,
                           int64_t now);

/* That ring's process has ended, or made an exec. */
void bt_timer_lose_agent(struct bt_timer_sampler *timer, const struct bt_agent_stream *samples);

/* The thread that an agent speaks of at `time`. NULL when the process is no longer known. */
struct bt_live_thread *bt_timer_meet_thread(struct bt_timer_sampler *timer, pid_t pid, pid_t tid,
                                            const struct bt_wire_thread *told, int64_t time);

/* Before a process's records are read: catches up with what it has loaded. */
void bt_timer_check_mappings(struct bt_timer_sampler *timer, pid_t pid, int64_t now);

/* A record from a ring of samples. */
void bt_timer_take(struct bt_timer_sampler *timer, struct bt_agent_stream *samples,
                   const struct bt_agent_record *record);

/* The thread, which may be NULL, was running at `time`, and had run for `cpu_time` unless that is
 * 0.
 */
void bt_timer_sight(struct bt_timer_sampler *timer, const struct bt_live_thread *thread,
                    int64_t time, int64_t cpu_time);

/* Polls if that is due, or `is_urgent`. Returns when it is due next. */
int64_t bt_timer_poll(struct bt_timer_sampler *timer, int64_t now, bool is_urgent);

/* The agent has timed a wait of the thread's. */
void bt_timer_note_sleep(struct bt_timer_sampler *timer, const struct bt_live_thread *thread,
                         struct bt_range range);
