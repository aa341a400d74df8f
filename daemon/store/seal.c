#include "daemon/store/seal.h"

#include "common/base/file.h"
#include "common/capture/section.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <zlib.h>

#define CATALOG_VERSION 1
#define CHUNK_SIZE (256U << 10)

/* The seal that the file should have, or NULL. It names LMDB's word size, and the capture format,
 * since a later build can describe files that this one cannot. */
static char *make_seal(int fd)
{
    BT_AUTO_FREE uint8_t *chunk = bt_allocate(CHUNK_SIZE, 1);
    uint64_t size = 0;
    unsigned long checksum = 0;
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(pread(fd, chunk, CHUNK_SIZE, (off_t)size)));) {
        if (got < 0)
            return NULL;
        checksum = crc32(checksum, chunk, (unsigned)got);
        size += (uint64_t)got;
    }
    return bt_format("catalog %d format %d word %zu size %" PRIu64 " crc32 %08lx\n",
                     CATALOG_VERSION, BT_FORMAT_VERSION, sizeof(size_t), size, checksum);
}

bool bt_seal_matches(const char *path, int fd)
{
    char found[128];
    if (!bt_file_read_small(found, sizeof found, "%s.seal", path))
        return false;
    BT_AUTO_FREE char *seal = make_seal(fd);
    return seal && strcmp(seal, found) == 0;
}

void bt_seal_write(const char *path, int fd)
{
    BT_AUTO_FREE char *seal = make_seal(fd);
    BT_AUTO_FREE char *seal_path = bt_format("%s.seal", path);
    struct bt_error ignored;
    if (seal && fdatasync(fd) == 0)
        bt_file_save(seal_path, seal, strlen(seal), 0600, true, &ignored);
}
