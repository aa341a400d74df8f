/* What is stalled holds up nothing else. A test that is held up here never ends. */
#include "common/base/text.h"
#include "common/symbols/elf/elf_file.h"
#include "daemon/names/names.h"
#include "daemon/store/stalls.h"
#include "tests/unit/replay/replay.h"

#include <elfutils/libdw.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static sem_t has_stalled, may_go_on;

static atomic_bool tables_stall;

static void stall_on(const char *path, const char *ending)
{
    if (!bt_text_ends_with(path, ending))
        return;
    sem_post(&has_stalled);
    TEMP_FAILURE_RETRY(sem_wait(&may_go_on));
}

/* NOLINTBEGIN: the linker's names */
__typeof__(bt_new_file_init) __wrap_bt_new_file_init, __real_bt_new_file_init;
__typeof__(bt_new_file_commit) __wrap_bt_new_file_commit, __real_bt_new_file_commit;

bool __wrap_bt_new_file_init(struct bt_new_file *file, const char *folder, mode_t mode,
                             struct bt_error *error)
{
    stall_on(folder, "/stalled");
    return __real_bt_new_file_init(file, folder, mode, error);
}

bool __wrap_bt_new_file_commit(struct bt_new_file *file, const char *path, bool replace,
                               struct bt_error *error)
{
    stall_on(path, "/stalled.trail");
    return __real_bt_new_file_commit(file, path, replace, error);
}

__typeof__(bt_open_regular_file) __wrap_bt_open_regular_file, __real_bt_open_regular_file;
__typeof__(dwarf_getcfi_elf) __wrap_dwarf_getcfi_elf, __real_dwarf_getcfi_elf;

int __wrap_bt_open_regular_file(int folder, const char *path, int flags)
{
    if (!bt_text_starts_with(path, "/proc/"))
        stall_on(path, "/stalled.so");
    return __real_bt_open_regular_file(folder, path, flags);
}

Dwarf_CFI *__wrap_dwarf_getcfi_elf(Elf *elf)
{
    if (atomic_exchange(&tables_stall, false))
        stall_on("", "");
    return __real_dwarf_getcfi_elf(elf);
}
/* NOLINTEND */

static void assert_others_go_on(const char *stalled_path)
{
    TEMP_FAILURE_RETRY(sem_wait(&has_stalled));
    pid_t game = replay_run("game", NULL);
    replay_until((fake.now - FAKE_START) / MS + 200);
    assert_near(time_in(replay_trigger(game), game, "work"), 200, 4);

    /* Whoever waits for that path learns its name. */
    BT_AUTO_FREE char *named = NULL;
    for (int64_t now = 0; !named; now += BT_STALL_PATIENCE)
        named = bt_stalled_path(NULL, now);
    assert_string_equal(named, stalled_path);
}

UNIT_TEST(a_spool_that_cannot_be_made_holds_up_only_its_own_start)
{
    BT_AUTO_FREE char *path = bt_format("%s/stalled/out.trail", replay.folder);
    struct bt_recording_request request = {fake_spawn("encoder"), true, NULL, &replay.options,
                                           path};
    struct replay_answer answer = {0};
    assert_true(
        bt_recorder_start(replay.recorder, &request, replay_note_start, &answer, &answer.error));
    assert_others_go_on(path);
    assert_false(answer.is_given);
    sem_post(&may_go_on);
    REPLAY_AWAIT(answer.is_given);
    assert_contains(answer.error.message, "no such file");
}

UNIT_TEST(a_spool_that_cannot_be_written_holds_up_only_its_own_end)
{
    BT_AUTO_FREE char *path = bt_format("%s/stalled.trail", replay.folder);
    pid_t encoder = replay_run("encoder", path);
    replay_until(100);
    fake_exit(encoder);
    struct replay_answer answer = {0};
    bt_recorder_program_ended(replay.recorder, encoder, 0, replay_note_saves, &answer);
    replay_until(110);
    assert_others_go_on(path);
    assert_false(answer.is_given);
    sem_post(&may_go_on);
    REPLAY_AWAIT(answer.is_given);
    assert_near(time_in(replay.saves[1].capture, encoder, "work"), 100, 4);
}

UNIT_TEST(the_loop_does_not_wait_for_the_drain)
{
    pid_t game = replay_run("game", NULL);
    replay_until(100);
    /* The drain stands still between these calls, as it does in any replay. */
    struct replay_answer answer = {0};
    bt_recorder_trigger(replay.recorder, game, "rpc", replay_note_saves, &answer);
    bt_recorder_stop(replay.recorder, game, NULL, NULL);
    assert_string_equal(replay_status(game).program, "game");
    assert_true(bt_recorder_records(replay.recorder, game));
    assert_false(bt_recorder_is_idle(replay.recorder));
    REPLAY_AWAIT(answer.is_given && replay.finished);
    assert_int_equal(answer.saves, 1);
}

