#include "analyzer/gui/opening/questions.h"

#include "analyzer/gui/listing/capture_table.h"
#include "analyzer/gui/support/chooser.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "common/base/paths.h"

struct question_dialog {
    struct bt_asker asker;
    GtkWidget *widget;
    GtkWidget *accept;
    GtkWidget *program;   /* an entry */
    GtkWidget *more_runs; /* a label */
    GListModel *choices;
};

static struct question_dialog *question_of(GtkWidget *widget)
{
    return g_object_get_data(G_OBJECT(widget), "question");
}

static struct question_dialog *create_question(struct bt_asker asker, const char *title,
                                               const char *explanation, GCallback accept)
{
    struct question_dialog *question = g_new0(struct question_dialog, 1);
    question->asker = asker;
    question->widget = bt_column_new(bt_paragraph_new(title, "hint-title"),
                                     bt_paragraph_new(explanation, "dim-label"), NULL);
    g_object_set(question->widget, "halign", GTK_ALIGN_CENTER, "valign", GTK_ALIGN_CENTER,
                 "width-request", 680, "spacing", 12, NULL);
    g_object_set_data_full(G_OBJECT(question->widget), "question", question, g_free);
    question->accept = bt_button_new(asker.order->imports ? "_Import" : "_Open", accept, question);
    gtk_widget_add_css_class(question->accept, "suggested-action");
    return question;
}

static GtkWidget *finish_question(struct question_dialog *question)
{
    struct bt_asker *asker = &question->asker;
    GtkWidget *buttons =
        bt_row_new(bt_button_new("Cancel", G_CALLBACK(asker->cancelled), asker->context),
                   question->accept, NULL);
    gtk_widget_set_halign(buttons, GTK_ALIGN_END);
    gtk_widget_add_css_class(buttons, "dialog-buttons");
    gtk_box_append(GTK_BOX(question->widget), buttons);
    return question->widget;
}

/* ---- The program of a gmon.out ---- */

static void accept_program(struct question_dialog *question)
{
    struct bt_file_order *order = question->asker.order;
    g_autofree char *typed = bt_entry_path(question->program);
    if (!*typed)
        return;
    BT_AUTO_FREE char *folder = bt_path_folder(order->path);
    g_autofree char *base = g_canonicalize_filename(folder, NULL);
    g_free(order->binary);
    order->binary = g_canonicalize_filename(typed, base);
    question->asker.answered(question->asker.context);
}

static void on_program_edited(struct question_dialog *question)
{
    gtk_widget_set_sensitive(question->accept,
                             *gtk_editable_get_text(GTK_EDITABLE(question->program)) != '\0');
}

static void on_program_chosen(GtkWidget *widget, char **paths)
{
    bt_entry_set_path(question_of(widget)->program, paths[0]);
}

static void show_more_runs(struct question_dialog *question)
{
    g_autoptr(GString) text = g_string_new(bt_path_name(question->asker.order->path));
    bt_array_for_each(path, &question->asker.order->more_paths)
        g_string_append_printf(text, " + %s", bt_path_name(*path));
    bt_label_show(question->more_runs, text->str);
}

static void on_runs_chosen(GtkWidget *widget, char **paths)
{
    struct question_dialog *question = question_of(widget);
    struct bt_file_order *order = question->asker.order;
    bt_texts_deinit(&order->more_paths);
    for (; *paths; paths++)
        if (!g_str_equal(*paths, order->path))
            bt_texts_add(&order->more_paths, *paths);
    show_more_runs(question);
}

static void browse(struct question_dialog *question, struct bt_chooser chooser)
{
    BT_AUTO_FREE char *folder = bt_path_folder(question->asker.order->path);
    chooser.folder = folder;
    chooser.accept = "_Select";
    bt_choose_path(question->widget, &chooser);
}

static void browse_for_program(struct question_dialog *question)
{
    browse(question,
           (struct bt_chooser){.title = "Select the Program", .chosen = on_program_chosen});
}

