/* loader PLUGIN: loads it, prints "ready", and after a line of input runs it for a moment. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *plugin = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!plugin)
        return 1;
    void (*run)(int) = (void (*)(int))dlsym(plugin, "plugin_run");
    for (puts("ready"), fflush(stdout); getchar() == '\n'; puts("done"), fflush(stdout))
        run(200);
    return 0;
}
