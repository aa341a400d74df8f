#include "analyzer/gui/export/export_dialog.h"

#include "analyzer/gui/export/details_panel.h"
#include "analyzer/gui/listing/capture_table.h"
#include "analyzer/gui/listing/local_captures.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/support/output_field.h"
#include "analyzer/gui/support/preferences.h"
#include "analyzer/gui/views/capture_view.h"
#include "common/base/paths.h"

struct export_dialog {
    struct bt_dialog dialog;
    struct bt_workspace *workspace;
    struct bt_local_captures captures;
    struct bt_options_panel options;
    struct bt_details_panel details;
    struct bt_output_field output;
    const BtCaptureItem *narrowed; /* in front, and with `selection` short of the whole; or NULL */
    struct bt_selection selection;
};

struct exporting {
    struct export_dialog *export;
    struct bt_export_order order;
    bt_texts notes;
};

/* ---- The output file's name ---- */

/* Without the extension of any format that is written. */
static char *stem_of(const char *name)
{
    for (const struct bt_exporter *const *format = bt_exporters; *format; format++)
        if (g_str_has_suffix(name, (*format)->extension))
            return g_strndup(name, strlen(name) - strlen((*format)->extension));
    return g_strdup(name);
}

static void offer_output(struct export_dialog *export)
{
    g_autoptr(GPtrArray) checked = bt_checked_items(export->captures.items);
    const BtCaptureItem *only = checked->len == 1 ? checked->pdata[0] : NULL;
    g_autofree char *stem = stem_of(only ? only->listed.name : "captures");
    g_autofree char *here = g_get_current_dir();
    g_autofree char *folder = bt_preference_get("export-folder", here);
    const char *extension = export->options.format->extension;
    g_autofree char *path = g_strdup_printf("%s/%s%s", folder, stem, extension);
    /* Never the file that is being exported. */
    g_autofree char *other = g_strdup_printf("%s/%s-export%s", folder, stem, extension);
    bt_output_field_offer(&export->output, only && g_strcmp0(only->path, path) == 0 ? other : path);
}

static void on_format_changed(void *context)
{
    struct export_dialog *export = context;
    offer_output(export);
    g_autofree char *present = bt_entry_path(export->output.entry);
    g_autofree char *stem = stem_of(present);
    g_autofree char *path = g_strconcat(stem, export->options.format->extension, NULL);
    if (*bt_path_name(present))
        bt_entry_set_path(export->output.entry, path);
}

static void on_checks_changed(void *context)
{
    struct export_dialog *export = context;
    g_autoptr(GPtrArray) checked = bt_checked_items(export->captures.items);
    gtk_widget_set_sensitive(export->dialog.accept, checked->len > 0);
    bt_options_panel_offer_selection(&export->options,
                                     checked->len == 1 && checked->pdata[0] == export->narrowed);
    bt_details_panel_survey(&export->details, checked);
    offer_output(export);
}

static void on_listing_changed(struct export_dialog *export, const BtTarget *machine)
{
    if (machine->state == BT_TARGET_FAILED)
        bt_notice_show(export->dialog.notice, BT_NOTICE_WARNING,
                       "Only the open captures are listed: %s", machine->problem.message);
}

/* ---- Exporting ---- */

static bool run_attempt(void *data, const struct bt_progress *progress, struct bt_error *error)
{
    return bt_export_order_run(&((struct exporting *)data)->order, progress, error);
}

static void finish_attempt(void *data, const struct bt_error *error)
{
    struct exporting *attempt = data;
    struct export_dialog *export = attempt->export;
    const struct bt_export_order *order = &attempt->order;
    if (error && error->code == EEXIST) {
        bt_output_field_ask_to_replace(&export->output, order->path);
    } else if (error) {
        bt_notice_show_error(export->dialog.notice, error);
    } else {
        BT_AUTO_FREE char *folder = bt_path_folder(order->path);
        bt_preference_set("export-folder", folder);
        g_autofree char *what = bt_describe_captures(order->items);
        bt_notice_show_outcome(export->workspace->notice, &attempt->notes, "Exported %s to %s.",
                               what, order->path);
        bt_dialog_close(&export->dialog);
    }
}

static void destroy_attempt(void *data)
{
    struct exporting *attempt = data;
    bt_export_order_deinit(&attempt->order);
    bt_texts_deinit(&attempt->notes);
    g_free(attempt);
}

static bool read_form(struct export_dialog *export, struct bt_export_order *order,
                      struct bt_error *error)
{
    order->items = bt_checked_items(export->captures.items);
    if (!bt_options_panel_read(&export->options, order, error))
        return false;
    bt_selection_copy(&order->selection, &export->selection);
    if (!order->items->len)
        return bt_fail(error, "check the captures to export");
    if (order->items->len > 1 && !order->format->takes_several)
        return bt_fail(error, "a %s file holds one capture; check only one, or choose XML or CSV",
                       order->format->extension);
    order->path = bt_output_field_path(&export->output, order->format->extension, error);
    order->options.leave_out = bt_details_panel_left_out(&export->details);
    order->options.replace = bt_output_field_may_replace(&export->output, order->path);
    return order->path != NULL;
}

