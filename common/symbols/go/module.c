#include "common/symbols/go/module.h"

#include "common/base/cursor.h"
#include "common/base/file.h"
#include "common/symbols/elf/elf_file.h"

#define MOST_COPIED_BYTES (256 << 20)
#define MOST_CANDIDATES 64
#define LONGEST_HEADER 256

/* The words of runtime.moduledata. A slice is its address, its length and its capacity. */
enum {
    HEADER,
    NAMES,
    FUNCTIONS = 13,
    TEXT = 22,
    FIRST_DATA_CANDIDATE = 38,
    WORDS = FIRST_DATA_CANDIDATE + BT_GO_DATA_CANDIDATES,
};

bool bt_go_read_at(const struct bt_image *image, uint64_t address, void *bytes, size_t size)
{
    uint64_t offset;
    return bt_segments_offset_of(&image->segments, address, &offset) &&
           bt_file_read_at(image->fd, offset, bytes, size);
}

/* Some linkers leave a pointer 0 in the file, and give its value in the relocation alone. */
static void relocate(const struct bt_image *image, Elf *elf, uint64_t address, bt_buffer *copy)
{
    size_t word = image->word_size;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !(header.sh_flags & SHF_ALLOC) || header.sh_size > MOST_COPIED_BYTES)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Rela entry;
        for (int i = 0; gelf_getrela(data, i, &entry); i++) {
            uint64_t at = entry.r_offset - address;
            if (GELF_R_SYM(entry.r_info) || at >= copy->count || copy->count - at < word)
                continue;
            for (size_t byte = 0; byte < word; byte++)
                copy->items[at + (image->is_big_endian ? word - 1 - byte : byte)] =
                    (uint8_t)((uint64_t)entry.r_addend >> 8 * byte);
        }
    }
}

static bool copy_range(const struct bt_image *image, Elf *elf, uint64_t address, uint64_t size,
                       bt_buffer *copy)
{
    if (size > MOST_COPIED_BYTES || size > (uint64_t)image->size)
        return false;
    *copy = (bt_buffer){bt_allocate((size_t)size, 1), (size_t)size, (size_t)size};
    if (!bt_go_read_at(image, address, copy->items, copy->count)) {
        bt_array_deinit(copy);
        return false;
    }
    relocate(image, elf, address, copy);
    return true;
}

/* The table is a header and five slices, the names first and the functions last. */
static bool may_describe_module(const uint64_t *words)
{
    return words[FUNCTIONS] > words[NAMES] && words[NAMES + 1] == words[NAMES + 2] &&
           words[FUNCTIONS + 1] && words[FUNCTIONS + 1] == words[FUNCTIONS + 2];
}

static bool has_magic(const struct bt_image *image, uint64_t address)
{
    uint8_t bytes[4];
    struct bt_cursor magic = {bytes, sizeof bytes, .big_endian = image->is_big_endian};
    return bt_go_read_at(image, address, bytes, sizeof bytes) && bt_cursor_u32(&magic) >= ~0xfU;
}

/* The data that holds the description. Where the sections are gone, or llvm-strip has garbled their
 * names, Go's own linker can be told by how it begins the segment. */
static bool copy_data(const struct bt_image *image, Elf *elf, bt_buffer *data)
{
    static const char mark[] = "\xff Go buildinf:";
    GElf_Shdr header;
    if (bt_elf_find_section(elf, ".go.module", &header) ||
        bt_elf_find_section(elf, ".noptrdata", &header))
        return copy_range(image, elf, header.sh_addr, header.sh_size, data);
    char start[sizeof mark - 1];
    const struct bt_segment *last = image->segments.count ? &bt_array_last(&image->segments) : NULL;
    return last && bt_go_read_at(image, last->address, start, sizeof start) &&
           memcmp(start, mark, sizeof start) == 0 &&
           copy_range(image, elf, last->address, last->size, data);
}

bool bt_go_module_read(const struct bt_image *image, struct bt_go_module *module)
{
    BT_AUTO_ELF *elf = bt_elf_begin(image->fd, ELF_C_READ);
    BT_AUTO_BUFFER data = {0};
    if (!copy_data(image, elf, &data))
        return false;

    size_t word = image->word_size, candidates = 0;
    for (size_t at = 0; at + WORDS * word <= data.count && candidates < MOST_CANDIDATES;
         at += word) {
        struct bt_cursor cursor = {data.items, data.count, at, .big_endian = image->is_big_endian};
        uint64_t words[WORDS];
        words[HEADER] = bt_cursor_integer(&cursor, word);
        words[NAMES] = bt_cursor_integer(&cursor, word);
        if (words[NAMES] - words[HEADER] - 1 >= LONGEST_HEADER)
            continue;
        for (size_t i = NAMES + 1; i < WORDS; i++)
            words[i] = bt_cursor_integer(&cursor, word);
        if (!may_describe_module(words))
            continue;
        candidates++;
        if (!has_magic(image, words[HEADER]))
            continue;
        module->text = words[TEXT];
        memcpy(module->data_candidates, words + FIRST_DATA_CANDIDATE,
               sizeof module->data_candidates);
        return copy_range(image, elf, words[HEADER],
                          words[FUNCTIONS] + words[FUNCTIONS + 1] - words[HEADER], &module->table);
    }
    return false;
}
