/* What counts as a hitch, and its cause. */
#include "tests/unit/model/game.h"

UNIT_TEST(a_lock_is_blamed_on_the_function_that_took_it)
{
    AUTO_GAME game = begin((struct game){0});
    uint32_t loader = add_thread(game.capture, 101, "loader");
    add_samples(game.capture, loader, game.now, 140, "stream;unpack;libc:inflate");
    spend(&game, BT_STATE_BLOCKED, 150,
          "main;wait_for_assets;+std:lock_guard;libc:___pthread_mutex_lock;libc:futex_wait",
          loader);
    spend(&game, BT_STATE_BLOCKED, 12, PACING, 0);
    const struct bt_hitch *hitch =
        expect(&game, BT_CAUSE_BLOCKED, "wait_for_assets",
               "frame 21 took 166 ms (typical 16.0 ms): 150 ms blocked in wait_for_assets > "
               "pthread_mutex_lock; it waited 150 ms for a lock that loader");
    assert_string_equal(hitch->explanation.kind, "lock");
    assert_int_equal(hitch->explanation.chain.count, 1);
    assert_int_equal(hitch->explanation.chain.items[0].tid, 101);
    assert_string_equal(hitch->explanation.chain.items[0].function, "unpack");
}

UNIT_TEST(work_is_blamed_on_the_deepest_function_with_most_of_the_excess)
{
    AUTO_GAME game = begin((struct game){0});
    work(&game, 20, "main;update;rebuild;collect;collect;mark");
    work(&game, 25, "main;update;rebuild;collect;sweep;libc:free");
    work(&game, 15, "main;update;rebuild;upload");
    const struct bt_hitch *hitch = expect(&game, BT_CAUSE_CPU, "collect",
                                          "60.0 ms running in rebuild > collect (45.0 ms), of "
                                          "which 25.0 ms in sweep > free, and 20.0 ms in mark");
    assert_near(hitch->excess[BT_CAUSE_BLOCKED], 0);
}

UNIT_TEST(the_place_is_the_heaviest_stack_through_the_blamed_function)
{
    AUTO_GAME game = begin((struct game){0});
    work(&game, 5, "main;menu;collect;sweep;libc:free");
    work(&game, 10, "main;update;rebuild;collect;sweep;libc:free");
    work(&game, 15, "main;update;rebuild;upload");
    work(&game, 30, "main;update;rebuild;collect;sweep;libc:free");
    const struct bt_hitch_place *place = &expect(&game, BT_CAUSE_CPU, "sweep", "free")->place;
    assert_int_equal(place->thread, game.thread);
    assert_string_equal(bt_function_name(game.capture, place->function), "sweep");
    const char *const upwards[] = {"free", "sweep", "collect", "rebuild", "update", "main"};
    uint32_t stack = place->hottest_stack;
    assert_int_equal(bt_stack_at(game.capture, stack)->parent, place->function_stack);
    for (size_t i = 0; i < BT_COUNT_OF(upwards); i++) {
        const struct bt_stack *frame = bt_stack_at(game.capture, stack);
        assert_string_equal(
            bt_function_name(game.capture, bt_location_function(game.capture, frame->location)),
            upwards[i]);
        stack = frame->parent;
    }
    assert_in_range(place->range.from, 354 * MS, 355 * MS);
    assert_in_range(place->range.to, 383 * MS, 384 * MS);
}

UNIT_TEST(an_inlined_function_is_blamed_unless_those_are_folded)
{
    AUTO_GAME game = begin((struct game){0});
    work(&game, 50, "main;save;+checksum");
    expect(&game, BT_CAUSE_CPU, "checksum", "running in save > checksum");
    game.folds_inlined = true;
    search(&game, (struct bt_hitch_options){0});
    assert_string_equal(game.hitches.found.items[0].explanation.words, "50.0 ms running in save");
}

UNIT_TEST(work_that_every_frame_does_is_not_blamed)
{
    AUTO_GAME game = {.capture = bt_capture_create()};
    game.thread = add_thread(game.capture, 100, "main");
    for (int frame = 0; frame < 21; frame++) {
        work(&game, 30, "main;render;shade");
        work(&game, frame == 10 ? 28 : 0, "main;save");
        end_frame(&game, 0);
    }
    assert_int_equal(search(&game, (struct bt_hitch_options){0}), 1);
    assert_string_equal(game.hitches.found.items[0].explanation.words, "28.0 ms running in save");
}

UNIT_TEST(extra_work_stays_the_cause_on_a_busy_machine)
{
    AUTO_GAME game = begin((struct game){0});
    work(&game, 40, "main;save");
    spend(&game, BT_STATE_PREEMPTED, 120, "", 0);
    expect(&game, BT_CAUSE_CPU, "save", "40.0 ms running in save; also 120 ms preempted");
}

