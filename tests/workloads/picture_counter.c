/* Counts frames without knowing of GL: preloaded, it counts the pictures that a software renderer
 * sends to the X server, and how many of them are not blank. With PICTURE_LIMIT, it says when that
 * many have gone. */
#include <X11/Xlib.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static long pictures, drawn;

static void count(const XImage *image, unsigned width, unsigned height)
{
    /* Smaller ones are icons and cursors. */
    if (width < 100 || height < 100)
        return;
    const unsigned *pixels = (const unsigned *)image->data;
    size_t total = (size_t)image->bytes_per_line / 4 * height, same = 0;
    while (same < total && pixels[same] == pixels[0])
        same++;
    drawn += same < total;
    const char *limit = getenv("PICTURE_LIMIT");
    if (++pictures == (limit ? strtol(limit, NULL, 10) : 0))
        fputs("enough pictures\n", stderr);
}

int XPutImage(Display *display, Drawable window, GC context, XImage *image, int from_x, int from_y,
              int x, int y, unsigned width, unsigned height)
{
    count(image, width, height);
    __typeof__(XPutImage) *next = dlsym(dlopen("libX11.so.6", RTLD_LAZY), "XPutImage");
    return next(display, window, context, image, from_x, from_y, x, y, width, height);
}

__attribute__((destructor)) static void report(void)
{
    if (pictures)
        fprintf(stderr, "pictures %ld drawn %ld\n", pictures, drawn);
}
