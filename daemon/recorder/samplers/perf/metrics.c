#include "daemon/recorder/samplers/perf/metrics.h"

#include "daemon/recorder/feed.h"
#include "daemon/recorder/tracking/samples.h"

#include <errno.h>

/* At the normal rate, every 31st fault is sampled. */
#define FAULT_PERIOD_TIMES_RATE (31 * BT_RATE_NORMAL)
/* No skid. The next level also removes bias, but only one counter of a core may have it. */
#define USUAL_PRECISION 2
/* The kernel turns the counters every few ms, so a share is taken over about this much CPU time. */
#define SHARING_SPAN (200.0 * BT_MILLISECOND)
#define SHORTEST_SHARING_SPAN (10.0 * BT_MILLISECOND)
/* The two times are not read at one moment. */
#define NEARLY_ALWAYS 0.97

/* ---- Opening ---- */

static void choose_period(const struct bt_recording *recording, struct bt_series *series,
                          struct perf_event_attr *attributes)
{
    uint64_t config = attributes->config;
    if (attributes->type != PERF_TYPE_SOFTWARE) {
        attributes->freq = 1;
        attributes->sample_freq = (uint64_t)recording->rate;
        attributes->sample_type |= PERF_SAMPLE_PERIOD;
        return;
    }
    /* These come in bursts, which the kernel's own choice of period follows too late. */
    bool is_frequent = config == PERF_COUNT_SW_PAGE_FAULTS ||
                       config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                       config == PERF_COUNT_SW_CONTEXT_SWITCHES;
    series->period =
        is_frequent ? bt_prime_near(BT_MAX(FAULT_PERIOD_TIMES_RATE / recording->rate, 1)) : 1;
    if (config <= PERF_COUNT_SW_TASK_CLOCK) {
        series->period = BT_SECOND / recording->rate;
        series->unit = "ns";
    }
    attributes->sample_period = (uint64_t)series->period;
}

static bool occurs_only_in_kernel(const struct perf_event_attr *attributes)
{
    return attributes->type == PERF_TYPE_SOFTWARE &&
           (attributes->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
            attributes->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
            attributes->config > PERF_COUNT_SW_BPF_OUTPUT);
}

static const char *why_refused(int code)
{
    return code == ENOENT || code == EOPNOTSUPP || code == ENODEV
               ? "this processor or virtual machine has no such counter"
           : code == EINVAL ? "its PMU cannot sample it for a program's threads"
           : code == EACCES ? "it needs the kernel's permission (sudo sysctl "
                              "kernel.perf_event_paranoid=1)"
                            : strerror(code);
}

/* A PMU does not say what it demands, but only refuses. Apple's, and Intel's for precise events on
 * some kernels, want guests left out; others cannot leave out anything. */
static int open_as_allowed(struct bt_perf_source source, struct perf_event_attr attributes,
                           int precision, bt_perf_source_opener *open, void *context)
{
    static const struct {
        bool guest, hypervisor;
    } exclusions[] = {{false, true}, {true, true}, {false, false}};
    int plain_code = 0;
    for (; precision >= 0; precision--) {
        attributes.precise_ip = (unsigned)precision & 3;
        source.series.metric_flags = precision >= USUAL_PRECISION ? BT_METRIC_PRECISE : 0;
        for (size_t i = 0; i < BT_COUNT_OF(exclusions); i++) {
            attributes.exclude_guest = exclusions[i].guest;
            attributes.exclude_hv = exclusions[i].hypervisor;
            int code = open(context, source, attributes);
            if (!code)
                return 0;
            plain_code = i == 0 ? code : plain_code;
        }
    }
    return plain_code;
}

static bool is_on_every_cpu(const bt_event_codes *codes, const struct bt_perf_rings *rings)
{
    bt_array_for_each(ring, &rings->each) {
        if (!bt_event_code_for(codes, ring->cpu))
            return false;
    }
    return true;
}

