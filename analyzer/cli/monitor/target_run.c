/* `backtrail record --target`: a whole run on another machine, followed to its end and fetched.
 *
 * The target needs nothing from us once the program has started, so a lost link loses nothing.
 */
#include "analyzer/cli/monitor/launching.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/client/captures.h"
#include "analyzer/client/processes.h"
#include "common/base/file.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/capture/naming.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* For a link to come back; and for a capture whose saving may have been announced meanwhile. */
#define PATIENCE (60 * BT_SECOND)

enum {
    RETRY_SECONDS = 1,
    SIGNALLED_STATUS = 128,
};

struct target_run {
    struct bt_client *client;
    const struct bt_started *started;
    const char *output;
    int monitor_pid; /* 0 before the first status */
    int interruptions_passed;
    int64_t gives_up_at; /* on the capture; 0 while no event can have been missed */
    bool was_cut;
    bool has_ended;
    int wait_status; /* -1 when the monitor cannot say */
    bool is_saved;
    bool is_lost; /* there is nothing to fetch later */
};

static volatile sig_atomic_t interruptions;
static struct bt_client *volatile interrupted_client;

static void on_interruption(int number)
{
    (void)number;
    interruptions++;
    if (interrupted_client)
        bt_client_wake(interrupted_client);
}

/* With NULL, they end this process again. One that a shell has had ignored stays so. */
static void catch_interruptions(struct bt_client *client)
{
    static const int numbers[] = {SIGINT, SIGTERM};
    interrupted_client = client;
    for (size_t i = 0; i < BT_COUNT_OF(numbers); i++) {
        struct sigaction old,
            action = {.sa_handler = client ? on_interruption : SIG_DFL, .sa_flags = SA_RESTART};
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

static bool pass_on_interruption(struct target_run *run, struct bt_error *error)
{
    int count = interruptions;
    if (count == run->interruptions_passed || run->has_ended)
        return true;
    bool by_force = run->interruptions_passed > 0;
    bt_say(by_force ? "killing %s" : "ending %s; Ctrl+C again kills it",
           run->started->recording.program);
    if (!bt_client_end(run->client, run->started->recording.pid, 0, by_force, error))
        return false;
    run->interruptions_passed = count;
    return true;
}

static void take_ending(struct target_run *run, const struct bt_listed_launch *launch)
{
    run->has_ended = true;
    catch_interruptions(NULL);
    if (!launch) {
        bt_warn("the target's monitor no longer knows how %s ended",
                run->started->recording.program);
        return;
    }
    run->wait_status = launch->wait_status;
    for (const char *line = launch->errors; launch->wait_status && *line;) {
        size_t length = strcspn(line, "\n");
        bt_say("%s: %.*s", launch->program, (int)length, line);
        line += length + (line[length] != 0);
    }
    bt_say("%s %s", launch->program, launch->ending);
}

static bool look_at_program(struct target_run *run, struct bt_error *error)
{
    BT_CLEANUP(bt_monitor_status_deinit) struct bt_monitor_status status = {0};
    if (!bt_client_status(run->client, &status, error))
        return false;
    const struct bt_listed_launch *launch = NULL;
    bt_array_for_each(each, &status.launches)
        launch = each->pid == run->started->recording.pid ? each : launch;
    bool is_same_monitor = !run->monitor_pid || run->monitor_pid == status.pid;
    run->monitor_pid = status.pid;
    if (!run->has_ended && (!launch || *launch->ending))
        take_ending(run, launch);
    if (!is_same_monitor)
        run->gives_up_at = bt_now();
    else if (run->has_ended && run->was_cut && !run->gives_up_at)
        run->gives_up_at = bt_now() + PATIENCE;
    return true;
}

static bool look_for_capture(struct target_run *run, struct bt_error *error)
{
    BT_CLEANUP(bt_listing_deinit) bt_listing listing = {0};
    if (!bt_client_list(run->client, &listing, error))
        return false;
    bt_array_for_each(capture, &listing)
        run->is_saved |= strcmp(capture->name, run->started->capture) == 0;
    run->is_lost = !run->is_saved && run->gives_up_at && bt_now() >= run->gives_up_at;
    return !run->is_lost ||
           bt_fail(
               error,
               "the target has not saved the run; its monitor was stopped, or its log says why");
}

static bool take_save(struct target_run *run, const struct bt_save *save, struct bt_error *error)
{
    if (save->pid != run->started->recording.pid)
        return true;
    bt_array_for_each(warning, &save->warnings) {
        if (!bt_texts_contain(&run->started->notes, *warning))
            bt_warn("%s", *warning);
    }
    run->is_saved = *save->name;
    run->is_lost = !run->is_saved;
    return run->is_saved || bt_fail(error, "the target could not save the run: %s", save->failure);
}

/* On one connection. */
static bool follow(struct target_run *run, struct bt_error *error)
{
    for (bool has_changed = true;;) {
        if (!pass_on_interruption(run, error) || (has_changed && !look_at_program(run, error)) ||
            (run->was_cut && run->has_ended && !run->is_saved && !look_for_capture(run, error)))
            return false;
        if (run->has_ended && run->is_saved)
            return true;
        struct bt_client_event event;
        if (!bt_client_wait(run->client, run->gives_up_at ? BT_SECOND : BT_FOR_EVER, &event, error))
            return false;
        bool is_well = event.kind != BT_CLIENT_SAVE || take_save(run, &event.save, error);
        has_changed = event.kind == BT_CLIENT_RECORDINGS_CHANGED;
        bt_save_deinit(&event.save);
        if (!is_well)
            return false;
    }
}

static bool fetch(struct target_run *run, struct bt_error *error)
{
    bool is_fetched = bt_client_fetch_to(run->client, run->started->capture, run->output, true,
                                         bt_terminal_progress("fetching"), error);
    bt_terminal_clear_progress();
    return is_fetched;
}

/* `error` holds why the last connection ended. An interruption gives up. */
static bool reconnect(struct target_run *run, struct bt_error *error)
{
    if (run->is_lost || (error->code != BT_CLIENT_LOST && error->code != BT_CLIENT_UNREACHABLE))
        return false;
    bt_warn("%s; the target goes on alone. Trying again for %s; Ctrl+C gives up", error->message,
            bt_show_duration(PATIENCE).text);
    run->was_cut = true;
    for (int64_t deadline = bt_now() + PATIENCE; bt_now() < deadline;) {
        sleep(RETRY_SECONDS);
        if (interruptions != run->interruptions_passed && !run->has_ended)
            return false;
        if (bt_client_connect(run->client, error) && bt_client_subscribe(run->client, error)) {
            bt_say("connected again");
            return true;
        }
        if (!bt_client_may_recover(error))
            return false;
    }
    return false;
}

static void advise_on_fetching(const struct target_run *run, struct bt_error *error)
{
    const char *target = bt_client_target(run->client);
    BT_AUTO_FREE char *word = bt_text_shell_word(run->output);
    if (!run->has_ended)
        bt_error_advise(error, "the program may still run, as pid %d", run->started->recording.pid);
    bt_error_advise(error, "%s `backtrail fetch --target %s %s -o %s` gets the run",
                    run->is_saved ? "later," : "once it has ended,", target, run->started->capture,
                    word);
}

/* Now, and not after a run of an hour. */
static bool check_output(const char *output, struct bt_error *error)
{
    BT_AUTO_FREE char *path = bt_path_to_replace(output, error);
    BT_AUTO_FREE char *folder = path ? bt_path_folder(path) : NULL;
    BT_CLEANUP(bt_new_file_deinit) struct bt_new_file file = {.fd = -1};
    return path && bt_new_file_init(&file, folder, 0600, error);
}

static bool record(struct bt_launching *launching, struct target_run *run, struct bt_error *error)
{
    if (!bt_client_subscribe(run->client, error) || !bt_launching_start(launching, true, error))
        return false;
    if (!bt_name_is_capture(run->started->capture))
        return bt_fail(error, "the target did not say what the capture will be called");
    bt_say("%s will keep the run as %s; Ctrl+C ends the program", bt_client_target(run->client),
           run->started->capture);
    while (!follow(run, error) || !fetch(run, error)) {
        if (reconnect(run, error))
            continue;
        if (!run->is_lost)
            advise_on_fetching(run, error);
        return false;
    }
    return true;
}

bool bt_record_on_target(struct bt_call *call, const char *output, struct bt_error *error)
{
    BT_CLEANUP(bt_launching_deinit) struct bt_launching launching;
    if (!bt_launching_init(&launching, call, error) || !check_output(output, error))
        return false;
    struct target_run run = {launching.client, &launching.started, output, .wait_status = -1};
    catch_interruptions(run.client);
    bool is_fetched = record(&launching, &run, error);
    catch_interruptions(NULL);
    if (!is_fetched)
        return false;
    BT_AUTO_FREE char *word = bt_text_shell_word(output);
    bt_say("fetched the run to %s; read it with `backtrail report %s`", output, word);
    int status = run.wait_status;
    call->exit_status = status == -1          ? EXIT_FAILURE
                        : WIFSIGNALED(status) ? SIGNALLED_STATUS + WTERMSIG(status)
                                              : WEXITSTATUS(status);
    return true;
}
