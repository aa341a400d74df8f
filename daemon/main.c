/* `backtrail-monitor`: reads its options, takes the lock, and runs the server until it stops. */
#include "common/base/clock.h"
#include "common/base/settings.h"
#include "common/base/units.h"
#include "common/launch/service.h"
#include "common/link/address.h"
#include "common/link/local.h"
#include "daemon/names/names.h"
#include "daemon/server/log.h"
#include "daemon/server/server.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define EXIT_WRONG_USAGE 2
#define LOCK_PAUSE_MILLISECONDS 20
/* A monitor that is stopping keeps its lock until its last capture is on disk. */
#define LOCK_PATIENCE (60 * BT_SECOND)

static const char help[] =
    "Usage: backtrail-monitor [OPTIONS]\n"
    "\n"
    "Keeps the last seconds of the programs that it records, saves them on a trigger, and serves\n"
    "the captures. It stays in the foreground and logs to standard error. `backtrail` starts one "
    "by\n"
    "itself when none runs.\n"
    "\n"
    "Options:\n"
    "  --listen [ADDRESS][:PORT]  serve paired analyzers (default: every address, port 7311)\n"
    "  --hotkey CHORD             the keys that save a capture, or none (default: Ctrl+Shift+T)\n"
    "  --captures FOLDER          keep the captures there\n"
    "  --quota SIZE               remove the oldest automatic captures beyond this size\n"
    "  --no-sound                 save without a sound\n"
    "  --no-notification          save without a desktop notification\n"
    "  --version                  print the version\n"
    "  -h, --help                 print this help\n"
    "\n"
    "Example:\n"
    "  backtrail-monitor --listen :7400 --hotkey F12\n";

