/* From the agent's records of --gpu to spans: their nesting, lateness and losses. */
#include "daemon/agent/gpu/wire.h"
#include "daemon/names/names.h"
#include "tests/unit/replay/fake_agent.h"
#include "tests/unit/replay/replay.h"

/* A tick is a microsecond, and the GPU's clock began 7 s before the test. */
#define TICKS(milliseconds) (7000000 + (uint64_t)(milliseconds)*1000)

static pid_t run_game(void)
{
    replay.options.gpu = true;
    return replay_run("game", NULL);
}

/* Each letter of `labels` begins one of that name, and a dot ends one. A capital was open before,
 * and a question mark begins one without a timestamp. */
static void submit(pid_t pid, uint32_t serial, const char *labels)
{
    struct {
        struct bt_wire_submit heading;
        uint64_t words[32];
    } record = {.heading = {{1000, 1, .bits = 64, .work = BT_WORK_GRAPHICS}, .serial = serial}};
    size_t count = 0;
    for (const char *letter = labels; *letter; letter++) {
        bool is_open = *letter >= 'A' && *letter <= 'Z';
        struct bt_wire_label label = {*letter == '.' ? BT_LABEL_END
                                      : is_open      ? BT_LABEL_OPEN
                                                     : BT_LABEL_BEGIN,
                                      !is_open && *letter != '?', .length = *letter != '.'};
        memcpy(&record.words[count++], &label, sizeof label);
        if (label.length)
            memcpy(&record.words[count++], letter, 1);
    }
    fake_record(pid, BT_WIRE_SUBMIT, &record, sizeof record.heading + count * sizeof(uint64_t));
}

/* The times are the start, the end and the labels', and end with 0. */
static void finish(pid_t pid, uint32_t serial, const int64_t *times)
{
    struct {
        struct bt_wire_timestamps heading;
        uint64_t ticks[16];
    } record = {.heading = {1, serial, 1, 1, TICKS((fake.now - FAKE_START) / MS)}};
    size_t count = 0;
    for (; times[count]; count++)
        record.ticks[count] = TICKS(times[count]);
    fake_record(pid, BT_WIRE_TIMESTAMPS, &record, sizeof record.heading + count * sizeof(uint64_t));
}

static bt_events events_of_queue(const struct bt_capture *capture, enum bt_track_kind kind)
{
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_THREADS); id++)
        if (bt_thread_at(capture, id)->kind == BT_OWNER_GPU_QUEUE)
            return events_of(capture, kind, (pid_t)bt_thread_at(capture, id)->tid);
    return (bt_events){0};
}

static int64_t in_milliseconds(int64_t time)
{
    return (time - FAKE_START + MS / 2) / MS;
}

/* Track by track, each as `parent/name from-to`. */
static void assert_spans(const struct bt_capture *capture, const char *expected)
{
    AUTO_EVENTS spans = events_of_queue(capture, BT_TRACK_SPANS);
    bt_buffer shown = {0};
    bt_array_for_each(span, &spans) {
        uint32_t parent = bt_stack_at(capture, span->stack)->parent;
        bt_buffer_add_format(&shown, "%.1s/%.1s %d-%d ", parent ? leaf_of(capture, parent) : "",
                             leaf_of(capture, span->stack), (int)in_milliseconds(span->time),
                             (int)in_milliseconds(bt_event_end(span)));
    }
    BT_AUTO_FREE char *text = bt_buffer_take_text(&shown);
    assert_string_equal(text, expected);
}

UNIT_TEST(labels_nest_and_are_cut_where_submissions_end)
{
    pid_t game = run_game();
    replay_until(10);
    submit(game, 1, "ab.c");
    submit(game, 2, "AC.?d..");
    replay_until(100);
    finish(game, 1, (int64_t[]){20, 30, 21, 22, 24, 27, 0});
    finish(game, 2, (int64_t[]){40, 50, 42, 44, 46, 48, 0});
    replay_until(140);
    const struct bt_capture *capture = replay_trigger(game);
    assert_spans(capture, "/s 20-30 /s 40-50 s/a 21-30 s/A 40-50 a/b 22-24 a/c 27-30 A/C 40-42 "
                          "A/d 44-46 ");
    assert_true(has_warning(capture, "labels are not shown"));
    assert_false(has_warning(capture, "could not be timed"));

    AUTO_EVENTS spans = events_of_queue(capture, BT_TRACK_SPANS);
    AUTO_EVENTS calls = events_of(capture, BT_TRACK_MARKS, game);
    assert_int_equal(calls.count, 2);
    assert_int_not_equal(calls.items[0].flow, calls.items[1].flow);
    assert_int_equal(calls.items[1].flow, spans.items[1].flow);
    bt_array_for_each(span, &spans) {
        assert_int_equal(span->time - (int64_t)span->value, AT(10));
        assert_int_equal(bt_thread_at(capture, span->peer)->tid, game);
    }
}

