#include "common/launch/service.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static bool names_this_process(const char *variable)
{
    const char *value = getenv(variable);
    return value && strtol(value, NULL, 10) == getpid();
}

bool bt_service_is_this_process(void)
{
    if (getenv("SYSTEMD_EXEC_PID"))
        return names_this_process("SYSTEMD_EXEC_PID") || names_this_process("LISTEN_PID");
    /* Before systemd 248. A terminal's programs inherit the variables too, but not the parent. */
    char parent[32];
    bt_file_read_small(parent, sizeof parent, "/proc/%d/comm", getppid());
    return names_this_process("LISTEN_PID") || names_this_process("WATCHDOG_PID") ||
           (getenv("INVOCATION_ID") && (getppid() == 1 || strcmp(parent, "systemd\n") == 0));
}

bool bt_service_owns_variable(const char *variable)
{
    static const char *const starts[] = {"NOTIFY_SOCKET=", "LISTEN_FD", "LISTEN_PID", "WATCHDOG_"};
    for (size_t i = 0; i < BT_COUNT_OF(starts); i++)
        if (bt_text_starts_with(variable, starts[i]))
            return true;
    return false;
}

void bt_service_report_ready(void)
{
    static const char message[] = "READY=1";
    const char *name = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!name || strlen(name) >= sizeof address.sun_path)
        return;
    memcpy(address.sun_path, name, strlen(name));
    if (name[0] == '@')
        address.sun_path[0] = 0;
    BT_AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    sendto(fd, message, strlen(message), MSG_NOSIGNAL, (struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(name)));
}
