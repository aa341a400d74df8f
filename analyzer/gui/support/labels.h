/* Text from files, programs and peers, on its way to the screen.
 *
 * Such text may hold markup, control characters or invalid UTF-8, and be megabytes long. It reaches
 * GTK and Pango only through these functions, and never as markup.
 */
#pragma once

#include <gtk/gtk.h>
#include <stdbool.h>

/* Printable UTF-8 on one line, cut with an ellipsis at 2,000 bytes. NULL is "". Free with g_free.
 */
char *bt_screen_text(const char *bytes);

/* A library's message as a sentence; one that begins with a name keeps its case. Still any bytes.
 * Free with g_free. */
char *bt_sentence(const char *message);

void bt_label_show(GtkWidget *label, const char *bytes);
void bt_tooltip_set(GtkWidget *widget, const char *bytes);

/* A label that starts at the left, and that may have one style class. */
GtkWidget *bt_label_new(const char *bytes, const char *style_class);
/* The same for sentences: it wraps to the width that it is given. */
GtkWidget *bt_paragraph_new(const char *bytes, const char *style_class);

/* What an otherwise empty pane shows: a centred title over a line of advice. It is a vertical
 * GtkBox, to which buttons may be appended. `icon_name` may be NULL. */
GtkWidget *bt_hint_new(const char *icon_name, const char *title, const char *advice);
void bt_hint_set(GtkWidget *hint, const char *title, const char *advice);

/* Names a widget that has no visible label, for screen readers. */
void bt_accessible_name_set(GtkWidget *widget, const char *bytes);
/* What they say of a widget that draws itself. */
void bt_accessible_description_set(GtkWidget *widget, const char *bytes);
