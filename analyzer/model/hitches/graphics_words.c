#include "analyzer/model/hitches/verdict.h"
#include "analyzer/model/hitches/wording.h"

static uint32_t function_at(const struct bt_capture *capture, uint32_t stack)
{
    return bt_location_function(capture, bt_stack_at(capture, stack)->location);
}

/* The root of every label stands for the submission. */
static uint32_t label_above(const struct bt_capture *capture, uint32_t label)
{
    uint32_t parent = bt_stack_at(capture, label)->parent;
    return bt_stack_at(capture, parent)->parent ? parent : 0;
}

static void say_times(const struct bt_graphics_finding *gpu, bt_buffer *words)
{
    static const char *const bounds[2][2] = {{"", "at least "}, {"at most ", "about "}};
    bt_buffer_add_format(words, "%s%s (typical %s)", bounds[gpu->is_estimated][gpu->is_partial],
                         bt_show_duration((double)gpu->busy).text,
                         bt_show_duration((double)gpu->typical).text);
}

void bt_graphics_word_work(const struct bt_finding *finding, const struct bt_capture *capture,
                           bt_buffer *words)
{
    const struct bt_graphics_finding *gpu = &finding->graphics;
    bt_buffer_add_text(words, "the GPU took ");
    say_times(gpu, words);
    if (gpu->label) {
        bt_buffer_add_format(words, ", in %s (%s more than usual)",
                             bt_function_name(capture, function_at(capture, gpu->label)),
                             bt_show_duration(gpu->in_label).text);
        uint32_t above = label_above(capture, gpu->label);
        if (above)
            bt_buffer_add_format(words, ", within %s",
                                 bt_function_name(capture, function_at(capture, above)));
    }
    if (gpu->frames_back)
        bt_buffer_add_format(words, "; that work was submitted %zu frame%s earlier",
                             gpu->frames_back, gpu->frames_back == 1 ? "" : "s");
    if (gpu->call)
        bt_buffer_add_format(words, "; the thread waited %s longer in %s",
                             bt_show_duration(gpu->in_call).text,
                             bt_function_name(capture, gpu->call));
    else if (finding->presenting)
        bt_buffer_add_format(words, "; the thread waited %s longer in the present call",
                             bt_show_duration(finding->held).text);
}

void bt_graphics_word_rest(const struct bt_finding *finding, const struct bt_capture *capture,
                           bt_buffer *words)
{
    const struct bt_graphics_finding *gpu = &finding->graphics;
    if (gpu->call && !strstr(bt_buffer_text(words), bt_function_name(capture, gpu->call)))
        bt_buffer_add_format(words, "; %s of the excess was in %s",
                             bt_show_duration(gpu->in_call).text,
                             bt_function_name(capture, gpu->call));
    if (finding->kind != BT_KIND_GPU && finding->kind != BT_KIND_PRESENT)
        return;
    if (gpu->has_spans) {
        bt_buffer_add_text(words, "; the program's own work on the GPU took ");
        say_times(gpu, words);
    } else if (gpu->is_untimed) {
        bt_buffer_add_text(words, "; recording with --gpu times the GPU's work");
    }
}

void bt_graphics_name_parts(const struct bt_finding *finding, const struct bt_capture *capture,
                            struct bt_hitch *hitch)
{
    const struct bt_graphics_finding *gpu = &finding->graphics;
    struct bt_explanation *explanation = &hitch->explanation;
    if (gpu->call)
        bt_replace_text(&explanation->library_call, bt_function_plain_name(capture, gpu->call));
    if (finding->form != BT_FINDING_GPU_WORK)
        return;
    explanation->gpu_time = gpu->busy;
    explanation->gpu_typical = gpu->typical;
    if (!gpu->label)
        return;
    hitch->function = function_at(capture, gpu->label);
    explanation->function = bt_copy_text(bt_function_plain_name(capture, hitch->function));
    explanation->subject = bt_copy_text(explanation->function);
    explanation->function_time = (int64_t)fmin(gpu->in_label, (double)BT_TIME_LIMIT);
    bt_texts_deinit(&explanation->path);
    size_t depth = 0;
    for (uint32_t label = gpu->label; label; label = label_above(capture, label))
        depth++;
    bt_array_resize(&explanation->path, depth);
    for (uint32_t label = gpu->label; label; label = label_above(capture, label))
        explanation->path.items[--depth] =
            bt_copy_text(bt_function_plain_name(capture, function_at(capture, label)));
}
