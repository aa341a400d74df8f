/* A function's instructions, each with its cost, its jumps and its line of source. */
#include "analyzer/gui/pages/page.h"
#include "analyzer/gui/pages/source_places.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/model/annotate/annotation.h"
#include "common/base/paths.h"

/* These are filled in here, and only lend the table their kinds. */
static const struct bt_report_column address_column = {.title = "Address", .kind = BT_VALUE_ID};
static const struct bt_report_column code_column = {.title = "Instruction", .kind = BT_VALUE_NAME};
static const struct bt_report_column place_column = {.title = "Line", .kind = BT_VALUE_BINARY};

static const struct bt_table_column columns[] = {
    {&bt_self_column, .characters = 16},
    {&bt_total_column, 8, "With Calls"},
    {&address_column, .characters = 8},
    {&code_column, .characters = 46},
    {&place_column, .characters = 13},
    {&bt_name_column, 22, "Source"},
    {0},
};

struct shown_row {
    char address[20];
    char *code; /* with the margin */
    const char *source;
    bool is_same_line; /* as the row before */
};

struct instructions_answer {
    bool has_function;
    struct bt_annotation annotation;
    struct shown_row *rows;
    struct bt_sources sources;
    bool has_lines, has_source, has_calls;
    bt_ids by_cost; /* the rows that have one, the costliest first */
};

struct instructions_widgets {
    GtkWidget *name;
    GtkWidget *summary;
    GtkWidget *next;
    GtkWidget *remarks;
    GtkWidget *hint;
    BtTableView *table;
    size_t rank; /* of the row that was last gone to */
};

/* ---- The answer ---- */

static bool choose_function(const struct bt_question *question, uint32_t *function)
{
    *function = question->place.function;
    if (question->place.has_function)
        return true;
    BT_AUTO_COSTS costs = {0};
    bt_costs_compute(question->profile, BT_BY_FUNCTION, &costs);
    bt_array_for_each(cost, &costs) {
        *function = cost->function;
        if (*cost->binary && !bt_function_is_binary(cost->function))
            break;
    }
    return costs.count;
}

static int compare_rows(gconstpointer first, gconstpointer second, gpointer data)
{
    const struct bt_code_row *rows = data, *a = &rows[*(const uint32_t *)first],
                             *b = &rows[*(const uint32_t *)second];
    return a->self != b->self ? BT_COMPARE(b->self, a->self) : BT_COMPARE(b->total, a->total);
}

static void prepare_row(struct instructions_answer *answer, uint32_t index)
{
    const struct bt_code_row *row = &answer->annotation.rows.items[index];
    struct shown_row *shown = &answer->rows[index];
    BT_AUTO_FREE char *text = row->heading ? bt_copy_text(row->heading) : bt_code_row_text(row);
    shown->code = bt_format("%s %s", row->jumps, text);
    if (!row->heading)
        g_snprintf(shown->address, sizeof shown->address, "%" G_GINT64_MODIFIER "x",
                   row->instruction.address);
    shown->source = bt_sources_line(&answer->sources, row->inner.file, row->inner.line);
    shown->is_same_line = index && bt_source_place_equals(row->inner, row[-1].inner);
    answer->has_lines |= row->inner.line != 0;
    answer->has_source |= *shown->source || row->is_inlined;
    answer->has_calls |= row->total != row->self;
    if (row->total > 0)
        bt_array_push(&answer->by_cost, index);
}

static bool compute(const struct bt_question *question, void *data,
                    G_GNUC_UNUSED const struct bt_progress *progress,
                    G_GNUC_UNUSED struct bt_error *error)
{
    struct instructions_answer *answer = data;
    const struct bt_capture *capture = question->profile->capture;
    uint32_t function;
    answer->has_function = choose_function(question, &function);
    if (!answer->has_function)
        return true;
    bt_annotation_init(&answer->annotation, question->profile, function, NULL);
    uint32_t binary = bt_function_row(capture, function)->binary;
    answer->sources = (struct bt_sources){
        &capture->info, question->source_folders, bt_downloaded_source,
        .build_id = bt_string_at(capture, bt_binary_at(capture, binary)->build_id)};
    answer->rows = bt_allocate(answer->annotation.rows.count, sizeof *answer->rows);
    for (uint32_t i = 0; i < answer->annotation.rows.count; i++)
        prepare_row(answer, i);
    if (answer->by_cost.count)
        g_qsort_with_data(answer->by_cost.items, (gint)answer->by_cost.count, sizeof(uint32_t),
                          compare_rows, answer->annotation.rows.items);
    return true;
}

