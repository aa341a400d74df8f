/* A flame graph as one SVG file that needs nothing else.
 *
 * It is a whole picture without its script, as a README or an image viewer shows it. In a browser,
 * svg_script.js adds zooming and search.
 */
#include "analyzer/formats/exporter.h"
#include "analyzer/formats/markup.h"
#include "analyzer/formats/svg_script.h"
#include "analyzer/model/tree.h"
#include "analyzer/model/warnings.h"
#include "common/base/paths.h"
#include "common/base/text.h"

/* In pixels. svg_script.js reads the ones that it needs from the picture. */
#define WIDTH 1200
#define MARGIN 16
#define PLOT_WIDTH (WIDTH - 2 * MARGIN)
#define ROW_HEIGHT 19
#define LINE_HEIGHT 17
#define HEADING_HEIGHT 96
#define CHARACTER_WIDTH 6.7 /* of an 11 px monospace font */
#define NARROWEST_FRAME 0.02

enum origin {
    ORIGIN_PROGRAM,
    ORIGIN_LIBRARY,
    ORIGIN_KERNEL,
    ORIGIN_NONE,
    ORIGIN_END,
};

/* Colour says whose code it is. Neighbours get different shades, so that they stand apart. */
static const struct {
    const char *legend;
    const char *shades[4];
} origins[ORIGIN_END] = {
    [ORIGIN_PROGRAM] = {"program", {"#f9b872", "#f6a868", "#fbc987", "#f5b183"}},
    [ORIGIN_LIBRARY] = {"libraries", {"#9cc7ea", "#8bbbe6", "#add4ee", "#a3c1ec"}},
    [ORIGIN_KERNEL] = {"kernel", {"#c3b0ea", "#b7a4e4", "#cfbeef", "#c9aee4"}},
    [ORIGIN_NONE] = {"no code", {"#d5d8dd", "#d5d8dd", "#d5d8dd", "#d5d8dd"}},
};

static const char style[] = "text{font:12px sans-serif;fill:#57606a}"
                            "#title{font-size:18px;font-weight:bold;fill:#1f2328}"
                            ".warning{fill:#9a6700}"
                            ".button{fill:#0969da;cursor:pointer}"
                            "#frames g{cursor:pointer}"
                            "#frames text{font:11px monospace;fill:#1f2328;pointer-events:none}"
                            "#frames rect{stroke:#fff;stroke-width:.5}"
                            "#frames .thin rect{stroke:none}"
                            "#frames g:hover rect{stroke:#1f2328;stroke-width:1}"
                            "#frames .above{opacity:.55}"
                            "#frames .found rect{fill:#f58fd0}";

struct picture {
    const struct bt_export_item *item;
    struct bt_profile profile;
    struct bt_tree tree;
    bt_texts warnings;
    bt_buffer *output;
};

static void picture_deinit(struct picture *picture)
{
    bt_tree_deinit(&picture->tree);
    bt_profile_deinit(&picture->profile);
    bt_texts_deinit(&picture->warnings);
}

static enum origin origin_of(const struct bt_capture *capture, uint32_t function)
{
    const struct bt_function *row = bt_function_row(capture, function);
    uint32_t binary = bt_function_binary_id(capture, function);
    uint32_t flags = bt_binary_at(capture, binary)->flags;
    if (row->flags & BT_FUNCTION_PLACEHOLDER && !bt_function_is_binary(function))
        return ORIGIN_NONE;
    if (flags & BT_BINARY_KERNEL)
        return ORIGIN_KERNEL;
    return !binary || flags & BT_BINARY_EXECUTABLE ? ORIGIN_PROGRAM : ORIGIN_LIBRARY;
}

static double share_of_plot(const struct picture *picture, double width)
{
    double whole = picture->tree.nodes.items[0].width;
    return whole > 0 ? width / whole : 0;
}

static bool is_drawn(const struct picture *picture, const struct bt_node *node)
{
    return share_of_plot(picture, node->width) * PLOT_WIDTH >= NARROWEST_FRAME;
}

static struct bt_shown show_weight(const struct picture *picture, double weight)
{
    return bt_metric_show(picture->item->capture, picture->item->selection->metric, weight);
}

