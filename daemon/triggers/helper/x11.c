/* The chord on X11, from XInput2's raw key events. Unlike a key grab, they arrive while a game
 * holds the keyboard, and they take the chord away from no other program.
 *
 * A raw event has a key code and no more. The modifiers and the layout come from XKB's events,
 * which are in order with it.
 */
#include "daemon/triggers/helper/backends.h"
#include "daemon/triggers/helper/x11_windows.h"

#include <unistd.h>
#include <xcb/xinput.h>
#include <xcb/xkb.h>
#include <xkbcommon/xkbcommon-x11.h>

/* An X key code is the evdev code plus this. */
#define EVDEV_OFFSET 8
#define BELL_PAUSE_MICROSECONDS 250000

struct x11 {
    const struct bt_chord *chord;
    xcb_connection_t *connection;
    xcb_window_t root;
    uint8_t input_opcode;
    uint8_t xkb_event;
    struct xkb_context *context;
    struct xkb_keymap *keymap;

    xkb_layout_index_t layout;
    unsigned mask;          /* XKB's modifiers, without the locks */
    unsigned held[2];       /* the left and right modifier keys, as chord bits */
    xkb_keycode_t key_down; /* the chord's key while it is held, else 0 */
};

/* ---- Keys. ---- */

static bool key_gives(const struct x11 *x11, xkb_keycode_t key, xkb_layout_index_t layout,
                      const char *keysym)
{
    const xkb_keysym_t *symbols;
    return xkb_keymap_key_get_syms_by_level(x11->keymap, key, layout, 0, &symbols) == 1 &&
           symbols[0] == xkb_keysym_from_name(keysym, XKB_KEYSYM_NO_FLAGS);
}

static bool layout_has(const struct x11 *x11, xkb_layout_index_t layout, const char *keysym)
{
    for (xkb_keycode_t key = xkb_keymap_min_keycode(x11->keymap);
         key <= xkb_keymap_max_keycode(x11->keymap); key++) {
        if (key_gives(x11, key, layout, keysym))
            return true;
    }
    return false;
}

/* The key with that letter in the active layout; failing that, in the user's first layout that has
 * it; failing that, the key where a US keyboard has it. */
static bool is_chord_key(const struct x11 *x11, xkb_keycode_t key)
{
    const char *keysym = x11->chord->keysym;
    if (layout_has(x11, x11->layout, keysym))
        return key_gives(x11, key, x11->layout, keysym);
    for (xkb_layout_index_t layout = 0; layout < xkb_keymap_num_layouts(x11->keymap); layout++) {
        if (layout_has(x11, layout, keysym))
            return key_gives(x11, key, layout, keysym);
    }
    return key == x11->chord->code + EVDEV_OFFSET;
}

/* XKB's view has sticky keys, and keys that were down before we listened. But where Ctrl+Shift
 * switches the layout it lacks the second of them, so the keys that are held count too. */
static bool has_chord_modifiers(const struct x11 *x11)
{
    unsigned in_effect = 0;
    for (unsigned i = 0; i < BT_MODIFIER_COUNT; i++)
        in_effect |= x11->mask & bt_modifiers[i].x11_mask ? 1U << i : 0;
    return (in_effect | x11->held[0] | x11->held[1]) == x11->chord->modifiers;
}

static void track_modifier(struct x11 *x11, xkb_keycode_t key, bool is_down)
{
    for (unsigned i = 0; i < BT_MODIFIER_COUNT; i++) {
        for (unsigned side = 0; side < 2; side++) {
            if (key_gives(x11, key, 0, bt_modifiers[i].keysyms[side]))
                x11->held[side] = (x11->held[side] & ~(1U << i)) | (unsigned)is_down << i;
        }
    }
}

static void report_press(const struct x11 *x11)
{
    bt_pids owners = {0};
    pid_t focus = bt_x11_focus_owner(x11->connection, x11->root);
    if (focus)
        bt_x11_window_owners(x11->connection, x11->root, &owners);
    bt_report_press(focus, &owners);
    bt_array_deinit(&owners);
}

/* Each event comes twice, from the keyboard and from its master. */
static void handle_key(struct x11 *x11, xkb_keycode_t key, bool is_down)
{
    track_modifier(x11, key, is_down);
    if (key == x11->key_down) {
        x11->key_down = is_down ? key : 0;
    } else if (is_down && has_chord_modifiers(x11) && is_chord_key(x11, key)) {
        x11->key_down = key;
        report_press(x11);
    }
}

/* ---- The keyboard's map and state. ---- */

static bool load_keymap(struct x11 *x11)
{
    struct xkb_keymap *keymap = xkb_x11_keymap_new_from_device(
        x11->context, x11->connection, xkb_x11_get_core_keyboard_device_id(x11->connection),
        XKB_KEYMAP_COMPILE_NO_FLAGS);
    if (!keymap)
        return false;
    xkb_keymap_unref(x11->keymap);
    x11->keymap = keymap;
    return true;
}

