#include "analyzer/gui/support/notice.h"

#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"

static const struct {
    const char *style_class;
    const char *icon;
} looks[] = {
    [BT_NOTICE_SUCCESS] = {"success-notice", "object-select-symbolic"},
    [BT_NOTICE_WARNING] = {"warning-notice", "dialog-warning-symbolic"},
    [BT_NOTICE_ERROR] = {"error-notice", "dialog-error-symbolic"},
};

struct notice {
    GtkWidget *icon;
    GtkWidget *text;
    GtkWidget *offer;
};

static struct notice *parts_of(GtkWidget *notice)
{
    return g_object_get_data(G_OBJECT(notice), "parts");
}

GtkWidget *bt_notice_new(void)
{
    struct notice *parts = g_new(struct notice, 1);
    parts->icon = gtk_image_new();
    parts->text = bt_paragraph_new("", NULL);
    g_object_set(parts->text, "hexpand", TRUE, "selectable", TRUE, "focusable", FALSE,
                 "max-width-chars", 40, NULL);
    GtkWidget *notice = bt_row_new(parts->icon, parts->text, NULL);
    g_object_set_data_full(G_OBJECT(notice), "parts", parts, g_free);
    g_object_set(notice, "name", "notice", "visible", FALSE, NULL);

    parts->offer = bt_button_new("", G_CALLBACK(bt_notice_hide), notice);
    GtkWidget *close = bt_button_new("", G_CALLBACK(bt_notice_hide), notice);
    g_object_set(close, "icon-name", "window-close-symbolic", "has-frame", FALSE, NULL);
    bt_tooltip_set(close, "Dismiss");
    bt_accessible_name_set(close, "Dismiss");
    /* The column hides the buttons' baselines, with which GTK 4.8 mismeasures a wrapping row. */
    GtkWidget *buttons = bt_column_new(bt_row_new(parts->offer, close, NULL), NULL);
    gtk_widget_set_valign(buttons, GTK_ALIGN_CENTER);
    gtk_box_append(GTK_BOX(notice), buttons);
    return notice;
}

void bt_notice_show(GtkWidget *notice, enum bt_notice_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    struct notice *parts = parts_of(notice);
    bt_label_show(parts->text, text);
    gtk_image_set_from_icon_name(GTK_IMAGE(parts->icon), looks[kind].icon);
    gtk_widget_set_css_classes(notice, (const char *[]){"notice", looks[kind].style_class, NULL});
    gtk_widget_set_visible(parts->offer, FALSE);
    gtk_widget_set_visible(notice, TRUE);
}

void bt_notice_show_error(GtkWidget *notice, const struct bt_error *error)
{
    g_autofree char *sentence = bt_sentence(error->message);
    bt_notice_show(notice, BT_NOTICE_ERROR, "%s", sentence);
}

void bt_notice_show_outcome(GtkWidget *notice, const bt_texts *notes, const char *format, ...)
{
    g_autoptr(GString) text = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    g_string_vprintf(text, format, arguments);
    va_end(arguments);
    bt_array_for_each(note, notes) {
        g_autofree char *sentence = bt_sentence(*note);
        g_string_append_printf(text, " %s", sentence);
    }
    bt_notice_show(notice, notes->count ? BT_NOTICE_WARNING : BT_NOTICE_SUCCESS, "%s", text->str);
}

void bt_notice_hide(GtkWidget *notice)
{
    gtk_widget_set_visible(notice, FALSE);
}

void bt_notice_offer(GtkWidget *notice, const char *label, const char *action, GVariant *argument)
{
    GtkWidget *offer = parts_of(notice)->offer;
    gtk_button_set_label(GTK_BUTTON(offer), label);
    gtk_actionable_set_action_name(GTK_ACTIONABLE(offer), NULL);
    gtk_actionable_set_action_target_value(GTK_ACTIONABLE(offer), argument);
    gtk_actionable_set_action_name(GTK_ACTIONABLE(offer), action);
    gtk_widget_set_visible(offer, TRUE);
}

void bt_notice_withdraw_offer(GtkWidget *notice)
{
    gtk_widget_set_visible(parts_of(notice)->offer, FALSE);
}
