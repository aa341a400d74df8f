#include "analyzer/model/diff/histogram.h"

#include <math.h>
#include <stdio.h>

/* At each end. It also gives equal frames an axis with ticks. */
#define MARGIN 1.3
/* Of an axis that spans more than this, only the powers of ten are ticks; of one that spans less
 * than the second, every digit is. */
#define WIDE_SPAN 1e4
#define NARROW_SPAN 6

void bt_histogram_init(struct bt_histogram *histogram, const struct bt_frame_diff *frames,
                       size_t bins)
{
    const bt_durations *before = &frames->sides[0].durations, *after = &frames->sides[1].durations;
    *histogram = (struct bt_histogram){
        .least = fmax((double)BT_MIN(before->items[0], after->items[0]), 1) / MARGIN,
        .most = fmax((double)BT_MAX(bt_array_last(before), bt_array_last(after)), 1) * MARGIN,
        .bins = BT_MIN(BT_MAX(bins, 1), BT_MOST_BINS),
    };
    double greatest = 0;
    for (size_t side = 0; side < 2; side++) {
        const bt_durations *durations = &frames->sides[side].durations;
        for (size_t bin = 0, done = 0; bin < histogram->bins; bin++) {
            double end =
                bt_histogram_duration(histogram, (double)(bin + 1) / (double)histogram->bins);
            size_t below = bt_array_bisect(duration, durations, (double)*duration < end);
            histogram->counts[side][bin] = below - done;
            histogram->heights[side][bin] = sqrt((double)(below - done) / (double)durations->count);
            greatest = fmax(greatest, histogram->heights[side][bin]);
            done = below;
        }
    }
    for (size_t side = 0; side < 2; side++) {
        for (size_t bin = 0; bin < histogram->bins; bin++)
            histogram->heights[side][bin] /= greatest;
    }
}

double bt_histogram_place(const struct bt_histogram *histogram, double duration)
{
    return log(fmax(duration / histogram->least, 1)) / log(histogram->most / histogram->least);
}

double bt_histogram_duration(const struct bt_histogram *histogram, double place)
{
    return histogram->least * pow(histogram->most / histogram->least, place);
}

double bt_histogram_next_tick(const struct bt_histogram *histogram, double duration)
{
    double span = histogram->most / histogram->least;
    for (int power = 0; pow(10, power) < histogram->most; power++) {
        for (int digit = 1; digit < 10; digit++) {
            double tick = digit * pow(10, power);
            bool is_round = digit == 1 || span < NARROW_SPAN ||
                            (span < WIDE_SPAN && (digit == 2 || digit == 5));
            if (is_round && tick > fmax(duration, histogram->least) && tick < histogram->most)
                return tick;
        }
    }
    return 0;
}

struct bt_shown bt_show_tick(double duration)
{
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    size_t unit = 0;
    for (; duration >= 1000 && unit + 1 < BT_COUNT_OF(units); unit++)
        duration /= 1000;
    struct bt_shown shown;
    snprintf(shown.text, sizeof shown.text, "%.0f %s", duration, units[unit]);
    return shown;
}
