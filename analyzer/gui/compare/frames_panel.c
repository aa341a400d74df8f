#include "analyzer/gui/compare/frames_panel.h"

#include "analyzer/gui/compare/frame_chart.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/gui/widgets/table_view.h"

#define LEAST_CAUSES_WIDTH 360

struct frames_panel {
    const struct bt_frame_diff *frames;
    const struct bt_diff_summary *summary;
    GtkWidget *headline;
    GtkWidget *chart;
    GtkGrid *figures;
    GtkWidget *causes;
};

/* ---- The causes. ---- */

enum {
    CAUSE,
    BEFORE,
    AFTER,
    CHANGE,
};

static const struct bt_report_column headings[] = {
    [CAUSE] = {.title = "Cause of Hitches", BT_VALUE_NAME},
    [BEFORE] = {.title = "Before", BT_VALUE_COUNT},
    [AFTER] = {.title = "After", BT_VALUE_COUNT},
    [CHANGE] = {.title = "Change", BT_VALUE_FLAG},
};

static const struct bt_table_column columns[] = {
    {&headings[CAUSE], .characters = 12},
    {&headings[CHANGE], .characters = 7},
    {&headings[BEFORE], .characters = 10},
    {&headings[AFTER], .characters = 10},
    {0},
};

static bool is_clear(const struct bt_summary_row *row)
{
    return row->trend == BT_TREND_GREW || row->trend == BT_TREND_SHRANK;
}

static void fill_cause(void *owner, size_t index, size_t place, struct bt_cell *cell)
{
    ptrdiff_t column = columns[place].column - headings;
    const struct bt_summary_row *row =
        &((struct frames_panel *)owner)->summary->causes.items[index];
    if (column == CAUSE)
        *cell = (struct bt_cell){row->title, .tooltip = row->title};
    else if (column != CHANGE)
        *cell = (struct bt_cell){row->figures[column == AFTER].text, .is_at_end = true,
                                 .tooltip = "How many, and the time that they cost"};
    else if (is_clear(row))
        *cell = (struct bt_cell){row->change.text, .swatch = row->trend == BT_TREND_GREW
                                                                 ? BT_COLOUR_WORSE
                                                                 : BT_COLOUR_BETTER};
    else
        *cell = (struct bt_cell){row->change.text, .is_dim = true,
                                 .tooltip = *row->doubt ? "So few could be chance" : NULL};
}

/* ---- The figures. ---- */

static void put(struct frames_panel *panel, int row, int column, const char *text,
                const char *style)
{
    GtkWidget *label = bt_label_new(text, style);
    gtk_label_set_xalign(GTK_LABEL(label), column == BEFORE || column == AFTER);
    if (column > CHANGE)
        gtk_label_set_ellipsize(GTK_LABEL(label), PANGO_ELLIPSIZE_END);
    gtk_grid_attach(panel->figures, label, column, row, 1, 1);
}

static void show_figures(struct frames_panel *panel)
{
    for (GtkWidget *old; (old = gtk_widget_get_first_child(GTK_WIDGET(panel->figures)));)
        gtk_grid_remove(panel->figures, old);
    for (int column = BEFORE; column <= CHANGE; column++)
        put(panel, 0, column, headings[column].title, "dim-label");
    int line = 0;
    bt_array_for_each(row, &panel->summary->figures) {
        put(panel, ++line, 0, row->title, NULL);
        put(panel, line, BEFORE, row->figures[0].text, NULL);
        put(panel, line, AFTER, row->figures[1].text, NULL);
        put(panel, line, CHANGE, row->change.text,
            !is_clear(row)                ? "dim-label"
            : row->trend == BT_TREND_GREW ? "worse"
                                          : "better");
        put(panel, line, CHANGE + 1, row->doubt, "dim-label");
    }
}

void bt_frames_panel_update(GtkWidget *widget)
{
    struct frames_panel *panel = g_object_get_data(G_OBJECT(widget), "panel");
    const struct bt_diff_summary *summary = panel->summary;
    bt_label_show(panel->headline, summary->headline);
    gtk_widget_set_css_classes(
        panel->headline, (const char *[]){"headline", bt_outcome_names[summary->outcome], NULL});
    show_figures(panel);
    bt_table_view_set_rows(BT_TABLE_VIEW(panel->causes),
                           (struct bt_table_rows){.count = summary->causes.count});
    gtk_widget_set_visible(panel->causes, summary->causes.count > 0);
    gtk_widget_queue_draw(panel->chart);
    gtk_widget_set_visible(widget, panel->frames->exists);
}

GtkWidget *bt_frames_panel_new(const struct bt_frame_diff *frames,
                               const struct bt_diff_summary *summary)
{
    static const struct bt_table_type causes = {"causes", columns, .fill = fill_cause};
    struct frames_panel *panel = g_new0(struct frames_panel, 1);
    panel->frames = frames;
    panel->summary = summary;
    GtkWidget *widget = g_object_new(GTK_TYPE_BOX, "orientation", GTK_ORIENTATION_VERTICAL, "name",
                                     "frame-times", "visible", FALSE, "vexpand", FALSE, NULL);
    g_object_set_data_full(G_OBJECT(widget), "panel", panel, g_free);
    panel->headline = bt_pack(widget, bt_paragraph_new(NULL, NULL));
    g_object_set(panel->headline, "name", "headline", "lines", 3, "ellipsize", PANGO_ELLIPSIZE_END,
                 NULL);
    GtkWidget *row = bt_pack(widget, gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 0));
    panel->chart = bt_pack(row, bt_frame_chart_new(frames));
    panel->figures = g_object_new(GTK_TYPE_GRID, "name", "frame-figures", "column-spacing", 12,
                                  "row-spacing", 4, NULL);
    bt_pack(row, GTK_WIDGET(panel->figures));
    panel->causes = bt_pack(row, GTK_WIDGET(bt_table_view_new(&causes, panel)));
    gtk_widget_set_size_request(panel->causes, LEAST_CAUSES_WIDTH, -1);
    return widget;
}
