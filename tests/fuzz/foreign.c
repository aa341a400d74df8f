#include "tests/fuzz/foreign.h"

#include "common/base/file.h"
#include "common/symbols/image.h"
#include "common/unwind/machine.h"
#include "tests/fuzz/target.h"

#include <elf.h>

#define CODE(text) text, sizeof(text) - 1

static const struct {
    const char *code;
    size_t size;
} machines[BT_ARCHITECTURE_END] = {
    [BT_ARCHITECTURE_X86_64] = {CODE("\xff\x25\0\0\0\0"                 /* a PLT entry */
                                     "\xe8\xf5\xff\xff\xff"             /* a call of it */
                                     "\xff\xd0"                         /* call *%rax */
                                     "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"   /* sigreturn */
                                     "\x5d\xc3")},                      /* pop; ret */
    [BT_ARCHITECTURE_I386] = {CODE("\xff\xa3\x0c\0\0\0"                 /* a PLT entry */
                                   "\xe8\xf5\xff\xff\xff"               /* a call of it */
                                   "\xff\xd0"                           /* call *%eax */
                                   "\x58\xb8\x77\0\0\0\xcd\x80"         /* sigreturn */
                                   "\xb8\xad\0\0\0\xcd\x80\xc3")},      /* rt_sigreturn; ret */
    [BT_ARCHITECTURE_AARCH64] = {CODE("\x10\0\0\x90\x11\x02\x40\xf9"    /* a PLT entry */
                                      "\xfe\xff\xff\x97"                /* a call of it */
                                      "\0\0\x3f\xd6"                    /* blr x0 */
                                      "\x68\x11\x80\xd2\x01\0\0\xd4")}, /* sigreturn */
    [BT_ARCHITECTURE_ARM] = {CODE(
        "\0\xc6\x8f\xe2\x04\xf0\xbc\xe5"   /* a PLT entry */
        "\x80\xb5\x82\xb0"                 /* Thumb: push; sub sp */
        "\xff\xf7\xf8\xef"                 /* a call of the entry */
        "\x80\x47\x02\xb0\x08\xbf\x80\xbd" /* blx r0; add sp; it eq; pop */
        "\x77\x70\xa0\xe3\0\0\0\xef")},    /* ARM: sigreturn */
};

bt_buffer fuzz_foreign_program(enum bt_architecture architecture)
{
    struct bt_error error;
    bt_buffer program = {0};
    BT_AUTO_IMAGE *image = bt_image_open(SAMPLE_PROGRAM, &error);
    FUZZ_REQUIRE(image && bt_file_read(SAMPLE_PROGRAM, UINT32_MAX, &program, &error),
                 error.message);
    /* Some linkers put the headers into the segment of the code. */
    bt_array_for_each(segment, &image->segments) {
        uint64_t start = segment->offset ? segment->offset : image->entry - segment->address;
        for (uint64_t at = start; segment->is_code && at < segment->offset + segment->size; at++)
            program.items[at] =
                (uint8_t)machines[architecture].code[at % machines[architecture].size];
    }
    uint16_t machine = bt_machine_of(architecture)->elf_machine;
    memcpy(program.items + offsetof(Elf64_Ehdr, e_machine), &machine, sizeof machine);
    return program;
}
