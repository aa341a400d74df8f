#include "daemon/agent/timing/patches.h"

#include "daemon/agent/system/calls.h"
#include "daemon/agent/system/memory.h"
#include "daemon/agent/timing/calls.h"

#include <signal.h>
#include <sys/mman.h>

#if BT_HAS_PATCHES

#define PLACES_TRIED 512
#define LOWEST_MAPPING 65536

struct stub {
    _Alignas(16) uint8_t entry[BT_STUB_MOVED_CODE];
    uint8_t moved[BT_MOST_MOVED_BYTES];
    struct bt_timed timed;
};

_Static_assert(sizeof(struct stub) == BT_STUB_SIZE, "the unwinder counts on it");

/* A function's stub has its index. Until it is patched, BT_PATCH_DONE means that it still may be.
 */
struct patching {
    struct bt_timed_object *object;
    struct bt_answered_function *functions, *end;
    struct stub *stubs;
};

static struct bt_answered_function *next_pending(const struct patching *patching,
                                                 struct bt_answered_function *from)
{
    while (from < patching->end && from->outcome != BT_PATCH_DONE)
        from++;
    return from < patching->end ? from : NULL;
}

#define FOR_EACH_PENDING(patching)                                                                 \
    for (struct bt_answered_function *function = next_pending(patching, (patching)->functions);    \
         function; function = next_pending(patching, function + 1))

static struct stub *stub_of(const struct patching *patching,
                            const struct bt_answered_function *function)
{
    return &patching->stubs[function - patching->functions];
}

static uint8_t *place_of(const struct patching *patching,
                         const struct bt_answered_function *function)
{
    return (uint8_t *)(patching->object->info.dlpi_addr + function->patch.address);
}

static const ElfW(Phdr) * segment_of(const struct patching *patching, const uint8_t *place)
{
    return bt_object_segment(&patching->object->info, PT_LOAD, (uintptr_t)place);
}

static enum bt_patch_outcome check(const struct patching *patching,
                                   const struct bt_answered_function *function)
{
    const struct bt_patch *patch = &function->patch;
    const uint8_t *place = place_of(patching, function);
    const ElfW(Phdr) *segment = segment_of(patching, place);
    if (patching->object->may_be_running)
        return BT_PATCH_MAY_BE_RUNNING;
    if (!segment || (~segment->p_flags & (PF_R | PF_X)) || !patch->size ||
        patch->size > sizeof patch->original ||
        segment_of(patching, place + patch->size - 1) != segment ||
        memcmp(place, patch->original, patch->size) != 0)
        return BT_PATCH_CODE_DIFFERS;
    return BT_PATCH_DONE;
}

static void fail_all(const struct patching *patching, enum bt_patch_outcome outcome)
{
    FOR_EACH_PENDING(patching)
        function->outcome = (uint8_t)outcome;
}

/* ---- Stubs ---- */

/* Below the object if possible; else as far above as may be, where its heap is last to come. */
static void *map_near(const struct bt_timed_object *object, size_t size)
{
    uintptr_t page = bt_page_size(), step = BT_STUB_REACH / PLACES_TRIED;
    uintptr_t low = object->low & -page, extent = object->high - low + size + 2 * page;
    uintptr_t leeway = extent < BT_STUB_REACH ? (BT_STUB_REACH - extent) & -page : 0;
    void *memory = NULL;
    for (uintptr_t gap = 0; !memory && gap < leeway && gap + size + LOWEST_MAPPING < low;
         gap += step)
        memory = bt_map_memory_at((low - gap - size) & -page, size);
    for (uintptr_t gap = leeway; !memory && gap >= step; gap -= step)
        memory = bt_map_memory_at((object->high & -page) + gap, size);
    return memory;
}

static void write_stubs(const struct patching *patching)
{
    uintptr_t bias = patching->object->info.dlpi_addr;
    FOR_EACH_PENDING(patching) {
        struct stub *stub = stub_of(patching, function);
        uint8_t jump[BT_MOST_OVERWRITTEN_BYTES];
        stub->timed =
            (struct bt_timed){(uintptr_t)stub->moved, function->number, .roles = function->roles};
        bt_machine_write_entry(stub->entry, &stub->timed);
        if (!bt_patch_write_moved(&function->patch, bias, (uintptr_t)stub->moved, stub->moved) ||
            !bt_patch_write_jump(&function->patch, bias, (uintptr_t)stub, jump))
            function->outcome = BT_PATCH_NO_ROOM;
    }
}

static void tell_unwinder(const struct patching *patching)
{
    uint32_t count = (uint32_t)(patching->end - patching->functions);
    uint32_t first = atomic_fetch_add(&bt_detours->stub_count, count);
    FOR_EACH_PENDING(patching)
        bt_detours->patched[(first + (size_t)(function - patching->functions)) % BT_MOST_STUBS] =
            (uintptr_t)place_of(patching, function) | (uint64_t)function->patch.size
                                                          << BT_PATCHED_SIZE_SHIFT;
    struct bt_stub_block *block =
        &bt_detours->blocks[bt_detours->block_count++ % BT_MOST_STUB_BLOCKS];
    block->count = count;
    block->first = first;
    block->start = (uintptr_t)patching->stubs;
}

