#include "analyzer/model/hitches/verdict.h"

#include "analyzer/model/hitches/blame.h"
#include "common/base/clock.h"
#include "common/base/text.h"

#include <inttypes.h>

#define LEAST_SAMPLES 3
#define BUSY_PERCENT 25
/* Extra work on a busy machine brings preemption with it, up to about this many times as much. */
#define PREEMPTION_PER_WORK 10
/* Two of the recorder's polls, which would have found a woken thread waiting for a CPU. */
#define LATEST_WAKING (40 * BT_MILLISECOND)

const char *const bt_cause_names[BT_CAUSE_END] = {"unknown", "cpu", "blocked", "preempted"};
static const char *const doings[BT_CAUSE_END] = {"unaccounted for", "running", "blocked",
                                                 "preempted"};

struct trial {
    struct bt_hitch *hitch;
    const struct bt_witnesses *witnesses;
    const struct bt_evidence *evidence;
    const struct bt_instance *instance;
    bt_buffer text;
};

#define say(trial, ...) bt_buffer_add_format(&(trial)->text, __VA_ARGS__)

static const char *name_of(const struct trial *trial, uint32_t function)
{
    return bt_function_name(trial->witnesses->capture, function);
}

/* glibc's debug information has `__GI___libc_read` for what a programmer calls `read`. */
static const char *public_name(const char *name)
{
    static const char *const prefixes[] = {"__GI_", "__libc_", "___", "__"};
    for (size_t i = 0; i < BT_COUNT_OF(prefixes); i++) {
        if (bt_text_starts_with(name, prefixes[i]) && !strstr(name, "::"))
            name += strlen(prefixes[i]);
    }
    return name;
}

static void say_place(struct trial *trial, struct bt_blame blame)
{
    if (blame.function)
        say(trial, "%s%s", name_of(trial, blame.function), blame.library_call ? " > " : "");
    if (blame.library_call)
        say(trial, "%s", public_name(name_of(trial, blame.library_call)));
}

static void convict(struct trial *trial, const char *lead_in, struct bt_blame blame)
{
    trial->hitch->function = blame.function;
    trial->hitch->library_call = blame.library_call;
    say(trial, "%s", lead_in);
    say_place(trial, blame);
    if (blame.caller && strcmp(name_of(trial, blame.caller), "main") != 0)
        say(trial, ", called from %s", name_of(trial, blame.caller));
}

static void say_thread(struct trial *trial, const char *lead_in, uint32_t id)
{
    const struct bt_capture *capture = trial->witnesses->capture;
    const struct bt_thread *thread = bt_thread_at(capture, id);
    const char *name = bt_string_at(capture, thread->name);
    if (thread->pid == bt_thread_at(capture, trial->hitch->thread)->pid)
        say(trial, "%sits own thread %s (tid %" PRId64 ")", lead_in, name, thread->tid);
    else
        say(trial, "%s%s (pid %" PRId64 ")", lead_in,
            thread->process ? bt_string_at(capture, thread->process) : name, thread->pid);
}

/* False when no other process was busy enough to matter. */
static bool say_busiest(struct trial *trial)
{
    double percent;
    uint32_t busiest = bt_witnesses_busiest(trial->witnesses, trial->instance, &percent);
    if (percent < BUSY_PERCENT)
        return false;
    trial->hitch->peer = busiest;
    say_thread(trial, "; the busiest other process was ", busiest);
    say(trial, ", with %s%% of a CPU", bt_show_fixed(percent, 0).text);
    return true;
}

static void explain_preemption(struct trial *trial, double excess)
{
    const struct bt_ledger_entry *taker = bt_ledger_greatest(&trial->evidence->takers);
    if (taker && bt_excess(taker->time) > excess / 3)
        say_thread(trial, " by ", trial->hitch->peer = taker->id);
    else if (!say_busiest(trial))
        say(trial, "; who took the CPU was not recorded");
}

