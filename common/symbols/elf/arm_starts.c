/* 32-bit ARM has no unwind tables to speak of, so all of a stripped binary's local functions have
 * to be told apart by their code. Thumb's are known by the calls of them, and by their prologues.
 */
#include "common/base/cursor.h"
#include "common/symbols/by_address.h"
#include "common/symbols/elf/arm_effect.h"
#include "common/symbols/elf/function_start.h"

/* How far into a function its prologue may come, after a test for an early return. */
#define LATEST_PROLOGUE 64
#define RETURN_IN_ARM 0xe12fff1e

static uint32_t word_at(struct bt_cursor code, size_t position)
{
    bt_cursor_seek(&code, position);
    return bt_cursor_u32(&code);
}

static bool saves_link(struct bt_arm_effect effect)
{
    return effect.action == BT_ARM_STORE && effect.condition == BT_ARM_ALWAYS &&
           effect.from == BT_ARM_SP && effect.amount < 0 && effect.list >> BT_ARM_LR == 1;
}

static void add_starts(struct bt_cursor code, uint32_t start, bt_function_starts *starts,
                       bt_function_starts *prologues)
{
    for (uint32_t at = 0, size; at + 4 <= code.size; at += size) {
        uint32_t word = word_at(code, at);
        struct bt_arm_effect effect = bt_arm_effect_of(word, start + at + 1);
        size = effect.size;
        if (effect.action == BT_ARM_CALL && effect.target - start < code.size)
            bt_array_push(starts, effect.target & ~1U);
        /* Half of an ARM prologue reads as Thumb's. */
        bool is_arm = (start + at) % 4 == 2 && word_at(code, at + 2) >> 27 == 0x1c;
        if (saves_link(effect) && !(is_arm && size == 4))
            bt_array_push(prologues, start + at);
    }
    for (uint32_t at = (0 - start) % 4; at + 8 <= code.size; at += 4) {
        uint32_t word = word_at(code, at);
        if (word == RETURN_IN_ARM)
            bt_array_push(starts, start + at + 4);
        else if (word >> 28 == BT_ARM_ALWAYS && word_at(code, at + 4) >> 27 == 0x1c &&
                 saves_link(bt_arm_effect_of(word, start + at)))
            bt_array_push(prologues, start + at);
    }
}

void bt_arm_function_starts(Elf *elf, bt_function_starts *starts)
{
    bt_function_starts prologues = {0};
    GElf_Shdr header;
    bt_array_push(starts, 0);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        Elf_Data *data = gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR
                             ? elf_rawdata(section, NULL)
                             : NULL;
        if (data && data->d_buf && data->d_size < UINT32_MAX / 2)
            add_starts(bt_cursor_over(data->d_buf, data->d_size), (uint32_t)header.sh_addr & ~1U,
                       starts, &prologues);
    }
    bt_array_sort(starts, bt_compare_starts);
    bt_array_sort(&prologues, bt_compare_starts);
    uint64_t previous = 0;
    bt_array_for_each(prologue, &prologues) {
        uint64_t called = starts->items[bt_count_up_to(starts, *prologue) - 1];
        bool is_its_own = *prologue - called <= LATEST_PROLOGUE && called > previous;
        previous = *prologue;
        *prologue = is_its_own ? called : *prologue;
    }
    bt_array_for_each(prologue, &prologues)
        bt_array_push(starts, *prologue);
    bt_array_sort(starts, bt_compare_starts);
    bt_array_deinit(&prologues);
}
