/* Loads its collector, forbids itself nearly every system call, and then marks a task. */
#include "tests/workloads/tasks/ittnotify.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    __itt_domain *domain = early_domain("game");
    __itt_counter counter = early_counter("bullets", "game");
    int has_collector = load_collector();
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
        return 1;
    if (has_collector) {
        __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create("task"));
        __itt_counter_inc_delta(counter, 1);
        __itt_task_end(domain);
    }
    return (int)syscall(SYS_exit, write(STDOUT_FILENO, "done\n", 5) != 5);
}
