#include "analyzer/gui/pages/source_places.h"

#include "analyzer/gui/support/preferences.h"
#include "common/base/paths.h"

#include <errno.h>
#include <glib.h>
#include <unistd.h>

#define FOLDERS_KEY "source-folders"
#define MOST_FOLDERS 16

char *bt_source_folders(void)
{
    return bt_preference_get(FOLDERS_KEY, "");
}

void bt_source_folders_add(const char *folder)
{
    g_autofree char *before = bt_source_folders();
    g_auto(GStrv) others = g_strsplit(before, "\n", -1);
    g_autoptr(GString) folders = g_string_new(folder);
    for (size_t i = 0; i < MOST_FOLDERS - 1 && others[i]; i++) {
        if (!g_str_equal(others[i], folder))
            g_string_append_printf(folders, "\n%s", others[i]);
    }
    bt_preference_set(FOLDERS_KEY, folders->str);
}

/* A link to the file in debuginfod's cache. Each build has its own, as the source may differ. */
static char *download_link(const char *build_id, const char *path, struct bt_error *error)
{
    g_autofree char *key = g_strconcat(build_id, ":", path, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA1, key, -1);
    g_autofree char *name = g_strconcat("sources/", hash, NULL);
    return bt_path_of(BT_FOLDER_CACHE, name, error);
}

bool bt_source_file_remember(const char *build_id, const char *path, const char *file,
                             struct bt_error *error)
{
    BT_AUTO_FREE char *link = download_link(build_id, path, error);
    BT_AUTO_FREE char *folder = link ? bt_path_folder(link) : NULL;
    if (!link || !bt_path_make_own_folders(folder, error))
        return false;
    BT_AUTO_FREE char *target = bt_path_absolute(file);
    unlink(link);
    return symlink(target, link) == 0 || bt_fail_errno(error, errno, "cannot create %s", link);
}

char *bt_downloaded_source(const char *build_id, const char *path)
{
    struct bt_error ignored;
    BT_AUTO_FREE char *link = download_link(build_id, path, &ignored);
    bool is_there = link && g_file_test(link, G_FILE_TEST_IS_REGULAR);
    g_autofree char *file = is_there ? g_file_read_link(link, NULL) : NULL;
    return file ? bt_copy_text(file) : NULL;
}
