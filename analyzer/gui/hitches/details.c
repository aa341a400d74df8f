/* Below the list: the explanation of what is chosen. Its height is fixed, so that no row moves from
 * under the pointer. */
#include "analyzer/gui/hitches/state.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/gui/widgets/pen.h"

#define LINES 9

/* `(typical 16 ms)` is not bold, and goes to the next line as a whole. */
static void show_title(GtkWidget *label, const char *title)
{
    bt_label_show(label, title);
    const char *text = gtk_label_get_text(GTK_LABEL(label)), *aside = strrchr(text, '(');
    g_autoptr(PangoAttrList) attributes = pango_attr_list_new();
    PangoAttribute *looks[] = {pango_attr_weight_new(PANGO_WEIGHT_NORMAL),
                               pango_attr_foreground_alpha_new(G_MAXUINT16 / 3 * 2),
                               pango_attr_allow_breaks_new(FALSE)};
    for (size_t i = 0; i < G_N_ELEMENTS(looks); i++) {
        looks[i]->start_index = (guint)(aside ? (size_t)(aside - text) : strlen(text));
        pango_attr_list_insert(attributes, looks[i]);
    }
    gtk_label_set_attributes(GTK_LABEL(label), attributes);
}

static char *title_of_several(const BtHitchesPanel *panel)
{
    double duration = 0, cost = 0;
    bt_array_for_each(hitch, &panel->chosen) {
        duration += (double)(*hitch)->duration;
        cost += (double)bt_hitch_cost(*hitch);
    }
    return bt_format("%s hitches took %s (+%s)", bt_show_count(panel->chosen.count).text,
                     bt_show_duration(duration).text, bt_show_duration(cost).text);
}

static void explain_several(BtHitchesPanel *panel)
{
    BT_AUTO_FREE char *title = title_of_several(panel);
    BT_AUTO_FREE char *sentence = bt_hitch_sentence(panel->shown);
    BT_AUTO_FREE char *words = bt_format("Of these, %s", sentence);
    show_title(panel->title, title);
    bt_label_show(panel->words, words);
    bt_label_show(panel->aside, "The views add up all of them.");
}

static void explain_one(BtHitchesPanel *panel)
{
    const struct bt_hitch *hitch = panel->shown;
    BT_AUTO_FREE char *title = bt_copy_text(hitch->explanation.title);
    if (!panel->source.zone)
        title[0] = g_ascii_toupper(title[0]);
    g_autofree char *words = g_strconcat(hitch->explanation.words, hitch->explanation.quote, NULL);
    g_autoptr(GString) aside = g_string_new(NULL);
    if (panel->reason)
        g_string_printf(aside, "%s Esc selects the whole capture.", panel->reason);
    else if (hitch->episode)
        g_string_printf(aside, "One episode: %s.",
                        panel->list.hitches.episodes.items[hitch->episode - 1].title);
    show_title(panel->title, title);
    bt_label_show(panel->words, words);
    bt_label_show(panel->aside, aside->str);
}

void bt_hitch_details_update(BtHitchesPanel *panel)
{
    if (panel->chosen.count > 1) {
        explain_several(panel);
    } else if (panel->shown) {
        explain_one(panel);
    } else {
        bt_label_show(panel->aside, "Choose a hitch to see its code, or a cause to add up all its "
                                    "hitches. Ctrl and Shift choose several.");
    }
    gtk_widget_set_visible(panel->details, panel->list.sorted.count > 0);
    gtk_widget_set_visible(panel->title, panel->shown != NULL);
    gtk_widget_set_visible(panel->words, panel->shown != NULL);
    gtk_widget_set_sensitive(panel->less_typical, panel->chosen.count < 2);
    gtk_widget_action_set_enabled(GTK_WIDGET(panel), "hitches.menu", panel->shown != NULL);
}

GtkWidget *bt_hitch_details_new(BtHitchesPanel *panel)
{
    GtkWidget *text = g_object_new(GTK_TYPE_BOX, "orientation", GTK_ORIENTATION_VERTICAL, "spacing",
                                   3, "name", "hitch-details", NULL);
    panel->title = bt_pack(text, bt_paragraph_new(NULL, "hitch-title"));
    panel->words = bt_pack(text, bt_paragraph_new(NULL, NULL));
    gtk_widget_set_name(panel->words, "hitch-words");
    panel->aside = bt_pack(text, bt_paragraph_new(NULL, "dim-label"));
    panel->details =
        g_object_new(GTK_TYPE_BOX, "orientation", GTK_ORIENTATION_VERTICAL, "visible", FALSE, NULL);
    GtkWidget *bar = bt_pack(panel->details, bt_bar_new());
    gtk_widget_add_css_class(bar, "above-details");
    panel->less_typical =
        bt_pack(bar, g_object_new(GTK_TYPE_CHECK_BUTTON, "name", "hitch-less-typical", "label",
                                  "Minus t_ypical", "use-underline", TRUE, "focus-on-click", FALSE,
                                  "hexpand", TRUE, NULL));
    bt_tooltip_set(panel->less_typical, "Show one hitch as its difference from a typical one");
    g_signal_connect_swapped(panel->less_typical, "toggled", G_CALLBACK(bt_hitches_panel_visit),
                             panel);
    GtkWidget *more = bt_pack(bar, bt_icon_button_new("view-more-symbolic", "hitch-menu",
                                                      "Copy, Export or Compare (Shift+F10)"));
    gtk_actionable_set_action_name(GTK_ACTIONABLE(more), "hitches.menu");
    bt_pack(panel->details,
            g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", text, "hscrollbar-policy",
                         GTK_POLICY_NEVER, "min-content-height",
                         LINES * bt_pen_row_height(GTK_WIDGET(panel)), NULL));
    return panel->details;
}
