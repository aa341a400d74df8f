/* Short titles for files that are open together, which keep what tells each from the others. */
#pragma once

#include <stddef.h>

/* What stands between the two names in the title of a comparison. */
#define BT_TITLE_VERSUS " ↔ "

struct bt_titled {
    const char *name;
    const char *path; /* may be NULL */
};

/* The title of `all[index]`, for the caller to free. A long name loses words that the others share,
 * and a name that another file has too gains the folder in which their paths differ. */
char *bt_short_title(const struct bt_titled *all, size_t count, size_t index);
