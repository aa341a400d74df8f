/* Finds the programs beside a gmon.out that fit it. */
#include "analyzer/formats/gmon/fit.h"
#include "analyzer/formats/open.h"
#include "common/base/paths.h"

#include <dirent.h>
#include <sys/stat.h>

#define MOST_ENTRIES 20000
#define MOST_SUGGESTIONS 16

struct program_candidate {
    char *path;
    bool is_doubted;
    int64_t modified;
};

static int compare_candidates(const void *first, const void *second)
{
    const struct program_candidate *a = first, *b = second;
    if (a->is_doubted != b->is_doubted)
        return BT_COMPARE(a->is_doubted, b->is_doubted);
    return a->modified != b->modified ? BT_COMPARE(b->modified, a->modified)
                                      : strcmp(a->path, b->path);
}

static bool fits(struct bt_gmon *gmon, struct program_candidate *candidate)
{
    struct bt_error error;
    const char *doubt;
    BT_AUTO_IMAGE *image = bt_image_open(candidate->path, &error);
    if (!image || !image->is_program || !bt_gmon_fit(gmon, image, NULL, &doubt, &error))
        return false;
    candidate->is_doubted = doubt;
    candidate->modified = image->modified;
    return true;
}

/* A pipe has been read already, and opening it again would wait for ever. */
static bool load(struct bt_gmon *gmon, const char *path)
{
    struct stat status;
    struct bt_error error;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    BT_CLEANUP(bt_source_deinit) struct bt_source source;
    return bt_source_init(&source, path, NULL, &error) && bt_gmon_load(gmon, &source, &error);
}

void bt_suggest_binaries(const char *gmon_path, bt_texts *paths)
{
    BT_AUTO_GMON gmon = {0};
    BT_AUTO_FREE char *folder = bt_path_folder(gmon_path);
    DIR *listing = load(&gmon, gmon_path) ? opendir(folder) : NULL;
    if (!listing)
        return;
    BT_ARRAY(struct program_candidate) candidates = {0};
    const struct dirent *entry;
    for (size_t seen = 0; seen < MOST_ENTRIES && (entry = readdir(listing)); seen++) {
        struct program_candidate candidate = {.path = bt_format("%s/%s", folder, entry->d_name)};
        if (fits(&gmon, &candidate))
            bt_array_push(&candidates, candidate);
        else
            free(candidate.path);
    }
    closedir(listing);
    bt_array_sort(&candidates, compare_candidates);
    for (size_t i = 0; i < candidates.count; i++) {
        if (i < MOST_SUGGESTIONS)
            bt_texts_add(paths, candidates.items[i].path);
        free(candidates.items[i].path);
    }
    bt_array_deinit(&candidates);
}
