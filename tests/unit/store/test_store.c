/* Saving, listing, opening and deleting, and a folder that others change too. */
#include "common/capture/labels.h"
#include "common/capture/section.h"
#include "daemon/store/watch.h"
#include "tests/unit/store/fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/sha.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>

#define STAMP "-20200913-122640"

UNIT_TEST(a_saved_capture_is_private_and_described)
{
    struct bt_stored saved = save("game", SOME_TIME, "hotkey");
    struct bt_stored row = listed("game" STAMP ".trail");
    struct stat status;
    assert_int_equal(stat(saved.name, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_int_equal(row.size, status.st_size);
    assert_int_equal(row.created, SOME_TIME);
    assert_int_equal(row.duration, 5000);
    assert_int_equal(row.worst_frame, 42);
    assert_int_equal(row.format_version, 1);
    assert_string_equal(row.program, "game");
    assert_string_equal(row.trigger, "hotkey");
    assert_false(row.is_damaged || row.is_newer || row.is_kept || *row.origin);
    assert_whole(saved.name);
}

UNIT_TEST(hostile_programs_get_tame_names)
{
    static const char *const cases[][2] = {
        {"../../etc/passwd", "passwd"},
        {"..", "capture"},
        {"", "capture"},
        {"-rf", "rf"},
        {"a b;$(c)'", "a_b___c__"},
        {"\x1b[2J\xff\n", "_x1b_2J_xff_x0a"},
        {"ゲーム", "ゲーム"},
        {"ゲームゲームゲームゲームゲームゲームゲームゲーム",
         "ゲームゲームゲームゲームゲームゲームゲーム"},
    };
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        struct bt_stored saved = save(cases[i][0], SOME_TIME, "rpc");
        BT_AUTO_FREE char *expected = bt_format("%s" STAMP ".trail", cases[i][1]);
        assert_string_equal(saved.name, expected);
        assert_string_equal(saved.program, cases[i][0]);
        assert_true(bt_store_delete(store, saved.name, &failure));
    }
    assert_int_equal(count_files(), 0);
}

static void *save_five(void *unused)
{
    for (int i = 0; i < 5; i++)
        save("a", SOME_TIME, "rpc");
    return unused;
}

UNIT_TEST(saves_in_one_instant_get_a_name_each)
{
    pthread_t threads[4];
    for (size_t i = 0; i < BT_COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, save_five, NULL);
    for (size_t i = 0; i < BT_COUNT_OF(threads); i++) {
        free(list_in_pages(3).items);
        pthread_join(threads[i], NULL);
    }
    bt_listing listing = list_in_pages(3);
    assert_int_equal(listing.count, 20);
    bt_array_deinit(&listing);
    assert_whole("a" STAMP "-20.trail");
}

UNIT_TEST(pages_go_by_age_and_survive_a_deletion)
{
    save("c", SOME_TIME + 1, "rpc");
    struct bt_stored second = save("b", SOME_TIME + 2, "rpc");
    save("a", SOME_TIME + 3, "rpc");
    save("old", -BT_SECOND, "rpc");
    assert_listed("old-19691231-235959.trail c" STAMP ".trail b" STAMP ".trail a" STAMP ".trail");
    assert_true(bt_store_delete(store, second.name, &failure));
    bt_listing rest = {0};
    assert_true(bt_store_list(store, &second, 10, &rest, &failure));
    assert_true(rest.count == 1 && strcmp(rest.items[0].program, "a") == 0);
    bt_array_deinit(&rest);
}

UNIT_TEST(no_name_reaches_outside)
{
    write_file("../secret.trail", "secret", 6);
    write_file("notes.txt", "notes", 5);
    assert_int_equal(symlink("../secret.trail", "link.trail"), 0);
    assert_int_equal(symlink("..", "up"), 0);
    assert_int_equal(mkfifo("pipe.trail", 0600), 0);
    assert_int_equal(mkdir("folder.trail", 0700), 0);
    BT_AUTO_FREE char *absolute = realpath("../secret.trail", NULL);
    BT_AUTO_FREE char *long_name = bt_format("%05000d.trail", 0);
    const char *names[] = {
        "../secret.trail", "up/secret.trail", absolute, "link.trail", "pipe.trail",
        "folder.trail",    "notes.txt",       "",       "..",         long_name};
    for (size_t i = 0; i < BT_COUNT_OF(names); i++) {
        struct bt_stored row;
        assert_int_equal(bt_store_open_capture(store, names[i], &row, NULL, &failure), -1);
        assert_int_equal(failure.code, ENOENT);
        assert_false(bt_store_delete(store, names[i], &failure));
        assert_false(bt_store_keep(store, names[i], true, &failure));
    }
    assert_listed("");
    assert_int_equal(access("link.trail", F_OK), 0);
}

UNIT_TEST(changes_by_hand_are_noticed)
{
    struct bt_stored saved = save("a", SOME_TIME, "rpc");
    BT_AUTO_BUFFER bytes = read_file(saved.name);
    assert_listed(saved.name);
    write_file("copy.trail", bytes.items, bytes.count);
    assert_int_equal(link("copy.trail", "linked.trail"), 0);
    assert_int_equal(rename(saved.name, "renamed.TRAIL"), 0);
    assert_listed("copy.trail linked.trail renamed.TRAIL");

    close_store();
    unlink("linked.trail");
    write_file("copy.trail", bytes.items, bytes.count / 2);
    write_file("later.trail", bytes.items, bytes.count);
    open_store(0);
    assert_listed("copy.trail later.trail renamed.TRAIL");
    assert_true(listed("copy.trail").is_damaged);
    assert_false(listed("later.trail").is_damaged);

    assert_int_equal(rename("../captures", "../elsewhere"), 0);
    assert_listed("");
    assert_listed(save("b", SOME_TIME, "rpc").name);
}

UNIT_TEST(foreign_and_newer_files_are_listed_and_marked)
{
    BT_AUTO_BUFFER bytes = read_file(save("a", SOME_TIME, "rpc").name);
    bytes.items[BT_FILE_MAGIC_SIZE] = BT_FORMAT_VERSION + 1;
    write_file("newer.trail", bytes.items, BT_FILE_HEADER_SIZE);
    write_file("empty.trail", "", 0);
    struct bt_stored newer = listed("newer.trail"), empty = listed("empty.trail");
    assert_true(newer.is_newer && !newer.is_damaged);
    assert_int_equal(newer.format_version, BT_FORMAT_VERSION + 1);
    assert_true(empty.is_damaged && !empty.is_newer && empty.created > SOME_TIME);
}

static void assert_digest(const char *name)
{
    BT_AUTO_BUFFER bytes = read_file(name);
    uint8_t expected[BT_SHA256_SIZE], digest[BT_SHA256_SIZE];
    SHA256(bytes.items, bytes.count, expected);
    struct bt_stored row;
    BT_AUTO_CLOSE int fd = bt_store_open_capture(store, name, &row, digest, &failure);
    assert_true(fd >= 0);
    assert_int_equal(row.size, bytes.count);
    assert_memory_equal(digest, expected, sizeof digest);
}

static uint64_t bytes_read_so_far(void)
{
    char text[512];
    assert_true(bt_file_read_small(text, sizeof text, "/proc/self/io"));
    return strtoull(text + strlen("rchar:"), NULL, 10);
}

UNIT_TEST(the_digest_is_remembered_until_the_file_changes)
{
    const size_t size = 3000000;
    BT_AUTO_FREE char *bytes = bt_allocate(size, 1);
    write_file("big.trail", bytes, size);
    assert_digest("big.trail");
    close_store();
    open_store(0);
    uint64_t before = bytes_read_so_far();
    assert_digest("big.trail");
    assert_in_range(bytes_read_so_far() - before, size, size + size / 2);

    bytes[size / 2] = 1;
    write_file("big.trail", bytes, size);
    assert_digest("big.trail");
}

UNIT_TEST(labels_outlive_the_catalog)
{
    BT_AUTO_BUFFER bytes = read_file(save("a", SOME_TIME, "rpc").name);
    assert_true(bt_label_set("fetched.trail", BT_LABEL_ORIGIN, "192.0.2.7", &failure));
    write_file("fetched.trail", bytes.items, bytes.count);
    assert_true(bt_store_keep(store, "fetched.trail", true, &failure));
    assert_true(bt_store_note(store, "fetched.trail", "the boss fight", &failure));
    assert_digest("fetched.trail");
    close_store();
    open_store(0);
    assert_string_equal(listed("fetched.trail").note, "the boss fight");
    close_store();
    unlink(CATALOG);
    open_store(0);
    assert_string_equal(listed("fetched.trail").origin, "192.0.2.7");
    assert_true(listed("fetched.trail").is_kept);
    assert_string_equal(listed("fetched.trail").note, "the boss fight");

    assert_true(bt_store_delete(store, "fetched.trail", &failure));
    write_file("fetched.trail", bytes.items, bytes.count);
    assert_false(*listed("fetched.trail").origin || listed("fetched.trail").is_kept);
    assert_string_equal(listed("fetched.trail").note, "");
}

UNIT_TEST(the_quota_takes_only_the_oldest_automatic_captures)
{
    struct bt_stored kept = save("k", SOME_TIME + 1, "frame");
    assert_true(bt_store_keep(store, kept.name, true, &failure));
    assert_true(bt_store_note(store, save("n", SOME_TIME + 1, "frame").name, "boss", &failure));
    save("h", SOME_TIME + 2, "hotkey");
    save("p", SOME_TIME + 3, "program");
    assert_int_equal(rename(save("r", SOME_TIME + 4, "zone").name, "r" STAMP "-boss.trail"), 0);
    assert_true(bt_label_set("f" STAMP ".trail", BT_LABEL_ORIGIN, "board", &failure));
    save("f", SOME_TIME + 5, "crash");
    BT_AUTO_CAPTURE *copied = make_capture("c", SOME_TIME + 6, "crash");
    bt_replace_text(&copied->info.host, "a colleague's");
    assert_true(bt_store_save(store, copied, &kept, &failure));
#define SAFE                                                                                       \
    "k" STAMP ".trail n" STAMP ".trail h" STAMP ".trail p" STAMP ".trail r" STAMP                  \
    "-boss.trail f" STAMP ".trail "                                                                \
    "c" STAMP ".trail "

    close_store();
    open_store(kept.size * 5 / 2);
    save("1", SOME_TIME + 7, "exit");
    save("2", SOME_TIME + 8, "crash");
    assert_listed(SAFE "1" STAMP ".trail 2" STAMP ".trail");
    save("3", SOME_TIME + 9, "frame");
    assert_listed(SAFE "2" STAMP ".trail 3" STAMP ".trail");

    close_store();
    open_store(1);
    save("4", SOME_TIME + 10, "zone");
    assert_listed(SAFE "4" STAMP ".trail");
}

static void note_change(void *has_changed)
{
    *(bool *)has_changed = true;
}

/* Also waits out the second word of a change that was seen in two steps. */
static void expect_change(uv_loop_t *loop, bool *has_changed, const char *listed)
{
    while (!*has_changed)
        uv_run(loop, UV_RUN_ONCE);
    assert_listed(listed);
    uv_run(loop, UV_RUN_NOWAIT);
    *has_changed = false;
}

UNIT_TEST(the_loop_hears_of_each_change)
{
    uv_loop_t loop;
    uv_loop_init(&loop);
    bool has_changed = false;
    struct bt_store_watch *watch = bt_store_watch_start(&loop, store, note_change, &has_changed);
    struct bt_stored saved = save("a", SOME_TIME, "rpc");
    expect_change(&loop, &has_changed, "a" STAMP ".trail");
    assert_int_equal(rename(saved.name, "b.trail"), 0);
    expect_change(&loop, &has_changed, "b.trail");
    unlink("b.trail");
    expect_change(&loop, &has_changed, "");

    bt_store_watch_close(watch);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
    assert_false(has_changed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(a_saved_capture_is_private_and_described),
        store_test(hostile_programs_get_tame_names),
        store_test(saves_in_one_instant_get_a_name_each),
        store_test(pages_go_by_age_and_survive_a_deletion),
        store_test(no_name_reaches_outside),
        store_test(changes_by_hand_are_noticed),
        store_test(foreign_and_newer_files_are_listed_and_marked),
        store_test(the_digest_is_remembered_until_the_file_changes),
        store_test(labels_outlive_the_catalog),
        store_test(the_quota_takes_only_the_oldest_automatic_captures),
        store_test(the_loop_hears_of_each_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
