/* Writes captures as XML, a line for each row and event. What is 0 or empty is not written. */
#include "common/capture/writer.h"
#include "analyzer/formats/exporter.h"
#include "analyzer/formats/markup.h"
#include "analyzer/formats/xml/vocabulary.h"
#include "common/capture/scan.h"

#include <inttypes.h>

/* Events are written within their tracks, so those come after all that events refer to. */
static const enum bt_table_id table_order[] = {
    BT_TABLE_BINARIES, BT_TABLE_FUNCTIONS, BT_TABLE_LOCATIONS,  BT_TABLE_STACKS,
    BT_TABLE_THREADS,  BT_TABLE_METRICS,   BT_TABLE_ARGUMENTS,  BT_TABLE_TRACKS,
    BT_TABLE_ARCS,     BT_TABLE_CODE,      BT_TABLE_CODE_NOTES,
};
_Static_assert(BT_COUNT_OF(table_order) == BT_TABLE_END - BT_TABLE_BINARIES, "a table is missing");

static void begin_attribute(bt_buffer *output, const char *name)
{
    bt_array_push(output, ' ');
    bt_buffer_add_text(output, name);
    bt_buffer_add_text(output, "=\"");
}

static void add_text(bt_buffer *output, const char *name, const char *text)
{
    if (!*text)
        return;
    begin_attribute(output, name);
    bt_markup_add_exact(output, text);
    bt_array_push(output, '"');
}

static void add_integer(bt_buffer *output, const char *name, int64_t value)
{
    if (value)
        bt_buffer_add_format(output, " %s=\"%" PRId64 "\"", name, value);
}

static void add_address(bt_buffer *output, const char *name, uint64_t value)
{
    if (value)
        bt_buffer_add_format(output, " %s=\"0x%" PRIx64 "\"", name, value);
}

static void add_words(bt_buffer *output, const char *name, const struct bt_xml_word *words,
                      uint32_t value)
{
    if (!value)
        return;
    begin_attribute(output, name);
    bt_xml_add_words(output, words, value);
    bt_array_push(output, '"');
}

static void add_info(bt_buffer *output, const struct bt_info *info)
{
    bt_buffer_add_text(output, "  <info");
    for (const struct bt_info_field *field = bt_info_fields; field->name; field++) {
        const void *value = bt_info_field_at(info, field);
        BT_AUTO_BUFFER attribute = {0};
        if (field->type == BT_INFO_INTEGER)
            add_integer(&attribute, field->name, *(const int64_t *)value);
        else if (field->type == BT_INFO_TEXT)
            add_text(&attribute, field->name, *(char *const *)value);
        if (attribute.count)
            bt_buffer_add_format(output, "\n   %s", bt_buffer_text(&attribute));
    }
    bt_buffer_add_text(output, ">\n");
    for (const struct bt_info_field *field = bt_info_fields; field->name; field++) {
        BT_AUTO_FREE char *name = bt_xml_item_name(field);
        const bt_texts *texts = name ? bt_info_field_at(info, field) : NULL;
        for (size_t i = 0; texts && i < texts->count; i++) {
            bt_buffer_add_format(output, "   <%s", name);
            add_text(output, "text", texts->items[i]);
            if (texts == &info->warnings) {
                add_text(output, "code", bt_info_warning(info, i).code);
                add_text(output, "subject", bt_info_warning(info, i).subject);
            }
            bt_buffer_add_text(output, "/>\n");
        }
    }
    bt_buffer_add_text(output, "  </info>\n");
}

/* Leaves the tag open. */
static void begin_row(bt_buffer *output, const struct bt_capture *capture, enum bt_table_id table,
                      uint32_t id)
{
    bt_buffer_add_format(output, "   <%s id=\"%" PRIu32 "\"", bt_xml_row_names[table], id);
    for (const struct bt_column *column = bt_schemas[table].columns; column->name; column++) {
        int64_t value = bt_column_get(column, bt_row_at(capture, table, id));
        const struct bt_xml_word *words = bt_xml_column_words(table, column);
        if (column->refers_to == BT_TABLE_STRINGS)
            add_text(output, column->name, bt_string_at(capture, (uint32_t)value));
        else if (words)
            add_words(output, column->name, words, (uint32_t)value);
        else if (bt_xml_column_is_address(column))
            add_address(output, column->name, (uint64_t)value);
        else
            add_integer(output, column->name, value);
    }
}

