/* Runs its arguments in a child, which execs while another process is reading its mappings. */
#include <poll.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAPPINGS = 30000,
    /* For a reader that came before the watch was set. */
    MOST_MILLISECONDS = 2000,
};

static int exec_when_seen(char **arguments)
{
    struct pollfd watch = {.fd = inotify_init1(IN_CLOEXEC), .events = POLLIN};
    if (inotify_add_watch(watch.fd, "/proc/self/maps", IN_OPEN) >= 0) {
        poll(&watch, 1, MOST_MILLISECONDS);
        execv(arguments[0], arguments);
    }
    perror("exec_when_seen");
    return 1;
}

int main(int count, char **arguments)
{
    if (count < 2)
        return 2;
    /* Neighbours that differ do not merge, so the reading takes long. */
    for (int i = 0; i < MAPPINGS; i++) {
        if (mmap(NULL, 1, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
            MAP_FAILED)
            return 1;
    }
    pid_t child = fork();
    if (child == 0)
        return exec_when_seen(arguments + 1);
    int status = 0;
    return waitpid(child, &status, 0) != child || status != 0;
}
