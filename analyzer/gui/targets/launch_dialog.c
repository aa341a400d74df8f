#include "analyzer/gui/targets/launch_dialog.h"

#include "analyzer/gui/support/chooser.h"
#include "analyzer/gui/support/dialog.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/support/preferences.h"
#include "analyzer/gui/targets/request.h"
#include "common/base/settings.h"
#include "common/base/text.h"
#include "common/base/units.h"

static const struct {
    const char *label;
    int64_t rate;
} rates[] = {
    {"Lo_w (100 Hz)", BT_RATE_LOW},
    {"_Normal (1 kHz)", BT_RATE_NORMAL},
    {"_High (10 kHz)", BT_RATE_HIGH},
};

struct launch_dialog {
    struct bt_dialog dialog;
    GtkWidget *parent_notice;
    BtTarget *target;
    struct bt_settings settings; /* for what the form leaves open */
    GtkWidget *command;
    GtkWidget *folder;
    GtkWidget *environment;
    GtkWidget *rates[G_N_ELEMENTS(rates)];
    GtkWidget *window;
    GtkWidget *events; /* a grid of check buttons, each named after its event */
    GtkWidget *other_events;
    GtkWidget *slow_frame;
    GtkWidget *busy_loop;
    GtkWidget *timed_functions;
    GtkWidget *frame_functions;
    GtkWidget *gpu;
    GtkWidget *itt;
    GtkWidget *save_on_exit;
};

struct launch_order {
    bt_texts arguments;
    bt_texts environment;
    char *folder;
    struct bt_recording_options options;
};

struct launch_request {
    struct bt_request request;
    struct launch_order order;
    struct bt_started started;
};

static void deinit_order(struct launch_order *order)
{
    bt_texts_deinit(&order->arguments);
    bt_texts_deinit(&order->environment);
    g_free(order->folder);
    bt_recording_options_deinit(&order->options);
}

/* ---- Remembering, by the widgets' names and for each target ---- */

static void visit_fields(struct launch_dialog *launch, GtkWidget *widget,
                         void (*visit)(GtkWidget *field, const char *key))
{
    if (GTK_IS_ENTRY(widget) || GTK_IS_CHECK_BUTTON(widget)) {
        const char *address = launch->target->address;
        g_autofree char *where = g_uri_escape_string(address ? address : "here", ":", FALSE);
        g_autofree char *key = g_strdup_printf("launch-%s-%s", where, gtk_widget_get_name(widget));
        visit(widget, key);
        return;
    }
    for (GtkWidget *child = gtk_widget_get_first_child(widget); child;
         child = gtk_widget_get_next_sibling(child))
        visit_fields(launch, child, visit);
}

static void remember_field(GtkWidget *field, const char *key)
{
    bt_preference_set(key, GTK_IS_ENTRY(field)    ? gtk_editable_get_text(GTK_EDITABLE(field))
                           : bt_is_checked(field) ? "on"
                                                  : "off");
}

static void recall_field(GtkWidget *field, const char *key)
{
    g_autofree char *value = bt_preference_get(key, "");
    if (*value && GTK_IS_ENTRY(field))
        bt_entry_set_path(field, value);
    else if (*value)
        bt_set_checked(field, g_str_equal(value, "on"));
}

/* Chosen from their menus since the last launch. */
static bt_texts functions_to_time;

void bt_launch_dialog_time_next(const char *function)
{
    bt_texts_add_once(&functions_to_time, function);
}

static void add_functions_to_time(GtkWidget *field)
{
    bt_array_for_each(function, &functions_to_time) {
        g_autofree char *before = bt_entry_text(field);
        g_auto(GStrv) words = NULL;
        if (g_shell_parse_argv(before, NULL, &words, NULL) &&
            g_strv_contains((const char *const *)words, *function))
            continue;
        BT_AUTO_FREE char *word = bt_text_shell_word(*function);
        g_autofree char *text = g_strconcat(before, *before ? " " : "", word, NULL);
        bt_entry_set_path(field, text);
    }
}

