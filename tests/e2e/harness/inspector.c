/* Loaded into the analyzer as a GIO module, so that tests can read what is on the screen.
 *
 * It answers each connection to $BACKTRAIL_INSPECTOR_SOCKET with the tree of mapped widgets as
 * JSON. It answers from the UI thread, and only when that has nothing else to do. It cannot act:
 * tests do that with the real pointer and keyboard.
 *
 * With $BACKTRAIL_INSPECTOR_TIMES it also says when each widget was mapped, and when the X server
 * had the first picture with it. So a benchmark need not ask, and disturb, while it measures.
 */
#include "analyzer/gui/widgets/pen.h"
#include "common/base/text.h"

#include <gdk/x11/gdkx.h>
#include <gio/gunixsocketaddress.h>
#include <gtk/gtk.h>

#define TIMES_KEY "inspector-times"

/* In microseconds of CLOCK_MONOTONIC. */
struct widget_times {
    gint64 mapped, painted;
};

static GList *unpainted;

static gboolean note_mapped(G_GNUC_UNUSED GSignalInvocationHint *hint, G_GNUC_UNUSED guint count,
                            const GValue *arguments, G_GNUC_UNUSED gpointer unused)
{
    GObject *widget = g_value_dup_object(arguments);
    struct widget_times times = {.mapped = g_get_monotonic_time()};
    g_object_set_data_full(widget, TIMES_KEY, g_memdup2(&times, sizeof times), g_free);
    unpainted = g_list_prepend(unpainted, widget);
    return TRUE;
}

static gboolean note_painted(G_GNUC_UNUSED GSignalInvocationHint *hint, G_GNUC_UNUSED guint count,
                             const GValue *arguments, G_GNUC_UNUSED gpointer unused)
{
    if (unpainted)
        gdk_display_sync(gdk_display_get_default());
    gint64 now = g_get_monotonic_time();
    for (GList *link = unpainted, *next; link; link = next) {
        next = link->next;
        GdkFrameClock *clock = gtk_widget_get_frame_clock(link->data);
        if (clock && clock != g_value_get_object(arguments))
            continue;
        ((struct widget_times *)g_object_get_data(link->data, TIMES_KEY))->painted = now;
        g_object_unref(link->data);
        unpainted = g_list_delete_link(unpainted, link);
    }
    return TRUE;
}

static void hook(GType type, const char *signal, GSignalEmissionHook function)
{
    g_type_class_ref(type);
    g_signal_add_emission_hook(g_signal_lookup(signal, type), 0, function, NULL, NULL);
}

static void add_text(bt_buffer *json, const char *key, const char *text)
{
    if (!text || !*text)
        return;
    bt_buffer_add_format(json, "\"%s\":", key);
    bt_text_add_json(json, text);
    bt_buffer_add_text(json, ",");
}

static void add_flag(bt_buffer *json, const char *key, bool value)
{
    if (value)
        bt_buffer_add_format(json, "\"%s\":true,", key);
}

static void add_accessible(bt_buffer *json, const char *key, GtkWidget *widget,
                           GtkAccessibleProperty property)
{
    if (!gtk_test_accessible_has_property(GTK_ACCESSIBLE(widget), property))
        return;
    /* GTK has no getter, but a check that fails gives the actual value. */
    g_autofree char *value =
        gtk_test_accessible_check_property(GTK_ACCESSIBLE(widget), property, "");
    add_text(json, key, value);
}

static char *shown_text(GtkWidget *widget)
{
    if (GTK_IS_LABEL(widget))
        return g_strdup(gtk_label_get_text(GTK_LABEL(widget)));

    if (GTK_IS_TEXT(widget))
        return g_strdup(gtk_editable_get_text(GTK_EDITABLE(widget)));
    char *text = NULL;
    if (GTK_IS_TEXT_VIEW(widget))
        g_object_get(gtk_text_view_get_buffer(GTK_TEXT_VIEW(widget)), "text", &text, NULL);
    else if (!GTK_IS_EDITABLE(widget) && !GTK_IS_ACTIONABLE(widget) &&
             !GTK_IS_PROGRESS_BAR(widget) &&
             g_object_class_find_property(G_OBJECT_GET_CLASS(widget), "text"))
        g_object_get(widget, "text", &text, NULL);
    return text;
}

