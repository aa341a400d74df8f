#include "analyzer/formats/perf/binaries.h"

#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/excerpts/heat.h"
#include "common/symbols/elf/elf_file.h"
#include "common/symbols/process_memory.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#define KERNEL_PATH "[kernel.kallsyms]"
#define MOST_LISTED 3

struct bt_perf_binary {
    struct bt_mapping mapping; /* the first one, without its pointers */
    bool is_kernel;
    struct bt_image *described; /* as the recording has it */
    struct bt_image *found;     /* NULL until it is sought; `described` again when there is none */
    struct bt_symbols *symbols; /* NULL until it is in a stack */
    uint32_t row;
    bool has_names;
};

void bt_perf_binaries_deinit(struct bt_perf_binaries *binaries)
{
    bt_array_for_each(binary, &binaries->list) {
        bt_symbols_close(binary->symbols);
        bt_image_release(binary->described);
        bt_image_release(binary->found);
    }
    bt_array_deinit(&binaries->list);
    bt_map_deinit(&binaries->by_identity);
    bt_map_deinit(&binaries->by_serial);
    bt_map_deinit(&binaries->stacks);
}

static bool was_recorded_here(const struct bt_perf_binaries *binaries)
{
    struct utsname here;
    return uname(&here) == 0 && binaries->header->release &&
           strcmp(here.release, binaries->header->release) == 0 &&
           strcmp(here.nodename, binaries->capture->info.host) == 0;
}

/* Without a build id, only the same inode will do, and it must be older than the recording. */
static bool is_same_file(const struct bt_perf_binaries *binaries,
                         const struct bt_perf_binary *binary, const struct bt_image *image)
{
    struct stat status;
    if (*binary->described->build_id)
        return bt_text_starts_with(image->build_id, binary->described->build_id);
    if (strcmp(image->path, BT_PATH_VDSO) == 0)
        return was_recorded_here(binaries);
    bool is_same_inode = binary->mapping.inode ? fstat(image->fd, &status) == 0 &&
                                                     status.st_ino == binary->mapping.inode
                                               : was_recorded_here(binaries);
    return is_same_inode && (!binaries->recorded || image->modified <= binaries->recorded);
}

static struct bt_image *adopt(int fd, const struct bt_perf_binary *binary)
{
    struct bt_error ignored;
    return fd >= 0 ? bt_image_adopt(fd, binary->described->path, &ignored) : NULL;
}

/* `perf record` keeps copies of what it sampled under ~/.debug. */
static struct bt_image *find_file(const struct bt_perf_binaries *binaries,
                                  const struct bt_perf_binary *binary)
{
    const char *path = binary->described->path, *id = binary->described->build_id;
    const char *home = getenv("HOME");
    bool is_vdso = strcmp(path, BT_PATH_VDSO) == 0;
    BT_AUTO_FREE char *copy = home && strlen(id) > 2
                                  ? bt_format("%s/.debug/.build-id/%.2s/%s/%s", home, id, id + 2,
                                              is_vdso ? "vdso" : "elf")
                                  : NULL;
    const char *given = binaries->program;
    if (given && !*id && strcmp(bt_path_name(given), bt_path_name(path)) == 0)
        return adopt(bt_open_regular_file(AT_FDCWD, given, 0), binary);

    const char *places[] = {*id ? given : NULL, *path == '/' ? path : NULL, copy};
    for (size_t i = 0; i < BT_COUNT_OF(places); i++) {
        BT_AUTO_IMAGE *image =
            places[i] ? adopt(bt_open_regular_file(AT_FDCWD, places[i], 0), binary) : NULL;
        if (image && is_same_file(binaries, binary, image))
            return bt_image_retain(image);
    }
    BT_AUTO_IMAGE *own = is_vdso ? adopt(bt_copy_vdso(&binary->mapping), binary) : NULL;
    return own && is_same_file(binaries, binary, own) ? bt_image_retain(own) : NULL;
}

