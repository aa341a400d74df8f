#include "analyzer/model/hitches/verdict.h"

#include "analyzer/model/hitches/chain_waits.h"
#include "common/base/clock.h"

#define BUSY_PERCENT 25
/* Extra work on a busy machine brings preemption with it, up to about this many times as much. */
#define PREEMPTION_PER_WORK 10
/* Two of the recorder's polls, which would have found a woken thread waiting for a CPU. */
#define LATEST_WAKING (40 * BT_MILLISECOND)
/* A stop begins and ends between two readings of its counter. */
#define UNSEEN_STOP (100 * BT_MILLISECOND)
/* About what a page fault costs in a virtual machine, and at the most where it needs no disk. */
#define USUAL_FAULT (3 * BT_MICROSECOND)
#define SLOW_FAULT (10 * BT_MICROSECOND)

const char *const bt_cause_names[BT_CAUSE_END] = {"unknown", "cpu", "blocked", "preempted"};

struct analysis {
    struct bt_hitch *hitch;
    struct bt_finding *finding;
    const struct bt_witnesses *witnesses;
    const struct bt_evidence *evidence;
    const struct bt_instance *instance;
    struct bt_site *site; /* of the finding's state, as is the next */
    double excess;
    double whole_excess;
};

static void blame_code(struct analysis *analysis, enum bt_finding_form form)
{
    analysis->finding->form = form;
    analysis->finding->blames_code = true;
}

/* The thread that accounts for more than that share of the excess, or 0. */
static uint32_t find_peer(const struct analysis *analysis, const struct bt_ledger *threads,
                          double share)
{
    const struct bt_ledger_entry *peer = bt_ledger_greatest(threads);
    return peer && bt_excess(peer->time) > analysis->excess * share ? peer->id : 0;
}

/* False when no other process was busy enough to matter. */
static bool find_busiest(struct analysis *analysis)
{
    struct bt_finding *finding = analysis->finding;
    uint32_t busiest =
        bt_witnesses_busiest(analysis->witnesses, analysis->instance, &finding->busiest_percent);
    finding->busiest = finding->busiest_percent < BUSY_PERCENT ? 0 : busiest;
    return finding->busiest;
}

/* A wait lasts until the thread runs again. So when the sleep that paces every frame overruns a
 * little, the program may have asked for that or found no CPU free, and its code is not blamed. */
static bool find_usual_sleep(struct analysis *analysis)
{
    struct bt_finding *finding = analysis->finding;
    const struct bt_ledger_entry *wait = bt_ledger_greatest(&analysis->evidence->waits);
    if (finding->kind != BT_KIND_SLEEP || !wait || wait->count.usual == 0 ||
        wait->count.in_hitch > 1 + wait->count.usual)
        return false;
    finding->held = analysis->site->trunk.steps[0].excess;
    if (analysis->excess >= LATEST_WAKING) {
        blame_code(analysis, BT_FINDING_LONG_SLEEP);
        return true;
    }
    finding->form = BT_FINDING_LATE_SLEEP;
    if (find_busiest(analysis)) {
        analysis->hitch->cause = BT_CAUSE_PREEMPTED;
        finding->kind = BT_KIND_PREEMPTED;
    }
    return true;
}

/* A driver may compile shaders on a thread of its own. */
static bool is_compiling(const struct analysis *analysis, const struct bt_chain_link *link)
{
    if (link->state != BT_STATE_RUNNING)
        return false;
    BT_AUTO_LEDGER stacks = {0};
    struct bt_range range = link->range;
    bt_sum_samples(analysis->witnesses, link->thread, &(bt_stretches){&range, 1, 1}, &stacks);
    double sampled = 0;
    bt_array_for_each(entry, &stacks.entries)
        sampled += entry->time.in_hitch;
    return bt_kind_find(analysis->witnesses, &stacks, sampled, false) == BT_KIND_SHADER_COMPILE;
}

