#include "tests/unit/formats/generated.h"

#include "analyzer/model/costs.h"

#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define START INT64_C(5000000000000)
#define LENGTH 100000

static const char *const hostile_pieces[] = {
    "<b>",
    "</track>",
    "]]>",
    "&amp;",
    "&x;",
    "\"",
    "'",
    "<!--",
    "<?",
    "\\",
    "\\x41",
    "\\x",
    "x",
    "\t",
    "\n",
    "\r\n",
    "  ",
    "\x1b[2J",
    "\x7f",
    "=cmd()",
    ";",
    ",",
    "#",
    " 12",
    "%s",
    "é",
    "日本",
    "\xf0\x9f\x94\xa5",
    "\xef\xbf\xbe",
    "\xef\xbf\xbf",
    "\xef\xbb\xbf",
    "\xed\xa0\x80",
    "\xc0\x80",
    "\xff",
    "\xe2\x82",
    "\xc2\x85",
    "\xe2\x80\xa8",
    "/home/me/a.c",
    "operator<<",
};

struct generator {
    struct bt_capture *capture;
    uint64_t seed;
};

static uint32_t below(struct generator *generator, uint64_t limit)
{
    return (uint32_t)random_below(&generator->seed, limit);
}

static uint32_t any_text(struct generator *generator)
{
    BT_AUTO_BUFFER text = {0};
    for (uint32_t left = below(generator, 6); left; left--) {
        if (below(generator, 4))
            bt_buffer_add_text(&text,
                               hostile_pieces[below(generator, BT_COUNT_OF(hostile_pieces))]);
        else
            bt_array_push(&text, (uint8_t)(1 + below(generator, 255)));
    }
    return bt_add_string(generator->capture, bt_buffer_text(&text));
}

static uint32_t any_row(struct generator *generator, enum bt_table_id table)
{
    return below(generator, bt_row_count(generator->capture, table));
}

/* By the schema, so that a column that is added later is tested too. */
static void add_any_rows(struct generator *generator, enum bt_table_id table, uint32_t count)
{
    while (count--) {
        union bt_row row;
        memset(&row, 0, sizeof row);
        for (const struct bt_column *column = bt_schemas[table].columns; column->name; column++) {
            uint64_t bits = random_below(&generator->seed, UINT64_MAX) >> below(generator, 64);
            int64_t value = column->size == 4 ? (uint32_t)bits : (int64_t)(bits * 7);
            if (column->refers_to)
                value = column->refers_to == BT_TABLE_STRINGS
                            ? any_text(generator)
                            : any_row(generator, column->refers_to);
            bt_column_set(column, &row, value);
        }
        if (table == BT_TABLE_THREADS) {
            row.thread.start = row.thread.end = row.thread.flags = 0;
            row.thread.kind = BT_OWNER_THREAD;
        }
        if (table == BT_TABLE_STACKS && !row.stack.location)
            row.stack.location = 1;
        /* Code goes with a function that some stack has. */
        if (table == BT_TABLE_CODE) {
            const struct bt_capture *capture = generator->capture;
            uint32_t location = bt_stack_at(capture, any_row(generator, BT_TABLE_STACKS))->location;
            row.code_run.function = bt_location_at(capture, location)->function;
        }
        bt_add_row(generator->capture, table, &row);
    }
}

static void add(struct generator *generator, struct bt_track track, struct bt_event event)
{
    struct bt_error error;
    if (!below(generator, 3))
        event.arguments = any_row(generator, BT_TABLE_ARGUMENTS);
    if (!below(generator, 3))
        event.flow = random_below(&generator->seed, UINT64_MAX);
    if (!bt_add_event(generator->capture, bt_add_track(generator->capture, track), &event, &error))
        fail_msg("%s", error.message);
}

static uint32_t add_metric(struct bt_capture *capture, const char *name, const char *unit)
{
    struct bt_metric metric = {.name = bt_add_string(capture, name)};
    metric.unit = bt_add_string(capture, unit);
    return bt_add_metric(capture, metric);
}

/* Samples, counters and marks are points; states and frames follow each other; spans overlap. */
static void add_plain_track(struct generator *generator, struct bt_track track)
{
    bool has_spans = track.kind == BT_TRACK_STATES || track.kind == BT_TRACK_FRAMES;
    for (int64_t time = START + below(generator, 999); time < START + LENGTH;) {
        struct bt_event event = {.time = time, .value = below(generator, 1000), .tag = 1};
        time += below(generator, 4000);
        event.duration = has_spans ? time - event.time : 0;
        if (track.kind == BT_TRACK_SPANS)
            event.duration = below(generator, 9000);
        if (track.kind == BT_TRACK_COUNTER)
            event.value = (event.value - 500) / 7e-3;
        if (track.kind == BT_TRACK_MARKS)
            event.text = any_text(generator);
        if (track.kind == BT_TRACK_STATES || track.kind == BT_TRACK_MARKS)
            event.tag = 1 + below(generator, track.kind == BT_TRACK_STATES ? 3 : 9);
        if (track.kind == BT_TRACK_STATES || track.kind == BT_TRACK_SPANS)
            event.peer = any_row(generator, BT_TABLE_THREADS);
        if (track.metric)
            event.stack = any_row(generator, BT_TABLE_STACKS);
        add(generator, track, event);
    }
}

