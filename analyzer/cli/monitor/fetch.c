/* `backtrail fetch`: some captures, all new ones, or all from now on. */
#include "analyzer/cli/monitor/commands.h"
#include "analyzer/cli/monitor/options.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/client/captures.h"

#include <sys/stat.h>
#include <unistd.h>

#define AUTO_LISTING BT_CLEANUP(bt_listing_deinit) bt_listing

enum {
    RETRY_SECONDS = 2
};

static void print_path(const char *path)
{
    bt_terminal_clear_progress();
    bt_print_line("%s", path);
    fflush(stdout);
}

static bool fetch_to_file(const struct bt_call *call, struct bt_client *client,
                          struct bt_error *error)
{
    const char *name = call->operands.items[0], *output = bt_option_text(call, "output");
    struct stat status;
    BT_AUTO_FREE char *path = stat(output, &status) == 0 && S_ISDIR(status.st_mode)
                                  ? bt_format("%s/%s", output, name)
                                  : bt_copy_text(output);
    if (bt_client_fetch_to(client, name, path, bt_option_given(call, "force"),
                           bt_terminal_progress("fetching"), error)) {
        print_path(path);
        return true;
    }
    if (error->code == EEXIST)
        bt_error_advise(error, "--force replaces it");
    return false;
}

static bool fetch_listed(struct bt_client *client, const struct bt_listed_capture *capture,
                         struct bt_error *error)
{
    BT_AUTO_FREE char *path =
        bt_client_fetch(client, capture, bt_terminal_progress("fetching"), error);
    if (path)
        print_path(path);
    return path != NULL;
}

static bool fetch_named(const struct bt_call *call, struct bt_client *client,
                        struct bt_error *error)
{
    AUTO_LISTING listing = {0};
    if (!bt_client_list(client, &listing, error))
        return false;
    bt_array_for_each(name, &call->operands) {
        size_t i = 0;
        while (i < listing.count && strcmp(listing.items[i].name, *name) != 0)
            i++;
        if (i == listing.count)
            return bt_fail(
                error, "there is no capture named '%s'; `backtrail list` shows their names", *name);
        if (!fetch_listed(client, &listing.items[i], error))
            return false;
    }
    return true;
}

/* A capture that went away, or that cannot be read or is still changing, does not hold up the rest.
 * A copy that the user has deleted here is not brought back. */
static bool fetch_new(struct bt_call *call, struct bt_client *client, struct bt_error *error)
{
    AUTO_LISTING listing = {0};
    if (!bt_client_list(client, &listing, error))
        return false;
    bt_array_for_each(capture, &listing) {
        if (bt_client_was_fetched(client, capture) || fetch_listed(client, capture, error))
            continue;
        if (error->code != 0 && error->code != ENOENT && error->code != EBADMSG)
            return false;
        bt_warn("skipped %s: %s", capture->name, error->message);
        call->exit_status = EXIT_FAILURE;
    }
    return true;
}

/* Returns only with an error. */
static void follow_connection(struct bt_call *call, struct bt_client *client,
                              struct bt_error *error)
{
    if (!bt_client_subscribe(client, error))
        return;
    struct bt_client_event event = {.kind = BT_CLIENT_CAPTURES_CHANGED};
    do {
        bt_save_deinit(&event.save);
        if (event.kind == BT_CLIENT_CAPTURES_CHANGED && !fetch_new(call, client, error))
            return;
    } while (bt_client_wait(client, BT_FOR_EVER, &event, error));
}

static bool is_passing(const struct bt_error *error)
{
    return error->code == BT_CLIENT_LOST || error->code == BT_CLIENT_UNREACHABLE;
}

static bool follow(struct bt_call *call, struct bt_client *client, struct bt_error *error)
{
    for (bool has_complained = false;; sleep(RETRY_SECONDS)) {
        if (bt_client_connect(client, error)) {
            bt_say("following %s; Ctrl+C stops", bt_client_target(client));
            has_complained = false;
            follow_connection(call, client, error);
        }
        if (!is_passing(error))
            return false;
        if (!has_complained)
            bt_warn("%s (trying again until it answers)", error->message);
        has_complained = true;
    }
}

static bool check_usage(const struct bt_call *call, bool wants_all, struct bt_error *error)
{
    const char *output = bt_option_text(call, "output");
    if (wants_all == (call->operands.count > 0))
        return bt_fail_usage(error, "give either the NAME of a capture, or --all or --follow");
    if (wants_all && !bt_option_given(call, "target"))
        return bt_fail_usage(error, "--all and --follow need a --target to fetch from");
    if (output && call->operands.count != 1)
        return bt_fail_usage(error, "-o goes with one NAME");
    if (output && (!output[0] || strcmp(output, "-") == 0))
        return bt_fail_usage(error, "-o needs a file, since a copy is checked before it appears");
    return true;
}

static bool fetch(struct bt_call *call, struct bt_error *error)
{
    bool wants_all = bt_option_given(call, "all") || bt_option_given(call, "follow");
    if (!check_usage(call, wants_all, error))
        return false;
    BT_AUTO_CLIENT *client = bt_client_for_call(call, error);
    if (client && bt_option_given(call, "follow"))
        return follow(call, client, error);
    if (!client || !bt_client_connect(client, error))
        return false;

    if (wants_all                         ? fetch_new(call, client, error)
        : bt_option_given(call, "output") ? fetch_to_file(call, client, error)
                                          : fetch_named(call, client, error))
        return true;
    if (error->code == BT_CLIENT_LOST)
        bt_error_advise(error, "the same command goes on from where this one stopped");
    return false;
}

static const struct bt_option fetch_options[] = {
    {"output", "FILE", "copy to this file or folder, not into this machine's captures", 'o', NULL},
    {"force", NULL, "replace a different file of that name", 'f', NULL},
    {"all", NULL, "fetch every capture that was not fetched before", 0, NULL},
    {"follow", NULL, "the same, and go on as new ones are saved, across lost connections", 0, NULL},
    {0},
};

const struct bt_command bt_fetch_command = {
    .name = "fetch",
    .operands = "[NAME...]",
    .summary = "copy captures from a target",
    .details =
        "Prints each copy's path. A copy gets its name only once its SHA-256 is checked, and "
        "a transfer that was cut goes on from where it stopped.",
    .example = "backtrail fetch --target 192.0.2.7 game-20260301-140509.trail\n"
               "backtrail fetch --target 192.0.2.7 --follow",
    .options = {bt_target_options, fetch_options},
    .most_operands = BT_ANY_NUMBER,
    .run = fetch,
};
