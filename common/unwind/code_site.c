#include "common/unwind/code_site.h"

#define PAGE_BYTES (16 << 10)

struct bt_code_page {
    uint64_t serial; /* the image's; 0 when unused */
    uint64_t start;
    size_t size;
    uint8_t bytes[PAGE_BYTES + BT_CODE_LOOKAHEAD];
};

void bt_code_pages_deinit(struct bt_code_pages *pages)
{
    for (size_t i = 0; i < BT_CODE_PAGES; i++)
        free(pages->pages[i]);
}

static struct bt_code_page *find_page(struct bt_code_pages *pages, uint64_t serial, uint64_t start)
{
    for (size_t left = BT_CODE_PAGES; left--;
         pages->current = (pages->current + 1) % BT_CODE_PAGES) {
        struct bt_code_page *page = pages->pages[pages->current];
        if (page && page->start == start && page->serial == serial)
            return page;
    }
    return NULL;
}

/* It takes the place of the oldest. */
static struct bt_code_page *read_page(struct bt_code_pages *pages, struct bt_image *image,
                                      uint64_t start)
{
    pages->current = pages->count % BT_CODE_PAGES;
    if (!pages->pages[pages->current])
        pages->pages[pages->current] = bt_new(struct bt_code_page);
    struct bt_code_page *page = pages->pages[pages->current];
    page->serial = 0;
    page->start = start;
    page->size = sizeof page->bytes;
    if (!bt_image_read(image, start, page->bytes, &page->size))
        return NULL;
    page->serial = image->serial;
    pages->count++;
    return page;
}

bool bt_code_pages_read(struct bt_code_pages *pages, struct bt_image *image, uint64_t offset,
                        struct bt_cursor *code)
{
    size_t within = (size_t)(offset % PAGE_BYTES);
    struct bt_code_page *page = find_page(pages, image->serial, offset - within);
    if (!page)
        page = read_page(pages, image, offset - within);
    *code = page && within < page->size ? bt_cursor_over(page->bytes + within, page->size - within)
                                        : bt_cursor_over("", 0);
    return page;
}

struct bt_cursor bt_code_site_read(struct bt_code_site *site, uint64_t address)
{
    uint64_t offset;
    struct bt_cursor code = bt_cursor_over("", 0);
    if (!site->is_slow && bt_segments_offset_of(&site->image->segments, address, &offset))
        site->is_slow = !bt_code_pages_read(site->pages, site->image, offset, &code);
    return code;
}
