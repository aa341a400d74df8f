/* Reads folded stacks: `root;...;leaf WEIGHT` on each line, or two weights for before and after. */
#include "analyzer/formats/importer.h"
#include "analyzer/formats/parsing/lines.h"
#include "analyzer/formats/summed.h"
#include "common/base/text.h"
#include "common/base/units.h"

#include <inttypes.h>
#include <math.h>

#define LARGEST_FILE (UINT64_C(2) << 30)
#define FEWEST_TO_DOUBT 3
#define BLANKS " \t"

struct line {
    const char *text; /* without blanks at its end */
    size_t length;
};

/* Lines end with LF, CRLF or CR. The text is followed by a 0. */
struct lines {
    const char *next;
    const char *end;
    uint64_t number; /* of the line that was last given out */
};

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

static void trim(struct line *line)
{
    while (line->length && is_blank(line->text[line->length - 1]))
        line->length--;
}

/* Gives the next line that is neither empty nor a comment. */
static bool next_line(struct lines *lines, struct line *line)
{
    while (lines->next < lines->end) {
        *line = (struct line){lines->next, strcspn(lines->next, "\r\n")};
        lines->next += line->length;
        lines->next += bt_text_starts_with(lines->next, "\r\n") ? 2 : 1;
        lines->number++;
        trim(line);
        const char *start = line->text + strspn(line->text, BLANKS);
        if (line->length && *start != '#' && !bt_text_starts_with(start, "//"))
            return true;
    }
    return false;
}

/* Takes a number, and the blanks in front of it, off the end of the line. */
static bool take_weight(struct line *line, double *weight)
{
    size_t start = line->length;
    while (start && strchr("0123456789.eE+-", line->text[start - 1]))
        start--;
    if (!start || start == line->length || !is_blank(line->text[start - 1]))
        return false;
    const char *end;
    *weight = bt_read_double(line->text + start, &end);
    if (end != line->text + line->length || fabs(*weight) > BT_WEIGHT_LIMIT)
        return false;
    line->length = start;
    trim(line);
    return true;
}

struct folded_survey {
    uint64_t stacks;
    uint64_t two_column_stacks;
    uint64_t nested;   /* stacks of more than one frame */
    uint64_t unlikely; /* those of one that is more like a row of a table or a log than a name */
    uint64_t first_unlikely;
    uint64_t weightless;
    bool has_amounts; /* some weight is too large for a count, so all are times or sizes */
    uint64_t others;
    uint64_t first_other; /* a line number */
};

static bool is_nested(struct line line)
{
    for (size_t i = 1; i + 1 < line.length; i++) {
        if (line.text[i] == ';' && !is_blank(line.text[i + 1]))
            return true;
    }
    return false;
}

/* `2024-05-24 10:00:01 …`, `10:00:01 …` or an IP address, as in a log that has a `;` by chance. */
static bool begins_like_log(struct line line)
{
    size_t length = strspn(line.text, "0123456789.,:/-T");
    return length >= strlen("10:00:01") && length < line.length && is_blank(line.text[length]) &&
           strspn(line.text, "0123456789") < length;
}

static bool is_unlikely_name(struct line line)
{
    if (!line.length)
        return false;
    bool is_number = strchr("0123456789", *line.text) && !bt_text_starts_with(line.text, "0x");
    size_t length = strspn(line.text, "0123456789.,:/-T");
    double more;
    return take_weight(&(struct line){line.text, line.length}, &more) ||
           (is_number && (length >= line.length || is_blank(line.text[length]))) ||
           strchr(":=,", line.text[line.length - 1]) || memchr(line.text, '\t', line.length) ||
           memmem(line.text, line.length, "  ", 2);
}

static struct folded_survey survey_lines(const char *text, size_t size)
{
    struct folded_survey survey = {0};
    struct lines lines = {text, text + size, 0};
    double weight;
    for (struct line line; next_line(&lines, &line);) {
        if (take_weight(&line, &weight)) {
            double before = 0;
            survey.stacks++;
            survey.two_column_stacks += take_weight(&line, &before);
            survey.has_amounts |= weight > UINT32_MAX;
            survey.weightless += weight == 0 && before == 0;
            if (is_nested(line) && !begins_like_log(line))
                survey.nested++;
            else if (is_unlikely_name(line) && !survey.unlikely++)
                survey.first_unlikely = lines.number;
        } else if (!survey.others++) {
            survey.first_other = lines.number;
        }
    }
    return survey;
}

/* A profiler lists what it saw, and a table such as /proc/vmstat also what never happened. */
static bool lists_counters(const struct folded_survey *survey)
{
    return !survey->nested && survey->weightless >= FEWEST_TO_DOUBT &&
           survey->weightless > survey->stacks / 4;
}

/* Much other text has lines that end in a number. Real stacks have a `;`, but for a profile without
 * callers, of which every line must then have a weight, and most a likely name. */
