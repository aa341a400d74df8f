#include "common/base/suggestion.h"

#include "common/base/memory.h"

#include <ctype.h>
#include <string.h>

#define LONGEST_WORD 64

/* Counts characters added, removed, changed or swapped with a neighbour, whatever their case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_WORD + 1] = {{0}};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            bool differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            row[j] = BT_MIN(above[j - 1] + differs, BT_MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = BT_MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void bt_suggestion_offer(struct bt_suggestion *suggestion, const char *word)
{
    const char *typed = suggestion->typed;
    size_t typed_length = strlen(typed), length = strlen(word);
    size_t allowed = typed_length < 6 ? 1 : 2, distance = allowed + 1;
    if (typed_length > 1 && typed_length <= LONGEST_WORD && length <= LONGEST_WORD)
        distance = edit_distance(typed, typed_length, word, length);
    /* A word that holds what was typed is offered too, behind any slip of the fingers. */
    if (distance > allowed) {
        if (typed_length < 3 || !strcasestr(word, typed))
            return;
        distance = allowed + length - typed_length;
    }
    if (!suggestion->best || distance < suggestion->distance) {
        suggestion->best = word;
        suggestion->distance = distance;
    }
}
