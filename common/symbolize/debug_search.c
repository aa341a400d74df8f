#include "common/symbolize/debug_search.h"

#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/symbols/debuginfod.h"
#include "common/symbols/elf/dwarf_file.h"
#include "common/symbols/elf/elf_file.h"

#include <fcntl.h>
#include <fts.h>

#define WORTH_OF_SYMBOLS 1
#define WORTH_OF_DWARF 2
#define STEPS_PER_FILE 1000

void bt_debug_search_init(struct bt_debug_search *search, const struct bt_capture *capture,
                          const struct bt_progress *progress)
{
    *search = (struct bt_debug_search){capture, .progress = progress};
    search->matches =
        bt_allocate(bt_row_count(capture, BT_TABLE_BINARIES), sizeof *search->matches);
}

void bt_debug_search_deinit(struct bt_debug_search *search)
{
    for (uint32_t id = 0; id < bt_row_count(search->capture, BT_TABLE_BINARIES); id++)
        bt_image_release(search->matches[id].file);
    free(search->matches);
    bt_map_deinit(&search->others);
    bt_texts_deinit(&search->other_paths);
}

static bool has_section(const struct bt_image *file, const char *name)
{
    BT_AUTO_ELF *elf = bt_elf_begin(file->fd, ELF_C_READ);
    GElf_Shdr header;
    return bt_elf_find_section(elf, name, &header);
}

/* 0 for a stripped binary, which may lie beside its debug file and has the same build id. */
static int worth_of(const struct bt_image *file)
{
    bool has_dwarf = has_section(file, ".debug_info") || has_section(file, ".zdebug_info");
    return (has_dwarf ? WORTH_OF_DWARF : 0) + (has_section(file, ".symtab") ? WORTH_OF_SYMBOLS : 0);
}

static const char *build_id_of(const struct bt_debug_search *search, uint32_t binary)
{
    return bt_string_at(search->capture, bt_binary_at(search->capture, binary)->build_id);
}

static void note_other(struct bt_debug_search *search, const char *path)
{
    BT_AUTO_CLOSE int fd = bt_open_regular_file(AT_FDCWD, path, 0);
    BT_AUTO_ELF *elf = bt_elf_begin(fd, ELF_C_READ);
    BT_AUTO_FREE char *build_id = bt_elf_build_id(elf);
    if (!*build_id)
        return;
    bt_texts_add(&search->other_paths, path);
    bt_map_put_pointer(&search->others, bt_hash_bytes(build_id, strlen(build_id)),
                       bt_array_last(&search->other_paths));
}

static void consider(struct bt_debug_search *search, const char *path)
{
    struct bt_error ignored;
    BT_AUTO_IMAGE *file = bt_image_open(path, &ignored);
    if (!file || file->segments.count == 0)
        note_other(search, path);
    for (uint32_t id = 1; file && id < bt_row_count(search->capture, BT_TABLE_BINARIES); id++) {
        /* perf keeps only the first 20 bytes of a longer one. */
        const char *wanted = build_id_of(search, id);
        bool is_same = strlen(wanted) == 40 ? bt_text_starts_with(file->build_id, wanted)
                                            : *wanted && strcmp(file->build_id, wanted) == 0;
        struct bt_debug_match *match = &search->matches[id];
        int worth = is_same ? worth_of(file) : 0;
        if (is_same && (!match->file || worth > match->worth)) {
            bt_image_release(match->file);
            *match = (struct bt_debug_match){bt_image_retain(file), worth};
        }
    }
}

