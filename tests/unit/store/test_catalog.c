/* The catalog can be lost, damaged or outgrown, and the listing stays right. */
#include "daemon/store/entry.h"
#include "tests/unit/store/fixture.h"

#include <stdio.h>
#include <sys/stat.h>

#define BOTH "a-20200913-122640.trail b-20200913-122640.trail"

static void save_both(void)
{
    save("a", SOME_TIME, "rpc");
    save("b", SOME_TIME + 1, "rpc");
    assert_listed(BOTH);
}

static void damage(bt_buffer *bytes, uint64_t *seed)
{
    size_t place = random_below(seed, bytes->count);
    switch (random_below(seed, 3)) {
    case 0:
        bytes->count = place;
        break;
    case 1:
        memset(bytes->items + place, 0xff, BT_MIN(bytes->count - place, 6000));
        break;
    default:
        /* The head of a page is where LMDB keeps what it follows. */
        bytes->items[place / 4096 * 4096 + random_below(seed, 160)] ^= 0x55;
    }
}

UNIT_TEST(a_damaged_catalog_is_rebuilt)
{
    save_both();
    for (uint64_t seed = 0, round = 0; round < 60; round++) {
        close_store();
        BT_AUTO_BUFFER bytes = read_file(CATALOG);
        damage(&bytes, &seed);
        write_file(CATALOG, bytes.items, bytes.count);
        open_store(0);
        assert_listed(BOTH);
    }
}

UNIT_TEST(a_catalog_may_be_cut_or_removed_while_it_is_in_use)
{
    save_both();
    write_file(CATALOG, "", 0);
    assert_listed(BOTH);
    close_store();
    open_store(0);
    assert_listed(BOTH);
    unlink(CATALOG);
    assert_listed(BOTH);
}

UNIT_TEST(a_catalog_that_cannot_be_had_is_done_without)
{
    save_both();
    struct bt_store *first = store;
    open_store(0);
    assert_listed(BOTH);
    close_store();
    bt_store_close(first);

    assert_int_equal(unlink(CATALOG) || mkdir(CATALOG, 0700), 0);
    open_store(0);
    assert_listed(BOTH);
}

UNIT_TEST(a_version_1_record_still_reads)
{
    static const char record[] = "\x01\x06\x11\xe8\x07\x21\x22\x80\x80\x80\xc5\xdd\xf0\x95\x9a\x16"
                                 "\x88\x27\x2a\x01game\0frame\0board\0and later fields";
    struct bt_entry entry = {0};
    assert_true(bt_entry_unpack(record, sizeof record, &entry));
    assert_int_equal(entry.stored.size, 1000);
    assert_int_equal(entry.stored.created, SOME_TIME);
    assert_int_equal(entry.stored.duration, 5000);
    assert_string_equal(entry.stored.origin, "board");
    assert_true(entry.stored.is_kept && entry.is_automatic && !entry.has_sha256);
    for (size_t size = 0; size < 37; size++)
        assert_false(bt_entry_unpack(record, size, &entry));
}

/* That many also outgrow the map several times, and overflow inotify's queue. */
UNIT_TEST(a_hundred_thousand_captures_are_listed_in_pages)
{
    enum {
        ORIGINALS = 20,
        COUNT = 100000
    };
    assert_listed("");
    for (int original = 0; original < ORIGINALS; original++) {
        struct bt_stored saved = save("a", SOME_TIME - original, "rpc");
        for (int i = 1; i < COUNT / ORIGINALS; i++) {
            BT_AUTO_FREE char *name = bt_format("%d-%d.trail", original, i);
            assert_int_equal(link(saved.name, name), 0);
        }
    }
    static const char *const rounds[] = {"indexing", "after a restart", "again"};
    for (size_t round = 0; round < BT_COUNT_OF(rounds); round++) {
        int64_t start = bt_clock_read(CLOCK_PROCESS_CPUTIME_ID);
        if (round == 1) {
            close_store();
            open_store(0);
        }
        bt_listing listing = list_in_pages(1000);
        print_message("%s: %.2f s of CPU\n", rounds[round],
                      (double)(bt_clock_read(CLOCK_PROCESS_CPUTIME_ID) - start) / BT_SECOND);
        assert_int_equal(listing.count, COUNT);
        for (const struct bt_stored *row = listing.items + 1; row < listing.items + COUNT; row++)
            assert_true(row[-1].created < row->created ||
                        (row[-1].created == row->created && strcmp(row[-1].name, row->name) < 0));
        bt_array_deinit(&listing);
    }
    struct stat status;
    assert_int_equal(stat(CATALOG, &status), 0);
    assert_in_range(status.st_size, 8 << 20, 64 << 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(a_damaged_catalog_is_rebuilt),
        store_test(a_catalog_may_be_cut_or_removed_while_it_is_in_use),
        store_test(a_catalog_that_cannot_be_had_is_done_without),
        store_test(a_version_1_record_still_reads),
        store_test(a_hundred_thousand_captures_are_listed_in_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
