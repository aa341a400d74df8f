/* How a hitch is explained: the way down to its cost, its kind, episodes and groups. */
#include "analyzer/model/hitches.h"
#include "tests/unit/model/game.h"

#define DRAW "main;draw;swrast_dri.so:0x10;"
#define IDLE "main;libglib.so:g_main_context_iteration;libglib.so:0x20;libc:__poll"

static void assert_path(const struct bt_hitch *hitch, const char *expected)
{
    BT_AUTO_BUFFER path = {0};
    bt_array_for_each(name, &hitch->explanation.path)
        bt_buffer_add_format(&path, "%s%s", path.count ? ";" : "", *name);
    assert_string_equal(bt_buffer_text(&path), expected);
}

static void assert_kind(const struct bt_hitch *hitch, const char *kind)
{
    assert_string_equal(hitch->explanation.kind ? hitch->explanation.kind : "", kind);
}

static void hitch_in(struct game *game, int length, const char *frames, int frames_after)
{
    work(game, length, frames);
    end_frame(game, 0);
    play(game, frames_after);
}

UNIT_TEST(the_way_down_begins_where_the_stack_leaves_ordinary_frames)
{
    AUTO_GAME game = begin((struct game){0});
    work(&game, 35, "main;update;load_players;0x30;load_model;read_file;unzip;inflate_fast");
    work(&game, 11, "main;update;load_players;0x30;load_skin");
    spend(&game, BT_STATE_RUNNING, 11, "", 0);
    const struct bt_hitch *hitch =
        expect(&game, BT_CAUSE_CPU, "inflate_fast",
               "57.0 ms running, of which 46.0 ms in load_players > ... > inflate_fast (35.0 ms)");
    assert_path(hitch, "load_players;load_model;read_file;unzip;inflate_fast");
    assert_near(hitch->explanation.function_time, 35 * MS);
    assert_kind(hitch, "");
}

UNIT_TEST(two_things_that_share_the_excess_are_both_given)
{
    AUTO_GAME game = begin((struct game){0});
    work(&game, 80, "main;load_map;find_shader;search_text");
    work(&game, 70, "main;load_map;find_shader;find_image;decode");
    const struct bt_hitch *hitch = expect(&game, BT_CAUSE_CPU, "search_text",
                                          "150 ms running in load_map > find_shader, of which 80.0 "
                                          "ms in search_text, and 70.0 ms in find_image > decode");
    assert_near(hitch->explanation.function_time, 80 * MS);

    AUTO_GAME even = begin((struct game){0});
    work(&even, 45, "main;update;save");
    work(&even, 40, "main;update;collect");
    work(&even, 15, "main;update;+mix");
    expect(&even, BT_CAUSE_CPU, "save", "of which 45.0 ms in save, and 40.0 ms in collect");

    AUTO_GAME nested = begin((struct game){0});
    work(&nested, 80, "main;load_map;find_shader;search_text");
    work(&nested, 70, "main;load_map;particles;find_shader;decode");
    hitch = expect(&nested, BT_CAUSE_CPU, "search_text", "150 ms running in load_map");
    assert_null(strstr(hitch->explanation.words, "and 70.0 ms"));

    AUTO_GAME mixed = begin((struct game){0});
    work(&mixed, 60, "main;save");
    spend(&mixed, BT_STATE_BLOCKED, 52, "main;flush;libc:fsync", 0);
    expect(&mixed, BT_CAUSE_CPU, "save", "in save; also 52.0 ms blocked in flush > fsync");
}

UNIT_TEST(names_come_before_addresses)
{
    AUTO_GAME game = begin((struct game){0});
    work(&game, 50, "main;update;save;0x40");
    assert_path(expect(&game, BT_CAUSE_CPU, "save", "running in save"), "save");

    /* That the main loop holds it would tell nothing. */
    AUTO_GAME stripped = begin((struct game){0});
    work(&stripped, 50, "main;update;0x40");
    expect(&stripped, BT_CAUSE_CPU, "0x40", "running in 0x40, called from update");

    AUTO_GAME driver = begin((struct game){0});
    work(&driver, 50, DRAW "swrast_dri.so:0x50");
    expect(&driver, BT_CAUSE_CPU, "draw", "running in draw > swrast_dri.so");
}

