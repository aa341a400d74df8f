#include "analyzer/formats/parsing/json.h"

#include "common/base/units.h"
#include "common/capture/event.h"

#include <inttypes.h>
#include <math.h>
#include <yajl/yajl_parse.h>

#define LARGEST_FILE (UINT64_C(16) << 30)
#define LARGEST_PART (UINT64_C(1) << 30) /* as a tree in memory */
#define LARGEST_DOCUMENT (UINT64_C(2) << 30)
#define DEEPEST_NESTING 1000

struct json_stream {
    yajl_handle parser;
    bt_json_part_handler *handle; /* NULL when the document is one part, which is kept */
    void *context;
    struct bt_error *error;

    size_t depth;
    size_t part_depth; /* 1 in an outermost array, 2 in an outermost object; or 0 */
    bool is_in_array;  /* the parts are items, not members */
    bool is_replaying; /* the tokens are ones that were seen before */
    bt_buffer section;

    /* The part that is being built. Until it is whole, its texts are offsets into `texts`. */
    BT_ARRAY(struct bt_json_value) values;
    bt_buffer texts;
    uintptr_t next_key;
    uint32_t open[DEEPEST_NESTING]; /* the index of the container at each depth */

    uint64_t unparsed; /* bytes in the pieces since the last one in which a token ended */
    uint64_t lines_before;
};

const struct bt_json_value bt_json_absent = {.key = "", .text = "", .size = 1};

const struct bt_json_value *bt_json_member(const struct bt_json_value *object, const char *key)
{
    bt_json_for_each(member, object)
    {
        if (*member->key == *key && strcmp(member->key, key) == 0)
            return member;
    }
    return &bt_json_absent;
}

double bt_json_number_or(const struct bt_json_value *value, double absent)
{
    const char *end;
    double number = bt_read_double(value->text, &end);
    return end > value->text && !*end && fabs(number) < BT_WEIGHT_LIMIT ? number : absent;
}

int64_t bt_json_index(const struct bt_json_value *value)
{
    double number = strnlen(value->text, 32) < 32 ? bt_json_number_or(value, -1) : -1;
    return number >= 0 && number <= UINT32_MAX ? (int64_t)number : -1;
}

/* The offset of the copy; offset 0 is "". */
static uintptr_t keep_text(struct json_stream *stream, const void *text, size_t length)
{
    if (!stream->texts.count)
        bt_array_push(&stream->texts, 0);
    uintptr_t offset = length ? stream->texts.count : 0;
    if (length) {
        bt_buffer_add(&stream->texts, text, length);
        bt_array_push(&stream->texts, 0);
    }
    return offset;
}

static bool add_value(struct json_stream *stream, const void *text, size_t length,
                      enum bt_json_type type)
{
    uint64_t limit = stream->handle ? LARGEST_PART : LARGEST_DOCUMENT;
    if (stream->texts.count + length + stream->values.count * sizeof(struct bt_json_value) > limit)
        return bt_fail(stream->error, "%s is larger than the limit of %s",
                       stream->handle ? "one event" : "in memory, it", bt_show_size(limit).text);
    bt_array_push(&stream->values,
                  (struct bt_json_value){.key = (const char *)stream->next_key,
                                         .text = (const char *)keep_text(stream, text, length),
                                         .size = 1,
                                         .is_container = type >= BT_JSON_ARRAY,
                                         .type = (uint8_t)type});
    stream->next_key = 0;
    return true;
}

static bool finish_value(struct json_stream *stream)
{
    if (stream->depth != stream->part_depth)
        return true;
    bt_array_for_each(value, &stream->values) {
        value->key = (const char *)stream->texts.items + (uintptr_t)value->key;
        value->text = (const char *)stream->texts.items + (uintptr_t)value->text;
    }
    if (!stream->handle)
        return true;
    bool ok = stream->handle(stream->context, bt_buffer_text(&stream->section),
                             stream->values.items, stream->error);
    stream->values.count = stream->texts.count = 0;
    return ok;
}

static int take_scalar(struct json_stream *stream, const void *text, size_t length,
                       enum bt_json_type type)
{
    stream->unparsed = 0;
    return stream->depth < stream->part_depth ||
           (add_value(stream, text, length, type) && finish_value(stream));
}

