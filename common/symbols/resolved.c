#include "common/symbols/resolved.h"

#include "common/base/paths.h"
#include "common/capture/pieces.h"

#include <inttypes.h>

uint32_t bt_add_image(struct bt_capture *capture, const struct bt_image *image)
{
    struct bt_binary binary = {
        .path = bt_add_string(capture, image->path),
        .build_id = bt_add_string(capture, image->build_id),
        .flags = (image->is_program ? BT_BINARY_EXECUTABLE : 0U) |
                 (image->kind == BT_IMAGE_KERNEL ? BT_BINARY_KERNEL : 0U),
    };
    return bt_add_binary(capture, binary);
}

void bt_warn_of_unread(struct bt_info *info, const char *path, const char *problem)
{
    if (*problem)
        bt_info_warn_of(info, BT_CODE_MISSING_NAMES, bt_path_name(path),
                        "some debug information of %s cannot be read: %s", path, problem);
}

void bt_resolved_drop_inlined(struct bt_resolved *resolved)
{
    resolved->count = 1;
    resolved->levels[0].is_piece = false;
    resolved->levels[0].file = resolved->levels[0].declared_file;
    resolved->levels[0].line = resolved->levels[0].declared_line;
}

uint32_t bt_add_resolved_frames(struct bt_capture *capture, uint32_t parent, uint32_t binary,
                                uint64_t offset, const struct bt_resolved *resolved,
                                uint32_t location_flags)
{
    for (size_t i = 0; i < resolved->count; i++) {
        const struct bt_level *level = &resolved->levels[i];
        struct bt_function function = {.binary = binary, .line = level->declared_line};
        function.name = bt_add_string(capture, level->function);
        function.file = bt_add_string(capture, level->declared_file);
        function.parameters = bt_add_string(capture, level->parameters);
        function.origin = bt_add_string(capture, level->origin);
        if (resolved->is_unnamed && i == 0)
            function.flags =
                BT_FUNCTION_UNNAMED | (resolved->is_estimated ? BT_FUNCTION_ESTIMATED : 0U);

        struct bt_location location = {.offset = offset, .line = level->line};
        location.function = bt_add_function(capture, function);
        location.file = bt_add_string(capture, level->file);
        location.flags = location_flags | (i > 0 ? BT_LOCATION_INLINED : 0U) |
                         (level->is_piece ? BT_LOCATION_PIECE : 0U);
        parent = bt_push_location(capture, parent, location);
    }
    return parent;
}

char *bt_resolved_unnamed(struct bt_resolved *resolved, const struct bt_image *image,
                          uint64_t start)
{
    /* Nothing says where functions begin in these, and their addresses differ with each run. */
    bool is_one_name = image->kind == BT_IMAGE_ANONYMOUS || image->kind == BT_IMAGE_KERNEL;
    char *name = is_one_name ? bt_copy_text(image->path)
                             : bt_format("%s+0x%" PRIx64, bt_image_name(image), start);
    resolved->is_unnamed = true;
    resolved->is_estimated = false;
    resolved->count = 1;
    resolved->levels[0] = bt_level_named(name);
    return name;
}
