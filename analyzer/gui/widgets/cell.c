#include "analyzer/gui/widgets/cell.h"

#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/widgets/pen.h"
#include "common/base/clock.h"
#include "common/base/paths.h"

#include <math.h>

#define INDENT 12
#define EXPANDER_WIDTH 16
#define ROOM_FOR_NAME 270
#define GAP 6
#define SHARE_CHARACTERS "100.0%"

/* ---- Contents. ---- */

static struct bt_shown show_in_unit(double nanoseconds, int64_t unit)
{
    const char *name = unit == BT_SECOND        ? "s"
                       : unit == BT_MILLISECOND ? "ms"
                       : unit == BT_MICROSECOND ? "µs"
                                                : "ns";
    struct bt_shown shown;
    g_snprintf(shown.text, sizeof shown.text, "%s %s",
               unit == 1 && nanoseconds < 1e18
                   ? bt_show_count((uint64_t)round(nanoseconds)).text
                   : bt_show_fixed(nanoseconds / (double)unit, unit == BT_MICROSECOND ? 1 : 3).text,
               name);
    return shown;
}

struct bt_shown bt_show_figure(const struct bt_notation *notation, enum bt_figure figure,
                               double number)
{
    struct bt_shown shown;
    if (number < 0) {
        g_snprintf(shown.text, sizeof shown.text, "−%s",
                   bt_show_figure(notation, figure, -number).text);
        return shown;
    }
    if (figure == BT_FIGURE_PERCENT || (figure == BT_FIGURE_WEIGHT && notation->is_percent)) {
        struct bt_shown digits = number < 1000
                                     ? bt_show_fixed(number, 1)
                                     : bt_show_figure(notation, BT_FIGURE_COUNT, round(number));
        g_snprintf(shown.text, sizeof shown.text, "%s%%", digits.text);
        return shown;
    }
    if (figure == BT_FIGURE_RATIO || figure == BT_FIGURE_RATE)
        return bt_show_ratio(number, figure == BT_FIGURE_RATE);
    if (figure == BT_FIGURE_NUMBER)
        return bt_show_fixed(number, 0);
    if (figure == BT_FIGURE_COUNT)
        return bt_show_count((uint64_t)fmin(number, 1.8e19));
    if (figure == BT_FIGURE_WEIGHT && !bt_metric_is_time(notation->capture, notation->metric))
        return bt_metric_show(notation->capture, notation->metric, number);
    return notation->unit ? show_in_unit(number, notation->unit) : bt_show_duration(number);
}

void bt_cell_set_figure(struct bt_cell *cell, enum bt_figure figure, double number, bool is_known)
{
    if (is_known)
        *cell = (struct bt_cell){.figure = figure, .number = number};
    else
        *cell = (struct bt_cell){.text = "–", .is_dim = true, .is_at_end = true};
}

static void set_growth(struct bt_cell *cell, const struct bt_report_value *value, bool is_relative,
                       double whole)
{
    static const enum bt_colour bars[] = {[BT_TREND_SAME] = BT_COLOUR_SAME,
                                          [BT_TREND_UNSURE] = BT_COLOUR_SAME,
                                          [BT_TREND_GREW] = BT_COLOUR_WORSE,
                                          [BT_TREND_SHRANK] = BT_COLOUR_BETTER};
    bool is_unsure = value->trend == BT_TREND_UNSURE;
    bt_cell_set_figure(cell, is_relative ? BT_FIGURE_PERCENT : BT_FIGURE_WEIGHT, value->number,
                       value->trend != BT_TREND_SAME);
    if (!is_relative) {
        cell->bar = bars[value->trend];
        cell->share = whole > 0 ? value->number / whole : 0;
        cell->sorts_by_size = true; /* what got faster matters as much as what got slower */
    } else if (is_unsure) {
        *cell = (struct bt_cell){.text = "unsure", .is_at_end = true};
    } else if (isinf(value->number)) {
        *cell = (struct bt_cell){.text = value->text, .number = INFINITY, .is_at_end = true};
    }
    cell->is_signed = true;
    cell->is_dim |= is_unsure;
    if (is_unsure)
        cell->tooltip = "Sampling alone could give a difference of this size";
}

