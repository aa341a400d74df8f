#include "common/excerpts/window.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <fcntl.h>

#define MOST_WINDOW_BYTES (1 << 20)
#define UNBOUNDED_REACH (64 << 10)

void bt_code_reader_deinit(struct bt_code_reader *reader)
{
    if (reader->has_tried_process)
        bt_close_pointer(&reader->memory);
    bt_process_maps_deinit(&reader->maps);
    bt_buffer_deinit(&reader->bytes);
}

/* Sets the window to where the function and the `size` bytes at `start` overlap. False unless the
 * address is there. */
static bool narrow(struct bt_code_window *window, uint64_t address, uint64_t start, uint64_t size)
{
    struct bt_bounds wanted = window->bounds;
    if (!window->has_bounds)
        wanted = (struct bt_bounds){address - BT_MIN(address, UNBOUNDED_REACH),
                                    .end = address + UNBOUNDED_REACH};
    uint64_t from = BT_MAX(wanted.start, start), to = BT_MIN(wanted.end, start + size);
    if (address < from || address >= to || address - from >= MOST_WINDOW_BYTES)
        return false;
    window->address = from;
    window->size = (size_t)BT_MIN(to - from, MOST_WINDOW_BYTES);
    if (window->has_bounds && !wanted.is_estimated && window->size < wanted.end - wanted.start)
        window->flags |= BT_RUN_CUT;
    return true;
}

static bool read_window(struct bt_code_reader *reader, int fd, uint64_t position,
                        struct bt_code_window *window)
{
    bt_array_resize(&reader->bytes, window->size);
    window->bytes = reader->bytes.items;
    return bt_file_read_at(fd, position, reader->bytes.items, window->size);
}

static bool open_in_file(struct bt_code_reader *reader, const struct bt_image *image,
                         uint64_t offset, struct bt_code_window *window)
{
    bt_array_for_each(segment, &image->segments) {
        if (!segment->is_code || offset - segment->offset >= segment->size)
            continue;
        uint64_t address = offset - segment->offset + segment->address;
        window->has_bounds = bt_symbols_bounds(reader->symbols, address, &window->bounds);
        window->machine = image->machine;
        if (!narrow(window, address, segment->address, segment->size))
            return false;
        window->offset = offset - (address - window->address);
        return read_window(reader, image->fd, window->offset, window) && bt_image_is_intact(image);
    }
    return false;
}

static bool open_in_known(struct bt_code_reader *reader, uint64_t offset,
                          struct bt_code_window *window)
{
    const struct bt_excerpt *known = bt_excerpts_find(reader->known, offset);
    if (!known)
        return false;
    uint64_t address = offset - known->offset + known->address;
    window->has_bounds = bt_symbols_bounds(reader->symbols, address, &window->bounds);
    window->machine = known->machine;
    if (!window->has_bounds) {
        window->has_bounds = true;
        window->bounds =
            (struct bt_bounds){known->address, .end = known->address + known->bytes.count};
        window->flags = known->flags;
    }
    if (!narrow(window, address, known->address, known->bytes.count))
        return false;
    window->offset = offset - (address - window->address);
    window->bytes = known->bytes.items + (window->address - known->address);
    return true;
}

static void open_process(struct bt_code_reader *reader, const struct bt_image *image)
{
    reader->has_tried_process = true;
    BT_AUTO_FREE char *memory = bt_format("/proc/%d/mem", image->pid);
    BT_AUTO_FREE char *program_path = bt_format("/proc/%d/exe", image->pid);
    struct bt_error ignored;
    reader->memory = open(memory, O_RDONLY | O_CLOEXEC);
    BT_AUTO_IMAGE *program = bt_image_open(program_path, &ignored);
    if (reader->memory < 0 || !program || !bt_image_process_lives(image))
        return;
    reader->machine = program->machine;
    bt_process_maps_read(image->pid, &reader->maps, &ignored);
}

static bool open_in_process(struct bt_code_reader *reader, const struct bt_image *image,
                            uint64_t address, struct bt_code_window *window)
{
    if (!reader->has_tried_process)
        open_process(reader, image);
    window->machine = reader->machine;
    window->flags |= BT_RUN_FROM_MEMORY;
    bt_array_for_each(map, &reader->maps.maps) {
        const struct bt_mapping *mapping = &map->mapping;
        if (address - mapping->start < mapping->length)
            return map->is_executable &&
                   (bt_path_is_anonymous(mapping->path) ||
                    bt_text_starts_with(mapping->path, "/memfd:")) &&
                   narrow(window, address, mapping->start, mapping->length) &&
                   read_window(reader, reader->memory, window->address, window);
    }
    return false;
}

/* Compilers put tables and constants within the bounds that they state. */
static bool open_generated(struct bt_code_reader *reader, const struct bt_image *image,
                           uint64_t address, struct bt_code_window *window)
{
    struct bt_generated_function function;
    window->has_bounds = bt_symbols_generated(reader->symbols, address, &function);
    window->bounds = (struct bt_bounds){function.address, .end = function.address + function.size};
    window->flags = BT_RUN_FOLLOWED;
    window->machine = function.machine;
    bool is_read = function.dump_position
                       ? narrow(window, address, function.address, function.size) &&
                             read_window(reader, function.dump, function.dump_position, window)
                       : !function.is_replaced && open_in_process(reader, image, address, window);
    window->offset = window->address;
    return is_read;
}

bool bt_code_window_open(struct bt_code_reader *reader, uint64_t offset,
                         struct bt_code_window *window)
{
    const struct bt_image *image = bt_symbols_image(reader->symbols);
    *window = (struct bt_code_window){0};
    bool is_open = image->kind == BT_IMAGE_ELF ? open_in_file(reader, image, offset, window)
                   : image->kind == BT_IMAGE_ANONYMOUS
                       ? open_generated(reader, image, offset, window)
                       : reader->known && open_in_known(reader, offset, window);
    if (!window->has_bounds || window->bounds.is_estimated)
        window->flags |= BT_RUN_FOLLOWED;
    return is_open;
}
