#include "daemon/recorder/samplers/perf/perf_sampler.h"

#include "common/base/units.h"
#include "daemon/recorder/samplers/perf/metrics.h"
#include "daemon/recorder/tracking/samples.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

enum {
    /* A sample takes this much of the ring however little stack there is, so it starts modest. */
    USUAL_STACK_COPY = 32 << 10,
    /* Bytes of ring for each Hz, below which samples are lost while the drain waits for a CPU. */
    RING_BYTES_PER_HERTZ = 200,
};

struct setup {
    struct bt_perf_sampler *sampler;
    const struct bt_perf_rings *rings;
    bt_pids tids;
    bool sees_kernel;
};

/* Returns 0 or an errno value. */
static int add_source(void *context, struct bt_perf_source source,
                      struct perf_event_attr attributes)
{
    struct setup *setup = context;
    bool is_held = setup->sampler->recording->is_held;
    attributes.inherit = 1;
    attributes.disabled = is_held || source.role == BT_PERF_DEEP_CLOCK;
    attributes.enable_on_exec = is_held && source.role != BT_PERF_DEEP_CLOCK;
    source.sampler = setup->sampler;
    source.scale = 1;
    int code = bt_perf_event_init_coded(&source.event, &attributes, source.named.codes,
                                        &setup->tids, setup->rings);
    if (!code)
        bt_array_push(&setup->sampler->sources, bt_copy_bytes(&source, sizeof source));
    return code;
}

static struct perf_event_attr with_stacks(uint32_t type, uint64_t config, uint64_t period)
{
    struct perf_event_attr attributes = bt_perf_attributes(type, config);
    attributes.sample_period = period;
    attributes.sample_regs_user = bt_registers_perf_mask(BT_ARCHITECTURE_NATIVE);
    /* A kernel refuses these where it cannot give registers. */
    if (attributes.sample_regs_user)
        attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_stack_user = USUAL_STACK_COPY;
    return attributes;
}

static struct perf_event_attr with_kernel(const struct setup *setup,
                                          struct perf_event_attr attributes)
{
    if (setup->sees_kernel) {
        attributes.exclude_kernel = 0;
        attributes.exclude_callchain_user = 1;
        attributes.sample_type |= PERF_SAMPLE_CALLCHAIN;
    }
    return attributes;
}

/* A clock without a period takes no samples, and has no timer. The dummy event would do as well,
 * but belongs to another PMU, and the kernel stops and starts each PMU at every switch. */
static int add_side_band(struct setup *setup)
{
    struct perf_event_attr attributes =
        bt_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = 1;
    attributes.task = attributes.context_switch = 1;
    return add_source(setup, (struct bt_perf_source){.role = BT_PERF_SIDE_BAND}, attributes);
}

static int add_clocks(struct setup *setup)
{
    struct bt_perf_source source = {
        .role = BT_PERF_CLOCK,
        .series = bt_cpu_series(setup->sampler->recording),
    };
    struct perf_event_attr attributes =
        with_stacks(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, (uint64_t)source.series.period);
    setup->sees_kernel = true;
    int code = add_source(setup, source, with_kernel(setup, attributes));
    if (code) {
        setup->sees_kernel = false;
        code = add_source(setup, source, attributes);
    }
    /* An inherited event cannot be changed, so the larger copy has to be an event of its own. That
     * one also has the kernel follow the frame pointers, which reach past any copy. */
    source.role = BT_PERF_DEEP_CLOCK;
    attributes = with_kernel(setup, attributes);
    attributes.sample_stack_user = BT_LARGEST_STACK_COPY;
    attributes.sample_type |= PERF_SAMPLE_CALLCHAIN;
    attributes.exclude_callchain_kernel = !setup->sees_kernel;
    attributes.exclude_callchain_user = 0;
    return code ? code : add_source(setup, source, attributes);
}

static void add_wakers(struct setup *setup)
{
    struct bt_perf_source source = {.role = BT_PERF_WAKING};
    uint64_t id = 0;
    bool is_known = bt_perf_find_tracepoint("sched/sched_waking", "pid", &id, &source.woken_offset);
    struct perf_event_attr attributes = bt_perf_attributes(PERF_TYPE_TRACEPOINT, id);
    attributes.exclude_kernel = 0;
    attributes.sample_period = 1;
    attributes.sample_type |= PERF_SAMPLE_RAW;

    const char *need = NULL;
    if (!bt_perf_tracepoints_use_our_pids())
        need = "a monitor outside the container";
    else if (!is_known || add_source(setup, source, attributes))
        need = "CAP_PERFMON and a readable /sys/kernel/tracing";
    if (need)
        bt_info_warn(&setup->sampler->recording->info,
                     "Which thread ended each wait is not known: that needs %s.", need);
}

