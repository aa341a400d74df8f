#include "daemon/store/reconciler.h"

#include "common/base/text.h"
#include "common/capture/naming.h"
#include "daemon/store/catalog.h"
#include "daemon/store/stalls.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/inotify.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Entries in one transaction, and so the most that a save waits for. */
#define BATCH 512
#define TEMPORARY_PREFIX ".backtrail-"
#define SECONDS_UNTIL_ABANDONED (24 * 60 * 60)

/* A file that is being copied in is looked at when its writer closes it. */
#define WATCHED_EVENTS                                                                             \
    (IN_CLOSE_WRITE | IN_CREATE | IN_ATTRIB | IN_MOVE | IN_DELETE | IN_MOVE_SELF | IN_ONLYDIR)

struct bt_reconciler {
    const char *folder;
    int inotify;

    pthread_mutex_t catching_up; /* taken before `lock` */
    int watch;                   /* -1 while there is none */
    struct bt_file_identity folder_seen;
    bool is_complete; /* every file is in the catalog, as long as it has `losses` */
    uint64_t losses;

    pthread_mutex_t lock;
    struct bt_catalog *catalog;
    void (*wake)(void *context);
    void *context;
};

struct bt_reconciler *bt_reconciler_create(const char *folder, const char *catalog_path)
{
    struct bt_reconciler *reconciler = bt_new(struct bt_reconciler);
    *reconciler = (struct bt_reconciler){.folder = folder,
                                         .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
                                         .catching_up = PTHREAD_MUTEX_INITIALIZER,
                                         .watch = -1,
                                         .lock = PTHREAD_MUTEX_INITIALIZER,
                                         .catalog = bt_catalog_open(catalog_path)};
    return reconciler;
}

void bt_reconciler_destroy(struct bt_reconciler *reconciler)
{
    bt_catalog_close(reconciler->catalog);
    bt_close_pointer(&reconciler->inotify);
    free(reconciler);
}

/* ---- With the lock held. ---- */

/* Whether the catalog must be told. */
static bool merge(struct bt_reconciler *reconciler, struct bt_entry *entry)
{
    struct bt_entry known = {0};
    bt_catalog_get(reconciler->catalog, entry->stored.name, &known);
    if (bt_identity_equal(entry->identity, known.identity) &&
        entry->stored.is_kept == known.stored.is_kept &&
        strcmp(entry->stored.origin, known.stored.origin) == 0 &&
        strcmp(entry->stored.note, known.stored.note) == 0) {
        if (known.has_sha256)
            *entry = known;
        return entry->has_sha256 && !known.has_sha256;
    }
    /* It was read without the lock, and another thread may have put in a later reading. */
    struct bt_file_identity now = bt_identity_at(reconciler->folder, entry->stored.name);
    if (now.inode != entry->identity.inode || now.size != entry->identity.size ||
        now.modified != entry->identity.modified)
        return false;
    if (reconciler->wake)
        reconciler->wake(reconciler->context);
    return true;
}

/* ---- Single files. ---- */

void bt_reconciler_note(struct bt_reconciler *reconciler, struct bt_entry *entry)
{
    pthread_mutex_lock(&reconciler->lock);
    if (merge(reconciler, entry))
        bt_catalog_update(reconciler->catalog, entry, 1);
    pthread_mutex_unlock(&reconciler->lock);
}

/* Empties the batch into the catalog. */
static void commit(struct bt_reconciler *reconciler, bt_entries *batch)
{
    size_t count = 0;
    pthread_mutex_lock(&reconciler->lock);
    bt_array_for_each(entry, batch) {
        if (merge(reconciler, entry))
            batch->items[count++] = *entry;
    }
    bt_catalog_update(reconciler->catalog, batch->items, count);
    pthread_mutex_unlock(&reconciler->lock);
    batch->count = 0;
}

