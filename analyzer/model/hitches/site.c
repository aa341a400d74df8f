/* The way from where a stack leaves that of ordinary frames down to where the time went. */
#include "analyzer/model/hitches/own_code.h"
#include "analyzer/model/hitches/traces.h"

#define LEAST_SHARE 0.25 /* of the excess, for a thing to be named beside another */
#define NEARLY_ALL 0.9
#define LEAST_SHARE_OF_HEAD 0.7 /* of the blamed function's time, for a caller to lead the way */
#define LEAST_UNUSUAL_SHARE 0.1
#define SHORT_ROUTE 4 /* names, which are then all given */

/* One thing that holds a share of the excess. Places are indices in `line`. */
struct share {
    uint32_t own;
    uint32_t call;
    uint32_t hottest;
    uint32_t address; /* the hottest, if that is one below a timed function */
    bt_ids line;      /* the suspects from a root down to the hottest */
};

struct siting {
    struct bt_traces traces;
    const struct bt_site_query *query;
};

static const char *name_of(const struct bt_traces *traces, uint32_t suspect)
{
    return bt_function_plain_name(traces->witnesses->capture,
                                  bt_suspect_at(traces, suspect)->function);
}

static bool is_runtime(const struct bt_traces *traces, uint32_t index)
{
    const struct bt_suspect *suspect = bt_suspect_at(traces, index);
    return !suspect->is_own &&
           bt_function_is_runtime(traces->witnesses->capture, suspect->function);
}

/* Whether its name says what the program was doing. A plugin's does, wherever it is installed. */
static bool is_telling(const struct bt_traces *traces, uint32_t index)
{
    return bt_suspect_at(traces, index)->is_named && !is_runtime(traces, index) &&
           strcmp(name_of(traces, index), "main") != 0;
}

/* Whether the share's own function is `main` or an address that every frame passes through. */
static bool is_commonplace(const struct bt_traces *traces, const struct share *share)
{
    return bt_suspect_at(traces, share->own)->is_familiar && !is_telling(traces, share->own);
}

static bool is_well_seen(const struct siting *siting, const struct bt_suspect *suspect)
{
    return siting->query->is_wait || bt_excess(suspect->count) >= BT_LEAST_SAMPLES;
}

static size_t place_of(const bt_ids *line, uint32_t suspect, size_t from)
{
    while (from < line->count && line->items[from] != suspect)
        from++;
    return from;
}

/* What holds the most below `top`, if that is more than `top` has to itself. */
static uint32_t find_lead(struct siting *siting, uint32_t top)
{
    struct bt_traces *traces = &siting->traces;
    bt_traces_add_up(traces, top, 0);
    double most = BT_MAX(bt_suspect_at(traces, top)->self, LEAST_SHARE * siting->query->excess);
    uint32_t lead = 0;
    for (uint32_t i = 1; i < traces->suspects.count; i++) {
        if (i != top && bt_suspect_excess(traces, i) > most &&
            is_well_seen(siting, bt_suspect_at(traces, i)))
            most = bt_suspect_excess(traces, lead = i);
    }
    return lead;
}

/* Whether it is a name that shows the hitch's kind. */
static bool is_sign(const struct siting *siting, uint32_t index)
{
    const struct bt_suspect *suspect = bt_suspect_at(&siting->traces, index);
    return suspect->is_named &&
           bt_function_shows_kind(siting->traces.witnesses, suspect->function, siting->query->kind);
}

static uint32_t deepest_name(const struct siting *siting, double least)
{
    const struct bt_traces *traces = &siting->traces;
    uint32_t deepest = 0;
    for (uint32_t i = 1; i < traces->suspects.count; i++) {
        const struct bt_suspect *suspect = bt_suspect_at(traces, i);
        if (suspect->is_named && bt_excess(suspect->time) > least &&
            suspect->depth > bt_suspect_at(traces, deepest)->depth && is_well_seen(siting, suspect))
            deepest = i;
    }
    return deepest;
}

