#include "analyzer/formats/perf_script/fields.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/units.h"

#include <math.h>

#define BLANKS " \t"
#define DIGITS "0123456789"
#define HEXADECIMAL DIGITS "abcdef"
#define INLINED " (inlined)"
/* Of each field with its padding. */
#define NAME_WIDTH 16
#define TID_WIDTH 5
#define PERIOD_WIDTH 10
#define ADDRESS_WIDTH 17
/* The fields up to the event are among the first words, even when the name has several. */
#define MOST_WORDS 24

struct script_word {
    const char *start;
    size_t length;
    size_t width; /* with the blanks in front */
};

static struct script_word next_word(const char **rest)
{
    size_t blanks = strspn(*rest, BLANKS);
    struct script_word word = {*rest + blanks, strcspn(*rest + blanks, BLANKS), blanks};
    word.width += word.length;
    *rest += word.width;
    return word;
}

static bool consists_of(const struct script_word *word, const char *characters)
{
    return word->length && strspn(word->start, characters) == word->length;
}

static bool ends_in_colon(const struct script_word *word)
{
    return word->length > 1 && word->start[word->length - 1] == ':';
}

static bool is_record(const struct script_word *word)
{
    return bt_text_starts_with(word->start, "PERF_RECORD_");
}

static bool is_time(const struct script_word *word)
{
    size_t whole = strspn(word->start, DIGITS);
    return whole && whole < 10 && word->start[whole] == '.' && ends_in_colon(word) &&
           whole + strspn(word->start + whole + 1, DIGITS) + 2 == word->length;
}

static bool is_cpu(const struct script_word *word)
{
    return word->length > 2 && *word->start == '[' && word->start[word->length - 1] == ']' &&
           strspn(word->start + 1, DIGITS "-") + 2 == word->length;
}

/* `12`, `12/13`, or -1 for a thread that has ended. */
static bool is_id(const struct script_word *word)
{
    return consists_of(word, DIGITS "/-") && strchr(DIGITS, word->start[word->length - 1]) &&
           (*word->start == '-' || !memchr(word->start, '-', word->length) ||
            memchr(word->start, '/', word->length)); /* and not a date */
}

static bool is_address(const struct script_word *word)
{
    return word->length <= 16 && consists_of(word, HEXADECIMAL);
}

static int64_t read_time(const char *text)
{
    char *point;
    int64_t seconds = strtoll(text, &point, 10);
    return seconds * BT_SECOND + llround(bt_read_double(point, NULL) * BT_SECOND);
}

/* With `-F +addr` the data's address comes first, so the code's is the last. Text that has lost its
 * padding is still known by the binary at its end. */
static const char *find_frame(const char *text)
{
    const char *rest = text, *found = NULL;
    for (struct script_word word; (word = next_word(&rest)).length;) {
        if (word.width >= ADDRESS_WIDTH && is_address(&word))
            found = word.start;
    }
    return found;
}

static bool is_unpadded_frame(const char *text)
{
    struct script_word first = next_word(&text);
    return is_address(&first) && bt_text_ends_with(text, ")");
}

/* A name may have a colon too, as `tmux: server` does, but no number comes before that. */
static size_t find_untimed_event(const struct script_word *words, size_t count)
{
    size_t found = count;
    for (size_t i = 0; i < count; i++) {
        if (!ends_in_colon(&words[i]) && !is_record(&words[i]))
            continue;
        found = i;
        if (is_record(&words[i]) || (i && (is_id(&words[i - 1]) || is_cpu(&words[i - 1]))))
            break;
    }
    return found;
}

/* A name may end in a number too. That is not padded, unless it is with the whole name. Text that
 * has lost its padding is taken to have a tid if it has perf's other usual fields. */
static bool ends_name(const char *line, const struct script_word *word, bool has_usual_fields)
{
    if (word->start - line < 2 || word->start[-1] != ' ' || word->start[-2] == ' ' ||
        !consists_of(word, DIGITS))
        return false;
    return (*line == ' ' && word->start + word->length == line + NAME_WIDTH) ||
           (word->length < TID_WIDTH && !has_usual_fields);
}

