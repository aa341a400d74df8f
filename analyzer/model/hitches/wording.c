#include "analyzer/model/hitches/wording.h"

#include "analyzer/model/hitches/verdict.h"
#include "common/base/paths.h"
#include "common/base/text.h"

#include <inttypes.h>

#define NEAR 0.1

static const char *const states[BT_CAUSE_END] = {"unaccounted for", "running", "blocked",
                                                 "preempted"};

struct sentence {
    const struct bt_hitch *hitch;
    const struct bt_finding *finding;
    const struct bt_capture *capture;
    bt_buffer text;
};

#define say(sentence, ...) bt_buffer_add_format(&(sentence)->text, __VA_ARGS__)

const char *bt_public_name(const char *name)
{
    static const char *const prefixes[] = {"backtrail_", "__GI_", "__libc_", "___", "__"};
    for (size_t i = 0; i < BT_COUNT_OF(prefixes); i++) {
        if (bt_text_starts_with(name, prefixes[i]) && !strstr(name, "::"))
            name += strlen(prefixes[i]);
    }
    return name;
}

/* An address in a library says no more to a reader than the library's name. */
static void say_function(struct sentence *sentence, uint32_t function, uint32_t own)
{
    const struct bt_capture *capture = sentence->capture;
    const char *binary = bt_path_name(bt_function_binary(capture, function));
    const struct bt_function *row = bt_function_row(capture, function);
    bool is_address = row->flags & BT_FUNCTION_UNNAMED &&
                      !(bt_binary_at(capture, row->binary)->flags & BT_BINARY_EXECUTABLE);
    const char *name = bt_function_name(capture, function);
    say(sentence, "%s",
        function == own         ? name
        : is_address && *binary ? binary
                                : bt_public_name(name));
}

/* A step gets a figure of its own, unless that is nearly the one before. */
static void say_route(struct sentence *sentence, const struct bt_site *site,
                      const struct bt_route *route, bool has_figures)
{
    double figure = route->steps[0].excess;
    for (size_t i = 0; i < route->count; i++) {
        const struct bt_route_step *step = &route->steps[i];
        say(sentence, "%s", !i ? "" : step->follows_gap ? " > ... > " : " > ");
        say_function(sentence, step->function,
                     step->shows_address ? step->function : site->blame.path.function);
        if (has_figures && step->excess < (1 - NEAR) * figure) {
            figure = step->excess;
            say(sentence, " (%s)", bt_show_duration(figure).text);
        }
    }
}

static void say_callers(struct sentence *sentence, const struct bt_site *site)
{
    if (site->callers.count)
        say(sentence, ", called from ");
    say_route(sentence, site, &site->callers, false);
}

static void say_time(struct sentence *sentence, enum bt_cause state, double time)
{
    say(sentence, "%s%s %s", sentence->finding->is_estimated ? "about " : "",
        bt_show_duration(time).text, states[state]);
}

static void say_share(struct sentence *sentence, const char *lead_in, const struct bt_site *site,
                      const struct bt_route *route)
{
    say(sentence, "%s%s in ", lead_in, bt_show_duration(route->steps[0].excess).text);
    say_route(sentence, site, route, true);
}

/* Every figure is that of the name beside it. */
static void say_site(struct sentence *sentence, enum bt_cause state)
{
    const struct bt_site *site = &sentence->finding->sites[state];
    double excess = (double)sentence->hitch->excess[state], held = site->trunk.steps[0].excess;
    bool holds_all = site->trunk.count && held >= (1 - NEAR) * excess;
    say_time(sentence, state, holds_all ? held : excess);
    if (holds_all) {
        say(sentence, " in ");
        say_route(sentence, site, &site->trunk, true);
    } else if (site->trunk.count) {
        say_share(sentence, ", of which ", site, &site->trunk);
    }
    if (site->branches[0].count && site->branches[1].count) {
        say_share(sentence, site->trunk.count && !holds_all ? ", with " : ", of which ", site,
                  &site->branches[0]);
        say_share(sentence, ", and ", site, &site->branches[1]);
    }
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
    const struct bt_site *site = &finding->sites[finding->state];
    double excess = (double)sentence->hitch->excess[finding->state];
    bool is_part = finding->held > 0 && finding->held < (1 - NEAR) * excess;
    if (finding->form != BT_FINDING_SEEN)
        say_time(sentence, finding->state, excess);
    if (is_part)
        say(sentence, ", of which %s", bt_show_duration(finding->held).text);
    switch (finding->form) {
    case BT_FINDING_CPU_TAKEN:
        if (!say_thread(sentence, " by ", finding->taker) && !finding->busiest)
            say(sentence, "; who took the CPU was not recorded");
        break;
    case BT_FINDING_PRESENT_CALL:
        say(sentence, " in the present call");
        if (finding->kind == BT_KIND_GPU)
            say(sentence, ", so look to the GPU, its driver or the compositor");
        else if (finding->kind == BT_KIND_PRESENT && !finding->graphics.is_software)
            say(sentence, ", so look to the display, the compositor or another program on the GPU");
        else if (finding->kind == BT_KIND_PRESENT)
            say(sentence, "; it renders without a GPU, so look to the software renderer or the "
                          "display server");
        break;
    case BT_FINDING_LONG_SLEEP:
    case BT_FINDING_LATE_SLEEP:
        say(sentence, " in its usual sleep, ");
        say_route(sentence, site, &site->trunk, false);
        if (finding->form == BT_FINDING_LATE_SLEEP)
            say(sentence, ", which was asked to be longer or ended late");
        else
            say_callers(sentence, site);
        break;
    case BT_FINDING_SEEN:
        say_site(sentence, finding->state);
        say_callers(sentence, site);
        if (finding->kind == BT_KIND_GPU)
            say(sentence, ", waiting for the GPU or the display");
        break;
    case BT_FINDING_INFERRED:
        say(sentence, "%s, probably in ",
            finding->state == BT_CAUSE_CPU ? ", mostly unsampled" : "");
        say_route(sentence, site, &site->trunk, false);
        say_callers(sentence, site);
        break;
    default:
        if (finding->zone)
            say(sentence, "%s within zone %s", is_part ? "" : ",",
                bt_function_name(sentence->capture, finding->zone));
        if (!finding->chain.kind)
            say(sentence, "%s", why_unplaced(finding));
    }
    if (finding->kind == BT_KIND_DISPLAY_SERVER)
        say(sentence, ", waiting for the display server to answer");
}

