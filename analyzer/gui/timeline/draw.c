#include "analyzer/gui/timeline/draw.h"

#include "analyzer/gui/timeline/arrows.h"
#include "analyzer/gui/timeline/flows.h"
#include "analyzer/gui/timeline/header.h"
#include "analyzer/gui/timeline/lanes/blame.h"

#include <math.h>

#define MINOR_TICKS 5
#define HATCH_SPACING 8

struct scene {
    const BtTimeline *timeline;
    struct bt_pen pen;
    struct bt_ruler ruler;
    double width; /* of the canvas */
    double height;
    BT_ARRAY(struct bt_pixels) flags; /* what they cover of the ruler */
    struct bt_name_tag tag;           /* in the canvas's heights */
};

static double tick_x(const struct scene *scene, int64_t tick)
{
    const struct bt_viewport *viewport = &scene->timeline->viewport;
    return floor(bt_viewport_x(viewport, viewport->whole.from + tick));
}

/* Moves the origin to the viewport's left edge at `top`, and clips. Undo with cairo_restore. */
static void enter_viewport(struct scene *scene, double top, double height)
{
    cairo_t *cr = scene->pen.cr;
    cairo_save(cr);
    cairo_translate(cr, scene->timeline->header_width, top);
    cairo_rectangle(cr, 0, 0, scene->timeline->viewport.width, height);
    cairo_clip(cr);
}

static void draw_grid(struct scene *scene, double height)
{
    for (int64_t tick = scene->ruler.first; tick_x(scene, tick) < scene->timeline->viewport.width;
         tick += scene->ruler.division)
        bt_pen_fill(&scene->pen, bt_colour(BT_COLOUR_GRID), tick_x(scene, tick), 0, 1, height);
}

static void draw_row(struct scene *scene, const struct bt_lane_row *row)
{
    const BtTimeline *timeline = scene->timeline;
    struct bt_pen *pen = &scene->pen;
    double y = bt_timeline_row_y(timeline, row);
    enter_viewport(scene, y, row->height);
    bt_pen_fill(pen, bt_colour(BT_COLOUR_BACKGROUND), 0, 0, timeline->viewport.width, row->height);
    draw_grid(scene, row->height);
    const struct bt_lane *lane = &timeline->lanes->lanes.items[row->lane];
    const struct bt_lane_picture *picture = bt_timeline_picture_of(timeline, row->lane);
    struct bt_stroke stroke = {timeline, pen,     timeline->scope->capture, lane,
                               row,      picture, timeline->rows.line,      {0}};
    if (picture)
        bt_lane_type_of(lane)->draw(&stroke);
    stroke.tag.y += y;
    if (stroke.tag.name && (bt_timeline_row_is_pinned(timeline, row) ||
                            stroke.tag.y >= timeline->ruler_height + timeline->rows.pinned_height))
        scene->tag = stroke.tag;
    uint32_t thread = lane->thread;
    /* The cause of a hitch is often on another thread, so a visit leaves those in view. */
    if (thread && timeline->scope->selection.threads.count && !timeline->scope->is_visiting &&
        !bt_scope_thread_is_chosen(timeline->scope, thread))
        bt_pen_fill(pen, bt_colour_faded(BT_COLOUR_BACKGROUND, 0.35F), 0, 0,
                    timeline->viewport.width, row->height);
    cairo_restore(pen->cr);

    bt_timeline_draw_header(timeline, pen, row, y);
    bool is_last = row == &bt_array_last(&timeline->rows.shown);
    if (is_last || !bt_lane_is_nested(timeline->lanes, row[1].lane))
        bt_pen_fill(pen, bt_colour(BT_COLOUR_LINE), 0, y + row->height - 1, scene->width, 1);
}

/* NULL when the rows speak for themselves. */
static const char *reason_for_no_rows(const BtTimeline *timeline)
{
    const struct bt_arrangement *arrangement = &timeline->rows.arrangement;
    if (!timeline->lanes)
        return "Reading the tracks…";
    if (!timeline->lanes->lanes.count)
        return "Nothing was recorded in this time.";
    if (arrangement->shown.count > arrangement->pinned_rows)
        return NULL;
    if (*arrangement->filter)
        return arrangement->shown.count ? "No other track fits the filter."
                                        : "No track fits the filter.";
    return arrangement->hidden.count ? "Press U to show the hidden tracks." : NULL;
}

