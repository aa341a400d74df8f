/* 80 frames of GL, of which three stall: in a shader's compiling, an upload and a read-back. Every
 * frame also makes the same calls on a small scale. It is built as a program or as a library. */
#define GL_GLEXT_PROTOTYPES
#include "daemon/agent/backtrail.h"
#include "tests/workloads/glx_window.h"

#define SIDE 3072

static float *pixels;

/* The driver calls this from within glCompileShader, to tell of the error at the shader's end. */
static void note_message(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length,
                         const char *text, const void *context)
{
    BACKTRAIL_ZONE("message");
}

static __attribute__((noinline)) void load_material(void)
{
    BACKTRAIL_ZONE("material");
    char *source;
    size_t size;
    FILE *text = open_memstream(&source, &size);
    fputs("uniform float u; void main() { float x = u;\n", text);
    for (int i = 0; i < 20000; i++)
        fprintf(text, "x = x * u + %d.5;\n", i);
    fputs("gl_FragColor = undeclared; }\n", text);
    fclose(text);
    GLuint shader = glCreateShader(GL_FRAGMENT_SHADER);
    glShaderSource(shader, 1, (const char *[]){source}, NULL);
    glCompileShader(shader);
    free(source);
}

static __attribute__((noinline)) void upload(int side)
{
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, side, side, 0, GL_LUMINANCE, GL_FLOAT, pixels);
    REQUIRE(!glGetError());
}

static __attribute__((noinline)) void read_back(void)
{
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RED, GL_FLOAT, pixels);
    REQUIRE(!glGetError());
}

int main(void)
{
    Display *display = XOpenDisplay(NULL);
    Window window = make_glx_window(display);
    glEnable(GL_DEBUG_OUTPUT);
    glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
    glDebugMessageCallback(note_message, NULL);
    pixels = calloc((size_t)SIDE * SIDE, sizeof *pixels);
    pixels[SIDE + 1] = 1;
    GLuint program = glCreateProgram();
    for (int frame = 1; frame <= 80; frame++) {
        if (frame == 20)
            load_material();
        if (frame == 40)
            upload(SIDE);
        if (frame == 60) {
            pixels[SIDE + 1] = 0;
            read_back();
        }
        for (int i = 0; i < 100; i++)
            glGetProgramiv(program, GL_LINK_STATUS, &(GLint){0});
        glXSwapBuffers(display, window);
    }
    REQUIRE(pixels[SIDE + 1] == 1 && pixels[SIDE] == 0);
    puts("done");
    return 0;
}
