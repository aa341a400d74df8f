#include "analyzer/gui/support/labels.h"

#include "common/base/text.h"

enum {
    LONGEST_TEXT = 2000,
    /* In characters. GTK lays a text out at its least width again and again to measure it, and
     * Pango shapes all the rest of a line anew at each break. */
    NARROWEST_PARAGRAPH = 20,
};

char *bt_screen_text(const char *bytes)
{
    if (!bytes)
        return g_strdup("");
    size_t length = strnlen(bytes, LONGEST_TEXT);
    while (bytes[length] && length > LONGEST_TEXT - 3 && (bytes[length] & 0xc0) == 0x80)
        length--;
    g_autofree char *start = g_strndup(bytes, length);
    BT_AUTO_FREE char *printable = bt_text_printable(start);
    return g_strconcat(printable, bytes[length] ? "…" : "", NULL);
}

char *bt_sentence(const char *message)
{
    bool is_closed = !*message || strchr(".?", message[strlen(message) - 1]);
    char *sentence = g_strconcat(message, is_closed ? "" : ".", NULL);
    /* Commands are quoted for a terminal. */
    if (strstr(sentence, "`backtrail")) {
        g_autofree char *plain = sentence;
        g_autoptr(GRegex) command = g_regex_new("`([^`]*)`", G_REGEX_RAW, 0, NULL);
        sentence = g_regex_replace(command, plain, -1, 0, "“\\1”", 0, NULL);
    }
    if (sentence[strspn(sentence, "abcdefghijklmnopqrstuvwxyz")] == ' ')
        sentence[0] = g_ascii_toupper(sentence[0]);
    return sentence;
}

void bt_label_show(GtkWidget *label, const char *bytes)
{
    g_autofree char *text = bt_screen_text(bytes);
    gtk_label_set_text(GTK_LABEL(label), text);
}

void bt_tooltip_set(GtkWidget *widget, const char *bytes)
{
    g_autofree char *text = bt_screen_text(bytes);
    /* For a visible widget GTK asks X11 where the pointer is, in several round trips. */
    bool hides = !gtk_widget_get_mapped(widget) && gtk_widget_get_visible(widget);
    if (hides)
        gtk_widget_set_visible(widget, FALSE);
    gtk_widget_set_tooltip_text(widget, *text ? text : NULL);
    if (hides)
        gtk_widget_set_visible(widget, TRUE);
}

GtkWidget *bt_label_new(const char *bytes, const char *style_class)
{
    GtkWidget *label = g_object_new(GTK_TYPE_LABEL, "xalign", 0.0, NULL);
    bt_label_show(label, bytes);
    if (style_class)
        gtk_widget_add_css_class(label, style_class);
    return label;
}

GtkWidget *bt_paragraph_new(const char *bytes, const char *style_class)
{
    GtkWidget *label = bt_label_new(bytes, style_class);
    g_object_set(label, "wrap", TRUE, "wrap-mode", PANGO_WRAP_WORD_CHAR, "width-chars",
                 NARROWEST_PARAGRAPH, "max-width-chars", 64, NULL);
    return label;
}

GtkWidget *bt_hint_new(const char *icon_name, const char *title, const char *advice)
{
    GtkWidget *hint = g_object_new(GTK_TYPE_BOX, "orientation", GTK_ORIENTATION_VERTICAL, "spacing",
                                   10, "halign", GTK_ALIGN_CENTER, "valign", GTK_ALIGN_CENTER,
                                   "margin-start", 12, "margin-end", 12, NULL);
    if (icon_name) {
        GtkWidget *icon = gtk_image_new_from_icon_name(icon_name);
        gtk_image_set_pixel_size(GTK_IMAGE(icon), 64);
        gtk_widget_add_css_class(icon, "dim-label");
        gtk_box_append(GTK_BOX(hint), icon);
    }
    const char *keys[] = {"title", "advice"};
    GtkWidget *lines[] = {bt_paragraph_new(title, "hint-title"),
                          bt_paragraph_new(advice, "dim-label")};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_object_set(lines[i], "xalign", 0.5, "justify", GTK_JUSTIFY_CENTER, NULL);
        g_object_set_data(G_OBJECT(hint), keys[i], lines[i]);
        gtk_box_append(GTK_BOX(hint), lines[i]);
    }
    return hint;
}

void bt_hint_set(GtkWidget *hint, const char *title, const char *advice)
{
    bt_label_show(g_object_get_data(G_OBJECT(hint), "title"), title);
    bt_label_show(g_object_get_data(G_OBJECT(hint), "advice"), advice);
}

void bt_accessible_name_set(GtkWidget *widget, const char *bytes)
{
    g_autofree char *text = bt_screen_text(bytes);
    gtk_accessible_update_property(GTK_ACCESSIBLE(widget), GTK_ACCESSIBLE_PROPERTY_LABEL, text, -1);
}

void bt_accessible_description_set(GtkWidget *widget, const char *bytes)
{
    g_autofree char *text = bt_screen_text(bytes);
    gtk_accessible_update_property(GTK_ACCESSIBLE(widget), GTK_ACCESSIBLE_PROPERTY_DESCRIPTION,
                                   text, -1);
}
