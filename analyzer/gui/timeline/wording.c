#include "analyzer/gui/timeline/wording.h"

#include "common/base/text.h"

#include <math.h>

struct bt_meaning bt_state_meaning(uint32_t state)
{
    static const struct bt_meaning meanings[BT_STATE_MASK + 1] = {
        [BT_STATE_RUNNING] = {"Running", BT_COLOUR_RUNNING},
        [BT_STATE_PREEMPTED] = {"Preempted", BT_COLOUR_PREEMPTED},
        [BT_STATE_BLOCKED] = {"Blocked", BT_COLOUR_BLOCKED},
    };
    struct bt_meaning meaning = meanings[state & BT_STATE_MASK];
    return meaning.name ? meaning : (struct bt_meaning){"Unknown state", BT_COLOUR_UNKNOWN};
}

struct bt_meaning bt_notice_meaning(uint32_t mark)
{
    static const struct bt_meaning meanings[BT_MARK_EVICTED + 1] = {
        [BT_MARK_TRIGGER] = {"Trigger", BT_COLOUR_TRIGGER},
        [BT_MARK_LOST_SAMPLES] = {"Lost samples", BT_COLOUR_LOST},
        [BT_MARK_LOST_ZONES] = {"Lost zones", BT_COLOUR_LOST},
        [BT_MARK_THROTTLED] = {"Sampling throttled", BT_COLOUR_LOST},
        [BT_MARK_SUSPEND] = {"Suspend", BT_COLOUR_SUSPEND},
        [BT_MARK_EVICTED] = {"Dropped for lack of memory", BT_COLOUR_LOST},
    };
    return meanings[mark];
}

struct bt_shown bt_show_reading(const struct bt_lanes *lanes, const struct bt_lane *lane,
                                double value)
{
    const char *unit = bt_string_at(lanes->capture, bt_track_at(lanes->capture, lane->track)->unit);
    bool fits = value >= 0 && value < 1e18;
    struct bt_shown number, shown;
    if (fits && !strcmp(unit, "ns"))
        return bt_show_duration(value);
    if (fits && bt_text_starts_with(unit, "bytes")) {
        number = bt_show_size((uint64_t)value);
        unit += strlen("bytes");
    } else if (fits && (value >= 100 || value == floor(value))) {
        number = bt_show_count((uint64_t)round(value));
    } else {
        g_ascii_formatd(number.text, sizeof number.text, "%.4g", value);
    }
    bool is_joined = !*unit || *unit == '/' || *unit == '%';
    g_snprintf(shown.text, sizeof shown.text, "%s%s%s", number.text, is_joined ? "" : " ", unit);
    return shown;
}