/* A wait lasts until the thread runs again. So when the sleep that paces every frame overruns a
 * little, the program may have asked for that or found no CPU free, and its code is not blamed. */
static bool explain_usual_sleep(struct trial *trial, struct bt_blame blame, double excess)
{
    const struct bt_ledger_entry *wait = bt_ledger_greatest(&trial->evidence->waits);
    if (!wait || wait->count.usual == 0 || wait->count.in_hitch > 1 + wait->count.usual ||
        !strcasestr(name_of(trial, blame.library_call), "sleep"))
        return false;
    if (excess >= LATEST_WAKING) {
        convict(trial, " in its usual sleep, ", blame);
        return true;
    }
    say(trial, " in its usual sleep, ");
    say_place(trial, blame);
    say(trial, ", which was asked to be longer or ended late");
    if (say_busiest(trial))
        trial->hitch->cause = BT_CAUSE_PREEMPTED;
    return true;
}

/* A thread that waits is often waiting for another one's work. */
static void say_other_side(struct trial *trial, double excess)
{
    const struct bt_evidence *evidence = trial->evidence;
    const struct bt_ledger_entry *waker = bt_ledger_greatest(&evidence->wakers);
    if (waker && bt_excess(waker->time) > excess / 2)
        say_thread(trial, ", until woken by ", trial->hitch->peer = waker->id);

    double sampled;
    uint32_t sibling = bt_witnesses_busiest_sibling(trial->witnesses, trial->instance, &sampled);
    if (sampled <= excess / 4)
        return;
    struct bt_evidence other;
    bt_evidence_init(&other, trial->witnesses, sibling, evidence->instances, evidence->hitch);
    struct bt_blame blame = bt_blame_find(trial->witnesses, &other.samples, sampled);
    bt_evidence_deinit(&other);
    if (!blame.function || bt_excess(blame.count) < LEAST_SAMPLES)
        return;
    say_thread(trial, "; meanwhile ", sibling);
    say(trial, " was running in ");
    say_place(trial, blame);
}

/* Zones have exact edges, so they can place time that nothing else saw. */
static bool explain_by_zones(struct trial *trial, const char *noun, double excess)
{
    uint32_t zone = bt_blame_find(trial->witnesses, &trial->evidence->zones, excess).function;
    if (!zone || bt_function_is_named(trial->witnesses->capture, zone, noun))
        return false;
    say(trial, ", within zone %s", name_of(trial, zone));
    return true;
}

static void say_why_unplaced(struct trial *trial)
{
    const struct bt_witnesses *witnesses = trial->witnesses;
    if (bt_witnesses_saw(witnesses, BT_MARK_LOST_SAMPLES, trial->instance) ||
        bt_witnesses_saw(witnesses, BT_MARK_THROTTLED, trial->instance))
        say(trial, "; samples were lost there, so the evidence is too thin to say more");
    else if (trial->hitch->cause == BT_CAUSE_BLOCKED)
        say(trial, "; the waits have no stacks, so the evidence is too thin to say where "
                   "(--wait-stacks records them all, where perf is allowed)");
    else if (trial->hitch->cause == BT_CAUSE_CPU)
        say(trial,
            " in the kernel or between samples; the evidence is too thin to name a function");
    else
        say(trial, "; the thread's state was not recorded, so the evidence is too thin to say why");
}

/* A frame's own figure for this call can be under half of the excess, when the rest is preemption.
 */
static bool is_present_call(const struct trial *trial, uint32_t function)
{
    const char *name = name_of(trial, function);
    return strcmp(name, "glXSwapBuffers") == 0 || bt_text_starts_with(name, "eglSwapBuffers") ||
           strcmp(name, "vkQueuePresentKHR") == 0;
}