UNIT_TEST(preemption_names_who_took_the_cpu)
{
    AUTO_GAME game = begin((struct game){0});
    spend(&game, BT_STATE_PREEMPTED, 70, "", add_thread(game.capture, 200, "indexer"));
    expect(&game, BT_CAUSE_PREEMPTED, "", "70.0 ms preempted by indexer (pid 200)");

    AUTO_GAME shared = begin((struct game){0});
    spend(&shared, BT_STATE_PREEMPTED, 30, "", add_thread(shared.capture, 200, "indexer"));
    spend(&shared, BT_STATE_PREEMPTED, 40, "", 0);
    expect(&shared, BT_CAUSE_PREEMPTED, "", "70.0 ms preempted, of which 30.0 ms by indexer");
}

static void add_load(struct game *game, int64_t pid, const char *name, double from, double to)
{
    struct bt_track track = {BT_TRACK_COUNTER, add_thread(game->capture, pid, name),
                             .unit = bt_add_string(game->capture, "%")};
    add_event(game->capture, track, from, 0, (struct bt_event){.value = 90});
    add_event(game->capture, track, to, 0, (struct bt_event){.value = 0});
}

UNIT_TEST(preemption_falls_back_on_the_process_that_was_busiest_then)
{
    AUTO_GAME game = begin((struct game){0});
    add_load(&game, 200, "earlier", 0, 330);
    add_load(&game, 201, "compiler", 300, 500);
    spend(&game, BT_STATE_PREEMPTED, 70, "", 0);
    expect(&game, BT_CAUSE_PREEMPTED, "",
           "the busiest other process was compiler (pid 201), with 90% of a CPU");
}

UNIT_TEST(waking_late_from_the_usual_sleep_is_not_the_programs_fault)
{
    for (int is_busy = 0; is_busy <= 1; is_busy++) {
        AUTO_GAME game = begin((struct game){0});
        if (is_busy)
            add_load(&game, 200, "compiler", 300, 500);
        spend(&game, BT_STATE_BLOCKED, 50, PACING, 0);
        expect(&game, is_busy ? BT_CAUSE_PREEMPTED : BT_CAUSE_BLOCKED, "",
               "38.0 ms blocked in its usual sleep, pace > nanosleep");
    }
}

UNIT_TEST(the_usual_sleep_is_blamed_when_no_late_waking_could_be_so_long)
{
    AUTO_GAME game = begin((struct game){0});
    add_load(&game, 200, "compiler", 300, 500);
    spend(&game, BT_STATE_BLOCKED, 112, PACING, 0);
    expect(&game, BT_CAUSE_BLOCKED, "pace", "100 ms blocked in its usual sleep, pace > nanosleep");
}

UNIT_TEST(hitches_can_be_narrowed_to_one_cause)
{
    AUTO_GAME game = begin((struct game){0});
    work(&game, 50, "main;save");
    expect(&game, BT_CAUSE_CPU, "save", "running in save");
    assert_int_equal(search(&game, (struct bt_hitch_options){.cause = BT_CAUSE_BLOCKED}), 0);
    assert_int_equal(search(&game, (struct bt_hitch_options){.cause = BT_CAUSE_CPU}), 1);
}

UNIT_TEST(another_sleep_is_the_programs_fault)
{
    AUTO_GAME game = begin((struct game){0});
    spend(&game, BT_STATE_BLOCKED, 50, "main;retry;libc:usleep;libc:__GI___nanosleep", 0);
    expect(&game, BT_CAUSE_BLOCKED, "retry", "50.0 ms blocked in retry > usleep");
}

UNIT_TEST(time_without_stacks_is_placed_by_the_few_stacks_within_it)
{
    AUTO_GAME waiting = begin((struct game){0});
    for (int i = 0; i < 600; i++)
        spend(&waiting, BT_STATE_BLOCKED, 0.1, i == 200 ? "main;save;libc:fsync" : "", 0);
    spend(&waiting, BT_STATE_BLOCKED, 12, PACING, 0);
    expect(&waiting, BT_CAUSE_BLOCKED, "save", "blocked, probably in save > fsync");

    AUTO_GAME writing = begin((struct game){0});
    spend(&writing, BT_STATE_RUNNING, 60, "", 0);
    spend(&writing, BT_STATE_BLOCKED, 30, "main;save;libc:fsync", 0);
    expect(&writing, BT_CAUSE_CPU, "save", "probably in save");

    AUTO_GAME in_kernel = begin((struct game){0});
    for (int i = 0; i < 3; i++) {
        work(&in_kernel, 1, i % 2 ? "main;load;parse" : "main;load;libc:read");
        spend(&in_kernel, BT_STATE_RUNNING, 30, "", 0);
    }
    expect(&in_kernel, BT_CAUSE_CPU, "load", "running, mostly unsampled, probably in load");
}

