/* What `backtrail diff` has found, and the ways to print it. */
#pragma once

#include "analyzer/cli/reading/table.h"
#include "analyzer/model/diff/summary.h"

struct bt_compared_percentile {
    double percent;
    bool is_of_zone;
    struct bt_change change;
};

struct bt_comparison {
    const struct bt_runs *sides;
    struct bt_diff diff;
    struct bt_frame_diff frames;
    BT_ARRAY(struct bt_compared_percentile) percentiles;
    struct bt_scale scale; /* of the second side */
    double fail_above;     /* negative for no gate */
    size_t limit;
    bool has_limit; /* from the user */
};

void bt_comparison_write_json(const struct bt_comparison *comparison);
void bt_comparison_print_table(const struct bt_comparison *comparison);
void bt_comparison_print_markdown(const struct bt_comparison *comparison);

/* Fails with what grew too much. Warns of what passes only because of the noise. */
bool bt_comparison_pass_gate(const struct bt_comparison *comparison, struct bt_error *error);

/* The part on frame times of each of the three. The last two print nothing when there are none. */
void bt_frame_diff_write_json(struct bt_json *json, const struct bt_frame_diff *frames,
                              const struct bt_diff_summary *summary);
void bt_frame_diff_print(const struct bt_frame_diff *frames, const struct bt_diff_summary *summary,
                         size_t limit);
void bt_frame_diff_print_markdown(const struct bt_diff_summary *summary, bt_name_quoter *quote,
                                  size_t limit);
