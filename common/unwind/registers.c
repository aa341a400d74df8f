#include "common/unwind/machine.h"

#include <linux/perf_event.h>

static const struct bt_machine *const machines[BT_ARCHITECTURE_END] = {
    [BT_ARCHITECTURE_X86_64] = &bt_machine_x86_64,
    [BT_ARCHITECTURE_I386] = &bt_machine_i386,
    [BT_ARCHITECTURE_AARCH64] = &bt_machine_aarch64,
    [BT_ARCHITECTURE_ARM] = &bt_machine_arm,
};

const struct bt_machine *bt_machine_of(uint32_t architecture)
{
    return architecture < BT_ARCHITECTURE_END ? machines[architecture] : NULL;
}

enum bt_architecture bt_architecture_of_machine(unsigned machine)
{
    for (enum bt_architecture architecture = 0; architecture < BT_ARCHITECTURE_END; architecture++)
        if (machines[architecture] && machines[architecture]->elf_machine == machine)
            return architecture;
    return BT_ARCHITECTURE_OTHER;
}

uint64_t bt_registers_perf_mask(enum bt_architecture architecture)
{
    const struct bt_machine *machine = bt_machine_of(architecture);
    uint64_t mask = 0;
    for (size_t bit = 0; machine && bit < machine->perf_register_count; bit++)
        if (machine->perf_registers[bit] != BT_NO_REGISTER)
            mask |= UINT64_C(1) << bit;
    return mask;
}

static void set(struct bt_registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= 1U << number;
}

bool bt_registers_from_perf(struct bt_registers *registers, enum bt_architecture kernel,
                            uint64_t abi, uint64_t mask, const uint64_t *values)
{
    bool is_narrow = abi == PERF_SAMPLE_REGS_ABI_32;
    if (kernel == BT_ARCHITECTURE_X86_64 || kernel == BT_ARCHITECTURE_I386)
        registers->architecture = is_narrow ? BT_ARCHITECTURE_I386 : BT_ARCHITECTURE_X86_64;
    else if (kernel == BT_ARCHITECTURE_ARM)
        registers->architecture = is_narrow ? kernel : BT_ARCHITECTURE_OTHER;
    else
        registers->architecture = kernel;
    registers->known = 0;
    registers->pc = 0;
    const struct bt_machine *machine = bt_machine_of(registers->architecture);
    if (!machine || abi == PERF_SAMPLE_REGS_ABI_NONE)
        return false;

    bool has_pc = false;
    for (size_t bit = 0; bit < machine->perf_register_count; bit++) {
        if (!(mask >> bit & 1))
            continue;
        uint64_t value;
        memcpy(&value, values++, sizeof value);
        value = is_narrow ? (uint32_t)value : value;
        unsigned number = machine->perf_registers[bit];
        if (number == machine->pc) {
            registers->pc = value;
            has_pc = true;
        } else if (number != BT_NO_REGISTER) {
            set(registers, number, value);
        }
    }
    /* A 32-bit thread's r0 to r14 are x0 to x14. */
    if (is_narrow && kernel == BT_ARCHITECTURE_AARCH64) {
        registers->architecture = BT_ARCHITECTURE_ARM;
        registers->known &= 0x7fff;
        machine = &bt_machine_arm;
    }
    return has_pc && registers->known >> machine->sp & 1;
}

void bt_registers_from_sp_and_pc(struct bt_registers *registers, enum bt_architecture architecture,
                                 uint64_t sp, uint64_t pc)
{
    *registers = (struct bt_registers){.architecture = architecture, .pc = pc};
    const struct bt_machine *machine = bt_machine_of(architecture);
    if (machine)
        set(registers, machine->sp, sp);
}

void bt_registers_set_frame_pointer(struct bt_registers *registers, uint64_t value)
{
    const struct bt_machine *machine = bt_machine_of(registers->architecture);
    if (machine && !machine->has_no_records)
        set(registers, machine->kept[0], value);
}

uint64_t bt_registers_sp(const struct bt_registers *registers)
{
    const struct bt_machine *machine = bt_machine_of(registers->architecture);
    return machine && registers->known >> machine->sp & 1 ? registers->values[machine->sp] : 0;
}
