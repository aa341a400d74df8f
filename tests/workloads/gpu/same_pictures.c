/* Preloaded, it makes a program draw the same on every run, by giving the main program clocks that
 * only count their readings. It writes a sum of each picture that a software renderer sends to the
 * X server, a line each, to the file PICTURE_SUMS. The server must have no MIT-SHM. */
#include <X11/Xlib.h>
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <xcb/xcb.h>

static void note(const void *pixels, size_t size)
{
    const uint32_t *pixel = pixels;
    uint32_t sum = 0;
    /* Smaller ones are icons and cursors. */
    FILE *sums = size >= 40000 ? fopen(getenv("PICTURE_SUMS"), "ae") : NULL;
    if (!sums)
        return;
    for (size_t i = 0; i < size / sizeof sum; i++)
        sum = sum * 31 + pixel[i];
    fprintf(sums, "%08x\n", sum);
    fclose(sums);
}

int XPutImage(Display *display, Drawable window, GC context, XImage *image, int from_x, int from_y,
              int x, int y, unsigned width, unsigned height)
{
    note(image->data, (size_t)image->bytes_per_line * height);
    __typeof__(XPutImage) *next = dlsym(dlopen("libX11.so.6", RTLD_LAZY), "XPutImage");
    return next(display, window, context, image, from_x, from_y, x, y, width, height);
}

xcb_void_cookie_t xcb_put_image(xcb_connection_t *connection, uint8_t format, xcb_drawable_t window,
                                xcb_gcontext_t context, uint16_t width, uint16_t height, int16_t x,
                                int16_t y, uint8_t padding, uint8_t depth, uint32_t size,
                                const uint8_t *pixels)
{
    note(pixels, size);
    __typeof__(xcb_put_image) *next = dlsym(dlopen("libxcb.so.1", RTLD_LAZY), "xcb_put_image");
    return next(connection, format, window, context, width, height, x, y, padding, depth, size,
                pixels);
}

static int is_main_program(void *caller)
{
    struct dl_find_object found;
    return _dl_find_object(caller, &found) == 0 && !*found.dlfo_link_map->l_name;
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    static __typeof__(clock_gettime) *next;
    static long readings;
    if (!next)
        next = dlsym(dlopen("libc.so.6", RTLD_LAZY), "__clock_gettime");
    if (!is_main_program(__builtin_return_address(0)))
        return next(clock, time);
    readings++;
    *time = (struct timespec){readings / 100, readings % 100 * 10000000};
    return 0;
}

uint32_t SDL_GetTicks(void);
uint32_t SDL_GetTicks(void)
{
    static uint32_t readings;
    return is_main_program(__builtin_return_address(0)) ? ++readings * 10 : readings * 10;
}