static const struct option known_options[] = {
    {"listen", optional_argument, NULL, 'l'},
    {"hotkey", required_argument, NULL, 'k'},
    {"captures", required_argument, NULL, 'c'},
    {"quota", required_argument, NULL, 'q'},
    {"no-sound", no_argument, NULL, 's'},
    {"no-notification", no_argument, NULL, 'n'},
    {BT_ON_DEMAND_OPTION, no_argument, NULL, 'd'},
    {"version", no_argument, NULL, 'v'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

struct settings {
    struct bt_server_options server;
    struct bt_store_options store;
    bool has_quota;
    const char *only_print; /* the help or the version */
};

static bool read_option(int letter, char **argv, struct settings *settings, struct bt_error *error)
{
    struct bt_address address;
    switch (letter) {
    case 'l':
        /* getopt takes an optional value only after `=`. */
        if (!optarg && argv[optind] && argv[optind][0] != '-')
            optarg = argv[optind++];
        settings->server.listen = optarg ? optarg : "";
        return bt_address_parse(settings->server.listen, &address, error);
    case 'k':
        settings->server.triggers.hotkey = optarg;
        return bt_hotkey_check(optarg, error);
    case 'c':
        settings->store.folder = optarg;
        return *optarg || bt_fail(error, "--captures needs a folder");
    case 'q':
        settings->has_quota = true;
        return bt_parse_size(optarg, &settings->store.quota, error) ||
               bt_fail_within(error, "--quota");
    case 's':
        settings->server.triggers.no_sound = true;
        return true;
    case 'n':
        settings->server.triggers.no_notification = true;
        return true;
    case 'd':
        settings->server.is_on_demand = true;
        return true;
    case 'v':
    case 'h':
        settings->only_print = letter == 'h' ? help : "backtrail-monitor " BT_VERSION "\n";
        return true;
    case ':':
        return bt_fail(error, "%s needs a value", argv[optind - 1]);
    default:
        return bt_fail(error, "'%s' is not an option", argv[optind - 1]);
    }
}

static bool read_options(int argc, char **argv, struct settings *settings, struct bt_error *error)
{
    for (int letter; (letter = getopt_long(argc, argv, "+:h", known_options, NULL)) != -1;)
        if (!read_option(letter, argv, settings, error))
            return false;
    return optind >= argc ||
           bt_fail(error, "'%s' is not an option; `backtrail run` records a program", argv[optind]);
}

/* Fills in what the command line left open. The texts stay those of `file`. */
static bool apply_settings_file(struct settings *settings, const struct bt_settings *file,
                                struct bt_error *error)
{
    struct bt_trigger_options *triggers = &settings->server.triggers;
    struct bt_address address;
    if (file->hotkey.text && !bt_hotkey_check(file->hotkey.text, error))
        return bt_fail_within(error, "%s", file->hotkey.place);
    if (file->listen.text && !bt_address_parse(file->listen.text, &address, error))
        return bt_fail_within(error, "%s", file->listen.place);
    settings->server.usual_listen = file->listen.text;
    triggers->hotkey = triggers->hotkey ? triggers->hotkey : file->hotkey.text;
    triggers->no_sound |= !file->sound;
    triggers->no_notification |= !file->notification;
    settings->store.quota = settings->has_quota ? settings->store.quota : file->quota;
    return true;
}

static void on_signal(uv_signal_t *handle, int number)
{
    BT_AUTO_FREE char *reason = bt_format("got SIG%s", sigabbrev_np(number));
    bt_server_stop(handle->data, reason);
}

static void on_terminated(uv_signal_t *handle, int number)
{
    (void)number;
    bt_server_stop_behind_programs(handle->data);
}

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* The client that started this monitor reads standard error to its end: nothing on it means that
 * the monitor is ready. So it is let go of even when the log cannot be written. */
static void leave_client(void)
{
    struct bt_error error;
    BT_AUTO_FREE char *path = bt_local_path("log", true, &error);
    if (!path || !bt_log_to_file(path, &error))
        dup2(STDOUT_FILENO, STDERR_FILENO);
}

static void serve(uv_loop_t *loop, struct bt_server *server, bool is_on_demand)
{
    static const int numbers[] = {SIGTERM, SIGINT, SIGHUP};
    uv_signal_t signals[BT_COUNT_OF(numbers)];
    for (size_t i = 0; i < BT_COUNT_OF(numbers); i++) {
        uv_signal_init(loop, &signals[i]);
        signals[i].data = server;
        /* nohup must keep working. A second signal ends a monitor that is stuck in a save, but
         * systemd sends two to one that a service has started. */
        if (numbers[i] == SIGTERM && is_on_demand)
            uv_signal_start(&signals[i], on_terminated, SIGTERM);
        else if (numbers[i] != SIGHUP || !is_ignored(SIGHUP))
            uv_signal_start_oneshot(&signals[i], on_signal, numbers[i]);
        uv_unref((uv_handle_t *)&signals[i]);
    }
    bt_server_log_start(server);
    bt_service_report_ready();
    uv_run(loop, UV_RUN_DEFAULT);

    for (size_t i = 0; i < BT_COUNT_OF(numbers); i++)
        uv_close((uv_handle_t *)&signals[i], NULL);
    bt_server_close(server);
    uv_run(loop, UV_RUN_DEFAULT);
}

static bool run_locked(const struct settings *settings, struct bt_error *error)
{
    struct bt_store *store = bt_store_open(&settings->store, error);
    if (!store)
        return false;
    uv_loop_t loop;
    int result = uv_loop_init(&loop);
    if (result != 0) {
        bt_store_close(store);
        return bt_fail_errno(error, -result, "cannot start the event loop");
    }
    struct bt_server *server = bt_server_create(&loop, store, &settings->server, error);
    bool has_started = server != NULL;
    if (has_started && settings->server.is_on_demand)
        leave_client();
    if (has_started)
        serve(&loop, server, settings->server.is_on_demand);
    else
        uv_run(&loop, UV_RUN_DEFAULT);
    bt_store_close(store);
    if (uv_loop_close(&loop) != 0)
        bt_log("a part of the monitor left the event loop unclean");
    return has_started;
}

static bool is_one_listening(void)
{
    struct bt_error error;
    BT_AUTO_CLOSE int socket = bt_local_connect(&error);
    return socket >= 0 || error.code != ECONNREFUSED;
}

/* A holder that does not listen is starting or stopping, so it will soon listen or let go. */
static int wait_for_lock(struct bt_error *error)
{
    int64_t deadline = bt_now() + LOCK_PATIENCE;
    for (bool has_waited = false;; has_waited = true) {
        int lock = bt_local_lock(error);
        if (lock >= 0 || error->code != EWOULDBLOCK || is_one_listening() || bt_now() > deadline)
            return lock;
        if (!has_waited)
            bt_log("waiting for another monitor, which is starting or stopping");
        uv_sleep(LOCK_PAUSE_MILLISECONDS);
    }
}

static bool run(const struct settings *settings, struct bt_error *error)
{
    /* The client reaps the parent, and the monitor goes on as nobody's child. */
    pid_t child = settings->server.is_on_demand ? fork() : 0;
    if (child != 0)
        return child > 0 || bt_fail_errno(error, errno, "cannot fork");

    /* A reader that has gone and a file size limit are errors to report, not reasons to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);

    /* A client tries again by itself. */
    BT_AUTO_CLOSE int lock =
        settings->server.is_on_demand ? bt_local_lock(error) : wait_for_lock(error);
    if (lock >= 0)
        return run_locked(settings, error);
    if (error->code != EWOULDBLOCK)
        return false;
    return settings->server.is_on_demand ||
           bt_fail(error, "a monitor is already running for this user; `backtrail listen` opens "
                          "its network port, and `backtrail shutdown` stops it");
}

/* Else the first files to be opened would take their numbers, and get the log written into them. */
static void fill_standard_streams(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    bt_close_pointer(&fd);
}

int main(int argc, char **argv)
{
    bt_names_run_helper_if_asked(argc, argv);
    fill_standard_streams();

    struct settings settings = {0};
    struct bt_error error;
    if (!read_options(argc, argv, &settings, &error)) {
        fprintf(stderr, "backtrail-monitor: %s\nTry 'backtrail-monitor --help'.\n", error.message);
        return EXIT_WRONG_USAGE;
    }
    if (settings.only_print) {
        fputs(settings.only_print, stdout);
        return EXIT_SUCCESS;
    }
    BT_AUTO_SETTINGS file;
    if (bt_settings_init(&file, &error) && apply_settings_file(&settings, &file, &error) &&
        run(&settings, &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "backtrail-monitor: %s\n", error.message);
    return EXIT_FAILURE;
}
