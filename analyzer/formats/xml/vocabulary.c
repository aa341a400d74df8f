#include "analyzer/formats/xml/vocabulary.h"

#include <inttypes.h>

/* The mask and the value of a word. */
#define FLAG(flag) flag, flag
#define CHOICE(value) UINT32_MAX, value
#define WORDS(...) ((const struct bt_xml_word[]){__VA_ARGS__, {0}})

const char *const bt_xml_row_names[BT_TABLE_END] = {
    [BT_TABLE_BINARIES] = "binary",      [BT_TABLE_FUNCTIONS] = "function",
    [BT_TABLE_LOCATIONS] = "location",   [BT_TABLE_STACKS] = "stack",
    [BT_TABLE_THREADS] = "thread",       [BT_TABLE_METRICS] = "metric",
    [BT_TABLE_TRACKS] = "track",         [BT_TABLE_ARCS] = "arc",
    [BT_TABLE_ARGUMENTS] = "argument",   [BT_TABLE_CODE] = "run",
    [BT_TABLE_CODE_NOTES] = "code_note",
};

static const struct {
    enum bt_table_id table;
    const char *column;
    const struct bt_xml_word *words;
} worded_columns[] = {
    {BT_TABLE_BINARIES, "flags",
     WORDS({"executable", FLAG(BT_BINARY_EXECUTABLE)}, {"kernel", FLAG(BT_BINARY_KERNEL)})},
    {BT_TABLE_FUNCTIONS, "flags",
     WORDS({"unnamed", FLAG(BT_FUNCTION_UNNAMED)}, {"placeholder", FLAG(BT_FUNCTION_PLACEHOLDER)},
           {"system", FLAG(BT_FUNCTION_SYSTEM)}, {"estimated", FLAG(BT_FUNCTION_ESTIMATED)})},
    {BT_TABLE_LOCATIONS, "flags",
     WORDS({"inlined", FLAG(BT_LOCATION_INLINED)}, {"inferred", FLAG(BT_LOCATION_INFERRED)},
           {"piece", FLAG(BT_LOCATION_PIECE)})},
    {BT_TABLE_THREADS, "flags",
     WORDS({"foreign", FLAG(BT_THREAD_FOREIGN)}, {"command-cut", FLAG(BT_THREAD_COMMAND_CUT)},
           {"forked", FLAG(BT_THREAD_FORKED)},
           {"command-left-out", FLAG(BT_THREAD_COMMAND_LEFT_OUT)})},
    {BT_TABLE_THREADS, "kind",
     WORDS({"gpu-queue", CHOICE(BT_OWNER_GPU_QUEUE)}, {"task", CHOICE(BT_OWNER_TASK)})},
    {BT_TABLE_METRICS, "role",
     WORDS({"cpu", CHOICE(BT_METRIC_CPU)}, {"wait", CHOICE(BT_METRIC_WAIT)},
           {"zones", CHOICE(BT_METRIC_ZONES)})},
    {BT_TABLE_METRICS, "flags", WORDS({"precise", FLAG(BT_METRIC_PRECISE)})},
    {BT_TABLE_TRACKS, "role",
     WORDS({"async", CHOICE(BT_ROLE_ASYNC)}, {"rival-load", CHOICE(BT_ROLE_RIVAL_LOAD)})},
    {BT_TABLE_TRACKS, "flags",
     WORDS({"estimated", FLAG(BT_TRACK_ESTIMATED)}, {"instrumented", FLAG(BT_TRACK_INSTRUMENTED)})},
    {BT_TABLE_TRACKS, "kind",
     WORDS({"samples", CHOICE(BT_TRACK_SAMPLES)}, {"states", CHOICE(BT_TRACK_STATES)},
           {"zones", CHOICE(BT_TRACK_ZONES)}, {"frames", CHOICE(BT_TRACK_FRAMES)},
           {"counter", CHOICE(BT_TRACK_COUNTER)}, {"marks", CHOICE(BT_TRACK_MARKS)},
           {"spans", CHOICE(BT_TRACK_SPANS)})},
    {BT_TABLE_ARCS, "kind", WORDS({"call", CHOICE(BT_ARC_CALL)}, {"block", CHOICE(BT_ARC_BLOCK)})},
    {BT_TABLE_ARGUMENTS, "type",
     WORDS({"integer", CHOICE(BT_ARGUMENT_INTEGER)}, {"text", CHOICE(BT_ARGUMENT_TEXT)},
           {"real", CHOICE(BT_ARGUMENT_REAL)})},
    {BT_TABLE_CODE, "flags",
     WORDS({"cut", FLAG(BT_RUN_CUT)}, {"followed", FLAG(BT_RUN_FOLLOWED)},
           {"from-memory", FLAG(BT_RUN_FROM_MEMORY)}, {"changed", FLAG(BT_RUN_CHANGED)})},
    {BT_TABLE_CODE_NOTES, "kind",
     WORDS({"line", CHOICE(BT_NOTE_LINE)}, {"target", CHOICE(BT_NOTE_TARGET)})},
};

