/* Comparing frame times and hitches, and how sure the words are. */
#include "analyzer/model/diff/histogram.h"
#include "analyzer/model/diff/summary.h"
#include "analyzer/model/diff/typical.h"
#include "tests/unit/model/game.h"

#define MOST_RUNS 3

/* Frames of 16 ms, unless they are `slower`. After every `period` of them, `burst` frames in a row
 * spend 50 ms more in `culprit`. */
struct script {
    int frames;
    int period;
    const char *culprit;
    int burst;
    int slower;
    int preempted;
    int worker_preempted; /* after each 8 ms of its work */
    bool is_server;
};

struct compared {
    struct game games[2][MOST_RUNS];
    struct bt_profile profiles[2][MOST_RUNS];
    struct bt_diff diff;
    struct bt_frame_diff frames;
    struct bt_diff_summary summary;
};

static void compared_deinit(struct compared *compared)
{
    bt_diff_summary_deinit(&compared->summary);
    bt_frame_diff_deinit(&compared->frames);
    bt_diff_deinit(&compared->diff);
    for (size_t i = 0; i < 2 * (size_t)MOST_RUNS; i++) {
        bt_profile_deinit(&compared->profiles[i % 2][i / 2]);
        game_deinit(&compared->games[i % 2][i / 2]);
    }
}
#define AUTO_COMPARED BT_CLEANUP(compared_deinit) struct compared

static struct game play_script(struct script script)
{
    struct game game = {.capture = bt_capture_create()};
    game.thread = add_thread(game.capture, 100, "main");
    uint32_t worker = add_thread(game.capture, 101, "worker");
    add_samples(game.capture, worker, 0, 1, "worker;mix");
    for (int frame = 0; frame < script.frames; frame++) {
        if (script.worker_preempted) {
            struct game mixer = {game.capture, .thread = worker, .now = game.now};
            spend(&mixer, BT_STATE_RUNNING, 8, "", 0);
            spend(&mixer, BT_STATE_PREEMPTED, script.worker_preempted, "", 0);
        }
        work(&game, 4 + script.slower, "main;update");
        int place = script.period ? frame % script.period - script.period / 2 : -1;
        if (place >= 0 && place < BT_MAX(script.burst, 1))
            work(&game, 50, script.culprit);
        if (script.preempted)
            spend(&game, BT_STATE_PREEMPTED, script.preempted, "", 0);
        spend(&game, BT_STATE_BLOCKED, 12, script.is_server ? "main;libc:epoll_wait" : PACING, 0);
        if (!script.is_server)
            end_frame(&game, 0);
    }
    return game;
}

static void conclude(struct compared *compared, const struct bt_runs *sides)
{
    struct bt_error error;
    assert_true(bt_diff_init(&compared->diff, sides, BT_BASIS_AUTO, &error));
    assert_true(bt_frame_diff_init(&compared->frames, &compared->diff, sides, 0, NULL, &error));
    bt_diff_summary_init(&compared->summary, &compared->diff, &compared->frames, sides,
                         bt_copy_text);
}

static struct compared compare_runs(struct script before, struct script after, size_t runs)
{
    struct compared compared = {0};
    for (size_t i = 0; i < 2 * runs; i++) {
        struct game *game = &compared.games[i % 2][i / 2];
        *game = play_script(i % 2 ? after : before);
        compared.profiles[i % 2][i / 2] =
            profile_of(game->capture, select_all(game->capture, NULL));
    }
    conclude(&compared, (struct bt_runs[]){{compared.profiles[0], .count = runs},
                                           {compared.profiles[1], .count = runs}});
    return compared;
}

#define SCRIPT(...) ((struct script){.frames = __VA_ARGS__})
#define COMPARE(before, after) compare_runs(SCRIPT before, SCRIPT after, 1)

static void assert_row(const struct bt_summary_row *row, const char *expected)
{
    BT_AUTO_FREE char *text = bt_format("%s|%s|%s|%s|%s", row->title, row->figures[0].text,
                                        row->figures[1].text, row->change.text, row->doubt);
    assert_string_equal(text, expected);
}

