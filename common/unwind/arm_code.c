/* Runs a function's code on symbols in place of values, to see what it does with the stack. Each
 * branch is tried both ways, and calls are taken to return. */
#include "common/unwind/arm_code.h"

#include "common/base/map.h"

#define SP BT_ARM_SP
#define LR BT_ARM_LR
#define PC BT_ARM_PC

#define MOST_STEPS 16384
#define MOST_WAITING_PATHS 1024
#define LONGEST_FUNCTION (64 << 10)
#define MOST_PROLOGUES 4
#define LARGEST_FRAME (1 << 24)

/* What a prologue saves that matters here. The old ABI's frames save sp by way of ip. */
static const uint8_t saved_registers[] = {BT_ARM_R7, BT_ARM_R11, BT_ARM_IP, LR};
#define SAVED_COUNT BT_COUNT_OF(saved_registers)

/* One way through the code. Its values are in terms of the registers at its beginning. */
struct path {
    uint32_t address;
    uint8_t if_then;   /* as the processor's IT bits */
    uint8_t assumed;   /* a condition that holds for the present run of conditional instructions */
    bool follows_call; /* which may never return, and then data may come next */
    bool has_released; /* its last change of sp was upwards, so a jump is a tail call */
    bt_arm_values values;
    struct {
        struct bt_value place;
        struct bt_value value;
    } saved[SAVED_COUNT];
};

struct exploration {
    struct bt_code_site *site;
    BT_ARRAY(struct path) waiting;
    struct bt_map visited; /* a bit for each halfword, by the address of every 64th */
    unsigned steps_left;
    struct bt_rule rule;
    bool has_met_prologue; /* before any call */
    /* From a prologue: */
    uint32_t goal;
    bool has_passed_goal;
    struct bt_rule in_body;
};

static struct bt_value plus(struct bt_value value, int64_t amount)
{
    amount += value.offset;
    return value.kind == BT_VALUE_SUM && llabs(amount) < LARGEST_FRAME
               ? bt_value_sum(value.base, (int32_t)amount)
               : (struct bt_value){0};
}

static bool is_same_place(struct bt_value a, struct bt_value b)
{
    return a.kind && b.kind && a.base == b.base && a.offset == b.offset;
}

/* ---- Rules ---- */

static struct bt_value from_cfa(struct bt_value value, struct bt_value cfa)
{
    return value.kind == BT_VALUE_LOADED && value.base == cfa.base
               ? bt_value_loaded(BT_BASE_CFA, value.offset - cfa.offset)
               : value;
}

struct bt_rule bt_arm_rule_of(const bt_arm_values values, enum bt_rule_basis basis)
{
    struct bt_value sp = values[SP], pc = values[PC], cfa = bt_value_sum(sp.base, sp.offset);
    bool is_link = pc.kind == BT_VALUE_SUM && (pc.base == LR || pc.base == BT_ARM_IP) && !pc.offset;
    bool is_popped = pc.kind == BT_VALUE_LOADED && pc.base == sp.base &&
                     (pc.offset < sp.offset || sp.kind == BT_VALUE_LOADED);
    if (!sp.kind || (!is_link && !is_popped) || (sp.base == SP && sp.offset < 0))
        return (struct bt_rule){0};
    return (struct bt_rule){
        .kind = BT_RULE_CALL,
        .basis = (uint8_t)basis,
        .cfa = cfa,
        .pc = from_cfa(pc, cfa),
        .sp = sp.kind == BT_VALUE_SUM ? bt_value_sum(BT_BASE_CFA, 0) : from_cfa(sp, cfa),
        .kept = {from_cfa(values[BT_ARM_R7], cfa), {0}, from_cfa(values[BT_ARM_R11], cfa)},
    };
}

/* The reverse of a path that began at a function's entry. */
static struct bt_rule rule_back_to_entry(const struct path *path)
{
    unsigned base = SP;
    for (size_t i = 0; i < 2 && path->values[SP].kind != BT_VALUE_SUM; i++)
        if (path->values[saved_registers[i]].kind == BT_VALUE_SUM &&
            path->values[saved_registers[i]].base == SP)
            base = saved_registers[i];
    struct bt_value now = path->values[base];
    if (now.kind != BT_VALUE_SUM || now.base != SP)
        return (struct bt_rule){0};
    bt_arm_values values = {[SP] = bt_value_sum(base, -now.offset)};
    for (size_t i = 0; i < SAVED_COUNT; i++) {
        struct bt_value place = path->saved[i].place;
        values[saved_registers[i]] = place.kind ? bt_value_loaded(base, place.offset - now.offset)
                                                : path->values[saved_registers[i]];
    }
    values[PC] = values[LR];
    return bt_arm_rule_of(values, BT_BASIS_GUESS);
}

