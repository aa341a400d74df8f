#include "common/unwind/go_rule.h"

#define PACKAGE "runtime."
#define LARGEST_FRAME (1 << 30)
/* For the link register of the code that a call was injected into. */
#define INJECTED_SIZE(word) ((word) == 8 ? 16 : 4)

/* The runtime's functions that are not called in the usual way. Go 1.16 flags none of them. */
static const struct {
    const char *name;
    enum bt_rule_kind kind;
} special[] = {
    {"goexit", BT_RULE_ENTRY},
    {"mstart", BT_RULE_ENTRY},
    {"rt0_go", BT_RULE_ENTRY},
    /* These leave the goroutine for good, though its frame pointer may linger. */
    {"mcall", BT_RULE_ENTRY},
    {"morestack", BT_RULE_ENTRY},
    {"systemstack", BT_RULE_SWITCH},
    {"asmcgocall", BT_RULE_SWITCH},
    {"nanotime1", BT_RULE_SWITCH},
    {"walltime1", BT_RULE_SWITCH},
    /* A signal's handler makes the interrupted code call these. */
    {"asyncPreempt", BT_RULE_SIGNAL},
    {"sigpanic", BT_RULE_SIGNAL},
    /* The runtime's own traceback stops here, short of the kernel's signal frame. */
    {"sigtramp", BT_RULE_CALL},
};

static enum bt_rule_kind kind_of(const struct bt_go_function *function)
{
    if (strncmp(function->name, PACKAGE, strlen(PACKAGE)) == 0)
        for (size_t i = 0; i < BT_COUNT_OF(special); i++)
            if (strcmp(function->name + strlen(PACKAGE), special[i].name) == 0)
                return special[i].kind;
    return function->is_outermost ? BT_RULE_ENTRY
           : function->writes_sp  ? BT_RULE_SWITCH
                                  : BT_RULE_CALL;
}

struct bt_rule bt_go_rule(const struct bt_machine *machine, const struct bt_go_table *table,
                          uint64_t address)
{
    struct bt_go_function function;
    int32_t size = bt_go_function_at(table, address, &function)
                       ? bt_go_frame_size(table, &function, address)
                       : -1;
    if (size < 0 || size > LARGEST_FRAME)
        return (struct bt_rule){0};
    int32_t word = machine->word_size;
    struct bt_rule rule = {(uint8_t)kind_of(&function), .keeps_record = size > 0 && word == 8,
                           .sp = bt_value_sum(BT_BASE_CFA, 0)};
    rule.kept[0] = bt_value_sum(machine->kept[0], 0);
    if (machine->link == BT_NO_REGISTER) {
        /* The return address, and below it the caller's frame pointer. */
        rule.cfa = bt_value_sum(machine->sp, size + word);
        rule.pc = bt_value_loaded(BT_BASE_CFA, -word);
        if (rule.keeps_record)
            rule.kept[0] = bt_value_loaded(BT_BASE_CFA, -2 * word);
        return rule;
    }
    /* The same pair, but the return address is at the stack pointer. */
    rule.cfa = bt_value_sum(machine->sp, size);
    rule.pc = size ? bt_value_loaded(machine->sp, 0) : bt_value_sum(machine->link, 0);
    if (rule.keeps_record)
        rule.kept[0] = bt_value_loaded(machine->sp, -word);
    if (rule.kind == BT_RULE_SIGNAL) {
        rule.sp = bt_value_sum(BT_BASE_CFA, INJECTED_SIZE(word));
        rule.kept[1] = bt_value_loaded(BT_BASE_CFA, 0);
    }
    return rule;
}
