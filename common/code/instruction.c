#include "common/code/instruction.h"

#include "common/code/decoder/sets.h"

#include <elf.h>
#include <stdio.h>

struct bt_decoder {
    enum bt_instruction_set set;
    struct bt_capstone *capstone;
};

static const struct {
    const char *name;
    unsigned machine;
    uint8_t alignment;
    bool is_x86;
} sets[] = {
    [BT_SET_X86_64] = {"x86-64", EM_X86_64, 1, true},     [BT_SET_I386] = {"i386", EM_386, 1, true},
    [BT_SET_AARCH64] = {"aarch64", EM_AARCH64, 4, false}, [BT_SET_ARM] = {"ARM", EM_ARM, 4, false},
    [BT_SET_THUMB] = {"Thumb", EM_ARM, 2, false},
};

enum bt_instruction_set bt_instruction_set_of(unsigned machine)
{
    for (enum bt_instruction_set set = 0; set < BT_COUNT_OF(sets); set++)
        if (sets[set].machine == machine)
            return set;
    return BT_SET_UNKNOWN;
}

struct bt_decoder *bt_decoder_create(enum bt_instruction_set set, struct bt_error *error)
{
    if (set == BT_SET_UNKNOWN || set >= BT_COUNT_OF(sets)) {
        bt_error_set(error, "only x86 and ARM instructions can be decoded");
        return NULL;
    }
    struct bt_decoder decoder = {.set = set};
    bool has_library = false;
#ifdef BT_HAS_ZYDIS
    has_library = sets[set].is_x86;
#endif
#ifdef BT_HAS_CAPSTONE
    if (!sets[set].is_x86)
        has_library = (decoder.capstone = bt_capstone_create(set));
#endif
    if (has_library)
        return bt_copy_bytes(&decoder, sizeof decoder);
    bt_error_set(error,
                 "%s, which decodes %s instructions, is missing or was left out of this build",
                 sets[set].is_x86 ? "Zydis" : "Capstone", sets[set].name);
    return NULL;
}

struct bt_decoder *bt_decoder_create_without_text(enum bt_instruction_set set)
{
    struct bt_decoder decoder = {.set = set};
    return set == BT_SET_AARCH64 ? bt_copy_bytes(&decoder, sizeof decoder)
                                 : bt_decoder_create(set, &(struct bt_error){0});
}

void bt_decoder_destroy(struct bt_decoder *decoder)
{
#ifdef BT_HAS_CAPSTONE
    if (decoder && decoder->capstone)
        bt_capstone_destroy(decoder->capstone);
#endif
    free(decoder);
}

void bt_decoder_destroy_pointer(struct bt_decoder **decoder)
{
    bt_decoder_destroy(*decoder);
}

static void write_as_data(const uint8_t *code, size_t size, struct bt_instruction_text *text)
{
    uint32_t value = 0;
    for (size_t i = size; i-- > 0;)
        value = value << 8 | code[i];
    snprintf(text->mnemonic, sizeof text->mnemonic, size == 1 ? ".byte" : ".inst");
    snprintf(text->operands, sizeof text->operands, "0x%0*x", (int)(2 * size), value);
}

bool bt_decode(struct bt_decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
               struct bt_instruction *instruction, struct bt_instruction_text *text)
{
    *instruction = (struct bt_instruction){.address = address};
#ifdef BT_HAS_ZYDIS
    if (sets[decoder->set].is_x86 && bt_decode_x86(decoder->set, code, size, instruction, text))
        return true;
#endif
#ifdef BT_HAS_CAPSTONE
    if (decoder->capstone && (text || decoder->set != BT_SET_AARCH64) &&
        bt_decode_arm(decoder->capstone, code, size, instruction, text))
        return true;
#endif
    uint8_t alignment = sets[decoder->set].alignment;
    instruction->size = size < alignment ? 1 : alignment;
    if (text)
        write_as_data(code, instruction->size, text);
    if (decoder->set != BT_SET_AARCH64 || size < alignment)
        return false;
    bt_decode_aarch64(bt_aarch64_word(code), instruction);
    return true;
}
