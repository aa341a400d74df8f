#include "analyzer/model/hitches/wording.h"

#include "common/base/text.h"

#include <inttypes.h>

static const char *const states[BT_CAUSE_END] = {"unaccounted for", "running", "blocked",
                                                 "preempted"};

struct sentence {
    const struct bt_hitch *hitch;
    const struct bt_capture *capture;
    bt_buffer text;
};

#define say(sentence, ...) bt_buffer_add_format(&(sentence)->text, __VA_ARGS__)

const char *bt_public_name(const char *name)
{
    static const char *const prefixes[] = {"__GI_", "__libc_", "___", "__"};
    for (size_t i = 0; i < BT_COUNT_OF(prefixes); i++) {
        if (bt_text_starts_with(name, prefixes[i]) && !strstr(name, "::"))
            name += strlen(prefixes[i]);
    }
    return name;
}

static void say_place(struct sentence *sentence, const char *lead_in, struct bt_code_path path)
{
    say(sentence, "%s", lead_in);
    if (path.function)
        say(sentence, "%s%s", bt_function_name(sentence->capture, path.function),
            path.library_call ? " > " : "");
    if (path.library_call)
        say(sentence, "%s", bt_public_name(bt_function_name(sentence->capture, path.library_call)));
}

static void say_path(struct sentence *sentence, const char *lead_in, struct bt_code_path path)
{
    const char *caller = bt_function_name(sentence->capture, path.caller);
    say_place(sentence, lead_in, path);
    if (path.caller && strcmp(caller, "main") != 0)
        say(sentence, ", called from %s", caller);
}

/* False, with nothing said, for no thread. */
static bool say_thread(struct sentence *sentence, const char *lead_in, uint32_t id)
{
    const struct bt_capture *capture = sentence->capture;
    const struct bt_thread *thread = bt_thread_at(capture, id);
    const char *name = bt_string_at(capture, thread->name);
    if (!id)
        return false;
    if (thread->pid == bt_thread_at(capture, sentence->hitch->thread)->pid)
        say(sentence, "%sits own thread %s (tid %" PRId64 ")", lead_in, name, thread->tid);
    else
        say(sentence, "%s%s (pid %" PRId64 ")", lead_in,
            thread->process ? bt_string_at(capture, thread->process) : name, thread->pid);
    return true;
}

static const char *why_unplaced(const struct bt_finding *finding)
{
    if (finding->zone && finding->state != BT_CAUSE_UNKNOWN)
        return "";
    if (finding->lacks_samples)
        return "; samples were lost there, so the evidence is too thin to say more";
    if (finding->state == BT_CAUSE_BLOCKED)
        return "; the waits have no stacks, so the evidence is too thin to say where "
               "(--wait-stacks records them all, where perf is allowed)";
    if (finding->state == BT_CAUSE_CPU)
        return " in the kernel or between samples; the evidence is too thin to name a function";
    return "; the thread's state was not recorded, so the evidence is too thin to say why";
}

static void say_where(struct sentence *sentence, const struct bt_finding *finding)
{
    switch (finding->kind) {
    case BT_FINDING_CPU_TAKEN:
        if (!say_thread(sentence, " by ", finding->taker) && !finding->busiest)
            say(sentence, "; who took the CPU was not recorded");
        break;
    case BT_FINDING_PRESENT_CALL:
        say(sentence, " in the present call, so look to the GPU, its driver or the compositor");
        break;
    case BT_FINDING_LONG_SLEEP:
        say_path(sentence, " in its usual sleep, ", finding->path);
        break;
    case BT_FINDING_LATE_SLEEP:
        say_place(sentence, " in its usual sleep, ", finding->path);
        say(sentence, ", which was asked to be longer or ended late");
        break;
    case BT_FINDING_SEEN:
        say_path(sentence, " in ", finding->path);
        break;
    case BT_FINDING_INFERRED:
        say_path(sentence,
                 finding->state == BT_CAUSE_CPU ? ", mostly unsampled, probably in "
                                                : ", probably in ",
                 finding->path);
        break;
    default:
        if (finding->zone)
            say(sentence, ", within zone %s", bt_function_name(sentence->capture, finding->zone));
        say(sentence, "%s", why_unplaced(finding));
    }
}

static void say_excess(struct sentence *sentence, const struct bt_finding *finding)
{
    const int64_t *excesses = sentence->hitch->excess;
    double excess = (double)excesses[finding->state];
    say(sentence, "%s%s %s", finding->is_estimated ? "about " : "", bt_show_duration(excess).text,
        states[finding->state]);
    say_where(sentence, finding);
    say_thread(sentence, ", until woken by ", finding->waker);
    if (say_thread(sentence, "; meanwhile ", finding->sibling))
        say_place(sentence, " was running in ", finding->sibling_path);
    if (say_thread(sentence, "; the busiest other process was ", finding->busiest))
        say(sentence, ", with %s%% of a CPU", bt_show_fixed(finding->busiest_percent, 0).text);
    for (enum bt_cause other = 0; other < BT_CAUSE_END; other++) {
        if (other != finding->state && (double)excesses[other] > excess / 4)
            say(sentence, "; also %s %s", bt_show_duration((double)excesses[other]).text,
                states[other]);
    }
}

void bt_hitch_word(struct bt_hitch *hitch, const struct bt_capture *capture, const char *noun)
{
    struct sentence sentence = {hitch, .capture = capture};
    say(&sentence, "%s %" PRIu64 " %s %s (typical %s): ", noun, hitch->number,
        hitch->flags & BT_SPAN_UNFINISHED ? "had not ended after"
        : hitch->flags                    ? "took at least"
                                          : "took",
        bt_show_duration((double)hitch->duration).text,
        bt_show_duration((double)hitch->typical).text);
    size_t opening = sentence.text.count;
    if (hitch->finding.kind == BT_FINDING_RECORDS_LOST)
        say(&sentence, "the agent's records were lost there, so it may really be several");
    else if (hitch->finding.kind == BT_FINDING_NOT_SLOWER)
        say(&sentence, "no slower than its neighbours");
    else
        say_excess(&sentence, &hitch->finding);
    hitch->sentence = bt_buffer_take_text(&sentence.text);
    hitch->explanation = hitch->sentence + opening;
}
