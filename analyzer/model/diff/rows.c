#include "analyzer/model/diff/rows.h"

#include "analyzer/model/gpu/spans.h"
#include "analyzer/model/walk.h"
#include "common/base/paths.h"

#define MOST_LISTED 3
/* Of a binary with less of a side's total, the few samples may all lack names by chance. */
#define NOTABLE_SHARE 0.02

/* What the runs have of the binaries of one name. */
struct bt_compared_binary {
    const char *name; /* of the first that was seen; not ended after `length` */
    size_t length;
    const char *build_id;
    uint32_t same_as; /* an index plus one: the program under the other side's name */
    bool is_program;
    bool may_differ;    /* between runs */
    bool has_addresses; /* for names */
    bool is_only_named; /* in some run, which knows no binaries */
    bool is_on[2];
    double self[2];
    double unnamed[2];

    const char *pool; /* the name of its row; NULL when its functions keep their own */
    bool pools_all;   /* its named functions too */
};

/* Where a function is. */
struct code_place {
    const struct bt_binary *binary;
    const char *name;
    size_t length;
    bool is_unnamed;
};

static struct code_place place_of(const struct bt_capture *capture, uint32_t function)
{
    const struct bt_function *row = bt_function_row(capture, function);
    struct code_place place = {bt_binary_at(capture, row->binary),
                               bt_path_name(bt_function_binary(capture, function)),
                               .is_unnamed = row->flags & BT_FUNCTION_UNNAMED};
    place.length = strlen(place.name);
    /* Folded stacks have only the name. */
    const char *name = bt_function_name(capture, function), *plus = strstr(name, "+0x");
    if (!row->binary && plus && !plus[3 + strspn(plus + 3, "0123456789abcdef")])
        place = (struct code_place){place.binary, name, (size_t)(plus - name), true};
    return place;
}

/* A library is the same one whatever its version. */
static uint64_t key_of(struct code_place place)
{
    const char *version = memmem(place.name, place.length, ".so.", 4);
    return bt_hash_bytes(place.name, version ? (size_t)(version - place.name) + 3 : place.length);
}

static void survey_binaries(struct bt_matcher *matcher, const struct bt_profile *profile,
                            size_t side, bool *has_kernel)
{
    const struct bt_capture *capture = profile->capture;
    uint32_t count = bt_row_count(capture, BT_TABLE_FUNCTIONS);
    BT_AUTO_FREE double *selves = bt_allocate(count, sizeof *selves);
    BT_AUTO_FREE bool *occurs = bt_allocate(count, sizeof *occurs);
    bt_array_for_each(path, &profile->paths) {
        if (bt_function_has_row(path->function)) {
            selves[path->function] += path->self;
            matcher->totals[side] += fabs(path->self);
            occurs[path->function] = true;
        }
    }
    for (uint32_t function = 1; function < count; function++) {
        if (!occurs[function])
            continue;
        struct code_place place = place_of(capture, function);
        const char *id = bt_string_at(capture, place.binary->build_id);
        uint64_t key = key_of(place);
        if (!bt_map_get(&matcher->binaries_by_name, key)) {
            bt_array_push(&matcher->binaries,
                          (struct bt_compared_binary){place.name, place.length, .build_id = id});
            bt_map_put(&matcher->binaries_by_name, key, matcher->binaries.count);
        }
        struct bt_compared_binary *binary =
            &matcher->binaries.items[bt_map_get(&matcher->binaries_by_name, key) - 1];
        *has_kernel |= (place.binary->flags & BT_BINARY_KERNEL) != 0;
        binary->is_program |= place.binary->flags & BT_BINARY_EXECUTABLE;
        binary->may_differ |= !*id || strcmp(id, binary->build_id) != 0 ||
                              strncmp(place.name, binary->name, place.length) != 0;
        binary->has_addresses |= place.is_unnamed && *bt_function_name(capture, function) != '[';
        binary->is_only_named |= !place.binary->path;
        binary->is_on[side] = true;
        binary->self[side] += selves[function];
        binary->unnamed[side] += place.is_unnamed ? selves[function] : 0;
    }
}

