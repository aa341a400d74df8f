#include "analyzer/gui/export/details_panel.h"

#include "analyzer/gui/listing/capture_item.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/model/selection.h"

enum {
    HOSTS,
    ARGUMENTS,
    FOLDERS,
    CODE,
    VALUES,
    MOST_SHOWN = 2000, /* of each kind, and of the metrics */
};

static const struct {
    enum bt_detail detail;
    const char *label;
    const char *title;
} kinds[BT_DETAIL_KINDS] = {
    [HOSTS] = {BT_DETAIL_HOST, "_Host name", "Host names"},
    [ARGUMENTS] = {BT_DETAIL_ARGUMENTS, "Argument_s", "Arguments"},
    [FOLDERS] = {BT_DETAIL_PATHS, "Pa_ths", "Folders of binaries and sources"},
    [CODE] = {BT_DETAIL_CODE, "Mach_ine code", "Machine code"},
    [VALUES] = {BT_DETAIL_VALUES, "_Values", "Texts among the values of zones"},
};

struct details_survey {
    struct bt_details_panel *panel;
    GPtrArray *items;
    bt_texts found[BT_DETAIL_KINDS];
    bt_texts metrics;
};

static void note(bt_texts *found, const char *text)
{
    if (*text && found->count < MOST_SHOWN && !bt_texts_contain(found, text))
        bt_texts_add(found, text);
}

static void survey_capture(struct details_survey *survey, const struct bt_capture *capture)
{
    const struct bt_info *info = &capture->info;
    note(&survey->found[HOSTS], info->host);

    bt_texts folders = {0};
    bt_capture_details(capture, &folders);
    bt_array_for_each(folder, &folders)
        note(&survey->found[FOLDERS], *folder);
    bt_texts_deinit(&folders);

    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 1; i < info->arguments.count; i++)
        g_string_append_printf(line, "%s%s", i > 1 ? " " : "", info->arguments.items[i]);
    bt_texts commands = {0};
    bt_capture_command_lines(capture, MOST_SHOWN, &commands);
    if (!commands.count || !strstr(commands.items[0], line->str))
        note(&survey->found[ARGUMENTS], line->str);
    bt_array_for_each(command, &commands)
        note(&survey->found[ARGUMENTS], *command);
    bt_texts_deinit(&commands);

    size_t code = bt_capture_code_size(capture);
    g_autofree char *amount =
        g_strdup_printf("%s of the hot functions of %s", bt_show_size(code).text, info->program);
    note(&survey->found[CODE], code ? amount : "");

    bt_texts texts = {0};
    bt_capture_value_texts(capture, MOST_SHOWN, &texts);
    bt_array_for_each(text, &texts)
        note(&survey->found[VALUES], *text);
    bt_texts_deinit(&texts);

    bt_ids metrics = {0};
    bt_metrics_list_choices(capture, &metrics);
    bt_array_for_each(metric, &metrics)
        note(&survey->metrics, bt_metric_name(capture, *metric));
    bt_array_deinit(&metrics);
}

/* The folders that give the most away come first: those in a home, then other absolute ones. */
static int compare_folders(const void *a, const void *b)
{
    const char *first = *(char *const *)a, *second = *(char *const *)b;
    int order = g_str_has_prefix(second, "/home/") - g_str_has_prefix(first, "/home/");
    if (!order)
        order = (*second == '/') - (*first == '/');
    return order ? order : strcmp(first, second);
}

static bool run_survey(void *data, const struct bt_progress *progress, struct bt_error *error)
{
    struct details_survey *survey = data;
    for (guint i = 0; i < survey->items->len; i++) {
        struct bt_open_capture *open =
            bt_capture_item_load(survey->items->pdata[i], progress, error);
        if (!open)
            return false;
        survey_capture(survey, open->capture);
        bt_open_capture_unref(open);
    }
    bt_array_sort(&survey->found[FOLDERS], compare_folders);
    return true;
}

static void show_instead(struct bt_details_panel *panel, const char *text)
{
    for (size_t kind = 0; kind < BT_DETAIL_KINDS; kind++)
        bt_label_show(panel->values[kind], kind ? "" : text);
    g_autofree char *shown = bt_screen_text(text);
    gtk_text_buffer_set_text(panel->everything, shown, -1);
}

