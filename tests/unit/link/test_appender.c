#include "analyzer/client/appender.h"
#include "common/base/file.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ADDED = 13 << 20,
    LARGEST_PIECE = 1 << 20,
};

/* Just short of where the blocks begin, and past that at no boundary, as after a cut. */
static const uint64_t starts[] = {BT_APPENDER_CACHED - 1001, BT_APPENDER_CACHED + 1001};
static uint8_t bytes[ADDED];

/* Returns how many bytes the file gained, having checked them. `*failure` is 0 or an errno value.
 */
static size_t append(uint64_t start, int *failure)
{
    char path[] = "/var/tmp/backtrail-test-XXXXXX";
    BT_AUTO_CLOSE int fd = mkostemp(path, O_APPEND | O_CLOEXEC);
    assert_true(fd >= 0 && unlink(path) == 0 && ftruncate(fd, (off_t)start) == 0);
    struct bt_appender appender = {.fd = fd, .size = start};
    uint64_t seed = start;
    for (size_t done = 0, size; done < ADDED; done += size) {
        size = (size_t)random_below(&seed, LARGEST_PIECE);
        size = BT_MIN(size, ADDED - done);
        if (!bt_appender_add(&appender, bytes + done, size))
            break;
    }
    *failure = bt_appender_finish(&appender) ? 0 : errno;

    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    size_t gained = (size_t)((uint64_t)status.st_size - start);
    assert_true(gained <= ADDED);
    BT_AUTO_FREE uint8_t *written = bt_allocate(gained, 1);
    assert_true(bt_file_read_at(fd, start, written, gained));
    assert_true(memcmp(written, bytes, gained) == 0);
    return gained;
}

UNIT_TEST(every_byte_arrives_in_order)
{
    for (size_t i = 0; i < BT_COUNT_OF(starts); i++) {
        int failure;
        assert_int_equal(append(starts[i], &failure), ADDED);
        assert_int_equal(failure, 0);
    }
}

UNIT_TEST(a_full_disk_is_reported_and_leaves_no_gap)
{
    static const size_t rooms[] = {500, (5 << 20) + 7, ADDED - 1};
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < BT_COUNT_OF(rooms); i++) {
        int failure;
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){starts[0] + rooms[i], usual.rlim_max});
        size_t gained = append(starts[0], &failure);
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_int_equal(gained, rooms[i]);
        assert_int_equal(failure, EFBIG);
    }
}

int main(void)
{
    for (size_t i = 0; i < ADDED; i++)
        bytes[i] = (uint8_t)(i % 251 + i / 65521);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_byte_arrives_in_order),
        cmocka_unit_test(a_full_disk_is_reported_and_leaves_no_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
