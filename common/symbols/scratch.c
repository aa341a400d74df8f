#include "common/symbols/scratch.h"

#include "common/base/file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#define LEAST_MAPPED_BYTES (32 << 10)
/* One table may take this part of a disk's free room. */
#define PARTS_OF_FREE_ROOM 16

void bt_scratch_deinit(struct bt_scratch *scratch)
{
    if (scratch->is_mapped)
        munmap(scratch->bytes, scratch->size);
    else
        free(scratch->bytes);
    *scratch = (struct bt_scratch){0};
}

static bool is_disk_with_room(int fd, size_t size)
{
    struct statfs disk;
    return fstatfs(fd, &disk) == 0 && (uint32_t)disk.f_type != TMPFS_MAGIC &&
           (uint32_t)disk.f_type != RAMFS_MAGIC &&
           (uint64_t)disk.f_bavail * (uint64_t)disk.f_bsize / PARTS_OF_FREE_ROOM >= size;
}

void bt_scratch_move_to_disk(struct bt_scratch *scratch, const char *folder)
{
    if (!folder || scratch->size < LEAST_MAPPED_BYTES)
        return;
    BT_AUTO_CLOSE int fd = open(folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0 || !is_disk_with_room(fd, scratch->size) ||
        !bt_file_write_all(fd, scratch->bytes, scratch->size))
        return;
    void *mapped = mmap(NULL, scratch->size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (mapped == MAP_FAILED)
        return;
    free(scratch->bytes);
    scratch->bytes = mapped;
    scratch->is_mapped = true;
}

void bt_scratch_rest(const struct bt_scratch *scratch)
{
    if (scratch->is_mapped)
        madvise(scratch->bytes, scratch->size, MADV_DONTNEED);
}
