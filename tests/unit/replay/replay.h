/* Runs the whole recorder, with its threads and its store, on the fake machine.
 *
 * The drain makes a pass only when the test lets it, and the test waits meanwhile. So the same
 * input gives the same capture, however busy the real machine is. Times are ms since the start.
 */
#pragma once

#include "common/capture/scan.h"
#include "daemon/recorder/live/report.h"
#include "daemon/recorder/recorder.h"
#include "tests/unit/replay/fake_machine.h"
#include "tests/unit/unit.h"

#define MS BT_MILLISECOND
#define AT(milliseconds) (FAKE_START + (milliseconds)*MS)

/* What the listener has been told of a save. */
struct replay_save {
    pid_t pid;
    const char *trigger;
    char *path;                 /* NULL after a failure */
    struct bt_capture *capture; /* read back from there */
    struct bt_error error;
    int64_t moment;
};

struct replay {
    char folder[64];
    struct bt_system system;
    struct bt_recorder *recorder;
    struct bt_recording_options options; /* for the next start; with the test's sampler */

    struct replay_save saves[16];
    size_t save_count;
    size_t finished;
    size_t wake_ups;    /* the drain's, as is the next */
    int64_t drain_time; /* on the real CPU */
    BT_ARRAY(struct bt_live_report *) reports;
};

extern struct replay replay;

int replay_set_up(void **state);
int replay_tear_down(void **state);

/* A row for cmocka; and one for each sampler. */
#define REPLAY_TEST(test, sampler)                                                                 \
    {                                                                                              \
#test " (" #sampler ")", test, replay_set_up, replay_tear_down, #sampler                   \
    }

#define REPLAY_TESTS(test) REPLAY_TEST(test, perf), REPLAY_TEST(test, timer)

/* Moves the clock a millisecond at a time, with the passes that the drain asks for. */
void replay_until(int64_t milliseconds);

/* Lets the loop, the drain and the writers work, while the clock stands still. */
void replay_step(void);
#define REPLAY_AWAIT(condition)                                                                    \
    while (!(condition))                                                                           \
    replay_step()

/* What has become of a request. Pass one as the context of these two. */
struct replay_answer {
    bool is_given;
    size_t saves;
    struct bt_error error;
};

bt_saves_done replay_note_saves;
bt_start_done replay_note_start;

/* These wait for their answers. */
struct replay_answer replay_start(struct bt_recording_request request);
/* As `backtrail run` does; or with a path, `record`. */
pid_t replay_run(const char *name, const char *output_path);
const struct bt_capture *replay_trigger(pid_t pid);
/* Returns how many saves the answer had. */
size_t replay_report_ending(pid_t pid, int wait_status);

/* With a pid of 0 when there is no such recording. */
struct bt_recording_status replay_status(pid_t pid);

/* ---- Looking at a capture ---- */

#define AUTO_EVENTS BT_CLEANUP(replay_free_events) bt_events
void replay_free_events(bt_events *events);

/* Those of one thread; with 0, of none. */
bt_events events_of(const struct bt_capture *capture, enum bt_track_kind kind, pid_t tid);
/* The marks of one kind that concern the whole capture. */
bt_events marks_of(const struct bt_capture *capture, enum bt_mark mark);
const struct bt_thread *thread_of(const struct bt_capture *capture, pid_t tid);
const char *leaf_of(const struct bt_capture *capture, uint32_t stack);
/* The weight of a thread's samples in that function, in ms. */
int64_t time_in(const struct bt_capture *capture, pid_t tid, const char *function);
bool has_warning(const struct bt_capture *capture, const char *part);

#define assert_near(value, expected, margin)                                                       \
    assert_in_range((value), (expected) - (margin), (expected) + (margin))
