/* Groups of threads and their load, competing processes, and what can be done to the tracks. */
#include "analyzer/model/timeline/arrangement.h"
#include "analyzer/model/timeline/picture.h"
#include "tests/unit/model/builder.h"

struct arranged {
    struct bt_capture *capture;
    struct bt_lanes *lanes;
    struct bt_arrangement tracks;
};

static void arrange(struct arranged *arranged, struct bt_capture *capture)
{
    bt_capture_finish(capture);
    arranged->capture = capture;
    arranged->lanes = bt_lanes_create(capture);
    bt_arrangement_init(&arranged->tracks, arranged->lanes);
}

static void arranged_deinit(struct arranged *arranged)
{
    bt_arrangement_deinit(&arranged->tracks);
    bt_lanes_destroy(arranged->lanes);
    bt_capture_destroy(arranged->capture);
}

#define AUTO_ARRANGED BT_CLEANUP(arranged_deinit) struct arranged

static size_t lane_named(const struct arranged *arranged, const char *title)
{
    size_t lane = 0;
    while (lane < arranged->lanes->lanes.count &&
           strcmp(arranged->lanes->lanes.items[lane].title, title) != 0)
        lane++;
    assert_true(lane < arranged->lanes->lanes.count);
    return lane;
}

/* A `>` for each lane that it is under, and a `|` after the pinned ones. */
static void assert_shown(const struct arranged *arranged, const char *expected)
{
    const struct bt_arrangement *tracks = &arranged->tracks;
    BT_AUTO_BUFFER text = {0};
    for (size_t row = 0; row < tracks->shown.count; row++) {
        size_t lane = tracks->shown.items[row];
        assert_int_equal(bt_arrangement_row_of(tracks, lane), row);
        for (size_t i = lane; (i = bt_arrangement_above(tracks, i)) != BT_NO_LANE;)
            bt_buffer_add_text(&text, ">");
        bt_buffer_add_format(&text, "%s%s", arranged->lanes->lanes.items[lane].title,
                             row + 1 == tracks->pinned_rows ? "|" : ";");
    }
    assert_string_equal(bt_buffer_text(&text), expected);
}

static uint32_t add_sampled(struct bt_capture *capture, int64_t tid, const char *name, int samples)
{
    uint32_t thread = add_thread(capture, tid, name);
    add_samples(capture, thread, 0, samples, "main");
    return thread;
}

static void add_reading(struct bt_capture *capture, uint32_t thread, double time, double value)
{
    struct bt_track track = {BT_TRACK_COUNTER, thread, .name = bt_add_string(capture, "Load"),
                             .unit = bt_add_string(capture, "%")};
    add_event(capture, track, time, 0, (struct bt_event){.value = value});
}

enum {
    GAME = 1,
    JOB_1,
    JOB_2,
    LOADER
};

#define GAME_TRACKS "Frame time|game 101;>Stacks;job-* (2);loader 104;Idle threads (2);Load;"

static struct bt_capture *make_game(void)
{
    struct bt_capture *capture = bt_capture_create();
    add_frame(capture, add_sampled(capture, 101, "game", 100), 0, 10000, 0);
    add_sampled(capture, 102, "job-1", 900);
    add_sampled(capture, 103, "job-2", 800);
    add_sampled(capture, 104, "loader", 20);
    add_sampled(capture, 105, "timer", 2);
    add_state(capture, add_thread(capture, 106, "Sound"), BT_STATE_BLOCKED, 0, 10000, "");
    add_reading(capture, 0, 0, 5);
    return capture;
}

