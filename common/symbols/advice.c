#include "common/symbols/advice.h"

#include "common/base/file.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/symbols/image.h"

#include <glob.h>

#define LEAD "there is much unnamed code in %s"
#define PACKAGE_LISTS "/var/lib/dpkg/info/*.list"
#define LARGEST_LIST (64 << 20)

/* A package may list /usr/lib/x as /lib/x, which is the same place. */
static bool lists_path(const char *list, const char *path)
{
    struct bt_error ignored;
    BT_AUTO_BUFFER text = {0};
    BT_AUTO_FREE char *whole = bt_format("\n%s\n", path);
    BT_AUTO_FREE char *outside =
        bt_format("\n%s\n", path + (bt_text_starts_with(path, "/usr/") ? 4 : 0));
    return bt_file_read(list, LARGEST_LIST, &text, &ignored) &&
           (strstr(bt_buffer_text(&text), whole) || strstr(bt_buffer_text(&text), outside));
}

/* NULL when it cannot tell. */
static char *find_package(const char *path, const char *build_id)
{
    struct bt_error ignored;
    bool is_packaged = bt_text_starts_with(path, "/usr/") || bt_text_starts_with(path, "/lib") ||
                       bt_text_starts_with(path, "/bin/") || bt_text_starts_with(path, "/sbin/");
    BT_AUTO_IMAGE *image = is_packaged ? bt_image_open(path, &ignored) : NULL;
    glob_t lists;
    if (!image || strcmp(image->build_id, build_id) != 0 ||
        glob(PACKAGE_LISTS, GLOB_NOSORT, NULL, &lists) != 0)
        return NULL;
    char *package = NULL;
    for (size_t i = 0; i < lists.gl_pathc && !package; i++) {
        const char *name = bt_path_name(lists.gl_pathv[i]);
        size_t length = BT_MIN(strcspn(name, ":"), strlen(name) - strlen(".list"));
        if (lists_path(lists.gl_pathv[i], path))
            package = bt_format("%.*s", (int)length, name);
    }
    globfree(&lists);
    return package;
}

char *bt_advise_on_names(const struct bt_capture *capture, uint32_t binary, const char *command)
{
    const char *path = bt_string_at(capture, bt_binary_at(capture, binary)->path);
    const char *build_id = bt_string_at(capture, bt_binary_at(capture, binary)->build_id);
    const char *name = bt_path_name(path);
    if (!*build_id)
        return bt_format(
            LEAD
            ", which has no build id to find its names by; record a build that is not stripped",
            name);
    BT_AUTO_FREE char *package = find_package(path, build_id);
    if (!package)
        return bt_format(LEAD "; for its names, %s", name, command);
    return bt_format(
        LEAD
        "; for its names, install the debug package of %s (usually %s-%s) and record again, or %s",
        name, package, package, strcmp(package, "libc6") ? "dbgsym" : "dbg", command);
}
