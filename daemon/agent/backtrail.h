/* Marks for Backtrail, the flight recorder, in C and C++.
 *
 *     BACKTRAIL_ZONE("name");            times the rest of the enclosing scope
 *     BACKTRAIL_FRAME();                 ends one frame and begins the next
 *     BACKTRAIL_COUNTER("name", value);  a point of a graph
 *     BACKTRAIL_MARK("text");            an instant
 *     BACKTRAIL_TRIGGER();               asks for a capture
 *
 * Names and texts may be literals or made at run time; they are copied. There is no library to
 * link. When the program is not being recorded a mark costs a predictable branch, and its arguments
 * are not evaluated. Define BACKTRAIL_DISABLE to compile the marks out.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef BACKTRAIL_H
#define BACKTRAIL_H

#if defined BACKTRAIL_DISABLE || !defined __linux__ || !defined __GNUC__

#define BACKTRAIL_ZONE(name) ((void)sizeof((name)[0]))
#define BACKTRAIL_FRAME() ((void)0)
#define BACKTRAIL_COUNTER(name, value) ((void)sizeof((name)[0]), (void)sizeof(+(value)))
#define BACKTRAIL_MARK(text) ((void)sizeof((text)[0]))
#define BACKTRAIL_TRIGGER() ((void)0)

#else

#include <dlfcn.h>
#include <stdint.h>

#ifdef __cplusplus
#define BACKTRAIL_CAST_(type, value) static_cast<type>(value)
#define BACKTRAIL_NULL_ nullptr
extern "C" {
#else
#define BACKTRAIL_CAST_(type, value) ((type)(value))
#define BACKTRAIL_NULL_ ((void *)0)
#endif

/* Version 1 of the ABI: these two structs, which never change, and the agent's symbol
 * `backtrail_agent_1`. Later abilities come under other symbols. Use the macros, not these. */

/* One place in the source. */
struct backtrail_site_1 {
    const char *file;
    uint32_t line;
    uint32_t id; /* 0 at first; the agent's */
};

struct backtrail_api_1 {
    /* Returns what zone_end is to be given, or 0 when that need not be called. */
    uint64_t (*zone_begin)(struct backtrail_site_1 *site, const char *name, int is_literal);
    void (*zone_end)(uint64_t zone);
    void (*frame)(void);
    void (*counter)(struct backtrail_site_1 *site, const char *name, int is_literal, double value);
    void (*mark)(const char *text);
    void (*trigger)(void);
};

/* Weak and hidden: one for each program or library, however many files include this. */
extern const struct backtrail_api_1 *backtrail_found_1 __attribute__((visibility("hidden")));
__attribute__((weak)) const struct backtrail_api_1 *backtrail_found_1; /* NOLINT */

/* A lookup, since the linker would settle a weak reference for good in a program that is not PIE.
 * The priority puts it before the constructors of the program's own objects. */
__attribute__((constructor(101), no_instrument_function)) static void backtrail_find_(void)
{
    backtrail_found_1 = BACKTRAIL_CAST_(const struct backtrail_api_1 *,
                                        dlsym(BACKTRAIL_NULL_, "backtrail_agent_1"));
    if (!backtrail_found_1)
        (void)dlerror();
}

__attribute__((always_inline, no_instrument_function)) static __inline__ void
backtrail_leave_(const uint64_t *zone)
{
    if (__builtin_expect(*zone != 0, 0))
        backtrail_found_1->zone_end(*zone);
}

#ifdef __cplusplus
}
#endif

#define BACKTRAIL_IS_ON_ __builtin_expect(backtrail_found_1 != BACKTRAIL_NULL_, 0)
#define BACKTRAIL_SITE_(site) static struct backtrail_site_1 site = {__FILE__, __LINE__, 0}
#define BACKTRAIL_CALL_(call) (BACKTRAIL_IS_ON_ ? backtrail_found_1->call : (void)0)

#define BACKTRAIL_ZONE_(name, number)                                                              \
    BACKTRAIL_SITE_(backtrail_site_##number);                                                      \
    __attribute__((cleanup(backtrail_leave_), unused)) const uint64_t backtrail_zone_##number =    \
        BACKTRAIL_IS_ON_ ? backtrail_found_1->zone_begin(&backtrail_site_##number, (name),         \
                                                         __builtin_constant_p(name))               \
                         : 0
#define BACKTRAIL_NUMBERED_ZONE_(name, number) BACKTRAIL_ZONE_(name, number)

#define BACKTRAIL_ZONE(name) BACKTRAIL_NUMBERED_ZONE_(name, __COUNTER__)
#define BACKTRAIL_FRAME() BACKTRAIL_CALL_(frame())
#define BACKTRAIL_COUNTER(name, value)                                                             \
    do {                                                                                           \
        BACKTRAIL_SITE_(backtrail_site_);                                                          \
        BACKTRAIL_CALL_(counter(&backtrail_site_, (name), __builtin_constant_p(name),              \
                                BACKTRAIL_CAST_(double, value)));                                  \
    } while (0)
#define BACKTRAIL_MARK(text) BACKTRAIL_CALL_(mark(text))
#define BACKTRAIL_TRIGGER() BACKTRAIL_CALL_(trigger())

#endif
#endif
