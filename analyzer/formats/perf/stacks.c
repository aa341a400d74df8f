#include "analyzer/formats/perf/stacks.h"

#include "common/base/text.h"

void bt_perf_stacks_deinit(struct bt_perf_stacks *stacks)
{
    bt_address_space_clear(&stacks->kernel);
    bt_unwinder_destroy(stacks->unwinder);
    bt_array_deinit(&stacks->frames);
}

/* A chain without frame pointers runs through nonsense, which need be said only once. */
static void add_address(struct bt_perf_stacks *stacks, const struct bt_address_space *space,
                        uint64_t address, bool is_return_address)
{
    struct bt_frame frame =
        space ? bt_frame_at(space, address, is_return_address) : (struct bt_frame){0};
    if (frame.image || stacks->frames.count == 0 || bt_array_last(&stacks->frames).image)
        bt_array_push(&stacks->frames, frame);
}

/* NULL for a guest or a hypervisor. */
static const struct bt_address_space *space_of(const struct bt_perf_stacks *stacks,
                                               const struct bt_address_space *process,
                                               uint64_t context)
{
    if (context == PERF_CONTEXT_KERNEL)
        return &stacks->kernel;
    return context == PERF_CONTEXT_USER ? process : NULL;
}

static uint64_t context_of(const struct bt_perf_stacks *stacks, const struct bt_perf_record *record)
{
    switch (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_KERNEL:
        return PERF_CONTEXT_KERNEL;
    case PERF_RECORD_MISC_USER:
        return PERF_CONTEXT_USER;
    case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
        return bt_address_space_find(&stacks->kernel, record->ip) ? PERF_CONTEXT_KERNEL
                                                                  : PERF_CONTEXT_USER;
    default:
        return PERF_CONTEXT_GUEST;
    }
}

/* Each part of a chain begins with a marker, and then the address that was interrupted. The
 * sample's own address, which is there already, is the more precise. */
static void add_chain(struct bt_perf_stacks *stacks, const struct bt_address_space *process,
                      struct bt_cursor chain, uint64_t own_context, bool wants_user_callers)
{
    uint64_t context = own_context;
    for (bool is_first = true; bt_cursor_remaining(&chain) > 0;) {
        uint64_t address = bt_cursor_u64(&chain);
        bool is_marker = address >= (uint64_t)PERF_CONTEXT_MAX;
        bool is_known = is_first && context == own_context && stacks->frames.count == 1;
        if (is_marker)
            context = address;
        else if (address && !is_known &&
                 (is_first || wants_user_callers || context != PERF_CONTEXT_USER))
            add_address(stacks, space_of(stacks, process, context), address, !is_first);
        is_first = is_marker;
    }
}

static enum bt_architecture architecture_of(const struct bt_info *info,
                                            const struct bt_address_space *process)
{
    const char *name = info->architecture;
    if (!*name) /* the file was cut before it said */
        return bt_address_space_architecture(process);
    if (strcmp(name, "x86_64") == 0 || (name[0] == 'i' && bt_text_ends_with(name, "86")))
        return BT_ARCHITECTURE_X86_64;
    if (strcmp(name, "aarch64") == 0 || strcmp(name, "arm64") == 0)
        return BT_ARCHITECTURE_AARCH64;
    bool is_arm = bt_text_starts_with(name, "armv") && bt_text_ends_with(name, "l");
    return is_arm ? BT_ARCHITECTURE_ARM : BT_ARCHITECTURE_OTHER;
}

/* Returns whether the stack is whole. */
static bool add_unwound(struct bt_perf_stacks *stacks, const struct bt_address_space *process,
                        const struct bt_perf_record *record, const struct bt_perf_sample *sample,
                        bool has_leaf)
{
    uint64_t values[64] = {0};
    struct bt_cursor cursor = sample->registers;
    for (size_t i = 0; bt_cursor_remaining(&cursor) > 0; i++)
        values[i] = bt_cursor_u64(&cursor);
    struct bt_registers registers;
    if (!bt_registers_from_perf(&registers,
                                architecture_of(&stacks->binaries->capture->info, process),
                                sample->abi, record->layout->user_registers, values)) {
        stacks->has_foreign_copies = true;
        return false;
    }
    if (!stacks->unwinder)
        stacks->unwinder = bt_unwinder_create();
    struct bt_unwound unwound =
        bt_unwind(stacks->unwinder, process, &registers, sample->stack.bytes, sample->stack.size);
    for (size_t i = has_leaf; i < unwound.count; i++)
        bt_array_push(&stacks->frames, unwound.frames[i]);
    stacks->copies++;
    stacks->short_copies += unwound.end == BT_UNWIND_COPY_ENDED;
    return unwound.end == BT_UNWIND_COMPLETE;
}

static bool has_user_part(struct bt_cursor chain)
{
    while (bt_cursor_remaining(&chain) > 0)
        if (bt_cursor_u64(&chain) == (uint64_t)PERF_CONTEXT_USER)
            return bt_cursor_remaining(&chain) > 0;
    return false;
}

uint32_t bt_perf_stacks_add(struct bt_perf_stacks *stacks, const struct bt_address_space *process,
                            const struct bt_perf_record *record,
                            const struct bt_perf_sample *sample)
{
    uint64_t context = context_of(stacks, record);
    /* On aarch64, `perf record -g` takes the link register along, but no stack. */
    bool has_copy = sample->abi && record->layout->sample_type & PERF_SAMPLE_STACK_USER;
    bool is_whole = true;
    stacks->frames.count = 0;
    if (record->layout->sample_type & PERF_SAMPLE_IP)
        add_address(stacks, space_of(stacks, process, context), record->ip, false);
    add_chain(stacks, process, sample->chain, context, !has_copy && !sample->calls.size);
    if (has_copy)
        is_whole = add_unwound(stacks, process, record, sample,
                               stacks->frames.count > 0 &&
                                   (context == PERF_CONTEXT_USER || has_user_part(sample->chain)));
    for (struct bt_cursor calls = sample->calls; !has_copy && bt_cursor_remaining(&calls) > 0;) {
        add_address(stacks, process, bt_cursor_u64(&calls), false);
        bt_cursor_bytes(&calls, 16);
    }

    uint32_t stack = is_whole ? 0
                              : bt_add_named_frame(stacks->binaries->capture, 0, BT_NAME_TRUNCATED,
                                                   BT_FUNCTION_PLACEHOLDER);
    for (size_t i = stacks->frames.count; i-- > 0;)
        stack = bt_perf_binaries_add_frame(stacks->binaries, stack, &stacks->frames.items[i]);
    return stack;
}

void bt_perf_stacks_warn(const struct bt_perf_stacks *stacks)
{
    struct bt_info *info = &stacks->binaries->capture->info;
    if (stacks->has_foreign_copies)
        bt_info_warn(info, "its copies of the stack can be unwound only for x86 and ARM");
    if (stacks->short_copies * 100 > stacks->copies)
        bt_info_warn(info,
                     "%.0f%% of its stacks are truncated where perf's copy ends; record with "
                     "`--call-graph dwarf,65528` for more",
                     100.0 * (double)stacks->short_copies / (double)stacks->copies);
}
