#include "daemon/recorder/agent/agent_tallies.h"

#define READS_A_CHECK 8

void bt_tallies_deinit(struct bt_agent_tallies *tallies)
{
    bt_array_for_each(ring, &tallies->rings)
        bt_agent_ring_deinit(ring);
    bt_array_deinit(&tallies->rings);
}

void bt_tallies_add(struct bt_agent_tallies *tallies, const struct bt_agent_ring *ring)
{
    bt_array_push(&tallies->rings, *ring);
    tallies->added++;
}

static void take_death(_Atomic uint32_t *word, bt_told_deaths *deaths)
{
    uint32_t death = *word ? atomic_exchange(word, 0) : 0;
    if (death >> BT_WIRE_SIGNAL_BITS)
        bt_array_push(deaths, (struct bt_told_death){(pid_t)(death >> BT_WIRE_SIGNAL_BITS),
                                                     (int)(death % (1U << BT_WIRE_SIGNAL_BITS))});
}

static void read_counts(struct bt_agent_ring *ring, struct bt_tally_counts *counts,
                        bt_told_deaths *deaths)
{
    take_death(&ring->header->last_crash, deaths);
    take_death(&ring->header->last_kill, deaths);
    counts->lost += bt_agent_ring_new_losses(ring);
    counts->has_trigger |= bt_agent_ring_new_triggers(ring) != 0;
}

struct bt_tally_counts bt_tallies_read(struct bt_agent_tallies *tallies, bt_told_deaths *deaths)
{
    struct bt_tally_counts counts = {0};
    /* Each look for an end is a system call, so they take turns, faster than new ones come. */
    bool is_due = ++tallies->reads % READS_A_CHECK == 0;
    size_t checks = BT_MIN(is_due + 4 * tallies->added, tallies->rings.count);
    for (tallies->added = 0; checks > 0; checks--) {
        size_t index = tallies->next_checked++ % tallies->rings.count;
        struct bt_agent_ring *ring = &tallies->rings.items[index];
        if (!bt_agent_ring_is_abandoned(ring))
            continue;
        read_counts(ring, &counts, deaths);
        bt_agent_ring_deinit(ring);
        *ring = tallies->rings.items[--tallies->rings.count];
    }
    bt_array_for_each(ring, &tallies->rings)
        read_counts(ring, &counts, deaths);
    return counts;
}
