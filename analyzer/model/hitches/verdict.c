#include "analyzer/model/hitches/verdict.h"

#include "analyzer/model/hitches/blame.h"
#include "common/base/clock.h"
#include "common/base/text.h"

#define LEAST_SAMPLES 3
#define BUSY_PERCENT 25
/* Extra work on a busy machine brings preemption with it, up to about this many times as much. */
#define PREEMPTION_PER_WORK 10
/* Two of the recorder's polls, which would have found a woken thread waiting for a CPU. */
#define LATEST_WAKING (40 * BT_MILLISECOND)

const char *const bt_cause_names[BT_CAUSE_END] = {"unknown", "cpu", "blocked", "preempted"};

struct analysis {
    struct bt_hitch *hitch;
    struct bt_finding *finding;
    const struct bt_witnesses *witnesses;
    const struct bt_evidence *evidence;
    const struct bt_instance *instance;
    double excess; /* in the finding's state */
};

static const char *name_of(const struct analysis *analysis, uint32_t function)
{
    return bt_function_name(analysis->witnesses->capture, function);
}

static void blame_code(struct analysis *analysis, enum bt_finding_kind kind,
                       struct bt_code_path path)
{
    analysis->finding->kind = kind;
    analysis->finding->path = path;
    analysis->hitch->function = path.function;
    analysis->hitch->library_call = path.library_call;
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

static bool is_sleep(const struct analysis *analysis, struct bt_code_path path)
{
    return strcasestr(name_of(analysis, path.library_call), "sleep");
}

/* A wait lasts until the thread runs again. So when the sleep that paces every frame overruns a
 * little, the program may have asked for that or found no CPU free, and its code is not blamed. */
static bool find_usual_sleep(struct analysis *analysis, struct bt_code_path path)
{
    const struct bt_ledger_entry *wait = bt_ledger_greatest(&analysis->evidence->waits);
    if (!wait || wait->count.usual == 0 || wait->count.in_hitch > 1 + wait->count.usual ||
        !is_sleep(analysis, path))
        return false;
    if (analysis->excess >= LATEST_WAKING) {
        blame_code(analysis, BT_FINDING_LONG_SLEEP, path);
        return true;
    }
    analysis->finding->kind = BT_FINDING_LATE_SLEEP;
    analysis->finding->path = path;
    if (find_busiest(analysis))
        analysis->hitch->cause = BT_CAUSE_PREEMPTED;
    return true;
}

/* A thread that waits is often waiting for another one's work. */
static void find_other_side(struct analysis *analysis)
{
    const struct bt_evidence *evidence = analysis->evidence;
    analysis->finding->waker = find_peer(analysis, &evidence->wakers, 1.0 / 2);

    double sampled;
    uint32_t sibling =
        bt_witnesses_busiest_sibling(analysis->witnesses, analysis->instance, &sampled);
    if (sampled <= analysis->excess / 4)
        return;
    struct bt_evidence other;
    bt_evidence_init(&other, analysis->witnesses, sibling, evidence->instances, evidence->hitch);
    struct bt_blame blame = bt_blame_find(analysis->witnesses, &other.samples, sampled);
    bt_evidence_deinit(&other);
    if (!blame.path.function || bt_excess(blame.count) < LEAST_SAMPLES)
        return;
    analysis->finding->sibling = sibling;
    analysis->finding->sibling_path = blame.path;
}

/* A frame's own figure for this call can be under half of the excess, when the rest is preemption.
 */
static bool is_present_call(const struct analysis *analysis, uint32_t function)
{
    const char *name = name_of(analysis, function);
    return strcmp(name, "glXSwapBuffers") == 0 || bt_text_starts_with(name, "eglSwapBuffers") ||
           strcmp(name, "vkQueuePresentKHR") == 0;
}

/* False when no stack or present call holds the excess. */
static bool find_seen(struct analysis *analysis, double whole_excess)
{
    const struct bt_evidence *evidence = analysis->evidence;
    enum bt_cause state = analysis->finding->state;
    struct bt_blame blame = {0};
    if (state == BT_CAUSE_BLOCKED) {
        blame = bt_blame_find(analysis->witnesses, &evidence->waits, analysis->excess);
    } else if (state == BT_CAUSE_CPU) {
        blame = bt_blame_find(analysis->witnesses, &evidence->samples, analysis->excess);
        if (bt_excess(blame.count) < LEAST_SAMPLES)
            blame = (struct bt_blame){0};
    }

    if (bt_excess(evidence->presenting) > BT_MAX(whole_excess, analysis->excess) / 2 ||
        is_present_call(analysis, blame.path.library_call)) {
        analysis->finding->kind = BT_FINDING_PRESENT_CALL;
        return true;
    }
    if (state == BT_CAUSE_BLOCKED && find_usual_sleep(analysis, blame.path))
        return true;
    if (!blame.path.function && !blame.path.library_call)
        return false;
    blame_code(analysis, BT_FINDING_SEEN, blame.path);
    if (state == BT_CAUSE_BLOCKED && !is_sleep(analysis, blame.path))
        find_other_side(analysis);
    return true;
}

static void find_unseen(struct analysis *analysis, const char *noun, double whole_excess)
{
    const struct bt_witnesses *witnesses = analysis->witnesses;
    struct bt_finding *finding = analysis->finding;
    struct bt_blame blame = {0};
    if (finding->state != BT_CAUSE_UNKNOWN)
        blame = bt_blame_infer(witnesses, analysis->evidence, whole_excess);
    if (blame.path.function) {
        blame_code(analysis, BT_FINDING_INFERRED, blame.path);
        return;
    }
    finding->kind = BT_FINDING_UNPLACED;
    /* Zones have exact edges, so they can place time that nothing else saw. */
    uint32_t zone =
        bt_blame_find(witnesses, &analysis->evidence->zones, whole_excess).path.function;
    finding->zone = bt_function_is_named(witnesses->capture, zone, noun) ? 0 : zone;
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

void bt_verdict_give(struct bt_hitch *hitch, const struct bt_witnesses *witnesses,
                     const struct bt_evidence *evidence, const char *noun, int64_t least_excess)
{
    for (enum bt_cause cause = 0; cause < BT_CAUSE_END; cause++) {
        double excess = bt_excess(evidence->time[cause]);
        hitch->excess[cause] =
            excess > 0 ? (int64_t)BT_MIN(excess + 0.5, (double)hitch->duration) : 0;
    }
    const struct bt_instance *instance = &evidence->instances->items[evidence->hitch];
    struct bt_finding *finding = &hitch->finding;
    if (bt_witnesses_saw(witnesses, BT_MARK_LOST_ZONES, instance)) {
        finding->kind = BT_FINDING_RECORDS_LOST;
        return;
    }
    finding->state = hitch->cause = choose_cause(hitch->excess, least_excess);
    finding->is_estimated = evidence->is_estimated;
    finding->lacks_samples = bt_witnesses_saw(witnesses, BT_MARK_LOST_SAMPLES, instance) ||
                             bt_witnesses_saw(witnesses, BT_MARK_THROTTLED, instance);
    struct analysis analysis = {hitch,    finding,  witnesses,
                                evidence, instance, (double)hitch->excess[finding->state]};
    double whole_excess = (double)(hitch->duration - hitch->typical);
    if (analysis.excess <= 0) {
        finding->kind = BT_FINDING_NOT_SLOWER;
    } else if (finding->state == BT_CAUSE_PREEMPTED) {
        finding->kind = BT_FINDING_CPU_TAKEN;
        finding->taker = find_peer(&analysis, &evidence->takers, 1.0 / 3);
        if (!finding->taker)
            find_busiest(&analysis);
    } else if (!find_seen(&analysis, whole_excess)) {
        find_unseen(&analysis, noun, whole_excess);
    }
}