/* Links to files are followed, as in a .build-id folder; links to folders only when named. */
bool bt_debug_search_place(struct bt_debug_search *search, char *place, struct bt_error *error)
{
    FTS *tree = fts_open((char *[]){place, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!tree)
        return bt_fail_errno(error, errno, "cannot search %s", place);
    bool is_good = true;
    for (const FTSENT *entry; is_good && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
            consider(search, entry->fts_path);
        if (entry->fts_level == FTS_ROOTLEVEL && entry->fts_errno)
            is_good = bt_fail_errno(error, entry->fts_errno, "cannot search %s", place);
        is_good = is_good && bt_progress_report(search->progress, 0, 0, error);
    }
    fts_close(tree);
    return is_good;
}

static char *shared_build_id(const struct bt_image *file)
{
    BT_AUTO_ELF *elf = bt_elf_begin(file ? file->fd : -1, ELF_C_READ);
    return bt_dwarf_shared_build_id(elf);
}

static const char *other_path(const struct bt_debug_search *search, const char *build_id)
{
    return bt_map_get_pointer(&search->others, bt_hash_bytes(build_id, strlen(build_id)));
}

struct bt_symbols *bt_debug_search_open(const struct bt_debug_search *search, uint32_t binary)
{
    struct bt_image *file = search->matches[binary].file;
    if (!file)
        return NULL;
    BT_AUTO_IMAGE *absent = bt_image_create(BT_IMAGE_UNREADABLE, "", file->build_id);
    BT_AUTO_FREE char *shared = shared_build_id(file);
    struct bt_symbols_options options = {file->path,
                                         .shared_debug_file = other_path(search, shared)};
    return bt_symbols_open(has_section(file, ".text") ? file : absent, &options);
}

/* ---- Servers ---- */

struct asking {
    const struct bt_progress *progress;
    uint64_t done;
    uint64_t count;
};

static bool report_download(void *context, uint64_t done, uint64_t total)
{
    const struct asking *asking = context;
    double part = total ? (double)BT_MIN(done, total) / (double)total : 0;
    uint64_t steps = asking->done * STEPS_PER_FILE + (uint64_t)(part * STEPS_PER_FILE);
    struct bt_error ignored;
    return bt_progress_report(asking->progress, steps, steps ? asking->count * STEPS_PER_FILE : 0,
                              &ignored);
}

static bool is_warned_of(const struct bt_info *info, const char *path)
{
    for (size_t i = 0; i < info->warnings.count; i++) {
        struct bt_warning warning = bt_info_warning(info, i);
        if (strcmp(warning.code, BT_CODE_MISSING_NAMES) == 0 &&
            strstr(warning.subject, bt_path_name(path)))
            return true;
    }
    return false;
}

/* The kernel is left out: its frames are addresses in memory, which no debug file can place. */
static void list_wanted(const struct bt_debug_search *search, bool *is_wanted)
{
    const struct bt_capture *capture = search->capture;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_FUNCTIONS); id++)
        is_wanted[bt_function_at(capture, id)->binary] = true;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_FUNCTIONS); id++)
        is_wanted[bt_function_at(capture, id)->binary] &= !bt_function_at(capture, id)->file;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_BINARIES); id++) {
        const struct bt_binary *binary = bt_binary_at(capture, id);
        const char *path = bt_string_at(capture, binary->path);
        is_wanted[id] = (is_wanted[id] || is_warned_of(&capture->info, path)) && binary->build_id &&
                        *path != '[' && !(binary->flags & BT_BINARY_KERNEL);
    }
}

static bool download(struct bt_debug_search *search, const char *build_id, struct asking *asking,
                     struct bt_error *error)
{
    search->has_asked = true;
    BT_AUTO_FREE char *path =
        bt_debuginfod_debug_file(build_id, &(struct bt_progress){report_download, asking}, error);
    if (path)
        consider(search, path);
    return path;
}

static bool download_binary(struct bt_debug_search *search, uint32_t binary, struct asking *asking,
                            struct bt_error *error)
{
    const struct bt_debug_match *match = &search->matches[binary];
    if (match->worth < WORTH_OF_DWARF &&
        !download(search, build_id_of(search, binary), asking, error))
        return false;
    BT_AUTO_FREE char *shared = shared_build_id(match->file);
    return !*shared || other_path(search, shared) || download(search, shared, asking, error);
}

bool bt_debug_search_servers(struct bt_debug_search *search, bt_texts *problems,
                             struct bt_error *error)
{
    if (!bt_debuginfod_check(error))
        return false;
    const struct bt_capture *capture = search->capture;
    uint32_t count = bt_row_count(capture, BT_TABLE_BINARIES);
    BT_AUTO_FREE bool *is_wanted = bt_allocate(count, sizeof *is_wanted);
    list_wanted(search, is_wanted);
    struct asking asking = {.progress = search->progress};
    for (uint32_t id = 1; id < count; id++)
        asking.count += is_wanted[id];
    for (uint32_t id = 1; id < count; asking.done += is_wanted[id++]) {
        if (!is_wanted[id] || download_binary(search, id, &asking, error) || error->code == ENOENT)
            continue;
        if (error->code == ECANCELED)
            return false;
        const char *path = bt_string_at(capture, bt_binary_at(capture, id)->path);
        bt_array_push(problems, bt_format("cannot get debug information for %s: %s",
                                          bt_path_name(path), error->message));
        if (error->code == ETIMEDOUT) /* each of the others would take as long */
            break;
    }
    return true;
}
