#include "analyzer/model/timeline/arrangement.h"

#define MOST_UNFOLDED_THREADS 4
/* Among more threads than that, one starts folded when another is this many times as busy. */
#define BUSIER_RATIO 20
#define LARGEST_UNFOLDED_POOL 8

static const struct bt_lane *lane_at(const struct bt_arrangement *arrangement, size_t lane)
{
    return &arrangement->lanes->lanes.items[lane];
}

static bool is_of_threads(const struct bt_arrangement *arrangement, size_t lane)
{
    enum bt_lane_kind kind = lane_at(arrangement, lane)->kind;
    return kind == BT_LANE_THREAD || kind == BT_LANE_GROUP;
}

static size_t position_in(const bt_lane_list *list, size_t lane)
{
    size_t position = 0;
    while (position < list->count && list->items[position] != lane)
        position++;
    return position;
}

static void take_out(bt_lane_list *list, size_t lane)
{
    size_t position = position_in(list, lane);
    if (position < list->count)
        bt_array_remove(list, position, 1);
}

static void put_in(bt_lane_list *list, size_t position, size_t lane)
{
    bt_array_push(list, lane);
    memmove(list->items + position + 1, list->items + position,
            (list->count - 1 - position) * sizeof lane);
    list->items[position] = lane;
}

static bt_lane_list *contents_of(struct bt_arrangement *arrangement, size_t home)
{
    return home == BT_NO_LANE ? &arrangement->outermost : &arrangement->states[home].contents;
}

/* ---- Listing what is shown. ---- */

static bool is_at_home(const struct bt_lane_state *state)
{
    return !state->is_pinned && !state->is_raised && !state->is_hidden && !state->is_filtered_out;
}

static void show(struct bt_arrangement *arrangement, size_t lane)
{
    arrangement->states[lane].row = arrangement->shown.count;
    bt_array_push(&arrangement->shown, lane);
    if (!bt_arrangement_is_unfolded(arrangement, lane))
        return;
    bt_array_for_each(inner, &arrangement->states[lane].contents) {
        if (is_at_home(&arrangement->states[*inner]))
            show(arrangement, *inner);
    }
}

static void show_raised(struct bt_arrangement *arrangement)
{
    bt_array_for_each(lane, &arrangement->raised) {
        const struct bt_lane_state *state = &arrangement->states[*lane];
        if (state->row == BT_NO_ROW && !state->is_filtered_out)
            show(arrangement, *lane);
    }
}

static void list_shown(struct bt_arrangement *arrangement)
{
    bt_array_for_each(lane, &arrangement->shown)
        arrangement->states[*lane].row = BT_NO_ROW;
    arrangement->shown.count = 0;
    bt_array_for_each(lane, &arrangement->pinned) {
        if (!arrangement->states[*lane].is_hidden || arrangement->states[*lane].is_raised)
            show(arrangement, *lane);
    }
    arrangement->pinned_rows = arrangement->shown.count;
    bt_array_for_each(lane, &arrangement->outermost) {
        if (is_of_threads(arrangement, *lane))
            show_raised(arrangement);
        if (is_at_home(&arrangement->states[*lane]))
            show(arrangement, *lane);
    }
}

size_t bt_arrangement_above(const struct bt_arrangement *arrangement, size_t lane)
{
    const struct bt_lane_state *state = &arrangement->states[lane];
    return state->is_pinned || state->is_raised ? BT_NO_LANE : state->home;
}

size_t bt_arrangement_row_of(const struct bt_arrangement *arrangement, size_t lane)
{
    while (arrangement->states[lane].row == BT_NO_ROW && is_at_home(&arrangement->states[lane]) &&
           arrangement->states[lane].home != BT_NO_LANE)
        lane = arrangement->states[lane].home;
    return arrangement->states[lane].row;
}

/* ---- The arrangement to begin with. ---- */

/* A group comes where the first of its members would. */
static void place_lanes(struct bt_arrangement *arrangement)
{
    for (size_t i = 0; i < arrangement->lanes->lanes.count; i++) {
        const struct bt_lane *lane = lane_at(arrangement, i);
        arrangement->states[i].home = lane->parent;
        arrangement->states[i].row = BT_NO_ROW;
        if (lane->members.count)
            continue;
        bt_lane_list *home = contents_of(arrangement, lane->parent);
        if (lane->parent != BT_NO_LANE && lane->parent > i && !home->count)
            bt_array_push(&arrangement->outermost, lane->parent);
        bt_array_push(home, i);
    }
}

