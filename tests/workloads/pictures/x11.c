/* Shows 30 pictures through X11, in the way that its argument names, after uploading some icons.
 * As a plugin, its `show` does the same. */
#include <X11/Xlib.h>
#include <X11/extensions/XShm.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <xcb/shm.h>

enum {
    PICTURES = 30,
    SIDE = 128,
    TILE = 32,
};

static Display *display;
static xcb_connection_t *connection;
static GC context;
static XImage *image;
static XShmSegmentInfo segment;
static uint32_t xcb_context, xcb_segment;

static void put(const char *way, Drawable onto, short x, short y, unsigned short side)
{
    xcb_void_cookie_t cookie = {0};
    if (!strcmp(way, "shm")) {
        XShmPutImage(display, onto, context, image, 0, 0, x, y, side, side, False);
    } else if (!strcmp(way, "xcb")) {
        cookie = xcb_put_image_checked(connection, XCB_IMAGE_FORMAT_Z_PIXMAP, (uint32_t)onto,
                                       xcb_context, side, side, x, y, 0, 24, 4U * side * side,
                                       (uint8_t *)image->data);
    } else if (!strcmp(way, "xcb-shm")) {
        cookie = xcb_shm_put_image_checked(connection, (uint32_t)onto, xcb_context, SIDE, SIDE, 0,
                                           0, side, side, x, y, 24, XCB_IMAGE_FORMAT_Z_PIXMAP, 0,
                                           xcb_segment, 0);
    } else if (!strcmp(way, "dlsym")) {
        __typeof__(XPutImage) *found = dlsym(dlopen("libX11.so.6", RTLD_LAZY), "XPutImage");
        found(display, onto, context, image, 0, 0, x, y, side, side);
    } else {
        XPutImage(display, onto, context, image, 0, 0, x, y, side, side);
    }
    XSync(display, False);
    if (cookie.sequence && xcb_request_check(connection, cookie))
        exit(1);
}

int show(const char *way);
int show(const char *way)
{
    display = XOpenDisplay(NULL);
    connection = xcb_connect(NULL, NULL);
    Window window =
        XCreateSimpleWindow(display, DefaultRootWindow(display), 0, 0, SIDE, SIDE, 0, 0, 0);
    XMapWindow(display, window);
    context = XCreateGC(display, window, 0, NULL);
    image = XShmCreateImage(display, DefaultVisual(display, 0), 24, ZPixmap, NULL, &segment, SIDE,
                            SIDE);
    segment.shmid = shmget(IPC_PRIVATE, (size_t)4 * SIDE * SIDE, 0600);
    segment.shmaddr = image->data = shmat(segment.shmid, NULL, 0);
    shmctl(segment.shmid, IPC_RMID, NULL);
    memset(image->data, 0x7f, (size_t)4 * SIDE * SIDE);
    XShmAttach(display, &segment);
    Pixmap scratch = XCreatePixmap(display, window, TILE, TILE, 24);
    XSync(display, False);
    xcb_create_gc(connection, xcb_context = xcb_generate_id(connection), (uint32_t)window, 0, NULL);
    xcb_shm_attach(connection, xcb_segment = xcb_generate_id(connection), (uint32_t)segment.shmid,
                   0);

    for (int icon = 0; icon < 10; icon++)
        put("plain", XCreatePixmap(display, window, SIDE, SIDE, 24), 0, 0, SIDE);
    short side = strcmp(way, "tiles") ? SIDE : TILE;
    for (int picture = 0; picture < PICTURES && strcmp(way, "icons") != 0; picture++) {
        for (int tile = 0; tile < SIDE / side * SIDE / side; tile++)
            put(way, window, (short)(tile * side % SIDE), (short)(tile * side / SIDE * side),
                (unsigned short)side);
        put("plain", scratch, 0, 0, TILE);
        put(way, window, 4, 4, TILE / 2); /* a gauge on top */
    }
    return printf("%lx\n",
                  XGetImage(display, window, 5, 5, 1, 1, 0xffffff, ZPixmap)->data[0] + 0L) < 0;
}

int main(int count, char **arguments)
{
    return count == 2 ? show(arguments[1]) : 2;
}
