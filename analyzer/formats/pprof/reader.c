/* Reads pprof's protobuf profiles. Each sample type becomes a metric. */
#include "analyzer/formats/importer.h"
#include "analyzer/formats/summed.h"
#include "common/base/cursor.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/symbols/demangle.h"
#include "proto/pprof.pb-c.h"

#include <inttypes.h>

#define LARGEST_FILE (UINT64_C(1) << 30)
#define LARGEST_MESSAGE (1U << 20) /* a stack of some 300,000 frames */
#define MOST_SAMPLE_TYPES 256
#define MOST_INLINED 1024
/* Without these, each byte of a sample could ask for MOST_INLINED frames. */
#define FREE_FRAMES 4000000
#define MOST_FRAMES_A_BYTE 16
#define MOST_LABEL_SETS 1000
#define FIELD(name) PPROF__PROFILE_FIELD__PROFILE_##name

/* One field of the outermost message. */
struct field {
    uint64_t number;
    uint64_t wire_type;
    uint64_t value; /* a varint, or the size of `bytes` */
    const uint8_t *bytes;
};

struct sample_type {
    const char *name;
    const char *unit;
    double scale; /* to the metric's unit */
    int64_t period;
    uint32_t metric;
};

struct mapping {
    uint32_t binary;
    uint64_t bias; /* from an address to an offset in the file */
};

struct pprof_reader {
    struct bt_capture *capture;
    const struct bt_progress *progress;
    bt_buffer file;
    uint64_t frames_in_samples;
    uint32_t whole_program;
    struct bt_map owners; /* from the last of a list of text labels to their thread */
    bt_texts strings;
    struct bt_map string_ids; /* of labels: from an index to the capture's id, plus one */
    bool lacks_string;        /* an index was past the table */
    uint64_t scalars[FIELD(DOC_URL) + 1];
    const char *period_type;
    const char *period_unit;
    BT_ARRAY(struct sample_type) types;
    size_t default_type;
    size_t counting_type; /* the one that counts samples, or SIZE_MAX */
    /* The maps go from an id in the file to an index plus one. */
    BT_ARRAY(struct mapping) mappings;
    struct bt_map mappings_by_id;
    BT_ARRAY(struct bt_function) functions;
    struct bt_map functions_by_id;
    BT_ARRAY(uint32_t) frames; /* for each of pprof's locations: ours from the outermost, then 0 */
    struct bt_map frames_by_id;
};

static void reader_deinit(struct pprof_reader *reader)
{
    bt_buffer_deinit(&reader->file);
    bt_texts_deinit(&reader->strings);
    bt_array_deinit(&reader->types);
    bt_map_deinit(&reader->owners);
    bt_map_deinit(&reader->string_ids);
    bt_array_deinit(&reader->mappings);
    bt_map_deinit(&reader->mappings_by_id);
    bt_array_deinit(&reader->functions);
    bt_map_deinit(&reader->functions_by_id);
    bt_array_deinit(&reader->frames);
    bt_map_deinit(&reader->frames_by_id);
}

/* False when the field cannot be one of a profile's. A field that is cut short fails the cursor. */
static bool next_field(struct bt_cursor *cursor, struct field *field)
{
    uint64_t key = bt_cursor_varint(cursor);
    *field = (struct field){.number = key >> 3, .wire_type = key & 7};
    bool has_length = field->wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    bool is_varint = field->wire_type == PROTOBUF_C_WIRE_TYPE_VARINT;
    if (has_length || is_varint)
        field->value = bt_cursor_varint(cursor);
    else if (field->wire_type == PROTOBUF_C_WIRE_TYPE_64BIT)
        bt_cursor_u64(cursor);
    else if (field->wire_type == PROTOBUF_C_WIRE_TYPE_32BIT)
        bt_cursor_u32(cursor);
    else
        return false;
    if (has_length)
        field->bytes = bt_cursor_bytes(cursor, field->value);

    if (field->number > FIELD(DOC_URL) || field->number == FIELD(COMMENT))
        return true;
    if (field->number <= FIELD(STRING) || field->number == FIELD(PERIOD_TYPE))
        return field->number && has_length;
    return is_varint;
}

