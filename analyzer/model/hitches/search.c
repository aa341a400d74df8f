/* Goes through each thread's frames, instances or busy stretches, and has those explained that
 * stand above their neighbours. */
#include "analyzer/model/hitches/episodes.h"
#include "analyzer/model/hitches/facts.h"
#include "analyzer/model/hitches/instances.h"
#include "analyzer/model/hitches/neighbours.h"
#include "analyzer/model/hitches/place.h"
#include "analyzer/model/hitches/quote.h"
#include "analyzer/model/hitches/verdict.h"
#include "analyzer/model/hitches/wording.h"
#include "analyzer/model/spread.h"
#include "common/base/clock.h"
#include "common/capture/scan.h"

#include <inttypes.h>

/* After its last frame a program shuts down, which is no hitch unless it hangs. */
#define LONGEST_SHUTDOWN BT_SECOND

/* One thread's instances. */
struct instance_run {
    size_t first;
    size_t end;
    uint64_t first_number; /* a part of a capture goes on from the numbers of the whole */
};

struct hitch_search {
    struct bt_hitches *hitches;
    const struct bt_selection *selection;
    struct bt_hitch_options options;
    const char *noun;
    struct bt_witnesses witnesses;
    uint64_t left_out;
    bt_instances instances;  /* by thread, then time */
    bool *is_slow;           /* by instance: whether it stands out */
    struct instance_run run; /* in hand */
    bool knows_run;          /* the witnesses have learnt its common functions */
    bt_kept_hitches kept;
    struct bt_episode_builder episode;
};

static bool list_instances(struct hitch_search *search, const struct bt_progress *progress,
                           struct bt_error *error)
{
    return bt_instances_list(search->witnesses.capture, search->selection, &search->options,
                             &search->instances, &search->left_out, progress, error);
}

static bool is_startup_or_shutdown(const struct hitch_search *search,
                                   const struct bt_instance *instance)
{
    /* Of a program's first frame, only the present call is known. */
    if (instance->flags & BT_SPAN_BEGAN_EARLIER && instance->presenting == instance->duration)
        return true;
    const struct bt_capture *capture = search->witnesses.capture;
    bool has_ended = bt_thread_at(capture, instance->thread)->end || *capture->info.ending;
    return !search->options.zone && instance->flags & BT_SPAN_UNFINISHED && has_ended &&
           instance->duration < LONGEST_SHUTDOWN;
}

/* Takes the hitch's explanation. */
static void add_hitch(struct hitch_search *search, struct bt_hitch *hitch,
                      const struct bt_ledger *unusual)
{
    hitch->place = bt_hitch_find_place(hitch, &search->witnesses);
    bt_array_push(&search->hitches->found, *hitch);
    bt_episode_continue(&search->episode, search->hitches, &search->witnesses, unusual,
                        search->noun);
}

/* An event loop that has nothing to draw presents no frame. So a frame in which one waited is
 * judged by its longest stretch of work. False when that is no hitch. */
static bool judge(struct hitch_search *search, struct bt_hitch *hitch, struct bt_finding *finding,
                  struct bt_neighbours window, int64_t least_excess)
{
    bt_instances compared = {0};
    size_t index = bt_neighbours_list_compared(window, hitch->typical + least_excess, &compared);
    struct bt_evidence evidence;
    bt_evidence_init(&evidence, &search->witnesses, hitch->thread, &compared, index);
    struct bt_range busy = search->options.busy
                               ? bt_instance_range(window.subject)
                               : bt_verdict_busy_stretch(&search->witnesses, &evidence);
    int64_t length = busy.to - busy.from, budget = search->options.longer_than;
    bool has_idled = hitch->duration - length >
                     BT_MAX(BT_MIN(hitch->typical, (hitch->duration - hitch->typical) / 2), 0);
    bool is_hitch =
        !has_idled || (budget ? length > budget : length - hitch->typical >= least_excess);
    hitch->idle = has_idled ? hitch->duration - length : 0;
    if (has_idled && is_hitch) {
        compared.items[index].start = busy.from;
        compared.items[index].duration = length;
        bt_evidence_deinit(&evidence);
        bt_evidence_init(&evidence, &search->witnesses, hitch->thread, &compared, index);
    }
    int64_t without_jitter = (int64_t)((BT_SLOWER_BY - 1) * (double)hitch->typical);
    struct bt_verdict_query query = {search->noun,
                                     BT_MAX(without_jitter, bt_least_excess(&search->options))};
    if (is_hitch)
        bt_verdict_give(hitch, finding, &search->witnesses, &evidence, &query);
    bt_evidence_deinit(&evidence);
    bt_array_deinit(&compared);
    /* Waits too brief to have stacks are then more of the loop's own. */
    return is_hitch && !(has_idled && finding->form == BT_FINDING_UNPLACED &&
                         finding->state == BT_CAUSE_BLOCKED && !finding->chain.kind);
}

