#include "analyzer/model/hitches/own_code.h"

#include "common/base/paths.h"

#include <fnmatch.h>

/* These are shell patterns whose only wildcard is `*`, which also matches a slash. */
static const char *const system_libraries[] = {
    "/lib/*",       "/lib32/*", "/lib64/*",          "/usr/lib*", "/run/host/*",
    "/nix/store/*", "\\[*",     "*/steam-runtime/*", NULL,
};

/* Wherever they lie, and also in a capture whose folders were left out. */
static const char *const system_library_names[] = {
    "libc.so*",     "libm.so*",  "libpthread.so*", "libstdc++.so*",
    "libgcc_s.so*", "ld-linux*", "libbacktrail-*", NULL,
};

static const char *const runtime_sources[] = {
    "/usr/include/*",          "/usr/lib/*", "*/include/c++/*", "*/lib/gcc/*", "*/lib/clang/*",
    "*/sysroot/usr/include/*", "/rustc/*",   "*/backtrail.h",   NULL,
};

static const char *const runtime_names[] = {
    "_start", "__*", "_IO_*", "_int_*", "_dl_*", "*@plt", "std::*", "core::*", "alloc::*", NULL,
};

/* fnmatch is slow, and the window asks for each box that it draws. */
static bool may_match(const char *pattern, const char *text)
{
    const char *plain = pattern + (*pattern == '*' || *pattern == '\\');
    size_t length = strcspn(plain, "*");
    return *pattern == '*' ? memmem(text, strlen(text), plain, length) != NULL
                           : strncmp(text, plain, length) == 0;
}

static bool matches_any(const char *const *patterns, const char *text)
{
    for (; *patterns; patterns++) {
        if (may_match(*patterns, text) && fnmatch(*patterns, text, 0) == 0)
            return true;
    }
    return false;
}

static bool is_own_binary(const struct bt_capture *capture, const struct bt_binary *binary)
{
    const char *path = bt_string_at(capture, binary->path);
    return binary->flags & BT_BINARY_EXECUTABLE ||
           !(binary->flags & BT_BINARY_KERNEL || matches_any(system_libraries, path) ||
             matches_any(system_library_names, bt_path_name(path)));
}

bool bt_function_is_runtime(const struct bt_capture *capture, uint32_t id)
{
    const struct bt_function *function = bt_function_row(capture, id);
    return bt_binary_at(capture, function->binary)->flags & BT_BINARY_EXECUTABLE ||
           matches_any(system_library_names, bt_path_name(bt_function_binary(capture, id))) ||
           matches_any(runtime_sources, bt_string_at(capture, function->file)) ||
           matches_any(runtime_names, bt_string_at(capture, function->name));
}

bool bt_binary_matches(const struct bt_capture *capture, uint32_t binary, const char *pattern)
{
    const char *path = bt_string_at(capture, bt_binary_at(capture, binary)->path);
    return *path && *pattern &&
           (strstr(path, pattern) || fnmatch(pattern, path, 0) == 0 ||
            fnmatch(pattern, bt_path_name(path), 0) == 0);
}

static bool is_claimed(const struct bt_capture *capture, uint32_t binary, const bt_texts *patterns)
{
    for (size_t i = 0; patterns && i < patterns->count; i++) {
        if (bt_binary_matches(capture, binary, patterns->items[i]))
            return true;
    }
    return false;
}

bool bt_binary_is_own(const struct bt_capture *capture, uint32_t binary, const bt_texts *patterns)
{
    return is_claimed(capture, binary, patterns) ||
           is_own_binary(capture, bt_binary_at(capture, binary));
}

/* What no pattern makes the program's own. */
static bool is_never_own(const struct bt_capture *capture, const struct bt_function *function)
{
    return function->flags & BT_FUNCTION_PLACEHOLDER ||
           matches_any(runtime_sources, bt_string_at(capture, function->file)) ||
           matches_any(runtime_names, bt_string_at(capture, function->name));
}

bool bt_function_seems_own(const struct bt_capture *capture, uint32_t id, const bt_texts *patterns)
{
    const struct bt_function *function = bt_function_row(capture, id);
    return (function->flags & BT_FUNCTION_SYSTEM
                ? is_claimed(capture, function->binary, patterns)
                : bt_binary_is_own(capture, function->binary, patterns)) &&
           !is_never_own(capture, function);
}

bool *bt_own_code_find(const struct bt_capture *capture, const bt_texts *patterns)
{
    uint32_t binary_count = bt_row_count(capture, BT_TABLE_BINARIES);
    uint32_t function_count = bt_row_count(capture, BT_TABLE_FUNCTIONS);
    BT_AUTO_FREE struct {
        bool is_own;
        bool is_claimed; /* by a pattern */
        /* Its `main` has debug information, so what has none was linked in from elsewhere. */
        bool needs_sources;
    } *binaries = bt_allocate(binary_count, sizeof *binaries);
    for (uint32_t id = 0; id < binary_count; id++) {
        binaries[id].is_own = is_own_binary(capture, bt_binary_at(capture, id));
        binaries[id].is_claimed = is_claimed(capture, id, patterns);
    }
    for (uint32_t id = 1; id < function_count; id++) {
        const struct bt_function *function = bt_function_at(capture, id);
        if (function->binary && function->file && !strcmp(bt_function_name(capture, id), "main"))
            binaries[function->binary].needs_sources = true;
    }

    bool *is_own = bt_allocate(function_count, sizeof *is_own);
    for (uint32_t id = 1; id < function_count; id++) {
        const struct bt_function *function = bt_function_at(capture, id);
        bool seems_own = binaries[function->binary].is_own &&
                         (function->file || !binaries[function->binary].needs_sources) &&
                         !(function->flags & BT_FUNCTION_SYSTEM);
        is_own[id] = (seems_own || binaries[function->binary].is_claimed) &&
                     !is_never_own(capture, function);
    }
    return is_own;
}
