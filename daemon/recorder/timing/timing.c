#include "daemon/recorder/timing/timing.h"

#include "common/unwind/detour_table.h"
#include "daemon/recorder/timing/exchanges.h"
#include "daemon/sources/agent_ring.h"

/* Samples of a process that has ended may still be on their way. */
#define TIME_FOR_LATE_SAMPLES BT_SECOND
#define MOST_OPEN_EXCHANGES 1024

struct detours {
    struct bt_agent_ring ring;
    uint64_t serial;
    int64_t abandoned_at; /* 0 while some process has it */
};

struct bt_timing {
    struct bt_recording *recording;
    struct bt_planner *planner;
    struct bt_function_numbers numbers;
    struct bt_timing_findings findings;
    BT_ARRAY(struct bt_open_exchange *) exchanges;
    BT_ARRAY(struct detours) detours;
    int64_t next_check;
    bool has_been_asked;
};

static void publish(const struct bt_timing *timing)
{
    struct bt_info *info = &timing->recording->timing_warnings;
    while (info->warnings.count)
        bt_info_remove_warning(info, info->warnings.count - 1);
    if (timing->has_been_asked)
        bt_findings_warn(&timing->findings, info);
    else
        bt_info_warn_of(info, BT_CODE_UNTIMED, "",
                        "--time and --frame-at have timed nothing, since the agent has not run in "
                        "the program. Static, musl and set-user-id programs do not load it.");
}

struct bt_timing *bt_timing_create(struct bt_recording *recording)
{
    if (!recording->options.timed_functions.count && !recording->options.frame_functions.count)
        return NULL;
    struct bt_timing *timing = bt_new(struct bt_timing);
    timing->recording = recording;
    bt_findings_init(&timing->findings, &recording->options);
    timing->planner = bt_planner_create(&timing->findings.requests);
    publish(timing);
    return timing;
}

static void drop_detours(struct bt_timing *timing, size_t index)
{
    struct detours *detours = &timing->detours.items[index];
    bt_unwinder_remove_detours(timing->recording->unwinder, detours->serial);
    bt_agent_ring_deinit(&detours->ring);
    bt_array_remove(&timing->detours, index, 1);
}

void bt_timing_destroy(struct bt_timing *timing)
{
    if (!timing)
        return;
    bt_array_for_each(exchange, &timing->exchanges)
        bt_exchange_close(*exchange);
    bt_array_deinit(&timing->exchanges);
    while (timing->detours.count)
        drop_detours(timing, timing->detours.count - 1);
    bt_array_deinit(&timing->detours);
    bt_planner_destroy(timing->planner);
    bt_numbers_deinit(&timing->numbers);
    bt_findings_deinit(&timing->findings);
    free(timing);
}

struct bt_frame bt_timing_function(const struct bt_timing *timing, uint64_t number)
{
    return timing ? bt_numbers_find(&timing->numbers, number) : (struct bt_frame){0};
}

/* ---- Tables of detours ---- */

static const struct bt_detour_table *table_of(const struct detours *detours)
{
    return (const void *)((const char *)detours->ring.header + BT_WIRE_HEADER_SIZE);
}

static void accept_detours(struct bt_timing *timing, const struct bt_agent_offer *offer)
{
    struct detours detours = {0};
    if (!bt_agent_ring_init(&detours.ring, offer->memfd, true, &(struct bt_error){0})) {
        bt_info_warn_of(&timing->recording->info, BT_CODE_UNTIMED, "",
                        "Functions of %s are not timed, for lack of descriptors, memory or file "
                        "size (ulimit -f).",
                        offer->hello.name);
        timing->has_been_asked = true;
        publish(timing);
        return;
    }
    if (detours.ring.capacity * sizeof(uint64_t) < sizeof(struct bt_detour_table)) {
        bt_agent_ring_deinit(&detours.ring);
        return;
    }
    detours.ring.pid = offer->pid;
    detours.serial = bt_unwinder_add_detours(timing->recording->unwinder, table_of(&detours));
    bt_array_push(&timing->detours, detours);
}

/* Mappings may be read anew at any time, which loses the serial. */
static void check_detours(struct bt_timing *timing, struct detours *detours, int64_t now)
{
    const struct bt_detour_table *table = table_of(detours);
    struct bt_info *info = &timing->recording->info;
    struct bt_live_process *process = bt_find_process(timing->recording, detours->ring.pid);
    if (process && bt_address_space_find(&process->space, table->first_thunk))
        process->space.detours_serial = detours->serial;
    if (!detours->abandoned_at && now >= timing->next_check &&
        bt_agent_ring_is_abandoned(&detours->ring))
        detours->abandoned_at = now;
    if (table->has_run_out_of_thunks)
        bt_info_warn_of(info, BT_CODE_UNTIMED, "",
                        "Timed functions are called from too many places, and the calls from the "
                        "latest are lost; time fewer functions.");
    if (table->unasked_binaries)
        bt_info_warn_of(info, BT_CODE_UNTIMED, "",
                        "Libraries were loaded while the agent could not ask the monitor about "
                        "them, as in a sandbox, and their functions are not timed.");
}

/* ---- Passes ---- */

void bt_timing_accept(struct bt_timing *timing, const struct bt_agent_offer *offer)
{
    if (!timing || offer->hello.version != BT_WIRE_VERSION)
        return;
    if (offer->hello.kind == BT_WIRE_DETOURS) {
        accept_detours(timing, offer);
        return;
    }
    struct bt_open_exchange *exchange = timing->exchanges.count < MOST_OPEN_EXCHANGES
                                            ? bt_exchange_open(timing->recording, offer)
                                            : NULL;
    if (exchange)
        bt_array_push(&timing->exchanges, exchange);
    timing->has_been_asked = true;
    publish(timing);
}

bool bt_timing_advance(struct bt_timing *timing, int64_t now)
{
    if (!timing)
        return false;
    for (size_t i = timing->exchanges.count; i-- > 0;) {
        if (bt_exchange_advance(timing->exchanges.items[i], timing->planner, &timing->numbers,
                                &timing->findings))
            continue;
        bt_exchange_close(timing->exchanges.items[i]);
        bt_array_remove(&timing->exchanges, i, 1);
        publish(timing);
    }
    if (!timing->exchanges.count)
        bt_planner_trim(timing->planner);

    /* Oldest first, so that the table of a process's latest exec is the one that it keeps. */
    for (size_t i = 0; i < timing->detours.count;) {
        struct detours *detours = &timing->detours.items[i];
        check_detours(timing, detours, now);
        if (detours->abandoned_at && now - detours->abandoned_at > TIME_FOR_LATE_SAMPLES)
            drop_detours(timing, i);
        else
            i++;
    }
    if (now >= timing->next_check)
        timing->next_check = now + TIME_FOR_LATE_SAMPLES / 4;
    return timing->exchanges.count > 0;
}
