/* Reads a gmon.out with its binary: hits become samples one frame deep, and counts become arcs. */
#include "analyzer/formats/gmon/fit.h"
#include "analyzer/formats/importer.h"
#include "analyzer/formats/summed.h"
#include "common/base/clock.h"
#include "common/symbols/by_address.h"

#include <math.h>

#define UNIT 2 /* profil(3) knows an address to so many bytes */
#define LONGEST_PADDING 64
#define USUAL_RATE 100

struct gmon_reader {
    struct bt_capture *capture;
    struct bt_image *image;
    struct bt_symbols *symbols;
    struct {
        const struct bt_symbol *items;
        size_t count;
    } functions;
    uint32_t binary;
    uint32_t thread;
    struct bt_map stacks; /* by address */
    struct bt_map arcs;   /* by caller and callee; a block has the caller UINT32_MAX */
    const struct bt_progress *progress;
};

static void reader_deinit(struct gmon_reader *reader)
{
    bt_symbols_close(reader->symbols);
    bt_image_release(reader->image);
    bt_map_deinit(&reader->stacks);
    bt_map_deinit(&reader->arcs);
}

/* Addresses here are rounded, so one in the padding behind a function stands for its last bytes. */
static uint64_t without_padding(const struct gmon_reader *reader, uint64_t address)
{
    size_t next = bt_count_up_to(&reader->functions, address);
    if (!next || !reader->functions.items[next - 1].size)
        return address;
    uint64_t end =
        reader->functions.items[next - 1].address + reader->functions.items[next - 1].size;
    return address - end < LONGEST_PADDING ? end - 1 : address;
}

/* 0 for an address outside the program. Arcs know nothing of inlined functions, so those count as
 * the line that calls them. */
static uint32_t stack_at(struct gmon_reader *reader, uint64_t address)
{
    uint32_t stack = (uint32_t)bt_map_get(&reader->stacks, address);
    uint64_t offset, place = without_padding(reader, address);
    if (stack || !address || !bt_segments_offset_of(&reader->image->segments, place, &offset))
        return stack;
    struct bt_resolved resolved;
    bt_symbols_resolve_address(reader->symbols, place, &resolved);
    resolved.count = 1;
    stack = bt_add_resolved_frames(reader->capture, 0, reader->binary, offset, &resolved, 0);
    bt_map_put(&reader->stacks, address, stack);
    return stack;
}

struct bin {
    uint64_t low; /* in UNITs */
    uint64_t high;
    uint16_t hits;
};

/* Shares the hits among the functions that the bin straddles, by how much of it each covers. */
static bool add_bin(struct gmon_reader *reader, uint32_t track, struct bin bin, double hit_weight,
                    struct bt_error *error)
{
    double given = 0;
    for (uint64_t low = bin.low, high; low < bin.high; low = high) {
        size_t next = bt_count_up_to(&reader->functions, low * UNIT + 1);
        high = next < reader->functions.count
                   ? BT_MIN(bin.high, reader->functions.items[next].address / UNIT)
                   : bin.high;
        double due = bin.hits * (double)(high - bin.low) / (double)(bin.high - bin.low);
        uint32_t stack = stack_at(reader, (low + (high - low) / 2) * UNIT + 1);
        if (!bt_add_summed_samples(reader->capture, track, stack, (due - given) * hit_weight,
                                   round(due) - round(given), error))
            return false;
        given = due;
    }
    return true;
}

static bool add_histogram(struct gmon_reader *reader, struct bt_gmon_histogram *histogram,
                          struct bt_error *error)
{
    if (!histogram->rate && histogram->bin_count)
        bt_info_warn(&reader->capture->info,
                     "the file does not give its sampling rate, so times assume %d Hz", USUAL_RATE);
    bool is_time = !*histogram->dimension || strcmp(histogram->dimension, "seconds") == 0;
    double hit_weight =
        (is_time ? BT_SECOND : 1.0) / (histogram->rate ? histogram->rate : USUAL_RATE);
    uint32_t track = bt_add_samples_track(
        reader->capture, reader->thread, is_time ? "cpu" : histogram->dimension,
        is_time ? "ns" : "count", is_time ? llround(hit_weight) : 0);

    /* A bin need not be a whole number of units. Its edges are rounded down, as gprof does it. */
    uint64_t first = histogram->low / UNIT, units = (histogram->high - histogram->low) / UNIT;
    double width = (double)units / BT_MAX(histogram->bin_count, 1);
    for (uint32_t i = 0; i < histogram->bin_count; i++) {
        struct bin bin = {.low = first + (uint64_t)(width * i),
                          .high = first + (uint64_t)(width * (i + 1.0)),
                          .hits = bt_cursor_u16(&histogram->bins)};
        bin.high = BT_MAX(bin.high, bin.low + 1);
        if (bin.hits && !(add_bin(reader, track, bin, hit_weight, error) &&
                          bt_progress_report(reader->progress, i, histogram->bin_count, error)))
            return false;
    }
    return true;
}