/* `./old` against `./new`. */
static void join_programs(struct bt_matcher *matcher)
{
    struct bt_compared_binary *only[2] = {0};
    bt_array_for_each(binary, &matcher->binaries) {
        if (!binary->is_program || binary->is_on[0] == binary->is_on[1])
            continue;
        struct bt_compared_binary **busiest = &only[binary->is_on[1]];
        if (!*busiest ||
            binary->self[0] + binary->self[1] > (*busiest)->self[0] + (*busiest)->self[1])
            *busiest = binary;
    }
    if (!only[0] || !only[1])
        return;
    only[0]->same_as = (uint32_t)(only[1] - matcher->binaries.items) + 1;
    only[1]->may_differ = only[1]->is_on[0] = true;
    only[1]->has_addresses |= only[0]->has_addresses;
    only[1]->self[0] = only[0]->self[0];
    only[1]->unnamed[0] = only[0]->unnamed[0];
}

static bool is_named_on_one_side(const struct bt_matcher *matcher,
                                 const struct bt_compared_binary *binary)
{
    return binary->self[0] > NOTABLE_SHARE * matcher->totals[0] &&
           binary->self[1] > NOTABLE_SHARE * matcher->totals[1] && !binary->is_only_named &&
           fabs(binary->unnamed[0] / binary->self[0] - binary->unnamed[1] / binary->self[1]) > 0.5;
}

static void choose_pools(struct bt_matcher *matcher, struct bt_diff *diff, bool pools_all,
                         const char *sentence_end)
{
    BT_AUTO_BUFFER list = {0};
    size_t count = 0;
    bt_array_for_each(binary, &matcher->binaries) {
        bool is_wanted = pools_all ? is_named_on_one_side(matcher, binary)
                                   : binary->has_addresses && binary->may_differ;
        if (!is_wanted || binary->pool || binary->same_as)
            continue;
        int length = (int)BT_MIN(binary->length, 255);
        bt_array_push(&diff->names, bt_format("[%s%s%.*s]", pools_all ? "all" : "unnamed code",
                                              length ? " of " : "", length, binary->name));
        binary->pool = bt_array_last(&diff->names);
        binary->pools_all = pools_all;
        if (++count <= MOST_LISTED)
            bt_buffer_add_format(&list, "%s%.*s", count > 1 ? ", " : "", length ? length : 11,
                                 length ? binary->name : "the program");
    }
    if (count)
        bt_array_push(&diff->notes,
                      bt_format("the %scode of %s%s is compared by binary, since %s",
                                pools_all ? "" : "unnamed ", bt_buffer_text(&list),
                                count > MOST_LISTED ? " and more" : "", sentence_end));
}

/* Whether the total is measured running time, and not a count of samples. */
static bool total_is_measured(const struct bt_profile *profile)
{
    uint32_t metric = profile->selection.metric;
    BT_AUTO_WALK walk = bt_walk_over(profile->capture, &profile->selection, BT_TRACK_STATES,
                                     BT_ANY_METRIC, NULL, NULL);
    return (metric == BT_WALL_METRIC ||
            bt_metric_row(profile->capture, metric)->role == BT_METRIC_CPU) &&
           bt_walk_next_track(&walk);
}

