#include "common/symbols/mapped_file.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/symbols/elf/elf_file.h"
#include "common/symbols/process_memory.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define DELETED " (deleted)"

char *bt_mapped_path(const char *path)
{
    char *copy = bt_copy_text(path);
    if (bt_text_ends_with(copy, DELETED))
        copy[strlen(copy) - strlen(DELETED)] = '\0';
    return copy;
}

/* The kernel reports at most 20 bytes of a build id. Devices are not compared: on overlayfs and
 * btrfs, stat gives another one than the mapping. */
bool bt_image_matches(const struct bt_image *image, const char *build_id, uint64_t inode)
{
    return *build_id ? bt_text_starts_with(image->build_id, build_id)
                     : (uint32_t)image->inode == (uint32_t)inode;
}

/* An inode can be overwritten, and its number given to the next file. Both times must be late: a
 * rename changes only the one, and the other can be set at will. */
static bool was_written_since(const struct bt_image *image, const struct bt_mapping *mapping)
{
    struct stat status;
    int64_t mapped = bt_clock_read(CLOCK_REALTIME) - (bt_now() - mapping->time);
    return mapping->time && fstat(image->fd, &status) == 0 &&
           bt_file_time(status.st_ctim) > mapped && bt_file_time(status.st_mtim) > mapped;
}

static struct bt_image *adopt(int fd, const char *path)
{
    return fd >= 0 ? bt_image_adopt(fd, path, &(struct bt_error){0}) : NULL;
}

static struct bt_image *open_at(const char *place, const struct bt_mapping *mapping,
                                const char *path, const char *build_id)
{
    BT_AUTO_IMAGE *image = adopt(bt_open_regular_file(AT_FDCWD, place, 0), path);
    bool is_right = image && bt_image_matches(image, build_id, mapping->inode) &&
                    (*build_id || !was_written_since(image, mapping));
    return is_right ? bt_image_retain(image) : NULL;
}

static struct bt_image *open_by_name(const struct bt_mapping *mapping, const char *path,
                                     const char *build_id)
{
    char *places[] = {
        bt_format("/proc/%d/root%s", mapping->pid, path),
        bt_copy_text(path),
        bt_format("/proc/%d/exe", mapping->pid),
        /* This one needs privilege. */
        bt_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapping->pid, mapping->start,
                  mapping->start + mapping->length),
    };
    struct bt_image *found = NULL;
    for (size_t i = 0; i < BT_COUNT_OF(places); i++) {
        found = found ? found : open_at(places[i], mapping, path, build_id);
        free(places[i]);
    }
    return found;
}

static char *path_behind(const char *link)
{
    char target[PATH_MAX] = "";
    return bt_mapped_path(readlink(link, target, sizeof target - 1) > 0 ? target : "");
}

static struct bt_image *open_by_descriptor(const struct bt_mapping *mapping, const char *path,
                                           const char *build_id)
{
    BT_AUTO_FREE char *folder = bt_format("/proc/%d/fd", mapping->pid);
    DIR *descriptors = opendir(folder);
    if (!descriptors)
        return NULL;
    struct bt_image *found = NULL;
    for (const struct dirent *entry; !found && (entry = readdir(descriptors));) {
        BT_AUTO_FREE char *link = bt_format("%s/%s", folder, entry->d_name);
        BT_AUTO_FREE char *target = path_behind(link);
        if (strcmp(target, path) == 0)
            found = open_at(link, mapping, path, build_id);
    }
    closedir(descriptors);
    return found;
}

/* Memory follows a file that is overwritten, so without a build id it proves nothing, unless the
 * file has been taken from its path. */
static struct bt_image *copy_from_memory(const struct bt_mapping *mapping, const char *path,
                                         const char *build_id)
{
    BT_AUTO_FREE char *place = bt_format("/proc/%d/root%s", mapping->pid, path);
    struct stat status;
    if (stat(place, &status) == 0 && status.st_ino == mapping->inode && access(place, R_OK) == 0)
        return NULL;
    BT_AUTO_IMAGE *image = adopt(bt_copy_mapped_file(mapping), path);
    if (!image || !bt_text_starts_with(image->build_id, build_id))
        return NULL;
    image->is_partial = true;
    return bt_image_retain(image);
}

struct bt_image *bt_open_mapped_file(const struct bt_mapping *mapping, const char *path,
                                     const char *build_id)
{
    struct bt_image *image = open_by_name(mapping, path, build_id);
    if (!image)
        image = open_by_descriptor(mapping, path, build_id);
    return image ? image : copy_from_memory(mapping, path, build_id);
}

struct bt_image *bt_adopt_open_file(int fd)
{
    BT_AUTO_FREE char *link = bt_format("/proc/self/fd/%d", fd);
    BT_AUTO_FREE char *path = path_behind(link);
    return adopt(fd, path);
}