/* The kernel moves with each boot. perf notes where its code began, as the mapping's offset. */
static struct bt_image *find_running_kernel(const struct bt_perf_binary *binary)
{
    BT_AUTO_IMAGE *image =
        bt_image_create(BT_IMAGE_KERNEL, KERNEL_PATH, binary->described->build_id);
    struct bt_symbols *symbols = bt_symbols_open(image, NULL);
    struct bt_resolved before, first;
    bt_symbols_resolve(symbols, binary->mapping.offset - 1, &before);
    bt_symbols_resolve(symbols, binary->mapping.offset, &first);
    bt_symbols_close(symbols);
    return before.is_unnamed && !first.is_unnamed ? bt_image_retain(image) : NULL;
}

static void seek(struct bt_perf_binaries *binaries, struct bt_perf_binary *binary)
{
    struct bt_image *described = binary->described;
    if (binary->found)
        return;
    if (described->kind == BT_IMAGE_ANONYMOUS && was_recorded_here(binaries))
        described->fd = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
    else if (strcmp(described->path, KERNEL_PATH) == 0 && was_recorded_here(binaries))
        binary->found = find_running_kernel(binary);
    else if (described->kind == BT_IMAGE_UNREADABLE && !binary->is_kernel)
        binary->found = find_file(binaries, binary);
    if (!binary->found)
        binary->found = bt_image_retain(described);
    bt_map_put(&binaries->by_serial, binary->found->serial,
               (uint64_t)(binary - binaries->list.items) + 1);
}

static struct bt_perf_binary *binary_for(struct bt_perf_binaries *binaries,
                                         const struct bt_mapping *mapping, bool is_kernel)
{
    bool is_anonymous = bt_path_is_anonymous(mapping->path);
    const char *path = is_anonymous                                      ? BT_PATH_ANONYMOUS
                       : bt_text_starts_with(mapping->path, KERNEL_PATH) ? KERNEL_PATH
                                                                         : mapping->path;
    BT_AUTO_FREE char *own_id = bt_build_id_text(mapping->build_id, mapping->build_id_size);
    const char *id = *own_id ? own_id : bt_perf_header_build_id(binaries->header, path);
    uint64_t key =
        bt_hash_combine(bt_hash_bytes(path, strlen(path)), bt_hash_bytes(id, strlen(id)));
    key = bt_hash_combine(key, is_anonymous ? (uint64_t)mapping->pid : mapping->inode);
    uint64_t found = bt_map_get(&binaries->by_identity, key);
    if (found)
        return &binaries->list.items[found - 1];

    struct bt_perf_binary binary = {.mapping = *mapping, .is_kernel = is_kernel};
    binary.mapping.pid = 0; /* no process of this machine */
    binary.mapping.path = NULL;
    binary.mapping.build_id = NULL;
    binary.described =
        bt_image_create(is_anonymous ? BT_IMAGE_ANONYMOUS : BT_IMAGE_UNREADABLE, path, id);
    binary.described->inner_pid = mapping->pid;
    binary.described->is_program = !is_kernel && *path == '/' && !strstr(path, ".so");
    bt_array_push(&binaries->list, binary);
    bt_map_put(&binaries->by_identity, key, binaries->list.count);
    bt_map_put(&binaries->by_serial, binary.described->serial, binaries->list.count);
    return &bt_array_last(&binaries->list);
}

static bool needs_unwinding(const struct bt_perf_binaries *binaries)
{
    bt_array_for_each(event, &binaries->header->events.list)
        if (event->layout.sample_type & PERF_SAMPLE_STACK_USER)
            return true;
    return false;
}

void bt_perf_binaries_map(struct bt_perf_binaries *binaries, struct bt_address_space *space,
                          const struct bt_mapping *mapping, bool is_kernel)
{
    struct bt_perf_binary *binary = binary_for(binaries, mapping, is_kernel);
    /* A whole machine maps more files than one process may have open, so most are never opened. */
    bool is_needed = !is_kernel && needs_unwinding(binaries);
    if (is_needed)
        seek(binaries, binary);
    const char *path = binary->described->path;
    uint64_t offset = strcmp(path, KERNEL_PATH) == 0                 ? mapping->start
                      : strcmp(path, BT_PATH_VDSO) == 0 || is_kernel ? 0
                                                                     : mapping->offset;
    bt_address_space_place(space, mapping->start, mapping->length, offset,
                           is_needed ? binary->found : binary->described);
}