/* The first `count` words of the line, from the right. */
static void take_thread(const char *line, const struct script_word *words, size_t count,
                        struct bt_script_heading *heading)
{
    if (count >= 2 && consists_of(&words[count - 2], DIGITS "-") &&
        consists_of(&words[count - 1], DIGITS ":.") && !is_id(&words[count - 1]))
        count -= 2; /* the time of day */
    if (count >= 2 && consists_of(&words[count - 1], "KUHGgMESp") &&
        (is_cpu(&words[count - 2]) || is_id(&words[count - 2])))
        count--;
    if (count && is_cpu(&words[count - 1]))
        heading->cpu = (uint16_t)strtol(words[--count].start + 1, NULL, 10);
    const struct script_word *last = &words[count ? count - 1 : 0];
    bool has_usual_fields = heading->has_time && (heading->event.length || heading->record);
    if (count && is_id(last) && !ends_name(line, last, has_usual_fields)) {
        char *slash;
        heading->pid = heading->tid = (int32_t)strtol(last->start, &slash, 10);
        if (*slash == '/')
            heading->tid = (int32_t)strtol(slash + 1, NULL, 10);
        heading->has_tid = true;
        count--;
    }
    if (count)
        heading->name =
            (struct bt_script_text){words->start, (size_t)(words[count - 1].start - words->start) +
                                                      words[count - 1].length};
}

static void take_period(const struct script_word *word, struct bt_script_heading *heading)
{
    heading->has_period = true;
    heading->period = (double)strtoull(word->start, NULL, 10);
}

struct bt_script_heading bt_script_heading_parse(const char *line)
{
    struct bt_script_heading heading = {.frame = find_frame(line)};
    struct script_word words[MOST_WORDS + 1] = {0};
    size_t count = 0, time = MOST_WORDS;
    for (const char *rest = line; count < MOST_WORDS; count++) {
        struct script_word word = next_word(&rest);
        if (!word.length || word.start == heading.frame ||
            (word.width >= ADDRESS_WIDTH && is_address(&word) && heading.frame))
            break;
        words[count] = word;
        if (time == MOST_WORDS && is_time(&word))
            time = count;
    }

    size_t event, thread_words;
    if (time < count) {
        heading.has_time = true;
        heading.time = read_time(words[time].start);
        thread_words = time;
        event = time + 1;
        if (event < count && consists_of(&words[event], DIGITS))
            take_period(&words[event++], &heading);
    } else {
        thread_words = event = find_untimed_event(words, count);
        const struct script_word *last = &words[event ? event - 1 : 0];
        bool is_name = event == 1 && last->width == NAME_WIDTH;
        if (event && !is_name && last->width >= PERIOD_WIDTH && consists_of(last, DIGITS))
            take_period(&words[--thread_words], &heading);
    }

    const struct script_word *word = &words[event];
    if (event < count && is_record(word)) {
        heading.record = word->start;
    } else if (event < count && ends_in_colon(word)) {
        heading.event = (struct bt_script_text){word->start, word->length - 1};
        if (!heading.frame && is_unpadded_frame(word->start + word->length))
            heading.frame = word->start + word->length;
    }
    take_thread(line, words, thread_words, &heading);
    return heading;
}

/* perf gives times in µs or ns. */
static bool has_exact_time(const char *line)
{
    for (struct script_word word; (word = next_word(&line)).length;) {
        if (is_time(&word))
            return word.length - strspn(word.start, DIGITS) >= strlen(".000000:");
    }
    return false;
}

bool bt_script_heading_is_typical(const char *line, const struct bt_script_heading *heading)
{
    if (heading->record || has_exact_time(line))
        return true;
    struct bt_script_text event = heading->event, name = heading->name;
    if (!event.length)
        return !heading->has_time &&
               (!name.length || name.start + name.length == line + NAME_WIDTH);
    /* Each field after the event brings a blank of its own, but for the text of a tracepoint. */
    const char *rest = event.start + event.length + 1;
    bool is_tracepoint = memchr(event.start, ':', event.length);
    return !strchr(DIGITS, *event.start) &&
           (heading->frame || is_tracepoint || !*rest || !rest[1] || rest[1] == ' ');
}

