#include "analyzer/gui/views/folding_choice.h"

#include "analyzer/gui/scope/function_menu.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/widgets/controls.h"

/* Unless more are collapsed. Any other is collapsed from the menu of one of its functions.
 */
#define MOST_BINARIES_OFFERED 10
#define LONGEST_LABEL 44

struct folding_choice {
    BtScope *scope;
    GtkWidget *label;
    GtkWidget *undo;
    GSimpleActionGroup *actions;
};

struct offer {
    uint32_t binary;
    bool is_collapsed;
    size_t frames;
};

static void destroy_choice(gpointer data)
{
    struct folding_choice *choice = data;
    g_object_unref(choice->actions);
    g_object_unref(choice->scope);
    free(choice);
}

static void toggle_binary(BtScope *scope, G_GNUC_UNUSED GVariant *unused, GObject *action)
{
    uint32_t binary = GPOINTER_TO_UINT(g_object_get_data(action, "binary"));
    bt_scope_collapse(scope, binary, !bt_folding_collapses(&scope->folding, binary));
}

static void toggle_inlined(BtScope *scope)
{
    bt_scope_hide_inlined(scope, !scope->folding.hides_inlined);
}

static GObject *add_check(struct folding_choice *choice, GMenu *menu, const char *label,
                          const char *name, bool is_checked, GCallback toggle)
{
    g_autoptr(GSimpleAction) action =
        g_simple_action_new_stateful(name, NULL, g_variant_new_boolean(is_checked));
    g_signal_connect_object(action, "activate", toggle, choice->scope, G_CONNECT_SWAPPED);
    g_action_map_add_action(G_ACTION_MAP(choice->actions), G_ACTION(action));
    g_autofree char *detailed = g_strconcat("stacks.", name, NULL);
    g_menu_append(menu, label, detailed);
    return G_OBJECT(action);
}

static int compare_offers(const void *first, const void *second)
{
    const struct offer *a = first, *b = second;
    int order = BT_COMPARE(b->is_collapsed, a->is_collapsed);
    order = order ? order : BT_COMPARE(b->frames, a->frames);
    return order ? order : BT_COMPARE(a->binary, b->binary);
}

/* The collapsed ones, and then those that put most frames into the selection's stacks. */
static void add_binaries(struct folding_choice *choice, GMenu *menu)
{
    const BtScope *scope = choice->scope;
    if (!scope->profile || !bt_capture_can_collapse(scope->capture))
        return;
    uint32_t count = bt_row_count(scope->capture, BT_TABLE_BINARIES);
    BT_AUTO_FREE struct offer *offers = bt_allocate(count, sizeof *offers);
    for (uint32_t binary = 0; binary < count; binary++)
        offers[binary] = (struct offer){binary, bt_folding_collapses(&scope->folding, binary), 0};
    bt_array_for_each(path, &scope->profile->profile.paths)
        offers[bt_function_binary_id(scope->capture, path->function)].frames++;
    qsort(offers + 1, count - 1, sizeof *offers, compare_offers);
    for (uint32_t i = 1; i < count; i++) {
        struct offer offer = offers[i];
        if (!offer.is_collapsed && (i > MOST_BINARIES_OFFERED || !offer.frames))
            break;
        g_autofree char *label = bt_binary_menu_label(scope, "Collapse", offer.binary);
        g_autofree char *name = g_strdup_printf("collapse-%u", offer.binary);
        GObject *action =
            add_check(choice, menu, label, name, offer.is_collapsed, G_CALLBACK(toggle_binary));
        g_object_set_data(action, "binary", GUINT_TO_POINTER(offer.binary));
    }
}

static void create_menu(GtkMenuButton *button, gpointer data)
{
    struct folding_choice *choice = data;
    g_autoptr(GMenu) menu = g_menu_new();
    g_autoptr(GMenu) binaries = g_menu_new();
    g_autoptr(GMenu) last = g_menu_new();
    add_check(choice, menu, "Hide _Inlined Frames", "hide-inlined",
              choice->scope->folding.hides_inlined, G_CALLBACK(toggle_inlined));
    add_binaries(choice, binaries);
    g_menu_append_section(menu, NULL, G_MENU_MODEL(binaries));
    g_menu_append(last, "Show _Whole Stacks", "stacks.unfold");
    g_menu_append_section(menu, NULL, G_MENU_MODEL(last));
    gtk_menu_button_set_menu_model(button, G_MENU_MODEL(menu));
    gtk_popover_set_has_arrow(gtk_menu_button_get_popover(button), FALSE);
}

static void on_scope_changed(GtkWidget *button, unsigned changes)
{
    struct folding_choice *choice = g_object_get_data(G_OBJECT(button), "choice");
    BtScope *scope = choice->scope;
    uint32_t binary = bt_function_binary_id(scope->capture, scope->place.function);
    if (changes & BT_WANTS_COLLAPSING && binary)
        bt_scope_collapse(scope, binary, !bt_folding_collapses(&scope->folding, binary));
    if (!(changes & BT_CHANGED_FOLDING))
        return;
    BT_AUTO_FREE char *words = bt_folding_describe(&scope->folding);
    /* The bar has no room for both in full. */
    const char *brief = scope->folding.collapsed ? "collapsed, no inlined" : "no inlined";
    bt_label_show(choice->label, scope->folding.hides_inlined ? brief : *words ? words : "whole");
    bt_tooltip_set(button,
                   *words ? words : "Hide inlined frames, or collapse a library to one frame");
    gtk_widget_set_visible(choice->undo, *words != '\0');
    (*words ? gtk_widget_add_css_class : gtk_widget_remove_css_class)(button, "in-force");
}

void bt_folding_choice_add(GtkWidget *bar, BtScope *scope)
{
    struct folding_choice *choice = bt_new(struct folding_choice);
    *choice = (struct folding_choice){g_object_ref(scope), bt_label_new(NULL, NULL),
                                      .actions = g_simple_action_group_new()};
    g_object_set(choice->label, "ellipsize", PANGO_ELLIPSIZE_MIDDLE, "max-width-chars",
                 LONGEST_LABEL, NULL);
    GtkWidget *button = g_object_new(GTK_TYPE_MENU_BUTTON, "name", "stacks", "child", choice->label,
                                     "always-show-arrow", TRUE, "focus-on-click", FALSE, NULL);
    g_object_set_data_full(G_OBJECT(button), "choice", choice, destroy_choice);
    gtk_menu_button_set_create_popup_func(GTK_MENU_BUTTON(button), create_menu, choice, NULL);

    g_autoptr(GSimpleAction) unfold = g_simple_action_new("unfold", NULL);
    g_signal_connect_object(unfold, "activate", G_CALLBACK(bt_scope_unfold), scope,
                            G_CONNECT_SWAPPED);
    g_action_map_add_action(G_ACTION_MAP(choice->actions), G_ACTION(unfold));
    gtk_widget_insert_action_group(button, "stacks", G_ACTION_GROUP(choice->actions));

    bt_pack_labelled(bar, "Stac_ks", button);
    choice->undo = bt_pack(
        bar, bt_icon_button_new("edit-clear-symbolic", "whole-stacks", "Show Whole Stacks"));
    g_signal_connect_swapped(choice->undo, "clicked", G_CALLBACK(bt_scope_unfold), scope);
    bt_scope_watch(scope, G_CALLBACK(on_scope_changed), button);
    on_scope_changed(button, BT_CHANGED_FOLDING);
}
