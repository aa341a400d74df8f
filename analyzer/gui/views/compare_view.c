#include "analyzer/gui/views/compare_view.h"

GtkWidget *bt_compare_view_new(struct bt_open_capture *before G_GNUC_UNUSED,
                               struct bt_open_capture *after)
{
    return gtk_label_new(after->name);
}
