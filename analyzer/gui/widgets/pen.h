/* Boxes and one-line texts on whole pixels, for the widgets that draw themselves. */
#pragma once

#include "analyzer/gui/widgets/palette.h"

/* A text that is wholly in sight: not clipped, and not covered by a later fill. */
struct bt_drawn_text {
    graphene_rect_t area; /* in the widget */
    char *text;           /* all of it, printable */
    bool is_cut;
};

/* The key under which a widget keeps the `texts` of its last drawing, for tools that read it. */
#define BT_DRAWN_TEXTS "drawn-texts"

struct bt_pen {
    cairo_t *cr;
    PangoLayout *layout;
    PangoEllipsizeMode cut;   /* where a text that is too long loses characters */
    GArray *texts;            /* of struct bt_drawn_text; NULL in a pen that only fills */
    cairo_matrix_t to_widget; /* from the device's space */
};

/* The text is a little smaller than the widget's own. */
struct bt_pen bt_pen_begin(GtkWidget *widget, cairo_t *cr);
void bt_pen_end(struct bt_pen *pen);

/* The height of a row that holds one line of a pen's text. It follows the user's font. */
int bt_pen_row_height(GtkWidget *widget);

void bt_pen_use(struct bt_pen *pen, GdkRGBA colour);
void bt_pen_fill(struct bt_pen *pen, GdkRGBA colour, double x, double y, double width,
                 double height);
/* A line of one pixel just inside the area. */
void bt_pen_outline(struct bt_pen *pen, GdkRGBA colour, double x, double y, double width,
                    double height);

/* `text` may be any bytes. It is centred in the height, and cut with an ellipsis to the width, or
 * left out where that would leave nothing to read. Returns the width used. */
double bt_pen_text(struct bt_pen *pen, enum bt_colour colour, const char *text, double x, double y,
                   double width, double height);
double bt_pen_text_width(struct bt_pen *pen, const char *text);
/* Until cairo_restore, what is drawn passes behind the texts that are there. */
void bt_pen_spare_texts(struct bt_pen *pen);
void bt_pen_set_bold(struct bt_pen *pen, bool bold);

/* The arrow of something that folds, centred on a point. */
void bt_draw_disclosure(cairo_t *cr, double x, double y, bool is_open);
