#include "analyzer/model/timeline/occurrences.h"

#include "common/capture/scan.h"

struct occurrence_search {
    const struct bt_lanes *lanes;
    const char *text;
    struct bt_occurrences *occurrences;
    uint32_t *match_levels; /* by stack: the level, from 1, of its outermost match; or 0 */
    struct bt_range range;  /* narrows once there are too many */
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
            add(search, (struct bt_occurrence){{event->time, bt_event_end(event)}, lane, level});
    }
}

/* The next event that says what was on the stack. */
static const struct bt_event *next_with_stack(struct bt_scan *scan)
{
    const struct bt_event *event = NULL;
    while (scan->track && (event = bt_scan_next(scan)) && !event->stack)
        continue;
    return event;
}

static struct bt_scan scan_if_any(const struct occurrence_search *search, uint32_t track)
{
    return track ? bt_scan_track(search->lanes->capture, track, search->range)
                 : (struct bt_scan){0};
}

static void search_stacks(struct occurrence_search *search, uint32_t index,
                          const struct bt_lane *lane)
{
    int64_t interval = search->lanes->sampling_interval;
    BT_AUTO_SCAN samples = scan_if_any(search, lane->samples);
    BT_AUTO_SCAN states = scan_if_any(search, lane->track);
    const struct bt_event *sample = next_with_stack(&samples), *wait = next_with_stack(&states);
    struct bt_occurrence run = {.lane = index};
    bool is_open = false;
    while (sample || wait) {
        bool is_sample = sample && (!wait || sample->time < wait->time);
        const struct bt_event *event = is_sample ? sample : wait;
        uint32_t level = search->match_levels[event->stack];
        int64_t reach = is_sample ? interval / 2 : 0;
        if (is_open && (!level || event->time - run.range.to > 2 * interval)) {
            add(search, run);
            is_open = false;
        }
        if (level && !is_open) {
            run = (struct bt_occurrence){{.from = event->time - reach}, index, level - 1};
            is_open = true;
        }
        run.range.to = bt_event_end(event) + reach;
        if (is_sample)
            sample = next_with_stack(&samples);
        else
            wait = next_with_stack(&states);
    }
    if (is_open)
        add(search, run);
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
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_STACKS); id++) {
        search->match_levels[id] = search->match_levels[bt_stack_at(capture, id)->parent];
        if (!search->match_levels[id] && leaf_matches(search, id))
            search->match_levels[id] = BT_MAX(search->lanes->stack_levels[id], 1);
    }
    return any;
}

bool bt_find_occurrences(const struct bt_lanes *lanes, const char *text,
                         const struct bt_progress *progress, struct bt_occurrences *occurrences,
                         struct bt_error *error)
{
    const struct bt_capture *capture = lanes->capture;
    occurrences->matches = bt_allocate(bt_row_count(capture, BT_TABLE_FUNCTIONS), sizeof(bool));
    BT_AUTO_FREE uint32_t *match_levels =
        bt_allocate(bt_row_count(capture, BT_TABLE_STACKS), sizeof *match_levels);
    struct occurrence_search search = {lanes, text, occurrences, match_levels, BT_ALL_TIME};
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
    *occurrences = (struct bt_occurrences){0};
}
