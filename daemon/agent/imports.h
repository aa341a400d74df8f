/* The imports of loaded programs and libraries: where their calls to a library function go. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* A slot in the GOT of a loaded program or library, which glibc calls an object. */
struct bt_import {
    const char *name;
    uintptr_t slot; /* its address */
    const ElfW(Rel) * relocation;
    /* Only the PLT reads it, and it may not be bound yet. Other slots also give the function's
     * address, which the program may compare. */
    bool is_call_slot;
    const ElfW(Sym) * symbol;
};

typedef void bt_import_visitor(void *context, const struct dl_phdr_info *object,
                               const struct bt_import *import);

/* For each slot of a symbol that is not known to be a variable. */
void bt_imports_visit(const struct dl_phdr_info *object, bt_import_visitor *visit, void *context);

/* The first segment of that type which holds `address`; with 0, any of the type. Else NULL. */
const ElfW(Phdr) *
    bt_object_segment(const struct dl_phdr_info *object, uint32_t type, uintptr_t address);
/* As mprotect takes it. */
int bt_segment_access(const ElfW(Phdr) * segment);

/* Stores an aligned word in an object that has been relocated, also where that is read-only. */
bool bt_object_write(const struct dl_phdr_info *object, uintptr_t address, uintptr_t word);

/* Whether the object links directly to the library of that name. */
bool bt_object_needs(const struct dl_phdr_info *object, const char *library);

/* The object that holds the address; with NULL, the main program. Sets its address, its name and
 * its segments. */
bool bt_object_find(const void *address, struct dl_phdr_info *object);

/* Whether the address is in an object's code, and so not that of a variable. */
bool bt_is_code(const void *address);
