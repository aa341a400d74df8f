#include "analyzer/gui/compare/starting.h"

#include "analyzer/gui/actions.h"
#include "analyzer/gui/compare/compare_view.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/views/capture_view.h"
#include "analyzer/model/diff/typical.h"

#include <inttypes.h>

/* That of a tab which shows the side's capture, or 0. */
static int64_t budget_of(const struct bt_workspace *workspace, const struct bt_compare_side *side)
{
    for (int i = 0; i < gtk_notebook_get_n_pages(workspace->tabs); i++) {
        GtkWidget *page = gtk_notebook_get_nth_page(workspace->tabs, i);
        if (bt_tab_item(page) && bt_tab_item(page)->open == side->open)
            return bt_capture_view_budget(BT_CAPTURE_VIEW(page));
    }
    return 0;
}

void bt_compare_open(struct bt_workspace *workspace, const struct bt_compare_side *sides)
{
    const struct bt_compare_side *before = &sides[BT_BEFORE], *after = &sides[BT_AFTER];
    /* No arrow one way, since the tab can swap them. */
    g_autofree char *title =
        after->instances ? g_strdup_printf("typical ↔ %s", after->what)
        : before->open == after->open
            ? g_strdup_printf("%s ↔ %s", *before->what ? before->what : "all",
                              *after->what ? after->what : "all")
            : g_strdup_printf("%s ↔ %s", before->open->name, after->open->name);
    int64_t budget = budget_of(workspace, after);
    budget = budget ? budget : budget_of(workspace, before);
    bt_workspace_add_tab(workspace, bt_compare_view_new(sides, budget), title);
}

/* ---- Two selections. ---- */

static struct bt_compare_side *before_of(const struct bt_workspace *workspace)
{
    return g_object_get_data(G_OBJECT(workspace->tabs), "bt-before");
}

static void destroy_side(gpointer side)
{
    bt_compare_side_deinit(side);
    g_free(side);
}

static void take_side_in_front(struct bt_workspace *workspace, struct bt_compare_side *side)
{
    GtkWidget *page = bt_workspace_current_page(workspace);
    bt_compare_side_init(side, bt_tab_item(page)->open,
                         bt_capture_view_selection(BT_CAPTURE_VIEW(page)));
}

bool bt_compare_has_before(const struct bt_workspace *workspace)
{
    return before_of(workspace) != NULL;
}

void bt_compare_use_as_before(struct bt_workspace *workspace)
{
    struct bt_compare_side *side = g_new(struct bt_compare_side, 1);
    take_side_in_front(workspace, side);
    g_object_set_data_full(G_OBJECT(workspace->tabs), "bt-before", side, destroy_side);
    bt_actions_update(workspace);
    BT_AUTO_FREE char *title = bt_compare_side_title(side);
    bt_notice_show(workspace->notice, BT_NOTICE_SUCCESS,
                   "Before is %s. Now select something else, here or in another tab.", title);
    bt_notice_offer(workspace->notice, "Compare with Before", "win.compare-with-before", NULL);
}

void bt_compare_with_before(struct bt_workspace *workspace)
{
    struct bt_compare_side sides[BT_SIDES] = {*before_of(workspace)};
    take_side_in_front(workspace, &sides[BT_AFTER]);
    if (bt_compare_sides_are_same(sides)) {
        bt_notice_show(workspace->notice, BT_NOTICE_WARNING,
                       "This selection is Before. Select another range or other threads first, or "
                       "go to another capture.");
    } else {
        bt_notice_hide(workspace->notice);
        bt_compare_open(workspace, sides);
    }
    bt_compare_side_deinit(&sides[BT_AFTER]);
}

GtkWidget *bt_compare_menu_new(void)
{
    g_autoptr(GMenu) menu = g_menu_new();
    g_menu_append(menu, "Use as _Before", "win.use-as-before");
    g_menu_append(menu, "Compare _with Before", "win.compare-with-before");
    g_menu_append(menu, "Two _Captures…", "win.compare");
    GtkWidget *button = g_object_new(GTK_TYPE_MENU_BUTTON, "name", "compare", "label", "Compare",
                                     "menu-model", menu, "focus-on-click", FALSE, NULL);
    bt_tooltip_set(button, "Compare this selection with another");
    return button;
}

