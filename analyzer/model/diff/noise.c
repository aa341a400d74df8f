#include "analyzer/model/diff/noise.h"

#include "common/base/memory.h"

#include <math.h>

/* One-sided quantiles of Student's t. A row holds from its degrees of freedom up to the next's. */
static const struct {
    size_t degrees;
    double one_in_100;
    double one_in_2000;
} quantiles[] = {
    {2, 6.965, 31.60},  {3, 4.541, 12.92},  {4, 3.747, 8.610},  {5, 3.365, 6.869},
    {6, 3.143, 5.959},  {7, 2.998, 5.408},  {8, 2.896, 5.041},  {10, 2.764, 4.587},
    {12, 2.681, 4.318}, {18, 2.552, 3.922}, {30, 2.457, 3.646},
};

void bt_series_add(struct bt_series *series, double value, double sampling_variance)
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

double bt_sampling_noise(const struct bt_series *sides)
{
    double variance = 0;
    for (size_t i = 0; i < 2; i++)
        variance += sides[i].sampling_variance / pow((double)BT_MAX(sides[i].count, 1), 2);
    return BT_STANDARD_ERRORS * sqrt(variance);
}

double bt_measured_noise(const struct bt_series *sides, bool is_one_of_many)
{
    if (!sides[0].count || !sides[1].count ||
        !bt_runs_show_variation(sides[0].count, sides[1].count))
        return 0;
    size_t degrees = sides[0].count + sides[1].count - 2, row = BT_COUNT_OF(quantiles) - 1;
    while (quantiles[row].degrees > degrees)
        row--;
    double variance = (sides[0].squares + sides[1].squares) / (double)degrees;
    return (is_one_of_many ? quantiles[row].one_in_2000 : quantiles[row].one_in_100) *
           sqrt(variance * (1 / (double)sides[0].count + 1 / (double)sides[1].count));
}
