/* Presents through GLX as many frames as it prints. */
#include "tests/workloads/scenario.h"

#include <GL/glx.h>

enum {
    FRAMES = 40
};

int main(void)
{
    Display *display = XOpenDisplay(NULL);
    REQUIRE(display);
    XVisualInfo *visual = glXChooseVisual(display, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, None});
    REQUIRE(visual);
    Window root = DefaultRootWindow(display);
    XSetWindowAttributes attributes = {0};
    attributes.colormap = XCreateColormap(display, root, visual->visual, AllocNone);
    Window window = XCreateWindow(display, root, 0, 0, 64, 64, 0, visual->depth, InputOutput,
                                  visual->visual, CWColormap, &attributes);
    XMapWindow(display, window);
    GLXContext context = glXCreateContext(display, visual, NULL, True);
    REQUIRE(glXMakeCurrent(display, window, context));
    for (int i = 0; i < FRAMES; i++) {
        glClear(GL_COLOR_BUFFER_BIT);
        glXSwapBuffers(display, window);
    }
    glFinish();
    printf("%d %s\n", FRAMES, glGetString(GL_RENDERER));
    return 0;
}
