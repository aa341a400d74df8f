/* Runs three functions that it has generated, for x86-64, and names two as JIT compilers do. It
 * writes /tmp/perf-PID.map, and prints that path. */
#include "tests/workloads/spin.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void)
{
    /* push %rbp; mov %rsp, %rbp; 1: dec %edi; jnz 1b; pop %rbp; ret */
    static const char loop[] = "\x55\x48\x89\xe5\xff\xcf\x75\xfc\x5d\xc3";
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    if (code == MAP_FAILED || !map)
        return 1;
    puts(path);
    static const char *const names[] = {"JS:*first script.js:1:2", "second", NULL};
    for (size_t i = 0; i < 3; i++, code += 64) {
        memcpy(code, loop, sizeof loop);
        if (names[i])
            fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof loop, names[i]);
        fflush(map);
        for (int64_t end = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) + 80000000;
             nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)
            ((void (*)(int))code)(1000000);
    }
    return fclose(map);
}