UNIT_TEST(the_way_goes_on_into_a_library_but_not_into_libc)
{
    AUTO_GAME game = begin((struct game){0});
    work(&game, 40, "main;play;libcodec.so:decode;libcodec.so:0x60;libcodec.so:deblock");
    work(&game, 10, "main;play;libcodec.so:decode");
    const struct bt_hitch *hitch =
        expect(&game, BT_CAUSE_CPU, "play", "in play > decode > ... > deblock (40.0 ms)");
    assert_path(hitch, "play;decode;deblock");
    assert_string_equal(hitch->explanation.library_call, "decode");
    game.own = "libcodec*";
    search(&game, (struct bt_hitch_options){0});
    assert_string_equal(game.hitches.found.items[0].explanation.function, "deblock");

    AUTO_GAME freeing = begin((struct game){0});
    work(&freeing, 50, "main;unload;libc:free;libc:_int_free;libc:unlink_chunk");
    assert_path(expect(&freeing, BT_CAUSE_CPU, "unload", "in unload > free"), "unload;free");
}

UNIT_TEST(a_stripped_program_is_explained_by_the_names_that_there_are)
{
    AUTO_GAME game = begin((struct game){0});
    work(&game, 50, "main;libplugin.so:init;libplugin.so:0x70;libplugin.so:0x80");
    const struct bt_hitch *hitch = expect(&game, BT_CAUSE_CPU, "", "50.0 ms running in init");
    assert_string_equal(hitch->explanation.subject, "init");

    /* No function has half, and yet it is not the kernel's time. */
    AUTO_GAME cut = begin((struct game){0});
    work(&cut, 40, "link_all;link");
    work(&cut, 30, "main;update;parse");
    spend(&cut, BT_STATE_RUNNING, 30, "", 0);
    expect(&cut, BT_CAUSE_CPU, "link", "100 ms running, of which 40.0 ms in link_all > link");
}

UNIT_TEST(kinds_go_by_the_systems_names)
{
    static const struct {
        enum bt_cause cause;
        const char *frames;
        const char *kind;
    } rows[] = {
        {BT_CAUSE_CPU, DRAW "libLLVM.so:LLVMRunPasses", "shader-compile"},
        {BT_CAUSE_CPU, "main;draw;libLLVM.so:LLVMRunPasses", ""}, /* some other compiler */
        {BT_CAUSE_CPU, "main;draw;libbacktrail-agent.so:backtrail_glLinkProgram", "shader-compile"},
        {BT_CAUSE_BLOCKED, "main;draw;libvk.so:vkCreateGraphicsPipelines", "shader-compile"},
        {BT_CAUSE_BLOCKED, "main;draw;libvk.so:vkWaitForFences;libc:ioctl", "gpu"},
        {BT_CAUSE_BLOCKED, "main;draw;libX11.so:XSync;libc:poll", "display-server"},
        {BT_CAUSE_CPU, "main;draw;libc:asm_exc_page_fault", "page-faults"},
        {BT_CAUSE_BLOCKED, "main;draw;libc:__memmove_avx_unaligned", "page-faults"},
        {BT_CAUSE_CPU, "main;draw;libc:__memmove_avx_unaligned", ""},
        {BT_CAUSE_BLOCKED, "main;draw;libc:__GI_fsync", "file"},
        {BT_CAUSE_BLOCKED, "main;draw;libc:read", ""}, /* it may be a socket */
    };
    for (size_t i = 0; i < BT_COUNT_OF(rows); i++) {
        AUTO_GAME game = begin((struct game){0});
        if (rows[i].cause == BT_CAUSE_CPU)
            work(&game, 60, rows[i].frames);
        else
            spend(&game, BT_STATE_BLOCKED, 60, rows[i].frames, 0);
        assert_kind(expect(&game, rows[i].cause, "draw", " in draw"), rows[i].kind);
    }
}

UNIT_TEST(unsampled_time_is_page_faults_only_when_there_were_enough)
{
    for (int faults = 100; faults <= 100000; faults *= 1000) {
        AUTO_GAME game = begin((struct game){0});
        struct bt_track track = {BT_TRACK_COUNTER, game.thread,
                                 .name = bt_add_string(game.capture, "Page faults"),
                                 .unit = bt_add_string(game.capture, "/s")};
        add_event(game.capture, track, 0, 0, (struct bt_event){.value = 0});
        add_event(game.capture, track, 300, 0, (struct bt_event){.value = faults * 5});
        add_event(game.capture, track, 500, 0, (struct bt_event){.value = 0});
        for (int i = 0; i < 4; i++) {
            work(&game, 1, "main;grow");
            spend(&game, BT_STATE_RUNNING, 25, "", 0);
        }
        const char *words = faults > 100 ? "probably page faults (the program had about 100,000)"
                                         : "mostly unsampled";
        assert_kind(expect(&game, BT_CAUSE_CPU, "grow", words), faults > 100 ? "page-faults" : "");
    }
}

