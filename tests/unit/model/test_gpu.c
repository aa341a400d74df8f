/* Reading the GPU's spans and the zones of GL's and Vulkan's calls. */
#include "analyzer/model/overview.h"
#include "tests/unit/model/game.h"

#define FRAMES 60
#define HEAVY 30

static uint32_t add_queue(struct bt_capture *capture, int64_t tid)
{
    return bt_add_thread(capture, (struct bt_thread){100, tid, .kind = BT_OWNER_GPU_QUEUE});
}

static void add_span(struct bt_capture *capture, struct bt_track track, double submitted,
                     double start, double duration, const char *labels)
{
    track.kind = BT_TRACK_SPANS;
    track.metric = metric_named(capture, "gpu");
    for (const char *c = labels; *c; c++)
        track.depth += *c == ';';
    add_event(capture, track, start, duration,
              (struct bt_event){.stack = stack_of(capture, labels),
                                .value = round((start - submitted) * MS)});
}

/* Each frame works, submits, waits for the GPU to be done with an earlier one, and presents. */
struct renderer {
    double cpu;
    double gpu;
    int in_flight;
    bool is_gl;
    double refresh;
    /* In frame HEAVY: */
    double more_gpu; /* in its shadow pass */
    double more_present;
    int more_cpu;
    bool is_lost;
    const char *waits_in; /* a stack, in place of a call that is known to wait */
};

static void submit(struct game *game, struct bt_track queue, double start, double shadows,
                   double rest)
{
    /* The first timestamp is taken at once, while the queue may still be busy. */
    add_span(game->capture, queue, game->now, game->now, start - game->now + shadows + rest,
             "submission");
    add_span(game->capture, queue, game->now, start, shadows + rest, "submission;scene");
    add_span(game->capture, queue, game->now, start, shadows, "submission;scene;shadow pass");
    add_span(game->capture, queue, game->now, start + shadows, rest, "submission;scene;lighting");
}

static void present(struct game *game, double length)
{
    if (length > 0)
        spend(game, BT_STATE_BLOCKED, length, "", 0);
    add_event(game->capture, (struct bt_track){BT_TRACK_FRAMES, .thread = game->thread},
              game->frame_start, game->now - game->frame_start,
              (struct bt_event){.value = round(length * MS)});
    game->frame_start = game->now;
}

static struct game render(struct renderer plan)
{
    struct game game = {.capture = bt_capture_create()};
    game.thread = add_thread(game.capture, 100, "main");
    struct bt_track queue = {.thread = add_queue(game.capture, 1),
                             .flags = plan.is_gl ? BT_TRACK_ESTIMATED : 0};
    double done[FRAMES];
    for (int i = 0; i < FRAMES; i++) {
        work(&game, (int)plan.cpu, "main;update");
        if (i == HEAVY && plan.more_cpu && !plan.is_gl)
            work(&game, plan.more_cpu, "main;find_paths");
        double start = fmax(game.now, i ? done[i - 1] : 0);
        double shadows = plan.gpu / 3 + (i == HEAVY ? plan.more_gpu : 0), rest = plan.gpu * 2 / 3;
        done[i] = start + shadows + rest;
        if (i == HEAVY && plan.is_lost)
            add_event(game.capture, (struct bt_track){BT_TRACK_MARKS, .thread = queue.thread},
                      game.now, 0, (struct bt_event){.mark = BT_MARK_LOST_SPANS, .value = 1});
        else
            submit(&game, queue, start, shadows, rest);
        work(&game, 1, "main;draw");
        if (i == HEAVY && plan.more_cpu && plan.is_gl)
            work(&game, plan.more_cpu, "main;find_paths");
        double wait = i >= plan.in_flight ? done[i - plan.in_flight] - game.now : 0;
        if (wait > 0 && plan.waits_in) {
            spend(&game, BT_STATE_BLOCKED, wait, plan.waits_in, 0);
        } else if (wait > 0) {
            add_zone(game.capture, game.thread, game.now, wait, "vkWaitForFences");
            spend(&game, BT_STATE_BLOCKED, wait, "", 0);
        }
        present(&game, fmax(game.frame_start + plan.refresh - game.now, 0) +
                           (i == HEAVY ? plan.more_present : 0));
    }
    return game;
}