static void add_counts(struct gmon_reader *reader, const bt_gmon_counts *counts,
                       enum bt_arc_kind kind)
{
    struct bt_capture *capture = reader->capture;
    bt_array_for_each(count, counts) {
        uint32_t caller = kind == BT_ARC_CALL ? stack_at(reader, count->from) : 0;
        uint32_t callee = stack_at(reader, count->to);
        struct bt_arc arc = {.kind = kind,
                             .caller = bt_stack_at(capture, caller)->location,
                             .callee = bt_stack_at(capture, callee)->location};
        uint64_t key = bt_map_pair(kind == BT_ARC_CALL ? arc.caller : UINT32_MAX, arc.callee);
        if (!bt_map_get(&reader->arcs, key))
            bt_map_put(&reader->arcs, key, bt_add_arc(capture, arc));
        uint32_t id = (uint32_t)bt_map_get(&reader->arcs, key);
        ((struct bt_arc *)bt_row_at(capture, BT_TABLE_ARCS, id))->count += count->count;
    }
}

static bool add_file(struct gmon_reader *reader, struct bt_source *source, struct bt_error *error)
{
    BT_AUTO_GMON gmon = {0};
    const char *doubt;
    if (!bt_gmon_load(&gmon, source, error) ||
        !bt_gmon_fit(&gmon, reader->image, reader->symbols, &doubt, error))
        return false;
    if (doubt)
        bt_info_warn(&reader->capture->info,
                     "the binary %s may not match the gmon.out, so names may be wrong: %s",
                     reader->image->path, doubt);
    bt_array_for_each(histogram, &gmon.histograms) {
        if (!add_histogram(reader, histogram, error))
            return false;
    }
    add_counts(reader, &gmon.arcs, BT_ARC_CALL);
    add_counts(reader, &gmon.blocks, BT_ARC_BLOCK);
    return true;
}

static bool add_more_file(struct gmon_reader *reader, const char *path, struct bt_error *error)
{
    BT_CLEANUP(bt_source_deinit) struct bt_source source;
    return (bt_source_init(&source, path, reader->progress, error) &&
            add_file(reader, &source, error)) ||
           bt_fail_within(error, "cannot add %s", path);
}

static bool open_binary(struct gmon_reader *reader, const char *path, struct bt_error *error)
{
    if (!path)
        bt_error_set(error,
                     "a gmon.out holds only addresses, so it needs the binary that wrote it");
    else
        reader->image = bt_image_open(path, error);
    if (!reader->image) {
        error->code = BT_NEEDS_BINARY;
        return false;
    }
    reader->symbols = bt_symbols_open(reader->image, NULL);
    reader->functions.items = bt_symbols_functions(reader->symbols, &reader->functions.count);
    return true;
}

static void warn_of_missing_names(struct gmon_reader *reader)
{
    bt_warn_of_unread(&reader->capture->info, reader->image->path,
                      bt_symbols_problem(reader->symbols));
    for (uint32_t id = 1; id < bt_row_count(reader->capture, BT_TABLE_FUNCTIONS); id++) {
        if (!(bt_function_at(reader->capture, id)->flags & BT_FUNCTION_UNNAMED))
            return;
    }
    if (bt_row_count(reader->capture, BT_TABLE_FUNCTIONS) > 1)
        bt_info_warn(&reader->capture->info, "%s has no symbols; an unstripped build gives names",
                     reader->image->path);
}

static bool read_gmon(struct bt_reading *reading, struct bt_error *error)
{
    const struct bt_open_options *options = reading->options;
    BT_CLEANUP(reader_deinit) struct gmon_reader reader = {.progress = options->progress};
    if (!open_binary(&reader, options->binary, error))
        return false;
    reader.capture = bt_reading_add_capture(reading);
    reader.binary = bt_add_image(reader.capture, reader.image);
    reader.thread = bt_add_whole_program(reader.capture);
    bt_replace_text(&reader.capture->info.program, bt_image_name(reader.image));
    if (!add_file(&reader, &reading->source, error))
        return false;
    for (size_t i = 0; i < options->more_count; i++) {
        if (!add_more_file(&reader, options->more_paths[i], error))
            return false;
    }
    /* Calls without a single hit are ordinary for a short run, and still need a metric. */
    if (bt_row_count(reader.capture, BT_TABLE_METRICS) == 1)
        bt_add_samples_track(reader.capture, reader.thread, "cpu", "ns", 0);
    warn_of_missing_names(&reader);
    return true;
}

const struct bt_importer bt_gmon_importer = {
    .name = "gmon",
    .sums_files = true,
    .recognizes = bt_gmon_has_magic,
    .read = read_gmon,
};

const struct bt_importer bt_bsd_gmon_importer = {
    .name = "gmon",
    .sums_files = true,
    .recognizes = bt_gmon_looks_like_bsd,
    .read = read_gmon,
};
