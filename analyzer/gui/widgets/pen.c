#include "analyzer/gui/widgets/pen.h"

#include "analyzer/gui/support/labels.h"

#include <math.h>

#define TEXT_SCALE 0.86
#define NARROWEST_TEXT 20
#define NARROWEST_CUT_TEXT 44
#define COVERING_ALPHA 0.8F
/* No character is narrower, so more than this allows need not be shaped. */
#define PIXELS_PER_CHARACTER 2

static PangoLayout *create_layout(GtkWidget *widget)
{
    PangoLayout *layout = gtk_widget_create_pango_layout(widget, NULL);
    PangoFontDescription *font = pango_font_description_copy(
        pango_context_get_font_description(pango_layout_get_context(layout)));
    double size = pango_font_description_get_size(font) * TEXT_SCALE;
    if (pango_font_description_get_size_is_absolute(font))
        pango_font_description_set_absolute_size(font, size);
    else
        pango_font_description_set_size(font, (int)size);
    pango_layout_set_font_description(layout, font);
    pango_font_description_free(font);

    pango_layout_set_auto_dir(layout, FALSE);
    return layout;
}

static void clear_text(void *text)
{
    g_free(((struct bt_drawn_text *)text)->text);
}

struct bt_pen bt_pen_begin(GtkWidget *widget, cairo_t *cr)
{
    struct bt_pen pen = {cr, create_layout(widget), PANGO_ELLIPSIZE_END,
                         .texts = g_array_new(FALSE, FALSE, sizeof(struct bt_drawn_text))};
    g_array_set_clear_func(pen.texts, clear_text);
    g_object_set_data_full(G_OBJECT(widget), BT_DRAWN_TEXTS, pen.texts,
                           (GDestroyNotify)g_array_unref);
    cairo_get_matrix(cr, &pen.to_widget);
    cairo_matrix_invert(&pen.to_widget);
    return pen;
}

void bt_pen_end(struct bt_pen *pen)
{
    g_clear_object(&pen->layout);
}

int bt_pen_row_height(GtkWidget *widget)
{
    g_autoptr(PangoLayout) layout = create_layout(widget);
    int height;
    pango_layout_get_pixel_size(layout, NULL, &height);
    return height + 3;
}

void bt_pen_use(struct bt_pen *pen, GdkRGBA colour)
{
    gdk_cairo_set_source_rgba(pen->cr, &colour);
}

static graphene_rect_t in_widget(const struct bt_pen *pen, double x, double y, double width,
                                 double height)
{
    cairo_user_to_device(pen->cr, &x, &y);
    cairo_matrix_transform_point(&pen->to_widget, &x, &y);
    return GRAPHENE_RECT_INIT((float)x, (float)y, (float)width, (float)height);
}

static graphene_rect_t clip_in_widget(const struct bt_pen *pen)
{
    double left, top, right, bottom;
    cairo_clip_extents(pen->cr, &left, &top, &right, &bottom);
    return in_widget(pen, left, top, right - left, bottom - top);
}

static void forget_texts_under(struct bt_pen *pen, graphene_rect_t area)
{
    graphene_rect_t clip = clip_in_widget(pen);
    if (!graphene_rect_intersection(&area, &clip, &area))
        return;
    for (guint i = pen->texts->len; i-- > 0;) {
        if (graphene_rect_intersection(
                &area, &g_array_index(pen->texts, struct bt_drawn_text, i).area, NULL))
            g_array_remove_index_fast(pen->texts, i);
    }
}

void bt_pen_fill(struct bt_pen *pen, GdkRGBA colour, double x, double y, double width,
                 double height)
{
    if (width <= 0 || height <= 0)
        return;
    bt_pen_use(pen, colour);
    cairo_rectangle(pen->cr, x, y, width, height);
    cairo_fill(pen->cr);
    if (pen->texts && colour.alpha > COVERING_ALPHA && width >= NARROWEST_TEXT)
        forget_texts_under(pen, in_widget(pen, x, y, width, height));
}

void bt_pen_outline(struct bt_pen *pen, GdkRGBA colour, double x, double y, double width,
                    double height)
{
    bt_pen_use(pen, colour);
    cairo_set_line_width(pen->cr, 1);
    cairo_rectangle(pen->cr, x + 0.5, y + 0.5, fmax(width - 1, 0), height - 1);
    cairo_stroke(pen->cr);
}

