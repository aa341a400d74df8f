#include "common/unwind/sites.h"

#include "common/base/text.h"
#include "common/symbols/elf/frame_tables.h"
#include "common/unwind/go_rule.h"

#define MOST_CACHED 16384
#define KIND_BITS 3
/* For code that the tables leave out: how long a function is taken to be at most. */
#define LONGEST_FUNCTION 4096
#define LONGEST_START_UP 128
/* The same where most code has no tables, so that a gap between them says nothing. */
#define LONGEST_UNLISTED_FUNCTION (64 << 10)

void bt_sites_deinit(struct bt_sites *sites)
{
    bt_array_deinit(&sites->rules);
    bt_map_deinit(&sites->rule_by_place);
    bt_map_deinit(&sites->call_by_place);
    bt_code_pages_deinit(&sites->pages);
}

void bt_sites_trim(struct bt_sites *sites)
{
    if (sites->rules.count > MOST_CACHED) {
        sites->rules.count = 0;
        bt_map_clear(&sites->rule_by_place);
    }
    if (sites->call_by_place.count > MOST_CACHED)
        bt_map_clear(&sites->call_by_place);
}

static uint64_t key_of(const struct bt_frame *frame)
{
    return bt_hash_combine(bt_hash_combine(1, frame->image->serial),
                           frame->offset ^ (uint64_t)frame->is_thumb << 63);
}

static bool is_readable(const struct bt_machine *machine, const struct bt_image *image)
{
    return image && image->kind == BT_IMAGE_ELF && image->machine == machine->elf_machine;
}

/* As much as there is, up to `size`. */
static struct bt_cursor read_code(struct bt_sites *sites, struct bt_image *image, uint64_t offset,
                                  uint8_t *room, size_t size)
{
    struct bt_cursor kept;
    if (image->machine != EM_ARM || size > BT_CODE_LOOKAHEAD) {
        if (bt_image_read(image, offset, room, &size))
            return bt_cursor_over(room, size);
    } else if (bt_code_pages_read(&sites->pages, image, offset, &kept)) {
        size = BT_MIN(size, kept.size);
        return bt_cursor_over(memcpy(room, kept.bytes, size), size);
    }
    sites->slow = image;
    return bt_cursor_over(room, 0);
}

static bool has_tables(struct bt_sites *sites, struct bt_image *image)
{
    if (!bt_image_frame_tables(image))
        sites->slow = image;
    return !sites->slow;
}

/* The dynamic loader's entry point has no unwind tables, and neither has that of some runtimes. */
static bool is_start_up_code(struct bt_image *image, uint64_t address)
{
    struct bt_extent gap;
    uint64_t entry = image->machine == EM_ARM ? image->entry & ~UINT64_C(1) : image->entry;
    return (image->is_program || bt_text_starts_with(bt_image_name(image), "ld-")) &&
           address - entry < LONGEST_START_UP &&
           !bt_frame_tables_extent(bt_image_frame_tables(image), address, &gap) &&
           gap.start <= entry;
}

static bool is_code(const struct bt_image *image, uint64_t address)
{
    bt_array_for_each(segment, &image->segments)
        if (segment->is_code && address - segment->address < segment->size)
            return true;
    return false;
}

static bool is_stub(struct bt_sites *sites, const struct bt_machine *machine,
                    struct bt_image *image, uint64_t address)
{
    uint8_t stub[BT_STUB_BYTES];
    uint64_t offset;
    return bt_segments_offset_of(&image->segments, address, &offset) &&
           read_code(sites, image, offset, stub, sizeof stub).size == sizeof stub &&
           machine->is_stub(stub);
}

static enum bt_call_kind find_call(struct bt_sites *sites, const struct bt_machine *machine,
                                   const struct bt_frame *caller, uint64_t *target)
{
    struct bt_image *image = caller->image;
    uint8_t call[BT_CALL_BYTES];
    uint64_t address, called;
    if (!bt_segments_address_of(&image->segments, caller->offset, &address) ||
        read_code(sites, image, caller->offset + 1 - sizeof call, call, sizeof call).size <
            sizeof call)
        return BT_CALL_NONE;
    uint64_t end = address + 1 + caller->is_thumb;
    if (!machine->ends_in_direct_call(call, end, &called) || !is_code(image, called))
        return machine->ends_in_indirect_call(call, end) ? BT_CALL_INDIRECT : BT_CALL_NONE;

    *target = called;
    return is_stub(sites, machine, image, *target) ? BT_CALL_THROUGH_STUB : BT_CALL_DIRECT;
}

