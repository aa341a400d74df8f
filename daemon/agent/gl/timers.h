/* GL's timer queries, as the current context has them. Nothing here raises a GL error. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From the specifications, since the agent builds without GL's headers. */
enum {
    BT_GL_TIMESTAMP = 0x8e28,
    BT_GL_QUERY_RESULT = 0x8866,
    BT_GL_QUERY_RESULT_AVAILABLE = 0x8867,
    BT_GL_QUERY_BUFFER = 0x9192,
    BT_GL_QUERY_BUFFER_BINDING = 0x9193,
};

struct bt_gl_timers {
    void (*generate)(int count, unsigned *names);
    unsigned char (*exists)(unsigned name);
    void (*write)(unsigned name, unsigned target);
    void (*get_result)(unsigned name, unsigned what, uint64_t *result);
    void (*get_integer)(unsigned what, int *result);
    void (*get_wide_integer)(unsigned what, uint64_t *result); /* may be NULL */
    void (*bind_buffer)(unsigned target, unsigned name);       /* NULL without query buffers */
    void (*flush)(void);
    int bits; /* 0 when there are no timers, and none of the above may be called */
    bool is_software;
    bool is_on_vulkan;
};

typedef void *bt_gl_finder(const char *name);

struct bt_gl_timers bt_gl_timers_find(bt_gl_finder *find);
