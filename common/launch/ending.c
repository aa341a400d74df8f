#include "common/launch/ending.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

bool bt_ending_is_crash(int wait_status)
{
    if (wait_status == -1 || !WIFSIGNALED(wait_status))
        return false;
    int number = WTERMSIG(wait_status);
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGABRT || number == SIGTRAP || number == SIGSYS;
}

struct bt_shown bt_show_ending(int wait_status)
{
    struct bt_shown shown = {"ended"};
    if (wait_status == -1)
        return shown;
    if (wait_status == 0)
        return (struct bt_shown){"exited normally"};
    if (WIFEXITED(wait_status)) {
        snprintf(shown.text, sizeof shown.text, "exited with status %d", WEXITSTATUS(wait_status));
        return shown;
    }
    const char *verb = bt_ending_is_crash(wait_status) ? "crashed with" : "was ended by";
    const char *name = sigabbrev_np(WTERMSIG(wait_status));
    if (name)
        snprintf(shown.text, sizeof shown.text, "%s SIG%s", verb, name);
    else
        snprintf(shown.text, sizeof shown.text, "%s signal %d", verb, WTERMSIG(wait_status));
    return shown;
}