/* A few dozen neighbours have too few samples to show all that ordinary frames call. The stretches
 * that are far from any slow frame show the rest. */
static void learn_run(struct hitch_search *search)
{
    const struct bt_instance *instances = search->instances.items;
    struct instance_run run = search->run;
    bt_stretches calm = {0};
    for (size_t from = run.first, i = from; i <= run.end; i++) {
        if (i < run.end && !search->is_slow[i])
            continue;
        size_t to = i < run.end ? i - BT_MIN(i, BT_NEIGHBOURS) : i;
        if (from < to)
            bt_array_push(&calm, (struct bt_range){instances[from].start,
                                                   bt_instance_range(&instances[to - 1]).to});
        from = i + 1 + BT_NEIGHBOURS;
    }
    bt_witnesses_learn(&search->witnesses, instances[run.first].thread, &calm);
    bt_array_deinit(&calm);
    search->knows_run = true;
}

static void examine(struct hitch_search *search, struct bt_neighbours window, uint64_t number)
{
    const struct bt_capture *capture = search->witnesses.capture;
    const struct bt_instance *subject = window.subject;
    struct bt_kept_hitch *kept = bt_kept_hitch_at(&search->kept, capture, subject);
    if (kept && kept->hitch.duration > search->options.longer_than) {
        struct bt_hitch hitch = bt_kept_hitch_take(kept, capture, subject);
        add_hitch(search, &hitch, &(struct bt_ledger){0});
        return;
    }
    if (!search->is_slow[subject - search->instances.items] ||
        is_startup_or_shutdown(search, subject) ||
        bt_witnesses_saw(&search->witnesses, BT_MARK_SUSPEND, subject))
        return;
    int64_t least_excess, typical = bt_neighbours_typical(&search->options, window, &least_excess);
    if (!search->options.longer_than && subject->duration - typical < least_excess)
        return;

    struct bt_hitch hitch = {
        .number = number,
        .thread = subject->thread,
        .flags = subject->flags,
        .start = subject->start,
        .duration = subject->duration,
        .has_inferred_edges = subject->has_inferred_edges,
        .typical = typical,
    };
    if (!search->knows_run)
        learn_run(search);
    BT_CLEANUP(bt_finding_deinit) struct bt_finding finding = {0};
    if (!judge(search, &hitch, &finding, window, least_excess)) {
        if (!search->options.longer_than) {
            search->hitches->idle++;
            return;
        }
        bt_finding_deinit(&finding);
        finding = (struct bt_finding){.form = BT_FINDING_IDLE, .kind = BT_KIND_IDLE};
        hitch.cause = BT_CAUSE_BLOCKED;
        hitch.idle = hitch.duration;
    }
    bt_hitch_explain(&hitch, &finding, capture, search->noun);
    bt_instances compared = {0};
    bt_neighbours_list_compared(window, typical + least_excess, &compared);
    bt_hitch_quote(&hitch, &search->witnesses, &compared);
    bt_array_deinit(&compared);
    enum bt_cause state = finding.state == BT_CAUSE_BLOCKED ? BT_CAUSE_BLOCKED : BT_CAUSE_CPU;
    add_hitch(search, &hitch, &finding.sites[state].unusual);
}