static void handle_keyboard_event(struct x11 *x11, const xcb_xkb_state_notify_event_t *event)
{
    if (event->xkbType != XCB_XKB_STATE_NOTIFY) {
        load_keymap(x11);
        return;
    }
    x11->layout = event->group;
    x11->mask = event->baseMods | event->latchedMods;
    /* Keys that go up during a switch to another console send no raw event. */
    if (event->changed & XCB_XKB_STATE_PART_MODIFIER_BASE && !event->baseMods)
        x11->held[0] = x11->held[1] = x11->key_down = 0;
}

static bool follow_keyboard(struct x11 *x11)
{
    const uint16_t events = XCB_XKB_EVENT_TYPE_NEW_KEYBOARD_NOTIFY | XCB_XKB_EVENT_TYPE_MAP_NOTIFY |
                            XCB_XKB_EVENT_TYPE_STATE_NOTIFY;
    const uint16_t parts = XCB_XKB_MAP_PART_KEY_SYMS;
    if (!xkb_x11_setup_xkb_extension(
            x11->connection, XKB_X11_MIN_MAJOR_XKB_VERSION, XKB_X11_MIN_MINOR_XKB_VERSION,
            XKB_X11_SETUP_XKB_EXTENSION_NO_FLAGS, NULL, NULL, &x11->xkb_event, NULL))
        return false;
    xcb_xkb_select_events(x11->connection, XCB_XKB_ID_USE_CORE_KBD, events, 0, events, parts, parts,
                          NULL);
    BT_AUTO_FREE xcb_xkb_get_state_reply_t *state = xcb_xkb_get_state_reply(
        x11->connection, xcb_xkb_get_state(x11->connection, XCB_XKB_ID_USE_CORE_KBD), NULL);
    if (!state)
        return false;
    x11->layout = state->group;
    x11->mask = state->baseMods | state->latchedMods;
    return load_keymap(x11);
}

static bool select_raw_keys(struct x11 *x11)
{
    const xcb_query_extension_reply_t *extension =
        xcb_get_extension_data(x11->connection, &xcb_input_id);
    if (!extension || !extension->present)
        return false;
    x11->input_opcode = extension->major_opcode;
    /* Raw events pass a grab only for a client that asks for version 2.1 or later. */
    BT_AUTO_FREE xcb_input_xi_query_version_reply_t *version = xcb_input_xi_query_version_reply(
        x11->connection, xcb_input_xi_query_version(x11->connection, 2, 2), NULL);
    /* Of all devices, since a keyboard that a game has grabbed for itself leaves its master. */
    struct {
        xcb_input_event_mask_t head;
        uint32_t events;
    } mask = {{XCB_INPUT_DEVICE_ALL, 1},
              XCB_INPUT_XI_EVENT_MASK_RAW_KEY_PRESS | XCB_INPUT_XI_EVENT_MASK_RAW_KEY_RELEASE};
    BT_AUTO_FREE xcb_generic_error_t *refusal = xcb_request_check(
        x11->connection,
        xcb_input_xi_select_events_checked(x11->connection, x11->root, 1, &mask.head));
    return version && !refusal;
}

static void handle_event(struct x11 *x11, const xcb_generic_event_t *event)
{
    const xcb_input_raw_key_press_event_t *key = (const void *)event;
    if (event->response_type == x11->xkb_event)
        handle_keyboard_event(x11, (const void *)event);
    else if (event->response_type == XCB_GE_GENERIC && key->extension == x11->input_opcode)
        handle_key(x11, key->detail, key->event_type == XCB_INPUT_RAW_KEY_PRESS);
}

static void disconnect(struct x11 *x11)
{
    xkb_keymap_unref(x11->keymap);
    xkb_context_unref(x11->context);
    xcb_disconnect(x11->connection);
}

bool bt_x11_listen(const struct bt_chord *chord, struct bt_error *error)
{
    const char *display = getenv("DISPLAY");
    BT_AUTO_FREE char *where = bt_format("X11 display %s", display ? display : "");
    int screen = 0;
    BT_CLEANUP(disconnect)
    struct x11 x11 = {.chord = chord, .connection = xcb_connect(NULL, &screen)};
    if (xcb_connection_has_error(x11.connection))
        return bt_fail(error, "%s is not running, or XAUTHORITY does not open it", where);
    xcb_screen_iterator_t screens = xcb_setup_roots_iterator(xcb_get_setup(x11.connection));
    while (screen-- > 0)
        xcb_screen_next(&screens);
    x11.root = screens.data->root;
    x11.context = bt_allocated(xkb_context_new(XKB_CONTEXT_NO_DEFAULT_INCLUDES));
    if (!follow_keyboard(&x11) || !select_raw_keys(&x11))
        return bt_fail(error, "%s does not offer XInput2 and XKB", where);

    bt_report_ready(chord->text, where);
    for (xcb_generic_event_t *event; (event = xcb_wait_for_event(x11.connection)); free(event))
        handle_event(&x11, event);
    return bt_fail(error, "%s has closed", where);
}

void bt_x11_ring_bell(bool is_failure)
{
    xcb_connection_t *connection = xcb_connect(NULL, NULL);
    for (int i = 0; i < (is_failure ? 3 : 1) && !xcb_connection_has_error(connection); i++) {
        if (i)
            usleep(BELL_PAUSE_MICROSECONDS);
        free(xcb_request_check(connection, xcb_bell_checked(connection, 0)));
    }
    xcb_disconnect(connection);
}
