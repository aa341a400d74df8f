#include "common/base/paths.h"

#include "common/base/settings.h"
#include "common/base/text.h"

#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *variable;
    const char *under_home;
} folders[] = {
    [BT_FOLDER_DATA] = {"XDG_DATA_HOME", ".local/share"},
    [BT_FOLDER_CONFIG] = {"XDG_CONFIG_HOME", ".config"},
    [BT_FOLDER_CACHE] = {"XDG_CACHE_HOME", ".cache"},
    [BT_FOLDER_STATE] = {"XDG_STATE_HOME", ".local/state"},
};

char *bt_path_home(struct bt_error *error)
{
    const char *home = getenv("HOME");
    if (home && *home)
        return bt_path_absolute(home);
    struct passwd entry, *found = NULL;
    char scratch[4096];
    if (getpwuid_r(getuid(), &entry, scratch, sizeof scratch, &found) == 0 && found)
        return bt_copy_text(found->pw_dir);
    bt_error_set(error, "cannot find the home folder; set HOME");
    return NULL;
}

static char *user_folder(enum bt_folder folder, struct bt_error *error)
{
    /* The XDG specification has relative values ignored. */
    const char *base = getenv(folders[folder].variable);
    if (base && base[0] == '/')
        return bt_format("%s/backtrail", base);
    BT_AUTO_FREE char *home = bt_path_home(error);
    return home ? bt_format("%s/%s/backtrail", home, folders[folder].under_home) : NULL;
}

/* Whether the folder, or the nearest above it that exists, is that of the user who ran sudo. */
static bool is_sudo_users(const char *path)
{
    const char *user = geteuid() == 0 ? getenv("SUDO_UID") : NULL;
    struct stat status;
    if (!user)
        return false;
    if (stat(path, &status) == 0)
        return status.st_uid != 0 && status.st_uid == strtoul(user, NULL, 10);
    BT_AUTO_FREE char *parent = bt_path_folder(path);
    return strcmp(parent, path) != 0 && is_sudo_users(parent);
}

bool bt_path_make_own_folders(const char *path, struct bt_error *error)
{
    if (is_sudo_users(path))
        return bt_fail(error,
                       "will not write to %s as root, which would lock its owner out; use `sudo "
                       "-H`, and pass on no XDG_*_HOME variable",
                       path);
    return bt_path_make_folders(path, error);
}

char *bt_path_in(enum bt_folder folder, const char *name, struct bt_error *error)
{
    BT_AUTO_FREE char *base = user_folder(folder, error);
    return base && bt_path_make_own_folders(base, error) ? bt_format("%s/%s", base, name) : NULL;
}

char *bt_path_of(enum bt_folder folder, const char *name, struct bt_error *error)
{
    BT_AUTO_FREE char *base = user_folder(folder, error);
    return base ? bt_format("%s/%s", base, name) : NULL;
}

static char *captures_folder(struct bt_error *error)
{
    BT_AUTO_SETTINGS settings;
    if (!bt_settings_init(&settings, error))
        return NULL;
    return settings.captures ? bt_copy_text(settings.captures)
                             : bt_path_of(BT_FOLDER_DATA, "captures", error);
}

char *bt_path_captures(struct bt_error *error)
{
    BT_AUTO_FREE char *path = captures_folder(error);
    return path && bt_path_make_own_folders(path, error) ? bt_copy_text(path) : NULL;
}

char *bt_path_or_capture(const char *path)
{
    struct stat status;
    if (strchr(path, '/') || !bt_text_ends_with(path, ".trail") || lstat(path, &status) == 0)
        return bt_copy_text(path);
    BT_AUTO_FREE char *folder = captures_folder(&(struct bt_error){0});
    BT_AUTO_FREE char *capture = folder ? bt_format("%s/%s", folder, path) : NULL;
    return bt_copy_text(capture && lstat(capture, &status) == 0 ? capture : path);
}

bool bt_path_make_folders(const char *path, struct bt_error *error)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) ||
               bt_fail_errno(error, ENOTDIR, "cannot use the folder %s", path);
    BT_AUTO_FREE char *parent = bt_path_folder(path);
    if (strcmp(parent, path) != 0 && !bt_path_make_folders(parent, error))
        return false;
    if (mkdir(path, 0700) != 0 && errno != EEXIST)
        return bt_fail_errno(error, errno, "cannot create the folder %s", path);
    return true;
}

char *bt_path_installed(const char *relative_path)
{
    char program[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", program, sizeof program - 1);
    if (length < 0)
        return NULL;
    program[length] = 0;
    BT_AUTO_FREE char *folder = bt_path_folder(program);
    BT_AUTO_FREE char *path = bt_format("%s/%s", folder, relative_path);
    return realpath(path, NULL);
}

const char *bt_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *bt_path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return bt_copy_text(".");
    return bt_format("%.*s", slash == path ? 1 : (int)(slash - path), path);
}

char *bt_path_absolute(const char *path)
{
    BT_AUTO_FREE char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);
    return here ? bt_format("%s/%s", here, path) : bt_copy_text(path);
}

char *bt_path_to_replace(const char *path, struct bt_error *error)
{
    struct stat status;
    BT_AUTO_FREE char *absolute = bt_path_absolute(path);
    if (absolute[0] != '/') {
        bt_error_set(error, "cannot create %s: the current folder has been removed", path);
        return NULL;
    }
    if (lstat(path, &status) != 0)
        return bt_copy_text(absolute);
    BT_AUTO_FREE char *target = realpath(path, NULL);
    if (target && stat(target, &status) == 0 && S_ISREG(status.st_mode))
        return bt_copy_text(target);
    bt_error_set(error, "cannot replace %s: it is not a regular file", path);
    return NULL;
}
