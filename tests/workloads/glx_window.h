/* A small window with a current GL context. */
#pragma once

#include "tests/workloads/scenario.h"

#include <GL/glx.h>

/* The window is not yet mapped. */
static inline Window make_glx_window(Display *display)
{
    REQUIRE(display);
    XVisualInfo *visual = glXChooseVisual(display, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, None});
    REQUIRE(visual);
    Window root = DefaultRootWindow(display);
    XSetWindowAttributes attributes = {0};
    attributes.colormap = XCreateColormap(display, root, visual->visual, AllocNone);
    Window window = XCreateWindow(display, root, 0, 0, 64, 64, 0, visual->depth, InputOutput,
                                  visual->visual, CWColormap, &attributes);
    REQUIRE(glXMakeCurrent(display, window, glXCreateContext(display, visual, NULL, True)));
    return window;
}
