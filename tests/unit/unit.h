/* What every unit test includes: cmocka, and seeded random numbers for property tests. */
#pragma once

#include "common/base/map.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define UNIT_TEST(name) static void name(void **state __attribute__((unused)))

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        const char *text_ = (text);                                                                \
        if (!strstr(text_, (part)))                                                                \
            fail_msg("\"%s\" is not in \"%s\"", (part), text_);                                    \
    } while (0)

/* Below `limit`, and the same for the same seed. */
static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    return bt_hash_combine(1, ++*seed) % limit;
}
