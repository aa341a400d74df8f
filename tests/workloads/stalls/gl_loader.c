/* A library that links to GL, and has variables of the names of its calls, as some loaders do. */
#include "tests/workloads/scenario.h"

#include <dlfcn.h>

void *glXGetProcAddress(const char *name);

void (*glFinish)(void);
void (*glReadPixels)(void);

int main(void)
{
    Dl_info self;
    REQUIRE(dladdr(&glFinish, &self));
    void (**variable)(void) = dlsym(dlopen(self.dli_fname, RTLD_LAZY), "glFinish");
    REQUIRE(variable == &glFinish && !glReadPixels);
    *variable = glXGetProcAddress("glFinish");
    glFinish();
    puts("done");
    return 0;
}