static void explain_own_time(struct trial *trial, const char *noun, double excess)
{
    const struct bt_evidence *evidence = trial->evidence;
    enum bt_cause cause = trial->hitch->cause;
    double whole_excess = (double)(trial->hitch->duration - trial->hitch->typical);
    struct bt_blame blame = {0};
    if (cause == BT_CAUSE_BLOCKED) {
        blame = bt_blame_find(trial->witnesses, &evidence->waits, excess);
    } else if (cause == BT_CAUSE_CPU) {
        blame = bt_blame_find(trial->witnesses, &evidence->samples, excess);
        if (bt_excess(blame.count) < LEAST_SAMPLES)
            blame = (struct bt_blame){0};
    }

    if (bt_excess(evidence->presenting) > BT_MAX(whole_excess, excess) / 2 ||
        is_present_call(trial, blame.library_call)) {
        say(trial, " in the present call, so look to the GPU, its driver or the compositor");
        return;
    }
    if (cause == BT_CAUSE_BLOCKED && explain_usual_sleep(trial, blame, excess))
        return;
    if (blame.function || blame.library_call) {
        convict(trial, " in ", blame);
        if (cause == BT_CAUSE_BLOCKED && !strcasestr(name_of(trial, blame.library_call), "sleep"))
            say_other_side(trial, excess);
        return;
    }
    if (cause != BT_CAUSE_UNKNOWN)
        blame = bt_blame_infer(trial->witnesses, evidence, whole_excess);
    if (blame.function)
        convict(trial,
                cause == BT_CAUSE_CPU ? ", mostly unsampled, probably in " : ", probably in ",
                blame);
    else if (!explain_by_zones(trial, noun, whole_excess) || cause == BT_CAUSE_UNKNOWN)
        say_why_unplaced(trial);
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

static void explain(struct trial *trial, const char *noun, int64_t least_excess)
{
    struct bt_hitch *hitch = trial->hitch;
    if (bt_witnesses_saw(trial->witnesses, BT_MARK_LOST_ZONES, trial->instance)) {
        say(trial, "the agent's records were lost there, so it may really be several");
        return;
    }
    enum bt_cause cause = hitch->cause = choose_cause(hitch->excess, least_excess);
    double excess = (double)hitch->excess[cause];
    if (excess <= 0) {
        say(trial, "no slower than its neighbours");
        return;
    }
    say(trial, "%s%s %s", trial->evidence->is_estimated ? "about " : "",
        bt_show_duration(excess).text, doings[cause]);
    if (cause == BT_CAUSE_PREEMPTED)
        explain_preemption(trial, excess);
    else
        explain_own_time(trial, noun, excess);
    for (enum bt_cause other = 0; other < BT_CAUSE_END; other++) {
        if (other != cause && (double)hitch->excess[other] > excess / 4)
            say(trial, "; also %s %s", bt_show_duration((double)hitch->excess[other]).text,
                doings[other]);
    }
}

void bt_verdict_give(struct bt_hitch *hitch, const struct bt_witnesses *witnesses,
                     const struct bt_evidence *evidence, const char *noun, int64_t least_excess)
{
    for (enum bt_cause cause = 0; cause < BT_CAUSE_END; cause++) {
        double excess = bt_excess(evidence->time[cause]);
        hitch->excess[cause] =
            excess > 0 ? (int64_t)BT_MIN(excess + 0.5, (double)hitch->duration) : 0;
    }
    struct trial trial = {hitch, witnesses, evidence,
                          .instance = &evidence->instances->items[evidence->hitch]};
    say(&trial, "%s %" PRIu64 " %s %s (typical %s): ", noun, hitch->number,
        hitch->flags & BT_SPAN_UNFINISHED ? "had not ended after"
        : hitch->flags                    ? "took at least"
                                          : "took",
        bt_show_duration((double)hitch->duration).text,
        bt_show_duration((double)hitch->typical).text);
    size_t opening = trial.text.count;
    explain(&trial, noun, least_excess);
    hitch->sentence = bt_buffer_take_text(&trial.text);
    hitch->explanation = hitch->sentence + opening;
}
