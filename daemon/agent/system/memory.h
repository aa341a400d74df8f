/* The agent's own mappings, and keeping them out of the program's way. They are never locked, take
 * little of a limited address space, and are out of reach of the program's munmap and mprotect. All
 * but bt_memory_start is async-signal-safe. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a forked child has of a mapping, also one that came from a bare clone(). */
enum bt_inheritance {
    BT_CHILD_KEEPS,
    BT_CHILD_FINDS_ZEROS, /* private mappings only */
    BT_CHILD_HAS_NONE,
};

void bt_memory_start(void);
size_t bt_page_size(void);

/* The most that one more mapping may take. */
size_t bt_memory_room(void);

/* A shared mapping of a file, or with -1 a private one of zeros. NULL on failure. */
void *bt_map_memory(size_t size, long fd, enum bt_inheritance inheritance);
/* A private one at just that address, which a child keeps. NULL when something is there. */
void *bt_map_memory_at(uintptr_t address, size_t size);
void bt_unmap_memory(void *memory, size_t size);

/* Sets a flag in memory that a child finds zeroed: in the first process, and in each child. From
 * the flag, a child that ran no fork handler learns that some mappings are gone. */
void bt_memory_claim(atomic_bool *is_own);

/* Calls `act` for each part of a range that is not the agent's, until one gives other than 0, which
 * is then the result. Without the agent, nothing would be mapped in the other parts. */
typedef long bt_range_action(uintptr_t start, size_t size, void *context);
long bt_around_own_memory(uintptr_t start, size_t size, bt_range_action *act, void *context);
bool bt_touches_own_memory(uintptr_t start, size_t size);

/* In place of the program's mlockall. The result is as the kernel's. */
long bt_lock_program_memory(long flags);

/* The soft limit on a resource, or `otherwise` when it cannot be asked for. */
uint64_t bt_limit_of(long resource, uint64_t otherwise);