static void add_zones(struct generator *generator, struct bt_track track)
{
    for (int64_t time = START; time < START + LENGTH - 20000;) {
        struct bt_event zone = {.time = time + below(generator, 99),
                                .duration = 1 + below(generator, 19000)};
        time = bt_event_end(&zone);
        for (track.depth = 0; zone.duration && track.depth < 4; track.depth++) {
            BT_AUTO_FREE char *name = bt_format("zone %u", below(generator, 5));
            zone.stack = bt_add_named_frame(generator->capture, zone.stack, name, 0);
            add(generator, track, zone);
            zone.time += zone.duration / 4 * below(generator, 2);
            zone.duration = zone.duration / 4 * below(generator, 4);
        }
    }
}

static void fill_info(struct generator *generator)
{
    struct bt_info *info = &generator->capture->info;
    for (const struct bt_info_field *field = bt_info_fields; field->name; field++) {
        void *value = bt_info_field_at(info, field);
        const char *text = bt_string_at(generator->capture, any_text(generator));
        if (field->type == BT_INFO_INTEGER)
            *(int64_t *)value = below(generator, 1000);
        else if (field->type == BT_INFO_TEXT)
            bt_replace_text(value, text);
        else if (!field->is_of_warnings)
            bt_texts_add(value, text);
    }
    const char *subject = bt_string_at(generator->capture, any_text(generator));
    bt_info_warn_of(info, BT_CODE_DROPPED, subject, "some were dropped");
    info->start = START;
    info->end = START + LENGTH;
    info->untimed = 0;
}

struct bt_capture *generate_capture(uint64_t seed)
{
    struct bt_capture *capture = bt_capture_create();
    struct generator generator = {capture, seed << 32};
    fill_info(&generator);
    for (enum bt_table_id table = BT_TABLE_BINARIES; table <= BT_TABLE_THREADS; table++)
        add_any_rows(&generator, table, table == BT_TABLE_THREADS ? 3 : 40);
    if (seed % 4 == 0)
        add_any_rows(&generator, BT_TABLE_ARCS, 10);
    add_any_rows(&generator, BT_TABLE_ARGUMENTS, 20);
    add_any_rows(&generator, BT_TABLE_CODE, 5);
    add_any_rows(&generator, BT_TABLE_CODE_NOTES, 10);
    uint32_t metrics[BT_TRACK_KIND_END] = {0};
    metrics[BT_TRACK_SAMPLES] = add_metric(capture, "cycles", "count");
    metrics[BT_TRACK_STATES] = add_metric(capture, "wait", "ns");
    metrics[BT_TRACK_ZONES] = add_metric(capture, "zones", "ns");
    metrics[BT_TRACK_SPANS] = add_metric(capture, "gpu", "ns");
    for (uint32_t thread = 1; thread < bt_row_count(capture, BT_TABLE_THREADS); thread++) {
        for (uint32_t kind = BT_TRACK_SAMPLES; kind < BT_TRACK_KIND_END; kind++) {
            struct bt_track track = {.kind = kind, .thread = thread, .metric = metrics[kind]};
            track.name = kind == BT_TRACK_COUNTER ? any_text(&generator) : 0;
            (kind == BT_TRACK_ZONES ? add_zones : add_plain_track)(&generator, track);
        }
    }
    for (uint32_t kind = BT_OWNER_GPU_QUEUE; kind <= BT_OWNER_TASK; kind++) {
        struct bt_thread owner = {.name = any_text(&generator), .kind = kind};
        add_plain_track(&generator, (struct bt_track){BT_TRACK_SPANS, bt_add_thread(capture, owner),
                                                      .metric = metrics[BT_TRACK_SPANS]});
    }
    bt_capture_finish(capture);
    return capture;
}

static char scratch[] = "/tmp/backtrail-formats-XXXXXX";

int enter_scratch(void **state)
{
    (void)state;
    return mkdtemp(scratch) ? chdir(scratch) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int leave_scratch(void **state)
{
    (void)state;
    return nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void export_capture(const char *format, const struct bt_capture *capture,
                    const struct bt_selection *selection, const char *path)
{
    struct bt_error error;
    if (!bt_export(bt_find_exporter(format), &(struct bt_export_item){capture, NULL, selection}, 1,
                   &(struct bt_export_options){.replace = true}, path, &error))
        fail_msg("%s", error.message);
}

struct bt_capture *open_capture(const char *path)
{
    struct bt_error error;
    struct bt_capture *capture = bt_open_capture(path, NULL, &error);
    if (!capture)
        fail_msg("%s", error.message);
    return capture;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

char *describe_costs(const struct bt_capture *capture, const struct bt_selection *selection)
{
    struct bt_error error;
    BT_AUTO_PROFILE profile = {0};
    assert_true(bt_profile_init(&profile, capture, selection, NULL, &error));
    BT_AUTO_COSTS costs = {0};
    bt_costs_compute(&profile, BT_BY_FUNCTION, &costs);
    BT_CLEANUP(bt_texts_deinit) bt_texts lines = {0};
    bt_array_for_each(cost, &costs)
        bt_array_push(&lines, bt_format("%s|%s|%s:%u|%.17g|%.17g|%" PRIu64 "|%" PRIu64 "\n",
                                        cost->plain_name, cost->binary, cost->file, cost->line,
                                        cost->self, cost->total, cost->samples, cost->calls));
    bt_array_sort(&lines, compare_texts);
    bt_buffer text = {0};
    bt_array_for_each(line, &lines)
        bt_buffer_add_text(&text, *line);
    return bt_buffer_take_text(&text);
}
