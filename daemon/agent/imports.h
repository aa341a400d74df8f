/* Changes where the main program's calls to a library function go.
 *
 * Exporting a function would do that for every library too. But a library may have a variable of
 * the same name, as GL loaders do, and would then write to the agent's code.
 */
#pragma once

/* Calls `replace` for each function that the program imports, and puts what it returns in the
 * function's place, unless that is NULL. Does nothing to a program that was linked with `-z now`,
 * whose table of imports is read-only. */
void bt_imports_replace(void *(*replace)(const char *name));
