/* A store in a temporary folder, for each test. */
#pragma once

#include "common/base/clock.h"
#include "common/base/file.h"
#include "daemon/store/store.h"
#include "tests/unit/unit.h"

#include <unistd.h>

/* 2020-09-13 12:26:40 in UTC, which the tests make the local time. */
#define SOME_TIME (1600000000 * BT_SECOND)

extern struct bt_store *store;
extern struct bt_error failure;

/* The working folder is the captures folder, and the catalog is in its parent. */
#define CATALOG "../catalog.mdb"

int set_up_store(void **state);
int tear_down_store(void **state);
#define store_test(name) cmocka_unit_test_setup_teardown(name, set_up_store, tear_down_store)

void open_store(uint64_t quota);
void close_store(void);

/* Made on this host, with a few thousand events. */
struct bt_capture *make_capture(const char *program, int64_t created, const char *trigger);
struct bt_stored save(const char *program, int64_t created, const char *trigger);

/* The whole listing, read in pages of that size. */
bt_listing list_in_pages(size_t size);
/* The names in the listing, with spaces between them. */
void assert_listed(const char *names);
/* The row of that name, which must be listed. */
struct bt_stored listed(const char *name);

/* That it parses without a warning. */
void assert_whole(const char *name);
size_t count_files(void);
bt_buffer read_file(const char *path);
/* In place, as cp does. */
void write_file(const char *path, const void *bytes, size_t size);
