#include "tests/fuzz/target.h"

#include "common/base/file.h"

#include <fcntl.h>
#include <ftw.h>
#include <unistd.h>
#include <zlib.h>

static char *scratch;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void fuzz_start(fuzz_seeds *seeds)
{
    const char *temporary = getenv("TMPDIR");
    scratch = bt_format("%s/backtrail-fuzz-XXXXXX", temporary ? temporary : "/tmp");
    FUZZ_REQUIRE(mkdtemp(scratch), scratch);
    atexit(remove_scratch);
    setenv("HOME", scratch, 1);
    static const char *const folders[] = {"XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME",
                                          "XDG_STATE_HOME"};
    for (size_t i = 0; i < BT_COUNT_OF(folders); i++)
        unsetenv(folders[i]);
    fuzz_target.prepare(seeds);
}

void fuzz_seeds_deinit(fuzz_seeds *seeds)
{
    bt_array_for_each(seed, seeds)
        bt_buffer_deinit(seed);
    bt_array_deinit(seeds);
}

void fuzz_add_seed_file(fuzz_seeds *seeds, const char *path)
{
    gzFile file = gzopen(path, "rb");
    FUZZ_REQUIRE(file, path);
    bt_buffer seed = {0};
    char piece[4096];
    for (size_t count; (count = gzfread(piece, 1, sizeof piece, file));)
        bt_buffer_add(&seed, piece, count);
    gzclose(file);
    bt_array_push(seeds, seed);
}

char *fuzz_path(const char *name)
{
    return bt_format("%s/%s", scratch, name);
}

void fuzz_write(const char *path, const void *bytes, size_t size)
{
    BT_AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    FUZZ_REQUIRE(fd >= 0 && bt_file_write_all(fd, bytes, size) && ftruncate(fd, (off_t)size) == 0,
                 path);
}
