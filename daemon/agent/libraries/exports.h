/* Hooks for the functions of libraries that a program may not have at all: SDL, X11 and liburing.
 *
 * The agent exports each, which catches the calls that were linked, and answers dlsym with a
 * stand-in for the address that was found. A program that looks for one without its library must
 * still find nothing, and a plugin must reach the copy of the library that it was linked with.
 */
#pragma once

#include "daemon/agent/agent.h"

#include <stdint.h>

#define BT_STAND_INS 6
#define BT_REMEMBERED_CALLERS 16

struct bt_export {
    const char *name;
    void *exported;
    void *stand_ins[BT_STAND_INS];
    _Atomic(void *) reals[BT_STAND_INS]; /* what each of those calls */
    _Atomic(void *) global;              /* the next definition, where all can see one */
    struct {
        _Atomic(const void *) address;
        _Atomic(void *) real;
    } callers[BT_REMEMBERED_CALLERS];
};

/* Each ends with NULL. */
extern struct bt_export *const bt_sdl_exports[], *const bt_x11_exports[], *const bt_uring_exports[];

/* The function that the code at `caller` would have called without the agent, or NULL. Its library
 * stays loaded for good. Keeps errno. */
void *bt_export_real(struct bt_export *hook, const void *caller);

/* For dlsym; NULL for any other name. It needs no start-up. */
struct bt_export *bt_export_named(const char *name);
/* Whether to call bt_export_look_up. Otherwise the answer of libc is right as it is. */
bool bt_export_answers(struct bt_export *hook, void *handle, const void *caller);
void *bt_export_look_up(struct bt_export *hook, void *handle, const void *caller);

/* For the object at that address, between its relocation and its constructors. */
void bt_exports_note_load(const void *address);

#define BT_WITHOUT_BRACKETS(...) __VA_ARGS__

#define BT_STAND_IN(number, type, name, wrapper, parameters, arguments)                            \
    static type name##_##number parameters                                                         \
    {                                                                                              \
        return wrapper(name##_export.reals[number], BT_WITHOUT_BRACKETS arguments);                \
    }

/* Defines the function `name` and `name_export`. The wrapper takes the real function, and then the
 * arguments. It is inlined, so that a stack shows the name that the program called. */
#define BT_DEFINE_EXPORT(type, name, wrapper, parameters, arguments)                               \
    static struct bt_export name##_export;                                                         \
    BT_EXPORT type name parameters;                                                                \
    type name parameters                                                                           \
    {                                                                                              \
        void *real = bt_export_real(&name##_export, __builtin_return_address(0));                  \
        return real ? wrapper(real, BT_WITHOUT_BRACKETS arguments) : (type){0};                    \
    }                                                                                              \
    BT_STAND_IN(0, type, name, wrapper, parameters, arguments)                                     \
    BT_STAND_IN(1, type, name, wrapper, parameters, arguments)                                     \
    BT_STAND_IN(2, type, name, wrapper, parameters, arguments)                                     \
    BT_STAND_IN(3, type, name, wrapper, parameters, arguments)                                     \
    BT_STAND_IN(4, type, name, wrapper, parameters, arguments)                                     \
    BT_STAND_IN(5, type, name, wrapper, parameters, arguments)                                     \
    static struct bt_export name##_export = {                                                      \
        #name, name, .stand_ins = {name##_0, name##_1, name##_2, name##_3, name##_4, name##_5}};

#define BT_WRAPPER static inline __attribute__((always_inline))