void bt_cell_read(struct bt_cell *cell, const struct bt_report_column *column,
                  const struct bt_capture *capture, const void *row, double whole)
{
    struct bt_report_value value = column->read(capture, row);
    bool is_known = !value.is_unknown && (value.integer || !column->hides_zero);
    switch (column->kind) {
    case BT_VALUE_SHARE:
    case BT_VALUE_WEIGHT:
        bt_cell_set_figure(cell, BT_FIGURE_WEIGHT, value.number,
                           !value.is_unknown && value.number != 0);
        if (column->kind == BT_VALUE_SHARE && whole > 0) {
            cell->bar = BT_COLOUR_ACCENT;
            cell->share = value.number / whole;
        }
        break;
    case BT_VALUE_GROWTH:
    case BT_VALUE_RELATIVE_GROWTH:
        set_growth(cell, &value, column->kind == BT_VALUE_RELATIVE_GROWTH, whole);
        break;
    case BT_VALUE_RATIO:
        bt_cell_set_figure(cell, column->is_share ? BT_FIGURE_RATE : BT_FIGURE_RATIO, value.number,
                           !value.is_unknown);
        cell->is_unsure = value.trend == BT_TREND_UNSURE;
        cell->is_dim |= cell->is_unsure;
        break;
    case BT_VALUE_DURATION:
        bt_cell_set_figure(cell, BT_FIGURE_DURATION, (double)value.integer, is_known);
        break;
    case BT_VALUE_COUNT:
        bt_cell_set_figure(cell, BT_FIGURE_COUNT, (double)value.integer, is_known);
        break;
    case BT_VALUE_ID:
        bt_cell_set_figure(cell, BT_FIGURE_NUMBER, (double)value.integer,
                           (int64_t)value.integer > 0);
        break;
    case BT_VALUE_FLAG:
        cell->text = value.integer ? "yes" : "";
        break;
    case BT_VALUE_NAME:
        cell->text = cell->tooltip = value.text;
        cell->note = value.has_estimated_bounds           ? "estimated bounds"
                     : value.is_collapsed                 ? "collapsed"
                     : value.flags & BT_LOCATION_INFERRED ? "deep time inferred"
                     : value.flags & BT_LOCATION_INLINED  ? "inlined"
                                                          : NULL;
        break;
    case BT_VALUE_BINARY:
    case BT_VALUE_LOCATION:
        *cell = (struct bt_cell){bt_path_name(value.text), value.line, .tooltip = value.text,
                                 .is_dim = true};
    }
    if (cell->is_unsure)
        cell->tooltip = "Too few samples of its events to trust this ratio";
    else if (column->help)
        cell->tooltip = column->help;
}

void bt_cell_read_function(struct bt_cell *cell, const struct bt_report_column *column,
                           const struct bt_profile *profile, const struct bt_cost *cost,
                           double whole)
{
    bt_cell_read(cell, column, profile->capture, cost, whole);
    if (column->kind == BT_VALUE_NAME)
        cell->swatch = bt_profile_colour(profile, cost->function);
}

static char *main_text(const struct bt_cell *cell)
{
    if (cell->figure)
        return g_strconcat(cell->is_signed && cell->number > 0 ? "+" : "",
                           bt_show_figure(cell->notation, cell->figure, cell->number).text,
                           cell->is_unsure ? "?" : "", NULL);
    g_autofree char *text = bt_screen_text(cell->text);
    return cell->line ? g_strdup_printf("%s:%u", text, cell->line) : g_steal_pointer(&text);
}

static bool shows_share(const struct bt_cell *cell)
{
    return cell->bar && cell->figure && !cell->is_signed;
}

static struct bt_shown share_text(const struct bt_cell *cell)
{
    return bt_show_figure(cell->notation, BT_FIGURE_PERCENT, 100 * cell->share);
}

char *bt_cell_text(const struct bt_cell *cell)
{
    g_autofree char *text = main_text(cell);
    if (shows_share(cell))
        return g_strdup_printf("%s (%s)", text, share_text(cell).text);
    return g_steal_pointer(&text);
}

/* ---- The widget. ---- */

struct _BtCellView {
    GtkWidget parent;
    GtkWidget *table;
    bt_cell_source *source;
    GtkListItem *item; /* which owns this */
    size_t column;
    bool was_left_out;
};

G_DEFINE_FINAL_TYPE(BtCellView, bt_cell_view, GTK_TYPE_WIDGET)

guint bt_cell_view_position(BtCellView *view)
{
    return gtk_list_item_get_position(view->item);
}

static struct bt_cell contents_of(BtCellView *view)
{
    struct bt_cell cell = {0};
    view->source(view->table, bt_cell_view_position(view), view->column, &cell);
    return cell;
}