static void lay_out(struct bt_pen *pen, const char *text, double width)
{
    g_autofree char *shown = bt_screen_text(text);
    /* Functions without a name differ only at the end: `libx264.so+0x96bc0`. */
    PangoEllipsizeMode cut = strstr(shown, "+0x") ? PANGO_ELLIPSIZE_START : pen->cut;
    int length = -1;
    if (cut == PANGO_ELLIPSIZE_END && width >= 0 &&
        (double)g_utf8_strlen(shown, -1) > width / PIXELS_PER_CHARACTER)
        length =
            (int)(g_utf8_offset_to_pointer(shown, (glong)(width / PIXELS_PER_CHARACTER)) - shown);
    pango_layout_set_ellipsize(pen->layout, cut);
    pango_layout_set_width(pen->layout, width < 0 ? -1 : (int)(width * PANGO_SCALE));
    pango_layout_set_text(pen->layout, shown, length);
}

double bt_pen_text(struct bt_pen *pen, enum bt_colour colour, const char *text, double x, double y,
                   double width, double height)
{
    if (width < NARROWEST_TEXT)
        return 0;
    lay_out(pen, text, width);
    if (width < NARROWEST_CUT_TEXT && pango_layout_is_ellipsized(pen->layout))
        return 0;
    int text_width, text_height;
    pango_layout_get_pixel_size(pen->layout, &text_width, &text_height);
    bt_pen_use(pen, bt_colour(colour));
    x = round(x);
    y = round(y + (height - text_height) / 2);
    cairo_move_to(pen->cr, x, y);
    pango_cairo_show_layout(pen->cr, pen->layout);
    cairo_new_path(pen->cr);
    graphene_rect_t area = in_widget(pen, x, y, text_width, text_height),
                    clip = clip_in_widget(pen);
    if (graphene_rect_contains_rect(&clip, &area)) {
        struct bt_drawn_text drawn = {area, bt_screen_text(text),
                                      pango_layout_is_ellipsized(pen->layout)};
        g_array_append_val(pen->texts, drawn);
    }
    return text_width;
}

double bt_pen_text_width(struct bt_pen *pen, const char *text)
{
    int width;
    lay_out(pen, text, -1);
    pango_layout_get_pixel_size(pen->layout, &width, NULL);
    return width;
}

void bt_pen_spare_texts(struct bt_pen *pen)
{
    graphene_rect_t origin = in_widget(pen, 0, 0, 0, 0), clip = clip_in_widget(pen);
    cairo_region_t *open = cairo_region_create_rectangle(&(cairo_rectangle_int_t){
        (int)clip.origin.x, (int)clip.origin.y, (int)clip.size.width, (int)clip.size.height});
    for (guint i = 0; i < pen->texts->len; i++) {
        graphene_rect_t area = g_array_index(pen->texts, struct bt_drawn_text, i).area;
        cairo_region_subtract_rectangle(
            open, &(cairo_rectangle_int_t){(int)area.origin.x - 1, (int)area.origin.y + 1,
                                           (int)area.size.width + 2, (int)area.size.height - 2});
    }
    cairo_region_translate(open, -(int)origin.origin.x, -(int)origin.origin.y);
    gdk_cairo_region(pen->cr, open);
    cairo_clip(pen->cr);
    cairo_region_destroy(open);
}

void bt_pen_set_bold(struct bt_pen *pen, bool bold)
{
    PangoFontDescription *font =
        pango_font_description_copy(pango_layout_get_font_description(pen->layout));
    pango_font_description_set_weight(font, bold ? PANGO_WEIGHT_BOLD : PANGO_WEIGHT_NORMAL);
    pango_layout_set_font_description(pen->layout, font);
    pango_font_description_free(font);
}

void bt_draw_disclosure(cairo_t *cr, double x, double y, bool is_open)
{
    GdkRGBA colour = bt_colour(BT_COLOUR_DIM_TEXT);
    cairo_save(cr);
    cairo_translate(cr, x, y);
    cairo_rotate(cr, is_open ? G_PI / 2 : 0);
    cairo_move_to(cr, -2, -4);
    cairo_line_to(cr, 2, 0);
    cairo_line_to(cr, -2, 4);
    gdk_cairo_set_source_rgba(cr, &colour);
    cairo_set_line_width(cr, 1.5);
    cairo_stroke(cr);
    cairo_restore(cr);
}
