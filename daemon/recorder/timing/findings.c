#include "daemon/recorder/timing/findings.h"

#include "common/base/units.h"

enum {
    MOST_REASONS = 32,
    MOST_REASONS_SHOWN = 6,
    MOST_NAMES_SHOWN = 3,
    MOST_CALLERS_SHOWN = 8,
    LONGEST_NAME_SHOWN = 120,
};

/* The functions that are not wholly timed, for one reason. */
struct shortfall {
    enum bt_coverage coverage;
    char *reason;
    size_t count;
    bt_texts names;
};

struct bt_request_findings {
    size_t counts[BT_COVERS_NOTHING + 1];
    BT_ARRAY(struct shortfall) shortfalls;
    char *miss; /* the best explanation so far; NULL for none */
    uint32_t miss_rank;
};

void bt_findings_init(struct bt_timing_findings *findings,
                      const struct bt_recording_options *options)
{
    *findings = (struct bt_timing_findings){.timed_count = options->timed_functions.count};
    bt_array_for_each(text, &options->timed_functions)
        bt_texts_add(&findings->requests, *text);
    bt_array_for_each(text, &options->frame_functions)
        bt_texts_add(&findings->requests, *text);
    findings->by_request = bt_allocate(findings->requests.count, sizeof *findings->by_request);
}

void bt_findings_deinit(struct bt_timing_findings *findings)
{
    for (size_t i = 0; i < findings->requests.count; i++) {
        struct bt_request_findings *found = &findings->by_request[i];
        bt_array_for_each(shortfall, &found->shortfalls) {
            free(shortfall->reason);
            bt_texts_deinit(&shortfall->names);
        }
        bt_array_deinit(&found->shortfalls);
        free(found->miss);
    }
    free(findings->by_request);
    bt_texts_deinit(&findings->requests);
    bt_texts_deinit(&findings->unseen_callers);
    bt_map_deinit(&findings->seen);
}

/* ---- Gathering ---- */

static struct shortfall *shortfall_for(struct bt_request_findings *found, enum bt_coverage coverage,
                                       const char *reason)
{
    bt_array_for_each(shortfall, &found->shortfalls) {
        if (shortfall->coverage == coverage && strcmp(shortfall->reason, reason) == 0)
            return shortfall;
    }
    if (found->shortfalls.count == MOST_REASONS)
        return NULL;
    bt_array_push(&found->shortfalls,
                  (struct shortfall){coverage, bt_copy_text(reason), .count = 0});
    return &bt_array_last(&found->shortfalls);
}

void bt_findings_add_function(struct bt_timing_findings *findings, const char *binary,
                              const struct bt_planned_function *function, enum bt_coverage coverage,
                              const char *reason)
{
    uint64_t key = bt_hash_combine(bt_hash_bytes(binary, strlen(binary)), function->address);
    key = bt_hash_combine(key, coverage);
    if (bt_map_get(&findings->seen, key))
        return;
    bt_map_put(&findings->seen, key, 1);
    for (size_t i = 0; i < findings->requests.count; i++) {
        struct bt_request_findings *found = &findings->by_request[i];
        if (!(function->requests >> i & 1))
            continue;
        found->counts[coverage]++;
        struct shortfall *shortfall =
            coverage == BT_COVERS_ALL ? NULL : shortfall_for(found, coverage, reason);
        if (shortfall && shortfall->count++ < MOST_NAMES_SHOWN)
            bt_array_push(&shortfall->names,
                          bt_format("%.*s in %s", LONGEST_NAME_SHOWN, function->name, binary));
    }
}

void bt_findings_add_unseen_caller(struct bt_timing_findings *findings, const char *binary)
{
    if (findings->unseen_callers.count < MOST_CALLERS_SHOWN)
        bt_texts_add_once(&findings->unseen_callers, binary);
    else if (!bt_texts_contain(&findings->unseen_callers, binary))
        findings->has_more_unseen_callers = true;
}

void bt_findings_add_miss(struct bt_timing_findings *findings, const struct bt_plan_miss *miss)
{
    if (miss->request >= findings->requests.count)
        return;
    struct bt_request_findings *found = &findings->by_request[miss->request];
    if (found->miss && found->miss_rank <= miss->rank)
        return;
    free(found->miss);
    found->miss = bt_copy_text(miss->reason);
    found->miss_rank = miss->rank;
}

