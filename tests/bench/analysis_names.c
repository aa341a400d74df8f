/* Writes a capture in which no two events are alike.
 *
 *     analysis_names FILE stacks|names COUNT SEED
 *
 * It has COUNT samples, each with a stack of its own out of 20,000 functions; or COUNT zones, each
 * with a name of its own. Another seed gives other stacks, or other durations for the same names.
 */
#include "common/capture/writer.h"

#include <fcntl.h>
#include <stdio.h>

#define FUNCTIONS 20000
#define SAMPLE_PERIOD 1000000
#define LONGEST_ZONE 100000

static uint64_t seed;

static uint32_t random_below(uint32_t limit)
{
    return (uint32_t)(bt_hash_combine(3, ++seed) % limit);
}

/* Rows are appended, since looking for equal ones would take most of the time. */
static uint32_t add_name(struct bt_capture *capture, const char *kind, uint32_t number)
{
    BT_AUTO_FREE char *name = bt_format("%s_%u", kind, number);
    struct bt_function function = {.name = bt_append_row(capture, BT_TABLE_STRINGS, &name)};
    struct bt_location location = {.function =
                                       bt_append_row(capture, BT_TABLE_FUNCTIONS, &function)};
    return bt_append_row(capture, BT_TABLE_LOCATIONS, &location);
}

static bool fill(struct bt_capture *capture, bool has_zones, uint32_t count, struct bt_error *error)
{
    struct bt_metric metric = {has_zones ? 0 : SAMPLE_PERIOD,
                               bt_add_string(capture, has_zones ? "zones" : "cpu"),
                               .unit = bt_add_string(capture, "ns")};
    uint32_t thread = bt_add_thread(capture, (struct bt_thread){.pid = 1000, .tid = 1000});
    uint32_t track =
        bt_add_track(capture, (struct bt_track){has_zones ? BT_TRACK_ZONES : BT_TRACK_SAMPLES,
                                                thread, .metric = bt_add_metric(capture, metric)});
    for (uint32_t i = 0; !has_zones && i < FUNCTIONS; i++)
        add_name(capture, "engine::function", i);
    for (uint32_t i = 0; i < count; i++) {
        struct bt_event event = {.time = (int64_t)i * SAMPLE_PERIOD};
        struct bt_stack stack;
        if (has_zones) {
            stack = (struct bt_stack){0, add_name(capture, "request", i)};
            event.duration = random_below(LONGEST_ZONE);
        } else {
            stack = (struct bt_stack){random_below(i + 1), 1 + random_below(FUNCTIONS)};
            event.value = SAMPLE_PERIOD;
            event.samples = 1;
        }
        event.stack = bt_append_row(capture, BT_TABLE_STACKS, &stack);
        if (!bt_add_event(capture, track, &event, error))
            return false;
    }
    bt_capture_finish(capture);
    return true;
}

int main(int argc, char **argv)
{
    int fd = argc == 5 ? open(argv[1], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644) : -1;
    if (fd < 0) {
        fprintf(stderr, "usage: analysis_names FILE stacks|names COUNT SEED\n");
        return 2;
    }
    seed = strtoull(argv[4], NULL, 10) << 32;
    struct bt_error error;
    BT_AUTO_CAPTURE *capture = bt_capture_create();
    if (fill(capture, strcmp(argv[2], "names") == 0, (uint32_t)strtoul(argv[3], NULL, 10),
             &error) &&
        bt_capture_write(capture, fd, &error))
        return 0;
    fprintf(stderr, "analysis_names: %s\n", error.message);
    return 1;
}
