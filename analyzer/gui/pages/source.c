/* A source file with the cost of each line. Without the file, the lines that have a cost. */
#include "analyzer/gui/pages/page.h"
#include "analyzer/gui/pages/source_file.h"
#include "analyzer/gui/support/chooser.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/widgets/controls.h"
#include "common/base/paths.h"

enum {
    DEEP,
    SHALLOW,
    LINE,
    TEXT,
};

struct line {
    uint32_t number;
    uint32_t function;
    double self;
    double total;
};

struct answer {
    const char *path; /* as the capture has it; NULL when no line is known */
    uint32_t function;
    uint32_t first_shown; /* a line's number */
    BT_ARRAY(struct line) lines;
    struct bt_source_file file;
    bool was_read;
    bool is_too_short;
    struct bt_error error;
};

struct widgets {
    GtkWidget *name;
    GtkWidget *path;
    GtkWidget *notice;
    GtkWidget *hint;
    BtTableView *table;
};

static void fill(void *owner, size_t row, size_t column, struct bt_cell *cell)
{
    const BtPage *page = owner;
    const struct answer *answer = page->answer;
    const struct line *line = &answer->lines.items[row];
    double whole = page->question->profile->total;
    /* Functions that were inlined into each other on one line would each count it. */
    double weight = column == DEEP ? MIN(line->total, whole) : line->self;
    if (column == LINE) {
        bt_cell_set_figure(cell, BT_FIGURE_NUMBER, line->number, true);
        cell->is_dim = true;
    } else if (column == TEXT && line->number <= answer->file.lines.count) {
        cell->text = answer->file.lines.items[line->number - 1];
        cell->is_code = true;
    } else if (column == TEXT) {
        cell->text = bt_function_name(page->scope->capture, line->function);
        cell->is_dim = true;
    } else if (weight != 0) {
        bt_cell_set_weight(cell, weight, whole);
    }
}

/* The line to begin at: in the place, the one that cost most by itself, or else with callees. */
static const struct bt_cost *find_first_line(const bt_costs *costs, struct bt_place place)
{
    const struct bt_cost *best = NULL;
    bt_array_for_each(cost, costs) {
        bool is_in_place = place.file ? !strcmp(cost->file, place.file)
                                      : !place.has_function || cost->function == place.function;
        if (!is_in_place || !*cost->file || !cost->line)
            continue;
        if (cost->line == place.line)
            return cost;
        if (!best || (best->self == 0 && cost->total > best->total))
            best = cost;
    }
    return best;
}

static int compare_lines(const void *a, const void *b)
{
    return BT_COMPARE(((const struct line *)a)->number, ((const struct line *)b)->number);
}

static void add_lines(struct answer *answer, const bt_costs *costs)
{
    for (uint32_t number = 1; number <= answer->file.lines.count; number++)
        bt_array_push(&answer->lines, (struct line){.number = number});
    bt_array_for_each(cost, costs) {
        if (!cost->line || strcmp(cost->file, answer->path) != 0)
            continue;
        if (cost->line > answer->file.lines.count) {
            answer->is_too_short = answer->was_read;
            bt_array_push(&answer->lines,
                          (struct line){cost->line, cost->function, cost->self, cost->total});
            continue;
        }
        answer->lines.items[cost->line - 1].self += cost->self;
        answer->lines.items[cost->line - 1].total += cost->total;
    }
    bt_array_sort(&answer->lines, compare_lines);
}

static bool compute(const struct bt_question *question, void *data,
                    G_GNUC_UNUSED const struct bt_progress *progress,
                    G_GNUC_UNUSED struct bt_error *error)
{
    struct answer *answer = data;
    BT_AUTO_COSTS costs = {0};
    bt_costs_compute(question->profile, BT_BY_LINE, &costs);
    const struct bt_cost *first = find_first_line(&costs, question->place);
    answer->function = first ? first->function : question->place.function;
    if (!first)
        return true;
    answer->path = first->file;
    answer->first_shown = first->line;
    answer->was_read =
        bt_source_file_read(&answer->file, first->file, question->source_folders, &answer->error);
    add_lines(answer, &costs);
    return true;
}

static void clear(void *data)
{
    struct answer *answer = data;
    bt_array_deinit(&answer->lines);
    bt_source_file_deinit(&answer->file);
}

static void on_folder_chosen(GtkWidget *page, char **paths)
{
    bt_source_folders_add(paths[0]);
    bt_scope_announce(BT_PAGE(page)->scope, BT_CHANGED_SOURCE_FOLDERS);
}