/* ---- One instruction. These return false when the path ends. ---- */

static void assign(struct path *path, unsigned number, struct bt_value value, int32_t amount)
{
    path->values[number] = amount ? plus(value, amount) : value;
    if (number == SP)
        path->has_released = amount > 0;
}

static bool store(struct path *path, struct bt_arm_effect effect)
{
    struct bt_value base = path->values[effect.from];
    /* Only a call that never returns leads to a prologue with nothing to save. */
    if (effect.from == SP && effect.amount && effect.list >> LR & 1 && !path->values[LR].kind)
        return false;
    for (size_t i = 0; i < SAVED_COUNT && effect.from == SP; i++) {
        unsigned number = saved_registers[i];
        if (!(effect.list >> number & 1) || path->saved[i].place.kind)
            continue;
        int before = __builtin_popcount(effect.list & ((1U << number) - 1));
        path->saved[i].place = plus(base, effect.offset + 4 * before);
        path->saved[i].value = path->values[number];
    }
    if (effect.amount)
        assign(path, effect.from, base, effect.amount);
    return true;
}

static struct bt_value value_in(const struct path *path, struct bt_value place)
{
    for (size_t i = 0; i < SAVED_COUNT; i++)
        if (is_same_place(path->saved[i].place, place))
            return path->saved[i].value;
    bool is_in_copy = place.kind && (place.base != SP || place.offset >= 0);
    return is_in_copy ? bt_value_loaded(place.base, place.offset) : (struct bt_value){0};
}

static void load(struct path *path, struct bt_arm_effect effect)
{
    struct bt_value base = path->values[effect.from];
    bool is_stack = effect.from == SP || (effect.from == BT_ARM_R11 && effect.list >> SP & 1);
    struct bt_value place = is_stack ? plus(base, effect.offset) : (struct bt_value){0};
    if (effect.amount)
        assign(path, effect.from, base, effect.amount);
    for (unsigned number = 0; number < BT_ARM_REGISTERS; number++) {
        if (effect.list >> number & 1) {
            path->values[number] = value_in(path, place);
            place = plus(place, 4);
        }
    }
    path->has_released |= effect.list >> SP & 1;
    /* What has been popped may be saved again, after a tail call. */
    struct bt_value sp = path->values[SP];
    for (size_t i = 0; i < SAVED_COUNT; i++)
        if (sp.kind && path->saved[i].place.base == sp.base &&
            path->saved[i].place.offset < sp.offset)
            path->saved[i].place = (struct bt_value){0};
}

static bool jump(struct path *path, uint32_t target)
{
    path->address = target;
    path->if_then = 0;
    path->assumed = BT_ARM_ALWAYS;
    return true;
}

static bool end_in_tail_call(struct exploration *exploration, struct path *path)
{
    path->values[PC] = path->values[LR];
    exploration->rule = bt_arm_rule_of(path->values, BT_BASIS_CHECKED);
    return exploration->rule.kind;
}

/* Whether a direct jump comes after the epilogue. */
static bool is_tail_call(struct exploration *exploration, struct path *path,
                         struct bt_arm_effect effect)
{
    uint8_t link = path->values[LR].kind;
    if (!path->has_released || effect.condition != BT_ARM_ALWAYS)
        return false;
    return exploration->goal ? link == BT_VALUE_SUM
                             : link == BT_VALUE_LOADED && end_in_tail_call(exploration, path);
}

