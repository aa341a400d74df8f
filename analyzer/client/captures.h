/* The captures that a monitor holds: listing, fetching and deleting them. */
#pragma once

#include "analyzer/client/client.h"
#include "common/base/progress.h"

/* No text is NULL. */
struct bt_listed_capture {
    char *name; /* checked to be a plain file name */
    uint64_t size;
    int64_t created; /* ns since 1970 */
    char *program;
    int64_t duration;
    char *trigger;
    int64_t worst_frame;     /* 0 without frames */
    uint32_t format_version; /* may be newer than this build reads */
    bool is_damaged;         /* cut short or unreadable */
    bool is_kept;            /* a quota never removes it */
    char *origin;            /* the target that it was fetched from; else empty */
    char *note;              /* the user's words about it, or empty */
};

typedef BT_ARRAY(struct bt_listed_capture) bt_listing;

void bt_listing_deinit(bt_listing *listing);

/* Appends every capture, oldest first, asking for a page at a time. The caller deinitialises the
 * listing, also on failure. */
bool bt_client_list(struct bt_client *client, bt_listing *listing, struct bt_error *error);

bool bt_client_delete(struct bt_client *client, const char *name, struct bt_error *error);
bool bt_client_keep(struct bt_client *client, const char *name, bool keep, struct bt_error *error);
/* An empty text removes the note. */
bool bt_client_set_note(struct bt_client *client, const char *name, const char *text,
                        struct bt_error *error);

/* Copies a capture to `path`, which appears only once its SHA-256 has been checked. A transfer that
 * fails or is cancelled goes on from where it was at the next call, in any process. Connect
 * again after any failure. Without `replace`, a different file at `path` fails with EEXIST. */
bool bt_client_fetch_to(struct bt_client *client, const char *name, const char *path, bool replace,
                        const struct bt_progress *progress, struct bt_error *error);

/* Makes sure that a capture is among this machine's, and returns its path there, or NULL. One of
 * this machine's own, or one that was fetched before and is still here, is not copied again. A copy
 * is listed with its origin and its note, and gets a numbered name when its own is taken. */
char *bt_client_fetch(struct bt_client *client, const struct bt_listed_capture *capture,
                      const struct bt_progress *progress, struct bt_error *error);

/* Whether bt_client_fetch has ever copied this capture, even if the copy was deleted since. */
bool bt_client_was_fetched(struct bt_client *client, const struct bt_listed_capture *capture);
