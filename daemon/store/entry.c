#include "daemon/store/entry.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/capture/naming.h"
#include "common/capture/reader.h"
#include "common/capture/section.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/utsname.h>

/* Fields may be appended to a record without changing this. */
#define RECORD_VERSION 1

enum record_flag {
    IS_DAMAGED = 1,
    IS_KEPT = 2,
    IS_AUTOMATIC = 4,
    HAS_SHA256 = 8,
    HAS_NOTE = 16,
};

static const char *const automatic_triggers[] = {"frame",       "zone", "busy", "crash",
                                                 "agent-crash", "oom",  "exit"};

static uint64_t nanoseconds_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * BT_SECOND + (uint64_t)time.tv_nsec;
}

struct bt_file_identity bt_identity_of(const struct stat *status)
{
    return (struct bt_file_identity){status->st_ino, (uint64_t)status->st_size,
                                     nanoseconds_of(status->st_mtim),
                                     nanoseconds_of(status->st_ctim)};
}

struct bt_file_identity bt_identity_at(const char *folder, const char *name)
{
    BT_AUTO_FREE char *path = bt_format("%s/%s", folder, name);
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return (struct bt_file_identity){0};
    return bt_identity_of(&status);
}

/* A capture that was fetched, copied from another machine or renamed is there because somebody
 * wanted it, whatever its trigger was. */
static bool is_automatic(const struct bt_stored *stored, const struct bt_info *info)
{
    bool unasked = false;
    for (size_t i = 0; i < BT_COUNT_OF(automatic_triggers); i++)
        unasked |= strcmp(info->trigger, automatic_triggers[i]) == 0;
    struct utsname system;
    if (!unasked || *stored->origin || uname(&system) != 0 ||
        strcmp(info->host, system.nodename) != 0)
        return false;
    BT_AUTO_FREE char *stem = bt_name_stem(info);
    if (!bt_text_starts_with(stored->name, stem))
        return false;
    const char *number = stored->name + strlen(stem);
    return strcmp(number + strspn(number, "-0123456789"), BT_CAPTURE_SUFFIX) == 0;
}

static void read_description(int fd, struct bt_entry *entry)
{
    struct bt_stored *stored = &entry->stored;
    struct bt_file_heading heading = {0};
    struct bt_error ignored;
    BT_CLEANUP(bt_info_deinit) struct bt_info info;
    bt_info_init(&info);
    bool is_readable = bt_capture_peek(fd, &heading, &info, &ignored);

    stored->format_version = heading.format_version;
    stored->is_newer = heading.format_version > BT_FORMAT_VERSION;
    /* A later format may end in another way. */
    stored->is_damaged = !stored->is_newer && !(is_readable && heading.has_end);
    snprintf(stored->program, sizeof stored->program, "%s", info.program);
    snprintf(stored->trigger, sizeof stored->trigger, "%s", info.trigger);
    if (info.created)
        stored->created = info.created;
    stored->duration = bt_info_is_valid(&info) && !info.untimed ? info.end - info.start : 0;
    stored->worst_frame = info.worst_frame;
    entry->is_automatic = is_automatic(stored, &info);
}

int bt_entry_read(const char *folder, const char *name, struct bt_entry *entry)
{
    struct bt_stored *stored = &entry->stored;
    *entry = (struct bt_entry){.identity = bt_identity_at(folder, name)};
    snprintf(stored->name, sizeof stored->name, "%s", name);
    if (!bt_identity_exists(entry->identity)) {
        errno = ENOENT;
        return -1;
    }
    BT_AUTO_FREE char *path = bt_format("%s/%s", folder, name);
    char keep[1];
    bt_label_get(path, BT_LABEL_ORIGIN, stored->origin, sizeof stored->origin);
    bt_label_get(path, BT_LABEL_NOTE, stored->note, sizeof stored->note);
    stored->is_kept = bt_label_get(path, BT_LABEL_KEEP, keep, sizeof keep);

    /* The name may have been given to a link or a pipe meanwhile. */
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        entry->identity = bt_identity_of(&status);
    } else if (fd >= 0) {
        bt_close_pointer(&fd);
        errno = ENOENT;
    }
    stored->size = entry->identity.size;
    stored->created = (int64_t)entry->identity.modified;
    stored->is_damaged = true;
    if (fd >= 0)
        read_description(fd, entry);
    else
        entry->identity.changed = 0; /* So that it is tried again: the cause may pass. */
    return fd;
}

