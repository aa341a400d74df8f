#include "analyzer/gui/listing/capture_table.h"

#include "analyzer/gui/listing/capture_selection.h"
#include "analyzer/gui/listing/tables.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"

/* A longer list is sorted and searched a little at a time, between frames. */
#define MOST_ROWS_AT_ONCE 2000

static void add_key(GtkWidget *widget, const char *trigger, GtkShortcutFunc pressed, void *data)
{
    bt_key_add(widget, trigger, gtk_callback_action_new(pressed, data, NULL));
}

static GtkColumnViewColumn *append_column(GtkColumnView *view, enum bt_capture_column id)
{
    g_autoptr(GtkColumnViewColumn) column = bt_capture_column_new(id);
    gtk_column_view_append_column(view, column);
    return column;
}

/* ---- Rows to select ---- */

static void scroll_to_top(GtkWidget *view)
{
    bt_table_scroll_to(view, 0);
}

/* A list holds on to its first row, so a new capture would arrive above it, out of sight. */
static void stay_at_top(GtkWidget *view)
{
    if (gtk_adjustment_get_value(gtk_scrollable_get_vadjustment(GTK_SCROLLABLE(view))) <= 0)
        scroll_to_top(view);
}

static void show_menu(struct bt_capture_table *table, GtkWidget *within_row, double x, double y)
{
    GtkListItem *row = bt_capture_row_of(within_row);
    if (!row)
        return;
    if (!gtk_list_item_get_selected(row))
        gtk_selection_model_select_item(table->selection, gtk_list_item_get_position(row), TRUE);
    bt_menu_pop_up(table->widget, G_MENU_MODEL(table->menu), x, y);
}

static void on_right_click(struct bt_capture_table *table, G_GNUC_UNUSED int presses, double x,
                           double y, GtkGesture *gesture)
{
    gtk_gesture_set_state(gesture, GTK_EVENT_SEQUENCE_CLAIMED);
    show_menu(table, gtk_widget_pick(table->widget, x, y, GTK_PICK_DEFAULT), x, y);
}

static gboolean on_menu_key(GtkWidget *view, G_GNUC_UNUSED GVariant *arguments, gpointer context)
{
    struct bt_capture_table *table = context;
    GtkWidget *focus = gtk_root_get_focus(gtk_widget_get_root(view));
    graphene_rect_t row;
    if (gtk_widget_compute_bounds(focus, table->widget, &row))
        show_menu(table, focus, row.size.width / 4, row.origin.y + row.size.height);
    return TRUE;
}

/* Column titles cannot take the focus, so the menu sorts too. Asked twice, it reverses. */
static void sort_by(GSimpleAction *action, GVariant *argument, GtkColumnView *view)
{
    g_autoptr(GtkColumnViewColumn) column =
        g_list_model_get_item(gtk_column_view_get_columns(view), g_variant_get_uint32(argument));
    bool again = g_object_get_data(G_OBJECT(action), "ascending") == column;
    g_object_set_data(G_OBJECT(action), "ascending", again ? NULL : column);
    gtk_column_view_sort_by_column(view, NULL, GTK_SORT_ASCENDING);
    gtk_column_view_sort_by_column(view, column, again ? GTK_SORT_DESCENDING : GTK_SORT_ASCENDING);
}

static void add_columns_and_menu(struct bt_capture_table *table)
{
    g_autoptr(GMenu) orders = g_menu_new();
    for (unsigned id = 0; id < BT_COLUMN_END; id++) {
        GtkColumnViewColumn *column = append_column(table->view, id);
        g_autofree char *action = g_strdup_printf("table.sort(uint32 %u)", id);
        g_menu_append(orders, gtk_column_view_column_get_title(column), action);
        if (id == BT_COLUMN_TIME)
            gtk_column_view_sort_by_column(table->view, column, GTK_SORT_DESCENDING);
    }
    table->menu = g_menu_new();
    g_object_set_data_full(G_OBJECT(table->widget), "menu", table->menu, g_object_unref);
    g_menu_append_submenu(table->menu, "_Sort By", G_MENU_MODEL(orders));

    g_autoptr(GSimpleAction) sort = g_simple_action_new("sort", G_VARIANT_TYPE_UINT32);
    g_signal_connect(sort, "activate", G_CALLBACK(sort_by), table->view);
    g_autoptr(GSimpleActionGroup) actions = g_simple_action_group_new();
    g_action_map_add_action(G_ACTION_MAP(actions), G_ACTION(sort));
    gtk_widget_insert_action_group(table->widget, "table", G_ACTION_GROUP(actions));

    GtkGesture *click = gtk_gesture_click_new();
    gtk_gesture_single_set_button(GTK_GESTURE_SINGLE(click), GDK_BUTTON_SECONDARY);
    g_signal_connect_swapped(click, "pressed", G_CALLBACK(on_right_click), table);
    gtk_widget_add_controller(table->widget, GTK_EVENT_CONTROLLER(click));
    add_key(GTK_WIDGET(table->view), "Menu|<Shift>F10", on_menu_key, table);
}

