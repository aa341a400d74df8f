/* Puts the paths of profile.h in depth-first order. */
#include "analyzer/model/profile.h"

void bt_paths_arrange(bt_paths *paths)
{
    struct bt_path *items = paths->items;
    size_t count = paths->count;
    BT_AUTO_FREE uint32_t *sizes = bt_allocate(count, sizeof *sizes);
    for (size_t i = 0; i < count; i++) {
        items[i].total = items[i].self;
        sizes[i] = 1;
    }
    for (size_t i = count; i-- > 1;) {
        items[items[i].parent].total += items[i].total;
        sizes[items[i].parent] += sizes[i];
    }

    /* A path's `end` moves on as its children are placed, so it is also the next one's place. */
    struct bt_path *arranged = bt_allocate(count, sizeof *arranged);
    BT_AUTO_FREE uint32_t *places = bt_allocate(count, sizeof *places);
    for (size_t i = 0; i < count; i++) {
        uint32_t parent = places[items[i].parent];
        places[i] = arranged[parent].end;
        arranged[parent].end += sizes[i];
        arranged[places[i]] = items[i];
        arranged[places[i]].parent = parent;
        arranged[places[i]].end = places[i] + 1;
    }
    free(items);
    *paths = (bt_paths){arranged, count, count};
}
