/* Asks of a capture what the window asks, and prints the seconds that each answer took as JSON.
 *
 *     analysis_queries FILE [pictures|tables|percentiles]
 *
 * The default is the first two. Times are of the clock on the wall; with BACKTRAIL_BENCH_CPU set,
 * of the process, which suits tuning on a busy machine.
 */
#include "analyzer/formats/open.h"
#include "analyzer/model/costs.h"
#include "analyzer/model/hitches.h"
#include "analyzer/model/overview.h"
#include "analyzer/model/timeline/arrangement.h"
#include "analyzer/model/timeline/strip.h"
#include "common/base/clock.h"

#include <stdio.h>
#include <sys/resource.h>

/* The window computes a margin around what is in sight: these are for a screen of 1920 by 1080. */
#define WIDTH 1920
#define MARGIN (WIDTH * 15 / 100)
#define ROWS 64
#define MOST_LEVELS 8
/* Of the lane that shows a hitch. */
#define REVEALED_LEVELS 14

#define PANS 4
#define SELECTIONS 12

static struct bt_error error;
static clockid_t timer = CLOCK_MONOTONIC;

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(timer, &time);
    return time.tv_sec * BT_SECOND + time.tv_nsec;
}

static int64_t random_below(int64_t limit)
{
    static uint64_t seed;
    return (int64_t)(bt_hash_combine(2, ++seed) % (uint64_t)BT_MAX(limit, 1));
}

static void print_time(const char *name, int64_t duration)
{
    printf("\"%s\": %.6f,\n", name, (double)duration / BT_SECOND);
}

/* Empties the array. */
static void print_spread(const char *name, bt_durations *durations)
{
    struct bt_spread spread = bt_spread_of(durations);
    printf("\"%s_median\": %.6f, \"%s_worst\": %.6f,\n", name, (double)spread.median / BT_SECOND,
           name, (double)spread.maximum / BT_SECOND);
    bt_array_deinit(durations);
}

/* A picture after a jump finds the trunks, and that of a pan folds the one it is given. The first
 * lane of stacks shows more levels, as that of a chosen hitch does. */
static int64_t time_picture(struct bt_painter *painter, const struct bt_arrangement *tracks,
                            size_t first_row, int64_t from, int64_t grain, uint32_t trunk)
{
    int64_t started = now();
    struct bt_picture picture = {
        .range = {from - MARGIN * grain, from + (WIDTH + MARGIN) * grain},
        .grain = grain,
    };
    const struct bt_lanes *lanes = tracks->lanes;
    bool has_stacks = false;
    for (size_t i = first_row, rows = 0; i < tracks->shown.count && rows < ROWS; i++) {
        size_t lane = tracks->shown.items[i];
        bool is_revealed = !has_stacks && lanes->lanes.items[lane].kind == BT_LANE_STACKS;
        has_stacks |= is_revealed;
        uint32_t levels =
            BT_MIN(lanes->lanes.items[lane].levels, is_revealed ? REVEALED_LEVELS : MOST_LEVELS);
        bt_array_push(&picture.lanes,
                      (struct bt_lane_picture){lane, levels, trunk, .finds_trunk = !trunk});
        rows += BT_MAX(levels, 2);
    }
    bt_paint(painter, &picture);
    bt_picture_deinit(&picture);
    return now() - started;
}

/* Every scale down to a nanosecond, each at places and lanes that may not have been seen before. */
static void time_pictures(struct bt_painter *painter, const struct bt_arrangement *tracks)
{
    const struct bt_lanes *lanes = tracks->lanes;
    bt_durations zooms = {0}, pans = {0};
    int64_t length = lanes->whole.to - lanes->whole.from;
    for (int64_t grain = length / WIDTH + 1; grain; grain = grain * 2 / 3) {
        int64_t from = lanes->whole.from + random_below(length - WIDTH * grain);
        size_t row = (size_t)random_below((int64_t)tracks->shown.count);
        bt_array_push(&zooms, time_picture(painter, tracks, 0, from, grain, 0));
        bt_array_push(&zooms, time_picture(painter, tracks, row, from, grain, 0));
        /* Any stack may be the trunk that a chosen hitch sets. */
        uint32_t trunk = (uint32_t)random_below(bt_row_count(lanes->capture, BT_TABLE_STACKS));
        for (int pan = 1; pan <= PANS; pan++)
            bt_array_push(&pans, time_picture(painter, tracks, 0, from + pan * grain * WIDTH / 8,
                                              grain, trunk));
    }
    print_spread("zoom", &zooms);
    print_spread("pan", &pans);
}

