#include "analyzer/formats/perf_script/stacks.h"

#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/symbols/demangle.h"
#include "common/symbols/image_cache.h"

void bt_script_stacks_deinit(struct bt_script_stacks *stacks)
{
    bt_array_deinit(&stacks->levels);
    bt_map_deinit(&stacks->names);
    bt_map_deinit(&stacks->binaries);
    bt_map_deinit(&stacks->binary_of_name);
}

char *bt_script_text_copy(struct bt_script_text text)
{
    return bt_format("%.*s", (int)text.length, text.length ? text.start : "");
}

static uint32_t add_name(struct bt_capture *capture, char *symbol)
{
    static const char *const endings[] = {"@@", "@GLIBC", "@CXXABI", " [clone ."};
    if (strcmp(symbol, BT_NAME_UNKNOWN) == 0)
        return 0;
    for (size_t i = 0; i < BT_COUNT_OF(endings); i++) {
        char *ending = strstr(symbol, endings[i]);
        if (ending && ending > symbol)
            *ending = 0;
    }
    BT_AUTO_FREE char *name = bt_demangle(symbol);
    return bt_add_string(capture, name);
}

static uint32_t add_binary(struct bt_capture *capture, char *path)
{
    if (!*path || strcmp(path, BT_NAME_UNKNOWN) == 0)
        return 0;
    const char *name = bt_path_name(path);
    bool is_generated = bt_path_is_anonymous(path) ||
                        (bt_text_starts_with(name, "perf-") && bt_text_ends_with(name, ".map"));
    struct bt_binary binary = {.path =
                                   bt_add_string(capture, is_generated ? BT_PATH_ANONYMOUS : path)};
    if (bt_text_starts_with(path, "[kernel") || bt_text_starts_with(name, "vmlinux") ||
        strstr(name, ".ko"))
        binary.flags = BT_BINARY_KERNEL;
    else if (!is_generated && *path == '/' && !strstr(path, ".so"))
        binary.flags = BT_BINARY_EXECUTABLE;
    return bt_add_binary(capture, binary);
}

/* The same few texts come on millions of lines. */
static uint32_t add_once(struct bt_capture *capture, struct bt_map *known,
                         struct bt_script_text text,
                         uint32_t (*add)(struct bt_capture *capture, char *text))
{
    if (!text.length)
        return 0;
    uint64_t key = bt_hash_bytes(text.start, text.length);
    if (!bt_map_get(known, key)) {
        BT_AUTO_FREE char *copy = bt_script_text_copy(text);
        bt_map_put(known, key, (uint64_t)add(capture, copy) + 1);
    }
    return (uint32_t)(bt_map_get(known, key) - 1);
}

void bt_script_stacks_add_frame(struct bt_script_stacks *stacks,
                                const struct bt_script_frame *frame)
{
    struct bt_script_level level = {.address = frame->address, .is_inlined = frame->is_inlined};
    level.name = add_once(stacks->capture, &stacks->names, frame->symbol, add_name);
    level.binary = add_once(stacks->capture, &stacks->binaries, frame->binary, add_binary);
    if (!frame->symbol.length && !frame->binary.length) {
        BT_AUTO_FREE char *name = bt_format("0x%llx", (unsigned long long)frame->address);
        level.name = bt_add_string(stacks->capture, name);
    }
    if (level.name && level.binary)
        bt_map_put(&stacks->binary_of_name, level.name, level.binary);
    bt_array_push(&stacks->levels, level);
}

void bt_script_stacks_add_place(struct bt_script_stacks *stacks,
                                const struct bt_script_place *place)
{
    struct bt_script_level *level = &bt_array_last(&stacks->levels);
    BT_AUTO_FREE char *file = bt_script_text_copy(place->file);
    level->file = bt_add_string(stacks->capture, file);
    level->line = place->line;
    level->is_inlined |= place->is_inlined;
}

/* The text does not say where a function without a symbol begins, nor whether an address is an
 * offset. So all such code of a binary is one row. */
static uint32_t add_function(struct bt_capture *capture, const struct bt_script_level *level)
{
    struct bt_function function = {.name = level->name, .binary = level->binary};
    if (!level->name) {
        const char *file =
            bt_path_name(bt_string_at(capture, bt_binary_at(capture, level->binary)->path));
        BT_AUTO_FREE char *name = *file == '[' ? bt_copy_text(file) : bt_format("[%s]", file);
        function.name = bt_add_string(capture, name);
        function.flags = BT_FUNCTION_UNNAMED;
    }
    return bt_add_function(capture, function);
}

uint32_t bt_script_stacks_finish(struct bt_script_stacks *stacks)
{
    struct bt_capture *capture = stacks->capture;
    const struct bt_script_level *caller = NULL;
    uint32_t stack = 0;
    for (size_t i = stacks->levels.count; i-- > 0; caller = &stacks->levels.items[i]) {
        struct bt_script_level *level = &stacks->levels.items[i];
        if (!level->name && !level->binary) {
            /* A chain without frame pointers runs through nonsense, which is said once. */
            if (!caller || caller->name || caller->binary)
                stack =
                    bt_add_named_frame(capture, stack, BT_NAME_UNKNOWN, BT_FUNCTION_PLACEHOLDER);
            continue;
        }
        /* perf prints no binary for what it calls inlined, and also calls a function so whose name
         * in the debug information is not its symbol's. */
        bool is_inlined = level->is_inlined && caller && caller->address == level->address;
        if (level->is_inlined)
            level->binary = is_inlined ? caller->binary
                                       : (uint32_t)bt_map_get(&stacks->binary_of_name, level->name);
        struct bt_location location = {.offset = level->address,
                                       .function = add_function(capture, level),
                                       .file = level->file,
                                       .line = level->line,
                                       .flags = is_inlined ? BT_LOCATION_INLINED : 0};
        stack = bt_add_stack(capture, (struct bt_stack){stack, bt_add_location(capture, location)});
    }
    stacks->levels.count = 0;
    return stack;
}