static void reread(struct bt_reconciler *reconciler, const char *name, bt_entries *batch)
{
    if (batch->count && strcmp(bt_array_last(batch).stored.name, name) == 0)
        batch->count--;
    struct bt_entry entry;
    BT_AUTO_CLOSE int fd = bt_entry_read(reconciler->folder, name, &entry);
    bt_array_push(batch, entry);
    if (batch->count == BATCH)
        commit(reconciler, batch);
}

/* ---- The whole folder. ---- */

static uint64_t count_losses(struct bt_reconciler *reconciler)
{
    pthread_mutex_lock(&reconciler->lock);
    uint64_t losses = bt_catalog_losses(reconciler->catalog);
    pthread_mutex_unlock(&reconciler->lock);
    return losses;
}

static void read_page(struct bt_reconciler *reconciler, const struct bt_stored *after, size_t limit,
                      bt_entries *entries)
{
    pthread_mutex_lock(&reconciler->lock);
    bt_catalog_list(reconciler->catalog, after, limit, entries);
    pthread_mutex_unlock(&reconciler->lock);
}

static void check_known_files(struct bt_reconciler *reconciler, bt_entries *batch)
{
    bt_entries page = {0};
    read_page(reconciler, NULL, BATCH, &page);
    while (page.count) {
        bt_array_for_each(entry, &page) {
            const char *name = entry->stored.name;
            if (!bt_identity_equal(entry->identity, bt_identity_at(reconciler->folder, name)))
                reread(reconciler, name, batch);
        }
        struct bt_stored last = bt_array_last(&page).stored;
        page.count = 0;
        read_page(reconciler, &last, BATCH, &page);
    }
    bt_array_deinit(&page);
}

