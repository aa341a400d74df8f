/* The parts of a jitdump. All code is 16 bytes long. */
#pragma once

#include "common/base/buffer.h"

#define ADD_JITDUMP_WORDS(dump, ...)                                                               \
    bt_buffer_add(dump, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static inline void add_jitdump_header(bt_buffer *dump, uint64_t flags)
{
    ADD_JITDUMP_WORDS(dump, UINT64_C(0x14a695444), 40, 0, 0, flags);
}

static inline void add_code_load(bt_buffer *dump, uint64_t time, uint64_t address, uint64_t index,
                                 const char *name)
{
    uint64_t size = 56 + strlen(name) + 1 + 16;
    ADD_JITDUMP_WORDS(dump, size << 32, time, 0, address, address, 16, index);
    bt_buffer_add(dump, name, strlen(name) + 1);
    ADD_JITDUMP_WORDS(dump, UINT64_MAX, UINT64_MAX);
}

static inline void add_code_move(bt_buffer *dump, uint64_t time, uint64_t address, uint64_t index)
{
    ADD_JITDUMP_WORDS(dump, UINT64_C(64) << 32 | 1, time, 0, address, 0, address, 16, index);
}
