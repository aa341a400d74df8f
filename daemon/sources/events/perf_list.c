#include "daemon/sources/events/catalogs.h"

#include <pthread.h>
#include <stdio.h>

#define MOST_EVENTS 100000

/* A name is indented by two spaces. Its code comes after its description, alone on a line. */
void bt_perf_list_read(FILE *text, bt_listed_events *events)
{
    char line[1024], name[256] = "", pmu[64], terms[512];
    while (events->count < MOST_EVENTS && fgets(line, sizeof line, text)) {
        int end = 0;
        if (strspn(line, " ") == 2) {
            if (sscanf(line, "%255s", name) != 1)
                name[0] = '\0';
        } else if (*name && sscanf(line, " %63[^ /[]/%511[^ /]/ %n", pmu, terms, &end) == 2 &&
                   end && !line[end] && strchr(terms, '=')) {
            bt_array_push(events, (struct bt_listed_event){bt_copy_text(name), bt_copy_text(pmu),
                                                           bt_copy_text(terms)});
        }
    }
}

void bt_listed_events_deinit(bt_listed_events *events)
{
    bt_array_for_each(event, events) {
        free(event->name);
        free(event->pmu);
        free(event->terms);
    }
    bt_array_deinit(events);
}

static bt_listed_events listed;

static void ask_perf(void)
{
    FILE *output = popen("timeout 5 perf list --details pmu </dev/null 2>/dev/null", "re");
    if (output) {
        bt_perf_list_read(output, &listed);
        pclose(output);
    }
}

const bt_listed_events *bt_perf_list(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, ask_perf);
    return &listed;
}
