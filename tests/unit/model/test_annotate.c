/* Listings of hand-assembled x86-64 code: loops, the margin, and costs. */
#include "analyzer/model/annotate/annotation.h"
#include "analyzer/model/annotate/selector.h"
#include "tests/unit/unit.h"

#include <elf.h>

#define START 0x100

static struct bt_error error;

struct listed {
    struct bt_capture *capture;
    uint32_t function, track;
    struct bt_profile profile;
    struct bt_annotation annotation;
};

static void listed_deinit(struct listed *listed)
{
    bt_annotation_deinit(&listed->annotation);
    bt_profile_deinit(&listed->profile);
    bt_capture_destroy(listed->capture);
}

#define AUTO_LISTED BT_CLEANUP(listed_deinit) struct listed

static struct listed begin(const char *code, uint32_t metric_flags)
{
    struct bt_capture *capture = bt_capture_create();
    uint32_t binary =
        bt_add_binary(capture, (struct bt_binary){.path = bt_add_string(capture, "/no/game")});
    uint32_t function = bt_add_function(
        capture, (struct bt_function){bt_add_string(capture, "f"), .binary = binary});
    bt_add_code_run(capture, (struct bt_code_run){START, binary, bt_add_string(capture, code),
                                                  START, function, .machine = EM_X86_64});
    struct bt_track track = {BT_TRACK_SAMPLES,
                             .thread = bt_add_thread(capture, (struct bt_thread){.tid = 1})};
    track.metric =
        bt_add_metric(capture, (struct bt_metric){.name = bt_add_string(capture, "cycles"),
                                                  .flags = metric_flags});
    return (struct listed){capture, function, .track = bt_add_track(capture, track)};
}

static uint32_t push(struct listed *listed, uint32_t parent, uint64_t at)
{
    struct bt_location location = {START + at, .function = listed->function};
    return bt_add_stack(listed->capture,
                        (struct bt_stack){parent, bt_add_location(listed->capture, location)});
}

static void sample(struct listed *listed, uint32_t stack, double weight)
{
    struct bt_event event = {.value = weight, .stack = stack, .samples = 1};
    assert_true(bt_add_event(listed->capture, listed->track, &event, &error));
}

static const struct bt_annotation *annotate(struct listed *listed)
{
    bt_capture_finish(listed->capture);
    BT_AUTO_SELECTION selection;
    bt_selection_init(&selection, listed->capture);
    assert_true(bt_profile_init(&listed->profile, listed->capture, &selection, NULL, &error));
    bt_annotation_init(&listed->annotation, &listed->profile, listed->function, NULL);
    assert_null(listed->annotation.problem);
    return &listed->annotation;
}

UNIT_TEST(a_jump_back_from_unlikely_code_is_no_loop)
{
    AUTO_LISTED listed = begin("7405"
                               "ffc9"
                               "75fc"
                               "c3"
                               "ffc0"
                               "ebf7",
                               0);
    sample(&listed, push(&listed, 0, 4), 3);
    sample(&listed, push(&listed, 0, 6), 1);
    BT_AUTO_BUFFER text = {0};
    const struct bt_annotation *annotation = annotate(&listed);
    bt_array_for_each(row, &annotation->rows)
        bt_buffer_add_format(&text, "%s %s\n", row->jumps, row->heading ? row->heading : row->text);
    assert_string_equal(bt_buffer_text(&text), "┌──↓ jz 0x107\n"
                                               "│    loop of 2 instructions, 75.0% of self\n"
                                               "│┌╓> dec ecx\n"
                                               "││╙↑ jnz 0x102\n"
                                               "││   ret\n"
                                               "└│─> inc eax\n"
                                               " └─↑ jmp 0x102\n");
}

/* jz 1f; 0: jz 2f; ret; 2: call; nop; 1: jmp 0b */
UNIT_TEST(a_call_that_does_not_return_closes_no_loop)
{
    AUTO_LISTED listed = begin("74097401c3e80010000090ebf5", 0);
    sample(&listed, push(&listed, 0, 2), 1);
    assert_int_equal(annotate(&listed)->loops.count, 0);
    AUTO_LISTED unpadded = begin("74087401c3e800100000ebf6", 0);
    sample(&unpadded, push(&unpadded, 0, 2), 1);
    assert_int_equal(annotate(&unpadded)->loops.count, 1);
}

UNIT_TEST(a_recursive_call_is_counted_once)
{
    AUTO_LISTED listed = begin("90"
                               "e8faffffff"
                               "c3",
                               BT_METRIC_PRECISE);
    sample(&listed, push(&listed, push(&listed, push(&listed, 0, 5), 5), 0), 8);
    const struct bt_annotation *annotation = annotate(&listed);
    const struct bt_code_row *rows = annotation->rows.items;
    assert_true(annotation->self == 8 && annotation->total == 8);
    assert_true(rows[0].self == 8 && rows[1].self == 0 && rows[1].total == 8);
    assert_int_equal(annotation->remarks.count, 0);
}

UNIT_TEST(cost_that_fits_no_instruction_is_told)
{
    AUTO_LISTED listed = begin("ffc9c3", BT_METRIC_PRECISE);
    sample(&listed, push(&listed, 0, 1), 2);
    sample(&listed, push(&listed, 0, 50), 5);
    const struct bt_annotation *annotation = annotate(&listed);
    assert_true(annotation->missing == 5);
    assert_int_equal(annotation->remarks.count, 2);
    assert_non_null(strstr(annotation->remarks.items[0], "not shown"));
    assert_non_null(strstr(annotation->remarks.items[1], "not at the start of an instruction"));
}

UNIT_TEST(a_function_is_timed_by_its_name_or_else_its_address)
{
    static const struct {
        const char *binary, *name, *parameters;
        uint32_t flags;
        const char *text;
    } cases[] = {
        {"/lib/libz.so.1", "inflate", "", 0, "libz.so.1:inflate"},
        {"/bin/game", "Mesh::draw", "(int) const", 0, "game:Mesh::draw(int) const"},
        {"/lib/libz.so.1", "libz.so.1+0x40", "", BT_FUNCTION_UNNAMED, "libz.so.1+0x40"},
        {"/bin/game", "memcpy@plt", "", 0, "memcpy"},
        {"/bin/a:b", "f", "", 0, "f"},
        {"[anonymous]", "JS:draw", "", 0, NULL},
        {"", "a zone", "", 0, NULL},
    };
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        BT_AUTO_CAPTURE *capture = bt_capture_create();
        struct bt_function row = {bt_add_string(capture, cases[i].name), .flags = cases[i].flags};
        row.binary = bt_add_binary(
            capture, (struct bt_binary){.path = bt_add_string(capture, cases[i].binary)});
        row.parameters = bt_add_string(capture, cases[i].parameters);
        BT_AUTO_FREE char *text =
            bt_function_selector(capture, bt_add_function(capture, row), &error);
        assert_string_equal(text ? text : "none", cases[i].text ? cases[i].text : "none");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_jump_back_from_unlikely_code_is_no_loop),
        cmocka_unit_test(a_call_that_does_not_return_closes_no_loop),
        cmocka_unit_test(a_recursive_call_is_counted_once),
        cmocka_unit_test(cost_that_fits_no_instruction_is_told),
        cmocka_unit_test(a_function_is_timed_by_its_name_or_else_its_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
