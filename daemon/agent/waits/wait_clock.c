#include "daemon/agent/waits/wait_clock.h"

BT_PER_THREAD struct bt_wait_clock bt_own_wait_clock;

static atomic_bool uses_counter;

void bt_wait_clock_start(void)
{
    struct bt_fast_clock probe = {0};
    bt_fast_clock_renew(&probe);
    uses_counter = probe.uses_counter;
}

int64_t bt_wait_clock_renew(void)
{
    struct bt_fast_clock *clock = &bt_own_wait_clock.fast;
    clock->has_asked = true;
    clock->uses_counter = uses_counter;
    return bt_fast_clock_renew(clock);
}
