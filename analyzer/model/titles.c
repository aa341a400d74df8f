#include "analyzer/model/titles.h"

#include "common/base/buffer.h"

#include <ctype.h>

/* In bytes. What is needed stays, even if it is longer. */
#define LONGEST_TITLE 36
#define LONGEST_SIDE 22

struct word {
    size_t start;
    size_t end; /* with the punctuation that follows it */
    bool is_needed;
    bool is_dropped;
};

typedef BT_ARRAY(struct word) words;

static bool is_in_word(char byte)
{
    return byte & 0x80 || isalnum((unsigned char)byte);
}

static void split_words(const char *name, words *found)
{
    for (size_t at = 0; name[at]; at++) {
        if (!at || (is_in_word(name[at]) && !is_in_word(name[at - 1])))
            bt_array_push(found, (struct word){.start = at});
        bt_array_last(found).end = at + 1;
    }
}

static void keep_difference(words *found, const char *name, const char *other)
{
    size_t same = 0;
    while (name[same] && name[same] == other[same])
        same++;
    bt_array_for_each(word, found)
        word->is_needed |= word->start <= same && same < word->end;
}

/* The extension goes first, and the word before it last, since that is a capture's time. */
static void drop_words(words *found, size_t length, size_t longest)
{
    size_t count = found->count;
    for (size_t step = 0; count > 2 && step + 1 < count && length > longest; step++) {
        size_t index = !step ? count - 1 : step + 2 == count ? count - 2 : count - 2 - step;
        struct word *word = &found->items[index];
        word->is_dropped = !word->is_needed;
        length -= word->is_dropped ? word->end - word->start : 0;
    }
}

static void add_shortened(bt_buffer *title, const char *name, const bt_texts *others,
                          size_t longest)
{
    words found = {0};
    split_words(name, &found);
    bt_array_for_each(other, others)
        keep_difference(&found, name, *other);
    drop_words(&found, strlen(name), longest);
    bool was_dropped = false;
    bt_array_for_each(word, &found) {
        if (!word->is_dropped) {
            bt_buffer_add(title, name + word->start, word->end - word->start);
        } else if (!was_dropped) {
            title->count -= strchr(".-_ ", name[word->start - 1]) != NULL;
            bt_buffer_add_text(title, "…");
        }
        was_dropped = word->is_dropped;
    }
    bt_array_deinit(&found);
}

static size_t shared_end(const char *a, const char *b)
{
    size_t a_length = strlen(a), b_length = strlen(b), same = 0;
    while (same < a_length && same < b_length && a[a_length - 1 - same] == b[b_length - 1 - same])
        same++;
    return same;
}

/* The last folder that is not in the other path at the same distance from its end. */
static void add_folder(bt_buffer *title, const char *path, const char *other)
{
    size_t at = strlen(path) - shared_end(path, other);
    size_t end = at + strcspn(path + at, "/"), start = end;
    while (start && path[start - 1] != '/')
        start--;
    if (path[end])
        bt_buffer_add_format(title, "%.*s/%s", (int)(end - start), path + start,
                             strchr(path + end + 1, '/') ? "…/" : "");
}

static void add_sides(bt_texts *sides, const char *name)
{
    const char *versus = strstr(name, BT_TITLE_VERSUS);
    if (versus)
        bt_array_push(sides, bt_format("%.*s", (int)(versus - name), name));
    bt_texts_add(sides, versus ? versus + strlen(BT_TITLE_VERSUS) : name);
}

char *bt_short_title(const struct bt_titled *all, size_t count, size_t index)
{
    const struct bt_titled *own = &all[index];
    BT_CLEANUP(bt_texts_deinit) bt_texts others = {0}, sides = {0};
    const char *twin = NULL; /* of the files of that name, the path that is most alike */
    for (const struct bt_titled *other = all; other < all + count; other++) {
        add_sides(&others, other->name);
        if (own->path && other->path && !strcmp(own->name, other->name) &&
            strcmp(own->path, other->path) != 0 &&
            (!twin || shared_end(own->path, other->path) > shared_end(own->path, twin)))
            twin = other->path;
    }
    bt_buffer title = {0};
    if (twin)
        add_folder(&title, own->path, twin);
    add_sides(&sides, own->name);
    for (size_t i = 0; i < sides.count; i++) {
        bt_buffer_add_text(&title, i ? BT_TITLE_VERSUS : "");
        add_shortened(&title, sides.items[i], &others,
                      sides.count > 1 ? LONGEST_SIDE : LONGEST_TITLE);
    }
    return bt_buffer_take_text(&title);
}
