/* One walk up one stack, shared by unwinder.c and plain_steps.c, which follow rules; search.c,
 * which makes and tries guesses where there is no rule to follow; and continuation.c, which leaves
 * the copy. */
#pragma once

#include "common/base/buffer.h"
#include "common/unwind/detour_table.h"
#include "common/unwind/sites.h"

#define BT_PREFETCHED_FRAMES 64
#define BT_PLAIN_RULE_BITS 11
/* Of a program's code, on any machine. */
#define BT_LOWEST_ADDRESS 4096
#define BT_HIGHEST_ADDRESS ((UINT64_C(1) << 55) - 1)

/* A caller's rule from the tables, by which all is saved in slots below the CFA. */
struct bt_plain_rule {
    uint64_t image; /* its serial */
    uint64_t offset;
    int32_t cfa_offset;
    uint8_t cfa_base;
    int16_t pc, kept[BT_MOST_KEPT]; /* from the CFA */
};

struct bt_known_detours {
    const struct bt_detour_table *table;
    uint64_t serial;
};

struct bt_unwinder {
    BT_ARRAY(struct bt_known_detours) known_detours; /* oldest first */
    uint64_t detour_serials;
    const struct bt_detour_table *detours; /* of the process at hand, or NULL */
    struct bt_sites sites;
    struct bt_plain_rule plain_rules[1 << BT_PLAIN_RULE_BITS]; /* the latest, by a hash */
    const struct bt_machine *machine;
    const struct bt_address_space *space;
    const struct bt_stack_sources *sources;
    uint64_t address_mask; /* the bits of a return address that are no signature */
    uint64_t first_record; /* the sample's frame pointer */
    struct bt_stack_piece stack;
    bt_buffer memory;    /* what was read from the process */
    bool has_met_switch; /* with a frame record */
    bool has_met_end_of_copy;
    bool has_read_memory;
    int64_t effort_left;                       /* bounds the work that guessing may do */
    uint64_t frame_ends[BT_PREFETCHED_FRAMES]; /* in the walk before */
    size_t count;
    struct bt_frame frames[BT_MOST_FRAMES];
};

/* The registers in the last frame found. */
struct bt_stack_walk {
    struct bt_registers registers;
    bool is_caller;     /* the pc is a return address */
    bool is_sp_vague;   /* only a lower bound: a frame record on aarch64 does not say more */
    bool is_fp_suspect; /* code without a rule may have used the frame pointer for data */
    bool came_by_record;
    bool is_read_later; /* which counts as the first guess */
    /* Above 0 within a guess, where each return address must follow a call. */
    unsigned guesses;
    size_t guessed_at; /* the frame whose caller was guessed last */
};

static inline bool bt_walk_knows(const struct bt_stack_walk *walk, unsigned number)
{
    return number < BT_REGISTER_COUNT && walk->registers.known >> number & 1;
}

static inline void bt_walk_set(struct bt_stack_walk *walk, unsigned number, uint64_t value)
{
    if (number >= BT_REGISTER_COUNT)
        return;
    walk->registers.values[number] = value;
    walk->registers.known |= 1U << number;
}

/* A word of the copy. */
static inline bool bt_walk_load(const struct bt_unwinder *unwinder, uint64_t address,
                                uint64_t *value)
{
    struct bt_cursor stack = bt_cursor_over(unwinder->stack.bytes, unwinder->stack.size);
    if (address - unwinder->stack.address > stack.size)
        return false;
    stack.position = (size_t)(address - unwinder->stack.address);
    *value = unwinder->machine->word_size == 8 ? bt_cursor_u64(&stack) : bt_cursor_u32(&stack);
    return !stack.failed;
}

/* Where a word that was stored as a return address leads: it may be signed, or a thunk's. */
static inline uint64_t bt_walk_return_address(const struct bt_unwinder *unwinder, uint64_t word)
{
    const struct bt_detour_table *table = unwinder->detours;
    uint64_t address = word & unwinder->address_mask;
    uint64_t thunk = table ? (address - table->first_thunk) / BT_THUNK_SIZE : BT_THUNK_COUNT;
    uint64_t caller = thunk < BT_THUNK_COUNT ? table->returns[thunk] : 0;
    return caller ? caller & unwinder->address_mask : address;
}

/* NULL when the process times nothing. */
const struct bt_detour_table *bt_detours_of(const struct bt_unwinder *unwinder,
                                            const struct bt_address_space *space);

/* For a walk whose pc is no return address: from a stub into its function, or from a thunk out to
 * the caller. */
void bt_walk_leave_detour(struct bt_unwinder *unwinder, struct bt_stack_walk *walk);

/* Only the return from a signal leads the stack pointer out of the copy. */
static inline bool bt_walk_is_in_copy(const struct bt_unwinder *unwinder,
                                      const struct bt_stack_walk *walk)
{
    return walk->registers.values[unwinder->machine->sp] - unwinder->stack.address <=
           unwinder->stack.size;
}

enum bt_step {
    BT_STEP_DONE,
    BT_STEP_NO_CALLER, /* the return address is 0, or another filler */
    BT_STEP_PAST_COPY,
    BT_STEP_FAILED,
};

/* Moves to the caller and adds its frame. Changes nothing unless it is done. */
enum bt_step bt_walk_step(struct bt_unwinder *unwinder, struct bt_stack_walk *walk,
                          const struct bt_rule *rule);

/* The same, unless the return address is none that a call, a signal or a coroutine would leave. */
enum bt_step bt_walk_checked_step(struct bt_unwinder *unwinder, struct bt_stack_walk *walk,
                                  const struct bt_rule *rule);

/* Remembers the rule of a caller's frame, if it is plain. */
void bt_note_plain_rule(struct bt_unwinder *unwinder, const struct bt_frame *frame,
                        const struct bt_rule *rule);
/* Takes as many steps as those rules make certain, which may be none. */
void bt_walk_plain_steps(struct bt_unwinder *unwinder, struct bt_stack_walk *walk);

/* Adds frames up to the end of the stack, and leaves the walk at the last. */
enum bt_unwind_end bt_walk_to_end(struct bt_unwinder *unwinder, struct bt_stack_walk *walk);

/* For a frame that `rule`, which may be of no kind, does not lead out of. Returns false after a
 * step that needs no trial, for the caller to go on from. Otherwise the walk is over, and `*end`
 * says how. */
bool bt_search(struct bt_unwinder *unwinder, struct bt_stack_walk *walk, const struct bt_rule *rule,
               enum bt_unwind_end *end);

/* The index in the sampler's chain of the record that the walk's frame pointer points at. */
bool bt_find_in_chain(const struct bt_unwinder *unwinder, const struct bt_stack_walk *walk,
                      size_t *index);

/* Goes on from a walk that came to this `end` in the copy, with the sample's other sources. */
enum bt_unwind_end bt_walk_past_copy(struct bt_unwinder *unwinder, struct bt_stack_walk *walk,
                                     enum bt_unwind_end end);