UNIT_TEST(pools_and_idle_threads_start_as_folded_groups)
{
    AUTO_ARRANGED game;
    arrange(&game, make_game());
    assert_shown(&game, GAME_TRACKS);
    bt_arrangement_unfold_all(&game.tracks, true);
    assert_shown(&game, "Frame time|game 101;>Stacks;job-* (2);>job-1 102;>>Stacks;>job-2 103;"
                        ">>Stacks;loader 104;>Stacks;Idle threads (2);>timer 105;>>Stacks;"
                        ">Sound 106;Load;");
    bt_arrangement_unfold_all(&game.tracks, false);
    assert_shown(&game, "Frame time|game 101;job-* (2);loader 104;Idle threads (2);Load;");
    assert_int_equal(bt_arrangement_row_of(&game.tracks, lane_named(&game, "job-2 103") + 1), 2);
}

UNIT_TEST(a_pool_differs_only_in_its_last_number_and_leaves_out_the_main_thread)
{
    struct bt_capture *capture = bt_capture_create();
    capture->info.pid = 100;
    const char *names[] = {"tux2", "tux2", "tux2", "x264-1", "x265-1", "io9a", "io10a", "", ""};
    for (int i = 0; i < (int)BT_COUNT_OF(names); i++)
        add_sampled(capture, 100 + i, names[i], 50 - i);
    AUTO_ARRANGED all;
    arrange(&all, capture);
    bt_arrangement_unfold_all(&all.tracks, false);
    assert_shown(&all, "tux2 100;tux2 (2);x264-1 103;x265-1 104;io*a (2);game 107;game 108;");
}

UNIT_TEST(a_thread_that_runs_unsampled_or_has_a_zone_is_not_idle)
{
    struct bt_capture *capture = bt_capture_create();
    add_sampled(capture, 101, "game", 2000);
    add_state(capture, add_thread(capture, 102, "unsampled"), BT_STATE_RUNNING, 0, 2, "");
    add_state(capture, add_thread(capture, 103, "brief"), BT_STATE_RUNNING, 0, 1.9, "");
    add_zone(capture, add_sampled(capture, 104, "marked", 1), 0, 0.001, "zone");
    AUTO_ARRANGED all;
    arrange(&all, capture);
    assert_false(all.lanes->lanes.items[lane_named(&all, "unsampled 102")].is_idle);
    assert_true(all.lanes->lanes.items[lane_named(&all, "brief 103")].is_idle);
    assert_false(all.lanes->lanes.items[lane_named(&all, "marked 104")].is_idle);
}

UNIT_TEST(idle_threads_that_are_busy_together_make_no_idle_group)
{
    struct bt_capture *capture = bt_capture_create();
    add_sampled(capture, 101, "game", 2000);
    for (int tid = 110; tid < 140; tid++)
        add_sampled(capture, tid, tid < 112 ? "few" : "many", 1);
    AUTO_ARRANGED all;
    arrange(&all, capture);
    assert_true(all.lanes->lanes.items[lane_named(&all, "few (2)")].is_idle);
    assert_true(all.lanes->lanes.items[lane_named(&all, "many 112")].is_idle);
    assert_false(all.lanes->lanes.items[lane_named(&all, "many (28)")].is_idle);
}

UNIT_TEST(a_small_pool_that_does_most_of_the_work_starts_unfolded)
{
    struct bt_capture *capture = bt_capture_create();
    add_sampled(capture, 101, "encode1", 90);
    add_sampled(capture, 102, "encode2", 80);
    AUTO_ARRANGED codec;
    arrange(&codec, capture);
    assert_shown(&codec, "encode* (2);>encode1 101;>>Stacks;>encode2 102;>>Stacks;");
}

/* As "from-to busy preempted;" in milliseconds. */
static void assert_load(const struct bt_load *load, double from, double to, double grain,
                        const char *expected)
{
    bt_load_cells cells = {0};
    bt_load_divide(load, (struct bt_range){(int64_t)(from * MS), (int64_t)(to * MS)},
                   (int64_t)(grain * MS), &cells);
    BT_AUTO_BUFFER text = {0};
    bt_array_for_each(cell, &cells)
        bt_buffer_add_format(&text, "%g-%g %g %g;", (double)cell->range.from / MS,
                             (double)cell->range.to / MS, cell->busy, cell->preempted);
    bt_array_deinit(&cells);
    assert_string_equal(bt_buffer_text(&text), expected);
}

