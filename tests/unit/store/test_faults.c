/* A save is failed, or killed, at each of its writes, syncs and renames in turn. */
#include "tests/unit/store/fixture.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

static enum {
    FAIL_ONCE,
    FAIL_FROM_THEN_ON,
    DIE
} fault;
static int calls_until_fault = -1; /* never when negative */
static char trace[256];            /* a letter for each call */

static bool is_faulty(char letter)
{
    if (calls_until_fault < 0)
        return false;
    size_t length = strlen(trace);
    if (length + 1 < sizeof trace && (!length || trace[length - 1] != letter))
        memcpy(trace + length, (char[]){letter, 0}, 2);
    if (calls_until_fault > 0) {
        calls_until_fault--;
        return false;
    }
    if (fault == DIE)
        raise(SIGKILL);
    calls_until_fault = fault == FAIL_ONCE ? -1 : 0;
    errno = ENOSPC;
    return true;
}

/* These stand in for libc's, for LMDB too, which writes with the last two. */
ssize_t write(int fd, const void *bytes, size_t size)
{
    return is_faulty('w') ? -1 : syscall(SYS_write, fd, bytes, size);
}

int fsync(int fd)
{
    return is_faulty('s') ? -1 : (int)syscall(SYS_fsync, fd);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    return is_faulty('r') ? -1
                          : (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
    return is_faulty('c') ? -1 : pwritev(fd, &(struct iovec){(void *)bytes, size}, 1, offset);
}

ssize_t writev(int fd, const struct iovec *parts, int count)
{
    return is_faulty('c') ? -1 : syscall(SYS_writev, fd, parts, count);
}

static bool save_with_fault_at(int call, struct bt_stored *saved)
{
    BT_AUTO_CAPTURE *capture = make_capture("game", SOME_TIME, "rpc");
    trace[0] = 0;
    calls_until_fault = call;
    return bt_store_save(store, capture, saved, &failure);
}

static int count_calls(void)
{
    struct bt_stored saved;
    bool succeeded = save_with_fault_at(1000, &saved);
    int count = 1000 - calls_until_fault;
    calls_until_fault = -1;
    assert_true(succeeded);
    return count;
}

/* Every file is listed and whole. Returns their number. */
static size_t check_folder(void)
{
    bt_listing listing = list_in_pages(10);
    bt_array_for_each(row, &listing)
        assert_whole(row->name);
    size_t count = listing.count;
    bt_array_deinit(&listing);
    assert_int_equal(count_files(), count);
    return count;
}

UNIT_TEST(a_save_writes_syncs_renames_syncs_and_then_catalogs)
{
    count_calls();
    assert_string_equal(trace, "wsrsc");
}

UNIT_TEST(a_save_that_fails_says_so_and_leaves_nothing)
{
    int calls = count_calls(), failures = 0;
    size_t acknowledged = 1;
    for (fault = FAIL_ONCE; fault <= FAIL_FROM_THEN_ON; fault++) {
        for (int call = 0; call < calls; call++) {
            struct bt_stored saved;
            bool succeeded = save_with_fault_at(call, &saved);
            calls_until_fault = -1;
            /* Only the catalog's failures leave the save good. */
            assert_int_equal(succeeded, strchr(trace, 'c') != NULL);
            if (!succeeded)
                assert_contains(failure.message, "no space left on device; the disk of");
            failures += !succeeded;
            acknowledged += succeeded;
            assert_int_equal(check_folder(), acknowledged);
            close_store();
            open_store(0);
        }
    }
    print_message("%d calls a save: %d saves failed, %zu succeeded\n", calls, failures,
                  acknowledged);
    assert_true(failures >= 8 && acknowledged > 2);
}

UNIT_TEST(a_save_that_is_killed_leaves_a_whole_file_or_none)
{
    int calls = count_calls(), killed = 0;
    size_t count = 1;
    fault = DIE;
    for (int call = 0; call < calls; call++) {
        close_store();
        pid_t child = fork();
        if (child == 0) {
            struct bt_stored saved;
            open_store(0);
            save_with_fault_at(call, &saved);
            _exit(0);
        }
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        killed += status == SIGKILL;
        open_store(0);
        size_t now = check_folder();
        assert_in_range(now, count, count + 1);
        count = now;
    }
    assert_true(killed >= 5 && count > 1 && count < (size_t)calls);
}

UNIT_TEST(a_living_writer_keeps_its_temporary_file)
{
    struct bt_new_file file;
    assert_true(bt_new_file_init(&file, ".", 0600, &failure));
    assert_listed("");
    assert_int_equal(count_files(), 1);
    bt_new_file_deinit(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(a_save_writes_syncs_renames_syncs_and_then_catalogs),
        store_test(a_save_that_fails_says_so_and_leaves_nothing),
        store_test(a_save_that_is_killed_leaves_a_whole_file_or_none),
        store_test(a_living_writer_keeps_its_temporary_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
