/* "Did you mean": the known word that is nearest to a mistyped one. */
#pragma once

#include <stddef.h>

/* Set `typed`, offer every known word, and read `best`. */
struct bt_suggestion {
    const char *typed;
    const char *best; /* NULL while nothing is near enough */
    size_t distance;
};

void bt_suggestion_offer(struct bt_suggestion *suggestion, const char *word);
