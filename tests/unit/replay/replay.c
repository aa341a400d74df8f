#include "tests/unit/replay/replay.h"

#include "common/capture/reader.h"
#include "daemon/store/store.h"
#include "tests/unit/replay/fake_agent.h"
#include "tests/unit/replay/fake_perf.h"
#include "tests/unit/replay/fake_proc.h"

#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <unistd.h>

struct replay replay;

static struct {
    uv_loop_t loop;
    struct bt_store *store;
    sem_t drain_waits, drain_may_go;
    int epoll;
    int64_t next_pass;
} own;

/* On the drain. */
static bool wait_for_test(int epoll, int64_t until)
{
    replay.drain_time = bt_clock_read(CLOCK_THREAD_CPUTIME_ID);
    own.epoll = epoll;
    own.next_pass = until;
    sem_post(&own.drain_waits);
    TEMP_FAILURE_RETRY(sem_wait(&own.drain_may_go));
    replay.wake_ups++;
    bool has_rung = fake_perf_is_readable();
    fake_perf_poll();
    return epoll_wait(epoll, (struct epoll_event[16]){0}, 16, 0) || has_rung ||
           fake_agent_has_offer();
}

static bool pass_if_due(void)
{
    bool is_woken = fake_agent_has_offer() || fake_perf_is_readable() ||
                    poll(&(struct pollfd){own.epoll, POLLIN, 0}, 1, 0) > 0;
    if (!is_woken && own.next_pass > fake.now)
        return false;
    fake_proc_write();
    sem_post(&own.drain_may_go);
    TEMP_FAILURE_RETRY(sem_wait(&own.drain_waits));
    return true;
}

void replay_until(int64_t milliseconds)
{
    pass_if_due();
    while (fake.now < AT(milliseconds)) {
        fake_tick(MS - fake.now % MS);
        pass_if_due();
    }
}

void replay_step(void)
{
    if (!pass_if_due())
        uv_run(&own.loop, UV_RUN_ONCE);
}

static void on_saved(void *context, const struct bt_saved *saved)
{
    (void)context;
    assert_true(replay.save_count < BT_COUNT_OF(replay.saves));
    struct replay_save *save = &replay.saves[replay.save_count++];
    *save = (struct replay_save){saved->pid, .trigger = saved->trigger, .moment = saved->moment};
    if (saved->error) {
        save->error = *saved->error;
        return;
    }
    save->path = *saved->name == '/' ? bt_copy_text(saved->name)
                                     : bt_format("%s/%s", bt_store_folder(own.store), saved->name);
    BT_AUTO_BUFFER file = {0};
    assert_true(bt_file_read(save->path, UINT32_MAX, &file, &save->error));
    save->capture = bt_capture_parse(&file, NULL, &save->error);
    assert_non_null(save->capture);
}

static void on_finished(void *context, const struct bt_recording_status *status)
{
    (void)context, (void)status;
    replay.finished++;
}

static void on_reported(void *context, struct bt_live_report *report)
{
    (void)context;
    bt_array_push(&replay.reports, report);
}

int replay_set_up(void **state)
{
    struct bt_error error;
    replay = (struct replay){.folder = "/tmp/backtrail-test-XXXXXX"};
    assert_non_null(mkdtemp(replay.folder));
    setenv("HOME", replay.folder, true);
    bt_recording_options_init(&replay.options);
    assert_true(bt_recording_options_set(&replay.options, "sampler", *state, &error));
    fake_reset(replay.folder, &replay.system);
    fake_agent_samples = replay.options.sampler == BT_SAMPLER_TIMER;
    replay.system.wait = wait_for_test;
    bt_system = &replay.system;

    BT_AUTO_FREE char *captures = bt_format("%s/captures", replay.folder);
    BT_AUTO_FREE char *catalog = bt_format("%s/catalog.mdb", replay.folder);
    own.store = bt_store_open(&(struct bt_store_options){captures, catalog, 0}, &error);
    uv_loop_init(&own.loop);
    sem_init(&own.drain_waits, 0, 0);
    sem_init(&own.drain_may_go, 0, 0);
    struct bt_recorder_listener listener = {on_saved, on_finished, on_reported, NULL};
    replay.recorder = bt_recorder_create(&own.loop, own.store, &listener, &error);
    assert_non_null(replay.recorder);
    TEMP_FAILURE_RETRY(sem_wait(&own.drain_waits));
    return 0;
}

int replay_tear_down(void **state)
{
    (void)state;
    bt_recorder_close(replay.recorder);
    sem_post(&own.drain_may_go);
    uv_run(&own.loop, UV_RUN_DEFAULT);
    bt_store_close(own.store);
    for (size_t i = 0; i < replay.save_count; i++) {
        bt_capture_destroy(replay.saves[i].capture);
        free(replay.saves[i].path);
    }
    bt_array_for_each(report, &replay.reports)
        bt_live_report_destroy(*report);
    bt_array_deinit(&replay.reports);
    bt_recording_options_deinit(&replay.options);
    fake_remove_folder(replay.folder);
    return uv_loop_close(&own.loop);
}

