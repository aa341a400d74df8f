/* A comparison in words, with its doubts. `backtrail diff` and the window both show these. */
#pragma once

#include "analyzer/model/diff/frames.h"

enum bt_outcome {
    BT_OUTCOME_UNCLEAR,
    BT_OUTCOME_BETTER,
    BT_OUTCOME_WORSE,
    BT_OUTCOME_MIXED,
};

/* "unclear", "better", "worse", "mixed" */
extern const char *const bt_outcome_names[];

/* A line of a table. */
struct bt_summary_row {
    const char *title; /* any bytes, from the frames */
    struct bt_shown figures[2];
    struct bt_shown change; /* ends with `?` when it is unsure */
    enum bt_trend trend;
    const char *doubt; /* may be "" */
};

typedef BT_ARRAY(struct bt_summary_row) bt_summary_rows;

/* Texts may be any bytes. */
struct bt_diff_summary {
    /* Of the frame times. Without those it is unclear, and there is no headline and no row. */
    enum bt_outcome outcome;
    char *headline;
    bt_summary_rows figures;
    bt_summary_rows causes;
    bt_texts totals; /* of the metric; at least one line */
};

/* Makes a new string of a name from a capture, as bt_copy_text does. */
typedef char *bt_name_quoter(const char *name);

/* `frames` must outlive it. The headline and the totals have their names quoted. */
void bt_diff_summary_init(struct bt_diff_summary *summary, const struct bt_diff *diff,
                          const struct bt_frame_diff *frames, const struct bt_runs *sides,
                          bt_name_quoter *quote);
void bt_diff_summary_deinit(struct bt_diff_summary *summary);

/* `+3.5%`, `new` or `gone`. */
struct bt_shown bt_show_change(const struct bt_change *change);
/* `from 1.50 s to 1.56 s (+4.0%, within what runs usually vary by)`, of durations, for the caller
 * to free. */
char *bt_diff_word_durations(const struct bt_diff *diff, const struct bt_change *change);
