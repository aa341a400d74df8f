/* Takes on the rings that a session's agents hand over. */
#include "daemon/recorder/agent/agent_session.h"
#include "daemon/recorder/samplers/timer/timer_sampler.h"
#include "daemon/sources/procfs.h"

static struct bt_agent_process *find_process(const struct bt_agent_session *session,
                                             const struct bt_agent_offer *offer)
{
    bt_array_for_each(process, &session->processes) {
        if ((*process)->pid == offer->pid && (*process)->hello.identity == offer->hello.identity)
            return *process;
    }
    return NULL;
}

static bool open_ring(struct bt_agent_session *session, const struct bt_agent_offer *offer,
                      bool is_first, struct bt_agent_ring *ring)
{
    struct bt_error error;
    uint32_t kind = offer->hello.kind;
    if (offer->hello.version != BT_WIRE_VERSION || kind < BT_WIRE_MARKS || kind > BT_WIRE_NO_RING)
        bt_error_set(&error, "the agent is of another release; try again after backtrail shutdown");
    else if (offer->memfd < 0 || kind == BT_WIRE_NO_RING)
        bt_error_set(&error,
                     "%s could get no ring to write them to, for lack of descriptors, memory or "
                     "file size (ulimit -f)",
                     offer->hello.name);
    else if (bt_agent_ring_init(ring, offer->memfd, is_first, &error))
        return true;
    bt_info_warn(&session->recording->info, "Frames, zones or timer samples are missing: %s.",
                 error.message);
    return false;
}

/* The identity is a time by the process's clock, and was taken during the recording. /proc gives
 * the offset for the process's children, which is not always its own, and nothing once it has gone.
 */
static int64_t clock_offset_of(const struct bt_agent_session *session,
                               const struct bt_agent_offer *offer)
{
    int64_t time = BT_MIN(BT_MAX(offer->hello.identity, 0), BT_TIME_LIMIT), now = bt_system_now();
    int64_t start = session->recording->info.start, offset;
    if (bt_proc_read_clock_offset(offer->pid, &offset) && time - offset >= start &&
        time - offset <= now)
        return offset;
    return time >= start && time <= now ? 0 : time - now;
}

static int64_t start_of(const struct bt_agent_offer *offer, int64_t clock_offset)
{
    return BT_MIN(BT_MAX(offer->hello.identity, 0), BT_TIME_LIMIT) - clock_offset;
}

static void take_command(struct bt_agent_session *session, const struct bt_agent_offer *offer,
                         const struct bt_agent_ring *tally)
{
    BT_AUTO_BUFFER bytes = {0};
    bool is_cut = bt_agent_ring_read_command(tally, &bytes);
    if (bytes.count)
        bt_commands_tell(session->recording, offer->pid,
                         start_of(offer, clock_offset_of(session, offer)), tally->header->lineage,
                         &bytes, is_cut);
}

static struct bt_agent_process *add_process(struct bt_agent_session *session,
                                            const struct bt_agent_offer *offer,
                                            struct bt_agent_batch *batch, int64_t now)
{
    struct bt_agent_process *process = bt_new(struct bt_agent_process);
    *process = (struct bt_agent_process){session, offer->pid, .hello = offer->hello};
    process->clock_offset = clock_offset_of(session, offer);
    process->started = start_of(offer, process->clock_offset);
    bt_agent_session_retire_former(session, offer->pid, batch, BT_MIN(process->started, now));
    bt_array_push(&session->processes, process);
    return process;
}

void bt_agent_session_accept(struct bt_agent_session *session, const struct bt_agent_offer *offer,
                             struct bt_agent_batch *batch, int64_t now)
{
    struct bt_agent_process *process = find_process(session, offer);
    enum bt_wire_ring_kind kind = offer->hello.kind;
    struct bt_agent_ring ring;
    if (!open_ring(session, offer, !process || kind == BT_WIRE_SAMPLES || kind == BT_WIRE_TALLY,
                   &ring))
        return;
    ring.pid = offer->pid;
    if (kind == BT_WIRE_TALLY) {
        take_command(session, offer, &ring);
        bt_tallies_add(&session->tallies, &ring);
        return;
    }
    if ((kind == BT_WIRE_SAMPLES && (!session->timer || (process && process->samples))) ||
        (process && process->streams.count == BT_WIRE_MOST_RINGS)) {
        bt_agent_ring_deinit(&ring);
        return;
    }
    if (!process)
        process = add_process(session, offer, batch, now);
    ring.clock_offset = process->clock_offset;
    struct bt_agent_stream *stream = bt_new(struct bt_agent_stream);
    *stream = (struct bt_agent_stream){ring, kind, .process = process};
    bt_array_push(&process->streams, stream);
    if (kind == BT_WIRE_WAITS)
        process->waits = stream;
    if (kind == BT_WIRE_SAMPLES) {
        process->samples = stream;
        bt_timer_meet_process(session->timer, stream, now);
        uint32_t lineage = ring.header->lineage;
        if (lineage != (uint32_t)offer->hello.identity)
            bt_commands_tell_fork(session->recording, offer->pid, process->started, lineage);
    }
}
