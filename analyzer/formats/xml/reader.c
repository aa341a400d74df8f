/* Reads Backtrail's XML. Elements, attributes and words that it does not know are passed over. */
#include "analyzer/formats/importer.h"
#include "analyzer/formats/markup.h"
#include "analyzer/formats/xml/stream.h"
#include "analyzer/formats/xml/vocabulary.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/capture/section.h"

#include <inttypes.h>

#define MOST_CAPTURES 100000

enum depth {
    DEPTH_ROOT,
    DEPTH_CAPTURE,
    DEPTH_TABLE, /* or the info */
    DEPTH_ROW,   /* or an item of the info; below it are a track's events */
};

struct xml_reader {
    struct bt_reading *reading;
    struct bt_capture *capture; /* NULL when the file is only listed */
    struct bt_info *info;
    enum bt_table_id table; /* BT_TABLE_NONE within the info */
    uint32_t track;
    struct bt_map ids[BT_TABLE_END]; /* from the file's to the capture's */
    bt_buffer scratch;
};

static void reader_deinit(struct xml_reader *reader)
{
    for (enum bt_table_id table = BT_TABLE_BINARIES; table < BT_TABLE_END; table++)
        bt_map_deinit(&reader->ids[table]);
    bt_buffer_deinit(&reader->scratch);
}

static enum bt_xml_step step_if(bool ok, enum bt_xml_step step)
{
    return ok ? step : BT_XML_FAIL;
}

/* "" when it is absent. */
static const char *attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2) {
        if (strcmp(attributes[0], name) == 0)
            return attributes[1];
    }
    return "";
}

static const char *text_attribute(struct xml_reader *reader, const char **attributes,
                                  const char *name)
{
    return bt_markup_unescape(attribute(attributes, name), &reader->scratch);
}

static bool integer_attribute(const char **attributes, const char *name, int64_t minimum,
                              int64_t maximum, int64_t *value, struct bt_error *error)
{
    const char *text = attribute(attributes, name);
    *value = 0;
    return !*text || bt_parse_integer(text, minimum, maximum, value, error) ||
           bt_fail_within(error, "%s", name);
}

static bool id_attribute(const struct xml_reader *reader, const char **attributes, const char *name,
                         enum bt_table_id table, uint32_t *id, struct bt_error *error)
{
    int64_t written;
    if (!integer_attribute(attributes, name, 0, UINT32_MAX, &written, error))
        return false;
    *id = (uint32_t)bt_map_get(&reader->ids[table], (uint64_t)written);
    return *id || !written ||
           bt_fail(error, "%s: there is no %s %" PRId64 " before this line", name,
                   bt_xml_row_names[table], written);
}

static bool words_attribute(const char **attributes, const char *name,
                            const struct bt_xml_word *words, uint32_t *value,
                            struct bt_error *error)
{
    int64_t number = words ? bt_xml_read_words(attribute(attributes, name), words) : 0;
    bool ok = words || integer_attribute(attributes, name, 0, UINT32_MAX, &number, error);
    *value = (uint32_t)number;
    return ok;
}

static bool address_attribute(const char **attributes, const char *name, int64_t *value,
                              struct bt_error *error)
{
    const char *text = attribute(attributes, name);
    char *end;
    errno = 0;
    *value = (int64_t)strtoull(text, &end, 16);
    return !*text || (!*end && !errno && bt_text_starts_with(text, "0x")) ||
           bt_fail(error, "%s: '%s' is not an address such as 0x1a40", name, text);
}

static bool read_root(const char *name, const char **attributes, struct bt_error *error)
{
    int64_t version;
    if (strcmp(name, "backtrail") != 0)
        return bt_fail(error, "it is not Backtrail's XML: its root is <%s>, not <backtrail>", name);
    if (!integer_attribute(attributes, "version", 1, INT32_MAX, &version, error))
        return false;
    if (version <= BT_FORMAT_VERSION)
        return true;
    bt_error_set(error,
                 "it is version %" PRId64 " of Backtrail's XML, and this Backtrail reads "
                 "up to version %d; update Backtrail",
                 version, BT_FORMAT_VERSION);
    error->code = ENOTSUP;
    return false;
}

static enum bt_xml_step begin_capture(struct xml_reader *reader, struct bt_error *error)
{
    struct bt_reading *reading = reader->reading;
    if (reading->held == MOST_CAPTURES) {
        bt_error_set(error, "it has more than the limit of %s captures",
                     bt_show_count(MOST_CAPTURES).text);
        return BT_XML_FAIL;
    }
    if (!bt_reading_wants(reading, reading->held++))
        return BT_XML_SKIP;
    if (reading->contents) {
        bt_array_resize(reading->contents, reading->contents->count + 1);
        reader->info = &bt_array_last(reading->contents);
        bt_info_init(reader->info);
    } else {
        reader->capture = bt_reading_add_capture(reading);
        reader->info = &reader->capture->info;
    }
    return BT_XML_ENTER;
}

