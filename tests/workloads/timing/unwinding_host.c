/* A C program that calls a function, and then has errors pass through timed calls: those of the
 * plugin that it is given, or WITH_LUAJIT those of that script. */
#include "tests/workloads/spin.h"

#include <dlfcn.h>

#ifdef WITH_LUAJIT
void *luaL_newstate(void);
void luaL_openlibs(void *state);
int luaL_loadstring(void *state, const char *script);
int lua_pcall(void *state, int arguments, int results, int handler);
#endif

SEPARATE void timed_call(int (*function)(void))
{
    static volatile int sum;
    sum = sum + (function ? function() : 1);
}

int main(int count, char **arguments)
{
    timed_call(0);
#ifdef WITH_LUAJIT
    void *state = luaL_newstate();
    luaL_openlibs(state);
    return luaL_loadstring(state, arguments[count - 1]) || lua_pcall(state, 0, 0, 0);
#else
    int (*run)(void) = (int (*)(void))dlsym(dlopen(arguments[count - 1], RTLD_NOW), "main");
    int result = run();
    timed_call(0);
    return result;
#endif
}
