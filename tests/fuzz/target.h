/* A fuzz target: a parser, a way to feed it bytes, and valid inputs to start from.
 *
 * Each target is linked with libFuzzer for tests/fuzz/run, and with replay.c for the test suite. It
 * runs with a scratch folder as its HOME.
 */
#pragma once

#include "common/base/buffer.h"

#include <stdio.h>

typedef BT_ARRAY(bt_buffer) fuzz_seeds;

struct fuzz_target {
    /* Called once, before any input. Appends at least one seed. */
    void (*prepare)(fuzz_seeds *seeds);
    /* Returns whether the parser accepted the input, as it must every seed. */
    bool (*run)(const uint8_t *bytes, size_t size);
};

extern const struct fuzz_target fuzz_target;

/* Makes the scratch folder and prepares the target. */
void fuzz_start(fuzz_seeds *seeds);
void fuzz_seeds_deinit(fuzz_seeds *seeds);

/* Appends a file's contents, with gzip undone. */
void fuzz_add_seed_file(fuzz_seeds *seeds, const char *path);

/* A path in the scratch folder, for the caller to free. */
char *fuzz_path(const char *name);
/* Replaces a file's contents. */
void fuzz_write(const char *path, const void *bytes, size_t size);

/* For what must hold whatever the input. */
#define FUZZ_REQUIRE(condition, why)                                                               \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            printf("%s:%d: %s does not hold: %s\n", __FILE__, __LINE__, #condition, why);          \
            fflush(stdout);                                                                        \
            abort();                                                                               \
        }                                                                                          \
    } while (0)
