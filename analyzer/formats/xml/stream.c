#include "analyzer/formats/xml/stream.h"

#include "common/base/units.h"

#include <expat.h>

#define LARGEST_FILE (UINT64_C(64) << 30)
#define LARGEST_TAG (128U << 20)
#define DEEPEST_NESTING 256

struct stream {
    XML_Parser parser;
    const struct bt_xml_handler *handler;
    size_t depth;
    size_t skipped_depth; /* how far inside a skipped element the parser is */
    uint64_t unparsed;    /* bytes in the pieces since the last one in which a token ended */
    bool has_failed;
    struct bt_error *error;
};

/* Expat 2.9 prefers calls that the older ones lack. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
static bool fail_here(const struct stream *stream)
{
    return bt_fail_within(stream->error, "line %lu, column %lu",
                          XML_GetCurrentLineNumber(stream->parser),
                          XML_GetCurrentColumnNumber(stream->parser) + 1);
}
#pragma GCC diagnostic pop

static void stop(struct stream *stream)
{
    fail_here(stream);
    stream->has_failed = true;
    XML_StopParser(stream->parser, XML_FALSE);
}

static void on_begin(void *context, const char *name, const char **attributes)
{
    struct stream *stream = context;
    stream->unparsed = 0;
    enum bt_xml_step step = BT_XML_SKIP;
    if (stream->depth + stream->skipped_depth == DEEPEST_NESTING) {
        bt_error_set(stream->error, "elements are nested deeper than the limit of %d",
                     DEEPEST_NESTING);
        step = BT_XML_FAIL;
    } else if (!stream->skipped_depth) {
        step = stream->handler->begin(stream->handler->context, stream->depth, name, attributes,
                                      stream->error);
    }
    if (step == BT_XML_ENTER)
        stream->depth++;
    else
        stream->skipped_depth++;
    if (step == BT_XML_FAIL)
        stop(stream);
}

static void on_end(void *context, const char *name)
{
    (void)name;
    struct stream *stream = context;
    if (stream->skipped_depth)
        stream->skipped_depth--;
    else
        stream->handler->end(stream->handler->context, --stream->depth);
}

static void on_other_token(void *context, const char *text, int length)
{
    (void)text, (void)length;
    ((struct stream *)context)->unparsed = 0;
}

static void on_doctype(void *context, const char *name, const char *system_id,
                       const char *public_id, int has_subset)
{
    (void)system_id, (void)public_id, (void)has_subset;
    struct stream *stream = context;
    bt_error_set(stream->error,
                 "it has a DOCTYPE (%s), which Backtrail's XML never has; entities and external "
                 "resources are not loaded",
                 name);
    stop(stream);
}

static bool fail_parsing(const struct stream *stream, bool is_at_end)
{
    if (stream->has_failed)
        return false;
    if (is_at_end)
        bt_error_set(stream->error, "the XML is cut short; get the file again");
    else
        bt_error_set(stream->error, "the XML is damaged: %s",
                     XML_ErrorString(XML_GetErrorCode(stream->parser)));
    return fail_here(stream);
}

static bool feed(struct stream *stream, struct bt_source *source, struct bt_error *error)
{
    const bt_buffer *piece = &source->piece;
    do {
        if (!bt_source_next(source, stream->unparsed, error) ||
            !bt_source_check_size(source, LARGEST_FILE, error))
            return false;
        stream->unparsed += piece->count;
        if (XML_Parse(stream->parser, (const char *)piece->items, (int)piece->count,
                      !piece->count) != XML_STATUS_OK)
            return fail_parsing(stream, !piece->count);
        if (stream->unparsed >= LARGEST_TAG) {
            bt_error_set(error, "a tag is larger than the limit of %s",
                         bt_show_size(LARGEST_TAG).text);
            return fail_here(stream);
        }
    } while (piece->count);
    return true;
}

bool bt_xml_stream(struct bt_source *source, const struct bt_xml_handler *handler,
                   struct bt_error *error)
{
    /* Text with a byte order mark is UTF-8 by now, whatever its declaration still says. */
    struct stream stream = {bt_allocated(XML_ParserCreate(source->encoding ? "UTF-8" : NULL)),
                            handler, .error = error};
    XML_SetUserData(stream.parser, &stream);
    XML_SetElementHandler(stream.parser, on_begin, on_end);
    XML_SetDefaultHandler(stream.parser, on_other_token);
    XML_SetStartDoctypeDeclHandler(stream.parser, on_doctype);
    bool ok = feed(&stream, source, error);
    XML_ParserFree(stream.parser);
    return ok;
}
