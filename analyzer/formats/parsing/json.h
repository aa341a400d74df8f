/* Reads a JSON document whole, or streams one of any size, as long as its parts are small.
 *
 * The parts are the items of an outermost array, or else the items and members of each value in an
 * outermost object. Each is given to the caller as a little tree, and then forgotten.
 */
#pragma once

#include "analyzer/formats/source.h"

enum bt_json_type {
    BT_JSON_NULL,
    BT_JSON_FALSE,
    BT_JSON_TRUE,
    BT_JSON_NUMBER,
    BT_JSON_STRING,
    BT_JSON_ARRAY,
    BT_JSON_OBJECT,
};

/* In a tree's array, a value is followed by all that it holds. */
struct bt_json_value {
    const char *key;  /* "" for an item of an array */
    const char *text; /* a string, or a number as it was written; "" for all else */
    uint32_t size;    /* how many values it is, with all that it holds */
    bool is_container;
    uint8_t type; /* enum bt_json_type */
};

/* Declares `child`, each item or member in turn. */
#define bt_json_for_each(child, value)                                                             \
    for (const struct bt_json_value *child = (value) + 1; /* NOLINT(bugprone-macro-parentheses) */ \
         (child) < (value) + (value)->size; (child) += (child)->size)

extern const struct bt_json_value bt_json_absent;

/* An object's member; when it has none of that key, an empty value. Never NULL. */
const struct bt_json_value *bt_json_member(const struct bt_json_value *object, const char *key);

static inline const char *bt_member_text(const struct bt_json_value *object, const char *key)
{
    return bt_json_member(object, key)->text;
}

/* `absent` for all but a number within BT_WEIGHT_LIMIT. */
double bt_json_number_or(const struct bt_json_value *value, double absent);
/* -1 for all but a number from 0 to UINT32_MAX. */
int64_t bt_json_index(const struct bt_json_value *value);

/* Whether a file's head is of an object with one of these members, and not of a Chrome trace, which
 * may have any others. `a.b` is the member b of a. The keys end with NULL. */
bool bt_json_head_has(const uint8_t *head, size_t size, const char *const *keys);

struct bt_json_document {
    struct bt_json_value *root;
    uint8_t *texts;
};

/* For a format whose tables refer to each other in any order. Messages begin with the place. */
bool bt_json_read(struct bt_source *source, struct bt_json_document *document,
                  struct bt_error *error);
void bt_json_document_deinit(struct bt_json_document *document);

/* `section` is the key in the outermost object, or "" for an outermost array. */
typedef bool bt_json_part_handler(void *context, const char *section,
                                  const struct bt_json_value *part, struct bt_error *error);

/* A program that is killed never closes its trace, and a simple one writes a comma after each item.
 * So a comma before the `]` of the parts is accepted, and so is an outermost array that ends after
 * any part. When the document is cut short elsewhere, this succeeds too, and sets `*cut_at` to the
 * place, for the caller to free. Messages begin with the place. */
bool bt_json_stream(struct bt_source *source, bt_json_part_handler *handle, void *context,
                    char **cut_at, struct bt_error *error);
