/* Writes one JSON value to standard output. `struct bt_json json = {0};` is ready.
 *
 * `key` names a member of an object; it is NULL in an array and at the top. An array's items get a
 * line each, so that the output suits grep as well as a parser.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bt_json {
    size_t depth;
    size_t array_depth;
    bool has_value; /* in the innermost object or array */
};

void bt_json_begin_object(struct bt_json *json, const char *key);
void bt_json_end_object(struct bt_json *json);
void bt_json_begin_array(struct bt_json *json, const char *key);
void bt_json_end_array(struct bt_json *json);

/* NULL is written as null. */
void bt_json_text(struct bt_json *json, const char *key, const char *text);
/* So is "". */
void bt_json_text_or_null(struct bt_json *json, const char *key, const char *text);
void bt_json_integer(struct bt_json *json, const char *key, int64_t value);
/* A whole number has no point. What is not finite is written as null. */
void bt_json_number(struct bt_json *json, const char *key, double value);
void bt_json_boolean(struct bt_json *json, const char *key, bool value);
void bt_json_null(struct bt_json *json, const char *key);
