/* Loads a library privately, as an engine does its renderer, and calls its `main`. */
#include "tests/workloads/scenario.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
    REQUIRE(argc == 2 && !dlsym(RTLD_DEFAULT, "glFinish") && dlerror());
    void *library = dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL);
    REQUIRE(library && !dlerror());
    int (*run)(void) = dlsym(library, "main");
    REQUIRE(run);
    return run();
}