static void choose_pace(GListModel *items, G_GNUC_UNUSED guint position,
                        G_GNUC_UNUSED guint removed, G_GNUC_UNUSED guint added,
                        GtkFilterListModel *found)
{
    /* Never back: that would finish the work in the middle of a change. */
    if (g_list_model_get_n_items(items) <= MOST_ROWS_AT_ONCE)
        return;
    gtk_sort_list_model_set_incremental(GTK_SORT_LIST_MODEL(gtk_filter_list_model_get_model(found)),
                                        TRUE);
    gtk_filter_list_model_set_incremental(found, TRUE);
}

struct bt_capture_table *bt_capture_table_create(GListModel *items)
{
    struct bt_capture_table *table = g_new(struct bt_capture_table, 1);
    table->view = GTK_COLUMN_VIEW(gtk_column_view_new(NULL));
    GtkSortListModel *sorted =
        gtk_sort_list_model_new(NULL, g_object_ref(gtk_column_view_get_sorter(table->view)));
    table->found = gtk_filter_list_model_new(G_LIST_MODEL(sorted),
                                             GTK_FILTER(gtk_custom_filter_new(NULL, NULL, NULL)));
    table->selection = GTK_SELECTION_MODEL(gtk_multi_selection_new(G_LIST_MODEL(table->found)));
    /* Connected before the sorting is, so that it comes first. */
    g_signal_connect_object(items, "items-changed", G_CALLBACK(choose_pace), table->found, 0);
    choose_pace(items, 0, 0, 0, table->found);

    table->hint = bt_hint_new(NULL, "", "");
    gtk_widget_set_can_target(table->hint, FALSE);
    gtk_widget_set_margin_top(table->hint, 24);
    GtkWidget *overlay = g_object_new(
        GTK_TYPE_OVERLAY, "child", bt_table_frame_new(table->view, "captures", "Captures"), NULL);
    gtk_overlay_add_overlay(GTK_OVERLAY(overlay), table->hint);
    table->widget = bt_column_new(overlay, NULL);
    g_object_set_data_full(G_OBJECT(table->widget), "table", table, g_free);
    add_columns_and_menu(table);
    gtk_sort_list_model_set_model(sorted, items);
    bt_capture_selection_attach(table->view, table->selection);
    g_signal_connect_object(table->selection, "items-changed", G_CALLBACK(stay_at_top), table->view,
                            G_CONNECT_SWAPPED | G_CONNECT_AFTER);
    g_signal_connect_object(gtk_column_view_get_sorter(table->view), "changed",
                            G_CALLBACK(scroll_to_top), table->view,
                            G_CONNECT_SWAPPED | G_CONNECT_AFTER);
    g_object_unref(table->selection);
    return table;
}

void bt_capture_table_search(struct bt_capture_table *table, const char *text)
{
    GObject *filter = G_OBJECT(gtk_filter_list_model_get_filter(table->found));
    if (g_strcmp0(g_object_get_data(filter, "search"), text) == 0)
        return;
    g_object_set_data_full(filter, "search", g_strdup(text), g_free);
    bt_capture_filter_set_search(GTK_FILTER(filter), text);
}

/* ---- Rows to check ---- */

struct checklist {
    GListModel *items;
    GtkWidget *count;
    bool is_touched;
    void (*changed)(void *context);
    void *context;
};

static void show_count(struct checklist *list)
{
    g_autoptr(GPtrArray) checked = bt_checked_items(list->items);
    g_autofree char *text =
        g_strdup_printf("%u of %u checked", checked->len, g_list_model_get_n_items(list->items));
    bt_label_show(list->count, text);
}