/* There is no magic number. Text, too, can pass for a few fields, but has no such low bytes. */
static bool recognizes_pprof(const uint8_t *head, size_t size)
{
    bool is_text = true;
    for (size_t i = 0; i < size; i++)
        is_text = is_text && head[i] >= '\t';
    struct bt_cursor cursor = bt_cursor_over(head, size);
    size_t whole = 0;
    for (struct field field; whole < 4 && bt_cursor_remaining(&cursor); whole += !cursor.failed) {
        if (!next_field(&cursor, &field) || field.number > FIELD(DOC_URL))
            return false;
    }
    return whole && !is_text;
}

static const char *text_at(struct pprof_reader *reader, int64_t index)
{
    if ((uint64_t)index < reader->strings.count)
        return reader->strings.items[index];
    reader->lacks_string |= index != 0;
    return "";
}

static uint32_t line_number(int64_t line)
{
    return line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0;
}

static bool fail_missing(const char *kind, uint64_t id, struct bt_error *error)
{
    return bt_fail(error,
                   "it refers to %s %" PRIu64 ", which is not there; the file may be cut short",
                   kind, id);
}

static bool take_sample_type(struct pprof_reader *reader, const void *message,
                             struct bt_error *error)
{
    const Pprof__ValueType *type = message;
    if (reader->types.count == MOST_SAMPLE_TYPES)
        return bt_fail(error, "there are more than the limit of %d", MOST_SAMPLE_TYPES);
    bt_array_push(&reader->types, (struct sample_type){.name = text_at(reader, type->type),
                                                       .unit = text_at(reader, type->unit)});
    return true;
}

static bool take_period_type(struct pprof_reader *reader, const void *message,
                             struct bt_error *error)
{
    (void)error;
    const Pprof__ValueType *type = message;
    reader->period_type = text_at(reader, type->type);
    reader->period_unit = text_at(reader, type->unit);
    return true;
}

static bool take_mapping(struct pprof_reader *reader, const void *message, struct bt_error *error)
{
    (void)error;
    const Pprof__Mapping *mapping = message;
    struct bt_capture *capture = reader->capture;
    const char *path = text_at(reader, mapping->filename);
    struct bt_binary binary = {.path = bt_add_string(capture, path)};
    binary.build_id = bt_add_string(capture, text_at(reader, mapping->build_id));
    if (bt_text_starts_with(path, "[kernel"))
        binary.flags = BT_BINARY_KERNEL;
    else if (*path && !reader->mappings.count)
        bt_replace_text(&capture->info.program, bt_path_name(path));
    /* The program's other segments are mappings of their own. */
    if (*path && strcmp(bt_path_name(path), capture->info.program) == 0)
        binary.flags = BT_BINARY_EXECUTABLE;
    bt_array_push(&reader->mappings,
                  (struct mapping){bt_add_binary(capture, binary),
                                   mapping->file_offset - mapping->memory_start});
    bt_map_put(&reader->mappings_by_id, mapping->id, reader->mappings.count);
    return true;
}

static bool take_function(struct pprof_reader *reader, const void *message, struct bt_error *error)
{
    (void)error;
    const Pprof__Function *function = message;
    const char *name = text_at(reader, function->name ? function->name : function->system_name);
    /* Only what is plainly mangled: a Go closure, `run.func1.2`, is no clone of `run.func1`. */
    bool is_mangled = bt_text_starts_with(name, "_Z") || bt_text_starts_with(name, "_R");
    BT_AUTO_FREE char *shown = is_mangled ? bt_demangle(name) : bt_copy_text(name);
    struct bt_function row = {.name = bt_add_string(reader->capture, shown),
                              .line = line_number(function->start_line),
                              .flags = bt_placeholder_flags(name)};
    row.file = bt_add_string(reader->capture, text_at(reader, function->filename));
    bt_array_push(&reader->functions, row);
    bt_map_put(&reader->functions_by_id, function->id, reader->functions.count);
    return true;
}

