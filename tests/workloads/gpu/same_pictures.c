/* Preloaded, it makes a program draw the same on every run, by giving the main program clocks that
 * only count their readings. For each picture that a software renderer sends to the X server, it
 * writes a line to the file PICTURE_SUMS: its sum, and the nanoseconds that it took to make. The
 * server must have no MIT-SHM. */
#include "tests/workloads/gpu/turns.h"

#include <X11/Xlib.h>
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <xcb/xcb.h>

static int read_real_clock(clockid_t clock, struct timespec *time)
{
    static __typeof__(clock_gettime) *next;
    if (!next)
        next = dlsym(dlopen("libc.so.6", RTLD_LAZY), "__clock_gettime");
    return next(clock, time);
}

static long long now(void)
{
    struct timespec time;
    read_real_clock(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* `finished` is from before it was sent, which takes the server's time. */
static void note(const void *pixels, size_t size, long long finished)
{
    static long long began;
    const uint32_t *pixel = pixels;
    uint32_t sum = 0;
    /* Smaller ones are icons and cursors. */
    FILE *sums = size >= 40000 ? fopen(getenv("PICTURE_SUMS"), "ae") : NULL;
    if (!sums)
        return;
    for (size_t i = 0; i < size / sizeof sum; i++)
        sum = sum * 31 + pixel[i];
    fprintf(sums, "%08x %lld\n", sum, began ? finished - began : 0);
    fclose(sums);
    wait_for_next_turn();
    began = now();
}

int XPutImage(Display *display, Drawable window, GC context, XImage *image, int from_x, int from_y,
              int x, int y, unsigned width, unsigned height)
{
    long long finished = now();
    __typeof__(XPutImage) *next = dlsym(dlopen("libX11.so.6", RTLD_LAZY), "XPutImage");
    int result = next(display, window, context, image, from_x, from_y, x, y, width, height);
    note(image->data, (size_t)image->bytes_per_line * height, finished);
    return result;
}

xcb_void_cookie_t xcb_put_image(xcb_connection_t *connection, uint8_t format, xcb_drawable_t window,
                                xcb_gcontext_t context, uint16_t width, uint16_t height, int16_t x,
                                int16_t y, uint8_t padding, uint8_t depth, uint32_t size,
                                const uint8_t *pixels)
{
    long long finished = now();
    __typeof__(xcb_put_image) *next = dlsym(dlopen("libxcb.so.1", RTLD_LAZY), "xcb_put_image");
    xcb_void_cookie_t cookie = next(connection, format, window, context, width, height, x, y,
                                    padding, depth, size, pixels);
    note(pixels, size, finished);
    return cookie;
}

static int is_main_program(void *caller)
{
    struct dl_find_object found;
    return _dl_find_object(caller, &found) == 0 && !*found.dlfo_link_map->l_name;
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    static long readings;
    if (!is_main_program(__builtin_return_address(0)))
        return read_real_clock(clock, time);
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