UNIT_TEST(a_stopped_process_is_not_said_to_wait_for_the_display_server)
{
    for (int stop = 100; stop <= 2900; stop += 2800) {
        AUTO_GAME game = begin((struct game){0});
        struct bt_track track = {BT_TRACK_COUNTER, game.thread,
                                 .name = bt_add_string(game.capture, BT_STOPPED_COUNTER),
                                 .unit = bt_add_string(game.capture, "%")};
        add_event(game.capture, track, 400, stop, (struct bt_event){.value = 100});
        spend(&game, BT_STATE_BLOCKED, 3000, "main;draw;libc:XSync", 0);
        if (stop == 100)
            assert_kind(expect(&game, BT_CAUSE_BLOCKED, "draw", "XSync"), "display-server");
        else
            assert_kind(
                expect(&game, BT_CAUSE_BLOCKED, "", "stopped the process for at least 2.90 s"),
                "stopped");
    }
}

UNIT_TEST(an_idle_event_loop_is_no_hitch_but_its_long_work_is)
{
    AUTO_GAME idle = begin((struct game){0});
    for (int i = 0; i < 20; i++) {
        spend(&idle, BT_STATE_BLOCKED, 100, IDLE, 0);
        work(&idle, 2, "main;on_motion");
    }
    end_frame(&idle, 0);
    play(&idle, 20);
    assert_int_equal(search(&idle, (struct bt_hitch_options){0}), 0);
    assert_int_equal(idle.hitches.idle, 1);
    assert_int_equal(search(&idle, (struct bt_hitch_options){.longer_than = BT_SECOND}), 1);
    assert_kind(&idle.hitches.found.items[0], "idle");
    assert_int_equal(bt_hitch_cost(&idle.hitches.found.items[0]), 0);

    AUTO_GAME brief = begin((struct game){0});
    work(&brief, 16, "main;update;+mix");
    spend(&brief, BT_STATE_BLOCKED, 14, IDLE, 0);
    end_frame(&brief, 0);
    play(&brief, 20);
    assert_int_equal(search(&brief, (struct bt_hitch_options){0}), 0);

    AUTO_GAME busy = begin((struct game){0});
    spend(&busy, BT_STATE_BLOCKED, 2000, IDLE, 0);
    work(&busy, 100, "main;on_click");
    assert_near(bt_hitch_cost(expect(&busy, BT_CAUSE_CPU, "on_click", "in on_click")), 84 * MS);

    const char *const stalls[] = {
        "main;ask_server;libc:poll",
        "main;ask_server;libgio.so:g_dbus_proxy_call_sync;libglib.so:g_main_loop_run;libc:poll",
        "main;libglib.so:g_main_context_iteration;ask_server;libX11.so:XSync;libc:poll",
    };
    for (size_t i = 0; i < BT_COUNT_OF(stalls); i++) {
        AUTO_GAME game = begin((struct game){0});
        spend(&game, BT_STATE_BLOCKED, 300, stalls[i], 0);
        expect(&game, BT_CAUSE_BLOCKED, "ask_server", "blocked in ask_server");
    }
}

UNIT_TEST(a_loop_of_the_programs_own_is_idle_where_every_frame_waits)
{
    AUTO_GAME game = {.capture = bt_capture_create()};
    game.thread = add_thread(game.capture, 100, "main");
    for (int frame = 0; frame < 40; frame++) {
        spend(&game, BT_STATE_BLOCKED, frame == 20 ? 900 : 12, "main;next_event;libc:epoll_wait",
              0);
        work(&game, 4, "main;draw");
        end_frame(&game, 0);
    }
    assert_int_equal(search(&game, (struct bt_hitch_options){0}), 0);
    assert_int_equal(game.hitches.idle, 1);
}

