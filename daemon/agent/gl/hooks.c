#include "daemon/agent/gl/hooks.h"

#include "daemon/agent/gl/stalls.h"
#include "daemon/agent/gl/swap.h"
#include "daemon/agent/gl/timing.h"
#include "daemon/agent/lookup.h"
#include "daemon/agent/system/lines.h"

#include <stddef.h>

BT_PER_THREAD struct bt_gl_call bt_gl_entered;

struct bt_gl_hook {
    const char *name;
    bt_gl_function *wrapper;
    bt_gl_function *exported;
    const char *libraries[2]; /* where a program may have the exported one privately */
};

enum {
    GLX_SWAP,
    EGL_SWAP,
    GLX_LOOKUP,
    GLX_LOOKUP_ARB,
    EGL_LOOKUP,
    GLX_DESTROY,
    EGL_DESTROY,
    EGL_TERMINATE,
    EXPORTED_COUNT
};

BT_EXPORT bt_gl_function glXSwapBuffers, eglSwapBuffers, glXGetProcAddress, glXGetProcAddressARB,
    eglGetProcAddress, glXDestroyContext, eglDestroyContext, eglTerminate;
static bt_gl_function get_address;

#define GLX_LIBRARIES .libraries = {"libGL.so.1", "libGLX.so.0"}
#define EGL_LIBRARIES .libraries = {"libEGL.so.1", "libEGL.so"}

#define STALL_ROW(name, ...) {"gl" #name, .wrapper = backtrail_gl##name},
#define ALIAS_ROW(name, suffix) {"gl" #name #suffix, .wrapper = backtrail_gl##name},

static const struct bt_gl_hook hooks[] = {
    [GLX_SWAP] = {"glXSwapBuffers", bt_gl_swap_buffers, glXSwapBuffers, GLX_LIBRARIES},
    [EGL_SWAP] = {"eglSwapBuffers", bt_gl_swap_buffers, eglSwapBuffers, EGL_LIBRARIES},
    [GLX_LOOKUP] = {"glXGetProcAddress", get_address, glXGetProcAddress, GLX_LIBRARIES},
    [GLX_LOOKUP_ARB] = {"glXGetProcAddressARB", get_address, glXGetProcAddressARB, GLX_LIBRARIES},
    [EGL_LOOKUP] = {"eglGetProcAddress", get_address, eglGetProcAddress, EGL_LIBRARIES},
    [GLX_DESTROY] = {"glXDestroyContext", bt_gl_destroy_context, glXDestroyContext, GLX_LIBRARIES},
    [EGL_DESTROY] = {"eglDestroyContext", bt_gl_destroy_context, eglDestroyContext, EGL_LIBRARIES},
    [EGL_TERMINATE] = {"eglTerminate", bt_gl_terminate, eglTerminate, EGL_LIBRARIES},
    {"eglSwapBuffersWithDamageKHR", .wrapper = bt_gl_swap_buffers},
    {"eglSwapBuffersWithDamageEXT", .wrapper = bt_gl_swap_buffers},
    {"glPushDebugGroup", .wrapper = bt_gl_push_group},
    {"glPushDebugGroupKHR", .wrapper = bt_gl_push_group},
    {"glPopDebugGroup", .wrapper = bt_gl_pop_group},
    {"glPopDebugGroupKHR", .wrapper = bt_gl_pop_group},

    /* clang-format off */
    BT_GL_STALLS(STALL_ROW)
    BT_GL_STALL_ALIASES(ALIAS_ROW)
    /* clang-format on */
};

static uintptr_t get_address(BT_GL_PARAMETERS)
{
    void *found = (void *)BT_GL_PASS_ON(bt_gl_entered, 1);
    const struct bt_gl_hook *hook = bt_gl_hook_named((const char *)a);
    return (uintptr_t)(hook ? bt_gl_substitute(hook, found) : found);
}

/* ---- Stand-ins for addresses that were looked up. A process may hold several implementations, one
 * calling the other (ANGLE on EGL), so each address gets a stand-in of its own. ---- */

#define STAND_INS 256
/* clang-format off */
#define SIXTEEN(X, high)                                                                           \
    X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7)        \
    X(high##8) X(high##9) X(high##a) X(high##b) X(high##c) X(high##d) X(high##e) X(high##f)
#define FOR_EACH_STAND_IN(X)                                                                       \
    SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) SIXTEEN(X, 0x4)                \
    SIXTEEN(X, 0x5) SIXTEEN(X, 0x6) SIXTEEN(X, 0x7) SIXTEEN(X, 0x8) SIXTEEN(X, 0x9)                \
    SIXTEEN(X, 0xa) SIXTEEN(X, 0xb) SIXTEEN(X, 0xc) SIXTEEN(X, 0xd) SIXTEEN(X, 0xe) SIXTEEN(X, 0xf)
