#include "analyzer/model/hitches/traces.h"

#include "common/base/text.h"

/* The agent's wrappers of the present calls have no names that a user knows. */
static bool is_named(const struct bt_capture *capture, uint32_t function)
{
    return !(bt_function_row(capture, function)->flags & BT_FUNCTION_UNNAMED) &&
           !(bt_text_starts_with(bt_function_plain_name(capture, function), "bt_") &&
             strstr(bt_function_binary(capture, function), "libbacktrail-"));
}

static uint32_t add_suspect(struct bt_traces *traces, uint32_t function)
{
    const struct bt_capture *capture = traces->witnesses->capture;
    if (bt_function_row(capture, function)->flags & BT_FUNCTION_PLACEHOLDER)
        return 0;
    uint32_t index = (uint32_t)traces->suspects.count;
    bt_array_push(&traces->suspects,
                  (struct bt_suspect){function, traces->witnesses->is_own[function],
                                      is_named(capture, function),
                                      .is_familiar = traces->witnesses->calm_samples[function] >=
                                                     BT_LEAST_SAMPLES});
    bt_map_put(&traces->by_function, function, index);
    return index;
}

/* Of an ordinary frame's stack, only the functions that the hitch has too can matter. */
static void add_trace(struct bt_traces *traces, const struct bt_ledger_entry *entry, bool is_new)
{
    const struct bt_capture *capture = traces->witnesses->capture;
    size_t first = traces->frames.count;
    for (uint32_t stack = entry->id; stack; stack = bt_stack_at(capture, stack)->parent) {
        const struct bt_location *location =
            bt_location_at(capture, bt_stack_at(capture, stack)->location);
        bool is_inlined = location->flags & BT_LOCATION_INLINED;
        if (is_inlined && traces->witnesses->folds_inlined)
            continue;
        uint32_t suspect = (uint32_t)bt_map_get(&traces->by_function, location->function);
        if (!suspect && is_new)
            suspect = add_suspect(traces, location->function);
        if (!suspect)
            continue;
        bt_suspect_at(traces, suspect)->is_familiar |= entry->is_familiar;
        if (traces->frames.count > first && bt_array_last(&traces->frames).suspect == suspect)
            bt_array_last(&traces->frames).is_inlined &= is_inlined;
        else
            bt_array_push(&traces->frames, (struct bt_trace_frame){suspect, is_inlined});
    }
    struct bt_trace_frame *frames = traces->frames.items;
    for (size_t low = first, high = traces->frames.count; low + 1 < high; low++, high--) {
        struct bt_trace_frame inner = frames[low];
        frames[low] = frames[high - 1];
        frames[high - 1] = inner;
    }
    if (traces->frames.count > first)
        bt_array_push(&traces->traces, (struct bt_stack_trace){entry, first, traces->frames.count});
}

void bt_traces_init(struct bt_traces *traces, const struct bt_witnesses *witnesses,
                    const struct bt_ledger *stacks)
{
    *traces = (struct bt_traces){.witnesses = witnesses};
    bt_array_push(&traces->suspects, (struct bt_suspect){0});
    for (int is_new = 1; is_new >= 0; is_new--) {
        bt_array_for_each(entry, &stacks->entries) {
            if ((entry->time.in_hitch > 0) == is_new)
                add_trace(traces, entry, is_new);
        }
    }
    bt_traces_add_up(traces, 0, 0);
    traces->whole =
        bt_copy_bytes(traces->suspects.items, traces->suspects.count * sizeof *traces->whole);
}

void bt_traces_deinit(struct bt_traces *traces)
{
    bt_array_deinit(&traces->suspects);
    bt_array_deinit(&traces->frames);
    bt_array_deinit(&traces->traces);
    bt_map_deinit(&traces->by_function);
    free(traces->whole);
}

void bt_traces_add_familiar(struct bt_traces *traces, const struct bt_ledger *stacks)
{
    size_t trace_count = traces->traces.count, frame_count = traces->frames.count;
    bt_array_for_each(entry, &stacks->entries) {
        if (entry->is_familiar)
            add_trace(traces, entry, false);
        traces->traces.count = trace_count;
        traces->frames.count = frame_count;
    }
}