static void accept(struct bt_dialog *dialog)
{
    static const struct bt_gui_job_type type = {
        .work = run_attempt, .finish = finish_attempt, .destroy = destroy_attempt};
    struct exporting *attempt = g_new0(struct exporting, 1);
    attempt->export = (struct export_dialog *)dialog;
    attempt->order.options.notes = &attempt->notes;
    struct bt_error error;
    if (read_form(attempt->export, &attempt->order, &error)) {
        bt_dialog_start_job(dialog, &type, attempt, "Exporting");
    } else {
        bt_notice_show_error(dialog->notice, &error);
        destroy_attempt(attempt);
    }
}

/* ---- Building ---- */

static void check(struct export_dialog *export, BtCaptureItem *item)
{
    g_object_set(bt_local_captures_add(&export->captures, item), "checked", TRUE, NULL);
}

static void check_capture_in_front(struct export_dialog *export)
{
    GtkWidget *page = bt_workspace_current_page(export->workspace);
    BtCaptureItem *item = bt_tab_item(page);
    if (!item)
        return;
    g_object_set(item, "checked", TRUE, NULL);
    struct bt_selection *selection = &export->selection;
    bt_selection_copy(selection, bt_capture_view_selection(BT_CAPTURE_VIEW(page)));
    gtk_drop_down_set_selected(GTK_DROP_DOWN(export->options.grouping),
                               bt_capture_view_grouping(BT_CAPTURE_VIEW(page)));
    const struct bt_capture *capture = item->open->capture;
    struct bt_range range = selection->range;
    bool has_range = range.to != BT_ALL_TIME.to;
    if (has_range)
        bt_options_panel_offer_range(
            &export->options,
            (struct bt_range){range.from - capture->info.start, range.to - capture->info.start});
    if (has_range || selection->threads.count || selection->metric != bt_metric_default(capture) ||
        selection->folds_inlined || selection->collapsed.count)
        export->narrowed = item;
}

static void deinit(struct bt_dialog *dialog)
{
    struct export_dialog *export = (struct export_dialog *)dialog;
    bt_details_panel_deinit(&export->details);
    bt_output_field_deinit(&export->output);
    bt_selection_deinit(&export->selection);
    bt_local_captures_deinit(&export->captures);
}

static struct export_dialog *show(struct bt_workspace *workspace, GPtrArray *wanted)
{
    static const struct bt_dialog_type type = {
        .title = "Export",
        .size = sizeof(struct export_dialog),
        .width = 1000,
        .height = 620,
        .accept_label = "_Export",
        .accept = accept,
        .deinit = deinit,
    };
    struct export_dialog *export = bt_dialog_create(workspace->window, &type);
    export->workspace = workspace;
    bt_local_captures_init(&export->captures, workspace);
    g_signal_connect_swapped(export->captures.machine, "changed", G_CALLBACK(on_listing_changed),
                             export);
    bt_options_panel_init(&export->options, on_format_changed, export);
    bt_details_panel_init(&export->details, &export->options);
    bt_output_field_init(&export->output, &export->dialog);
    for (guint i = 0; wanted && i < wanted->len; i++)
        check(export, wanted->pdata[i]);
    if (!wanted)
        check_capture_in_front(export);
    on_checks_changed(export);

    GtkWidget *list = bt_capture_checklist_new(export->captures.items, on_checks_changed, export);
    GtkWidget *left =
        bt_column_new(bt_heading_new("Captures", NULL), list, export->details.widget, NULL);
    GtkWidget *both = bt_row_new(left, export->options.widget, NULL);
    gtk_box_set_spacing(GTK_BOX(both), 14);
    GtkWidget *form = bt_form_new();
    gtk_widget_set_margin_top(form, 4);
    bt_form_add(form, "_Output File", export->output.widget);
    gtk_box_append(GTK_BOX(export->dialog.contents), both);
    gtk_box_append(GTK_BOX(export->dialog.contents), form);
    gtk_window_set_focus(export->dialog.window, export->output.entry);
    gtk_window_present(export->dialog.window);
    return export;
}

void bt_export_dialog_show(struct bt_workspace *workspace, GPtrArray *wanted)
{
    show(workspace, wanted);
}

void bt_export_dialog_show_selection(struct bt_workspace *workspace)
{
    struct export_dialog *export = show(workspace, NULL);
    bt_set_checked(export->options.as_selected, export->narrowed != NULL);
}
