#include "common/base/file.h"
#include "common/capture/reader.h"
#include "common/capture/section.h"

#include <sys/stat.h>

static bool read_info_at(int fd, uint64_t offset, struct bt_info *info)
{
    BT_AUTO_BUFFER payload = {0};
    return bt_section_read_at(fd, offset, BT_SECTION_INFO, &payload) &&
           bt_info_unpack(payload.items, payload.count, info);
}

/* Where the final info is, or 0 when the file has no end. */
static uint64_t find_final_info(int fd)
{
    struct stat status;
    struct bt_file_end end;
    bool has_end =
        fstat(fd, &status) == 0 && bt_section_read_end(fd, (uint64_t)status.st_size, &end);
    return has_end ? end.info : 0;
}

bool bt_capture_peek(int fd, struct bt_file_heading *heading, struct bt_info *info,
                     struct bt_error *error)
{
    uint8_t header[BT_FILE_HEADER_SIZE];
    bool has_header = bt_file_read_at(fd, 0, header, sizeof header);
    if (!has_header && errno != ENODATA)
        return bt_fail_errno(error, errno, "cannot read the capture");
    if (!has_header || memcmp(header, BT_FILE_MAGIC, BT_FILE_MAGIC_SIZE) != 0)
        return bt_fail(error, "not a Backtrail capture");
    struct bt_cursor cursor = bt_cursor_over(header + BT_FILE_MAGIC_SIZE, 4);
    uint64_t final_info = find_final_info(fd);
    *heading = (struct bt_file_heading){bt_cursor_u32(&cursor), final_info != 0};

    return (final_info && read_info_at(fd, final_info, info)) ||
           read_info_at(fd, BT_FILE_HEADER_SIZE, info) ||
           heading->format_version > BT_FORMAT_VERSION ||
           bt_fail(error, "the capture's description is damaged");
}
