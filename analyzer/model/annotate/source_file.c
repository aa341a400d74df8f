#include "analyzer/model/annotate/source_file.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/symbols/elf/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <limits.h>
#include <sys/stat.h>

#define TAB_WIDTH 4
#define MOST_BYTES_IN_ALL (128 << 20)

/* A capture may name any path, and merely opening a device can do something. */
static bool is_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static char *find(const char *path, const char *folders)
{
    if (*path == '/' && is_regular(path))
        return bt_copy_text(path);
    for (const char *end = strlen(path) < PATH_MAX ? path : NULL; end && *end;
         end = strchr(end + 1, '/')) {
        for (const char *root = folders; *root;) {
            size_t length = strcspn(root, "\n");
            char *candidate = bt_format("%.*s/%s", (int)length, root, end + (*end == '/'));
            if (length && is_regular(candidate))
                return candidate;
            free(candidate);
            root += length + (root[length] == '\n');
        }
    }
    return NULL;
}

static bool is_utf8(const char *text)
{
    while (*text)
        if (bt_text_next_character(&text) == BT_INVALID_CHARACTER)
            return false;
    return true;
}

/* Without a byte order mark, what is not UTF-8 is taken for what Windows editors save. */
static void decode(bt_buffer *bytes)
{
    char *text = bt_buffer_text(bytes);
    bool is_wide = bt_text_starts_with(text, "\xff\xfe") || bt_text_starts_with(text, "\xfe\xff");
    if (!is_wide && is_utf8(text))
        return;
    iconv_t converter = iconv_open("UTF-8", is_wide ? "UTF-16" : "WINDOWS-1252");
    if ((intptr_t)converter == -1)
        return;
    size_t left = bytes->count, room = 3 * left;
    BT_AUTO_FREE char *converted = bt_allocate(room + 1, 1);
    char *end = converted;
    if (iconv(converter, &text, &left, &end, &room) != (size_t)-1) {
        bytes->count = 0;
        bt_buffer_add_text(bytes, converted);
    }
    iconv_close(converter);
}

/* False when there are too many. */
static bool split_lines(const char *text, bt_texts *lines)
{
    if (bt_text_starts_with(text, "\xef\xbb\xbf"))
        text += 3;
    BT_AUTO_BUFFER line = {0};
    while (*text && lines->count < BT_MOST_SOURCE_LINES) {
        for (line.count = 0; *text && *text != '\n' && *text != '\r'; text++) {
            if (*text == '\t')
                bt_buffer_add_format(&line, "%*s", TAB_WIDTH - (int)(line.count % TAB_WIDTH), "");
            else
                bt_array_push(&line, (uint8_t)*text);
        }
        text += *text == '\r';
        text += *text == '\n';
        bt_texts_add(lines, bt_buffer_text(&line));
    }
    return !*text;
}

bool bt_source_file_read(struct bt_source_file *file, const char *path, const char *folders,
                         struct bt_error *error)
{
    file->path = find(path, folders);
    if (!file->path)
        return bt_fail_errno(error, ENOENT, "cannot find %s", path);
    BT_AUTO_CLOSE int fd = bt_open_regular_file(AT_FDCWD, file->path, 0);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return bt_fail_errno(error, errno, "cannot read %s", file->path);
    /* The files of /proc pass for regular ones of no size, and reading some takes their contents.
     */
    if (!status.st_size)
        return bt_fail(error, "%s is empty, or not an ordinary file", file->path);
    BT_AUTO_BUFFER bytes = {0};
    if (!bt_file_read_from(fd, file->path, BT_LARGEST_SOURCE_FILE, &bytes, error))
        return false;
    file->modified = BT_MIN(BT_MAX(status.st_mtim.tv_sec, 0), INT64_MAX / BT_SECOND) * BT_SECOND;
    decode(&bytes);
    if (split_lines(bt_buffer_text(&bytes), &file->lines))
        return true;
    bt_texts_deinit(&file->lines);
    return bt_fail(error, "%s has more than %s lines", file->path,
                   bt_show_count(BT_MOST_SOURCE_LINES).text);
}

void bt_source_file_deinit(struct bt_source_file *file)
{
    bt_free_pointer(&file->path);
    bt_texts_deinit(&file->lines);
}

/* Only where it was built does a file's date say anything: a copy is as new as the copying. */
bool bt_source_file_is_newer(const struct bt_source_file *file, const char *path,
                             const struct bt_info *info)
{
    return file->lines.count && strcmp(file->path, path) == 0 && info->created &&
           file->modified > info->created;
}

const char *bt_sources_line(struct bt_sources *sources, const char *path, uint32_t line)
{
    if (!*path || !line)
        return "";
    uint64_t key = bt_hash_bytes(path, strlen(path));
    if (!bt_map_get(&sources->by_path, key)) {
        struct bt_source_file file = {0};
        BT_AUTO_FREE char *other =
            sources->redirect ? sources->redirect(sources->build_id, path) : NULL;
        if (sources->bytes < MOST_BYTES_IN_ALL)
            bt_source_file_read(&file, other ? other : path, sources->folders,
                                &(struct bt_error){0});
        bt_array_for_each(text, &file.lines)
            sources->bytes += strlen(*text) + 4 * sizeof *text;
        if (bt_source_file_is_newer(&file, path, sources->info))
            bt_texts_add_once(&sources->changed, file.path);
        bt_array_push(&sources->files, file);
        bt_map_put(&sources->by_path, key, sources->files.count);
    }
    const struct bt_source_file *file =
        &sources->files.items[bt_map_get(&sources->by_path, key) - 1];
    if (file->lines.count && line > file->lines.count)
        bt_texts_add_once(&sources->changed, file->path);
    const char *text = line <= file->lines.count ? file->lines.items[line - 1] : "";
    return text + strspn(text, " ");
}

void bt_sources_deinit(struct bt_sources *sources)
{
    bt_array_for_each(file, &sources->files)
        bt_source_file_deinit(file);
    bt_array_deinit(&sources->files);
    bt_map_deinit(&sources->by_path);
    bt_texts_deinit(&sources->changed);
}
