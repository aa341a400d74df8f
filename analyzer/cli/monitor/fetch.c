/* `backtrail fetch`: some captures, all new ones, or all from now on. */
#include "analyzer/cli/monitor/commands.h"
#include "analyzer/cli/monitor/options.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/client/captures.h"

#include <sys/stat.h>
#include <unistd.h>

#define AUTO_LISTING BT_CLEANUP(bt_listing_deinit) bt_listing

/* How long a fetch that was cut waits for its target to come back; --follow waits for ever. */
#define RETURN_PATIENCE (5 * BT_SECOND)

enum {
    RETRY_SECONDS = 1
};

struct fetch {
    struct bt_call *call;
    struct bt_client *client;
    size_t names_done;

    const struct bt_progress *shown;
    uint64_t last_done;
    bool has_advanced; /* on this connection */
};

static bool note_progress(void *context, uint64_t done, uint64_t total)
{
    struct fetch *fetch = context;
    fetch->has_advanced |= done > fetch->last_done;
    fetch->last_done = done;
    return !fetch->shown || fetch->shown->report(fetch->shown->context, done, total);
}

static struct bt_progress begin_progress(struct fetch *fetch)
{
    fetch->shown = bt_terminal_progress("fetching");
    fetch->last_done = UINT64_MAX;
    return (struct bt_progress){note_progress, fetch};
}

static void print_path(const char *path)
{
    bt_terminal_clear_progress();
    bt_print_line("%s", path);
    fflush(stdout);
}

static void tell_of_note(struct fetch *fetch, const char *name)
{
    AUTO_LISTING listing = {0};
    struct bt_error ignored;
    bt_client_list(fetch->client, &listing, &ignored);
    bt_array_for_each(capture, &listing) {
        if (*capture->note && strcmp(capture->name, name) == 0)
            bt_say("the file does not hold the capture's note: %s", capture->note);
    }
}

static bool fetch_to_file(struct fetch *fetch, struct bt_error *error)
{
    const char *name = fetch->call->operands.items[0];
    const char *output = bt_option_text(fetch->call, "output");
    struct stat status;
    BT_AUTO_FREE char *path = stat(output, &status) == 0 && S_ISDIR(status.st_mode)
                                  ? bt_format("%s/%s", output, name)
                                  : bt_copy_text(output);
    struct bt_progress progress = begin_progress(fetch);
    if (bt_client_fetch_to(fetch->client, name, path, bt_option_given(fetch->call, "force"),
                           &progress, error)) {
        print_path(path);
        tell_of_note(fetch, name);
        return true;
    }
    if (error->code == EEXIST)
        bt_error_advise(error, "--force replaces it");
    return false;
}

static bool fetch_listed(struct fetch *fetch, const struct bt_listed_capture *capture,
                         struct bt_error *error)
{
    struct bt_progress progress = begin_progress(fetch);
    BT_AUTO_FREE char *path = bt_client_fetch(fetch->client, capture, &progress, error);
    if (path)
        print_path(path);
    return path != NULL;
}

static bool fetch_named(struct fetch *fetch, struct bt_error *error)
{
    AUTO_LISTING listing = {0};
    if (!bt_client_list(fetch->client, &listing, error))
        return false;
    for (; fetch->names_done < fetch->call->operands.count; fetch->names_done++) {
        const char *name = fetch->call->operands.items[fetch->names_done];
        size_t i = 0;
        while (i < listing.count && strcmp(listing.items[i].name, name) != 0)
            i++;
        if (i == listing.count)
            return bt_fail(
                error, "there is no capture named '%s'; `backtrail list` shows their names", name);
        if (!fetch_listed(fetch, &listing.items[i], error))
            return false;
    }
    return true;
}

/* A capture that went away, or that cannot be read or is still changing, does not hold up the rest.
 * A copy that the user has deleted here is not brought back. */
static bool fetch_new(struct fetch *fetch, struct bt_error *error)
{
    AUTO_LISTING listing = {0};
    if (!bt_client_list(fetch->client, &listing, error))
        return false;
    bt_array_for_each(capture, &listing) {
        if (bt_client_was_fetched(fetch->client, capture) || fetch_listed(fetch, capture, error))
            continue;
        if (error->code != 0 && error->code != ENOENT && error->code != EBADMSG)
            return false;
        bt_warn("skipped %s: %s", capture->name, error->message);
        fetch->call->exit_status = EXIT_FAILURE;
    }
    return true;
}

/* Ends only by failing. */
static bool follow(struct fetch *fetch, struct bt_error *error)
{
    if (!bt_client_subscribe(fetch->client, error))
        return false;
    bt_say("following %s; Ctrl+C stops", bt_client_target(fetch->client));
    struct bt_client_event event = {.kind = BT_CLIENT_CAPTURES_CHANGED};
    do {
        bt_save_deinit(&event.save);
        if (event.kind == BT_CLIENT_CAPTURES_CHANGED && !fetch_new(fetch, error))
            return false;
    } while (bt_client_wait(fetch->client, BT_FOR_EVER, &event, error));
    return false;
}

static bool is_passing(const struct bt_error *error)
{
    return error->code == BT_CLIENT_LOST || error->code == BT_CLIENT_UNREACHABLE;
}

/* `error` holds why the last connection ended. */
static bool reconnect(struct fetch *fetch, bool for_ever, struct bt_error *error)
{
    bt_warn("%s; trying again", error->message);
    int64_t deadline = for_ever ? BT_FOR_EVER : bt_now() + RETURN_PATIENCE;
    /* A target that drops every connection at once must not be hammered. */
    if (!fetch->has_advanced)
        sleep(RETRY_SECONDS);
    fetch->has_advanced = false;
    while (!bt_client_connect(fetch->client, error)) {
        if (!is_passing(error) || bt_now() >= deadline)
            return false;
        sleep(RETRY_SECONDS);
    }
    return true;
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

static bool fetch_command(struct bt_call *call, struct bt_error *error)
{
    bool follows = bt_option_given(call, "follow");
    bool wants_all = follows || bt_option_given(call, "all");
    if (!check_usage(call, wants_all, error))
        return false;
    BT_AUTO_CLIENT *client = bt_client_for_call(call, error);
    if (!client)
        return false;
    bool (*work)(struct fetch *, struct bt_error *) = follows ? follow : fetch_new;
    if (!wants_all)
        work = bt_option_given(call, "output") ? fetch_to_file : fetch_named;

    struct fetch fetch = {.call = call, .client = client};
    bool was_cut = false, is_connected = bt_client_connect(client, error);
    while (!is_connected || !work(&fetch, error)) {
        was_cut |= fetch.has_advanced;
        bool tries_again =
            follows ? bt_client_may_recover(error) : is_passing(error) && fetch.has_advanced;
        if (!tries_again || !reconnect(&fetch, follows, error)) {
            if (was_cut && is_passing(error))
                bt_error_advise(error, "the same command goes on from where this one stopped");
            return false;
        }
        is_connected = true;
    }
    return true;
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
    .run = fetch_command,
};
