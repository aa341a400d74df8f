#include "common/symbols/image.h"

#include "common/base/disk_call.h"
#include "common/base/file.h"
#include "common/base/paths.h"
#include "common/symbols/elf/elf_file.h"
#include "common/symbols/elf/frame_tables.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define MOST_SEGMENTS 256

struct bt_image *bt_image_create(enum bt_image_kind kind, const char *path, const char *build_id)
{
    static _Atomic uint64_t last_serial;
    struct bt_image *image = bt_new(struct bt_image);
    image->serial = ++last_serial;
    image->kind = kind;
    image->path = bt_copy_text(path);
    image->build_id = bt_copy_text(build_id);
    image->fd = -1;
    image->references = 1;
    return image;
}

static void read_headers(struct bt_image *image, Elf *elf, const GElf_Ehdr *header)
{
    image->machine = header->e_machine;
    image->word_size = header->e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    image->is_big_endian = header->e_ident[EI_DATA] == ELFDATA2MSB;
    image->is_position_independent = header->e_type == ET_DYN;
    image->entry = header->e_entry;

    GElf_Phdr segment;
    for (int i = 0; i < MOST_SEGMENTS && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            bt_array_push(&image->segments,
                          (struct bt_segment){segment.p_offset, segment.p_vaddr, segment.p_filesz,
                                              segment.p_flags & PF_X});

    /* Old linkers do not set DF_1_PIE, and libc has an interpreter too. */
    image->is_program =
        header->e_type == ET_EXEC || bt_elf_dynamic_value(elf, DT_FLAGS_1) & DF_1_PIE ||
        (bt_elf_find_segment(elf, PT_INTERP, &segment) && !bt_elf_dynamic_value(elf, DT_SONAME));
}

struct bt_image *bt_image_adopt(int fd, const char *path, struct bt_error *error)
{
    struct stat status;
    GElf_Ehdr header;
    bool is_regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    BT_AUTO_ELF *elf = is_regular ? bt_elf_begin(fd, ELF_C_READ) : NULL;
    if (!elf || !gelf_getehdr(elf, &header)) {
        close(fd);
        bt_error_set(error, "%s is not an ELF program or library", path);
        return NULL;
    }
    BT_AUTO_FREE char *build_id = bt_elf_build_id(elf);
    struct bt_image *image = bt_image_create(BT_IMAGE_ELF, path, build_id);
    image->fd = fd;
    image->inode = status.st_ino;
    image->size = status.st_size;
    image->modified = bt_file_time(status.st_mtim);
    read_headers(image, elf, &header);
    return image;
}

struct bt_image *bt_image_open(const char *path, struct bt_error *error)
{
    int fd = bt_open_regular_file(AT_FDCWD, path, 0);
    if (fd >= 0)
        return bt_image_adopt(fd, path, error);
    if (errno == EINVAL)
        bt_error_set(error, "cannot open %s: it is not a regular file", path);
    else
        bt_error_set_errno(error, errno, "cannot open %s", path);
    return NULL;
}

struct bt_image *bt_image_retain(struct bt_image *image)
{
    if (image)
        image->references++;
    return image;
}

void bt_image_release(struct bt_image *image)
{
    if (!image || --image->references > 0)
        return;
    bt_frame_tables_destroy(image->frame_tables);
    bt_image_release(image->opened_late);
    bt_image_release(image->inherited.image);
    bt_close_pointer(&image->fd);
    bt_array_deinit(&image->segments);
    free(image->path);
    free(image->build_id);
    free(image->jitdump_path);
    free(image);
}

void bt_image_release_pointer(struct bt_image **image)
{
    bt_image_release(*image);
}

bool bt_image_is_intact(const struct bt_image *image)
{
    if (image->kind != BT_IMAGE_ELF)
        return false;
    if (bt_image_is_untouched(image))
        return true;
    struct stat status;
    if (fstat(image->fd, &status) != 0 || status.st_size != image->size)
        return false;
    /* It may only have been touched, or written again with the same contents. */
    BT_AUTO_ELF *elf = bt_elf_begin(image->fd, ELF_C_READ);
    BT_AUTO_FREE char *build_id = bt_elf_build_id(elf);
    return *build_id && strcmp(build_id, image->build_id) == 0;
}

bool bt_image_is_untouched(const struct bt_image *image)
{
    struct statx status;
    return statx(image->fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_SIZE | STATX_MTIME,
                 &status) == 0 &&
           status.stx_size == (uint64_t)image->size &&
           bt_file_time((struct timespec){(time_t)status.stx_mtime.tv_sec,
                                          (long)status.stx_mtime.tv_nsec}) == image->modified;
}

struct image_read {
    struct bt_image *image;
    uint64_t offset;
    size_t size;
    uint8_t bytes[];
};

static void make_read(void *argument)
{
    struct image_read *read = argument;
    if (!bt_file_read_at(read->image->fd, read->offset, read->bytes, read->size))
        read->size = 0;
}

static void end_read(void *argument)
{
    struct image_read *read = argument;
    read->image->is_busy = false;
    bt_image_release(read->image);
    free(read);
}

bool bt_image_read(struct bt_image *image, uint64_t offset, void *bytes, size_t *size)
{
    uint64_t left = offset < (uint64_t)image->size ? (uint64_t)image->size - offset : 0;
    *size = (size_t)BT_MIN(left, *size);
    /* Code that has run is nearly always in the page cache. */
    if (!*size || preadv2(image->fd, &(struct iovec){bytes, *size}, 1, (off_t)offset, RWF_NOWAIT) ==
                      (ssize_t)*size)
        return true;
    if (atomic_exchange(&image->is_busy, true))
        return false;
    struct image_read *read = bt_allocate(sizeof *read + *size, 1);
    *read = (struct image_read){bt_image_retain(image), offset, *size};
    if (!bt_disk_call(make_read, end_read, read))
        return false;
    *size = read->size;
    memcpy(bytes, read->bytes, read->size);
    end_read(read);
    return true;
}

bool bt_segments_address_of(const bt_segments *segments, uint64_t offset, uint64_t *address)
{
    bt_array_for_each(segment, segments) {
        if (offset - segment->offset < segment->size) {
            *address = offset - segment->offset + segment->address;
            return true;
        }
    }
    return false;
}

bool bt_segments_offset_of(const bt_segments *segments, uint64_t address, uint64_t *offset)
{
    bt_array_for_each(segment, segments) {
        if (address - segment->address < segment->size) {
            *offset = address - segment->address + segment->offset;
            return true;
        }
    }
    return false;
}

const char *bt_image_name(const struct bt_image *image)
{
    return bt_path_name(image->path);
}

char *bt_build_id_text(const uint8_t *bytes, size_t size)
{
    char *text = bt_allocate(2 * size + 1, 1);
    for (size_t i = 0; i < size; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    return text;
}