/* Deep in a tree the steps shrink, so that there is always room for the name. */
static float indent_of(BtCellView *view, const struct bt_cell *cell)
{
    double width = MAX(gtk_widget_get_width(GTK_WIDGET(view)), 1);
    double room = CLAMP(width - ROOM_FOR_NAME, width * 0.2, width * 0.7);
    double indent = (cell->depth - 1) * (double)INDENT, linear = room * 0.6;
    if (indent > linear)
        indent = room - (room - linear) * exp((linear - indent) / room);
    return (float)round(indent);
}

bool bt_cell_view_is_expander(BtCellView *view, double x)
{
    struct bt_cell cell = contents_of(view);
    return cell.branch != BT_LEAF && x < indent_of(view, &cell) + EXPANDER_WIDTH;
}

struct brush {
    GtkWidget *widget;
    GtkSnapshot *snapshot;
    PangoLayout *layout;
    GdkRGBA ink;
    GdkRGBA dim;
    float height;
};

/* Returns the width used. */
static float write_text(struct brush *brush, const char *text, const GdkRGBA *colour, float left,
                        float right, bool is_at_end)
{
    int width, height;
    pango_layout_set_width(brush->layout, (int)fmaxf(right - left, 1) * PANGO_SCALE);
    pango_layout_set_text(brush->layout, text, -1);
    pango_layout_get_pixel_size(brush->layout, &width, &height);
    gtk_snapshot_save(brush->snapshot);
    gtk_snapshot_translate(brush->snapshot,
                           &GRAPHENE_POINT_INIT(is_at_end ? right - (float)width : left,
                                                floorf((brush->height - (float)height) / 2)));
    gtk_snapshot_append_layout(brush->snapshot, brush->layout, colour);
    gtk_snapshot_restore(brush->snapshot);
    return (float)width;
}

static float text_width(struct brush *brush, const char *text)
{
    int width;
    pango_layout_set_width(brush->layout, -1);
    pango_layout_set_text(brush->layout, text, -1);
    pango_layout_get_pixel_size(brush->layout, &width, NULL);
    return (float)width;
}

static void fill(struct brush *brush, GdkRGBA colour, float x, float width, float height)
{
    gtk_snapshot_append_color(
        brush->snapshot, &colour,
        &GRAPHENE_RECT_INIT(x, floorf((brush->height - height) / 2), width, height));
}

static void draw_expander(struct brush *brush, float x, bool is_expanded)
{
    gtk_snapshot_save(brush->snapshot);
    gtk_snapshot_translate(brush->snapshot, &GRAPHENE_POINT_INIT(x + 6, floorf(brush->height / 2)));
    cairo_t *cr = gtk_snapshot_append_cairo(brush->snapshot, &GRAPHENE_RECT_INIT(-6, -6, 12, 12));
    bt_draw_disclosure(cr, 0, 0, is_expanded);
    cairo_destroy(cr);
    gtk_snapshot_restore(brush->snapshot);
}

static void draw_dots(struct brush *brush, float x)
{
    for (int i = 0; i < 3; i++)
        fill(brush, brush->ink, x + 1 + 4 * (float)i, 2, 2);
}

static void draw_contents(BtCellView *view, struct brush *brush, const struct bt_cell *cell)
{
    float left = 0, right = (float)gtk_widget_get_width(brush->widget);
    if (cell->depth) {
        if (cell->branch == BT_FOLDED)
            draw_dots(brush, indent_of(view, cell));
        else if (cell->branch != BT_LEAF)
            draw_expander(brush, indent_of(view, cell), cell->branch == BT_EXPANDED);
        left = indent_of(view, cell) + EXPANDER_WIDTH;
    }
    if (cell->swatch) {
        fill(brush, bt_colour(cell->swatch), left, 10, 10);
        left += 10 + GAP;
    }
    if (cell->bar) {
        float alpha = cell->bar == BT_COLOUR_ACCENT ? 0.24F : 0.7F;
        float width = ceilf(right * (float)fmin(fabs(cell->share), 1));
        fill(brush, bt_colour_faded(cell->bar, alpha), 0, width, brush->height - 4);
        right -= 3;
    }
    if (shows_share(cell))
        write_text(brush, share_text(cell).text, &brush->dim, left, right, true);
    if (cell->bar == BT_COLOUR_ACCENT)
        right -= text_width(brush, SHARE_CHARACTERS) + GAP;

    g_autofree char *text = main_text(cell);
    if (cell->is_blamed) {
        fill(brush, bt_colour(BT_COLOUR_BLAMED), left - 3,
             fminf(text_width(brush, text), right - left) + 6, brush->height - 2);
        brush->ink = bt_colour(BT_COLOUR_TEXT);
    }
    /* The blamed name matters more than its note. */
    float note_width = cell->note && !cell->is_blamed ? text_width(brush, cell->note) + GAP : 0;
    left += write_text(brush, text, cell->is_dim ? &brush->dim : &brush->ink, left,
                       right - note_width, cell->figure || cell->is_at_end);
    pango_layout_set_attributes(brush->layout, NULL);
    if (cell->note)
        write_text(brush, cell->note, &brush->dim, left + GAP, right + 1, false);
}