#define AUTO_OVERVIEW BT_CLEANUP(bt_overview_deinit) struct bt_overview

static struct bt_overview overview_of(struct bt_capture *capture)
{
    BT_AUTO_SELECTION all = select_all(capture, NULL);
    struct bt_overview overview;
    assert_true(bt_overview_init(&overview, capture, &all, NULL, NULL));
    return overview;
}

static const struct bt_hitch *only_hitch(struct game *game, const char *kind, const char *words)
{
    assert_int_equal(search(game, (struct bt_hitch_options){0}), 1);
    const struct bt_hitch *hitch = &game->hitches.found.items[0];
    assert_contains(hitch->explanation.words, words);
    assert_string_equal(hitch->explanation.kind ? hitch->explanation.kind : "", kind);
    return hitch;
}

UNIT_TEST(frames_are_bound_by_what_leaves_no_slack)
{
    static const struct {
        struct renderer plan;
        enum bt_bound bound;
    } cases[] = {
        {{.cpu = 15, .gpu = 6, .in_flight = 2}, BT_BOUND_CPU},
        {{.cpu = 10, .gpu = 3}, BT_BOUND_CPU},
        {{.cpu = 10, .gpu = 15, .in_flight = 2}, BT_BOUND_GPU},
        {{.cpu = 3, .gpu = 9}, BT_BOUND_GPU},
        {{.cpu = 3, .gpu = 15, .in_flight = 1, .refresh = 16}, BT_BOUND_GPU},
        {{.cpu = 10, .gpu = 6, .in_flight = 2, .refresh = 20}, BT_BOUND_DISPLAY},
        {{.cpu = 2, .gpu = 9, .refresh = 16}, BT_BOUND_DISPLAY},
        {{.cpu = 15, .gpu = 15, .in_flight = 2, .is_gl = true}, BT_BOUND_CPU},
        {{.cpu = 4, .gpu = 15, .in_flight = 1, .is_gl = true}, BT_BOUND_GPU},
    };
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        AUTO_GAME game = render(cases[i].plan);
        AUTO_OVERVIEW overview = overview_of(game.capture);
        assert_in_range(overview.frames_bound[cases[i].bound], FRAMES - 2, FRAMES);
        assert_near(overview.gpu_times.maximum, cases[i].plan.gpu * MS);
        assert_near(overview.gpu.busy, FRAMES * cases[i].plan.gpu * MS);
        assert_int_equal(overview.gpu.spans, 4 * FRAMES);
    }
}

UNIT_TEST(a_sleep_is_slack_and_a_wait_for_a_cpu_is_not)
{
    AUTO_GAME game = {.capture = bt_capture_create()};
    game.thread = add_thread(game.capture, 100, "main");
    struct bt_track queue = {.thread = add_queue(game.capture, 1)};
    submit(&game, queue, 0, 1, 2);
    play(&game, 1);
    submit(&game, queue, game.now, 1, 2);
    work(&game, 4, "main;update");
    add_zone(game.capture, game.thread, game.now, 12, "vkWaitForFences");
    spend(&game, BT_STATE_PREEMPTED, 12, "", 0);
    end_frame(&game, 0);
    bt_capture_finish(game.capture);
    BT_AUTO_GPU_FRAMES frames;
    bt_gpu_frames_init(&frames, game.capture);
    assert_int_equal(frames.items[0].bound, BT_BOUND_DISPLAY);
    assert_int_equal(frames.items[1].bound, BT_BOUND_CPU);
}

UNIT_TEST(a_wait_in_the_event_loop_is_slack)
{
    AUTO_GAME game = {.capture = bt_capture_create()};
    game.thread = add_thread(game.capture, 100, "main");
    submit(&game, (struct bt_track){.thread = add_queue(game.capture, 1)}, 0, 1, 2);
    work(&game, 4, "main;update");
    spend(&game, BT_STATE_BLOCKED, 12, "main;wl_display_dispatch;libc:__GI___poll", 0);
    end_frame(&game, 0);
    AUTO_OVERVIEW overview = overview_of(game.capture);
    assert_int_equal(overview.frames_bound[BT_BOUND_DISPLAY], 1);
}

