#include "analyzer/gui/targets/target_bar.h"

#include "analyzer/client/known_targets.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/support/preferences.h"

struct target_bar {
    BtTarget *target;
    enum bt_target_state shown;
    GtkWidget *address;
    GtkWidget *drop_down;
    GtkWidget *choices;
    GtkWidget *spinner;
    GtkWidget *status;
    GtkWidget *notice;
    GtkWidget *pairing;
    GtkWidget *code;
};

static void connect_to_typed(struct target_bar *bar)
{
    g_autofree char *typed = bt_entry_text(bar->address);
    bool is_local = !*typed || g_ascii_strcasecmp(typed, BT_THIS_MACHINE) == 0;
    gtk_editable_set_text(GTK_EDITABLE(bar->code), "");
    bt_target_connect(bar->target, is_local ? NULL : typed, NULL);
}

static void pair(struct target_bar *bar)
{
    g_autofree char *code = bt_entry_text(bar->code);
    if (*code)
        bt_target_connect(bar->target, bar->target->address, code);
    else
        gtk_widget_grab_focus(bar->code);
}

static void add_choice(struct target_bar *bar, const char *address, const char *name)
{
    GtkWidget *row = bt_row_new(bt_label_new(address, NULL), bt_label_new(name, "dim-label"), NULL);
    gtk_widget_set_size_request(row, 320, 28);
    gtk_list_box_append(GTK_LIST_BOX(bar->choices), row);
}

static void fill_choices(G_GNUC_UNUSED GtkMenuButton *button, gpointer context)
{
    struct target_bar *bar = context;
    for (GtkWidget *row; (row = gtk_widget_get_first_child(bar->choices));)
        gtk_list_box_remove(GTK_LIST_BOX(bar->choices), row);
    add_choice(bar, BT_THIS_MACHINE, "");
    bt_known_targets known = {0};
    struct bt_error error;
    if (!bt_known_targets_load(&known, &error))
        bt_notice_show_error(bar->notice, &error);
    bt_array_for_each(target, &known)
        add_choice(bar, target->address, target->name);
    bt_known_targets_deinit(&known);
}

static void on_choice(struct target_bar *bar, GtkListBoxRow *row)
{
    GtkWidget *address = gtk_widget_get_first_child(gtk_list_box_row_get_child(row));
    gtk_editable_set_text(GTK_EDITABLE(bar->address), gtk_label_get_text(GTK_LABEL(address)));
    gtk_menu_button_popdown(GTK_MENU_BUTTON(bar->drop_down));
    connect_to_typed(bar);
}

static gboolean on_address_key(struct target_bar *bar, guint key)
{
    if (key == GDK_KEY_Down)
        gtk_menu_button_popup(GTK_MENU_BUTTON(bar->drop_down));
    return key == GDK_KEY_Down;
}

/* Typing replaces `<This Machine>`, which nobody wants to edit. */
static void on_address_typed(GtkEditable *text, G_GNUC_UNUSED const char *typed,
                             G_GNUC_UNUSED int length, int *position)
{
    if (!g_str_equal(gtk_editable_get_text(text), BT_THIS_MACHINE))
        return;
    gtk_editable_delete_text(text, 0, -1);
    *position = 0;
}

static void show_problem(struct target_bar *bar)
{
    const BtTarget *target = bar->target;
    g_autofree char *loss = bt_target_describe_loss(target);
    bool is_first_meeting = target->problem.code == BT_CLIENT_NOT_PAIRED;
    if (target->state == BT_TARGET_LOST)
        bt_notice_show(bar->notice, BT_NOTICE_WARNING, "%s", loss);
    else if (target->state == BT_TARGET_FAILED ||
             (target->state == BT_TARGET_NEEDS_CODE && !is_first_meeting))
        bt_notice_show_error(bar->notice, &target->problem);
    else
        bt_notice_hide(bar->notice);
}

static void follow_target(GtkWidget *widget)
{
    static const char *const statuses[] = {
        [BT_TARGET_IDLE] = "Not connected",   [BT_TARGET_CONNECTING] = "Connecting…",
        [BT_TARGET_CONNECTED] = "Connected",  [BT_TARGET_NEEDS_CODE] = "Not paired",
        [BT_TARGET_FAILED] = "Not connected", [BT_TARGET_LOST] = "Reconnecting…",
    };
    struct target_bar *bar = g_object_get_data(G_OBJECT(widget), "bar");
    const BtTarget *target = bar->target;
    if (target->state == bar->shown && target->state != BT_TARGET_CONNECTING)
        return;
    bar->shown = target->state;

    if (target->state == BT_TARGET_CONNECTING ||
        !*gtk_editable_get_text(GTK_EDITABLE(bar->address))) {
        g_autofree char *name = bt_screen_text(bt_target_name(target));
        gtk_editable_set_text(GTK_EDITABLE(bar->address), name);
    }
    if (target->state == BT_TARGET_CONNECTED)
        bt_preference_set("target", target->address ? target->address : "");
    bool is_viewer = target->state == BT_TARGET_CONNECTED && !target->may_control;
    bt_label_show(bar->status, is_viewer ? "Connected as a viewer" : statuses[target->state]);
    gtk_spinner_set_spinning(GTK_SPINNER(bar->spinner), target->state == BT_TARGET_CONNECTING ||
                                                            target->state == BT_TARGET_LOST);
    show_problem(bar);
    gtk_widget_set_visible(bar->pairing, target->state == BT_TARGET_NEEDS_CODE);
    if (target->state == BT_TARGET_NEEDS_CODE)
        gtk_widget_grab_focus(bar->code);
}

