#include "daemon/sources/cpus.h"

#include "common/base/file.h"

#include <sched.h>
#include <unistd.h>

enum {
    MOST_CPUS = 8192
};

static void add_range(bt_cpus *cpus, long first, long last)
{
    for (long cpu = first; cpu <= last && cpu < MOST_CPUS; cpu++)
        bt_array_push(cpus, (int)cpu);
}

void bt_cpus_parse(const char *list, bt_cpus *cpus)
{
    for (char *end; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        long first = strtol(list, &end, 10);
        add_range(cpus, first, *end == '-' ? strtol(end + 1, &end, 10) : first);
    }
}

bool bt_cpus_contain(const bt_cpus *cpus, int cpu)
{
    bt_array_for_each(other, cpus) {
        if (*other == cpu)
            return true;
    }
    return false;
}

void bt_cpus_list_online(bt_cpus *cpus)
{
    char list[4096];
    if (bt_file_read_small(list, sizeof list, "/sys/devices/system/cpu/online"))
        bt_cpus_parse(list, cpus);
    else
        add_range(cpus, 0, sysconf(_SC_NPROCESSORS_CONF) - 1);
    /* LXC makes that file up for a container, and numbers its CPUs from 0 whichever they are. */
    cpu_set_t allowed;
    bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    for (int cpu = 0; is_known && cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET((size_t)cpu, &allowed) && !bt_cpus_contain(cpus, cpu))
            bt_array_push(cpus, cpu);
    }
}
