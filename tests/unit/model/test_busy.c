/* The busy stretches of event loops, where they have to be inferred and where they were timed. */
#include "tests/unit/model/game.h"

#define LOOP "main;serve;libc:epoll_wait"
#define BUSY ((struct bt_hitch_options){.busy = true})

static struct game begin_server(void)
{
    struct game server = {.capture = bt_capture_create()};
    server.thread = add_thread(server.capture, 100, "server");
    return server;
}

/* As in a recording, only some of the brief waits have their stack. */
static void serve(struct game *server, const char *wait, int requests)
{
    for (int i = 0; i < requests; i++) {
        spend(server, BT_STATE_BLOCKED, 3, i % 5 ? "" : wait, 0);
        work(server, 1, "main;serve;get");
    }
}

static void expect_one(struct game *server, double length, const char *words)
{
    assert_int_equal(search(server, BUSY), 1);
    assert_near(server->hitches.found.items[0].duration, length * MS);
    BT_AUTO_FREE char *sentence = bt_hitch_sentence(&server->hitches.found.items[0]);
    assert_contains(sentence, words);
}

UNIT_TEST(a_lock_a_sleep_and_a_deeper_poll_are_part_of_the_request)
{
    static const char *const loops[] = {LOOP, "main;serve;libc:__GI___poll"};
    for (size_t i = 0; i < BT_COUNT_OF(loops); i++) {
        AUTO_GAME server = begin_server();
        work(&server, 200, "main;start_up");
        serve(&server, loops[i], 20);
        spend(&server, BT_STATE_BLOCKED, 30, "main;serve;put;libc:pthread_mutex_lock", 0);
        spend(&server, BT_STATE_BLOCKED, 30, "main;serve;put;libc:nanosleep", 0);
        spend(&server, BT_STATE_BLOCKED, 30, "main;serve;put;libc:poll", 0);
        spend(&server, BT_STATE_BLOCKED, 30, "main;serve;put;libc:poll", 0);
        serve(&server, loops[i], 20);
        spend(&server, BT_STATE_BLOCKED, 900, loops[i], 0);
        expect_one(&server, 121, "busy stretch 20 took about 121 ms");
        expect_one(&server, 121, "edges are inferred, so it may be several requests");
        assert_int_equal(server.hitches.examined, 40);
    }
}

UNIT_TEST(brief_sleeps_like_those_of_a_request_nearby_are_its_own)
{
    AUTO_GAME server = begin_server();
    serve(&server, LOOP, 20);
    for (int i = 0; i < 100; i++) {
        spend(&server, BT_STATE_BLOCKED, 0.25, i % 40 == 20 ? "main;serve;save;libc:fsync" : "", 0);
        spend(&server, BT_STATE_RUNNING, 0.25, "", 0);
    }
    serve(&server, LOOP, 20);
    expect_one(&server, 51, "save");
}

UNIT_TEST(an_import_with_samples_alone_is_cut_at_its_gaps)
{
    AUTO_GAME server = begin_server();
    server.has_no_states = true;
    for (int i = 0; i < 40; i++) {
        work(&server, i == 25 ? 80 : 2, i == 25 ? "main;serve;keys" : "main;serve;get");
        if (i % 10 == 0)
            work(&server, 1, LOOP);
        server.now += 10;
    }
    assert_int_equal(search(&server, BUSY), 1);
    assert_string_equal(server.hitches.found.items[0].explanation.function, "keys");
    assert_in_range(server.hitches.found.items[0].duration, 79 * MS, 81 * MS);
}

UNIT_TEST(a_trace_has_the_waits_as_zones)
{
    AUTO_GAME server = begin_server();
    for (int i = 0; i < 20; i++)
        add_zone(server.capture, server.thread, i * 10 + (i > 8 ? 40 : 0), 9, "libc:epoll_wait");
    expect_one(&server, 41, "busy stretch 9 ");
}

UNIT_TEST(one_wait_or_a_function_of_the_program_named_select_is_no_loop)
{
    AUTO_GAME server = begin_server();
    spend(&server, BT_STATE_BLOCKED, 30, "main;connect;libc:poll", 0);
    for (int i = 0; i < 5; i++) {
        work(&server, 20, "main;select");
        spend(&server, BT_STATE_BLOCKED, 1, "", 0);
    }
    assert_int_equal(search(&server, BUSY), 0);
    assert_false(bt_has_event_loop(server.capture));
}

UNIT_TEST(timed_stretches_are_exact_and_the_last_may_not_have_ended)
{
    AUTO_GAME server = begin_server();
    struct bt_track track = {BT_TRACK_MARKS, server.thread, .depth = BT_MARK_BUSY};
    serve(&server, LOOP, 10);
    add_event(server.capture, track, 3, 1, (struct bt_event){.mark = BT_MARK_BUSY, .value = 7});
    add_event(server.capture, track, 39, 501, (struct bt_event){.mark = BT_MARK_BUSY});
    work(&server, 500, "main;serve;keys");
    expect_one(&server, 501, "busy stretch 2 had not ended after 501 ms");
    assert_false(server.hitches.has_inferred_edges);
    assert_int_equal(server.hitches.left_out, 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lock_a_sleep_and_a_deeper_poll_are_part_of_the_request),
        cmocka_unit_test(brief_sleeps_like_those_of_a_request_nearby_are_its_own),
        cmocka_unit_test(an_import_with_samples_alone_is_cut_at_its_gaps),
        cmocka_unit_test(a_trace_has_the_waits_as_zones),
        cmocka_unit_test(one_wait_or_a_function_of_the_program_named_select_is_no_loop),
        cmocka_unit_test(timed_stretches_are_exact_and_the_last_may_not_have_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