/* A load that draws a few frames of its own, and then hitches of other causes. */
static void play_load(struct game *game)
{
    hitch_in(game, 100, "main;load_level;parse", 0);
    for (int i = 0; i < 8; i++)
        hitch_in(game, 16, "main;load_level;draw_progress", 0);
    hitch_in(game, 80, "main;load_level;unpack", 0);
    hitch_in(game, 50, DRAW "libLLVM.so:LLVMRunPasses", 10);
    hitch_in(game, 60, "main;script;save", 10);
    hitch_in(game, 70, "main;script;collect", 40);
    hitch_in(game, 60, "main;sky;swrast_dri.so:0x10;libLLVM.so:LLVMRunPasses", 40);
    search(game, (struct bt_hitch_options){0});
}

UNIT_TEST(a_load_is_one_episode_and_causes_are_ranked_by_their_cost)
{
    AUTO_GAME game = begin((struct game){0});
    play_load(&game);
    assert_int_equal(game.hitches.found.count, 6);
    for (size_t i = 0; i < 6; i++)
        assert_int_equal(game.hitches.found.items[i].episode, i < 3);
    assert_string_equal(game.hitches.episodes.items[0].title, "frames 21 to 31");
    assert_string_equal(game.hitches.episodes.items[0].words,
                        "one episode of 3 hitches that cost 186 ms, mostly under load_level");

    BT_CLEANUP(bt_hitch_groups_deinit) struct bt_hitch_groups groups = {0};
    bt_hitch_groups_add(&groups, &game.hitches);
    bt_hitch_groups_add(&groups, &(struct bt_hitches){0});
    bt_hitch_groups_add(&groups, &game.hitches);
    bt_hitch_groups_rank(&groups);
    const char *const expected[] = {"load_level: 4 hitches, 304 ms, in 2 captures",
                                    "shader compilation: 4 hitches, 156 ms, in 2 captures",
                                    "collect under script: 2 hitches, 108 ms, in 2 captures",
                                    "save under script: 2 hitches, 88.0 ms, in 2 captures"};
    assert_int_equal(groups.groups.count, BT_COUNT_OF(expected));
    for (size_t i = 0; i < BT_COUNT_OF(expected); i++) {
        BT_AUTO_FREE char *title = bt_hitch_group_title(&groups.groups.items[i]);
        BT_AUTO_FREE char *figures = bt_hitch_group_figures(&groups.groups.items[i], true);
        BT_AUTO_FREE char *line = bt_format("%s: %s", title, figures);
        assert_string_equal(line, expected[i]);
    }
    assert_int_equal(groups.groups.items[0].episodes, 2);
    assert_near(groups.groups.items[0].worst, 104 * MS);
    assert_null(groups.groups.items[1].function);
}

/* Hitches of 100 ms, of which decoding takes so many each. The list ends with 0. */
static void load_textures(struct game *game, const int *decoding)
{
    for (const int *time = decoding; *time; time++) {
        work(game, *time, "main;enter;texture;decode");
        work(game, (100 - *time) / 3, "main;enter;texture;scale");
        work(game, (100 - *time) / 3, "main;enter;texture;upload");
        hitch_in(game, (100 - *time) / 3, "main;enter;texture", 80);
    }
    search(game, (struct bt_hitch_options){0});
}

static void assert_causes(struct bt_hitch_groups *groups, const char *expected)
{
    BT_AUTO_BUFFER causes = {0};
    bt_array_for_each(group, &groups->groups) {
        BT_AUTO_FREE char *title = bt_hitch_group_title(group);
        bt_buffer_add_format(&causes, "%s: %d. ", title, (int)group->count);
    }
    assert_string_equal(bt_buffer_text(&causes), expected);
    bt_hitch_groups_deinit(groups);
}

