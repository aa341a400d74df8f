/* The test program as its own sample binary. */
#pragma once

#include "common/base/file.h"
#include "common/symbols/image.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

/* Writes a copy of this program, in place if the path exists. */
static inline void write_own_file(const char *path)
{
    BT_AUTO_BUFFER bytes = {0};
    struct bt_error error;
    assert_true(bt_file_read("/proc/self/exe", UINT32_MAX, &bytes, &error));
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes.items, 1, bytes.count, file), bytes.count);
    fclose(file);
}

static inline uint64_t own_offset(const struct bt_image *image, uintptr_t address)
{
    uint64_t offset = 0, bias = getauxval(AT_ENTRY) - image->entry;
    assert_true(bt_segments_offset_of(&image->segments, address - bias, &offset));
    return offset;
}

static inline void remove_scratch_file(char **path)
{
    unlink(*path);
    free(*path);
}

#define SCRATCH_FILE BT_CLEANUP(remove_scratch_file) char

static inline char *scratch_file(void)
{
    char *path = bt_copy_text("/tmp/backtrail-test-XXXXXX");
    close(mkstemp(path));
    return path;
}