/* Where the threads that were waited for had no CPU, the code that waited is only the place. */
static void say_wait(struct sentence *sentence, const struct bt_finding *finding)
{
    const struct bt_site *site = &finding->sites[finding->state];
    double excess = (double)sentence->hitch->excess[finding->state];
    if ((double)finding->chain.waited < (1 - NEAR) * excess) {
        say_time(sentence, finding->state, excess);
        say(sentence, finding->chain.kind == BT_WAIT_DEADLOCK ? "; " : ", of which it ");
    }
    struct sentence place = {.capture = sentence->capture};
    if (finding->form == BT_FINDING_PRESENT_CALL) {
        bool holds_all = (double)finding->presenting >= (1 - NEAR) * (double)finding->chain.waited;
        say(&place, "%s in the present call%s", holds_all ? "" : ", partly", holds_all ? "" : ",");
    } else if (finding->form == BT_FINDING_SEEN && site->blame.path.function) {
        say(&place, " in ");
        say_function(&place, site->blame.path.function, site->blame.path.function);
    } else if (finding->zone) {
        say(&place, " within zone %s", bt_function_name(sentence->capture, finding->zone));
    }
    bt_chain_word(&finding->chain, sentence->capture, bt_buffer_text(&place.text), &sentence->text);
    bt_buffer_deinit(&place.text);
}

static void say_excess(struct sentence *sentence, const struct bt_finding *finding)
{
    if (finding->faults > 0)
        say(sentence, "probably page faults (the program had about %s), ",
            bt_show_count((uint64_t)fmin(finding->faults, 1e18)).text);
    else if (bt_hitch_kinds[finding->kind].is_said)
        say(sentence, "%s, ", bt_hitch_kinds[finding->kind].title);
    if (finding->chain.kind && !finding->blames_code) {
        say_wait(sentence, finding);
    } else {
        say_where(sentence, finding);
        /* The chain counts the whole wait, and not only its excess. */
        bool is_more = (double)finding->chain.waited >
                       (1 + NEAR) * (double)sentence->hitch->excess[finding->state];
        if (finding->chain.kind)
            say(sentence, "; %s",
                finding->chain.kind == BT_WAIT_DEADLOCK ? ""
                : is_more                               ? "in all it "
                                                        : "it ");
        bt_chain_word(&finding->chain, sentence->capture, NULL, &sentence->text);
    }
    say_thread(sentence, ", until woken by ", finding->waker);
    if (say_thread(sentence, "; the busiest other process was ", finding->busiest))
        say(sentence, ", with %s%% of a CPU", bt_show_fixed(finding->busiest_percent, 0).text);
    const int64_t *excesses = sentence->hitch->excess;
    for (enum bt_cause other = 0; other < BT_CAUSE_END; other++) {
        if (other != finding->state && excesses[other] > excesses[finding->state] / 4) {
            say(sentence, "; also ");
            say_site(sentence, other);
        }
    }
    bt_graphics_word_rest(finding, sentence->capture, &sentence->text);
}

static char *copy_name(const struct bt_capture *capture, uint32_t function)
{
    return function ? bt_copy_text(bt_function_plain_name(capture, function)) : NULL;
}

char *bt_copy_if_any(const char *text)
{
    return text && *text ? bt_copy_text(text) : NULL;
}

