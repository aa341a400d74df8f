#include "daemon/agent/system/filter.h"

#include <linux/audit.h>
#include <linux/seccomp.h>

#if defined __x86_64__
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined __i386__
#define OWN_ARCHITECTURE AUDIT_ARCH_I386
#elif defined __aarch64__
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#elif defined __ARMEL__
#define OWN_ARCHITECTURE AUDIT_ARCH_ARM
#else
#define OWN_ARCHITECTURE 0
#endif

/* A value is 32 bits, or this. */
#define UNKNOWN UINT64_MAX

struct filter_machine {
    const struct bt_call_row *row;
    uintptr_t address;
    uint64_t a, x, memory[BPF_MEMWORDS];
};

/* A word of struct seccomp_data. All these architectures are little-endian. */
static uint64_t data_at(const struct filter_machine *machine, uint32_t offset)
{
    if (offset % 4 || offset >= sizeof(struct seccomp_data))
        return UNKNOWN;
    if (offset < offsetof(struct seccomp_data, instruction_pointer))
        return offset ? OWN_ARCHITECTURE : (uint32_t)machine->row->number;
    uint64_t wide = machine->address;
    if (offset >= offsetof(struct seccomp_data, args)) {
        long argument = machine->row->arguments[(offset - offsetof(struct seccomp_data, args)) / 8];
        if (argument == BT_ANY_ARGUMENT)
            return UNKNOWN;
        wide = (unsigned long)argument;
    }
    return (uint32_t)(wide >> offset % 8 * 8);
}

static uint64_t load(const struct filter_machine *machine, const struct sock_filter *step)
{
    switch (BPF_MODE(step->code)) {
    case BPF_IMM:
        return step->k;
    case BPF_ABS:
        return data_at(machine, step->k);
    case BPF_MEM:
        return machine->memory[step->k % BPF_MEMWORDS];
    case BPF_LEN:
        return sizeof(struct seccomp_data);
    default:
        return UNKNOWN;
    }
}

static uint64_t calculate(unsigned operation, uint32_t a, uint32_t b)
{
    switch (operation) {
    case BPF_ADD:
        return a + b;
    case BPF_SUB:
        return a - b;
    case BPF_MUL:
        return (uint32_t)(a * b);
    case BPF_DIV:
        return b ? a / b : UNKNOWN;
    case BPF_AND:
        return a & b;
    case BPF_OR:
        return a | b;
    case BPF_XOR:
        return a ^ b;
    case BPF_LSH:
        return b < 32 ? a << b : UNKNOWN;
    case BPF_RSH:
        return b < 32 ? a >> b : UNKNOWN;
    case BPF_NEG:
        return (uint32_t)(0 - a);
    default:
        return UNKNOWN;
    }
}

static bool holds(unsigned test, uint64_t a, uint64_t b)
{
    return test == BPF_JEQ ? a == b : test == BPF_JGT ? a > b : test == BPF_JGE ? a >= b : a & b;
}

static bool lets_through(uint64_t answer)
{
    uint64_t action = answer & SECCOMP_RET_ACTION_FULL;
    return answer != UNKNOWN && (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG);
}

/* Jumps only go forwards, so this ends. */
bool bt_filter_allows(const struct sock_filter *steps, size_t count, const struct bt_call_row *row,
                      uintptr_t address)
{
    struct filter_machine machine = {.row = row, .address = address};
    for (uint64_t next = 0; next < count;) {
        const struct sock_filter *step = &steps[next++];
        unsigned operation = BPF_OP(step->code);
        uint64_t operand = BPF_SRC(step->code) == BPF_X ? machine.x : step->k;
        bool is_known = machine.a != UNKNOWN && operand != UNKNOWN;
        switch (BPF_CLASS(step->code)) {
        case BPF_LD:
            machine.a = load(&machine, step);
            break;
        case BPF_LDX:
            machine.x = load(&machine, step);
            break;
        case BPF_ST:
            machine.memory[step->k % BPF_MEMWORDS] = machine.a;
            break;
        case BPF_STX:
            machine.memory[step->k % BPF_MEMWORDS] = machine.x;
            break;
        case BPF_ALU:
            machine.a =
                is_known ? calculate(operation, (uint32_t)machine.a, (uint32_t)operand) : UNKNOWN;
            break;
        case BPF_JMP:
            if (operation == BPF_JA)
                next += step->k;
            else if (is_known)
                next += holds(operation, machine.a, operand) ? step->jt : step->jf;
            else
                return false;
            break;
        case BPF_RET:
            return lets_through(BPF_RVAL(step->code) == BPF_A ? machine.a : step->k);
        default:
            if (BPF_MISCOP(step->code) == BPF_TAX)
                machine.x = machine.a;
            else
                machine.a = machine.x;
        }
    }
    return false;
}
