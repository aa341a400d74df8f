#include "analyzer/model/costs.h"

/* The relative standard error above which a ratio is unsure: about 50 samples of each event. */
#define MOST_ERROR 0.2

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
/* The kernel's names, then ARM's and Intel's. */
#define CYCLES NAMES("cycles", "cpu-cycles", "cpu_cycles", "cpu_clk_unhalted.thread")
#define INSTRUCTIONS NAMES("instructions", "inst_retired", "inst_retired.any")
#define CACHE_MISSES NAMES("cache-misses")
#define BRANCH_MISSES NAMES("branch-misses", "br_mis_pred_retired", "br_misp_retired.all_branches")

static const struct {
    const char *const *dividends;
    const char *const *divisors;
    double factor;
} ratios[BT_RATIO_END] = {
    [BT_RATIO_IPC] = {INSTRUCTIONS, CYCLES, 1},
    [BT_RATIO_CACHE_MISSES] = {CACHE_MISSES, NAMES("cache-references"), 1},
    [BT_RATIO_L1_MISSES] = {NAMES("L1-dcache-load-misses"), NAMES("L1-dcache-loads"), 1},
    [BT_RATIO_LLC_MISSES] = {NAMES("LLC-load-misses"), NAMES("LLC-loads"), 1},
    [BT_RATIO_TLB_MISSES] = {NAMES("dTLB-load-misses"), NAMES("dTLB-loads"), 1},
    [BT_RATIO_BRANCH_MISSES] = {BRANCH_MISSES,
                                NAMES("branches", "branch-instructions", "br_retired",
                                      "br_inst_retired.all_branches"),
                                1},
    [BT_RATIO_CACHE_MPKI] = {CACHE_MISSES, INSTRUCTIONS, 1000},
    [BT_RATIO_BRANCH_MPKI] = {BRANCH_MISSES, INSTRUCTIONS, 1000},
};

/* A metric's name in its parts: `pmu/event/modifiers` or `event:modifiers`. */
struct event_name {
    size_t pmu_length;
    const char *event;
    size_t length;
    int levels; /* whether it names the user's code, the kernel's, or neither */
};

static struct event_name split_name(const char *name)
{
    const char *slash = strchr(name, '/');
    struct event_name parts = {.event = slash ? slash + 1 : name};
    parts.pmu_length = strncmp(name, "cpu/", 4) == 0 ? 0 : (size_t)(parts.event - name);
    parts.length = strcspn(parts.event, "/:");
    const char *modifiers = parts.event + parts.length;
    parts.levels = (strchr(modifiers, 'u') != NULL) - (strchr(modifiers, 'k') != NULL);
    return parts;
}

static bool is_among(const char *const *names, struct event_name name)
{
    for (; *names; names++) {
        if (strncasecmp(*names, name.event, name.length) == 0 && !(*names)[name.length])
            return true;
    }
    return false;
}

/* Both must have counted the same code on the same cores. */
struct bt_ratio_metrics bt_ratio_metrics_of(const struct bt_capture *capture, enum bt_ratio_id id)
{
    uint32_t count = bt_row_count(capture, BT_TABLE_METRICS), tries = 0;
    for (uint32_t above = 1; above < count && tries < 8; above++) {
        const char *name = bt_metric_name(capture, above);
        struct event_name dividend = split_name(name);
        if (!is_among(ratios[id].dividends, dividend))
            continue;
        tries++;
        for (uint32_t below = 1; below < count; below++) {
            const char *other = bt_metric_name(capture, below);
            struct event_name divisor = split_name(other);
            if (is_among(ratios[id].divisors, divisor) && divisor.levels == dividend.levels &&
                divisor.pmu_length == dividend.pmu_length &&
                strncmp(name, other, divisor.pmu_length) == 0)
                return (struct bt_ratio_metrics){above, below};
        }
    }
    return (struct bt_ratio_metrics){0};
}

