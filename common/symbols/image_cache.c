#include "common/symbols/image_cache.h"

#include "common/base/clock.h"
#include "common/base/disk_call.h"
#include "common/base/file.h"
#include "common/base/map.h"
#include "common/base/text.h"
#include "common/symbols/jit/generated_code.h"
#include "common/symbols/mapped_file.h"
#include "common/symbols/process_memory.h"

#include <fcntl.h>
#include <unistd.h>

/* Enough that a build's compilers and their libraries are not read again for each file. */
#define UNUSED_KEPT 48
/* The key of an image that is kept only so that the cache is the one to close it. */
#define REPLACED 0
#define MOST_ANCESTORS 4

/* Of /proc/PID/stat. */
enum {
    FIELD_PARENT = 4,
    FIELD_FLAGS = 9,
    FIELD_START = 22,
    FLAG_FORKED_WITHOUT_EXEC = 0x40,
};

struct entry {
    uint64_t key;
    uint64_t last_use;
    struct bt_image *image;
    uint64_t inode;  /* the mapping's */
    bool is_offered; /* it is found by its path and identity, in place of a key */
};

struct bt_image_cache {
    BT_ARRAY(struct entry) entries;
    uint64_t uses;
    struct bt_image *kernel;
};

struct bt_image_cache *bt_image_cache_create(void)
{
    struct bt_image_cache *cache = bt_new(struct bt_image_cache);
    cache->kernel = bt_image_create(BT_IMAGE_KERNEL, BT_PATH_KERNEL, NULL);
    return cache;
}

void bt_image_cache_destroy(struct bt_image_cache *cache)
{
    if (!cache)
        return;
    bt_array_for_each(entry, &cache->entries)
        bt_image_release(entry->image);
    bt_array_deinit(&cache->entries);
    bt_image_release(cache->kernel);
    free(cache);
}

struct bt_image *bt_image_cache_kernel(struct bt_image_cache *cache)
{
    return cache->kernel;
}

static int compare_newest_first(const void *a, const void *b)
{
    return BT_COMPARE(((const struct entry *)b)->last_use, ((const struct entry *)a)->last_use);
}

typedef BT_ARRAY(struct bt_image *) image_list;

static void release_all(void *argument)
{
    image_list *images = argument;
    bt_array_for_each(image, images)
        bt_image_release(*image);
    bt_array_deinit(images);
}

static void end_releasing(void *images)
{
    release_all(images);
    free(images);
}

static void keep_unused(struct bt_image_cache *cache, size_t most)
{
    bt_array_sort(&cache->entries, compare_newest_first);
    size_t kept = 0, unused = 0;
    image_list *dropped = bt_new(image_list);
    bt_array_for_each(entry, &cache->entries) {
        if (entry->image->references == 1 && (entry->key == REPLACED || ++unused > most))
            bt_array_push(dropped, entry->image);
        else
            cache->entries.items[kept++] = *entry;
    }
    cache->entries.count = kept;
    /* Even closing a file can wait for its disk. */
    if (!dropped->count || bt_disk_call(release_all, end_releasing, dropped))
        end_releasing(dropped);
}

void bt_image_cache_release_unused(struct bt_image_cache *cache)
{
    keep_unused(cache, 0);
}

bool bt_path_is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//anon", "[anon",     "[heap]",        "[stack",
                                           "/SYSV",  "/dev/zero", "/anon_hugepage"};
    for (size_t i = 0; i < BT_COUNT_OF(prefixes); i++)
        if (bt_text_starts_with(path, prefixes[i]))
            return true;
    return !*path;
}

/* The last number of the NSpid line. */
static pid_t pid_in_own_namespace(pid_t pid)
{
    char status[4096];
    char *line = bt_file_read_small(status, sizeof status, "/proc/%d/status", pid)
                     ? strstr(status, "\nNSpid:")
                     : NULL;
    if (!line)
        return pid;
    *strchrnul(line + 1, '\n') = '\0';
    const char *last = strrchr(line, '\t');
    return last ? (pid_t)strtol(last, NULL, 10) : pid;
}

/* -1, which has every flag, when the process has gone. */
static int64_t stat_field(pid_t pid, int wanted)
{
    char text[1024];
    const char *field =
        bt_file_read_small(text, sizeof text, "/proc/%d/stat", pid) ? strrchr(text, ')') : NULL;
    for (int number = 2; field && number < wanted; number++)
        field = strchr(field + 1, ' ');
    return field ? strtoll(field, NULL, 10) : -1;
}

/* In ns since 1970, a little early; 0 when the process has gone. */
static int64_t process_start(pid_t pid)
{
    int64_t ticks = stat_field(pid, FIELD_START);
    if (ticks < 0)
        return 0;
    int64_t since_boot = ticks * (BT_SECOND / sysconf(_SC_CLK_TCK));
    return bt_clock_read(CLOCK_REALTIME) - bt_clock_read(CLOCK_BOOTTIME) + since_boot - BT_SECOND;
}

bool bt_image_process_lives(const struct bt_image *image)
{
    return image->pid > 0 && image->modified &&
           llabs(process_start(image->pid) - image->modified) < BT_SECOND;
}

