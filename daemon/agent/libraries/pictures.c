/* X11 has no call that ends a picture, and asking the server what a drawable is would change the
 * program's conversation with it. So a picture is taken to begin where the one before it is painted
 * over, and its first patch ends the frame. */
#include "daemon/agent/libraries/pictures.h"

#include "common/base/clock.h"
#include "daemon/agent/agent.h"
#include "daemon/agent/frames.h"

#include <stddef.h>

#define MOST_CANVASES 8
#define MOST_PATCHES 32
/* In pixels. What is smaller is an icon or a blinking cursor. */
#define SMALLEST_PICTURE (64 * 48)
/* For this long after a frame, a drawable with under half its pixels has none. */
#define LARGEST_LEADS BT_SECOND

/* A drawable, and the picture that is being put on it. */
struct canvas {
    struct bt_picture_patch patches[MOST_PATCHES]; /* the first, and some of those after it */
    size_t count;
    uint64_t area;
    int64_t began;
};

static struct canvas canvases[MOST_CANVASES];
static struct {
    uintptr_t drawable;
    uint64_t area;
    int64_t time;
} last_frame;
static atomic_bool is_in_use, has_later_sdl;
static BT_PER_THREAD unsigned open_pictures, open_patches;

unsigned bt_picture_begin(void)
{
    open_pictures++;
    return bt_frames_of_thread();
}

void bt_picture_end(unsigned begun, bool is_of_sdl_1)
{
    open_pictures--;
    /* SDL 1.2 is now often a layer over a later one, which puts off presenting its patches. */
    if (!is_of_sdl_1 && !has_later_sdl)
        has_later_sdl = true;
    if (bt_frames_of_thread() == begun)
        bt_frame_in_software(0);
}

static uint64_t area_of(const struct bt_picture_patch *patch)
{
    return (uint64_t)patch->width * patch->height;
}

static bool overlaps(const struct bt_picture_patch *a, const struct bt_picture_patch *b)
{
    return a->x < b->x + (int64_t)b->width && b->x < a->x + (int64_t)a->width &&
           a->y < b->y + (int64_t)b->height && b->y < a->y + (int64_t)a->height;
}

/* A sprite or a gauge is far smaller than what it is put over. Only in the next picture does it
 * come over itself, which is how a program that repaints just what has changed has frames. */
static bool paints_over(const struct canvas *canvas, const struct bt_picture_patch *patch)
{
    for (size_t i = 0; i < canvas->count; i++) {
        const struct bt_picture_patch *old = &canvas->patches[i];
        bool is_alike = old->width == patch->width && old->height == patch->height;
        if (overlaps(old, patch) && (i ? is_alike : area_of(patch) >= area_of(old) / 2))
            return true;
    }
    return false;
}

static bool is_better_spare(const struct canvas *canvas, const struct canvas *than, uint64_t area)
{
    return (canvas->area <= area) != (than->area <= area) ? canvas->area <= area
                                                          : canvas->began < than->began;
}

/* A new drawable takes the place of the oldest that is no larger, so icons push out each other and
 * no window. */
static struct canvas *canvas_of(const struct bt_picture_patch *patch)
{
    struct canvas *spare = NULL;
    for (struct canvas *canvas = canvases; canvas < canvases + MOST_CANVASES; canvas++) {
        if (canvas->count && canvas->patches[0].drawable == patch->drawable)
            return canvas;
        bool has_frames = canvas->count && canvas->patches[0].drawable == last_frame.drawable;
        if (!spare || (!has_frames && is_better_spare(canvas, spare, area_of(patch))))
            spare = has_frames ? NULL : canvas;
    }
    spare = spare ? spare : canvases;
    spare->count = 0;
    return spare;
}

static bool is_picture(const struct canvas *canvas, int64_t now)
{
    return canvas->area >= SMALLEST_PICTURE &&
           (canvas->patches[0].drawable == last_frame.drawable ||
            canvas->area >= last_frame.area / 2 || now - last_frame.time > LARGEST_LEADS);
}

static void take_patch(const struct bt_picture_patch *patch)
{
    int64_t now = bt_now();
    struct canvas *canvas = canvas_of(patch);
    bool is_repainted = paints_over(canvas, patch),
         is_frame = is_repainted && is_picture(canvas, now);
    if (is_frame) {
        /* Only now is the first known to have been a picture, and no image to be kept. */
        if (!last_frame.time)
            bt_frame_in_software(canvas->began);
        bt_frame_in_software(now);
        last_frame.drawable = patch->drawable;
        last_frame.area = canvas->area;
        last_frame.time = now;
    }
    if (is_repainted || !canvas->count) {
        canvas->count = 0;
        canvas->area = 0;
        canvas->began = now;
    }
    canvas->area += area_of(patch);
    canvas->count += canvas->count < MOST_PATCHES;
    canvas->patches[canvas->count - 1] = *patch;
}

void bt_patch_begin(void)
{
    open_patches++;
}

void bt_patch_end(const struct bt_picture_patch *patch)
{
    if (--open_patches || open_pictures || has_later_sdl || bt_presents_by_gpu() ||
        !area_of(patch) || atomic_exchange(&is_in_use, true))
        return;
    take_patch(patch);
    is_in_use = false;
}