static void add_frame(struct pprof_reader *reader, const Pprof__Location *location,
                      struct bt_function function, struct bt_location frame)
{
    uint64_t index = bt_map_get(&reader->mappings_by_id, location->mapping_id);
    struct mapping mapping = index ? reader->mappings.items[index - 1] : (struct mapping){0};
    if (!function.name) {
        BT_AUTO_FREE char *name = bt_format("0x%" PRIx64, location->address);
        function.name = bt_add_string(reader->capture, name);
        function.flags = BT_FUNCTION_UNNAMED;
    }
    function.binary = mapping.binary;
    frame.function = bt_add_function(reader->capture, function);
    frame.file = function.file;
    frame.offset = location->address ? location->address + mapping.bias : 0;
    bt_array_push(&reader->frames, bt_add_location(reader->capture, frame));
}

static bool take_location(struct pprof_reader *reader, const void *message, struct bt_error *error)
{
    const Pprof__Location *location = message;
    if (location->n_line > MOST_INLINED)
        return bt_fail(error, "it has more than the limit of %d inlined frames", MOST_INLINED);
    bt_map_put(&reader->frames_by_id, location->id, reader->frames.count + 1);
    if (!location->n_line)
        add_frame(reader, location, (struct bt_function){0}, (struct bt_location){0});
    for (size_t i = location->n_line; i-- > 0;) {
        const Pprof__Line *line = location->line[i];
        uint64_t index = bt_map_get(&reader->functions_by_id, line->function_id);
        if (!index && line->function_id)
            return fail_missing("function", line->function_id, error);
        add_frame(
            reader, location, index ? reader->functions.items[index - 1] : (struct bt_function){0},
            (struct bt_location){.line = line_number(line->line),
                                 .flags = i + 1 < location->n_line ? BT_LOCATION_INLINED : 0});
    }
    bt_array_push(&reader->frames, 0);
    return true;
}

/* They are given to the default metric alone, so that the capture's count of samples is true. */
static double samples_in(const struct pprof_reader *reader, const Pprof__Sample *sample)
{
    const struct sample_type *type = &reader->types.items[reader->default_type];
    if (reader->counting_type != SIZE_MAX)
        return (double)sample->value[reader->counting_type];
    double weight = (double)sample->value[reader->default_type] * type->scale;
    return type->period ? weight / (double)type->period : weight != 0;
}

static uint32_t label_text(struct pprof_reader *reader, int64_t index)
{
    if (!bt_map_get(&reader->string_ids, (uint64_t)index))
        bt_map_put(&reader->string_ids, (uint64_t)index,
                   (uint64_t)bt_add_string(reader->capture, text_at(reader, index)) + 1);
    return (uint32_t)(bt_map_get(&reader->string_ids, (uint64_t)index) - 1);
}

static int compare_labels(const void *first, const void *second)
{
    const Pprof__Label *a = *(Pprof__Label *const *)first, *b = *(Pprof__Label *const *)second;
    if (!a->str != !b->str)
        return a->str ? -1 : 1;
    return a->key != b->key   ? BT_COMPARE(a->key, b->key)
           : a->str != b->str ? BT_COMPARE(a->str, b->str)
                              : BT_COMPARE(a->num, b->num);
}

/* Samples with the same text labels get an owner that is named for them, so that they are listed
 * and selected as a thread is. */
