#include "common/unwind/code_site.h"

struct bt_cursor bt_code_site_read(struct bt_code_site *site, uint64_t address)
{
    uint64_t offset;
    if (!bt_segments_offset_of(&site->image->segments, address, &offset))
        return bt_cursor_over("", 0);
    struct bt_code_page *page = &site->pages[offset / BT_CODE_PAGE % BT_CODE_PAGES];
    size_t within = (size_t)(offset % BT_CODE_PAGE);
    if (page->end != offset - within + BT_CODE_PAGE) {
        page->end = offset - within + BT_CODE_PAGE;
        page->size = sizeof page->bytes;
        site->is_slow =
            site->is_slow || !bt_image_read(site->image, offset - within, page->bytes, &page->size);
    }
    size_t size = site->is_slow || within > page->size ? 0 : page->size - within;
    return bt_cursor_over(page->bytes + within, size);
}
