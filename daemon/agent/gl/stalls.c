#include "daemon/agent/gl/stalls.h"

#include "daemon/agent/stalls.h"

#define QUERY_RESULT 0x8866
#define MAP_UNSYNCHRONIZED 0x20

#define IS_RESULT(property) ((uint32_t)(property) == QUERY_RESULT)
#define MAY_WAIT_TO_MAP(access) (!((access)&MAP_UNSYNCHRONIZED))
#define MANY_BYTES(size) ((size) >= 0x10000)
#define MANY_TEXELS(width, height) ((uint64_t)(uint32_t)(width) * (uint32_t)(height) >= 0x4000)

#define DEFINE_STALL(function, words, is_timed)                                                    \
    uintptr_t backtrail_gl##function(BT_GL_PARAMETERS)                                             \
    {                                                                                              \
        struct bt_gl_call call = bt_gl_entered;                                                    \
        if (!(is_timed))                                                                           \
            return BT_GL_PASS_ON(call, words);                                                     \
        struct bt_stall stall;                                                                     \
        bt_stall_begin(&stall, call.name);                                                         \
        uintptr_t result = BT_GL_PASS_ON(call, words);                                             \
        bt_stall_end(&stall);                                                                      \
        return result;                                                                             \
    }
BT_GL_STALLS(DEFINE_STALL)
