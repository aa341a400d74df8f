#include "analyzer/gui/dialogs/compare_dialog.h"

#include "analyzer/gui/compare/starting.h"
#include "analyzer/gui/listing/local_captures.h"
#include "analyzer/gui/support/chooser.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/views/capture_view.h"

/* The controls of one side. */
struct side_form {
    GtkDropDown *choice;
    GtkWidget *from;
    GtkWidget *to;
    GtkWidget *in_tab;
};

struct compare_dialog {
    struct bt_dialog dialog;
    struct bt_workspace *workspace;
    struct bt_local_captures captures;
    struct side_form forms[BT_SIDES];
};

struct loading {
    struct compare_dialog *compare;
    BtCaptureItem *items[BT_SIDES];
    struct bt_range
        typed[BT_SIDES]; /* from the capture's start; `to` is negative when it is open */
    struct bt_compare_side sides[BT_SIDES];
};

static BtCaptureItem *item_of(const struct side_form *form)
{
    return gtk_drop_down_get_selected_item(form->choice);
}

/* What the capture's tab has selected; else the whole, or `{0}` when there is no tab. */
static void take_from_tab(struct compare_dialog *compare, const BtCaptureItem *item,
                          struct bt_compare_side *side)
{
    GtkNotebook *tabs = compare->workspace->tabs;
    *side = (struct bt_compare_side){0};
    for (int i = 0; item && !side->open && i < gtk_notebook_get_n_pages(tabs); i++) {
        GtkWidget *page = gtk_notebook_get_nth_page(tabs, i);
        if (bt_tab_item(page) == item)
            bt_compare_side_init(side, item->open,
                                 bt_capture_view_selection(BT_CAPTURE_VIEW(page)));
    }
}

static bool select_typed(struct bt_compare_side *side, struct bt_open_capture *open,
                         struct bt_range typed, struct bt_error *error)
{
    const struct bt_info *info = &open->capture->info;
    int64_t length = info->end - info->start;
    if (info->untimed && (typed.from || typed.to >= 0))
        return bt_fail(error, "%s has no time axis, so leave its range empty", open->name);
    if (typed.from > length)
        return bt_fail(error, "the range begins after the end of %s, which is %s long", open->name,
                       bt_show_duration((double)length).text);
    BT_AUTO_SELECTION selection;
    bt_selection_init(&selection, open->capture);
    if (typed.from)
        selection.range.from = info->start + typed.from;
    if (typed.to >= 0 && typed.to < length)
        selection.range.to = info->start + typed.to;
    bt_compare_side_init(side, open, &selection);
    return true;
}

static bool load(void *data, const struct bt_progress *progress, struct bt_error *error)
{
    struct loading *loading = data;
    for (int side = 0; side < BT_SIDES; side++) {
        if (loading->sides[side].open)
            continue;
        struct bt_open_capture *open =
            side == BT_AFTER && loading->items[BT_BEFORE] == loading->items[BT_AFTER]
                ? bt_open_capture_ref(loading->sides[BT_BEFORE].open)
                : bt_capture_item_load(loading->items[side], progress, error);
        bool is_selected =
            open && select_typed(&loading->sides[side], open, loading->typed[side], error);
        bt_open_capture_unref(open);
        if (!is_selected)
            return false;
    }
    return !bt_compare_sides_are_same(loading->sides) ||
           bt_fail(error, "choose two different captures, or two ranges of one");
}

static void finish(void *data, const struct bt_error *error)
{
    struct loading *loading = data;
    struct compare_dialog *compare = loading->compare;
    if (error) {
        bt_notice_show_error(compare->dialog.notice, error);
        return;
    }
    bt_dialog_close(&compare->dialog);
    bt_compare_open(compare->workspace, loading->sides);
}

static void destroy(void *data)
{
    struct loading *loading = data;
    for (int side = 0; side < BT_SIDES; side++) {
        g_clear_object(&loading->items[side]);
        bt_compare_side_deinit(&loading->sides[side]);
    }
    g_free(loading);
}

static bool read_time(GtkWidget *entry, int64_t *time, struct bt_error *error)
{
    g_autofree char *text = bt_entry_text(entry);
    if (!*text || bt_parse_duration(text, time, error))
        return true;
    gtk_widget_grab_focus(entry);
    return false;
}

static bool read_side(struct loading *loading, int side, struct bt_error *error)
{
    const struct side_form *form = &loading->compare->forms[side];
    if (!item_of(form))
        return bt_fail(error, "choose two different captures, or two ranges of one");
    loading->items[side] = g_object_ref(item_of(form));
    struct bt_range *typed = &loading->typed[side];
    *typed = (struct bt_range){0, -1};
    if (bt_is_checked(form->in_tab)) {
        take_from_tab(loading->compare, item_of(form), &loading->sides[side]);
        return true;
    }
    return read_time(form->from, &typed->from, error) && read_time(form->to, &typed->to, error) &&
           (typed->to < 0 || typed->from < typed->to ||
            bt_fail(error, "a range must end later than it begins"));
}