/* The deepest name that has most of the lead's time: below the lead, or else above it. */
static uint32_t find_hottest(struct siting *siting, const struct share *share)
{
    struct bt_traces *traces = &siting->traces;
    uint32_t top = share->call ? share->call : share->own, lead = find_lead(siting, top), sign = 0;
    for (uint32_t i = 1; siting->query->kind && i < traces->suspects.count; i++) {
        if (is_sign(siting, i) && bt_suspect_excess(traces, i) > bt_suspect_excess(traces, sign))
            sign = i;
    }
    if (bt_suspect_excess(traces, sign) > LEAST_SHARE * siting->query->excess)
        return sign;
    if (!lead)
        return top;
    double held = bt_suspect_excess(traces, lead);
    uint32_t above = deepest_name(siting, NEARLY_ALL * held);
    bt_traces_add_up(traces, lead, 0);
    uint32_t below = deepest_name(siting, held / 2);
    /* Usual work that only came by another way than usual is no excess. */
    bt_traces_add_up(traces, top, 0);
    return bt_suspect_excess(traces, below) > held / 2 ? below : above ? above : top;
}

/* Whoever times a function knows that the time is in it, and wants to know where. In a stripped
 * library that is an address, which can be timed or annotated in its turn. 0 for none. */
static uint32_t find_address_below(struct siting *siting, uint32_t top)
{
    struct bt_traces *traces = &siting->traces;
    bt_traces_add_up(traces, top, 0);
    double least = bt_suspect_excess(traces, top) / 2;
    uint32_t deepest = top;
    for (uint32_t i = 1; i < traces->suspects.count; i++) {
        const struct bt_suspect *suspect = bt_suspect_at(traces, i);
        if (!suspect->is_named && bt_excess(suspect->time) > least &&
            bt_function_row(traces->witnesses->capture, suspect->function)->binary &&
            suspect->depth > bt_suspect_at(traces, deepest)->depth && is_well_seen(siting, suspect))
            deepest = i;
    }
    return deepest != top &&
                   bt_witnesses_timed(traces->witnesses, bt_suspect_at(traces, top)->function,
                                      siting->query->hitch)
               ? deepest
               : 0;
}

static size_t find_frame(const struct bt_traces *traces, const struct bt_stack_trace *trace,
                         uint32_t suspect, size_t from)
{
    while (suspect && from < trace->end && traces->frames.items[from].suspect != suspect)
        from++;
    return from;
}

/* The heaviest way from a root through the share's own function and its call to its hottest. */
static void find_line(const struct bt_traces *traces, struct share *share)
{
    BT_ARRAY(struct bt_stack_trace) left = {0};
    bt_array_for_each(trace, &traces->traces) {
        size_t at = find_frame(traces, trace, share->own, trace->first);
        at = find_frame(traces, trace, share->hottest, find_frame(traces, trace, share->call, at));
        if (trace->entry->time.in_hitch > 0 && at < trace->end)
            bt_array_push(&left, (struct bt_stack_trace){trace->entry, trace->first, at + 1});
    }
    BT_AUTO_FREE double *weights = bt_allocate(traces->suspects.count, sizeof *weights);
    for (bool has_ended = !left.count; !has_ended;) {
        uint32_t heaviest = 0;
        bt_array_for_each(trace, &left) {
            uint32_t next = traces->frames.items[trace->first].suspect;
            weights[next] += BT_MAX(bt_excess(trace->entry->time), 1);
            heaviest = weights[next] > weights[heaviest] ? next : heaviest;
        }
        bt_array_push(&share->line, heaviest);
        size_t kept = 0;
        bt_array_for_each(trace, &left) {
            uint32_t next = traces->frames.items[trace->first++].suspect;
            weights[next] = 0;
            has_ended |= next == heaviest && trace->first == trace->end;
            if (next == heaviest)
                left.items[kept++] = *trace;
        }
        left.count = kept;
    }
    bt_array_deinit(&left);
}

