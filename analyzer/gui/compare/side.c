#include "analyzer/gui/compare/side.h"

#include "analyzer/model/timeline/lanes.h"
#include "common/base/buffer.h"

#include <math.h>

/* With enough digits to tell the ends of a range of this length apart. */
static struct bt_shown show_seconds(int64_t time, int64_t length)
{
    int digits = 10 - (int)log10((double)MAX(length, 1));
    return bt_show_fixed((double)time / 1e9, CLAMP(digits, 2, 9));
}

static char *describe(const struct bt_capture *capture, const struct bt_selection *selection)
{
    bt_buffer text = {0};
    struct bt_range range = bt_selection_extent(selection, capture);
    int64_t start = capture->info.start, length = range.to - range.from;
    if (selection->parts.count)
        bt_buffer_add_format(&text, "%zu ranges in ", selection->parts.count);
    if (length < capture->info.end - start || selection->parts.count)
        bt_buffer_add_format(&text, "%s–%s s", show_seconds(range.from - start, length).text,
                             show_seconds(range.to - start, length).text);
    if (selection->threads.count == 1) {
        BT_AUTO_FREE char *thread = bt_thread_title(capture, selection->threads.items[0]);
        bt_buffer_add_format(&text, "%son %s", text.count ? ", " : "", thread);
    } else if (selection->threads.count) {
        bt_buffer_add_format(&text, "%son %zu threads", text.count ? ", " : "",
                             selection->threads.count);
    }
    return bt_buffer_take_text(&text);
}

void bt_compare_side_init(struct bt_compare_side *side, struct bt_open_capture *open,
                          const struct bt_selection *selection)
{
    *side = (struct bt_compare_side){.open = bt_open_capture_ref(open)};
    if (selection)
        bt_selection_copy(&side->selection, selection);
    else
        bt_selection_init(&side->selection, open->capture);
    side->selection.typical.count = 0;
    side->what = describe(open->capture, &side->selection);
}

void bt_compare_side_copy(struct bt_compare_side *to, const struct bt_compare_side *from)
{
    bt_compare_side_init(to, from->open, &from->selection);
    to->instances = from->instances;
    bt_replace_text(&to->what, from->what);
}

void bt_compare_side_deinit(struct bt_compare_side *side)
{
    bt_open_capture_unref(side->open);
    bt_selection_deinit(&side->selection);
    free(side->what);
    *side = (struct bt_compare_side){0};
}

bool bt_compare_sides_are_same(const struct bt_compare_side *sides)
{
    const struct bt_selection *a = &sides[BT_BEFORE].selection, *b = &sides[BT_AFTER].selection;
    bool are_same = sides[BT_BEFORE].open == sides[BT_AFTER].open &&
                    a->threads.count == b->threads.count && a->parts.count == b->parts.count;
    for (size_t i = 0; are_same && i < a->threads.count; i++)
        are_same = a->threads.items[i] == b->threads.items[i];
    for (size_t i = 0; are_same && i < bt_selection_part_count(a); i++)
        are_same = bt_selection_part(a, i).from == bt_selection_part(b, i).from &&
                   bt_selection_part(a, i).to == bt_selection_part(b, i).to;
    return are_same;
}

char *bt_compare_side_title(const struct bt_compare_side *side)
{
    return bt_format("%s%s%s", side->open->name, *side->what ? ", " : "", side->what);
}
