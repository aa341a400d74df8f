#include "analyzer/model/runtimes.h"
#include "common/symbols/image_cache.h"
#include "tests/unit/model/builder.h"

struct frame {
    const char *binary;
    const char *function; /* NULL for one without a name */
};

static void add_stack_samples(struct bt_capture *capture, int64_t tid, int count,
                              const struct frame *frames)
{
    uint32_t stack = 0;
    for (; frames->binary; frames++) {
        struct bt_binary binary = {.path = bt_add_string(capture, frames->binary)};
        struct bt_function function = {.binary = bt_add_binary(capture, binary),
                                       .flags = frames->function ? 0 : BT_FUNCTION_UNNAMED};
        function.name =
            bt_add_string(capture, frames->function ? frames->function : frames->binary);
        struct bt_location location = {.function = bt_add_function(capture, function)};
        stack = bt_add_stack(capture, (struct bt_stack){stack, bt_add_location(capture, location)});
    }
    struct bt_track track = {.kind = BT_TRACK_SAMPLES, .thread = add_thread(capture, tid, "t")};
    track.metric = metric_named(capture, "cpu");
    for (int i = 0; i < count; i++)
        add_event(capture, track, i, 0, (struct bt_event){.value = MS, .stack = stack});
}

#define ADD(tid, count, ...)                                                                       \
    add_stack_samples(capture, tid, count, (struct frame[]){__VA_ARGS__, {0}})

static void assert_advice(struct bt_capture *capture, const char *part)
{
    bt_capture_finish(capture);
    BT_CLEANUP(bt_texts_deinit) bt_texts warnings = {0};
    bt_warn_of_runtimes(capture, &warnings);
    assert_int_equal(warnings.count, part != NULL);
    if (part)
        assert_contains(warnings.items[0], part);
    bt_capture_destroy(capture);
}

UNIT_TEST(each_runtime_gets_its_own_flag)
{
    static const char *const cases[][2] = {{"/usr/bin/node", "--perf-basic-prof"},
                                           {"/lib/libnode.so.108", "--perf-basic-prof"},
                                           {"/jdk/libjvm.so", "-XX:+DumpPerfMapAtExit"},
                                           {"/dotnet/libcoreclr.so", "DOTNET_PerfMapEnabled=1"},
                                           {"/lib/swrast_dri.so", NULL}};
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        struct bt_capture *capture = bt_capture_create();
        ADD(100, 50, {cases[i][0], "collect"});
        ADD(101, 50, {BT_PATH_ANONYMOUS, NULL});
        assert_advice(capture, cases[i][1]);
    }
    struct bt_capture *capture = bt_capture_create();
    ADD(100, 50, {"/bin/game", "_PyEval_EvalFrameDefault"}, {"/lib/libc.so.6", "memcpy"});
    assert_advice(capture, "about 100% of the samples are under Python");
}

UNIT_TEST(no_flag_is_given_where_it_would_not_help)
{
    struct bt_capture *capture = bt_capture_create(); /* it is in use already */
    ADD(100, 50, {"/bin/python3", "_PyEval_EvalFrameDefault"}, {BT_PATH_ANONYMOUS, "py::f"});
    assert_advice(capture, NULL);

    capture = bt_capture_create(); /* the code is another process's */
    ADD(100, 50, {"/jdk/libjvm.so", "collect"});
    ADD(200, 50, {BT_PATH_ANONYMOUS, NULL});
    assert_advice(capture, NULL);

    capture = bt_capture_create(); /* it is a small part */
    ADD(100, 10, {"/bin/game", "_PyEval_EvalFrameDefault"});
    ADD(101, 90, {"/bin/game", "render"});
    assert_advice(capture, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_runtime_gets_its_own_flag),
        cmocka_unit_test(no_flag_is_given_where_it_would_not_help),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