/* Completes a share that has its own function or its library call. */
static void follow(struct siting *siting, struct share *share)
{
    share->hottest = find_hottest(siting, share);
    if (siting->query->hitch && siting->traces.witnesses->has_timed_calls)
        share->address = find_address_below(siting, share->hottest);
    share->hottest = share->address ? share->address : share->hottest;
    find_line(&siting->traces, share);
    if (!share->line.count) {
        share->hottest = share->call ? share->call : share->own;
        find_line(&siting->traces, share);
    }
    /* Neither a compiler's insides nor the runtime's mean anything to their users. */
    bt_ids *line = &share->line;
    for (size_t at = place_of(line, share->call ? share->call : share->own, 0); at < line->count;
         at++) {
        if (is_sign(siting, line->items[at])) {
            share->hottest = line->items[at];
            line->count = at + 1;
        }
    }
    while (line->count > 1 && share->hottest != share->call &&
           is_runtime(&siting->traces, share->hottest) &&
           is_runtime(&siting->traces, line->items[line->count - 2]))
        share->hottest = line->items[--line->count - 1];
    size_t named = line->count;
    while (named && !is_telling(&siting->traces, line->items[named - 1]))
        named--;
    if (named && share->hottest == share->own && is_commonplace(&siting->traces, share) &&
        !bt_suspect_at(&siting->traces, line->items[named - 1])->is_familiar) {
        share->hottest = line->items[named - 1];
        line->count = named;
    }
    bt_traces_add_up(&siting->traces, 0, 0);
}

/* Makes a share of what lies under `top`, which is of the program's own. */
static void narrow(struct bt_traces *traces, struct share *share, uint32_t top)
{
    bt_traces_add_up(traces, top, 0);
    double least = bt_suspect_excess(traces, top) / 2;
    share->own = bt_traces_deepest_own(traces, least);
    share->call = bt_traces_library_call(traces, share->own, least);
}

static bool find_first_share(struct siting *siting, struct share *share)
{
    struct bt_traces *traces = &siting->traces;
    double excess = siting->query->excess;
    double most = bt_traces_most_of(traces, excess);
    if (siting->query->is_partial) {
        most = LEAST_SHARE * excess;
        bt_array_for_each(suspect, &traces->suspects)
            most = BT_MAX(most, NEARLY_ALL * bt_excess(suspect->time));
    }
    share->own = bt_traces_deepest_own(traces, most);
    share->call = bt_traces_library_call(traces, share->own, siting->query->kind ? most / 2 : most);
    const struct bt_suspect *holder = bt_suspect_at(traces, share->own ? share->own : share->call);
    if (!holder->function || !is_well_seen(siting, holder))
        return false;
    /* The main loop holds everything, also where no one thing in it has half. */
    uint32_t lead = share->own && holder->is_familiar ? find_lead(siting, share->own) : 0;
    if (bt_suspect_at(traces, lead)->is_own && !bt_suspect_at(traces, lead)->is_familiar)
        narrow(traces, share, lead);
    follow(siting, share);
    return share->line.count;
}

/* Returns how much of its line the second share has in common with the first; 0 for no second. */
static size_t find_second_share(struct siting *siting, const struct share *first,
                                struct share *second)
{
    struct bt_traces *traces = &siting->traces;
    bt_traces_add_up(traces, 0, first->hottest);
    double most = LEAST_SHARE * siting->query->excess;
    uint32_t other = 0;
    for (uint32_t i = 1; i < traces->suspects.count; i++) {
        const struct bt_suspect *suspect = bt_suspect_at(traces, i);
        if (bt_excess(suspect->time) >= most && (suspect->is_named || suspect->is_own) &&
            is_well_seen(siting, suspect) && place_of(&first->line, i, 0) == first->line.count)
            most = bt_suspect_excess(traces, other = i);
    }
    if (bt_suspect_at(traces, other)->is_own)
        narrow(traces, second, other);
    else
        second->call = other;
    if (second->own || second->call)
        follow(siting, second);
    bt_traces_add_up(traces, 0, 0);

    size_t common = 0, shorter = BT_MIN(first->line.count, second->line.count);
    while (common < shorter && first->line.items[common] == second->line.items[common])
        common++;
    return common < shorter ? common : 0;
}