/* Also when nobody has reaped it yet, as is usual just after a monitor was killed. */
static bool has_ended(pid_t pid)
{
    struct pollfd process = {(int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN};
    if (process.fd < 0)
        return kill(pid, 0) != 0 && errno == ESRCH;
    bool is_zombie = poll(&process, 1, 0) > 0;
    close(process.fd);
    return is_zombie;
}

/* The name of a bt_new_file says which process writes it. Its age settles a reused pid. */
static void remove_if_abandoned(DIR *folder, const char *name)
{
    struct stat status;
    if (!bt_text_starts_with(name, TEMPORARY_PREFIX) || !bt_text_ends_with(name, ".part") ||
        fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return;
    long writer = strtol(name + strlen(TEMPORARY_PREFIX), NULL, 10);
    if (writer <= 0 || writer > INT_MAX)
        return;
    if (has_ended((pid_t)writer) || status.st_mtime < time(NULL) - SECONDS_UNTIL_ABANDONED)
        unlinkat(dirfd(folder), name, 0);
}

static bool is_known(struct bt_reconciler *reconciler, const char *name)
{
    struct bt_entry entry;
    pthread_mutex_lock(&reconciler->lock);
    bool found = bt_catalog_get(reconciler->catalog, name, &entry);
    pthread_mutex_unlock(&reconciler->lock);
    return found;
}

static bool find_new_files(struct bt_reconciler *reconciler, bt_entries *batch,
                           struct bt_error *error)
{
    DIR *folder = opendir(reconciler->folder);
    if (!folder)
        return errno == ENOENT || bt_fail_errno(error, errno, "cannot read %s", reconciler->folder);
    for (const struct dirent *file; errno = 0, (file = readdir(folder));) {
        if (!bt_name_is_capture(file->d_name))
            remove_if_abandoned(folder, file->d_name);
        else if (!is_known(reconciler, file->d_name))
            reread(reconciler, file->d_name, batch);
    }
    int code = errno;
    closedir(folder);
    return code == 0 || bt_fail_errno(error, code, "cannot read %s", reconciler->folder);
}

static bool read_folder(struct bt_reconciler *reconciler, bt_entries *batch, struct bt_error *error)
{
    int watch = inotify_add_watch(reconciler->inotify, reconciler->folder, WATCHED_EVENTS);
    if (reconciler->watch >= 0 && reconciler->watch != watch)
        inotify_rm_watch(reconciler->inotify, reconciler->watch);
    reconciler->watch = watch;
    reconciler->losses = count_losses(reconciler);
    check_known_files(reconciler, batch);
    reconciler->is_complete = find_new_files(reconciler, batch, error);
    commit(reconciler, batch);
    return reconciler->is_complete;
}

/* ---- Events. ---- */

/* A new link is whole from the start, and no writer will close it. */
static bool is_link(const char *folder, const char *name)
{
    BT_AUTO_FREE char *path = bt_format("%s/%s", folder, name);
    struct stat status;
    return lstat(path, &status) == 0 && status.st_nlink > 1;
}

static void handle_event(struct bt_reconciler *reconciler, const struct inotify_event *event,
                         bt_entries *batch)
{
    if (event->mask & (IN_Q_OVERFLOW | IN_MOVE_SELF | IN_IGNORED))
        reconciler->is_complete = false;
    else if (event->len && bt_name_is_capture(event->name) &&
             (!(event->mask & IN_CREATE) || is_link(reconciler->folder, event->name)))
        reread(reconciler, event->name, batch);
}

/* Whether there were any. */
static bool read_events(struct bt_reconciler *reconciler, bt_entries *batch)
{
    _Alignas(struct inotify_event) char events[4096];
    bool any = false;
    for (ssize_t size; (size = read(reconciler->inotify, events, sizeof events)) > 0; any = true) {
        for (const char *next = events; next < events + size;) {
            const struct inotify_event *event = (const void *)next;
            handle_event(reconciler, event, batch);
            next += sizeof *event + event->len;
        }
    }
    commit(reconciler, batch);
    return any;
}

static bool catch_up(struct bt_reconciler *reconciler, bt_entries *batch, struct bt_error *error)
{
    struct stat status = {0};
    stat(reconciler->folder, &status);
    struct bt_file_identity seen = reconciler->folder_seen;
    reconciler->folder_seen = bt_identity_of(&status);
    bool had_events = read_events(reconciler, batch);
    /* inotify hears nothing of other hosts' changes to a shared folder, nor of a moved parent. */
    if (seen.inode != status.st_ino || reconciler->watch < 0 ||
        (!had_events && !bt_identity_equal(seen, reconciler->folder_seen)))
        reconciler->is_complete = false;

    /* The catalog's file may fail in the first round. The second is then in memory. */
    for (int round = 0; !reconciler->is_complete || reconciler->losses != count_losses(reconciler);
         round++) {
        if (round == 2)
            return bt_fail(error, "cannot index %s: the monitor is out of memory or descriptors",
                           reconciler->folder);
        if (!read_folder(reconciler, batch, error))
            return false;
    }
    return true;
}

bool bt_reconciler_catch_up(struct bt_reconciler *reconciler, struct bt_error *error)
{
    BT_DISK_WORK(reconciler->folder);
    bt_entries batch = {0};
    pthread_mutex_lock(&reconciler->catching_up);
    bool succeeded = catch_up(reconciler, &batch, error);
    pthread_mutex_unlock(&reconciler->catching_up);
    bt_array_deinit(&batch);
    return succeeded;
}

bool bt_reconciler_list(struct bt_reconciler *reconciler, const struct bt_stored *after,
                        size_t limit, bt_entries *entries, struct bt_error *error)
{
    size_t start = entries->count;
    for (;;) {
        uint64_t losses = count_losses(reconciler);
        if (!bt_reconciler_catch_up(reconciler, error))
            return false;
        read_page(reconciler, after, limit, entries);
        if (losses == count_losses(reconciler))
            return true;
        entries->count = start;
    }
}

int bt_reconciler_descriptor(const struct bt_reconciler *reconciler)
{
    return reconciler->inotify;
}

void bt_reconciler_listen(struct bt_reconciler *reconciler, void (*wake)(void *context),
                          void *context)
{
    pthread_mutex_lock(&reconciler->lock);
    reconciler->wake = wake;
    reconciler->context = context;
    pthread_mutex_unlock(&reconciler->lock);
}
