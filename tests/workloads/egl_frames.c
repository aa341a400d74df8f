/* Presents 10 frames through each way of reaching EGL's swap call, and prints how many it made. */
#include "tests/workloads/scenario.h"

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <X11/Xlib.h>
#include <dlfcn.h>

typedef EGLBoolean swap_call(EGLDisplay display, EGLSurface surface);
typedef void *address_call(const char *name);

int main(void)
{
    Display *x = XOpenDisplay(NULL);
    REQUIRE(x);
    Window window = XCreateSimpleWindow(x, DefaultRootWindow(x), 0, 0, 64, 64, 0, 0, 0);
    XMapWindow(x, window);
    EGLDisplay display = eglGetDisplay((EGLNativeDisplayType)x);
    EGLConfig config;
    EGLint found, wanted[] = {EGL_RENDERABLE_TYPE, EGL_OPENGL_ES2_BIT, EGL_RED_SIZE, 8, EGL_NONE};
    REQUIRE(eglInitialize(display, NULL, NULL));
    REQUIRE(eglChooseConfig(display, wanted, &config, 1, &found) && found);
    EGLSurface surface = eglCreateWindowSurface(display, config, window, NULL);
    EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT,
                                          (EGLint[]){EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE});
    REQUIRE(eglMakeCurrent(display, surface, surface, context));

    void *library = dlopen("libEGL.so.1", RTLD_LAZY);
    address_call *get_address = dlsym(library, "eglGetProcAddress");
    swap_call *swaps[] = {
        eglSwapBuffers,
        dlsym(library, "eglSwapBuffers"),
        dlsym(RTLD_DEFAULT, "eglSwapBuffers"),
        (swap_call *)eglGetProcAddress("eglSwapBuffers"),
        get_address("eglSwapBuffers"),
    };
    PFNEGLSWAPBUFFERSWITHDAMAGEKHRPROC damaging_swaps[] = {
        get_address("eglSwapBuffersWithDamageKHR"),
        get_address("eglSwapBuffersWithDamageEXT"),
    };
    int frames = 0;
    for (int round = 0; round < 10; round++) {
        for (size_t i = 0; i < sizeof swaps / sizeof *swaps; i++, frames++)
            REQUIRE(swaps[i](display, surface));
        for (size_t i = 0; i < 2; i++, frames++)
            REQUIRE(damaging_swaps[i](display, surface, (EGLint[]){0, 0, 8, 8}, 1));
    }
    printf("%d\n", frames);
    return !eglTerminate(display);
}