/* ---- Reading the form. A field that is wrong gets the focus. ---- */

static bool refuse(GtkWidget *field, const char *title, struct bt_error *error)
{
    gtk_widget_grab_focus(field);
    return bt_fail_within(error, "%s", title);
}

static bool read_words(GtkWidget *field, const char *title, bt_texts *words, struct bt_error *error)
{
    g_autofree char *text = bt_entry_text(field);
    g_auto(GStrv) parsed = NULL;
    if (*text && !g_shell_parse_argv(text, NULL, &parsed, NULL)) {
        bt_error_set(error, "a quotation mark is not closed, or a backslash ends the line");
        return refuse(field, title, error);
    }
    for (char **word = parsed; word && *word; word++)
        bt_texts_add(words, *word);
    return true;
}

static bool read_duration(GtkWidget *field, const char *title, int64_t *duration,
                          struct bt_error *error)
{
    g_autofree char *text = bt_entry_text(field);
    return !*text || bt_parse_duration(text, duration, error) || refuse(field, title, error);
}

/* An empty field leaves those of the settings. */
static bool read_functions(GtkWidget *field, const char *title, bt_texts *functions,
                           struct bt_error *error)
{
    g_autofree char *text = bt_entry_text(field);
    if (*text)
        bt_texts_deinit(functions);
    return read_words(field, title, functions, error);
}

static bool read_form(struct launch_dialog *launch, struct launch_order *order,
                      struct bt_error *error)
{
    struct bt_recording_options *options = &order->options;
    if (!read_words(launch->command, "Command", &order->arguments, error) ||
        !read_words(launch->environment, "Environment", &order->environment, error) ||
        !read_duration(launch->window, "Window", &options->window, error) ||
        !read_duration(launch->slow_frame, "Slow Frame", &options->trigger_frame, error) ||
        !read_duration(launch->busy_loop, "Busy Loop", &options->trigger_busy, error) ||
        !read_functions(launch->timed_functions, "Time", &options->timed_functions, error) ||
        !read_functions(launch->frame_functions, "Frame At", &options->frame_functions, error))
        return false;
    if (!order->arguments.count) {
        bt_error_set(error, "type the program to launch, and its arguments");
        return refuse(launch->command, "Command", error);
    }
    bt_array_for_each(setting, &order->environment) {
        if (**setting != '=' && strchr(*setting, '='))
            continue;
        bt_error_set(error, "“%s” is not of the form NAME=VALUE", *setting);
        return refuse(launch->environment, "Environment", error);
    }
    order->folder =
        launch->target->address ? bt_entry_text(launch->folder) : bt_entry_path(launch->folder);
    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++)
        if (bt_is_checked(launch->rates[i]))
            options->rate = rates[i].rate;
    bt_texts_deinit(&options->events);
    for (GtkWidget *event = gtk_widget_get_first_child(launch->events); event;
         event = gtk_widget_get_next_sibling(event))
        if (bt_is_checked(event))
            bt_texts_add(&options->events, gtk_widget_get_name(event));
    const char *others = gtk_editable_get_text(GTK_EDITABLE(launch->other_events));
    if (*others && !bt_recording_options_set(options, "event", others, error))
        return false;
    options->gpu = bt_is_checked(launch->gpu);
    options->itt = bt_is_checked(launch->itt);
    options->save_on_exit = bt_is_checked(launch->save_on_exit);
    return bt_recording_options_check(options, error);
}

/* ---- Launching ---- */

static bool perform(struct bt_request *request, G_GNUC_UNUSED const struct bt_progress *progress,
                    struct bt_error *error)
{
    struct launch_request *launch = (struct launch_request *)request;
    struct launch_order *order = &launch->order;
    return bt_client_launch(request->client,
                            &(struct bt_launch_order){
                                .arguments = &order->arguments,
                                .folder = *order->folder ? order->folder : NULL,
                                .environment = &order->environment,
                                .options = &order->options,
                            },
                            &launch->started, error);
}

