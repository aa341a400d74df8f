#include "analyzer/model/hitches/episodes.h"

#include "analyzer/model/hitches/busy.h"
#include "analyzer/model/hitches/kinds.h"
#include "analyzer/model/hitches/traces.h"
#include "analyzer/model/hitches/wording.h"
#include "common/base/clock.h"

#include <inttypes.h>

#define LONGEST_GAP (250 * BT_MILLISECOND)
/* Where the thread is seen to stay in one function, as under a loading screen. */
#define LONGEST_GAP_WITHIN BT_SECOND
#define NEAR_FRAMES 2
#define NEARLY_ALL 0.95

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool has_same_cause(const struct bt_explanation *a, const struct bt_explanation *b)
{
    if (!is_same_text(a->kind, b->kind) || strcmp(bt_awaited_cause(a), bt_awaited_cause(b)) != 0)
        return false;
    return bt_hitch_kind_named(a->kind)->is_one_cause ||
           ((a->kind || a->subject) && is_same_text(a->subject, b->subject));
}

/* Of the run's functions, those that the next hitch has too and, unless `gap` is NULL, that hold
 * most of the samples in between. */
static struct bt_ledger find_shared(const struct bt_ledger *before, const struct bt_ledger *next,
                                    const struct bt_witnesses *witnesses, struct bt_instance *gap)
{
    struct bt_ledger shared = {0};
    struct bt_evidence between = {0};
    BT_AUTO_TRACES traces = {0};
    double sampled = 0;
    bt_array_for_each(entry, &before->entries) {
        uint64_t index = bt_map_get(&next->by_id, entry->id);
        if (index && gap && !between.instances) {
            bt_evidence_init(&between, witnesses, gap->thread, &(bt_instances){gap, 1, 1}, 0);
            bt_traces_init(&traces, witnesses, &between.samples);
            bt_array_for_each(stack, &between.samples.entries)
                sampled += stack->time.in_hitch;
        }
        uint32_t suspect = (uint32_t)bt_map_get(&traces.by_function, entry->id);
        if (index && (!gap || bt_suspect_excess(&traces, suspect) > sampled / 2))
            bt_ledger_at(&shared, entry->id)->time.in_hitch =
                entry->time.in_hitch + next->entries.items[index - 1].time.in_hitch;
    }
    bt_evidence_deinit(&between);
    return shared;
}

/* Whether the hitch continues the run. */
static bool join(struct bt_episode_builder *builder, const struct bt_hitch *hitch,
                 const struct bt_witnesses *witnesses, const struct bt_ledger *unusual)
{
    const struct bt_hitch *last = hitch - 1;
    int64_t end = last->start + last->duration, length = hitch->start - end;
    struct bt_instance gap = {end, length, .thread = hitch->thread};
    if (last->thread != hitch->thread || length > LONGEST_GAP_WITHIN)
        return false;
    bool is_near = length / NEAR_FRAMES <= hitch->typical;
    struct bt_ledger shared =
        find_shared(&builder->shared, unusual, witnesses, is_near ? NULL : &gap);
    bool is_same = has_same_cause(&last->explanation, &hitch->explanation);
    if (shared.entries.count || (builder->has_one_cause && is_same && length <= LONGEST_GAP)) {
        bt_ledger_deinit(&builder->shared);
        builder->shared = shared;
        builder->has_one_cause &= is_same;
        return true;
    }
    bt_ledger_deinit(&shared);
    /* The first frames after a load are slow with what it left undone, such as shaders. Other
     * work of the program's own is a new matter. */
    bool trails = is_near && !builder->has_one_cause &&
                  (hitch->explanation.kind || !hitch->explanation.subject);
    builder->trailing_cost += trails ? bt_hitch_cost(hitch) : 0;
    return trails;
}