void bt_entry_pack(const struct bt_entry *entry, bt_buffer *record)
{
    const struct bt_stored *stored = &entry->stored;
    const uint64_t numbers[] = {
        RECORD_VERSION,
        (stored->is_damaged ? IS_DAMAGED : 0U) | (stored->is_kept ? IS_KEPT : 0U) |
            (entry->is_automatic ? IS_AUTOMATIC : 0U) | (entry->has_sha256 ? HAS_SHA256 : 0U) |
            (stored->note[0] ? HAS_NOTE : 0U),
        entry->identity.inode,
        entry->identity.size,
        entry->identity.modified,
        entry->identity.changed,
        (uint64_t)stored->created,
        (uint64_t)stored->duration,
        (uint64_t)stored->worst_frame,
        stored->format_version,
    };
    const char *const texts[] = {stored->program, stored->trigger, stored->origin};
    for (size_t i = 0; i < BT_COUNT_OF(numbers); i++)
        bt_buffer_add_varint(record, numbers[i]);
    for (size_t i = 0; i < BT_COUNT_OF(texts); i++)
        bt_buffer_add(record, texts[i], strlen(texts[i]) + 1);
    if (entry->has_sha256)
        bt_buffer_add(record, entry->sha256, sizeof entry->sha256);
    if (stored->note[0])
        bt_buffer_add(record, stored->note, strlen(stored->note) + 1);
}

bool bt_entry_unpack(const void *record, size_t size, struct bt_entry *entry)
{
    struct bt_stored *stored = &entry->stored;
    struct bt_cursor cursor = bt_cursor_over(record, size);
    if (bt_cursor_varint(&cursor) != RECORD_VERSION)
        return false;
    uint64_t flags = bt_cursor_varint(&cursor);
    entry->identity.inode = bt_cursor_varint(&cursor);
    entry->identity.size = stored->size = bt_cursor_varint(&cursor);
    entry->identity.modified = bt_cursor_varint(&cursor);
    entry->identity.changed = bt_cursor_varint(&cursor);
    stored->created = (int64_t)bt_cursor_varint(&cursor);
    stored->duration = (int64_t)bt_cursor_varint(&cursor);
    stored->worst_frame = (int64_t)bt_cursor_varint(&cursor);
    stored->format_version = (uint32_t)bt_cursor_varint(&cursor);
    snprintf(stored->program, sizeof stored->program, "%s", bt_cursor_text(&cursor));
    snprintf(stored->trigger, sizeof stored->trigger, "%s", bt_cursor_text(&cursor));
    snprintf(stored->origin, sizeof stored->origin, "%s", bt_cursor_text(&cursor));

    stored->is_newer = stored->format_version > BT_FORMAT_VERSION;
    stored->is_damaged = flags & IS_DAMAGED;
    stored->is_kept = flags & IS_KEPT;
    entry->is_automatic = flags & IS_AUTOMATIC;
    const uint8_t *sha256 = flags & HAS_SHA256 ? bt_cursor_bytes(&cursor, BT_SHA256_SIZE) : NULL;
    entry->has_sha256 = sha256 != NULL;
    if (sha256)
        memcpy(entry->sha256, sha256, BT_SHA256_SIZE);
    snprintf(stored->note, sizeof stored->note, "%s",
             flags & HAS_NOTE ? bt_cursor_text(&cursor) : "");
    return !cursor.failed;
}
