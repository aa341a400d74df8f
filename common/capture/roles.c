#include "common/capture/roles.h"

#include "common/base/paths.h"

static const char *const metric_names[] = {
    [BT_METRIC_CPU] = "cpu", [BT_METRIC_WAIT] = "wait", [BT_METRIC_ZONES] = "zones"};

static enum bt_track_role implied_role(const struct bt_capture *capture,
                                       const struct bt_track *track)
{
    if (track->kind == BT_TRACK_ZONES && track->name)
        return BT_ROLE_ASYNC;
    bool is_foreign = bt_thread_at(capture, track->thread)->flags & BT_THREAD_FOREIGN;
    bool is_percent = strcmp(bt_string_at(capture, track->unit), "%") == 0;
    return track->kind == BT_TRACK_COUNTER && is_foreign && is_percent ? BT_ROLE_RIVAL_LOAD
                                                                       : BT_ROLE_OTHER;
}

void bt_assign_roles(struct bt_capture *capture)
{
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_METRICS); id++) {
        struct bt_metric *metric = bt_row_at(capture, BT_TABLE_METRICS, id);
        for (uint32_t role = 1; !metric->role && role < BT_COUNT_OF(metric_names); role++) {
            if (strcmp(bt_string_at(capture, metric->name), metric_names[role]) == 0)
                metric->role = role;
        }
    }
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        struct bt_track *track = bt_row_at(capture, BT_TABLE_TRACKS, id);
        if (!track->role)
            track->role = implied_role(capture, track);
    }
}

uint32_t bt_metric_with_role(const struct bt_capture *capture, enum bt_metric_role role)
{
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_METRICS); id++) {
        if (bt_metric_at(capture, id)->role == role)
            return id;
    }
    return 0;
}

static bool is_counter(const struct bt_capture *capture, const struct bt_track *track,
                       const char *name, const char *unit)
{
    return track->kind == BT_TRACK_COUNTER &&
           strcmp(bt_string_at(capture, track->name), name) == 0 &&
           strcmp(bt_string_at(capture, track->unit), unit) == 0;
}

bool bt_track_counts_faults(const struct bt_capture *capture, const struct bt_track *track)
{
    return is_counter(capture, track, "Page faults", "/s");
}

bool bt_track_shows_stops(const struct bt_capture *capture, const struct bt_track *track)
{
    return is_counter(capture, track, BT_STOPPED_COUNTER, "%");
}

struct bt_warning bt_classify_warning(const struct bt_capture *capture, size_t index,
                                      bt_buffer *subject)
{
    struct bt_warning warning = bt_info_warning(&capture->info, index);
    if (*warning.code || !strstr(warning.text, "`backtrail symbolize`"))
        return warning;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_BINARIES); id++) {
        const char *name = bt_path_name(bt_string_at(capture, bt_binary_at(capture, id)->path));
        if (*name && strstr(warning.text, name))
            bt_buffer_add_format(subject, "%s\n", name);
    }
    return (struct bt_warning){warning.text, BT_CODE_MISSING_NAMES, bt_buffer_text(subject)};
}
