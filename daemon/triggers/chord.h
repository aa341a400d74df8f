/* A key with its modifiers, as users write it: `Ctrl+Shift+T`, `alt+f12`, `Pause`. */
#pragma once

#include "common/base/error.h"

#include <strings.h>

#define BT_DEFAULT_CHORD "Ctrl+Shift+T"
#define BT_MODIFIER_COUNT 4

struct bt_modifier {
    const char *name;
    const char *aliases[3];
    const char *portal_name; /* in the XDG shortcuts specification */
    unsigned x11_mask;
    const char *keysyms[2]; /* left and right */
    unsigned codes[2];      /* of evdev */
};

extern const struct bt_modifier bt_modifiers[BT_MODIFIER_COUNT];

struct bt_chord {
    unsigned modifiers; /* bit i stands for bt_modifiers[i] */
    char keysym[16];    /* the key's name in XKB */
    unsigned code;      /* of evdev: where a US keyboard has the key */
    char text[48];      /* as it is shown, and parsed again */
};

/* Case and spaces do not matter, and `-` may stand for `+`. */
bool bt_chord_parse(const char *text, struct bt_chord *chord, struct bt_error *error);

/* Whether a hotkey's setting asks for none. */
static inline bool bt_chord_is_none(const char *text)
{
    return strcasecmp(text, "none") == 0 || strcasecmp(text, "off") == 0;
}

/* The keys in a desktop's words for them, such as GNOME's translated `Press <Shift><Control>t`.
 * Words in which none is found come back as they are. The caller frees the result. */
char *bt_chord_from_description(const char *description);
