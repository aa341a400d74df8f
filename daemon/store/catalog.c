#include "daemon/store/catalog.h"

#include "daemon/store/seal.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <lmdb.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#define FIRST_MAP_SIZE (1U << 20)

struct bt_catalog {
    char *path; /* NULL while it is in memory */
    int fd;
    MDB_env *environment;         /* NULL when not even memory could be had */
    MDB_dbi by_name;              /* name -> record */
    MDB_dbi by_age;               /* age_key -> nothing */
    struct bt_file_identity left; /* the file, as our last write left it */
    uint64_t losses;
};

/* Sorts bytewise by time, then by name. */
struct age_key {
    uint64_t time;
    char name[NAME_MAX];
};

static MDB_val make_age_key(struct age_key *key, const struct bt_stored *stored)
{
    size_t length = strnlen(stored->name, sizeof key->name);
    key->time = htobe64((uint64_t)stored->created ^ UINT64_C(1) << 63);
    memcpy(key->name, stored->name, length);
    return (MDB_val){sizeof key->time + length, key};
}

static MDB_val make_name_key(const char *name)
{
    return (MDB_val){strlen(name), (void *)name};
}

/* ---- The file. Functions that return an int give 0, or LMDB's error. ---- */

static struct bt_file_identity identify(const struct bt_catalog *catalog)
{
    struct stat status = {0};
    fstat(catalog->fd, &status);
    return bt_identity_of(&status);
}

static int finish_writing(struct bt_catalog *catalog, MDB_txn *transaction, int result)
{
    if (result == 0)
        result = mdb_txn_commit(transaction);
    else
        mdb_txn_abort(transaction);
    catalog->left = identify(catalog);
    return result;
}

static int open_databases(struct bt_catalog *catalog)
{
    MDB_txn *transaction;
    int result = mdb_txn_begin(catalog->environment, NULL, 0, &transaction);
    if (result)
        return result;
    result = mdb_dbi_open(transaction, "by name", MDB_CREATE, &catalog->by_name);
    if (result == 0)
        result = mdb_dbi_open(transaction, "by age", MDB_CREATE, &catalog->by_age);
    return finish_writing(catalog, transaction, result);
}

static bool open_environment(struct bt_catalog *catalog)
{
    /* No locks, since flock keeps other processes out. No syncs, since only a sealed file is ever
     * opened again. */
    const unsigned flags = MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC;
    BT_AUTO_FREE char *path = bt_format("/proc/self/fd/%d", catalog->fd);
    int its_fd;
    return mdb_env_create(&catalog->environment) == 0 &&
           mdb_env_set_maxdbs(catalog->environment, 2) == 0 &&
           mdb_env_set_mapsize(catalog->environment, FIRST_MAP_SIZE) == 0 &&
           mdb_env_open(catalog->environment, path, flags, 0600) == 0 &&
           mdb_env_get_fd(catalog->environment, &its_fd) == 0 &&
           fcntl(its_fd, F_SETFD, FD_CLOEXEC) == 0 && open_databases(catalog) == 0;
}

static void release(struct bt_catalog *catalog)
{
    mdb_env_close(catalog->environment);
    bt_close_pointer(&catalog->fd);
    free(catalog->path);
    *catalog = (struct bt_catalog){.fd = -1, .losses = catalog->losses};
}

static void start_afresh(struct bt_catalog *catalog)
{
    release(catalog);
    catalog->losses++;
    catalog->fd = memfd_create("backtrail-catalog", MFD_CLOEXEC);
    if (catalog->fd < 0 || !open_environment(catalog))
        release(catalog);
}

static bool open_file(struct bt_catalog *catalog, const char *path)
{
    catalog->path = bt_copy_text(path);
    catalog->fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    return catalog->fd >= 0 && flock(catalog->fd, LOCK_EX | LOCK_NB) == 0 &&
           (bt_seal_matches(path, catalog->fd) || ftruncate(catalog->fd, 0) == 0) &&
           open_environment(catalog);
}

static bool is_untouched(const struct bt_catalog *catalog)
{
    return catalog->environment && bt_identity_equal(identify(catalog), catalog->left);
}

/* Comes before every use of the map. */
static bool make_usable(struct bt_catalog *catalog)
{
    if (!is_untouched(catalog))
        start_afresh(catalog);
    return catalog->environment != NULL;
}

struct bt_catalog *bt_catalog_open(const char *path)
{
    struct bt_catalog *catalog = bt_new(struct bt_catalog);
    catalog->fd = -1;
    if (!path || !open_file(catalog, path))
        start_afresh(catalog);
    return catalog;
}

void bt_catalog_close(struct bt_catalog *catalog)
{
    if (catalog->path && is_untouched(catalog))
        bt_seal_write(catalog->path, catalog->fd);
    release(catalog);
    free(catalog);
}

uint64_t bt_catalog_losses(struct bt_catalog *catalog)
{
    make_usable(catalog);
    return catalog->losses;
}

/* ---- Entries. ---- */

static int read_entry(const struct bt_catalog *catalog, MDB_txn *transaction, MDB_val name,
                      struct bt_entry *entry)
{
    MDB_val record;
    int result = mdb_get(transaction, catalog->by_name, &name, &record);
    if (result)
        return result;
    *entry = (struct bt_entry){0};
    memcpy(entry->stored.name, name.mv_data, BT_MIN(name.mv_size, NAME_MAX));
    return bt_entry_unpack(record.mv_data, record.mv_size, entry) ? 0 : MDB_CORRUPTED;
}