static void finish_survey(void *data, const struct bt_error *error)
{
    struct details_survey *survey = data;
    struct bt_details_panel *panel = survey->panel;
    bt_options_panel_offer_metrics(panel->options, &survey->metrics);
    if (error || !survey->items->len) {
        g_autofree char *why = bt_sentence(error ? error->message : "no capture is checked");
        show_instead(panel, why);
        return;
    }
    g_autoptr(GString) everything = g_string_new(NULL);
    for (size_t kind = 0; kind < BT_DETAIL_KINDS; kind++) {
        const bt_texts *found = &survey->found[kind];
        g_autoptr(GString) line = g_string_new(NULL);
        g_string_append_printf(everything, "%s%s:%s\n", kind ? "\n" : "", kinds[kind].title,
                               found->count ? "" : " none");
        bt_array_for_each(text, found) {
            g_autofree char *shown = bt_screen_text(*text);
            g_string_append_printf(everything, "    %s\n", shown);
            g_string_append_printf(line, "%s%s", line->len ? ", " : "", shown);
        }
        if (found->count == MOST_SHOWN)
            g_string_append(everything, "    and more\n");
        bt_label_show(panel->values[kind], found->count ? line->str : "None");
    }
    gtk_text_buffer_set_text(panel->everything, everything->str, -1);
}

static void destroy_survey(void *data)
{
    struct details_survey *survey = data;
    g_ptr_array_unref(survey->items);
    for (size_t kind = 0; kind < BT_DETAIL_KINDS; kind++)
        bt_texts_deinit(&survey->found[kind]);
    bt_texts_deinit(&survey->metrics);
    g_free(survey);
}

void bt_details_panel_survey(struct bt_details_panel *panel, GPtrArray *items)
{
    static const struct bt_gui_job_type type = {
        .work = run_survey, .finish = finish_survey, .destroy = destroy_survey};
    struct details_survey *survey = g_new(struct details_survey, 1);
    *survey = (struct details_survey){.panel = panel, .items = g_ptr_array_ref(items)};
    show_instead(panel, "Reading…");
    bt_gui_job_start(&panel->survey, &type, survey);
}

static void strike_out(GtkWidget *value, GtkWidget *box)
{
    if (bt_is_checked(box))
        gtk_widget_add_css_class(value, "left-out");
    else
        gtk_widget_remove_css_class(value, "left-out");
}

static GtkWidget *create_show_all(struct bt_details_panel *panel)
{
    GtkWidget *text = g_object_new(GTK_TYPE_TEXT_VIEW, "editable", FALSE, "wrap-mode",
                                   GTK_WRAP_WORD_CHAR, "cursor-visible", FALSE, "accepts-tab",
                                   FALSE, "left-margin", 6, "top-margin", 6, NULL);
    panel->everything = gtk_text_view_get_buffer(GTK_TEXT_VIEW(text));
    GtkWidget *scrolled = g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", text, "width-request",
                                       560, "height-request", 280, NULL);
    return g_object_new(GTK_TYPE_MENU_BUTTON, "label", "Sho_w All", "use-underline", TRUE,
                        "popover",
                        g_object_new(GTK_TYPE_POPOVER, "child", scrolled, "has-arrow", FALSE, NULL),
                        "valign", GTK_ALIGN_CENTER, "direction", GTK_ARROW_UP, NULL);
}

void bt_details_panel_init(struct bt_details_panel *panel, struct bt_options_panel *options)
{
    *panel = (struct bt_details_panel){.options = options};
    GtkGrid *grid = g_object_new(GTK_TYPE_GRID, "name", "details", "column-spacing", 12, NULL);
    for (int kind = 0; kind < BT_DETAIL_KINDS; kind++) {
        GtkWidget *box = panel->boxes[kind] = gtk_check_button_new_with_mnemonic(kinds[kind].label);
        GtkWidget *value = panel->values[kind] = bt_label_new("", "dim-label");
        g_object_set(value, "ellipsize", PANGO_ELLIPSIZE_END, "hexpand", TRUE, "max-width-chars",
                     20, NULL);
        g_signal_connect_swapped(box, "toggled", G_CALLBACK(strike_out), value);
        gtk_grid_attach(grid, box, 0, kind, 1, 1);
        gtk_grid_attach(grid, value, 1, kind, 1, 1);
    }
    gtk_grid_attach(grid, create_show_all(panel), 2, 0, 1, BT_DETAIL_KINDS);
    gtk_widget_add_css_class(GTK_WIDGET(grid), "panel");
    panel->widget = bt_column_new(bt_heading_new("Leave Out", NULL), grid, NULL);
    gtk_widget_set_margin_top(panel->widget, 4);
}

void bt_details_panel_deinit(struct bt_details_panel *panel)
{
    bt_gui_job_cancel(&panel->survey);
}

unsigned bt_details_panel_left_out(const struct bt_details_panel *panel)
{
    unsigned details = 0;
    for (size_t kind = 0; kind < BT_DETAIL_KINDS; kind++)
        details |= bt_is_checked(panel->boxes[kind]) ? kinds[kind].detail : 0;
    return details;
}
