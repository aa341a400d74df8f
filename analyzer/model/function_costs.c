#include "analyzer/model/function_costs.h"

/* As in struct bt_cost. */
struct bt_function_sum {
    double self;
    double total;
    double inferred;
    uint64_t samples;
    uint64_t calls;
    uint32_t flags;
    uint32_t counted_until; /* paths before this index lie under one that is already in `total` */
};

/* Those without a row follow the others: first the binaries, and then the two highest ids. */
static size_t place_of(const struct bt_capture *capture, uint32_t function)
{
    size_t rows = bt_row_count(capture, BT_TABLE_FUNCTIONS);
    if (function < BT_FUNCTION_BINARIES)
        return function;
    if (bt_function_is_binary(function))
        return rows + (function - BT_FUNCTION_BINARIES);
    return rows + bt_row_count(capture, BT_TABLE_BINARIES) + (function - BT_FUNCTION_PREEMPTED);
}

static struct bt_function_sum *sum_of(const struct bt_function_costs *costs, uint32_t function)
{
    return &costs->sums[place_of(costs->capture, function)];
}

void bt_function_costs_init(struct bt_function_costs *costs, const struct bt_profile *profile)
{
    const struct bt_capture *capture = profile->capture;
    *costs = (struct bt_function_costs){
        capture,
        .sums = bt_allocate(place_of(capture, BT_FUNCTION_UNSAMPLED) + 1, sizeof *costs->sums)};
    for (uint32_t i = 1; i < profile->paths.count; i++) {
        const struct bt_path *path = &profile->paths.items[i];
        struct bt_function_sum *sum = sum_of(costs, path->function);
        uint32_t flags = bt_location_at(capture, path->location)->flags;
        if (!sum->counted_until)
            bt_array_push(&costs->functions, path->function);
        sum->self += path->self;
        sum->samples += path->samples;
        sum->calls += path->calls;
        sum->flags |= flags & BT_LOCATION_INLINED;
        if (i >= sum->counted_until) {
            sum->total += path->total;
            sum->inferred += flags & BT_LOCATION_INFERRED ? path->total : 0;
            sum->counted_until = path->end;
        }
    }
}

void bt_function_costs_deinit(struct bt_function_costs *costs)
{
    bt_array_deinit(&costs->functions);
    bt_free_pointer(&costs->sums);
    bt_zone_durations_deinit(&costs->durations);
}

static int compare_functions(const void *first, const void *second, void *context)
{
    const struct bt_function_costs *costs = context;
    const struct bt_capture *capture = costs->capture;
    uint32_t x = *(const uint32_t *)first, y = *(const uint32_t *)second;
    const struct bt_function_sum *a = sum_of(costs, x), *b = sum_of(costs, y);
    int order = BT_COMPARE(b->self, a->self);
    order = order ? order : BT_COMPARE(b->total, a->total);
    order = order ? order : BT_COMPARE(b->calls, a->calls);
    order = order ? order : strcmp(bt_function_name(capture, x), bt_function_name(capture, y));
    order = order ? order : strcmp(bt_function_binary(capture, x), bt_function_binary(capture, y));
    if (order)
        return order;
    const struct bt_function *rows[] = {bt_function_row(capture, x), bt_function_row(capture, y)};
    order = strcmp(bt_string_at(capture, rows[0]->file), bt_string_at(capture, rows[1]->file));
    return order ? order : BT_COMPARE(rows[0]->line, rows[1]->line);
}

void bt_function_costs_sort(struct bt_function_costs *costs)
{
    if (costs->functions.count)
        qsort_r(costs->functions.items, costs->functions.count, sizeof *costs->functions.items,
                compare_functions, costs);
}

struct bt_cost bt_function_cost(const struct bt_function_costs *costs, uint32_t function)
{
    const struct bt_function_sum *sum = sum_of(costs, function);
    const struct bt_function *row = bt_function_row(costs->capture, function);
    struct bt_cost cost = bt_cost_of_function(costs->capture, function, sum->total, sum->calls);
    cost.file = bt_string_at(costs->capture, row->file);
    cost.line = row->line;
    cost.self = sum->self;
    cost.samples = sum->samples;
    cost.inferred = BT_MAX(BT_MIN(sum->inferred, sum->total - sum->self), 0);
    cost.flags = sum->flags | bt_doubt_flag(cost.inferred, sum->total);
    cost.durations = bt_zone_durations_of(&costs->durations, function);
    return cost;
}
