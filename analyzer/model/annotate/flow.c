/* Jumps, loops and the headings between instructions.
 *
 * A jump backwards closes a loop only if its target leads to it again: a compiler also puts
 * unlikely code at the end of a function, and jumps back from there.
 */
#include "analyzer/model/annotate/parts.h"

#include <fnmatch.h>

/* Bounds the search in code that jumps back from everywhere, as an interpreter does. */
#define MOST_STEPS (32 << 20)

enum {
    REACHED = 1, /* from the loop's head */
    RETURNS = 2, /* and it leads to a jump back there */
};

static bool falls_through(const struct bt_annotation *annotation, size_t index)
{
    const struct bt_code_row *row = &annotation->rows.items[index];
    enum bt_flow flow = row->instruction.flow;
    return flow != BT_FLOW_JUMP && flow != BT_FLOW_RETURN && flow != BT_FLOW_TRAP &&
           !row->never_returns && index + 1 < annotation->rows.count && row[1].host == row->host;
}

/* Where a jump through a table goes is not known. It is taken to reach what nothing falls into. */
static bool is_indirect_jump(const struct bt_code_row *row)
{
    return row->instruction.flow == BT_FLOW_JUMP && !row->instruction.has_target;
}

static void link_jumps(struct bt_annotation *annotation)
{
    struct bt_map places = {0};
    for (size_t i = 0; i < annotation->rows.count; i++)
        if (!annotation->rows.items[i].heading)
            bt_map_put(&places, annotation->rows.items[i].instruction.address, i + 1);
    bt_array_for_each(row, &annotation->rows) {
        if (!row->heading && row->instruction.has_target && row->instruction.flow != BT_FLOW_CALL)
            row->jumps_to = (uint32_t)bt_map_get(&places, row->instruction.target);
        if (!row->jumps_to)
            continue;
        row->target = "";
        annotation->rows.items[row->jumps_to - 1].is_target = true;
    }
    bt_map_deinit(&places);
}

