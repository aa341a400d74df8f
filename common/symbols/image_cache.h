/* Finds the image behind each mapping of a running process, and shares it between processes.
 *
 * One thread uses a cache. The images that it hands out may outlive it.
 */
#pragma once

#include "common/symbols/image.h"

/* An executable mapping, as PERF_RECORD_MMAP2 or /proc/PID/maps gives it. */
struct bt_mapping {
    pid_t pid;
    uint64_t start;
    uint64_t length;
    uint64_t offset;
    const char *path; /* as the kernel wrote it: "//anon", "[vdso]", "/bin/x (deleted)" */

    /* What identifies the file: the device and inode, or the build id. The rest is 0. */
    uint64_t device;
    uint64_t inode;
    const uint8_t *build_id;
    size_t build_id_size;

    /* When it was mapped, by bt_now(); 0 when unknown. A file written since is not the same. */
    int64_t time;
};

struct bt_image_cache;

struct bt_image_cache *bt_image_cache_create(void) BT_RETURNS_NONNULL;
void bt_image_cache_destroy(struct bt_image_cache *cache);

/* A reference to the mapping's image. When the very file that was mapped cannot be reached, it is
 * an unreadable one, as it is while the file is slow to open; see bt_image_at_present. Call this
 * soon: a process that has ended leaves only the path to go by. */
struct bt_image *bt_image_cache_get(struct bt_image_cache *cache,
                                    const struct bt_mapping *mapping) BT_RETURNS_NONNULL;

/* A reference to the anonymous image of a process that was forked from the owner of `parent`. */
struct bt_image *bt_image_cache_fork(struct bt_image_cache *cache, struct bt_image *parent,
                                     pid_t pid, int64_t time) BT_RETURNS_NONNULL;

/* Takes over a file that a process is about to map, and may then delete. */
void bt_image_cache_offer(struct bt_image_cache *cache, int fd, pid_t pid);

/* The kernel's image, which is the cache's own reference. */
struct bt_image *bt_image_cache_kernel(struct bt_image_cache *cache) BT_RETURNS_NONNULL;

/* Lets go of every image that nobody else holds. Without this, a few dozen of those are kept. */
void bt_image_cache_release_unused(struct bt_image_cache *cache);

/* Whether an anonymous image's process id is still that process's. Any thread may ask. */
bool bt_image_process_lives(const struct bt_image *image);

/* Whether a mapping with this path holds generated code and no file. */
bool bt_path_is_anonymous(const char *path);
#define BT_PATH_ANONYMOUS "[anonymous]"
#define BT_PATH_KERNEL "[kernel]"
#define BT_PATH_VDSO "[vdso]"
