#include "analyzer/gui/dialogs/shortcuts_dialog.h"

#include "analyzer/gui/support/dialog.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"

enum {
    COLUMNS = 2
};

struct shortcut_column {
    GtkGrid *grid;
    int rows;
};

static GtkWidget *create_keys(const char *accelerators)
{
    GtkWidget *keys = bt_row_new(NULL);
    gtk_box_set_spacing(GTK_BOX(keys), 4);
    g_auto(GStrv) each = g_strsplit(accelerators, " ", -1);
    for (char **accelerator = each; *accelerator; accelerator++) {
        guint key = 0;
        GdkModifierType modifiers = 0;
        g_autofree char *text = gtk_accelerator_parse(*accelerator, &key, &modifiers)
                                    ? gtk_accelerator_get_label(key, modifiers)
                                    : g_strdup(*accelerator);
        /* In the order in which the manual and the monitor write it. */
        g_autoptr(GString) label = g_string_new(text);
        g_string_replace(label, "Shift+Ctrl+", "Ctrl+Shift+", 1);
        GtkWidget *cap = bt_label_new(label->str, "badge");
        gtk_widget_add_css_class(cap, "plain-badge");
        gtk_box_append(GTK_BOX(keys), cap);
    }
    return keys;
}

/* Adds the group that begins at `line`, and returns the line after it. */
static const struct bt_view_shortcut *add_group(struct shortcut_column *column,
                                                const struct bt_view_shortcut *line)
{
    const char *group = line->group;
    GtkWidget *heading = bt_label_new(group, "heading");
    gtk_widget_set_margin_top(heading, column->rows ? 12 : 0);
    gtk_grid_attach(column->grid, heading, 0, column->rows++, 2, 1);
    for (; g_strcmp0(line->group, group) == 0; line++) {
        gtk_grid_attach(column->grid, create_keys(line->accelerator), 0, column->rows, 1, 1);
        gtk_grid_attach(column->grid, bt_label_new(line->title, NULL), 1, column->rows++, 1, 1);
    }
    return line;
}

void bt_shortcuts_dialog_show(GtkWindow *parent, const struct bt_view_shortcut *const *tables)
{
    static const struct bt_dialog_type type = {.title = "Keyboard Shortcuts",
                                               .size = sizeof(struct bt_dialog)};
    struct bt_dialog *dialog = bt_dialog_create(parent, &type);
    GtkWidget *page = g_object_new(GTK_TYPE_BOX, "spacing", 36, "margin-end", 30, NULL);
    struct shortcut_column columns[COLUMNS];
    for (int i = 0; i < COLUMNS; i++) {
        columns[i] = (struct shortcut_column){
            g_object_new(GTK_TYPE_GRID, "row-spacing", 5, "column-spacing", 12, NULL), 0};
        gtk_box_append(GTK_BOX(page), GTK_WIDGET(columns[i].grid));
    }
    /* The window's keys at the left, and those within a tab, the last table, at the right. */
    for (; *tables; tables++)
        for (const struct bt_view_shortcut *line = *tables; line->group;)
            line = add_group(&columns[tables[1] ? 0 : 1], line);
    gtk_box_append(GTK_BOX(dialog->contents),
                   g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", page, "hscrollbar-policy",
                                GTK_POLICY_NEVER, "propagate-natural-height", TRUE,
                                "max-content-height", 600, "overlay-scrolling", FALSE, NULL));
    gtk_window_present(dialog->window);
}
