#include "tests/unit/unwind/awkward_code.h"

#include "tests/workloads/spin.h"

#include <alloca.h>
#include <stdlib.h>
#include <string.h>

#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

static volatile size_t unknown_size = 200;

SEPARATE static void leaf(void)
{
    KEEP(0);
}

/* Leaves a chain of frames that once led to the entry point. */
SEPARATE static void litter(int depth)
{
    if (depth > 0)
        litter(depth - 1);
    else
        leaf();
    KEEP(depth);
}

SEPARATE static void with_alloca(void)
{
    char *room = alloca(unknown_size);
    KEEP(room);
    leaf();
    KEEP(room);
}

/* GCC finds such a frame through a pointer that it has saved in it. */
SEPARATE static void realigned_with_alloca(void)
{
    _Alignas(64) char aligned[64];
    char *room = alloca(unknown_size);
    KEEP(aligned);
    KEEP(room);
    leaf();
    KEEP(room);
}

void run_compiled_code(void)
{
    litter(8);
    with_alloca();
    litter(8);
    realigned_with_alloca();
    KEEP(0);
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

void run_library_calls(void)
{
    int numbers[] = {3, 1, 2};
    qsort(numbers, 3, sizeof *numbers, compare);
    KEEP(strverscmp("a10", unknown_size ? "a9" : ""));
    KEEP(nanoseconds_on(CLOCK_MONOTONIC_COARSE));
}

void frameless(void), with_big_frame(void), with_frame_pointer(void), calling_back(void (*)(void));

__asm__(".text\n"
        "frameless: mov $3, %eax\n"
        "1: .fill 20, 1, 0x90\n dec %eax\n jnz 1b\n ret\n"
        /* As in a codec, rbp holds data. */
        "with_big_frame: push %rbp\n push %rbx\n sub $0x108, %rsp\n lea 16(%rsp), %rbp\n"
        ".fill 20, 1, 0x90\n add $0x108, %rsp\n pop %rbx\n pop %rbp\n ret\n"
        "with_frame_pointer: push %rbp\n mov %rsp, %rbp\n sub $0x100, %rsp\n"
        ".fill 20, 1, 0x90\n leave\n ret\n"
        "calling_back: push %rbp\n sub $0x60, %rsp\n xor %ebp, %ebp\n call *%rdi\n"
        "add $0x60, %rsp\n pop %rbp\n ret\n");

SEPARATE static void through_pointer(void (*function)(void))
{
    char *room = alloca(unknown_size);
    KEEP(room);
    litter(8);
    function();
    KEEP(room);
}

void run_assembly(void)
{
    litter(8);
    frameless();
    litter(8);
    with_big_frame();
    litter(8);
    with_frame_pointer();
    litter(8);
    calling_back(leaf);
    through_pointer(frameless);
    through_pointer(with_big_frame);
    through_pointer(with_frame_pointer);
    KEEP(0);
}

static void (*generated)(void (*)(void));

void write_generated_code(void *place)
{
    /* push %rbp; mov %rsp, %rbp; sub $64, %rsp; nop; call *%rdi; leave; ret */
    static const char code[] = "\x55\x48\x89\xe5\x48\x83\xec\x40\x90\xff\xd7\xc9\xc3";
    memcpy(place, code, sizeof code);
    generated = (void (*)(void (*)(void)))place;
}

/* Like a JIT's runtime, these call the generated code by way of a jump. */
void dispatch(void (*)(void), void (*)(void (*)(void))),
    runtime(void (*)(void), void (*)(void (*)(void)));

__asm__(".text\n"
        "dispatch: jmp *%rsi\n"
        "runtime: push %rbp\n mov %rsp, %rbp\n call dispatch\n pop %rbp\n ret\n");

void run_generated_code(void)
{
    litter(8);
    generated(with_alloca);
    dispatch(leaf, generated);
    runtime(leaf, generated);
    KEEP(0);
}
