#include "analyzer/cli/json.h"

#include "analyzer/cli/terminal.h"
#include "common/base/text.h"
#include "common/base/units.h"

#include <inttypes.h>
#include <math.h>

static void start_line(const struct bt_json *json)
{
    printf("\n%*s", (int)(2 * json->array_depth), "");
}

static void print_text(const char *text)
{
    BT_AUTO_BUFFER quoted = {0};
    bt_text_add_json(&quoted, text);
    fputs(bt_buffer_text(&quoted), stdout);
}

static void begin_value(struct bt_json *json, const char *key)
{
    bt_terminal_clear_progress();
    if (json->has_value)
        fputs(key ? ", " : ",", stdout);
    if (key) {
        print_text(key);
        fputs(": ", stdout);
    } else if (json->depth) {
        start_line(json);
    }
}

static void end_value(struct bt_json *json)
{
    json->has_value = json->depth > 0;
    if (!json->depth)
        putchar('\n');
}

static void write_literal(struct bt_json *json, const char *key, const char *literal)
{
    begin_value(json, key);
    fputs(literal, stdout);
    end_value(json);
}

static void begin_container(struct bt_json *json, const char *key, char bracket)
{
    begin_value(json, key);
    putchar(bracket);
    json->depth++;
    json->has_value = false;
}

static void end_container(struct bt_json *json, char bracket)
{
    putchar(bracket);
    json->depth--;
    end_value(json);
}

void bt_json_begin_object(struct bt_json *json, const char *key)
{
    begin_container(json, key, '{');
}

void bt_json_end_object(struct bt_json *json)
{
    end_container(json, '}');
}

void bt_json_begin_array(struct bt_json *json, const char *key)
{
    begin_container(json, key, '[');
    json->array_depth++;
}

void bt_json_end_array(struct bt_json *json)
{
    json->array_depth--;
    if (json->has_value)
        start_line(json);
    end_container(json, ']');
}

void bt_json_text(struct bt_json *json, const char *key, const char *text)
{
    begin_value(json, key);
    if (text)
        print_text(text);
    else
        fputs("null", stdout);
    end_value(json);
}

void bt_json_text_or_null(struct bt_json *json, const char *key, const char *text)
{
    bt_json_text(json, key, *text ? text : NULL);
}

void bt_json_integer(struct bt_json *json, const char *key, int64_t value)
{
    begin_value(json, key);
    printf("%" PRId64, value);
    end_value(json);
}

void bt_json_number(struct bt_json *json, const char *key, double value)
{
    if (isfinite(value))
        write_literal(json, key, bt_show_exact(value).text);
    else
        bt_json_null(json, key);
}

void bt_json_boolean(struct bt_json *json, const char *key, bool value)
{
    write_literal(json, key, value ? "true" : "false");
}

void bt_json_null(struct bt_json *json, const char *key)
{
    write_literal(json, key, "null");
}