static void choose_folder(GtkWidget *page)
{
    static const struct bt_chooser chooser = {
        .title = "Where Are the Sources?",
        .action = GTK_FILE_CHOOSER_ACTION_SELECT_FOLDER,
        .accept = "_Select",
        .chosen = on_folder_chosen,
    };
    bt_choose_path(page, &chooser);
}

static GtkWidget *build(BtPage *page)
{
    static const struct bt_table_column columns[] = {
        [DEEP] = {"Deep Time", 16, BT_OF_FIGURES},
        [SHALLOW] = {"Shallow Time", 16, BT_OF_FIGURES},
        [LINE] = {"Line", 5, BT_OF_FIGURES},
        [TEXT] = {"Source", 40, BT_OF_LONG_TEXT},
        {0},
    };
    static const struct bt_table_type type = {.name = "source", .columns = columns, .fill = fill};
    struct widgets *widgets = page->widgets;
    GtkWidget *column = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
    GtkWidget *heading = bt_pack(column, bt_page_heading_new(&widgets->name, &widgets->path));
    bt_pack(heading, bt_button_new("Choose Source Folder…", G_CALLBACK(choose_folder), page));
    widgets->notice = bt_pack(column, bt_notice_new());
    widgets->table = bt_table_view_new(&type, page);
    bt_pack(column, GTK_WIDGET(widgets->table));
    widgets->hint = bt_pack(column, bt_hint_new(NULL, "No source lines", ""));
    gtk_widget_set_vexpand(widgets->hint, TRUE);
    return column;
}

static void state_doubts(BtPage *page)
{
    const struct answer *answer = page->answer;
    GtkWidget *notice = ((struct widgets *)page->widgets)->notice;
    const struct bt_info *info = &page->scope->capture->info;
    /* Only where it was built does a file's date say anything: a copy is as new as the copying. */
    bool is_newer = answer->path && answer->was_read && !strcmp(answer->file.path, answer->path) &&
                    info->created && answer->file.modified > info->created;
    if (answer->path && !answer->was_read && answer->error.code == ENOENT)
        bt_notice_show(notice, BT_NOTICE_WARNING,
                       "Where are the sources? %s is not at that path on this machine. Choose the "
                       "folder that holds the project.",
                       bt_path_name(answer->path));
    else if (answer->path && !answer->was_read)
        bt_notice_show_error(notice, &answer->error);
    else if (is_newer || answer->is_too_short)
        bt_notice_show(
            notice, BT_NOTICE_WARNING,
            "The file has changed since the capture, so costs may be on the wrong lines.");
    else
        bt_notice_hide(notice);
}

static void show(BtPage *page, G_GNUC_UNUSED unsigned changes)
{
    struct widgets *widgets = page->widgets;
    const struct answer *answer = page->answer;
    bool has_function = answer->path || page->question->place.has_function;
    bt_label_show(widgets->name,
                  has_function ? bt_function_name(page->scope->capture, answer->function) : NULL);
    bt_label_show(widgets->path, answer->was_read ? answer->file.path : answer->path);
    state_doubts(page);
    gtk_widget_set_visible(widgets->hint, !answer->path);
    gtk_widget_set_visible(GTK_WIDGET(widgets->table), answer->path != NULL);
    bt_hint_set(widgets->hint, "No source lines",
                has_function ? "This function costs nothing in the selection, or it was built "
                               "without -g. Choose another in Functions."
                             : "Nothing in the selection has debug information. Build with -g.");

    bt_table_view_set_title(widgets->table, DEEP, bt_page_deep_title(page));
    bt_table_view_set_title(widgets->table, SHALLOW, bt_page_shallow_title(page));
    struct bt_table_rows rows = bt_page_rows(page, answer->lines.count);
    rows.filter = NULL;
    bt_table_view_set_rows(widgets->table, rows);
    if (rows.are_same)
        return;
    size_t row = 0;
    while (row < answer->lines.count && answer->lines.items[row].number != answer->first_shown)
        row++;
    bt_table_view_select(widgets->table, row, true);
}

const struct bt_page_type bt_source_page = {
    .title = "Source",
    .asks_on = BT_CHANGED_PLACE | BT_CHANGED_SOURCE_FOLDERS,
    .shows_on = BT_CHANGED_UNIT,
    .answer_size = sizeof(struct answer),
    .widgets_size = sizeof(struct widgets),
    .build = build,
    .compute = compute,
    .clear = clear,
    .show = show,
};
