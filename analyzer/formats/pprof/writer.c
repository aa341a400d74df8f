/* Writes pprof's protobuf profile, with a sample type for each metric. */
#include "analyzer/formats/exporter.h"
#include "analyzer/model/folding.h"
#include "analyzer/model/warnings.h"
#include "common/base/text.h"
#include "common/capture/scan.h"
#include "proto/pprof.pb-c.h"

#include <math.h>

#define FIELD(name) PPROF__PROFILE_FIELD__PROFILE_##name

struct pprof_writer {
    const struct bt_capture *capture;
    struct bt_sink *sink;
    struct bt_capture *texts; /* only for its table of strings, which becomes pprof's */
    bt_ids metrics;
    size_t first_value; /* 1 when a count of samples comes before the metrics */
    /* From what identifies each thing that has been written to its id in the file. */
    struct bt_map mappings;
    struct bt_map functions;
    struct bt_map locations;
    BT_ARRAY(uint64_t) stack;
};

static void writer_deinit(struct pprof_writer *writer)
{
    bt_capture_destroy(writer->texts);
    bt_array_deinit(&writer->metrics);
    bt_map_deinit(&writer->mappings);
    bt_map_deinit(&writer->functions);
    bt_map_deinit(&writer->locations);
    bt_array_deinit(&writer->stack);
}

static void add_key(bt_buffer *output, unsigned number, ProtobufCWireType type, uint64_t value)
{
    bt_buffer_add_varint(output, number << 3 | type);
    bt_buffer_add_varint(output, value);
}

static void add_scalar(struct pprof_writer *writer, unsigned number, int64_t value)
{
    add_key(&writer->sink->pending, number, PROTOBUF_C_WIRE_TYPE_VARINT, (uint64_t)value);
}

static void add_message(struct pprof_writer *writer, unsigned number,
                        const ProtobufCMessage *message)
{
    bt_buffer *output = &writer->sink->pending;
    size_t size = protobuf_c_message_get_packed_size(message);
    add_key(output, number, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, size);
    bt_array_reserve(output, output->count + size);
    output->count += protobuf_c_message_pack(message, output->items + output->count);
}

/* Protobuf's strings must be UTF-8, and pprof prints them as they are. */
static int64_t add_text(struct pprof_writer *writer, const char *text)
{
    BT_AUTO_FREE char *printable = bt_text_printable(text);
    return bt_add_string(writer->texts, printable);
}

static int64_t add_string(struct pprof_writer *writer, uint32_t string)
{
    return add_text(writer, bt_string_at(writer->capture, string));
}

static void add_value_type(struct pprof_writer *writer, unsigned number, const char *name,
                           const char *unit)
{
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
    type.type = add_text(writer, name);
    type.unit = add_text(writer, strcmp(unit, "ns") == 0 ? "nanoseconds" : unit);
    add_message(writer, number, &type.base);
}

/* A capture knows code by its offset in the file, so each binary is mapped from address 0. */
static uint64_t add_mapping(struct pprof_writer *writer, uint32_t binary)
{
    if (!binary || bt_map_get(&writer->mappings, binary))
        return bt_map_get(&writer->mappings, binary);
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = writer->mappings.count + 1;
    mapping.memory_limit = UINT64_MAX;
    mapping.filename = add_string(writer, bt_binary_at(writer->capture, binary)->path);
    mapping.build_id = add_string(writer, bt_binary_at(writer->capture, binary)->build_id);
    /* These keep pprof from looking for the binary, which the reader need not have. */
    mapping.has_functions = mapping.has_filenames = true;
    mapping.has_line_numbers = mapping.has_inline_frames = true;
    add_message(writer, FIELD(MAPPING), &mapping.base);
    bt_map_put(&writer->mappings, binary, mapping.id);
    return mapping.id;
}

/* In pprof it is the function that names the file of a line. */
static uint64_t add_function(struct pprof_writer *writer, uint32_t id, uint32_t file)
{
    const struct bt_function *row = bt_function_row(writer->capture, id);
    file = file ? file : row->file;
    uint64_t key = bt_map_pair(id, file);
    if (bt_map_get(&writer->functions, key))
        return bt_map_get(&writer->functions, key);
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = writer->functions.count + 1;
    /* With an equal system name, pprof would take the name for a mangled one, and shorten it. */
    function.name = add_text(writer, bt_function_name(writer->capture, id));
    function.filename = add_string(writer, file);
    function.start_line = file == row->file ? row->line : 0;
    add_message(writer, FIELD(FUNCTION), &function.base);
    bt_map_put(&writer->functions, key, function.id);
    return function.id;
}

#define MOST_LINES 256
#define MOST_LABELS 256

/* Gives the location of the frame at `*index` together with those that it is inlined into, and
 * moves `*index` on to their caller. */
