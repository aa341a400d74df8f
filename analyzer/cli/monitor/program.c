#include "analyzer/cli/monitor/program.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const int forwarded[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,  SIGUSR1,
                                SIGUSR2, SIGALRM, SIGTSTP, SIGWINCH, SIGCONT};

static volatile sig_atomic_t child;
static volatile sig_atomic_t is_asked_to_stop;
static struct bt_client *waiting_client;

static void forward(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved_errno = errno;
    /* The terminal signals the whole foreground group, so the child has those already. But a
     * hang-up goes to the session's leader alone. */
    bool is_from_process = info->si_code <= 0;
    bool is_only_ours =
        is_from_process ? info->si_pid != child : number == SIGHUP && getsid(0) == getpid();
    if (child > 0 && is_only_ours)
        kill(child, number);
    if (number == SIGTSTP || number == SIGCONT)
        is_asked_to_stop = number == SIGTSTP;
    errno = saved_errno;
}

static void on_child_changed(int number)
{
    (void)number;
    int saved_errno = errno;
    if (child > 0)
        bt_client_wake(waiting_client);
    errno = saved_errno;
}

static void unblock(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static void start_forwarding(int number)
{
    struct sigaction action = {.sa_sigaction = forward, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(number, &action, NULL);
}

void bt_program_adopt(pid_t pid, struct bt_client *client)
{
    waiting_client = client;
    child = pid;
    for (size_t i = 0; i < BT_COUNT_OF(forwarded); i++)
        start_forwarding(forwarded[i]);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child_changed, .sa_flags = SA_RESTART},
              NULL);
    unblock(SIGCHLD);
    /* A message into a closed pipe must not leave the program without its parent. */
    signal(SIGPIPE, SIG_IGN);
}

void bt_program_forget(void)
{
    child = 0;
    for (size_t i = 0; i < BT_COUNT_OF(forwarded); i++)
        signal(forwarded[i], SIG_DFL);
}

/* Only once the child has put the terminal in order and stopped. Some programs answer Ctrl+Z with a
 * SIGSTOP of their own. Any other SIGSTOP is not mirrored: whoever sent it will continue the child,
 * and knows nothing of this process. */
static void stop_alike(void)
{
    is_asked_to_stop = false;
    signal(SIGTSTP, SIG_DFL);
    raise(SIGTSTP);
    start_forwarding(SIGTSTP);
}

bool bt_program_has_ended(bool block, int *wait_status)
{
    for (;;) {
        pid_t changed = waitpid(child, wait_status, WUNTRACED | (block ? 0 : WNOHANG));
        if (changed == 0)
            return false;
        if (changed > 0 && !WIFSTOPPED(*wait_status))
            break;
        if (changed > 0 && (WSTOPSIG(*wait_status) == SIGTSTP || is_asked_to_stop))
            stop_alike();
        if (changed < 0 && errno != EINTR) {
            *wait_status = W_EXITCODE(EXIT_FAILURE, 0);
            break;
        }
    }
    bt_program_forget();
    return true;
}

int bt_program_end_alike(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    fflush(NULL);
    /* A core of this process would replace the program's, or be reported as a crash of its own. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    unblock(number);
    raise(number);
    return 128 + number;
}