static struct bt_rule derive_rule(struct bt_sites *sites, const struct bt_machine *machine,
                                  const struct bt_frame *frame, struct bt_code_site site)
{
    site.pages = &sites->pages;
    site.image = frame->image;
    site.is_thumb = frame->is_thumb;
    site.exception_index = bt_frame_tables_exception_index(bt_image_frame_tables(site.image));
    struct bt_rule rule = machine->derive_rule(&site);
    if (site.is_slow)
        sites->slow = site.image;
    return rule;
}

static struct bt_rule find_rule(struct bt_sites *sites, const struct bt_machine *machine,
                                const struct bt_frame *frame, bool is_caller)
{
    struct bt_image *image = frame->image;
    uint64_t address;
    if (!bt_segments_address_of(&image->segments, frame->offset, &address) ||
        !has_tables(sites, image))
        return (struct bt_rule){0};
    struct bt_frame_tables *tables = bt_image_frame_tables(image);
    struct bt_rule rule = bt_go_rule(machine, bt_frame_tables_go(tables), address);
    if (rule.kind)
        return rule;
    BT_AUTO_FREE Dwarf_Frame *row = bt_frame_tables_row(tables, address);
    Dwarf_Addr row_end = address + 1;
    if (row) {
        rule = bt_rule_from_row(machine, row, address);
        dwarf_frame_info(row, NULL, &row_end, NULL);
    }
    /* A coroutine's first return address is often the start of a function, so that the byte before
     * it is padding, or the end of another function. */
    uint64_t target;
    bool is_first = is_caller && row_end == address + 1 &&
                    find_call(sites, machine, frame, &target) == BT_CALL_NONE;
    bool has_row = (rule.kind == BT_RULE_CALL && !is_first) || rule.kind == BT_RULE_ENTRY;
    struct bt_rule derived = {0};
    /* Start-up code has no prologue, and the search for one would be long. */
    if (machine->derive_rule && !(is_caller && !has_row && is_start_up_code(image, address)))
        derived = derive_rule(sites, machine, frame,
                              (struct bt_code_site){.address = address,
                                                    .is_caller = is_caller,
                                                    .is_first = is_first,
                                                    .has_row = has_row});
    if (has_row)
        return derived.kind ? derived : rule;

    /* Some tables for a signal's return are missing, and some skip the interrupted function. */
    uint8_t room[LONGEST_FUNCTION];
    struct bt_cursor code = read_code(sites, image, frame->offset + is_caller, room,
                                      machine->guess_frame_size ? sizeof room : BT_CODE_LOOKAHEAD);
    if (machine->rule_for_signal_return(code, &rule) || rule.kind == BT_RULE_SIGNAL)
        return rule;
    if ((!derived.kind || derived.basis == BT_BASIS_GUESS) && is_start_up_code(image, address))
        return (struct bt_rule){.kind = BT_RULE_ENTRY};
    if (derived.kind)
        return derived;
    rule = (struct bt_rule){.kind = is_first ? BT_RULE_FIRST : BT_RULE_NONE};
    if (machine->guess_frame_size)
        rule.likely_frame_size = machine->guess_frame_size(code, machine->word_size);
    return rule;
}

struct bt_rule bt_sites_rule(struct bt_sites *sites, const struct bt_machine *machine,
                             const struct bt_frame *frame, bool is_caller)
{
    if (!is_readable(machine, frame->image)) {
        if (frame->image && frame->image->is_busy)
            sites->slow = frame->image;
        return (struct bt_rule){0};
    }
    uint64_t key = key_of(frame) + is_caller;
    size_t slot = key % BT_RECENT_RULES;
    if (sites->recent[slot].key == key)
        return sites->recent[slot].rule;
    uint64_t found = bt_map_get(&sites->rule_by_place, key);
    struct bt_rule rule =
        found ? sites->rules.items[found - 1] : find_rule(sites, machine, frame, is_caller);
    if (sites->slow)
        return rule;
    if (!found) {
        bt_array_push(&sites->rules, rule);
        bt_map_put(&sites->rule_by_place, key, sites->rules.count);
    }
    sites->recent[slot].key = key;
    return sites->recent[slot].rule = rule;
}