UNIT_TEST(gls_time_is_said_to_be_an_upper_bound)
{
    AUTO_GAME game = render((struct renderer){3, 6, 1, .more_gpu = 35, .is_gl = true});
    only_hitch(&game, "gpu", "the GPU took at most 41.0 ms (typical 6.00 ms)");
}

UNIT_TEST(a_heavy_pass_is_blamed_also_when_it_is_felt_later)
{
    for (int in_flight = 0; in_flight <= 2; in_flight++) {
        AUTO_GAME game = render((struct renderer){3, 6, in_flight, .more_gpu = 35});
        const struct bt_hitch *hitch = only_hitch(
            &game, "gpu",
            "the GPU took 41.0 ms (typical 6.00 ms), in shadow pass (35.0 ms more than usual), "
            "within scene");
        assert_int_equal(hitch->number, HEAVY + 1 + in_flight);
        assert_int_equal(strstr(hitch->explanation.words, "earlier") != NULL, in_flight > 0);
        assert_string_equal(hitch->explanation.function, "shadow pass");
        assert_string_equal(hitch->explanation.library_call, "vkWaitForFences");
        assert_int_equal(hitch->explanation.path.count, 2);
        assert_string_equal(hitch->explanation.path.items[0], "scene");
    }
}

UNIT_TEST(a_heavy_pass_of_the_first_frame_is_blamed)
{
    AUTO_GAME game = {.capture = bt_capture_create()};
    game.thread = add_thread(game.capture, 100, "main");
    struct bt_track queue = {.thread = add_queue(game.capture, 1)};
    submit(&game, queue, 0, 1, 2);
    work(&game, 5, "main;load");
    submit(&game, queue, game.now, 50, 4);
    work(&game, 1, "main;draw");
    game.frame_start = game.now++;
    add_event(game.capture, (struct bt_track){BT_TRACK_FRAMES, .thread = game.thread},
              game.frame_start++, 1,
              (struct bt_event){.value = MS, .flags = BT_SPAN_BEGAN_EARLIER});
    for (int i = 0; i < FRAMES; i++) {
        work(&game, 4, "main;update");
        submit(&game, queue, i ? game.now : 59, 2, 2);
        present(&game, i ? 6 : 52);
    }
    const struct bt_hitch *hitch = only_hitch(
        &game, "gpu", "the GPU took at least 54.0 ms (typical 4.00 ms), in shadow pass (48.0 ms");
    assert_int_equal(hitch->number, 2);
}

UNIT_TEST(a_heavy_pass_is_blamed_when_an_ordinary_call_of_the_next_frame_blocks)
{
    struct renderer plan = {3,
                            6,
                            1,
                            .more_gpu = 35,
                            .is_gl = true,
                            .waits_in = "main;draw;zink_dri.so:tc_sync;libc:syscall"};
    AUTO_GAME game = render(plan);
    only_hitch(&game, "gpu", "submitted 1 frame earlier");
    BT_AUTO_GPU_FRAMES frames;
    bt_gpu_frames_init(&frames, game.capture);
    assert_int_equal(frames.items[HEAVY + 1].bound, BT_BOUND_GPU);

    plan.waits_in = "main;draw;libc:syscall";
    AUTO_GAME other = render(plan);
    assert_null(strstr(only_hitch(&other, "", "blocked")->explanation.words, "GPU"));
}

UNIT_TEST(a_wait_while_the_drivers_thread_works_is_not_known_to_be_slack)
{
    static const struct {
        const char *stack;
        enum bt_bound bound;
    } cases[] = {
        {"libc:start_thread;zink_dri.so:util_queue_thread_func", BT_BOUND_UNKNOWN},
        {"libc:start_thread;load;zink_dri.so:tc_sync", BT_BOUND_DISPLAY},
    };
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        AUTO_GAME game = {.capture = bt_capture_create()};
        game.thread = add_thread(game.capture, 100, "main");
        struct game other = {.capture = game.capture};
        other.thread = add_thread(game.capture, 101, "other");
        spend(&other, BT_STATE_RUNNING, 5, "", 0);
        spend(&other, BT_STATE_BLOCKED, 15, cases[i].stack, 0);
        submit(&game, (struct bt_track){.thread = add_queue(game.capture, 1)}, 0, 0.1, 0.1);
        add_span(game.capture, (struct bt_track){.thread = add_queue(game.capture, 2)}, 5, 5, 15,
                 "submission");
        work(&game, 1, "main;update");
        present(&game, 19);
        AUTO_OVERVIEW overview = overview_of(game.capture);
        assert_int_equal(overview.frames_bound[cases[i].bound], 1);
    }
}