/* The first place from `from` on with a name that ordinary frames do not have, or with the share's
 * own function. Where it is all usual work: the last name that tells what that is. */
static size_t find_head(const struct bt_traces *traces, const struct share *share, size_t from)
{
    double least =
        from ? 0
             : LEAST_SHARE_OF_HEAD *
                   BT_MIN(bt_suspect_excess(traces, share->hottest),
                          bt_suspect_excess(traces, share->own ? share->own : share->call));
    size_t end = share->line.count, usual = end;
    for (size_t at = from; at < end; at++) {
        uint32_t index = share->line.items[at];
        if (index == share->own && !is_commonplace(traces, share))
            return at;
        if (!is_telling(traces, index) || bt_suspect_excess(traces, index) <= least)
            continue;
        if (!bt_suspect_at(traces, index)->is_familiar)
            return at;
        usual = at + 1 < end || usual == end ? at : usual;
    }
    size_t own = place_of(&share->line, share->own, from);
    size_t call = place_of(&share->line, share->call, from);
    return usual < end ? usual : BT_MIN(BT_MIN(own, call), end - 1);
}

static bool is_worth_naming(const struct bt_traces *traces, const struct share *share, size_t at)
{
    uint32_t index = share->line.items[at];
    return (bt_suspect_at(traces, index)->is_named &&
            (index == share->call || !is_runtime(traces, index))) ||
           index == share->hottest ||
           (index == share->own && !bt_suspect_at(traces, index)->is_familiar);
}

/* From `from` up to, and without, `to`. Besides its ends, a long route names the share's function
 * and call, and the last function before the time divides. */
static struct bt_route make_route(struct bt_traces *traces, const struct share *share, size_t from,
                                  size_t to)
{
    struct bt_route route = {0};
    const uint32_t *line = share->line.items;
    while (to > from && !is_worth_naming(traces, share, to - 1))
        to--;
    if (from >= to)
        return route;
    bt_traces_add_up(traces, line[from], 0);
    double whole = bt_suspect_excess(traces, line[from]);
    size_t fork = from, names = 0;
    bool has_divided = false;
    for (size_t at = from; at < to; at++) {
        const struct bt_suspect *suspect = bt_suspect_at(traces, line[at]);
        has_divided |= bt_excess(suspect->time) < NEARLY_ALL * whole;
        fork = !has_divided && is_telling(traces, line[at]) ? at : fork;
        names += is_worth_naming(traces, share, at);
    }
    for (size_t at = from, last = from; at < to; at++) {
        bool is_key =
            names <= SHORT_ROUTE || at == fork || line[at] == share->own || line[at] == share->call;
        bool has_room = route.count + 1 < BT_MOST_STEPS;
        bool is_repeat = place_of(&share->line, line[at], from) < at;
        if (at != from && at + 1 != to &&
            !(is_key && has_room && !is_repeat && is_worth_naming(traces, share, at)))
            continue;
        /* What the compiler put between a function and its library call is no gap to a reader. */
        bool is_gap = at > last + 1 && !(line[at] == share->call && line[last] == share->own &&
                                         bt_suspect_at(traces, line[at - 1])->is_named);
        route.steps[route.count++] =
            (struct bt_route_step){bt_suspect_at(traces, line[at])->function, is_gap,
                                   bt_suspect_excess(traces, line[at]), line[at] == share->address};
        last = at;
    }
    bt_traces_add_up(traces, 0, 0);
    return route;
}

/* The next of the program's own names above a place, other than `main`; else the place itself. */
static size_t find_caller(const struct bt_traces *traces, const struct share *share, size_t place)
{
    for (size_t at = place; at-- > 0;) {
        const struct bt_suspect *suspect = bt_suspect_at(traces, share->line.items[at]);
        if (suspect->is_own && suspect->is_named)
            return strcmp(name_of(traces, share->line.items[at]), "main") == 0 ? place : at;
    }
    return place;
}

