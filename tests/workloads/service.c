/* A service as systemd wants one: it reports that it is ready, feeds its watchdog, takes over a
 * socket, and reloads on SIGHUP. A letter in the file that its argument names makes it misbehave at
 * the next reload. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int *volatile nowhere;
static volatile sig_atomic_t must_reload, terminations;

static void notify(const char *message)
{
    const char *name = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", name ? name : "");
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    sendto(fd, message, strlen(message), 0, (struct sockaddr *)&address, sizeof address);
    close(fd);
}

static int is_mine(const char *variable)
{
    const char *pid = getenv(variable);
    return pid && atoi(pid) == getpid();
}

static void on_signal(int number)
{
    must_reload |= number == SIGHUP;
    terminations += number == SIGTERM;
}

/* As a program does that prints a report of its crash first. */
static void report_and_die(int number)
{
    signal(number, SIG_DFL);
    kill(getpid(), number);
}

static void raise_again(int number)
{
    raise(number);
}

__attribute__((noinline)) static void work(void)
{
    for (clock_t until = clock() + CLOCKS_PER_SEC / 100; clock() < until;)
        for (volatile int i = 0; i < 200000; i++)
            continue;
}

static void misbehave(int letter)
{
    if (letter == 'h')
        signal(SIGSEGV, report_and_die);
    if (letter == 'o') {
        struct sigaction once = {.sa_handler = raise_again, .sa_flags = SA_RESETHAND}, seen;
        if (sigaction(SIGSEGV, &once, NULL) || sigaction(SIGSEGV, NULL, &seen) ||
            seen.sa_handler != raise_again)
            exit(1);
    }
    if (letter == 's' || letter == 'h' || letter == 'o' || (letter == 'c' && fork() == 0))
        *nowhere = 0;
    if (letter == 'c')
        wait(NULL);
    if (letter == 'a')
        abort();
    while (letter == 'm' && !terminations)
        (void)mmap(NULL, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (letter == 'w')
        pause();
}

int main(int argc, char **argv)
{
    struct sigaction action;
    sigaction(SIGSEGV, NULL, &action);
    int has_defaults =
        action.sa_handler == SIG_DFL && !action.sa_flags && signal(SIGABRT, SIG_DFL) == SIG_DFL;
    int listens = 0;
    if (is_mine("LISTEN_PID"))
        getsockopt(3, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
    signal(SIGHUP, on_signal);
    signal(SIGTERM, on_signal);

    char status[128];
    for (int reloads = 0; !terminations; reloads++) {
        snprintf(status, sizeof status, "READY=1\nSTATUS=socket %d, defaults %d, reloads %d",
                 listens, has_defaults, reloads);
        work();
        notify(status);
        while (!must_reload && !terminations) {
            if (is_mine("WATCHDOG_PID"))
                notify("WATCHDOG=1");
            work();
            usleep(50000);
        }
        must_reload = 0;
        FILE *orders = argc > 1 && !terminations ? fopen(argv[1], "r") : NULL;
        if (orders) {
            misbehave(fgetc(orders));
            fclose(orders);
        }
    }
    /* Time for a second SIGTERM to come, and for a monitor that got one too to go. */
    usleep(300000);
    return terminations == 1 ? 7 : 8;
}