static bool read_info(struct xml_reader *reader, const char **attributes, struct bt_error *error)
{
    for (const struct bt_info_field *field = bt_info_fields; field->name; field++) {
        void *value = bt_info_field_at(reader->info, field);
        if (field->type == BT_INFO_TEXT)
            bt_replace_text(value, text_attribute(reader, attributes, field->name));
        if (field->type == BT_INFO_INTEGER &&
            !integer_attribute(attributes, field->name, INT64_MIN, INT64_MAX, value, error))
            return false;
    }
    return bt_info_is_valid(reader->info) ||
           bt_fail(error, "the capture's start and end are out of order, or a count is negative");
}

static void read_info_item(struct xml_reader *reader, const char *name, const char **attributes)
{
    BT_AUTO_FREE char *code = bt_copy_text(text_attribute(reader, attributes, "code"));
    BT_AUTO_FREE char *subject = bt_copy_text(text_attribute(reader, attributes, "subject"));
    const char *text = text_attribute(reader, attributes, "text");
    for (const struct bt_info_field *field = bt_info_fields; field->name; field++) {
        BT_AUTO_FREE char *item = bt_xml_item_name(field);
        if (!item || strcmp(item, name) != 0)
            continue;
        bt_texts *texts = bt_info_field_at(reader->info, field);
        if (texts == &reader->info->warnings)
            bt_info_append_warning(reader->info, (struct bt_warning){text, code, subject});
        else
            bt_texts_add(texts, text);
    }
}

static enum bt_xml_step begin_table(struct xml_reader *reader, const char *name,
                                    const char **attributes, struct bt_error *error)
{
    reader->table = BT_TABLE_NONE;
    if (strcmp(name, "info") == 0)
        return step_if(read_info(reader, attributes, error), BT_XML_ENTER);
    for (enum bt_table_id table = BT_TABLE_BINARIES; table < BT_TABLE_END; table++) {
        if (reader->capture && strcmp(name, bt_schemas[table].name) == 0)
            reader->table = table;
    }
    return reader->table ? BT_XML_ENTER : BT_XML_SKIP;
}

static bool read_column(struct xml_reader *reader, const char **attributes,
                        const struct bt_column *column, void *row, struct bt_error *error)
{
    const char *name = column->name;
    int64_t wide = 0;
    uint32_t narrow = 0;
    bool ok = true;
    if (column->refers_to == BT_TABLE_STRINGS)
        narrow = bt_add_string(reader->capture, text_attribute(reader, attributes, name));
    else if (column->refers_to)
        ok = id_attribute(reader, attributes, name, column->refers_to, &narrow, error);
    else if (bt_xml_column_is_address(column))
        ok = address_attribute(attributes, name, &wide, error);
    else if (column->size == sizeof wide)
        ok = integer_attribute(attributes, name, INT64_MIN, INT64_MAX, &wide, error);
    else
        ok = words_attribute(attributes, name, bt_xml_column_words(reader->table, column), &narrow,
                             error);
    bt_column_set(column, row, wide + narrow);
    return ok;
}

static bool add_row(struct xml_reader *reader, const char **attributes, const union bt_row *row,
                    struct bt_error *error)
{
    enum bt_table_id table = reader->table;
    int64_t written;
    if (!integer_attribute(attributes, "id", 1, UINT32_MAX, &written, error))
        return false;
    if (!written || bt_map_get(&reader->ids[table], (uint64_t)written))
        return bt_fail(error, "each %s needs an id of its own", bt_xml_row_names[table]);
    if (!bt_row_is_valid(reader->capture, table, bt_row_count(reader->capture, table), row))
        return bt_fail(error, "a value of this %s is out of range", bt_xml_row_names[table]);
    bt_map_put(&reader->ids[table], (uint64_t)written, bt_append_row(reader->capture, table, row));
    return bt_import_is_within_limits(reader->capture, error);
}

