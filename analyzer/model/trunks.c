#include "analyzer/model/trunks.h"

#include "common/base/buffer.h"

#include <math.h>

/* What a fold may hide, as a share of its trunk's first call. */
#define MOST_HIDDEN 0.02
#define SHORTEST_FOLD 3
/* Lighter subtrees are not searched. */
#define LEAST_SHARE 1e-4

static struct bt_trunk_node node_at(const struct bt_trunks *trunks, uint32_t node)
{
    return trunks->source.node_at(trunks->source.owner, node);
}

/* The innermost fold that a node is in or under, or NULL. */
static struct bt_fold *fold_around(const struct bt_trunks *trunks, uint32_t node)
{
    size_t low = bt_array_bisect(fold, &trunks->folds, fold->first <= node);
    while (low && node >= trunks->folds.items[low - 1].end)
        low = trunks->folds.items[low - 1].outer;
    return low ? &trunks->folds.items[low - 1] : NULL;
}

static struct bt_fold *outer_fold(const struct bt_trunks *trunks, const struct bt_fold *fold)
{
    return fold->outer ? &trunks->folds.items[fold->outer - 1] : NULL;
}

static bool holds(const struct bt_trunks *trunks, uint32_t node, uint32_t wanted)
{
    return node <= wanted && wanted < node_at(trunks, node).end;
}

/* A trunk ends at what must be shown, and where the path leaves it. */
static bool ends_trunk(const struct bt_trunks *trunks, uint32_t node)
{
    struct bt_blamed_path path = trunks->source.path;
    return path.blamed && (node == path.blamed || node + 1 == path.blamed ||
                           (holds(trunks, node, path.last) && !holds(trunks, node + 1, path.last)));
}

static uint32_t last_of_trunk(const struct bt_trunks *trunks, uint32_t first)
{
    struct bt_trunk_node head = node_at(trunks, first), at = head;
    uint32_t last = first;
    for (; last + 1 < at.end && !ends_trunk(trunks, last); last++) {
        at = node_at(trunks, last + 1);
        if (head.width - at.width > MOST_HIDDEN * head.width ||
            fabs(head.total - at.total) > MOST_HIDDEN * fabs(head.total))
            break;
    }
    return last;
}

void bt_trunks_find(struct bt_trunks *trunks, struct bt_trunk_source source)
{
    trunks->source = source;
    trunks->folds.count = 0;
    double least = source.count ? LEAST_SHARE * node_at(trunks, 0).width : 0;
    for (uint32_t node = 0; node < source.count;) {
        struct bt_trunk_node head = node_at(trunks, node);
        if (!(head.width > least)) {
            node = head.end;
            continue;
        }
        uint32_t first = node + 1 + source.lead, next = last_of_trunk(trunks, node);
        if (next >= first + SHORTEST_FOLD) {
            const struct bt_fold *outer = fold_around(trunks, first);
            struct bt_fold fold = {first,
                                   next,
                                   node_at(trunks, next).end,
                                   node_at(trunks, first).end,
                                   outer ? (uint32_t)(outer - trunks->folds.items) + 1 : 0,
                                   trunks->stay_open};
            bt_array_push(&trunks->folds, fold);
        }
        node = next + 1;
    }
}

void bt_trunks_deinit(struct bt_trunks *trunks)
{
    bt_array_deinit(&trunks->folds);
}

struct bt_fold *bt_trunks_fold_at(const struct bt_trunks *trunks, uint32_t node)
{
    struct bt_fold *fold = fold_around(trunks, node);
    return fold && fold->first == node && !fold->is_open ? fold : NULL;
}

/* The outermost that does, or NULL. */
static const struct bt_fold *fold_hiding(const struct bt_trunks *trunks, uint32_t node)
{
    const struct bt_fold *hiding = NULL;
    for (const struct bt_fold *fold = fold_around(trunks, node); fold;
         fold = outer_fold(trunks, fold)) {
        if (!fold->is_open && node != fold->first && (node < fold->next || node >= fold->next_end))
            hiding = fold;
    }
    return hiding;
}

uint32_t bt_trunks_stand_in(const struct bt_trunks *trunks, uint32_t node)
{
    const struct bt_fold *fold = fold_hiding(trunks, node);
    return fold ? fold->first : node;
}

uint32_t bt_trunks_skip(const struct bt_trunks *trunks, uint32_t node)
{
    for (const struct bt_fold *fold; (fold = fold_hiding(trunks, node));)
        node = node < fold->next ? fold->next : fold->end;
    return node;
}

uint32_t bt_trunks_rows_saved(const struct bt_trunks *trunks, uint32_t node)
{
    uint32_t saved = 0;
    for (const struct bt_fold *fold = fold_around(trunks, node); fold;
         fold = outer_fold(trunks, fold)) {
        if (!fold->is_open && node >= fold->next)
            saved += fold->next - fold->first - 1;
    }
    return saved;
}

bool bt_trunks_any_closed(const struct bt_trunks *trunks)
{
    bt_array_for_each(fold, &trunks->folds) {
        if (!fold->is_open)
            return true;
    }
    return false;
}

void bt_trunks_toggle(struct bt_trunks *trunks)
{
    trunks->stay_open = bt_trunks_any_closed(trunks);
    bt_array_for_each(fold, &trunks->folds)
        fold->is_open = trunks->stay_open;
}

char *bt_fold_title(const struct bt_trunks *trunks, const struct bt_fold *fold, uint32_t most)
{
    const struct bt_trunk_source *source = &trunks->source;
    uint32_t length = fold->next - fold->first;
    bt_buffer title = {0};
    bt_buffer_add_format(&title, "%u levels: %s", length,
                         source->name_of(source->owner, fold->first));
    if (length > most)
        bt_buffer_add_text(&title, " › …");
    for (uint32_t node = fold->next - BT_MIN(length, most) + 1; node < fold->next; node++)
        bt_buffer_add_format(&title, " › %s", source->name_of(source->owner, node));
    return bt_buffer_take_text(&title);
}