static int on_number(void *context, const char *text, size_t length)
{
    return take_scalar(context, text, length, BT_JSON_NUMBER);
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
    return take_scalar(context, text, length, BT_JSON_STRING);
}

static int on_null(void *context)
{
    return take_scalar(context, "", 0, BT_JSON_NULL);
}

static int on_boolean(void *context, int value)
{
    return take_scalar(context, "", 0, value ? BT_JSON_TRUE : BT_JSON_FALSE);
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
    struct json_stream *stream = context;
    if (stream->depth >= stream->part_depth) {
        stream->next_key = keep_text(stream, text, length);
    } else if (!stream->is_replaying) {
        stream->section.count = 0;
        bt_buffer_add(&stream->section, text, length);
    }
    return true;
}

static bool begin_container(struct json_stream *stream, bool is_array)
{
    stream->unparsed = 0;
    if (stream->depth == DEEPEST_NESTING)
        return bt_fail(stream->error, "values are nested deeper than the limit of %d",
                       DEEPEST_NESTING);
    if (!stream->depth && stream->handle)
        stream->part_depth = is_array ? 1 : 2;
    stream->open[stream->depth] = (uint32_t)stream->values.count;
    if (stream->depth++ >= stream->part_depth)
        return add_value(stream, "", 0, is_array ? BT_JSON_ARRAY : BT_JSON_OBJECT);
    stream->is_in_array = is_array;
    return true;
}

static int on_array(void *context)
{
    return begin_container(context, true);
}

static int on_object(void *context)
{
    return begin_container(context, false);
}

static int on_end(void *context)
{
    struct json_stream *stream = context;
    if (--stream->depth < stream->part_depth)
        return true;
    uint32_t index = stream->open[stream->depth];
    stream->values.items[index].size = (uint32_t)stream->values.count - index;
    return finish_value(stream);
}

static void start_parser(struct json_stream *stream)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end,
    };
    stream->parser = bt_allocated(yajl_alloc(&callbacks, NULL, stream));
    yajl_config(stream->parser, yajl_dont_validate_strings, 1); /* names are any bytes */
    yajl_config(stream->parser, yajl_allow_comments, 1);
}

/* yajl has no option for `,]`. A new parser, brought to the start of an array, takes the `]`. */
static void restart_in_array(struct json_stream *stream)
{
    const char *opening = stream->part_depth == 1 ? "[" : "{\"\":[";
    yajl_free(stream->parser);
    start_parser(stream);
    stream->depth = 0;
    stream->is_replaying = true;
    yajl_parse(stream->parser, (const unsigned char *)opening, strlen(opening));
    stream->is_replaying = false;
}

static uint64_t count_lines(const uint8_t *bytes, size_t size)
{
    uint64_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += bytes[i] == '\n';
    return count;
}

static char *describe_place(const struct json_stream *stream, const struct bt_source *source,
                            size_t index)
{
    return bt_format("line %" PRIu64 ", byte %" PRIu64,
                     stream->lines_before + count_lines(source->piece.items, index) + 1,
                     source->offset + index);
}

static bool fail_at(const struct json_stream *stream, const struct bt_source *source, size_t index)
{
    BT_AUTO_FREE char *place = describe_place(stream, source, index);
    return bt_fail_within(stream->error, "%s", place);
}

static bool fail_parsing(const struct json_stream *stream, const struct bt_source *source,
                         size_t index)
{
    unsigned char *cause = yajl_get_error(stream->parser, 0, NULL, 0);
    const char *text = cause ? (const char *)cause : "",
               *rest = (char *)source->piece.items + index;
    bt_error_set(stream->error, "the JSON is damaged at `%.*s`: %.*s",
                 (int)BT_MIN(strcspn(rest, "\r\n"), 16), rest, (int)strcspn(text, "\n"), text);
    yajl_free_error(stream->parser, cause);
    return fail_at(stream, source, index);
}

static bool parse_piece(struct json_stream *stream, const struct bt_source *source)
{
    const bt_buffer *piece = &source->piece;
    for (size_t start = 0;;) {
        yajl_status status = yajl_parse(stream->parser, piece->items + start, piece->count - start);
        if (status == yajl_status_ok)
            return true;
        size_t end = BT_MIN(start + yajl_get_bytes_consumed(stream->parser), piece->count);
        if (status == yajl_status_client_canceled)
            return fail_at(stream, source, end);
        if (stream->depth != stream->part_depth || !stream->is_in_array || !end ||
            piece->items[end - 1] != ']')
            return fail_parsing(stream, source, end ? end - 1 : 0);
        restart_in_array(stream);
        start = end - 1;
    }
}

