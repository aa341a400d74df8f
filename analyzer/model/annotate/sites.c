/* A profile's paths, summed by the place in one function. */
#include "analyzer/model/annotate/parts.h"
#include "common/capture/coding/columns.h"

/* A path that is a frame of the function, or of what is inlined into it. */
struct owned_path {
    uint32_t site; /* an index plus one; 0 for any other path */
    uint32_t host;
};

static int compare_sites(const void *first, const void *second)
{
    const struct bt_annotated_site *a = first, *b = second;
    return a->host != b->host ? BT_COMPARE(a->host, b->host) : BT_COMPARE(a->offset, b->offset);
}

static uint32_t site_for(bt_code_sites *sites, struct bt_map *places, uint32_t host,
                         uint64_t offset)
{
    uint64_t key = bt_hash_combine(bt_hash_combine(1, host), offset);
    if (!bt_map_get(places, key)) {
        bt_array_push(sites, (struct bt_annotated_site){offset, .host = host});
        bt_map_put(places, key, sites->count);
    }
    return (uint32_t)bt_map_get(places, key);
}

/* The map holds a weight's bits, and has no room for 0. */
static void count_callee(struct bt_annotated_site *site, struct bt_map *weights, uint64_t key,
                         const struct bt_path *path)
{
    double weight = bt_double_from_bits((int64_t)bt_map_get(weights, key)) + path->total;
    if (weight != 0)
        bt_map_put(weights, key, (uint64_t)bt_double_to_bits(weight));
    if (weight > site->callee_weight) {
        site->callee = path->function;
        site->callee_weight = weight;
    }
}

void bt_code_sites_gather(struct bt_annotation *annotation, const struct bt_profile *profile,
                          bt_code_sites *sites)
{
    BT_AUTO_FREE struct owned_path *owned = bt_allocate(profile->paths.count, sizeof *owned);
    struct bt_map places = {0}, callees = {0};
    uint32_t counted_until = 0;
    for (uint32_t i = 1; i < profile->paths.count; i++) {
        const struct bt_path *path = &profile->paths.items[i];
        const struct bt_location *location = bt_location_at(profile->capture, path->location);
        struct owned_path above = owned[path->parent];
        bool is_inlined = location->flags & BT_LOCATION_INLINED && path->parent;
        owned[i] = is_inlined ? above : (struct owned_path){.host = path->function};
        if (above.site && !is_inlined && bt_function_has_row(path->function))
            count_callee(&sites->items[above.site - 1], &callees,
                         bt_map_pair(above.site, path->function), path);

        bool is_outermost = !owned[i].site && path->function == annotation->function;
        if (is_outermost)
            owned[i].site = site_for(sites, &places, owned[i].host, location->offset);
        if (!owned[i].site)
            continue;
        struct bt_annotated_site *site = &sites->items[owned[i].site - 1];
        site->inner_location = path->location;
        site->self += path->self;
        site->samples += path->samples;
        annotation->self += path->self;
        annotation->samples += path->samples;
        annotation->inlined += path->function == annotation->function ? 0 : path->self;
        if (!is_outermost)
            continue;
        /* A recursive call is not counted again. */
        site->own_location = path->location;
        site->total += i >= site->counted_until ? path->total : 0;
        site->counted_until = BT_MAX(site->counted_until, path->end);
        annotation->total += i >= counted_until ? path->total : 0;
        counted_until = BT_MAX(counted_until, path->end);
    }
    bt_map_deinit(&places);
    bt_map_deinit(&callees);
    bt_array_sort(sites, compare_sites);
}