static GtkWidget *create_address(struct target_bar *bar)
{
    bar->address = bt_entry_new("target", "An IP address or a host name");
    gtk_entry_set_activates_default(GTK_ENTRY(bar->address), FALSE);
    g_signal_connect_swapped(bar->address, "activate", G_CALLBACK(connect_to_typed), bar);
    GtkEventController *keys = gtk_event_controller_key_new();
    g_signal_connect_swapped(keys, "key-pressed", G_CALLBACK(on_address_key), bar);
    gtk_widget_add_controller(bar->address, keys);
    g_signal_connect(gtk_editable_get_delegate(GTK_EDITABLE(bar->address)), "insert-text",
                     G_CALLBACK(on_address_typed), NULL);

    bar->choices = g_object_new(GTK_TYPE_LIST_BOX, "selection-mode", GTK_SELECTION_NONE, NULL);
    g_signal_connect_swapped(bar->choices, "row-activated", G_CALLBACK(on_choice), bar);
    GtkWidget *scrolled = g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", bar->choices,
                                       "hscrollbar-policy", GTK_POLICY_NEVER, "max-content-height",
                                       320, "propagate-natural-height", TRUE, NULL);
    GtkWidget *popover = g_object_new(GTK_TYPE_POPOVER, "child", scrolled, "has-arrow", FALSE,
                                      "halign", GTK_ALIGN_END, NULL);
    bar->drop_down = g_object_new(GTK_TYPE_MENU_BUTTON, "name", "known-targets", "popover", popover,
                                  "tooltip-text", "Targets used before", NULL);
    bt_accessible_name_set(bar->drop_down, "Targets used before");
    gtk_menu_button_set_create_popup_func(GTK_MENU_BUTTON(bar->drop_down), fill_choices, bar, NULL);

    GtkWidget *linked = bt_row_new(bar->address, bar->drop_down, NULL);
    gtk_box_set_spacing(GTK_BOX(linked), 0);
    gtk_widget_add_css_class(linked, "linked");
    return linked;
}

static GtkWidget *create_pairing(struct target_bar *bar)
{
    bar->code = bt_entry_new("pairing-code", NULL);
    gtk_entry_set_activates_default(GTK_ENTRY(bar->code), FALSE);
    gtk_widget_add_css_class(bar->code, "monospace");
    g_signal_connect_swapped(bar->code, "activate", G_CALLBACK(pair), bar);
    GtkWidget *form = bt_form_new();
    bt_form_add(form, "Pairing _Code",
                bt_row_new(bar->code, bt_button_new("_Pair", G_CALLBACK(pair), bar), NULL));
    GtkWidget *panel = bt_column_new(
        bt_paragraph_new(
            "This target does not know this machine yet. Run “backtrail invite” there, "
            "and type the code that it prints. To launch programs and delete captures "
            "from here too, run “backtrail invite --allow-control”.",
            NULL),
        form, NULL);
    gtk_widget_add_css_class(panel, "panel");
    gtk_widget_set_visible(panel, FALSE);
    return panel;
}

GtkWidget *bt_target_bar_new(BtTarget *target)
{
    struct target_bar *bar = g_new0(struct target_bar, 1);
    bar->target = target;
    GtkWidget *address = create_address(bar);
    bar->spinner = gtk_spinner_new();
    bar->status = bt_label_new("Not connected", "dim-label");
    g_object_set(bar->status, "name", "connection", "width-chars", 21, NULL);
    bar->notice = bt_notice_new();
    bar->pairing = create_pairing(bar);

    GtkWidget *line = bt_row_new(bt_heading_new("_Target", address), address,
                                 bt_button_new("Co_nnect", G_CALLBACK(connect_to_typed), bar),
                                 bar->spinner, bar->status, NULL);
    GtkWidget *widget = bt_column_new(line, bar->notice, bar->pairing, NULL);
    g_object_set_data_full(G_OBJECT(widget), "bar", bar, g_free);
    g_signal_connect_object(target, "changed", G_CALLBACK(follow_target), widget,
                            G_CONNECT_SWAPPED);
    follow_target(widget);
    return widget;
}