static uint32_t find_owner(struct pprof_reader *reader, const Pprof__Sample *sample, uint32_t texts)
{
    uint32_t owner = (uint32_t)bt_map_get(&reader->owners, texts);
    if (owner || !texts)
        return owner ? owner : reader->whole_program;
    if (reader->owners.count == MOST_LABEL_SETS)
        return reader->whole_program;
    BT_AUTO_BUFFER name = {0};
    for (size_t i = 0; i < sample->n_label && sample->label[i]->str && name.count < 4096; i++)
        bt_buffer_add_format(&name, "%s%.256s=%.256s", i ? ", " : "",
                             text_at(reader, sample->label[i]->key),
                             text_at(reader, sample->label[i]->str));
    owner = bt_add_thread(
        reader->capture,
        (struct bt_thread){.tid = (int64_t)reader->owners.count + 1,
                           .name = bt_add_string(reader->capture, bt_buffer_text(&name)),
                           .kind = BT_OWNER_TASK});
    bt_map_put(&reader->owners, texts, owner);
    return owner;
}

/* Labels become arguments, those with a text first. Gives the last. */
static uint32_t add_labels(struct pprof_reader *reader, const Pprof__Sample *sample,
                           uint32_t *owner)
{
    if (sample->n_label)
        qsort(sample->label, sample->n_label, sizeof(Pprof__Label *), compare_labels);
    uint32_t last = 0, texts = 0;
    for (size_t i = 0; i < sample->n_label; i++) {
        const Pprof__Label *label = sample->label[i];
        struct bt_argument argument = {.integer = label->str ? 0 : label->num,
                                       .previous = last,
                                       .name = label_text(reader, label->key),
                                       .type = label->str ? BT_ARGUMENT_TEXT : BT_ARGUMENT_INTEGER};
        argument.text = label_text(reader, label->str);
        last = bt_add_argument(reader->capture, argument);
        texts = label->str ? last : texts;
    }
    *owner = find_owner(reader, sample, texts);
    return last;
}

static bool take_sample(struct pprof_reader *reader, const void *message, struct bt_error *error)
{
    const Pprof__Sample *sample = message;
    if (sample->n_value != reader->types.count)
        return bt_fail(error, "it has %zu values for %zu sample types", sample->n_value,
                       reader->types.count);
    struct bt_track track = {.kind = BT_TRACK_SAMPLES};
    uint32_t labels = add_labels(reader, sample, &track.thread);
    uint32_t stack = 0;
    for (size_t i = sample->n_location_id; i-- > 0;) {
        uint64_t index = bt_map_get(&reader->frames_by_id, sample->location_id[i]);
        if (!index)
            return fail_missing("location", sample->location_id[i], error);
        for (const uint32_t *frame = &reader->frames.items[index - 1]; *frame; frame++) {
            stack = bt_add_stack(reader->capture, (struct bt_stack){stack, *frame});
            reader->frames_in_samples++;
        }
        if (reader->frames_in_samples >
            FREE_FRAMES + (uint64_t)reader->file.count * MOST_FRAMES_A_BYTE)
            return bt_fail(error, "inlining makes more than the limit of %d frames for each byte",
                           MOST_FRAMES_A_BYTE);
        if (!bt_import_is_within_limits(reader->capture, error))
            return false;
    }
    for (size_t i = 0; i < sample->n_value; i++) {
        const struct sample_type *type = &reader->types.items[i];
        struct bt_event event =
            bt_summed_samples(stack, (double)sample->value[i] * type->scale,
                              i == reader->default_type ? samples_in(reader, sample) : 0);
        event.arguments = labels;
        track.metric = type->metric;
        if ((event.value != 0 || event.samples) &&
            !bt_add_event(reader->capture, bt_add_track(reader->capture, track), &event, error))
            return false;
    }
    return bt_import_is_within_limits(reader->capture, error);
}

/* The fields of one number. They may come in any order, so each kind gets a pass over the file. */
struct pass {
    uint64_t number;
    const char *noun;
    const ProtobufCMessageDescriptor *descriptor;
    bool (*take)(struct pprof_reader *reader, const void *message, struct bt_error *error);
};

