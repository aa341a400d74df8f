#include "analyzer/model/hitches/facts.h"

#include "analyzer/model/hitches/wording.h"
#include "common/base/text.h"
#include "common/capture/scan.h"

#include <inttypes.h>

#define MOST_KEPT 10000

struct fact {
    const char *key;
    enum {
        FACT_NUMBER,
        FACT_TEXT,
        FACT_TEXTS
    } type;
    size_t offset;
};

#define OF_HITCH(field) offsetof(struct bt_kept_hitch, field)
#define OF_EXPLANATION(field) OF_HITCH(hitch.explanation.field)
#define OF_AWAITED(field) offsetof(struct bt_awaited_thread, field)

/* In both lists, the first key opens a new item. */
static const struct fact hitch_facts[] = {
    {"start", FACT_NUMBER, OF_HITCH(hitch.start)},
    {"duration", FACT_NUMBER, OF_HITCH(hitch.duration)},
    {"tid", FACT_NUMBER, OF_HITCH(tid)},
    {"number", FACT_NUMBER, OF_HITCH(number)},
    {"typical", FACT_NUMBER, OF_HITCH(hitch.typical)},
    {"idle", FACT_NUMBER, OF_HITCH(hitch.idle)},
    {"cause", FACT_TEXT, OF_HITCH(cause)},
    {"excess.unknown", FACT_NUMBER, OF_HITCH(hitch.excess[BT_CAUSE_UNKNOWN])},
    {"excess.cpu", FACT_NUMBER, OF_HITCH(hitch.excess[BT_CAUSE_CPU])},
    {"excess.blocked", FACT_NUMBER, OF_HITCH(hitch.excess[BT_CAUSE_BLOCKED])},
    {"excess.preempted", FACT_NUMBER, OF_HITCH(hitch.excess[BT_CAUSE_PREEMPTED])},
    {"kind", FACT_TEXT, OF_EXPLANATION(kind)},
    {"function", FACT_TEXT, OF_EXPLANATION(function)},
    {"function_time", FACT_NUMBER, OF_EXPLANATION(function_time)},
    {"inferred", FACT_NUMBER, OF_EXPLANATION(is_inferred)},
    {"gpu_time", FACT_NUMBER, OF_EXPLANATION(gpu_time)},
    {"gpu_typical", FACT_NUMBER, OF_EXPLANATION(gpu_typical)},
    {"library_call", FACT_TEXT, OF_EXPLANATION(library_call)},
    {"file", FACT_TEXT, OF_EXPLANATION(file)},
    {"path", FACT_TEXTS, OF_EXPLANATION(path)},
    {"title", FACT_TEXT, OF_EXPLANATION(title)},
    {"words", FACT_TEXT, OF_EXPLANATION(words)},
    {"subject", FACT_TEXT, OF_EXPLANATION(subject)},
    {"zone", FACT_TEXT, OF_EXPLANATION(zone)},
    {"zone_text", FACT_TEXT, OF_EXPLANATION(zone_text)},
    {"quote", FACT_TEXT, OF_EXPLANATION(quote)},
    {0},
};

static const struct fact awaited_facts[] = {
    {"chain.tid", FACT_NUMBER, OF_AWAITED(tid)},
    {"chain.thread", FACT_TEXT, OF_AWAITED(thread)},
    {"chain.state", FACT_TEXT, OF_AWAITED(state)},
    {"chain.function", FACT_TEXT, OF_AWAITED(function)},
    {"chain.duration", FACT_NUMBER, OF_AWAITED(duration)},
    {"chain.waking", FACT_NUMBER, OF_AWAITED(waking)},
    {"chain.inferred", FACT_NUMBER, OF_AWAITED(is_inferred)},
    {0},
};

static void write_facts(bt_texts *facts, const struct fact *fact, const void *item)
{
    for (; fact->key; fact++) {
        const void *value = (const char *)item + fact->offset;
        if (fact->type == FACT_NUMBER) {
            bt_array_push(facts, bt_format("%s=%" PRId64, fact->key, *(const int64_t *)value));
        } else if (fact->type == FACT_TEXTS) {
            bt_array_for_each(text, (const bt_texts *)value)
                bt_array_push(facts, bt_format("%s=%s", fact->key, *text));
        } else if (*(char *const *)value) {
            bt_array_push(facts, bt_format("%s=%s", fact->key, *(char *const *)value));
        }
    }
}

bool bt_hitches_write_facts(const struct bt_capture *capture, const struct bt_selection *selection,
                            bt_texts *facts, const struct bt_progress *progress,
                            struct bt_error *error)
{
    BT_CLEANUP(bt_hitches_deinit) struct bt_hitches hitches;
    if (!bt_hitches_init(&hitches, capture, selection, NULL, progress, error))
        return false;
    for (size_t i = 0; i < BT_MIN(hitches.found.count, MOST_KEPT); i++) {
        const struct bt_hitch *hitch = &hitches.found.items[i];
        struct bt_event span = {.time = hitch->start, .duration = hitch->duration};
        if (bt_event_overlap(&span, selection->range) <= hitch->duration / 2)
            continue;
        BT_AUTO_FREE char *cause = bt_copy_text(bt_cause_names[hitch->cause]);
        write_facts(facts, hitch_facts,
                    &(struct bt_kept_hitch){bt_thread_at(capture, hitch->thread)->tid,
                                            (int64_t)hitch->number, cause, *hitch});
        bt_array_for_each(awaited, &hitch->explanation.chain)
            write_facts(facts, awaited_facts, awaited);
    }
    return true;
}

