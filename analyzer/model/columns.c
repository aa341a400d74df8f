#include "analyzer/model/columns.h"

#include "analyzer/model/costs.h"
#include "analyzer/model/overview.h"

#include <inttypes.h>
#include <stdio.h>

#define FIELDS(...) __VA_ARGS__

/* Defines bt_NAME_column from the fields of its description, and those of its value for `row`. */
#define COLUMN(type, name, description, ...)                                                       \
    static struct bt_report_value read_##name(const struct bt_capture *capture,                    \
                                              const void *any_row)                                 \
    {                                                                                              \
        const struct type *row = any_row;                                                          \
        (void)capture;                                                                             \
        return (struct bt_report_value){__VA_ARGS__};                                              \
    }                                                                                              \
    const struct bt_report_column bt_##name##_column = {FIELDS description, .read = read_##name}

#define UNLESS_ZERO(count) .integer = (count), .is_unknown = !(count)

/* ---- Costs. ---- */

#define SPREAD(field) .integer = (uint64_t)row->durations.field, .is_unknown = !row->durations.count

COLUMN(bt_cost, name, ("function", "Function", "Name", BT_VALUE_NAME), .text = row->name,
       .plain_name = row->plain_name, .flags = row->flags,
       .has_estimated_bounds = row->has_estimated_bounds,
       .is_collapsed = bt_function_is_binary(row->function));
COLUMN(bt_cost, binary, ("binary", "Binary", "Binary", BT_VALUE_BINARY), .text = row->binary);
COLUMN(bt_cost, location, ("location", "Location", "Location", BT_VALUE_LOCATION),
       .text = row->file, .line = *row->file ? row->line : 0);
COLUMN(bt_cost, line, ("line", "Line", "Line", BT_VALUE_ID), .integer = row->line);
COLUMN(bt_cost, self,
       ("self", "Self", "Shallow Time", BT_VALUE_SHARE, "Shallow Total", .hides_zero = true),
       .number = row->self);
COLUMN(bt_cost, total,
       ("total", "Total", "Deep Time", BT_VALUE_SHARE, "Deep Total", .hides_zero = true),
       .number = row->total, .is_in_doubt = row->flags & BT_LOCATION_INFERRED);
COLUMN(bt_cost, samples, ("samples", "Samples", "Samples", BT_VALUE_COUNT, .hides_zero = true),
       .integer = row->samples);
COLUMN(bt_cost, calls, ("calls", "Calls", "Count", BT_VALUE_COUNT), .integer = row->calls,
       .recursive = row->recursive_calls, .is_unknown = !row->has_calls);
COLUMN(bt_cost, per_call,
       ("per_call", "Per call", "Time per Call", BT_VALUE_WEIGHT,
        .help = "Deep time divided by the count"),
       .number = row->total / (double)BT_MAX(row->calls, 1),
       .is_unknown = !row->calls || row->total <= 0);
COLUMN(bt_cost, inlined, ("inlined", .kind = BT_VALUE_FLAG, .is_rare = true),
       UNLESS_ZERO(row->flags &BT_LOCATION_INLINED));
COLUMN(bt_cost, inferred, ("inferred", .kind = BT_VALUE_FLAG, .is_rare = true),
       UNLESS_ZERO(row->flags &BT_LOCATION_INFERRED));
COLUMN(bt_cost, inferred_total, ("inferred_total", .kind = BT_VALUE_WEIGHT, .is_rare = true),
       .number = row->inferred, .is_unknown = row->inferred == 0);
COLUMN(bt_cost, recursive_calls, ("recursive_calls", .kind = BT_VALUE_COUNT, .is_rare = true),
       UNLESS_ZERO(row->recursive_calls));
COLUMN(bt_cost, block_runs, ("block_runs", "Block runs", .kind = BT_VALUE_COUNT, .is_rare = true),
       UNLESS_ZERO(row->block_runs));
COLUMN(bt_cost, minimum, ("min_ns", "Min", "Minimum", BT_VALUE_DURATION, .is_rare = true),
       SPREAD(minimum));
COLUMN(bt_cost, median, ("median_ns", "Median", "Median", BT_VALUE_DURATION, .is_rare = true),
       SPREAD(median));
COLUMN(bt_cost, p99, ("p99_ns", "99%", "99th", BT_VALUE_DURATION, .is_rare = true), SPREAD(p99));
COLUMN(bt_cost, maximum, ("max_ns", "Max", "Maximum", BT_VALUE_DURATION, .is_rare = true),
       SPREAD(maximum));

#define OWNER bt_thread_at(capture, row->thread)
#define TEXT_OR_UNKNOWN(any) .text = (any) ? (any) : "", .is_unknown = !(any)

COLUMN(bt_cost, offset,
       ("offset", "Offset", "Offset", BT_VALUE_NAME, .help = "In the binary's file"),
       .text = row->offset, .is_unknown = !*row->offset);
