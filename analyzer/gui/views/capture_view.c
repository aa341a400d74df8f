#include "analyzer/gui/views/capture_view.h"

struct _BtCaptureView {
    GtkWidget parent;
    struct bt_open_capture *open;
};

G_DEFINE_FINAL_TYPE(BtCaptureView, bt_capture_view, GTK_TYPE_WIDGET)

const struct bt_view_shortcut bt_capture_view_shortcuts[] = {{0}};

static void dispose(GObject *object)
{
    BtCaptureView *view = BT_CAPTURE_VIEW(object);
    for (GtkWidget *child; (child = gtk_widget_get_first_child(GTK_WIDGET(view)));)
        gtk_widget_unparent(child);
    g_clear_pointer(&view->open, bt_open_capture_unref);
    G_OBJECT_CLASS(bt_capture_view_parent_class)->dispose(object);
}

static void bt_capture_view_class_init(BtCaptureViewClass *class)
{
    G_OBJECT_CLASS(class)->dispose = dispose;
    gtk_widget_class_set_layout_manager_type(GTK_WIDGET_CLASS(class), GTK_TYPE_BIN_LAYOUT);
}

static void bt_capture_view_init(BtCaptureView *view G_GNUC_UNUSED)
{
}

GtkWidget *bt_capture_view_new(struct bt_open_capture *open)
{
    BtCaptureView *view = g_object_new(BT_TYPE_CAPTURE_VIEW, NULL);
    view->open = bt_open_capture_ref(open);
    gtk_widget_set_parent(gtk_label_new(open->name), GTK_WIDGET(view));
    return GTK_WIDGET(view);
}

struct bt_open_capture *bt_capture_view_get_capture(BtCaptureView *view)
{
    return view->open;
}

bool bt_capture_view_get_range(BtCaptureView *view G_GNUC_UNUSED, struct bt_range *range)
{
    *range = BT_ALL_TIME;
    return false;
}