/* As much of the text as fits, with an ellipsis when that is not all. */
static void add_fitted(bt_buffer *output, const char *text, double room)
{
    BT_AUTO_FREE char *printable = bt_text_printable(text);
    const char *end = printable, *before_last = printable;
    for (int count = 0; *end && count + 1 <= room; count++) {
        before_last = end;
        bt_text_next_character(&end);
    }
    if (*end && room < 4)
        return;
    bool is_cut = *end;
    printable[(is_cut ? before_last : end) - printable] = 0;
    bt_markup_add_shown(output, printable);
    bt_buffer_add_text(output, is_cut ? "…" : "");
}

static void add_tooltip(const struct picture *picture, const struct bt_node *node)
{
    bt_buffer *output = picture->output;
    const struct bt_capture *capture = picture->item->capture;
    const char *binary = bt_path_name(bt_function_binary(capture, node->function));
    bt_buffer_add_format(output, "\n%s", show_weight(picture, node->total).text);
    if (picture->profile.total > 0)
        bt_buffer_add_format(output, " (%s%%)",
                             bt_show_fixed(100 * (node->total / picture->profile.total), 2).text);
    bt_buffer_add_format(output, ", %s in itself", show_weight(picture, node->self).text);
    if (picture->tree.has_calls && node->calls)
        bt_buffer_add_format(output, ", called %s×", bt_show_count(node->calls).text);
    bt_buffer_add_text(output, node->flags & BT_LOCATION_INLINED ? ", inlined" : "");
    bt_buffer_add_text(output, node->flags & BT_LOCATION_INFERRED ? ", inferred" : "");
    if (bt_function_row(capture, node->function)->flags & BT_FUNCTION_ESTIMATED)
        bt_buffer_add_text(output, ", with estimated bounds");
    bt_buffer_add_text(output, *binary ? "\n" : "");
    bt_markup_add_shown(output, binary);
}

static void add_frame(const struct picture *picture, const struct bt_node *node)
{
    bt_buffer *output = picture->output;
    const struct bt_capture *capture = picture->item->capture;
    const char *name = node->depth ? bt_function_name(capture, node->function) : "all";
    double start = share_of_plot(picture, node->offset);
    double share = share_of_plot(picture, node->width);
    double x = MARGIN + start * PLOT_WIDTH, width = share * PLOT_WIDTH;
    unsigned y = node->depth * ROW_HEIGHT, shade = 0;
    for (const char *next = name; *next; next++)
        shade += (uint8_t)*next;

    bt_buffer_add_format(output, "<g data-span=\"%s %s\"%s><title>", bt_show_fixed(start, 9).text,
                         bt_show_fixed(share, 9).text, width < 2 ? " class=\"thin\"" : "");
    bt_markup_add_shown(output, name);
    add_tooltip(picture, node);
    bt_buffer_add_format(output,
                         "</title><rect x=\"%s\" y=\"%u\" width=\"%s\" height=\"%d\" rx=\"2\" "
                         "fill=\"%s\"/><text x=\"%s\" y=\"%u\">",
                         bt_show_fixed(x, 2).text, y, bt_show_fixed(width, 2).text, ROW_HEIGHT - 1,
                         origins[origin_of(capture, node->function)].shades[shade % 4],
                         bt_show_fixed(x + 4, 2).text, y + 13);
    add_fitted(output, name, (width - 6) / CHARACTER_WIDTH);
    bt_buffer_add_text(output, "</text></g>\n");
}

static void add_subtitle(const struct picture *picture)
{
    const struct bt_capture *capture = picture->item->capture;
    const struct bt_selection *selection = picture->item->selection;
    struct bt_range extent = bt_selection_extent(selection, capture);
    BT_AUTO_BUFFER text = {0};
    bt_buffer_add_format(&text, "%s: %s",
                         selection->metric ? bt_metric_name(capture, selection->metric) : "no data",
                         show_weight(picture, picture->profile.total).text);
    if (picture->profile.samples && picture->profile.total != (double)picture->profile.samples)
        bt_buffer_add_format(&text, " · %s samples", bt_show_count(picture->profile.samples).text);
    if (!capture->info.untimed)
        bt_buffer_add_format(
            &text, " · from %s",
            bt_show_range(extent.from - capture->info.start, extent.to - capture->info.start).text);
    if (selection->parts.count)
        bt_buffer_add_format(
            &text, ", only %s of it",
            bt_show_duration((double)bt_selection_length(selection, capture)).text);
    if (selection->threads.count)
        bt_buffer_add_format(&text, " · %zu of the threads", selection->threads.count);
    if (picture->profile.call_source == BT_CALLS_FROM_ARCS)
        bt_buffer_add_text(&text, " · callers' shares are estimated from call counts");
    bt_buffer_add_format(picture->output, "<text x=\"%d\" y=\"54\">", MARGIN);
    add_fitted(picture->output, bt_buffer_text(&text), 120);
    bt_buffer_add_text(picture->output, "</text>\n");
}

