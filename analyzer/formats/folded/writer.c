/* Folded stacks: a line `root;...;leaf COUNT` for each distinct stack of names. */
#include "analyzer/formats/exporter.h"
#include "analyzer/model/profile.h"
#include "common/base/text.h"

/* The stacks of every capture, merged by name in the tables of a capture that has no events. */
struct folding {
    struct bt_capture *names;
    BT_ARRAY(double) counts; /* by stack */
};

static void folding_deinit(struct folding *folding)
{
    bt_capture_destroy(folding->names);
    bt_array_deinit(&folding->counts);
}

/* The format has no escapes, so what would end a frame or a line, or start a comment or XML, is
 * changed.
 */
static uint32_t add_frame(struct folding *folding, uint32_t parent, const char *name)
{
    BT_AUTO_BUFFER text = {0};
    if (!parent && (*name == '#' || bt_text_starts_with(name, "//") ||
                    bt_text_starts_with(name, "<!") || bt_text_starts_with(name, "<?")))
        bt_buffer_add_format(&text, "\\x%02x", *name++);
    bt_text_add_printable(&text, *name || text.count ? name : BT_NAME_UNKNOWN);
    bt_array_for_each(byte, &text)
        *byte = *byte == ';' ? ':' : *byte;
    return bt_add_named_frame(folding->names, parent, bt_buffer_text(&text), 0);
}

/* How much weight makes one count; 0 when it is the samples that are counted. */
static double weight_of_count(const struct bt_capture *capture, uint32_t metric)
{
    if (metric == BT_WALL_METRIC)
        return 1;
    /* An import that came summed knows its samples only by their weight, which may be fractional.
     */
    if (capture->info.untimed)
        return (double)BT_MAX(bt_metric_at(capture, metric)->period, 1);
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        if (track->metric == metric && track->kind != BT_TRACK_SAMPLES)
            return 1;
    }
    return 0;
}

static bool fold(struct folding *folding, const struct bt_export_item *item,
                 const struct bt_export_options *options, struct bt_error *error)
{
    const struct bt_capture *capture = item->capture;
    uint32_t metric = item->selection->metric;
    BT_AUTO_PROFILE profile = {0};
    if (!bt_profile_init(&profile, capture, item->selection, options->progress, error))
        return false;
    double step = weight_of_count(capture, metric);
    if (step == 1 && bt_metric_is_time(capture, metric))
        bt_export_note(options, "the metric %s is not counted in samples, so the counts are in ns",
                       bt_metric_name(capture, metric));

    BT_AUTO_FREE uint32_t *stacks = bt_allocate(profile.paths.count, sizeof *stacks);
    for (size_t i = 1; i < profile.paths.count; i++) {
        const struct bt_path *path = &profile.paths.items[i];
        if (path->function == BT_FUNCTION_UNSAMPLED && metric != BT_WALL_METRIC) {
            if (!bt_export_note_unsampled(options, item, error))
                return false;
            continue;
        }
        stacks[i] =
            add_frame(folding, stacks[path->parent], bt_function_name(capture, path->function));
        bt_array_resize(&folding->counts, bt_row_count(folding->names, BT_TABLE_STACKS));
        folding->counts.items[stacks[i]] += step > 0 ? path->self / step : (double)path->samples;
    }
    return true;
}

/* flamegraph.pl reads no exponents. */
static struct bt_shown show_count(double count)
{
    struct bt_shown shown = bt_show_exact(count);
    return strchr(shown.text, 'e') ? bt_show_fixed(count, count < 1 ? 20 : 0) : shown;
}

static bool write_lines(const struct folding *folding, struct bt_sink *sink, struct bt_error *error)
{
    const struct bt_capture *names = folding->names;
    bt_ids frames = {0};
    bool ok = true;
    sink->step_count = folding->counts.count;
    for (uint32_t leaf = 1; ok && leaf < folding->counts.count; leaf++) {
        double count = folding->counts.items[leaf];
        for (uint32_t stack = count != 0 ? leaf : 0; stack;
             stack = bt_stack_at(names, stack)->parent)
            bt_array_push(&frames, bt_stack_at(names, stack)->location);
        while (frames.count) {
            uint32_t function = bt_location_at(names, frames.items[--frames.count])->function;
            bt_buffer_add_text(&sink->pending, bt_function_name(names, function));
            bt_array_push(&sink->pending, frames.count ? ';' : ' ');
        }
        if (count != 0)
            bt_buffer_add_format(&sink->pending, "%s\n", show_count(count).text);
        ok = bt_sink_step(sink, error);
    }
    bt_array_deinit(&frames);
    return ok;
}

static bool write_folded(const struct bt_export_item *items, size_t count,
                         const struct bt_export_options *options, struct bt_sink *sink,
                         struct bt_error *error)
{
    BT_CLEANUP(folding_deinit) struct folding folding = {.names = bt_capture_create()};
    if (!bt_export_common_unit(items, count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!fold(&folding, &items[i], options, error))
            return false;
    }
    return write_lines(&folding, sink, error);
}

const struct bt_exporter bt_folded_exporter = {
    .name = "folded",
    .title = "Folded stacks",
    .extension = ".folded",
    .takes_several = true,
    .write = write_folded,
};
