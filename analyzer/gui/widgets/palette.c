#include "analyzer/gui/widgets/palette.h"

#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/theme.h"
#include "analyzer/model/hitches/own_code.h"

#include <math.h>

#define SWATCH_SIZE 10
/* How far a function's hue may lie from that of its kind, as a share of the circle. */
#define WIDE_TURN (15.0F / 360)
#define NARROW_TURN (10.0F / 360)

static const struct {
    uint32_t light;
    uint32_t dark;
    const char *meaning;
} palette[BT_COLOUR_END] = {
    [BT_COLOUR_BACKGROUND] = {0xffffff, 0x232427, NULL},
    [BT_COLOUR_HEADER] = {0xf6f5f4, 0x2d2e31, NULL},
    [BT_COLOUR_LINE] = {0xd9d7d4, 0x414348, NULL},
    [BT_COLOUR_GRID] = {0xefeff1, 0x2e3034, NULL},
    [BT_COLOUR_TEXT] = {0x1f2430, 0xeeeff2, NULL},
    [BT_COLOUR_DIM_TEXT] = {0x666d78, 0xa0a5ae, NULL},
    [BT_COLOUR_ACCENT] = {0x1c71d8, 0x4c92e8, NULL},
    [BT_COLOUR_ON_STRONG] = {0xffffff, 0xffffff, NULL},
    [BT_COLOUR_RUNNING] = {0x3a9f68, 0x35915f, "Running"},
    [BT_COLOUR_PREEMPTED] = {0xf09a2a, 0xc87c1c, "Preempted"},
    [BT_COLOUR_BLOCKED] = {0xd5d9e0, 0x4a4f59, "Blocked"},
    [BT_COLOUR_SAMPLE] = {0x3d4656, 0xc9ced8, "Sample"},
    [BT_COLOUR_PROGRAM] = {0xa3c8f5, 0x35629b, "Own code"},
    [BT_COLOUR_LIBRARY] = {0xb4dfc0, 0x356848, "Library"},
    [BT_COLOUR_KERNEL] = {0xf2bfa8, 0x8a4f38, "Kernel"},
    [BT_COLOUR_UNKNOWN] = {0xe8e0cf, 0x5c5647, "Unknown"},
    [BT_COLOUR_ZONE] = {0xcdb9f0, 0x62499b, "Zone"},
    [BT_COLOUR_FOLD] = {0xe4ebf5, 0x333d4d, NULL},
    [BT_COLOUR_MATCH] = {0xffdf4d, 0x94780a, "Match"},
    [BT_COLOUR_BLAMED] = {0xffa3b5, 0xa82a4c, "Blamed"},
    [BT_COLOUR_GPU] = {0xc4df8a, 0x526f22, "GPU work"},
    [BT_COLOUR_GPU_TIME] = {0x3f6b00, 0xb9e35a, "GPU time"},
    [BT_COLOUR_FRAME] = {0x8ea3c2, 0x6a7fa0, "Frame"},
    [BT_COLOUR_HITCH] = {0xdc3d43, 0xd9484e, "Hitch"},
    [BT_COLOUR_COUNTER] = {0x5b7db1, 0x86a6d8, NULL},
    [BT_COLOUR_TRIGGER] = {0xb5309c, 0xc850b2, "Trigger"},
    [BT_COLOUR_LOST] = {0x9c4a1a, 0xc06a38, "Lost data"},
    [BT_COLOUR_SUSPEND] = {0x4a48a8, 0x7472d8, "Suspend"},
    [BT_COLOUR_WORSE] = {0xf2837c, 0xb03c3c, "More than before"},
    [BT_COLOUR_BETTER] = {0x74adf0, 0x2c66b4, "Less than before"},
    [BT_COLOUR_SAME] = {0xe6e7ea, 0x44474e, "Unchanged"},
};

GdkRGBA bt_colour(enum bt_colour colour)
{
    return bt_colour_faded(colour, 1);
}

GdkRGBA bt_colour_faded(enum bt_colour colour, float alpha)
{
    uint32_t rgb = bt_theme_is_dark() ? palette[colour].dark : palette[colour].light;
    return (GdkRGBA){(float)(rgb >> 16) / 255, (float)(rgb >> 8 & 0xff) / 255,
                     (float)(rgb & 0xff) / 255, alpha};
}

GdkRGBA bt_colour_between(GdkRGBA from, GdkRGBA to, float amount)
{
    return (GdkRGBA){
        from.red + (to.red - from.red) * amount,
        from.green + (to.green - from.green) * amount,
        from.blue + (to.blue - from.blue) * amount,
        from.alpha,
    };
}

