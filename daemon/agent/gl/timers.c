#include "daemon/agent/gl/timers.h"

#include "daemon/agent/system/lines.h"

#include <stdlib.h>
#include <string.h>

enum {
    RENDERER = 0x1f01,
    VERSION = 0x1f02,
    EXTENSIONS = 0x1f03,
    EXTENSION_COUNT = 0x821d,
    QUERY_COUNTER_BITS = 0x8864,
};

struct gl_version {
    bt_gl_finder *find;
    bool is_embedded;
    long number; /* 33 for 3.3 */
};

static const char *get_string(bt_gl_finder *find, unsigned what)
{
    const char *(*get)(unsigned) = find("glGetString");
    const char *text = get ? get(what) : NULL;
    return text ? text : "";
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static struct gl_version version_of(bt_gl_finder *find)
{
    const char *text = get_string(find, VERSION);
    const char *rest = text + strcspn(text, "0123456789");
    long major = (long)bt_take_number(&rest, 10);
    long minor = *rest++ == '.' ? (long)bt_take_number(&rest, 10) : 0;
    return (struct gl_version){find, starts_with(text, "OpenGL ES"), major * 10 + minor};
}

/* A core profile refuses to list them in one string, and an old context has no other way. */
static bool has_extension(const struct gl_version *version, const char *name)
{
    size_t length = strlen(name);
    if (version->number < 30) {
        for (const char *at = get_string(version->find, EXTENSIONS); (at = strstr(at, name));
             at += length)
            if (at[length] == ' ' || !at[length])
                return true;
        return false;
    }
    void (*get_integer)(unsigned, int *) = version->find("glGetIntegerv");
    const char *(*get_one)(unsigned, int) = version->find("glGetStringi");
    int count = 0;
    if (get_integer && get_one)
        get_integer(EXTENSION_COUNT, &count);
    for (int i = 0; i < count; i++) {
        const char *extension = get_one(EXTENSIONS, i);
        if (extension && strcmp(extension, name) == 0)
            return true;
    }
    return false;
}

static bool has_timers(const struct gl_version *version)
{
    if (version->is_embedded)
        return has_extension(version, "GL_EXT_disjoint_timer_query");
    return version->number >= 33 || has_extension(version, "GL_ARB_timer_query");
}

struct bt_gl_timers bt_gl_timers_find(bt_gl_finder *find)
{
    struct gl_version version = version_of(find);
    const char *renderer = get_string(find, RENDERER);
    struct bt_gl_timers timers = {
        .is_software = strstr(renderer, "llvmpipe") || strstr(renderer, "softpipe"),
        .is_on_vulkan = starts_with(renderer, "zink") || starts_with(renderer, "ANGLE"),
    };
    if (!has_timers(&version))
        return timers;
#define FIND(name) find(version.is_embedded ? name "EXT" : (name))
    timers.generate = FIND("glGenQueries");
    timers.exists = FIND("glIsQuery");
    timers.write = FIND("glQueryCounter");
    timers.get_result = FIND("glGetQueryObjectui64v");
    void (*describe)(unsigned, unsigned, int *) = FIND("glGetQueryiv");
    timers.get_integer = find("glGetIntegerv");
    timers.flush = find("glFlush");
    if (version.number >= (version.is_embedded ? 30 : 32))
        timers.get_wide_integer = find("glGetInteger64v");
    if (!version.is_embedded &&
        (version.number >= 44 || has_extension(&version, "GL_ARB_query_buffer_object") ||
         has_extension(&version, "GL_AMD_query_buffer_object")))
        timers.bind_buffer = find("glBindBuffer");
    if (timers.generate && timers.exists && timers.write && timers.get_result && describe &&
        timers.get_integer && timers.flush)
        describe(BT_GL_TIMESTAMP, QUERY_COUNTER_BITS, &timers.bits);
    return timers;
}
