#include "daemon/store/stalls.h"
#include "tests/unit/unit.h"

#include <pthread.h>
#include <semaphore.h>

/* A thread that works on a path, and does not advance until it is let go. */
struct blocked_work {
    const char *path;
    pthread_t thread;
    sem_t begun, let_go;
};

static void *work_blocked(void *context)
{
    struct blocked_work *blocked = context;
    BT_DISK_WORK(blocked->path);
    sem_post(&blocked->begun);
    sem_wait(&blocked->let_go);
    return NULL;
}

static int64_t now;

static bool is_stalled_after(int64_t wait, const char *path)
{
    BT_AUTO_FREE char *found = bt_stalled_path(path, now += wait);
    if (found)
        assert_string_equal(found, "/stuck");
    return found != NULL;
}

UNIT_TEST(only_a_path_on_which_nothing_advances_is_stalled)
{
    struct blocked_work blocked = {.path = "/stuck"};
    sem_init(&blocked.begun, 0, 0);
    sem_init(&blocked.let_go, 0, 0);
    assert_int_equal(pthread_create(&blocked.thread, NULL, work_blocked, &blocked), 0);
    sem_wait(&blocked.begun);
    assert_false(is_stalled_after(BT_STALL_PATIENCE, "/stuck"));
    assert_false(is_stalled_after(BT_STALL_PATIENCE - 1, "/stuck"));

    /* The thread may still be on its way to sleep. */
    for (int64_t deadline = bt_now() + 60 * BT_SECOND;
         !is_stalled_after(BT_STALL_PATIENCE, "/stuck");)
        assert_true(bt_now() < deadline);
    assert_false(is_stalled_after(BT_STALL_PATIENCE, "/elsewhere"));

    /* This thread has always run between two looks. */
    BT_DISK_WORK("/busy");
    for (int i = 0; i < 3; i++)
        assert_false(is_stalled_after(BT_STALL_PATIENCE, "/busy"));

    struct bt_disk_work *holder = bt_disk_work_begin("/stuck");
    is_stalled_after(0, "/stuck");
    assert_false(is_stalled_after(BT_STALL_PATIENCE, "/stuck"));
    assert_false(is_stalled_after(BT_STALL_PATIENCE, NULL));
    bt_disk_work_end(&holder);

    sem_post(&blocked.let_go);
    pthread_join(blocked.thread, NULL);
    assert_false(is_stalled_after(BT_STALL_PATIENCE, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_path_on_which_nothing_advances_is_stalled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
