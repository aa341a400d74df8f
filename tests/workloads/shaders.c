/* Compiles a long shader in the middle of 60 frames, once by each way of reaching the call. It is
 * never linked or drawn with, so all the time is in the driver's own parser. */
#define GL_GLEXT_PROTOTYPES
#include "tests/workloads/glx_window.h"

static char *write_source(int variant)
{
    char *source;
    size_t size;
    FILE *text = open_memstream(&source, &size);
    fprintf(text, "uniform float u; void main() { float x = %d.0;\n", variant);
    for (int i = 0; i < 4000; i++)
        fprintf(text, "x = x * u + %d.5;\n", i);
    fprintf(text, "gl_FragColor = vec4(x); }\n");
    fclose(text);
    return source;
}

static __attribute__((noinline)) void load_material(int frame)
{
    PFNGLCOMPILESHADERPROC looked_up =
        (PFNGLCOMPILESHADERPROC)glXGetProcAddress((const GLubyte *)"glCompileShader");
    char *source = write_source(frame);
    GLuint shader = glCreateShader(GL_FRAGMENT_SHADER);
    glShaderSource(shader, 1, (const char *[]){source}, NULL);
    if (frame == 20)
        glCompileShader(shader);
    else
        looked_up(shader);
    GLint is_compiled;
    glGetShaderiv(shader, GL_COMPILE_STATUS, &is_compiled);
    REQUIRE(is_compiled);
    free(source);
}

int main(void)
{
    Display *display = XOpenDisplay(NULL);
    Window window = make_glx_window(display);
    for (int frame = 1; frame <= 60; frame++) {
        if (frame == 20 || frame == 40)
            load_material(frame);
        glXSwapBuffers(display, window);
    }
    return 0;
}