/* What no ancestor clips of a part of the widget, or of all for NULL, in the screen's pixels. */
static void add_area(bt_buffer *json, GtkWidget *widget, const graphene_rect_t *part)
{
    GtkNative *native = gtk_widget_get_native(widget);
    graphene_rect_t area, clip;
    if (!gtk_widget_compute_bounds(widget, GTK_WIDGET(native), &area))
        return;
    if (part)
        graphene_rect_offset_r(part, area.origin.x, area.origin.y, &area);
    for (GtkWidget *outer = widget; outer != GTK_WIDGET(native);
         outer = gtk_widget_get_parent(outer))
        if (gtk_widget_get_overflow(outer) == GTK_OVERFLOW_HIDDEN &&
            gtk_widget_compute_bounds(outer, GTK_WIDGET(native), &clip))
            graphene_rect_intersection(&area, &clip, &area);

    static struct {
        GtkNative *native;
        int x, y;
    } origin;
    GdkSurface *surface = gtk_native_get_surface(native);
    if (origin.native != native || GTK_IS_NATIVE(widget)) {
        Display *display = gdk_x11_display_get_xdisplay(gdk_surface_get_display(surface));
        Window child;
        XTranslateCoordinates(display, gdk_x11_surface_get_xid(surface), DefaultRootWindow(display),
                              0, 0, &origin.x, &origin.y, &child);
        origin.native = native;
    }
    double x, y, scale = gdk_surface_get_scale_factor(surface);
    gtk_native_get_surface_transform(native, &x, &y);
    bt_buffer_add_format(json, "\"x\":%d,\"y\":%d,\"width\":%d,\"height\":%d,",
                         origin.x + (int)((x + area.origin.x) * scale),
                         origin.y + (int)((y + area.origin.y) * scale),
                         (int)(area.size.width * scale), (int)(area.size.height * scale));
}

static void add_drawn_texts(bt_buffer *json, GtkWidget *widget)
{
    const GArray *texts = g_object_get_data(G_OBJECT(widget), BT_DRAWN_TEXTS);
    if (!texts)
        return;
    bt_buffer_add_text(json, "\"drawn\":[");
    for (guint i = 0; i < texts->len; i++) {
        const struct bt_drawn_text *drawn = &g_array_index(texts, struct bt_drawn_text, i);
        bt_buffer_add_text(json, i ? ",{" : "{");
        add_text(json, "text", drawn->text);
        add_flag(json, "ellipsized", drawn->is_cut);
        add_area(json, widget, &drawn->area);
        bt_buffer_add_text(json, "\"children\":[]}");
    }
    bt_buffer_add_text(json, "],");
}

