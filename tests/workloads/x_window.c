/* An X11 program that prints its window's id, and then each key and bell that it hears.
 *
 *     x_window [grab] [unmanaged] [hidden]
 *
 * Like many games it sets no _NET_WM_PID. `unmanaged` bypasses the window manager and covers the
 * screen; `hidden` never shows the window.
 */
#include <X11/XKBlib.h>
#include <X11/Xlib.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool has_word(char **arguments, const char *word)
{
    while (*arguments && strcmp(*arguments, word) != 0)
        arguments++;
    return *arguments != NULL;
}

static void show(Display *display, Window window)
{
    XEvent event;
    XMapRaised(display, window);
    do
        XNextEvent(display, &event);
    while (event.type != MapNotify);
}

int main(int count, char **arguments)
{
    (void)count;
    int xkb_event;
    Display *display = XkbOpenDisplay(NULL, &xkb_event, NULL, NULL, NULL, NULL);
    if (!display) {
        fputs("cannot open the display\n", stderr);
        return 1;
    }
    XSetWindowAttributes attributes = {.override_redirect = has_word(arguments, "unmanaged"),
                                       .event_mask = KeyPressMask | StructureNotifyMask};
    unsigned size = attributes.override_redirect ? 4000 : 100;
    Window window =
        XCreateWindow(display, DefaultRootWindow(display), 0, 0, size, size, 0, CopyFromParent,
                      InputOutput, CopyFromParent, CWOverrideRedirect | CWEventMask, &attributes);
    XkbSelectEvents(display, XkbUseCoreKbd, XkbBellNotifyMask, XkbBellNotifyMask);
    if (!has_word(arguments, "hidden"))
        show(display, window);
    while (has_word(arguments, "grab") &&
           XGrabKeyboard(display, window, False, GrabModeAsync, GrabModeAsync, CurrentTime))
        usleep(10000);
    XSync(display, False);
    setlinebuf(stdout);
    printf("window %lu\n", window);
    for (;;) {
        XEvent event;
        XNextEvent(display, &event);
        if (event.type == KeyPress)
            printf("key %u\n", event.xkey.keycode);
        else if (event.type == xkb_event && ((XkbEvent *)&event)->any.xkb_type == XkbBellNotify)
            puts("bell");
    }
}
