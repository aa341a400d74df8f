/* How the reading commands write figures and names, so that all their tables read alike. */
#pragma once

#include "analyzer/cli/command.h"
#include "analyzer/cli/grid.h"
#include "analyzer/cli/json.h"
#include "analyzer/model/profile.h"

/* A weight and its percentage of the profile: two cells, both empty for 0. */
void bt_cells_add_weight(struct bt_grid *grid, const struct bt_profile *profile, double weight);
/* These are empty for 0. */
void bt_cells_add_count(struct bt_grid *grid, uint64_t count);
void bt_cells_add_duration(struct bt_grid *grid, double nanoseconds);

/* A name behind `prefix`, with marks for a location's flags. */
void bt_cells_add_name(struct bt_grid *grid, const char *prefix, const char *name, uint32_t flags);
/* Explains the marks that any of these flags gave. */
void bt_print_legend(uint32_t flags);

/* `1 sample`, `2,004 samples`. The noun is a short literal. */
struct bt_shown bt_show_counted(uint64_t count, const char *noun);

/* --limit. Without it a terminal gets a screenful, and a pipe or JSON gets every row. */
extern const struct bt_option bt_limit_options[];
bool bt_read_limit(const struct bt_call *call, size_t *limit, struct bt_error *error);
/* Says how many rows the limit left out, if any. */
void bt_print_omitted(size_t count, size_t limit);

/* The members `function`, `binary` and `binary_path`. */
void bt_json_function(struct bt_json *json, const char *name, const char *binary_path);
/* A count, or null. */
void bt_json_count(struct bt_json *json, const char *key, uint64_t count, bool is_known);
/* Times are rounded to whole nanoseconds. */
void bt_json_weight(struct bt_json *json, const char *key, const struct bt_profile *profile,
                    double weight);
