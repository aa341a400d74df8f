#include "common/link/local.h"

#include "common/base/file.h"
#include "common/base/paths.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_NAME "socket"
#define SYSTEM_FOLDERS "/run/backtrail"

/* By its owner, since a service's user need not have a name. Only root can make one. */
static char *system_path(const char *name)
{
    DIR *folders = opendir(SYSTEM_FOLDERS);
    if (!folders)
        return NULL;
    char *path = NULL;
    for (const struct dirent *entry; !path && (entry = readdir(folders));) {
        struct stat status;
        if (entry->d_name[0] != '.' && fstatat(dirfd(folders), entry->d_name, &status, 0) == 0 &&
            S_ISDIR(status.st_mode) && status.st_uid == geteuid())
            path = bt_format(SYSTEM_FOLDERS "/%s/%s", entry->d_name, name);
    }
    closedir(folders);
    return path;
}

char *bt_local_path(const char *name, bool create, struct bt_error *error)
{
    char *of_system = system_path(name);
    if (of_system)
        return of_system;
    BT_AUTO_FREE char *home = bt_path_home(error);
    if (!home)
        return NULL;
    char machine[HOST_NAME_MAX + 1] = "";
    if (!bt_file_read_small(machine, sizeof machine, "/etc/machine-id") || strlen(machine) < 32)
        gethostname(machine, sizeof machine - 1);
    machine[strcspn(machine, "/\n")] = 0;

    BT_AUTO_FREE char *folder = bt_format("%s/.local/state/backtrail/monitor-%s", home, machine);
    if (create && !bt_path_make_own_folders(folder, error))
        return NULL;
    return bt_format("%s/%s", folder, name);
}

int bt_local_lock(struct bt_error *error)
{
    BT_AUTO_FREE char *path = bt_local_path("lock", true, error);
    if (!path)
        return -1;
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    bt_error_set_errno(error, errno, "cannot lock %s", path);
    bt_close_pointer(&fd);
    return -1;
}

/* A socket's address holds 107 bytes, so a longer path goes through a descriptor of its folder,
 * which the caller closes. */
static bool address_for(const char *path, struct sockaddr_un *address, int *folder_fd)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (strlen(path) < sizeof address->sun_path) {
        memcpy(address->sun_path, path, strlen(path));
        return true;
    }
    BT_AUTO_FREE char *folder = bt_path_folder(path);
    *folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (*folder_fd < 0)
        return false;
    snprintf(address->sun_path, sizeof address->sun_path, "/proc/self/fd/%d/" SOCKET_NAME,
             *folder_fd);
    return true;
}

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int bt_local_listen(struct bt_error *error)
{
    BT_AUTO_FREE char *path = bt_local_path(SOCKET_NAME, true, error);
    if (!path)
        return -1;
    unlink(path);
    BT_AUTO_CLOSE int folder = -1;
    struct sockaddr_un address;
    int fd = open_socket();
    if (fd >= 0 && address_for(path, &address, &folder) &&
        bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && chmod(path, 0600) == 0 &&
        listen(fd, SOMAXCONN) == 0)
        return fd;
    bt_error_set_errno(error, errno, "cannot listen on %s", path);
    bt_close_pointer(&fd);
    return -1;
}

int bt_local_connect(struct bt_error *error)
{
    BT_AUTO_FREE char *path = bt_local_path(SOCKET_NAME, false, error);
    if (!path)
        return -1;
    BT_AUTO_CLOSE int folder = -1;
    struct sockaddr_un address;
    pid_t pid;
    int fd = open_socket();
    if (fd < 0 || !address_for(path, &address, &folder) ||
        connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        bt_error_set_errno(error, errno == ENOENT ? ECONNREFUSED : errno,
                           "cannot connect to the monitor at %s", path);
    else if (!bt_local_peer_is_us(fd, &pid))
        bt_error_set(error, "the monitor at %s is another user's; set HOME to your own folder",
                     path);
    else
        return fd;
    bt_close_pointer(&fd);
    return -1;
}

bool bt_local_peer_is_us(int socket, pid_t *pid)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    bool is_known = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
    *pid = peer.pid;
    return is_known && peer.uid == geteuid();
}