static void browse_for_runs(struct question_dialog *question)
{
    browse(question, (struct bt_chooser){.title = "Select the Runs to Add",
                                         .several = true,
                                         .chosen = on_runs_chosen});
}

GtkWidget *bt_binary_question_new(struct bt_asker asker, const bt_texts *suggestions,
                                  const struct bt_error *refusal)
{
    g_autofree char *title =
        g_strdup_printf("Which program wrote %s?", bt_path_name(asker.order->path));
    struct question_dialog *question = create_question(
        asker, title,
        suggestions->count ? "A gmon.out holds only addresses, and its program has the names. "
                             "The likeliest one in the same folder is filled in."
                           : "A gmon.out holds only addresses, and its program has the names. "
                             "No program in the same folder fits it.",
        G_CALLBACK(accept_program));

    question->program = bt_entry_new("binary", "The program, as it was built with -pg");
    gtk_entry_set_activates_default(GTK_ENTRY(question->program), FALSE);
    g_signal_connect_swapped(question->program, "activate", G_CALLBACK(accept_program), question);
    g_signal_connect_swapped(question->program, "changed", G_CALLBACK(on_program_edited), question);
    const char *likeliest = suggestions->count ? suggestions->items[0] : "";
    bt_entry_set_path(question->program, asker.order->binary ? asker.order->binary : likeliest);
    on_program_edited(question);
    question->more_runs = bt_paragraph_new("", NULL);
    gtk_widget_set_hexpand(question->more_runs, TRUE);
    show_more_runs(question);

    GtkWidget *form = bt_form_new();
    bt_form_add(form, "_Program",
                bt_row_new(question->program,
                           bt_button_new("_Browse…", G_CALLBACK(browse_for_program), question),
                           NULL));
    bt_form_add(form, "Runs",
                bt_row_new(question->more_runs,
                           bt_button_new("_Add Runs…", G_CALLBACK(browse_for_runs), question),
                           NULL));
    GtkWidget *notice = bt_notice_new();
    if (asker.order->binary)
        bt_notice_show_error(notice, refusal);
    gtk_box_append(GTK_BOX(question->widget), form);
    gtk_box_append(GTK_BOX(question->widget), notice);
    return finish_question(question);
}

/* ---- The captures of an XML file ---- */

static void accept_choice(struct question_dialog *question)
{
    struct bt_file_order *order = question->asker.order;
    order->chosen.count = 0;
    for (guint i = 0; i < g_list_model_get_n_items(question->choices); i++) {
        g_autoptr(BtCaptureItem) item = g_list_model_get_item(question->choices, i);
        if (item->checked)
            bt_array_push(&order->chosen, i);
    }
    question->asker.answered(question->asker.context);
}

static void on_choice_changed(void *context)
{
    struct question_dialog *question = context;
    g_autoptr(GPtrArray) checked = bt_checked_items(question->choices);
    gtk_widget_set_sensitive(question->accept, checked->len > 0);
}

GtkWidget *bt_choice_question_new(struct bt_asker asker, GPtrArray *choices)
{
    g_autofree char *title =
        g_strdup_printf("%s holds %u captures", bt_path_name(asker.order->path), choices->len);
    struct question_dialog *question =
        create_question(asker, title,
                        asker.order->imports ? "Check those to add to this machine's captures."
                                             : "Check those to open.",
                        G_CALLBACK(accept_choice));

    g_autoptr(GListStore) store = g_list_store_new(BT_TYPE_CAPTURE_ITEM);
    for (guint i = 0; i < choices->len; i++)
        g_object_set(choices->pdata[i], "checked", TRUE, NULL);
    g_list_store_splice(store, 0, 0, choices->pdata, choices->len);
    question->choices = G_LIST_MODEL(store);
    GtkWidget *list = bt_capture_checklist_new(question->choices, on_choice_changed, question);
    gtk_widget_set_size_request(list, -1, 280);
    gtk_box_append(GTK_BOX(question->widget), list);
    return finish_question(question);
}
