#include "analyzer/gui/support/theme.h"

#include "analyzer/gui/support/preferences.h"

#define PORTAL_SETTINGS "org.freedesktop.portal.Settings"
#define APPEARANCE "org.freedesktop.appearance"

/* The values of the portal's color-scheme. */
enum scheme {
    SCHEME_UNSTATED,
    SCHEME_DARK,
    SCHEME_LIGHT,
};

static struct {
    GtkApplication *application;
    enum scheme chosen;
    enum scheme desktop;
    bool dark;
} theme;

bool bt_theme_is_dark(void)
{
    return theme.dark;
}

static void redraw_all(GtkWidget *widget)
{
    gtk_widget_queue_draw(widget);
    for (GtkWidget *child = gtk_widget_get_first_child(widget); child;
         child = gtk_widget_get_next_sibling(child))
        redraw_all(child);
}

static void mark_window(GtkWidget *window)
{
    if (theme.dark)
        gtk_widget_add_css_class(window, "dark");
    else
        gtk_widget_remove_css_class(window, "dark");
    redraw_all(window);
}

/* A theme can be dark by its name, by a setting or by GTK_THEME. Its text colour tells them all. */
static void notice_colours(void)
{
    g_autoptr(GtkWidget) probe = g_object_ref_sink(gtk_label_new(NULL));
    GdkRGBA text;
    theme.dark = gtk_style_context_lookup_color(gtk_widget_get_style_context(probe),
                                                "theme_fg_color", &text) &&
                 text.red + text.green + text.blue > 1.5F;
    for (GList *link = gtk_application_get_windows(theme.application); link; link = link->next)
        mark_window(link->data);
}

static void apply(void)
{
    GtkSettings *settings = gtk_settings_get_default();
    enum scheme wanted = theme.chosen ? theme.chosen : theme.desktop;
    gtk_settings_reset_property(settings, "gtk-theme-name");
    if (wanted == SCHEME_UNSTATED)
        gtk_settings_reset_property(settings, "gtk-application-prefer-dark-theme");
    else
        g_object_set(settings, "gtk-application-prefer-dark-theme", wanted == SCHEME_DARK, NULL);
    notice_colours();
    /* The desktop's theme may come in one shade only. GTK's own has both. */
    if (theme.chosen && theme.dark != (theme.chosen == SCHEME_DARK))
        g_object_set(settings, "gtk-theme-name", "Default", NULL);
}

static void choose(GSimpleAction *action, GVariant *state, G_GNUC_UNUSED gpointer unused)
{
    const char *name = g_variant_get_string(state, NULL);
    theme.chosen = g_str_equal(name, "dark")    ? SCHEME_DARK
                   : g_str_equal(name, "light") ? SCHEME_LIGHT
                                                : SCHEME_UNSTATED;
    g_simple_action_set_state(action, state);
    apply();
}

static void remember_choice(GAction *action)
{
    g_autoptr(GVariant) state = g_action_get_state(action);
    bt_preference_set("theme", g_variant_get_string(state, NULL));
}

/* The portal's Read wraps its answer in one more variant than its signal does. */
static void follow_desktop(GVariant *value)
{
    if (g_variant_is_of_type(value, G_VARIANT_TYPE_VARIANT)) {
        g_autoptr(GVariant) inner = g_variant_get_variant(value);
        follow_desktop(inner);
    } else if (g_variant_is_of_type(value, G_VARIANT_TYPE_UINT32)) {
        guint32 scheme = g_variant_get_uint32(value);
        theme.desktop = scheme <= SCHEME_LIGHT ? (enum scheme)scheme : SCHEME_UNSTATED;
        apply();
    }
}

static void on_scheme_read(GObject *bus, GAsyncResult *result, G_GNUC_UNUSED gpointer unused)
{
    g_autoptr(GVariant) reply = g_dbus_connection_call_finish(G_DBUS_CONNECTION(bus), result, NULL);
    if (!reply)
        return;
    g_autoptr(GVariant) value = g_variant_get_child_value(reply, 0);
    follow_desktop(value);
}

static void on_setting_changed(G_GNUC_UNUSED GDBusConnection *bus, G_GNUC_UNUSED const char *sender,
                               G_GNUC_UNUSED const char *path, G_GNUC_UNUSED const char *interface,
                               G_GNUC_UNUSED const char *signal, GVariant *arguments,
                               G_GNUC_UNUSED gpointer unused)
{
    if (!g_variant_is_of_type(arguments, G_VARIANT_TYPE("(ssv)")))
        return;
    const char *key = NULL;
    g_autoptr(GVariant) value = NULL;
    g_variant_get(arguments, "(&s&sv)", NULL, &key, &value);
    if (g_str_equal(key, "color-scheme"))
        follow_desktop(value);
}

static void watch_desktop(GDBusConnection *bus)
{
    const char *name = "org.freedesktop.portal.Desktop", *path = "/org/freedesktop/portal/desktop";
    g_dbus_connection_signal_subscribe(bus, name, PORTAL_SETTINGS, "SettingChanged", path,
                                       APPEARANCE, G_DBUS_SIGNAL_FLAGS_NONE, on_setting_changed,
                                       NULL, NULL);
    g_dbus_connection_call(bus, name, path, PORTAL_SETTINGS, "Read",
                           g_variant_new("(ss)", APPEARANCE, "color-scheme"), G_VARIANT_TYPE("(v)"),
                           G_DBUS_CALL_FLAGS_NONE, -1, NULL, on_scheme_read, NULL);
}

static void add_style_sheet(const char *resource)
{
    g_autoptr(GtkCssProvider) sheet = gtk_css_provider_new();
    gtk_css_provider_load_from_resource(sheet, resource);
    gtk_style_context_add_provider_for_display(gdk_display_get_default(), GTK_STYLE_PROVIDER(sheet),
                                               GTK_STYLE_PROVIDER_PRIORITY_APPLICATION);
}

static void on_window_added(G_GNUC_UNUSED GtkApplication *application, GtkWidget *window)
{
    mark_window(window);
}

void bt_theme_init(GtkApplication *application)
{
    theme.application = application;
    add_style_sheet("/org/backtrail/Analyzer/window.css");
    add_style_sheet("/org/backtrail/Analyzer/views.css");
    if (!gdk_display_is_composited(gdk_display_get_default()))
        add_style_sheet("/org/backtrail/Analyzer/uncomposited.css");
    g_signal_connect(application, "window-added", G_CALLBACK(on_window_added), NULL);
    g_signal_connect_after(gtk_settings_get_default(), "notify::gtk-theme-name",
                           G_CALLBACK(notice_colours), NULL);

    g_autoptr(GSimpleAction) action = g_simple_action_new_stateful("theme", G_VARIANT_TYPE_STRING,
                                                                   g_variant_new_string("system"));
    g_signal_connect(action, "change-state", G_CALLBACK(choose), NULL);
    g_action_map_add_action(G_ACTION_MAP(application), G_ACTION(action));
    g_autofree char *remembered = bt_preference_get("theme", "system");
    g_action_change_state(G_ACTION(action),
                          g_variant_new_take_string(g_utf8_make_valid(remembered, -1)));
    g_signal_connect(action, "notify::state", G_CALLBACK(remember_choice), NULL);

    GDBusConnection *bus = g_application_get_dbus_connection(G_APPLICATION(application));
    if (bus)
        watch_desktop(bus);
}
