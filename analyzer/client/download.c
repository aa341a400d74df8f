#include "analyzer/client/download.h"

#include "analyzer/client/appender.h"
#include "common/base/paths.h"
#include "common/base/units.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    BLOCK_SIZE = 256 << 10,
    STEP_SIZE = 8 << 20,
    STALE_SECONDS = 7 * 24 * 3600
};

static void free_hash(EVP_MD_CTX **hash)
{
    EVP_MD_CTX_free(*hash);
}

#define AUTO_HASH BT_CLEANUP(free_hash) EVP_MD_CTX

static EVP_MD_CTX *new_hash(void)
{
    EVP_MD_CTX *hash = bt_allocated(EVP_MD_CTX_new());
    if (!EVP_DigestInit(hash, EVP_sha256()))
        bt_out_of_memory();
    return hash;
}

static bool hash_matches(EVP_MD_CTX *hash, const uint8_t expected[BT_DIGEST_SIZE])
{
    uint8_t digest[BT_DIGEST_SIZE];
    return EVP_DigestFinal(hash, digest, NULL) && memcmp(digest, expected, sizeof digest) == 0;
}

/* Adds the bytes of a file from `*done` up to `end`. */
static bool hash_file(EVP_MD_CTX *hash, int fd, uint64_t *done, uint64_t end)
{
    BT_AUTO_FREE uint8_t *block = bt_reallocate(NULL, BLOCK_SIZE, 1);
    while (*done < end) {
        size_t count = (size_t)BT_MIN(end - *done, (uint64_t)BLOCK_SIZE);
        if (!bt_file_read_at(fd, *done, block, count) || !EVP_DigestUpdate(hash, block, count))
            return false;
        *done += count;
    }
    return true;
}

static void remove_stale_files(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stat status;
        if (fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode) && status.st_mtime < time(NULL) - STALE_SECONDS)
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
}

/* Named by digests, so that no name from a peer becomes part of a path. */
static char *partial_path(const struct bt_client *client, const char *name, struct bt_error *error)
{
    BT_AUTO_FREE char *folder = bt_path_in(BT_FOLDER_CACHE, "partial", error);
    if (!folder || !bt_path_make_folders(folder, error))
        return NULL;
    remove_stale_files(folder);
    uint8_t digest[BT_DIGEST_SIZE];
    if (!EVP_Digest(name, strlen(name), digest, NULL, EVP_sha256(), NULL))
        bt_out_of_memory();
    return bt_format("%s/%s-%s", folder, bt_fingerprint_show(client->fingerprint).text,
                     bt_fingerprint_show(digest).text);
}

/* Waits for another fetch of the same capture, which may end by moving the file away. */
static bool open_partial(struct bt_download *download, struct bt_client *client,
                         struct bt_error *error)
{
    const char *path = download->file.temporary_path;
    client->awaited_id = 0;
    for (;;) {
        BT_AUTO_CLOSE int fd =
            open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
        if (fd < 0)
            return bt_fail_errno(error, errno, "cannot create %s", path);
        struct stat opened, named;
        bool is_busy = flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
        if (!is_busy && fstat(fd, &opened) == 0 && lstat(path, &named) == 0 &&
            opened.st_ino == named.st_ino) {
            download->file.fd = fd;
            download->size = (uint64_t)opened.st_size;
            fd = -1;
            return true;
        }
        if (!bt_client_turn(client, bt_now() + 100 * BT_MILLISECOND, error))
            return false;
    }
}

static bool fail_to_write(const struct bt_download *download, struct bt_error *error)
{
    return bt_fail_errno(error, errno, "cannot write the download %s",
                         download->file.temporary_path);
}

static bool start_over(struct bt_download *download, struct bt_error *error)
{
    download->size = 0;
    return ftruncate(download->file.fd, 0) == 0 || fail_to_write(download, error);
}

static bool check_space(const struct bt_download *download, const char *name, uint64_t needed,
                        struct bt_error *error)
{
    struct statvfs disk;
    if (fstatvfs(download->file.fd, &disk) != 0 || disk.f_blocks == 0 ||
        needed <= (uint64_t)disk.f_bfree * disk.f_frsize)
        return true;
    BT_AUTO_FREE char *folder = bt_path_folder(download->file.temporary_path);
    BT_AUTO_FREE char *shown = bt_wire_printable(bt_wire_bytes(name), 255);
    return bt_fail_errno(error, ENOSPC, "%s needs another %s in %s", shown,
                         bt_show_size(needed).text, folder);
}

/* Adds what came in earlier attempts to the hash. That can take a while, and is cancellable. */
static bool hash_earlier_part(struct bt_download *download, EVP_MD_CTX *hash,
                              const struct bt_progress *progress, struct bt_error *error)
{
    for (uint64_t done = 0; done < download->size;) {
        if (!hash_file(hash, download->file.fd, &done, BT_MIN(done + STEP_SIZE, download->size)))
            return bt_fail_errno(error, errno, "cannot read %s", download->file.temporary_path);
        if (!bt_progress_report(progress, download->size, 0, error))
            return false;
    }
    return true;
}

