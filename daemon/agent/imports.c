#include "daemon/agent/imports.h"

#include "daemon/agent/system/calls.h"
#include "daemon/agent/system/lines.h"
#include "daemon/agent/system/memory.h"
#include "daemon/agent/system/sandbox.h"

#include <sys/mman.h>

#if __ELF_NATIVE_CLASS == 64
#define SYMBOL_OF ELF64_R_SYM
#define TYPE_OF ELF64_R_TYPE
#else
#define SYMBOL_OF ELF32_R_SYM
#define TYPE_OF ELF32_R_TYPE
#endif

#if defined __aarch64__
#define CALL_SLOT R_AARCH64_JUMP_SLOT
#define ADDRESS_SLOT R_AARCH64_GLOB_DAT
#elif defined __arm__
#define CALL_SLOT R_ARM_JUMP_SLOT
#define ADDRESS_SLOT R_ARM_GLOB_DAT
#elif defined __x86_64__ || defined __i386__ /* whose numbers are the same */
#define CALL_SLOT R_X86_64_JUMP_SLOT
#define ADDRESS_SLOT R_X86_64_GLOB_DAT
#else
#define CALL_SLOT UINT32_MAX
#define ADDRESS_SLOT (UINT32_MAX - 1)
#endif

static uintptr_t dynamic_value(const ElfW(Dyn) * entry, long tag)
{
    while (entry && entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry && entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The dynamic linker adds the base to these, unless their section is read-only. */
static const char *dynamic_address(const ElfW(Dyn) * dynamic, long tag, uintptr_t base)
{
    uintptr_t address = dynamic_value(dynamic, tag);
    return (const char *)(address < base ? address + base : address);
}

const ElfW(Phdr) *
    bt_object_segment(const struct dl_phdr_info *object, uint32_t type, uintptr_t address)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == type &&
            (!address || address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz))
            return segment;
    }
    return NULL;
}

int bt_segment_access(const ElfW(Phdr) * segment)
{
    return (segment->p_flags & PF_R ? PROT_READ : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
           (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

bool bt_object_write(const struct dl_phdr_info *object, uintptr_t address, uintptr_t word)
{
    const ElfW(Phdr) *segment = bt_object_segment(object, PT_LOAD, address);
    if (!segment)
        return false;
    long size = (long)bt_page_size(), page = (long)address & -size;
    int access = bt_segment_access(segment);
    /* The dynamic linker protects the pages whose ends lie within this segment. */
    if (bt_object_segment(object, PT_GNU_RELRO, (uintptr_t)(page + size - 1)))
        access = PROT_READ;
    bool is_protected = !(access & PROT_WRITE);
    /* A library's start-up code may come here before the agent has started. */
    bt_sandbox_inherit();
    if (is_protected && bt_call(BT_CALL_PROTECT, page, size, access | PROT_WRITE) != 0)
        return false;
    atomic_store((_Atomic uintptr_t *)address, word);
    if (is_protected)
        bt_call(BT_CALL_PROTECT, page, size, access);
    return true;
}

void bt_imports_visit(const struct dl_phdr_info *object, bt_import_visitor *visit, void *context)
{
    static const struct {
        long table, size;
    } tables[] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}, {DT_REL, DT_RELSZ}};
    const ElfW(Phdr) *segment = bt_object_segment(object, PT_DYNAMIC, 0);
    uintptr_t base = object->dlpi_addr;
    const ElfW(Dyn) *dynamic = segment ? (const void *)(base + segment->p_vaddr) : NULL;
    const ElfW(Sym) *symbols = (const void *)dynamic_address(dynamic, DT_SYMTAB, base);
    const char *names = dynamic_address(dynamic, DT_STRTAB, base);
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        bool is_call_slot = tables[i].table == DT_JMPREL;
        long form = is_call_slot ? (long)dynamic_value(dynamic, DT_PLTREL) : tables[i].table;
        size_t step = form == DT_RELA ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
        const char *relocations = dynamic_address(dynamic, tables[i].table, base);
        for (size_t at = 0, end = dynamic_value(dynamic, tables[i].size); at < end; at += step) {
            const ElfW(Rel) *relocation = (const void *)(relocations + at);
            if (TYPE_OF(relocation->r_info) != (is_call_slot ? CALL_SLOT : ADDRESS_SLOT))
                continue;
            const ElfW(Sym) *symbol = &symbols[SYMBOL_OF(relocation->r_info)];
            if (ELF32_ST_TYPE(symbol->st_info) != STT_OBJECT)
                visit(context, object,
                      &(struct bt_import){names + symbol->st_name, base + relocation->r_offset,
                                          relocation, is_call_slot, symbol});
        }
    }
}

bool bt_object_needs(const struct dl_phdr_info *object, const char *library)
{
    const ElfW(Phdr) *segment = bt_object_segment(object, PT_DYNAMIC, 0);
    const ElfW(Dyn) *entry = segment ? (const void *)(object->dlpi_addr + segment->p_vaddr) : NULL;
    const char *names = dynamic_address(entry, DT_STRTAB, object->dlpi_addr);
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_NEEDED && bt_is_same_text(names + entry->d_un.d_val, library))
            return true;
    }
    return false;
}

struct object_search {
    uintptr_t address;
    struct dl_phdr_info *found;
};

/* The main program is listed first. */
static int take_holder(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    const struct object_search *search = context;
    if (!bt_object_segment(object, PT_LOAD, search->address))
        return 0;
    search->found->dlpi_addr = object->dlpi_addr;
    search->found->dlpi_name = object->dlpi_name;
    search->found->dlpi_phdr = object->dlpi_phdr;
    search->found->dlpi_phnum = object->dlpi_phnum;
    return 1;
}

bool bt_object_find(const void *address, struct dl_phdr_info *object)
{
    return dl_iterate_phdr(take_holder, &(struct object_search){(uintptr_t)address, object});
}

bool bt_is_code(const void *address)
{
    struct dl_phdr_info object;
    return address && bt_object_find(address, &object) &&
           bt_object_segment(&object, PT_LOAD, (uintptr_t)address)->p_flags & PF_X;
}
