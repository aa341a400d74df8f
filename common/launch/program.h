/* Finds the file that a command names, and explains why the kernel would not run it. */
#pragma once

#include "common/base/error.h"

/* The absolute path of an executable file, or NULL. A `name` without a slash is looked up in
 * `search_path`, a value of PATH or NULL. Relative paths are taken from the absolute `folder`. */
char *bt_program_find(const char *name, const char *search_path, const char *folder,
                      struct bt_error *error);

/* Whether it is text without a `#!` line, which shells give to /bin/sh. */
bool bt_program_is_bare_script(const char *path);

/* For an exec of `path` that failed with the errno value `code`. */
void bt_program_explain(const char *path, int code, struct bt_error *error);
