#include "analyzer/gui/pages/source_file.h"

#include "analyzer/gui/support/preferences.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/paths.h"
#include "common/base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDERS_KEY "source-folders"
#define MOST_FOLDERS 16
#define TAB_WIDTH 4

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

/* A capture may name any path, and merely opening a device can do something. */
static bool is_regular(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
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

static char *find(const char *build_id, const char *path, const char *folders)
{
    struct bt_error ignored;
    BT_AUTO_FREE char *link = download_link(build_id, path, &ignored);
    if (link && is_regular(link))
        return g_file_read_link(link, NULL);
    if (*path == '/' && is_regular(path))
        return g_strdup(path);
    g_auto(GStrv) roots = g_strsplit(folders, "\n", -1);
    for (const char *end = strlen(path) < PATH_MAX ? path : NULL; end && *end;
         end = strchr(end + 1, '/')) {
        for (char **root = roots; *root; root++) {
            g_autofree char *candidate = g_build_filename(*root, end, NULL);
            if (is_regular(candidate))
                return g_steal_pointer(&candidate);
        }
    }
    return NULL;
}

/* Without a byte order mark, what is not UTF-8 is taken for what Windows editors save. */
static char *decode(bt_buffer *bytes)
{
    const char *text = bt_buffer_text(bytes);
    gssize size = (gssize)bytes->count;
    const char *encoding = g_str_has_prefix(text, "\xff\xfe") || g_str_has_prefix(text, "\xfe\xff")
                               ? "UTF-16"
                           : g_utf8_validate(text, size, NULL) ? "UTF-8"
                                                               : "WINDOWS-1252";
    char *converted = g_convert(text, size, "UTF-8", encoding, NULL, NULL, NULL);
    return converted ? converted : g_utf8_make_valid(text, size);
}

/* False when there are too many. */
static bool split_lines(const char *text, bt_texts *lines)
{
    if (g_str_has_prefix(text, "\xef\xbb\xbf"))
        text += 3;
    g_autoptr(GString) line = g_string_new(NULL);
    while (*text && lines->count < BT_MOST_SOURCE_LINES) {
        g_string_truncate(line, 0);
        for (; *text && *text != '\n' && *text != '\r'; text++) {
            if (*text == '\t')
                g_string_append_printf(line, "%*s", TAB_WIDTH - (int)(line->len % TAB_WIDTH), "");
            else
                g_string_append_c(line, *text);
        }
        text += *text == '\r';
        text += *text == '\n';
        bt_texts_add(lines, line->str);
    }
    return !*text;
}

bool bt_source_file_read(struct bt_source_file *file, const char *build_id, const char *path,
                         const char *folders, struct bt_error *error)
{
    file->path = find(build_id, path, folders);
    if (!file->path)
        return bt_fail_errno(error, ENOENT, "cannot find %s", path);
    BT_AUTO_CLOSE int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return bt_fail_errno(error, errno, "cannot read %s", file->path);
    /* The files of /proc pass for regular ones of no size, and reading some takes their contents.
     */
    if (!S_ISREG(status.st_mode) || !status.st_size)
        return bt_fail(error, "%s is empty, or not an ordinary file", file->path);
    BT_AUTO_BUFFER bytes = {0};
    if (!bt_file_read_from(fd, file->path, BT_LARGEST_SOURCE_FILE, &bytes, error))
        return false;
    file->modified = MIN(status.st_mtim.tv_sec, INT64_MAX / BT_SECOND) * BT_SECOND;
    g_autofree char *text = decode(&bytes);
    if (split_lines(text, &file->lines))
        return true;
    bt_texts_deinit(&file->lines);
    return bt_fail(error, "%s has more than %s lines", file->path,
                   bt_show_count(BT_MOST_SOURCE_LINES).text);
}

void bt_source_file_deinit(struct bt_source_file *file)
{
    g_clear_pointer(&file->path, g_free);
    bt_texts_deinit(&file->lines);
}