void bt_traces_add_up(struct bt_traces *traces, uint32_t top, uint32_t bottom)
{
    if (!top && !bottom && traces->whole) {
        for (uint32_t i = 0; i < traces->suspects.count; i++) {
            traces->whole[i].is_familiar = bt_suspect_at(traces, i)->is_familiar;
            *bt_suspect_at(traces, i) = traces->whole[i];
        }
        return;
    }
    bt_array_for_each(suspect, &traces->suspects) {
        *suspect = (struct bt_suspect){suspect->function, suspect->is_own, suspect->is_named,
                                       .is_familiar = suspect->is_familiar};
    }
    const struct bt_trace_frame *frames = traces->frames.items;
    for (size_t i = 0; i < traces->traces.count; i++) {
        const struct bt_stack_trace *trace = &traces->traces.items[i];
        const struct bt_ledger_entry *entry = trace->entry;
        size_t at = trace->first;
        while (top && at < trace->end && frames[at].suspect != top)
            at++;
        for (; at < trace->end; at++) {
            struct bt_suspect *suspect = bt_suspect_at(traces, frames[at].suspect);
            if (suspect->last_trace != i + 1) { /* recursion counts once */
                suspect->last_trace = i + 1;
                bt_contrast_add(&suspect->time, entry->time);
                bt_contrast_add(&suspect->count, entry->count);
                suspect->depth += (double)(at - trace->first + 1) * entry->time.in_hitch;
            }
            if (at + 1 == trace->end)
                suspect->self += entry->time.in_hitch;
            if (frames[at].suspect == bottom)
                break;
        }
    }
    bt_array_for_each(suspect, &traces->suspects) {
        double time = suspect->time.in_hitch;
        suspect->depth = time > 0 ? suspect->depth / time : 0;
        suspect->self = time > 0 ? suspect->self / time * bt_excess(suspect->time) : 0;
    }
}

uint32_t bt_traces_deepest_own(const struct bt_traces *traces, double least)
{
    uint32_t any = 0, named = 0;
    for (uint32_t i = 1; i < traces->suspects.count; i++) {
        const struct bt_suspect *suspect = bt_suspect_at(traces, i);
        if (!suspect->is_own || bt_excess(suspect->time) <= least)
            continue;
        if (suspect->depth > bt_suspect_at(traces, any)->depth)
            any = i;
        const char *name = bt_function_plain_name(traces->witnesses->capture, suspect->function);
        if (suspect->is_named && strcmp(name, "main") != 0 &&
            suspect->depth > bt_suspect_at(traces, named)->depth)
            named = i;
    }
    bool says_little =
        bt_suspect_at(traces, named)->is_familiar && !bt_suspect_at(traces, any)->is_familiar;
    return named && !says_little ? named : any;
}

/* The first name below the trace's last own function, if no name but `own`'s lies between. Wrappers
 * that were inlined from a header are passed over where a real call follows. */
static uint32_t call_under(const struct bt_traces *traces, const struct bt_stack_trace *trace,
                           uint32_t own)
{
    uint32_t call = 0;
    int best = 0;
    bool is_below_own = true;
    for (size_t at = trace->end; at-- > trace->first;) {
        struct bt_trace_frame frame = traces->frames.items[at];
        const struct bt_suspect *suspect = bt_suspect_at(traces, frame.suspect);
        if (frame.suspect == own)
            return call;
        if (suspect->is_own && (suspect->is_named || !own))
            return 0;
        is_below_own &= !suspect->is_own;
        int rank = frame.is_inlined ? 1 : suspect->is_named ? 3 : 2;
        if (is_below_own && rank >= best) {
            best = rank;
            call = frame.suspect;
        }
    }
    return own ? 0 : call;
}

uint32_t bt_traces_library_call(const struct bt_traces *traces, uint32_t own, double least)
{
    BT_AUTO_LEDGER calls = {0};
    bt_array_for_each(trace, &traces->traces)
        bt_contrast_add(&bt_ledger_at(&calls, call_under(traces, trace, own))->time,
                        trace->entry->time);
    const struct bt_ledger_entry *call = bt_ledger_greatest(&calls);
    return call && bt_excess(call->time) > least ? call->id : 0;
}

double bt_traces_most_of(const struct bt_traces *traces, double excess)
{
    /* A function can hold more than the excess, when the frame's usual wait was skipped. */
    bt_array_for_each(suspect, &traces->suspects)
        excess = suspect->is_own ? BT_MAX(excess, bt_excess(suspect->time)) : excess;
    return excess / 2;
}

struct bt_blame bt_traces_blame(const struct bt_traces *traces, uint32_t own, uint32_t call)
{
    const struct bt_suspect *holder = bt_suspect_at(traces, own ? own : call);
    return (struct bt_blame){
        {bt_suspect_at(traces, own)->function, bt_suspect_at(traces, call)->function},
        bt_excess(holder->time),
        holder->count,
    };
}
