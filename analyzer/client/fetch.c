/* Where a fetched capture goes, and the index of what was fetched before. */
#include "analyzer/client/captures.h"
#include "analyzer/client/download.h"
#include "common/base/text.h"
#include "common/capture/labels.h"
#include "common/link/records.h"
#include "proto/trust.pb-c.h"

#include <sys/stat.h>

#define EXTENSION ".trail"
#define AUTO_DOWNLOAD BT_CLEANUP(bt_download_deinit) struct bt_download

/* Leaves room for a number and the extension within a file name. */
enum {
    STEM_LIMIT = 240,
    NUMBER_LIMIT = 10000
};

static const struct bt_records downloads = {BT_FOLDER_CACHE, "downloads.mdb",
                                            &bt__trust__download__descriptor};

bool bt_client_fetch_to(struct bt_client *client, const char *name, const char *path, bool replace,
                        const struct bt_progress *progress, struct bt_error *error)
{
    /* These would otherwise show only after the whole transfer. */
    struct stat status;
    BT_AUTO_FREE char *folder = bt_path_folder(path);
    if (stat(folder, &status) != 0)
        return bt_fail_errno(error, errno, "cannot create %s", path);
    BT_AUTO_FREE char *target = bt_path_to_replace(path, error);
    if (!target)
        return false;

    AUTO_DOWNLOAD download;
    return bt_download_receive(&download, client, name, progress, error) &&
           (bt_download_is_at(&download, target) ||
            bt_download_commit(&download, target, replace, error));
}

static ProtobufCBinaryData index_key(const struct bt_client *client,
                                     const struct bt_listed_capture *capture, bt_buffer *storage)
{
    bt_buffer_add(storage, client->fingerprint, sizeof client->fingerprint);
    bt_buffer_add_integer(storage, capture->size, 8);
    bt_buffer_add_integer(storage, (uint64_t)capture->created, 8);
    bt_buffer_add_text(storage, capture->name);
    return (ProtobufCBinaryData){storage->count, storage->items};
}

static void take_local_name(void *name, ProtobufCBinaryData key, const void *record)
{
    (void)key;
    ProtobufCBinaryData bytes = ((const Bt__Trust__Download *)record)->local_name;
    if (bt_wire_is_plain_name(bytes))
        *(char **)name = bt_wire_text(bytes);
}

/* The index is a cache: without it a capture is fetched again, and found to be here already. */
static char *indexed_name(const struct bt_client *client, const struct bt_listed_capture *capture)
{
    BT_AUTO_BUFFER key = {0};
    char *name = NULL;
    struct bt_error ignored;
    bt_records_read(&downloads, index_key(client, capture, &key), take_local_name, &name, &ignored);
    return name;
}

static void add_to_index(const struct bt_client *client, const struct bt_listed_capture *capture,
                         const char *path)
{
    BT_AUTO_BUFFER key = {0};
    Bt__Trust__Download record = BT__TRUST__DOWNLOAD__INIT;
    record.local_name = bt_wire_bytes(bt_path_name(path));
    struct bt_error ignored;
    bt_records_put(&downloads, index_key(client, capture, &key), &record.base, &ignored);
}

bool bt_client_was_fetched(struct bt_client *client, const struct bt_listed_capture *capture)
{
    BT_AUTO_FREE char *name = indexed_name(client, capture);
    return name != NULL;
}

static char *find_here(const struct bt_client *client, const char *folder,
                       const struct bt_listed_capture *capture)
{
    BT_AUTO_FREE char *name =
        client->target ? indexed_name(client, capture) : bt_copy_text(capture->name);
    if (!name)
        return NULL;
    char *path = bt_format("%s/%s", folder, name);
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        (!client->target || (uint64_t)status.st_size == capture->size))
        return path;
    free(path);
    return NULL;
}

/* An earlier file of this name may have left its note behind. */
static bool copy_note(const char *path, const char *note, struct bt_error *error)
{
    if (*note && bt_note_check(note, strlen(note), error))
        return bt_label_set(path, BT_LABEL_NOTE, note, error);
    return bt_label_remove(path, BT_LABEL_NOTE, error);
}

/* A note that the copy has stays. The copy is of use without one, too. */
static void copy_later_note(const char *path, const char *note)
{
    char own[2];
    struct bt_error ignored;
    if (*note && !bt_label_get(path, BT_LABEL_NOTE, own, sizeof own))
        copy_note(path, note, &ignored);
}

/* Fails with EEXIST when another file has the name. */
static bool place(struct bt_download *download, const char *path, const char *origin,
                  const char *note, struct bt_error *error)
{
    struct stat status;
    if (lstat(path, &status) == 0)
        return bt_download_is_at(download, path) ||
               bt_fail_errno(error, EEXIST, "cannot create %s", path);
    return (!origin || bt_label_set(path, BT_LABEL_ORIGIN, origin, error)) &&
           copy_note(path, note, error) && bt_download_commit(download, path, false, error);
}

static char *place_uniquely(struct bt_download *download, const char *folder,
                            const struct bt_listed_capture *capture, const char *origin,
                            struct bt_error *error)
{
    const char *name = capture->name;
    size_t stem = strlen(name) - (bt_text_ends_with(name, EXTENSION) ? strlen(EXTENSION) : 0);
    BT_AUTO_FREE char *base =
        bt_format("%s/%.*s", folder, (int)BT_MIN(stem, (size_t)STEM_LIMIT), name);
    for (int number = 1; number < NUMBER_LIMIT; number++) {
        char *path = number == 1 ? bt_format("%s" EXTENSION, base)
                                 : bt_format("%s-%d" EXTENSION, base, number);
        if (place(download, path, origin, capture->note, error))
            return path;
        free(path);
        if (error->code != EEXIST)
            break;
    }
    return NULL;
}

char *bt_client_fetch(struct bt_client *client, const struct bt_listed_capture *capture,
                      const struct bt_progress *progress, struct bt_error *error)
{
    if (!bt_wire_is_plain_name(bt_wire_bytes(capture->name))) {
        bt_error_set(error, "a capture's name must be a plain file name");
        return NULL;
    }
    BT_AUTO_FREE char *folder = bt_path_captures(error);
    if (!folder)
        return NULL;
    char *path = find_here(client, folder, capture);
    if (path) {
        copy_later_note(path, capture->note);
        return path;
    }

    AUTO_DOWNLOAD download;
    if (bt_download_receive(&download, client, capture->name, progress, error))
        path = place_uniquely(&download, folder, capture, client->target, error);
    if (path)
        add_to_index(client, capture, path);
    return path;
}
