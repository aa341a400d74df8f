#include "analyzer/model/hitches/graphics.h"

#include "analyzer/model/gpu/spans.h"
#include "analyzer/model/hitches/verdict.h"
#include "analyzer/model/spread.h"

#define NEIGHBOURS 30 /* on each side */
#define FRAMES_IN_FLIGHT 4

/* ---- The calls ---- */

static bool waits_for_gpu(enum bt_hitch_kind kind)
{
    return kind == BT_KIND_GPU || kind == BT_KIND_READ_BACK || kind == BT_KIND_UPLOAD;
}

/* Sets the call that has the most of that kind. Returns the excess in all calls that may wait for
 * the GPU. */
static double find_call(struct bt_finding *finding, const struct bt_witnesses *witnesses,
                        const struct bt_evidence *evidence, double excess)
{
    const struct bt_capture *capture = witnesses->capture;
    BT_AUTO_LEDGER zones = {0};
    bt_evidence_sum_zones(evidence, witnesses, evidence->instances->items[evidence->hitch].thread,
                          &zones);
    struct bt_ledger calls[BT_KIND_END] = {0};
    double times[BT_KIND_END] = {0}, waited = 0;
    bt_array_for_each(zone, &zones.entries) {
        uint32_t function = bt_location_function(capture, bt_stack_at(capture, zone->id)->location);
        enum bt_hitch_kind kind = bt_kind_of_call(bt_function_plain_name(capture, function));
        if (kind != BT_KIND_SHADER_COMPILE && !waits_for_gpu(kind))
            continue;
        bt_contrast_add(&bt_ledger_at(&calls[kind], function)->time, zone->time);
        times[kind] += bt_excess(zone->time);
        waited += waits_for_gpu(kind) ? bt_excess(zone->time) : 0;
    }
    for (enum bt_hitch_kind kind = 0; kind < BT_KIND_END; kind++) {
        const struct bt_ledger_entry *call = bt_ledger_greatest(&calls[kind]);
        if (call && times[kind] > excess / 2 && !finding->graphics.call) {
            finding->graphics.call = call->id;
            finding->graphics.in_call = bt_excess(call->time);
            /* A driver may put off compiling until any call, and a call may find no CPU or
             * wait for the display server. */
            if (finding->kind != BT_KIND_SHADER_COMPILE && finding->kind != BT_KIND_PREEMPTED &&
                finding->kind != BT_KIND_DISPLAY_SERVER)
                finding->kind = kind;
        }
        bt_ledger_deinit(&calls[kind]);
    }
    return waited;
}

/* ---- The GPU's work ---- */

/* A frame, and the run of its process's frames around it. */
struct gpu_neighbourhood {
    const struct bt_gpu_frame *first;
    const struct bt_gpu_frame *subject;
    const struct bt_gpu_frame *end;
};

static struct gpu_neighbourhood around(const bt_gpu_frames *frames,
                                       const struct bt_gpu_frame *subject, ptrdiff_t reach)
{
    struct gpu_neighbourhood run = {subject, subject, subject + 1};
    while (run.first > frames->items && subject - run.first < reach &&
           run.first[-1].pid == subject->pid)
        run.first--;
    while (run.end < frames->items + frames->count && run.end - subject <= reach &&
           run.end->pid == subject->pid)
        run.end++;
    return run;
}

static int64_t work_during(const struct bt_gpu_frame *frame, struct bt_range range)
{
    int64_t overlap = BT_MIN(frame->worked.to, range.to) - BT_MAX(frame->worked.from, range.from);
    return BT_MIN(BT_MAX(overlap, 0), frame->busy);
}

/* The CPU feels a slow frame of the GPU's only when it may run no further ahead. `*is_whole` says
 * whether all frames that could be the one are known. */
static const struct bt_gpu_frame *find_heaviest(const bt_gpu_frames *frames,
                                                const struct bt_gpu_frame *felt, bool *is_whole)
{
    const struct bt_gpu_frame *heaviest = NULL;
    *is_whole = true;
    for (const struct bt_gpu_frame *frame = around(frames, felt, FRAMES_IN_FLIGHT).first;
         frame <= felt; frame++) {
        *is_whole &= frame->has_busy;
        if ((frame->has_busy || (frame->flags & BT_SPAN_BEGAN_EARLIER && frame->busy)) &&
            (!heaviest || work_during(frame, felt->range) >= work_during(heaviest, felt->range)))
            heaviest = frame;
    }
    return heaviest;
}

/* Negative when there is none to go by. */
static int64_t find_typical(struct gpu_neighbourhood run)
{
    bt_durations times = {0};
    for (const struct bt_gpu_frame *frame = run.first; frame < run.end; frame++) {
        if (frame != run.subject && frame->has_busy)
            bt_array_push(&times, frame->busy);
    }
    struct bt_spread spread = bt_spread_of(&times);
    bt_array_deinit(&times);
    return spread.count ? spread.median : -1;
}

static bool is_ordinary(const struct bt_gpu_frame *frame, const struct bt_graphics_finding *gpu)
{
    return frame->has_busy && frame->busy - gpu->typical < (gpu->busy - gpu->typical) / 2;
}