void bt_perf_metric_open(struct bt_recording *recording, const char *name,
                         struct perf_event_attr base, const struct bt_perf_rings *rings,
                         bt_perf_source_opener *open, void *context)
{
    struct bt_perf_source source = {
        .role = BT_PERF_METRIC,
        .series = {.kind = BT_TRACK_SAMPLES, .metric = name, .unit = "count"},
    };
    struct bt_error error;
    if (!bt_named_event_init(&source.named, name, &error)) {
        bt_info_warn(&recording->info, "%s", error.message);
        bt_named_event_deinit(&source.named);
        return;
    }
    const struct bt_named_event *named = &source.named;
    base.type = named->codes.items[0].type;
    base.config = named->codes.items[0].config[0];
    choose_period(recording, &source.series, &base);
    bool lacks_kernel = base.exclude_kernel && (named->omits_user || occurs_only_in_kernel(&base));
    base.exclude_user = named->omits_user;
    base.exclude_kernel |= named->omits_kernel;
    int precision = base.type == PERF_TYPE_SOFTWARE        ? 0
                    : named->precision == BT_ANY_PRECISION ? USUAL_PRECISION
                                                           : named->precision;
    int code = lacks_kernel ? EACCES : open_as_allowed(source, base, precision, open, context);
    if (code) {
        bt_info_warn(&recording->info, "%s is not recorded: %s.", name,
                     why_refused(code == ESRCH ? ENOENT : code));
        bt_named_event_deinit(&source.named);
    } else if (!is_on_every_cpu(&named->codes, rings)) {
        bt_info_warn(&recording->info,
                     "Only some of the cores can count %s, so what ran on the others is missing "
                     "from it.",
                     name);
    }
}

/* ---- Sharing ---- */

/* The side band is a software event, so it runs whenever the program does. An event's own time
 * enabled will not do: it goes on while its thread is on another CPU. */
static void rescale(struct bt_perf_source *source, const struct bt_perf_event *side_band)
{
    struct bt_counter_share *share = &source->share;
    uint64_t ran = bt_perf_event_time_running(side_band, &source->named.codes);
    uint64_t counted = bt_perf_event_time_running(&source->event, &source->named.codes);
    /* The sums fall when a duplicate descriptor is closed. */
    if (ran > share->ran && counted >= share->counted) {
        double kept = SHARING_SPAN / (SHARING_SPAN + (double)(ran - share->ran));
        share->ran_lately = share->ran_lately * kept + (double)(ran - share->ran);
        share->counted_lately = share->counted_lately * kept + (double)(counted - share->counted);
    }
    share->ran = ran;
    share->counted = counted;
    if (share->ran_lately < SHORTEST_SHARING_SPAN)
        return;
    bool is_shared = share->counted_lately < NEARLY_ALWAYS * share->ran_lately;
    source->scale =
        is_shared && share->counted_lately >= 1 ? share->ran_lately / share->counted_lately : 1;
    if (share->ran_lately < SHARING_SPAN / 2 || !is_shared)
        return;
    bt_info_warn(&source->sampler->recording->info,
                 counted ? "%s had to share a hardware counter, so its weights are scaled up for "
                           "the time that it had none; fewer events at once give surer figures."
                         : "%s got no hardware counter for a time; record fewer events at once.",
                 source->series.metric);
}

void bt_perf_metrics_rescale(struct bt_perf_sampler *sampler, int64_t now)
{
    bt_array_for_each(each, &sampler->sources) {
        struct bt_perf_source *source = *each;
        /* A reading interrupts the program's CPUs, so they come often only until one is sure. */
        bool is_due = now - source->share.read_at >= BT_COUNTER_INTERVAL ||
                      source->share.ran_lately < SHARING_SPAN / 4;
        if (source->role != BT_PERF_METRIC || !source->event.attributes.freq || !is_due)
            continue;
        source->share.read_at = now;
        rescale(source, &sampler->sources.items[0]->event);
    }
}
