/* What the tables of captures and of processes share. */
#pragma once

#include "common/base/units.h"

#include <gtk/gtk.h>

/* The scrolled frame for a view, in which Tab goes past the rows. `name` identifies it to tests. */
GtkWidget *bt_table_frame_new(GtkColumnView *view, const char *name, const char *title);

/* Does nothing for a row that is not there. */
void bt_table_scroll_to(GtkWidget *view, guint position);

/* A search's words, to be freed with g_strfreev. */
char **bt_search_words(const char *search);
/* In any case. `line` may be any bytes. */
bool bt_has_all_words(const char *line, char **words);

/* A column that shows a field of a struct: a `char *`, or an `int64_t` of which 0 is not known. */
struct bt_field_column {
    const char *title;
    size_t offset;
    struct bt_shown (*show_number)(int64_t number); /* NULL for text */
    int fewest_characters;                          /* of text, which is cut to fit */
    PangoEllipsizeMode cut;
};

struct bt_shown bt_field_show_duration(int64_t nanoseconds);
struct bt_shown bt_field_show_size(int64_t bytes);

/* A number's text is made in `room`. */
const char *bt_field_text(const struct bt_field_column *column, const void *record,
                          struct bt_shown *room);
int bt_field_compare(const struct bt_field_column *column, const void *a, const void *b);

GtkWidget *bt_field_label_new(const struct bt_field_column *column);
void bt_field_label_show(GtkWidget *label, const struct bt_field_column *column,
                         const void *record);