/* Runs the same code from another path, for 200 ms. */
static pid_t run_copy(const char *name)
{
    BT_AUTO_FREE char *path = bt_format("%s/%s", replay.folder, name);
    const char *own_path = fake.code.path;
    assert_int_equal(symlink(own_path, path), 0);
    fake.code.path = path;
    pid_t pid = replay_run("slow", NULL);
    replay_until(200);
    fake.code.path = own_path;
    TEMP_FAILURE_RETRY(sem_wait(&has_stalled));
    return pid;
}

static void assert_another_is_whole(void)
{
    pid_t other = replay_run("other", NULL);
    replay_until(400);
    const struct bt_capture *capture = replay_trigger(other);
    assert_near(time_in(capture, other, "work"), 200, 4);
    assert_false(has_warning(capture, "slow") || has_warning(capture, "missing"));
}

UNIT_TEST(a_binary_that_cannot_be_opened_holds_up_nothing_and_is_named_later)
{
    pid_t slow = run_copy("stalled.so");
    assert_another_is_whole();
    const struct bt_capture *capture = replay_trigger(slow);
    assert_int_equal(time_in(capture, slow, "work"), 0);
    assert_true(has_warning(capture, "stalled.so are missing: its disk has not answered"));

    sem_post(&may_go_on);
    while (has_warning(capture, "not answered")) {
        bt_capture_destroy(replay.saves[--replay.save_count].capture);
        free(replay.saves[replay.save_count].path);
        capture = replay_trigger(slow);
    }
    assert_near(time_in(capture, slow, "work"), 400, 4);
}

UNIT_TEST(unwind_tables_that_cannot_be_read_hold_up_nothing)
{
    tables_stall = true;
    pid_t slow = run_copy("tables.so");
    assert_another_is_whole();
    const struct bt_capture *capture = replay_trigger(slow);
    assert_near(time_in(capture, slow, "work"), 400, 4);
    assert_true(has_warning(capture, "tables.so was slow"));
    sem_post(&may_go_on);
}

/* The first names helper that finds the pipe waits on it, as on a debug file whose disk is gone. */
static void stall_if_asked(void)
{
    BT_AUTO_FREE char *path = bt_format("%s/debug", getenv("HOME"));
    BT_AUTO_CLOSE int pipe = open(path, O_RDONLY);
    if (pipe >= 0)
        pause();
}

UNIT_TEST(a_debug_file_that_blocks_holds_up_no_trigger)
{
    BT_AUTO_FREE char *path = bt_format("%s/debug", replay.folder);
    assert_int_equal(mkfifo(path, 0600), 0);
    pid_t slow = replay_run("slow", NULL);
    replay_until(3100);
    BT_AUTO_CLOSE int pipe = open(path, O_WRONLY | O_CLOEXEC);
    assert_int_equal(unlink(path), 0);

    pid_t other = replay_run("other", NULL);
    replay_until(3300);
    const struct bt_capture *capture = replay_trigger(other);
    assert_near(time_in(capture, other, "work"), 200, 4);
    assert_false(has_warning(capture, "missing"));
    assert_int_equal(poll(&(struct pollfd){pipe, 0, 0}, 1, 0), 0); /* that helper is still there */

    /* Its own capture makes do with symbols, and says so. The next has everything. */
    capture = replay_trigger(slow);
    assert_near(time_in(capture, slow, "work"), 3300, 4);
    assert_true(has_warning(capture, "reading them was blocked"));
    assert_false(has_warning(replay_trigger(slow), "missing"));
}

int main(int argc, char **argv)
{
    if (argc > 1)
        stall_if_asked();
    bt_names_run_helper_if_asked(argc, argv);
    sem_init(&has_stalled, 0, 0);
    sem_init(&may_go_on, 0, 0);
    const struct CMUnitTest tests[] = {
        REPLAY_TEST(a_spool_that_cannot_be_made_holds_up_only_its_own_start, perf),
        REPLAY_TEST(a_spool_that_cannot_be_written_holds_up_only_its_own_end, perf),
        REPLAY_TEST(the_loop_does_not_wait_for_the_drain, perf),
        REPLAY_TEST(a_binary_that_cannot_be_opened_holds_up_nothing_and_is_named_later, perf),
        REPLAY_TEST(unwind_tables_that_cannot_be_read_hold_up_nothing, perf),
        REPLAY_TEST(a_debug_file_that_blocks_holds_up_no_trigger, perf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