void bt_episode_continue(struct bt_episode_builder *builder, struct bt_hitches *hitches,
                         const struct bt_witnesses *witnesses, const struct bt_ledger *unusual,
                         const char *noun)
{
    if (builder->count && join(builder, &bt_array_last(&hitches->found), witnesses, unusual)) {
        builder->count++;
        return;
    }
    bt_episode_end(builder, hitches, witnesses->capture, noun);
    *builder = (struct bt_episode_builder){hitches->found.count - 1, 1, .has_one_cause = true};
    bt_array_for_each(entry, &unusual->entries)
        bt_ledger_at(&builder->shared, entry->id)->time = entry->time;
}

/* The outermost or the innermost name among the shared functions that hold the most time. */
static const char *name_shared(const struct bt_episode_builder *builder,
                               const struct bt_capture *capture, bool is_innermost)
{
    const struct bt_ledger_entry *greatest = bt_ledger_greatest(&builder->shared);
    uint32_t chosen = 0;
    double most = 0; /* that a name holds */
    for (int is_choosing = 0; is_choosing <= 1; is_choosing++) {
        bt_array_for_each(entry, &builder->shared.entries) {
            if (bt_function_row(capture, entry->id)->flags & BT_FUNCTION_UNNAMED)
                continue;
            most = BT_MAX(most, entry->time.in_hitch);
            if (is_choosing && entry->time.in_hitch >= NEARLY_ALL * most &&
                (is_innermost || !chosen))
                chosen = entry->id;
        }
    }
    return bt_function_plain_name(capture, chosen || !greatest ? chosen : greatest->id);
}

static void say_cause(bt_buffer *words, const struct bt_episode_builder *builder,
                      const struct bt_explanation *first, const struct bt_capture *capture,
                      int64_t cost)
{
    if (!builder->has_one_cause) {
        const char *outer = name_shared(builder, capture, false);
        const char *inner = name_shared(builder, capture, true);
        bt_buffer_add_format(words, ", %s under %s",
                             builder->trailing_cost < cost / 2 ? "mostly" : "at first", outer);
        if (inner != outer)
            bt_buffer_add_format(words, " > ... > %s", inner);
        return;
    }
    const struct bt_hitch_kind_row *kind = bt_hitch_kind_named(first->kind);
    if (kind->title)
        bt_buffer_add_format(words, ", %s", kind->title);
    if (!kind->is_one_cause && first->subject)
        bt_buffer_add_format(words, "%s in %s", kind->title ? "" : ",", first->subject);
    if (*bt_awaited_cause(first))
        bt_buffer_add_format(words, ", %s %s", bt_awaited_word(first->kind),
                             bt_awaited_cause(first));
}

static const char *plural_ending(const char *noun)
{
    return strcmp(noun, "frame") == 0 ? "s" : strcmp(noun, BT_BUSY_NOUN) == 0 ? "es" : "";
}

void bt_episode_end(struct bt_episode_builder *builder, struct bt_hitches *hitches,
                    const struct bt_capture *capture, const char *noun)
{
    if (builder->count > 1) {
        struct bt_hitch *first = &hitches->found.items[builder->first];
        const struct bt_hitch *last = first + builder->count - 1;
        int64_t cost = 0;
        for (struct bt_hitch *hitch = first; hitch <= last; hitch++) {
            hitch->episode = (uint32_t)hitches->episodes.count + 1;
            cost += bt_hitch_cost(hitch);
            if (!builder->has_one_cause && !hitch->explanation.kind)
                bt_replace_text(&hitch->explanation.subject, name_shared(builder, capture, true));
        }
        bt_buffer words = {0};
        bt_buffer_add_format(&words, "one episode of %zu hitches that cost %s", builder->count,
                             bt_show_duration((double)cost).text);
        say_cause(&words, builder, &first->explanation, capture, cost);
        bt_array_push(&hitches->episodes,
                      (struct bt_episode){
                          {first->start, last->start + last->duration},
                          first->thread,
                          bt_format("%s%s %" PRIu64 " to %" PRIu64, noun, plural_ending(noun),
                                    first->number, last->number),
                          bt_buffer_take_text(&words),
                      });
    }
    bt_ledger_deinit(&builder->shared);
    *builder = (struct bt_episode_builder){0};
}