COLUMN(bt_cost, owner_pid, ("pid", "PID", "PID", BT_VALUE_ID), UNLESS_ZERO((uint64_t)OWNER->pid));
COLUMN(bt_cost, owner_tid, ("tid", "TID", "TID", BT_VALUE_ID), .integer = (uint64_t)OWNER->tid,
       .is_unknown = !OWNER->tid || row->is_process);
COLUMN(bt_cost, command, ("command", .kind = BT_VALUE_NAME),
       .text = bt_string_at(capture, OWNER->command), .is_unknown = !OWNER->command);
COLUMN(bt_cost, command_cut, ("command_cut", .kind = BT_VALUE_FLAG, .is_rare = true),
       UNLESS_ZERO(OWNER->flags &BT_THREAD_COMMAND_CUT));
COLUMN(bt_cost, forked, ("forked", .kind = BT_VALUE_FLAG, .is_rare = true),
       UNLESS_ZERO(OWNER->flags &BT_THREAD_FORKED));
COLUMN(bt_cost, former_command, ("former_command", .kind = BT_VALUE_NAME, .is_rare = true),
       .text = bt_string_at(capture, OWNER->former_command), .is_unknown = !OWNER->former_command);
COLUMN(bt_cost, whole_command, (.heading = "Command", "Command", BT_VALUE_NAME),
       TEXT_OR_UNKNOWN(row->command));
COLUMN(bt_cost, brief_command, (.heading = "Command", "Command", BT_VALUE_NAME),
       TEXT_OR_UNKNOWN(row->brief_command));

