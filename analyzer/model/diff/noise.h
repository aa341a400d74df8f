/* How far two sides can differ by chance. For the files of this folder. */
#pragma once

#include "analyzer/model/diff.h"
#include "analyzer/model/spread.h"

/* Of a count of samples. Chance alone passes this in about one of 30,000 functions. */
#define BT_STANDARD_ERRORS 4
/* What a measured time is taken to vary by, as a share of it, while only one run has shown it. */
#define BT_ASSUMED_VARIATION 0.06
/* And a whole run at least by so many ns, since one cold start or busy moment costs that much. */
#define BT_LEAST_VARIATION 50e6

/* One figure in each of a side's runs. Starts as `{0}`. */
struct bt_run_series {
    size_t count;
    double mean;
    double squares;           /* the sum of the squared distances from the mean */
    double sampling_variance; /* the sum over the runs */
};

void bt_run_series_add(struct bt_run_series *series, double value, double sampling_variance);

/* Whether so many runs show how they vary. */
bool bt_runs_show_variation(size_t before, size_t after);

/* These take the two sides' series, and give the difference of their means that is still chance. */
double bt_sampling_noise(const struct bt_run_series *sides);
/* From Student's t. Chance passes it once in 50; or once in 2,000 for one figure among many. 0
 * without enough runs. */
double bt_measured_noise(const struct bt_run_series *sides, bool is_one_of_many);

/* One figure of each run of a side. These take the two sides' too. */
typedef BT_ARRAY(double) bt_figures;

/* A busy machine only ever adds time, and one such run would hide what all the others show. Sets
 * each side's median, and the figure above which a run of it stands far apart from the rest. */
void bt_find_disturbed(const bt_figures *sides, double *medians, double *limits);

/* As bt_measured_noise, from the differences of the runs taken in pairs, but those with a run above
 * its limit. That is less when they were recorded in turns on a machine that drifts. As a second
 * try it is stricter: once in 100. Infinite unless the sides have as many. */
double bt_paired_noise(const bt_figures *sides, const double *limits);

/* Adds a percentile of one run's durations, of which there is at least one. */
void bt_run_series_add_percentile(struct bt_run_series *series, const bt_durations *sorted,
                                  double percent);
/* The change between the two sides' series of those. It has no name. */
struct bt_change bt_percentile_change(const struct bt_run_series *sides);

/* Whether something happens more or less often: `counts` are how often it did on each side, and
 * `chances` how long each side had for it, in any unit. Chance passes it once in 50. */
enum bt_trend bt_count_trend(const uint64_t *counts, const double *chances);