static void time_tables(const struct bt_capture *capture, const char *metric)
{
    bt_durations tables = {0};
    int64_t length = capture->info.end - capture->info.start;
    for (int round = 0; round < SELECTIONS; round++) {
        int64_t span = length / 10 * 9 >> round;
        int64_t from = capture->info.start + random_below(length - span), started = now();
        struct bt_selection selection = {
            .range = round ? (struct bt_range){from, from + 2 * span} : BT_ALL_TIME,
            .metric = bt_metric_find(capture, metric),
        };
        BT_AUTO_PROFILE profile = {0};
        BT_AUTO_COSTS costs = {0};
        bt_profile_init(&profile, capture, &selection, NULL, &error);
        bt_costs_compute(&profile, BT_BY_FUNCTION, &costs);
        bt_array_push(&tables, now() - started);
    }
    print_spread(metric, &tables);
}

static void time_percentiles(const struct bt_capture *capture)
{
    struct bt_selection all = {.range = BT_ALL_TIME, .metric = bt_metric_find(capture, "zones")};
    BT_AUTO_PROFILE profile = {0};
    BT_AUTO_COSTS costs = {0};
    int64_t started = now();
    bt_profile_init(&profile, capture, &all, NULL, &error);
    bt_costs_compute(&profile, BT_BY_FUNCTION, &costs);
    bt_costs_add_durations(&profile, &costs, NULL, &error);
    print_time("percentiles", now() - started);
}

static void time_panels(const struct bt_capture *capture)
{
    const struct bt_selection all = {.range = BT_ALL_TIME};
    int64_t started = now();
    struct bt_overview overview;
    bt_overview_init(&overview, capture, &all, NULL, &error);
    print_time("summary", now() - started);
    printf("\"zones\": %.0f, \"samples\": %.0f,\n", (double)overview.zones,
           (double)overview.samples);
    bt_overview_deinit(&overview);

    started = now();
    struct bt_hitches hitches;
    bt_hitches_init(&hitches, capture, &all, NULL, NULL, &error);
    print_time("hitches", now() - started);
    bt_hitches_deinit(&hitches);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: analysis_queries FILE [pictures|tables|percentiles]\n");
        return 2;
    }
    if (getenv("BACKTRAIL_BENCH_CPU"))
        timer = CLOCK_PROCESS_CPUTIME_ID;
    int64_t started = now();
    BT_AUTO_CAPTURE *capture =
        bt_open_capture(argv[1], &(struct bt_open_options){.defers_checks = true}, &error);
    if (!capture) {
        fprintf(stderr, "analysis_queries: %s\n", error.message);
        return 1;
    }
    printf("{\n");
    print_time("open", now() - started);
    struct bt_lanes *lanes = NULL;
    struct bt_painter *painter = NULL;
    if (argc == 2 || strcmp(argv[2], "pictures") == 0) {
        lanes = bt_lanes_create(capture);
        painter = bt_painter_create(lanes);
        struct bt_strip strip;
        bt_strip_init(&strip, painter, lanes);
        bt_strip_deinit(&strip);
        struct bt_arrangement tracks;
        bt_arrangement_init(&tracks, lanes);
        bt_arrangement_unfold_all(&tracks, true);
        time_picture(painter, &tracks, 0, lanes->whole.from,
                     (lanes->whole.to - lanes->whole.from) / WIDTH + 1, 0);
        print_time("first_picture", now() - started);
        time_pictures(painter, &tracks);
        bt_arrangement_deinit(&tracks);
    }
    if (argc == 2 || strcmp(argv[2], "tables") == 0) {
        time_tables(capture, "cpu");
        time_tables(capture, "wait");
        time_tables(capture, "zones");
        time_panels(capture);
    }
    if (argc > 2 && strcmp(argv[2], "percentiles") == 0)
        time_percentiles(capture);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("\"peak_bytes\": %.0f\n}\n", (double)usage.ru_maxrss * 1024);
    bt_painter_destroy(painter);
    bt_lanes_destroy(lanes);
    return 0;
}
