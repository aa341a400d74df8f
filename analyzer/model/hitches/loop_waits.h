/* For busy.c: when a thread's event loop waited, as far as its sleeps, samples and zones tell. */
#pragma once

#include "analyzer/model/hitches/witnesses.h"

/* What a stack has to do with waiting for descriptors. */
struct bt_polling_stack {
    uint32_t depth;  /* of the outermost call that does so, or else of the stack */
    uint8_t breadth; /* 0 when there is no such call; higher for one that is more like a loop's */
};

/* By stack, for the caller to free. NULL when no function of the capture is such a call. */
struct bt_polling_stack *bt_polling_stacks_find(const struct bt_capture *capture);

/* `tracks` are all those of one thread. Appends the waits in order of their starts; they may
 * overlap, or have no length. Appends nothing when the thread is not seen to have a loop. */
void bt_loop_waits_find(const struct bt_capture *capture, const struct bt_polling_stack *stacks,
                        const bt_ids *tracks, bt_stretches *waits);
