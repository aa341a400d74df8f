/* Writes captures as an SQLite database with the tables of schema.sql.
 *
 * SQLite needs a file that it can seek in, so the database is built in a temporary one and copied.
 */
#include "analyzer/formats/exporter.h"
#include "analyzer/formats/sqlite_schema.h"
#include "analyzer/formats/xml/vocabulary.h"
#include "analyzer/model/costs.h"
#include "analyzer/model/warnings.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/capture/scan.h"

#include <sqlite3.h>
#include <unistd.h>

#define COPY_SIZE 65536

enum sql_table {
    SQL_CAPTURES,
    SQL_WARNINGS,
    SQL_THREADS,
    SQL_COSTS,
    SQL_STACKS,
    SQL_SAMPLES,
    SQL_STATES,
    SQL_FRAMES,
    SQL_ZONES,
    SQL_COUNTERS,
    SQL_MARKS,
    SQL_TABLE_END,
};

static const char *const insertions[SQL_TABLE_END] = {
    "INSERT INTO captures VALUES (?,?,?,?,?,?,?,datetime(?,'unixepoch'),?,?,?,?,?)",
    "INSERT INTO warnings VALUES (?,?)",
    "INSERT INTO threads VALUES (?,?,?,?,?,?,?,?)",
    "INSERT INTO costs VALUES (?,?,?,?,?,?,?,?,?,?,?)",
    "INSERT INTO stacks VALUES (?,?,?,?,?,?,?,?)",
    "INSERT INTO samples VALUES (?,?,?,?,?,?,?,?)",
    "INSERT INTO states VALUES (?,?,?,?,?,?,?)",
    "INSERT INTO frames VALUES (?,?,?,?,?)",
    "INSERT INTO zones VALUES (?,?,?,?,?,?,?,?,?,?)",
    "INSERT INTO counters VALUES (?,?,?,?,?,?)",
    "INSERT INTO marks VALUES (?,?,?,?,?,?,?,?,?)",
};

struct sqlite_writer {
    struct bt_sink *sink;
    sqlite3 *database;
    sqlite3_stmt *statements[SQL_TABLE_END];
    sqlite3_stmt *row; /* the one that is being filled */
    int column;
    bt_buffer text;

    /* The capture in hand. Its ids count on from those of the ones before. */
    const struct bt_capture *capture;
    int64_t number;
    int64_t threads_before;
    int64_t stacks_before;
    bool has_flows;
};

static void writer_deinit(struct sqlite_writer *writer)
{
    for (size_t i = 0; i < SQL_TABLE_END; i++)
        sqlite3_finalize(writer->statements[i]);
    sqlite3_close(writer->database);
    bt_buffer_deinit(&writer->text);
}

static bool check(const struct sqlite_writer *writer, int status, struct bt_error *error)
{
    return status == SQLITE_OK || status == SQLITE_DONE ||
           bt_fail(error, "its temporary copy failed: %s; TMPDIR chooses the folder",
                   sqlite3_errmsg(writer->database));
}

/* ---- A row, column by column. Values are bound, so that no name is ever read as SQL. ---- */

static void put_integer(struct sqlite_writer *writer, int64_t value)
{
    sqlite3_bind_int64(writer->row, ++writer->column, value);
}

static void put_if(struct sqlite_writer *writer, bool is_known, int64_t value)
{
    if (is_known)
        put_integer(writer, value);
    else
        sqlite3_bind_null(writer->row, ++writer->column);
}

static void put_real(struct sqlite_writer *writer, double value)
{
    sqlite3_bind_double(writer->row, ++writer->column, value);
}

/* SQLite's text must be UTF-8, and its shell prints that as it is. An empty one is NULL. */
static void put_text(struct sqlite_writer *writer, const char *text)
{
    writer->text.count = 0;
    bt_text_add_printable(&writer->text, text);
    sqlite3_bind_text(writer->row, ++writer->column, *text ? bt_buffer_text(&writer->text) : NULL,
                      -1, SQLITE_TRANSIENT);
}

static void put_string(struct sqlite_writer *writer, uint32_t string)
{
    put_text(writer, bt_string_at(writer->capture, string));
}

static void put_thread(struct sqlite_writer *writer, uint32_t thread)
{
    put_if(writer, thread, writer->threads_before + thread);
}

