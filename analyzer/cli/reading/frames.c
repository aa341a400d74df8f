/* `backtrail frames`: every frame, with the GPU's time for it. */
#include "analyzer/model/gpu/frames.h"

#include "analyzer/cli/input.h"
#include "analyzer/cli/reading/commands.h"
#include "analyzer/cli/reading/table.h"

static void write_json(const struct bt_capture *capture, const bt_gpu_frames *frames, size_t limit)
{
    static const struct bt_report_column *const members[] = {
        &bt_frame_number_column,  &bt_frame_tid_column,
        &bt_frame_start_column,   &bt_frame_duration_column,
        &bt_frame_present_column, &bt_frame_gpu_column,
        &bt_frame_bound_column,   NULL};
    struct bt_json json = {0};
    bt_json_begin_array(&json, NULL);
    for (size_t i = 0; i < BT_MIN(frames->count, limit); i++)
        bt_json_row(&json, &(struct bt_scale){.capture = capture}, members, &frames->items[i]);
    bt_json_end_array(&json);
}

static void print_frames(const struct bt_capture *capture, const bt_gpu_frames *frames,
                         size_t limit)
{
    bool has_threads = false;
    bt_array_for_each(frame, frames)
        has_threads |= frame->thread != frames->items[0].thread;
    const struct bt_text_column columns[] = {
        {.column = has_threads ? &bt_frame_tid_column : NULL},
        {.column = &bt_frame_number_column},
        {.column = &bt_frame_start_ms_column},
        {.column = &bt_frame_duration_column},
        {.column = &bt_frame_present_column, .hides_zero = true},
        {.column = &bt_frame_gpu_column},
        {.column = &bt_frame_bound_column},
    };
    struct bt_text_table table = {
        {.capture = capture}, columns, .column_count = BT_COUNT_OF(columns)};
    for (size_t i = 0; i < BT_MIN(frames->count, limit); i++)
        bt_text_table_add(&table, &frames->items[i], "");
    bt_text_table_finish(&table, frames->count, limit);
}

static bool run_frames(struct bt_call *call, struct bt_error *error)
{
    size_t limit;
    BT_AUTO_INPUT input = {0};
    if (!bt_read_limit(call, &limit, error) ||
        !bt_input_open(&input, call, call->operands.items[0], error))
        return false;
    if (bt_option_given(call, "metric"))
        bt_warn("--metric does nothing here, since each frame has all its times");
    BT_AUTO_GPU_FRAMES frames;
    bt_gpu_frames_init(&frames, input.capture);
    size_t kept = 0;
    bool is_estimated = false;
    bt_array_for_each(frame, &frames) {
        if (!bt_gpu_frame_is_selected(frame, input.capture, &input.selection))
            continue;
        is_estimated |= frame->is_estimated;
        frames.items[kept++] = *frame;
    }
    frames.count = kept;
    if (is_estimated)
        bt_warn("the GPU's times are upper bounds, since in GL they include its waits for the CPU");
    if (!kept)
        bt_warn("there are no frames; they come from GL, EGL, Vulkan, SDL or X11, or from "
                "--frame-at or BACKTRAIL_FRAME(); for a server, try 'backtrail hitches --busy'");
    if (bt_option_given(call, "json"))
        write_json(input.capture, &frames, limit);
    else if (kept)
        print_frames(input.capture, &frames, limit);
    return true;
}

const struct bt_command bt_frames_command = {
    .name = "frames",
    .operands = "FILE",
    .summary = "list the frames, with the GPU's time for each and what it was bound by",
    .details = "The last two need a capture that was recorded with --gpu. They are left empty for "
               "a frame whose work on the GPU was not all seen.",
    .example = "backtrail frames game.trail --from 12s --to 12.5s",
    .options = {bt_limit_options, bt_selection_options, bt_file_options, bt_json_options},
    .least_operands = 1,
    .most_operands = 1,
    .run = run_frames,
};
