/* What a change amounts to, for a reader and for a gate. */
#include "analyzer/model/diff.h"

#include <math.h>

#define NEGLIGIBLE_SHARE 0.01

enum bt_trend bt_change_trend(const struct bt_change *change)
{
    double growth = change->after - change->before;
    if (fabs(growth) <= change->noise)
        return growth == 0 ? BT_TREND_SAME : BT_TREND_UNSURE;
    return growth > 0 ? BT_TREND_GREW : BT_TREND_SHRANK;
}

double bt_change_percent(const struct bt_change *change)
{
    if (change->before == 0)
        return change->after == 0 ? 0 : INFINITY;
    return 100 * (change->after - change->before) / fabs(change->before);
}

/* Half of the noise is taken off the growth, unless it is that of a single figure over several
 * runs: their means are then the best that is known. */
static bool grew_beyond(const struct bt_change *change, double percent, bool trusts_means)
{
    double growth = change->after - change->before;
    return growth > change->noise &&
           growth - (trusts_means ? 0 : change->noise / 2) > fabs(change->before) * percent / 100;
}

bool bt_diff_percentile_is_regression(const struct bt_diff *diff, const struct bt_change *change,
                                      double percent)
{
    return grew_beyond(change, percent, diff->has_measured_noise);
}

bool bt_diff_is_regression(const struct bt_diff *diff, const struct bt_change *change,
                           double percent)
{
    /* Per call, the whole is a total of another kind, and a new function has nothing to grow from.
     */
    bool is_per_call = diff->basis == BT_BASIS_PER_CALL;
    if (change == &diff->whole)
        return !is_per_call && grew_beyond(&diff->own_whole, percent, diff->has_measured_noise);
    double overall =
        (change->after - change->before) * (is_per_call ? (double)change->calls_after : 1);
    /* Kernel time varies from run to run by more than sampling does, so it counts in the whole
     * only. */
    return (!is_per_call || change->calls_before) &&
           overall >= NEGLIGIBLE_SHARE * diff->own_whole.before &&
           strcmp(change->name, BT_NAME_UNSAMPLED) != 0 &&
           strcmp(change->name, BT_NAME_PREEMPTED) != 0 && grew_beyond(change, percent, false);
}