static struct instance_run run_from(const struct hitch_search *search, size_t first)
{
    const struct bt_instance *instances = search->instances.items;
    struct instance_run run = {first, first, 1};
    for (;
         run.end < search->instances.count && instances[run.end].thread == instances[first].thread;
         run.end++) {
        const struct bt_kept_hitch *kept =
            bt_kept_hitch_at(&search->kept, search->witnesses.capture, &instances[run.end]);
        if (kept && (uint64_t)kept->number > run.end - first)
            run.first_number = (uint64_t)kept->number - (run.end - first);
    }
    return run;
}

static struct bt_neighbours window_at(const struct hitch_search *search, struct instance_run run,
                                      size_t i)
{
    const struct bt_instance *instances = search->instances.items;
    return (struct bt_neighbours){&instances[i - BT_MIN(i - run.first, BT_NEIGHBOURS)],
                                  &instances[i],
                                  &instances[BT_MIN(i + 1 + BT_NEIGHBOURS, run.end)]};
}

static void begin_run(struct hitch_search *search, size_t first)
{
    search->run = run_from(search, first);
    search->knows_run = false;
    for (size_t i = first; i < search->run.end; i++)
        search->is_slow[i] = bt_stands_out(&search->options, window_at(search, search->run, i));
}

static bool examine_all(struct hitch_search *search, const struct bt_progress *progress,
                        struct bt_error *error)
{
    const struct bt_instance *instances = search->instances.items;
    size_t count = search->instances.count;
    search->is_slow = bt_allocate(count, sizeof *search->is_slow);
    struct bt_tally durations = {0};
    bool is_wanted = true;
    for (size_t i = 0; i < count && is_wanted; i++) {
        if (i == search->run.end)
            begin_run(search, i);
        struct instance_run run = search->run;
        struct bt_event span = {.time = instances[i].start, .duration = instances[i].duration};
        if (!bt_event_in_range(&span, search->selection->range))
            continue;
        if (!instances[i].flags)
            bt_tally_add(&durations, span.duration);
        search->hitches->has_inferred_edges |= instances[i].has_inferred_edges;
        size_t found_before = search->hitches->found.count;
        examine(search, window_at(search, run, i), run.first_number + i - run.first);
        /* The time since the last present is no frame yet, unless it is a hitch already. */
        search->hitches->examined += search->options.zone ||
                                     !(instances[i].flags & BT_SPAN_UNFINISHED) ||
                                     search->hitches->found.count > found_before;
        is_wanted = i % 256 || bt_progress_report(progress, i, count, error);
    }
    bt_episode_end(&search->episode, search->hitches, search->witnesses.capture, search->noun);
    search->hitches->median = bt_tally_spread(&durations).median;
    bt_tally_deinit(&durations);
    return is_wanted;
}

static void search_init(struct hitch_search *search, const struct bt_capture *capture,
                        const struct bt_selection *selection, struct bt_hitch_options options)
{
    *search = (struct hitch_search){
        .selection = selection,
        .options = options,
        .noun = bt_hitch_noun(&options),
    };
    bt_witnesses_init(&search->witnesses, capture, selection);
    if (!options.zone && !options.busy)
        bt_kept_hitches_read(&search->kept, capture);
}

static void search_deinit(struct hitch_search *search)
{
    bt_witnesses_deinit(&search->witnesses);
    bt_kept_hitches_deinit(&search->kept);
    bt_array_deinit(&search->instances);
    free(search->is_slow);
}

