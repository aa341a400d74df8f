#include "daemon/names/open_images.h"

#include "common/base/clock.h"

#include <malloc.h>

#define MOST_OPEN_IMAGES 64
/* Beyond this, images that have long been unused are closed. The others are not, since the next
 * save would have to read them again. */
#define MOST_KEPT_BYTES (8 << 20)
#define LONG_UNUSED (60 * BT_SECOND)
/* Unlike /tmp, this is nearly always on a disk. */
#define SCRATCH_FOLDER "/var/tmp"

static void close_oldest(bt_open_images *images)
{
    bt_symbols_close(images->items[0].symbols);
    bt_array_remove(images, 0, 1);
}

/* Takes over the descriptor. */
static struct bt_symbols *open_symbols(const struct bt_names_request *request, int fd,
                                       const char *path, const char *build_id)
{
    struct bt_error ignored;
    bool is_elf = request->kind == BT_IMAGE_ELF;
    BT_AUTO_IMAGE *image = is_elf ? bt_image_adopt(fd, path, &ignored) : NULL;
    if (!image)
        image = bt_image_create(is_elf ? BT_IMAGE_UNREADABLE : request->kind, path, build_id);
    image->pid = request->pid;
    if (!is_elf) {
        image->fd = fd;
        image->inner_pid = request->inner_pid;
        image->modified = request->modified;
    }
    struct bt_symbols_options options = {.scratch_folder = SCRATCH_FOLDER,
                                         .without_dwarf = request->without_dwarf};
    return bt_symbols_open(image, &options);
}

struct bt_symbols *bt_open_images_get(bt_open_images *images,
                                      const struct bt_names_request *request, int fd,
                                      struct bt_cursor *body)
{
    const char *path = bt_cursor_text(body), *build_id = bt_cursor_text(body);
    struct bt_open_image image = {request->serial, request->kind, .last_use = bt_now()};
    for (size_t i = 0; i < images->count && !image.symbols; i++) {
        if (images->items[i].serial == image.serial && images->items[i].kind == image.kind) {
            image.symbols = images->items[i].symbols;
            bt_array_remove(images, i, 1);
            bt_close_pointer(&fd);
        }
    }
    if (images->count == MOST_OPEN_IMAGES)
        close_oldest(images);
    if (!image.symbols)
        image.symbols = open_symbols(request, fd, path, build_id);
    bt_symbols_move_to(image.symbols, request->when, bt_cursor_text(body));
    bt_array_push(images, image);
    return image.symbols;
}

static size_t bytes_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

bool bt_open_images_rest(bt_open_images *images)
{
    bool is_done = true;
    bt_array_for_each(image, images) {
        image->has_rested = image->has_rested || bt_symbols_rest(image->symbols);
        is_done &= image->has_rested;
    }
    while (images->count && bt_now() - images->items[0].last_use > LONG_UNUSED &&
           bytes_in_use() > MOST_KEPT_BYTES)
        close_oldest(images);
    malloc_trim(0);
    return is_done;
}
