/* plugins TIMES LIBRARY...: loads, runs and unloads each in turn, so that all have one address.
 * With -DPLUGIN=NAME, it is such a library instead. */
#include "tests/workloads/scenario.h"
#include "tests/workloads/spin.h"

#include <dlfcn.h>

#ifdef PLUGIN

void PLUGIN(long microseconds);
void (*const entry)(long microseconds) = PLUGIN;

void PLUGIN(long microseconds)
{
    SPIN_MICROSECONDS(microseconds);
}

#else

int main(int argc, char **argv)
{
    long times = strtol(argv[1], NULL, 10);
    void *first = NULL;
    /* With UNSEEN set, by a way that no preloaded library can stand in. */
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    int (*unload)(void *) =
        getenv("UNSEEN") ? dlvsym(libc, "dlclose", "GLIBC_2.34") : (void *)dlclose;
    REQUIRE(unload);
    wait_for_test("ready");
    for (long i = 0; i < times * (argc - 2); i++) {
        void *library = dlopen(argv[2 + i % (argc - 2)], RTLD_NOW);
        void (*const *entry)(long) = library ? dlsym(library, "entry") : NULL;
        first = first ? first : (void *)entry;
        REQUIRE(entry && entry == first);
        (*entry)(200000 / times);
        REQUIRE(unload(library) == 0);
    }
    puts("done");
    return 0;
}

#endif
