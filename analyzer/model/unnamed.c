#include "analyzer/model/unnamed.h"

struct unnamed_code {
    double self;
    size_t functions;
};

static bool lacks_name(const struct bt_capture *capture, uint32_t function)
{
    return bt_function_row(capture, function)->flags & BT_FUNCTION_UNNAMED &&
           *bt_function_binary(capture, function) != '[';
}

uint32_t bt_most_unnamed_binary(const struct bt_profile *profile)
{
    const struct bt_capture *capture = profile->capture;
    BT_AUTO_FREE struct unnamed_code *binaries =
        bt_allocate(bt_row_count(capture, BT_TABLE_BINARIES), sizeof *binaries);
    BT_AUTO_FREE bool *is_seen =
        bt_allocate(bt_row_count(capture, BT_TABLE_FUNCTIONS), sizeof(bool));
    struct unnamed_code unnamed = {0}, all = {0};
    bt_array_for_each(path, &profile->paths) {
        const struct bt_function *function = bt_function_row(capture, path->function);
        if (!function->binary)
            continue;
        bool is_new = !is_seen[path->function];
        is_seen[path->function] = true;
        bool is_unnamed = lacks_name(capture, path->function);
        struct unnamed_code *sums[] = {&all, &unnamed, &binaries[function->binary]};
        for (size_t i = 0; i < (is_unnamed ? BT_COUNT_OF(sums) : 1); i++) {
            sums[i]->self += path->self;
            sums[i]->functions += is_new;
        }
    }
    bool is_heavy = unnamed.self > 0 && 3 * unnamed.self >= all.self;
    if (!is_heavy && 2 * unnamed.functions <= all.functions)
        return 0;
    uint32_t most = 0;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_BINARIES); id++) {
        if (is_heavy ? binaries[id].self > binaries[most].self
                     : binaries[id].functions > binaries[most].functions)
            most = id;
    }
    return most;
}

static bool ends_at(const struct bt_explanation *explanation, const char *name)
{
    return (explanation->function && strcmp(explanation->function, name) == 0) ||
           (explanation->path.count && strcmp(bt_array_last(&explanation->path), name) == 0);
}

uint32_t bt_hitches_unnamed_binary(const struct bt_hitches *hitches,
                                   const struct bt_capture *capture)
{
    uint32_t binary = 0;
    int64_t longest = 0;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_FUNCTIONS); id++) {
        for (size_t i = 0; i < hitches->found.count && lacks_name(capture, id); i++) {
            const struct bt_hitch *hitch = &hitches->found.items[i];
            if (hitch->duration > longest &&
                ends_at(&hitch->explanation, bt_function_plain_name(capture, id))) {
                longest = hitch->duration;
                binary = bt_function_at(capture, id)->binary;
            }
        }
    }
    return binary;
}
