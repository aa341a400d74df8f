#include "analyzer/gui/dialogs/compare_dialog.h"

#include "analyzer/gui/listing/local_captures.h"
#include "analyzer/gui/support/chooser.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/views/compare_view.h"

enum {
    BEFORE,
    AFTER,
    SIDES,
};

struct compare_dialog {
    struct bt_dialog dialog;
    struct bt_workspace *workspace;
    struct bt_local_captures captures;
    GtkDropDown *choices[SIDES];
};

struct loading {
    struct compare_dialog *compare;
    BtCaptureItem *items[SIDES];
    struct bt_open_capture *loaded[SIDES];
};

static bool load(void *data, const struct bt_progress *progress, struct bt_error *error)
{
    struct loading *loading = data;
    for (int side = 0; side < SIDES; side++)
        if (!(loading->loaded[side] = bt_capture_item_load(loading->items[side], progress, error)))
            return false;
    return true;
}

static void finish(void *data, const struct bt_error *error)
{
    struct loading *loading = data;
    struct compare_dialog *compare = loading->compare;
    if (error) {
        bt_notice_show_error(compare->dialog.notice, error);
        return;
    }
    struct bt_open_capture *before = loading->loaded[BEFORE], *after = loading->loaded[AFTER];
    /* No arrow one way, since the tab can swap them. */
    g_autofree char *title = g_strdup_printf("%s ↔ %s", before->name, after->name);
    bt_dialog_close(&compare->dialog);
    bt_workspace_add_tab(compare->workspace, bt_compare_view_new(before, after), title, NULL);
}

static void destroy(void *data)
{
    struct loading *loading = data;
    for (int side = 0; side < SIDES; side++) {
        g_object_unref(loading->items[side]);
        bt_open_capture_unref(loading->loaded[side]);
    }
    g_free(loading);
}

static void accept(struct bt_dialog *dialog)
{
    static const struct bt_gui_job_type type = {.work = load, .finish = finish, .destroy = destroy};
    struct compare_dialog *compare = (struct compare_dialog *)dialog;
    BtCaptureItem *before = gtk_drop_down_get_selected_item(compare->choices[BEFORE]);
    BtCaptureItem *after = gtk_drop_down_get_selected_item(compare->choices[AFTER]);
    if (!before || !after || before == after) {
        bt_notice_show(dialog->notice, BT_NOTICE_ERROR, "Choose two different captures.");
        return;
    }
    struct loading *loading = g_new(struct loading, 1);
    *loading = (struct loading){compare, {g_object_ref(before), g_object_ref(after)}, {NULL}};
    bt_dialog_start_job(dialog, &type, loading, "Reading");
}

static void choose(struct compare_dialog *compare, GtkDropDown *choice, const BtCaptureItem *item)
{
    if (item)
        gtk_drop_down_set_selected(choice, bt_local_captures_find(&compare->captures, item));
}

static void on_file_chosen(GtkWidget *choice, char **paths)
{
    struct compare_dialog *compare = g_object_get_data(G_OBJECT(choice), "compare");
    g_autoptr(BtCaptureItem) file = bt_capture_item_new_from_path(paths[0]);
    choose(compare, GTK_DROP_DOWN(choice), bt_local_captures_add(&compare->captures, file));
}

static void browse(GtkWidget *choice)
{
    bt_choose_path(choice, &(struct bt_chooser){.title = "Select a File to Compare",
                                                .accept = "_Select",
                                                .chosen = on_file_chosen});
}

static void swap(struct compare_dialog *compare)
{
    guint before = gtk_drop_down_get_selected(compare->choices[BEFORE]);
    gtk_drop_down_set_selected(compare->choices[BEFORE],
                               gtk_drop_down_get_selected(compare->choices[AFTER]));
    gtk_drop_down_set_selected(compare->choices[AFTER], before);
}

static char *name_of(BtCaptureItem *item)
{
    return bt_screen_text(item->listed.name);
}

static GtkWidget *create_side(struct compare_dialog *compare, int side)
{
    GtkWidget *choice = gtk_drop_down_new(
        g_object_ref(compare->captures.items),
        gtk_cclosure_expression_new(G_TYPE_STRING, NULL, 0, NULL, G_CALLBACK(name_of), NULL, NULL));
    g_object_set(choice, "name", side == BEFORE ? "before" : "after", "hexpand", TRUE,
                 "enable-search", TRUE, NULL);
    g_object_set_data(G_OBJECT(choice), "compare", compare);
    compare->choices[side] = GTK_DROP_DOWN(choice);
    return bt_row_new(choice, bt_button_new("Browse…", G_CALLBACK(browse), choice), NULL);
}

/* The last open capture other than `item`; of the same program, if there is one. */
static BtCaptureItem *find_partner(GPtrArray *open, const BtCaptureItem *item)
{
    BtCaptureItem *partner = NULL;
    for (guint i = open->len; i-- > 0;) {
        BtCaptureItem *other = open->pdata[i];
        if (other == item)
            continue;
        if (g_str_equal(other->listed.program, item->listed.program))
            return other;
        partner = partner ? partner : other;
    }
    return partner;
}

/* The capture in front and another open one, the older of them as Before. */
static void choose_open_captures(struct compare_dialog *compare)
{
    g_autoptr(GPtrArray) open = bt_workspace_captures(compare->workspace);
    if (!open->len)
        return;
    BtCaptureItem *in_front = bt_tab_item(bt_workspace_current_page(compare->workspace));
    BtCaptureItem *after = in_front ? in_front : open->pdata[open->len - 1];
    BtCaptureItem *before = find_partner(open, after);
    choose(compare, compare->choices[BEFORE], before);
    choose(compare, compare->choices[AFTER], after);
    if (before && before->listed.created > after->listed.created)
        swap(compare);
}

static void deinit(struct bt_dialog *dialog)
{
    bt_local_captures_deinit(&((struct compare_dialog *)dialog)->captures);
}

void bt_compare_dialog_show(struct bt_workspace *workspace)
{
    static const struct bt_dialog_type type = {
        .title = "Compare",
        .size = sizeof(struct compare_dialog),
        .width = 620,
        .accept_label = "Co_mpare",
        .accept = accept,
        .deinit = deinit,
    };
    struct compare_dialog *compare = bt_dialog_create(workspace->window, &type);
    compare->workspace = workspace;
    bt_local_captures_init(&compare->captures, workspace);
    GtkWidget *form = bt_form_new();
    bt_form_add(form, "_Before", create_side(compare, BEFORE));
    bt_form_add(form, "_After", create_side(compare, AFTER));
    choose_open_captures(compare);

    GtkBox *contents = GTK_BOX(compare->dialog.contents);
    gtk_box_append(contents,
                   bt_paragraph_new("See what became slower or faster. The lists hold the "
                                    "open captures and this machine's.",
                                    "dim-label"));
    gtk_box_append(contents, form);
    gtk_box_append(GTK_BOX(compare->dialog.extra_buttons),
                   bt_button_new("_Swap", G_CALLBACK(swap), compare));
    gtk_window_present(compare->dialog.window);
}