/* ---- Wording ---- */

static int by_weight(const void *left, const void *right)
{
    const struct shortfall *a = left, *b = right;
    return a->count != b->count ? BT_COMPARE(b->count, a->count) : strcmp(a->reason, b->reason);
}

static void warn_of_shortfall(const char *option, const char *request,
                              const struct shortfall *shortfall, struct bt_info *info)
{
    static const char *const openings[] = {
        [BT_COVERS_MOST] = "is not exact for",
        [BT_COVERS_IMPORTS] = "sees only the calls through a PLT or dlsym to",
        [BT_COVERS_NOTHING] = "cannot time",
    };
    BT_AUTO_BUFFER names = {0};
    bt_array_for_each(name, &shortfall->names)
        bt_buffer_add_format(&names, "%s%s", names.count ? ", " : "", *name);
    if (shortfall->count > shortfall->names.count)
        bt_buffer_add_format(&names, " and %s more",
                             bt_show_count(shortfall->count - shortfall->names.count).text);
    bt_info_warn_of(info, BT_CODE_UNTIMED, request, "%s %s %s %.*s: %s%s.", option, request,
                    openings[shortfall->coverage], (int)names.count, names.items,
                    shortfall->count > 1 ? "in each case, " : "", shortfall->reason);
}

static void warn_of_request(const char *option, const char *request,
                            const struct bt_request_findings *found, struct bt_info *info)
{
    const size_t *counts = found->counts;
    size_t partly = counts[BT_COVERS_MOST] + counts[BT_COVERS_IMPORTS];
    size_t total = counts[BT_COVERS_ALL] + partly + counts[BT_COVERS_NOTHING];
    if (total > MOST_NAMES_SHOWN && total > counts[BT_COVERS_ALL])
        bt_info_warn_of(info, BT_CODE_UNTIMED, request,
                        "%s %s matches %s functions: %s are timed, %s in part and %s not at all.",
                        option, request, bt_show_count(total).text,
                        bt_show_count(counts[BT_COVERS_ALL]).text, bt_show_count(partly).text,
                        bt_show_count(counts[BT_COVERS_NOTHING]).text);
    struct shortfall sorted[MOST_REASONS];
    for (size_t i = 0; i < found->shortfalls.count; i++)
        sorted[i] = found->shortfalls.items[i];
    qsort(sorted, found->shortfalls.count, sizeof *sorted, by_weight);
    for (size_t i = 0; i < BT_MIN(found->shortfalls.count, MOST_REASONS_SHOWN); i++)
        warn_of_shortfall(option, request, &sorted[i], info);
    if (found->miss && found->miss_rank == 0)
        bt_info_warn_of(info, BT_CODE_UNTIMED, request, "%s %s leaves out a binary: %s.", option,
                        request, found->miss);
}

static void warn_of_miss(const char *option, const char *request, const char *reason,
                         struct bt_info *info)
{
    if (!reason || !*reason)
        reason = "no binary that has been loaded has such a symbol; a stripped one needs its debug "
                 "file, or BINARY+0xADDRESS";
    bt_info_warn_of(info, BT_CODE_UNTIMED, request, "%s %s has found nothing to time: %s%s", option,
                    request, reason, reason[strlen(reason) - 1] == '?' ? "" : ".");
}

void bt_findings_warn(const struct bt_timing_findings *findings, struct bt_info *info)
{
    for (size_t i = 0; findings->has_searched && i < findings->requests.count; i++) {
        const struct bt_request_findings *found = &findings->by_request[i];
        const char *option = i < findings->timed_count ? "--time" : "--frame-at";
        if (found->counts[BT_COVERS_ALL] || found->shortfalls.count)
            warn_of_request(option, findings->requests.items[i], found, info);
        else
            warn_of_miss(option, findings->requests.items[i], found->miss, info);
    }
    BT_AUTO_BUFFER callers = {0};
    bt_array_for_each(binary, &findings->unseen_callers)
        bt_buffer_add_format(&callers, "%s%s", callers.count ? ", " : "", *binary);
    if (callers.count)
        bt_info_warn_of(
            info, BT_CODE_UNTIMED, "",
            "Some calls from %s%s to the functions that have no patch may be missing: those "
            "through a pointer, as with -fno-plt, or a GOT slot that could not be changed.",
            bt_buffer_text(&callers), findings->has_more_unseen_callers ? " and others" : "");
}
