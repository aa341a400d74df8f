/* A small ITT client for annotated.c, under the names of Intel's header, which Debian does not
 * ship. As the real one does, it makes handles itself until it has loaded the collector. */
#pragma once

#include "daemon/agent/itt/interface.h"

#include <dlfcn.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier) */
typedef struct {
    volatile int flags;
    const char *name;
} __itt_domain;
typedef struct bt_itt_string __itt_string_handle;
typedef struct bt_itt_id __itt_id;
typedef struct bt_itt_counter *__itt_counter;
typedef struct {
    unsigned long long clock_freq, clock_base;
} __itt_clock_info;
typedef void __itt_clock_domain;

static const __itt_id __itt_null;

enum {
    __itt_metadata_u64 = BT_ITT_U64,
    __itt_metadata_s16 = BT_ITT_S16,
    __itt_metadata_float = BT_ITT_FLOAT,
    __itt_metadata_double = BT_ITT_DOUBLE,
    __itt_scope_global = 1,
};

#define IN __itt_domain *
#define NAME __itt_string_handle *
#define TIMED __itt_clock_domain *, unsigned long long
#define IMPORTS(X)                                                                                 \
    X(void *, domain_create, const char *)                                                         \
    X(void *, string_handle_create, const char *)                                                  \
    X(void *, counter_create_typed, const char *, const char *, int)                               \
    X(void *, clock_domain_create, void (*)(__itt_clock_info *, void *), void *)                   \
    X(unsigned long long, get_timestamp, void)                                                     \
    X(void, task_begin, IN, __itt_id, __itt_id, NAME)                                              \
    X(void, task_begin_fn, IN, __itt_id, __itt_id, void *)                                         \
    X(void, task_begin_ex, IN, TIMED, __itt_id, __itt_id, NAME)                                    \
    X(void, task_end, IN)                                                                          \
    X(void, task_end_ex, IN, TIMED)                                                                \
    X(void, task_begin_overlapped, IN, __itt_id, __itt_id, NAME)                                   \
    X(void, task_end_overlapped, IN, __itt_id)                                                     \
    X(void, frame_begin_v3, IN, __itt_id *)                                                        \
    X(void, frame_end_v3, IN, __itt_id *)                                                          \
    X(void, frame_submit_v3, IN, __itt_id *, unsigned long long, unsigned long long)               \
    X(void, marker, IN, __itt_id, NAME, int)                                                       \
    X(void, metadata_add, IN, __itt_id, NAME, int, size_t, void *)                                 \
    X(void, metadata_str_add, IN, __itt_id, NAME, const char *, size_t)                            \
    X(void, metadata_str_add_with_scope, IN, int, NAME, const char *, size_t)                      \
    X(void, counter_set_value, __itt_counter, void *)                                              \
    X(void, counter_inc_delta, __itt_counter, unsigned long long)                                  \
    X(void, counter_inc_v3, IN, NAME)                                                              \
    X(void, thread_set_name, const char *)                                                         \
    X(void, sync_acquired, void *)

#define DECLARE(result, name, ...) static result (*__itt_##name)(__VA_ARGS__);
#define LIST(result, name, ...) {"__itt_" #name, (void **)&__itt_##name, NULL, NULL, 1},
IMPORTS(DECLARE)

static __itt_domain *early_domain(const char *name)
{
    static __itt_domain domain = {.flags = 1};
    domain.name = name;
    return &domain;
}

static __itt_counter early_counter(const char *name, const char *domain)
{
    static struct bt_itt_counter counter;
    counter = (struct bt_itt_counter){name, NULL, domain, NULL, BT_ITT_U64};
    return &counter;
}

static int load_collector(void)
{
    static struct bt_itt_import imports[] = {IMPORTS(LIST){0}};
    static struct bt_itt_client client = {BT_ITT_SIGNATURE, .date = 20180723, .imports = imports};
    const char *path =
        getenv(sizeof(void *) == 8 ? "INTEL_LIBITTNOTIFY64" : "INTEL_LIBITTNOTIFY32");
    void *library = path ? dlopen(path, RTLD_LAZY) : NULL;
    void (*start)(void *, int) = library ? dlsym(library, "__itt_api_init") : NULL;
    if (start)
        start(&client, -1);
    return __itt_task_begin && !__itt_sync_acquired;
}
/* NOLINTEND(bugprone-reserved-identifier) */
