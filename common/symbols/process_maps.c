#include "common/symbols/process_maps.h"

#include "common/base/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#define MOST_BYTES (256 << 20)

void bt_process_maps_deinit(struct bt_process_maps *maps)
{
    bt_array_deinit(&maps->maps);
    bt_buffer_deinit(&maps->text);
}

void bt_process_maps_parse(pid_t pid, struct bt_process_maps *maps)
{
    char *rest = bt_buffer_text(&maps->text);
    for (const char *line; (line = strsep(&rest, "\n"));) {
        struct bt_mapping mapping = {.pid = pid};
        uint64_t end;
        char access[5] = "";
        unsigned major, minor;
        int path_at = 0;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
                   &mapping.start, &end, access, &mapping.offset, &major, &minor, &mapping.inode,
                   &path_at) != 7)
            continue;
        mapping.length = end - mapping.start;
        mapping.device = makedev(major, minor);
        mapping.path = line + path_at;
        bt_array_push(&maps->maps, (struct bt_process_map){mapping, access[0] == 'r',
                                                           access[1] == 'w', access[2] == 'x'});
    }
}

bool bt_process_maps_read(pid_t pid, struct bt_process_maps *maps, struct bt_error *error)
{
    BT_AUTO_FREE char *path = bt_format("/proc/%d/maps", pid);
    if (!bt_file_read(path, MOST_BYTES, &maps->text, error))
        return false;
    bt_process_maps_parse(pid, maps);
    return true;
}