static void find_chain(struct analysis *analysis)
{
    static const enum bt_hitch_kind kinds[BT_WAIT_END] = {
        [BT_WAIT_LOCK] = BT_KIND_LOCK,
        [BT_WAIT_WORKERS] = BT_KIND_WORKERS,
        [BT_WAIT_DEADLOCK] = BT_KIND_DEADLOCK,
        [BT_WAIT_FILE] = BT_KIND_FILE,
    };
    struct bt_finding *finding = analysis->finding;
    bool is_seen = finding->form != BT_FINDING_INFERRED;
    struct bt_chain_query query = {
        .thread = analysis->instance->thread,
        .range = bt_instance_range(analysis->instance),
        .within = is_seen ? analysis->site->blame.path.function : 0,
        .excess = (int64_t)BT_MIN(analysis->excess, analysis->whole_excess),
        .typical = analysis->hitch->typical,
    };
    const struct bt_chain *chain = &finding->chain;
    finding->chain = bt_chain_find(analysis->witnesses, &query);
    if (!chain->kind) {
        finding->waker = find_peer(analysis, &analysis->evidence->wakers, 1.0 / 2);
        return;
    }
    const struct bt_chain_link *last = chain->count ? &chain->links[chain->count - 1] : NULL;
    bool is_starved = last && last->state == BT_STATE_PREEMPTED;
    /* A wait on a condition ends by taking its mutex, which a preempted worker may still hold. */
    bool is_for_workers = is_starved && chain->kind == BT_WAIT_LOCK &&
                          strstr(bt_function_plain_name(analysis->witnesses->capture,
                                                        analysis->site->blame.path.library_call),
                                 "cond");
    if (finding->kind != BT_KIND_SHADER_COMPILE)
        finding->kind = last && is_compiling(analysis, last) ? BT_KIND_SHADER_COMPILE
                        : is_for_workers                     ? BT_KIND_WORKERS
                                                             : kinds[chain->kind];
    if (is_starved)
        finding->blames_code = false;
}

static enum bt_hitch_kind find_site(const struct analysis *analysis, enum bt_cause state)
{
    const struct bt_evidence *evidence = analysis->evidence;
    struct bt_site_query query = {
        state == BT_CAUSE_BLOCKED ? &evidence->waits : &evidence->samples,
        (double)analysis->hitch->excess[state],
        .is_wait = state == BT_CAUSE_BLOCKED,
        .hitch = state == BT_CAUSE_CPU ? analysis->hitch : NULL,
    };
    enum bt_hitch_kind kind =
        bt_kind_find(analysis->witnesses, query.stacks, query.excess, query.is_wait);
    query.kind =
        bt_hitch_kinds[kind].is_said || bt_hitch_kinds[kind].is_one_cause ? kind : BT_KIND_NONE;
    struct bt_site *site = &analysis->finding->sites[state];
    bt_site_find(site, analysis->witnesses, evidence, &query);
    /* Cut stacks and the kernel can leave no function with half, though most of the time was seen.
     */
    double seen = 0;
    bt_array_for_each(entry, &query.stacks->entries)
        seen += entry->id ? bt_excess(entry->time) : 0;
    if (!site->path.count && seen > query.excess / 2) {
        query.is_partial = true;
        bt_site_find(site, analysis->witnesses, evidence, &query);
    }
    return kind;
}

/* 0 unless that is most of it. A frame's own figure for this call can be under half of the excess,
 * when the rest is preemption. */
static double excess_in_present_call(const struct analysis *analysis)
{
    const struct bt_blame *blame = &analysis->site->blame;
    const char *call =
        bt_function_plain_name(analysis->witnesses->capture, blame->path.library_call);
    double timed = bt_excess(analysis->evidence->presenting);
    if (timed > BT_MAX(analysis->whole_excess, analysis->excess) / 2)
        return timed;
    return strstr(call, "SwapBuffers") || strcmp(call, "vkQueuePresentKHR") == 0 ? blame->excess
                                                                                 : 0;
}

/* False when no stack or present call holds the excess. */
static bool find_seen(struct analysis *analysis)
{
    struct bt_finding *finding = analysis->finding;
    if (finding->state != BT_CAUSE_UNKNOWN)
        finding->kind = find_site(analysis, finding->state);
    double presenting = excess_in_present_call(analysis);
    if (finding->kind != BT_KIND_SHADER_COMPILE && presenting > 0) {
        finding->form = BT_FINDING_PRESENT_CALL;
        finding->held = presenting;
        finding->presenting = analysis->instance->presenting;
        if (finding->kind != BT_KIND_DISPLAY_SERVER)
            finding->kind =
                analysis->witnesses->renders_in_software ? BT_KIND_PRESENT : BT_KIND_GPU;
        return true;
    }
    if (!analysis->site->path.count)
        return false;
    if (!find_usual_sleep(analysis))
        blame_code(analysis, BT_FINDING_SEEN);
    return true;
}