static void find_label(struct bt_graphics_finding *gpu, const struct bt_witnesses *witnesses,
                       struct gpu_neighbourhood run)
{
    const struct bt_capture *capture = witnesses->capture;
    struct bt_range range = run.subject->worked;
    double ordinary = 0;
    for (const struct bt_gpu_frame *frame = run.first; frame < run.end; frame++) {
        if (!is_ordinary(frame, gpu))
            continue;
        ordinary++;
        range = (struct bt_range){BT_MIN(range.from, frame->worked.from),
                                  BT_MAX(range.to, frame->worked.to)};
    }
    BT_AUTO_LEDGER labels = {0};
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        if (!bt_track_is_gpu(capture, id) || !track->depth ||
            bt_thread_at(capture, track->thread)->pid != run.subject->pid)
            continue;
        BT_AUTO_GPU_SCAN scan = bt_gpu_scan_track(capture, id, range);
        for (struct bt_gpu_span span; bt_gpu_scan_next(&scan, &span);) {
            const struct bt_gpu_frame *frame =
                bt_gpu_frame_of_work(&witnesses->gpu_frames, run.subject->pid, span.submitted);
            double time = (double)(span.own.to - span.own.from);
            if (frame == run.subject && span.own.to >= frame->range.from)
                bt_ledger_at(&labels, span.event->stack)->time.in_hitch += time;
            else if (frame && frame >= run.first && frame < run.end && is_ordinary(frame, gpu))
                bt_ledger_at(&labels, span.event->stack)->time.usual += time / ordinary;
        }
    }
    /* A stack's id is above its parent's. */
    bt_array_for_each(label, &labels.entries) {
        if (label->id > gpu->label &&
            bt_excess(label->time) > (double)(gpu->busy - gpu->typical) / 2) {
            gpu->label = label->id;
            gpu->in_label = bt_excess(label->time);
        }
    }
}

/* The thread may as well wait for another, which waits for the GPU. */
static bool may_wait_through_others(const struct bt_finding *finding)
{
    const struct bt_chain *chain = &finding->chain;
    bool ends_at_work = chain->count && chain->links[chain->count - 1].state != BT_STATE_BLOCKED;
    return finding->state == BT_CAUSE_BLOCKED && !ends_at_work && chain->kind != BT_WAIT_FILE &&
           (!finding->kind || finding->kind == BT_KIND_WORKERS || finding->kind == BT_KIND_LOCK);
}

static void find_work(struct bt_finding *finding, const struct bt_witnesses *witnesses,
                      const struct bt_instance *instance, double excess, double waited)
{
    const bt_gpu_frames *frames = &witnesses->gpu_frames;
    const struct bt_gpu_frame *felt = bt_gpu_frame_at(
        frames, bt_thread_at(witnesses->capture, instance->thread)->pid, instance->start);
    bool is_whole = false;
    const struct bt_gpu_frame *heaviest = felt ? find_heaviest(frames, felt, &is_whole) : NULL;
    if (!heaviest)
        return;
    struct gpu_neighbourhood run = around(frames, heaviest, NEIGHBOURS);
    struct bt_graphics_finding *gpu = &finding->graphics;
    gpu->busy = heaviest->busy;
    gpu->typical = find_typical(run);
    gpu->frames_back = (size_t)(felt - heaviest);
    gpu->is_estimated = heaviest->is_estimated;
    gpu->is_partial = !heaviest->has_busy;
    bool was_slow = gpu->typical >= 0 && (double)(gpu->busy - gpu->typical) > excess / 2 &&
                    (double)work_during(heaviest, bt_instance_range(instance)) > excess / 2;
    gpu->has_spans = was_slow || (is_whole && gpu->typical >= 0);
    /* A span also grows with the CPU's work, in GL or where the two share a processor. */
    bool has_waited = waited > excess / 2 ||
                      (gpu->frames_back && (double)felt->held_back > excess / 2) ||
                      (finding->state == BT_CAUSE_BLOCKED && waits_for_gpu(finding->kind)) ||
                      (!gpu->is_estimated && may_wait_through_others(finding));
    if (was_slow && has_waited && finding->kind != BT_KIND_SHADER_COMPILE) {
        finding->form = BT_FINDING_GPU_WORK;
        finding->kind = BT_KIND_GPU;
        finding->blames_code = false;
        finding->chain = (struct bt_chain){0};
        find_label(gpu, witnesses, run);
    } else if (gpu->has_spans && !was_slow && finding->kind == BT_KIND_GPU &&
               finding->form == BT_FINDING_PRESENT_CALL) {
        finding->kind = BT_KIND_PRESENT;
    }
}

void bt_graphics_judge(struct bt_finding *finding, const struct bt_hitch *hitch,
                       const struct bt_witnesses *witnesses, const struct bt_evidence *evidence)
{
    const struct bt_instance *instance = &evidence->instances->items[evidence->hitch];
    double excess = (double)(instance->duration - hitch->typical);
    finding->graphics.is_untimed = !witnesses->has_gpu_spans;
    finding->graphics.is_software = witnesses->renders_in_software;
    if (excess <= 0)
        return;
    double waited = bt_excess(evidence->presenting);
    /* Zones can be millions. A call within the present call is the driver's own. */
    if (witnesses->has_graphics_calls && finding->form != BT_FINDING_PRESENT_CALL)
        waited += find_call(finding, witnesses, evidence, excess);
    find_work(finding, witnesses, instance, excess, waited);
}