UNIT_TEST(thin_evidence_names_no_function)
{
    AUTO_GAME unseen = begin((struct game){0});
    spend(&unseen, BT_STATE_BLOCKED, 60, "", 0);
    expect(&unseen, BT_CAUSE_BLOCKED, "", "too thin");

    AUTO_GAME in_kernel = begin((struct game){0});
    spend(&in_kernel, BT_STATE_RUNNING, 60, "", 0);
    work(&in_kernel, 1, "main;update;+mix");
    expect(&in_kernel, BT_CAUSE_CPU, "", "in the kernel or between samples");

    AUTO_GAME lost = begin((struct game){0});
    add_mark(lost.capture, BT_MARK_LOST_SAMPLES, lost.now, 60, 50);
    lost.now += 60;
    expect(&lost, BT_CAUSE_UNKNOWN, "", "samples were lost there");

    AUTO_GAME merged = begin((struct game){0});
    add_mark(merged.capture, BT_MARK_LOST_ZONES, merged.now, 10, 50);
    work(&merged, 60, "main;update");
    expect(&merged, BT_CAUSE_UNKNOWN, "", "may really be several");
}

UNIT_TEST(time_in_the_present_call_is_not_the_programs_own)
{
    AUTO_GAME game = begin((struct game){0});
    spend(&game, BT_STATE_BLOCKED, 60, "main;draw;libc:glXSwapBuffers", 0);
    add_event(game.capture, (struct bt_track){.kind = BT_TRACK_FRAMES, .thread = game.thread},
              game.frame_start, 64, (struct bt_event){.value = 60 * MS});
    game.frame_start = game.now;
    expect(&game, BT_CAUSE_BLOCKED, "", "blocked in the present call");

    AUTO_GAME shared = begin((struct game){0});
    spend(&shared, BT_STATE_BLOCKED, 40, "main;load;libc:read", 0);
    spend(&shared, BT_STATE_BLOCKED, 72, "main;draw;libc:glXSwapBuffers", 0);
    expect(&shared, BT_CAUSE_BLOCKED, "", "blocked, of which 72.0 ms in the present call");

    AUTO_GAME crowded = begin((struct game){0});
    spend(&crowded, BT_STATE_PREEMPTED, 40, "", 0);
    spend(&crowded, BT_STATE_BLOCKED, 60, "main;draw;libc:glXSwapBuffers", 0);
    expect(&crowded, BT_CAUSE_BLOCKED, "", "blocked in the present call");
}

UNIT_TEST(samples_and_wait_stacks_suffice_when_states_are_estimated_or_missing)
{
    AUTO_GAME waiting = begin((struct game){.state_flags = BT_TRACK_ESTIMATED});
    spend(&waiting, BT_STATE_BLOCKED, 72, "main;load;libc:read", 0);
    expect(&waiting, BT_CAUSE_BLOCKED, "load", "about 72.0 ms blocked in load > read");

    AUTO_GAME misjudged = begin((struct game){.state_flags = BT_TRACK_ESTIMATED});
    add_samples(misjudged.capture, misjudged.thread, misjudged.now, 50, "main;save");
    spend(&misjudged, BT_STATE_BLOCKED, 60, "", 0);
    expect(&misjudged, BT_CAUSE_CPU, "save", "running in save");

    AUTO_GAME crowded = begin((struct game){.state_flags = BT_TRACK_ESTIMATED});
    play(&crowded, 1);
    struct bt_track samples = {BT_TRACK_SAMPLES, crowded.thread,
                               .metric = metric_named(crowded.capture, "cpu")};
    add_event(crowded.capture, samples, crowded.now + 1, 0,
              (struct bt_event){.value = 40 * MS, .samples = 1});
    spend(&crowded, BT_STATE_PREEMPTED, 60, "", 0);
    expect(&crowded, BT_CAUSE_PREEMPTED, "", "preempted");

    AUTO_GAME brief = begin((struct game){.state_flags = BT_TRACK_ESTIMATED});
    play(&brief, 1);
    samples.metric = metric_named(brief.capture, "cpu");
    add_event(brief.capture, samples, brief.now + 59, 0,
              (struct bt_event){.value = 50 * MS, .samples = 1});
    spend(&brief, BT_STATE_BLOCKED, 60, "main;load;libc:read", 0);
    end_frame(&brief, 0);
    play(&brief, 20);
    assert_int_equal(search(&brief, (struct bt_hitch_options){0}), 1);
    assert_near(brief.hitches.found.items[0].excess[BT_CAUSE_CPU], 0);

    AUTO_GAME stateless = begin((struct game){.has_no_states = true});
    work(&stateless, 50, "main;save");
    expect(&stateless, BT_CAUSE_CPU, "save", "50.0 ms running in save");
}