/* clang-format on */

static struct {
    _Atomic(const struct bt_gl_hook *) hook;
    _Atomic(void *) real;
} targets[STAND_INS];

/* A stand-in declares only the arguments that come in registers. Its jump leaves the rest where
 * they are; the compiler would write them back, over what may be the caller's own variables. */
#if defined __i386__
#define IN_REGISTERS(X) X##_NONE
#elif defined __arm__
#define IN_REGISTERS(X) X(a), X(b), X(c), X(d)
#elif defined __x86_64__
#define IN_REGISTERS(X) X(a), X(b), X(c), X(d), X(e), X(f)
#else
#define IN_REGISTERS(X) X(a), X(b), X(c), X(d), X(e), X(f), X(g), X(h)
#endif
#define PARAMETER(name) uintptr_t name
#define PARAMETER_NONE void
#define ARGUMENT(name) name
#define ARGUMENT_NONE
typedef uintptr_t stand_in(IN_REGISTERS(PARAMETER));

#define DEFINE_STAND_IN(number)                                                                    \
    static uintptr_t stand_in_##number(IN_REGISTERS(PARAMETER))                                    \
    {                                                                                              \
        const struct bt_gl_hook *hook = targets[number].hook;                                      \
        bt_gl_entered = (struct bt_gl_call){hook->name, targets[number].real};                     \
        BT_BY_JUMP return ((stand_in *)(void *)hook->wrapper)(IN_REGISTERS(ARGUMENT));             \
    }
FOR_EACH_STAND_IN(DEFINE_STAND_IN)

#define STAND_IN_ROW(number) stand_in_##number,
static stand_in *const stand_ins[STAND_INS] = {FOR_EACH_STAND_IN(STAND_IN_ROW)};

/* With none left, the program gets the real function and its calls go unseen. */
static void *stand_in_for(const struct bt_gl_hook *hook, void *real)
{
    for (size_t i = 0; i < STAND_INS; i++) {
        void *held = NULL;
        if (real == stand_ins[i])
            return real;
        if (atomic_compare_exchange_strong(&targets[i].real, &held, real) || held == real) {
            const struct bt_gl_hook *none = NULL;
            atomic_compare_exchange_strong(&targets[i].hook, &none, hook);
            return stand_ins[i];
        }
    }
    return real;
}

/* ---- The symbols that programs link to. ---- */

static void *behind(const struct bt_gl_hook *hook)
{
    static _Atomic(void *) found[EXPORTED_COUNT];
    for (size_t i = 0; !found[hook - hooks] && i < 2; i++)
        found[hook - hooks] = bt_find_and_keep(hook->name, hook->libraries[i]);
    return found[hook - hooks];
}

#define DEFINE_EXPORT(name, row)                                                                   \
    uintptr_t name(BT_GL_PARAMETERS)                                                               \
    {                                                                                              \
        bt_gl_entered = (struct bt_gl_call){#name, behind(&hooks[row])};                           \
        return bt_gl_entered.real                                                                  \
                   ? BT_GL_PASS_ON((struct bt_gl_call){.real = hooks[row].wrapper}, 2)             \
                   : 0;                                                                            \
    }
DEFINE_EXPORT(glXSwapBuffers, GLX_SWAP)
DEFINE_EXPORT(eglSwapBuffers, EGL_SWAP)
DEFINE_EXPORT(glXGetProcAddress, GLX_LOOKUP)
DEFINE_EXPORT(glXGetProcAddressARB, GLX_LOOKUP_ARB)
DEFINE_EXPORT(eglGetProcAddress, EGL_LOOKUP)
DEFINE_EXPORT(glXDestroyContext, GLX_DESTROY)
DEFINE_EXPORT(eglDestroyContext, EGL_DESTROY)
DEFINE_EXPORT(eglTerminate, EGL_TERMINATE)

void *(*bt_gl_finder_of(bool is_egl))(const char *name)
{
    return behind(&hooks[is_egl ? EGL_LOOKUP : GLX_LOOKUP_ARB]);
}

const struct bt_gl_hook *bt_gl_hook_named(const char *name)
{
    if (!name || !(bt_text_after(name, "gl") || bt_text_after(name, "egl")))
        return NULL;
    for (size_t i = 0; i < sizeof hooks / sizeof hooks[0]; i++)
        if (bt_is_same_text(name, hooks[i].name))
            return &hooks[i];
    return NULL;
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
    return stand_in_for(hook, found);
}
