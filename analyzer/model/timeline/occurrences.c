#include "analyzer/model/timeline/occurrences.h"

#include "analyzer/model/timeline/flame_chart.h"
#include "common/base/paths.h"
#include "common/capture/scan.h"

struct occurrence_search {
    const struct bt_lanes *lanes;
    const struct bt_shown_stack *stacks;
    const char *text;
    struct bt_occurrences *occurrences;
    uint32_t *outermost;   /* by stack: the one that ends in its outermost match; or 0 */
    struct bt_range range; /* narrows once there are too many */
};

static int compare_occurrences(const void *a, const void *b)
{
    const struct bt_occurrence *x = a, *y = b;
    if (x->range.from != y->range.from)
        return BT_COMPARE(x->range.from, y->range.from);
    return x->lane != y->lane ? BT_COMPARE(x->lane, y->lane) : BT_COMPARE(x->level, y->level);
}

static void keep_the_first(struct occurrence_search *search)
{
    struct bt_occurrences *occurrences = search->occurrences;
    bt_array_sort(&occurrences->found, compare_occurrences);
    if (occurrences->found.count > BT_MOST_OCCURRENCES) {
        occurrences->found.count = BT_MOST_OCCURRENCES;
        occurrences->has_more = true;
        search->range.to = bt_array_last(&occurrences->found).range.from;
    }
}

static void add(struct occurrence_search *search, struct bt_occurrence occurrence)
{
    bt_array_push(&search->occurrences->found, occurrence);
    if (search->occurrences->found.count == 2 * (size_t)BT_MOST_OCCURRENCES)
        keep_the_first(search);
}

static bool leaf_matches(const struct occurrence_search *search, uint32_t stack)
{
    const struct bt_capture *capture = search->lanes->capture;
    uint32_t location = bt_stack_at(capture, stack)->location;
    return search->occurrences->matches[bt_location_at(capture, location)->function];
}

/* For zones and marks. */
static void search_events(struct occurrence_search *search, uint32_t lane, uint32_t level,
                          uint32_t track)
{
    const struct bt_capture *capture = search->lanes->capture;
    bool has_texts = bt_track_kind(capture, track)->reference == BT_TABLE_STRINGS;
    BT_AUTO_SCAN scan = bt_scan_track(capture, track, search->range);
    for (const struct bt_event *event;
         (event = bt_scan_next(&scan)) && event->time < search->range.to;) {
        if (has_texts ? strcasestr(bt_string_at(capture, event->text), search->text) != NULL
                      : leaf_matches(search, event->stack))
            add(search, (struct bt_occurrence){{event->time, bt_event_end(event)}, lane, level, 0});
    }
}

/* The next event that says what was on the stack, or that the thread did not run. */
static const struct bt_event *next_telling(struct bt_scan *scan, bool is_state)
{
    const struct bt_event *event = NULL;
    while (scan->track && (event = bt_scan_next(scan)) && !event->stack &&
           !(is_state && ((event->state & BT_STATE_MASK) == BT_STATE_PREEMPTED ||
                          (event->state & BT_STATE_MASK) == BT_STATE_BLOCKED)))
        continue;
    return event;
}

static struct bt_scan scan_if_any(const struct occurrence_search *search, uint32_t track)
{
    return track ? bt_scan_track(search->lanes->capture, track, search->range)
                 : (struct bt_scan){0};
}

struct open_run {
    struct bt_occurrence found; /* its stack is 0 while there is none */
    int64_t preempted;          /* since its last sample or wait */
    int64_t waited;             /* since then, without a stack */
};

static void continue_run(struct occurrence_search *search, struct open_run *run,
                         const struct bt_event *event, int64_t reach)
{
    struct bt_occurrence *found = &run->found;
    if (!event->stack) {
        bool is_blocked = (event->state & BT_STATE_MASK) == BT_STATE_BLOCKED;
        *(is_blocked ? &run->waited : &run->preempted) += event->duration;
        return;
    }
    uint32_t match = search->outermost[event->stack];
    int64_t interval = search->lanes->sampling_interval;
    if (found->stack &&
        (!match || run->waited / BT_LONGEST_BRIDGED_WAIT > interval ||
         event->time - found->range.to - run->preempted - run->waited > 2 * interval)) {
        add(search, *found);
        found->stack = 0;
    }
    if (!found->stack) {
        found->range.from = event->time - reach;
        found->stack = match;
    }
    found->range.to = bt_event_end(event) + reach;
    run->preempted = run->waited = 0;
}

