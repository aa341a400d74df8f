/* jit_reuse map|jitdump|at-exit|fork: runs generated code as `menu` for 0.3 s of CPU time, and then
 * as `level` for 0.15 s, at one address. With `at-exit` they have an address each, and the map is
 * written a while later. With `fork`, one child runs half of `menu`, and another has `level` in a
 * map of its own. Prints the paths of the files. For x86-64. */
#include "tests/workloads/spin.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* push %rbp; mov %rsp, %rbp; 1: dec %edi; jnz 1b; pop %rbp; ret */
static const char loop[] = "\x55\x48\x89\xe5\xff\xcf\x75\xfc\x5d\xc3";
static const char *const names[] = {"menu", "level"};

static void write_record(FILE *dump, const char *code, uint64_t index)
{
    uint64_t name_size = strlen(names[index]) + 1, address = (uintptr_t)code;
    uint64_t words[] = {(56 + name_size + sizeof loop) << 32,
                        (uint64_t)nanoseconds_on(CLOCK_MONOTONIC),
                        0,
                        address,
                        address,
                        sizeof loop,
                        index};
    fwrite(words, sizeof words, 1, dump);
    fwrite(names[index], name_size, 1, dump);
    fwrite(loop, sizeof loop, 1, dump);
}

static void write_line(FILE *map, const char *code, size_t index)
{
    fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof loop, names[index]);
    fflush(map);
}

static void run(const char *code, int64_t nanoseconds)
{
    for (int64_t end = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) + nanoseconds;
         nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)
        ((void (*)(int))code)(1000000);
}

static FILE *open_file(int is_dump)
{
    char path[64];
    snprintf(path, sizeof path, is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    puts(path);
    fflush(stdout);
    return fopen(path, "w+");
}

static int run_in_children(FILE *map, char *code)
{
    write_line(map, memcpy(code, loop, sizeof loop), 0);
    run(code, 150000000);
    for (int has_map = 0; has_map < 2; has_map++) {
        if (fork() == 0) {
            if (has_map)
                write_line(open_file(0), code, 1);
            run(code, 150000000);
            _exit(0);
        }
        wait(NULL);
    }
    return fclose(map);
}

int main(int argc, char **argv)
{
    int is_dump = !strcmp(argv[argc - 1], "jitdump"), is_late = !strcmp(argv[argc - 1], "at-exit");
    FILE *file = open_file(is_dump);
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED || !file)
        return 1;
    if (!strcmp(argv[argc - 1], "fork"))
        return run_in_children(file, code);
    if (is_dump) {
        fwrite((uint64_t[]){0x14a695444, 40 | (uint64_t)EM_X86_64 << 32, 0, 0, 0}, 40, 1, file);
        if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) == MAP_FAILED)
            return 1;
    }
    for (size_t i = 0; i < 2; i++) {
        char *place = memcpy(code + 64 * i * (size_t)is_late, loop, sizeof loop);
        if (is_dump)
            write_record(file, place, i);
        else if (!is_late)
            write_line(file, place, i);
        if (i == 0)
            fflush(file); /* the second record stays in the buffer, as V8's do */
        run(place, 300000000 >> i);
    }
    if (is_late || is_dump)
        sleep(1); /* the first chunk has gone to the writer */
    if (is_late) {
        write_line(file, code, 0);
        write_line(file, code + 64, 1);
    }
    return fclose(file);
}