/* ---- Hitches and a typical frame. ---- */

struct typical_search {
    struct bt_workspace *workspace;
    struct bt_open_capture *open;
    struct bt_hitch_options source; /* its zone is in the capture */
    BT_ARRAY(struct bt_chosen_hitch) hitches;
    struct bt_selection selections[BT_SIDES];
    size_t typical_count;
    struct bt_selection folding;
};

static bool find_typical(void *data, G_GNUC_UNUSED const struct bt_progress *progress,
                         struct bt_error *error)
{
    struct typical_search *search = data;
    return bt_select_typical_and_hitches(search->selections, &search->typical_count,
                                         search->open->capture, &search->source,
                                         search->hitches.items, search->hitches.count, error);
}

static void open_typical(void *data, const struct bt_error *error)
{
    struct typical_search *search = data;
    if (error) {
        bt_notice_show_error(search->workspace->notice, error);
        return;
    }
    const char *noun = bt_hitch_noun(&search->source);
    size_t count = search->hitches.count;
    g_autofree char *typical =
        g_strdup_printf("a typical %s (the mean of %zu)", noun, search->typical_count);
    g_autofree char *chosen =
        count > 1 ? g_strdup_printf("the mean of %zu hitches", count)
                  : g_strdup_printf("%s %" PRIu64, noun, search->hitches.items[0].number);
    struct bt_compare_side sides[BT_SIDES];
    for (size_t side = 0; side < BT_SIDES; side++) {
        bt_compare_side_init(&sides[side], search->open, &search->selections[side]);
        bt_selection_copy_folding(&sides[side].selection, &search->folding);
        sides[side].instances = side == BT_AFTER ? count : search->typical_count;
        bt_replace_text(&sides[side].what, side == BT_AFTER ? chosen : typical);
    }
    bt_compare_open(search->workspace, sides);
    for (size_t side = 0; side < BT_SIDES; side++)
        bt_compare_side_deinit(&sides[side]);
}

static void destroy_search(void *data)
{
    struct typical_search *search = data;
    for (size_t side = 0; side < BT_SIDES; side++)
        bt_selection_deinit(&search->selections[side]);
    bt_selection_deinit(&search->folding);
    bt_array_deinit(&search->hitches);
    bt_open_capture_unref(search->open);
    free(search);
}

static void destroy_slot(gpointer slot)
{
    bt_gui_job_cancel(slot);
    g_free(slot);
}

void bt_compare_with_typical(GtkWidget *widget, struct bt_open_capture *open,
                             const struct bt_hitch_options *source,
                             const struct bt_hitch *const *hitches, size_t count)
{
    static const struct bt_gui_job_type type = {
        .work = find_typical, .finish = open_typical, .destroy = destroy_search};
    if (!count)
        return;
    GtkWidget *page = gtk_widget_get_ancestor(widget, BT_TYPE_CAPTURE_VIEW);
    struct typical_search *search = bt_new(struct typical_search);
    *search = (struct typical_search){bt_tab_workspace(page), bt_open_capture_ref(open),
                                      .source = *source};
    bt_selection_copy_folding(&search->folding, bt_capture_view_selection(BT_CAPTURE_VIEW(page)));
    for (size_t i = 0; i < count; i++)
        bt_array_push(&search->hitches,
                      (struct bt_chosen_hitch){hitches[i]->number, hitches[i]->thread,
                                               bt_hitch_range(hitches[i])});
    struct bt_gui_job **slot = g_new0(struct bt_gui_job *, 1);
    g_object_set_data_full(G_OBJECT(page), "bt-typical-job", slot, destroy_slot);
    bt_gui_job_start(slot, &type, search);
}
