/* Marks for Backtrail, the flight recorder, in C and C++.
 *
 *     BACKTRAIL_ZONE("name");            times the rest of the enclosing scope
 *     BACKTRAIL_FRAME();                 ends one frame and begins the next
 *     BACKTRAIL_COUNTER("name", value);  a point of a graph
 *     BACKTRAIL_MARK("text");            an instant
 *     BACKTRAIL_TRIGGER();               asks for a capture
 *
 *     BACKTRAIL_ZONE_NUMBER("key", n);   a value of the thread's innermost zone
 *     BACKTRAIL_ZONE_TEXT("key", text);
 *
 *     BACKTRAIL_ASYNC_BEGIN("name", id); a zone that any thread may end, and its values
 *     BACKTRAIL_ASYNC_NUMBER(id, "key", n);
 *     BACKTRAIL_ASYNC_TEXT(id, "key", text);
 *     BACKTRAIL_ASYNC_END(id);
 *
 *     BACKTRAIL_FLOW_BEGIN(id);          an arrow from here, as where a job is submitted,
 *     BACKTRAIL_FLOW_STEP(id);           by way of here,
 *     BACKTRAIL_FLOW_END(id);            to here, as where it runs
 *
 * An id is an integer or a pointer, and may be used again once its zone or flow has ended.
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
#define BACKTRAIL_ZONE_NUMBER(key, number) ((void)sizeof((key)[0]), (void)sizeof(+(number)))
#define BACKTRAIL_ZONE_TEXT(key, text) ((void)sizeof((key)[0]), (void)sizeof((text)[0]))
#define BACKTRAIL_ASYNC_BEGIN(name, id) ((void)sizeof((name)[0]), BACKTRAIL_ASYNC_END(id))
#define BACKTRAIL_ASYNC_NUMBER(id, key, number)                                                    \
    (BACKTRAIL_ASYNC_END(id), BACKTRAIL_ZONE_NUMBER(key, number))
#define BACKTRAIL_ASYNC_TEXT(id, key, text)                                                        \
    (BACKTRAIL_ASYNC_END(id), BACKTRAIL_ZONE_TEXT(key, text))
#define BACKTRAIL_ASYNC_END(id) ((void)sizeof(((void)(id), 1)))
#define BACKTRAIL_FLOW_BEGIN(id) BACKTRAIL_ASYNC_END(id)
#define BACKTRAIL_FLOW_STEP(id) BACKTRAIL_ASYNC_END(id)
#define BACKTRAIL_FLOW_END(id) BACKTRAIL_ASYNC_END(id)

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

/* Version 2 adds this table, as `backtrail_agent_2`. An agent without it records the rest. */
struct backtrail_api_2 {
    void (*zone_number)(const char *key, double number);
    void (*zone_text)(const char *key, const char *text);
    void (*async_begin)(struct backtrail_site_1 *site, const char *name, int is_literal,
                        uint64_t id);
    void (*async_number)(uint64_t id, const char *key, double number);
    void (*async_text)(uint64_t id, const char *key, const char *text);
    void (*async_end)(uint64_t id);
    void (*flow_begin)(uint64_t id);
    void (*flow_step)(uint64_t id);
    void (*flow_end)(uint64_t id);
};

/* Weak and hidden: one for each program or library, however many files include this. */
extern const struct backtrail_api_1 *backtrail_found_1 __attribute__((visibility("hidden")));
__attribute__((weak)) const struct backtrail_api_1 *backtrail_found_1; /* NOLINT */
extern const struct backtrail_api_2 *backtrail_found_2 __attribute__((visibility("hidden")));
__attribute__((weak)) const struct backtrail_api_2 *backtrail_found_2; /* NOLINT */

/* A lookup, since the linker would settle a weak reference for good in a program that is not PIE.
 * The priority puts it before the constructors of the program's own objects. */
__attribute__((constructor(101), no_instrument_function)) static void backtrail_find_(void)
{
    backtrail_found_1 = BACKTRAIL_CAST_(const struct backtrail_api_1 *,
                                        dlsym(BACKTRAIL_NULL_, "backtrail_agent_1"));
    if (backtrail_found_1)
        backtrail_found_2 = BACKTRAIL_CAST_(const struct backtrail_api_2 *,
                                            dlsym(BACKTRAIL_NULL_, "backtrail_agent_2"));
    if (!backtrail_found_2)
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

/* A pointer goes by way of uintptr_t, which would cut an integer short in a 32-bit program. */
extern "C++" {
template <typename Integer>
__attribute__((always_inline, no_instrument_function)) inline uint64_t backtrail_id_(Integer id)
{
    return static_cast<uint64_t>(id);
}

template <typename Object>
__attribute__((always_inline, no_instrument_function)) inline uint64_t backtrail_id_(Object *id)
{
    return reinterpret_cast<uintptr_t>(id);
}
}
#define BACKTRAIL_ID_(id) backtrail_id_(id)
#else
#define BACKTRAIL_IS_POINTER_(id) (__builtin_classify_type(id) == __builtin_classify_type(""))
#define BACKTRAIL_ID_(id)                                                                          \
    ((uint64_t) __builtin_choose_expr(BACKTRAIL_IS_POINTER_(id), (uintptr_t)(id), (id)))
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

#define BACKTRAIL_CALL_2_(call)                                                                    \
    (__builtin_expect(backtrail_found_2 != BACKTRAIL_NULL_, 0) ? backtrail_found_2->call : (void)0)

#define BACKTRAIL_ZONE_NUMBER(key, number)                                                         \
    BACKTRAIL_CALL_2_(zone_number((key), BACKTRAIL_CAST_(double, number)))
#define BACKTRAIL_ZONE_TEXT(key, text) BACKTRAIL_CALL_2_(zone_text((key), (text)))
#define BACKTRAIL_ASYNC_BEGIN(name, id)                                                            \
    do {                                                                                           \
        BACKTRAIL_SITE_(backtrail_site_);                                                          \
        BACKTRAIL_CALL_2_(                                                                         \
            async_begin(&backtrail_site_, (name), __builtin_constant_p(name), BACKTRAIL_ID_(id))); \
    } while (0)
#define BACKTRAIL_ASYNC_NUMBER(id, key, number)                                                    \
    BACKTRAIL_CALL_2_(async_number(BACKTRAIL_ID_(id), (key), BACKTRAIL_CAST_(double, number)))
#define BACKTRAIL_ASYNC_TEXT(id, key, text)                                                        \
    BACKTRAIL_CALL_2_(async_text(BACKTRAIL_ID_(id), (key), (text)))
#define BACKTRAIL_ASYNC_END(id) BACKTRAIL_CALL_2_(async_end(BACKTRAIL_ID_(id)))
#define BACKTRAIL_FLOW_BEGIN(id) BACKTRAIL_CALL_2_(flow_begin(BACKTRAIL_ID_(id)))
#define BACKTRAIL_FLOW_STEP(id) BACKTRAIL_CALL_2_(flow_step(BACKTRAIL_ID_(id)))
#define BACKTRAIL_FLOW_END(id) BACKTRAIL_CALL_2_(flow_end(BACKTRAIL_ID_(id)))

#endif
#endif
