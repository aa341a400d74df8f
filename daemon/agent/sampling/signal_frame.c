#include "daemon/agent/sampling/signal_frame.h"

#include "common/unwind/registers.h"

#define MOVED(pointer, distance) ((void *)((uintptr_t)(pointer) + (distance)))

#if defined __x86_64__ || defined __i386__
/* Trap, direction and resume, which the kernel clears for a handler. */
#define CLEARED_FLAGS 0x10500
#define SEGMENT(name)                                                                              \
    __extension__({                                                                                \
        uint16_t selector_;                                                                        \
        __asm__("mov %%" name ", %0" : "=r"(selector_));                                           \
        (greg_t) selector_;                                                                        \
    })
#define RETURN_ADDRESS_SIZE sizeof(void *)

/* Without saved state, the kernel gives the vector registers and the protection keys their first
 * values, as it does for a handler. */
static void start_afresh(mcontext_t *saved, mcontext_t *copy, uintptr_t distance)
{
    if (copy->fpregs)
        copy->fpregs = MOVED(copy->fpregs, distance);
    saved->fpregs = NULL;
    saved->gregs[REG_EFL] &= ~CLEARED_FLAGS;
}
#else
#define RETURN_ADDRESS_SIZE 0
#endif

#if defined __x86_64__

/* The return address, the context, the information, then the vector registers. */
static uintptr_t start_of(const siginfo_t *info, const ucontext_t *context)
{
    (void)info;
    return (uintptr_t)context - sizeof(void *);
}

static void enter(const struct bt_signal_frame *frame, uintptr_t distance, uintptr_t handler)
{
    mcontext_t *saved = &frame->context->uc_mcontext;
    start_afresh(saved, MOVED(saved, distance), distance);
    saved->gregs[REG_RIP] = (greg_t)handler;
    saved->gregs[REG_RSP] = (greg_t)MOVED(start_of(frame->info, frame->context), distance);
    saved->gregs[REG_RAX] = 0;
    saved->gregs[REG_RDI] = frame->number;
    saved->gregs[REG_RSI] = (greg_t)MOVED(frame->info, distance);
    saved->gregs[REG_RDX] = (greg_t)MOVED(frame->context, distance);
    /* Wine may have been running 32-bit code. */
    saved->gregs[REG_CSGSFS] = SEGMENT("cs") | SEGMENT("ss") << 48;
}

#elif defined __i386__

/* The return address, three arguments, the information, the context, then the vector registers. */
static uintptr_t start_of(const siginfo_t *info, const ucontext_t *context)
{
    (void)context;
    return (uintptr_t)info - 4 * sizeof(void *);
}

static void enter(const struct bt_signal_frame *frame, uintptr_t distance, uintptr_t handler)
{
    mcontext_t *saved = &frame->context->uc_mcontext;
    greg_t *words = MOVED(start_of(frame->info, frame->context), distance);
    start_afresh(saved, MOVED(saved, distance), distance);
    saved->gregs[REG_EIP] = (greg_t)handler;
    saved->gregs[REG_ESP] = (greg_t)words;
    saved->gregs[REG_EAX] = words[1] = frame->number;
    saved->gregs[REG_EDX] = words[2] = (greg_t)MOVED(frame->info, distance);
    saved->gregs[REG_ECX] = words[3] = (greg_t)MOVED(frame->context, distance);
    saved->gregs[REG_CS] = SEGMENT("cs");
    saved->gregs[REG_SS] = saved->gregs[REG_DS] = saved->gregs[REG_ES] = SEGMENT("ss");
}

#elif defined __aarch64__

#define BRANCH_TYPE 0xc00
#define FRAME_RECORD_SIZE 16

/* The information, the context, any registers that do not fit in it, then a frame record. */
static uintptr_t start_of(const siginfo_t *info, const ucontext_t *context)
{
    (void)context;
    return (uintptr_t)info;
}

static void enter(const struct bt_signal_frame *frame, uintptr_t distance, uintptr_t handler)
{
    mcontext_t *saved = &frame->context->uc_mcontext;
    for (struct _aarch64_ctx *record = MOVED(saved->__reserved, distance); record->magic;
         record = MOVED(record, record->size)) {
        if (record->magic == EXTRA_MAGIC)
            ((struct extra_context *)record)->datap += distance;
    }
    saved->pc = handler;
    saved->pstate &= ~(unsigned long long)BRANCH_TYPE;
    saved->regs[0] = (unsigned)frame->number;
    saved->regs[1] = saved->sp = (uintptr_t)frame->info + distance;
    saved->regs[2] = (uintptr_t)frame->context + distance;
    saved->regs[29] = frame->end - FRAME_RECORD_SIZE + distance;
    saved->regs[30] = frame->restorer;
}

#elif defined __ARMEL__

#define THUMB 0x20UL
#define IF_THEN_STATE 0x0600fc00UL

/* The information, then the context with the vector registers. */
static uintptr_t start_of(const siginfo_t *info, const ucontext_t *context)
{
    (void)context;
    return (uintptr_t)info;
}

static void enter(const struct bt_signal_frame *frame, uintptr_t distance, uintptr_t handler)
{
    mcontext_t *saved = &frame->context->uc_mcontext;
    saved->arm_pc = handler & ~1UL;
    saved->arm_cpsr = (saved->arm_cpsr & ~(THUMB | IF_THEN_STATE)) | (handler & 1 ? THUMB : 0);
    saved->arm_r0 = (unsigned)frame->number;
    saved->arm_r1 = saved->arm_sp = (uintptr_t)frame->info + distance;
    saved->arm_r2 = (uintptr_t)frame->context + distance;
    saved->arm_lr = frame->restorer;
}

#else

/* The sampler does not start here, so no signal comes this way. */
static uintptr_t start_of(const siginfo_t *info, const ucontext_t *context)
{
    (void)context;
    return (uintptr_t)info;
}

static void enter(const struct bt_signal_frame *frame, uintptr_t distance, uintptr_t handler)
{
    (void)frame, (void)distance, (void)handler;
    __builtin_trap();
}

#endif

bool bt_signal_frame_is_direct(const siginfo_t *info, const ucontext_t *context, uintptr_t cfa)
{
    return start_of(info, context) + RETURN_ADDRESS_SIZE == cfa;
}

uintptr_t bt_signal_frame_size(const struct bt_signal_frame *frame)
{
    return frame->end - start_of(frame->info, frame->context);
}

uintptr_t bt_interrupted_sp(const ucontext_t *context)
{
    struct bt_registers registers;
    return bt_registers_from_context(&registers, context);
}

void bt_signal_frame_move(const struct bt_signal_frame *frame, uintptr_t end, uintptr_t handler,
                          uint64_t mask)
{
    /* From the top down, so that a guard page is met before whatever lies below it. */
    const uintptr_t *first = (const uintptr_t *)start_of(frame->info, frame->context);
    volatile uintptr_t *to = (uintptr_t *)end;
    for (const uintptr_t *from = (const uintptr_t *)frame->end; from > first;)
        *--to = *--from;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    enter(frame, end - frame->end, handler);
    __builtin_memcpy(&frame->context->uc_sigmask, &mask, sizeof mask);
}
