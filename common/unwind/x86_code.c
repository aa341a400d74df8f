#include "common/unwind/x86_code.h"

bool bt_x86_ends_in_direct_call(const uint8_t *code, uint64_t end, uint64_t *target)
{
    struct bt_cursor call = bt_cursor_over(code + BT_CALL_BYTES - 5, 5);
    bool is_call = BT_CODE_SKIP(&call, "\xe8");
    *target = end + (uint64_t)(int32_t)bt_cursor_u32(&call);
    return is_call;
}

bool bt_x86_ends_in_direct_jump(const uint8_t *code, uint64_t end, uint64_t *target)
{
    struct bt_cursor jump = bt_cursor_over(code + BT_CALL_BYTES - 5, 5);
    bool is_long = BT_CODE_SKIP(&jump, "\xe9");
    int64_t distance =
        is_long ? (int32_t)bt_cursor_u32(&jump) : (code[BT_CALL_BYTES - 1] ^ 0x80) - 0x80;
    *target = end + (uint64_t)distance;
    return is_long || code[BT_CALL_BYTES - 2] == 0xeb;
}

/* The length of an instruction with one opcode byte and no immediate. */
static unsigned length_with_operand(uint8_t modrm, uint8_t sib)
{
    unsigned mode = modrm >> 6, base = modrm & 7;
    if (mode == 3)
        return 2;
    unsigned length = base == 4 ? 3 : 2;
    if (mode == 0)
        return length + ((base == 4 ? sib & 7U : base) == 5 ? 4 : 0);
    return length + (mode == 1 ? 1 : 4);
}

bool bt_x86_ends_in_indirect_call(const uint8_t *code, uint64_t end)
{
    (void)end;
    for (unsigned length = 2; length <= 7; length++) { /* ff /2 */
        const uint8_t *call = code + BT_CALL_BYTES - length;
        if (call[0] == 0xff && (call[1] >> 3 & 7) == 2 &&
            length_with_operand(call[1], length > 2 ? call[2] : 0) == length)
            return true;
    }
    return false;
}

bool bt_x86_is_stub(const uint8_t *code)
{
    struct bt_cursor stub = bt_cursor_over(code, BT_STUB_BYTES);
    if (BT_CODE_SKIP(&stub, "\xf3\x0f\x1e")) /* endbr */
        bt_cursor_u8(&stub);
    if (BT_CODE_SKIP(&stub, "\x41\xbb") || BT_CODE_SKIP(&stub, "\xb9")) /* mold: mov $index */
        bt_cursor_u32(&stub);
    BT_CODE_SKIP(&stub, "\xf2"); /* bnd */
    return BT_CODE_SKIP(&stub, "\xff\x25") || BT_CODE_SKIP(&stub, "\xff\xa3");
}

/* What `add $N, %rsp` frees, if that comes next. */
static int64_t skip_release(struct bt_cursor *code, unsigned word_size)
{
    struct bt_cursor next = *code;
    int64_t size;
    if (word_size == 8 && !BT_CODE_SKIP(&next, "\x48"))
        return 0;
    if (BT_CODE_SKIP(&next, "\x83\xc4"))
        size = (int64_t)(bt_cursor_u8(&next) ^ 0x80) - 0x80;
    else if (BT_CODE_SKIP(&next, "\x81\xc4"))
        size = (int32_t)bt_cursor_u32(&next);
    else if (BT_CODE_SKIP(&next, "\x83\xec\x80")) /* sub $-128, which is shorter */
        size = 128;
    else
        return 0;
    *code = next;
    return size;
}

static bool skip_pop(struct bt_cursor *code, unsigned word_size)
{
    struct bt_cursor next = *code;
    if (word_size == 8)
        BT_CODE_SKIP(&next, "\x41");
    if ((bt_cursor_u8(&next) & 0xf8) != 0x58)
        return false;
    *code = next;
    return true;
}

/* `sub $N, %rsp`, or `leave; ret`. Past these, an epilogue says nothing about the present sp. */
static bool moves_sp_otherwise(struct bt_cursor code, unsigned word_size)
{
    if (BT_CODE_SKIP(&code, "\xc9\xc3"))
        return true;
    return (word_size == 4 || BT_CODE_SKIP(&code, "\x48")) &&
           (BT_CODE_SKIP(&code, "\x81\xec") ||
            (BT_CODE_SKIP(&code, "\x83\xec") && bt_cursor_u8(&code) < 0x80));
}

/* The first bytes that read as an epilogue. They may be another function's, or no instructions at
 * all: the search checks the guess as it does any other. */
uint32_t bt_x86_guess_frame_size(struct bt_cursor code, unsigned word_size)
{
    for (; bt_cursor_remaining(&code) > 0 && !moves_sp_otherwise(code, word_size);
         code.position++) {
        struct bt_cursor epilogue = code;
        int64_t size = skip_release(&epilogue, word_size);
        while (skip_pop(&epilogue, word_size))
            size += word_size;
        if (size <= 0 || size > INT32_MAX)
            continue;
        BT_CODE_SKIP(&epilogue, "\xc5\xf8\x77"); /* vzeroupper */
        BT_CODE_SKIP(&epilogue, "\xf3");         /* rep */
        if (BT_CODE_SKIP(&epilogue, "\xc3"))
            return (uint32_t)size;
    }
    return 0;
}