UNIT_TEST(the_load_of_a_pool_is_the_exact_mean_at_every_scale)
{
    struct bt_capture *capture = bt_capture_create();
    uint32_t a = add_thread(capture, 101, "job1"), b = add_thread(capture, 102, "job2");
    add_state(capture, a, BT_STATE_RUNNING, 0, 6, "");
    add_state(capture, a, BT_STATE_PREEMPTED, 6, 2, "");
    add_state(capture, a, BT_STATE_BLOCKED, 8, 92, "");
    add_state(capture, b, BT_STATE_RUNNING, 4, 6, "");
    add_state(capture, add_thread(capture, 103, "job3"), BT_STATE_RUNNING, 2, 1, "");
    add_state(capture, b, BT_STATE_RUNNING, 90, 10, "");
    AUTO_ARRANGED pool;
    arrange(&pool, capture);
    const struct bt_load *load = pool.lanes->lanes.items[lane_named(&pool, "job* (3)")].load;
    assert_int_equal(load->most_busy, 2);
    assert_load(load, -5, 200, 1,
                "0-2 1 0;2-3 2 0;3-4 1 0;4-6 2 0;6-8 1 1;8-10 1 0;10-90 0 0;90-100 1 0;");
    assert_load(load, 0, 100, 10, "0-10 1.3 0.2;10-90 0 0;90-100 1 0;");
    assert_load(load, 6, 11, 5, "5-10 1.2 0.4;10-15 0 0;");
    assert_load(load, 100, 200, 1, "");
}

UNIT_TEST(a_long_load_adds_up_to_the_time_run_at_every_scale_and_at_the_ends_of_time)
{
    struct bt_capture *capture = bt_capture_create();
    uint32_t a = add_thread(capture, 101, "job1"), b = add_thread(capture, 102, "job2");
    for (int i = 0; i < 1000; i++)
        add_state(capture, i % 3 ? a : b, BT_STATE_RUNNING, 10 * i, 1 + i % 5, "");
    for (int tid = 103; tid <= 104; tid++) {
        uint32_t thread = add_thread(capture, tid, "far");
        for (int i = -20; i < 20; i++)
            add_state(capture, thread, BT_STATE_RUNNING, i * 2e11, 1e11, "");
    }
    AUTO_ARRANGED all;
    arrange(&all, capture);
    const struct {
        const char *title;
        int64_t grain;
        double time;
    } cases[] = {{"job* (2)", 700001, 3000 * MS},
                 {"job* (2)", 77 * BT_MILLISECOND, 3000 * MS},
                 {"job* (2)", 999 * BT_MILLISECOND, 3000 * MS},
                 {"far (2)", BT_TIME_LIMIT / 500, 8e18}};
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        bt_load_cells cells = {0};
        bt_load_divide(all.lanes->lanes.items[lane_named(&all, cases[i].title)].load, BT_ALL_TIME,
                       cases[i].grain, &cells);
        double time = 0;
        bt_array_for_each(cell, &cells)
            time += cell->busy * (double)(cell->range.to - cell->range.from);
        bt_array_deinit(&cells);
        assert_near(time, cases[i].time);
    }
}

UNIT_TEST(without_states_the_load_comes_from_the_outermost_zones)
{
    struct bt_capture *capture = bt_capture_create();
    uint32_t a = add_thread(capture, 101, "job1");
    add_zone(capture, a, 0, 4, "task");
    add_zone(capture, a, 1, 1, "task;part");
    add_zone(capture, add_thread(capture, 102, "job2"), 2, 4, "task");
    AUTO_ARRANGED pool;
    arrange(&pool, capture);
    const struct bt_load *load = pool.lanes->lanes.items[lane_named(&pool, "job* (2)")].load;
    assert_int_equal(load->source, BT_LOAD_FROM_ZONES);
    assert_load(load, 0, 6, 1, "0-2 1 0;2-4 2 0;4-6 1 0;");
}

