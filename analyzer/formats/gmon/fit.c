#include "analyzer/formats/gmon/fit.h"

#include "analyzer/formats/open.h"
#include "common/base/file.h"
#include "common/symbols/by_address.h"
#include "common/symbols/elf/elf_file.h"

#define PAGE_MASK UINT64_C(0xfff)
#define RANGE_ROUNDING 16 /* glibc rounds the histogram's ends outwards, by less than this */

/* The calls to mcount that compilers emit: the first four bytes of one, as they lie in the file. */
static const struct {
    uint16_t machine;
    uint8_t length;
    uint8_t mask[4];
    uint8_t value[4];
} calls[] = {
    {EM_X86_64, 5, {0xff}, {0xe8}},
    {EM_X86_64, 6, {0xff, 0x38}, {0xff, 0x10}},
    {EM_386, 5, {0xff}, {0xe8}},
    {EM_386, 6, {0xff, 0x38}, {0xff, 0x10}},
    {EM_AARCH64, 4, {0, 0, 0, 0xfc}, {0, 0, 0, 0x94}},
    {EM_PPC, 4, {0xfc, 0, 0, 0x03}, {0x48, 0, 0, 0x01}},
};

static bool touches_code(const struct bt_image *image, uint64_t low, uint64_t high)
{
    bt_array_for_each(segment, &image->segments) {
        if (segment->is_code && high >= segment->address && low < segment->address + segment->size)
            return true;
    }
    return false;
}

/* True also for a machine whose calls are not known. */
static bool follows_call(const struct bt_image *image, uint64_t address)
{
    bool is_known = false;
    for (size_t i = 0; i < BT_COUNT_OF(calls); i++) {
        if (calls[i].machine != image->machine)
            continue;
        is_known = true;
        uint8_t code[4];
        uint64_t offset;
        bool matches =
            bt_segments_offset_of(&image->segments, address - calls[i].length, &offset) &&
            bt_file_read_at(image->fd, offset, code, sizeof code);
        for (size_t byte = 0; matches && byte < sizeof code; byte++)
            matches = (code[byte] & calls[i].mask[byte]) == calls[i].value[byte];
        if (matches)
            return true;
    }
    return !is_known;
}

static bool begins_function(struct bt_symbols *symbols, uint64_t address)
{
    size_t count = 0;
    const struct bt_symbol *functions = symbols ? bt_symbols_functions(symbols, &count) : NULL;
    size_t next = functions ? bt_count_rows_up_to(functions, count, sizeof *functions, address) : 0;
    return next && functions[next - 1].address == address;
}

/* glibc's histogram ends at `etext`, which linkers put after a section or a segment of code. */
static bool ends_code(const struct bt_image *image, uint64_t address)
{
    bool found = false;
    bt_array_for_each(segment, &image->segments)
        found |= segment->is_code && address - (segment->address + segment->size) < RANGE_ROUNDING;
    BT_AUTO_ELF *elf = bt_elf_begin(image->fd, ELF_C_READ);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        found |= gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
                 address - (header.sh_addr + header.sh_size) < RANGE_ROUNDING;
    return found;
}

/* glibc takes a position-independent program's load address off since 2.27; others leave it on.
 * Their histogram begins at the program's first byte, or at its entry point. */
static void remove_load_address(struct bt_gmon *gmon, const struct bt_image *image)
{
    const struct bt_gmon_histogram *first = gmon->histograms.items;
    if (!image->is_position_independent || !gmon->histograms.count ||
        touches_code(image, first->low, first->high))
        return;
    uint64_t start = first->low & PAGE_MASK ? image->entry : image->segments.items[0].address;
    uint64_t bias = (first->low & ~PAGE_MASK) - (start & ~PAGE_MASK);
    bt_array_for_each(histogram, &gmon->histograms) {
        histogram->low -= bias;
        histogram->high -= bias;
    }
    bt_array_for_each(arc, &gmon->arcs) {
        arc->from -= bias;
        arc->to -= bias;
    }
    bt_array_for_each(block, &gmon->blocks)
        block->to -= bias;
}

static bool fail_mismatch(const struct bt_image *image, const char *reason, struct bt_error *error)
{
    bt_error_set(error, "the binary %s does not match: %s; name the very build that was run",
                 image->path, reason);
    error->code = BT_NEEDS_BINARY;
    return false;
}

bool bt_gmon_fit(struct bt_gmon *gmon, const struct bt_image *image, struct bt_symbols *symbols,
                 const char **doubt, struct bt_error *error)
{
    if (!image->segments.count)
        return fail_mismatch(image, "it has no code to load", error);
    if (!bt_gmon_parse(gmon, image->word_size, image->is_big_endian, error))
        return error->code == BT_NEEDS_BINARY && fail_mismatch(image, error->message, error);
    remove_load_address(gmon, image);

    size_t outside = 0, misplaced = 0;
    bt_array_for_each(arc, &gmon->arcs) {
        outside += !touches_code(image, arc->to, arc->to);
        misplaced += !begins_function(symbols, arc->to) && !follows_call(image, arc->to);
    }
    bool has_other_size = false;
    if (gmon->histograms.count == 1 && gmon->histograms.items->bin_count) {
        const struct bt_gmon_histogram *histogram = gmon->histograms.items;
        if (!touches_code(image, histogram->low, histogram->high))
            return fail_mismatch(image, "it has no code at the sampled addresses", error);
        /* A program that calls monstartup itself may sample any range. */
        bool spans_program =
            histogram->low == image->segments.items[0].address || image->entry - histogram->low < 4;
        has_other_size = spans_program && !ends_code(image, histogram->high);
    }
    if (outside > gmon->arcs.count / 2)
        return fail_mismatch(image, "it has no code at the called addresses", error);
    if (has_other_size && misplaced)
        return fail_mismatch(image, "its code has another size, and its functions lie elsewhere",
                             error);
    *doubt = misplaced        ? "some recorded calls do not lead to the start of a function"
             : has_other_size ? "its code has another size than the code that was sampled"
                              : NULL;
    return true;
}
