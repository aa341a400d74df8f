#include "analyzer/formats/open.h"

#include "analyzer/formats/foreign.h"
#include "analyzer/formats/importer.h"
#include "common/base/clock.h"
#include "common/base/paths.h"

/* Formats with a magic number come first, and the loosest comes last. */
static const struct bt_importer *const importers[] = {
    &bt_trail_importer,       &bt_perf_importer,    &bt_gmon_importer,     &bt_xml_importer,
    &bt_speedscope_importer,  &bt_firefox_importer, &bt_chrome_importer,   &bt_pprof_importer,
    &bt_perf_script_importer, &bt_folded_importer,  &bt_bsd_gmon_importer,
};

void bt_captures_deinit(bt_captures *captures)
{
    bt_array_for_each(capture, captures)
        bt_capture_destroy(*capture);
    bt_array_deinit(captures);
}

void bt_contents_deinit(bt_contents *contents)
{
    bt_array_for_each(info, contents)
        bt_info_deinit(info);
    bt_array_deinit(contents);
}

static void reading_deinit(struct bt_reading *reading)
{
    bt_source_deinit(&reading->source);
    bt_captures_deinit(&reading->captures);
}

static bool refuse_foreign(const char *head, size_t size, struct bt_error *error)
{
    if (!size)
        return bt_fail(error, "it is empty (0 bytes)");
    const char *explanation = bt_explain_foreign_file((const uint8_t *)head);
    if (explanation)
        return bt_fail(error, "%s", explanation);
    BT_AUTO_BUFFER start = {0};
    for (size_t i = 0; i < BT_MIN(size, 16); i++)
        bt_buffer_add_format(&start, head[i] >= ' ' && head[i] <= '~' ? "%c" : "\\x%02x",
                             (uint8_t)head[i]);
    return bt_fail(error,
                   "its format is not known: at byte 0 it has \"%s\"; Backtrail opens .trail, its "
                   "own XML, gmon.out, perf.data, the text of `perf script`, the JSON of Chrome, "
                   "the Firefox Profiler and speedscope, pprof and folded stacks",
                   bt_buffer_text(&start));
}

static const struct bt_importer *recognize(struct bt_reading *reading, struct bt_error *error)
{
    if (!bt_source_init(&reading->source, reading->path, reading->options->progress, error))
        return NULL;
    const bt_buffer *head = &reading->source.piece;
    const char *explanation = bt_explain_foreign_profile(head->items, head->count);
    if (explanation) {
        bt_error_set(error, "%s", explanation);
        return NULL;
    }
    for (size_t i = 0; i < BT_COUNT_OF(importers) && head->count; i++) {
        if (importers[i]->recognizes(head->items, head->count))
            return importers[i];
    }
    refuse_foreign((const char *)head->items, head->count, error);
    return NULL;
}

static void finish_import(const struct bt_reading *reading, const char *format,
                          struct bt_info *info)
{
    bt_replace_text(&info->source_format, format);
    if (!info->created)
        info->created =
            reading->source.modified ? reading->source.modified : bt_clock_read(CLOCK_REALTIME);
    if (!*info->program) {
        const char *name = strcmp(reading->path, "-") == 0 ? format : bt_path_name(reading->path);
        BT_AUTO_FREE char *stem = bt_format("%.*s", (int)strcspn(name, "."), name);
        bt_replace_text(&info->program, *stem ? stem : format);
    }
}

static bool read_captures(struct bt_reading *reading, struct bt_error *error)
{
    const struct bt_importer *importer = recognize(reading, error);
    if (!importer)
        return false;
    if (reading->contents && !importer->holds_several)
        return true;
    if (reading->options->more_count && !importer->sums_files)
        return bt_fail(error, "only gmon.out files can be summed, and this is none");
    if (!importer->read(reading, error))
        return false;
    if (!importer->holds_several)
        reading->held = 1;
    for (size_t i = 0; i < reading->options->chosen_count; i++) {
        if (reading->options->chosen[i] >= reading->held)
            return bt_fail(error, "it has no capture %zu: it holds %zu",
                           reading->options->chosen[i] + 1, reading->held);
    }
    bt_array_for_each(capture, &reading->captures) {
        if (importer->name)
            finish_import(reading, importer->name, &(*capture)->info);
        bt_capture_finish(*capture);
    }
    return true;
}

static bool read_file(struct bt_reading *reading, struct bt_error *error)
{
    static const struct bt_open_options defaults;
    if (!reading->options)
        reading->options = &defaults;
    return read_captures(reading, error) ||
           bt_fail_within(error, "cannot open %s",
                          strcmp(reading->path, "-") == 0 ? "standard input" : reading->path);
}

bool bt_open_captures(const char *path, const struct bt_open_options *options,
                      bt_captures *captures, struct bt_error *error)
{
    BT_CLEANUP(reading_deinit) struct bt_reading reading = {.path = path, .options = options};
    if (!read_file(&reading, error))
        return false;
    bt_array_for_each(capture, &reading.captures)
        bt_array_push(captures, *capture);
    reading.captures.count = 0;
    return true;
}

struct bt_capture *bt_open_capture(const char *path, const struct bt_open_options *options,
                                   struct bt_error *error)
{
    struct bt_open_options first = options ? *options : (struct bt_open_options){0};
    bool has_chosen = first.chosen_count;
    first.chosen = has_chosen ? first.chosen : &(const size_t){0};
    first.chosen_count = 1;
    BT_CLEANUP(reading_deinit) struct bt_reading reading = {.path = path, .options = &first};
    if (!read_file(&reading, error))
        return NULL;
    struct bt_capture *capture = reading.captures.items[--reading.captures.count];
    if (!has_chosen && reading.held > 1)
        bt_info_warn(&capture->info,
                     "this is the first of %zu captures in the file; `backtrail import` saves each",
                     reading.held);
    return capture;
}

bool bt_list_contents(const char *path, const struct bt_progress *progress, bt_contents *contents,
                      struct bt_error *error)
{
    struct bt_open_options options = {.progress = progress};
    BT_CLEANUP(reading_deinit)
    struct bt_reading reading = {.path = path, .options = &options, .contents = contents};
    return read_file(&reading, error);
}
