#include "common/symbols/debuginfod.h"

#include "common/base/library.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/symbols/elf/elf_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#define USUAL_PATIENCE_SECONDS 30
/* Newer libraries do not report before the first byte, so until then their own patience holds. */
#define LIBRARY_PATIENCE_SECONDS 90
/* A download that gets less than this within the patience is too slow. */
#define LEAST_BYTES (100 << 10)
#define LONGEST_BUILD_ID 128

struct download {
    const char *build_id;
    const char *source; /* NULL for the debug file */
    const struct bt_progress *progress;
    struct bt_error *error;
    int64_t patience;
    int64_t deadline;
    long bytes; /* when the deadline was set */
    bool is_given_up;
    char *path;
};

const char *bt_debuginfod_servers(void)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    return servers ? servers + strspn(servers, " ") : "";
}

#ifdef BT_HAS_DEBUGINFOD
#include <elfutils/debuginfod.h>

/* The library brings some forty others with it, which every command would otherwise load. */
static void *library(void)
{
    return dlopen("libdebuginfod.so.1", RTLD_LAZY);
}

#define CALL(function, ...) BT_LIBRARY_FUNCTION(library(), function)(__VA_ARGS__)

static int report(debuginfod_client *client, long done, long total)
{
    struct download *download = CALL(debuginfod_get_user_data, client);
    /* Until a server answers, the library counts its own rounds. */
    if (!CALL(debuginfod_get_url, client) || done < 0 || total < 0)
        done = total = 0;
    int64_t now = bt_clock_read(CLOCK_MONOTONIC);
    if (done >= download->bytes + LEAST_BYTES) {
        download->bytes = done;
        download->deadline = now + download->patience;
    }
    if (!bt_progress_report(download->progress, (uint64_t)done, (uint64_t)total, download->error))
        download->is_given_up = true;
    else if (download->patience > 0 && now > download->deadline)
        download->is_given_up = !bt_fail_errno(download->error, ETIMEDOUT, "too slow");
    return download->is_given_up;
}

/* A descriptor, or an errno value below zero. */
static int ask(struct download *download)
{
    debuginfod_client *client = CALL(debuginfod_begin, );
    if (!client)
        return -ENOMEM;
    CALL(debuginfod_set_user_data, client, download);
    CALL(debuginfod_set_progressfn, client, report);
    const unsigned char *id = (const unsigned char *)download->build_id;
    int fd = download->source
                 ? CALL(debuginfod_find_source, client, id, 0, download->source, &download->path)
                 : CALL(debuginfod_find_debuginfo, client, id, 0, &download->path);
    CALL(debuginfod_end, client);
    return fd;
}
#else
static void *library(void)
{
    return NULL;
}

static int ask(struct download *download)
{
    (void)download;
    return -ENOSYS;
}
#endif

bool bt_debuginfod_check(struct bt_error *error)
{
    if (!*bt_debuginfod_servers())
        return bt_fail(error, "no debuginfod server is set; put your distribution's in the "
                              "variable DEBUGINFOD_URLS, such as https://debuginfod.debian.net");
    return library() || bt_fail(error, "libdebuginfod is not installed, or Backtrail was built "
                                       "without it");
}

/* As debuginfod-client-config(7) gives it. */
static char *cache_folder(void)
{
    struct bt_error ignored;
    const char *chosen = getenv("DEBUGINFOD_CACHE_PATH"), *caches = getenv("XDG_CACHE_HOME");
    if (chosen)
        return bt_copy_text(chosen);
    BT_AUTO_FREE char *home = bt_path_home(&ignored);
    BT_AUTO_FREE char *former = bt_format("%s/.debuginfod_client_cache", home ? home : "");
    if (access(former, F_OK) == 0)
        return bt_copy_text(former);
    return caches && *caches ? bt_format("%s/debuginfod_client", caches)
                             : bt_format("%s/.cache/debuginfod_client", home ? home : "");
}

/* An empty file in the cache answers "not there" for ten minutes, and the library also leaves one
 * when it is cancelled. Whoever asks again wants the server to be asked. */
static void forget_misses(const char *build_id)
{
    BT_AUTO_FREE char *cache = cache_folder();
    BT_AUTO_FREE char *path = bt_format("%s/%s", cache, build_id);
    DIR *folder = opendir(path);
    struct stat status;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        bool is_answer =
            strcmp(entry->d_name, "debuginfo") == 0 || bt_text_starts_with(entry->d_name, "source");
        if (is_answer && fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_size == 0)
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    if (folder)
        closedir(folder);
}

