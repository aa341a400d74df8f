#include "common/unwind/rule.h"

#include "common/unwind/machine.h"

#include <dwarf.h>

#define DEEPEST_EXPRESSION 8

/* Expressions are worked out once, as far as they can be without the registers. */
struct term {
    bool has_base; /* else it is the constant `offset` */
    bool is_loaded;
    unsigned base;
    uint64_t offset;
    uint64_t addend;
};

struct evaluation {
    const struct bt_machine *machine;
    uint64_t address;
    struct term terms[DEEPEST_EXPRESSION];
    size_t count;
    bool is_value; /* as opposed to the place where the value is stored */
};

static bool push(struct evaluation *evaluation, struct term term)
{
    if (evaluation->count == DEEPEST_EXPRESSION)
        return false;
    evaluation->terms[evaluation->count++] = term;
    return true;
}

static bool push_constant(struct evaluation *evaluation, uint64_t value)
{
    return push(evaluation, (struct term){.offset = value});
}

static bool push_register(struct evaluation *evaluation, uint64_t number, uint64_t offset)
{
    /* Only its low bits are ever used, and loading does not change those. */
    if (number == evaluation->machine->pc)
        return push_constant(evaluation, evaluation->address + offset);
    return number < BT_REGISTER_COUNT &&
           push(evaluation,
                (struct term){.has_base = true, .base = (unsigned)number, .offset = offset});
}

static bool load(struct evaluation *evaluation)
{
    if (evaluation->count == 0)
        return false;
    struct term *top = &evaluation->terms[evaluation->count - 1];
    bool is_possible = top->has_base && !top->is_loaded;
    top->is_loaded = true;
    return is_possible;
}

static bool combine(struct evaluation *evaluation, uint8_t operation)
{
    if (evaluation->count < 2 || evaluation->terms[evaluation->count - 1].has_base)
        return false;
    uint64_t right = evaluation->terms[--evaluation->count].offset;
    struct term *left = &evaluation->terms[evaluation->count - 1];
    if (operation == DW_OP_plus || operation == DW_OP_minus) {
        *(left->is_loaded ? &left->addend : &left->offset) +=
            operation == DW_OP_plus ? right : 0 - right;
        return true;
    }
    if (operation == DW_OP_and)
        left->offset &= right;
    else if (operation == DW_OP_ge)
        left->offset = left->offset >= right;
    else
        left->offset <<= right % 64;
    return !left->has_base;
}

static bool apply(struct evaluation *evaluation, const Dwarf_Op *operation)
{
    uint8_t atom = operation->atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return push_constant(evaluation, atom - DW_OP_lit0);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return push_constant(evaluation, operation->number);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return push_register(evaluation, atom - DW_OP_breg0, operation->number);
    switch (atom) {
    case DW_OP_bregx:
        return push_register(evaluation, operation->number, operation->number2);
    case DW_OP_regx:
        evaluation->is_value = true;
        return push_register(evaluation, operation->number, 0);
    case DW_OP_call_frame_cfa:
        return push(evaluation, (struct term){.has_base = true, .base = BT_BASE_CFA});
    case DW_OP_stack_value:
        evaluation->is_value = true;
        return true;
    case DW_OP_deref:
        return load(evaluation);
    case DW_OP_plus_uconst:
        return push_constant(evaluation, operation->number) && combine(evaluation, DW_OP_plus);
    case DW_OP_plus:
    case DW_OP_minus:
    case DW_OP_and:
    case DW_OP_ge:
    case DW_OP_shl:
        return combine(evaluation, atom);
    default:
        return false;
    }
}

static struct bt_value reduce(struct evaluation evaluation, const Dwarf_Op *operations,
                              size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!apply(&evaluation, &operations[i]))
            return (struct bt_value){0};
    if (evaluation.count == 0 || (!evaluation.is_value && !load(&evaluation)))
        return (struct bt_value){0};
    struct term top = evaluation.terms[evaluation.count - 1];
    struct bt_value value = {top.is_loaded ? BT_VALUE_LOADED : BT_VALUE_SUM, (uint8_t)top.base,
                             (int16_t)top.addend, (int32_t)top.offset};
    bool fits = (uint64_t)value.addend == top.addend && (uint64_t)value.offset == top.offset;
    return top.has_base && fits ? value : (struct bt_value){0};
}

/* `unchanged` is for a register that the row does not mention. libdw calls some of those undefined,
 * though they are the callee's to preserve. */
static struct bt_value register_value(struct evaluation evaluation, Dwarf_Frame *row, int number,
                                      struct bt_value unchanged)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    if (dwarf_frame_register(row, number, room, &operations, &count) != 0)
        return (struct bt_value){0};
    return count ? reduce(evaluation, operations, count) : unchanged;
}

static bool is_undefined(Dwarf_Frame *row, int number)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    return dwarf_frame_register(row, number, room, &operations, &count) == 0 && !count &&
           operations;
}

/* On x86 a function may save the frame pointer's register only to use it for data. */
static bool keeps_record(const struct bt_machine *machine, const struct bt_rule *rule)
{
    if (machine->has_no_records)
        return false;
    if (machine->link == BT_NO_REGISTER)
        return rule->cfa.base == machine->kept[0];
    return rule->kept[0].kind == BT_VALUE_LOADED && rule->pc.kind == BT_VALUE_LOADED &&
           rule->pc.offset - (int64_t)rule->kept[0].offset == machine->word_size;
}

struct bt_rule bt_rule_from_row(const struct bt_machine *machine, Dwarf_Frame *row,
                                uint64_t address)
{
    bool is_signal = false;
    int link = dwarf_frame_info(row, NULL, NULL, &is_signal);
    Dwarf_Op *operations;
    size_t count;
    if (link < 0 || link >= BT_REGISTER_COUNT || dwarf_frame_cfa(row, &operations, &count) != 0)
        return (struct bt_rule){0};
    if (is_undefined(row, link))
        return (struct bt_rule){.kind = BT_RULE_ENTRY};

    struct evaluation evaluation = {.machine = machine, .address = address};
    struct bt_rule rule = {.kind = is_signal ? BT_RULE_SIGNAL : BT_RULE_CALL};
    rule.pc = register_value(evaluation, row, link, bt_value_sum((unsigned)link, 0));
    rule.sp = register_value(evaluation, row, machine->sp, bt_value_sum(BT_BASE_CFA, 0));
    for (size_t i = 0; i < machine->kept_count; i++)
        rule.kept[i] =
            register_value(evaluation, row, machine->kept[i], bt_value_sum(machine->kept[i], 0));
    evaluation.is_value = true;
    rule.cfa = reduce(evaluation, operations, count);
    if (!rule.cfa.kind || rule.cfa.base == BT_BASE_CFA || !rule.pc.kind || !rule.sp.kind)
        return (struct bt_rule){0};
    rule.keeps_record = !is_signal && keeps_record(machine, &rule);
    return rule;
}