UNIT_TEST(competing_processes_share_a_lane_that_has_their_sum_and_the_busiest)
{
    struct bt_capture *capture = bt_capture_create();
    add_sampled(capture, 101, "game", 400);
    uint32_t compiler = add_thread(capture, 300, "cc1"), browser = add_thread(capture, 301, "web");
    add_reading(capture, compiler, 0, 80);
    add_reading(capture, compiler, 100, 20);
    add_reading(capture, compiler, 200, 0);
    add_reading(capture, browser, 100, 70);
    add_reading(capture, browser, 300, 0);
    AUTO_ARRANGED all;
    arrange(&all, capture);
    assert_shown(&all, "game 101;>Stacks;Other processes (2);");

    size_t lane = lane_named(&all, "Other processes (2)");
    struct bt_picture picture = {all.lanes->whole, .grain = BT_MILLISECOND};
    bt_array_push(&picture.lanes, (struct bt_lane_picture){.lane = lane});
    struct bt_painter *painter = bt_painter_create(all.lanes);
    bt_paint(painter, &picture);
    BT_AUTO_BUFFER text = {0};
    bt_array_for_each(sum, &picture.lanes.items[0].events)
        bt_buffer_add_format(&text, "%g;", sum->last);
    bt_array_for_each(busiest, &picture.lanes.items[0].samples)
        bt_buffer_add_format(&text, "%s %g to %g;", busiest->chief.peer == browser ? "web" : "cc1",
                             busiest->chief.value, (double)busiest->end / MS);
    bt_picture_deinit(&picture);
    bt_painter_destroy(painter);
    assert_string_equal(bt_buffer_text(&text),
                        "80;90;70;0;cc1 80 to 100;web 70 to 200;web 70 to 300;");
    assert_near(all.lanes->lanes.items[lane].maximum, 90);
}

UNIT_TEST(pinned_and_hidden_tracks_go_back_to_their_places)
{
    AUTO_ARRANGED game;
    arrange(&game, make_game());
    size_t job = lane_named(&game, "job-2 103"), stacks = lane_named(&game, "Stacks");
    bt_arrangement_pin(&game.tracks, lane_named(&game, "Load"), true);
    bt_arrangement_pin(&game.tracks, job, true);
    bt_arrangement_hide(&game.tracks, stacks, true);
    bt_arrangement_hide(&game.tracks, lane_named(&game, "job-* (2)"), true);
    assert_shown(&game, "Frame time;Load;job-2 103|loader 104;Idle threads (2);");
    assert_int_equal(bt_arrangement_row_of(&game.tracks, stacks), BT_NO_ROW);
    bt_arrangement_reveal(&game.tracks, stacks);
    assert_int_equal(game.tracks.hidden.count, 1);
    bt_arrangement_show_hidden(&game.tracks);
    bt_arrangement_pin(&game.tracks, lane_named(&game, "Load"), false);
    bt_arrangement_pin(&game.tracks, job, false);
    assert_shown(&game, GAME_TRACKS);
}

UNIT_TEST(a_track_moves_past_whole_threads_and_out_of_its_own_pool_alone)
{
    AUTO_ARRANGED game;
    arrange(&game, make_game());
    size_t job = lane_named(&game, "job-2 103"), loader = lane_named(&game, "loader 104");
    bt_arrangement_reveal(&game.tracks, job);
    for (int i = 0; i < 5; i++)
        bt_arrangement_step(&game.tracks, job, -1);
    assert_shown(&game, "Frame time|job-2 103;game 101;>Stacks;job-* (2);>job-1 102;loader 104;"
                        "Idle threads (2);Load;");
    bt_arrangement_move(&game.tracks, job, lane_named(&game, "job-1 102"), false);
    bt_arrangement_move(&game.tracks, loader, job, false);
    bt_arrangement_move(&game.tracks, lane_named(&game, "job-* (2)"), job, true);
    bt_arrangement_move(&game.tracks, lane_named(&game, "Load"), 0, false);
    bt_arrangement_step(&game.tracks, lane_named(&game, "Idle threads (2)"), 1);
    assert_shown(&game, "Load;Frame time|game 101;>Stacks;loader 104;job-* (2);>job-2 103;"
                        ">job-1 102;Idle threads (2);");
}