UNIT_TEST(work_on_the_cpu_is_not_blamed_on_the_gpu)
{
    static const struct renderer plans[] = {
        {3, 6, 2, .more_cpu = 40},
        {3, 6, 0, .more_cpu = 40},
        {3, 6, 1, .more_cpu = 40, .more_gpu = 38, .is_gl = true},
    };
    for (size_t i = 0; i < BT_COUNT_OF(plans); i++) {
        AUTO_GAME game = render(plans[i]);
        assert_null(strstr(only_hitch(&game, "", "find_paths")->explanation.words, "GPU"));
    }
}

UNIT_TEST(a_slow_present_call_with_an_idle_gpu_is_the_displays)
{
    AUTO_GAME game = render((struct renderer){3, 6, 1, .refresh = 16, .more_present = 40});
    only_hitch(&game, "present", "own work on the GPU took 6.00 ms (typical 6.00 ms)");
}

UNIT_TEST(a_frame_whose_spans_were_lost_is_unknown_and_acquits_nothing)
{
    AUTO_GAME game = render((struct renderer){3, 6, 1, .more_gpu = 35, .is_lost = true});
    AUTO_OVERVIEW overview = overview_of(game.capture);
    assert_int_equal(overview.gpu_times.count, FRAMES - 2);
    assert_int_equal(overview.gpu.lost_spans, 1);
    assert_int_equal(overview.frames_bound[BT_BOUND_UNKNOWN], 4);
    assert_null(strstr(only_hitch(&game, "gpu", "vkWaitForFences")->explanation.words, "took"));
}

UNIT_TEST(frames_whose_spans_did_not_fit_in_memory_are_unknown)
{
    AUTO_GAME game = render((struct renderer){3, 6, 1, .refresh = 16});
    add_event(game.capture, (struct bt_track){.kind = BT_TRACK_MARKS}, 0, 40,
              (struct bt_event){.mark = BT_MARK_EVICTED,
                                .text = bt_add_string(game.capture, "GPU spans")});
    AUTO_OVERVIEW overview = overview_of(game.capture);
    assert_int_equal(overview.gpu_times.count, FRAMES - 4);
}

UNIT_TEST(the_metric_counts_shared_time_once_and_follows_the_process)
{
    AUTO_GAME game = render((struct renderer){3, 6, 2, .more_gpu = 35});
    BT_AUTO_SELECTION selection = select_all(game.capture, "gpu");
    assert_string_equal(bt_metric_name(game.capture, bt_metric_default(game.capture)), "cpu");
    bt_selection_add_thread(&selection, game.thread);
    BT_AUTO_PROFILE profile = {0};
    assert_true(bt_profile_init(&profile, game.capture, &selection, NULL, NULL));
    assert_near(profile.total, (6 * FRAMES + 35) * MS);
    struct bt_cost shadows = cost_of(&profile, BT_BY_FUNCTION, "shadow pass");
    assert_near(shadows.self, (2 * FRAMES + 35) * MS);
    assert_int_equal(shadows.calls, FRAMES);
    assert_near(cost_of(&profile, BT_BY_FUNCTION, "scene").self, 0);
}

