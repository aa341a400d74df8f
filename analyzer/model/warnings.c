#include "analyzer/model/warnings.h"

#include "analyzer/model/profile.h"
#include "analyzer/model/runtimes.h"
#include "analyzer/model/walk.h"
#include "common/base/clock.h"
#include "common/base/text.h"

#include <math.h>

/* The two hooks of an instrumented call take some tens of nanoseconds. They outweigh the work when
 * calls are shorter than this, and follow each other more closely. */
#define TINY_CALL BT_MICROSECOND
#define LEAST_TINY_CALLS 1000
#define MOST_BLOCKS_EXAMINED 128
#define MOST_NAMES_EXCLUDED 12

struct call_counts {
    uint32_t function;
    uint64_t all;
    uint64_t tiny;
    uint64_t crowded; /* tiny, and hard on the heels of another call */
};

static bool is_instrumented(const struct bt_capture *capture, uint32_t id)
{
    const struct bt_track *track = bt_track_at(capture, id);
    return track->kind == BT_TRACK_ZONES && track->flags & BT_TRACK_INSTRUMENTED;
}

static void count_block(const struct bt_capture *capture, const bt_events *zones,
                        struct call_counts *counts)
{
    for (size_t i = 1; i < zones->count; i++) {
        const struct bt_event *zone = &zones->items[i];
        uint32_t location = bt_stack_at(capture, zone->stack)->location;
        uint32_t function = bt_location_function(capture, location);
        bool is_tiny = zone->duration < TINY_CALL;
        counts[function].function = function;
        counts[function].all++;
        counts[function].tiny += is_tiny;
        counts[function].crowded += is_tiny && zone->time - bt_event_end(zone - 1) < TINY_CALL;
    }
}

/* Counts in blocks that are spread evenly over the capture. */
static void count_calls(const struct bt_capture *capture, struct call_counts *counts)
{
    uint32_t track_count = bt_row_count(capture, BT_TABLE_TRACKS);
    size_t blocks = 0, passed = 0;
    for (uint32_t id = 1; id < track_count; id++)
        blocks += is_instrumented(capture, id) ? bt_track_events_at(capture, id)->blocks.count : 0;
    bt_events zones = {0};
    for (uint32_t id = 1; id < track_count; id++) {
        if (!is_instrumented(capture, id))
            continue;
        for (size_t block = 0; block < bt_track_events_at(capture, id)->blocks.count; block++) {
            if (passed++ % (blocks / MOST_BLOCKS_EXAMINED + 1))
                continue;
            bt_read_block(capture, id, block, &zones);
            count_block(capture, &zones, counts);
        }
    }
    bt_array_deinit(&zones);
}

static int compare_counts(const void *first, const void *second)
{
    const struct call_counts *a = first, *b = second;
    return a->tiny != b->tiny ? BT_COMPARE(b->tiny, a->tiny) : BT_COMPARE(a->function, b->function);
}

/* GCC looks for each entry within a function's name, so the part before any parameters will do.
 * That part is also safe to paste into a shell. */
