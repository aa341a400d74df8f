/* Presents through GLX as many frames as it prints. */
#include "tests/workloads/glx_window.h"

enum {
    FRAMES = 40
};

int main(void)
{
    Display *display = XOpenDisplay(NULL);
    Window window = make_glx_window(display);
    XMapWindow(display, window);
    for (int i = 0; i < FRAMES; i++) {
        glClear(GL_COLOR_BUFFER_BIT);
        glXSwapBuffers(display, window);
    }
    glFinish();
    printf("%d %s\n", FRAMES, glGetString(GL_RENDERER));
    return 0;
}