static struct bt_image *create_anonymous(const struct bt_mapping *mapping)
{
    struct bt_image *image = bt_image_create(BT_IMAGE_ANONYMOUS, BT_PATH_ANONYMOUS, NULL);
    BT_AUTO_FREE char *folder = bt_format("/proc/%d/root/tmp", mapping->pid);
    image->inner_pid = pid_in_own_namespace(mapping->pid);
    image->modified = process_start(mapping->pid);
    image->fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (image->fd < 0 && mapping->time) {
        /* The process has just ended, and its map is still of use. */
        image->modified = bt_clock_read(CLOCK_REALTIME) - (bt_now() - mapping->time) - BT_SECOND;
        image->fd = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
    }
    return image;
}

static void inherit(struct bt_image *image, struct bt_image *parent, int64_t time)
{
    size_t ancestors = 0;
    for (const struct bt_image *each = parent; each; each = each->inherited.image)
        ancestors++;
    if (ancestors > MOST_ANCESTORS) {
        image->inherited = parent->inherited;
    } else {
        image->inherited.image = parent;
        image->inherited.time = time;
        image->inherited.map_size = bt_jit_map_size(parent, &(int64_t){0});
    }
    bt_image_retain(image->inherited.image);
}

static uint64_t anonymous_key(pid_t pid)
{
    return bt_hash_combine(1, (uint64_t)pid);
}

/* For a process whose fork was not seen. */
static void find_parent(const struct bt_image_cache *cache, struct bt_image *image)
{
    if (!(stat_field(image->pid, FIELD_FLAGS) & FLAG_FORKED_WITHOUT_EXEC))
        return;
    uint64_t key = anonymous_key((pid_t)stat_field(image->pid, FIELD_PARENT));
    bt_array_for_each(entry, &cache->entries)
        if (entry->key == key && entry->image->references > 1)
            inherit(image, entry->image, bt_now());
}

/* A file on its way to being an image. */
struct file_opening {
    struct bt_mapping mapping;
    struct bt_image *unreadable; /* with the path and build id; it stands in meanwhile */
};

static void open_file(void *argument)
{
    struct file_opening *opening = argument;
    struct bt_image *wanted = opening->unreadable;
    struct bt_image *image = bt_open_mapped_file(&opening->mapping, wanted->path, wanted->build_id);
    if (image)
        image->pid = wanted->pid;
    wanted->opened_late = image;
}

static void end_opening(void *argument)
{
    struct file_opening *opening = argument;
    opening->unreadable->is_busy = false;
    bt_image_release(opening->unreadable);
    free(opening);
}

static struct bt_image *create_from_file(const struct bt_mapping *mapping, const char *path,
                                         const char *build_id)
{
    BT_AUTO_IMAGE *unreadable = bt_image_create(BT_IMAGE_UNREADABLE, path, build_id);
    unreadable->pid = mapping->pid;
    unreadable->is_busy = true;
    struct file_opening *opening = bt_new(struct file_opening);
    *opening = (struct file_opening){*mapping, bt_image_retain(unreadable)};
    opening->mapping.path = unreadable->path;
    opening->mapping.build_id = NULL;
    if (bt_disk_call(open_file, end_opening, opening))
        end_opening(opening);
    return bt_image_retain(bt_image_at_present(unreadable));
}

static struct bt_image *create_image(const struct bt_mapping *mapping, const char *path,
                                     const char *build_id)
{
    struct bt_image *image = NULL;
    if (bt_path_is_anonymous(path))
        image = create_anonymous(mapping);
    else if (*path == '/')
        return create_from_file(mapping, path, build_id);
    else if (strcmp(path, BT_PATH_VDSO) == 0)
        image = bt_image_adopt(bt_copy_vdso(mapping), path, &(struct bt_error){0});
    if (!image)
        image = bt_image_create(BT_IMAGE_UNREADABLE, path, build_id);
    image->pid = mapping->pid;
    return image;
}

static uint64_t key_of(const struct bt_mapping *mapping, const char *path, const char *build_id)
{
    if (bt_path_is_anonymous(path))
        return anonymous_key(mapping->pid);
    uint64_t key = bt_hash_bytes(path, strlen(path));
    if (strcmp(path, BT_PATH_VDSO) == 0)
        return bt_hash_combine(key, mapping->start > UINT32_MAX);
    if (*build_id)
        return bt_hash_combine(key, bt_hash_bytes(build_id, strlen(build_id)));
    return bt_hash_combine(bt_hash_combine(key, mapping->device), mapping->inode);
}

/* Whether a cached image with the mapping's key can stand for it. */
static bool is_current(const struct bt_image *image, const struct bt_mapping *mapping)
{
    if (image->kind == BT_IMAGE_UNREADABLE) /* another process may lead to the file */
        return image->is_busy || image->pid == mapping->pid;
    if (image->kind == BT_IMAGE_ANONYMOUS) /* unless the pid has gone to another program */
        return image->references > 1 &&
               (!image->inherited.image ||
                stat_field(image->pid, FIELD_FLAGS) & FLAG_FORKED_WITHOUT_EXEC);
    /* A copy from memory does not hold on to the inode, whose number may be another file's now. */
    return bt_image_is_untouched(image) && (!image->is_partial || image->references > 1);
}