static bool is_convincing(const struct folded_survey *survey, bool last_is_cut)
{
    uint64_t evidence = survey->nested + last_is_cut;
    return survey->stacks && evidence >= survey->others &&
           evidence + survey->stacks / 4 >= survey->others + survey->unlikely;
}

static bool recognizes_folded(const uint8_t *head, size_t size)
{
    if (memchr(head, 0, size))
        return false;
    struct folded_survey survey = survey_lines((const char *)head, size);
    bool last_is_cut = bt_head_is_cut(size);
    if (last_is_cut && !survey.stacks && survey.others == 1)
        return memchr(head, ';', size);
    return is_convincing(&survey, last_is_cut) && !lists_counters(&survey);
}

static uint32_t add_stack(struct bt_capture *capture, struct line line, bt_buffer *scratch)
{
    scratch->count = 0;
    bt_buffer_add(scratch, line.text, line.length);
    uint32_t stack = 0;
    char *rest = bt_buffer_text(scratch);
    rest += strspn(rest, BLANKS);
    for (const char *name; (name = strsep(&rest, ";"));) {
        if (*name)
            stack = bt_add_named_frame(capture, stack, name, bt_placeholder_flags(name));
    }
    return stack;
}

static bool add_lines(struct bt_capture *capture, struct lines lines,
                      const struct folded_survey *survey, const struct bt_progress *progress,
                      struct bt_error *error)
{
    /* A name may end in a number too, so a second column counts only when every line has one. */
    size_t columns = survey->two_column_stacks == survey->stacks ? 2 : 1;
    static const char *const names[][2] = {{"samples"}, {"before", "after"}};
    uint32_t tracks[2] = {0}, thread = bt_add_whole_program(capture);
    for (size_t i = 0; i < columns; i++)
        tracks[i] = bt_add_samples_track(capture, thread, names[columns - 1][i], "count", 0);
    bt_replace_text(&capture->info.default_metric, names[columns - 1][columns - 1]);

    const char *start = lines.next;
    BT_AUTO_BUFFER scratch = {0};
    for (struct line line; next_line(&lines, &line);) {
        double weights[2] = {0};
        if (!take_weight(&line, &weights[columns - 1]) ||
            (columns == 2 && !take_weight(&line, &weights[0])))
            continue;
        if (line.length > BT_LONGEST_LINE)
            return bt_fail(error, "line %" PRIu64 " is longer than the limit of %s", lines.number,
                           bt_show_size(BT_LONGEST_LINE).text);
        uint32_t stack = add_stack(capture, line, &scratch);
        if (!bt_import_is_within_limits(capture, error))
            return bt_fail_within(error, "line %" PRIu64, lines.number);
        for (size_t i = 0; i < columns; i++) {
            double samples = survey->has_amounts ? 0 : weights[i];
            if (!bt_add_summed_samples(capture, tracks[i], stack, weights[i], samples, error))
                return false;
        }
        if (lines.number % 4096 == 0 && !bt_progress_report(progress, (uint64_t)(line.text - start),
                                                            (uint64_t)(lines.end - start), error))
            return false;
    }
    return true;
}

static bool read_folded(struct bt_reading *reading, struct bt_error *error)
{
    BT_AUTO_BUFFER file = {0};
    if (!bt_source_read_all(&reading->source, LARGEST_FILE, &file, error))
        return false;
    const char *text = bt_buffer_text(&file);
    if (strlen(text) < file.count)
        return bt_fail(error, "it begins like folded stacks, but has binary data at byte %zu",
                       strlen(text));
    struct folded_survey survey = survey_lines(text, file.count);
    if (!survey.stacks)
        return bt_fail(error, "line %" PRIu64 " does not end in a weight, as in `main;draw 12`",
                       survey.first_other);
    if (!is_convincing(&survey, true))
        return bt_fail(error,
                       "it begins like folded stacks, but much of it is not like `main;draw 12`, "
                       "such as line %" PRIu64,
                       survey.others ? survey.first_other : survey.first_unlikely);

    struct bt_capture *capture = bt_reading_add_capture(reading);
    if (survey.others)
        bt_info_warn(&capture->info,
                     "skipped %s line%s without a weight such as 12 or 1.5 at the end, first line "
                     "%" PRIu64 "; the file may be cut short, or hold other text",
                     bt_show_count(survey.others).text, survey.others == 1 ? "" : "s",
                     survey.first_other);
    if (!survey.nested && survey.stacks >= FEWEST_TO_DOUBT && !strstr(reading->path, ".folded"))
        bt_info_warn(&capture->info, "no line has a `;`, so this may be another list of names and "
                                     "numbers; it is read as functions and their weights");
    return add_lines(capture, (struct lines){text, text + file.count, 0}, &survey,
                     reading->options->progress, error);
}

const struct bt_importer bt_folded_importer = {
    .name = "folded",
    .recognizes = recognizes_folded,
    .read = read_folded,
};