/* What the agent calls for its own ends is neither counted nor able to recur. What it calls for the
 * program, it has from dlsym, and that stays timed. */
static void bypass_timing(void *context, const struct dl_phdr_info *agent,
                          const struct bt_import *import)
{
    const struct patching *patching = context;
    uintptr_t target = *(const uintptr_t *)import->slot;
    if (!bt_object_holds(patching->object, target))
        return;
    FOR_EACH_PENDING(patching) {
        const struct bt_timed *timed = &stub_of(patching, function)->timed;
        if (patching->object->info.dlpi_addr + function->address == target &&
            !bt_object_write(agent, import->slot, timed->resume))
            function->outcome = BT_PATCH_FORBIDDEN;
    }
}

/* ---- Jumps ---- */

/* The code stays executable throughout: a policy may let it lose that, and refuse to give it back.
 */
static bool protect(const struct patching *patching, const ElfW(Phdr) * segment, int more_access)
{
    uintptr_t start = patching->object->info.dlpi_addr + segment->p_vaddr;
    uintptr_t page = start & -bt_page_size();
    return bt_call(BT_CALL_PROTECT, (long)page, (long)(start + segment->p_memsz - page),
                   bt_segment_access(segment) | more_access) == 0;
}

/* Byte by byte, since the function may be memcpy. */
static void write_jump(const struct patching *patching, const struct bt_answered_function *function)
{
    struct bt_timed_object *object = patching->object;
    uint8_t jump[BT_MOST_OVERWRITTEN_BYTES], *place = place_of(patching, function);
    if (!bt_patch_write_jump(&function->patch, object->info.dlpi_addr,
                             (uintptr_t)stub_of(patching, function), jump))
        return;
    for (size_t i = 0; i < function->patch.size; i++) {
        if (!object->patched_byte && place[i] != jump[i]) {
            object->patched_byte = &place[i];
            object->original_byte = place[i];
        }
        ((volatile uint8_t *)place)[i] = jump[i];
    }
    __builtin___clear_cache((char *)place, (char *)place + function->patch.size);
}

static void write_jumps(const struct patching *patching)
{
    const ElfW(Phdr) *open = NULL;
    uint64_t all = UINT64_MAX, mask = 0;
    bool is_masked = bt_call(BT_CALL_SIGNAL_MASK, SIG_SETMASK, (long)&all, (long)&mask) == 0;
    FOR_EACH_PENDING(patching) {
        const ElfW(Phdr) *segment = segment_of(patching, place_of(patching, function));
        if (segment != open) {
            if (open)
                protect(patching, open, 0);
            open = protect(patching, segment, PROT_WRITE) ? segment : NULL;
        }
        if (open)
            write_jump(patching, function);
        else
            function->outcome = BT_PATCH_FORBIDDEN;
    }
    if (open)
        protect(patching, open, 0);
    if (is_masked)
        bt_call(BT_CALL_SIGNAL_MASK, SIG_SETMASK, (long)&mask, 0);
}

void bt_patches_apply(struct bt_timed_object *object, struct bt_answered_function *functions,
                      size_t count)
{
    struct patching patching = {object, functions, functions + count, NULL};
    bool has_any = false;
    for (size_t i = 0; i < count; i++) {
        if (functions[i].has_patch)
            functions[i].outcome = (uint8_t)check(&patching, &functions[i]);
        has_any |= functions[i].outcome == BT_PATCH_DONE;
    }
    size_t size = count * sizeof *patching.stubs;
    if (!has_any || !(patching.stubs = map_near(object, size))) {
        bool is_forbidden = bt_calls_forbidden() & BT_CALL_BIT(BT_CALL_MAP_AT);
        fail_all(&patching, is_forbidden ? BT_PATCH_FORBIDDEN : BT_PATCH_NO_ROOM);
        return;
    }
    write_stubs(&patching);
    __builtin___clear_cache((char *)patching.stubs, (char *)patching.stubs + size);
    if (bt_call(BT_CALL_PROTECT, (long)patching.stubs, (long)size, PROT_READ | PROT_EXEC) != 0) {
        fail_all(&patching, BT_PATCH_FORBIDDEN);
        bt_unmap_memory(patching.stubs, size);
        return;
    }
    object->stubs = patching.stubs;
    object->stubs_size = size;
    tell_unwinder(&patching);
    bt_imports_visit(&bt_agent_object()->info, bypass_timing, &patching);
    write_jumps(&patching);
}

#else

void bt_patches_apply(struct bt_timed_object *object, struct bt_answered_function *functions,
                      size_t count)
{
    (void)object, (void)functions, (void)count;
}

#endif
