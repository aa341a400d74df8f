/* The function table: a profile's costs, grouped by some part of the code, or by who ran it. */
#pragma once

#include "analyzer/model/ratios.h"
#include "analyzer/model/spread.h"
#include "analyzer/model/tree.h"

enum bt_grouping {
    BT_BY_FUNCTION,
    BT_BY_FILE,
    BT_BY_LINE,
    BT_BY_BINARY,
    BT_BY_ADDRESS,
    BT_BY_THREAD,
    BT_BY_PROCESS,
};

static inline bool bt_grouping_is_by_owner(enum bt_grouping grouping)
{
    return grouping == BT_BY_THREAD || grouping == BT_BY_PROCESS;
}

/* "function", "file" and so on; ends with NULL. */
extern const char *const bt_grouping_names[];
/* The same for a menu: "By Function". */
extern const char *const bt_grouping_titles[];

struct bt_cost {
    /* The function's name (also by line), or the path of the file or binary. Code without a file
     * is grouped under its binary's path, and code without a line or an address under its function.
     * By thread or process, its name. */
    const char *name;
    const char *plain_name; /* when `name` is a function's: see bt_function_plain_name */
    const char *binary;     /* a path; "" when it is unknown, or there are several */
    const char *file;       /* "" when it is unknown */
    uint32_t line;          /* by function, where it is declared; 0 when it is unknown */
    uint32_t function;      /* by function, by line and by address */
    uint32_t thread;        /* by thread; by process, its main thread */
    bool is_process;
    char offset[19];     /* by address: in the binary's file, as `0x1a2b`; else "" */
    const char *command; /* by thread or process: see bt_command_describe; else NULL */
    const char *brief_command;
    uint32_t flags; /* BT_LOCATION_INLINED: of some of its frames; BT_LOCATION_INFERRED: of most */
    bool has_estimated_bounds;
    bool has_calls;
    double self;
    double total;     /* with callees; a recursive call is not counted again */
    double inferred;  /* the part of `total` in which its frame was found by scanning the stack */
    uint64_t samples; /* in `self` */
    uint64_t calls;
    uint64_t recursive_calls;   /* from arcs: a function's calls to itself, which `calls` omits */
    uint64_t block_runs;        /* from arcs: how often its basic blocks ran */
    struct bt_spread durations; /* after bt_costs_add_durations */
    struct bt_ratio ratios[BT_RATIO_END]; /* after bt_costs_add_ratios */
};

/* An array, which owns some of its rows' texts. */
typedef struct {
    struct bt_cost *items;
    size_t count;
    size_t capacity;
    bt_texts texts;
} bt_costs;

/* Replaces `costs` with every group that occurs, by `self` descending. */
void bt_costs_compute(const struct bt_profile *profile, enum bt_grouping grouping, bt_costs *costs);
void bt_costs_deinit(bt_costs *costs);
#define BT_AUTO_COSTS BT_CLEANUP(bt_costs_deinit) bt_costs

/* For costs by function of a profile of zones, whose events it reads again: the whole durations
 * of those that touch the range. Zones that were cut short are left out. Otherwise does nothing. */
bool bt_costs_add_durations(const struct bt_profile *profile, bt_costs *costs,
                            const struct bt_progress *progress, struct bt_error *error);

/* For costs of that profile and grouping: the ratios that apply, from the same range and threads.
 */
bool bt_costs_add_ratios(const struct bt_profile *profile, enum bt_grouping grouping,
                         bt_costs *costs, const struct bt_progress *progress,
                         struct bt_error *error);

/* Of costs by line, keeps those of one file, in the order of their lines. */
void bt_costs_keep_file(bt_costs *costs, const char *file);

/* The row for a call or a node of a tree, so that the same columns show all three. */
struct bt_cost bt_cost_of_function(const struct bt_capture *capture, uint32_t function,
                                   double total, uint64_t calls);
struct bt_cost bt_cost_of_node(const struct bt_capture *capture, const struct bt_node *node);