UNIT_TEST(a_chain_comes_up_out_of_folds_and_hiding_and_goes_back)
{
    AUTO_ARRANGED game;
    arrange(&game, make_game());
    bt_arrangement_hide(&game.tracks, lane_named(&game, "loader 104"), true);
    bt_arrangement_raise(&game.tracks, (uint32_t[]){JOB_2, LOADER, GAME, JOB_2}, 4);
    assert_shown(&game, "Frame time|game 101;loader 104;job-2 103;>Stacks;job-* (2);"
                        "Idle threads (2);Load;");
    bt_arrangement_raise(&game.tracks, NULL, 0);
    assert_shown(&game, "Frame time|game 101;>Stacks;job-* (2);Idle threads (2);Load;");

    bt_arrangement_raise(&game.tracks, (uint32_t[]){GAME, JOB_1}, 2);
    bt_arrangement_move(&game.tracks, lane_named(&game, "Load"), lane_named(&game, "game 101"),
                        false);
    bt_arrangement_raise(&game.tracks, NULL, 0);
    assert_shown(&game, "Frame time|job-1 102;Load;game 101;>Stacks;job-* (2);Idle threads (2);");
}

UNIT_TEST(the_filter_finds_threads_inside_groups_and_leaves_no_trace)
{
    AUTO_ARRANGED game;
    arrange(&game, make_game());
    assert_int_equal(bt_arrangement_filter(&game.tracks, "sound"), lane_named(&game, "Sound 106"));
    assert_shown(&game, "Frame time|Idle threads (2);>Sound 106;");
    assert_int_equal(bt_arrangement_filter(&game.tracks, "103"), lane_named(&game, "job-2 103"));
    assert_shown(&game, "Frame time|job-* (2);>job-2 103;");
    assert_int_equal(bt_arrangement_filter(&game.tracks, "absent"), BT_NO_LANE);
    assert_shown(&game, "Frame time|");
    bt_arrangement_reveal(&game.tracks, lane_named(&game, "Stacks"));
    assert_shown(&game, "Frame time|game 101;>Stacks;");
    bt_arrangement_filter(&game.tracks, "");
    assert_shown(&game, GAME_TRACKS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pools_and_idle_threads_start_as_folded_groups),
        cmocka_unit_test(a_pool_differs_only_in_its_last_number_and_leaves_out_the_main_thread),
        cmocka_unit_test(a_thread_that_runs_unsampled_or_has_a_zone_is_not_idle),
        cmocka_unit_test(idle_threads_that_are_busy_together_make_no_idle_group),
        cmocka_unit_test(a_small_pool_that_does_most_of_the_work_starts_unfolded),
        cmocka_unit_test(the_load_of_a_pool_is_the_exact_mean_at_every_scale),
        cmocka_unit_test(
            a_long_load_adds_up_to_the_time_run_at_every_scale_and_at_the_ends_of_time),
        cmocka_unit_test(without_states_the_load_comes_from_the_outermost_zones),
        cmocka_unit_test(competing_processes_share_a_lane_that_has_their_sum_and_the_busiest),
        cmocka_unit_test(pinned_and_hidden_tracks_go_back_to_their_places),
        cmocka_unit_test(a_track_moves_past_whole_threads_and_out_of_its_own_pool_alone),
        cmocka_unit_test(a_chain_comes_up_out_of_folds_and_hiding_and_goes_back),
        cmocka_unit_test(the_filter_finds_threads_inside_groups_and_leaves_no_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
