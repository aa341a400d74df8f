/* The captures folder, and the catalog that lists it quickly.
 *
 * The files are the truth: every regular `*.trail` file in the folder is a capture, however it got
 * there. The catalog follows them, and is rebuilt when it is lost. Trouble with the catalog never
 * fails a save.
 *
 * Every call may wait for the disk, so keep them off the loop. Any threads may call at once.
 * Names may come straight from a peer: one that is no capture of this folder fails with ENOENT.
 */
#pragma once

#include "common/capture/capture.h"
#include "common/capture/labels.h"

#include <sys/stat.h>

#define BT_SHA256_SIZE 32

struct bt_store;

/* A row of the listing. Texts are the file's own bytes, cut to fit. */
struct bt_stored {
    char name[256];
    char program[256];
    char trigger[32];
    char origin[320]; /* the target that it was fetched from; empty when it was made here */
    char note[BT_NOTE_LIMIT + 1];
    uint64_t size;
    int64_t created; /* ns since 1970; the file's time when the capture does not say */
    int64_t duration;
    int64_t worst_frame;
    uint32_t format_version; /* 0 when the file is not readable as a capture */
    bool is_newer;           /* of a format that this build cannot open */
    bool is_damaged;         /* cut short, or without a readable description */
    bool is_kept;            /* the quota leaves it alone */
};

typedef BT_ARRAY(struct bt_stored) bt_listing;

struct bt_store_options {
    const char *folder;  /* NULL: bt_path_captures */
    const char *catalog; /* NULL: catalog.mdb in BT_FOLDER_DATA */
    /* Bytes that automatic captures (frame, zone, crash and exit) made here may take, unless they
     * are kept or have a note. After a save the oldest are removed, but never the new one. 0 for no
     * limit. */
    uint64_t quota;
};

/* Quick: the folder is first read when it is listed. */
struct bt_store *bt_store_open(const struct bt_store_options *options, struct bt_error *error);
/* No other call may be running. NULL is ignored. */
void bt_store_close(struct bt_store *store);

/* Absolute. Does not wait. */
const char *bt_store_folder(const struct bt_store *store);

/* Writes a finished capture as PROGRAM-DATE-TIME[-N].trail, from `info.program` and
 * `info.created`. On success the file is safe on disk; on failure none is left. */
bool bt_store_save(struct bt_store *store, const struct bt_capture *capture,
                   struct bt_stored *saved, struct bt_error *error);

/* Appends up to `limit` rows, oldest first. They follow the row with the `created` and `name` of
 * `after`, which need not exist any more; NULL begins with the first. Fewer than `limit` rows mean
 * the end. Whatever happened in the folder before the call is taken into account. */
bool bt_store_list(struct bt_store *store, const struct bt_stored *after, size_t limit,
                   bt_listing *listing, struct bt_error *error);

/* A descriptor for reading, which the caller closes, or -1. `stored` describes that very file, and
 * so does `sha256` unless it is NULL. The digest is computed once for a file, and remembered. */
int bt_store_open_capture(struct bt_store *store, const char *name, struct bt_stored *stored,
                          uint8_t sha256[BT_SHA256_SIZE], struct bt_error *error);

/* For a caller that reads a whole file anyway, and can compute its digest on the way. `opened` is
 * the file's status from before the reading. False when the file has changed since. */
bool bt_store_knows_sha256(struct bt_store *store, const char *name);
bool bt_store_remember_sha256(struct bt_store *store, const char *name, const struct stat *opened,
                              const uint8_t sha256[BT_SHA256_SIZE]);

bool bt_store_delete(struct bt_store *store, const char *name, struct bt_error *error);

/* Sets or clears `is_kept`. */
bool bt_store_keep(struct bt_store *store, const char *name, bool keep, struct bt_error *error);

/* Sets `note`, to a text that bt_note_check takes. An empty one removes it. */
bool bt_store_note(struct bt_store *store, const char *name, const char *text,
                   struct bt_error *error);