static void finish(struct bt_request *request, const struct bt_error *error)
{
    struct launch_dialog *launch = request->owner;
    if (error) {
        bt_notice_show_error(launch->dialog.notice, error);
        return;
    }
    const struct bt_started *started = &((struct launch_request *)request)->started;
    bt_notice_hide(launch->parent_notice);
    if (started->notes.count)
        bt_notice_show_outcome(launch->parent_notice, &started->notes, "Launched %s.",
                               started->recording.program);
    visit_fields(launch, launch->dialog.contents, remember_field);
    bt_texts_deinit(&functions_to_time);
    bt_dialog_close(&launch->dialog);
}

static void deinit_launch(struct bt_request *request)
{
    struct launch_request *launch = (struct launch_request *)request;
    deinit_order(&launch->order);
    bt_started_deinit(&launch->started);
}

static void accept(struct bt_dialog *dialog)
{
    static const struct bt_request_type type = {sizeof(struct launch_request), perform, finish,
                                                deinit_launch};
    struct launch_dialog *launch = (struct launch_dialog *)dialog;
    struct launch_order order = {0};
    bt_recording_options_copy(&order.options, &launch->settings.recording);
    struct bt_error error;
    if (!read_form(launch, &order, &error)) {
        bt_notice_show_error(dialog->notice, &error);
        deinit_order(&order);
        return;
    }
    struct launch_request *request = bt_request_create(launch->target, &type, launch);
    request->order = order;
    bt_dialog_start_job(dialog, &bt_request_job, request, "Launching");
}

/* ---- Building ---- */

static void on_program_chosen(GtkWidget *command, char **paths)
{
    g_autofree char *quoted =
        strpbrk(paths[0], " \t\n'\"\\#") ? g_shell_quote(paths[0]) : g_strdup(paths[0]);
    bt_entry_set_path(command, quoted);
}

static void browse(GtkWidget *command)
{
    bt_choose_path(command, &(struct bt_chooser){.title = "Select the Program",
                                                 .accept = "_Select",
                                                 .chosen = on_program_chosen});
}

static void add_program_fields(struct launch_dialog *launch, GtkWidget *form)
{
    launch->command = bt_entry_new("command", "The program and its arguments, as on the target");
    GtkWidget *command_row = bt_row_new(launch->command, NULL);
    if (!launch->target->address)
        gtk_box_append(GTK_BOX(command_row),
                       bt_button_new("_Browse…", G_CALLBACK(browse), launch->command));
    bt_form_add(form, "Co_mmand", command_row);
    bt_form_add(form, "_Folder", launch->folder = bt_entry_new("folder", "The home folder"));
    bt_form_add(form, "_Environment",
                launch->environment = bt_entry_new("environment", "NAME=VALUE …"));
}

static GtkWidget *create_check(const char *label, const char *name, bool checked)
{
    return g_object_new(GTK_TYPE_CHECK_BUTTON, "label", label, "use-underline", TRUE, "name", name,
                        "active", checked, NULL);
}

static GtkWidget *explained(GtkWidget *entry, const char *explanation)
{
    g_object_set(entry, "hexpand", FALSE, "width-chars", 8, "max-width-chars", 8, NULL);
    return bt_row_new(entry, bt_label_new(explanation, "dim-label"), NULL);
}

static GtkWidget *create_trigger(const char *name, int64_t usual)
{
    return bt_entry_new(name, usual ? bt_show_duration((double)usual).text : "Off");
}

static void add_timing_fields(struct launch_dialog *launch, GtkWidget *form)
{
    const struct bt_recording_options *usual = &launch->settings.recording;
    launch->timed_functions =
        bt_entry_new("time", "Functions whose calls become zones: decode libz.so:inflate* …");
    bt_form_add(form, "_Time", launch->timed_functions);
    launch->frame_functions = bt_entry_new("frame-at", "A function whose return ends a frame");
    bt_form_add(form, "Frame _At", launch->frame_functions);
    launch->gpu = create_check("Time the _GPU's work", "gpu", usual->gpu);
    launch->itt = create_check("Take ITT tas_ks", "itt", usual->itt);
    bt_form_add(form, "", bt_row_new(launch->gpu, launch->itt, NULL));
}

