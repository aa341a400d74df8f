#include "common/capture/pieces.h"

/* A caller further out than this is not looked for, so that a deep stack costs no more. */
#define MOST_FRAMES_SEARCHED 64

static const struct bt_location *frame_of(const struct bt_capture *capture, uint32_t stack)
{
    return bt_location_at(capture, bt_stack_at(capture, stack)->location);
}

/* The joined frame is inlined into the head's caller only if both were inlined. */
static struct bt_stack replace_head(struct bt_capture *capture, uint32_t head,
                                    struct bt_location piece)
{
    uint32_t head_flags = frame_of(capture, head)->flags;
    piece.flags &= head_flags | ~(uint32_t)BT_LOCATION_INLINED;
    piece.flags |= BT_LOCATION_PIECE;
    return (struct bt_stack){bt_stack_at(capture, head)->parent, bt_add_location(capture, piece)};
}

static bool is_head_of(const struct bt_location *caller, const struct bt_location *callee)
{
    return caller->function == callee->function && !(caller->flags & BT_LOCATION_PIECE);
}

uint32_t bt_push_location(struct bt_capture *capture, uint32_t parent, struct bt_location location)
{
    if (location.flags & BT_LOCATION_PIECE && is_head_of(frame_of(capture, parent), &location))
        return bt_add_stack(capture, replace_head(capture, parent, location));
    return bt_add_stack(capture, (struct bt_stack){parent, bt_add_location(capture, location)});
}

/* ---- Old captures ---- */

struct function_lines {
    uint32_t declared;     /* 0 unless it has later lines: on one line, it may truly call itself */
    uint32_t first_called; /* the first line after its declaration, in a copy that was called */
    bool calls_itself;     /* from a copy that was called, and by any way */
};

/* GCC says that a piece is called at the line that declares the function. */
static bool is_inlined_piece(const struct function_lines *lines, const struct bt_location *caller,
                             const struct bt_location *callee)
{
    return callee->flags & BT_LOCATION_INLINED && caller->line == lines->declared;
}

/* A head is what comes first in a function, and is split off in order to be inlined. */
static bool is_called_piece(const struct function_lines *lines, const struct bt_location *caller,
                            const struct bt_location *callee)
{
    return caller->flags & BT_LOCATION_INLINED && !(callee->flags & BT_LOCATION_INLINED) &&
           (!lines->calls_itself || caller->line < lines->first_called);
}

static void join_where(struct bt_capture *capture, const struct function_lines *lines,
                       __typeof__(is_called_piece) *is_piece)
{
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_STACKS); id++) {
        struct bt_stack *stack = bt_row_at(capture, BT_TABLE_STACKS, id);
        const struct bt_location *callee = frame_of(capture, id);
        const struct bt_location *caller = frame_of(capture, stack->parent);
        if (caller->offset && caller->line && is_head_of(caller, callee) &&
            is_piece(&lines[callee->function], caller, callee))
            *stack = replace_head(capture, stack->parent, *callee);
    }
}

/* Notes the functions that are called by an inlined copy of themselves and also call themselves. */
static void find_recursion(const struct bt_capture *capture, struct function_lines *lines)
{
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_STACKS); id++) {
        uint32_t function = frame_of(capture, id)->function;
        uint32_t outer = bt_stack_at(capture, id)->parent;
        if (frame_of(capture, outer)->function != function)
            continue;
        for (int i = 0; outer && i < MOST_FRAMES_SEARCHED && !lines[function].calls_itself; i++) {
            const struct bt_location *frame = frame_of(capture, outer);
            lines[function].calls_itself =
                frame->function == function && !(frame->flags & BT_LOCATION_INLINED);
            outer = bt_stack_at(capture, outer)->parent;
        }
    }
}

void bt_join_old_pieces(struct bt_capture *capture)
{
    if (capture->info.pieces_joined)
        return;
    capture->info.pieces_joined = 1;
    BT_AUTO_FREE struct function_lines *lines =
        bt_allocate(bt_row_count(capture, BT_TABLE_FUNCTIONS), sizeof *lines);
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_LOCATIONS); id++) {
        const struct bt_location *location = bt_location_at(capture, id);
        const struct bt_function *function = bt_function_at(capture, location->function);
        struct function_lines *own = &lines[location->function];
        if (location->file != function->file || location->line <= function->line)
            continue;
        own->declared = function->line;
        if (!(location->flags & BT_LOCATION_INLINED) &&
            (!own->first_called || location->line < own->first_called))
            own->first_called = location->line;
    }
    join_where(capture, lines, is_inlined_piece);
    find_recursion(capture, lines);
    join_where(capture, lines, is_called_piece);
}