static uint64_t add_location(struct pprof_writer *writer, const struct bt_profile *profile,
                             uint32_t *index)
{
    const struct bt_path *paths[MOST_LINES];
    size_t count = 0;
    uint64_t key = 0; /* a hash, as two of 64 bits do not collide in a table of any real size */
    const struct bt_location *row;
    do {
        const struct bt_path *path = paths[count++] = &profile->paths.items[*index];
        key = bt_hash_combine(key, bt_map_pair(path->function, path->location));
        row = bt_location_at(writer->capture, path->location);
        *index = path->parent;
    } while (*index && row->flags & BT_LOCATION_INLINED && count < MOST_LINES);
    if (bt_map_get(&writer->locations, key))
        return bt_map_get(&writer->locations, key);

    Pprof__Line lines[MOST_LINES], *pointers[MOST_LINES];
    for (size_t i = 0; i < count; i++) {
        const struct bt_location *frame = bt_location_at(writer->capture, paths[i]->location);
        pointers[i] = &lines[i];
        pprof__line__init(&lines[i]);
        lines[i].function_id = add_function(writer, paths[i]->function, frame->file);
        lines[i].line = frame->line;
    }
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = writer->locations.count + 1;
    location.mapping_id =
        add_mapping(writer, bt_function_binary_id(writer->capture, paths[count - 1]->function));
    location.address = row->offset;
    location.line = pointers;
    location.n_line = count;
    add_message(writer, FIELD(LOCATION), &location.base);
    bt_map_put(&writer->locations, key, location.id);
    return location.id;
}

/* One metric's samples while they are written. */
struct sample_column {
    const struct bt_profile *profile;
    size_t index; /* among a sample's values */
    bool counts_samples;
    int64_t *values;
    double exact; /* values are whole, so the rounding is carried on */
    double written;
};

static bool write_sample(struct pprof_writer *writer, struct sample_column *column, uint32_t leaf,
                         double weight, uint64_t samples, uint32_t arguments,
                         struct bt_error *error)
{
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_value = writer->first_value + writer->metrics.count;
    sample.value = column->values;
    column->exact += weight;
    sample.value[column->index] =
        (int64_t)fmax(-0x1p62, fmin(round(column->exact - column->written), 0x1p62));
    column->written += (double)sample.value[column->index];
    if (column->counts_samples)
        sample.value[0] = (int64_t)samples;
    writer->stack.count = 0;
    for (uint32_t index = leaf; index;)
        bt_array_push(&writer->stack, add_location(writer, column->profile, &index));
    sample.location_id = writer->stack.items;
    sample.n_location_id = writer->stack.count;

    Pprof__Label labels[MOST_LABELS], *pointers[MOST_LABELS];
    for (sample.label = pointers; arguments && sample.n_label < MOST_LABELS; sample.n_label++) {
        const struct bt_argument *argument = bt_argument_at(writer->capture, arguments);
        Pprof__Label *label = pointers[sample.n_label] = &labels[sample.n_label];
        pprof__label__init(label);
        label->key = add_string(writer, argument->name);
        label->str = add_string(writer, argument->text);
        label->num = argument->integer;
        arguments = argument->previous;
    }
    add_message(writer, FIELD(SAMPLE), &sample.base);
    return bt_sink_step(writer->sink, error);
}

/* A collapsed binary has no location, and its id is above those of all locations. */
static uint64_t key_of_frame(uint32_t parent, uint32_t function, uint32_t location)
{
    return bt_map_pair(parent, bt_function_is_binary(function) ? function : location);
}

/* By stack, a path of the profile with the same frames. The caller frees it. */
static uint32_t *find_paths(const struct bt_profile *profile)
{
    const struct bt_capture *capture = profile->capture;
    BT_CLEANUP(bt_map_deinit) struct bt_map children = {0};
    BT_AUTO_FREE uint32_t *first_alike = bt_allocate(profile->paths.count, sizeof *first_alike);
    for (uint32_t i = 1; i < profile->paths.count; i++) {
        const struct bt_path *path = &profile->paths.items[i];
        uint64_t key = key_of_frame(first_alike[path->parent], path->function, path->location);
        if (!bt_map_get(&children, key))
            bt_map_put(&children, key, i);
        first_alike[i] = (uint32_t)bt_map_get(&children, key);
    }
    BT_AUTO_FOLDING folding;
    bt_folding_init(&folding, capture, &profile->selection);
    uint32_t *paths = bt_allocate(bt_row_count(capture, BT_TABLE_STACKS), sizeof *paths);
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_STACKS); id++) {
        const struct bt_stack *stack = bt_stack_at(capture, id);
        paths[id] = paths[stack->parent];
        if (!bt_folding_hides(&folding, id))
            paths[id] = (uint32_t)bt_map_get(
                &children,
                key_of_frame(paths[id], bt_folding_frame(&folding, id), stack->location));
    }
    return paths;
}

/* An import that came summed has an event for each stack and set of labels. */
static bool write_labelled(struct pprof_writer *writer, struct sample_column *column,
                           struct bt_error *error)
{
    const struct bt_capture *capture = writer->capture;
    const struct bt_selection *selection = &column->profile->selection;
    BT_AUTO_FREE uint32_t *paths = find_paths(column->profile);
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        if (track->kind != BT_TRACK_SAMPLES || track->metric != selection->metric ||
            !bt_selection_has_thread(selection, capture, track->thread))
            continue;
        BT_AUTO_SCAN scan = bt_scan_track(capture, id, selection->range);
        for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
            if (!write_sample(writer, column, paths[event->stack], event->value, event->samples,
                              event->arguments, error))
                return false;
        }
    }
    return true;
}