static void unfold_busiest(struct bt_arrangement *arrangement)
{
    uint64_t busiest = 0;
    size_t thread_count = 0;
    bt_array_for_each(lane, &arrangement->lanes->lanes) {
        busiest = BT_MAX(busiest, lane->activity);
        thread_count += lane->kind == BT_LANE_THREAD;
    }
    uint64_t least = thread_count > MOST_UNFOLDED_THREADS ? busiest / BUSIER_RATIO : 0;
    for (size_t i = 0, seen = 0, unfolded = 0; i < arrangement->lanes->lanes.count; i++) {
        const struct bt_lane *lane = lane_at(arrangement, i);
        if (lane->kind != BT_LANE_THREAD)
            continue;
        bool is_first = !seen++;
        if (lane->parent != BT_NO_LANE) {
            /* A pool that leads is what the capture is about, unless it would bury the rest. */
            size_t size = lane_at(arrangement, lane->parent)->members.count;
            struct bt_lane_state *group = &arrangement->states[lane->parent];
            group->is_unfolded |=
                is_first && (size <= LARGEST_UNFOLDED_POOL || size == thread_count);
            if (!group->is_unfolded)
                continue;
        }
        arrangement->states[i].is_unfolded =
            is_first ||
            (unfolded < MOST_UNFOLDED_THREADS && !lane->is_idle && lane->activity >= least);
        unfolded += arrangement->states[i].is_unfolded;
    }
}

void bt_arrangement_init(struct bt_arrangement *arrangement, const struct bt_lanes *lanes)
{
    *arrangement = (struct bt_arrangement){
        lanes, .states = bt_allocate(lanes->lanes.count, sizeof *arrangement->states),
        .filter = bt_copy_text("")};
    place_lanes(arrangement);
    unfold_busiest(arrangement);
    if (lanes->lanes.count && lanes->lanes.items[0].kind == BT_LANE_FRAMES)
        bt_arrangement_pin(arrangement, 0, true);
    else
        list_shown(arrangement);
}

void bt_arrangement_deinit(struct bt_arrangement *arrangement)
{
    for (size_t i = 0; arrangement->lanes && i < arrangement->lanes->lanes.count; i++)
        bt_array_deinit(&arrangement->states[i].contents);
    free(arrangement->states);
    free(arrangement->filter);
    bt_array_deinit(&arrangement->outermost);
    bt_array_deinit(&arrangement->pinned);
    bt_array_deinit(&arrangement->raised);
    bt_array_deinit(&arrangement->hidden);
    bt_array_deinit(&arrangement->shown);
    *arrangement = (struct bt_arrangement){0};
}

/* ---- Folding, pinning and hiding. ---- */

bool bt_arrangement_is_unfolded(const struct bt_arrangement *arrangement, size_t lane)
{
    return arrangement->states[lane].is_unfolded || arrangement->states[lane].is_unfolded_by_filter;
}

static void set_unfolded(struct bt_lane_state *state, bool is_unfolded)
{
    state->is_unfolded = state->was_unfolded = is_unfolded;
    state->is_unfolded_by_filter = false;
}

static void set_pinned(struct bt_arrangement *arrangement, size_t lane, bool is_pinned)
{
    arrangement->states[lane].is_pinned = is_pinned;
    take_out(&arrangement->pinned, lane);
    if (is_pinned)
        bt_array_push(&arrangement->pinned, lane);
}

static void set_hidden(struct bt_arrangement *arrangement, size_t lane, bool is_hidden)
{
    arrangement->states[lane].is_hidden = is_hidden;
    take_out(&arrangement->hidden, lane);
    if (is_hidden)
        bt_array_push(&arrangement->hidden, lane);
}

void bt_arrangement_unfold(struct bt_arrangement *arrangement, size_t lane, bool is_unfolded)
{
    set_unfolded(&arrangement->states[lane], is_unfolded);
    list_shown(arrangement);
}

void bt_arrangement_unfold_all(struct bt_arrangement *arrangement, bool is_unfolded)
{
    for (size_t i = 0; i < arrangement->lanes->lanes.count; i++) {
        if (arrangement->states[i].contents.count)
            set_unfolded(&arrangement->states[i], is_unfolded);
    }
    list_shown(arrangement);
}

void bt_arrangement_pin(struct bt_arrangement *arrangement, size_t lane, bool is_pinned)
{
    set_pinned(arrangement, bt_lane_owner(arrangement->lanes, lane), is_pinned);
    list_shown(arrangement);
}

void bt_arrangement_hide(struct bt_arrangement *arrangement, size_t lane, bool is_hidden)
{
    lane = bt_lane_owner(arrangement->lanes, lane);
    if (is_hidden) {
        arrangement->states[lane].is_raised = false;
        take_out(&arrangement->raised, lane);
    }
    set_hidden(arrangement, lane, is_hidden);
    list_shown(arrangement);
}

void bt_arrangement_show_hidden(struct bt_arrangement *arrangement)
{
    bt_array_for_each(lane, &arrangement->hidden)
        arrangement->states[*lane].is_hidden = false;
    arrangement->hidden.count = 0;
    list_shown(arrangement);
}

void bt_arrangement_reveal(struct bt_arrangement *arrangement, size_t lane)
{
    if (arrangement->states[lane].row != BT_NO_ROW)
        return;
    for (size_t i = lane; i != BT_NO_LANE; i = bt_arrangement_above(arrangement, i)) {
        struct bt_lane_state *state = &arrangement->states[i];
        state->is_filtered_out = false;
        state->is_unfolded |= i != lane;
        if (!state->is_raised)
            set_hidden(arrangement, i, false);
    }
    list_shown(arrangement);
}

/* ---- Moving. ---- */

