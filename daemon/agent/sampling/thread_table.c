#include "daemon/agent/sampling/thread_table.h"

#include "daemon/agent/system/calls.h"
#include "daemon/agent/system/memory.h"

#define MOST_THREADS 4096
#define MOST_BARE_ENTRIES 1024
/* A sample needs some 15 KiB at most, nearly all for the kernel's frame. The rest is for handlers
 * that cannot be moved to the program's stack. It costs nothing until it is used. */
#define STACK_SIZE (128 * 1024 - sizeof(struct bt_sampled_thread))

static _Atomic(struct bt_sampled_thread *) threads[MOST_THREADS];
static atomic_uint count;
static struct bt_sampled_thread *bare_entries;

struct bt_sampled_thread *bt_thread_by_index(uint32_t index)
{
    return index < MOST_THREADS ? threads[index] : NULL;
}

static struct bt_sampled_thread *make_thread(void)
{
    size_t guard = bt_page_size(), size = guard + STACK_SIZE + sizeof(struct bt_sampled_thread);
    char *memory = count < MOST_THREADS ? bt_map_memory(size, -1, BT_CHILD_KEEPS) : NULL;
    if (!memory)
        return NULL;
    bt_call(BT_CALL_PROTECT_GUARD, (long)memory, (long)guard);
    struct bt_sampled_thread *thread = (void *)(memory + guard + STACK_SIZE);
    thread->self = thread;
    thread->is_taken = true;
    for (thread->index = count; thread->index < MOST_THREADS; thread->index++) {
        struct bt_sampled_thread *none = NULL;
        if (atomic_compare_exchange_strong(&threads[thread->index], &none, thread)) {
            count++;
            return thread;
        }
    }
    bt_unmap_memory(memory, size);
    return NULL;
}

bool bt_threads_use_bare_entries(void)
{
    return !count && !bare_entries &&
           (bare_entries =
                bt_map_memory(MOST_BARE_ENTRIES * sizeof *bare_entries, -1, BT_CHILD_KEEPS));
}

static struct bt_sampled_thread *take_bare_entry(void)
{
    for (uint32_t i = 0; i < MOST_BARE_ENTRIES; i++) {
        struct bt_sampled_thread *entry = &bare_entries[i];
        if (!entry->is_taken && !atomic_exchange(&entry->is_taken, true)) {
            threads[i] = entry;
            return entry;
        }
    }
    return NULL;
}

struct bt_sampled_thread *bt_thread_take(void)
{
    if (bare_entries)
        return take_bare_entry();
    struct bt_sampled_thread *thread;
    for (uint32_t i = 0; (thread = bt_thread_by_index(i)); i++) {
        if (!thread->is_taken && !atomic_exchange(&thread->is_taken, true))
            return thread;
    }
    return make_thread();
}

void bt_thread_give_back(struct bt_sampled_thread *thread)
{
    thread->has_timer = thread->is_armed = thread->blocks_signal = false;
    thread->stack_low = thread->stack_high = 0;
    thread->program_stack.ss_size = 0;
    thread->is_taken = false;
}

stack_t bt_thread_signal_stack(const struct bt_sampled_thread *thread)
{
    return (stack_t){.ss_sp = (char *)thread - STACK_SIZE, .ss_size = STACK_SIZE};
}

/* No program picks this very size, so what lies above another stack is never read. */
struct bt_sampled_thread *bt_thread_by_stack(const stack_t *stack)
{
    if (stack->ss_size != STACK_SIZE)
        return NULL;
    struct bt_sampled_thread *thread = (void *)((char *)stack->ss_sp + STACK_SIZE);
    return thread->self == thread ? thread : NULL;
}

void bt_threads_avoid(uintptr_t start, size_t size)
{
    struct bt_sampled_thread *thread;
    for (uint32_t i = 0; (thread = bt_thread_by_index(i)); i++) {
        uintptr_t end = (start + size + bt_page_size() - 1) & ~(bt_page_size() - 1);
        if (start < thread->stack_high && end > thread->stack_low)
            thread->stack_low = end;
    }
}