static bool is_fatal(const char *target)
{
    static const char *const patterns[] = {
        "abort",
        "exit",
        "_exit",
        "*longjmp*",
        "*_chk_fail*",
        "*assert_fail*",
        "_Unwind_Resume",
        "__cxa_*throw*",
        "std::__throw_*",
        "std::terminate",
        "__libc_fatal",
        "malloc_printerr",
        "core::panicking::*",
        "core::*_fail*",
        "runtime.*panic*",
        "runtime.throw",
        "runtime.morestack*",
    };
    BT_AUTO_FREE char *name = bt_format("%.*s", (int)strcspn(target, "@"), target);
    for (size_t i = 0; i < BT_COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

/* Unlikely code lies block after block, so a call that does not return would seem to lead into the
 * next. Besides its name, padding gives it away: only a loop's head is aligned although the code
 * before it runs on. */
static void mark_fatal_calls(struct bt_annotation *annotation, const size_t *loop_ends)
{
    struct bt_code_row *rows = annotation->rows.items;
    for (size_t i = 0, count = annotation->rows.count; i < count; i++) {
        if (rows[i].instruction.flow != BT_FLOW_CALL)
            continue;
        size_t next = i + 1;
        while (next < count && rows[next].instruction.is_padding)
            next++;
        rows[i].never_returns =
            is_fatal(rows[i].target) ||
            (next > i + 1 && next < count && !loop_ends[next] && rows[next].is_target);
    }
}

/* Marks what can be reached from `head` without leaving the rows up to `last`. Each pass takes the
 * forward edges, so only jumps backwards need another. */
static void mark_reached(const struct bt_annotation *annotation, size_t head, size_t last,
                         uint8_t *marks, size_t *steps)
{
    marks[head] = REACHED;
    for (bool is_changed = true, has_table = false; is_changed && *steps < MOST_STEPS;) {
        is_changed = false;
        for (size_t i = head; i <= last; i++, ++*steps) {
            const struct bt_code_row *row = &annotation->rows.items[i];
            if (has_table && i > head && !falls_through(annotation, i - 1))
                marks[i] = REACHED;
            if (!marks[i])
                continue;
            has_table |= is_indirect_jump(row);
            if (i < last && falls_through(annotation, i))
                marks[i + 1] = REACHED;
            size_t to = (size_t)row->jumps_to - 1;
            if (to >= head && to <= last && !marks[to]) {
                marks[to] = REACHED;
                is_changed |= to < i;
            }
        }
    }
}

static void mark_returning(const struct bt_annotation *annotation, size_t head, size_t last,
                           uint8_t *marks, size_t *steps)
{
    for (bool is_changed = true; is_changed && *steps < MOST_STEPS;) {
        is_changed = false;
        bool is_later_one = false;
        for (size_t i = last + 1; i-- > head; ++*steps) {
            const struct bt_code_row *row = &annotation->rows.items[i];
            size_t to = (size_t)row->jumps_to - 1;
            if (marks[i] == REACHED &&
                (to == head || (to > head && to <= last && marks[to] & RETURNS) ||
                 (i < last && falls_through(annotation, i) && marks[i + 1] & RETURNS) ||
                 (is_later_one && is_indirect_jump(row)))) {
                marks[i] |= RETURNS;
                is_changed = true;
            }
            is_later_one |= marks[i] & RETURNS;
        }
    }
}

static void find_loops(struct bt_annotation *annotation)
{
    size_t count = annotation->rows.count, steps = 0;
    struct bt_code_row *rows = annotation->rows.items;
    BT_AUTO_FREE size_t *ends = bt_allocate(count, sizeof *ends); /* after the last jump back */
    for (size_t i = 0; i < count; i++)
        if (rows[i].jumps_to && rows[i].jumps_to - 1 <= i)
            ends[rows[i].jumps_to - 1] = i + 1;
    mark_fatal_calls(annotation, ends);
    BT_AUTO_FREE uint8_t *marks = bt_allocate(count, 1);
    for (size_t head = 0; head < count && steps < MOST_STEPS; head++) {
        if (!ends[head])
            continue;
        memset(marks + head, 0, ends[head] - head);
        mark_reached(annotation, head, ends[head] - 1, marks, &steps);
        mark_returning(annotation, head, ends[head] - 1, marks, &steps);
        if (!(marks[head] & RETURNS) || steps >= MOST_STEPS)
            continue;
        struct bt_loop loop = {rows[head].instruction.address, .depth = rows[head].loop_depth + 1};
        for (size_t i = head; i < ends[head]; i++) {
            if (!(marks[i] & RETURNS))
                continue;
            rows[i].loop_depth++;
            loop.instructions++;
            loop.self += rows[i].self;
            loop.total += rows[i].total;
            if (rows[i].jumps_to == head + 1)
                loop.last = rows[i].instruction.address;
        }
        bt_array_push(&annotation->loops, loop);
    }
}

/* ---- Headings ---- */

static void add_heading(struct bt_annotation *annotation, uint32_t host, char *text)
{
    const struct bt_source_place nowhere = {"", "", 0};
    bt_array_push(&annotation->rows, (struct bt_code_row){bt_annotation_keep(annotation, text),
                                                          .text = "", .host = host, .target = "",
                                                          .own = nowhere, .inner = nowhere});
}

static char *describe_loop(const struct bt_annotation *annotation, const struct bt_loop *loop)
{
    bt_buffer text = {0};
    bt_buffer_add_format(&text, "%s of %u instruction%s", loop->depth > 1 ? "inner loop" : "loop",
                         loop->instructions, loop->instructions == 1 ? "" : "s");
    if (loop->self > 0 && annotation->self > 0)
        bt_buffer_add_format(&text, ", %.1f%% of self", 100 * loop->self / annotation->self);
    return bt_buffer_take_text(&text);
}

static void head_row(struct bt_annotation *annotation, const struct bt_capture *capture,
                     const struct bt_code_row *before, const struct bt_code_row *row)
{
    bool is_copy = row->host != annotation->function;
    uint64_t gap = before ? row->offset - before->offset - before->instruction.size : 0;
    if (before ? before->host != row->host : is_copy)
        add_heading(annotation, row->host,
                    is_copy ? bt_format("inlined into %s", bt_function_name(capture, row->host))
                            : bt_copy_text("the function by itself"));
    else if (gap)
        add_heading(annotation, 0, bt_format("%s further on", bt_show_size(gap).text));
}

void bt_annotation_add_flow(struct bt_annotation *annotation, const struct bt_profile *profile)
{
    link_jumps(annotation);
    find_loops(annotation);
    BT_AUTO_FREE struct bt_code_row *rows = annotation->rows.items;
    size_t count = annotation->rows.count, next_loop = 0;
    memset(&annotation->rows, 0, sizeof annotation->rows);
    for (size_t i = 0; i < count; i++) {
        head_row(annotation, profile->capture, i ? &rows[i - 1] : NULL, &rows[i]);
        if (next_loop < annotation->loops.count &&
            annotation->loops.items[next_loop].head == rows[i].instruction.address)
            add_heading(annotation, 0,
                        describe_loop(annotation, &annotation->loops.items[next_loop++]));
        bt_array_push(&annotation->rows, rows[i]);
    }
    link_jumps(annotation);
}
