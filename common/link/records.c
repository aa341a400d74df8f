#include "common/link/records.h"

#include "common/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <lmdb.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The map is sized anew at each opening, and one call never adds this much. */
#define HEADROOM ((size_t)4 << 20)

struct session {
    char *path;
    int lock;
    MDB_env *environment;
    MDB_txn *transaction;
    MDB_dbi database;
};

/* These return 0, an errno value or one of LMDB's codes. */

static int begin(struct session *session, bool is_writing)
{
    session->lock = open(session->path, (is_writing ? O_CREAT : 0) | O_RDWR | O_CLOEXEC, 0600);
    if (session->lock < 0)
        return errno == ENOENT && !is_writing ? MDB_NOTFOUND : errno;
    /* LMDB's own locks belong to a process, and break when two of its threads open one file. */
    while (flock(session->lock, LOCK_EX) != 0)
        if (errno != EINTR)
            return errno;
    struct stat status;
    if (fstat(session->lock, &status) != 0)
        return errno;
    if (status.st_size == 0 && !is_writing)
        return MDB_NOTFOUND;

    unsigned access = is_writing ? 0 : MDB_RDONLY;
    int result = mdb_env_create(&session->environment);
    if (result == 0)
        result = mdb_env_set_mapsize(session->environment, (size_t)status.st_size + HEADROOM);
    if (result == 0)
        result = mdb_env_open(session->environment, session->path,
                              MDB_NOSUBDIR | MDB_NOLOCK | access, 0600);
    if (result != 0)
        return result;

    /* Touching a page that a cut file lacks would raise SIGBUS. */
    MDB_envinfo used;
    MDB_stat pages;
    mdb_env_info(session->environment, &used);
    mdb_env_stat(session->environment, &pages);
    if (status.st_size > 0 && used.me_last_pgno >= (uint64_t)status.st_size / pages.ms_psize)
        return MDB_INVALID;

    result = mdb_txn_begin(session->environment, NULL, access, &session->transaction);
    return result ? result : mdb_dbi_open(session->transaction, NULL, 0, &session->database);
}

static int commit(struct session *session)
{
    MDB_txn *transaction = session->transaction;
    session->transaction = NULL;
    return mdb_txn_commit(transaction);
}

static bool end(struct session *session, int result, struct bt_error *error)
{
    if (session->transaction)
        mdb_txn_abort(session->transaction);
    if (session->environment)
        mdb_env_close(session->environment);
    /* A child that was forked meanwhile shares the lock, so closing alone may not release it. */
    if (session->lock >= 0)
        flock(session->lock, LOCK_UN);
    bt_close_pointer(&session->lock);

    BT_AUTO_FREE char *path = session->path;
    if (result == 0 || result == MDB_NOTFOUND)
        return true;
    if (result > 0)
        return bt_fail_errno(error, result, "cannot use %s", path);
    return bt_fail(error, "%s is damaged (%s); restore it, or delete it to start afresh", path,
                   mdb_strerror(result));
}

/* Without a record, removes. */
static bool change(const struct bt_records *table, ProtobufCBinaryData key,
                   const ProtobufCMessage *record, struct bt_error *error)
{
    struct session session = {.path = bt_path_in(table->folder, table->name, error)};
    if (!session.path)
        return false;
    MDB_val name = {key.len, key.data};
    int result = begin(&session, true);
    if (result == 0 && record) {
        MDB_val value = {protobuf_c_message_get_packed_size(record), NULL};
        result = mdb_put(session.transaction, session.database, &name, &value, MDB_RESERVE);
        if (result == 0)
            protobuf_c_message_pack(record, value.mv_data);
    } else if (result == 0) {
        result = mdb_del(session.transaction, session.database, &name, NULL);
    }
    return end(&session, result ? result : commit(&session), error);
}

bool bt_records_put(const struct bt_records *table, ProtobufCBinaryData key,
                    const ProtobufCMessage *record, struct bt_error *error)
{
    return change(table, key, record, error);
}

bool bt_records_remove(const struct bt_records *table, ProtobufCBinaryData key,
                       struct bt_error *error)
{
    return change(table, key, NULL, error);
}

bool bt_records_read(const struct bt_records *table, ProtobufCBinaryData key,
                     bt_records_visitor *visit, void *context, struct bt_error *error)
{
    struct session session = {.path = bt_path_in(table->folder, table->name, error)};
    if (!session.path)
        return false;
    MDB_cursor *cursor = NULL;
    int result = begin(&session, false);
    if (result == 0)
        result = mdb_cursor_open(session.transaction, session.database, &cursor);

    MDB_val name = {key.len, key.data}, value;
    while (result == 0 &&
           (result = mdb_cursor_get(cursor, &name, &value, key.len ? MDB_SET : MDB_NEXT)) == 0) {
        ProtobufCMessage *record =
            protobuf_c_message_unpack(table->record, NULL, value.mv_size, value.mv_data);
        if (!record) {
            result = MDB_CORRUPTED;
            break;
        }
        visit(context, (ProtobufCBinaryData){name.mv_size, name.mv_data}, record);
        protobuf_c_message_free_unpacked(record, NULL);
        if (key.len)
            break;
    }
    if (cursor)
        mdb_cursor_close(cursor);
    return end(&session, result, error);
}
