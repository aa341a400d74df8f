#include "daemon/agent/agent.h"

#include "daemon/agent/deaths.h"
#include "daemon/agent/frames.h"
#include "daemon/agent/imports.h"
#include "daemon/agent/lookup.h"
#include "daemon/agent/marker.h"
#include "daemon/agent/monitor.h"
#include "daemon/agent/ring.h"
#include "daemon/agent/sampling/sampler.h"
#include "daemon/agent/system/calls.h"
#include "daemon/agent/system/memory.h"
#include "daemon/agent/system/sandbox.h"
#include "daemon/agent/timing/timing.h"
#include "daemon/agent/waits/loops.h"
#include "daemon/agent/waits/waits.h"

#include <gnu/lib-names.h>
#include <pthread.h>
#include <string.h>

static long own_pid;

bool bt_is_borrowing_memory(void)
{
    long pid = own_pid > 0 && !bt_rings_are_inherited() ? bt_call(BT_CALL_GET_PID, 0) : 0;
    return pid > 0 && pid != own_pid;
}

static void adopt_process(void)
{
    bt_calls_forget();
    bt_sandbox_look();
    own_pid = bt_call(BT_CALL_GET_PID, 0);
    bt_rings_claim();
    bt_waits_forget();
    bt_loops_forget();
    bt_monitor_allow_tracing();
    bt_sampler_restart_in_child();
}

static void restart_in_child(void)
{
    BT_KEEP_ERRNO;
    bt_frames_forget();
    bt_marker_forget();
    adopt_process();
}

void bt_agent_catch_up(void)
{
    if (bt_rings_are_inherited())
        adopt_process();
}

void bt_agent_start(void)
{
    static atomic_bool has_started;
    if (atomic_load_explicit(&has_started, memory_order_relaxed) ||
        atomic_exchange(&has_started, true))
        return;
    BT_KEEP_ERRNO;
    bt_find_next_functions();
    if (!bt_monitor_is_named())
        return;
    struct bt_surroundings surroundings = {0};
    bt_sandbox_start(&surroundings);
    own_pid = bt_call(BT_CALL_GET_PID, 0);
    bt_memory_start();
    bt_clock_start();
    if (!bt_rings_init())
        return;
    bt_monitor_allow_tracing();
    pthread_atfork(NULL, NULL, restart_in_child);
    bt_marker_start();
    bt_loops_start();
    bt_sampler_start(&surroundings);
    bt_deaths_start();
    bt_timing_start(&surroundings);
}

/* Objects are listed in the order of their loading. */
static int stop_at_agent_or_libc(struct dl_phdr_info *object, size_t size, void *is_agent)
{
    (void)size;
    *(bool *)is_agent = bt_object_segment(object, PT_LOAD, (uintptr_t)&own_pid);
    const char *slash = strrchr(object->dlpi_name, '/');
    return *(bool *)is_agent || (slash && strcmp(slash + 1, LIBC_SO) == 0);
}

bool bt_agent_is_preloaded(void)
{
    bool is_agent = false;
    dl_iterate_phdr(stop_at_agent_or_libc, &is_agent);
    return is_agent;
}

__attribute__((constructor)) static void start(void)
{
    if (bt_agent_is_preloaded())
        bt_agent_start();
}

/* Other threads, and the destructors of other libraries, may go on marking: nothing is freed. */
__attribute__((destructor)) static void end(void)
{
    BT_KEEP_ERRNO;
    bt_sampler_end();
    bt_rings_announce_exit();
}