UNIT_TEST(a_stutter_that_is_fixed_is_gone)
{
    AUTO_COMPARED compared = COMPARE((1000, 50, "main;load"), (1000));
    assert_string_equal(compared.summary.headline,
                        "Better: the 99th percentile fell from 66.0 ms to 16.0 ms; "
                        "hitches from load are gone");
    const struct bt_summary_row *rows = compared.summary.figures.items;
    assert_row(&rows[0], "Frames|1,000 in 17.0 s|1,000 in 16.0 s||");
    assert_row(&rows[1], "Median|16.0 ms|16.0 ms|+0.0%|");
    assert_row(&rows[3], "Worst|66.0 ms|16.0 ms|-75.8%?|one is no proof");
    assert_row(&rows[5], "Time lost to them|5.9%|0.0%||");
    assert_int_equal(compared.summary.causes.count, 1);
    assert_row(compared.summary.causes.items, "load|20 (1.00 s)|none|gone|");
    assert_contains(compared.summary.totals.items[0],
                    "CPU time summed over threads, per frame: from 5.00 ms to 4.00 ms");

    struct bt_histogram histogram;
    bt_histogram_init(&histogram, &compared.frames, 10);
    size_t usual = (size_t)(10 * bt_histogram_place(&histogram, 16 * MS));
    size_t slow = (size_t)(10 * bt_histogram_place(&histogram, 66 * MS));
    assert_int_equal(histogram.counts[0][usual], 980);
    assert_int_equal(histogram.counts[0][slow], 20);
    assert_int_equal(histogram.counts[1][usual], 1000);
    assert_near(histogram.heights[0][slow], sqrt(0.02));
    assert_string_equal(bt_show_tick(bt_histogram_next_tick(&histogram, 0)).text, "20 ms");
}

UNIT_TEST(a_short_capture_proves_neither_a_percentile_nor_an_absence)
{
    AUTO_COMPARED compared = COMPARE((1000, 50, "main;load"), (40));
    assert_string_equal(compared.summary.headline,
                        "No clear change in frame times: 20 hitches before and none after could "
                        "be chance; record for longer");
    assert_row(&compared.summary.figures.items[2],
               "99th percentile|66.0 ms|16.0 ms|-75.8%?|too few to be sure");
    assert_row(compared.summary.causes.items, "load|20 (1.00 s)|none|gone?|could be chance");
    AUTO_COMPARED calm = COMPARE((40), (40));
    assert_contains(calm.summary.headline, "a side of 40 frames is too short");
}

UNIT_TEST(hitches_are_counted_for_each_side_s_length)
{
    AUTO_COMPARED same = COMPARE((3000, 50, "main;load"), (500, 50, "main;load"));
    assert_string_equal(same.summary.headline, "No clear change in frame times");
    assert_row(same.summary.causes.items, "load|60 (3.00 s)|10 (500 ms)|similar|");
    AUTO_COMPARED rarer = COMPARE((500, 50, "main;load"), (5000, 500, "main;load"));
    assert_row(rarer.summary.causes.items, "load|10 (500 ms)|10 (500 ms)|fewer|");
}

UNIT_TEST(one_burst_of_slow_frames_is_one_piece_of_evidence)
{
    AUTO_COMPARED compared = COMPARE((600, 600, "main;load", 12), (600));
    assert_int_equal(compared.frames.hitches.counts[0], 12);
    assert_int_equal(compared.frames.hitches.occasions[0], 2);
    assert_string_equal(compared.frames.p99.doubt, "rests on a few moments");
    assert_int_equal(compared.summary.outcome, BT_OUTCOME_UNCLEAR);
}

UNIT_TEST(a_fix_that_brings_another_fault_is_mixed)
{
    AUTO_COMPARED traded = COMPARE((1000, 50, "main;load"), (1000, 50, "main;sort"));
    assert_string_equal(traded.summary.headline,
                        "Mixed: hitches from load are gone; hitches from sort are new");
    AUTO_COMPARED slower = COMPARE((1000, 100, "main;load"), (1000, .slower = 4));
    assert_contains(slower.summary.headline,
                    "Mixed: the median frame rose from 16.0 ms to 20.0 ms");
}

UNIT_TEST(a_busier_machine_is_not_blamed_on_the_program)
{
    AUTO_COMPARED compared = COMPARE((100), (100, .preempted = 4));
    assert_contains(compared.summary.headline, "Worse, but the load on the CPUs differed too");
    assert_contains(compared.frames.notes.items[0],
                    "for 0% of its time at work before, and for 50%");
    AUTO_COMPARED quiet = COMPARE((100), (100, .slower = 2));
    assert_int_equal(quiet.frames.median.trend, BT_TREND_GREW);
    AUTO_COMPARED busy = COMPARE((100, .preempted = 12), (100, .preempted = 15));
    assert_string_equal(busy.frames.median.doubt, "within the noise");
    AUTO_COMPARED workers =
        COMPARE((100, .worker_preempted = 1), (100, .slower = 4, .worker_preempted = 8));
    assert_contains(workers.summary.headline, "Worse, but the load on the CPUs differed too");
    assert_contains(workers.frames.notes.items[0],
                    "program's threads waited for a CPU for 8% of their time at work before");
}

