#include "common/symbols/elf/function_start.h"

#include <elf.h>
#include <stdbool.h>
#include <string.h>

#define X86_ALIGNMENT 16
#define MOST_PADDING 63

/* Whether padding begins at `end`, before `size`. */
static bool x86_is_padded(const uint8_t *code, size_t end, size_t size)
{
    return code[end] == 0x90 || code[end] == 0xcc || code[end] == 0xeb ||
           (size - end >= 2 && (code[end + 1] == 0x1f || code[end + 1] == 0x90)) ||
           (size - end >= 6 && code[end] == 0x66);
}

/* A loop is aligned too, and may follow a jump. It does not begin by saving a register. */
static bool x86_jumps_before_prologue(const uint8_t *code, size_t end, size_t size)
{
    const uint8_t *next = code + size;
    if (next[0] != 0x53 && next[0] != 0x55 && !(next[0] == 0x41 && (next[1] & 0xfc) == 0x54))
        return false;
    /* The jump's distance may have been taken for padding. */
    for (size_t at = end; at < size && at <= end + 4; at++) {
        bool is_jump = (at >= 2 && code[at - 2] == 0xeb) || (at >= 5 && code[at - 5] == 0xe9);
        if (is_jump && x86_is_padded(code, at, size))
            return true;
    }
    return false;
}

/* `size` bytes come before an aligned address. */
static bool x86_ends_function(const uint8_t *code, size_t size)
{
    /* Every byte of the long no-ops, and of `int3`. */
    static const char padding[] = "\x90\x66\x2e\x0f\x1f\x40\x44\x80\x84\xcc\0";
    size_t end = size;
    while (end > 0 && size - end < MOST_PADDING && memchr(padding, code[end - 1], sizeof padding))
        end--;
    /* Assemblers jump over a long run of padding. */
    if (end >= 2 && code[end - 2] == 0xeb && code[end - 1] == size - end)
        end -= 2;
    if (end < 2 || code[end - 1] != 0xc3)
        return x86_jumps_before_prologue(code, end, size);
    /* That byte is common within instructions. Without padding, it needs vzeroupper, rep or a pop.
     */
    uint8_t before = code[end - 2];
    if (end == size)
        return before == 0x77 || before == 0xf3 || before == 0x5b || before == 0x5d;
    return x86_is_padded(code, end, size);
}

static bool aarch64_ends_in_return(const uint8_t *code, size_t size)
{
    while (size >= 4 && memcmp(code + size - 4, "\x1f\x20\x03\xd5", 4) == 0) /* nop */
        size -= 4;
    return size >= 4 && memcmp(code + size - 4, "\xc0\x03\x5f\xd6", 4) == 0;
}

uint64_t bt_likely_function_start(unsigned machine, const uint8_t *code, size_t size,
                                  uint64_t start)
{
    bool is_x86 = machine == EM_X86_64 || machine == EM_386;
    if (!is_x86 && machine != EM_AARCH64)
        return start;
    size_t step = is_x86 ? X86_ALIGNMENT : 4;
    for (size_t back = (size_t)((start + size) % step); back < size; back += step)
        if ((is_x86 ? x86_ends_function : aarch64_ends_in_return)(code, size - back))
            return start + (size - back);
    return start;
}