/* For a direct call within one image. */
static enum bt_fit fit_of_target(struct bt_sites *sites, const struct bt_machine *machine,
                                 const struct bt_frame *callee, uint64_t target)
{
    uint64_t address;
    struct bt_extent extent;
    if (!bt_segments_address_of(&callee->image->segments, callee->offset, &address) ||
        !has_tables(sites, callee->image))
        return BT_FIT_ELSEWHERE;
    bool is_function =
        bt_frame_tables_extent(bt_image_frame_tables(callee->image), address, &extent);
    if (target < extent.start || target >= extent.end ||
        (!is_function && machine->derive_rule && address - target > LONGEST_UNLISTED_FUNCTION))
        return BT_FIT_ELSEWHERE;
    if (address - target < BT_STUB_BYTES)
        return BT_FIT_ADJACENT;
    return is_function || address - target < LONGEST_FUNCTION ? BT_FIT_MATCH : BT_FIT_POSSIBLE;
}

enum bt_fit bt_sites_fit(struct bt_sites *sites, const struct bt_machine *machine,
                         const struct bt_frame *caller, const struct bt_frame *callee)
{
    if (!is_readable(machine, caller->image))
        return caller->image ? BT_FIT_UNREADABLE : BT_FIT_NO_CALL;
    uint64_t key = key_of(caller), call = bt_map_get(&sites->call_by_place, key);
    if (!call) {
        uint64_t target = 0;
        call = find_call(sites, machine, caller, &target);
        call |= target << KIND_BITS;
        if (!sites->slow)
            bt_map_put(&sites->call_by_place, key, call);
    }
    enum bt_call_kind kind = call & ((1U << KIND_BITS) - 1);
    if (kind == BT_CALL_NONE || kind == BT_CALL_INDIRECT)
        return kind == BT_CALL_NONE ? BT_FIT_NO_CALL : BT_FIT_POSSIBLE;
    if (caller->image != callee->image)
        return kind == BT_CALL_THROUGH_STUB ? BT_FIT_POSSIBLE : BT_FIT_ELSEWHERE;
    enum bt_fit fit = fit_of_target(sites, machine, callee, call >> KIND_BITS);
    /* A library may call its own functions through its PLT. */
    bool may_return = kind == BT_CALL_THROUGH_STUB && !caller->image->is_program;
    return fit == BT_FIT_ELSEWHERE && may_return ? BT_FIT_POSSIBLE : fit;
}

bool bt_sites_is_tail_call(struct bt_sites *sites, const struct bt_machine *machine,
                           const struct bt_frame *caller, const struct bt_frame *callee)
{
    struct bt_image *image = caller->image;
    uint64_t called, offset;
    struct bt_extent extent;
    if (find_call(sites, machine, caller, &called) != BT_CALL_DIRECT || !has_tables(sites, image) ||
        !bt_frame_tables_extent(bt_image_frame_tables(image), called, &extent) ||
        !bt_segments_offset_of(&image->segments, called, &offset))
        return false;
    uint8_t room[BT_CALL_BYTES + LONGEST_FUNCTION] = {0};
    size_t size = (size_t)BT_MIN(extent.end - called, LONGEST_FUNCTION);
    size = read_code(sites, image, offset, room + BT_CALL_BYTES, size).size;
    for (size_t end = 1; end <= size; end++) {
        uint64_t target;
        if (!machine->ends_in_direct_jump(room + end, called + end, &target))
            continue;
        if (callee->image == image ? fit_of_target(sites, machine, callee, target) >= BT_FIT_MATCH
                                   : is_stub(sites, machine, image, target))
            return true;
    }
    return false;
}
