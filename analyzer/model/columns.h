/* The columns of every table: what each is called, and what it holds for a row. The terminal, JSON,
 * CSV and the window only choose among them and lay them out. */
#pragma once

#include "analyzer/model/diff.h"
#include "analyzer/model/ratios.h"

/* Those before BT_VALUE_FLAG are figures. */
enum bt_value_kind {
    BT_VALUE_SHARE,  /* `number`: a weight that is part of a whole, and is shown with that share */
    BT_VALUE_WEIGHT, /* `number`, in the metric */
    BT_VALUE_GROWTH, /* `number`: a difference of weights, with its `trend` */
    BT_VALUE_RELATIVE_GROWTH, /* `number`, as bt_change_percent gives it, with its `trend` */
    BT_VALUE_RATIO,           /* `number`; its `trend` is unsure when it rests on few samples */
    BT_VALUE_DURATION,        /* `integer`, in ns */
    BT_VALUE_COUNT,           /* `integer` */
    BT_VALUE_ID,              /* `integer`, as a signed number: a thread's id, or a line */
    BT_VALUE_FLAG,            /* `integer` */
    BT_VALUE_NAME,            /* `text`, with the `flags` of struct bt_cost */
    BT_VALUE_BINARY,          /* `text`: a path */
    BT_VALUE_LOCATION,        /* `text`, a path, and `line` unless that is 0 */
};

/* Texts are borrowed from the row, and may be any bytes. */
struct bt_report_value {
    bool is_unknown;
    double number;
    uint64_t integer;
    uint64_t recursive; /* calls that a count omits */
    enum bt_trend trend;
    const char *text;       /* in place of a relative growth, "new" or "gone" */
    const char *plain_name; /* for scripts, when `text` is a function's label; else NULL */
    uint32_t line;
    uint32_t flags;
    bool has_estimated_bounds;
    bool is_collapsed; /* a name that stands for all of a binary */
    bool is_in_doubt;  /* a weight that mostly rests on frames that were found by scanning */
};

struct bt_report_column { // NOLINT(clang-analyzer-optin.performance.Padding): in reading order
    const char *key;      /* in JSON */
    const char *heading;  /* in a terminal */
    const char *title;    /* in the window and in CSV */
    enum bt_value_kind kind;
    const char *untimed_title; /* for a metric that is not a time, when that differs */
    const char *help;
    bool is_share;   /* a ratio that people read as a percentage */
    bool is_rare;    /* JSON has no key for an unknown value, rather than null */
    bool hides_zero; /* 0 is as little worth showing as an unknown value */
    struct bt_report_value (*read)(const struct bt_capture *capture, const void *row);
};

/* Of a struct bt_cost. The rows of trees and of callers are made into those. */
extern const struct bt_report_column bt_name_column, bt_binary_column, bt_location_column,
    bt_line_column, bt_self_column, bt_total_column, bt_samples_column, bt_calls_column,
    bt_per_call_column, bt_inlined_column, bt_inferred_column, bt_inferred_total_column,
    bt_recursive_calls_column, bt_block_runs_column, bt_minimum_column, bt_median_column,
    bt_p99_column, bt_maximum_column;

/* Of the same, by address, thread or process. The first command line is the capture's own text;
 * the other two are for people. */
extern const struct bt_report_column bt_offset_column, bt_owner_pid_column, bt_owner_tid_column,
    bt_command_column, bt_command_cut_column, bt_forked_column, bt_former_command_column,
    bt_whole_command_column, bt_brief_command_column;

/* Of the same, by enum bt_ratio_id. BT_EACH_RATIO lists `X(column)` for each, with commas. */
extern const struct bt_report_column bt_ratio_columns[BT_RATIO_END];
#define BT_EACH_RATIO(X)                                                                           \
    X(&bt_ratio_columns[0]), X(&bt_ratio_columns[1]), X(&bt_ratio_columns[2]),                     \
        X(&bt_ratio_columns[3]), X(&bt_ratio_columns[4]), X(&bt_ratio_columns[5]),                 \
        X(&bt_ratio_columns[6]), X(&bt_ratio_columns[7])
_Static_assert(BT_RATIO_END == 8, "BT_EACH_RATIO has them all");

/* `1.25` or `3.4%`. */
struct bt_shown bt_show_ratio(double number, bool is_share);

/* Of a struct bt_change. */
extern const struct bt_report_column bt_changed_name_column, bt_changed_binary_column,
    bt_before_column, bt_after_column, bt_noise_column, bt_growth_column, bt_relative_growth_column,
    bt_total_before_column, bt_total_after_column, bt_calls_before_column, bt_calls_after_column;

/* Of a struct bt_thread_times. */
extern const struct bt_report_column bt_pid_column, bt_tid_column, bt_thread_column,
    bt_process_column, bt_running_column, bt_preempted_column, bt_blocked_column,
    bt_estimated_column, bt_switches_column, bt_thread_samples_column, bt_zones_column;

/* Of a struct bt_gpu_frame. */
extern const struct bt_report_column bt_frame_number_column, bt_frame_tid_column,
    bt_frame_start_column, bt_frame_start_ms_column, bt_frame_duration_column,
    bt_frame_present_column, bt_frame_gpu_column, bt_frame_bound_column;

const char *bt_column_title(const struct bt_report_column *column, const struct bt_capture *capture,
                            uint32_t metric);

/* Whether a row has anything to show in that column. */
bool bt_column_is_filled(const struct bt_report_column *column, const struct bt_capture *capture,
                         const void *row);

/* A location as `file:line`, `file` or "", for the caller to free. */
char *bt_value_location(const struct bt_report_value *value);