enum bt_colour bt_function_colour(const struct bt_capture *capture, const bt_texts *own,
                                  uint32_t function)
{
    if (function == BT_FUNCTION_UNSAMPLED)
        return BT_COLOUR_KERNEL;
    if (function == BT_FUNCTION_PREEMPTED)
        return BT_COLOUR_PREEMPTED;
    const struct bt_function *row = bt_function_row(capture, function);
    if (row->flags & BT_FUNCTION_PLACEHOLDER && !bt_function_is_binary(function))
        return BT_COLOUR_UNKNOWN;
    uint32_t binary = bt_function_binary_id(capture, function);
    if (bt_binary_at(capture, binary)->flags & BT_BINARY_KERNEL)
        return BT_COLOUR_KERNEL;
    bool is_own = bt_function_is_binary(function) ? bt_binary_is_own(capture, binary, own)
                                                  : bt_function_seems_own(capture, function, own);
    return is_own ? BT_COLOUR_PROGRAM : BT_COLOUR_LIBRARY;
}

enum bt_colour bt_profile_colour(const struct bt_profile *profile, uint32_t function)
{
    if (profile->call_source == BT_CALLS_FROM_ZONES)
        return BT_COLOUR_ZONE;
    return bt_function_colour(profile->capture, &profile->selection.own, function);
}

/* One of `steps` values from -1 to 1. Few steps keep two shades either equal or clearly apart. */
static float take_step(uint64_t *hash, unsigned steps)
{
    float step = (float)(*hash % steps);
    *hash /= steps;
    return 2 * step / (float)(steps - 1) - 1;
}

GdkRGBA bt_colour_steady(enum bt_colour colour, const struct bt_capture *capture, uint32_t function)
{
    GdkRGBA rgba = bt_colour(colour);
    if (function == BT_FUNCTION_UNKNOWN || function >= BT_FUNCTION_PREEMPTED)
        return rgba;
    const char *name = bt_function_plain_name(capture, function);
    uint64_t hash = bt_hash_combine(g_str_hash(name), 1);
    /* The kinds of code stay apart: those with near neighbours turn less. */
    float turn =
        colour == BT_COLOUR_PROGRAM || colour == BT_COLOUR_LIBRARY ? WIDE_TURN : NARROW_TURN;
    float hue, saturation, value;
    gtk_rgb_to_hsv(rgba.red, rgba.green, rgba.blue, &hue, &saturation, &value);
    hue = fmodf(hue + 1 + turn * take_step(&hash, 5), 1);
    saturation = fminf(saturation * (1 + 0.24F * take_step(&hash, 3)), 1);
    value = fminf(value + 0.04F * take_step(&hash, 3), 1);
    gtk_hsv_to_rgb(hue, saturation, value, &rgba.red, &rgba.green, &rgba.blue);
    return rgba;
}

static void draw_swatch(G_GNUC_UNUSED GtkDrawingArea *area, cairo_t *cr, int width, int height,
                        gpointer data)
{
    enum bt_colour colour = (enum bt_colour)GPOINTER_TO_UINT(data);
    GdkRGBA rgba = bt_colour(colour);
    gdk_cairo_set_source_rgba(cr, &rgba);
    if (colour == BT_COLOUR_SAMPLE)
        cairo_arc(cr, width / 2.0, height / 2.0, 2.5, 0, 2 * G_PI);
    else
        cairo_rectangle(cr, 0, 0, width, height);
    cairo_fill(cr);
}

GtkWidget *bt_legend_new(const enum bt_colour *colours)
{
    GtkWidget *legend = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 4);
    gtk_widget_add_css_class(legend, "legend");
    for (; *colours; colours++) {
        GtkWidget *swatch = g_object_new(GTK_TYPE_DRAWING_AREA, "content-width", SWATCH_SIZE,
                                         "content-height", SWATCH_SIZE, "valign", GTK_ALIGN_CENTER,
                                         "accessible-role", GTK_ACCESSIBLE_ROLE_PRESENTATION, NULL);
        gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(swatch), draw_swatch,
                                       GUINT_TO_POINTER(*colours), NULL);
        gtk_box_append(GTK_BOX(legend), swatch);
        GtkWidget *label = bt_label_new(palette[*colours].meaning, NULL);
        gtk_label_set_ellipsize(GTK_LABEL(label), PANGO_ELLIPSIZE_END);
        gtk_box_append(GTK_BOX(legend), label);
    }
    return legend;
}
