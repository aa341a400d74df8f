/* Adds a download's bytes to the end of its file, so that little is left for the final sync.
 *
 * The first 64 MiB, which is all of most captures, go through the page cache, where the analyzer
 * will look for them. Filling that with more would cost as much as decrypting and hashing do, so a
 * thread writes the rest past it, in blocks, while the next block arrives.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BT_APPENDER_CACHED ((uint64_t)64 << 20)

/* Set the first two, and zero the rest. */
struct bt_appender {
    int fd;        /* with O_APPEND; nothing else may use it before bt_appender_finish */
    uint64_t size; /* of the file, once all that was added is in it */

    uint8_t *filling, *writing; /* NULL before the first block */
    size_t filled;
    pthread_t writer;
    bool has_writer;
    int failure; /* an errno value */
};

/* Both fail with errno set, also for bytes that were added before. The file then has a beginning of
 * what was added, without a gap. */
bool bt_appender_add(struct bt_appender *appender, const uint8_t *bytes, size_t size);
/* Writes what is left, and frees the memory. Call it whatever has failed. */
bool bt_appender_finish(struct bt_appender *appender);
