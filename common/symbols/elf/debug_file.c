#include "common/symbols/elf/debug_file.h"

#include "common/base/file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"
#define MOST_UNPACKED_BYTES (256 << 20)

static bool has_checksum(int fd, uint32_t wanted)
{
    uint8_t piece[16384];
    uLong checksum = crc32(0, NULL, 0);
    for (ssize_t size; (size = read(fd, piece, sizeof piece)) > 0;)
        checksum = crc32(checksum, piece, (uInt)size);
    return checksum == wanted;
}

static bool matches(int fd, const struct bt_image *image, uint32_t checksum)
{
    if (!*image->build_id)
        return has_checksum(fd, checksum);
    BT_AUTO_ELF *elf = bt_elf_begin(fd, ELF_C_READ);
    BT_AUTO_FREE char *build_id = bt_elf_build_id(elf);
    return strcmp(build_id, image->build_id) == 0;
}

char *bt_debug_file_installed_path(const char *root, const char *id)
{
    if (strlen(id) <= 2 || id[strspn(id, "0123456789abcdef")])
        return NULL;
    return bt_format("%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root, id, id + 2);
}

static void list_places(const struct bt_image *image, const char *link, const char *root,
                        bt_texts *places)
{
    char *installed = bt_debug_file_installed_path(root, image->build_id);
    if (installed)
        bt_array_push(places, installed);
    if (!link || strchr(link, '/'))
        return;
    int folder = (int)(bt_image_name(image) - image->path);
    bt_array_push(places, bt_format("%s%.*s%s", root, folder, image->path, link));
    bt_array_push(places, bt_format("%s%.*s.debug/%s", root, folder, image->path, link));
    bt_array_push(places, bt_format("%s" DEBUG_FOLDER "%.*s%s", root, folder, image->path, link));
}

int bt_debug_file_open(const struct bt_image *image, Elf *elf, const char *given,
                       struct bt_error *problem)
{
    GElf_Word checksum = 0;
    const char *link = elf ? dwelf_elf_gnu_debuglink(elf, &checksum) : NULL;
    BT_CLEANUP(bt_texts_deinit) bt_texts places = {0};
    if (given)
        bt_texts_add(&places, given);
    list_places(image, link, "", &places);
    if (image->pid) {
        BT_AUTO_FREE char *container = bt_format("/proc/%d/root", image->pid);
        list_places(image, link, container, &places);
    }
    struct bt_error first = {0};
    bt_array_for_each(place, &places) {
        int fd = bt_open_regular_file(AT_FDCWD, *place, 0);
        if (fd >= 0 && matches(fd, image, checksum))
            return fd;
        if (!*first.message && fd >= 0 && strcmp(*place, image->path) != 0)
            bt_error_set(&first, "%s is from another build, or damaged", *place);
        else if (!*first.message && fd < 0 && errno == EACCES && access(*place, F_OK) == 0)
            bt_error_set_errno(&first, EACCES, "cannot open %s", *place);
        bt_close_pointer(&fd);
    }
    if (*first.message)
        *problem = first;
    return -1;
}

int bt_debug_file_unpack(Elf *elf, struct bt_error *problem)
{
    GElf_Shdr header;
    Elf_Data *packed = elf_rawdata(bt_elf_find_section(elf, ".gnu_debugdata", &header), NULL);
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!packed || lzma_stream_decoder(&stream, MOST_UNPACKED_BYTES, 0) != LZMA_OK)
        return -1;
    stream.next_in = packed->d_buf;
    stream.avail_in = packed->d_size;

    int fd = memfd_create("gnu_debugdata", MFD_CLOEXEC);
    lzma_ret status = LZMA_OK;
    while (status == LZMA_OK && stream.total_out < MOST_UNPACKED_BYTES) {
        uint8_t piece[16384];
        stream.next_out = piece;
        stream.avail_out = sizeof piece;
        status = lzma_code(&stream, LZMA_FINISH);
        if (!bt_file_write_all(fd, piece, sizeof piece - stream.avail_out))
            status = LZMA_BUF_ERROR;
    }
    lzma_end(&stream);
    if (status == LZMA_STREAM_END)
        return fd;
    bt_error_set(problem, ".gnu_debugdata is damaged, or unpacks to over 256 MiB");
    bt_close_pointer(&fd);
    return -1;
}

/* `objcopy --only-keep-debug` keeps each segment's address and size in memory, but not its offset.
 * Linkers put a segment at the first free offset that is congruent to its address. */
void bt_debug_file_segments(Elf *debug, bt_segments *segments)
{
    uint64_t free_offset = 0;
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(debug, i, &header); i++) {
        if (header.p_type != PT_LOAD)
            continue;
        bool is_code = header.p_flags & PF_X;
        uint64_t offset = free_offset + (header.p_vaddr - free_offset) % BT_MAX(header.p_align, 1);
        if (is_code && header.p_filesz == header.p_memsz) /* an unstripped binary, or eu-strip's */
            offset = header.p_offset;
        if (is_code)
            bt_array_push(segments,
                          (struct bt_segment){offset, header.p_vaddr, header.p_memsz, true});
        free_offset = offset + header.p_memsz;
    }
}