static void add_widget(bt_buffer *json, GtkWidget *widget)
{
    g_autofree char *text = shown_text(widget);
    g_auto(GStrv) class_list = gtk_widget_get_css_classes(widget);
    g_autofree char *classes = g_strjoinv(" ", class_list);
    GtkStateFlags state = gtk_widget_get_state_flags(widget);

    bt_buffer_add_text(json, "{");
    add_text(json, "type", G_OBJECT_TYPE_NAME(widget));
    add_text(json, "node", gtk_widget_get_css_name(widget));
    add_text(json, "name", gtk_widget_get_name(widget));
    add_text(json, "classes", classes);
    add_text(json, "text", text);
    add_text(json, "tooltip", gtk_widget_get_tooltip_text(widget));
    add_accessible(json, "label", widget, GTK_ACCESSIBLE_PROPERTY_LABEL);
    add_accessible(json, "description", widget, GTK_ACCESSIBLE_PROPERTY_DESCRIPTION);
    if (GTK_IS_WINDOW(widget)) {
        add_text(json, "title", gtk_window_get_title(GTK_WINDOW(widget)));
        add_flag(json, "active", gtk_window_is_active(GTK_WINDOW(widget)));
    }
    if (GTK_IS_PROGRESS_BAR(widget))
        bt_buffer_add_format(json, "\"percent\":%d,",
                             (int)(100 * gtk_progress_bar_get_fraction(GTK_PROGRESS_BAR(widget))));
    add_flag(json, "disabled", state & GTK_STATE_FLAG_INSENSITIVE);
    add_flag(json, "checked", state & GTK_STATE_FLAG_CHECKED);
    add_flag(json, "selected", state & GTK_STATE_FLAG_SELECTED);
    add_flag(json, "focused", state & GTK_STATE_FLAG_FOCUS_WITHIN);
    add_flag(json, "drop_active", state & GTK_STATE_FLAG_DROP_ACTIVE);
    add_flag(json, "ellipsized",
             GTK_IS_LABEL(widget) &&
                 pango_layout_is_ellipsized(gtk_label_get_layout(GTK_LABEL(widget))));
    const struct widget_times *times = g_object_get_data(G_OBJECT(widget), TIMES_KEY);
    if (times)
        bt_buffer_add_format(json, "\"mapped_us\":%lld,\"painted_us\":%lld,",
                             (long long)times->mapped, (long long)times->painted);
    add_area(json, widget, NULL);
    add_drawn_texts(json, widget);

    bt_buffer_add_text(json, "\"children\":[");
    const char *separator = "";
    for (GtkWidget *child = gtk_widget_get_first_child(widget); child;
         child = gtk_widget_get_next_sibling(child)) {
        if (!gtk_widget_get_mapped(child))
            continue;
        bt_buffer_add_text(json, separator);
        add_widget(json, child);
        separator = ",";
    }
    bt_buffer_add_text(json, "]}");
}

static gboolean answer(gpointer connection)
{
    BT_AUTO_BUFFER json = {0};
    bt_buffer_add_text(&json, "{\"children\":[");
    const char *separator = "";
    GListModel *windows = gtk_window_get_toplevels();
    for (guint i = 0; i < g_list_model_get_n_items(windows); i++) {
        g_autoptr(GtkWidget) window = g_list_model_get_item(windows, i);
        if (!gtk_widget_get_mapped(window))
            continue;
        bt_buffer_add_text(&json, separator);
        add_widget(&json, window);
        separator = ",";
    }
    bt_buffer_add_text(&json, "]}");
    g_output_stream_write_all(g_io_stream_get_output_stream(connection), json.items, json.count,
                              NULL, NULL, NULL);
    g_io_stream_close(connection, NULL, NULL);
    return G_SOURCE_REMOVE;
}

static gboolean on_connection(G_GNUC_UNUSED GSocketService *service, GSocketConnection *connection)
{
    g_idle_add_full(G_PRIORITY_DEFAULT_IDLE, answer, g_object_ref(connection), g_object_unref);
    return TRUE;
}

static gboolean start_listening(G_GNUC_UNUSED gpointer unused)
{
    static GSocketService *service;
    service = g_socket_service_new();
    g_autoptr(GSocketAddress) address =
        g_unix_socket_address_new(g_getenv("BACKTRAIL_INSPECTOR_SOCKET"));
    g_autoptr(GError) error = NULL;
    if (!g_socket_listener_add_address(G_SOCKET_LISTENER(service), address, G_SOCKET_TYPE_STREAM,
                                       G_SOCKET_PROTOCOL_DEFAULT, NULL, NULL, &error))
        g_warning("the inspector cannot listen: %s", error->message);
    g_signal_connect(service, "incoming", G_CALLBACK(on_connection), NULL);
    if (g_getenv("BACKTRAIL_INSPECTOR_TIMES")) {
        hook(GTK_TYPE_WIDGET, "map", note_mapped);
        hook(GDK_TYPE_FRAME_CLOCK, "after-paint", note_painted);
    }
    return G_SOURCE_REMOVE;
}

void g_io_module_load(GIOModule *module)
{
    /* Programs that the analyzer starts inherit its environment. */
    if (g_strcmp0(g_get_prgname(), "backtrail-analyzer") != 0)
        return;
    g_type_module_use(G_TYPE_MODULE(module));
    g_idle_add(start_listening, NULL);
}

void g_io_module_unload(G_GNUC_UNUSED GIOModule *module)
{
}
