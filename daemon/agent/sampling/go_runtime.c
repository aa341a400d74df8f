#include "daemon/agent/sampling/go_runtime.h"

#include "daemon/agent/wire.h"

#include <link.h>
#include <signal.h>
#include <string.h>

#define GO_FLAGS (SA_SIGINFO | SA_ONSTACK | SA_RESTART)
/* Go blocks all but those that cannot be blocked, or that libc does not let it. */
#define NEVER_BLOCKED                                                                              \
    (BT_SIGNAL_BIT(SIGKILL) | BT_SIGNAL_BIT(SIGSTOP) | BT_SIGNAL_BIT(32) | BT_SIGNAL_BIT(33))

enum {
    NOT_FOUND,
    IS_GO,
    IS_OTHER
};

static bool exports_cgo(const ElfW(Dyn) * entry, uintptr_t base)
{
    static const char name[] = "crosscall2";
    uintptr_t names = 0, size = 0;
    for (; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB)
            names = entry->d_un.d_ptr;
        else if (entry->d_tag == DT_STRSZ)
            size = entry->d_un.d_val;
    }
    return names && memmem((void *)(names < base ? names + base : names), size, name, sizeof name);
}

/* A build may drop either sign: the note with Go's build id, or the entry point for calls from C.
 */
static int examine(struct dl_phdr_info *object, size_t size, void *handler)
{
    (void)size;
    static const char note[] = "\4\0\0\0Go\0";
    const ElfW(Phdr) *first = object->dlpi_phdr, *end = first + object->dlpi_phnum;
    bool holds_handler = false;
    for (const ElfW(Phdr) *part = first; part < end; part++)
        holds_handler |= part->p_type == PT_LOAD &&
                         (uintptr_t)handler - object->dlpi_addr - part->p_vaddr < part->p_memsz;
    for (const ElfW(Phdr) *part = first; holds_handler && part < end; part++) {
        const void *bytes = (const void *)(object->dlpi_addr + part->p_vaddr);
        if ((part->p_type == PT_NOTE && memmem(bytes, part->p_memsz, note, sizeof note)) ||
            (part->p_type == PT_DYNAMIC && exports_cgo(bytes, object->dlpi_addr)))
            return IS_GO;
    }
    return holds_handler ? IS_OTHER : NOT_FOUND;
}

/* The answers are kept, since a handler may install itself again, where no lock may be taken. */
static _Atomic uintptr_t last_go, last_other;

bool bt_is_go_handler(uintptr_t handler, unsigned long flags, uint64_t mask)
{
    if ((flags & GO_FLAGS) != GO_FLAGS || ~(mask | NEVER_BLOCKED) || handler == last_other)
        return false;
    bool is_go = handler == last_go || dl_iterate_phdr(examine, (void *)handler) == IS_GO;
    *(is_go ? &last_go : &last_other) = handler;
    return is_go;
}

const ucontext_t *bt_context_before_go_handler(const ucontext_t *context)
{
    struct bt_registers registers;
    bt_registers_from_context(&registers, context);
    if (!registers.pc || registers.pc != last_go)
        return context;
    /* The handler's third argument, by DWARF's numbers: rdx or ecx, else x2 or r2. */
    bool is_x86 = registers.architecture == BT_ARCHITECTURE_X86_64 ||
                  registers.architecture == BT_ARCHITECTURE_I386;
    uintptr_t earlier = (uintptr_t)registers.values[is_x86 ? 1 : 2];
    uintptr_t end = (uintptr_t)context->uc_stack.ss_sp + context->uc_stack.ss_size;
    return earlier > (uintptr_t)context && earlier < end && end - earlier >= sizeof *context
               ? (const ucontext_t *)earlier
               : context;
}