UNIT_TEST(records_may_come_in_any_order_and_missing_ones_are_counted)
{
    pid_t game = run_game();
    replay_until(10);
    submit(game, 1, "");
    submit(game, 2, ""); /* its timestamps are lost, and all of 3 and 4 */
    replay_until(41);
    finish(game, 1, (int64_t[]){20, 30, 0});
    finish(game, 5, (int64_t[]){41, 41, 0});
    submit(game, 6, "");
    submit(game, 5, "");
    replay_until(700);
    const struct bt_capture *capture = replay_trigger(game);
    assert_spans(capture, "/s 20-30 /s 41-41 ");
    assert_true(has_warning(capture, "could not be timed"));
    AUTO_EVENTS lost = events_of_queue(capture, BT_TRACK_MARKS);
    assert_int_equal(lost.count, 3);
    assert_true(lost.items[0].time == AT(10) && lost.items[0].value == 1);
    assert_true(bt_event_end(&lost.items[1]) > AT(41) && lost.items[1].value == 2);
    assert_true(lost.items[2].time == AT(41) && lost.items[2].value == 1);

    /* What was under way then is whole in a later capture. */
    finish(game, 6, (int64_t[]){50, 690, 0});
    replay_until(740);
    assert_spans(replay_trigger(game), "/s 20-30 /s 41-41 /s 50-690 ");
}

UNIT_TEST(a_capture_waits_for_the_gpu_but_not_for_long)
{
    pid_t game = run_game();
    replay_until(10);
    submit(game, 1, "");
    fake_ask_for_capture(game);
    replay_until(200);
    finish(game, 1, (int64_t[]){20, 190, 0});
    replay_until(1000);
    submit(game, 2, "");
    fake_ask_for_capture(game);
    replay_until(2000);
    REPLAY_AWAIT(replay.save_count == 2);
    assert_spans(replay.saves[0].capture, "/s 20-190 ");
    assert_in_range(replay.saves[0].capture->info.end, AT(200), AT(240));
    assert_in_range(replay.saves[1].capture->info.end, AT(1500), AT(1540));
}

UNIT_TEST(a_clock_that_turns_untrue_ends_its_track)
{
    pid_t game = run_game();
    for (uint32_t serial = 1; serial < 20; serial++) {
        int64_t time = serial < 3 ? 1100 * serial : 3000 + 20 * serial;
        replay_until(time);
        submit(game, serial, "");
        replay_until(time + 10);
        finish(game, serial, (int64_t[]){time, time + (serial < 3 ? 5 : 500), 0});
    }
    const struct bt_capture *capture = replay_trigger(game);
    assert_spans(capture, "/s 1100-1105 /s 2200-2205 ");
    assert_true(has_warning(capture, "is no longer timed: the driver's timestamps cannot be true"));
}

UNIT_TEST(submissions_that_never_finish_are_not_kept_without_end)
{
    pid_t game = run_game();
    uint32_t serial = 0;
    for (int64_t time = 20; time <= 400; time += 20) {
        for (int i = 0; i < 250; i++)
            submit(game, ++serial, "");
        replay_until(time);
    }
    replay_until(1000);
    AUTO_EVENTS lost = events_of_queue(replay_trigger(game), BT_TRACK_MARKS);
    double total = 0;
    bt_array_for_each(mark, &lost)
        total += mark->value;
    assert_int_equal(total, serial);
    assert_in_range(bt_array_last(&lost).value, 1024, 2048);
}

int main(int argc, char **argv)
{
    bt_names_run_helper_if_asked(argc, argv);
    const struct CMUnitTest tests[] = {
        REPLAY_TESTS(labels_nest_and_are_cut_where_submissions_end),
        REPLAY_TEST(records_may_come_in_any_order_and_missing_ones_are_counted, perf),
        REPLAY_TEST(a_capture_waits_for_the_gpu_but_not_for_long, perf),
        REPLAY_TEST(a_clock_that_turns_untrue_ends_its_track, perf),
        REPLAY_TEST(submissions_that_never_finish_are_not_kept_without_end, perf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
