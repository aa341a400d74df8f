/* Says why a thread runs without being sampled. A cause is stated only on evidence, and one that
 * may yet prove wrong is held back: a large program runs for a good while before its agent starts.
 */
#pragma once

#include "daemon/agent/wire.h"
#include "daemon/recorder/tracking/recording.h"
#include "daemon/sources/scheduling.h"

/* One thread's. All zeros is ready. */
struct bt_silence {
    bool is_known_to_agent;
    enum bt_wire_obstacle obstacle; /* as the agent told it */
    int64_t since;                  /* its CPU time at its last sample */
    int64_t judged_after;           /* how long it had been silent at the last look */
    char *subject;      /* the names of the process and the thread, for which one warning will do */
    char *suspicion;    /* a warning that is held back */
    bool outlasts_exec; /* that warning could not be about an exec in progress */
};

void bt_silence_deinit(struct bt_silence *silence);

/* The agent has spoken of the thread, which has run for `cpu_time`. */
void bt_silence_break(struct bt_silence *silence, int64_t cpu_time);
/* The thread's agent has gone with an exec. */
void bt_silence_restart(struct bt_silence *silence, int64_t cpu_time);

/* For each poll that finds that the thread has run. `agent` is the header of its process's ring of
 * samples, or NULL. */
void bt_silence_judge(struct bt_silence *silence, struct bt_recording *recording,
                      const struct bt_live_thread *thread, const struct bt_wire_header *agent,
                      const struct bt_task_status *status, int64_t cpu_time);

/* Gives the warning that was held back: at the thread's end, and for a capture. */
void bt_silence_conclude(struct bt_silence *silence, struct bt_recording *recording);

/* Warns at once if the held process is about to run a static program, which may end before the
 * first poll. */
void bt_silence_foresee(struct bt_recording *recording);