static void clear(void *data)
{
    struct instructions_answer *answer = data;
    for (size_t i = 0; answer->rows && i < answer->annotation.rows.count; i++)
        free(answer->rows[i].code);
    free(answer->rows);
    bt_array_deinit(&answer->by_cost);
    bt_sources_deinit(&answer->sources);
    bt_annotation_deinit(&answer->annotation);
}

/* ---- The table ---- */

static void fill(void *owner, size_t index, size_t column, struct bt_cell *cell)
{
    const struct instructions_answer *answer = ((const BtPage *)owner)->answer;
    const struct bt_code_row *row = &answer->annotation.rows.items[index];
    const struct shown_row *shown = &answer->rows[index];
    const struct bt_report_column *kind = columns[column].column;
    struct bt_cost cost = {.self = row->self, .total = row->total};
    if (kind == &bt_self_column && row->self != 0)
        bt_cell_read(cell, kind, NULL, &cost, answer->annotation.self);
    else if (kind == &bt_total_column && row->total != row->self)
        bt_cell_read(cell, kind, NULL, &cost, 0);
    else if (kind == &address_column)
        *cell =
            (struct bt_cell){shown->address, .is_dim = true, .is_code = true, .is_at_end = true};
    else if (kind == &code_column)
        *cell = (struct bt_cell){shown->code, .tooltip = row->target, .is_dim = row->heading,
                                 .is_code = true};
    else if (kind == &place_column && row->inner.line)
        *cell = (struct bt_cell){bt_path_name(row->inner.file), row->inner.line,
                                 .tooltip = row->inner.file, .is_dim = true};
    else if (kind == &bt_name_column && !shown->is_same_line)
        *cell =
            (struct bt_cell){shown->source, .note = row->is_inlined ? row->inner.function : NULL,
                             .tooltip = shown->source, .is_code = true};
}

/* Activating a jump goes to its target, and a call to the function that it called. */
static void point_at(void *owner, size_t index, unsigned wanted)
{
    BtPage *page = owner;
    const struct bt_annotation *annotation =
        &((struct instructions_answer *)page->answer)->annotation;
    const struct bt_code_row *row = &annotation->rows.items[index];
    struct bt_place place = {true, annotation->function, row->own.line ? row->own.file : NULL,
                             row->own.line};
    if (wanted == BT_WANTS_INSTRUCTIONS && row->jumps_to)
        bt_table_view_select(((struct instructions_widgets *)page->widgets)->table,
                             row->jumps_to - 1, true);
    else if (wanted == BT_WANTS_INSTRUCTIONS && row->callee)
        bt_scope_point_at(page->scope, bt_place_of_function(row->callee), 0);
    if (!wanted || wanted == BT_WANTS_INSTRUCTIONS)
        return;
    /* The place outlives this answer, so its file must be the capture's own text. */
    const struct bt_capture *capture = page->scope->capture;
    const char *declared = bt_string_at(capture, bt_function_row(capture, place.function)->file);
    place.file = place.file && strcmp(place.file, declared) == 0 ? declared : NULL;
    bt_scope_point_at(page->scope, place, wanted);
}

static void go_to_rank(BtPage *page, size_t rank)
{
    const struct instructions_answer *answer = page->answer;
    struct instructions_widgets *widgets = page->widgets;
    if (!answer || !answer->by_cost.count)
        return;
    widgets->rank = rank % answer->by_cost.count;
    bt_table_view_select(widgets->table, answer->by_cost.items[widgets->rank], true);
}

static void go_to_next(GtkWidget *widget)
{
    struct instructions_widgets *widgets = BT_PAGE(widget)->widgets;
    go_to_rank(BT_PAGE(widget), widgets->rank + 1);
    gtk_widget_grab_focus(GTK_WIDGET(widgets->table));
}

