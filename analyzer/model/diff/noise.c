#include "analyzer/model/diff/noise.h"

#include <math.h>

/* A disturbed run exceeds its side's median by so many times what runs usually differ from that,
 * and at least by this share. Of fewer runs, none can be told to be the odd one. */
#define DISTURBED_DEVIATIONS 5
#define DISTURBED_SHARE 0.05
#define FEWEST_TO_CHOOSE_FROM 4

enum chance {
    ONE_IN_50,
    ONE_IN_100,
    ONE_IN_2000,
    CHANCE_END,
};

/* One-sided quantiles of Student's t. A row holds from its degrees of freedom up to the next's. */
static const struct {
    size_t degrees;
    double passed_by[CHANCE_END];
} quantiles[] = {
    {2, {4.849, 6.965, 31.60}},  {3, {3.482, 4.541, 12.92}},  {4, {2.999, 3.747, 8.610}},
    {5, {2.757, 3.365, 6.869}},  {6, {2.612, 3.143, 5.959}},  {7, {2.517, 2.998, 5.408}},
    {8, {2.449, 2.896, 5.041}},  {10, {2.359, 2.764, 4.587}}, {12, {2.303, 2.681, 4.318}},
    {18, {2.214, 2.552, 3.922}}, {30, {2.147, 2.457, 3.646}},
};

void bt_run_series_add(struct bt_run_series *series, double value, double sampling_variance)
{
    double distance = value - series->mean;
    series->mean += distance / (double)++series->count;
    series->squares += distance * (value - series->mean);
    series->sampling_variance += sampling_variance;
}

bool bt_runs_show_variation(size_t before, size_t after)
{
    return before + after >= quantiles[0].degrees + 2;
}

double bt_sampling_noise(const struct bt_run_series *sides)
{
    double variance = 0;
    for (size_t i = 0; i < 2; i++)
        variance += sides[i].sampling_variance / pow((double)BT_MAX(sides[i].count, 1), 2);
    return BT_STANDARD_ERRORS * sqrt(variance);
}

static double quantile(size_t degrees, enum chance chance)
{
    size_t row = BT_COUNT_OF(quantiles) - 1;
    while (quantiles[row].degrees > degrees)
        row--;
    return quantiles[row].passed_by[chance];
}

double bt_measured_noise(const struct bt_run_series *sides, bool is_one_of_many)
{
    if (!sides[0].count || !sides[1].count ||
        !bt_runs_show_variation(sides[0].count, sides[1].count))
        return 0;
    size_t degrees = sides[0].count + sides[1].count - 2;
    double variance = (sides[0].squares + sides[1].squares) / (double)degrees;
    return quantile(degrees, is_one_of_many ? ONE_IN_2000 : ONE_IN_50) *
           sqrt(variance * (1 / (double)sides[0].count + 1 / (double)sides[1].count));
}

double bt_paired_noise(const bt_figures *sides, const double *limits)
{
    if (sides[0].count != sides[1].count)
        return INFINITY;
    struct bt_run_series kept[2] = {0}, differences = {0};
    for (size_t i = 0; i < sides[0].count; i++) {
        double pair[] = {sides[0].items[i], sides[1].items[i]};
        for (size_t side = 0; side < 2; side++) {
            if (pair[side] <= limits[side])
                bt_run_series_add(&kept[side], pair[side], 0);
        }
        if (pair[0] <= limits[0] && pair[1] <= limits[1])
            bt_run_series_add(&differences, pair[1] - pair[0], 0);
    }
    size_t count = differences.count;
    if (count <= quantiles[0].degrees)
        return INFINITY;
    /* A run without its partner brings some of the drift into the difference of the means. */
    double unpaired = fabs(kept[1].mean - kept[0].mean - differences.mean);
    return unpaired + quantile(count - 1, ONE_IN_100) *
                          sqrt(differences.squares / (double)(count - 1) / (double)count);
}

static int compare_figures(const void *a, const void *b)
{
    return BT_COMPARE(*(const double *)a, *(const double *)b);
}

static double median_of(const double *figures, size_t count)
{
    BT_AUTO_FREE double *sorted = bt_copy_bytes(figures, count * sizeof *figures);
    qsort(sorted, count, sizeof *sorted, compare_figures);
    return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

void bt_find_disturbed(const bt_figures *sides, double *medians, double *limits)
{
    bt_figures deviations = {0};
    for (size_t i = 0; i < 2; i++) {
        medians[i] = median_of(sides[i].items, sides[i].count);
        bool is_median_seen = sides[i].count % 2 == 0;
        bt_array_for_each(figure, &sides[i]) {
            if (medians[i] > 0 && (is_median_seen || *figure != medians[i]))
                bt_array_push(&deviations, fabs(*figure / medians[i] - 1));
            is_median_seen |= *figure == medians[i];
        }
    }
    double usual = deviations.count ? median_of(deviations.items, deviations.count) : 0;
    for (size_t i = 0; i < 2; i++)
        limits[i] = sides[i].count >= FEWEST_TO_CHOOSE_FROM && medians[i] > 0
                        ? medians[i] * (1 + fmax(DISTURBED_DEVIATIONS * usual, DISTURBED_SHARE))
                        : INFINITY;
    bt_array_deinit(&deviations);
}

/* Ranks count from 1. */
static double at_rank(const bt_durations *sorted, double rank)
{
    return (double)
        sorted->items[(size_t)fmax(1, fmin(ceil(rank - 1e-9), (double)sorted->count)) - 1];
}

/* How many durations lie below the true percentile is binomial, which gives its standard error. */
void bt_run_series_add_percentile(struct bt_run_series *series, const bt_durations *sorted,
                                  double percent)
{
    double share = percent / 100;
    double rank = (double)sorted->count * share, reach = sqrt(rank * (1 - share));
    double deviation = (at_rank(sorted, rank + reach) - at_rank(sorted, rank - reach)) / 2;
    bt_run_series_add(series, at_rank(sorted, rank), deviation * deviation);
}

struct bt_change bt_percentile_change(const struct bt_run_series *sides)
{
    return (struct bt_change){
        .name = "",
        .binary = "",
        .before = sides[0].mean,
        .after = sides[1].mean,
        .noise = bt_runs_show_variation(sides[0].count, sides[1].count)
                     ? bt_measured_noise(sides, false)
                     : fmax(bt_sampling_noise(sides), BT_ASSUMED_VARIATION * sides[0].mean),
    };
}

/* That of `all` events, each of which falls on a side with the chance `share`, `most` or fewer do.
 */
static double chance_of_at_most(uint64_t most, uint64_t all, double share)
{
    double log_term = (double)all * log1p(-share), sum = exp(log_term);
    for (uint64_t count = 1; count <= most; count++) {
        log_term += log((double)(all - count + 1) / (double)count * share / (1 - share));
        sum += exp(log_term);
    }
    return sum;
}

enum bt_trend bt_count_trend(const uint64_t *counts, const double *chances)
{
    uint64_t all = counts[0] + counts[1];
    if (!all)
        return BT_TREND_SAME;
    for (size_t side = 0; side < 2 && chances[0] > 0 && chances[1] > 0; side++) {
        double share = chances[side] / (chances[0] + chances[1]);
        if (chance_of_at_most(counts[side], all, share) < 1.0 / 50)
            return side ? BT_TREND_SHRANK : BT_TREND_GREW;
    }
    return BT_TREND_UNSURE;
}
