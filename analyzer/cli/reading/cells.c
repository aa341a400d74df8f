#include "analyzer/cli/reading/cells.h"

#include "common/base/paths.h"

#include <math.h>
#include <unistd.h>

#define SCREENFUL 30

void bt_cells_add_weight(struct bt_grid *grid, const struct bt_profile *profile, double weight)
{
    struct bt_shown shown = bt_metric_show(profile->capture, profile->selection.metric, weight);
    bt_grid_add_text(grid, weight != 0 ? shown.text : "");
    if (weight != 0 && profile->total > 0)
        bt_grid_add(grid, "%.1f", 100 * weight / profile->total);
    else
        bt_grid_add_text(grid, "");
}

void bt_cells_add_count(struct bt_grid *grid, uint64_t count)
{
    bt_grid_add_text(grid, count ? bt_show_count(count).text : "");
}

void bt_cells_add_duration(struct bt_grid *grid, double nanoseconds)
{
    bt_grid_add_text(grid, nanoseconds != 0 ? bt_show_duration(nanoseconds).text : "");
}

void bt_cells_add_name(struct bt_grid *grid, const char *prefix, const char *name, uint32_t flags)
{
    bt_grid_add(grid, "%s%s%s%s", prefix, flags & BT_LOCATION_INFERRED ? "? " : "", name,
                flags & BT_LOCATION_INLINED ? " (inlined)" : "");
}

void bt_print_legend(uint32_t flags)
{
    if (flags & BT_LOCATION_INFERRED)
        puts("? In some samples this frame was found by scanning the stack, and may be wrong.");
}

struct bt_shown bt_show_counted(uint64_t count, const char *noun)
{
    struct bt_shown shown = bt_show_count(count);
    size_t length = strlen(shown.text);
    snprintf(shown.text + length, sizeof shown.text - length, " %s%s", noun, count == 1 ? "" : "s");
    return shown;
}

const struct bt_option bt_limit_options[] = {
    {.name = "limit", .letter = 'n', .value = "N", .help = "print at most N rows; 0 prints all"},
    {0},
};

bool bt_read_limit(const struct bt_call *call, size_t *limit, struct bt_error *error)
{
    int64_t rows = isatty(STDOUT_FILENO) && !bt_option_given(call, "json") ? SCREENFUL : 0;
    if (!bt_option_integer(call, "limit", 0, INT32_MAX, &rows, error))
        return false;
    *limit = rows ? (size_t)rows : SIZE_MAX;
    return true;
}

void bt_print_omitted(size_t count, size_t limit)
{
    if (count > limit)
        printf("%s… and %s more; --limit 0 prints all%s\n", bt_style(stdout, BT_STYLE_DIM),
               bt_show_count(count - limit).text, bt_style(stdout, BT_STYLE_PLAIN));
}

void bt_json_function(struct bt_json *json, const char *name, const char *binary_path)
{
    bt_json_text(json, "function", name);
    bt_json_text(json, "binary", bt_path_name(binary_path));
    bt_json_text(json, "binary_path", binary_path);
}

void bt_json_count(struct bt_json *json, const char *key, uint64_t count, bool is_known)
{
    if (is_known)
        bt_json_integer(json, key, (int64_t)BT_MIN(count, INT64_MAX));
    else
        bt_json_null(json, key);
}

void bt_json_weight(struct bt_json *json, const char *key, const struct bt_profile *profile,
                    double weight)
{
    bool is_time = bt_metric_is_time(profile->capture, profile->selection.metric);
    bt_json_number(json, key, is_time ? round(weight) : weight);
}
