/* A source file with the cost of each line. Without the file, the lines that have a cost. */
#include "analyzer/gui/dialogs/source_dialog.h"
#include "analyzer/gui/pages/page.h"
#include "analyzer/gui/pages/source_places.h"
#include "analyzer/gui/support/chooser.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/widgets/controls.h"
#include "common/base/paths.h"

static const struct bt_table_column columns[] = {
    {&bt_total_column, .characters = 16},
    {&bt_self_column, .characters = 16},
    {&bt_line_column, .characters = 5},
    {&bt_name_column, 40, "Source"},
    {0},
};

struct source_answer {
    const char *path;     /* as the capture has it; NULL when no line is known */
    const char *build_id; /* of its function's binary */
    uint32_t function;
    uint32_t first_shown; /* a line's number */
    bt_costs costs;       /* of the file's lines, in order */
    size_t within_file;   /* how many of those it has */
    struct bt_source_file file;
    bool was_read;
    struct bt_error error;
};

struct source_widgets {
    GtkWidget *name;
    GtkWidget *path;
    GtkWidget *download;
    GtkWidget *notice;
    GtkWidget *hint;
    BtTableView *table;
};

static int compare_with_line(const void *line, const void *cost)
{
    return BT_COMPARE(*(const uint32_t *)line, ((const struct bt_cost *)cost)->line);
}

/* The rows are the file's lines, and then the costs that lie beyond them. */
static struct bt_cost line_at(const struct source_answer *answer, size_t row)
{
    if (row >= answer->file.lines.count)
        return answer->costs.items[answer->within_file + row - answer->file.lines.count];
    uint32_t line = (uint32_t)row + 1;
    const struct bt_cost *found =
        bsearch(&line, answer->costs.items, answer->within_file, sizeof *found, compare_with_line);
    struct bt_cost cost = found ? *found : (struct bt_cost){.line = line};
    cost.name = answer->file.lines.items[row];
    return cost;
}