UNIT_TEST(a_suspend_is_never_a_hitch)
{
    AUTO_GAME game = begin((struct game){0});
    add_mark(game.capture, BT_MARK_SUSPEND, game.now + 100, 0, 60e9);
    spend(&game, BT_STATE_BLOCKED, 900, "main;load;libc:read", 0);
    end_frame(&game, 0);
    play(&game, 5);
    assert_int_equal(search(&game, (struct bt_hitch_options){0}), 0);
}

UNIT_TEST(a_frame_that_never_ends_is_a_hitch_and_shutting_down_is_not)
{
    AUTO_GAME game = begin((struct game){0});
    spend(&game, BT_STATE_BLOCKED | BT_STATE_UNFINISHED, 300, "main;join;libc:pthread_join", 0);
    end_frame(&game, BT_SPAN_UNFINISHED);
    assert_int_equal(search(&game, (struct bt_hitch_options){0}), 1);
    assert_contains(game.hitches.found.items[0].explanation.title, "had not ended after 304 ms");
    assert_int_equal(game.hitches.examined, 21);
    bt_replace_text(&game.capture->info.ending, "exited with status 0");
    assert_int_equal(search(&game, (struct bt_hitch_options){0}), 0);
    assert_int_equal(game.hitches.examined, 20);
}

UNIT_TEST(jitter_and_a_change_of_pace_are_not_hitches)
{
    AUTO_GAME game = {.capture = bt_capture_create()};
    uint64_t seed = 5;
    for (int frame = 0; frame < 600; frame++) {
        double usual = frame / 100 % 2 ? 33 : 8;
        game.now += usual * (0.8 + (double)random_below(&seed, 40) / 100);
        end_frame(&game, 0);
    }
    assert_int_equal(search(&game, (struct bt_hitch_options){0}), 0);
    assert_int_equal(game.hitches.examined, 600);
    assert_int_equal(search(&game, (struct bt_hitch_options){.longer_than = 20 * BT_MILLISECOND}),
                     300);
}

UNIT_TEST(a_slow_zone_is_placed_by_the_zones_within_it)
{
    AUTO_GAME game = {.capture = bt_capture_create()};
    game.thread = add_thread(game.capture, 100, "main");
    for (int i = 0; i < 30; i++) {
        add_zone(game.capture, game.thread, i * 100, i == 7 ? 9 : 1, "decode(int)");
        add_zone(game.capture, game.thread, i * 100, i == 7 ? 8.5 : 0.5, "decode(int);decode(int)");
        if (i == 7)
            add_zone(game.capture, game.thread, i * 100, 8, "decode(int);decode(int);refill");
    }
    assert_int_equal(search(&game, (struct bt_hitch_options){.zone = "decode"}), 1);
    assert_int_equal(game.hitches.examined, 30);
    assert_contains(game.hitches.found.items[0].explanation.title,
                    "decode 8 took 9.00 ms (typical 1.00 ms)");
    assert_contains(game.hitches.found.items[0].explanation.words, "within zone refill");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lock_is_blamed_on_the_function_that_took_it),
        cmocka_unit_test(work_is_blamed_on_the_deepest_function_with_most_of_the_excess),
        cmocka_unit_test(the_place_is_the_heaviest_stack_through_the_blamed_function),
        cmocka_unit_test(an_inlined_function_is_blamed_unless_those_are_folded),
        cmocka_unit_test(work_that_every_frame_does_is_not_blamed),
        cmocka_unit_test(extra_work_stays_the_cause_on_a_busy_machine),
        cmocka_unit_test(preemption_names_who_took_the_cpu),
        cmocka_unit_test(preemption_falls_back_on_the_process_that_was_busiest_then),
        cmocka_unit_test(waking_late_from_the_usual_sleep_is_not_the_programs_fault),
        cmocka_unit_test(the_usual_sleep_is_blamed_when_no_late_waking_could_be_so_long),
        cmocka_unit_test(hitches_can_be_narrowed_to_one_cause),
        cmocka_unit_test(another_sleep_is_the_programs_fault),
        cmocka_unit_test(time_without_stacks_is_placed_by_the_few_stacks_within_it),
        cmocka_unit_test(thin_evidence_names_no_function),
        cmocka_unit_test(time_in_the_present_call_is_not_the_programs_own),
        cmocka_unit_test(samples_and_wait_stacks_suffice_when_states_are_estimated_or_missing),
        cmocka_unit_test(a_suspend_is_never_a_hitch),
        cmocka_unit_test(a_frame_that_never_ends_is_a_hitch_and_shutting_down_is_not),
        cmocka_unit_test(jitter_and_a_change_of_pace_are_not_hitches),
        cmocka_unit_test(a_slow_zone_is_placed_by_the_zones_within_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
