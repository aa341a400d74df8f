/* Names for the monitor's frames, from a helper process.
 *
 * Debug information is large and libdw trusts it, so it is read in a child with resource limits,
 * which is started when needed and again when it fails. The answers are cached, up to a limit. One
 * thread uses a `struct bt_names`, and its calls block while the helper works.
 */
#pragma once

#include "common/excerpts/cutting.h"
#include "common/symbols/jit/generated_code.h"

/* For the top of main(): in the helper, this does the helper's work and never returns. */
void bt_names_run_helper_if_asked(int argc, char **argv);

struct bt_names;

struct bt_names *bt_names_create(void) BT_RETURNS_NONNULL;
void bt_names_destroy(struct bt_names *names);

/* Ends the helper and empties the cache, for when nothing is recorded. Later calls start again. */
void bt_names_rest(struct bt_names *names);

/* Counts those who wait for these names, as a save does. While there are any, a helper that is
 * blocked is given up within seconds; afterwards it is tried again. Any thread may add one. */
void bt_names_add_waiter(struct bt_names *names);
void bt_names_remove_waiter(struct bt_names *names);
bool bt_names_are_awaited(const struct bt_names *names);

struct bt_code_address {
    struct bt_image *image; /* NULL is skipped */
    uint64_t offset;
    struct bt_moment when; /* for generated code */
};

/* Looks up those that are not cached, in any order and with repeats; and all of generated code,
 * whose compiler may have said more. Call it as addresses are first
 * seen, so that a trigger finds the work done and a binary that is overwritten later has its names;
 * and before adding many frames, since each miss there is a round trip. */
void bt_names_prepare(struct bt_names *names, const struct bt_code_address *addresses,
                      size_t count);

enum bt_names_flag {
    BT_NAMES_INFERRED = 1,   /* the frame was found by scanning */
    BT_NAMES_OUTER_ONLY = 2, /* no inline frames: the address stands for the function itself */
};

/* The stack `parent` with the frames at this address; BT_NAME_UNKNOWN without an image. When names
 * cannot be had, the frame keeps its offset and build id, and the capture gets a warning. */
uint32_t bt_names_add_frames(struct bt_names *names, struct bt_capture *capture, uint32_t parent,
                             struct bt_code_address address, unsigned flags);

/* For an address in generated code whose frames have just been added: when that name holds. */
struct bt_lifetime bt_names_lifetime(const struct bt_names *names, struct bt_code_address address);

/* Appends the image's code at some places (cutting.h); nothing when the helper fails at it. */
void bt_names_cut_code(struct bt_names *names, const struct bt_image *image, struct bt_moment when,
                       const struct bt_code_request *request, bt_excerpts *excerpts);