static void accept(struct bt_dialog *dialog)
{
    static const struct bt_gui_job_type type = {.work = load, .finish = finish, .destroy = destroy};
    struct loading *loading = g_new0(struct loading, 1);
    loading->compare = (struct compare_dialog *)dialog;
    struct bt_error error;
    if (read_side(loading, BT_BEFORE, &error) && read_side(loading, BT_AFTER, &error)) {
        bt_dialog_start_job(dialog, &type, loading, "Reading");
        return;
    }
    bt_notice_show_error(dialog->notice, &error);
    destroy(loading);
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

static void swap_property(gpointer first, gpointer second, const char *name)
{
    g_auto(GValue) of_first = G_VALUE_INIT;
    g_auto(GValue) of_second = G_VALUE_INIT;
    g_object_get_property(first, name, &of_first);
    g_object_get_property(second, name, &of_second);
    g_object_set_property(first, name, &of_second);
    g_object_set_property(second, name, &of_first);
}

static void swap(struct compare_dialog *compare)
{
    struct side_form *before = &compare->forms[BT_BEFORE], *after = &compare->forms[BT_AFTER];
    bool was_in_tab[] = {bt_is_checked(before->in_tab), bt_is_checked(after->in_tab)};
    swap_property(before->choice, after->choice, "selected");
    swap_property(before->from, after->from, "text");
    swap_property(before->to, after->to, "text");
    bt_set_checked(before->in_tab, was_in_tab[BT_AFTER]);
    bt_set_checked(after->in_tab, was_in_tab[BT_BEFORE]);
}

/* It starts unchecked, since a tab opens with a hitch selected. */
static void offer_selection(GtkDropDown *choice, G_GNUC_UNUSED GParamSpec *property,
                            struct side_form *form)
{
    BT_CLEANUP(bt_compare_side_deinit) struct bt_compare_side side;
    take_from_tab(g_object_get_data(G_OBJECT(choice), "compare"), item_of(form), &side);
    g_autofree char *what = bt_screen_text(side.what);
    g_autofree char *label = g_strdup_printf("Only what its tab has selected: %s", what);
    g_object_set(form->in_tab, "label", label, "active", FALSE, "visible", *what != '\0', NULL);
}

static char *name_of(BtCaptureItem *item)
{
    return bt_screen_text(item->listed.name);
}

static void add_side(struct compare_dialog *compare, GtkWidget *grid, int side)
{
    struct side_form *form = &compare->forms[side];
    bool is_before = side == BT_BEFORE;
    GtkWidget *choice = gtk_drop_down_new(
        g_object_ref(compare->captures.items),
        gtk_cclosure_expression_new(G_TYPE_STRING, NULL, 0, NULL, G_CALLBACK(name_of), NULL, NULL));
    g_object_set(choice, "name", is_before ? "before" : "after", "hexpand", TRUE, "enable-search",
                 TRUE, NULL);
    g_object_set_data(G_OBJECT(choice), "compare", compare);
    *form = (struct side_form){
        GTK_DROP_DOWN(choice),
        bt_entry_new(is_before ? "before-from" : "after-from", "The start"),
        bt_entry_new(is_before ? "before-to" : "after-to", "The end"),
        g_object_new(GTK_TYPE_CHECK_BUTTON, "name", is_before ? "before-in-tab" : "after-in-tab",
                     NULL),
    };
    bt_accessible_name_set(form->to, "To");
    gtk_widget_set_tooltip_text(form->from, "From the capture's start: 1.5s, 250ms");
    GtkWidget *range = bt_row_new(form->from, bt_label_new("to", NULL), form->to, NULL);
    g_object_bind_property(form->in_tab, "active", range, "sensitive", G_BINDING_INVERT_BOOLEAN);
    bt_form_add(grid, is_before ? "_Before" : "_After",
                bt_row_new(choice, bt_button_new("Browse…", G_CALLBACK(browse), choice), NULL));
    bt_form_add(grid, is_before ? "_From" : "F_rom", range);
    gtk_grid_attach_next_to(GTK_GRID(grid), form->in_tab, NULL, GTK_POS_BOTTOM, 2, 1);
    g_signal_connect(choice, "notify::selected-item", G_CALLBACK(offer_selection), form);
    offer_selection(form->choice, NULL, form);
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
    choose(compare, compare->forms[BT_BEFORE].choice, before);
    choose(compare, compare->forms[BT_AFTER].choice, after);
    if (before && before->listed.created > after->listed.created)
        swap(compare);
}

static void deinit(struct bt_dialog *dialog)
{
    struct compare_dialog *compare = (struct compare_dialog *)dialog;
    for (int side = 0; side < BT_SIDES; side++)
        g_signal_handlers_disconnect_by_data(compare->forms[side].choice, &compare->forms[side]);
    bt_local_captures_deinit(&compare->captures);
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
    add_side(compare, form, BT_BEFORE);
    add_side(compare, form, BT_AFTER);
    choose_open_captures(compare);

    GtkBox *contents = GTK_BOX(compare->dialog.contents);
    gtk_box_append(contents,
                   bt_paragraph_new("See what became slower or faster, between two captures or two "
                                    "ranges of one. The lists hold the open captures and this "
                                    "machine's.",
                                    "dim-label"));
    gtk_box_append(contents, form);
    gtk_box_append(GTK_BOX(compare->dialog.extra_buttons),
                   bt_button_new("_Swap", G_CALLBACK(swap), compare));
    gtk_window_set_focus(compare->dialog.window, compare->dialog.accept);
    gtk_window_present(compare->dialog.window);
}