static void put_stack(struct sqlite_writer *writer, uint32_t stack)
{
    put_if(writer, stack, writer->stacks_before + stack);
}

static void put_arguments(struct sqlite_writer *writer, uint32_t last)
{
    sqlite3_bind_text(writer->row, ++writer->column,
                      last ? bt_arguments_json(writer->capture, last) : NULL, -1, free);
}

/* `id` is 0 for a table without one. */
static void begin_row(struct sqlite_writer *writer, enum sql_table table, int64_t id)
{
    writer->row = writer->statements[table];
    writer->column = 0;
    if (id)
        put_integer(writer, id);
    put_integer(writer, writer->number);
}

static bool end_row(struct sqlite_writer *writer, struct bt_error *error)
{
    return check(writer, sqlite3_step(writer->row), error) &&
           check(writer, sqlite3_reset(writer->row), error);
}

/* ---- Events ---- */

static void put_tag(struct sqlite_writer *writer, const struct bt_track *track, uint32_t tag)
{
    BT_AUTO_BUFFER words = {0};
    bt_xml_add_words(&words, bt_xml_event_names(track->kind)->tag_words, tag);
    put_text(writer, bt_buffer_text(&words));
}

static void put_sample(struct sqlite_writer *writer, const struct bt_track *track,
                       const struct bt_event *event)
{
    put_text(writer, bt_metric_name(writer->capture, track->metric));
    put_real(writer, event->value);
    put_integer(writer, event->samples);
    put_stack(writer, event->stack);
    put_arguments(writer, event->arguments);
}

static void put_state(struct sqlite_writer *writer, const struct bt_track *track,
                      const struct bt_event *event)
{
    put_integer(writer, event->duration);
    put_tag(writer, track, event->state & BT_STATE_MASK);
    put_stack(writer, event->stack);
    put_thread(writer, event->peer);
}

static void put_frame(struct sqlite_writer *writer, const struct bt_track *track,
                      const struct bt_event *event)
{
    (void)track;
    put_integer(writer, event->duration);
    put_integer(writer, !(event->flags & (BT_SPAN_BEGAN_EARLIER | BT_SPAN_UNFINISHED)));
}

static void put_zone(struct sqlite_writer *writer, const struct bt_track *track,
                     const struct bt_event *event)
{
    put_frame(writer, track, event);
    put_text(writer, bt_metric_name(writer->capture, track->metric));
    put_text(writer, bt_stack_name(writer->capture, event->stack));
    put_integer(writer, track->depth);
    put_stack(writer, event->stack);
    put_arguments(writer, event->arguments);
}

static void put_reading(struct sqlite_writer *writer, const struct bt_track *track,
                        const struct bt_event *event)
{
    put_string(writer, track->name);
    put_string(writer, track->unit);
    put_real(writer, event->value);
}

static void put_mark(struct sqlite_writer *writer, const struct bt_track *track,
                     const struct bt_event *event)
{
    put_integer(writer, event->duration);
    put_tag(writer, track, event->mark);
    put_string(writer, event->text);
    put_real(writer, event->value);
    put_thread(writer, event->peer);
    put_arguments(writer, event->arguments);
}

/* Each row begins with the capture, the thread and the time. */
static const struct {
    enum sql_table table;
    void (*put_rest)(struct sqlite_writer *, const struct bt_track *, const struct bt_event *);
} kinds[BT_TRACK_KIND_END] = {
    [BT_TRACK_SAMPLES] = {SQL_SAMPLES, put_sample},   [BT_TRACK_STATES] = {SQL_STATES, put_state},
    [BT_TRACK_ZONES] = {SQL_ZONES, put_zone},         [BT_TRACK_FRAMES] = {SQL_FRAMES, put_frame},
    [BT_TRACK_COUNTER] = {SQL_COUNTERS, put_reading}, [BT_TRACK_MARKS] = {SQL_MARKS, put_mark},
    [BT_TRACK_SPANS] = {SQL_ZONES, put_zone},
};