void bt_matcher_init(struct bt_matcher *matcher, const struct bt_runs *sides, struct bt_diff *diff)
{
    *matcher = (struct bt_matcher){.names = &diff->matching};
    bool has_kernel[2] = {0}, has_upper_bounds = false;
    size_t measured = 0;
    for (size_t side = 0; side < 2; side++) {
        for (size_t run = 0; run < sides[side].count; run++) {
            const struct bt_profile *profile = &sides[side].profiles[run];
            survey_binaries(matcher, profile, side, &has_kernel[side]);
            bt_matching_add(&diff->matching, profile->capture);
            measured += total_is_measured(profile);
            has_upper_bounds |=
                bt_selection_has_upper_bounds(&profile->selection, profile->capture);
        }
    }
    if (has_upper_bounds)
        bt_texts_add(&diff->notes, "the times are upper bounds, since " BT_WHY_UPPER_BOUNDS);
    bt_matching_finish(&diff->matching);
    join_programs(matcher);
    choose_pools(matcher, diff, true, "only one side has its names");
    choose_pools(matcher, diff, false, "its addresses may differ between the builds");
    diff->has_measured_totals = measured == sides[0].count + sides[1].count;
    matcher->leaves_out_unsampled = measured && !diff->has_measured_totals;
    matcher->pools_kernel = measured && has_kernel[0] != has_kernel[1];
    if (matcher->leaves_out_unsampled)
        bt_array_push(&diff->notes,
                      bt_format(BT_NAME_UNSAMPLED "%s left out, since not every file can have %s",
                                matcher->pools_kernel ? " and the kernel's functions are" : " is",
                                matcher->pools_kernel ? "them" : "it"));
    else if (matcher->pools_kernel)
        bt_texts_add(&diff->notes, "the kernel's functions count as " BT_NAME_UNSAMPLED
                                   ", since only one side has samples of them");
}

void bt_matcher_deinit(struct bt_matcher *matcher)
{
    bt_array_deinit(&matcher->rows);
    bt_map_deinit(&matcher->rows_by_name);
    bt_array_deinit(&matcher->binaries);
    bt_map_deinit(&matcher->binaries_by_name);
}

struct wanted_match {
    const struct bt_matcher *matcher;
    const char *name;
};

static bool has_name(uint64_t index_plus_one, const void *context)
{
    const struct wanted_match *wanted = context;
    return strcmp(wanted->matcher->rows.items[index_plus_one - 1].name, wanted->name) == 0;
}

static uint32_t find_row(struct bt_matcher *matcher, struct bt_matched_row row)
{
    /* Runs of one program meet their zones in much the same order, and a map of millions is slow.
     */
    if (matcher->likely_row < matcher->rows.count &&
        strcmp(matcher->rows.items[matcher->likely_row].name, row.name) == 0)
        return matcher->likely_row++;
    uint64_t key = bt_hash_bytes(row.name, strlen(row.name));
    uint64_t found = bt_map_find(&matcher->rows_by_name, &key, has_name,
                                 &(struct wanted_match){matcher, row.name});
    if (!found) {
        bt_array_push(&matcher->rows, row);
        found = matcher->rows.count;
        bt_map_put(&matcher->rows_by_name, key, found);
    }
    matcher->likely_row = (uint32_t)found;
    return (uint32_t)(found - 1);
}

uint32_t bt_match_function(struct bt_matcher *matcher, const struct bt_capture *capture,
                           uint32_t function)
{
    struct code_place place = place_of(capture, function);
    if (function == BT_FUNCTION_UNSAMPLED ||
        (matcher->pools_kernel && place.binary->flags & BT_BINARY_KERNEL))
        return matcher->leaves_out_unsampled
                   ? BT_LEFT_OUT
                   : find_row(matcher, (struct bt_matched_row){BT_NAME_UNSAMPLED, "", true});
    struct bt_matched_row row = {bt_matching_name(matcher->names, capture, function),
                                 bt_function_binary(capture, function), false};
    uint64_t index = bt_map_get(&matcher->binaries_by_name, key_of(place));
    if (index && matcher->binaries.items[index - 1].same_as)
        index = matcher->binaries.items[index - 1].same_as;
    const struct bt_compared_binary *binary = index ? &matcher->binaries.items[index - 1] : NULL;
    if (binary && binary->pool && (place.is_unnamed || binary->pools_all))
        row = (struct bt_matched_row){binary->pool, row.binary, true};
    return find_row(matcher, row);
}