static void add_tracing_fields(struct launch_dialog *launch, GtkWidget *form)
{
    const struct bt_recording_options *usual = &launch->settings.recording;
    bt_form_add_heading(form, "Tracing Options");
    GtkWidget *rate_row = bt_row_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++) {
        g_autofree char *name = g_strdup_printf("rate-%" G_GINT64_FORMAT, rates[i].rate);
        launch->rates[i] = create_check(rates[i].label, name, false);
        if (i)
            g_object_set(launch->rates[i], "group", launch->rates[0], NULL);
        bt_set_checked(launch->rates[i], rates[i].rate == usual->rate);
        gtk_box_append(GTK_BOX(rate_row), launch->rates[i]);
    }
    bt_form_add(form, "Rate", rate_row);

    launch->window = bt_entry_new("window", bt_show_duration((double)usual->window).text);
    bt_form_add(form, "W_indow", explained(launch->window, "How far back a capture reaches"));
    launch->slow_frame = create_trigger("slow-frame", usual->trigger_frame);
    bt_form_add(form, "_Slow Frame",
                explained(launch->slow_frame, "Capture when a frame takes longer, such as 33ms"));
    launch->busy_loop = create_trigger("busy-loop", usual->trigger_busy);
    bt_form_add(form, "B_usy Loop",
                explained(launch->busy_loop, "Capture when an event loop is kept from its wait"));
    add_timing_fields(launch, form);

    launch->events = g_object_new(GTK_TYPE_GRID, "column-spacing", 8, NULL);
    for (int i = 0; bt_event_names[i]; i++) {
        const char *name = bt_event_names[i];
        gtk_grid_attach(GTK_GRID(launch->events),
                        create_check(name, name, bt_texts_contain(&usual->events, name)), i % 3,
                        i / 3, 1, 1);
    }
    bt_form_add(form, "Events", launch->events);
    BT_AUTO_BUFFER others = {0};
    bt_array_for_each(name, &usual->events) {
        if (!g_strv_contains(bt_event_names, *name))
            bt_buffer_add_format(&others, "%s%s", others.count ? "," : "", *name);
    }
    launch->other_events =
        g_object_new(GTK_TYPE_ENTRY, "name", "other-events", "text", bt_buffer_text(&others),
                     "placeholder-text", "as perf names them: LLC-loads,r01c4", NULL);
    bt_form_add(form, "Other Events", launch->other_events);
    launch->save_on_exit =
        create_check("Capture when the program e_xits", "save-on-exit", usual->save_on_exit);
    bt_form_add(form, "", launch->save_on_exit);
}

static void deinit_dialog(struct bt_dialog *dialog)
{
    bt_settings_deinit(&((struct launch_dialog *)dialog)->settings);
}

void bt_launch_dialog_show(GtkWindow *parent, GtkWidget *notice, BtTarget *target)
{
    static const struct bt_dialog_type type = {
        .title = "Launch a Program",
        .size = sizeof(struct launch_dialog),
        .width = 660,
        .accept_label = "_Launch",
        .accept = accept,
        .deinit = deinit_dialog,
    };
    struct launch_dialog *launch = bt_dialog_create(parent, &type);
    launch->parent_notice = notice;
    launch->target = target;
    struct bt_error error;
    if (!bt_settings_init(&launch->settings, &error))
        bt_notice_show_error(launch->dialog.notice, &error);
    GtkWidget *form = bt_form_new();
    bt_form_add(form, "Target", bt_label_new(bt_target_name(target), NULL));
    add_program_fields(launch, form);
    add_tracing_fields(launch, form);
    gtk_box_append(GTK_BOX(launch->dialog.contents), form);
    visit_fields(launch, form, recall_field);
    add_functions_to_time(launch->timed_functions);
    gtk_window_present(launch->dialog.window);
}
