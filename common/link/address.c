#include "common/link/address.h"

#include "common/base/text.h"
#include "common/base/units.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:%"

static bool refuse(const char *text, const char *reason, struct bt_error *error)
{
    BT_AUTO_FREE char *shown = bt_text_printable(text);
    return bt_fail(error,
                   "'%.300s' is not an address: %s; write it like 192.0.2.7, board.local:7400 or "
                   "[::1]:7400",
                   shown, reason);
}

/* One spelling for each host, since targets are remembered by it. An interface's name, after the
 * '%' of a link-local address, keeps its case. */
static void normalise(char *host, size_t size)
{
    struct in6_addr binary;
    if (inet_pton(AF_INET6, host, &binary) == 1)
        inet_ntop(AF_INET6, &binary, host, (socklen_t)size);
    for (; *host && *host != '%'; host++)
        if (*host >= 'A' && *host <= 'Z')
            *host += 'a' - 'A';
}

bool bt_address_parse(const char *text, struct bt_address *address, struct bt_error *error)
{
    const char *host = text, *port = NULL, *colon = strchr(text, ':');
    size_t length = strlen(text);
    if (text[0] == '[') {
        const char *bracket = strchr(++host, ']');
        if (!bracket || (bracket[1] && bracket[1] != ':'))
            return refuse(text, "its brackets do not enclose the host", error);
        length = (size_t)(bracket - host);
        port = bracket[1] ? bracket + 2 : NULL;
    } else if (colon && !strchr(colon + 1, ':')) {
        length = (size_t)(colon - text);
        port = colon + 1;
    }
    if (length >= sizeof address->host || strspn(host, NAME_CHARACTERS) < length)
        return refuse(text, "no host has such a name", error);

    int64_t number = BT_DEFAULT_PORT;
    if (port && !bt_parse_integer(port, 0, UINT16_MAX, &number, error))
        return refuse(text, "the port must be a number up to 65535", error);
    *address = (struct bt_address){.port = (int)number};
    memcpy(address->host, host, length);
    normalise(address->host, sizeof address->host);
    return true;
}

struct bt_address bt_address_of(const struct sockaddr_storage *socket_address)
{
    struct bt_address address = {0};
    if (socket_address->ss_family == AF_INET6) {
        const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)socket_address;
        address.port = ntohs(six->sin6_port);
        if (IN6_IS_ADDR_V4MAPPED(&six->sin6_addr))
            inet_ntop(AF_INET, six->sin6_addr.s6_addr + 12, address.host, sizeof address.host);
        else
            getnameinfo((const struct sockaddr *)six, sizeof *six, address.host,
                        sizeof address.host, NULL, 0, NI_NUMERICHOST);
    } else if (socket_address->ss_family == AF_INET) {
        const struct sockaddr_in *four = (const struct sockaddr_in *)socket_address;
        address.port = ntohs(four->sin_port);
        inet_ntop(AF_INET, &four->sin_addr, address.host, sizeof address.host);
    }
    return address;
}

struct bt_shown_address bt_address_show(const struct bt_address *address)
{
    struct bt_shown_address shown;
    snprintf(shown.text, sizeof shown.text, strchr(address->host, ':') ? "[%s]:%d" : "%s:%d",
             address->host, address->port);
    return shown;
}

struct bt_shown_address bt_address_show_short(const struct bt_address *address)
{
    if (address->port != BT_DEFAULT_PORT)
        return bt_address_show(address);
    struct bt_shown_address shown;
    snprintf(shown.text, sizeof shown.text, "%s", address->host);
    return shown;
}
