/* Preloaded, it tells of each shader that is compiled, as a graphics debugger would. */
#include <dlfcn.h>
#include <stdio.h>

void glCompileShader(unsigned shader);

void glCompileShader(unsigned shader)
{
    fputs("a shader was watched\n", stderr);
    __typeof__(glCompileShader) *next = dlsym(RTLD_NEXT, "glCompileShader");
    next(shader);
}
