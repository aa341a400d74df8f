/* What is exported comes back: all of it from XML, and from other formats what they can hold. */
#include "analyzer/model/profile.h"
#include "common/capture/scan.h"
#include "tests/unit/formats/generated.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static struct bt_error error;

static void assert_same_rows(const struct bt_capture *a, const struct bt_capture *b,
                             enum bt_table_id table)
{
    assert_int_equal(bt_row_count(a, table), bt_row_count(b, table));
    for (uint32_t id = 1; id < bt_row_count(a, table); id++) {
        for (const struct bt_column *column = bt_schemas[table].columns; column->name; column++) {
            int64_t from_a = bt_column_get(column, bt_row_at(a, table, id));
            int64_t from_b = bt_column_get(column, bt_row_at(b, table, id));
            if (column->refers_to == BT_TABLE_STRINGS)
                assert_string_equal(bt_string_at(a, (uint32_t)from_a),
                                    bt_string_at(b, (uint32_t)from_b));
            else
                assert_int_equal(from_a, from_b);
        }
    }
}

static void assert_same_events(const struct bt_capture *a, const struct bt_capture *b,
                               uint32_t track)
{
    assert_int_equal(bt_track_events_at(a, track)->count, bt_track_events_at(b, track)->count);
    BT_AUTO_SCAN scan_a = bt_scan_track(a, track, BT_ALL_TIME);
    BT_AUTO_SCAN scan_b = bt_scan_track(b, track, BT_ALL_TIME);
    for (const struct bt_event *x, *y;
         (x = bt_scan_next(&scan_a)) && (y = bt_scan_next(&scan_b));) {
        assert_true(x->time == y->time && x->duration == y->duration && x->value == y->value &&
                    x->tag == y->tag && x->peer == y->peer && x->arguments == y->arguments &&
                    x->flow == y->flow);
        if (bt_track_at(a, track)->kind == BT_TRACK_MARKS)
            assert_string_equal(bt_string_at(a, x->text), bt_string_at(b, y->text));
        else
            assert_int_equal(x->stack, y->stack);
    }
}

static void assert_same_costs(const struct bt_capture *a, const struct bt_capture *b,
                              const char *metric)
{
    struct bt_selection in_a = {.range = BT_ALL_TIME, .metric = bt_metric_find(a, metric)};
    struct bt_selection in_b = {.range = BT_ALL_TIME, .metric = bt_metric_find(b, metric)};
    BT_AUTO_FREE char *costs_a = describe_costs(a, &in_a);
    BT_AUTO_FREE char *costs_b = describe_costs(b, &in_b);
    assert_true(*costs_a);
    assert_string_equal(costs_a, costs_b);
}

static void assert_same_capture(const struct bt_capture *a, const struct bt_capture *b)
{
    BT_AUTO_BUFFER info_a = {0};
    BT_AUTO_BUFFER info_b = {0};
    bt_info_pack(&a->info, &info_a);
    bt_info_pack(&b->info, &info_b);
    assert_int_equal(info_a.count, info_b.count);
    assert_memory_equal(info_a.items, info_b.items, info_a.count);
    for (enum bt_table_id table = BT_TABLE_BINARIES; table < BT_TABLE_END; table++)
        assert_same_rows(a, b, table);
    for (uint32_t track = 1; track < bt_row_count(a, BT_TABLE_TRACKS); track++)
        assert_same_events(a, b, track);
    assert_same_costs(a, b, "cycles");
    assert_same_costs(a, b, "wait");
    assert_same_costs(a, b, "zones");
}

static void export_many(bt_captures *captures, size_t count, const char *path)
{
    BT_AUTO_FREE struct bt_export_item *items = bt_allocate(count, sizeof *items);
    for (size_t seed = 0; seed < count; seed++) {
        bt_array_push(captures, generate_capture(seed));
        items[seed].capture = bt_array_last(captures);
    }
    assert_true(bt_export(bt_find_exporter("xml"), items, count,
                          &(struct bt_export_options){.replace = true}, path, &error));
}

UNIT_TEST(xml_gives_back_every_row_event_and_report)
{
    BT_AUTO_CAPTURES written = {0};
    BT_AUTO_CAPTURES read = {0};
    export_many(&written, 200, "many.xml");
    if (!bt_open_captures("many.xml", NULL, &read, &error))
        fail_msg("%s", error.message);
    assert_int_equal(read.count, written.count);
    for (size_t i = 0; i < read.count; i++)
        assert_same_capture(written.items[i], read.items[i]);
}

static int run_xmllint(char *const *arguments)
{
    pid_t pid;
    int status = 0;
    if (posix_spawnp(&pid, "xmllint", NULL, NULL, arguments, environ) != 0)
        fail_msg("xmllint (libxml2-utils) is not installed");
    assert_int_equal(waitpid(pid, &status, 0), pid);
    return status;
}

