/* The flow of aarch64 code. Capstone 4 knows nothing after ARMv8.0, such as `retaa`, and the few
 * encodings that matter here are simple. */
#include "common/code/decoder/sets.h"

#define NOP 0xd503201f

static const struct encoding {
    uint32_t mask;
    uint32_t value;
    enum bt_flow flow;
    /* The field that holds a distance in words. */
    uint8_t shift;
    uint8_t width;
} encodings[] = {
    {0xfc000000, 0x14000000, BT_FLOW_JUMP, 0, 26},   /* b */
    {0xfc000000, 0x94000000, BT_FLOW_CALL, 0, 26},   /* bl */
    {0xff000000, 0x54000000, BT_FLOW_BRANCH, 5, 19}, /* b.cond */
    {0x7e000000, 0x34000000, BT_FLOW_BRANCH, 5, 19}, /* cbz, cbnz */
    {0x7e000000, 0x36000000, BT_FLOW_BRANCH, 5, 14}, /* tbz, tbnz */
    {0x3b000000, 0x18000000, BT_FLOW_NEXT, 5, 19},   /* a load of a literal */
    {0xfefff000, 0xd61f0000, BT_FLOW_JUMP, 0, 0},    /* br, braa */
    {0xfefff000, 0xd63f0000, BT_FLOW_CALL, 0, 0},    /* blr, blraa */
    {0xfffff000, 0xd65f0000, BT_FLOW_RETURN, 0, 0},  /* ret, retaa */
    {0xffe0001f, 0xd4200000, BT_FLOW_TRAP, 0, 0},    /* brk */
    {0xffe0001f, 0xd4400000, BT_FLOW_TRAP, 0, 0},    /* hlt */
    {0xffff0000, 0x00000000, BT_FLOW_TRAP, 0, 0},    /* udf */
};

static uint64_t signed_field(uint32_t word, unsigned shift, unsigned width)
{
    uint64_t sign = UINT64_C(1) << (width - 1);
    return ((word >> shift & (2 * sign - 1)) ^ sign) - sign;
}

void bt_decode_aarch64(uint32_t word, struct bt_instruction *instruction)
{
    uint64_t address = instruction->address;
    *instruction =
        (struct bt_instruction){.address = address, .size = 4, .is_padding = word == NOP || !word};
    if ((word & 0x1f000000) == 0x10000000) { /* adr, adrp */
        uint64_t distance = signed_field(word, 5, 19) << 2 | (word >> 29 & 3);
        instruction->has_reference = true;
        instruction->reference =
            word >> 31 ? ((address >> 12) + distance) << 12 : address + distance;
        return;
    }
    for (const struct encoding *row = encodings; row < encodings + BT_COUNT_OF(encodings); row++) {
        if ((word & row->mask) != row->value)
            continue;
        instruction->flow = row->flow;
        if (!row->width)
            return;
        bool is_load = row->flow == BT_FLOW_NEXT;
        *(is_load ? &instruction->has_reference : &instruction->has_target) = true;
        *(is_load ? &instruction->reference : &instruction->target) =
            address + 4 * signed_field(word, row->shift, row->width);
        return;
    }
}
