#include "common/base/file.h"

#include "common/base/clock.h"
#include "common/base/map.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/base/units.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool refuse_size(const char *name, uint64_t limit, struct bt_error *error)
{
    bt_error_set(error, "%s is larger than the limit of %s", name, bt_show_size(limit).text);
    error->code = EFBIG;
    return false;
}

bool bt_file_read_from(int fd, const char *name, uint64_t limit, bt_buffer *contents,
                       struct bt_error *error)
{
    size_t start = contents->count;
    struct stat status;
    limit = BT_MIN(limit, SIZE_MAX / 4);
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        if ((uint64_t)status.st_size > limit)
            return refuse_size(name, limit, error);
        bt_array_reserve(contents, start + (size_t)status.st_size + 1);
    }
    for (;;) {
        if (contents->count == contents->capacity)
            bt_array_reserve(contents, contents->count + 4096);
        ssize_t got = TEMP_FAILURE_RETRY(
            read(fd, contents->items + contents->count, contents->capacity - contents->count));
        if (got < 0)
            return bt_fail_errno(error, errno, "cannot read %s", name);
        if (got == 0)
            return true;
        contents->count += (size_t)got;
        if (contents->count - start > limit)
            return refuse_size(name, limit, error);
    }
}

bool bt_file_read(const char *path, uint64_t limit, bt_buffer *contents, struct bt_error *error)
{
    BT_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return bt_fail_errno(error, errno, "cannot open %s", path);
    return bt_file_read_from(fd, path, limit, contents, error);
}

bool bt_file_read_small(char *text, size_t size, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    BT_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    ssize_t got = fd < 0 ? -1 : TEMP_FAILURE_RETRY(read(fd, text, size - 1));
    text[got < 0 ? 0 : got] = 0;
    return got >= 0;
}

bool bt_file_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

bool bt_file_read_at(int fd, uint64_t offset, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done)));
        if (got == 0)
            errno = ENODATA;
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

bool bt_new_file_init(struct bt_new_file *file, const char *folder, mode_t mode,
                      struct bt_error *error)
{
    for (;;) {
        uint64_t unique = bt_hash_combine((uint64_t)bt_now(), (uintptr_t)file);
        char *path = bt_format("%s/.backtrail-%d-%016" PRIx64 ".part", folder, getpid(), unique);
        int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode), cause = errno;
        *file = (struct bt_new_file){fd, fd < 0 ? NULL : path};
        if (fd >= 0)
            return true;
        free(path);
        if (cause != EEXIST)
            return bt_fail_errno(error, cause, "cannot create a file in %s", folder);
    }
}

bool bt_file_rename_new(const char *from, const char *to)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return true;
    /* NFS does not know the flag, but its links do not replace either. */
    if ((errno != EINVAL && errno != ENOSYS) || link(from, to) != 0)
        return false;
    unlink(from);
    return true;
}

static bool sync_folder_of(const char *path)
{
    BT_AUTO_FREE char *folder = bt_path_folder(path);
    BT_AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* A folder may be writable and not readable, and some file systems cannot sync one. */
    return fd < 0 ? errno == EACCES : fsync(fd) == 0 || errno == EINVAL;
}

bool bt_new_file_commit(struct bt_new_file *file, const char *path, bool replace,
                        struct bt_error *error)
{
    if (fsync(file->fd) != 0)
        return bt_fail_errno(error, errno, "cannot write %s to disk", path);
    if (replace ? rename(file->temporary_path, path) != 0
                : !bt_file_rename_new(file->temporary_path, path))
        return bt_fail_errno(error, errno, "cannot create %s", path);
    free(file->temporary_path);
    file->temporary_path = NULL;
    if (!sync_folder_of(path))
        return bt_fail_errno(error, errno, "cannot write the folder of %s to disk", path);
    return true;
}

void bt_new_file_deinit(struct bt_new_file *file)
{
    if (file->temporary_path)
        unlink(file->temporary_path);
    free(file->temporary_path);
    file->temporary_path = NULL;
    bt_close_pointer(&file->fd);
}

void bt_new_files_list(const char *folder, pid_t writer, bt_texts *paths)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    BT_AUTO_FREE char *prefix = bt_format(".backtrail-%d-", writer);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (bt_text_starts_with(entry->d_name, prefix) && bt_text_ends_with(entry->d_name, ".part"))
            bt_array_push(paths, bt_format("%s/%s", folder, entry->d_name));
    }
    closedir(listing);
}

bool bt_file_save(const char *path, const void *bytes, size_t size, mode_t mode, bool replace,
                  struct bt_error *error)
{
    BT_AUTO_FREE char *folder = bt_path_folder(path);
    BT_CLEANUP(bt_new_file_deinit) struct bt_new_file file;
    if (!bt_new_file_init(&file, folder, mode, error))
        return false;
    if (!bt_file_write_all(file.fd, bytes, size))
        return bt_fail_errno(error, errno, "cannot write %s", path);
    return bt_new_file_commit(&file, path, replace, error);
}
