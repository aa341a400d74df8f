#include "daemon/agent/gl.h"

#include "daemon/agent/agent.h"
#include "daemon/agent/frames.h"
#include "daemon/agent/imports.h"
#include "daemon/agent/lookup.h"
#include "daemon/agent/system/lines.h"

#include <stddef.h>

/* Every call here takes up to four arguments of a word each, and returns a flag or nothing. On all
 * of Linux's calling conventions this one type passes any of them on unchanged. */
#define SWAP_PARAMETERS void *display, void *surface, void *damage, void *damage_count
#define SWAP_ARGUMENTS display, surface, damage, damage_count
typedef unsigned swap_call(SWAP_PARAMETERS);
typedef void *address_call(const char *name);

/* GL's entry points jump to the driver and leave no frame, and a driver seldom has symbols. These
 * are only there to be on the stack, and are exported so that stripping keeps their names. */
#define DEFINE_NAMED_CALL(name)                                                                    \
    BT_EXPORT void name(swap_call *real, SWAP_PARAMETERS);                                         \
    __attribute__((noinline)) void name(swap_call *real, SWAP_PARAMETERS)                          \
    {                                                                                              \
        real(SWAP_ARGUMENTS);                                                                      \
        __asm__ volatile("" : : "r"(#name)); /* no tail call, and no folding into its twin */      \
    }
DEFINE_NAMED_CALL(backtrail_glCompileShader)
DEFINE_NAMED_CALL(backtrail_glLinkProgram)

static void *stand_in_for_import(const char *name);

static unsigned swap_buffers(swap_call *real, SWAP_PARAMETERS)
{
    if (!real)
        return 0;
    if (!bt_presents_by_gl())
        bt_imports_replace(stand_in_for_import);
    int64_t began = bt_present_begin(true);
    unsigned result = real(SWAP_ARGUMENTS);
    bt_present_end(began);
    return result;
}

static void *get_address(address_call *real, const char *name)
{
    void *found = real ? real(name) : NULL;
    const struct bt_gl_hook *hook = bt_gl_hook_named(name);
    return hook ? bt_gl_substitute(hook, found) : found;
}

/* ---- Stand-ins for addresses that were looked up. A process may hold several implementations, one
 * calling the other (ANGLE on EGL), so each address gets a stand-in of its own. ---- */

#define STAND_INS 16
#define FOR_EACH_STAND_IN(X)                                                                       \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)

struct stand_ins {
    void *functions[STAND_INS];
    _Atomic(void *) reals[STAND_INS];
};

static struct stand_ins swaps, lookups, compiles, links;

#define DEFINE_STAND_INS(number)                                                                   \
    static unsigned swap_buffers_##number(SWAP_PARAMETERS)                                         \
    {                                                                                              \
        return swap_buffers(swaps.reals[number], SWAP_ARGUMENTS);                                  \
    }                                                                                              \
    static void compile_##number(SWAP_PARAMETERS)                                                  \
    {                                                                                              \
        backtrail_glCompileShader(compiles.reals[number], SWAP_ARGUMENTS);                         \
    }                                                                                              \
    static void link_##number(SWAP_PARAMETERS)                                                     \
    {                                                                                              \
        backtrail_glLinkProgram(links.reals[number], SWAP_ARGUMENTS);                              \
    }                                                                                              \
    static void *get_address_##number(const char *name)                                            \
    {                                                                                              \
        return get_address(lookups.reals[number], name);                                           \
    }
FOR_EACH_STAND_IN(DEFINE_STAND_INS)

#define SWAP_STAND_IN(number) swap_buffers_##number,
#define LOOKUP_STAND_IN(number) get_address_##number,
#define COMPILE_STAND_IN(number) compile_##number,
#define LINK_STAND_IN(number) link_##number,
static struct stand_ins compiles = {.functions = {FOR_EACH_STAND_IN(COMPILE_STAND_IN)}};
static struct stand_ins links = {.functions = {FOR_EACH_STAND_IN(LINK_STAND_IN)}};
static struct stand_ins swaps = {.functions = {FOR_EACH_STAND_IN(SWAP_STAND_IN)}};
static struct stand_ins lookups = {.functions = {FOR_EACH_STAND_IN(LOOKUP_STAND_IN)}};

/* With none left, the program gets the real function and its frames go unseen. */
static void *stand_in_for(struct stand_ins *stand_ins, void *real)
{
    for (size_t i = 0; i < STAND_INS; i++) {
        void *held = NULL;
        if (real == stand_ins->functions[i] ||
            atomic_compare_exchange_strong(&stand_ins->reals[i], &held, real) || held == real)
            return stand_ins->functions[i];
    }
    return real;
}

/* ---- The symbols that programs link to. ---- */

enum {
    GLX_SWAP,
    EGL_SWAP,
    GLX_LOOKUP,
    GLX_LOOKUP_ARB,
    EGL_LOOKUP,
    EXPORTED_COUNT
};

BT_EXPORT swap_call glXSwapBuffers, eglSwapBuffers;
BT_EXPORT address_call glXGetProcAddress, glXGetProcAddressARB, eglGetProcAddress;

struct bt_gl_hook {
    const char *name;
    struct stand_ins *stand_ins;
    void *exported;
    const char *libraries[2];
};

static const struct bt_gl_hook hooks[] = {
    [GLX_SWAP] = {"glXSwapBuffers", &swaps, glXSwapBuffers, {"libGL.so.1", "libGLX.so.0"}},
    [EGL_SWAP] = {"eglSwapBuffers", &swaps, eglSwapBuffers, {"libEGL.so.1", "libEGL.so"}},
    [GLX_LOOKUP] = {"glXGetProcAddress",
                    &lookups,
                    glXGetProcAddress,
                    {"libGL.so.1", "libGLX.so.0"}},
    [GLX_LOOKUP_ARB] = {"glXGetProcAddressARB",
                        &lookups,
                        glXGetProcAddressARB,
                        {"libGL.so.1", "libGLX.so.0"}},
    [EGL_LOOKUP] = {"eglGetProcAddress", &lookups, eglGetProcAddress, {"libEGL.so.1", "libEGL.so"}},
    {.name = "eglSwapBuffersWithDamageKHR", .stand_ins = &swaps},
    {.name = "eglSwapBuffersWithDamageEXT", .stand_ins = &swaps},
    {.name = "glCompileShader", .stand_ins = &compiles},
    {.name = "glCompileShaderARB", .stand_ins = &compiles},
    {.name = "glLinkProgram", .stand_ins = &links},
    {.name = "glLinkProgramARB", .stand_ins = &links},
};

static void *behind(const struct bt_gl_hook *hook)
{
    static _Atomic(void *) found[EXPORTED_COUNT];
    for (size_t i = 0; !found[hook - hooks] && i < 2; i++)
        found[hook - hooks] = bt_find_and_keep(hook->name, hook->libraries[i]);
    return found[hook - hooks];
}

unsigned glXSwapBuffers(SWAP_PARAMETERS)
{
    return swap_buffers(behind(&hooks[GLX_SWAP]), SWAP_ARGUMENTS);
}

unsigned eglSwapBuffers(SWAP_PARAMETERS)
{
    return swap_buffers(behind(&hooks[EGL_SWAP]), SWAP_ARGUMENTS);
}

void *glXGetProcAddress(const char *name)
{
    return get_address(behind(&hooks[GLX_LOOKUP]), name);
}

void *glXGetProcAddressARB(const char *name)
{
    return get_address(behind(&hooks[GLX_LOOKUP_ARB]), name);
}

void *eglGetProcAddress(const char *name)
{
    return get_address(behind(&hooks[EGL_LOOKUP]), name);
}

const struct bt_gl_hook *bt_gl_hook_named(const char *name)
{
    for (size_t i = 0; name && i < sizeof hooks / sizeof hooks[0]; i++)
        if (bt_is_same_text(name, hooks[i].name))
            return &hooks[i];
    return NULL;
}

/* A library that was preloaded ahead of the agent keeps the calls that it wraps. */
static void *stand_in_for_import(const char *name)
{
    const struct bt_gl_hook *hook = bt_gl_hook_named(name);
    void *next = hook && !hook->exported ? bt_find_next(name) : NULL;
    return next && next == bt_find_first(name) ? bt_gl_substitute(hook, next) : NULL;
}

bool bt_gl_is_exported(const struct bt_gl_hook *hook)
{
    return hook->exported;
}

void *bt_gl_substitute(const struct bt_gl_hook *hook, void *found)
{
    if (!found)
        return NULL;
    if (found == hook->exported)
        return behind(hook) ? found : NULL;
    return stand_in_for(hook->stand_ins, found);
}
