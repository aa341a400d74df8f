#include "daemon/agent/imports.h"

#include <link.h>
#include <stdatomic.h>
#include <stddef.h>

#if __ELF_NATIVE_CLASS == 64
#define SYMBOL_OF ELF64_R_SYM
#else
#define SYMBOL_OF ELF32_R_SYM
#endif

/* The main program is listed first. */
static int take_first(struct dl_phdr_info *object, size_t size, void *first)
{
    (void)size;
    struct dl_phdr_info *program = first;
    program->dlpi_addr = object->dlpi_addr;
    program->dlpi_phdr = object->dlpi_phdr;
    program->dlpi_phnum = object->dlpi_phnum;
    return 1;
}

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

void bt_imports_replace(void *(*replace)(const char *name))
{
    struct dl_phdr_info program = {0};
    dl_iterate_phdr(take_first, &program);
    uintptr_t base = program.dlpi_addr, read_only = 0, read_only_size = 0;
    const ElfW(Dyn) *dynamic = NULL;
    for (size_t i = 0; i < program.dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program.dlpi_phdr[i];
        if (segment->p_type == PT_DYNAMIC)
            dynamic = (const ElfW(Dyn) *)(base + segment->p_vaddr);
        if (segment->p_type == PT_GNU_RELRO) {
            read_only = base + segment->p_vaddr;
            read_only_size = segment->p_memsz;
        }
    }
    const ElfW(Sym) *symbols = (const void *)dynamic_address(dynamic, DT_SYMTAB, base);
    const char *names = dynamic_address(dynamic, DT_STRTAB, base);
    const char *relocations = dynamic_address(dynamic, DT_JMPREL, base);
    size_t step =
        dynamic_value(dynamic, DT_PLTREL) == DT_RELA ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
    for (size_t at = 0, end = dynamic_value(dynamic, DT_PLTRELSZ); at < end; at += step) {
        const ElfW(Rel) *relocation = (const void *)(relocations + at);
        uintptr_t slot = base + relocation->r_offset;
        if (slot - read_only < read_only_size)
            continue;
        void *function = replace(names + symbols[SYMBOL_OF(relocation->r_info)].st_name);
        if (function)
            atomic_store((_Atomic(void *) *)slot, function);
    }
}
