/* Where the segments of a ring of marks lie (see `moves` in wire.h).
 *
 * Each takes the first place that holds no unread words. So a large ring touches no more pages than
 * its longest backlog needed, and those stay in the CPU's cache. */
#pragma once

#include "daemon/agent/wire.h"

/* The start of the segment that a position is in. */
static inline uint32_t bt_segment_start(uint32_t position)
{
    return position & -BT_WIRE_SEGMENT_WORDS;
}

/* Finds a place for the segment that starts at `start`, which must be less than a ring's capacity
 * after the start of the one that has `tail`. */
static inline void bt_segment_place(struct bt_wire_header *header, uint32_t mask, uint32_t tail,
                                    uint32_t start)
{
    uint32_t taken[BT_WIRE_MOST_SEGMENTS / 32] = {0}, place = 0;
    for (uint32_t unread = bt_segment_start(tail); unread != start;
         unread += BT_WIRE_SEGMENT_WORDS) {
        uint32_t its_place = bt_wire_index(header, mask, unread) / BT_WIRE_SEGMENT_WORDS;
        taken[its_place / 32] |= 1u << its_place % 32;
    }
    while (taken[place / 32] >> place % 32 & 1)
        place++;
    header->moves[bt_wire_segment_of(start)] = start ^ place * BT_WIRE_SEGMENT_WORDS;
}
