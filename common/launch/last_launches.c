#include "common/launch/last_launches.h"

#include "common/base/file.h"
#include "common/link/local.h"

#include <sys/stat.h>
#include <time.h>

#define FILE_NAME "launched"
#define SECONDS_KEPT (24 * 60 * 60)

bool bt_last_launches_save(const Bt__Wire__Status *status, struct bt_error *error)
{
    BT_AUTO_FREE char *path = bt_local_path(FILE_NAME, false, error);
    BT_AUTO_FREE uint8_t *bytes = bt_allocate(bt__wire__status__get_packed_size(status), 1);
    size_t size = bt__wire__status__pack(status, bytes);
    return path && bt_file_save(path, bytes, size, 0600, true, error);
}

Bt__Wire__Status *bt_last_launches_load(void)
{
    struct bt_error ignored;
    struct stat file;
    BT_AUTO_FREE char *path = bt_local_path(FILE_NAME, false, &ignored);
    BT_AUTO_BUFFER bytes = {0};
    if (!path || stat(path, &file) != 0 || time(NULL) - SECONDS_KEPT > file.st_mtime ||
        !bt_file_read(path, BT_MESSAGE_LIMIT / 2, &bytes, &ignored))
        return NULL;
    return bt__wire__status__unpack(NULL, bytes.count, bytes.items);
}
