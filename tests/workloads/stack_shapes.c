/* stack_shapes MILLISECONDS PLUGIN...: spends that long below each of the things that trip
 * unwinders. Each plugin is loaded where the one before it was. */
#include "tests/workloads/spin.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define NO_TAIL_CALL() __asm__ volatile("")
#define REPEAT_FOR_THE_TIME(call)                                                                  \
    for (int64_t end = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) + milliseconds * INT64_C(1000000);  \
         nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)                                           \
        for (int round = 0; round < 20000; round++)                                                \
    (call)

static int milliseconds;
static volatile sig_atomic_t was_handled;

SEPARATE static void work(void)
{
    SPIN_MICROSECONDS(1000 * milliseconds);
}

SEPARATE static void handler(int number)
{
    work();
    was_handled = number;
}

SEPARATE static void interrupted(int flags)
{
    was_handled = 0;
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 5000}, NULL);
    while (!was_handled)
        continue;
}

SEPARATE static void through_plt(void)
{
    REPEAT_FOR_THE_TIME(pthread_testcancel());
}

SEPARATE static void through_vdso(void)
{
    REPEAT_FOR_THE_TIME(nanoseconds_on(CLOCK_MONOTONIC_COARSE));
}

SEPARATE static void with_plugin(const char *path)
{
    void *plugin = dlopen(path, RTLD_LAZY);
    if (!plugin)
        exit(1);
    ((void (*)(int))dlsym(plugin, "plugin_run"))(milliseconds);
    dlclose(plugin);
}

SEPARATE static void after_fork(char **argv)
{
    work();
    execl(argv[0], argv[0], argv[1], "again", NULL);
    _exit(1);
}

SEPARATE static void after_exec(void)
{
    work();
    NO_TAIL_CALL();
}

SEPARATE static void *in_thread(void *unused)
{
    work();
    NO_TAIL_CALL();
    return unused;
}

int main(int argc, char **argv)
{
    milliseconds = atoi(argv[1]);
    if (argc == 3 && strcmp(argv[2], "again") == 0) {
        after_exec();
        return 0;
    }
    interrupted(0);
    interrupted(SA_SIGINFO); /* i386 has another frame for these */
    through_plt();
    through_vdso();
    for (int i = 2; i < argc; i++)
        with_plugin(argv[i]);

    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0)
        after_fork(argv);
    int status;
    wait(&status);
    return status != 0;
}
