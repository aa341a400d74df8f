/* The layouts and numbers of Intel's Instrumentation and Tracing Technology, as far as a collector
 * needs them. Every client has its own copy of ITT's static part. Later
 * versions only add to the ends of these. */
#pragma once

#include <pthread.h>
#include <stdint.h>

/* A function that the client would call, if `*pointer` were set. */
struct bt_itt_import {
    const char *name; /* NULL ends the list */
    void **pointer;
    void *at_first;
    void *without_collector;
    int group;
};

#define BT_ITT_SIGNATURE "\xed\xab\xab\xec\x0d\xee\xda\x30"
/* The date of the last version whose imports have another layout. */
#define BT_ITT_TOO_OLD 20101001

struct bt_itt_client {
    char signature[8];
    unsigned long major, minor, date;
    long state[3];
    pthread_mutex_t lock;
    void *library, *error_handler, *paths;
    struct bt_itt_import *imports;
};

/* A client makes these three itself until it has loaded the collector, and goes on using those. */

struct bt_itt_domain {
    volatile int is_enabled; /* the client tests it, and the program may change it */
    const char *name;
    void *reserved[4];
};

struct bt_itt_string {
    const char *text;
    void *reserved[4];
};

struct bt_itt_counter {
    const char *name;
    void *wide_name;
    const char *domain;
    void *wide_domain;
    int type;
};

/* All zeros is none. */
struct bt_itt_id {
    unsigned long long parts[3];
};

enum bt_itt_type {
    BT_ITT_UNKNOWN,
    BT_ITT_U64,
    BT_ITT_S64,
    BT_ITT_U32,
    BT_ITT_S32,
    BT_ITT_U16,
    BT_ITT_S16,
    BT_ITT_FLOAT,
    BT_ITT_DOUBLE,
};

#define BT_ITT_SCOPE_TASK 4

struct bt_itt_clock_reading {
    unsigned long long frequency;
    unsigned long long ticks;
};

typedef void bt_itt_clock_reader(struct bt_itt_clock_reading *reading, void *context);
