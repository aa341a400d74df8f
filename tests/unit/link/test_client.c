/* What the window relies on when it uses clients from worker threads. */
#include "analyzer/client/client.h"
#include "analyzer/client/known_targets.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <ftw.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum {
    THREADS = 4,
    TARGETS_PER_THREAD = 10
};

static char settings[] = "/tmp/backtrail-test-XXXXXX";

struct attempt {
    struct bt_client *client;
    bool succeeded;
    struct bt_error error;
};

static void *connect_client(void *context)
{
    struct attempt *attempt = context;
    attempt->succeeded = bt_client_connect(attempt->client, &attempt->error);
    return NULL;
}

UNIT_TEST(another_thread_cancels_a_wait_for_a_silent_target)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
    BT_AUTO_FREE char *target = bt_format("127.0.0.1:%d", ntohs(address.sin_port));
    BT_AUTO_CLIENT *client = bt_client_create(target);
    struct attempt attempt = {.client = client};

    connect_client(&attempt);
    assert_int_equal(attempt.error.code, BT_CLIENT_UNREACHABLE);
    assert_contains(attempt.error.message, "connection refused");

    assert_int_equal(listen(listener, 1), 0);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, connect_client, &attempt), 0);
    BT_AUTO_CLOSE int caller = accept(listener, NULL, NULL);
    char first;
    assert_int_equal(read(caller, &first, 1), 1);
    bt_client_cancel(client);
    pthread_join(thread, NULL);
    assert_false(attempt.succeeded);
    assert_int_equal(attempt.error.code, ECANCELED);

    struct bt_error error;
    assert_false(bt_client_subscribe(client, &error));
    assert_int_equal(error.code, ECANCELED);
    close(listener);
}

static void *put_targets(void *context)
{
    uint8_t key = (uint8_t)(uintptr_t)context;
    for (int i = 0; i < TARGETS_PER_THREAD; i++) {
        BT_AUTO_FREE char *address = bt_format("192.0.2.%d:%d", key, i + 1);
        struct bt_known_target target = {address, "board", {key}, 1, i * THREADS + key};
        struct bt_error error;
        if (!bt_known_targets_put(&target, &error))
            return NULL;
    }
    return context;
}

UNIT_TEST(threads_share_the_known_targets)
{
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, put_targets, (void *)(i + 1)), 0);
    for (size_t i = 0; i < THREADS; i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }

    BT_CLEANUP(bt_known_targets_deinit) bt_known_targets targets = {0};
    struct bt_error error;
    assert_true(bt_known_targets_forget((uint8_t[32]){THREADS}, &error));
    assert_true(bt_known_targets_load(&targets, &error));
    assert_int_equal(targets.count, (THREADS - 1) * TARGETS_PER_THREAD);
    assert_string_equal(targets.items[0].address, "192.0.2.3:10");
    assert_string_equal(bt_array_last(&targets).address, "192.0.2.1:1");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_thread_cancels_a_wait_for_a_silent_target),
        cmocka_unit_test(threads_share_the_known_targets),
    };
    if (!mkdtemp(settings) || setenv("XDG_CONFIG_HOME", settings, 1) != 0)
        return EXIT_FAILURE;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    nftw(settings, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return failures;
}