#define READ_RATIO(id)                                                                             \
    static struct bt_report_value read_##id(const struct bt_capture *capture, const void *row)     \
    {                                                                                              \
        struct bt_ratio ratio = ((const struct bt_cost *)row)->ratios[BT_RATIO_##id];              \
        (void)capture;                                                                             \
        return (struct bt_report_value){!ratio.is_known, ratio.value,                              \
                                        .trend =                                                   \
                                            ratio.is_unsure ? BT_TREND_UNSURE : BT_TREND_SAME};    \
    }

READ_RATIO(IPC)
READ_RATIO(CACHE_MISSES)
READ_RATIO(L1_MISSES)
READ_RATIO(LLC_MISSES)
READ_RATIO(TLB_MISSES)
READ_RATIO(BRANCH_MISSES)
READ_RATIO(CACHE_MPKI)
READ_RATIO(BRANCH_MPKI)

#define RATIO(id, key, heading, title, ...)                                                        \
    [BT_RATIO_##id] = {                                                                            \
        key, heading, title, BT_VALUE_RATIO, __VA_ARGS__, .is_rare = true, .read = read_##id}

const struct bt_report_column bt_ratio_columns[BT_RATIO_END] = {
    RATIO(IPC, "ipc", "IPC", "IPC", .help = "Instructions per cycle, in its own code"),
    RATIO(CACHE_MISSES, "cache_miss_rate", "Cache miss", "Cache Miss", .is_share = true),
    RATIO(L1_MISSES, "l1d_miss_rate", "L1d miss", "L1d Miss", .is_share = true),
    RATIO(LLC_MISSES, "llc_miss_rate", "LLC miss", "LLC Miss", .is_share = true),
    RATIO(TLB_MISSES, "dtlb_miss_rate", "dTLB miss", "dTLB Miss", .is_share = true),
    RATIO(BRANCH_MISSES, "branch_miss_rate", "Branch miss", "Branch Miss", .is_share = true),
    RATIO(CACHE_MPKI, "cache_mpki", "Cache MPKI", "Cache MPKI",
          .help = "Cache misses in a thousand of its own instructions"),
    RATIO(BRANCH_MPKI, "branch_mpki", "Branch MPKI", "Branch MPKI",
          .help = "Mispredicted branches in a thousand of its own instructions"),
};

struct bt_shown bt_show_ratio(double number, bool is_share)
{
    struct bt_shown shown;
    snprintf(shown.text, sizeof shown.text, "%.40s%s",
             bt_show_fixed(is_share ? 100 * number : number, is_share ? 1 : 2).text,
             is_share ? "%" : "");
    return shown;
}

/* ---- Changes. ---- */

COLUMN(bt_change, changed_name, ("function", "Function", "Name", BT_VALUE_NAME), .text = row->name);
COLUMN(bt_change, changed_binary, ("binary", "Binary", "Binary", BT_VALUE_BINARY),
       .text = row->binary);
COLUMN(bt_change, before, ("before", "Self before", "Before", BT_VALUE_WEIGHT),
       .number = row->before);
COLUMN(bt_change, after, ("after", "Self after", "After", BT_VALUE_WEIGHT), .number = row->after);
COLUMN(bt_change, noise, ("noise", .kind = BT_VALUE_WEIGHT), .number = row->noise);
COLUMN(bt_change, growth, ("growth", "Change", "Change", BT_VALUE_GROWTH),
       .number = row->after - row->before, .trend = bt_change_trend(row));
COLUMN(bt_change, relative_growth, ("percent", "%", "Relative", BT_VALUE_RELATIVE_GROWTH),
       .number = bt_change_percent(row), .trend = bt_change_trend(row),
       .text = (row->before == 0) == (row->after == 0) ? NULL
               : row->before == 0                      ? "new"
                                                       : "gone");
COLUMN(bt_change, total_before, ("total_before", .title = "Deep Before", BT_VALUE_WEIGHT),
       .number = row->total_before);
COLUMN(bt_change, total_after, ("total_after", .title = "Deep After", BT_VALUE_WEIGHT),
       .number = row->total_after);
COLUMN(bt_change, calls_before, ("calls_before", "Calls before", .kind = BT_VALUE_COUNT),
       UNLESS_ZERO(row->calls_before));
COLUMN(bt_change, calls_after, ("calls_after", "Calls after", .kind = BT_VALUE_COUNT),
       UNLESS_ZERO(row->calls_after));

/* ---- Threads. ---- */

#define THREAD bt_thread_at(capture, row->thread)
#define STATE(field) .integer = (uint64_t)row->field, .is_unknown = !row->has_states

COLUMN(bt_thread_times, pid, ("pid", .kind = BT_VALUE_ID), .integer = (uint64_t)THREAD->pid);
COLUMN(bt_thread_times, tid, ("tid", "TID", "Id", BT_VALUE_ID), .integer = (uint64_t)THREAD->tid);
COLUMN(bt_thread_times, thread, ("name", "Thread", "Thread", BT_VALUE_NAME),
       .text = bt_string_at(capture, THREAD->name));
COLUMN(bt_thread_times, process, ("process", "Process", .kind = BT_VALUE_NAME),
       .text = bt_string_at(capture, THREAD->process));
COLUMN(bt_thread_times, running, ("running_ns", "Running", "Running", BT_VALUE_DURATION),
       STATE(running));
COLUMN(bt_thread_times, preempted, ("preempted_ns", "Preempted", "Preempted", BT_VALUE_DURATION),
       STATE(preempted));
COLUMN(bt_thread_times, blocked, ("blocked_ns", "Blocked", "Blocked", BT_VALUE_DURATION),
       STATE(blocked));
COLUMN(bt_thread_times, estimated, ("estimated", .kind = BT_VALUE_FLAG),
       .integer = row->is_estimated);
COLUMN(bt_thread_times, switches, ("context_switches", "Switches", "Switches", BT_VALUE_COUNT),
       .integer = row->switches);
COLUMN(bt_thread_times, thread_samples, ("samples", "Samples", .kind = BT_VALUE_COUNT),
       .integer = row->samples);
COLUMN(bt_thread_times, zones, ("zones", "Zones", .kind = BT_VALUE_COUNT), .integer = row->zones);

/* ---- Frames. ---- */

COLUMN(bt_gpu_frame, frame_number, ("number", "Frame", .kind = BT_VALUE_ID),
       .integer = row->number);
COLUMN(bt_gpu_frame, frame_tid, ("tid", "TID", .kind = BT_VALUE_ID),
       .integer = (uint64_t)THREAD->tid);
COLUMN(bt_gpu_frame, frame_start, ("start_ns", .kind = BT_VALUE_DURATION),
       .integer = (uint64_t)(row->range.from - capture->info.start));
COLUMN(bt_gpu_frame, frame_start_ms, (.heading = "Start, ms", .kind = BT_VALUE_COUNT),
       .integer = (uint64_t)(row->range.from - capture->info.start) / 1000000);
COLUMN(bt_gpu_frame, frame_duration, ("duration_ns", "Time", .kind = BT_VALUE_DURATION),
       .integer = (uint64_t)(row->range.to - row->range.from));
COLUMN(bt_gpu_frame, frame_present, ("present_ns", "In present", .kind = BT_VALUE_DURATION),
       .integer = (uint64_t)row->presenting);
COLUMN(bt_gpu_frame, frame_gpu, ("gpu_ns", "GPU", .kind = BT_VALUE_DURATION),
       .integer = (uint64_t)row->busy, .is_unknown = !row->has_busy);
COLUMN(bt_gpu_frame, frame_bound, ("bound", "Bound by", .kind = BT_VALUE_NAME),
       .text = row->bound ? bt_bound_names[row->bound] : "", .is_unknown = !row->bound);

const char *bt_column_title(const struct bt_report_column *column, const struct bt_capture *capture,
                            uint32_t metric)
{
    return column->untimed_title && !bt_metric_is_time(capture, metric) ? column->untimed_title
                                                                        : column->title;
}

bool bt_column_is_filled(const struct bt_report_column *column, const struct bt_capture *capture,
                         const void *row)
{
    struct bt_report_value value = column->read(capture, row);
    if (column->kind > BT_VALUE_FLAG)
        return !value.is_unknown && *value.text;
    return !value.is_unknown && (!column->hides_zero || value.number != 0 || value.integer);
}

char *bt_value_location(const struct bt_report_value *value)
{
    return value->line ? bt_format("%s:%" PRIu32, value->text, value->line)
                       : bt_copy_text(value->text);
}
