#include "daemon/triggers/helper/x11_windows.h"

#include <xcb/res.h>

#define MOST_MANAGED_WINDOWS 4096

static pid_t owner_of(xcb_connection_t *connection, xcb_window_t window)
{
    /* libxcb closes the connection on a request to an extension that is missing. */
    const xcb_query_extension_reply_t *extension = xcb_get_extension_data(connection, &xcb_res_id);
    if (!extension || !extension->present)
        return 0;
    xcb_res_client_id_spec_t client = {window, XCB_RES_CLIENT_ID_MASK_LOCAL_CLIENT_PID};
    BT_AUTO_FREE xcb_res_query_client_ids_reply_t *reply = xcb_res_query_client_ids_reply(
        connection, xcb_res_query_client_ids(connection, 1, &client), NULL);
    if (!reply)
        return 0;
    xcb_res_client_id_value_iterator_t ids = xcb_res_query_client_ids_ids_iterator(reply);
    if (!ids.rem || xcb_res_client_id_value_value_length(ids.data) < 1)
        return 0;
    return (pid_t)*xcb_res_client_id_value_value(ids.data);
}

static xcb_get_window_attributes_reply_t *attributes_of(xcb_connection_t *connection,
                                                        xcb_window_t window)
{
    return xcb_get_window_attributes_reply(connection,
                                           xcb_get_window_attributes(connection, window), NULL);
}

/* A property of the root that lists windows, or NULL. */
static xcb_get_property_reply_t *read_windows(xcb_connection_t *connection, xcb_window_t root,
                                              const char *name)
{
    BT_AUTO_FREE xcb_intern_atom_reply_t *atom = xcb_intern_atom_reply(
        connection, xcb_intern_atom(connection, true, (uint16_t)strlen(name), name), NULL);
    if (!atom || !atom->atom)
        return NULL;
    xcb_get_property_cookie_t request = xcb_get_property(connection, false, root, atom->atom,
                                                         XCB_ATOM_WINDOW, 0, MOST_MANAGED_WINDOWS);
    return xcb_get_property_reply(connection, request, NULL);
}

static size_t count_windows(const xcb_get_property_reply_t *list)
{
    return list ? (size_t)xcb_get_property_value_length(list) / sizeof(xcb_window_t) : 0;
}

static xcb_window_t window_at(const xcb_get_property_reply_t *list, size_t index)
{
    return ((const xcb_window_t *)xcb_get_property_value(list))[index];
}

static pid_t window_manager(xcb_connection_t *connection, xcb_window_t root)
{
    BT_AUTO_FREE xcb_get_property_reply_t *list =
        read_windows(connection, root, "_NET_SUPPORTING_WM_CHECK");
    return count_windows(list) ? owner_of(connection, window_at(list, 0)) : 0;
}

/* Older full-screen games bypass the window manager and grab the keyboard, which leaves the focus
 * where it was. */
static xcb_window_t unmanaged_window_at_pointer(xcb_connection_t *connection, xcb_window_t root)
{
    BT_AUTO_FREE xcb_query_pointer_reply_t *pointer =
        xcb_query_pointer_reply(connection, xcb_query_pointer(connection, root), NULL);
    if (!pointer || !pointer->child)
        return XCB_WINDOW_NONE;
    BT_AUTO_FREE xcb_get_window_attributes_reply_t *attributes =
        attributes_of(connection, pointer->child);
    if (!attributes || !attributes->override_redirect)
        return XCB_WINDOW_NONE;
    /* Some window managers' frames are marked that way too. */
    bool is_frame = owner_of(connection, pointer->child) == window_manager(connection, root);
    return is_frame ? XCB_WINDOW_NONE : pointer->child;
}

static void add_owner(xcb_connection_t *connection, xcb_window_t window, bt_pids *owners)
{
    pid_t owner = owner_of(connection, window);
    bt_array_for_each(known, owners) {
        if (*known == owner)
            return;
    }
    if (owner > 0)
        bt_array_push(owners, owner);
}

static void add_top_level_owners(xcb_connection_t *connection, xcb_window_t root, bt_pids *owners)
{
    BT_AUTO_FREE xcb_query_tree_reply_t *tree =
        xcb_query_tree_reply(connection, xcb_query_tree(connection, root), NULL);
    for (int i = 0; tree && i < xcb_query_tree_children_length(tree); i++) {
        xcb_window_t window = xcb_query_tree_children(tree)[i];
        BT_AUTO_FREE xcb_get_window_attributes_reply_t *attributes =
            attributes_of(connection, window);
        if (attributes && attributes->map_state == XCB_MAP_STATE_VIEWABLE &&
            attributes->_class == XCB_WINDOW_CLASS_INPUT_OUTPUT)
            add_owner(connection, window, owners);
    }
}

/* A window manager puts these inside frames of its own. */
static void add_managed_owners(xcb_connection_t *connection, xcb_window_t root, bt_pids *owners)
{
    BT_AUTO_FREE xcb_get_property_reply_t *list =
        read_windows(connection, root, "_NET_CLIENT_LIST");
    for (size_t i = 0; i < count_windows(list); i++)
        add_owner(connection, window_at(list, i), owners);
}

void bt_x11_window_owners(xcb_connection_t *connection, xcb_window_t root, bt_pids *owners)
{
    add_managed_owners(connection, root, owners);
    add_top_level_owners(connection, root, owners);
}

pid_t bt_x11_focus_owner(xcb_connection_t *connection, xcb_window_t root)
{
    BT_AUTO_FREE xcb_get_input_focus_reply_t *reply =
        xcb_get_input_focus_reply(connection, xcb_get_input_focus(connection), NULL);
    if (!reply || reply->focus <= XCB_INPUT_FOCUS_POINTER_ROOT || reply->focus == root)
        return 0;
    pid_t owner = owner_of(connection, reply->focus);
    xcb_window_t cover = unmanaged_window_at_pointer(connection, root);
    /* With two candidates it is not known, and a capture too many is better than one missed. */
    return cover && owner_of(connection, cover) != owner ? 0 : owner;
}
