/* Metadata, counters, markers and the names of threads. */
#include "daemon/agent/itt/collector.h"
#include "daemon/agent/zones.h"

#define MOST_NUMBERS 32 /* of an array */

union number {
    uint64_t bits;
    int64_t integer;
    double real;
};

static enum bt_wire_value_type wire_type(int type)
{
    return type >= BT_ITT_FLOAT ? BT_VALUE_REAL
           : type <= BT_ITT_U64 ? BT_VALUE_UNSIGNED
                                : BT_VALUE_SIGNED;
}

static union number read_number(int type, const void *numbers, size_t index)
{
    switch (type) {
    case BT_ITT_U32:
        return (union number){.integer = ((const uint32_t *)numbers)[index]};
    case BT_ITT_S32:
        return (union number){.integer = ((const int32_t *)numbers)[index]};
    case BT_ITT_U16:
        return (union number){.integer = ((const uint16_t *)numbers)[index]};
    case BT_ITT_S16:
        return (union number){.integer = ((const int16_t *)numbers)[index]};
    case BT_ITT_FLOAT:
        return (union number){.real = ((const float *)numbers)[index]};
    default:
        return ((const union number *)numbers)[index];
    }
}

/* ---- Metadata. That of a thread or the process becomes a mark. ---- */

static void give(const struct bt_itt_domain *domain, struct bt_itt_id id, int scope,
                 const struct bt_itt_string *key, struct bt_given_value value)
{
    if (scope == BT_ITT_SCOPE_TASK)
        bt_itt_give_value(domain, id, bt_itt_text(key), value);
    else
        bt_task_tell(BT_TASK_MARK_VALUE, 0, bt_itt_text(key), value);
}

static void give_numbers(const struct bt_itt_domain *domain, struct bt_itt_id id, int scope,
                         const struct bt_itt_string *key, int type, size_t count, const void *data)
{
    if (!data || !count || type <= BT_ITT_UNKNOWN || type > BT_ITT_DOUBLE)
        return;
    union number numbers[MOST_NUMBERS];
    count = count < MOST_NUMBERS ? count : MOST_NUMBERS;
    for (size_t i = 0; i < count; i++)
        numbers[i] = read_number(type, data, i);
    give(domain, id, scope, key,
         (struct bt_given_value){wire_type(type), numbers, count * sizeof *numbers});
}

static void add_numbers(const struct bt_itt_domain *domain, struct bt_itt_id id,
                        const struct bt_itt_string *key, int type, size_t count, const void *data)
{
    give_numbers(domain, id, BT_ITT_SCOPE_TASK, key, type, count, data);
}

static void add_scoped_numbers(const struct bt_itt_domain *domain, int scope,
                               const struct bt_itt_string *key, int type, size_t count,
                               const void *data)
{
    give_numbers(domain, (struct bt_itt_id){0}, scope, key, type, count, data);
}

/* A length of 0 stands for a text that is terminated. */
static struct bt_given_value text_value(const char *text, size_t length)
{
    return (struct bt_given_value){BT_VALUE_TEXT, text, length ? length : SIZE_MAX};
}

static void add_text(const struct bt_itt_domain *domain, struct bt_itt_id id,
                     const struct bt_itt_string *key, const char *text, size_t length)
{
    give(domain, id, BT_ITT_SCOPE_TASK, key, text_value(text, length));
}

static void add_scoped_text(const struct bt_itt_domain *domain, int scope,
                            const struct bt_itt_string *key, const char *text, size_t length)
{
    give(domain, (struct bt_itt_id){0}, scope, key, text_value(text, length));
}

/* ---- Counters ---- */

static void report(const char *name, int type, union number number)
{
    double value = wire_type(type) == BT_VALUE_REAL     ? number.real
                   : wire_type(type) == BT_VALUE_SIGNED ? (double)number.integer
                                                        : (double)number.bits;
    backtrail_agent_1.counter(&bt_no_site, name, false, value);
}

static void set_counter(const struct bt_itt_counter *counter, const void *value)
{
    struct bt_itt_total total = bt_itt_total_of(counter);
    if (!total.name || !value)
        return;
    union number number = read_number(counter->type, value, 0);
    *total.bits = number.bits;
    report(total.name, counter->type, number);
}

static void set_counter_ex(const struct bt_itt_counter *counter, const struct bt_itt_clock *clock,
                           unsigned long long ticks, const void *value)
{
    (void)clock, (void)ticks;
    set_counter(counter, value);
}

/* Only integers have these. One that goes below 0 is shown so, and not as 1.8e19. */
static void add(const struct bt_itt_counter *counter, unsigned long long amount)
{
    struct bt_itt_total total = bt_itt_total_of(counter);
    if (total.name && wire_type(counter->type) != BT_VALUE_REAL)
        report(total.name, BT_ITT_S64,
               (union number){atomic_fetch_add(total.bits, amount) + amount});
}

static void subtract(const struct bt_itt_counter *counter, unsigned long long amount)
{
    add(counter, -amount);
}

static void increment(const struct bt_itt_counter *counter)
{
    add(counter, 1);
}

static void decrement(const struct bt_itt_counter *counter)
{
    subtract(counter, 1);
}

static void add_named(const struct bt_itt_domain *domain, const struct bt_itt_string *name,
                      unsigned long long amount)
{
    add(&(struct bt_itt_counter){bt_itt_text(name), .domain = domain ? domain->name : NULL},
        amount);
}

static void subtract_named(const struct bt_itt_domain *domain, const struct bt_itt_string *name,
                           unsigned long long amount)
{
    add_named(domain, name, -amount);
}

static void increment_named(const struct bt_itt_domain *domain, const struct bt_itt_string *name)
{
    add_named(domain, name, 1);
}

static void decrement_named(const struct bt_itt_domain *domain, const struct bt_itt_string *name)
{
    subtract_named(domain, name, 1);
}

/* ---- Markers and threads ---- */

static void mark(const struct bt_itt_domain *domain, struct bt_itt_id id,
                 const struct bt_itt_string *name, int scope)
{
    (void)domain, (void)id, (void)scope;
    backtrail_agent_1.mark(bt_itt_text(name));
}

static void mark_ex(const struct bt_itt_domain *domain, const struct bt_itt_clock *clock,
                    unsigned long long ticks, struct bt_itt_id id, const struct bt_itt_string *name,
                    int scope)
{
    (void)clock, (void)ticks;
    mark(domain, id, name, scope);
}

static void name_thread(const char *name)
{
    bt_task_tell(BT_TASK_THREAD_NAME, 0, NULL, BT_GIVEN_TEXT(name));
}

const struct bt_itt_function bt_itt_value_functions[] = {
    {"metadata_add", add_numbers},
    {"metadata_add_with_scope", add_scoped_numbers},
    {"metadata_str_add", add_text},
    {"metadata_str_add_with_scope", add_scoped_text},
    {"counter_set_value", set_counter},
    {"counter_set_value_v3", set_counter},
    {"counter_set_value_ex", set_counter_ex},
    {"counter_inc", increment},
    {"counter_dec", decrement},
    {"counter_inc_delta", add},
    {"counter_dec_delta", subtract},
    {"counter_inc_v3", increment_named},
    {"counter_dec_v3", decrement_named},
    {"counter_inc_delta_v3", add_named},
    {"counter_dec_delta_v3", subtract_named},
    {"marker", mark},
    {"marker_ex", mark_ex},
    {"thread_set_name", name_thread},
    {0},
};
