/* What the monitor and its helper say to each other, on a stream socket. Both are the same file, so
 * structs are sent as they are.
 *
 * A request is this header, with the image's descriptor if it has one, then `size` bytes: the path,
 * the build id and the jitdump's path, each terminated, and the offsets (u64). For generated code,
 * each answer in the reply comes after its struct bt_lifetime.
 *
 * The reply is its size (u32), then for each offset: is_unnamed and is_estimated (u8), the number
 * of levels (u8), and for each level the function, parameters, origin, declared file and file, each
 * terminated, then the declared line and line (u32) and is_piece (u8). Last comes the text of
 * bt_symbols_problem.
 *
 * A request for code has its limit (u64) and each struct bt_hot_place in place of the offsets. Its
 * reply is its size, and packed excerpts (excerpt.h).
 *
 * A request for a plan has the path and the user's texts, each terminated. Its reply is its size,
 * and what bt_plan_write gives.
 */
#pragma once

#include "common/symbols/jit/generated_code.h"

#define BT_HELPER_ARGUMENT "--names-helper"
#define BT_HELPER_SOCKET 0
#define BT_HELPER_PATIENCE_SECONDS 20
#define BT_HELPER_BLOCKED_SECONDS 3

#define BT_MOST_OFFSETS_ASKED 256
#define BT_LONGEST_NAME 4096
#define BT_MOST_MESSAGE_BYTES (16 << 20)

enum bt_helper_job {
    BT_HELPER_NAMES,
    BT_HELPER_CODE,
    BT_HELPER_PLAN,
};

struct bt_names_request {
    uint64_t serial;
    int64_t modified;
    struct bt_moment when;
    uint32_t kind;
    int32_t pid;
    int32_t inner_pid;
    uint32_t without_dwarf;
    uint32_t size;
    uint32_t job; /* enum bt_helper_job */
};
