/* Turns a thread's registers and a copy of its stack into its callers. docs/stacks.md says how.
 *
 * It reads the copy and the images' files, and takes nothing in them on trust.
 * One thread uses an unwinder, and only one thread ever unwinds through a given image.
 */
#pragma once

#include "common/unwind/address_space.h"

#define BT_MOST_FRAMES 4096

struct bt_frame {
    /* NULL when the sampled address is in no mapping. The address space's reference, not a new one.
     */
    struct bt_image *image;
    uint64_t offset;  /* for a caller, within the call instruction; without an image, the address */
    bool is_inferred; /* found by scanning the stack, or by reading it after the sample */
    bool is_thumb;    /* a caller in Thumb code */
};

enum bt_unwind_end {
    BT_UNWIND_COMPLETE, /* at the entry point of the program, thread or coroutine */
    /* The rest are for a BT_NAME_TRUNCATED root. */
    BT_UNWIND_COPY_ENDED, /* more of the stack might have helped */
    BT_UNWIND_LOST,       /* no caller could be found */
};

struct bt_unwound {
    const struct bt_frame *frames; /* leaf first; they hold until the unwinder's next call */
    size_t count;                  /* at least 1 */
    enum bt_unwind_end end;
    /* What a sampler might add, so that later stacks need no guess or are whole. */
    bool wants_longer_copy;
    bool wants_chain;    /* it ended at a switch of stacks, which frame pointers lead across */
    bool was_read_later; /* the walk turned to the thread's memory */
    const struct bt_image *slow; /* the walk stopped since this one's file could not be read yet */
};

struct bt_unwinder;

struct bt_unwinder *bt_unwinder_create(void) BT_RETURNS_NONNULL;
void bt_unwinder_destroy(struct bt_unwinder *unwinder);

struct bt_detour_table;

/* From now on, stacks of the process whose table this is are seen as they would be untimed. The
 * result is for its address space's `detours_serial`, and to remove the table before it is freed.
 */
uint64_t bt_unwinder_add_detours(struct bt_unwinder *unwinder, const struct bt_detour_table *table);
void bt_unwinder_remove_detours(struct bt_unwinder *unwinder, uint64_t serial);

/* `stack` holds the `size` bytes from the stack pointer up, at any alignment. */
struct bt_unwound bt_unwind(struct bt_unwinder *unwinder, const struct bt_address_space *space,
                            const struct bt_registers *registers, const void *stack, size_t size);

struct bt_stack_piece {
    uint64_t address;
    const void *bytes;
    size_t size;
};

/* A thread's start-up frames, as the unwinder remembers them. Start with zeros. */
struct bt_outermost_frames {
    uint64_t below; /* the return address that leads into them */
    size_t count;
    uint64_t return_addresses[2];
};

/* What there may be besides the copy. All of it is optional. */
struct bt_stack_sources {
    /* The return addresses in the frame records, from the frame pointer on, at the time. */
    const uint64_t *chain;
    size_t chain_count;
    /* For a handler on a signal stack: the stack that it interrupted, from its pointer up. */
    struct bt_stack_piece interrupted;
    /* The thread's memory as it is now. Returns how many bytes it read. */
    size_t (*read_memory)(pid_t tid, uint64_t address, void *bytes, size_t size);
    pid_t tid;
    struct bt_outermost_frames *outermost;
};

struct bt_unwound bt_unwind_with(struct bt_unwinder *unwinder, const struct bt_address_space *space,
                                 const struct bt_registers *registers, const void *stack,
                                 size_t size, const struct bt_stack_sources *sources);

/* The frame for one address, from a call chain that somebody else walked. */
struct bt_frame bt_frame_at(const struct bt_address_space *space, uint64_t address,
                            bool is_return_address);
