/* Finding what the agent stands in front of. lookup.c also replaces dlsym, through which SDL and
 * many engines reach the call that presents. */
#pragma once

/* The definition that the program would get without the agent, or NULL. Keeps errno. */
void *bt_find_next(const char *name);

/* The same, or else the one in this library if the program has loaded it privately. What holds the
 * definition stays loaded for good. */
void *bt_find_and_keep(const char *name, const char *library);
