/* What the catalog knows of one file: read from the file, and packed as a record. */
#pragma once

#include "daemon/store/store.h"

#include <sys/stat.h>

/* Any change to a file changes this. All zeros stand for a file that is not there. */
struct bt_file_identity {
    uint64_t inode;
    uint64_t size;
    uint64_t modified;
    uint64_t changed;
};

struct bt_entry {
    struct bt_stored stored;
    struct bt_file_identity identity;
    bool is_automatic; /* saved here unasked, and still under the name that it was given */
    bool has_sha256;
    uint8_t sha256[BT_SHA256_SIZE];
};

typedef BT_ARRAY(struct bt_entry) bt_entries;

struct bt_file_identity bt_identity_of(const struct stat *status);
/* Of a regular file. A link is not followed, and counts as nothing. */
struct bt_file_identity bt_identity_at(const char *folder, const char *name);

static inline bool bt_identity_equal(struct bt_file_identity a, struct bt_file_identity b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

static inline bool bt_identity_exists(struct bt_file_identity identity)
{
    return !bt_identity_equal(identity, (struct bt_file_identity){0});
}

/* Describes the file, whatever is in it, or that it is not there. Returns a descriptor for reading
 * it, which the caller closes, or -1 with errno set. */
int bt_entry_read(const char *folder, const char *name, struct bt_entry *entry);

/* A record holds all but the name, which is its key. Unpacking leaves the name alone. */
void bt_entry_pack(const struct bt_entry *entry, bt_buffer *record);
bool bt_entry_unpack(const void *record, size_t size, struct bt_entry *entry);