static void search_stacks(struct occurrence_search *search, uint32_t index,
                          const struct bt_lane *lane)
{
    BT_AUTO_SCAN samples = scan_if_any(search, lane->samples);
    BT_AUTO_SCAN states = scan_if_any(search, lane->track);
    const struct bt_event *sample = next_telling(&samples, false);
    const struct bt_event *state = next_telling(&states, true);
    struct open_run run = {.found.lane = index};
    while (sample || state) {
        if (sample && (!state || sample->time < state->time)) {
            continue_run(search, &run, sample, search->lanes->sampling_interval / 2);
            sample = next_telling(&samples, false);
        } else {
            continue_run(search, &run, state, 0);
            state = next_telling(&states, true);
        }
    }
    if (run.found.stack)
        add(search, run.found);
}

/* Whether any function matches. */
static bool match_names(struct occurrence_search *search)
{
    const struct bt_capture *capture = search->lanes->capture;
    bool any = false;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_FUNCTIONS); id++) {
        const char *name = bt_string_at(capture, bt_function_at(capture, id)->name);
        search->occurrences->matches[id] = strcasestr(name, search->text) != NULL;
        any |= search->occurrences->matches[id];
    }
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_BINARIES); id++) {
        const char *path = bt_string_at(capture, bt_binary_at(capture, id)->path);
        search->occurrences->binary_matches[id] =
            strcasestr(bt_path_name(path), search->text) != NULL;
    }
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_STACKS); id++) {
        const struct bt_shown_stack *frame = &search->stacks[id];
        search->outermost[id] = search->outermost[frame->parent];
        if (!search->outermost[id] && bt_occurrences_match(search->occurrences, frame->function))
            search->outermost[id] = id;
        any |= search->outermost[id] != 0;
    }
    return any;
}

bool bt_find_occurrences(const struct bt_lanes *lanes, const struct bt_shown_stack *stacks,
                         const char *text, const struct bt_progress *progress,
                         struct bt_occurrences *occurrences, struct bt_error *error)
{
    const struct bt_capture *capture = lanes->capture;
    occurrences->matches = bt_allocate(bt_row_count(capture, BT_TABLE_FUNCTIONS), sizeof(bool));
    occurrences->binary_matches =
        bt_allocate(bt_row_count(capture, BT_TABLE_BINARIES), sizeof(bool));
    BT_AUTO_FREE uint32_t *outermost =
        bt_allocate(bt_row_count(capture, BT_TABLE_STACKS), sizeof *outermost);
    struct occurrence_search search = {lanes, stacks, text, occurrences, outermost, BT_ALL_TIME};
    bool any_function = match_names(&search);
    for (uint32_t index = 0; index < lanes->lanes.count; index++) {
        const struct bt_lane *lane = &lanes->lanes.items[index];
        for (uint32_t level = 0; level < BT_MAX(lane->zone_tracks.count, 1); level++) {
            if (!bt_progress_report(progress, index, lanes->lanes.count, error))
                return false;
            if (lane->kind == BT_LANE_MARKS)
                search_events(&search, index, 0, lane->track);
            else if (lane->kind == BT_LANE_ZONES && any_function)
                search_events(&search, index, level, lane->zone_tracks.items[level]);
            else if (lane->kind == BT_LANE_STACKS && any_function)
                search_stacks(&search, index, lane);
        }
    }
    keep_the_first(&search);
    return true;
}

void bt_occurrences_deinit(struct bt_occurrences *occurrences)
{
    bt_array_deinit(&occurrences->found);
    free(occurrences->matches);
    free(occurrences->binary_matches);
    *occurrences = (struct bt_occurrences){0};
}
