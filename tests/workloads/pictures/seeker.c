/* Looks for functions of libraries that it was not linked with, in every way, and prints what it
 * finds. With an argument it then loads that plugin privately, and has it show its pictures. */
#include <dlfcn.h>
#include <stdio.h>

extern int XPutImage(void) __attribute__((weak));
extern int SDL_Flip(void) __attribute__((weak));

int main(int count, char **arguments)
{
    void *handles[] = {RTLD_DEFAULT, RTLD_NEXT, dlopen(NULL, RTLD_LAZY)};
    printf("weak %d %d\n", XPutImage != NULL, SDL_Flip != NULL);
    for (size_t i = 0; i < sizeof handles / sizeof *handles; i++) {
        void *found = dlsym(handles[i], "SDL_RenderPresent");
        printf("found %d, error %d\n", found != NULL, dlerror() != NULL);
    }
    if (count < 2)
        return 0;
    int (*show)(const char *) = dlsym(dlopen(arguments[1], RTLD_LAZY | RTLD_LOCAL), "show");
    return show("plain") || dlsym(RTLD_DEFAULT, "XPutImage");
}