static void find_unseen(struct analysis *analysis, const char *noun)
{
    const struct bt_witnesses *witnesses = analysis->witnesses;
    struct bt_finding *finding = analysis->finding;
    if (finding->state != BT_CAUSE_UNKNOWN)
        bt_site_infer(analysis->site, witnesses, analysis->evidence, analysis->whole_excess);
    if (analysis->site->path.count) {
        blame_code(analysis, BT_FINDING_INFERRED);
        double seen = 0;
        bt_array_for_each(wait, &analysis->evidence->waits.entries)
            seen += wait->id ? BT_MAX(bt_excess(wait->time), 0) : 0;
        if (finding->state == BT_CAUSE_BLOCKED)
            finding->kind = bt_kind_find(witnesses, &analysis->evidence->waits, seen, true);
        return;
    }
    finding->form = BT_FINDING_UNPLACED;
    /* Zones have exact edges, so they can place time that nothing else saw. */
    BT_AUTO_LEDGER zones = {0};
    bt_evidence_sum_zones(analysis->evidence, witnesses, analysis->instance->thread, &zones);
    struct bt_blame zone = bt_blame_find(witnesses, &zones, analysis->whole_excess);
    if (zone.path.function && !bt_function_is_named(witnesses->capture, zone.path.function, noun)) {
        finding->zone = zone.path.function;
        finding->held = zone.excess;
    }
}

/* An ordinary user gets no samples in the kernel: with perf, faults are running time without
 * samples, and the timer charges them to the code that touched the pages. */
static void find_faults(struct analysis *analysis)
{
    const struct bt_evidence *evidence = analysis->evidence;
    struct bt_range range = bt_instance_range(analysis->instance);
    double faults = bt_witnesses_extra_faults(
        analysis->witnesses, range,
        (struct bt_range){evidence->instances->items[0].start, range.from});
    double unsampled = analysis->excess;
    bt_array_for_each(entry, &evidence->samples.entries)
        unsampled -= bt_excess(entry->time);
    bool is_likely = evidence->is_estimated
                         ? faults * USUAL_FAULT > analysis->excess / 2
                         : unsampled > analysis->excess / 2 && faults * SLOW_FAULT > unsampled;
    if (is_likely) {
        analysis->finding->kind = BT_KIND_PAGE_FAULTS;
        analysis->finding->faults = faults;
    }
}

static void explain(struct analysis *analysis, const char *noun)
{
    struct bt_finding *finding = analysis->finding;
    if (finding->state == BT_CAUSE_PREEMPTED) {
        finding->form = BT_FINDING_CPU_TAKEN;
        finding->kind = BT_KIND_PREEMPTED;
        finding->taker = find_peer(analysis, &analysis->evidence->takers, 1.0 / 3);
        if (finding->taker)
            finding->held = bt_excess(bt_ledger_greatest(&analysis->evidence->takers)->time);
        else
            find_busiest(analysis);
    } else if (!find_seen(analysis)) {
        find_unseen(analysis, noun);
    }
    bool is_followed = finding->kind != BT_KIND_SLEEP && finding->kind != BT_KIND_PREEMPTED &&
                       finding->kind != BT_KIND_DISPLAY_SERVER;
    if (finding->state == BT_CAUSE_BLOCKED && is_followed)
        find_chain(analysis);
    if (finding->state == BT_CAUSE_CPU && !finding->kind)
        find_faults(analysis);
    for (enum bt_cause other = BT_CAUSE_CPU; other <= BT_CAUSE_BLOCKED; other++) {
        if (other != finding->state &&
            (double)analysis->hitch->excess[other] > analysis->excess / 4)
            find_site(analysis, other);
    }
    bt_graphics_judge(finding, analysis->hitch, analysis->witnesses, analysis->evidence);
}