static bool write_samples(struct pprof_writer *writer, const struct bt_profile *profile,
                          size_t index, bool counts_samples, struct bt_error *error)
{
    BT_AUTO_FREE int64_t *values =
        bt_allocate(writer->first_value + writer->metrics.count, sizeof *values);
    struct sample_column column = {profile, index, counts_samples, .values = values};
    if (writer->capture->info.untimed && bt_row_count(writer->capture, BT_TABLE_ARGUMENTS) > 1 &&
        !profile->call_source)
        return write_labelled(writer, &column, error);
    for (uint32_t leaf = 1; leaf < profile->paths.count; leaf++) {
        const struct bt_path *path = &profile->paths.items[leaf];
        if ((path->self != 0 || path->samples) &&
            !write_sample(writer, &column, leaf, path->self, path->samples, 0, error))
            return false;
    }
    return true;
}

/* A part of a nanosecond is no loss. */
static bool has_fractions(const struct bt_profile *profile)
{
    if (bt_metric_is_time(profile->capture, profile->selection.metric))
        return false;
    bt_array_for_each(path, &profile->paths) {
        if (path->self != round(path->self))
            return true;
    }
    return false;
}

static void write_heading(struct pprof_writer *writer, const struct bt_selection *selection)
{
    const struct bt_capture *capture = writer->capture;
    const char *name = bt_metric_name(capture, selection->metric);
    int64_t period = bt_metric_row(capture, selection->metric)->period;
    writer->first_value = !writer->metrics.count || (period && !bt_metric_find(capture, "samples"));
    if (writer->first_value)
        add_value_type(writer, FIELD(SAMPLE_TYPE), "samples", "count");
    bt_array_for_each(metric, &writer->metrics)
        add_value_type(writer, FIELD(SAMPLE_TYPE), bt_metric_name(capture, *metric),
                       bt_metric_unit(capture, *metric));
    add_scalar(writer, FIELD(DEFAULT_SAMPLE_TYPE), add_text(writer, name));
    if (period) {
        add_value_type(writer, FIELD(PERIOD_TYPE), name,
                       bt_metric_unit(capture, selection->metric));
        add_scalar(writer, FIELD(PERIOD), period);
    }
    add_scalar(writer, FIELD(TIME), capture->info.created);
    add_scalar(writer, FIELD(DURATION), bt_selection_length(selection, capture));

    BT_CLEANUP(bt_texts_deinit) bt_texts warnings = {0};
    bt_warnings_list(capture, &warnings);
    bt_array_for_each(warning, &warnings)
        add_scalar(writer, FIELD(COMMENT), add_text(writer, *warning));
    for (uint32_t binary = 1; binary < bt_row_count(capture, BT_TABLE_BINARIES); binary++) {
        if (bt_binary_at(capture, binary)->flags & BT_BINARY_EXECUTABLE && !writer->mappings.count)
            add_mapping(writer, binary);
    }
}

static bool write_pprof(const struct bt_export_item *item, size_t count,
                        const struct bt_export_options *options, struct bt_sink *sink,
                        struct bt_error *error)
{
    (void)count;
    BT_CLEANUP(writer_deinit)
    struct pprof_writer writer = {
        .capture = item->capture, .sink = sink, .texts = bt_capture_create()};
    if (!options->only_metric && item->selection->metric != BT_WALL_METRIC)
        bt_metrics_list(item->capture, &writer.metrics);
    else if (item->selection->metric)
        bt_array_push(&writer.metrics, item->selection->metric);
    write_heading(&writer, item->selection);

    for (size_t i = 0; i < writer.metrics.count; i++) {
        struct bt_selection selection = *item->selection;
        selection.metric = writer.metrics.items[i];
        bool counts_samples = writer.first_value && selection.metric == item->selection->metric;
        BT_AUTO_PROFILE profile = {0};
        if (!bt_profile_init(&profile, item->capture, &selection, options->progress, error) ||
            !write_samples(&writer, &profile, writer.first_value + i, counts_samples, error))
            return false;
        if (has_fractions(&profile))
            bt_export_note(options,
                           "pprof holds only whole numbers, so the weights of %s are rounded; "
                           "their total is kept",
                           bt_metric_name(item->capture, selection.metric));
    }
    for (uint32_t id = 0; id < bt_row_count(writer.texts, BT_TABLE_STRINGS); id++) {
        const char *text = bt_string_at(writer.texts, id);
        add_key(&sink->pending, FIELD(STRING), PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, strlen(text));
        bt_buffer_add_text(&sink->pending, text);
        if (!bt_sink_step(sink, error))
            return false;
    }
    return true;
}

const struct bt_exporter bt_pprof_exporter = {
    .name = "pprof",
    .title = "pprof profile",
    .extension = ".pb.gz",
    .is_gzipped = true,
    .is_binary = true,
    .write = write_pprof,
};
