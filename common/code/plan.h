/* Which functions of one binary the user's `[BINARY:]FUNCTION` texts mean, and how each can be
 * timed. It maps files and trusts libdw, so the monitor uses it only through daemon/names.
 *
 * FUNCTION is a symbol, a demangled name with or without its parameters, a pattern of those with
 * `*`, or `BINARY+0xADDRESS`. BINARY is a file's name or path, the start of its name up to a `.` or
 * a `-` (`libx264`), or a pattern. `*` alone means the program's own functions, unnamed ones too.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/code/patch.h"
#include "common/symbols/image.h"

#define BT_MOST_PLAN_REQUESTS 64
#define BT_MOST_PLANNED_FUNCTIONS 40000 /* in one binary */

/* Every text is there, and "" when it does not apply. */
struct bt_planned_function {
    uint64_t requests; /* bit N is set when text N means it */
    uint64_t address;
    char *name;         /* as reports print it. A function's clones share it: time them all. */
    char *symbol;       /* the exported one, by which other binaries' GOT slots lead here */
    char *refusal;      /* why it has no patch, as a clause: "it is shorter than a jump" */
    char *caveat;       /* what its count leaves out or takes in, as a clause */
    bool is_untimeable; /* not through a GOT slot either: its return address must stay */
    /* Its own binary reaches it directly, or may: GOT slots see only some of its calls. */
    bool is_called_directly;
    bool has_patch;
    struct bt_patch patch;
};

/* About a text that means no function that the binary defines. */
struct bt_plan_miss {
    uint32_t request;
    /* How well `reason` explains it, for choosing among binaries: the lowest is best. 0 is for
     * what is there and cannot be timed, and holds whatever other binaries have. Near matches
     * follow by their distance. */
    uint32_t rank;
    char *reason; /* "it is inlined into all its callers", "did you mean a, b or c?" */
};

struct bt_plan {
    BT_ARRAY(struct bt_planned_function)
    functions;                            /* by address; no patches overlap */
    BT_ARRAY(struct bt_plan_miss) misses; /* only those with something to say */
};

void bt_planned_function_deinit(struct bt_planned_function *function);
void bt_plan_deinit(struct bt_plan *plan);

/* Whether the text could mean a function of the binary at `path`. It reads no file. */
bool bt_plan_concerns(const char *request, const char *path);

/* Fills an empty plan. Texts past BT_MOST_PLAN_REQUESTS are ignored. What cannot be read or decoded
 * is refused, so this does not fail. */
void bt_plan_make(struct bt_image *image, const bt_texts *requests, struct bt_plan *plan);

/* For the helper's reply. Reading fills an empty plan, and fails on anything but a whole one. */
void bt_plan_write(const struct bt_plan *plan, bt_buffer *output);
bool bt_plan_read(const uint8_t *bytes, size_t size, struct bt_plan *plan);
