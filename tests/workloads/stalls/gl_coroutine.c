/* Calls GL from the very top of a coroutine's stack, above which nothing can be read. */
#include "tests/workloads/scenario.h"

#include <sys/mman.h>
#include <ucontext.h>

#define STACK_SIZE (1 << 20)

void (*glXGetProcAddress(const char *name))(void);

int main(void)
{
    char *stack = mmap(NULL, 2 * STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(stack != MAP_FAILED && !mprotect(stack, STACK_SIZE, PROT_READ | PROT_WRITE));
    ucontext_t caller, coroutine;
    REQUIRE(!getcontext(&coroutine));
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, glXGetProcAddress("glFinish"), 0);
    REQUIRE(!swapcontext(&caller, &coroutine));
    puts("done");
    return 0;
}
