/* Whether each thread runs, is preempted or is blocked. A span enters the ring when it ends. */
#pragma once

#include "daemon/recorder/tracking/recording.h"

/* Ends the span in progress and begins another. */
void bt_enter_state(struct bt_recording *recording, struct bt_live_thread *thread,
                    enum bt_state state, int cpu, int64_t time);

/* Ends the span in progress as unfinished; what follows is unknown. */
void bt_abandon_state(struct bt_recording *recording, struct bt_live_thread *thread, int64_t time);

/* Acts on `seen_awake_at`, once all switches up to `now` are known and the thread had none. */
void bt_confirm_waking(struct bt_recording *recording, struct bt_live_thread *thread, int64_t now);

/* Adds every span in progress to `chunk` as unfinished, and leaves them in progress. */
void bt_add_open_states(struct bt_recording *recording, struct bt_chunk *chunk, int64_t now);

/* How long the threads have been preempted in all, from the start until `now`. */
int64_t bt_preempted_time(const struct bt_recording *recording, int64_t now);

/* Gives the thread's wait a stack. It is dropped if the wait turns out to have ended before
 * `read_at`, since it may then have been read from a running thread. */
void bt_set_wait_stack(struct bt_live_thread *thread, const struct bt_unwound *unwound,
                       int64_t read_at);
void bt_forget_wait_stack(struct bt_live_thread *thread);

/* Gives a stack to the blocked spans of a wait that has ended, whether they have ended or not. */
void bt_tell_wait_stack(struct bt_recording *recording, struct bt_live_thread *thread,
                        struct bt_range range, const struct bt_unwound *unwound);
/* Those of the waits that ended up to `time`. */
void bt_forget_told_stacks(struct bt_live_thread *thread, int64_t time);

/* Adds the mark of a wait, with the time, duration and value of `span`. */
void bt_mark_wait(struct bt_chunk *chunk, const struct bt_live_thread *thread,
                  const struct bt_awaited *awaited, uint32_t track_flags,
                  const struct bt_event *span);
