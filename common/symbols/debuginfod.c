#include "common/symbols/debuginfod.h"

#include "common/base/join.h"
#include "common/base/library.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/symbols/elf/elf_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#define USUAL_PATIENCE_SECONDS 30
/* A download that gets less than this within the patience is too slow. */
#define LEAST_BYTES (100 << 10)
#define LONGEST_BUILD_ID 128
#define LOOK_INTERVAL (100 * BT_MILLISECOND)
/* The library notices a cancel within a second, if it does at all. */
#define TIME_TO_CLEAN_UP (2 * BT_SECOND)

/* It runs on a thread of its own, which can be left behind: newer libraries cannot be cancelled
 * before a server's first byte, and wait for that for minutes. */
struct download {
    char *build_id;
    char *source; /* NULL for the debug file */
    atomic_long done, total;
    atomic_bool is_given_up;
    atomic_int holders;
    int fd; /* or an errno value below zero */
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
    download->done = done;
    download->total = total;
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

static void explain(int code, int64_t patience, struct bt_error *error)
{
    const char *servers = bt_debuginfod_servers();
    if (code == ENOENT)
        bt_error_set(error, "%s does not have it", servers);
    else if (code == ETIMEDOUT)
        bt_error_set(error,
                     "%s is too slow: it timed out after %d s; DEBUGINFOD_TIMEOUT sets how "
                     "many seconds to wait",
                     servers, (int)(patience / BT_SECOND));
    else
        bt_error_set_errno(error, code, "cannot download from %s", servers);
    error->code = code;
}

static void let_go(struct download *download)
{
    if (--download->holders)
        return;
    if (download->fd >= 0)
        close(download->fd);
    free(download->build_id);
    free(download->source);
    free(download->path);
    free(download);
}

static void *carry_out(void *argument)
{
    /* What a cancelled download leaves in the cache must not answer the next one. */
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    struct download *download = argument;
    pthread_mutex_lock(&turn);
    forget_misses(download->build_id);
    download->fd = download->is_given_up ? -ECANCELED : ask(download);
    /* After a cancel, the library may take a part of the file for all of it. */
    if (download->fd >= 0 && download->is_given_up)
        unlink(download->path);
    if (download->fd < 0 || download->is_given_up)
        forget_misses(download->build_id);
    pthread_mutex_unlock(&turn);
    let_go(download);
    return NULL;
}

static bool follow(pthread_t thread, struct download *download, const struct bt_progress *progress,
                   struct bt_error *error)
{
    const char *setting = getenv("DEBUGINFOD_TIMEOUT");
    long seconds = setting ? strtol(setting, NULL, 10) : USUAL_PATIENCE_SECONDS;
    int64_t patience = BT_MIN(BT_MAX(seconds, 0), INT32_MAX) * BT_SECOND;
    int64_t deadline = bt_clock_read(CLOCK_MONOTONIC) + patience;
    for (long bytes = 0; !bt_join_within(thread, LOOK_INTERVAL);) {
        long done = download->done;
        int64_t now = bt_clock_read(CLOCK_MONOTONIC);
        if (done >= bytes + LEAST_BYTES) {
            bytes = done;
            deadline = now + patience;
        }
        if (bt_progress_report(progress, (uint64_t)done, (uint64_t)download->total, error)) {
            if (!patience || now <= deadline)
                continue;
            explain(ETIMEDOUT, patience, error);
        }
        download->is_given_up = true;
        if (!bt_join_within(thread, TIME_TO_CLEAN_UP))
            pthread_detach(thread);
        return false;
    }
    if (download->fd < 0)
        explain(download->fd == -ETIME ? ETIMEDOUT : -download->fd, patience, error);
    return download->fd >= 0;
}

/* Returns the file's path in the cache. */
static char *download_file(const char *build_id, const char *source,
                           const struct bt_progress *progress, struct bt_error *error)
{
    size_t length = strspn(build_id, "0123456789abcdef");
    if (!length || length > LONGEST_BUILD_ID || build_id[length]) {
        bt_error_set(error, "its binary has no build id to ask for");
        return NULL;
    }
    if (!bt_debuginfod_check(error) || !bt_progress_report(progress, 0, 0, error))
        return NULL;
    struct download *download = bt_new(struct download);
    *download = (struct download){bt_copy_text(build_id), source ? bt_copy_text(source) : NULL,
                                  .holders = 2, .fd = -1};
    pthread_t thread;
    char *path = NULL;
    int code = pthread_create(&thread, NULL, carry_out, download);
    if (code) {
        download->holders--;
        explain(code, 0, error);
    } else if (follow(thread, download, progress, error)) {
        path = bt_copy_text(download->path);
    }
    let_go(download);
    return path;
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
    char *path = download_file(build_id, NULL, progress, error);
    if (!path)
        return NULL;
    BT_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    BT_AUTO_ELF *elf = bt_elf_begin(fd, ELF_C_READ);
    BT_AUTO_FREE char *found = bt_elf_build_id(elf);
    /* perf keeps only the first 20 bytes of a longer id. */
    bool is_same = is_whole(elf) && bt_text_starts_with(found, build_id);
    if (is_same && !is_stripped(elf))
        return path;
    bt_error_set(error, "%s sent the wrong file: %s%s", bt_debuginfod_servers(),
                 !elf             ? "it is no ELF file"
                 : !is_whole(elf) ? "it is cut short"
                 : is_same        ? "it is stripped"
                 : *found         ? "its build id is "
                                  : "it has no build id",
                 is_whole(elf) && !is_same ? found : "");
    unlink(path);
    free(path);
    return NULL;
}

char *bt_debuginfod_source(const char *build_id, const char *path,
                           const struct bt_progress *progress, struct bt_error *error)
{
    if (*path != '/') {
        bt_error_set(error, "it was built with a relative path, which debuginfod cannot look up; "
                            "get its source package, and choose that folder");
        return NULL;
    }
    return download_file(build_id, path, progress, error);
}