UNIT_TEST(busy_time_is_the_union_of_all_queues)
{
    AUTO_GAME game = {.capture = bt_capture_create()};
    add_frame(game.capture, add_thread(game.capture, 100, "main"), 0, 20, 0);
    struct bt_track graphics = {.thread = add_queue(game.capture, 1)};
    struct bt_track compute = {.thread = add_queue(game.capture, 2)};
    add_span(game.capture, graphics, 1, 2, 6, "submission");
    add_span(game.capture, graphics, 2, 3, 1, "submission");
    add_span(game.capture, compute, 1, 5, 5, "submission");
    add_span(game.capture, compute, 19, 30, 2, "submission");
    add_span(game.capture, compute, 21, 40, 7, "submission");
    AUTO_OVERVIEW overview = overview_of(game.capture);
    assert_near(overview.gpu_times.median, 10 * MS);
    assert_near(overview.gpu.busy, 17 * MS);
    assert_int_equal(overview.gpu.queues, 2);
}

UNIT_TEST(a_long_call_explains_a_hitch_that_has_no_stacks)
{
    static const struct {
        const char *call, *kind, *words;
        enum bt_state state;
    } cases[] = {
        {"vkCreateGraphicsPipelines", "shader-compile", "shader compilation", BT_STATE_RUNNING},
        {"glGetProgramiv", "shader-compile", "shader compilation", BT_STATE_BLOCKED},
        {"glReadPixels", "read-back", "a read-back from the GPU", BT_STATE_BLOCKED},
        {"glTexSubImage2D", "upload", "an upload to the GPU", BT_STATE_RUNNING},
        {"vkQueueWaitIdle", "gpu", "--gpu", BT_STATE_BLOCKED},
        {"glClientWaitSync", "gpu", "--gpu", BT_STATE_RUNNING}, /* a driver that spins */
    };
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        AUTO_GAME game = begin((struct game){0});
        BT_AUTO_FREE char *zones = bt_format("load;%s", cases[i].call);
        add_zone(game.capture, game.thread, game.now, 60, "load");
        add_zone(game.capture, game.thread, game.now, 60, zones);
        spend(&game, cases[i].state, 60, "", 0);
        end_frame(&game, 0);
        play(&game, 20);
        const struct bt_hitch *hitch = only_hitch(&game, cases[i].kind, cases[i].words);
        assert_contains(hitch->explanation.words, cases[i].call);
        assert_string_equal(hitch->explanation.library_call, cases[i].call);
    }
}

UNIT_TEST(an_image_that_the_display_server_holds_up_is_not_the_gpus)
{
    AUTO_GAME game = begin((struct game){0});
    add_zone(game.capture, game.thread, game.now, 60, "vkAcquireNextImageKHR");
    spend(&game, BT_STATE_BLOCKED, 60, "main;draw;libxcb.so:xcb_wait_for_reply;libc:poll", 0);
    end_frame(&game, 0);
    play(&game, 20);
    const struct bt_hitch *hitch = only_hitch(&game, "display-server", "vkAcquireNextImageKHR");
    assert_null(strstr(hitch->explanation.words, "GPU"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_are_bound_by_what_leaves_no_slack),
        cmocka_unit_test(a_sleep_is_slack_and_a_wait_for_a_cpu_is_not),
        cmocka_unit_test(a_wait_in_the_event_loop_is_slack),
        cmocka_unit_test(gls_time_is_said_to_be_an_upper_bound),
        cmocka_unit_test(a_heavy_pass_is_blamed_also_when_it_is_felt_later),
        cmocka_unit_test(a_heavy_pass_of_the_first_frame_is_blamed),
        cmocka_unit_test(a_heavy_pass_is_blamed_when_an_ordinary_call_of_the_next_frame_blocks),
        cmocka_unit_test(a_wait_while_the_drivers_thread_works_is_not_known_to_be_slack),
        cmocka_unit_test(work_on_the_cpu_is_not_blamed_on_the_gpu),
        cmocka_unit_test(a_slow_present_call_with_an_idle_gpu_is_the_displays),
        cmocka_unit_test(a_frame_whose_spans_were_lost_is_unknown_and_acquits_nothing),
        cmocka_unit_test(frames_whose_spans_did_not_fit_in_memory_are_unknown),
        cmocka_unit_test(the_metric_counts_shared_time_once_and_follows_the_process),
        cmocka_unit_test(busy_time_is_the_union_of_all_queues),
        cmocka_unit_test(a_long_call_explains_a_hitch_that_has_no_stacks),
        cmocka_unit_test(an_image_that_the_display_server_holds_up_is_not_the_gpus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