UNIT_TEST(a_stutter_is_not_gone_because_every_frame_became_slow)
{
    AUTO_COMPARED hidden = COMPARE((1000, 50, "main;load"), (1000, 50, "main;load", .slower = 60));
    assert_int_equal(hidden.frames.hitches.counts[0], 20);
    assert_int_equal(hidden.frames.hitches.counts[1], 0);
    assert_int_equal(hidden.frames.causes.items[0].trend, BT_TREND_UNSURE);
    assert_contains(hidden.summary.headline, "Worse");
    AUTO_COMPARED gone = COMPARE((1000, 50, "main;load"), (1000, .slower = 4));
    assert_int_equal(gone.frames.causes.items[0].trend, BT_TREND_SHRANK);
}

UNIT_TEST(runs_add_up_to_what_one_cannot_show)
{
    AUTO_COMPARED one = COMPARE((300, 100, "main;load"), (300));
    assert_int_equal(one.frames.hitches.trend, BT_TREND_UNSURE);
    AUTO_COMPARED three = compare_runs(SCRIPT(300, 100, "main;load"), SCRIPT(300), 3);
    assert_int_equal(three.frames.hitches.trend, BT_TREND_SHRANK);
    assert_int_equal(three.frames.sides[1].durations.count, 900);
}

UNIT_TEST(busy_stretches_stand_in_for_a_server_s_frames_and_never_for_a_game_s)
{
    AUTO_COMPARED server =
        COMPARE((1000, 50, "main;keys", .is_server = true), (1000, .is_server = true));
    assert_true(server.frames.is_busy);
    assert_near(server.frames.median.change.after, 4 * MS);
    assert_contains(server.summary.headline, "hitches from keys are gone");
    assert_contains(server.frames.notes.items[0], "inferred");
    AUTO_COMPARED unlike = COMPARE((100), (100, .is_server = true));
    assert_null(unlike.summary.headline);
    assert_contains(unlike.frames.notes.items[0], "not every side has frames");
}

UNIT_TEST(hitches_are_compared_with_the_mean_of_the_frames_around_them)
{
    AUTO_COMPARED compared = {.games[0][0] = play_script(SCRIPT(100, 50, "main;load"))};
    struct game *game = &compared.games[0][0];
    assert_int_equal(search(game, (struct bt_hitch_options){0}), 2);
    struct bt_chosen_hitch chosen[2];
    for (size_t i = 0; i < 2; i++) {
        const struct bt_hitch *hitch = &game->hitches.found.items[i];
        chosen[i] = (struct bt_chosen_hitch){hitch->number, hitch->thread, bt_hitch_range(hitch)};
    }
    struct bt_selection selections[2];
    size_t typical;
    assert_true(bt_select_typical_and_hitches(selections, &typical, game->capture,
                                              &(struct bt_hitch_options){0}, chosen, 2, NULL));
    assert_int_equal(typical, 98);
    for (size_t side = 0; side < 2; side++) {
        assert_true(
            bt_profile_init(compared.profiles[side], game->capture, &selections[side], NULL, NULL));
        bt_selection_deinit(&selections[side]);
    }
    conclude(&compared,
             (struct bt_runs[]){{compared.profiles[0], 1, typical}, {compared.profiles[1], 1, 2}});
    assert_false(compared.frames.exists);
    assert_string_equal(compared.summary.totals.items[0],
                        "wall time, on average: from 16.0 ms to 66.0 ms (+312.5%)");
    assert_string_equal(compared.diff.changes.items[0].name, "load");
    assert_near(compared.diff.changes.items[0].after, 50 * MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stutter_that_is_fixed_is_gone),
        cmocka_unit_test(a_short_capture_proves_neither_a_percentile_nor_an_absence),
        cmocka_unit_test(hitches_are_counted_for_each_side_s_length),
        cmocka_unit_test(one_burst_of_slow_frames_is_one_piece_of_evidence),
        cmocka_unit_test(a_fix_that_brings_another_fault_is_mixed),
        cmocka_unit_test(a_busier_machine_is_not_blamed_on_the_program),
        cmocka_unit_test(a_stutter_is_not_gone_because_every_frame_became_slow),
        cmocka_unit_test(runs_add_up_to_what_one_cannot_show),
        cmocka_unit_test(busy_stretches_stand_in_for_a_server_s_frames_and_never_for_a_game_s),
        cmocka_unit_test(hitches_are_compared_with_the_mean_of_the_frames_around_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
