/* `backtrail peers` and `revoke`: the keys that this user trusts, in both directions. */
#include "analyzer/cli/grid.h"
#include "analyzer/cli/json.h"
#include "analyzer/cli/monitor/commands.h"
#include "analyzer/cli/monitor/options.h"
#include "analyzer/client/administration.h"
#include "analyzer/client/known_targets.h"
#include "common/base/units.h"
#include "common/link/address.h"
#include "common/link/identity.h"

#include <strings.h>

enum {
    SHORTEST_KEY_PREFIX = 6
};

/* Borrows from one of the two lists. */
struct peer {
    bool is_target;
    const uint8_t *fingerprint;
    const char *name;
    const char *address;
    const char *grant; /* NULL for a target */
    int64_t paired;
};

struct peers {
    struct bt_client *client;
    bt_known_targets targets;
    bt_trusted_analyzers analyzers;
    BT_ARRAY(struct peer) all;
};

static void peers_deinit(struct peers *peers)
{
    bt_client_destroy(peers->client);
    bt_known_targets_deinit(&peers->targets);
    bt_trusted_analyzers_deinit(&peers->analyzers);
    bt_array_deinit(&peers->all);
}

static bool load_peers(const struct bt_call *call, struct peers *peers, struct bt_error *error)
{
    peers->client = bt_connect_for_call(call, error);
    if (!peers->client || !bt_client_peers(peers->client, &peers->analyzers, error) ||
        !bt_known_targets_load(&peers->targets, error))
        return false;
    bt_array_for_each(target, &peers->targets)
        bt_array_push(&peers->all, (struct peer){true, target->fingerprint, target->name,
                                                 target->address, NULL, target->paired});
    bt_array_for_each(analyzer, &peers->analyzers)
        bt_array_push(&peers->all,
                      (struct peer){false, analyzer->fingerprint, analyzer->name, analyzer->address,
                                    analyzer->may_control ? "control" : "view", analyzer->paired});
    return true;
}

static const char *role_of(const struct peer *peer)
{
    return peer->is_target ? "target" : "analyzer";
}

static void write_json(const struct peers *peers)
{
    struct bt_json json = {0};
    bt_json_begin_array(&json, NULL);
    bt_array_for_each(peer, &peers->all) {
        bt_json_begin_object(&json, NULL);
        bt_json_text(&json, "key", bt_fingerprint_show(peer->fingerprint).text);
        bt_json_text(&json, "role", role_of(peer));
        bt_json_text(&json, "name", peer->name);
        bt_json_text(&json, "address", peer->address);
        bt_json_text(&json, "grant", peer->grant);
        bt_json_integer(&json, "paired_ns", peer->paired);
        bt_json_end_object(&json);
    }
    bt_json_end_array(&json);
}

static void print_table(const struct peers *peers)
{
    static const struct bt_grid_column columns[] = {
        {.title = "Key"},     {.title = "Role"},  {.title = "Name", .least_width = 12},
        {.title = "Address"}, {.title = "Grant"}, {.title = "Paired", .drop_rank = 1},
    };
    BT_AUTO_GRID grid = {.columns = columns, .column_count = BT_COUNT_OF(columns)};
    bt_array_for_each(peer, &peers->all) {
        bt_grid_add_text(&grid, bt_fingerprint_show(peer->fingerprint).text);
        bt_grid_add_text(&grid, role_of(peer));
        bt_grid_add_text(&grid, peer->name);
        bt_grid_add_text(&grid, peer->address);
        bt_grid_add_text(&grid, peer->grant ? peer->grant : "");
        bt_grid_add_text(&grid, bt_show_date(peer->paired).text);
    }
    bt_grid_print(&grid);
    if (peers->all.count == 0)
        bt_say("nothing is paired; begin with `backtrail invite` on a target");
}

static bool list_peers(struct bt_call *call, struct bt_error *error)
{
    BT_CLEANUP(peers_deinit) struct peers peers = {0};
    if (!load_peers(call, &peers, error))
        return false;
    if (bt_option_given(call, "json"))
        write_json(&peers);
    else
        print_table(&peers);
    return true;
}

const struct bt_command bt_peers_command = {
    .name = "peers",
    .summary = "list the paired targets and analyzers",
    .details = "A target is one that this machine may use; an analyzer is one that may use this "
               "machine.",
    .example = "backtrail peers",
    .options = {bt_json_options},
    .run = list_peers,
};

static bool has_key(const struct peer *peer, const char *text)
{
    return strlen(text) >= SHORTEST_KEY_PREFIX &&
           strncasecmp(bt_fingerprint_show(peer->fingerprint).text, text, strlen(text)) == 0;
}

static bool has_address(const struct peer *peer, const char *text)
{
    struct bt_address address;
    struct bt_error ignored;
    return bt_address_parse(text, &address, &ignored) &&
           strcmp(peer->address, bt_address_show_short(&address).text) == 0;
}

static bool has_name(const struct peer *peer, const char *text)
{
    return strcmp(peer->name, text) == 0;
}

/* A peer chooses its own name, so names are tried last: none can pose as another's key. */
static const struct peer *find_peer(const struct peers *peers, const char *text,
                                    struct bt_error *error)
{
    static bool (*const tests[])(const struct peer *, const char *) = {has_key, has_address,
                                                                       has_name};
    const struct peer *found = NULL;
    for (size_t i = 0; i < BT_COUNT_OF(tests) && !found; i++) {
        bt_array_for_each(peer, &peers->all) {
            if (!tests[i](peer, text))
                continue;
            if (found && memcmp(found->fingerprint, peer->fingerprint, BT_FINGERPRINT_SIZE) != 0) {
                bt_error_set(error, "'%s' fits both the %s %s and the %s %s; name one by its key",
                             text, role_of(found), bt_fingerprint_show(found->fingerprint).text,
                             role_of(peer), bt_fingerprint_show(peer->fingerprint).text);
                return NULL;
            }
            found = peer;
        }
    }
    if (!found)
        bt_error_set(
            error, "no peer has the key, address or name '%s'; `backtrail peers` lists them", text);
    return found;
}

static bool revoke_peer(struct bt_call *call, struct bt_error *error)
{
    BT_CLEANUP(peers_deinit) struct peers peers = {0};
    const struct peer *peer =
        load_peers(call, &peers, error) ? find_peer(&peers, call->operands.items[0], error) : NULL;
    if (!peer || !(peer->is_target ? bt_known_targets_forget(peer->fingerprint, error)
                                   : bt_client_revoke(peers.client, peer->fingerprint, error)))
        return false;
    bt_say("the %s %s (%s) is no longer trusted", role_of(peer), peer->name,
           bt_fingerprint_show(peer->fingerprint).text);
    return true;
}

const struct bt_command bt_revoke_command = {
    .name = "revoke",
    .operands = "PEER",
    .summary = "stop trusting a target or an analyzer",
    .details = "PEER is a key (six digits of it are enough), an address or a name, as `backtrail "
               "peers` shows them. An analyzer's connections are cut at once.",
    .example = "backtrail revoke 192.0.2.7",
    .least_operands = 1,
    .most_operands = 1,
    .run = revoke_peer,
};