static const struct bt_xml_word state_words[] = {
    {"running", BT_STATE_MASK, BT_STATE_RUNNING},
    {"preempted", BT_STATE_MASK, BT_STATE_PREEMPTED},
    {"blocked", BT_STATE_MASK, BT_STATE_BLOCKED},
    {"unfinished", FLAG(BT_STATE_UNFINISHED)},
    {0},
};

static const struct bt_xml_word span_words[] = {
    {"began-earlier", FLAG(BT_SPAN_BEGAN_EARLIER)},
    {"unfinished", FLAG(BT_SPAN_UNFINISHED)},
    {0},
};

static const struct bt_xml_word mark_words[] = {
    {"text", CHOICE(BT_MARK_TEXT)},
    {"trigger", CHOICE(BT_MARK_TRIGGER)},
    {"lost-samples", CHOICE(BT_MARK_LOST_SAMPLES)},
    {"lost-zones", CHOICE(BT_MARK_LOST_ZONES)},
    {"throttled", CHOICE(BT_MARK_THROTTLED)},
    {"suspend", CHOICE(BT_MARK_SUSPEND)},
    {"evicted", CHOICE(BT_MARK_EVICTED)},
    {"lock-wait", CHOICE(BT_MARK_LOCK_WAIT)},
    {"queue-wait", CHOICE(BT_MARK_QUEUE_WAIT)},
    {"signal-wait", CHOICE(BT_MARK_SIGNAL_WAIT)},
    {"join-wait", CHOICE(BT_MARK_JOIN_WAIT)},
    {"file-wait", CHOICE(BT_MARK_FILE_WAIT)},
    {"submit", CHOICE(BT_MARK_SUBMIT)},
    {"lost-spans", CHOICE(BT_MARK_LOST_SPANS)},
    {"flow", CHOICE(BT_MARK_FLOW)},
    {"busy", CHOICE(BT_MARK_BUSY)},
    {0},
};

static const struct bt_xml_event_names event_names[BT_TRACK_KIND_END] = {
    [BT_TRACK_SAMPLES] = {"sample", "weight", "stack", "samples", NULL},
    [BT_TRACK_STATES] = {"span", "cpu", "stack", "state", state_words},
    [BT_TRACK_ZONES] = {"zone", "value", "stack", "flags", span_words},
    [BT_TRACK_FRAMES] = {"frame", "presenting", "stack", "flags", span_words},
    [BT_TRACK_COUNTER] = {"reading", "value", "stack", "flags", NULL},
    [BT_TRACK_MARKS] = {"mark", "value", "text", "kind", mark_words},
    [BT_TRACK_SPANS] = {"work", "value", "stack", "flags", span_words},
};

const struct bt_xml_word *bt_xml_column_words(enum bt_table_id table,
                                              const struct bt_column *column)
{
    for (size_t i = 0; i < BT_COUNT_OF(worded_columns); i++) {
        if (worded_columns[i].table == table && strcmp(worded_columns[i].column, column->name) == 0)
            return worded_columns[i].words;
    }
    return NULL;
}

bool bt_xml_column_is_address(const struct bt_column *column)
{
    return strcmp(column->name, "offset") == 0 || strcmp(column->name, "address") == 0;
}

const struct bt_xml_event_names *bt_xml_event_names(uint32_t kind)
{
    return kind < BT_TRACK_KIND_END && event_names[kind].element ? &event_names[kind] : NULL;
}

char *bt_xml_item_name(const struct bt_info_field *field)
{
    bool has_items = field->type == BT_INFO_TEXTS && !field->is_of_warnings;
    return has_items ? bt_format("%.*s", (int)strlen(field->name) - 1, field->name) : NULL;
}

void bt_xml_add_words(bt_buffer *output, const struct bt_xml_word *words, uint32_t value)
{
    const char *separator = "";
    for (; words && words->text; words++) {
        if ((value & words->mask) != words->value)
            continue;
        bt_buffer_add_text(output, separator);
        bt_buffer_add_text(output, words->text);
        separator = " ";
        value &= ~words->mask;
    }
    if (value)
        bt_buffer_add_format(output, "%s%" PRIu32, separator, value);
}

uint32_t bt_xml_read_words(const char *text, const struct bt_xml_word *words)
{
    uint32_t value = 0;
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        size_t length = strcspn(text, " ");
        if (strspn(text, "0123456789") == length)
            value |= (uint32_t)strtoull(text, NULL, 10);
        for (const struct bt_xml_word *word = words; word->text; word++) {
            if (strncmp(word->text, text, length) == 0 && !word->text[length])
                value |= word->value;
        }
        text += length;
    }
    return value;
}
