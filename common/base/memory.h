/* Allocation that does not fail, and scope-bound cleanup.
 *
 * Linux overcommits, so a refused allocation means a size that nobody checked. Readers check sizes
 * against their stated limits first; past that, running out of memory ends the process with a
 * message. Everything returned here is released with free().
 */
#pragma once

#include "common/base/error.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#define BT_RETURNS_NONNULL __attribute__((returns_nonnull, warn_unused_result))
#define BT_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define BT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define BT_MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for qsort. */
#define BT_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

_Noreturn void bt_out_of_memory(void);
/* Passes on what a library allocated, unless that is NULL. */
void *bt_allocated(void *memory) BT_RETURNS_NONNULL;

/* `count` zeroed items. */
void *bt_allocate(size_t count, size_t item_size) BT_RETURNS_NONNULL;
#define bt_new(type) ((type *)bt_allocate(1, sizeof(type)))

/* Like realloc: added items are not zeroed. */
void *bt_reallocate(void *memory, size_t count, size_t item_size) BT_RETURNS_NONNULL;

void *bt_copy_bytes(const void *bytes, size_t size) BT_RETURNS_NONNULL;
/* NULL is copied as "". */
char *bt_copy_text(const char *text) BT_RETURNS_NONNULL;
char *bt_format(const char *format, ...) BT_PRINTF(1, 2) BT_RETURNS_NONNULL;
char *bt_format_list(const char *format, va_list arguments) BT_PRINTF(1, 0) BT_RETURNS_NONNULL;

/* Frees `*text` and stores a copy of `value`, which may be `*text` itself. */
void bt_replace_text(char **text, const char *value);

void bt_free_pointer(void *pointer_to_pointer);
/* Sets `*fd` to -1, and keeps errno. */
void bt_close_pointer(int *fd);

/* `BT_AUTO_FREE char *path = ...;` and `BT_AUTO_CLOSE int fd = ...;` (-1 is left alone). */
#define BT_CLEANUP(function) __attribute__((cleanup(function), unused))
#define BT_AUTO_FREE BT_CLEANUP(bt_free_pointer)
#define BT_AUTO_CLOSE BT_CLEANUP(bt_close_pointer)