UNIT_TEST(a_callee_that_holds_about_half_does_not_split_a_cause)
{
    AUTO_GAME mixed = begin((struct game){0});
    AUTO_GAME plain = begin((struct game){0});
    AUTO_GAME nearly_plain = begin((struct game){0});
    load_textures(&mixed, (int[]){46, 46, 55, 55, 61, 0});
    load_textures(&plain, (int[]){55, 55, 0});
    load_textures(&nearly_plain, (int[]){46, 55, 91, 91, 91, 0});
    struct bt_hitch_groups groups = {0};

    bt_hitch_groups_add(&groups, &mixed.hitches);
    bt_hitch_groups_add(&groups, &plain.hitches);
    assert_causes(&groups, "texture under enter: 7. ");

    bt_hitch_groups_add(&groups, &plain.hitches);
    bt_hitch_groups_add(&groups, &mixed.hitches);
    assert_causes(&groups, "decode under enter: 5. texture under enter: 2. ");

    bt_hitch_groups_add(&groups, &nearly_plain.hitches);
    assert_causes(&groups, "texture under enter: 1. decode under enter: 4. ");

    AUTO_GAME reversed = begin((struct game){0});
    hitch_in(&reversed, 100, "main;enter;decode;texture", 80);
    search(&reversed, (struct bt_hitch_options){0});
    bt_hitch_groups_add(&groups, &mixed.hitches);
    bt_hitch_groups_add(&groups, &reversed.hitches);
    assert_causes(&groups, "texture under enter: 6. ");
}

UNIT_TEST(an_episode_is_not_mostly_a_load_when_what_followed_cost_more)
{
    AUTO_GAME game = begin((struct game){0});
    hitch_in(&game, 100, "main;load_level;parse", 0);
    hitch_in(&game, 80, "main;load_level;unpack", 0);
    hitch_in(&game, 400, DRAW "libLLVM.so:LLVMRunPasses", 40);
    assert_int_equal(search(&game, (struct bt_hitch_options){0}), 3);
    assert_contains(game.hitches.episodes.items[0].words, "at first under load_level");
}

/* A frame that waits on a condition, and the worker that ends that wait. NULL is preemption. */
static void wait_for_job(struct game *game, uint32_t worker, enum bt_mark mark, int length,
                         const char *job)
{
    add_event(game->capture, (struct bt_track){BT_TRACK_MARKS, .thread = game->thread}, game->now,
              length, (struct bt_event){.mark = mark, .peer = worker});
    add_state(game->capture, worker, job ? BT_STATE_RUNNING : BT_STATE_PREEMPTED, game->now, length,
              "");
    if (job)
        add_samples(game->capture, worker, game->now, length, job);
    spend(game, BT_STATE_BLOCKED, length, "main;join_jobs;libc:pthread_cond_wait", 0);
    end_frame(game, 0);
    play(game, 8);
}

UNIT_TEST(waits_at_one_place_are_ranked_by_what_they_waited_for)
{
    AUTO_GAME game = begin((struct game){0});
    uint32_t worker = add_thread(game.capture, 101, "worker");
    wait_for_job(&game, worker, BT_MARK_SIGNAL_WAIT, 200, "work;find_path");
    wait_for_job(&game, worker, BT_MARK_SIGNAL_WAIT, 150, "work;bake");
    wait_for_job(&game, worker, BT_MARK_LOCK_WAIT, 100, NULL);
    work(&game, 60, "main;load_players;inflate");
    end_frame(&game, 0);
    play(&game, 30);
    search(&game, (struct bt_hitch_options){0});
    assert_int_equal(game.hitches.episodes.count, 0);

    BT_CLEANUP(bt_hitch_groups_deinit) struct bt_hitch_groups groups = {0};
    bt_hitch_groups_add(&groups, &game.hitches);
    bt_hitch_groups_rank(&groups);
    const char *const expected[] = {"waiting for other threads in join_jobs, behind find_path",
                                    "waiting for other threads in join_jobs, behind bake",
                                    "waiting for other threads, behind threads that had no CPU",
                                    "inflate under load_players"};
    assert_int_equal(groups.groups.count, BT_COUNT_OF(expected));
    for (size_t i = 0; i < BT_COUNT_OF(expected); i++) {
        BT_AUTO_FREE char *title = bt_hitch_group_title(&groups.groups.items[i]);
        assert_string_equal(title, expected[i]);
    }
}

UNIT_TEST(a_hitch_less_a_typical_frame_leaves_what_was_unusual)
{
    AUTO_GAME game = begin((struct game){0});
    work(&game, 50, "main;update;save");
    expect(&game, BT_CAUSE_CPU, "save", "in save");
    BT_AUTO_SELECTION selection = select_all(game.capture, "wall");
    struct bt_error error;
    assert_false(bt_hitch_select(&selection, game.capture, NULL, 42, &error));
    assert_string_equal(error.message, "there is no frame 42");
    assert_true(bt_hitch_select(&selection, game.capture, NULL, 21, &error));
    BT_AUTO_PROFILE profile = profile_of(game.capture, selection);
    assert_near(profile.total, 38 * MS);
    assert_near(cost_of(&profile, BT_BY_FUNCTION, "save").total, 50 * MS);
    assert_near(cost_of(&profile, BT_BY_FUNCTION, "mix").total, 0);
    assert_near(cost_of(&profile, BT_BY_FUNCTION, "pace").total, -12 * MS);
}

