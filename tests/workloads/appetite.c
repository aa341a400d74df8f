/* Touches 64 MiB of new memory in one function, writes 32 MiB, then works for a while.
 * With an argument, it ends by crashing. */
#include "tests/workloads/spin.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MEBIBYTE = 1 << 20,
    TOUCHED = 64 * MEBIBYTE
};

SEPARATE static void touch_pages(volatile char *memory)
{
    for (long offset = 0; offset < TOUCHED; offset += 4096)
        memory[offset] = 1;
}

SEPARATE static void last_work(void)
{
    SPIN_MICROSECONDS(400000);
}

int main(int argc, char **argv)
{
    (void)argv;
    char *memory = mmap(NULL, TOUCHED, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, TOUCHED, MADV_NOHUGEPAGE);
    touch_pages(memory);
    int nowhere = open("/dev/null", O_WRONLY);
    if (write(nowhere, memory, 32 * MEBIBYTE) < 0)
        return 1;
    last_work();
    if (argc > 1)
        raise(SIGSEGV);
    return 0;
}