static bool write_track(struct sqlite_writer *writer, uint32_t id, struct bt_error *error)
{
    const struct bt_info *info = &writer->capture->info;
    const struct bt_track *track = bt_track_at(writer->capture, id);
    BT_AUTO_SCAN scan = bt_scan_track(writer->capture, id, BT_ALL_TIME);
    for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
        if (track->kind == BT_TRACK_FRAMES && event->flags & BT_SPAN_UNFINISHED)
            continue;
        writer->has_flows |= event->flow != 0;
        begin_row(writer, kinds[track->kind].table, 0);
        put_thread(writer, track->thread);
        put_if(writer, !info->untimed, event->time - info->start);
        kinds[track->kind].put_rest(writer, track, event);
        if (!end_row(writer, error) || !bt_sink_count(writer->sink, error))
            return false;
    }
    return true;
}

/* ---- Tables ---- */

static bool write_info(struct sqlite_writer *writer, const struct bt_export_item *item,
                       struct bt_error *error)
{
    const struct bt_info *info = &writer->capture->info;
    BT_AUTO_BUFFER command = {0};
    bt_array_for_each(argument, &info->arguments) {
        BT_AUTO_FREE char *word = bt_text_shell_word(*argument);
        bt_buffer_add_format(&command, "%s%s", command.count ? " " : "", word);
    }
    begin_row(writer, SQL_CAPTURES, 0);
    const char *texts[] = {item->name, info->program, bt_buffer_text(&command),
                           info->host, info->system,  info->processor};
    for (size_t i = 0; i < BT_COUNT_OF(texts); i++)
        put_text(writer, texts[i]);
    put_if(writer, info->created, info->created / BT_SECOND);
    put_if(writer, !info->untimed, info->end - info->start);
    put_text(writer, info->trigger);
    put_text(writer, info->sampler);
    put_text(writer, bt_metric_name(writer->capture, item->selection->metric));
    put_integer(writer, info->lost_samples);
    bool ok = end_row(writer, error);

    BT_CLEANUP(bt_texts_deinit) bt_texts warnings = {0};
    bt_warnings_list(writer->capture, &warnings);
    for (size_t i = 0; ok && i < warnings.count; i++) {
        begin_row(writer, SQL_WARNINGS, 0);
        put_text(writer, warnings.items[i]);
        ok = end_row(writer, error);
    }
    return ok;
}

static bool write_thread(struct sqlite_writer *writer, uint32_t id, struct bt_error *error)
{
    const struct bt_thread *thread = bt_thread_at(writer->capture, id);
    begin_row(writer, SQL_THREADS, writer->threads_before + id);
    put_integer(writer, thread->pid);
    put_integer(writer, thread->tid);
    put_string(writer, thread->name);
    put_string(writer, thread->process);
    put_integer(writer, !(thread->flags & BT_THREAD_FOREIGN));
    BT_AUTO_FREE char *command = bt_format("%s%s", bt_string_at(writer->capture, thread->command),
                                           thread->flags & BT_THREAD_COMMAND_CUT ? " [cut]" : "");
    put_text(writer, command);
    return end_row(writer, error);
}

static bool write_stack(struct sqlite_writer *writer, uint32_t id, struct bt_error *error)
{
    const struct bt_capture *capture = writer->capture;
    const struct bt_stack *stack = bt_stack_at(capture, id);
    const struct bt_location *location = bt_location_at(capture, stack->location);
    begin_row(writer, SQL_STACKS, writer->stacks_before + id);
    put_stack(writer, stack->parent);
    put_text(writer, bt_stack_name(capture, id));
    put_text(writer, bt_function_binary(capture, location->function));
    put_string(writer, location->file);
    put_if(writer, location->line, location->line);
    put_integer(writer, (location->flags & BT_LOCATION_INLINED) != 0);
    return end_row(writer, error) && bt_sink_count(writer->sink, error);
}

static bool write_costs(struct sqlite_writer *writer, const struct bt_selection *selection,
                        struct bt_error *error)
{
    BT_AUTO_PROFILE profile = {0};
    BT_AUTO_COSTS costs = {0};
    if (!bt_profile_init(&profile, writer->capture, selection, writer->sink->progress, error))
        return false;
    bt_costs_compute(&profile, BT_BY_FUNCTION, &costs);
    bt_array_for_each(cost, &costs) {
        begin_row(writer, SQL_COSTS, 0);
        put_text(writer, bt_metric_name(writer->capture, selection->metric));
        put_text(writer, bt_metric_unit(writer->capture, selection->metric));
        put_text(writer, cost->name);
        put_text(writer, cost->binary);
        put_text(writer, cost->file);
        put_if(writer, cost->line, cost->line);
        put_real(writer, cost->self);
        put_real(writer, cost->total);
        put_integer(writer, (int64_t)cost->samples);
        put_if(writer, cost->has_calls, (int64_t)cost->calls);
        if (!end_row(writer, error))
            return false;
    }
    return true;
}

