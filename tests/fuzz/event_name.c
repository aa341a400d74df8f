/* The name of an --event, which a peer may send, against the PMUs of this machine; and the same
 * bytes as perf's list of events. */
#include "common/base/recording_options.h"
#include "daemon/sources/events/catalogs.h"
#include "tests/fuzz/target.h"

static void prepare(fuzz_seeds *seeds)
{
    static const char *const names[] = {"cycles:upp,LLC-load-misses",
                                        "r0x1c4",
                                        "msr/tsc/",
                                        "software/config=2,r1/u",
                                        "mem_load_retired.l3_miss",
                                        "  a.b\n     [c]\n      cpu/event=0x1/ \n"};
    for (size_t i = 0; i < BT_COUNT_OF(names); i++) {
        bt_buffer seed = {0};
        bt_buffer_add_text(&seed, names[i]);
        bt_array_push(seeds, seed);
    }
}

static bool run(const uint8_t *bytes, size_t size)
{
    struct bt_error error;
    bool is_list = false;
    FILE *list = size ? fmemopen((void *)bytes, size, "r") : NULL;
    if (list) {
        BT_CLEANUP(bt_listed_events_deinit) bt_listed_events events = {0};
        bt_perf_list_read(list, &events);
        fclose(list);
        is_list = events.count > 0;
        bt_array_for_each(event, &events)
            FUZZ_REQUIRE(*event->name && *event->pmu, "a listed event has a name and a PMU");
    }
    BT_AUTO_FREE char *text = bt_format("%.*s", (int)size, (const char *)bytes);
    BT_CLEANUP(bt_recording_options_deinit) struct bt_recording_options options = {0};
    if (!bt_recording_options_set(&options, "event", text, &error))
        return is_list;
    bt_array_for_each(name, &options.events) {
        BT_CLEANUP(bt_named_event_deinit) struct bt_named_event event;
        if (bt_named_event_init(&event, *name, &error))
            FUZZ_REQUIRE(event.codes.count, "a name that is known has a code");
    }
    return true;
}

const struct fuzz_target fuzz_target = {prepare, run};