static const struct pass table_passes[] = {
    {FIELD(SAMPLE_TYPE), "sample type", &pprof__value_type__descriptor, take_sample_type},
    {FIELD(PERIOD_TYPE), "period type", &pprof__value_type__descriptor, take_period_type},
    {FIELD(MAPPING), "mapping", &pprof__mapping__descriptor, take_mapping},
    {FIELD(FUNCTION), "function", &pprof__function__descriptor, take_function},
    {FIELD(LOCATION), "location", &pprof__location__descriptor, take_location},
};

static const struct pass sample_pass = {FIELD(SAMPLE), "sample", &pprof__sample__descriptor,
                                        take_sample};

static bool take_field(struct pprof_reader *reader, const struct pass *pass,
                       const struct field *field, struct bt_error *error)
{
    if (field->value > LARGEST_MESSAGE)
        return bt_fail(error, "it is larger than the limit of %s",
                       bt_show_size(LARGEST_MESSAGE).text);
    ProtobufCMessage *message =
        protobuf_c_message_unpack(pass->descriptor, NULL, (size_t)field->value, field->bytes);
    if (!message)
        return bt_fail(error, "it is damaged");
    bool ok = pass->take(reader, message, error);
    protobuf_c_message_free_unpacked(message, NULL);
    if (ok && reader->lacks_string)
        return bt_fail(error,
                       "it refers to a text past the %zu that are there; the file may be cut "
                       "short",
                       reader->strings.count);
    return ok;
}

static bool run_pass(struct pprof_reader *reader, const struct pass *pass, struct bt_error *error)
{
    struct bt_cursor cursor = bt_cursor_over(reader->file.items, reader->file.count);
    for (uint64_t taken = 0; bt_cursor_remaining(&cursor);) {
        size_t position = cursor.position;
        struct field field;
        if (!next_field(&cursor, &field) || field.number != pass->number)
            continue;
        if (!take_field(reader, pass, &field, error))
            return bt_fail_within(error, "pprof's %s at byte %zu", pass->noun, position);
        if (++taken % 4096 == 0 &&
            !bt_progress_report(reader->progress, position, cursor.size, error))
            return false;
    }
    return true;
}

/* The first pass, which also checks that every field is whole. */
static bool read_strings_and_scalars(struct pprof_reader *reader, struct bt_error *error)
{
    struct bt_cursor cursor = bt_cursor_over(reader->file.items, reader->file.count);
    for (uint64_t entries = 0; bt_cursor_remaining(&cursor);) {
        size_t position = cursor.position;
        struct field field;
        bool is_valid = next_field(&cursor, &field);
        if (cursor.failed)
            return bt_fail(error, "the pprof profile is cut short in the field at byte %zu",
                           position);
        if (!is_valid)
            return bt_fail(error, "the pprof profile is damaged at byte %zu", position);
        if (field.number != FIELD(SAMPLE) && ++entries > BT_MOST_IMPORTED_ROWS)
            return bt_fail(error, "its tables have more than the limit of %s entries",
                           bt_show_count(BT_MOST_IMPORTED_ROWS).text);
        if (field.number == FIELD(STRING))
            bt_array_push(&reader->strings,
                          bt_format("%.*s", (int)field.value, (const char *)field.bytes));
        else if (field.number < BT_COUNT_OF(reader->scalars))
            reader->scalars[field.number] = field.value;
    }
    if (!reader->strings.count)
        return bt_fail(error,
                       "the pprof profile ends at byte %zu without its string table; the "
                       "file may be cut short",
                       cursor.size);
    return true;
}