static struct bt_image *use(struct bt_image_cache *cache, struct entry *entry)
{
    entry->last_use = ++cache->uses;
    return bt_image_retain(entry->image);
}

static struct entry *add(struct bt_image_cache *cache, struct entry entry)
{
    keep_unused(cache, UNUSED_KEPT);
    entry.last_use = ++cache->uses;
    bt_image_retain(entry.image);
    bt_array_push(&cache->entries, entry);
    return &bt_array_last(&cache->entries);
}

static bool is_file_of(const struct bt_image *image, const char *path, const char *build_id,
                       uint64_t inode)
{
    return strcmp(image->path, path) == 0 && bt_image_matches(image, build_id, inode) &&
           bt_image_is_untouched(image);
}

static struct bt_image *get(struct bt_image_cache *cache, const struct bt_mapping *mapping,
                            const char *path)
{
    BT_AUTO_FREE char *build_id = bt_build_id_text(mapping->build_id, mapping->build_id_size);
    uint64_t key = key_of(mapping, path, build_id);
    struct entry *known = NULL;
    bt_array_for_each(entry, &cache->entries) {
        if (entry->is_offered && is_file_of(entry->image, path, build_id, mapping->inode))
            return use(cache, entry);
        if (entry->key == key)
            known = entry;
    }
    if (known && known->image->opened_late) {
        BT_AUTO_IMAGE *unreadable = known->image;
        known->image = bt_image_retain(unreadable->opened_late);
    }
    if (known && is_current(known->image, mapping))
        return use(cache, known);

    BT_AUTO_IMAGE *image = create_image(mapping, path, build_id);
    if (known && known->image->kind == BT_IMAGE_UNREADABLE && image->kind == BT_IMAGE_UNREADABLE &&
        !image->is_busy && !image->opened_late)
        return use(cache, known);
    if (known)
        known->key = REPLACED;
    if (image->kind == BT_IMAGE_ANONYMOUS)
        find_parent(cache, image);
    return use(cache, add(cache, (struct entry){key, .image = image, .inode = mapping->inode}));
}

struct bt_image *bt_image_cache_get(struct bt_image_cache *cache, const struct bt_mapping *mapping)
{
    BT_AUTO_FREE char *path = bt_mapped_path(mapping->path);
    bool is_jitdump = bt_path_is_jitdump(path); /* mapped as code only so that we see it */
    struct bt_image *image = get(cache, mapping, is_jitdump ? "" : path);
    if (is_jitdump && !image->jitdump_path)
        image->jitdump_path = bt_copy_text(path);
    if (image->kind != BT_IMAGE_UNREADABLE || image->is_busy || image->opened_late ||
        *image->build_id || !bt_text_starts_with(path, "/memfd:"))
        return image;
    /* Some JIT compilers write through one mapping of a memfd and run the code through another. */
    bt_image_release(image);
    return get(cache, mapping, "");
}

struct bt_image *bt_image_cache_fork(struct bt_image_cache *cache, struct bt_image *parent,
                                     pid_t pid, int64_t time)
{
    struct bt_image *image = create_image(&(struct bt_mapping){pid, .time = time}, "", NULL);
    inherit(image, parent, time);
    bt_array_for_each(entry, &cache->entries)
        if (entry->key == anonymous_key(pid))
            entry->key = REPLACED;
    add(cache, (struct entry){anonymous_key(pid), .image = image});
    return image;
}

struct offered_file {
    int fd;
    struct bt_image *image;
};

static void adopt_offered(void *argument)
{
    struct offered_file *file = argument;
    file->image = bt_adopt_open_file(file->fd);
    file->fd = -1;
}

static void end_offering(void *argument)
{
    struct offered_file *file = argument;
    bt_close_pointer(&file->fd);
    bt_image_release(file->image);
    free(file);
}

/* Its mapping may have been seen first, when the file was gone already. */
static void take_offered(struct bt_image_cache *cache, struct bt_image *image)
{
    bt_array_for_each(entry, &cache->entries) {
        struct bt_image *known = entry->image;
        bool is_whole = known->kind == BT_IMAGE_ELF && !known->is_partial;
        if (is_whole && entry->key != REPLACED && is_file_of(known, image->path, "", image->inode))
            return;
        if (!is_whole && !known->is_busy && !known->opened_late &&
            is_file_of(image, known->path, known->build_id, entry->inode)) {
            known->opened_late = bt_image_retain(image);
            entry->key = REPLACED;
        }
    }
    add(cache, (struct entry){image->serial, .image = image, .is_offered = true});
}

void bt_image_cache_offer(struct bt_image_cache *cache, int fd, pid_t pid)
{
    struct offered_file *file = bt_new(struct offered_file);
    file->fd = fd;
    if (!bt_disk_call(adopt_offered, end_offering, file))
        return;
    if (file->image) {
        file->image->pid = pid;
        take_offered(cache, file->image);
    }
    end_offering(file);
}