UNIT_TEST(kept_facts_stand_in_for_the_neighbours_and_nonsense_is_passed_over)
{
    AUTO_GAME whole = begin((struct game){0});
    uint32_t loader = add_thread(whole.capture, 101, "two\nlines=");
    add_samples(whole.capture, loader, whole.now, 140, "stream;unpack");
    spend(&whole, BT_STATE_BLOCKED, 150, "main;load;libc:pthread_mutex_lock", loader);
    const struct bt_hitch *hitch = expect(&whole, BT_CAUSE_BLOCKED, "load", "for a lock");

    AUTO_GAME part = {.capture = bt_capture_create(), .frame_start = 320, .now = 474};
    part.thread = add_thread(part.capture, 100, "main");
    end_frame(&part, 0);
    bt_texts *facts = &part.capture->info.hitch_facts;
    bt_texts_add(facts, "number=7");
    assert_true(bt_hitches_write_facts(whole.capture, &(struct bt_selection){.range = BT_ALL_TIME},
                                       facts, NULL, NULL));
    const char *const nonsense[] = {"", "=", "typical", "typical=-5", "number=x", "later=1"};
    for (size_t i = 0; i < BT_COUNT_OF(nonsense); i++)
        bt_texts_add(facts, nonsense[i]);
    assert_int_equal(search(&part, (struct bt_hitch_options){0}), 1);
    const struct bt_hitch *kept = &part.hitches.found.items[0];
    assert_int_equal(kept->number, 21);
    assert_int_equal(kept->cause, BT_CAUSE_BLOCKED);
    assert_int_equal(kept->typical, hitch->typical);
    assert_string_equal(kept->explanation.words, hitch->explanation.words);
    assert_string_equal(kept->explanation.chain.items[0].thread, "two\nlines=");
    assert_path(kept, "load;pthread_mutex_lock");
}

UNIT_TEST(the_names_of_files_can_be_taken_out_of_kept_facts)
{
    BT_CLEANUP(bt_texts_deinit) bt_texts facts = {0};
    bt_texts_add(&facts, "file=/home/me/diary.sav");
    bt_texts_add(&facts, "words=waited for the file /home/me/diary.sav; also 5 ms running");
    bt_hitch_facts_drop_files(&facts);
    assert_int_equal(facts.count, 1);
    assert_string_equal(facts.items[0],
                        "words=waited for the file (name left out); also 5 ms running");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_way_down_begins_where_the_stack_leaves_ordinary_frames),
        cmocka_unit_test(two_things_that_share_the_excess_are_both_given),
        cmocka_unit_test(a_stopped_process_is_not_said_to_wait_for_the_display_server),
        cmocka_unit_test(names_come_before_addresses),
        cmocka_unit_test(the_way_goes_on_into_a_library_but_not_into_libc),
        cmocka_unit_test(a_stripped_program_is_explained_by_the_names_that_there_are),
        cmocka_unit_test(kinds_go_by_the_systems_names),
        cmocka_unit_test(unsampled_time_is_page_faults_only_when_there_were_enough),
        cmocka_unit_test(an_idle_event_loop_is_no_hitch_but_its_long_work_is),
        cmocka_unit_test(a_loop_of_the_programs_own_is_idle_where_every_frame_waits),
        cmocka_unit_test(a_load_is_one_episode_and_causes_are_ranked_by_their_cost),
        cmocka_unit_test(waits_at_one_place_are_ranked_by_what_they_waited_for),
        cmocka_unit_test(a_callee_that_holds_about_half_does_not_split_a_cause),
        cmocka_unit_test(an_episode_is_not_mostly_a_load_when_what_followed_cost_more),
        cmocka_unit_test(a_hitch_less_a_typical_frame_leaves_what_was_unusual),
        cmocka_unit_test(kept_facts_stand_in_for_the_neighbours_and_nonsense_is_passed_over),
        cmocka_unit_test(the_names_of_files_can_be_taken_out_of_kept_facts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
