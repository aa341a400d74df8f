#include "analyzer/client/appender.h"

#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BLOCK_SIZE = 4 << 20,
    HUGE_PAGE_SIZE = 2 << 20,
};

/* In huge pages a block reaches the disk in two pieces and not in a thousand, which a virtual disk
 * takes more than twice as fast. */
static uint8_t *allocate_block(void)
{
    uint8_t *block = bt_allocated(aligned_alloc(HUGE_PAGE_SIZE, BLOCK_SIZE));
    madvise(block, BLOCK_SIZE, MADV_HUGEPAGE);
    return block;
}

static void write_cached(struct bt_appender *appender, const uint8_t *bytes, size_t size)
{
    if (!bt_file_write_all(appender->fd, bytes, size))
        appender->failure = errno;
}

static void start_write_back(const struct bt_appender *appender)
{
    sync_file_range(appender->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
}

/* What a file system does not take directly goes the usual way, which also names a real failure. */
static void *write_block(void *context)
{
    struct bt_appender *appender = context;
    int flags = fcntl(appender->fd, F_GETFL);
    ssize_t written = 0;
    if (flags >= 0 && fcntl(appender->fd, F_SETFL, flags | O_DIRECT) == 0) {
        written = write(appender->fd, appender->writing, BLOCK_SIZE);
        fcntl(appender->fd, F_SETFL, flags);
    }
    size_t done = written > 0 ? (size_t)written : 0;
    if (done < BLOCK_SIZE) {
        write_cached(appender, appender->writing + done, BLOCK_SIZE - done);
        start_write_back(appender);
    }
    return NULL;
}

/* Waits for the block that is being written. */
static bool is_sound(struct bt_appender *appender)
{
    if (appender->has_writer)
        pthread_join(appender->writer, NULL);
    appender->has_writer = false;
    errno = appender->failure;
    return !appender->failure;
}

static bool add_to_block(struct bt_appender *appender, const uint8_t *bytes, size_t size)
{
    memcpy(appender->filling + appender->filled, bytes, size);
    appender->filled += size;
    if (appender->filled < BLOCK_SIZE)
        return true;
    appender->filled = 0;
    if (!is_sound(appender))
        return false;
    uint8_t *full = appender->filling;
    appender->filling = appender->writing;
    appender->writing = full;
    appender->has_writer = pthread_create(&appender->writer, NULL, write_block, appender) == 0;
    if (!appender->has_writer)
        write_block(appender);
    return true;
}

static bool add_at_once(struct bt_appender *appender, const uint8_t *bytes, size_t size)
{
    write_cached(appender, bytes, size);
    if (appender->size % BLOCK_SIZE == 0 && !appender->failure)
        start_write_back(appender);
    return is_sound(appender);
}

bool bt_appender_add(struct bt_appender *appender, const uint8_t *bytes, size_t size)
{
    while (size > 0) {
        size_t within = (size_t)(appender->size % BLOCK_SIZE);
        if (!appender->filling && within == 0 && appender->size >= BT_APPENDER_CACHED) {
            appender->filling = allocate_block();
            appender->writing = allocate_block();
        }
        size_t count = BT_MIN(size, BLOCK_SIZE - within);
        appender->size += count;
        if (!(appender->filling ? add_to_block : add_at_once)(appender, bytes, count))
            return false;
        bytes += count;
        size -= count;
    }
    return true;
}

bool bt_appender_finish(struct bt_appender *appender)
{
    if (is_sound(appender))
        write_cached(appender, appender->filling, appender->filled);
    free(appender->filling);
    free(appender->writing);
    return is_sound(appender);
}