static bool drop_suffix(struct bt_script_text *text, const char *suffix)
{
    size_t length = strlen(suffix);
    bool has_it =
        text->length >= length && memcmp(text->start + text->length - length, suffix, length) == 0;
    text->length -= has_it ? length : 0;
    return has_it;
}

/* The text without the fields that perf prints after the code, and without blanks at its end. */
static struct bt_script_text without_later_fields(const char *text)
{
    static const char *const fields[] = {" ilen: ", " insn: ", " ABI:", " \t IPC: "};
    struct bt_script_text kept = {text, strlen(text)};
    for (size_t i = 0; i < BT_COUNT_OF(fields); i++) {
        const char *found = strstr(text, fields[i]);
        kept.length = found ? BT_MIN(kept.length, (size_t)(found - text)) : kept.length;
    }
    while (kept.length && strchr(BLANKS, text[kept.length - 1]))
        kept.length--;
    return kept;
}

/* The first ` (` before a path or a `[name]`; else the last before what looks like a file's name.
 * Symbols have parentheses too, and so have paths. */
static const char *find_binary(struct bt_script_text text)
{
    const char *found = NULL;
    for (const char *next = text.start; next + 2 < text.start + text.length; next++) {
        if (!strchr(BLANKS, next[0]) || next[1] != '(')
            continue;
        if (strchr("/[", next[2]))
            return next;
        if (next + 2 + strcspn(next + 2, " ()*&,") == text.start + text.length - 1)
            found = text.start[text.length - 1] == ')' ? next : found;
    }
    return found;
}

/* `+0x1f`, at the end. */
static void drop_offset(struct bt_script_text *text)
{
    struct bt_script_text kept = *text;
    while (kept.length && strchr(HEXADECIMAL, kept.start[kept.length - 1]))
        kept.length--;
    if (drop_suffix(&kept, "+0x"))
        *text = kept;
}

/* Branch records, page sizes and a physical address may follow the binary. */
static size_t length_in_parentheses(struct bt_script_text text)
{
    size_t depth = 1, length = 0;
    for (; length < text.length; length++) {
        depth += text.start[length] == '(';
        if (text.start[length] == ')' && !--depth)
            break;
    }
    return length;
}

bool bt_script_frame_parse(const char *text, struct bt_script_frame *frame)
{
    struct script_word address = next_word(&text);
    if (!is_address(&address))
        return false;
    *frame = (struct bt_script_frame){.address = strtoull(address.start, NULL, 16),
                                      .symbol = without_later_fields(text)};
    struct bt_script_text *symbol = &frame->symbol;
    frame->is_inlined = drop_suffix(symbol, INLINED);
    const char *binary = frame->is_inlined ? NULL : find_binary(*symbol);
    if (binary) {
        frame->binary =
            (struct bt_script_text){binary + 2, symbol->length - (size_t)(binary + 2 - text)};
        frame->binary.length = length_in_parentheses(frame->binary);
        drop_offset(&frame->binary);
        symbol->length = (size_t)(binary - text);
    }
    size_t blanks = BT_MIN(strspn(text, BLANKS), symbol->length);
    *symbol = (struct bt_script_text){text + blanks, symbol->length - blanks};
    drop_offset(symbol);
    return true;
}

bool bt_script_place_parse(const char *line, struct bt_script_place *place)
{
    if (strspn(line, BLANKS) != 2)
        return false;
    struct bt_script_text text = without_later_fields(line + 2);
    *place = (struct bt_script_place){.is_inlined = drop_suffix(&text, INLINED)};
    /* Without a line, it is `binary[address]` or `symbol+offset`. */
    const char *ending = drop_suffix(&text, "]") ? HEXADECIMAL : DIGITS;
    size_t length = text.length;
    while (text.length && strchr(ending, text.start[text.length - 1]))
        text.length--;
    if (text.length == length)
        return false;
    if (!drop_suffix(&text, ":"))
        return drop_suffix(&text, "+") ||
               (drop_suffix(&text, "[") && text.length && text.start[text.length - 1] != ' ');
    place->line = (uint32_t)strtoul(text.start + text.length + 1, NULL, 10);
    place->file = place->line ? text : place->file;
    return true;
}
