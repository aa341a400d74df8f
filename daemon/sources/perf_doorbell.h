/* Tells at once when any thread of a sleeping program runs again.
 *
 * The shared rings wake their reader only by the bytes that they hold. So this is one more event,
 * which reports switches into tiny rings of its own that wake at the first byte. That costs the
 * program an interrupt for each switch, so it is off but while the program sleeps.
 */
#pragma once

#include "daemon/sources/perf_rings.h"

struct bt_perf_doorbell_part {
    int fd; /* readable once it rings, and for good once the program has ended */
    struct perf_event_mmap_page *control;
};

struct bt_perf_doorbell {
    BT_ARRAY(struct bt_perf_doorbell_part) parts; /* one for each CPU; none if the kernel refused */
    bool is_on;
};

/* For a process of one thread, and all that it starts, on the CPUs of the rings. It starts off. */
void bt_perf_doorbell_init(struct bt_perf_doorbell *doorbell, pid_t pid,
                           const struct bt_perf_rings *rings);
void bt_perf_doorbell_deinit(struct bt_perf_doorbell *doorbell);

void bt_perf_doorbell_set(struct bt_perf_doorbell *doorbell, bool is_on);
/* Since it was last set. */
bool bt_perf_doorbell_has_rung(const struct bt_perf_doorbell *doorbell);
