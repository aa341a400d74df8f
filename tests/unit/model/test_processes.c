#include "analyzer/model/processes.h"
#include "common/capture/command_line.h"
#include "tests/unit/model/builder.h"

#define FLAGS "-quiet -I /usr/include/SDL2 -imultiarch x86_64-linux-gnu -include config.h -D NDEBUG"

static uint32_t add_task(struct bt_capture *capture, int pid, int tid, int start, const char *name,
                         const char *command)
{
    uint32_t text = bt_add_string(capture, name);
    return bt_add_thread(capture, (struct bt_thread){pid, tid, start, .name = text, .process = text,
                                                     .command = bt_add_string(capture, command)});
}

static void assert_described(const struct bt_command_words *words, uint32_t thread,
                             const char *expected)
{
    BT_AUTO_FREE char *text = bt_command_describe(words->capture, thread, words);
    assert_string_equal(text, expected);
}

UNIT_TEST(any_words_come_back_from_a_command_line)
{
    char *words[] = {"sh", "-c", "echo 'a  b' \\ \"c\"", "", "'", "two\nlines", "\xff"};
    BT_AUTO_FREE char *line = bt_command_line_join(&(bt_texts){words, BT_COUNT_OF(words), 0});
    BT_CLEANUP(bt_texts_deinit) bt_texts split = {0};
    bt_command_line_split(line, &split);
    assert_int_equal(split.count, BT_COUNT_OF(words));
    for (size_t i = 0; i < split.count; i++)
        assert_string_equal(split.items[i], words[i]);
    bt_command_line_split("cut\\", &split);
    bt_command_line_split("'cut sho", &split);
    assert_string_equal(bt_array_last(&split), "cut sho");
}

UNIT_TEST(a_long_command_line_keeps_what_tells_it_from_its_namesakes)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t ball =
        add_task(capture, 1, 1, 1, "cc1", "/usr/lib/cc1 " FLAGS " game/ball.c -O2 -Wall");
    add_task(capture, 2, 2, 2, "cc1", "/usr/lib/cc1 " FLAGS " game/putt.c -O2 -Wall");
    uint32_t unknown = add_task(capture, 3, 3, 3, "as", "");
    uint32_t alone = add_task(capture, 4, 4, 4, "ld", "ld " FLAGS " ball.o");
    BT_CLEANUP(bt_command_words_deinit) struct bt_command_words words;
    bt_command_words_init(&words, capture);
    assert_described(&words, ball, "cc1 … game/ball.c …");
    assert_described(&words, unknown, "[unknown]");
    assert_described(&words, alone, "ld … /usr/include/SDL2 … config.h … ball.o");
    BT_AUTO_FREE char *word = bt_command_telling_word(&words, ball);
    assert_string_equal(word, "ball.c");
    assert_null(bt_command_telling_word(&words, alone));
}

UNIT_TEST(processes_that_had_one_pid_stay_apart_and_add_up_to_the_total)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t first = add_task(capture, 7, 7, 1, "first", "first 1");
    uint32_t second = add_task(capture, 7, 7, (int)(50 * MS), "second", "second 2");
    uint32_t worker = add_task(capture, 7, 8, 2, "worker", "first 1");
    add_samples(capture, first, 0, 3, "main");
    add_samples(capture, worker, 0, 4, "work");
    add_samples(capture, second, 50, 2, "main");
    add_state(capture, second, BT_STATE_RUNNING, 50, 5, "");
    BT_AUTO_PROFILE profile = profile_of(capture, select_all(capture, NULL));
    assert_near(profile.total, 12 * MS);
    assert_near(cost_of(&profile, BT_BY_PROCESS, "first").self, 7 * MS);
    assert_near(cost_of(&profile, BT_BY_PROCESS, "second").self, 5 * MS);
    assert_null(cost_of(&profile, BT_BY_PROCESS, "worker").name);
    assert_near(cost_of(&profile, BT_BY_THREAD, "worker").self, 4 * MS);
    assert_int_equal(cost_of(&profile, BT_BY_THREAD, "worker").samples, 4);
}

UNIT_TEST(a_zone_within_another_counts_once_for_its_thread)
{
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    uint32_t thread = add_thread(capture, 100, "main");
    add_zone(capture, thread, 0, 10, "frame");
    add_zone(capture, thread, 2, 4, "frame;draw");
    BT_AUTO_PROFILE profile = profile_of(capture, select_all(capture, "zones"));
    assert_near(cost_of(&profile, BT_BY_THREAD, "main").total, 10 * MS);
    assert_int_equal(cost_of(&profile, BT_BY_THREAD, "main").calls, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_words_come_back_from_a_command_line),
        cmocka_unit_test(a_long_command_line_keeps_what_tells_it_from_its_namesakes),
        cmocka_unit_test(processes_that_had_one_pid_stay_apart_and_add_up_to_the_total),
        cmocka_unit_test(a_zone_within_another_counts_once_for_its_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
