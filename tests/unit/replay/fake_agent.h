/* The agent in the fake machine's programs. It writes real words into real rings, and offers those
 * to the recorder. A record that finds its ring full is counted as lost. */
#pragma once

#include "daemon/agent/wire.h"
#include "tests/unit/replay/fake_machine.h"

#define FAKE_TIMER_PERIOD (4 * BT_MILLISECOND)

/* Whether programs sample themselves from their next exec on. */
extern bool fake_agent_samples;

void fake_agent_reset(struct bt_system *system);
/* Whether a ring waits to be taken, which would wake the drain. */
bool fake_agent_has_offer(void);

/* What a program calls, on its first thread. */
void fake_frame(pid_t pid);
void fake_enter_zone(pid_t pid, const char *name);
void fake_leave_zone(pid_t pid);
void fake_mark(pid_t pid, const char *text);
/* Any record of a ring of marks that has a payload. */
void fake_record(pid_t pid, enum bt_wire_type type, const void *payload, size_t size);
void fake_ask_for_capture(pid_t pid);
/* With a text as its value. One thread besides the first may tell these, in a ring of its own. */
void fake_task(pid_t tid, int64_t time, enum bt_wire_task_action action, uint64_t id,
               const char *name, const char *text);
/* It ends now. With a `pc`, it has a stack. */
void fake_wait(pid_t pid, struct bt_wire_wait wait);
void fake_hold(pid_t pid, struct bt_wire_hold hold);
/* Its event loop's wait ends, or begins. */
void fake_loop_resume(pid_t pid);
void fake_loop_pause(pid_t pid);

/* For fake_machine.c. A process begins with a fork or an exec. */
void fake_agent_begin(const struct fake_thread *thread);
void fake_agent_exit(const struct fake_thread *thread);
void fake_agent_tick(const struct fake_thread *thread, int64_t duration);