static bool explain(const struct download *download, int code, struct bt_error *error)
{
    const char *servers = bt_debuginfod_servers();
    if (code == ECANCELED)
        return false;
    if (code == ENOENT)
        bt_error_set(error, "%s does not have it", servers);
    else if (code == ETIMEDOUT)
        bt_error_set(error,
                     "%s is too slow: it timed out after %d s; DEBUGINFOD_TIMEOUT sets how "
                     "many seconds to wait",
                     servers, (int)(download->patience / BT_SECOND));
    else
        bt_error_set_errno(error, code, "cannot download from %s", servers);
    error->code = code;
    return false;
}

static int download_alone(struct download *download)
{
    const char *seconds = getenv("DEBUGINFOD_TIMEOUT");
    long patience = seconds ? strtol(seconds, NULL, 10) : USUAL_PATIENCE_SECONDS;
    download->patience = BT_MIN(BT_MAX(patience, 0), INT32_MAX) * BT_SECOND;
    download->deadline = bt_clock_read(CLOCK_MONOTONIC) + download->patience;
    forget_misses(download->build_id);
    int fd = ask(download);
    if (fd >= 0 && !download->is_given_up)
        return fd;
    if (!download->is_given_up && !seconds)
        download->patience = LIBRARY_PATIENCE_SECONDS * BT_SECOND;
    int code = download->is_given_up ? download->error->code : fd == -ETIME ? ETIMEDOUT : -fd;
    /* After a cancel, the library may take a part of the file for all of it. */
    if (fd >= 0) {
        unlink(download->path);
        close(fd);
    }
    bt_free_pointer(&download->path);
    forget_misses(download->build_id);
    explain(download, code, download->error);
    return -1;
}

static int download_file(struct download *download)
{
    /* A cancelled download takes up to a second to notice. The miss that it then leaves in the
     * cache must not answer the next one. */
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    size_t length = strspn(download->build_id, "0123456789abcdef");
    if (!length || length > LONGEST_BUILD_ID || download->build_id[length]) {
        bt_error_set(download->error, "its binary has no build id to ask for");
        return -1;
    }
    if (!bt_debuginfod_check(download->error))
        return -1;
    pthread_mutex_lock(&turn);
    int fd = download_alone(download);
    pthread_mutex_unlock(&turn);
    return fd;
}

static bool is_whole(Elf *elf)
{
    GElf_Ehdr header;
    size_t sections;
    return gelf_getehdr(elf, &header) && elf_getshdrnum(elf, &sections) == 0 && sections > 0;
}

/* A dwz file may hold nothing but strings. */
static bool is_stripped(Elf *elf)
{
    static const char *const names[] = {".symtab", ".debug_info", ".zdebug_info", ".debug_str"};
    for (size_t i = 0; i < BT_COUNT_OF(names); i++)
        if (bt_elf_find_section(elf, names[i], &(GElf_Shdr){0}))
            return false;
    return true;
}

char *bt_debuginfod_debug_file(const char *build_id, const struct bt_progress *progress,
                               struct bt_error *error)
{
    struct download download = {build_id, .progress = progress, .error = error};
    BT_AUTO_CLOSE int fd = download_file(&download);
    if (fd < 0)
        return NULL;
    BT_AUTO_ELF *elf = bt_elf_begin(fd, ELF_C_READ);
    BT_AUTO_FREE char *found = bt_elf_build_id(elf);
    /* perf keeps only the first 20 bytes of a longer id. */
    bool is_same = is_whole(elf) && bt_text_starts_with(found, build_id);
    if (is_same && !is_stripped(elf))
        return download.path;
    bt_error_set(error, "%s sent the wrong file: %s%s", bt_debuginfod_servers(),
                 !elf             ? "it is no ELF file"
                 : !is_whole(elf) ? "it is cut short"
                 : is_same        ? "it is stripped"
                 : *found         ? "its build id is "
                                  : "it has no build id",
                 is_whole(elf) && !is_same ? found : "");
    unlink(download.path);
    free(download.path);
    return NULL;
}

char *bt_debuginfod_source(const char *build_id, const char *path,
                           const struct bt_progress *progress, struct bt_error *error)
{
    struct download download = {build_id, path, progress, .error = error};
    if (*path != '/') {
        bt_error_set(error, "it was built with a relative path, which debuginfod cannot look up; "
                            "get its source package, and choose that folder");
        return NULL;
    }
    BT_AUTO_CLOSE int fd = download_file(&download);
    return download.path;
}
