/* Frames of programs that draw in software.
 *
 * SDL may present through GL, Vulkan or X11, and Mesa through X11. So a call of SDL is a frame only
 * if nothing within it was, and X11's images count only outside of SDL, in a process that has never
 * presented through GL, Vulkan or a later SDL.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Around a call of SDL that presents a whole picture. */
unsigned bt_picture_begin(void);
void bt_picture_end(unsigned begun, bool is_of_sdl_1);

/* A part of a picture, or all of it, or an icon. */
struct bt_picture_patch {
    uintptr_t drawable;
    int x, y;
    unsigned width, height;
};

/* Around a call that sends one or more. */
void bt_patch_begin(void);
void bt_patch_end(const struct bt_picture_patch *patch);
