/* The reading end of an agent's ring.
 *
 * The program can write anything to this memory at any moment. So words are copied out before they
 * are looked at, and the position is kept here. At the first sign of damage a ring is given up.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "daemon/sources/agent_records.h"

#include <sys/types.h>

struct bt_agent_ring {
    struct bt_wire_header *header;
    int fd;    /* -1 unless the ring watches its process, and one could be spared */
    pid_t pid; /* the caller sets these two */
    int64_t clock_offset;
    uint32_t capacity; /* words */
    uint32_t tail;
    uint32_t reached;  /* words at its start that the agent has used */
    uint32_t prepared; /* words at its start that are known to have pages */
    uint32_t lost;     /* the header's counts as last seen */
    uint32_t triggers;
    bool is_damaged;
};

/* Fails unless the file is a memfd of a ring's size that cannot shrink. The caller closes `memfd`.
 * Watching costs a descriptor, and one ring of a process is enough. */
bool bt_agent_ring_init(struct bt_agent_ring *ring, int memfd, bool watches_process,
                        struct bt_error *error);
/* Tells the agent that no more rings of this kind are wanted. */
void bt_agent_ring_deinit(struct bt_agent_ring *ring);

/* Room for the words that are being parsed. */
struct bt_agent_batch {
    uint64_t words[2 * BT_AGENT_LONGEST_RECORD];
};

struct bt_agent_taker {
    /* Returns false to leave the record, and those behind it, for another time. */
    bool (*take)(void *context, const struct bt_agent_record *record);
    /* Unless NULL, it is asked before `take`, and returns how many of the words it has taken. */
    size_t (*take_zones)(void *context, struct bt_zone_run run);
    void *context;
};

/* Gives the taker the records of one batch, and frees their room. Returns how many words that was.
 */
size_t bt_agent_ring_read(struct bt_agent_ring *ring, struct bt_agent_batch *batch,
                          const struct bt_agent_taker *taker);

/* The first write to a page has the kernel find and clear one, which takes microseconds, within
 * one of the program's zones. Once a ring is in heavy use, this does that ahead of the program. */
void bt_agent_ring_prepare_pages(struct bt_agent_ring *ring);

/* The words that wait to be read. */
uint32_t bt_agent_ring_backlog(struct bt_agent_ring *ring);

/* How many more there have been since the last call. */
uint32_t bt_agent_ring_new_losses(struct bt_agent_ring *ring);
uint32_t bt_agent_ring_new_triggers(struct bt_agent_ring *ring);

/* Of a tally: appends its bt_wire_command's bytes, and returns whether those were cut. */
bool bt_agent_ring_read_command(const struct bt_agent_ring *ring, bt_buffer *bytes);

/* Looks ahead in a ring of samples for the last snapshot with that count of unloads, other than a
 * process's first. */
bool bt_agent_ring_find_mappings(struct bt_agent_ring *ring, uint32_t unloads, bt_buffer *text,
                                 int64_t *time);

/* Whether its process has ended or made an exec. Without a descriptor, only an end is noticed, and
 * only once the process has been waited for. */
bool bt_agent_ring_is_abandoned(const struct bt_agent_ring *ring);
