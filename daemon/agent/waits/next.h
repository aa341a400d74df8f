/* For the hooks of this folder: the function that one stands in front of. Each is found as the
 * agent is loaded, unless an allocator or a constructor needs it before. */
#pragma once

#include "daemon/agent/agent.h"
#include "daemon/agent/lookup.h"

#define NEXT_BY(find, name)                                                                        \
    static _Atomic(__typeof__(name) *) next_##name;                                                \
    __attribute__((constructor, noinline)) static void find_##name(void)                           \
    {                                                                                              \
        next_##name = find(#name);                                                                 \
    }
#define NEXT(name) (BT_UNLIKELY(!next_##name) ? find_##name() : (void)0, next_##name)

/* For a function that older systems lack. With glibc's versions alone, and none as its default, the
 * hook stays hidden from a program that looks whether the function is there. */
#define HOOK_VERSION(name, version) __asm__(".symver " #name ", " #name "@" version);
#define HOOK_LAST_VERSION(name, version)                                                           \
    __asm__(".symver " #name ", " #name "@" version ", remove");
