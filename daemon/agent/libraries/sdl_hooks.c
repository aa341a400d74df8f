/* The calls that present in SDL 1.2, 2 and 3. Where versions differ, it is only in the result,
 * which is passed on as a whole register. */
#include "daemon/agent/libraries/exports.h"
#include "daemon/agent/libraries/pictures.h"

#include <stddef.h>

BT_WRAPPER intptr_t present(intptr_t (*real)(void *), void *target)
{
    unsigned begun = bt_picture_begin();
    intptr_t result = real(target);
    bt_picture_end(begun, false);
    return result;
}

BT_WRAPPER intptr_t present_parts(intptr_t (*real)(void *, const void *, int), void *window,
                                  const void *parts, int count)
{
    unsigned begun = bt_picture_begin();
    intptr_t result = real(window, parts, count);
    bt_picture_end(begun, false);
    return result;
}

/* ---- SDL 1.2 ---- */

struct old_surface {
    uint32_t flags;
    void *format;
    int width, height;
};

BT_WRAPPER intptr_t flip(intptr_t (*real)(void *), void *screen)
{
    unsigned begun = bt_picture_begin();
    intptr_t result = real(screen);
    bt_picture_end(begun, true);
    return result;
}

static struct bt_picture_patch all_of(const struct old_surface *screen)
{
    return (struct bt_picture_patch){(uintptr_t)screen, 0, 0, screen ? (unsigned)screen->width : 0,
                                     screen ? (unsigned)screen->height : 0};
}

/* A size of 0 is the screen's. */
BT_WRAPPER int update_part(void (*real)(void *, int, int, unsigned, unsigned), void *screen, int x,
                           int y, unsigned width, unsigned height)
{
    struct bt_picture_patch all = all_of(screen);
    bt_patch_begin();
    real(screen, x, y, width, height);
    bt_patch_end(&(struct bt_picture_patch){all.drawable, x, y, width ? width : all.width,
                                            height ? height : all.height});
    return 0;
}

/* One call has all that changed in a picture. */
BT_WRAPPER int update_parts(void (*real)(void *, int, void *), void *screen, int count, void *parts)
{
    struct bt_picture_patch all = all_of(count > 0 ? screen : NULL);
    bt_patch_begin();
    real(screen, count, parts);
    bt_patch_end(&all);
    return 0;
}

// clang-format off
BT_DEFINE_EXPORT(intptr_t, SDL_RenderPresent, present, (void *renderer), (renderer))
BT_DEFINE_EXPORT(intptr_t, SDL_UpdateWindowSurface, present, (void *window), (window))
BT_DEFINE_EXPORT(intptr_t, SDL_UpdateWindowSurfaceRects, present_parts,
                 (void *window, const void *parts, int count), (window, parts, count))
BT_DEFINE_EXPORT(intptr_t, SDL_Flip, flip, (void *screen), (screen))
BT_DEFINE_EXPORT(int, SDL_UpdateRect, update_part,
                 (void *screen, int x, int y, unsigned width, unsigned height),
                 (screen, x, y, width, height))
BT_DEFINE_EXPORT(int, SDL_UpdateRects, update_parts, (void *screen, int count, void *parts),
                 (screen, count, parts))
// clang-format on

struct bt_export *const bt_sdl_exports[] = {
    &SDL_RenderPresent_export,
    &SDL_UpdateWindowSurface_export,
    &SDL_UpdateWindowSurfaceRects_export,
    &SDL_Flip_export,
    &SDL_UpdateRect_export,
    &SDL_UpdateRects_export,
    NULL,
};
