/* What is known about one address, and how that becomes rows of a capture. */
#pragma once

#include "common/capture/capture.h"
#include "common/symbols/image.h"

#define BT_MOST_LEVELS 64

/* A function that holds the address. Unknown texts are "", and unknown lines 0. */
struct bt_level {
    const char *function;   /* demangled, without parameters */
    const char *parameters; /* this and the next are as in struct bt_function */
    const char *origin;
    const char *declared_file;
    const char *file; /* of the address, or of the call that was inlined as the next level */
    uint32_t declared_line;
    uint32_t line;
    bool is_piece; /* see pieces.h */
};

static inline struct bt_level bt_level_named(const char *function)
{
    return (struct bt_level){function, "", "", "", "", .line = 0};
}

struct bt_resolved {
    bool is_unnamed;   /* no symbol covers it, and the function is `binary+0xSTART` */
    bool is_estimated; /* unnamed, and START is a guess */
    size_t count;      /* at least 1 */
    struct bt_level levels[BT_MOST_LEVELS]; /* the real function, then those inlined into it */
};

/* The image's row among the binaries. */
uint32_t bt_add_image(struct bt_capture *capture, const struct bt_image *image);

/* Has the capture say what bt_symbols_problem gave for the binary at `path`, unless that is "". */
void bt_warn_of_unread(struct bt_info *info, const char *path, const char *problem);

/* Keeps only the real function, as it would be named from its first instruction. */
void bt_resolved_drop_inlined(struct bt_resolved *resolved);

/* The stack `parent` with a frame for each level. `location_flags` is 0 or BT_LOCATION_INFERRED. A
 * function gets the same row whether it was inlined or called. */
uint32_t bt_add_resolved_frames(struct bt_capture *capture, uint32_t parent, uint32_t binary,
                                uint64_t offset, const struct bt_resolved *resolved,
                                uint32_t location_flags);

/* Fills in code that has no name and begins at `start`. Returns the name, for the caller to free
 * once done with `resolved`. */
char *bt_resolved_unnamed(struct bt_resolved *resolved, const struct bt_image *image,
                          uint64_t start) BT_RETURNS_NONNULL;