static void add_to_menu(void *owner, G_GNUC_UNUSED size_t row, GMenu *menu, const char *action)
{
    const BtPage *page = owner;
    const struct instructions_answer *answer = page->answer;
    bt_function_menu_add(menu, page->scope, answer->annotation.function, action);
}

static GtkWidget *build(BtPage *page)
{
    static const struct bt_table_type type = {
        "instructions", columns, fill, false, 0, point_at, BT_WANTS_INSTRUCTIONS, add_to_menu,
    };
    struct instructions_widgets *widgets = page->widgets;
    GtkWidget *column = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
    GtkWidget *heading = bt_pack(column, bt_page_heading_new(&widgets->name, &widgets->summary));
    widgets->next = bt_pack(heading, bt_button_new("_Next Hottest", G_CALLBACK(go_to_next), page));
    widgets->table = bt_table_view_new(&type, page);
    bt_pack(column, GTK_WIDGET(widgets->table));
    widgets->hint = bt_pack(column, bt_hint_new(NULL, "No instructions", ""));
    gtk_widget_set_vexpand(widgets->hint, TRUE);
    widgets->remarks = bt_pack(column, bt_label_new(NULL, "dim-label"));
    g_object_set(widgets->remarks, "wrap", TRUE, "margin-start", 8, "margin-end", 8, "margin-top",
                 2, "margin-bottom", 2, NULL);
    return column;
}

static void show_texts(BtPage *page)
{
    const struct instructions_widgets *widgets = page->widgets;
    const struct instructions_answer *answer = page->answer;
    const struct bt_annotation *annotation = &answer->annotation;
    const struct bt_profile *profile = page->question->profile;
    BT_AUTO_FREE char *summary = bt_annotation_summary(annotation, profile);
    bt_label_show(widgets->name, answer->has_function
                                     ? bt_function_name(profile->capture, annotation->function)
                                     : NULL);
    bt_label_show(widgets->summary, annotation->rows.count ? summary : NULL);

    BT_AUTO_BUFFER remarks = {0};
    bt_array_for_each(remark, &annotation->remarks)
        bt_buffer_add_format(&remarks, "%s ", *remark);
    bt_array_for_each(path, &answer->sources.changed)
        bt_buffer_add_format(&remarks, "%s has changed since the capture. ", bt_path_name(*path));
    if (answer->has_lines && !answer->sources.bytes)
        bt_buffer_add_text(&remarks, "For the lines' text, choose a folder in Source.");
    bt_label_show(widgets->remarks, bt_buffer_text(&remarks));
    g_autofree char *why =
        bt_sentence(annotation->problem ? annotation->problem : "choose a function");
    bt_hint_set(widgets->hint, "No instructions", why);
}

static void show(BtPage *page, G_GNUC_UNUSED unsigned changes)
{
    struct instructions_widgets *widgets = page->widgets;
    const struct instructions_answer *answer = page->answer;
    size_t count = answer->annotation.rows.count;
    show_texts(page);
    gtk_widget_set_visible(widgets->hint, !count);
    gtk_widget_set_visible(widgets->next, count > 0);
    gtk_widget_set_visible(GTK_WIDGET(widgets->table), count > 0);
    bt_table_view_show_column(widgets->table, &bt_total_column, answer->has_calls);
    bt_table_view_show_column(widgets->table, &place_column, answer->has_lines);
    bt_table_view_show_column(widgets->table, &bt_name_column, answer->has_source);
    struct bt_table_rows rows = bt_page_rows(page, count);
    rows.filter = NULL;
    bt_table_view_set_rows(widgets->table, rows);
    if (!rows.are_same)
        go_to_rank(page, 0);
}

const struct bt_page_type bt_instructions_page = {
    .title = "Instructions",
    .asks_on = BT_CHANGED_PLACE | BT_CHANGED_SOURCE_FOLDERS,
    .shows_on = BT_CHANGED_UNIT,
    .answer_size = sizeof(struct instructions_answer),
    .widgets_size = sizeof(struct instructions_widgets),
    .build = build,
    .compute = compute,
    .clear = clear,
    .show = show,
};