static void fill(void *owner, size_t row, size_t column, struct bt_cell *cell)
{
    const BtPage *page = owner;
    const struct source_answer *answer = page->answer;
    const struct bt_report_column *shown = columns[column].column;
    struct bt_cost line = line_at(answer, row);
    bool is_code = row < answer->file.lines.count;
    if (shown == &bt_name_column)
        *cell = (struct bt_cell){.text = line.name, .is_code = is_code, .is_dim = !is_code};
    else if (shown == &bt_line_column || shown->read(NULL, &line).number != 0)
        bt_cell_read(cell, shown, NULL, &line, page->question->profile->total);
    cell->is_dim |= shown == &bt_line_column;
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

static bool compute(const struct bt_question *question, void *data,
                    G_GNUC_UNUSED const struct bt_progress *progress,
                    G_GNUC_UNUSED struct bt_error *error)
{
    struct source_answer *answer = data;
    bt_costs_compute(question->profile, BT_BY_LINE, &answer->costs);
    const struct bt_cost *first = find_first_line(&answer->costs, question->place);
    answer->function = first ? first->function : question->place.function;
    if (!first)
        return true;
    answer->path = first->file;
    answer->first_shown = first->line;
    const struct bt_capture *capture = question->profile->capture;
    uint32_t binary = bt_function_row(capture, first->function)->binary;
    answer->build_id = bt_string_at(capture, bt_binary_at(capture, binary)->build_id);
    BT_AUTO_FREE char *downloaded = bt_downloaded_source(answer->build_id, first->file);
    answer->was_read = bt_source_file_read(&answer->file, downloaded ? downloaded : first->file,
                                           question->source_folders, &answer->error);
    bt_costs_keep_file(&answer->costs, answer->path);
    bt_array_for_each(cost, &answer->costs)
        answer->within_file += cost->line <= answer->file.lines.count;
    return true;
}

static void clear(void *data)
{
    struct source_answer *answer = data;
    bt_costs_deinit(&answer->costs);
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

static void download(GtkWidget *widget)
{
    const BtPage *page = BT_PAGE(widget);
    const struct source_answer *answer = page->answer;
    if (answer && answer->path)
        bt_source_dialog_show(GTK_WINDOW(gtk_widget_get_root(widget)), page->scope,
                              answer->build_id, answer->path);
}

static GtkWidget *build(BtPage *page)
{
    static const struct bt_table_type type = {.name = "source", .columns = columns, .fill = fill};
    struct source_widgets *widgets = page->widgets;
    GtkWidget *column = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
    GtkWidget *heading = bt_pack(column, bt_page_heading_new(&widgets->name, &widgets->path));
    widgets->download =
        bt_pack(heading, bt_button_new("Download Source", G_CALLBACK(download), page));
    bt_tooltip_set(widgets->download, "Asks the debuginfod servers for this file");
    bt_pack(heading, bt_button_new("Choose Source Folder…", G_CALLBACK(choose_folder), page));
    widgets->notice = bt_pack(column, bt_notice_new());
    widgets->table = bt_table_view_new(&type, page);
    bt_pack(column, GTK_WIDGET(widgets->table));
    widgets->hint = bt_pack(column, bt_hint_new(NULL, "No source lines", ""));
    gtk_widget_set_vexpand(widgets->hint, TRUE);
    return column;
}

static bool has_changed(const BtPage *page)
{
    const struct source_answer *answer = page->answer;
    const struct bt_info *info = &page->scope->capture->info;
    return answer->was_read && (bt_source_file_is_newer(&answer->file, answer->path, info) ||
                                answer->within_file < answer->costs.count);
}

static void state_doubts(BtPage *page)
{
    const struct source_answer *answer = page->answer;
    GtkWidget *notice = ((struct source_widgets *)page->widgets)->notice;
    if (answer->path && !answer->was_read && answer->error.code == ENOENT)
        bt_notice_show(notice, BT_NOTICE_WARNING,
                       "Where are the sources? %s is not at that path on this machine. Choose the "
                       "folder that holds the project.",
                       bt_path_name(answer->path));
    else if (answer->path && !answer->was_read)
        bt_notice_show_error(notice, &answer->error);
    else if (has_changed(page))
        bt_notice_show(
            notice, BT_NOTICE_WARNING,
            "The file has changed since the capture, so costs may be on the wrong lines.");
    else
        bt_notice_hide(notice);
}

static void show(BtPage *page, G_GNUC_UNUSED unsigned changes)
{
    struct source_widgets *widgets = page->widgets;
    const struct source_answer *answer = page->answer;
    bool has_function = answer->path || page->question->place.has_function;
    bt_label_show(widgets->name,
                  has_function ? bt_function_name(page->scope->capture, answer->function) : NULL);
    bt_label_show(widgets->path, answer->was_read ? answer->file.path : answer->path);
    state_doubts(page);
    gtk_widget_set_visible(widgets->download, answer->path && *answer->build_id &&
                                                  (!answer->was_read || has_changed(page)));
    gtk_widget_set_visible(widgets->hint, !answer->path);
    gtk_widget_set_visible(GTK_WIDGET(widgets->table), answer->path != NULL);
    bt_hint_set(widgets->hint, "No source lines",
                bt_function_is_binary(answer->function)
                    ? "This binary is collapsed. Expand it, and choose one of its functions."
                : has_function ? "This function costs nothing in the selection, or it was built "
                                 "without -g. Choose another in Functions."
                               : "Nothing in the selection has debug information. Build with -g.");

    size_t count = answer->file.lines.count + answer->costs.count - answer->within_file;
    struct bt_table_rows rows = bt_page_rows(page, count);
    rows.filter = NULL;
    bt_table_view_set_rows(widgets->table, rows);
    if (rows.are_same)
        return;
    size_t row = 0;
    while (row < count && line_at(answer, row).line != answer->first_shown)
        row++;
    bt_table_view_select(widgets->table, row, true);
}

const struct bt_page_type bt_source_page = {
    .title = "Source",
    .asks_on = BT_CHANGED_PLACE | BT_CHANGED_SOURCE_FOLDERS,
    .shows_on = BT_CHANGED_UNIT,
    .answer_size = sizeof(struct source_answer),
    .widgets_size = sizeof(struct source_widgets),
    .build = build,
    .compute = compute,
    .clear = clear,
    .show = show,
};