static int compare_depths(const void *a, const void *b, void *traces)
{
    return BT_COMPARE(bt_suspect_at(traces, *(const uint32_t *)a)->depth,
                      bt_suspect_at(traces, *(const uint32_t *)b)->depth);
}

static void list_unusual(struct bt_traces *traces, double excess, struct bt_ledger *unusual)
{
    bt_ids order = {0};
    for (uint32_t i = 1; i < traces->suspects.count; i++) {
        const struct bt_suspect *suspect = bt_suspect_at(traces, i);
        if (!suspect->is_familiar && suspect->time.in_hitch >= LEAST_UNUSUAL_SHARE * excess &&
            (suspect->is_own || is_telling(traces, i)))
            bt_array_push(&order, i);
    }
    if (order.count)
        qsort_r(order.items, order.count, sizeof *order.items, compare_depths, traces);
    bt_array_for_each(index, &order) {
        const struct bt_suspect *suspect = bt_suspect_at(traces, *index);
        bt_ledger_at(unusual, suspect->function)->time.in_hitch = suspect->time.in_hitch;
    }
    bt_array_deinit(&order);
}

/* Whether one's figure would include the other's, as it begins at a function that both call. */
static bool overlap(const struct bt_traces *traces, const struct share *one,
                    const struct share *other, size_t common)
{
    uint32_t head = one->line.items[find_head(traces, one, common)];
    return place_of(&other->line, head, common) < other->line.count;
}

static void describe(struct bt_site *site, struct siting *siting, const struct share *first)
{
    struct bt_traces *traces = &siting->traces;
    list_unusual(traces, siting->query->excess, &site->unusual);
    size_t head = find_head(traces, first, 0), end = first->line.count;
    for (size_t at = head; at < end; at++) {
        if (at == head || is_worth_naming(traces, first, at))
            bt_array_push(&site->path, bt_suspect_at(traces, first->line.items[at])->function);
    }

    /* A name is to be blamed before `main` or a dispatcher without one. */
    size_t own_place = place_of(&first->line, first->own, 0);
    bool is_passed = is_commonplace(traces, first) && is_telling(traces, first->line.items[head]);
    site->blame = is_passed ? bt_traces_blame(traces, 0, first->line.items[head])
                            : bt_traces_blame(traces, first->own, first->call);

    struct share second = {0};
    size_t common = siting->query->kind || siting->query->is_guess
                        ? 0
                        : find_second_share(siting, first, &second);
    if (common && !overlap(traces, first, &second, common) &&
        !overlap(traces, &second, first, common)) {
        site->trunk = make_route(traces, first, head, common);
        site->branches[0] = make_route(traces, first, find_head(traces, first, common), end);
        site->branches[1] =
            make_route(traces, &second, find_head(traces, &second, common), second.line.count);
    } else {
        /* A wait is known by the function that waited. */
        bool has_own = !is_passed && own_place >= head && own_place < end;
        size_t top = siting->query->is_wait && has_own ? own_place : head;
        site->trunk = make_route(traces, first, top, end);
        size_t caller = find_caller(traces, first, top);
        if (top == own_place && caller < top)
            site->callers = make_route(traces, first, BT_MIN(head, caller), caller + 1);
    }
    bt_array_deinit(&second.line);
}

void bt_site_find(struct bt_site *site, const struct bt_witnesses *witnesses,
                  const struct bt_evidence *evidence, const struct bt_site_query *query)
{
    struct siting siting = {.query = query};
    bt_traces_init(&siting.traces, witnesses, query->stacks);
    if (query->stacks != &evidence->samples)
        bt_traces_add_familiar(&siting.traces, &evidence->samples);
    if (query->stacks != &evidence->waits)
        bt_traces_add_familiar(&siting.traces, &evidence->waits);
    struct share first = {0};
    if (find_first_share(&siting, &first))
        describe(site, &siting, &first);
    bt_array_deinit(&first.line);
    bt_traces_deinit(&siting.traces);
}

void bt_site_deinit(struct bt_site *site)
{
    bt_array_deinit(&site->path);
    bt_ledger_deinit(&site->unusual);
    *site = (struct bt_site){0};
}