static bool write_events(const struct bt_capture *capture, uint32_t track, struct bt_sink *sink,
                         struct bt_error *error)
{
    bt_buffer *output = &sink->pending;
    uint32_t kind = bt_track_at(capture, track)->kind;
    const struct bt_xml_event_names *names = bt_xml_event_names(kind);
    BT_AUTO_SCAN scan = bt_scan_track(capture, track, BT_ALL_TIME);
    for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
        bt_buffer_add_text(output, "    <");
        bt_buffer_add_text(output, names->element);
        add_integer(output, "time", event->time);
        add_integer(output, "duration", event->duration);
        add_words(output, names->tag, names->tag_words, event->tag);
        if (event->value != 0)
            bt_buffer_add_format(output, " %s=\"%s\"", names->value,
                                 bt_show_exact(event->value).text);
        if (bt_kind_of(kind)->reference == BT_TABLE_STRINGS)
            add_text(output, names->reference, bt_string_at(capture, event->text));
        else
            add_integer(output, names->reference, event->stack);
        add_integer(output, "peer", event->peer);
        add_integer(output, "arguments", event->arguments);
        add_address(output, "flow", event->flow);
        bt_buffer_add_text(output, "/>\n");
        if (!bt_sink_step(sink, error))
            return false;
    }
    return true;
}

static bool write_row(const struct bt_capture *capture, enum bt_table_id table, uint32_t id,
                      const struct bt_export_options *options, struct bt_sink *sink,
                      struct bt_error *error)
{
    bool is_track = table == BT_TABLE_TRACKS;
    if (is_track && !bt_xml_event_names(bt_track_at(capture, id)->kind)) {
        bt_export_note(options, BT_WARNING_UNKNOWN_TRACKS);
        return true;
    }
    begin_row(&sink->pending, capture, table, id);
    bt_buffer_add_text(&sink->pending, is_track ? ">\n" : "/>\n");
    if (is_track && !write_events(capture, id, sink, error))
        return false;
    bt_buffer_add_text(&sink->pending, is_track ? "   </track>\n" : "");
    return bt_sink_step(sink, error);
}

/* The info comes before the events, so a bad block must be met first if the file is to tell of it.
 * That takes a small part of the time that writing does. */
static void add_checked_info(bt_buffer *output, const struct bt_capture *capture)
{
    bt_events events = {0};
    for (uint32_t track = 1; track < bt_row_count(capture, BT_TABLE_TRACKS); track++) {
        for (size_t i = 0; i < bt_track_events_at(capture, track)->blocks.count; i++)
            bt_read_block(capture, track, i, &events);
    }
    bt_array_deinit(&events);
    BT_CLEANUP(bt_info_deinit) struct bt_info info = {0};
    bt_info_copy(&info, &capture->info);
    if (atomic_load(&capture->found_bad_block))
        bt_info_warn_of(&info, BT_CODE_DAMAGED, "", BT_WARNING_BAD_BLOCK);
    add_info(output, &info);
}

static bool write_capture(const struct bt_capture *capture, const struct bt_export_options *options,
                          struct bt_sink *sink, struct bt_error *error)
{
    bt_buffer_add_text(&sink->pending, " <capture>\n");
    add_checked_info(&sink->pending, capture);
    for (size_t i = 0; i < BT_COUNT_OF(table_order); i++) {
        enum bt_table_id table = table_order[i];
        if (bt_row_count(capture, table) == 1)
            continue;
        bt_buffer_add_format(&sink->pending, "  <%s>\n", bt_schemas[table].name);
        for (uint32_t id = 1; id < bt_row_count(capture, table); id++) {
            if (!write_row(capture, table, id, options, sink, error))
                return false;
        }
        bt_buffer_add_format(&sink->pending, "  </%s>\n", bt_schemas[table].name);
    }
    bt_buffer_add_text(&sink->pending, " </capture>\n");
    return true;
}

static bool write_xml(const struct bt_export_item *items, size_t count,
                      const struct bt_export_options *options, struct bt_sink *sink,
                      struct bt_error *error)
{
    uint32_t version = 1;
    for (size_t i = 0; i < count; i++) {
        uint32_t needed = bt_capture_version(items[i].capture);
        version = BT_MAX(version, needed);
        for (enum bt_table_id table = BT_TABLE_BINARIES; table < BT_TABLE_END; table++)
            sink->step_count += bt_row_count(items[i].capture, table);
    }
    bt_buffer_add_format(&sink->pending,
                         "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                         "<!-- Open this with backtrail-analyzer. Times are in nanoseconds; "
                         "backtrail.xsd explains the rest. -->\n"
                         "<backtrail version=\"%u\" writer=\"backtrail " BT_VERSION "\">\n",
                         version);
    for (size_t i = 0; i < count; i++) {
        if (!write_capture(items[i].capture, options, sink, error))
            return false;
    }
    bt_buffer_add_text(&sink->pending, "</backtrail>\n");
    return true;
}

const struct bt_exporter bt_xml_exporter = {
    .name = "xml",
    .title = "Backtrail XML",
    .extension = ".xml",
    .takes_several = true,
    .keeps_events = true,
    .write = write_xml,
};
