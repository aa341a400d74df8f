/* Another library that stands in front of libc. If dlsym(RTLD_NEXT) searched from behind the agent
 * and not from behind this, it would find this very function. */
#include <dlfcn.h>
#include <unistd.h>

pid_t getppid(void)
{
    pid_t (*next)(void) = dlsym(RTLD_NEXT, "getppid");
    Dl_info holder;
    if (!dladdr(next, &holder) || holder.dli_saddr != next)
        _exit(1);
    static int depth;
    if (depth++)
        _exit(1);
    return -next();
}
