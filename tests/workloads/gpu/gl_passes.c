/* Draws frames of three debug groups through GL, and prints a sum of its last picture.
 *
 *     gl_passes FRAMES PLANT glx|egl|gles
 *
 * PLANT is as for vulkan_passes. With `queries`, it keeps queries, a query buffer and an error of
 * its own across each swap, in two contexts that take turns and are made anew half-way.
 */
#define GL_GLEXT_PROTOTYPES
#include "tests/workloads/scenario.h"
#include "tests/workloads/spin.h"

#include <EGL/egl.h>
#include <GL/glx.h>
#include <stdbool.h>

#ifndef SIZE
#define SIZE 128
#endif
#define USUAL_ROUNDS 4
#define HEAVY_ROUNDS 3000

static Display *display;
static Window window;
static XVisualInfo *visual;
static EGLDisplay egl; /* NULL for GLX */
static EGLConfig configuration;
static EGLSurface surface;

static void make_window(const char *api)
{
    REQUIRE((display = XOpenDisplay(NULL)));
    REQUIRE((visual = glXChooseVisual(display, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, None})));
    Window root = DefaultRootWindow(display);
    XSetWindowAttributes attributes = {
        .colormap = XCreateColormap(display, root, visual->visual, AllocNone)};
    window = XCreateWindow(display, root, 0, 0, SIZE, SIZE, 0, visual->depth, InputOutput,
                           visual->visual, CWColormap, &attributes);
    XMapWindow(display, window);
    if (strcmp(api, "glx") == 0)
        return;
    egl = eglGetDisplay(display);
    REQUIRE(eglInitialize(egl, NULL, NULL));
    REQUIRE(eglBindAPI(strcmp(api, "gles") == 0 ? EGL_OPENGL_ES_API : EGL_OPENGL_API));
    REQUIRE(eglChooseConfig(egl, (EGLint[]){EGL_RED_SIZE, 8, EGL_NONE}, &configuration, 1,
                            &(EGLint){0}));
    REQUIRE((surface = eglCreateWindowSurface(egl, configuration, window, NULL)));
}

static void make_current(void *context)
{
    REQUIRE(egl ? eglMakeCurrent(egl, context ? surface : NULL, context ? surface : NULL, context)
                : (EGLBoolean)glXMakeCurrent(display, context ? window : None, context));
}

static void add_shader(GLuint program, GLenum kind, const char *text)
{
    GLuint shader = glCreateShader(kind);
    glShaderSource(shader, 1, &text, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
}

static void *make_context(void)
{
    void *context = egl ? eglCreateContext(egl, configuration, NULL,
                                           (EGLint[]){EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE})
                        : glXCreateContext(display, visual, NULL, True);
    REQUIRE(context);
    make_current(context);
    GLuint program = glCreateProgram();
    add_shader(program, GL_VERTEX_SHADER,
               "#version 100\nattribute vec4 corner; void main() { gl_Position = corner; }");
    add_shader(program, GL_FRAGMENT_SHADER,
               "#version 100\nprecision highp float; uniform int rounds; void main() {"
               "vec2 point = gl_FragCoord.xy / 64.0;"
               "for (int i = 0; i < rounds; i++) point = sin(point.yx * 3.0 + point);"
               "gl_FragColor = vec4(abs(point), 0.5, 0.5); }");
    glLinkProgram(program);
    glUseProgram(program);
    static const float corners[] = {-1, -1, 3, -1, -1, 3};
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, corners);
    glEnableVertexAttribArray(0);
    glEnable(GL_BLEND);
    glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
    REQUIRE(glGetError() == GL_NO_ERROR);
    return context;
}

static void destroy_context(void *context)
{
    make_current(NULL);
    if (egl)
        eglDestroyContext(egl, context);
    else
        glXDestroyContext(display, context);
}

static void swap(void)
{
    if (egl)
        eglSwapBuffers(egl, surface);
    else
        glXSwapBuffers(display, window);
}

static void draw(int rounds, int shadow_rounds)
{
    static const char *const names[] = {"sky pass", "shadow pass", "post pass"};
    glClear(GL_COLOR_BUFFER_BIT);
    glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, 5, "scene and what is past its length");
    for (int pass = 0; pass < 3; pass++) {
        glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, names[pass]);
        glUniform1i(0, pass == 1 ? shadow_rounds : rounds);
        glDrawArrays(GL_TRIANGLES, 0, 3);
        glPopDebugGroup();
    }
    glPopDebugGroup();
}

/* As a game does for each thing that it draws. */
static void update_constants(void)
{
    static const float matrix[16];
    glBindBuffer(GL_UNIFORM_BUFFER, 1);
    glBufferData(GL_UNIFORM_BUFFER, 500 * sizeof matrix, NULL, GL_STREAM_DRAW);
    for (GLintptr i = 0; i < 500; i++)
        glBufferSubData(GL_UNIFORM_BUFFER, i * (GLintptr)sizeof matrix, sizeof matrix, matrix);
}

static void swap_amid_queries(bool leaves_error)
{
    GLuint queries[2], buffer, samples;
    GLint bound;
    glGenQueries(2, queries);
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_QUERY_BUFFER, buffer);
    glBufferData(GL_QUERY_BUFFER, 64, NULL, GL_STREAM_READ);
    glBeginQuery(GL_TIME_ELAPSED, queries[0]);
    glBeginQuery(GL_SAMPLES_PASSED, queries[1]);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    if (leaves_error)
        glEnable(0);
    swap();
    REQUIRE(glGetError() == (leaves_error ? GL_INVALID_ENUM : GL_NO_ERROR));
    glEndQuery(GL_SAMPLES_PASSED);
    glEndQuery(GL_TIME_ELAPSED);
    glGetIntegerv(GL_QUERY_BUFFER_BINDING, &bound);
    glDeleteBuffers(1, &buffer);
    glGetQueryObjectuiv(queries[1], GL_QUERY_RESULT, &samples);
    REQUIRE(bound == (GLint)buffer && samples == SIZE * SIZE);
}

SEPARATE static void think_hard(void)
{
    SPIN_MICROSECONDS(120000);
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 4);
    long frames = strtol(argv[1], NULL, 10);
    const char *plant = argv[2];
    bool has_queries = strcmp(plant, "queries") == 0;
    int rounds = strcmp(plant, "empty") == 0 ? 0 : USUAL_ROUNDS;
    make_window(argv[3]);
    void *contexts[] = {make_context(), has_queries ? make_context() : NULL};
    for (long frame = 0; frame < frames; frame++) {
        const char *now = frame == frames * 2 / 3 ? plant : "";
        if (has_queries && frame / 2 == frames / 4) {
            destroy_context(contexts[frame % 2]);
            contexts[frame % 2] = make_context();
        }
        if (has_queries)
            make_current(contexts[frame % 2]);
        if (strcmp(now, "cpu") == 0)
            think_hard();
        if (!rounds)
            update_constants();
        draw(rounds, strcmp(now, "gpu") == 0 ? HEAVY_ROUNDS : rounds);
        if (has_queries)
            swap_amid_queries(frame % 3 == 0);
        else
            swap();
        REQUIRE(glGetError() == GL_NO_ERROR);
    }
    static uint32_t pixels[SIZE * SIZE];
    draw(rounds, rounds + 1);
    glReadPixels(0, 0, SIZE, SIZE, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    uint32_t sum = 0;
    for (size_t i = 0; i < sizeof pixels / sizeof *pixels; i++)
        sum = sum * 31 + pixels[i];
    printf("%08x %s\n", sum, glGetString(GL_RENDERER));
    return 0;
}