void bt_hitch_facts_drop_files(bt_texts *facts)
{
    BT_AUTO_FREE char *file = NULL;
    size_t kept = 0;
    bt_array_for_each(fact, facts) {
        if (bt_text_starts_with(*fact, "file=")) {
            free(file);
            file = *fact;
            continue;
        }
        const char *path = file ? file + strlen("file=") : "";
        const char *at = *path && bt_text_starts_with(*fact, "words=") ? strstr(*fact, path) : NULL;
        char *text = *fact;
        if (at) {
            text = bt_format("%.*s(name left out)%s", (int)(at - *fact), *fact, at + strlen(path));
            free(*fact);
        }
        facts->items[kept++] = text;
    }
    facts->count = kept;
}

void bt_hitch_facts_drop_values(bt_texts *facts)
{
    size_t kept = 0;
    bt_array_for_each(fact, facts) {
        if (bt_text_starts_with(*fact, "zone_text=") || bt_text_starts_with(*fact, "quote="))
            free(*fact);
        else
            facts->items[kept++] = *fact;
    }
    facts->count = kept;
}

/* The row whose key the text begins with, or the list's end. */
static const struct fact *find_fact(const struct fact *fact, const char *text)
{
    size_t length = strcspn(text, "=");
    while (fact->key &&
           !(text[length] && strncmp(fact->key, text, length) == 0 && !fact->key[length]))
        fact++;
    return fact;
}

static void read_fact(const struct fact *fact, const char *text, void *item)
{
    if (!fact->key)
        return;
    void *value = (char *)item + fact->offset;
    text += strlen(fact->key) + 1;
    int64_t least = fact == hitch_facts ? -BT_TIME_LIMIT : 0;
    if (fact->type == FACT_NUMBER)
        bt_parse_integer(text, least, BT_TIME_LIMIT, value, &(struct bt_error){0});
    else if (fact->type == FACT_TEXTS)
        bt_texts_add(value, text);
    else
        bt_replace_text(value, text);
}

void bt_kept_hitches_read(bt_kept_hitches *kept, const struct bt_capture *capture)
{
    bt_array_for_each(text, &capture->info.hitch_facts) {
        const struct fact *fact = find_fact(hitch_facts, *text);
        if (fact == hitch_facts && kept->count == MOST_KEPT)
            break;
        if (fact == hitch_facts)
            bt_array_push(kept, (struct bt_kept_hitch){0});
        if (!kept->count)
            continue;
        read_fact(fact, *text, &bt_array_last(kept));
        struct bt_explanation *explanation = &bt_array_last(kept).hitch.explanation;
        fact = find_fact(awaited_facts, *text);
        if (fact == awaited_facts)
            bt_array_push(&explanation->chain, (struct bt_awaited_thread){0});
        if (explanation->chain.count)
            read_fact(fact, *text, &bt_array_last(&explanation->chain));
    }
}

void bt_kept_hitches_deinit(bt_kept_hitches *kept)
{
    bt_array_for_each(one, kept) {
        free(one->cause);
        bt_explanation_deinit(&one->hitch.explanation);
    }
    bt_array_deinit(kept);
}

struct bt_kept_hitch *bt_kept_hitch_at(const bt_kept_hitches *kept,
                                       const struct bt_capture *capture,
                                       const struct bt_instance *frame)
{
    /* They are in order of time, so only those that begin last before the frame can hold it. */
    size_t low = 0, high = kept->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (kept->items[middle].hitch.start <= frame->start)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low; i-- > 0 && low - i <= bt_row_count(capture, BT_TABLE_THREADS);) {
        struct bt_kept_hitch *one = &kept->items[i];
        if (one->tid != bt_thread_at(capture, frame->thread)->tid)
            continue;
        bool is_whole = one->hitch.explanation.title && one->hitch.explanation.words;
        bool holds = frame->start + frame->duration <= one->hitch.start + one->hitch.duration;
        return is_whole && holds && frame->duration ? one : NULL;
    }
    return NULL;
}

struct bt_hitch bt_kept_hitch_take(struct bt_kept_hitch *kept, const struct bt_capture *capture,
                                   const struct bt_instance *frame)
{
    struct bt_hitch hitch = kept->hitch;
    kept->hitch.explanation = (struct bt_explanation){0};
    hitch.number = (uint64_t)kept->number;
    hitch.thread = frame->thread;
    hitch.start = frame->start;
    hitch.flags = frame->duration == hitch.duration ? frame->flags : 0;
    for (enum bt_cause cause = 0; kept->cause && cause < BT_CAUSE_END; cause++)
        hitch.cause = strcmp(kept->cause, bt_cause_names[cause]) == 0 ? cause : hitch.cause;
    const char *name = hitch.explanation.function;
    for (uint32_t id = 1; name && id < bt_row_count(capture, BT_TABLE_FUNCTIONS); id++)
        hitch.function =
            strcmp(bt_function_plain_name(capture, id), name) == 0 ? id : hitch.function;
    return hitch;
}
