/* Domains, strings, counters and clocks. All clients of a process share them. */
#include "daemon/agent/itt/collector.h"
#include "daemon/agent/system/memory.h"

#include <string.h>

#define MOST_BYTES (16U << 20)
#define LEAST_BYTES (256U << 10)
#define BUCKETS 8192
#define LONGEST_COUNTER_NAME 255
#define PAST_THE_LIMIT "[too many names]"

enum handle_kind {
    DOMAIN,
    STRING,
    COUNTER, /* plus its type */
};

struct handle {
    union {
        struct bt_itt_domain domain;
        struct bt_itt_string string;
        struct bt_itt_counter counter;
    };
    struct handle *next;
    _Alignas(8) _Atomic uint64_t bits;
    unsigned kind;
    char text[];
};

struct bt_itt_clock {
    struct bt_itt_clock_reading reading;
    bt_itt_clock_reader *read;
    void *context;
    void *reserved[3];
    int64_t read_at;
    struct bt_itt_clock *next;
};

struct handle_store {
    size_t size;
    _Atomic size_t used;
    struct bt_itt_clock *_Atomic clocks;
    struct handle *_Atomic buckets[BUCKETS];
};

static struct handle_store *_Atomic store;

bool bt_itt_handles_start(void)
{
    for (size_t size = MOST_BYTES; !store && size >= LEAST_BYTES; size /= 4) {
        struct handle_store *made = bt_map_memory(size, -1, BT_CHILD_KEEPS), *none = NULL;
        if (!made)
            continue;
        made->size = size;
        made->used = (sizeof *made + 15) / 16 * 16;
        if (!atomic_compare_exchange_strong(&store, &none, made))
            bt_unmap_memory(made, size);
    }
    return store;
}

/* Zeros, or NULL. */
static void *allocate(size_t size)
{
    size = (size + 15) / 16 * 16;
    if (store->used + size > store->size)
        return NULL;
    size_t at = atomic_fetch_add(&store->used, size);
    return at + size <= store->size ? (char *)store + at : NULL;
}

static struct handle *make(unsigned kind, const char *text, size_t length)
{
    struct handle *handle = allocate(sizeof *handle + length + 1);
    if (!handle)
        return NULL;
    memcpy(handle->text, text, length);
    handle->kind = kind;
    if (kind == DOMAIN)
        handle->domain = (struct bt_itt_domain){true, .name = handle->text};
    else if (kind == STRING)
        handle->string.text = handle->text;
    else
        handle->counter = (struct bt_itt_counter){handle->text, .type = (int)(kind - COUNTER)};
    return handle;
}

/* The one handle of that kind and text; NULL when there is no room for it. */
static struct handle *find(unsigned kind, const char *text)
{
    uint32_t hash = 2166136261u; /* FNV-1a */
    size_t length = 0;
    for (; text[length]; length++)
        hash = (hash ^ (uint8_t)text[length]) * 16777619u;
    struct handle *_Atomic *bucket = &store->buckets[hash % BUCKETS];
    struct handle *first = *bucket, *made = NULL;
    do {
        for (struct handle *handle = first; handle; handle = handle->next) {
            if (handle->kind == kind && strcmp(handle->text, text) == 0)
                return handle;
        }
        if (!made && !(made = make(kind, text, length)))
            return NULL;
        made->next = first;
    } while (!atomic_compare_exchange_weak(bucket, &first, made));
    return made;
}

static struct bt_itt_domain *create_domain(const char *name)
{
    static struct bt_itt_domain last_resort = {true, .name = PAST_THE_LIMIT};
    struct handle *handle = name ? find(DOMAIN, name) : NULL;
    return handle ? &handle->domain : name ? &last_resort : NULL;
}

static struct bt_itt_string *create_string(const char *text)
{
    static struct bt_itt_string last_resort = {.text = PAST_THE_LIMIT};
    struct handle *handle = text ? find(STRING, text) : NULL;
    return handle ? &handle->string : text ? &last_resort : NULL;
}

/* ---- Counters ---- */

static char *append(char *end, const char *limit, const char *text)
{
    while (*text && end < limit)
        *end++ = *text++;
    *end = 0;
    return end;
}

static struct bt_itt_counter *create_typed_counter(const char *name, const char *domain, int type)
{
    if (!name || type < BT_ITT_UNKNOWN || type > BT_ITT_DOUBLE)
        return NULL;
    char title[LONGEST_COUNTER_NAME + 1] = "", *end = title, *limit = title + LONGEST_COUNTER_NAME;
    if (domain && *domain)
        end = append(append(end, limit, domain), limit, ": ");
    append(end, limit, name);
    struct handle *handle = find(COUNTER + (unsigned)(type ? type : BT_ITT_U64), title);
    return handle ? &handle->counter : NULL;
}

static struct bt_itt_counter *create_counter(const char *name, const char *domain)
{
    return create_typed_counter(name, domain, BT_ITT_U64);
}

static struct bt_itt_counter *create_counter_in(const struct bt_itt_domain *domain,
                                                const char *name, int type)
{
    return create_typed_counter(name, domain ? domain->name : NULL, type);
}

struct bt_itt_total bt_itt_total_of(const struct bt_itt_counter *counter)
{
    if (counter && (uintptr_t)counter - (uintptr_t)store >= store->size)
        counter = create_typed_counter(counter->name, counter->domain, counter->type);
    struct handle *handle = (struct handle *)counter;
    return handle ? (struct bt_itt_total){handle->text, &handle->bits} : (struct bt_itt_total){0};
}

/* ---- Clocks ---- */

static void read_clock(struct bt_itt_clock *clock)
{
    clock->read(&clock->reading, clock->context);
    clock->read_at = bt_now();
}

static struct bt_itt_clock *create_clock(bt_itt_clock_reader *read, void *context)
{
    struct bt_itt_clock *clock = read ? allocate(sizeof *clock) : NULL;
    if (!clock)
        return NULL;
    *clock = (struct bt_itt_clock){.read = read, .context = context, .next = store->clocks};
    read_clock(clock);
    while (!atomic_compare_exchange_weak(&store->clocks, &clock->next, clock))
        continue;
    return clock;
}

static void reset_clocks(void)
{
    for (struct bt_itt_clock *clock = store->clocks; clock; clock = clock->next)
        read_clock(clock);
}

int64_t bt_itt_time_of(const struct bt_itt_clock *clock, unsigned long long ticks)
{
    if (!clock->reading.frequency)
        return bt_now();
    double passed = (double)(int64_t)(ticks - clock->reading.ticks) * (double)BT_SECOND /
                    (double)clock->reading.frequency;
    return passed > -1e18 && passed < 1e18 ? clock->read_at + (int64_t)passed : bt_now();
}

static unsigned long long get_timestamp(void)
{
    return (unsigned long long)bt_now();
}

const struct bt_itt_function bt_itt_handle_functions[] = {
    {"domain_create", create_domain},
    {"string_handle_create", create_string},
    {"counter_create", create_counter},
    {"counter_create_typed", create_typed_counter},
    {"counter_create_v3", create_counter_in},
    {"clock_domain_create", create_clock},
    {"clock_domain_reset", reset_clocks},
    {"get_timestamp", get_timestamp},
    {0},
};
