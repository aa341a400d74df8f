#include "common/launch/program.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <elf.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_SEARCH_PATH "/usr/local/bin:/usr/bin:/bin"
/* As much as the kernel reads of a `#!` line. */
#define HEAD_SIZE 256

static char *path_from(const char *folder, const char *path)
{
    if (path[0] == '/')
        return bt_copy_text(path);
    return bt_format("%s/%s", folder, bt_text_starts_with(path, "./") ? path + 2 : path);
}

/* 0, or the errno value that says why not. */
static int check_executable(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    return S_ISREG(status.st_mode) && access(path, X_OK) == 0 ? 0 : EACCES;
}

static void refuse(const char *name, int code, struct bt_error *error)
{
    bt_error_set_errno(error, code, "cannot run %s", name);
    if (code == EACCES)
        bt_error_advise(error, "is it marked executable (chmod +x), on a file system that allows "
                               "programs?");
}

static char *search(const char *name, const char *search_path, const char *folder,
                    struct bt_error *error)
{
    BT_AUTO_FREE char *places = bt_copy_text(search_path);
    BT_AUTO_FREE char *forbidden = NULL;
    char *rest = places;
    for (const char *place; *name && (place = strsep(&rest, ":"));) {
        BT_AUTO_FREE char *relative = bt_format("%s/%s", *place ? place : ".", name);
        BT_AUTO_FREE char *path = path_from(folder, relative);
        int code = check_executable(path);
        if (code == 0)
            return bt_copy_text(path);
        if (code == EACCES && !forbidden && access(path, F_OK) == 0)
            bt_replace_text(&forbidden, path);
    }
    if (forbidden) {
        refuse(forbidden, EACCES, error);
        return NULL;
    }
    BT_AUTO_FREE char *here = path_from(folder, name);
    bt_error_set(error, "cannot run %s: no such program was found in PATH", name);
    if (check_executable(here) == 0)
        bt_error_advise(error, "for the one in this folder, write ./%s", name);
    error->code = ENOENT;
    return NULL;
}

char *bt_program_find(const char *name, const char *search_path, const char *folder,
                      struct bt_error *error)
{
    if (!strchr(name, '/'))
        return search(name, search_path ? search_path : DEFAULT_SEARCH_PATH, folder, error);
    BT_AUTO_FREE char *path = path_from(folder, name);
    int code = check_executable(path);
    if (code == 0)
        return bt_copy_text(path);
    refuse(name, code, error);
    return NULL;
}

bool bt_program_is_bare_script(const char *path)
{
    char head[HEAD_SIZE];
    if (!bt_file_read_small(head, sizeof head, "%s", path) || bt_text_starts_with(head, "#!") ||
        bt_text_starts_with(head, ELFMAG))
        return false;
    /* A binary has a zero byte early on, which ends the string before the file ends. */
    struct stat status;
    return strchr(head, '\n') || strlen(head) == sizeof head - 1 ||
           (stat(path, &status) == 0 && (off_t)strlen(head) == status.st_size);
}

static void explain_script(const char *path, char *line, int code, struct bt_error *error)
{
    line += strspn(line, " \t");
    line[strcspn(line, " \t\n")] = 0;
    if (bt_text_ends_with(line, "\r")) {
        bt_error_set(error,
                     "cannot run %s: it has Windows line ends (CRLF), so its interpreter is "
                     "not found; convert it with dos2unix",
                     path);
        error->code = code;
        return;
    }
    BT_AUTO_FREE char *interpreter = bt_text_printable(line);
    bt_error_set_errno(error, code, "cannot run %s with its interpreter %s", path, interpreter);
}

void bt_program_explain(const char *path, int code, struct bt_error *error)
{
    char head[HEAD_SIZE];
    bt_file_read_small(head, sizeof head, "%s", path);
    bool is_elf = bt_text_starts_with(head, ELFMAG);
    if (bt_text_starts_with(head, "#!") && (code == ENOENT || code == EACCES))
        explain_script(path, head + 2, code, error);
    else if (is_elf && code == ENOENT)
        bt_error_set(error,
                     "cannot run %s: its interpreter, the dynamic loader, is missing; install the "
                     "C library that it was built for (a 32-bit program needs the 32-bit one)",
                     path);
    else if (code == ENOEXEC)
        bt_error_set(error, "cannot run %s: %s", path,
                     is_elf ? "it is built for another kind of machine, or is damaged"
                            : "it is not a Linux program");
    else
        refuse(path, code, error);
    error->code = code;
}