static void add_wait_stacks(struct setup *setup)
{
    struct perf_event_attr attributes =
        with_stacks(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 1);
    attributes.exclude_kernel = 0;
    if (add_source(setup, (struct bt_perf_source){.role = BT_PERF_SWITCH_STACK}, attributes)) {
        bt_info_warn(&setup->sampler->recording->info,
                     "--wait-stacks needs the kernel's permission (sudo sysctl "
                     "kernel.perf_event_paranoid=1), so only long waits have stacks.");
        return;
    }
    add_wakers(setup);
}

static int64_t choose_rate(struct bt_recording *recording, const struct bt_perf_rings *rings)
{
    int64_t rate = recording->options.rate;
    int64_t fitting = (int64_t)rings->size / RING_BYTES_PER_HERTZ;
    if (rings->size < BT_PERF_RING_SIZE && rate > fitting) {
        rate = fitting;
        bt_info_warn(&recording->info,
                     "The rate was lowered to about %" PRId64
                     " Hz, since only %s of memory for each "
                     "CPU could be locked; ulimit -l raises that.",
                     rate, bt_show_size(rings->size).text);
    }
    char text[16];
    BT_SYSTEM_READ(text, sizeof text, "/proc/sys/kernel/perf_event_max_sample_rate");
    int64_t allowed = strtol(text, NULL, 10);
    if (allowed > 0 && rate > allowed) {
        rate = allowed;
        bt_info_warn(&recording->info,
                     "The rate was lowered to about %" PRId64 " Hz, which is "
                     "kernel.perf_event_max_sample_rate.",
                     rate);
    }
    return bt_prime_near(rate);
}

static void add_extras(struct setup *setup)
{
    const struct bt_recording_options *options = &setup->sampler->recording->options;
    bt_array_for_each(name, &options->events)
        bt_perf_metric_open(setup->sampler->recording, *name,
                            with_kernel(setup, with_stacks(0, 0, 0)), setup->rings, add_source,
                            setup);
    if (options->wait_stacks)
        add_wait_stacks(setup);
}

struct bt_perf_sampler *bt_perf_sampler_create(struct bt_recording *recording,
                                               const struct bt_perf_rings *rings)
{
    struct bt_perf_sampler *sampler = bt_new(struct bt_perf_sampler);
    sampler->recording = recording;
    sampler->loss_checked_at = sampler->counted_at = bt_system_now();
    recording->rate = choose_rate(recording, rings);

    struct setup setup = {.sampler = sampler, .rings = rings};
    size_t position = 0;
    for (const struct bt_live_thread *thread; (thread = bt_next_thread(recording, &position));)
        bt_array_push(&setup.tids, thread->identity.tid);
    int code = add_side_band(&setup);
    code = code ? code : add_clocks(&setup);
    if (!code)
        add_extras(&setup);
    bt_array_deinit(&setup.tids);
    if (!code)
        return sampler;

    /* The rings could be opened, so the kernel has nothing against perf as such. */
    bt_error_set_errno(&recording->refusal, code, "cannot record process %d", recording->pid);
    if (code == EACCES || code == EPERM)
        bt_error_advise(&recording->refusal, "it is another user's, or protects its memory");
    bt_perf_sampler_destroy(sampler);
    return NULL;
}

void bt_perf_sampler_destroy(struct bt_perf_sampler *sampler)
{
    bt_array_for_each(source, &sampler->sources) {
        bt_perf_event_deinit(&(*source)->event);
        bt_named_event_deinit(&(*source)->named);
        free(*source);
    }
    bt_array_deinit(&sampler->sources);
    bt_array_deinit(&sampler->cpus);
    free(sampler);
}

double bt_perf_sampler_flow(const struct bt_perf_sampler *sampler)
{
    const struct bt_recording *recording = sampler->recording;
    if (recording->options.events.count || recording->options.wait_stacks)
        return INFINITY;
    return (double)recording->rate * (sampler->is_deep ? BT_LARGEST_STACK_COPY : USUAL_STACK_COPY);
}

void bt_perf_sampler_deepen(struct bt_perf_sampler *sampler)
{
    if (sampler->is_deep)
        return;
    sampler->is_deep = true;
    bt_array_for_each(source, &sampler->sources) {
        if ((*source)->role == BT_PERF_CLOCK || (*source)->role == BT_PERF_DEEP_CLOCK)
            bt_perf_event_enable(&(*source)->event, (*source)->role == BT_PERF_DEEP_CLOCK);
    }
}
