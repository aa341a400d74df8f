#include "analyzer/model/hitches/quote.h"

#include "analyzer/model/hitches/chain.h"
#include "analyzer/model/tasks/values.h"
#include "common/capture/scan.h"

#define MOST_QUOTED_VALUES 4
#define LONGEST_QUOTED_TEXT 90

struct quoting {
    const struct bt_hitch *hitch;
    const struct bt_witnesses *witnesses;
    const bt_instances *compared;
    bt_events zones; /* of one thread */
};

/* The time in zones with that stack, in the mean of the ordinary instances. */
static int64_t usual_time(const struct quoting *quoting, uint32_t track, uint32_t stack)
{
    const struct bt_instance *other = quoting->compared->items;
    const struct bt_instance *end = other + quoting->compared->count;
    if (quoting->compared->count < 2)
        return 0;
    double total = 0;
    BT_AUTO_SCAN scan =
        bt_recent_scan(quoting->witnesses->recent, track,
                       (struct bt_range){other->start, bt_instance_range(end - 1).to});
    for (const struct bt_event *zone; (zone = bt_scan_next(&scan));) {
        while (other < end && bt_instance_range(other).to <= zone->time)
            other++;
        for (const struct bt_instance *one = other;
             zone->stack == stack && one < end && one->start < bt_event_end(zone); one++) {
            if (one->start != quoting->hitch->start)
                total += (double)bt_event_overlap(zone, bt_instance_range(one));
        }
    }
    return (int64_t)(total / (double)(quoting->compared->count - 1));
}

/* One that lasts for many frames, such as a level, is no more to blame for one than for others. */
static bool outlasts_hitch(const struct quoting *quoting, const struct bt_event *zone)
{
    bt_array_for_each(other, quoting->compared) {
        if (other->start != quoting->hitch->start && zone->time < other->start &&
            bt_instance_range(other).to < bt_event_end(zone))
            return true;
    }
    return zone->duration / 2 > quoting->hitch->duration;
}

static void search_track(struct quoting *quoting, uint32_t id, struct bt_range range)
{
    const struct bt_hitch *hitch = quoting->hitch;
    const struct bt_capture *capture = quoting->witnesses->capture;
    const struct bt_track *track = bt_track_at(capture, id);
    int64_t least = BT_MAX(bt_hitch_cost(hitch) / 2, 1);
    bool is_own = track->thread == hitch->thread;
    BT_AUTO_SCAN scan = bt_scan_track(capture, id, range);
    for (const struct bt_event *zone; (zone = bt_scan_next(&scan));) {
        int64_t held = bt_event_overlap(zone, range);
        bool is_hitch = is_own && zone->time == hitch->start && zone->duration == hitch->duration;
        bool may_be_cause = held >= least && track->role != BT_ROLE_ASYNC &&
                            !(is_own && outlasts_hitch(quoting, zone)) &&
                            bt_values_first_text(capture, zone->arguments);
        if (zone->arguments &&
            (is_hitch || (may_be_cause && held - usual_time(quoting, id, zone->stack) >= least))) {
            bt_array_push(&quoting->zones, *zone);
            return;
        }
    }
}

static int outermost_first(const void *left, const void *right)
{
    const struct bt_event *a = left, *b = right;
    return BT_COMPARE(a->stack, b->stack);
}

static void quote_thread(struct quoting *quoting, uint32_t thread, struct bt_range range,
                         bt_buffer *quote, struct bt_explanation *explanation)
{
    const struct bt_witnesses *witnesses = quoting->witnesses;
    const struct bt_capture *capture = witnesses->capture;
    quoting->zones.count = 0;
    for (uint32_t id = witnesses->first_track[thread]; id; id = witnesses->next_track[id]) {
        if (bt_track_at(capture, id)->kind == BT_TRACK_ZONES)
            search_track(quoting, id, range);
    }
    bt_array_sort(&quoting->zones, outermost_first);
    /* The outermost and the innermost. */
    size_t count = quoting->zones.count;
    for (size_t i = 0; i < count; i = BT_MAX(i + 1, count - 1)) {
        const struct bt_event *zone = &quoting->zones.items[i];
        const char *name = bt_function_name(
            capture, bt_location_function(capture, bt_stack_at(capture, zone->stack)->location));
        if (i) {
            bt_buffer_add_text(quote, count > 2 ? " > ... > " : " > ");
        } else if (thread == quoting->hitch->thread) {
            bt_buffer_add_text(quote, "; in zone ");
        } else {
            bt_buffer_add_text(quote, "; ");
            bt_chain_word_thread(capture, thread, quote);
            bt_buffer_add_text(quote, " was in zone ");
        }
        bt_buffer_add_format(quote, "%s (", name);
        bt_values_spell(quote, capture, zone->arguments, MOST_QUOTED_VALUES, LONGEST_QUOTED_TEXT);
        bt_buffer_add_text(quote, ")");
        const char *text = bt_values_first_text(capture, zone->arguments);
        if (text) {
            bt_replace_text(&explanation->zone, name);
            bt_replace_text(&explanation->zone_text, text);
        }
    }
}

void bt_hitch_quote(struct bt_hitch *hitch, const struct bt_witnesses *witnesses,
                    const bt_instances *compared)
{
    struct bt_explanation *explanation = &hitch->explanation;
    if (bt_thread_at(witnesses->capture, hitch->thread)->kind == BT_OWNER_TASK)
        bt_replace_text(&explanation->words, "it is async, so no one thread explains it");
    if (bt_row_count(witnesses->capture, BT_TABLE_ARGUMENTS) < 2)
        return;
    struct quoting quoting = {hitch, witnesses, .compared = compared};
    bt_buffer quote = {0};
    struct bt_range range = {hitch->start, hitch->start + hitch->duration};
    quote_thread(&quoting, hitch->thread, range, &quote, explanation);
    for (size_t i = 0; explanation->followed && i < explanation->followed->count; i++) {
        const struct bt_chain_link *link = &explanation->followed->links[i];
        if (link->thread != hitch->thread)
            quote_thread(&quoting, link->thread, link->range, &quote, explanation);
    }
    if (quote.count)
        explanation->quote = bt_buffer_take_text(&quote);
    bt_array_deinit(&quoting.zones);
}
