#include "daemon/store/store.h"

#include "common/base/file.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/capture/compact.h"
#include "common/capture/naming.h"
#include "daemon/store/reconciler.h"
#include "daemon/store/stalls.h"

#include <errno.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <unistd.h>

#define PAGE 512
#define CHUNK_SIZE (256U << 10)

struct bt_store {
    char *folder;
    uint64_t quota;
    struct bt_reconciler *reconciler;
    pthread_mutex_t keeping; /* so that the quota cannot take a capture just as it is being kept */
};

struct bt_store *bt_store_open(const struct bt_store_options *options, struct bt_error *error)
{
    BT_AUTO_FREE char *folder =
        options->folder ? bt_path_absolute(options->folder) : bt_path_captures(error);
    if (!folder || !bt_path_make_folders(folder, error))
        return NULL;
    BT_AUTO_FREE char *catalog = options->catalog
                                     ? bt_path_absolute(options->catalog)
                                     : bt_path_in(BT_FOLDER_DATA, "catalog.mdb", error);
    struct bt_store *store = bt_new(struct bt_store);
    *store = (struct bt_store){.folder = bt_copy_text(folder),
                               .quota = options->quota,
                               .keeping = PTHREAD_MUTEX_INITIALIZER};
    store->reconciler = bt_reconciler_create(store->folder, catalog);
    return store;
}

void bt_store_close(struct bt_store *store)
{
    if (!store)
        return;
    bt_reconciler_destroy(store->reconciler);
    free(store->folder);
    free(store);
}

const char *bt_store_folder(const struct bt_store *store)
{
    return store->folder;
}

struct bt_reconciler *bt_store_reconciler(struct bt_store *store)
{
    return store->reconciler;
}

bool bt_store_list(struct bt_store *store, const struct bt_stored *after, size_t limit,
                   bt_listing *listing, struct bt_error *error)
{
    bt_entries entries = {0};
    bool succeeded = bt_reconciler_list(store->reconciler, after, limit, &entries, error);
    bt_array_for_each(entry, &entries)
        bt_array_push(listing, entry->stored);
    bt_array_deinit(&entries);
    return succeeded;
}

/* ---- One capture, by name. ---- */

/* Brings the catalog up to date on a file that was just changed. */
static struct bt_entry refresh(struct bt_store *store, const char *name)
{
    struct bt_entry entry;
    BT_AUTO_CLOSE int fd = bt_entry_read(store->folder, name, &entry);
    bt_reconciler_note(store->reconciler, &entry);
    return entry;
}

/* The path of a capture that exists, or NULL. */
static char *find(const struct bt_store *store, const char *name, struct bt_error *error)
{
    if (bt_name_is_capture(name) && bt_identity_exists(bt_identity_at(store->folder, name)))
        return bt_format("%s/%s", store->folder, name);
    BT_AUTO_FREE char *printable = bt_text_printable(name);
    bt_error_set(error, "there is no capture named %.300s; `backtrail list` shows the names",
                 printable);
    error->code = ENOENT;
    return NULL;
}

static bool compute_sha256(int fd, struct bt_entry *entry, struct bt_error *error)
{
    BT_AUTO_FREE uint8_t *chunk = bt_allocate(CHUNK_SIZE, 1);
    EVP_MD_CTX *digest = bt_allocated(EVP_MD_CTX_new());
    bool succeeded = EVP_DigestInit_ex(digest, EVP_sha256(), NULL);
    errno = ENOTSUP;
    for (uint64_t offset = 0; succeeded && offset < entry->stored.size; offset += CHUNK_SIZE) {
        size_t size = (size_t)BT_MIN(CHUNK_SIZE, entry->stored.size - offset);
        succeeded =
            bt_file_read_at(fd, offset, chunk, size) && EVP_DigestUpdate(digest, chunk, size);
    }
    entry->has_sha256 = (succeeded && EVP_DigestFinal_ex(digest, entry->sha256, NULL)) ||
                        bt_fail_errno(error, errno, "cannot compute the capture's SHA-256");
    EVP_MD_CTX_free(digest);
    return entry->has_sha256;
}

int bt_store_open_capture(struct bt_store *store, const char *name, struct bt_stored *stored,
                          uint8_t sha256[BT_SHA256_SIZE], struct bt_error *error)
{
    BT_AUTO_FREE char *path = find(store, name, error);
    if (!path)
        return -1;
    struct bt_entry entry;
    int fd = bt_entry_read(store->folder, name, &entry);
    if (fd < 0) {
        bt_error_set_errno(error, errno, "cannot open %s", path);
        return -1;
    }
    bt_reconciler_note(store->reconciler, &entry);
    if (sha256 && !entry.has_sha256) {
        if (!compute_sha256(fd, &entry, error)) {
            close(fd);
            return -1;
        }
        bt_reconciler_note(store->reconciler, &entry);
    }
    if (sha256)
        memcpy(sha256, entry.sha256, BT_SHA256_SIZE);
    *stored = entry.stored;
    return fd;
}

bool bt_store_knows_sha256(struct bt_store *store, const char *name)
{
    return refresh(store, name).has_sha256;
}

bool bt_store_remember_sha256(struct bt_store *store, const char *name, const struct stat *opened,
                              const uint8_t sha256[BT_SHA256_SIZE])
{
    struct bt_entry entry = refresh(store, name);
    if (!bt_identity_equal(entry.identity, bt_identity_of(opened)))
        return false;
    memcpy(entry.sha256, sha256, BT_SHA256_SIZE);
    entry.has_sha256 = true;
    bt_reconciler_note(store->reconciler, &entry);
    return true;
}

