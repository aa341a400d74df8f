/* Stands in front of GL's calls, whether the program links to them, asks GetProcAddress or uses
 * dlsym. hooks.c has the table of them. */
#pragma once

#include <stdbool.h>

struct bt_gl_hook;

/* NULL for a function that is not hooked. Calls nothing in libc. */
const struct bt_gl_hook *bt_gl_hook_named(const char *name);

/* Whether the agent defines that symbol itself. */
bool bt_gl_is_exported(const struct bt_gl_hook *hook);

/* What to give a program that looked the function up and found `found`. NULL when that is the
 * agent's own definition with nothing behind it: the program must not think that GL is loaded. */
void *bt_gl_substitute(const struct bt_gl_hook *hook, void *found);

/* The system's own GetProcAddress, of EGL or of GLX. NULL when that is not loaded. */
void *(*bt_gl_finder_of(bool is_egl))(const char *name);