static char *name_to_exclude(const char *name)
{
    size_t start = 0, end = strcspn(name, "<([.");
    for (size_t i = 0; i < end; i++) {
        if (!strchr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:", name[i]))
            start = i + 1;
    }
    return bt_format("%.*s", (int)(end - start), name + start);
}

static void warn_of_distortion(const struct bt_capture *capture, bt_texts *warnings)
{
    uint32_t count = bt_row_count(capture, BT_TABLE_FUNCTIONS);
    BT_AUTO_FREE struct call_counts *counts = bt_allocate(count, sizeof *counts);
    count_calls(capture, counts);
    uint64_t all = 0, tiny = 0, crowded = 0;
    for (uint32_t i = 0; i < count; i++) {
        all += counts[i].all;
        tiny += counts[i].tiny;
        crowded += counts[i].crowded;
    }
    if (crowded < LEAST_TINY_CALLS || crowded * 2 < all)
        return;

    qsort(counts, count, sizeof *counts, compare_counts);
    bt_texts names = {0};
    BT_AUTO_BUFFER flag = {0};
    for (uint32_t i = 0; i < count && counts[i].tiny * 200 > tiny; i++) {
        bool has_name = !bt_function_row(capture, counts[i].function)->flags;
        BT_AUTO_FREE char *name = name_to_exclude(bt_function_name(capture, counts[i].function));
        if (counts[i].tiny * 2 < counts[i].all || !has_name || !*name ||
            bt_texts_contain(&names, name) || names.count == MOST_NAMES_EXCLUDED)
            continue;
        bt_buffer_add_format(
            &flag, "%s%s",
            names.count
                ? ","
                : "; narrow --time, or rebuild with -finstrument-functions-exclude-function-list=",
            name);
        bt_texts_add(&names, name);
    }
    bt_texts_deinit(&names);
    bt_array_push(warnings,
                  bt_format("times are distorted: %.0f%% of the timed or instrumented calls take "
                            "under 1 µs, so measuring them costs more than their work%s",
                            floor(100.0 * (double)tiny / (double)all), bt_buffer_text(&flag)));
}

static void warn_of_marks(const struct bt_capture *capture, bt_texts *warnings)
{
    double throttled = 0;
    bt_texts evicted = {0};
    const struct bt_selection all = {.range = BT_ALL_TIME};
    BT_AUTO_WALK walk = bt_walk_over(capture, &all, BT_TRACK_MARKS, BT_ANY_METRIC, NULL, NULL);
    while (bt_walk_next_track(&walk)) {
        for (const struct bt_event *mark; (mark = bt_walk_next_event(&walk));) {
            const char *text = bt_string_at(capture, mark->text);
            if (mark->mark == BT_MARK_THROTTLED)
                throttled += (double)mark->duration;
            if (mark->mark != BT_MARK_EVICTED || evicted.count == BT_TRACK_KIND_END ||
                bt_texts_contain(&evicted, text))
                continue;
            bt_texts_add(&evicted, text);
            bt_array_push(
                warnings,
                bt_format("%s of %s did not fit in the ring; a larger --memory keeps more",
                          bt_show_duration((double)mark->duration).text, text));
        }
    }
    bt_texts_deinit(&evicted);
    if (throttled > 0)
        bt_array_push(warnings, bt_format("the kernel paused sampling for %s; a lower --rate "
                                          "avoids that",
                                          bt_show_duration(throttled).text));
}

static bool has_weights_below_zero(const struct bt_capture *capture)
{
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        if (bt_track_at(capture, id)->kind != BT_TRACK_SAMPLES)
            continue;
        bt_array_for_each(block, &bt_track_events_at(capture, id)->blocks) {
            if (block->summary.minimum < 0)
                return true;
        }
    }
    return false;
}

static bool misses_preemptions(const struct bt_info *info)
{
    return strcmp(info->sampler, "perf") == 0 && bt_text_starts_with(info->system, "Linux ") &&
           strverscmp(info->system, "Linux 4.17") < 0;
}

void bt_warnings_list(const struct bt_capture *capture, bt_texts *warnings)
{
    const struct bt_info *info = &capture->info;
    bt_array_for_each(warning, &info->warnings)
        bt_texts_add(warnings, *warning);
    if (info->lost_samples)
        bt_array_push(warnings, bt_format("%s of the sampler's records were lost while recording",
                                          bt_show_count((uint64_t)info->lost_samples).text));
    if (info->lost_zones)
        bt_array_push(warnings, bt_format("%s of the agent's records were lost while recording, so "
                                          "counts of zones and frames are too low",
                                          bt_show_count((uint64_t)info->lost_zones).text));
    if (misses_preemptions(info))
        bt_texts_add(warnings, "time spent preempted is shown as blocked: before Linux 4.17, perf "
                               "does not tell them apart");
    warn_of_marks(capture, warnings);
    warn_of_distortion(capture, warnings);
    bt_warn_of_runtimes(capture, warnings);
    if (has_weights_below_zero(capture))
        bt_texts_add(warnings,
                     "some weights are below zero, as in a profile of differences: shares "
                     "are of the net total, and flame graphs leave those stacks out");
    if (atomic_load(&capture->found_bad_block))
        bt_texts_add_once(warnings, BT_WARNING_BAD_BLOCK);
    else if (atomic_load(&capture->found_bad_digest))
        bt_texts_add_once(warnings, BT_WARNING_BAD_DIGEST);
}
