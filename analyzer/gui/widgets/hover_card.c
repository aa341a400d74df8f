#include "analyzer/gui/widgets/hover_card.h"

#include "analyzer/gui/support/labels.h"

#define DISTANCE 14
#define WIDEST_CHARACTERS 72

static gboolean place_card(GtkOverlay *overlay, GtkWidget *child, GdkRectangle *area,
                           GtkWidget *card)
{
    if (child != card)
        return FALSE;
    const graphene_point_t *point = g_object_get_data(G_OBJECT(card), "point");
    int x = (int)point->x, y = (int)point->y;
    int width = gtk_widget_get_width(GTK_WIDGET(overlay));
    int height = gtk_widget_get_height(GTK_WIDGET(overlay));
    GtkRequisition size;
    gtk_widget_get_preferred_size(card, NULL, &size);
    x += x + DISTANCE + size.width <= width ? DISTANCE : -DISTANCE - size.width;
    y = MIN(y + DISTANCE, height - size.height);
    *area = (GdkRectangle){MAX(x, 0), MAX(y, 0), size.width, size.height};
    return TRUE;
}

GtkWidget *bt_hover_card_add(GtkOverlay *overlay, const char *name)
{
    GtkWidget *card = bt_label_new(NULL, "hover-card");
    g_object_set(card, "name", name, "visible", FALSE, "can-target", FALSE, "ellipsize",
                 PANGO_ELLIPSIZE_MIDDLE, "max-width-chars", WIDEST_CHARACTERS, NULL);
    g_object_set_data_full(G_OBJECT(card), "point", g_new0(graphene_point_t, 1), g_free);
    gtk_overlay_add_overlay(overlay, card);
    g_signal_connect(overlay, "get-child-position", G_CALLBACK(place_card), card);
    return card;
}

void bt_hover_card_show(GtkWidget *card, const char *title, const char *lines, double x, double y)
{
    g_autofree char *first = bt_screen_text(title);
    g_autoptr(GString) text = g_string_new(first);
    g_auto(GStrv) rest = g_strsplit(lines, "\n", -1);
    for (char **line = rest; *line; line++) {
        g_autofree char *shown = bt_screen_text(*line);
        if (*shown)
            g_string_append_printf(text, "\n%s", shown);
    }
    g_autoptr(PangoAttrList) attributes = pango_attr_list_new();
    PangoAttribute *bold = pango_attr_weight_new(PANGO_WEIGHT_BOLD);
    bold->end_index = (guint)strlen(first);
    pango_attr_list_insert(attributes, bold);
    gtk_label_set_text(GTK_LABEL(card), text->str);
    gtk_label_set_attributes(GTK_LABEL(card), attributes);
    graphene_point_init(g_object_get_data(G_OBJECT(card), "point"), (float)x, (float)y);
    gtk_widget_set_visible(card, TRUE);
}
