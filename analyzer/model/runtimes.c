#include "analyzer/model/runtimes.h"

#include "common/base/paths.h"
#include "common/capture/scan.h"
#include "common/symbols/image_cache.h"

#include <fnmatch.h>

#define LEAST_SHARE 0.2
#define LEAST_SAMPLES 20
#define MOST_BLOCKS_EXAMINED 64

static const struct runtime {
    const char *binaries[2]; /* patterns for a file's name */
    const char *interpreter; /* the function under which all interpreted code runs */
    bool compiles;
    const char *language;
    const char *advice;
} runtimes[] = {
    {{"node", "libnode.so*"},
     "Builtins_InterpreterEntryTrampoline",
     true,
     "JavaScript",
     "run node with --perf-basic-prof --interpreted-frames-native-stack"},
    {{"libjvm.so"},
     NULL,
     true,
     "JVM",
     "run java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
     "-XX:+DumpPerfMapAtExit, and before a trigger run `jcmd PID Compiler.perfmap`"},
    {{"libcoreclr.so"},
     NULL,
     true,
     ".NET",
     "run it with DOTNET_PerfMapEnabled=1, and for the precompiled libraries DOTNET_ReadyToRun=0"},
    {{NULL},
     "_PyEval_EvalFrameDefault",
     false,
     "Python",
     "run Python 3.12 or later with -X perf, or with PYTHONPERFSUPPORT=1"},
};

/* What a function, a stack or a process has in it. The first two are sets of runtimes. */
struct signs {
    uint8_t binaries;
    uint8_t interpreters;
    bool has_unnamed;
    bool has_named; /* generated code, both */
};

struct process_weights {
    struct signs signs;
    double named;
    double unnamed[BT_COUNT_OF(runtimes)];
};

static void add_signs(struct signs *to, struct signs from)
{
    to->binaries |= from.binaries;
    to->interpreters |= from.interpreters;
    to->has_unnamed |= from.has_unnamed;
    to->has_named |= from.has_named;
}

static struct signs signs_of_binary(const char *path)
{
    struct signs signs = {.has_named = strcmp(path, BT_PATH_ANONYMOUS) == 0};
    for (size_t i = 0; i < BT_COUNT_OF(runtimes); i++)
        for (size_t j = 0; j < BT_COUNT_OF(runtimes[i].binaries) && runtimes[i].binaries[j]; j++)
            if (fnmatch(runtimes[i].binaries[j], bt_path_name(path), 0) == 0)
                signs.binaries |= (uint8_t)(1U << i);
    return signs;
}

/* By stack id. NULL when there is no runtime in the capture. */
static struct signs *find_signs(const struct bt_capture *capture)
{
    uint32_t count = bt_row_count(capture, BT_TABLE_BINARIES);
    BT_AUTO_FREE struct signs *binaries = bt_allocate(count, sizeof *binaries);
    for (uint32_t id = 1; id < count; id++)
        binaries[id] = signs_of_binary(bt_string_at(capture, bt_binary_at(capture, id)->path));

    struct signs all = {0};
    count = bt_row_count(capture, BT_TABLE_FUNCTIONS);
    BT_AUTO_FREE struct signs *functions = bt_allocate(count, sizeof *functions);
    for (uint32_t id = 1; id < count; id++) {
        const struct bt_function *function = bt_function_at(capture, id);
        struct signs *signs = &functions[id];
        *signs = binaries[function->binary];
        signs->has_unnamed = signs->has_named && function->flags & BT_FUNCTION_UNNAMED;
        signs->has_named &= !signs->has_unnamed;
        for (size_t i = 0; i < BT_COUNT_OF(runtimes) && function->binary; i++)
            if (runtimes[i].interpreter &&
                strcmp(bt_string_at(capture, function->name), runtimes[i].interpreter) == 0)
                signs->interpreters |= (uint8_t)(1U << i);
        add_signs(&all, *signs);
    }
    if (!all.binaries && !all.interpreters)
        return NULL;

    count = bt_row_count(capture, BT_TABLE_STACKS);
    struct signs *stacks = bt_allocate(count, sizeof *stacks);
    for (uint32_t id = 1; id < count; id++) {
        const struct bt_stack *stack = bt_stack_at(capture, id);
        stacks[id] = stacks[stack->parent];
        add_signs(&stacks[id], functions[bt_location_at(capture, stack->location)->function]);
    }
    return stacks;
}

static void add_sample(struct process_weights *process, struct signs signs, double weight)
{
    add_signs(&process->signs, signs);
    process->named += signs.has_named ? weight : 0;
    for (size_t i = 0; i < BT_COUNT_OF(runtimes) && !signs.has_named; i++)
        if (signs.interpreters >> i & 1 || (signs.has_unnamed && runtimes[i].compiles))
            process->unnamed[i] += weight;
}

static bool has_cpu_samples(const struct bt_capture *capture, uint32_t id)
{
    const struct bt_track *track = bt_track_at(capture, id);
    return track->kind == BT_TRACK_SAMPLES &&
           bt_metric_at(capture, track->metric)->role == BT_METRIC_CPU;
}

void bt_warn_of_runtimes(const struct bt_capture *capture, bt_texts *warnings)
{
    BT_AUTO_FREE struct signs *stacks = find_signs(capture);
    uint32_t tracks = stacks ? bt_row_count(capture, BT_TABLE_TRACKS) : 0;
    size_t blocks = 0, passed = 0, samples = 0;
    for (uint32_t id = 1; id < tracks; id++)
        blocks += has_cpu_samples(capture, id) ? bt_track_events_at(capture, id)->blocks.count : 0;

    BT_ARRAY(struct process_weights) processes = {0};
    bt_array_reserve(&processes, 1);
    struct bt_map by_pid = {0};
    bt_events events = {0};
    double total = 0;
    for (uint32_t id = 1; id < tracks; id++) {
        if (!has_cpu_samples(capture, id))
            continue;
        uint64_t pid = (uint64_t)bt_thread_at(capture, bt_track_at(capture, id)->thread)->pid;
        if (!bt_map_get(&by_pid, pid)) {
            bt_array_resize(&processes, processes.count + 1);
            bt_map_put(&by_pid, pid, processes.count);
        }
        struct process_weights *process = &processes.items[bt_map_get(&by_pid, pid) - 1];
        for (size_t block = 0; block < bt_track_events_at(capture, id)->blocks.count; block++) {
            if (passed++ % (blocks / MOST_BLOCKS_EXAMINED + 1))
                continue;
            bt_read_block(capture, id, block, &events);
            samples += events.count;
            bt_array_for_each(event, &events) {
                add_sample(process, stacks[event->stack], event->value);
                total += event->value;
            }
        }
    }

    for (size_t i = 0; i < BT_COUNT_OF(runtimes) && samples >= LEAST_SAMPLES; i++) {
        double unnamed = 0;
        bt_array_for_each(process, &processes)
            if ((process->signs.binaries | process->signs.interpreters) >> i & 1 &&
                process->unnamed[i] > process->named)
                unnamed += process->unnamed[i];
        if (total > 0 && unnamed >= LEAST_SHARE * total)
            bt_array_push(warnings,
                          bt_format("about %.0f%% of the samples are under %s functions that have "
                                    "no names; %s",
                                    100 * unnamed / total, runtimes[i].language,
                                    runtimes[i].advice));
    }
    bt_array_deinit(&events);
    bt_map_deinit(&by_pid);
    bt_array_deinit(&processes);
}