static void draw_rows(struct scene *scene)
{
    const BtTimeline *timeline = scene->timeline;
    const struct bt_rows *rows = &timeline->rows;
    double top = gtk_adjustment_get_value(timeline->down) + rows->pinned_height;
    for (size_t i = bt_rows_index_at(rows, top); i < rows->shown.count; i++) {
        if (bt_timeline_row_y(timeline, &rows->shown.items[i]) >= scene->height)
            break;
        draw_row(scene, &rows->shown.items[i]);
    }
    for (size_t i = 0; i < rows->pinned_count; i++)
        draw_row(scene, &rows->shown.items[i]);
    if (rows->pinned_count)
        bt_pen_fill(&scene->pen, bt_colour_faded(BT_COLOUR_DIM_TEXT, 0.5F), 0,
                    timeline->ruler_height + rows->pinned_height - 1, scene->width, 1);
    const char *reason = reason_for_no_rows(timeline);
    if (reason)
        bt_pen_text(&scene->pen, BT_COLOUR_DIM_TEXT, reason, timeline->header_width + 16,
                    timeline->ruler_height + rows->height, scene->width, 3 * rows->line);
}

static void draw_drop(struct scene *scene)
{
    const BtTimeline *timeline = scene->timeline;
    if (timeline->drag != BT_DRAG_MOVE)
        return;
    struct bt_drop drop = bt_timeline_drop_at(timeline, timeline->pointer_y);
    if (drop.neighbour != BT_NO_LANE)
        bt_pen_fill(&scene->pen, bt_colour(BT_COLOUR_ACCENT), 0, drop.y - 2, scene->width, 3);
}

static void draw_ruler(struct scene *scene)
{
    const BtTimeline *timeline = scene->timeline;
    struct bt_pen *pen = &scene->pen;
    double height = timeline->ruler_height;
    bt_pen_fill(pen, bt_colour(BT_COLOUR_HEADER), 0, 0, scene->width, height);
    bt_pen_fill(pen, bt_colour(BT_COLOUR_LINE), 0, height - 1, scene->width, 1);
    struct bt_shown base = bt_ruler_base_label(&scene->ruler);
    double base_width = bt_pen_text_width(pen, base.text);
    bt_pen_text(pen, BT_COLOUR_TEXT, base.text, timeline->header_width - base_width - 8, 0,
                base_width + 2, height - 3);

    enter_viewport(scene, 0, height);
    double step = (double)scene->ruler.division / timeline->viewport.scale;
    for (int64_t tick = scene->ruler.first; tick_x(scene, tick) < timeline->viewport.width;
         tick += scene->ruler.division) {
        double x = tick_x(scene, tick);
        bt_pen_fill(pen, bt_colour_faded(BT_COLOUR_DIM_TEXT, 0.7F), x, 4, 1, height - 5);
        for (int minor = 1; minor < MINOR_TICKS; minor++)
            bt_pen_fill(pen, bt_colour(BT_COLOUR_LINE), floor(x + minor * step / MINOR_TICKS),
                        height - 4, 1, 3);
    }
    cairo_restore(pen->cr);
}

static bool is_free(const struct scene *scene, struct bt_pixels extent)
{
    bt_array_for_each(flag, &scene->flags) {
        if (extent.x < flag->x + flag->width + 2 && flag->x < extent.x + extent.width + 2)
            return false;
    }
    return extent.x >= 0 && extent.x + extent.width <= scene->timeline->viewport.width;
}

/* A label on the ruler, centred on `x` as far as it can be, unless another is there already. */
static void draw_flag(struct scene *scene, enum bt_colour colour, const char *text, double x)
{
    double width = bt_pen_text_width(&scene->pen, text) + 12;
    double height = scene->timeline->ruler_height - 4;
    x = round(fmax(fmin(x - width / 2, scene->timeline->viewport.width - width), 0));
    if (!is_free(scene, (struct bt_pixels){x, width}))
        return;
    bt_array_push(&scene->flags, (struct bt_pixels){x, width});
    bt_pen_fill(&scene->pen, bt_colour(colour), x, 2, width, height);
    bt_pen_text(&scene->pen, BT_COLOUR_ON_STRONG, text, x + 6, 2, 2 * width, height);
}

/* Last, so that none is half hidden by a flag. */
static void label_ticks(struct scene *scene)
{
    for (int64_t tick = scene->ruler.first; tick_x(scene, tick) < scene->timeline->viewport.width;
         tick += scene->ruler.division) {
        struct bt_shown label = bt_ruler_label(&scene->ruler, tick);
        struct bt_pixels extent = {tick_x(scene, tick) + 4,
                                   bt_pen_text_width(&scene->pen, label.text)};
        if (is_free(scene, extent))
            bt_pen_text(&scene->pen, BT_COLOUR_DIM_TEXT, label.text, extent.x, 0, 2 * extent.width,
                        scene->timeline->ruler_height - 3);
    }
}

static void draw_hatching(struct scene *scene, enum bt_colour colour, struct bt_pixels extent)
{
    cairo_t *cr = scene->pen.cr;
    double top = scene->timeline->ruler_height, height = scene->height - top;
    cairo_save(cr);
    cairo_rectangle(cr, extent.x, top, extent.width, height);
    cairo_clip(cr);
    for (int x = (int)(extent.x - height); x < extent.x + extent.width; x += HATCH_SPACING) {
        cairo_move_to(cr, x, scene->height);
        cairo_rel_line_to(cr, height, -height);
    }
    bt_pen_use(&scene->pen, bt_colour_faded(colour, 0.3F));
    cairo_set_line_width(cr, 1);
    cairo_stroke(cr);
    cairo_restore(cr);
}