bool bt_hitch_select(struct bt_selection *selection, const struct bt_capture *capture,
                     const struct bt_hitch_options *options, uint64_t number,
                     struct bt_error *error)
{
    BT_CLEANUP(search_deinit) struct hitch_search search;
    search_init(&search, capture, selection, options ? *options : (struct bt_hitch_options){0});
    if (!list_instances(&search, NULL, error))
        return false;
    struct bt_neighbours chosen = {0};
    for (struct instance_run run = {0}; run.end < search.instances.count;) {
        run = run_from(&search, run.end);
        if (number < run.first_number || number - run.first_number >= run.end - run.first)
            continue;
        struct bt_neighbours window =
            window_at(&search, run, run.first + (size_t)(number - run.first_number));
        if (!chosen.subject || window.subject->duration > chosen.subject->duration)
            chosen = window;
    }
    if (!chosen.subject) {
        bt_error_set(error, "there is no %s %" PRIu64, search.noun, number);
        if (!search.instances.count && !search.options.busy && bt_has_event_loop(capture))
            bt_error_advise(error, "with --busy, the number is that of a busy stretch");
        else if (selection->threads.count)
            bt_error_advise(error, "--thread looks for it on that thread alone; for what another "
                                   "thread did meanwhile, use --from and --to");
        return false;
    }

    int64_t least_excess, typical = bt_neighbours_typical(&search.options, chosen, &least_excess);
    bt_instances compared = {0};
    size_t index = bt_neighbours_list_compared(chosen, typical + least_excess, &compared);
    selection->typical.count = selection->threads.count = 0;
    for (size_t i = 0; i < compared.count; i++) {
        if (i != index)
            bt_array_push(&selection->typical, bt_instance_range(&compared.items[i]));
    }
    bt_array_deinit(&compared);
    selection->range = bt_instance_range(chosen.subject);
    bt_selection_add_thread(selection, chosen.subject->thread);
    return selection->typical.count ||
           bt_fail(error,
                   "the capture has no ordinary one around %s %" PRIu64 " to compare it with",
                   search.noun, number);
}

static int compare_hitches(const void *first, const void *second)
{
    const struct bt_hitch *a = first, *b = second;
    return a->start != b->start ? BT_COMPARE(a->start, b->start) : BT_COMPARE(a->thread, b->thread);
}

static void keep_wanted(struct bt_hitches *hitches, const struct bt_hitch_options *options)
{
    size_t kept = 0;
    bt_array_for_each(hitch, &hitches->found) {
        bool is_gpu = bt_hitch_kind_named(hitch->explanation.kind) == &bt_hitch_kinds[BT_KIND_GPU];
        if ((!options->cause || hitch->cause == options->cause) &&
            (!options->is_only_gpu || is_gpu))
            hitches->found.items[kept++] = *hitch;
        else
            bt_explanation_deinit(&hitch->explanation);
    }
    hitches->found.count = kept;
}

bool bt_hitches_init(struct bt_hitches *hitches, const struct bt_capture *capture,
                     const struct bt_selection *selection, const struct bt_hitch_options *options,
                     const struct bt_progress *progress, struct bt_error *error)
{
    *hitches = (struct bt_hitches){0};
    BT_CLEANUP(search_deinit) struct hitch_search search;
    search_init(&search, capture, selection, options ? *options : (struct bt_hitch_options){0});
    search.hitches = hitches;
    bool is_whole =
        list_instances(&search, progress, error) && examine_all(&search, progress, error);

    hitches->left_out = search.left_out;
    keep_wanted(hitches, &search.options);
    bt_array_sort(&hitches->found, compare_hitches);
    for (size_t i = 0; i < hitches->found.count; i++) {
        if (hitches->found.items[i].duration > hitches->found.items[hitches->worst].duration)
            hitches->worst = i;
    }
    return is_whole;
}

void bt_hitches_deinit(struct bt_hitches *hitches)
{
    bt_array_for_each(hitch, &hitches->found)
        bt_explanation_deinit(&hitch->explanation);
    bt_array_for_each(episode, &hitches->episodes) {
        free(episode->title);
        free(episode->words);
    }
    bt_array_deinit(&hitches->episodes);
    bt_array_deinit(&hitches->found);
}