static int remove_entry(const struct bt_catalog *catalog, MDB_txn *transaction, MDB_val name)
{
    struct bt_entry old;
    int result = read_entry(catalog, transaction, name, &old);
    if (result)
        return result == MDB_NOTFOUND ? 0 : result;
    struct age_key storage;
    MDB_val age = make_age_key(&storage, &old.stored);
    result = mdb_del(transaction, catalog->by_age, &age, NULL);
    return result ? result : mdb_del(transaction, catalog->by_name, &name, NULL);
}

static int replace_entry(const struct bt_catalog *catalog, MDB_txn *transaction,
                         const struct bt_entry *entry)
{
    MDB_val name = make_name_key(entry->stored.name);
    int result = remove_entry(catalog, transaction, name);
    if (result || !bt_identity_exists(entry->identity))
        return result;
    BT_AUTO_BUFFER packed = {0};
    bt_entry_pack(entry, &packed);
    struct age_key storage;
    MDB_val age = make_age_key(&storage, &entry->stored);
    result = mdb_put(transaction, catalog->by_age, &age, &(MDB_val){0, ""}, 0);
    return result ? result
                  : mdb_put(transaction, catalog->by_name, &name,
                            &(MDB_val){packed.count, packed.items}, 0);
}

static int replace_entries(struct bt_catalog *catalog, const struct bt_entry *entries, size_t count)
{
    MDB_txn *transaction;
    int result = mdb_txn_begin(catalog->environment, NULL, 0, &transaction);
    if (result)
        return result;
    for (size_t i = 0; i < count && result == 0; i++)
        result = replace_entry(catalog, transaction, &entries[i]);
    return finish_writing(catalog, transaction, result);
}

static bool grow_map(struct bt_catalog *catalog)
{
    MDB_envinfo info;
    return mdb_env_info(catalog->environment, &info) == 0 && info.me_mapsize <= SIZE_MAX / 2 &&
           mdb_env_set_mapsize(catalog->environment, info.me_mapsize * 2) == 0;
}

void bt_catalog_update(struct bt_catalog *catalog, const struct bt_entry *entries, size_t count)
{
    if (!count || !make_usable(catalog))
        return;
    int result;
    do
        result = replace_entries(catalog, entries, count);
    while (result == MDB_MAP_FULL && grow_map(catalog));
    if (result)
        start_afresh(catalog);
}

static MDB_txn *begin_reading(struct bt_catalog *catalog)
{
    MDB_txn *transaction = NULL;
    if (make_usable(catalog) && mdb_txn_begin(catalog->environment, NULL, MDB_RDONLY, &transaction))
        start_afresh(catalog);
    return transaction;
}

static void finish_reading(struct bt_catalog *catalog, MDB_txn *transaction, int result)
{
    mdb_txn_abort(transaction);
    if (result && result != MDB_NOTFOUND)
        start_afresh(catalog);
}

bool bt_catalog_get(struct bt_catalog *catalog, const char *name, struct bt_entry *entry)
{
    MDB_txn *transaction = begin_reading(catalog);
    if (!transaction)
        return false;
    int result = read_entry(catalog, transaction, make_name_key(name), entry);
    finish_reading(catalog, transaction, result);
    return result == 0;
}

static int seek_past(MDB_cursor *cursor, const struct bt_stored *after, MDB_val *key)
{
    MDB_val nothing;
    if (!after)
        return mdb_cursor_get(cursor, key, &nothing, MDB_FIRST);
    struct age_key storage;
    MDB_val wanted = make_age_key(&storage, after), found = wanted;
    int result = mdb_cursor_get(cursor, &found, &nothing, MDB_SET_RANGE);
    if (result)
        return result;
    bool is_same = mdb_cmp(mdb_cursor_txn(cursor), mdb_cursor_dbi(cursor), &found, &wanted) == 0;
    return mdb_cursor_get(cursor, key, &nothing, is_same ? MDB_NEXT : MDB_GET_CURRENT);
}

static int read_page(const struct bt_catalog *catalog, MDB_cursor *cursor,
                     const struct bt_stored *after, size_t limit, bt_entries *entries)
{
    const size_t name_offset = offsetof(struct age_key, name);
    MDB_val key, nothing;
    int result = seek_past(cursor, after, &key);
    for (size_t i = 0; i < limit && result == 0; i++) {
        struct bt_entry entry;
        MDB_val name = {key.mv_size - name_offset, (char *)key.mv_data + name_offset};
        if (key.mv_size <= name_offset || read_entry(catalog, mdb_cursor_txn(cursor), name, &entry))
            return MDB_CORRUPTED;
        bt_array_push(entries, entry);
        result = mdb_cursor_get(cursor, &key, &nothing, MDB_NEXT);
    }
    return result;
}

void bt_catalog_list(struct bt_catalog *catalog, const struct bt_stored *after, size_t limit,
                     bt_entries *entries)
{
    MDB_txn *transaction = begin_reading(catalog);
    if (!transaction)
        return;
    MDB_cursor *cursor;
    int result = mdb_cursor_open(transaction, catalog->by_age, &cursor);
    if (result == 0) {
        result = read_page(catalog, cursor, after, limit, entries);
        mdb_cursor_close(cursor);
    }
    finish_reading(catalog, transaction, result);
}