static bool write_rows(struct sqlite_writer *writer, enum bt_table_id table,
                       bool (*write)(struct sqlite_writer *, uint32_t, struct bt_error *),
                       struct bt_error *error)
{
    for (uint32_t id = 1; id < bt_row_count(writer->capture, table); id++) {
        if (!write(writer, id, error))
            return false;
    }
    return true;
}

static bool write_capture(struct sqlite_writer *writer, const struct bt_export_item *item,
                          const struct bt_export_options *options, struct bt_error *error)
{
    const struct bt_capture *capture = writer->capture = item->capture;
    writer->number++;
    writer->has_flows = false;
    writer->sink->step_count += bt_row_count(capture, BT_TABLE_STACKS);
    bool ok = write_info(writer, item, error) &&
              write_rows(writer, BT_TABLE_THREADS, write_thread, error) &&
              write_rows(writer, BT_TABLE_STACKS, write_stack, error) &&
              write_rows(writer, BT_TABLE_TRACKS, write_track, error);
    bt_ids metrics = {0};
    bt_metrics_list_choices(capture, &metrics);
    for (size_t i = 0; ok && i < metrics.count; i++) {
        struct bt_selection selection = *item->selection;
        selection.metric = metrics.items[i];
        ok = (options->only_metric && selection.metric != item->selection->metric) ||
             write_costs(writer, &selection, error);
    }
    bt_array_deinit(&metrics);
    writer->threads_before += bt_row_count(capture, BT_TABLE_THREADS) - 1;
    writer->stacks_before += bt_row_count(capture, BT_TABLE_STACKS) - 1;
    bt_export_note_left_out(options, item, writer->has_flows, "flows");
    bt_export_note_left_out(options, item, bt_row_count(capture, BT_TABLE_ARCS) > 1,
                            "callers of the counted calls");
    return ok;
}

static bool build_database(const char *path, const struct bt_export_item *items, size_t count,
                           const struct bt_export_options *options, struct bt_sink *sink,
                           struct bt_error *error)
{
    static const char setup[] =
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;" BT_SQLITE_SCHEMA;
    BT_CLEANUP(writer_deinit) struct sqlite_writer writer = {.sink = sink};
    int status =
        sqlite3_open_v2(path, &writer.database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (status == SQLITE_OK)
        status = sqlite3_exec(writer.database, setup, NULL, NULL, NULL);
    for (size_t i = 0; status == SQLITE_OK && i < SQL_TABLE_END; i++)
        status =
            sqlite3_prepare_v2(writer.database, insertions[i], -1, &writer.statements[i], NULL);
    bool ok = check(&writer, status, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = write_capture(&writer, &items[i], options, error);
    return ok && check(&writer, sqlite3_exec(writer.database, "COMMIT", NULL, NULL, NULL), error);
}

static bool write_sqlite(const struct bt_export_item *items, size_t count,
                         const struct bt_export_options *options, struct bt_sink *sink,
                         struct bt_error *error)
{
    const char *folder = getenv("TMPDIR");
    struct bt_new_file file;
    if (!bt_new_file_init(&file, folder && *folder ? folder : "/tmp", 0600, error))
        return false;
    bool ok = build_database(file.temporary_path, items, count, options, sink, error);
    for (ssize_t got = 1; ok && got;) {
        bt_array_reserve(&sink->pending, sink->pending.count + COPY_SIZE);
        got = read(file.fd, sink->pending.items + sink->pending.count, COPY_SIZE);
        sink->pending.count += (size_t)BT_MAX(got, 0);
        ok = got < 0 ? bt_fail_errno(error, errno, "its temporary copy cannot be read")
                     : bt_sink_step(sink, error);
    }
    bt_new_file_deinit(&file);
    return ok;
}

const struct bt_exporter bt_sqlite_exporter = {
    .name = "sqlite",
    .title = "SQLite database",
    .extension = ".sqlite",
    .other_extension = ".db",
    .takes_several = true,
    .keeps_events = true,
    .is_binary = true,
    .write = write_sqlite,
};