bool bt_store_delete(struct bt_store *store, const char *name, struct bt_error *error)
{
    BT_AUTO_FREE char *path = find(store, name, error);
    if (!path)
        return false;
    if (unlink(path) != 0)
        return bt_fail_errno(error, errno, "cannot delete %s", path);
    struct bt_error ignored;
    for (enum bt_label label = 0; label < BT_LABEL_END; label++)
        bt_label_remove(path, label, &ignored);
    refresh(store, name);
    return true;
}

/* A `text` of NULL removes the label. */
static bool relabel(struct bt_store *store, const char *name, enum bt_label label, const char *text,
                    struct bt_error *error)
{
    pthread_mutex_lock(&store->keeping);
    BT_AUTO_FREE char *path = find(store, name, error);
    bool succeeded = path && (text ? bt_label_set(path, label, text, error)
                                   : bt_label_remove(path, label, error));
    if (succeeded)
        refresh(store, name);
    pthread_mutex_unlock(&store->keeping);
    return succeeded;
}

bool bt_store_keep(struct bt_store *store, const char *name, bool keep, struct bt_error *error)
{
    return relabel(store, name, BT_LABEL_KEEP, keep ? "" : NULL, error);
}

bool bt_store_note(struct bt_store *store, const char *name, const char *text,
                   struct bt_error *error)
{
    return relabel(store, name, BT_LABEL_NOTE, *text ? text : NULL, error);
}

/* ---- The quota. ---- */

static bool is_expendable(const struct bt_entry *entry)
{
    return entry->is_automatic && !entry->stored.is_kept && !entry->stored.note[0];
}

/* Appends their names, oldest first, and gives their total size. */
static uint64_t list_expendable(struct bt_store *store, bt_texts *names)
{
    uint64_t total = 0;
    bt_entries page = {0};
    struct bt_error ignored;
    struct bt_stored last;
    for (const struct bt_stored *after = NULL;
         bt_reconciler_list(store->reconciler, after, PAGE, &page, &ignored) && page.count;
         after = &last) {
        bt_array_for_each(entry, &page) {
            if (is_expendable(entry)) {
                bt_texts_add(names, entry->stored.name);
                total += entry->stored.size;
            }
        }
        last = bt_array_last(&page).stored;
        page.count = 0;
    }
    bt_array_deinit(&page);
    return total;
}

static void enforce_quota(struct bt_store *store, const char *spared)
{
    BT_CLEANUP(bt_texts_deinit) bt_texts names = {0};
    pthread_mutex_lock(&store->keeping);
    uint64_t total = list_expendable(store, &names);
    for (size_t i = 0; i < names.count && total > store->quota; i++) {
        if (strcmp(names.items[i], spared) == 0)
            continue;
        /* Nothing is deleted on the catalog's word alone. */
        struct bt_entry entry = refresh(store, names.items[i]);
        struct bt_error ignored;
        if (!is_expendable(&entry) || bt_store_delete(store, names.items[i], &ignored))
            total -= BT_MIN(total, entry.stored.size);
    }
    pthread_mutex_unlock(&store->keeping);
}

/* ---- Saving. ---- */

/* Gives the file the first free name, and returns its path, or NULL. */
static char *commit_uniquely(const struct bt_store *store, struct bt_new_file *file,
                             const struct bt_info *info, struct bt_error *error)
{
    BT_AUTO_FREE char *stem = bt_name_stem(info);
    for (unsigned number = 1;; number++) {
        BT_AUTO_FREE char *path =
            number == 1 ? bt_format("%s/%s" BT_CAPTURE_SUFFIX, store->folder, stem)
                        : bt_format("%s/%s-%u" BT_CAPTURE_SUFFIX, store->folder, stem, number);
        /* Only to spare a sync: it is the rename that settles a race. */
        if (access(path, F_OK) == 0)
            continue;
        if (bt_new_file_commit(file, path, false, error))
            return bt_copy_text(path);
        /* It has its name, but the folder is not on disk. */
        if (!file->temporary_path)
            unlink(path);
        if (error->code != EEXIST)
            return NULL;
    }
}

static char *write_file(const struct bt_store *store, const struct bt_capture *capture,
                        struct bt_error *error)
{
    BT_CLEANUP(bt_new_file_deinit) struct bt_new_file file = {.fd = -1};
    if (!bt_path_make_folders(store->folder, error) ||
        !bt_new_file_init(&file, store->folder, 0600, error) ||
        !bt_capture_write_compactly(capture, file.fd, error))
        return NULL;
    return commit_uniquely(store, &file, &capture->info, error);
}

bool bt_store_save(struct bt_store *store, const struct bt_capture *capture,
                   struct bt_stored *saved, struct bt_error *error)
{
    BT_DISK_WORK(store->folder);
    BT_AUTO_FREE char *path = write_file(store, capture, error);
    if (!path) {
        if (error->code == ENOSPC || error->code == EDQUOT)
            bt_error_advise(error, "the disk of %s is full: make room, and trigger again",
                            store->folder);
        return false;
    }
    struct bt_entry entry = refresh(store, bt_path_name(path));
    *saved = entry.stored;
    if (store->quota && is_expendable(&entry))
        enforce_quota(store, saved->name);
    return true;
}