/* Rows that arrive late must not push what was checked for the user out of sight. */
static void on_items_changed(GtkWidget *view)
{
    struct checklist *list = g_object_get_data(G_OBJECT(view), "checklist");
    show_count(list);
    for (guint i = 0; !list->is_touched && i < g_list_model_get_n_items(list->items); i++) {
        g_autoptr(BtCaptureItem) item = g_list_model_get_item(list->items, i);
        if (item->checked) {
            bt_table_scroll_to(view, i);
            break;
        }
    }
}

static void report_change(struct checklist *list)
{
    list->is_touched = true;
    show_count(list);
    list->changed(list->context);
}

static void toggle(struct checklist *list, guint position)
{
    g_autoptr(BtCaptureItem) item = g_list_model_get_item(list->items, position);
    if (!item)
        return;
    g_object_set(item, "checked", !item->checked, NULL);
    report_change(list);
}

static void check_all(struct checklist *list, bool checked)
{
    for (guint i = 0; i < g_list_model_get_n_items(list->items); i++) {
        g_autoptr(GObject) item = g_list_model_get_item(list->items, i);
        g_object_set(item, "checked", checked, NULL);
    }
    report_change(list);
}

static void select_all(struct checklist *list)
{
    check_all(list, true);
}

static void deselect_all(struct checklist *list)
{
    check_all(list, false);
}

static gboolean on_space(GtkWidget *view, G_GNUC_UNUSED GVariant *arguments, gpointer list)
{
    GtkListItem *row = bt_capture_row_of(gtk_root_get_focus(gtk_widget_get_root(view)));
    if (row)
        toggle(list, gtk_list_item_get_position(row));
    return TRUE;
}

/* The box only shows the item's state: a click anywhere in the row activates the row. */
static void set_up_checkbox(G_GNUC_UNUSED GtkListItemFactory *factory, GtkListItem *cell)
{
    GtkWidget *box =
        g_object_new(GTK_TYPE_CHECK_BUTTON, "can-target", FALSE, "can-focus", FALSE, NULL);
    gtk_list_item_set_child(cell, box);
    GtkExpression *item = gtk_property_expression_new(GTK_TYPE_LIST_ITEM, NULL, "item");
    gtk_expression_bind(gtk_property_expression_new(BT_TYPE_CAPTURE_ITEM, item, "checked"), box,
                        "active", cell);
}

GtkWidget *bt_capture_checklist_new(GListModel *items, void (*changed)(void *context),
                                    void *context)
{
    struct checklist *list = g_new(struct checklist, 1);

    GtkWidget *widget =
        gtk_column_view_new(GTK_SELECTION_MODEL(gtk_no_selection_new(g_object_ref(items))));
    *list = (struct checklist){.items = items,
                               .count = bt_label_new("", "dim-label"),
                               .changed = changed,
                               .context = context};
    g_object_set_data_full(G_OBJECT(widget), "checklist", list, g_free);
    g_signal_connect_object(items, "items-changed", G_CALLBACK(on_items_changed), widget,
                            G_CONNECT_SWAPPED | G_CONNECT_AFTER);
    show_count(list);
    GtkColumnView *view = GTK_COLUMN_VIEW(widget);
    gtk_column_view_set_single_click_activate(view, TRUE);
    g_signal_connect_swapped(view, "activate", G_CALLBACK(toggle), list);
    add_key(widget, "space", on_space, list);

    GtkListItemFactory *factory = gtk_signal_list_item_factory_new();
    g_signal_connect(factory, "setup", G_CALLBACK(set_up_checkbox), NULL);
    g_autoptr(GtkColumnViewColumn) boxes = gtk_column_view_column_new("", factory);
    gtk_column_view_append_column(view, boxes);
    for (unsigned id = BT_COLUMN_NAME; id <= BT_COLUMN_LENGTH; id++)
        gtk_column_view_column_set_sorter(append_column(view, id), NULL);

    return bt_column_new(bt_table_frame_new(view, "captures", "Captures"),
                         bt_row_new(bt_button_new("Select _All", G_CALLBACK(select_all), list),
                                    bt_button_new("_Deselect All", G_CALLBACK(deselect_all), list),
                                    list->count, NULL),
                         NULL);
}