void replay_note_saves(void *context, const struct bt_saved *results, size_t count)
{
    (void)results;
    *(struct replay_answer *)context = (struct replay_answer){true, .saves = count};
}

void replay_note_start(void *context, const struct bt_recording_status *status,
                       const bt_texts *notes, const struct bt_error *error)
{
    (void)status, (void)notes;
    *(struct replay_answer *)context =
        (struct replay_answer){true, .error = error ? *error : (struct bt_error){0}};
}

struct replay_answer replay_start(struct bt_recording_request request)
{
    struct replay_answer answer = {0};
    request.options = &replay.options;
    assert_true(
        bt_recorder_start(replay.recorder, &request, replay_note_start, &answer, &answer.error));
    REPLAY_AWAIT(answer.is_given);
    return answer;
}

pid_t replay_run(const char *name, const char *output_path)
{
    pid_t pid = fake_spawn("backtrail");
    const bt_texts arguments = {(char *[]){(char *)name}, 1, 1};
    struct replay_answer answer = replay_start(
        (struct bt_recording_request){pid, true, &arguments, .output_path = output_path});
    assert_string_equal(answer.error.message, "");
    fake_exec(pid, name);
    return pid;
}

const struct bt_capture *replay_trigger(pid_t pid)
{
    struct replay_answer answer = {0};
    bt_recorder_trigger(replay.recorder, pid, "rpc", replay_note_saves, &answer);
    REPLAY_AWAIT(answer.is_given);
    assert_int_equal(answer.saves, 1);
    return replay.saves[replay.save_count - 1].capture;
}

size_t replay_report_ending(pid_t pid, int wait_status)
{
    struct replay_answer answer = {0};
    bt_recorder_program_ended(replay.recorder, pid, wait_status, replay_note_saves, &answer);
    REPLAY_AWAIT(answer.is_given);
    return answer.saves;
}

struct bt_recording_status replay_status(pid_t pid)
{
    struct bt_recording_status found = {0};
    bt_recording_statuses statuses = {0};
    bt_recorder_list(replay.recorder, &statuses);
    bt_array_for_each(status, &statuses)
        found = status->pid == pid ? *status : found;
    bt_array_deinit(&statuses);
    return found;
}

/* ---- Looking at a capture ---- */

void replay_free_events(bt_events *events)
{
    bt_array_deinit(events);
}

bt_events events_of(const struct bt_capture *capture, enum bt_track_kind kind, pid_t tid)
{
    bt_events events = {0};
    bt_array_reserve(&events, 1);
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        if (track->kind != kind || bt_thread_at(capture, track->thread)->tid != tid)
            continue;
        BT_AUTO_SCAN scan = bt_scan_track(capture, id, BT_ALL_TIME);
        for (const struct bt_event *event; (event = bt_scan_next(&scan));)
            bt_array_push(&events, *event);
    }
    return events;
}

bt_events marks_of(const struct bt_capture *capture, enum bt_mark mark)
{
    bt_events events = events_of(capture, BT_TRACK_MARKS, 0);
    size_t kept = 0;
    bt_array_for_each(event, &events) {
        if (event->mark == mark)
            events.items[kept++] = *event;
    }
    events.count = kept;
    return events;
}

const struct bt_thread *thread_of(const struct bt_capture *capture, pid_t tid)
{
    uint32_t id = bt_row_count(capture, BT_TABLE_THREADS);
    while (--id && bt_thread_at(capture, id)->tid != tid)
        continue;
    assert_int_not_equal(id, 0);
    return bt_thread_at(capture, id);
}

const char *leaf_of(const struct bt_capture *capture, uint32_t stack)
{
    const struct bt_location *leaf = bt_location_at(capture, bt_stack_at(capture, stack)->location);
    return bt_string_at(capture, bt_function_at(capture, leaf->function)->name);
}

int64_t time_in(const struct bt_capture *capture, pid_t tid, const char *function)
{
    double total = 0;
    AUTO_EVENTS samples = events_of(capture, BT_TRACK_SAMPLES, tid);
    bt_array_for_each(sample, &samples)
        total += strcmp(leaf_of(capture, sample->stack), function) == 0 ? sample->value : 0;
    return (int64_t)(total + MS / 2.0) / MS;
}

bool has_warning(const struct bt_capture *capture, const char *part)
{
    bool is_found = false;
    bt_array_for_each(warning, &capture->info.warnings)
        is_found |= strstr(*warning, part) != NULL;
    return is_found;
}
