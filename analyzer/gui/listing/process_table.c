#include "analyzer/gui/listing/process_table.h"

#include "analyzer/gui/listing/tables.h"
#include "analyzer/gui/support/labels.h"

static struct bt_shown show_pid(int64_t pid)
{
    return bt_show_exact((double)pid);
}

#define FIELD(name) offsetof(struct bt_listed_process, name)

static const struct bt_field_column columns[] = {
    {"Program", FIELD(name), NULL, 12, PANGO_ELLIPSIZE_MIDDLE},
    {"PID", FIELD(pid), show_pid, 0, PANGO_ELLIPSIZE_NONE},
    {"Started", FIELD(started), bt_show_date, 0, PANGO_ELLIPSIZE_NONE},
    {"CPU Time", FIELD(cpu_time), bt_field_show_duration, 0, PANGO_ELLIPSIZE_NONE},
    {"Memory", FIELD(memory), bt_field_show_size, 0, PANGO_ELLIPSIZE_NONE},
    {"Command", FIELD(command), NULL, 20, PANGO_ELLIPSIZE_END},
};

static const struct bt_listed_process *process_of(gconstpointer row)
{
    return g_object_get_data(G_OBJECT(row), "process");
}

static int compare(gconstpointer a, gconstpointer b, gpointer column)
{
    return bt_field_compare(column, process_of(a), process_of(b));
}

static void set_up_cell(const struct bt_field_column *column, GtkListItem *cell)
{
    gtk_list_item_set_child(cell, bt_field_label_new(column));
}

static void bind_cell(const struct bt_field_column *column, GtkListItem *cell)
{
    struct bt_listed_process process = *process_of(gtk_list_item_get_item(cell));
    g_autofree char *name =
        g_strconcat(process.name, process.is_recorded ? " (recorded)" : "", NULL);
    process.name = name;
    bt_field_label_show(gtk_list_item_get_child(cell), column, &process);
}

static void add_column(GtkColumnView *view, const struct bt_field_column *column)
{
    GtkListItemFactory *factory = gtk_signal_list_item_factory_new();
    g_signal_connect_swapped(factory, "setup", G_CALLBACK(set_up_cell), (gpointer)column);
    g_signal_connect_swapped(factory, "bind", G_CALLBACK(bind_cell), (gpointer)column);
    g_autoptr(GtkColumnViewColumn) widget = gtk_column_view_column_new(column->title, factory);
    g_autoptr(GtkCustomSorter) sorter = gtk_custom_sorter_new(compare, (gpointer)column, NULL);
    g_object_set(widget, "sorter", sorter, "expand", column->offset == FIELD(command), "resizable",
                 TRUE, NULL);
    gtk_column_view_append_column(view, widget);
}

static gboolean matches(gpointer row, gpointer words)
{
    const struct bt_listed_process *process = process_of(row);
    g_autofree char *line =
        g_strdup_printf("%d %s %s", (int)process->pid, process->name, process->command);
    return bt_has_all_words(line, words);
}

static void select_row(struct bt_process_table *table, guint position)
{
    if (position >= g_list_model_get_n_items(G_LIST_MODEL(table->selection)))
        return;
    gtk_single_selection_set_selected(table->selection, position);
    bt_table_scroll_to(GTK_WIDGET(table->view), position);
}

/* At each key, without the entry's delay, so that Return takes the row that was meant. */
static void on_search_changed(struct bt_process_table *table)
{
    gtk_custom_filter_set_filter_func(
        GTK_CUSTOM_FILTER(table->filter), matches,
        bt_search_words(gtk_editable_get_text(GTK_EDITABLE(table->search))),
        (GDestroyNotify)g_strfreev);
    select_row(table, 0);
}

static gboolean on_search_key(struct bt_process_table *table, guint key)
{
    guint selected = gtk_single_selection_get_selected(table->selection);
    if (key != GDK_KEY_Up && key != GDK_KEY_Down)
        return FALSE;
    select_row(table, key == GDK_KEY_Up ? selected - 1 : selected + 1);
    return TRUE;
}

struct bt_process_table *bt_process_table_create(void)
{
    struct bt_process_table *table = g_new(struct bt_process_table, 1);
    table->view = GTK_COLUMN_VIEW(gtk_column_view_new(NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        add_column(table->view, &columns[i]);
    table->rows = g_list_store_new(G_TYPE_OBJECT);
    table->filter = GTK_FILTER(gtk_custom_filter_new(NULL, NULL, NULL));
    GtkSortListModel *sorted = gtk_sort_list_model_new(
        G_LIST_MODEL(gtk_filter_list_model_new(G_LIST_MODEL(table->rows), table->filter)),
        g_object_ref(gtk_column_view_get_sorter(table->view)));
    table->selection = gtk_single_selection_new(G_LIST_MODEL(sorted));
    gtk_column_view_set_model(table->view, GTK_SELECTION_MODEL(table->selection));
    g_object_unref(table->selection);
    table->widget = bt_table_frame_new(table->view, "processes", "Processes");
    g_object_set_data_full(G_OBJECT(table->widget), "table", table, g_free);

    table->search = g_object_new(GTK_TYPE_SEARCH_ENTRY, "name", "process-search", "width-chars", 28,
                                 "placeholder-text", "Search", NULL);
    bt_accessible_name_set(table->search, "Search");
    g_signal_connect_swapped(table->search, "changed", G_CALLBACK(on_search_changed), table);
    GtkEventController *keys = gtk_event_controller_key_new();
    g_signal_connect_swapped(keys, "key-pressed", G_CALLBACK(on_search_key), table);
    gtk_widget_add_controller(table->search, keys);
    return table;
}

static void destroy_process(gpointer context)
{
    struct bt_listed_process *process = context;
    free(process->name);
    free(process->command);
    g_free(process);
}

void bt_process_table_fill(struct bt_process_table *table, struct bt_process_listing *listing)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_object_unref);
    bt_array_for_each(process, &listing->processes) {
        GObject *row = g_object_new(G_TYPE_OBJECT, NULL);
        g_object_set_data_full(row, "process", g_memdup2(process, sizeof *process),
                               destroy_process);
        g_ptr_array_add(rows, row);
    }
    listing->processes.count = 0;
    g_list_store_splice(table->rows, 0, g_list_model_get_n_items(G_LIST_MODEL(table->rows)),
                        rows->pdata, rows->len);
    select_row(table, 0);
}

int bt_process_table_selected(const struct bt_process_table *table)
{
    GObject *row = gtk_single_selection_get_selected_item(table->selection);
    return row ? (int)process_of(row)->pid : 0;
}