static bool append_chunks(struct bt_download *download, struct bt_appender *appender,
                          struct bt_client *client, uint64_t total, EVP_MD_CTX *hash,
                          const struct bt_progress *progress, struct bt_error *error)
{
    while (bt_progress_report(progress, download->size, total, error)) {
        if (download->size == total)
            return true;
        BT_AUTO_REPLY *reply = bt_client_receive(client, BT__WIRE__REPLY__BODY_CHUNK, error);
        if (!reply)
            return false;
        ProtobufCBinaryData chunk = reply->chunk;
        if (chunk.len == 0 || chunk.len > total - download->size)
            return bt_client_reject(client, "a chunk that does not fit the file", error);
        if (!bt_appender_add(appender, chunk.data, chunk.len))
            return fail_to_write(download, error);
        EVP_DigestUpdate(hash, chunk.data, chunk.len);
        download->size += chunk.len;
    }
    return false;
}

static bool receive_chunks(struct bt_download *download, struct bt_client *client, uint64_t total,
                           EVP_MD_CTX *hash, const struct bt_progress *progress,
                           struct bt_error *error)
{
    struct bt_appender appender = {.fd = download->file.fd, .size = download->size};
    bool is_whole = append_chunks(download, &appender, client, total, hash, progress, error);
    bool is_written = bt_appender_finish(&appender);
    return is_whole && (is_written || fail_to_write(download, error));
}

/* A mismatch of the digest fails with EBADMSG. */
static bool attempt(struct bt_download *download, struct bt_client *client, const char *name,
                    const struct bt_progress *progress, struct bt_error *error)
{
    AUTO_HASH *hash = new_hash();
    if (!hash_earlier_part(download, hash, progress, error))
        return false;
    Bt__Wire__Fetch fetch = BT__WIRE__FETCH__INIT;
    fetch.name = bt_wire_bytes(name);
    fetch.offset = download->size;
    BT_AUTO_REPLY *opening = bt_client_call(client, BT_REQUEST(FETCH, .fetch = &fetch),
                                            BT__WIRE__REPLY__BODY_FILE, error);
    if (!opening)
        return false;
    const Bt__Wire__File *file = opening->file;
    if (file->offset > file->size || (file->offset != download->size && file->offset != 0))
        return bt_client_reject(client, "another part of the file than was asked for", error);
    if (file->offset == 0 && !(start_over(download, error) && EVP_DigestInit(hash, EVP_sha256())))
        return false;

    if (!check_space(download, name, file->size - file->offset, error) ||
        !receive_chunks(download, client, file->size, hash, progress, error)) {
        /* Only hanging up stops the rest of the file from coming. */
        bt_client_hang_up(client, &(struct bt_error){BT_CLIENT_LOST, "a transfer was broken off"});
        return false;
    }
    BT_AUTO_REPLY *closing = bt_client_receive(client, BT__WIRE__REPLY__BODY_DIGEST, error);
    if (!closing)
        return false;
    if (closing->digest.len != BT_DIGEST_SIZE)
        return bt_client_reject(client, "a digest that is no SHA-256", error);
    memcpy(download->digest, closing->digest.data, BT_DIGEST_SIZE);
    if (hash_matches(hash, download->digest))
        return true;
    return start_over(download, error) &&
           bt_fail_as(error, EBADMSG,
                      "the copy does not have the SHA-256 of the target's file, and was discarded; "
                      "is that file still being written?");
}

bool bt_download_receive(struct bt_download *download, struct bt_client *client, const char *name,
                         const struct bt_progress *progress, struct bt_error *error)
{
    *download = (struct bt_download){.file = {-1, partial_path(client, name, error)}};
    if (!download->file.temporary_path || !open_partial(download, client, error))
        return false;
    /* An earlier part may be damaged, or belong to another file that had this name. */
    bool is_resumed = download->size > 0;
    return attempt(download, client, name, progress, error) ||
           (is_resumed && error->code == EBADMSG &&
            attempt(download, client, name, progress, error));
}

bool bt_download_is_at(struct bt_download *download, const char *path)
{
    BT_AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO_HASH *hash = new_hash();
    struct stat status;
    uint64_t done = 0;
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        (uint64_t)status.st_size != download->size || !hash_file(hash, fd, &done, download->size) ||
        !hash_matches(hash, download->digest))
        return false;
    download->size = 0;
    return true;
}

static bool commit_copy(struct bt_download *download, const char *path, bool replace,
                        struct bt_error *error)
{
    BT_AUTO_FREE char *folder = bt_path_folder(path);
    struct bt_new_file copy;
    if (!bt_new_file_init(&copy, folder, 0600, error))
        return false;
    bool is_copied = true;
    for (off_t offset = 0; is_copied && (uint64_t)offset < download->size;)
        is_copied = sendfile(copy.fd, download->file.fd, &offset, STEP_SIZE) > 0 ||
                    bt_fail_errno(error, errno, "cannot write %s", path);
    is_copied = is_copied && bt_new_file_commit(&copy, path, replace, error);
    bt_new_file_deinit(&copy);
    if (is_copied)
        download->size = 0;
    return is_copied;
}

bool bt_download_commit(struct bt_download *download, const char *path, bool replace,
                        struct bt_error *error)
{
    return bt_new_file_commit(&download->file, path, replace, error) ||
           (error->code == EXDEV && commit_copy(download, path, replace, error));
}

void bt_download_deinit(struct bt_download *download)
{
    if (download->file.fd >= 0 && download->file.temporary_path && download->size == 0)
        unlink(download->file.temporary_path);
    bt_close_pointer(&download->file.fd);
    free(download->file.temporary_path);
}
