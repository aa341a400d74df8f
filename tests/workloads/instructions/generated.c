/* generated map|bare: runs a loop of generated code that has a secret before it, within it and
 * after it. It waits for its standard input to end before it exits. With `map`, it names the code
 * in /tmp/perf-PID.map, and prints that path. For x86, of either width. */
#include "tests/workloads/spin.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SECRET "hunter22"

/* `mov $1000000, %ecx; jmp 1f; SECRET; 1: dec %ecx; jnz 1b; ret`. The 32-bit `dec` would be a
 * prefix to a 64-bit decoder. */
static const char bytes[] = SECRET "\xb9\x40\x42\x0f\x00\xeb\x08" SECRET
#ifdef __i386__
                                   "\x49\x90"
#else
                                   "\xff\xc9"
#endif
                                   "\x75\xfc\xc3" SECRET;

int main(int argc, char **argv)
{
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return 1;
    char *code = (char *)memcpy(page, bytes, sizeof bytes) + strlen(SECRET);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = strcmp(argv[argc - 1], "map") == 0 ? fopen(path, "w") : NULL;
    if (map) {
        fprintf(map, "%lx %zx count_down\n", (unsigned long)code, sizeof bytes - strlen(SECRET));
        fclose(map);
        puts(path);
    }
    for (int64_t end = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) + 100000000;
         nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)
        ((void (*)(void))code)();
    puts("done");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