static enum bt_cause choose_cause(const int64_t *excess, int64_t least_excess)
{
    enum bt_cause cause = BT_CAUSE_UNKNOWN;
    for (enum bt_cause other = BT_CAUSE_CPU; other < BT_CAUSE_END; other++) {
        if (excess[other] > excess[cause])
            cause = other;
    }
    if (cause != BT_CAUSE_PREEMPTED)
        return cause;
    /* What would have made a hitch on an idle machine too is the thing to fix. */
    enum bt_cause own = excess[BT_CAUSE_CPU] >= excess[BT_CAUSE_BLOCKED] ? BT_CAUSE_CPU : cause;
    bool is_enough =
        excess[own] >= least_excess && excess[own] > excess[cause] / PREEMPTION_PER_WORK;
    return is_enough ? own : cause;
}

void bt_verdict_give(struct bt_hitch *hitch, struct bt_finding *finding,
                     const struct bt_witnesses *witnesses, const struct bt_evidence *evidence,
                     const struct bt_verdict_query *query)
{
    *finding = (struct bt_finding){0};
    for (enum bt_cause cause = 0; cause < BT_CAUSE_END; cause++) {
        double excess = bt_excess(evidence->time[cause]);
        hitch->excess[cause] =
            excess > 0 ? (int64_t)BT_MIN(excess + 0.5, (double)hitch->duration) : 0;
    }
    const struct bt_instance *instance = &evidence->instances->items[evidence->hitch];
    if (bt_witnesses_saw(witnesses, BT_MARK_LOST_ZONES, instance)) {
        finding->form = BT_FINDING_RECORDS_LOST;
        return;
    }
    /* The thread's stack then shows only where the signal found it. */
    int64_t stopped = bt_witnesses_stopped(witnesses, instance);
    if (stopped && stopped + UNSEEN_STOP > (instance->duration - hitch->typical) / 2) {
        *finding = (struct bt_finding){BT_FINDING_STOPPED, BT_KIND_STOPPED, BT_CAUSE_BLOCKED,
                                       .held = (double)stopped};
        hitch->cause = BT_CAUSE_BLOCKED;
        return;
    }
    finding->state = hitch->cause = choose_cause(hitch->excess, query->least_excess);
    finding->is_estimated = evidence->is_estimated;
    finding->lacks_samples = bt_witnesses_saw(witnesses, BT_MARK_LOST_SAMPLES, instance) ||
                             bt_witnesses_saw(witnesses, BT_MARK_THROTTLED, instance);
    struct analysis analysis = {
        .hitch = hitch,
        .finding = finding,
        .witnesses = witnesses,
        .evidence = evidence,
        .instance = instance,
        .site = &finding->sites[finding->state],
        .excess = (double)hitch->excess[finding->state],
        .whole_excess = (double)(instance->duration - hitch->typical),
    };
    if (analysis.excess <= 0)
        finding->form = BT_FINDING_NOT_SLOWER;
    else
        explain(&analysis, query->noun);
}

void bt_finding_deinit(struct bt_finding *finding)
{
    for (enum bt_cause state = 0; state < BT_CAUSE_END; state++)
        bt_site_deinit(&finding->sites[state]);
}

/* A bare `poll` may as well be a wait for a server. It is taken for the loop's when ordinary frames
 * wait at the same place, and it is too long to have merely ended late. */
static bool is_idle(const struct bt_witnesses *witnesses, const struct bt_evidence *evidence,
                    const struct bt_stack_sighting *wait)
{
    enum bt_event_wait kind = bt_event_wait_of(witnesses, wait->stack);
    if (kind != BT_POSSIBLE_EVENT_WAIT)
        return kind == BT_EVENT_WAIT;
    uint64_t index = bt_map_get(&evidence->waits.by_id, wait->stack);
    struct bt_contrast usual = evidence->waits.entries.items[index - 1].time;
    return usual.usual > 0 && bt_excess(usual) >= LATEST_WAKING;
}

struct bt_range bt_verdict_busy_stretch(const struct bt_witnesses *witnesses,
                                        const struct bt_evidence *evidence)
{
    struct bt_range whole = bt_instance_range(&evidence->instances->items[evidence->hitch]);
    struct bt_range longest = {whole.from, whole.from};
    int64_t from = whole.from;
    bt_array_for_each(sighting, &evidence->sightings) {
        if (!sighting->is_wait || !is_idle(witnesses, evidence, sighting))
            continue;
        if (sighting->range.from - from > longest.to - longest.from)
            longest = (struct bt_range){from, sighting->range.from};
        from = sighting->range.to;
    }
    return whole.to - from > longest.to - longest.from ? (struct bt_range){from, whole.to}
                                                       : longest;
}
