#include "analyzer/gui/timeline/draw.h"

#include "analyzer/gui/timeline/arrows.h"
#include "analyzer/gui/timeline/flows.h"
#include "analyzer/gui/timeline/lanes/lane.h"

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

static void draw_tick_box(struct bt_pen *pen, double x, double y, bool is_ticked)
{
    const double size = 13;
    x = round(x - size / 2);
    y = round(y - size / 2);
    bt_pen_fill(pen, bt_colour(is_ticked ? BT_COLOUR_ACCENT : BT_COLOUR_BACKGROUND), x, y, size,
                size);
    if (!is_ticked) {
        bt_pen_outline(pen, bt_colour_faded(BT_COLOUR_DIM_TEXT, 0.6F), x, y, size, size);
        return;
    }
    cairo_move_to(pen->cr, x + 3, y + 6.5);
    cairo_line_to(pen->cr, x + 5.5, y + 9);
    cairo_line_to(pen->cr, x + 10, y + 4);
    bt_pen_use(pen, bt_colour(BT_COLOUR_ON_STRONG));
    cairo_set_line_width(pen->cr, 1.8);
    cairo_stroke(pen->cr);
}

/* The second line of a header: the top of a graph's scale, or what a fold hides. */
static char *header_note(const BtTimeline *timeline, const struct bt_lane_row *row)
{
    const struct bt_lane *lane = &timeline->lanes->lanes.items[row->lane];
    if (bt_lane_type_of(lane)->note)
        return bt_lane_type_of(lane)->note(timeline->lanes, lane);
    if (row->levels < row->depth)
        return g_strdup_printf("%u of %u levels", row->levels, row->depth);
    return NULL;
}

static void draw_header(struct scene *scene, const struct bt_lane_row *row, double y)
{
    const BtTimeline *timeline = scene->timeline;
    const struct bt_lane *lane = &timeline->lanes->lanes.items[row->lane];
    struct bt_pen *pen = &scene->pen;
    double line = timeline->rows.line, right = timeline->header_width - 6;
    bool is_thread = lane->kind == BT_LANE_THREAD;
    bool is_nested = bt_lane_is_nested(timeline->lanes, row->lane);
    bt_pen_fill(pen, bt_colour(BT_COLOUR_HEADER), 0, y, timeline->header_width, row->height);
    if (row->lane == timeline->cursor && gtk_widget_has_visible_focus(timeline->canvas))
        bt_pen_outline(pen, bt_colour(BT_COLOUR_ACCENT), 1, y + 1, timeline->header_width - 3,
                       row->height - 2);

    /* The title of the topmost lane stays in sight, and names its thread, which is not. */
    double first_visible = timeline->ruler_height + timeline->rows.pinned_height;
    bool lacks_thread = is_nested && y <= first_visible;
    if (is_nested)
        y = fmin(fmax(y, first_visible), y + row->height - line);
    BT_AUTO_FREE char *thread_title = bt_thread_title(timeline->scope->capture, lane->thread);
    double x = is_nested ? 1.9 * line : 1.1 * line;
    double height = is_thread ? row->height : row->levels ? line : line + 4;
    if (bt_rows_can_fold(&timeline->rows, row->lane))
        bt_draw_disclosure(pen->cr, x - line / 2, y + height / 2,
                           bt_rows_is_unfolded(&timeline->rows, row->lane));
    if (is_thread && lane->thread) {
        draw_tick_box(pen, right - 0.5 * line, y + height / 2,
                      bt_scope_thread_is_chosen(timeline->scope, lane->thread));
        right -= 1.2 * line;
    }
    bt_pen_set_bold(pen, is_thread);
    pen->cut = PANGO_ELLIPSIZE_MIDDLE;
    bt_pen_text(pen, is_nested ? BT_COLOUR_DIM_TEXT : BT_COLOUR_TEXT,
                lacks_thread ? thread_title : lane->title, x, y, right - x, height);
    pen->cut = PANGO_ELLIPSIZE_END;
    bt_pen_set_bold(pen, false);
    g_autofree char *note = header_note(timeline, row);
    if (note)
        bt_pen_text(pen, BT_COLOUR_DIM_TEXT, note, x, y + line, right - x, line);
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
    if (picture)
        bt_lane_type_of(lane)->draw(&(struct bt_stroke){timeline, pen, timeline->scope->capture,
                                                        lane, row, picture, timeline->rows.line});
    uint32_t thread = lane->thread;
    /* The cause of a hitch is often on another thread, so a visit leaves those in view. */
    if (thread && timeline->scope->selection.threads.count && !timeline->scope->is_visiting &&
        !bt_scope_thread_is_chosen(timeline->scope, thread))
        bt_pen_fill(pen, bt_colour_faded(BT_COLOUR_BACKGROUND, 0.35F), 0, 0,
                    timeline->viewport.width, row->height);
    cairo_restore(pen->cr);

    draw_header(scene, row, y);
    bool is_last = row == &bt_array_last(&timeline->rows.shown);
    if (is_last || !bt_lane_is_nested(timeline->lanes, row[1].lane))
        bt_pen_fill(pen, bt_colour(BT_COLOUR_LINE), 0, y + row->height - 1, scene->width, 1);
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
    if (rows->pinned_height)
        draw_row(scene, &rows->shown.items[0]);
    if (!rows->shown.count)
        bt_pen_text(&scene->pen, BT_COLOUR_DIM_TEXT,
                    timeline->lanes ? "Nothing was recorded in this time." : "Reading the tracks…",
                    timeline->header_width + 16, timeline->ruler_height, scene->width,
                    3 * rows->line);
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
    label_ticks(&scene);
    cairo_restore(cr);
    bt_array_deinit(&scene.flags);
    bt_pen_end(&scene.pen);
}
