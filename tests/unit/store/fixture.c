#include "tests/unit/store/fixture.h"

#include "common/capture/reader.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/utsname.h>

struct bt_store *store;
struct bt_error failure;
static char *root;

void open_store(uint64_t quota)
{
    BT_AUTO_FREE char *folder = bt_format("%s/captures", root);
    BT_AUTO_FREE char *catalog = bt_format("%s/catalog.mdb", root);
    store = bt_store_open(&(struct bt_store_options){folder, catalog, quota}, &failure);
    assert_non_null(store);
    assert_int_equal(chdir(folder), 0);
}

void close_store(void)
{
    bt_store_close(store);
    store = NULL;
}

int set_up_store(void **state)
{
    (void)state;
    setenv("TZ", "UTC", 1);
    tzset();
    root = bt_format("%s/backtrail-store-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    assert_non_null(mkdtemp(root));
    open_store(0);
    return 0;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int tear_down_store(void **state)
{
    (void)state;
    close_store();
    int result = chdir("/") || nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS);
    free(root);
    return result;
}

struct bt_capture *make_capture(const char *program, int64_t created, const char *trigger)
{
    struct bt_capture *capture = bt_capture_create();
    struct utsname system;
    uname(&system);
    bt_replace_text(&capture->info.host, system.nodename);
    bt_replace_text(&capture->info.program, program);
    bt_replace_text(&capture->info.trigger, trigger);
    capture->info.created = created;
    capture->info.worst_frame = 42;
    capture->info.end = 5000;
    uint32_t track = bt_add_track(capture, (struct bt_track){.kind = BT_TRACK_COUNTER});
    uint64_t seed = 0;
    for (int64_t time = 0; time < 3000; time++) {
        struct bt_event event = {.time = time, .value = (double)random_below(&seed, 1000000)};
        struct bt_error own;
        assert_true(bt_add_event(capture, track, &event, &own));
    }
    bt_capture_finish(capture);
    return capture;
}

struct bt_stored save(const char *program, int64_t created, const char *trigger)
{
    BT_AUTO_CAPTURE *capture = make_capture(program, created, trigger);
    struct bt_stored saved;
    struct bt_error own;
    if (!bt_store_save(store, capture, &saved, &own))
        fail_msg("%s", own.message);
    return saved;
}

bt_listing list_in_pages(size_t size)
{
    bt_listing listing = {0};
    assert_true(bt_store_list(store, NULL, size, &listing, &failure));
    for (size_t expected = size; listing.count && listing.count == expected; expected += size) {
        struct bt_stored last = bt_array_last(&listing);
        assert_true(bt_store_list(store, &last, size, &listing, &failure));
    }
    return listing;
}

void assert_listed(const char *names)
{
    bt_listing listing = list_in_pages(2);
    BT_AUTO_BUFFER found = {0};
    bt_array_for_each(row, &listing)
        bt_buffer_add_format(&found, "%s%s", found.count ? " " : "", row->name);
    assert_string_equal(bt_buffer_text(&found), names);
    bt_array_deinit(&listing);
}

struct bt_stored listed(const char *name)
{
    bt_listing listing = list_in_pages(100);
    struct bt_stored found = {0};
    bt_array_for_each(row, &listing) {
        if (strcmp(row->name, name) == 0)
            found = *row;
    }
    bt_array_deinit(&listing);
    assert_string_equal(found.name, name);
    return found;
}

void assert_whole(const char *name)
{
    bt_buffer file = read_file(name);
    BT_AUTO_CAPTURE *capture = bt_capture_parse(&file, NULL, &failure);
    assert_true(capture && capture->info.warnings.count == 0);
}

size_t count_files(void)
{
    DIR *folder = bt_allocated(opendir("."));
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_type != DT_DIR;
    closedir(folder);
    return count;
}

bt_buffer read_file(const char *path)
{
    bt_buffer contents = {0};
    assert_true(bt_file_read(path, UINT64_MAX, &contents, &failure));
    return contents;
}

void write_file(const char *path, const void *bytes, size_t size)
{
    BT_AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_true(bt_file_write_all(fd, bytes, size));
}