static void open_symbols(struct bt_perf_binaries *binaries, struct bt_perf_binary *binary)
{
    seek(binaries, binary);
    binary->symbols = bt_symbols_open(binary->found, NULL);
    struct bt_binary row =
        *bt_binary_at(binaries->capture, bt_add_image(binaries->capture, binary->found));
    row.flags |= binary->is_kernel ? BT_BINARY_KERNEL : 0U;
    binary->row = bt_add_binary(binaries->capture, row);
}

uint32_t bt_perf_binaries_add_frame(struct bt_perf_binaries *binaries, uint32_t parent,
                                    const struct bt_frame *frame)
{
    if (!frame->image)
        return bt_add_named_frame(binaries->capture, parent, BT_NAME_UNKNOWN,
                                  BT_FUNCTION_PLACEHOLDER);
    uint64_t key = bt_hash_combine(bt_hash_combine(1, frame->image->serial),
                                   bt_map_pair(parent, frame->is_inferred));
    key = bt_hash_combine(key, frame->offset);
    uint32_t stack = (uint32_t)bt_map_get(&binaries->stacks, key);
    if (stack)
        return stack;

    struct bt_perf_binary *binary =
        &binaries->list.items[bt_map_get(&binaries->by_serial, frame->image->serial) - 1];
    if (!binary->symbols)
        open_symbols(binaries, binary);
    struct bt_resolved resolved;
    bt_symbols_resolve(binary->symbols, frame->offset, &resolved);
    binary->has_names |= !resolved.is_unnamed;
    stack = bt_add_resolved_frames(binaries->capture, parent, binary->row, frame->offset, &resolved,
                                   frame->is_inferred ? BT_LOCATION_INFERRED : 0);
    bt_map_put(&binaries->stacks, key, stack);
    return stack;
}

/* Several files, or several processes' generated code, can share a row. Their code is in doubt. */
static void cut_code(void *context, uint32_t function, const struct bt_code_request *request,
                     bt_excerpts *excerpts)
{
    const struct bt_perf_binaries *binaries = context;
    uint32_t row = bt_function_at(binaries->capture, function)->binary;
    struct bt_symbols *symbols = NULL;
    bt_array_for_each(binary, &binaries->list) {
        if (binary->row == row && symbols && !*binary->found->build_id)
            return;
        if (binary->row == row)
            symbols = binary->symbols;
    }
    if (symbols)
        bt_excerpts_cut(symbols, request, NULL, excerpts);
}

void bt_perf_binaries_keep_code(struct bt_perf_binaries *binaries)
{
    bt_keep_code_of_whole_run(binaries->capture, cut_code, binaries);
}

void bt_perf_binaries_warn(const struct bt_perf_binaries *binaries)
{
    BT_AUTO_BUFFER names = {0};
    BT_AUTO_BUFFER subject = {0};
    size_t count = 0;
    bt_array_for_each(binary, &binaries->list) {
        if (binary->symbols)
            bt_warn_of_unread(&binaries->capture->info, binary->found->path,
                              bt_symbols_problem(binary->symbols));
        if (!binary->symbols || binary->has_names || binary->found->kind != BT_IMAGE_UNREADABLE ||
            ++count > MOST_LISTED)
            continue;
        const char *name = bt_image_name(binary->found);
        bt_buffer_add_format(&names, "%s%s", count > 1 ? ", " : "", name);
        bt_buffer_add_format(&subject, "%s%s", count > 1 ? "\n" : "", name);
    }
    if (count > MOST_LISTED)
        bt_buffer_add_format(&names, " and %zu more", count - MOST_LISTED);
    if (count > 0)
        bt_info_warn_of(&binaries->capture->info, BT_CODE_MISSING_NAMES, bt_buffer_text(&subject),
                        "no names for %s: this machine does not have the same binaries; "
                        "`backtrail symbolize` takes them, or their debug files, from a folder",
                        bt_buffer_text(&names));
}