/* The instruction has written the pc: a return, a tail call or a switch. */
static bool leave(struct exploration *exploration, struct path *path, struct bt_arm_effect effect)
{
    /* GCC's Thumb switch: `add rN, rM; bx rN`, then distances from the table to the cases. */
    uint32_t table = (path->address + 2) & ~3U;
    uint32_t distance = bt_arm_word_at(exploration->site, table);
    if (effect.size == 2 && effect.action == BT_ARM_ADD && effect.from < SP && distance & 1 &&
        distance + LONGEST_FUNCTION < 2 * LONGEST_FUNCTION &&
        (bt_arm_word_at(exploration->site, path->address - 5) & 0xff00) == 0x4400)
        return jump(path, table + distance);
    if (exploration->goal)
        return false;
    if (path->values[LR].kind != BT_VALUE_LOADED || path->values[PC].kind == BT_VALUE_LOADED)
        exploration->rule = bt_arm_rule_of(path->values, BT_BASIS_CHECKED);
    bool is_plt = effect.action == BT_ARM_LOAD && effect.from == BT_ARM_IP && effect.size == 4 &&
                  !(path->address & 1);
    if (!exploration->rule.kind && (is_plt || path->has_released))
        end_in_tail_call(exploration, path);
    return false;
}

static bool call(struct exploration *exploration, struct path *path)
{
    if (exploration->goal && !exploration->in_body.kind)
        exploration->in_body = rule_back_to_entry(path);
    for (unsigned number = 0; number < 4; number++)
        path->values[number] = (struct bt_value){0};
    path->values[LR] = (struct bt_value){0};
    path->follows_call = true;
    return true;
}

/* `path->address` is already that of the next instruction. */
static bool execute(struct exploration *exploration, struct path *path, struct bt_arm_effect effect)
{
    struct bt_value *values = path->values;
    switch (effect.action) {
    case BT_ARM_ADD:
        assign(path, effect.to, values[effect.from], effect.amount);
        return effect.to != PC || leave(exploration, path, effect);
    case BT_ARM_SPOIL:
        values[effect.to] = (struct bt_value){0};
        return effect.to != PC;
    case BT_ARM_LOAD:
        load(path, effect);
        return !(effect.list >> PC) || leave(exploration, path, effect);
    case BT_ARM_STORE:
        exploration->has_met_prologue |= effect.from == SP && effect.amount &&
                                         effect.list >> LR & 1 && values[LR].kind == BT_VALUE_SUM;
        return store(path, effect);
    case BT_ARM_CALL:
        return call(exploration, path);
    case BT_ARM_JUMP:
        return !is_tail_call(exploration, path, effect) && jump(path, effect.target);
    case BT_ARM_TABLE_JUMP: {
        uint32_t first = bt_arm_word_at(exploration->site, path->address - 1);
        return jump(path, path->address + 2 * (first & (effect.amount == 1 ? 0xff : 0xffff)));
    }
    case BT_ARM_IF_THEN:
        path->if_then = (uint8_t)effect.amount;
        return true;
    default:
        return effect.action != BT_ARM_TRAP;
    }
}

/* ---- Paths ---- */

static bool is_padding(uint32_t word, uint32_t address)
{
    return address & 1 ? (word & 0xffff) == 0xbf00 : word == 0xe320f000;
}

static bool matters(struct bt_arm_effect effect)
{
    if (effect.action == BT_ARM_ADD || effect.action == BT_ARM_SPOIL)
        return effect.to == SP || effect.to == PC;
    if (effect.action == BT_ARM_LOAD || effect.action == BT_ARM_STORE)
        return (effect.from == SP && effect.amount) || effect.list >> PC;
    return effect.action == BT_ARM_JUMP || effect.action == BT_ARM_TABLE_JUMP;
}

static bool is_new(struct exploration *exploration, uint32_t address)
{
    uint64_t bit = UINT64_C(1) << address / 2 % 64;
    uint64_t bits = bt_map_get(&exploration->visited, address / 128);
    bt_map_put(&exploration->visited, address / 128, bits | bit);
    return !(bits & bit);
}

static bool step(struct exploration *exploration, struct path *path)
{
    uint32_t word = bt_arm_word_at(exploration->site, path->address & ~1U);
    struct bt_arm_effect effect = bt_arm_effect_of(word, path->address);
    bool may_be_data = path->follows_call && !(path->address & 2) && bt_arm_looks_like_data(word);
    /* The second half of a wide Thumb instruction is often small. */
    if (!word || (may_be_data && !(path->address & 1 && effect.size == 4)))
        return false;
    path->follows_call &= may_be_data || is_padding(word, path->address);
    path->address += effect.size;
    if (path->if_then) {
        effect.condition = path->if_then >> 4;
        path->if_then =
            path->if_then & 7 ? (uint8_t)((path->if_then & 0xe0) | (path->if_then << 1 & 0x1f)) : 0;
    }
    if (effect.condition == BT_ARM_ALWAYS)
        path->assumed = BT_ARM_ALWAYS;
    if (path->assumed == BT_ARM_ALWAYS && !is_new(exploration, path->address - effect.size))
        return false;
    if (effect.condition == path->assumed)
        return execute(exploration, path, effect);
    bool is_ruled_out = effect.condition < BT_ARM_ALWAYS && effect.condition == (path->assumed ^ 1);
    if (is_ruled_out || !matters(effect))
        return true;
    struct path taken = *path;
    if (effect.condition < BT_ARM_ALWAYS) {
        taken.assumed = effect.condition;
        path->assumed = effect.condition ^ 1;
    }
    if (exploration->waiting.count < MOST_WAITING_PATHS && execute(exploration, &taken, effect))
        bt_array_push(&exploration->waiting, taken);
    return true;
}