static enum bt_xml_step begin_row(struct xml_reader *reader, const char **attributes,
                                  struct bt_error *error)
{
    union bt_row row;
    memset(&row, 0, sizeof row);
    for (const struct bt_column *column = bt_schemas[reader->table].columns; column->name;
         column++) {
        if (!read_column(reader, attributes, column, &row, error))
            return BT_XML_FAIL;
    }
    bool is_track = reader->table == BT_TABLE_TRACKS;
    if (is_track && !bt_xml_event_names(row.track.kind)) {
        bt_info_warn(reader->info, BT_WARNING_UNKNOWN_TRACKS);
        return BT_XML_SKIP;
    }
    reader->track = bt_row_count(reader->capture, BT_TABLE_TRACKS);
    return step_if(add_row(reader, attributes, &row, error), is_track ? BT_XML_ENTER : BT_XML_SKIP);
}

static bool read_event(struct xml_reader *reader, const char *name, const char **attributes,
                       struct bt_error *error)
{
    uint32_t kind = bt_track_at(reader->capture, reader->track)->kind;
    const struct bt_xml_event_names *names = bt_xml_event_names(kind);
    if (strcmp(name, names->element) != 0)
        return true;
    const char *value = attribute(attributes, names->value), *after_value;
    struct bt_event event = {.value = bt_read_double(value, &after_value)};
    if (*after_value)
        return bt_fail(error, "%s: '%s' is not a number", names->value, value);
    enum bt_table_id referred = bt_kind_of(kind)->reference;
    if (referred == BT_TABLE_STRINGS)
        event.text =
            bt_add_string(reader->capture, text_attribute(reader, attributes, names->reference));
    else if (!id_attribute(reader, attributes, names->reference, referred, &event.reference, error))
        return false;
    return integer_attribute(attributes, "time", INT64_MIN, INT64_MAX, &event.time, error) &&
           integer_attribute(attributes, "duration", 0, INT64_MAX, &event.duration, error) &&
           words_attribute(attributes, names->tag, names->tag_words, &event.tag, error) &&
           id_attribute(reader, attributes, "peer", BT_TABLE_THREADS, &event.peer, error) &&
           id_attribute(reader, attributes, "arguments", BT_TABLE_ARGUMENTS, &event.arguments,
                        error) &&
           address_attribute(attributes, "flow", (int64_t *)&event.flow, error) &&
           bt_add_event(reader->capture, reader->track, &event, error) &&
           bt_import_is_within_limits(reader->capture, error);
}

static enum bt_xml_step on_begin(void *context, size_t depth, const char *name,
                                 const char **attributes, struct bt_error *error)
{
    struct xml_reader *reader = context;
    switch (depth) {
    case DEPTH_ROOT:
        return step_if(read_root(name, attributes, error), BT_XML_ENTER);
    case DEPTH_CAPTURE:
        return strcmp(name, "capture") == 0 ? begin_capture(reader, error) : BT_XML_SKIP;
    case DEPTH_TABLE:
        return begin_table(reader, name, attributes, error);
    case DEPTH_ROW:
        if (!reader->table)
            read_info_item(reader, name, attributes);
        else if (strcmp(name, bt_xml_row_names[reader->table]) == 0)
            return begin_row(reader, attributes, error);
        return BT_XML_SKIP;
    default:
        return step_if(read_event(reader, name, attributes, error), BT_XML_SKIP);
    }
}

/* Finishing each capture as it ends keeps only its compressed blocks in memory. */
static void on_end(void *context, size_t depth)
{
    struct xml_reader *reader = context;
    if (depth == DEPTH_CAPTURE && reader->capture) {
        bt_capture_finish(reader->capture);
        reader_deinit(reader);
        *reader = (struct xml_reader){.reading = reader->reading};
    }
}

static bool read_xml(struct bt_reading *reading, struct bt_error *error)
{
    BT_CLEANUP(reader_deinit) struct xml_reader reader = {.reading = reading};
    return bt_xml_stream(&reading->source, &(struct bt_xml_handler){on_begin, on_end, &reader},
                         error) &&
           (reading->held || bt_fail(error, "there is no <capture> in its <backtrail>"));
}

/* Other people's XML is taken too, to be told apart by its root. A folded stack may begin with a
 * `<`, as in `<module>;main 3`, but not with one of these. */
static bool recognizes_xml(const uint8_t *head, size_t size)
{
    (void)size;
    static const char *const starts[] = {"<?", "<!", "<backtrail", "<svg", "<html"};
    const char *text = (const char *)head + strspn((const char *)head, " \t\r\n");
    for (size_t i = 0; i < BT_COUNT_OF(starts); i++) {
        if (bt_text_starts_with(text, starts[i]))
            return true;
    }
    return false;
}

const struct bt_importer bt_xml_importer = {
    .holds_several = true,
    .recognizes = recognizes_xml,
    .read = read_xml,
};