bool bt_ratio_applies(const struct bt_capture *capture, const struct bt_selection *selection,
                      enum bt_ratio_id id)
{
    uint32_t metric = selection->metric;
    return metric && metric < bt_row_count(capture, BT_TABLE_METRICS) &&
           bt_metric_row(capture, metric)->role <= BT_METRIC_CPU && !selection->typical.count &&
           bt_ratio_metrics_of(capture, id).divisor;
}

/* ---- One event's costs, to be looked up by the rows of another's ---- */

struct event_costs {
    uint32_t metric;
    bt_costs costs;
    struct bt_map by_row; /* to an index plus one */
};

/* A capture holds each text once, so its address stands for it. */
static uint64_t key_of(const struct bt_cost *cost, enum bt_grouping grouping)
{
    if (bt_grouping_is_by_owner(grouping))
        return cost->thread;
    if (*cost->offset)
        return bt_hash_combine(bt_hash_bytes(cost->offset, strlen(cost->offset)),
                               (uintptr_t)cost->binary);
    if (grouping == BT_BY_LINE && cost->line)
        return bt_hash_combine(bt_hash_combine(1, (uintptr_t)cost->file), cost->line);
    return cost->plain_name ? bt_hash_combine(2, cost->function)
                            : bt_hash_combine(3, (uintptr_t)cost->name);
}

static bool add_up(struct event_costs *event, const struct bt_profile *shown,
                   enum bt_grouping grouping, const struct bt_progress *progress,
                   struct bt_error *error)
{
    struct bt_selection selection = shown->selection;
    selection.metric = event->metric;
    BT_AUTO_PROFILE profile = {0};
    if (!bt_profile_init(&profile, shown->capture, &selection, progress, error))
        return false;
    bt_costs_compute(&profile, grouping, &event->costs);
    for (size_t i = 0; i < event->costs.count; i++)
        bt_map_put(&event->by_row, key_of(&event->costs.items[i], grouping), i + 1);
    return true;
}

static const struct bt_cost *row_of(const struct event_costs *event, uint64_t key)
{
    static const struct bt_cost none;
    uint64_t index = bt_map_get(&event->by_row, key);
    return index ? &event->costs.items[index - 1] : &none;
}

static struct bt_ratio divide(const struct bt_cost *above, const struct bt_cost *below,
                              double factor)
{
    double value = below->self > 0 ? factor * above->self / below->self : -1;
    if (!(value >= 0 && value < 1e30))
        return (struct bt_ratio){0};
    bool is_unsure =
        !above->samples || !below->samples ||
        1 / (double)above->samples + 1 / (double)below->samples > MOST_ERROR * MOST_ERROR;
    return (struct bt_ratio){(float)value, true, is_unsure};
}

bool bt_costs_add_ratios(const struct bt_profile *profile, enum bt_grouping grouping,
                         bt_costs *costs, const struct bt_progress *progress,
                         struct bt_error *error)
{
    struct event_costs events[2 * BT_RATIO_END] = {{0}};
    bool is_whole = true;
    for (enum bt_ratio_id id = 0; id < BT_RATIO_END && is_whole; id++) {
        if (!bt_ratio_applies(profile->capture, &profile->selection, id))
            continue;
        struct bt_ratio_metrics metrics = bt_ratio_metrics_of(profile->capture, id);
        struct event_costs *sides[2] = {events, events};
        for (int side = 0; side < 2; side++) {
            uint32_t metric = side ? metrics.divisor : metrics.dividend;
            while (sides[side]->metric && sides[side]->metric != metric)
                sides[side]++;
            bool is_new = !sides[side]->metric;
            sides[side]->metric = metric;
            is_whole =
                is_whole && (!is_new || add_up(sides[side], profile, grouping, progress, error));
        }
        bt_array_for_each(cost, costs) {
            uint64_t key = key_of(cost, grouping);
            cost->ratios[id] =
                divide(row_of(sides[0], key), row_of(sides[1], key), ratios[id].factor);
        }
    }
    for (size_t i = 0; i < BT_COUNT_OF(events); i++) {
        bt_costs_deinit(&events[i].costs);
        bt_map_deinit(&events[i].by_row);
    }
    return is_whole;
}