size_t bt_arrangement_neighbour(const struct bt_arrangement *arrangement, size_t lane,
                                size_t target)
{
    lane = bt_lane_owner(arrangement->lanes, lane);
    while (target != lane) {
        size_t above = bt_arrangement_above(arrangement, target);
        if (above == BT_NO_LANE || above == lane_at(arrangement, lane)->parent)
            return target;
        target = above;
    }
    return BT_NO_LANE;
}

/* Makes the places at which the raised threads are shown their own. */
static void settle_raised(struct bt_arrangement *arrangement)
{
    bt_lane_list *outermost = &arrangement->outermost;
    size_t position = 0;
    while (position < outermost->count && !is_of_threads(arrangement, outermost->items[position]))
        position++;
    bt_array_for_each(lane, &arrangement->raised) {
        struct bt_lane_state *state = &arrangement->states[*lane];
        take_out(contents_of(arrangement, state->home), *lane);
        put_in(outermost, position++, *lane);
        state->home = BT_NO_LANE;
        state->is_raised = false;
        set_hidden(arrangement, *lane, false);
    }
    arrangement->raised.count = 0;
}

void bt_arrangement_move(struct bt_arrangement *arrangement, size_t lane, size_t target,
                         bool is_after)
{
    lane = bt_lane_owner(arrangement->lanes, lane);
    target = bt_arrangement_neighbour(arrangement, lane, target);
    if (target == BT_NO_LANE)
        return;
    struct bt_lane_state *state = &arrangement->states[lane], *other = &arrangement->states[target];
    set_pinned(arrangement, lane, false);
    state->is_pinned = other->is_pinned;
    bt_lane_list *list = &arrangement->pinned;
    if (!other->is_pinned) {
        if (state->is_raised || other->is_raised)
            settle_raised(arrangement);
        take_out(contents_of(arrangement, state->home), lane);
        state->home = other->home;
        list = contents_of(arrangement, state->home);
    }
    put_in(list, position_in(list, target) + is_after, lane);
    list_shown(arrangement);
}

void bt_arrangement_step(struct bt_arrangement *arrangement, size_t lane, int direction)
{
    lane = bt_lane_owner(arrangement->lanes, lane);
    const struct bt_lane_state *states = arrangement->states;
    size_t above = bt_arrangement_above(arrangement, lane), target = above;
    /* Going up from the first row wraps around, and so ends the loop. */
    for (size_t row = states[lane].row; row < arrangement->shown.count; row += (size_t)direction) {
        size_t other = arrangement->shown.items[row];
        if (other != lane && bt_arrangement_above(arrangement, other) == above &&
            states[other].is_pinned == states[lane].is_pinned) {
            target = other;
            break;
        }
    }
    if (target != BT_NO_LANE)
        bt_arrangement_move(arrangement, lane, target, direction > 0);
}

/* ---- Filtering and raising. ---- */

size_t bt_arrangement_filter(struct bt_arrangement *arrangement, const char *text)
{
    const struct bt_lanes *lanes = arrangement->lanes;
    struct bt_lane_state *states = arrangement->states;
    bt_replace_text(&arrangement->filter, text);
    for (size_t i = 0; i < lanes->lanes.count; i++) {
        states[i].is_filtered_out =
            !bt_lane_is_nested(lanes, i) && !strcasestr(lane_at(arrangement, i)->title, text);
    }
    for (size_t i = 0; i < lanes->lanes.count; i++) {
        if (!lane_at(arrangement, i)->members.count)
            continue;
        bool has_match = false;
        bt_array_for_each(member, &states[i].contents)
            has_match |= is_at_home(&states[*member]);
        states[i].is_unfolded_by_filter = has_match && *text;
        states[i].is_filtered_out &= !has_match;
        /* A group that is found by its own name keeps its members. */
        bt_array_for_each(member, &states[i].contents)
            states[*member].is_filtered_out &= has_match || states[i].is_filtered_out;
    }
    list_shown(arrangement);
    bt_array_for_each(lane, &arrangement->shown) {
        if (!states[*lane].is_unfolded_by_filter && !bt_lane_is_nested(lanes, *lane) &&
            strcasestr(lane_at(arrangement, *lane)->title, text))
            return *lane;
    }
    return BT_NO_LANE;
}

void bt_arrangement_raise(struct bt_arrangement *arrangement, const uint32_t *threads, size_t count)
{
    bt_array_for_each(lane, &arrangement->raised) {
        arrangement->states[*lane].is_raised = false;
        arrangement->states[*lane].is_unfolded = arrangement->states[*lane].was_unfolded;
    }
    arrangement->raised.count = 0;
    for (size_t i = 0; i < count; i++) {
        size_t lane = arrangement->lanes->thread_lanes[threads[i]];
        if (lane == BT_NO_LANE || arrangement->states[lane].is_raised)
            continue;
        struct bt_lane_state *state = &arrangement->states[lane];
        state->is_raised = true;
        state->is_filtered_out = false;
        state->was_unfolded = state->is_unfolded;
        state->is_unfolded = !i;
        put_in(&arrangement->raised, 0, lane);
    }
    list_shown(arrangement);
}