static bool feed(struct json_stream *stream, struct bt_source *source, char **cut_at,
                 struct bt_error *error)
{
    for (;;) {
        if (!bt_source_next(source, stream->unparsed, error) ||
            !bt_source_check_size(source, LARGEST_FILE, error))
            return false;
        if (!source->piece.count)
            break;
        stream->unparsed += source->piece.count;
        if (!parse_piece(stream, source))
            return false;
        if (stream->unparsed >= LARGEST_PART) {
            bt_error_set(error, "one value is longer than the limit of %s",
                         bt_show_size(LARGEST_PART).text);
            return fail_at(stream, source, source->piece.count);
        }
        stream->lines_before += count_lines(source->piece.items, source->piece.count);
    }
    if (stream->depth && !(stream->depth == 1 && stream->part_depth == 1))
        *cut_at = describe_place(stream, source, 0);
    return true;
}

static void stream_deinit(struct json_stream *stream)
{
    yajl_free(stream->parser);
    bt_buffer_deinit(&stream->section);
    bt_array_deinit(&stream->values);
    bt_buffer_deinit(&stream->texts);
}

bool bt_json_stream(struct bt_source *source, bt_json_part_handler *handle, void *context,
                    char **cut_at, struct bt_error *error)
{
    BT_CLEANUP(stream_deinit)
    struct json_stream stream = {
        .handle = handle, .context = context, .error = error, .part_depth = 1};
    start_parser(&stream);
    return feed(&stream, source, cut_at, error);
}

bool bt_json_read(struct bt_source *source, struct bt_json_document *document,
                  struct bt_error *error)
{
    BT_CLEANUP(stream_deinit) struct json_stream stream = {.error = error};
    BT_AUTO_FREE char *cut_at = NULL;
    start_parser(&stream);
    if (!feed(&stream, source, &cut_at, error))
        return false;
    if (cut_at || !stream.values.count)
        return bt_fail(error, "%s: the JSON is cut short; get the file again",
                       cut_at ? cut_at : "byte 0");
    *document = (struct bt_json_document){stream.values.items, stream.texts.items};
    stream.values.items = NULL;
    stream.texts.items = NULL;
    return true;
}

void bt_json_document_deinit(struct bt_json_document *document)
{
    free(document->root);
    free(document->texts);
}

/* ---- Recognizing ---- */

struct key_search {
    const char *const *keys;
    bt_buffer path;
    size_t outer_length; /* of the part of `path` that is the outermost key */
    size_t depth;
    bool is_found;
};

static int on_searched_key(void *context, const unsigned char *text, size_t length)
{
    struct key_search *search = context;
    if (search->depth > 2)
        return true;
    search->path.count = search->depth == 1 ? 0 : search->outer_length;
    bt_buffer_add_format(&search->path, "%s%.*s", search->depth == 1 ? "" : ".", (int)length, text);
    search->outer_length = search->depth == 1 ? search->path.count : search->outer_length;
    const char *path = bt_buffer_text(&search->path);
    for (const char *const *key = search->keys; *key; key++)
        search->is_found |= strcmp(*key, path) == 0;
    bool is_trace = strcmp(path, "traceEvents") == 0;
    search->is_found &= !is_trace;
    return !is_trace;
}

static int on_deeper(void *context)
{
    ((struct key_search *)context)->depth++;
    return true;
}

static int on_shallower(void *context)
{
    ((struct key_search *)context)->depth--;
    return true;
}

bool bt_json_head_has(const uint8_t *head, size_t size, const char *const *keys)
{
    static const yajl_callbacks callbacks = {.yajl_start_map = on_deeper,
                                             .yajl_map_key = on_searched_key,
                                             .yajl_end_map = on_shallower,
                                             .yajl_start_array = on_deeper,
                                             .yajl_end_array = on_shallower};
    struct key_search search = {.keys = keys};
    yajl_handle parser = bt_allocated(yajl_alloc(&callbacks, NULL, &search));
    yajl_config(parser, yajl_dont_validate_strings, 1);
    yajl_parse(parser, head, size);
    yajl_free(parser);
    bt_buffer_deinit(&search.path);
    return search.is_found;
}