static void add_legend(bt_buffer *output, const bool *occurs)
{
    int x = WIDTH - MARGIN;
    for (int origin = ORIGIN_END - 1; origin >= 0; origin--) {
        if (!occurs[origin])
            continue;
        x -= 80;
        bt_buffer_add_format(output,
                             "<rect x=\"%d\" y=\"44\" width=\"11\" height=\"11\" rx=\"2\" "
                             "fill=\"%s\"/><text x=\"%d\" y=\"54\">%s</text>\n",
                             x + 12, origins[origin].shades[0], x + 28, origins[origin].legend);
    }
}

static void add_heading(const struct picture *picture)
{
    bt_buffer *output = picture->output;
    bool occurs[ORIGIN_END] = {0};
    uint32_t rows = 1;
    bt_array_for_each(node, &picture->tree.nodes) {
        if (node->depth && is_drawn(picture, node)) {
            occurs[origin_of(picture->item->capture, node->function)] = true;
            rows = BT_MAX(rows, node->depth + 1);
        }
    }
    size_t top = HEADING_HEIGHT + picture->warnings.count * LINE_HEIGHT;
    size_t height = top + (size_t)rows * ROW_HEIGHT + MARGIN;
    bt_buffer_add_format(output,
                         "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                         "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
                         "viewBox=\"0 0 %d %zu\">\n<style>%s</style>\n"
                         "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
                         "<text id=\"title\" x=\"%d\" y=\"32\">",
                         WIDTH, height, WIDTH, height, style, MARGIN);
    add_fitted(output, picture->item->name, 80);
    bt_buffer_add_text(output, "</text>\n");
    add_subtitle(picture);
    add_legend(output, occurs);
    for (size_t i = 0; i < picture->warnings.count; i++) {
        bt_buffer_add_format(output, "<text class=\"warning\" x=\"%d\" y=\"%zu\">", MARGIN,
                             54 + (i + 1) * LINE_HEIGHT);
        add_fitted(output, picture->warnings.items[i], 180);
        bt_buffer_add_text(output, "</text>\n");
    }
    bt_buffer_add_format(
        output,
        "<text id=\"status\" x=\"%d\" y=\"%zu\">%s</text>\n"
        "<text id=\"reset\" class=\"button\" x=\"%d\" y=\"32\" text-anchor=\"end\"/>\n"
        "<text id=\"search\" class=\"button\" x=\"%d\" y=\"32\" text-anchor=\"end\"/>\n"
        "<g id=\"frames\" transform=\"translate(0 %zu)\" data-layout=\"%d %d %s\">\n",
        MARGIN, top - 12,
        is_drawn(picture, picture->tree.nodes.items) ? "Callers are above their callees."
                                                     : "Nothing to draw.",
        WIDTH - MARGIN - 110, WIDTH - MARGIN, top, MARGIN, PLOT_WIDTH,
        bt_show_exact(CHARACTER_WIDTH).text);
}

static bool write_svg(const struct bt_export_item *item, size_t count,
                      const struct bt_export_options *options, struct bt_sink *sink,
                      struct bt_error *error)
{
    (void)count;
    BT_CLEANUP(picture_deinit) struct picture picture = {.item = item, .output = &sink->pending};
    if (!bt_profile_init(&picture.profile, item->capture, item->selection, options->progress,
                         error))
        return false;
    bt_tree_init(&picture.tree, &picture.profile, BT_TOP_DOWN);
    bt_warnings_list(item->capture, &picture.warnings);
    if (picture.tree.is_cut)
        bt_texts_add(&picture.warnings, "the deepest levels are left out");

    add_heading(&picture);
    sink->step_count = picture.tree.nodes.count;
    bt_array_for_each(node, &picture.tree.nodes) {
        if (is_drawn(&picture, node))
            add_frame(&picture, node);
        if (!bt_sink_step(sink, error))
            return false;
    }
    bt_buffer_add_format(&sink->pending, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
                         BT_SVG_SCRIPT);
    return true;
}

const struct bt_exporter bt_svg_exporter = {
    .name = "svg",
    .title = "Flame graph (SVG)",
    .extension = ".svg",
    .write = write_svg,
};