static void add_metric(struct pprof_reader *reader, struct sample_type *type)
{
    bool is_time = bt_nanoseconds_in(type->unit) > 0;
    type->scale = is_time ? bt_nanoseconds_in(type->unit) : 1;
    double period = (double)reader->scalars[FIELD(PERIOD)] * bt_nanoseconds_in(reader->period_unit);
    if (is_time && strcmp(type->name, reader->period_type) == 0 && period < 0x1p62)
        type->period = (int64_t)period;

    /* A metric is chosen by its name, so each needs one of its own. */
    bool is_unique = *type->name;
    for (const struct sample_type *other = reader->types.items; other < type; other++)
        is_unique = is_unique && strcmp(other->name, type->name) != 0;
    BT_AUTO_FREE char *name = is_unique
                                  ? bt_copy_text(type->name)
                                  : bt_format("%s#%td", type->name, type - reader->types.items + 1);
    const char *unit = is_time ? "ns" : *type->unit ? type->unit : "count";
    uint32_t track =
        bt_add_samples_track(reader->capture, reader->whole_program, name, unit, type->period);
    type->metric = bt_track_at(reader->capture, track)->metric;
    if (type == &reader->types.items[reader->default_type])
        bt_replace_text(&reader->capture->info.default_metric, name);
}

static bool add_metrics(struct pprof_reader *reader, struct bt_error *error)
{
    if (!reader->types.count)
        return bt_fail(error,
                       "the pprof profile has no sample type in its %zu bytes; the file may "
                       "be cut short",
                       reader->file.count);
    const char *wanted = text_at(reader, (int64_t)reader->scalars[FIELD(DEFAULT_SAMPLE_TYPE)]);
    reader->default_type = reader->types.count - 1;
    for (size_t i = reader->types.count; i-- > 0;) {
        const struct sample_type *type = &reader->types.items[i];
        if (*wanted && strcmp(type->name, wanted) == 0)
            reader->default_type = i;
        if (strcmp(type->name, "samples") == 0 && bt_nanoseconds_in(type->unit) == 0)
            reader->counting_type = i;
    }
    reader->whole_program = bt_add_whole_program(reader->capture);
    bt_array_for_each(type, &reader->types)
        add_metric(reader, type);
    return true;
}

static void finish_reading(const struct pprof_reader *reader)
{
    struct bt_info *info = &reader->capture->info;
    if (reader->owners.count) {
        struct bt_thread *rest =
            bt_row_at(reader->capture, BT_TABLE_THREADS, reader->whole_program);
        rest->name = bt_add_string(reader->capture, "other samples");
    }
    if (reader->owners.count == MOST_LABEL_SETS)
        bt_info_warn(info,
                     "only the first %d sets of labels can be selected as threads; an export to "
                     "sqlite or pprof has all",
                     MOST_LABEL_SETS);
    if (reader->scalars[FIELD(DROP_FRAMES)])
        bt_info_warn(info, "the frames that it asks pprof to hide (drop_frames) are shown, so "
                           "their callers may have less Self than in pprof");
}

static bool read_pprof(struct bt_reading *reading, struct bt_error *error)
{
    BT_CLEANUP(reader_deinit)
    struct pprof_reader reader = {.capture = bt_reading_add_capture(reading),
                                  .progress = reading->options->progress,
                                  .period_type = "",
                                  .period_unit = "",
                                  .counting_type = SIZE_MAX};
    if (!bt_source_read_all(&reading->source, LARGEST_FILE, &reader.file, error) ||
        !read_strings_and_scalars(&reader, error))
        return false;
    for (size_t i = 0; i < BT_COUNT_OF(table_passes); i++) {
        if (!run_pass(&reader, &table_passes[i], error))
            return false;
    }
    struct bt_info *info = &reader.capture->info;
    uint64_t time = reader.scalars[FIELD(TIME)], duration = reader.scalars[FIELD(DURATION)];
    info->created = time <= BT_TIME_LIMIT ? (int64_t)time : 0;
    info->end = duration <= BT_TIME_LIMIT ? (int64_t)duration : 0;
    if (!add_metrics(&reader, error) || !run_pass(&reader, &sample_pass, error))
        return false;
    finish_reading(&reader);
    return true;
}

const struct bt_importer bt_pprof_importer = {
    .name = "pprof",
    .recognizes = recognizes_pprof,
    .read = read_pprof,
};
