/* `backtrail listen`, `invite` and `pair`: the three steps from a target to an analyzer. */
#include "analyzer/cli/monitor/commands.h"
#include "analyzer/cli/monitor/options.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/client/administration.h"
#include "common/base/settings.h"
#include "common/base/units.h"
#include "common/link/address.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <unistd.h>

#define AUTO_STATUS BT_CLEANUP(bt_monitor_status_deinit) struct bt_monitor_status

static bool listen_command(struct bt_call *call, struct bt_error *error)
{
    bool is_off = bt_option_given(call, "off");
    const char *address = call->operands.count > 0 ? call->operands.items[0] : "";
    if (is_off && call->operands.count > 0)
        return bt_fail_usage(error, "--off takes no address");
    if (address[0] && strspn(address, "0123456789") == strlen(address))
        return bt_fail_usage(error, "write a port with its colon: :%s", address);
    if (!bt_check_address(address, error))
        return false;
    BT_AUTO_CLIENT *client = bt_connect_for_call(call, error);
    AUTO_STATUS status = {0};
    if (!client || !bt_client_listen(client, is_off ? NULL : address, error) ||
        !bt_client_status(client, &status, error))
        return false;
    if (is_off)
        bt_say("the network port is closed");
    else
        bt_say("listening on %s; `backtrail invite` lets an analyzer in", status.listening);
    BT_AUTO_SETTINGS settings;
    if (bt_settings_init(&settings, error) && settings.listen.text)
        bt_warn("the next monitor will listen on %s all the same, as set in %s",
                settings.listen.text, settings.listen.place);
    return true;
}

static const struct bt_option listen_options[] = {
    {"off", NULL, "close the port, and cut the connections that came through it", 0, NULL},
    {0},
};

const struct bt_command bt_listen_command = {
    .name = "listen",
    .operands = "[ADDRESS][:PORT]",
    .summary = "open this machine's monitor to paired analyzers",
    .details = "By default on every address, at port 7311; port 0 picks a free one. The choice is "
               "remembered for later monitors, and one that listens stays running.",
    .example = "backtrail listen\n"
               "backtrail listen 192.0.2.7:7400\n"
               "backtrail listen --off",
    .options = {listen_options},
    .most_operands = 1,
    .run = listen_command,
};

static void add_interface_addresses(int family, int port, bt_texts *addresses)
{
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0)
        return;
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
        if (!each->ifa_addr || each->ifa_addr->sa_family != family ||
            (each->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING)
            continue;
        struct sockaddr_storage storage = {0};
        memcpy(&storage, each->ifa_addr,
               family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6));
        struct bt_address address = bt_address_of(&storage);
        address.port = port;
        /* A link-local address names an interface of this machine, not of the analyzer's. */
        if (!strchr(address.host, '%'))
            bt_texts_add(addresses, bt_address_show_short(&address).text);
    }
    freeifaddrs(interfaces);
}

/* What an analyzer could type to reach a monitor that listens there. */
static void find_own_addresses(const char *listening, bt_texts *addresses)
{
    struct bt_address address = {"", BT_DEFAULT_PORT};
    struct bt_error ignored;
    bt_address_parse(listening, &address, &ignored);
    bool takes_ipv6 = !address.host[0] || strcmp(address.host, "::") == 0;
    if (takes_ipv6 || strcmp(address.host, "0.0.0.0") == 0) {
        add_interface_addresses(AF_INET, address.port, addresses);
        if (takes_ipv6 && addresses->count == 0)
            add_interface_addresses(AF_INET6, address.port, addresses);
        address = (struct bt_address){"localhost", address.port};
    }
    if (addresses->count == 0)
        bt_texts_add(addresses, bt_address_show_short(&address).text);
}

static void explain_invitation(const char *code, const struct bt_monitor_status *status)
{
    if (status->listening_problem[0])
        bt_warn("%s", status->listening_problem);
    if (!status->listening[0]) {
        bt_say("nothing listens yet; run `backtrail listen` here before you pair");
        return;
    }
    BT_CLEANUP(bt_texts_deinit) bt_texts addresses = {0};
    find_own_addresses(status->listening, &addresses);
    bt_say("on the analyzer, type%s:",
           addresses.count > 1 ? " the one that reaches this machine" : "");
    /* Brackets are a pattern to the shell. */
    bt_array_for_each(address, &addresses) {
        const char *quote = (*address)[0] == '[' ? "'" : "";
        fprintf(stderr, "    backtrail pair %s%s%s %s\n", quote, *address, quote, code);
    }
}

static bool invite(struct bt_call *call, struct bt_error *error)
{
    int64_t lifetime = 600 * BT_SECOND;
    bool may_control = bt_option_given(call, "allow-control");
    if (!bt_option_duration(call, "valid-for", &lifetime, error))
        return false;
    if (lifetime == 0)
        return bt_fail_usage(error, "--valid-for must be more than 0");
    BT_AUTO_CLIENT *client = bt_connect_for_call(call, error);
    AUTO_STATUS status = {0};
    if (!client || !bt_client_status(client, &status, error))
        return false;
    BT_AUTO_FREE char *code = bt_client_invite(client, may_control, lifetime, error);
    if (!code)
        return false;
    bt_print_line("%s", code);
    fflush(stdout);
    const char *chosen = bt_option_text(call, "valid-for");
    bt_say("this code works once, within %s, and lets an analyzer %s",
           chosen ? chosen : "ten minutes",
           may_control ? "run any program here as you" : "list, fetch and trigger");
    explain_invitation(code, &status);
    return true;
}

static const struct bt_option invite_options[] = {
    {"allow-control", NULL, "also allow launch, attach, detach and delete", 0, NULL},
    {"valid-for", "DURATION", "how long the code works (default 10min, at most 24h)", 0, NULL},
    {0},
};

const struct bt_command bt_invite_command = {
    .name = "invite",
    .summary = "print a code with which one analyzer can pair",
    .details =
        "Run it on the target. A paired analyzer may ask for the status, list, fetch and "
        "trigger. With --allow-control it may also launch, which is as good as a shell here.",
    .example = "backtrail invite --allow-control",
    .options = {invite_options},
    .run = invite,
};

static bool pair(struct bt_call *call, struct bt_error *error)
{
    const char *address = call->operands.items[0];
    if (!bt_check_address(address, error))
        return false;
    char typed[256];
    const char *code = call->operands.items[1];
    if (!code) {
        if (isatty(STDIN_FILENO))
            fputs("Pairing code (from `backtrail invite` on the target): ", stderr);
        code = fgets(typed, sizeof typed, stdin);
    }
    if (!code)
        return bt_fail(error,
                       "no pairing code was given; `backtrail invite` on the target prints one");

    BT_AUTO_CLIENT *client = bt_client_create(address);
    if (!bt_client_pair(client, code, error))
        return false;
    bt_say("paired with %s, %s; try `backtrail list --target %s`", bt_client_target(client),
           bt_client_may_control(client) ? "with control" : "as a viewer",
           bt_client_target(client));
    return true;
}

const struct bt_command bt_pair_command = {
    .name = "pair",
    .operands = "ADDRESS[:PORT] [CODE]",
    .summary = "pair this analyzer with a target",
    .details = "CODE comes from `backtrail invite` on the target. When it is left out it is read "
               "from standard input, where other users of this machine cannot see it.",
    .example = "backtrail pair 192.0.2.7 7M2KD-Q9XWP-03TFH-VB8RA",
    .least_operands = 1,
    .most_operands = 2,
    .run = pair,
};
