/* A thread's registers, from each of the places that a sample comes from.
 *
 * The struct has the same layout in 32- and 64-bit programs. It and bt_registers_from_context need
 * nothing linked, so the agent can use them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

enum bt_architecture {
    BT_ARCHITECTURE_OTHER, /* its stacks hold the sampled address alone */
    BT_ARCHITECTURE_X86_64,
    BT_ARCHITECTURE_I386,
    BT_ARCHITECTURE_AARCH64,
    BT_ARCHITECTURE_ARM,
    BT_ARCHITECTURE_END,
};

#if defined __x86_64__
#define BT_ARCHITECTURE_NATIVE BT_ARCHITECTURE_X86_64
#define BT_NATIVE_FRAME_POINTER 6
#elif defined __i386__
#define BT_ARCHITECTURE_NATIVE BT_ARCHITECTURE_I386
#define BT_NATIVE_FRAME_POINTER 5
#elif defined __aarch64__
#define BT_ARCHITECTURE_NATIVE BT_ARCHITECTURE_AARCH64
#define BT_NATIVE_FRAME_POINTER 29
#elif defined __ARMEL__
#define BT_ARCHITECTURE_NATIVE BT_ARCHITECTURE_ARM
#define BT_NATIVE_FRAME_POINTER 11
#else
#define BT_ARCHITECTURE_NATIVE BT_ARCHITECTURE_OTHER
#define BT_NATIVE_FRAME_POINTER 0
#endif

#define BT_REGISTER_COUNT 32

/* The unwinder takes any contents, so these may come straight from shared memory. */
struct bt_registers {
    uint32_t architecture;
    uint32_t known; /* a bit for each of `values` */
    uint64_t pc;
    uint64_t values[BT_REGISTER_COUNT]; /* by DWARF's numbers */
};

/* For an ELF header's e_machine. */
enum bt_architecture bt_architecture_of_machine(unsigned machine);

/* What to ask for in perf_event_attr.sample_regs_user; 0 for BT_ARCHITECTURE_OTHER. */
uint64_t bt_registers_perf_mask(enum bt_architecture architecture);

/* From a sample's `abi` and `values`, one for each bit of `mask`, as a kernel of that architecture
 * wrote them. A 32-bit thread gives i386 or ARM. False when they lack sp or pc. */
bool bt_registers_from_perf(struct bt_registers *registers, enum bt_architecture kernel,
                            uint64_t abi, uint64_t mask, const uint64_t *values);

/* From all that /proc/PID/task/TID/syscall tells of a blocked thread. */
void bt_registers_from_sp_and_pc(struct bt_registers *registers, enum bt_architecture architecture,
                                 uint64_t sp, uint64_t pc);

void bt_registers_set_frame_pointer(struct bt_registers *registers, uint64_t value);

/* The stack pointer; 0 when it is unknown. */
uint64_t bt_registers_sp(const struct bt_registers *registers);

/* From a signal handler's third argument. Returns the stack pointer. Async-signal-safe. */
static inline uintptr_t bt_registers_from_context(struct bt_registers *registers,
                                                  const ucontext_t *context)
{
    const mcontext_t *saved = &context->uc_mcontext;
    registers->architecture = BT_ARCHITECTURE_NATIVE;
#if defined __x86_64__
    static const int order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                REG_R12, REG_R13, REG_R14, REG_R15};
    for (int i = 0; i < 16; i++)
        registers->values[i] = (uintptr_t)saved->gregs[order[i]];
    registers->known = 0xffff;
    registers->pc = (uintptr_t)saved->gregs[REG_RIP];
    return (uintptr_t)saved->gregs[REG_RSP];
#elif defined __i386__
    static const int order[] = {REG_EAX, REG_ECX, REG_EDX, REG_EBX,
                                REG_ESP, REG_EBP, REG_ESI, REG_EDI};
    for (int i = 0; i < 8; i++)
        registers->values[i] = (uintptr_t)saved->gregs[order[i]];
    registers->known = 0xff;
    registers->pc = (uintptr_t)saved->gregs[REG_EIP];
    return (uintptr_t)saved->gregs[REG_ESP];
#elif defined __aarch64__
    for (int i = 0; i < 31; i++)
        registers->values[i] = saved->regs[i];
    registers->values[31] = saved->sp;
    registers->known = 0xffffffff;
    registers->pc = saved->pc;
    return saved->sp;
#elif defined __ARMEL__
    for (unsigned i = 0; i < 15; i++)
        registers->values[i] =
            ((const unsigned long *)((const char *)saved + offsetof(mcontext_t, arm_r0)))[i];
    registers->known = 0x7fff;
    registers->pc = saved->arm_pc;
    return saved->arm_sp;
#else
    (void)saved;
    *registers = (struct bt_registers){0};
    return 0;
#endif
}
