/* Frames from GLX and EGL, whether the program links to the call, asks GetProcAddress or uses
 * dlsym; and the calls that compile and link shaders, so that a stack shows them. */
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
