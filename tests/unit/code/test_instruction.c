#include "common/code/instruction.h"
#include "tests/unit/unit.h"

#define CODE(bytes) bytes, sizeof(bytes) - 1

/* At 0x1000. The addresses are as objdump gives them. */
static const struct {
    enum bt_instruction_set set;
    enum bt_flow flow;
    const char *code;
    size_t size;
    uint64_t target;
    uint64_t reference;
    const char *mnemonic;
    const char *operands;
} cases[] = {
    {BT_SET_X86_64, BT_FLOW_CALL, CODE("\xe8\x10\0\0\0"), 0x1015, 0, "call", "0x1015"},
    {BT_SET_X86_64, BT_FLOW_BRANCH, CODE("\x75\xfc"), 0xffe, 0, "jnz", "0xffe"},
    {BT_SET_X86_64, BT_FLOW_JUMP, CODE("\xff\x25\x10\0\0\0"), 0, 0x1016, "jmp", "[0x1016]"},
    {BT_SET_X86_64, BT_FLOW_NEXT, CODE("\x83\x3d\x10\0\0\0\x01"), 0, 0x1017, "cmp",
     "dword ptr [0x1017], 0x1"},
    {BT_SET_X86_64, BT_FLOW_NEXT, CODE("\xf0\x0f\xb1\x0f"), 0, 0, "lock cmpxchg", "[rdi], ecx"},
    {BT_SET_X86_64, BT_FLOW_NEXT, CODE("\x62\xf1\x75\x48\xfe\xc2"), 0, 0, "vpaddd",
     "zmm0, zmm1, zmm2"},
    {BT_SET_X86_64, BT_FLOW_RETURN, CODE("\xc3"), 0, 0, "ret", ""},
    {BT_SET_X86_64, BT_FLOW_TRAP, CODE("\x0f\x0b"), 0, 0, "ud2", ""},
    {BT_SET_I386, BT_FLOW_NEXT, CODE("\x8b\x05\x10\0\0\0"), 0, 0, "mov", "eax, [0x10]"},
    {BT_SET_AARCH64, BT_FLOW_CALL, CODE("\xff\xff\xff\x97"), 0xffc, 0, "bl", "0xffc"},
    {BT_SET_AARCH64, BT_FLOW_BRANCH, CODE("\x40\x00\x08\x36"), 0x1008, 0, "tbz", "w0, #1, 0x1008"},
    {BT_SET_AARCH64, BT_FLOW_NEXT, CODE("\x00\x00\x00\xb0"), 0, 0x2000, "adrp", "x0, 0x2000"},
    {BT_SET_AARCH64, BT_FLOW_NEXT, CODE("\x40\x00\x00\x58"), 0, 0x1008, "ldr", "x0, 0x1008"},
    {BT_SET_AARCH64, BT_FLOW_RETURN, CODE("\xff\x0b\x5f\xd6"), 0, 0, NULL, NULL}, /* retaa */
    {BT_SET_ARM, BT_FLOW_BRANCH, CODE("\x01\x00\x00\x0a"), 0x100c, 0, "beq", "0x100c"},
    {BT_SET_ARM, BT_FLOW_RETURN, CODE("\x1e\xff\x2f\xe1"), 0, 0, "bx", "lr"},
    {BT_SET_THUMB, BT_FLOW_RETURN, CODE("\x10\xbd"), 0, 0, "pop", "{r4, pc}"},
    {BT_SET_THUMB, BT_FLOW_NEXT, CODE("\x01\x48"), 0, 0x1008, "ldr", "r0, [pc, #4]"},
};

UNIT_TEST(instructions_of_each_set)
{
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        struct bt_error error;
        BT_AUTO_DECODER *decoder = bt_decoder_create(cases[i].set, &error);
        struct bt_instruction_text text, *texts[] = {NULL, &text};
        for (size_t j = 0; j < BT_COUNT_OF(texts); j++) {
            struct bt_instruction decoded;
            assert_true(bt_decode(decoder, (const uint8_t *)cases[i].code, cases[i].size, 0x1000,
                                  &decoded, texts[j]));
            assert_int_equal(decoded.size, cases[i].size);
            assert_int_equal(decoded.flow, cases[i].flow);
            assert_int_equal(decoded.has_target ? decoded.target : 0, cases[i].target);
            assert_int_equal(decoded.has_reference ? decoded.reference : 0, cases[i].reference);
        }
        if (cases[i].mnemonic) {
            assert_string_equal(text.mnemonic, cases[i].mnemonic);
            assert_string_equal(text.operands, cases[i].operands);
        }
    }
}

UNIT_TEST(what_is_cut_short_is_data)
{
    for (enum bt_instruction_set set = BT_SET_X86_64; set <= BT_SET_THUMB; set++) {
        struct bt_error error;
        BT_AUTO_DECODER *decoder = bt_decoder_create(set, &error);
        struct bt_instruction decoded;
        struct bt_instruction_text text;
        assert_false(bt_decode(decoder, (const uint8_t *)"\xe8", 1, 0, &decoded, &text));
        assert_int_equal(decoded.size, 1);
        assert_string_equal(text.mnemonic, ".byte");
        assert_string_equal(text.operands, "0xe8");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instructions_of_each_set),
        cmocka_unit_test(what_is_cut_short_is_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
