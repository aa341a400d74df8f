#include "daemon/sources/events/catalogs.h"

#include <linux/perf_event.h>

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
/* PERF_COUNT_SW_CGROUP_SWITCHES, which older headers lack. */
#define CGROUP_SWITCHES 11

static const struct {
    const char *name;
    uint32_t type;
    uint64_t config;
} events[] = {
    {"cycles", HARDWARE(CPU_CYCLES)},
    {"cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", HARDWARE(INSTRUCTIONS)},
    {"cache-references", HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", HARDWARE(CACHE_MISSES)},
    {"branches", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", HARDWARE(BRANCH_MISSES)},
    {"bus-cycles", HARDWARE(BUS_CYCLES)},
    {"stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"ref-cycles", HARDWARE(REF_CPU_CYCLES)},
    {"cpu-clock", SOFTWARE(CPU_CLOCK)},
    {"task-clock", SOFTWARE(TASK_CLOCK)},
    {"page-faults", SOFTWARE(PAGE_FAULTS)},
    {"faults", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", SOFTWARE(CONTEXT_SWITCHES)},
    {"cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"alignment-faults", SOFTWARE(ALIGNMENT_FAULTS)},
    {"emulation-faults", SOFTWARE(EMULATION_FAULTS)},
    {"cgroup-switches", PERF_TYPE_SOFTWARE, CGROUP_SWITCHES},
};

/* By the kernel's numbers for a cache; and for an operation, then for its result. */
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
static const char *const accesses[] = {"loads",        "load-misses", "stores",
                                       "store-misses", "prefetches",  "prefetch-misses"};

bool bt_generic_find(const char *name, struct bt_event_code *code)
{
    for (size_t i = 0; i < BT_COUNT_OF(events); i++) {
        if (strcasecmp(name, events[i].name) == 0) {
            *code = (struct bt_event_code){events[i].type, .config = {events[i].config}};
            return true;
        }
    }
    for (size_t cache = 0; cache < BT_COUNT_OF(caches); cache++) {
        size_t length = strlen(caches[cache]);
        if (strncasecmp(name, caches[cache], length) != 0 || name[length] != '-')
            continue;
        for (size_t i = 0; i < BT_COUNT_OF(accesses); i++) {
            if (strcasecmp(name + length + 1, accesses[i]) != 0)
                continue;
            *code = (struct bt_event_code){PERF_TYPE_HW_CACHE,
                                           .config = {cache | i / 2 << 8 | i % 2 << 16}};
            return true;
        }
    }
    return false;
}

void bt_generic_list(bt_texts *names)
{
    for (size_t i = 0; i < BT_COUNT_OF(events); i++)
        bt_texts_add(names, events[i].name);
    for (size_t cache = 0; cache < BT_COUNT_OF(caches); cache++) {
        for (size_t i = 0; i < BT_COUNT_OF(accesses); i++)
            bt_array_push(names, bt_format("%s-%s", caches[cache], accesses[i]));
    }
}
