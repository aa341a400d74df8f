#include "daemon/agent/timing/objects.h"

#include "daemon/agent/system/lines.h"
#include "daemon/agent/system/memory.h"
#include "daemon/agent/timing/calls.h"
#include "daemon/agent/timing/slots.h"

#include <sys/auxv.h>

static struct bt_timed_object objects[BT_MOST_TIMED_OBJECTS], agent;
static size_t places_used;
static unsigned long long loads, unloads;

struct listing {
    struct bt_timed_object **fresh;
    size_t count;
    bool has_begun;
    bool has_unloaded;
    bool is_alone;
    bool is_first;
    bool is_loading; /* the rest of the list came with a library that has not been started */
};

/* A hash of the name, the segments and the notes, which hold the build id. */
static uint64_t fingerprint_of(const struct dl_phdr_info *info)
{
    uint64_t hash = bt_symbol_hash(info->dlpi_name);
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        const uint8_t *bytes = (const uint8_t *)(info->dlpi_addr + segment->p_vaddr);
        hash = hash * 31 + segment->p_vaddr + ((uint64_t)segment->p_memsz << 32);
        if (segment->p_type == PT_NOTE && bt_object_segment(info, PT_LOAD, (uintptr_t)bytes)) {
            for (size_t at = 0; at < segment->p_filesz; at++)
                hash = hash * 31 + bytes[at];
        }
    }
    return hash;
}

static struct bt_timed_object describe(const struct dl_phdr_info *info)
{
    struct bt_timed_object object = {*info, UINTPTR_MAX, 0, fingerprint_of(info),
                                     .is_present = true};
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t low = info->dlpi_addr + segment->p_vaddr, high = low + segment->p_memsz;
        if (segment->p_type == PT_LOAD) {
            object.low = low < object.low ? low : object.low;
            object.high = high > object.high ? high : object.high;
        }
    }
    return object;
}

static bool is_same(const struct bt_timed_object *object, const struct dl_phdr_info *info,
                    bool has_unloaded)
{
    if (object->info.dlpi_phdr != info->dlpi_phdr || object->info.dlpi_addr != info->dlpi_addr)
        return false;
    if (!has_unloaded || object->is_first)
        return true;
    if (object->fingerprint != fingerprint_of(info))
        return false;
    return object->patched_byte ? *object->patched_byte != object->original_byte
                                : !object->changed_slot || bt_is_slot_stub(*object->changed_slot);
}

static void note_announcement(void *is_announced, const struct dl_phdr_info *object,
                              const struct bt_import *import)
{
    (void)object;
    if (bt_is_same_text(import->name, "__gmon_start__"))
        *(bool *)is_announced = bt_object_holds(&agent, *(const uintptr_t *)import->slot) ||
                                import->is_call_slot || *(bool *)is_announced;
}

static void add(struct listing *listing, struct bt_timed_object object)
{
    size_t place = 0;
    while (place < places_used && objects[place].info.dlpi_phdr)
        place++;
    if (place == BT_MOST_TIMED_OBJECTS) {
        bt_detours->unasked_binaries++;
        return;
    }
    /* Had its start-up code run, that would have brought the agent here before. */
    if (!listing->is_first && !listing->is_loading)
        bt_imports_visit(&object.info, note_announcement, &listing->is_loading);
    object.is_first = listing->is_first;
    object.may_be_running = !listing->is_alone && !listing->is_loading;
    objects[place] = object;
    places_used += place == places_used;
    listing->fresh[listing->count++] = &objects[place];
}

static int take_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct listing *listing = context;
    if (!listing->has_begun) {
        if (info->dlpi_adds == loads)
            return 1;
        listing->has_begun = true;
        listing->has_unloaded = info->dlpi_subs != unloads;
        listing->is_first = !loads;
        loads = info->dlpi_adds;
        unloads = info->dlpi_subs;
        for (size_t i = 0; i < places_used; i++)
            objects[i].is_present = false;
    }
    for (size_t i = 0; i < places_used; i++) {
        if (!objects[i].is_present && is_same(&objects[i], info, listing->has_unloaded)) {
            objects[i].is_present = true;
            return 0;
        }
    }
    struct bt_timed_object object = describe(info);
    if (bt_object_holds(&object, (uintptr_t)take_object))
        agent = object;
    else if (!bt_object_holds(&object, getauxval(AT_SYSINFO_EHDR)) &&
             !bt_object_holds(&object, getauxval(AT_BASE)))
        add(listing, object);
    return 0;
}

size_t bt_objects_find_new(bool is_alone, struct bt_timed_object **fresh)
{
    struct listing listing = {.is_alone = is_alone, .fresh = fresh};
    dl_iterate_phdr(take_object, &listing);
    for (struct bt_timed_object *object = objects; object < objects + places_used; object++) {
        if (object->is_present || !object->info.dlpi_phdr)
            continue;
        if (object->stubs)
            bt_unmap_memory(object->stubs, object->stubs_size);
        bt_slots_forget(object);
        *object = (struct bt_timed_object){0};
    }
    return listing.count;
}

const struct bt_timed_object *bt_object_at(uintptr_t address)
{
    for (size_t i = 0; i < places_used; i++) {
        if (bt_object_holds(&objects[i], address))
            return &objects[i];
    }
    return NULL;
}

const struct bt_timed_object *bt_agent_object(void)
{
    return &agent;
}
