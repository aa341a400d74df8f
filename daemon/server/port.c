#include "daemon/server/port.h"

#include "common/base/file.h"
#include "common/base/paths.h"
#include "common/link/identity.h"
#include "daemon/server/acceptor.h"
#include "daemon/server/log.h"
#include "daemon/server/state.h"

#include <errno.h>
#include <netdb.h>
#include <unistd.h>

#define REMEMBERED_NAME "listen"

/* -1 with errno set on failure. */
static int listen_at(const struct addrinfo *place)
{
    int fd = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    int yes = 1, no = 0;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (place->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
    if (bind(fd, place->ai_addr, place->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    bt_close_pointer(&fd);
    return -1;
}

static int listen_on(struct bt_address address, struct bt_error *error)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *places;
    BT_AUTO_FREE char *port = bt_format("%d", address.port);
    int result = getaddrinfo(address.host, port, &hints, &places);
    if (result != 0) {
        bt_error_set(error, "cannot listen on %s: %s", address.host, gai_strerror(result));
        return -1;
    }
    int fd = -1;
    for (const struct addrinfo *place = places; place && fd < 0; place = place->ai_next) {
        fd = listen_at(place);
        if (fd < 0)
            bt_error_set_errno(error, errno, "cannot listen on %s", bt_address_show(&address).text);
        if (fd < 0 && error->code == EADDRINUSE)
            break;
    }
    freeaddrinfo(places);
    return fd;
}

static int listen_or_advise(struct bt_address address, struct bt_error *error)
{
    bool is_everywhere = !address.host[0];
    int fd = listen_on(is_everywhere ? (struct bt_address){"::", address.port} : address, error);
    if (fd < 0 && is_everywhere && (error->code == EAFNOSUPPORT || error->code == EADDRNOTAVAIL))
        fd = listen_on((struct bt_address){"0.0.0.0", address.port}, error);
    if (fd >= 0)
        return fd;
    if (error->code == EADDRINUSE)
        bt_error_advise(error, "end the program that has this port, or choose another, as in :%d",
                        address.port % UINT16_MAX + 1);
    if (error->code == EADDRNOTAVAIL)
        bt_error_advise(error, "name an address of this machine, or none for all of them");
    if (error->code == EACCES)
        bt_error_advise(error, "choose a port above 1023");
    return -1;
}

static bool open_closed_port(struct bt_server *server, const char *text, struct bt_error *error)
{
    struct bt_address address;
    if (!bt_address_parse(text, &address, error))
        return false;
    BT_AUTO_CLOSE int socket = listen_or_advise(address, error);
    SSL_CTX *tls = socket < 0 ? NULL : bt_identity_for_network(BT_ROLE_TARGET, error);
    if (!tls)
        return false;

    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    getsockname(socket, (struct sockaddr *)&bound, &size);
    address = bt_address_of(&bound);
    server->port.acceptor = bt_acceptor_open(server, socket, tls);
    server->port.address = bt_address_show(&address);
    socket = -1;
    return true;
}

bool bt_port_open(struct bt_server *server, const char *text, struct bt_error *error)
{
    /* The old socket goes first, since it may stand in the way of the new one. */
    struct bt_port before = server->port;
    bt_port_close(server);
    if (open_closed_port(server, text, error))
        return true;
    struct bt_error second;
    if (before.acceptor && !open_closed_port(server, before.address.text, &second))
        bt_log("%s", second.message);
    return false;
}

void bt_port_close(struct bt_server *server)
{
    if (server->port.acceptor)
        bt_acceptor_close(server->port.acceptor);
    server->port = (struct bt_port){0};
}

bool bt_port_remember(const struct bt_server *server, const char *text, struct bt_error *error)
{
    BT_AUTO_FREE char *path = bt_path_in(BT_FOLDER_CONFIG, REMEMBERED_NAME, error);
    if (!path)
        return false;
    if (!text)
        return unlink(path) == 0 || errno == ENOENT ||
               bt_fail_errno(error, errno, "cannot remove %s", path);

    struct bt_address asked, bound;
    if (!bt_address_parse(text, &asked, error) ||
        !bt_address_parse(server->port.address.text, &bound, error))
        return false;
    asked.port = bound.port;
    BT_AUTO_FREE char *line = bt_format("%s\n", bt_address_show(&asked).text);
    return bt_file_save(path, line, strlen(line), 0600, true, error);
}

void bt_port_open_usual(struct bt_server *server, const char *setting)
{
    struct bt_error error;
    BT_AUTO_FREE char *path = bt_path_in(BT_FOLDER_CONFIG, REMEMBERED_NAME, &error);
    char text[sizeof server->port.address.text];
    if (setting)
        snprintf(text, sizeof text, "%s", setting);
    else if (!path || !bt_file_read_small(text, sizeof text, "%s", path))
        return;
    text[strcspn(text, "\r\n")] = 0;
    /* An empty address would mean all of them, which an emptied file must not be taken for. */
    if (text[0] && !bt_port_open(server, text, &error))
        snprintf(server->port.problem, sizeof server->port.problem, "%s", error.message);
}

void bt_port_log(const struct bt_server *server)
{
    if (server->port.acceptor)
        bt_log("listening on %s for paired analyzers", server->port.address.text);
    else if (server->port.problem[0])
        bt_log("%s", server->port.problem);
    else
        bt_log("the network port is closed; `backtrail listen` opens it");
}