static void follow(struct exploration *exploration, struct path *path)
{
    while (exploration->steps_left && !exploration->rule.kind) {
        exploration->steps_left--;
        if (path->address == exploration->goal) {
            exploration->rule = rule_back_to_entry(path);
            return;
        }
        exploration->has_passed_goal |= path->address > exploration->goal;
        if (!step(exploration, path))
            return;
    }
}

static void explore(struct exploration *exploration, uint32_t address, bool follows_call)
{
    struct path path = {address, .assumed = BT_ARM_ALWAYS, .follows_call = follows_call};
    for (unsigned number = 0; number < PC; number++)
        path.values[number] = bt_value_sum(number, 0);
    if (follows_call)
        path.values[LR] = (struct bt_value){0};
    follow(exploration, &path);
    while (exploration->waiting.count) {
        path = exploration->waiting.items[--exploration->waiting.count];
        follow(exploration, &path);
    }
    bt_array_deinit(&exploration->waiting);
    bt_map_deinit(&exploration->visited);
}

struct bt_rule bt_arm_rule_by_epilogue(struct bt_code_site *site, uint32_t address,
                                       unsigned most_steps)
{
    struct exploration exploration = {site, .steps_left = BT_MIN(most_steps, MOST_STEPS)};
    explore(&exploration, address, site->is_caller);
    if (exploration.rule.kind || !exploration.has_met_prologue || most_steps < MOST_STEPS)
        return exploration.rule;
    /* The function never returns, but has only just begun. */
    struct path entry = {0};
    for (unsigned number = 0; number < PC; number++)
        entry.values[number] = bt_value_sum(number, 0);
    return rule_back_to_entry(&entry);
}

/* ---- Prologues ---- */

static struct bt_arm_effect effect_at(struct bt_code_site *site, uint32_t address)
{
    return bt_arm_effect_of(bt_arm_word_at(site, address & ~1U), address);
}

static bool is_push(struct bt_arm_effect effect)
{
    return effect.action == BT_ARM_STORE && effect.from == SP && effect.amount < 0;
}

/* A function with many arguments, or any number, first puts those in r0 to r3 beside the rest. */
static bool makes_room_for_arguments(struct bt_arm_effect effect)
{
    return is_push(effect) ? effect.list >> 3 == 1
                           : effect.action == BT_ARM_ADD && effect.to == SP && effect.from == SP &&
                                 effect.amount < 0 && effect.amount >= -16;
}

struct bt_rule bt_arm_rule_by_prologue(struct bt_code_site *site, uint32_t address)
{
    uint32_t size = address & 1 ? 2 : 4, tried = 0;
    for (uint32_t back = site->is_caller ? size : 0;
         back < BT_MIN(address, LONGEST_FUNCTION) && tried < MOST_PROLOGUES; back += size) {
        uint32_t start = address - back;
        struct bt_arm_effect effect = effect_at(site, start);
        /* Some begin with a pair, and store lr a little later. */
        if (!is_push(effect) ||
            !(effect.list >> LR & 1 || 4 * __builtin_popcount(effect.list) < -effect.amount))
            continue;
        tried++;
        start -= makes_room_for_arguments(effect_at(site, start - size)) ? size : 0;
        struct exploration exploration = {site, .steps_left = MOST_STEPS, .goal = address};
        explore(&exploration, start, false);
        /* The cases of a switch are not reached, but lie among code that is. */
        if (exploration.rule.kind || exploration.has_passed_goal)
            return exploration.rule.kind ? exploration.rule : exploration.in_body;
    }
    return (struct bt_rule){0};
}