static bool is_in_sight(BtCellView *view)
{
    graphene_point_t top;
    return gtk_widget_compute_point(GTK_WIDGET(view), view->table, graphene_point_zero(), &top) &&
           top.y > (float)-gtk_widget_get_height(GTK_WIDGET(view)) &&
           top.y < (float)gtk_widget_get_height(view->table);
}

static void snapshot_cell(GtkWidget *widget, GtkSnapshot *snapshot)
{
    BtCellView *view = BT_CELL_VIEW(widget);
    view->was_left_out = !is_in_sight(view);
    if (view->was_left_out)
        return;
    struct bt_cell cell = contents_of(view);
    g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(widget, NULL);
    pango_layout_set_ellipsize(layout, PANGO_ELLIPSIZE_END);
    pango_layout_set_auto_dir(layout, FALSE);
    if (cell.is_code || cell.is_bold) {
        g_autoptr(PangoAttrList) attributes = pango_attr_list_new();
        pango_attr_list_insert(attributes, cell.is_code ? pango_attr_family_new("monospace")
                                                        : pango_attr_weight_new(PANGO_WEIGHT_BOLD));
        pango_layout_set_attributes(layout, attributes);
    }
    struct brush brush = {widget, snapshot, layout, .height = (float)gtk_widget_get_height(widget)};
    gtk_style_context_get_color(gtk_widget_get_style_context(widget), &brush.ink);
    brush.dim = brush.ink;
    brush.dim.alpha *= 0.65F;
    draw_contents(view, &brush, &cell);

    g_autofree char *text = bt_cell_text(&cell);
    bt_accessible_name_set(widget, text);
}

void bt_cell_view_catch_up(BtCellView *view)
{
    if (view->was_left_out)
        gtk_widget_queue_draw(GTK_WIDGET(view));
}

static gboolean query_tooltip(GtkWidget *widget, G_GNUC_UNUSED int x, G_GNUC_UNUSED int y,
                              G_GNUC_UNUSED gboolean by_keyboard, GtkTooltip *tooltip)
{
    g_autofree char *text = bt_screen_text(contents_of(BT_CELL_VIEW(widget)).tooltip);
    gtk_tooltip_set_text(tooltip, text);
    return *text != '\0';
}

static void get_text(GObject *object, G_GNUC_UNUSED guint property, GValue *value,
                     G_GNUC_UNUSED GParamSpec *specification)
{
    struct bt_cell cell = contents_of(BT_CELL_VIEW(object));
    g_value_take_string(value, bt_cell_text(&cell));
}

static void bt_cell_view_class_init(BtCellViewClass *class)
{
    GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(class);
    widget_class->snapshot = snapshot_cell;
    widget_class->query_tooltip = query_tooltip;
    gtk_widget_class_set_css_name(widget_class, "value");
    gtk_widget_class_set_accessible_role(widget_class, GTK_ACCESSIBLE_ROLE_LABEL);
    G_OBJECT_CLASS(class)->get_property = get_text;
    g_object_class_install_property(
        G_OBJECT_CLASS(class), 1, g_param_spec_string("text", NULL, NULL, NULL, G_PARAM_READABLE));
}

static void bt_cell_view_init(BtCellView *view)
{
    gtk_widget_set_has_tooltip(GTK_WIDGET(view), TRUE);
}

GtkWidget *bt_cell_view_new(GtkWidget *table, bt_cell_source *source, GtkListItem *item,
                            size_t column)
{
    BtCellView *view = g_object_new(BT_TYPE_CELL_VIEW, NULL);
    view->table = table;
    view->source = source;
    view->item = item;
    view->column = column;
    return GTK_WIDGET(view);
}
