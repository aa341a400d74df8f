/* machine.h's keeping of the x87, vector and mask registers, for both widths of x86. */
#include "daemon/agent/timing/general_registers.h"

#include "daemon/agent/timing/machine.h"

#if defined __x86_64__ || defined __i386__

#include <cpuid.h>

/* x87, SSE, AVX, the three of AVX-512, and APX. Neither the agent nor libc uses AMX's tiles. */
#define WANTED_PARTS 0x800e7u
#define HEADER 512 /* its place in the area */
#define AREA_SIZE 2688

static unsigned parts; /* 0 without xsave */

bool bt_machine_start(void)
{
    unsigned size, offset, features, unused;
    __cpuid(1, size, offset, features, unused);
    if (!(features & bit_OSXSAVE))
        return unused & bit_FXSAVE;
    __asm__("xgetbv" : "=a"(parts), "=d"(unused) : "c"(0));
    parts &= WANTED_PARTS;
    for (unsigned part = 2; parts >> part; part++) {
        if (!(parts >> part & 1))
            continue;
        __cpuid_count(13, part, size, offset, features, unused);
        if (offset + size > AREA_SIZE)
            return false;
    }
    return true;
}

void bt_keeping_vectors(void (*work)(void *context), void *context)
{
    _Alignas(64) volatile uint32_t area[AREA_SIZE / 4];
    for (size_t i = HEADER / 4; i < (HEADER + 64) / 4; i++)
        area[i] = 0;
    if (parts)
        __asm__ volatile("xsave (%0)" : : "r"(area), "a"(parts), "d"(0) : "memory");
    else
        __asm__ volatile("fxsave (%0)" : : "r"(area) : "memory");
    /* The x87's stack may hold a result, or be in use for MMX. */
    if (sizeof(void *) == 4)
        __asm__ volatile("emms");
    work(context);
    if (parts)
        __asm__ volatile("xrstor (%0)" : : "r"(area), "a"(parts), "d"(0) : "memory");
    else
        __asm__ volatile("fxrstor (%0)" : : "r"(area) : "memory");
}

#endif

BT_END_GENERAL_REGISTERS