static void name_parts(struct bt_hitch *hitch, const struct bt_finding *finding,
                       const struct bt_capture *capture)
{
    struct bt_explanation *explanation = &hitch->explanation;
    const struct bt_site *site = &finding->sites[finding->state];
    explanation->kind = bt_copy_if_any(bt_hitch_kinds[finding->kind].name);
    explanation->file = bt_copy_if_any(bt_string_at(capture, finding->chain.file));
    bt_array_for_each(function, &site->path)
        bt_array_push(&explanation->path, copy_name(capture, *function));
    if (finding->chain.count)
        explanation->followed = bt_copy_bytes(&finding->chain, sizeof finding->chain);
    for (size_t i = 0; i < finding->chain.count; i++) {
        const struct bt_chain_link *link = &finding->chain.links[i];
        const struct bt_thread *thread = bt_thread_at(capture, link->thread);
        bt_array_push(&explanation->chain,
                      (struct bt_awaited_thread){thread->tid,
                                                 bt_copy_text(bt_string_at(capture, thread->name)),
                                                 bt_copy_if_any(bt_state_names[link->state]),
                                                 copy_name(capture, link->function), link->duration,
                                                 link->waking, link->is_inferred});
    }
    if (!finding->blames_code)
        return;
    hitch->function = site->blame.path.function;
    explanation->function = copy_name(capture, hitch->function);
    explanation->library_call = copy_name(capture, site->blame.path.library_call);
    explanation->subject =
        bt_copy_if_any(hitch->function ? explanation->function : explanation->library_call);
    explanation->is_inferred = finding->form == BT_FINDING_INFERRED;
    double excess = (double)hitch->excess[finding->state];
    explanation->function_time =
        (int64_t)(explanation->is_inferred ? excess : fmin(site->blame.excess + 0.5, excess));
}

void bt_hitch_explain(struct bt_hitch *hitch, const struct bt_finding *finding,
                      const struct bt_capture *capture, const char *noun)
{
    name_parts(hitch, finding, capture);
    bt_graphics_name_parts(finding, capture, hitch);
    hitch->explanation.title = bt_format("%s %" PRIu64 " %s %s (typical %s)", noun, hitch->number,
                                         hitch->flags & BT_SPAN_UNFINISHED ? "had not ended after"
                                         : hitch->flags                    ? "took at least"
                                         : hitch->has_inferred_edges       ? "took about"
                                                                           : "took",
                                         bt_show_duration((double)hitch->duration).text,
                                         bt_show_duration((double)hitch->typical).text);
    struct sentence sentence = {hitch, finding, .capture = capture};
    if (finding->form == BT_FINDING_RECORDS_LOST)
        say(&sentence, "the agent's records were lost there, so it may really be several");
    else if (finding->form == BT_FINDING_NOT_SLOWER)
        say(&sentence, "no slower than its neighbours");
    else if (finding->form == BT_FINDING_IDLE)
        say(&sentence, "its event loop had nothing to do");
    else if (finding->form == BT_FINDING_STOPPED)
        say(&sentence, "a signal or a debugger stopped the process for at least %s",
            bt_show_duration(finding->held).text);
    else if (finding->form == BT_FINDING_GPU_WORK)
        bt_graphics_word_work(finding, capture, &sentence.text);
    else
        say_excess(&sentence, finding);
    if (hitch->idle > hitch->typical && finding->form != BT_FINDING_IDLE)
        say(&sentence, "; for the other %s its event loop was mostly idle",
            bt_show_duration((double)hitch->idle).text);
    if (hitch->has_inferred_edges)
        say(&sentence, "; its edges are inferred, so it may be several requests");
    hitch->explanation.words = bt_buffer_take_text(&sentence.text);
}

const char *bt_awaited_cause(const struct bt_explanation *explanation)
{
    if (explanation->gpu_time && explanation->function)
        return explanation->function;
    if (!explanation->chain.count || bt_hitch_kind_named(explanation->kind)->is_one_cause ||
        bt_hitch_kind_named(explanation->kind) == &bt_hitch_kinds[BT_KIND_DEADLOCK])
        return "";
    const struct bt_awaited_thread *last = &bt_array_last(&explanation->chain);
    if (last->state && strcmp(last->state, bt_state_names[BT_STATE_PREEMPTED]) == 0)
        return "threads that had no CPU";
    return last->function ? last->function : "";
}

const char *bt_awaited_word(const char *kind)
{
    return bt_hitch_kind_named(kind) == &bt_hitch_kinds[BT_KIND_GPU] ? "in" : "behind";
}

char *bt_hitch_sentence(const struct bt_hitch *hitch)
{
    return bt_format("%s: %s%s", hitch->explanation.title, hitch->explanation.words,
                     hitch->explanation.quote ? hitch->explanation.quote : "");
}

void bt_explanation_deinit(struct bt_explanation *explanation)
{
    char *texts[] = {explanation->kind,     explanation->function, explanation->library_call,
                     explanation->file,     explanation->title,    explanation->words,
                     explanation->subject,  explanation->quote,    explanation->zone,
                     explanation->zone_text};
    for (size_t i = 0; i < BT_COUNT_OF(texts); i++)
        free(texts[i]);
    bt_texts_deinit(&explanation->path);
    bt_array_for_each(awaited, &explanation->chain) {
        free(awaited->thread);
        free(awaited->state);
        free(awaited->function);
    }
    bt_array_deinit(&explanation->chain);
    free(explanation->followed);
}