UNIT_TEST(xmllint_accepts_the_xml_and_the_svg)
{
    BT_AUTO_CAPTURES captures = {0};
    export_many(&captures, 40, "valid.xml");
    char *validate[] = {"xmllint", "--noout", "--schema", XML_SCHEMA, "valid.xml", NULL};
    assert_int_equal(run_xmllint(validate), 0);
    for (size_t i = 0; i < 8; i++) {
        export_capture("svg", captures.items[i], NULL, "graph.svg");
        assert_int_equal(run_xmllint((char *[]){"xmllint", "--noout", "graph.svg", NULL}), 0);
    }
}

UNIT_TEST(the_captures_in_xml_are_listed_and_chosen)
{
    BT_AUTO_CAPTURES written = {0};
    export_many(&written, 4, "four.xml.gz");
    BT_CLEANUP(bt_contents_deinit) bt_contents contents = {0};
    assert_true(bt_list_contents("four.xml.gz", NULL, &contents, &error));
    assert_int_equal(contents.count, 4);
    assert_string_equal(contents.items[2].host, written.items[2]->info.host);

    BT_AUTO_CAPTURES read = {0};
    struct bt_open_options options = {.chosen = (size_t[]){3, 1, 4}, .chosen_count = 2};
    assert_true(bt_open_captures("four.xml.gz", &options, &read, &error));
    assert_int_equal(read.count, 2);
    assert_same_capture(written.items[1], read.items[0]);
    assert_same_capture(written.items[3], read.items[1]);
    options.chosen_count = 3;
    assert_false(bt_open_captures("four.xml.gz", &options, &read, &error));
    assert_contains(error.message, "no capture 5: it holds 4");

    BT_AUTO_CAPTURE *first = open_capture("four.xml.gz");
    assert_contains(bt_array_last(&first->info.warnings), "the first of 4 captures");
}

static double total_of(const struct bt_capture *capture, const char *metric)
{
    struct bt_selection selection = {.range = BT_ALL_TIME,
                                     .metric = bt_metric_find(capture, metric)};
    BT_AUTO_PROFILE profile = {0};
    assert_true(bt_profile_init(&profile, capture, &selection, NULL, &error));
    assert_true(profile.total > 0);
    return profile.total;
}

UNIT_TEST(other_formats_give_back_what_they_hold)
{
    for (uint64_t seed = 1; seed < 40; seed += 2) {
        BT_AUTO_CAPTURE *capture = generate_capture(seed);
        export_capture("chrome", capture, NULL, "trace");
        BT_AUTO_CAPTURE *trace = open_capture("trace");
        assert_true(total_of(trace, "cycles") == total_of(capture, "cycles"));
        assert_same_costs(capture, trace, "zones");
        assert_int_equal(trace->info.warnings.count, 0);

        export_capture("pprof", capture, NULL, "profile");
        BT_AUTO_CAPTURE *profile = open_capture("profile");
        for (const char **metric = (const char *[]){"cycles", "wait", "zones", NULL}; *metric;
             metric++)
            assert_true(total_of(profile, *metric) == total_of(capture, *metric));

        struct bt_selection waits = {.range = BT_ALL_TIME,
                                     .metric = bt_metric_find(capture, "wait")};
        export_capture("folded", capture, &waits, "stacks");
        BT_AUTO_CAPTURE *folded = open_capture("stacks");
        assert_true(total_of(folded, "samples") == total_of(capture, "wait"));
        assert_int_equal(folded->info.warnings.count, 0);
    }
}

static bool cancel(void *context, uint64_t done, uint64_t total)
{
    (void)context, (void)done, (void)total;
    return false;
}

UNIT_TEST(cancelled_work_fails_and_leaves_the_old_file)
{
    const struct bt_progress progress = {.report = cancel};
    BT_AUTO_CAPTURE *capture = generate_capture(1);
    const struct bt_export_item items[] = {
        {.capture = capture}, {.capture = capture}, {.capture = capture}};
    export_capture("xml", capture, NULL, "kept.xml");
    assert_false(bt_export(bt_find_exporter("xml"), items, BT_COUNT_OF(items),
                           &(struct bt_export_options){.replace = true, .progress = &progress},
                           "kept.xml", &error));
    assert_int_equal(error.code, ECANCELED);
    BT_AUTO_CAPTURE *kept = open_capture("kept.xml");
    assert_same_capture(capture, kept);

    error.code = 0;
    assert_null(
        bt_open_capture("kept.xml", &(struct bt_open_options){.progress = &progress}, &error));
    assert_int_equal(error.code, ECANCELED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(xml_gives_back_every_row_event_and_report),
        cmocka_unit_test(xmllint_accepts_the_xml_and_the_svg),
        cmocka_unit_test(the_captures_in_xml_are_listed_and_chosen),
        cmocka_unit_test(other_formats_give_back_what_they_hold),
        cmocka_unit_test(cancelled_work_fails_and_leaves_the_old_file),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