static void draw_notices(struct scene *scene)
{
    const BtTimeline *timeline = scene->timeline;
    double top = timeline->ruler_height;
    bt_array_for_each(notice, &timeline->picture.notices) {
        struct bt_meaning meaning = bt_notice_meaning(notice->chief.mark);
        struct bt_pixels extent = bt_timeline_pixels(timeline, notice->start, notice->end);
        if (extent.width <= 0)
            continue;
        bool is_loss = meaning.colour == BT_COLOUR_LOST;
        if (extent.width > HATCH_SPACING)
            draw_hatching(scene, meaning.colour, extent);
        else
            bt_pen_fill(&scene->pen, bt_colour_faded(meaning.colour, is_loss ? 0.3F : 1), extent.x,
                        top, extent.width, scene->height);
        bt_pen_fill(&scene->pen, bt_colour(meaning.colour), extent.x, top - 4, extent.width, 4);
        if (!is_loss)
            draw_flag(scene, meaning.colour, meaning.name, extent.x);
    }
}

static void draw_selected_part(struct scene *scene, struct bt_range range, struct bt_pixels extent)
{
    struct bt_pen *pen = &scene->pen;
    double top = scene->timeline->ruler_height, right = extent.x + extent.width;
    bt_pen_fill(pen, bt_colour_faded(BT_COLOUR_ACCENT, 0.12F), extent.x, 0, extent.width, top);
    bt_pen_fill(pen, bt_colour_faded(BT_COLOUR_ACCENT, 0.06F), extent.x, 0, extent.width,
                scene->height);
    bt_pen_fill(pen, bt_colour(BT_COLOUR_ACCENT), extent.x, top - 2, extent.width, 2);
    bt_pen_fill(pen, bt_colour(BT_COLOUR_ACCENT), extent.x, top, 1, scene->height);
    bt_pen_fill(pen, bt_colour(BT_COLOUR_ACCENT), right - 1, top, 1, scene->height);
    /* The arrow tells a length from the ruler's times. */
    g_autofree char *length =
        g_strconcat("↔ ", bt_show_duration((double)(range.to - range.from)).text, NULL);
    draw_flag(scene, BT_COLOUR_ACCENT, length, extent.x + extent.width / 2);
}

/* Parts that fall into the pixels of the one before are left out. */
static void draw_selection(struct scene *scene)
{
    const BtTimeline *timeline = scene->timeline;
    const struct bt_selection *selection = &timeline->scope->selection;
    if (!bt_scope_has_range(timeline->scope))
        return;
    GdkRGBA veil = bt_colour_faded(BT_COLOUR_BACKGROUND, 0.25F);
    double top = timeline->ruler_height, right = 0;
    for (size_t i = 0; i < bt_selection_part_count(selection); i++) {
        struct bt_range range = bt_selection_part(selection, i);
        struct bt_pixels extent = bt_timeline_pixels(timeline, range.from, range.to);
        if (extent.width <= 0 || extent.x + extent.width <= right)
            continue;
        bt_pen_fill(&scene->pen, veil, right, top, fmax(extent.x - right, 0), scene->height);
        draw_selected_part(scene, range, extent);
        right = extent.x + extent.width;
    }
    if (right > 0)
        bt_pen_fill(&scene->pen, veil, right, top, timeline->viewport.width - right, scene->height);
}

void bt_timeline_draw(GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer data)
{
    const BtTimeline *timeline = data;
    struct scene scene = {timeline,
                          bt_pen_begin(GTK_WIDGET(area), cr),
                          bt_viewport_ruler(&timeline->viewport),
                          width,
                          height,
                          {0},
                          {0}};
    bt_pen_fill(&scene.pen, bt_colour(BT_COLOUR_BACKGROUND), 0, 0, width, height);
    bt_pen_fill(&scene.pen, bt_colour(BT_COLOUR_HEADER), 0, 0, timeline->header_width, height);
    draw_rows(&scene);
    draw_ruler(&scene);
    bt_pen_fill(&scene.pen, bt_colour(BT_COLOUR_LINE), timeline->header_width - 1, 0, 1, height);
    enter_viewport(&scene, 0, height);
    draw_selection(&scene);
    draw_notices(&scene);
    bt_timeline_draw_flows(timeline, &scene.pen, height);
    bt_timeline_draw_arrows(timeline, &scene.pen, height);
    if (scene.tag.name)
        bt_draw_name_tag(timeline, &scene.pen, scene.tag);
    label_ticks(&scene);
    cairo_restore(cr);
    draw_drop(&scene);
    bt_array_deinit(&scene.flags);
    bt_pen_end(&scene.pen);
}
