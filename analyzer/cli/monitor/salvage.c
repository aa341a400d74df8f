#include "analyzer/cli/monitor/salvage.h"

#include "common/base/file.h"
#include "common/base/paths.h"
#include "common/capture/reader.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_capture_of(int fd, pid_t program)
{
    BT_CLEANUP(bt_info_deinit) struct bt_info info;
    bt_info_init(&info);
    struct bt_file_heading heading;
    return bt_capture_peek(fd, &heading, &info, &(struct bt_error){0}) && info.pid == program;
}

char *bt_salvage_record(const char *output, pid_t monitor, pid_t program)
{
    BT_AUTO_FREE char *folder = bt_path_folder(output);
    BT_AUTO_FREE char *partial = bt_format("%s.partial", output);
    BT_CLEANUP(bt_texts_deinit) bt_texts left = {0};
    bt_new_files_list(folder, monitor, &left);
    bt_array_for_each(path, &left) {
        BT_AUTO_CLOSE int fd = open(*path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
        struct stat status;
        if (fd < 0 || fstat(fd, &status) != 0)
            continue;
        /* An empty one may be another recording's, whose monitor is just as dead. */
        if (status.st_size == 0)
            unlink(*path);
        else if (is_capture_of(fd, program))
            return bt_copy_text(bt_file_rename_new(*path, partial) ? partial : *path);
    }
    return NULL;
}
