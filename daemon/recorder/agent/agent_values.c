#include "daemon/recorder/agent/agent_values.h"

#include "common/base/units.h"
#include "daemon/recorder/agent/agent_session.h"

#include <inttypes.h>

/* What a value takes besides its texts, about. */
#define VALUE_OVERHEAD 96
/* What the ring takes a zone to add to its chunk. */
#define BYTES_OF_A_ZONE 256

struct bt_values {
    BT_ARRAY(struct bt_zone_value) list;
    size_t bytes;
};

static bool is_integer(enum bt_wire_value_type type, uint64_t word, int64_t *integer)
{
    double real;
    memcpy(&real, &word, sizeof real);
    *integer = (int64_t)word;
    if (type != BT_VALUE_REAL)
        return type == BT_VALUE_SIGNED || word <= INT64_MAX;
    if (!(fabs(real) < 0x1p63) || real != trunc(real))
        return false;
    *integer = (int64_t)real;
    return true;
}

static void spell_number(bt_buffer *text, enum bt_wire_value_type type, uint64_t word)
{
    int64_t integer;
    double real;
    memcpy(&real, &word, sizeof real);
    if (is_integer(type, word, &integer))
        bt_buffer_add_format(text, "%" PRId64, integer);
    else if (type == BT_VALUE_UNSIGNED)
        bt_buffer_add_format(text, "%" PRIu64, word);
    else if (isfinite(real))
        bt_buffer_add_text(text, bt_show_exact(real).text);
    else
        bt_buffer_add_text(text, isnan(real) ? "nan" : real < 0 ? "-inf" : "inf");
}

struct bt_zone_value bt_value_of(const char *key, const struct bt_agent_record *record)
{
    struct bt_zone_value value = {bt_copy_text(key), .type = BT_ARGUMENT_TEXT};
    enum bt_wire_value_type type = record->task.heading.value_type;
    if (type == BT_VALUE_TEXT) {
        value.text = bt_format("%.*s", (int)record->task.size, (const char *)record->task.value);
        return value;
    }
    const uint64_t *words = record->task.value;
    size_t count = record->task.size / sizeof *words;
    int64_t integer;
    if (count == 1 && is_integer(type, words[0], &integer))
        return (struct bt_zone_value){value.key, BT_ARGUMENT_INTEGER, integer, NULL};
    bt_buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        bt_buffer_add_text(&text, i ? ", " : "");
        spell_number(&text, type, words[i]);
    }
    value.type = count == 1 ? BT_ARGUMENT_REAL : BT_ARGUMENT_TEXT;
    value.text = bt_buffer_take_text(&text);
    return value;
}

void bt_value_deinit(struct bt_zone_value *value)
{
    free(value->key);
    free(value->text);
    *value = (struct bt_zone_value){0};
}

uint32_t bt_value_add_to(const struct bt_zone_value *value, struct bt_capture *capture,
                         uint32_t previous)
{
    struct bt_argument argument = {value->integer, previous, bt_add_string(capture, value->key),
                                   .type = value->type};
    argument.text = bt_add_string(capture, value->text);
    return bt_add_argument(capture, argument);
}

static size_t size_of(const struct bt_zone_value *value)
{
    return VALUE_OVERHEAD + strlen(value->key) + (value->text ? strlen(value->text) : 0);
}

void bt_zones_warn_of_limit(struct bt_agent_session *session, const char *subject,
                            const char *sentence)
{
    struct bt_chunk *chunk = bt_ring_chunk(&session->recording->ring, BT_QUEUE_ZONES);
    bt_info_warn_of(&chunk->capture->info, BT_CODE_DROPPED, subject, "%s", sentence);
}

void bt_values_set(struct bt_agent_session *session, struct bt_values **values,
                   struct bt_zone_value value)
{
    struct bt_values *all = *values ? *values : (*values = bt_new(struct bt_values));
    session->value_bytes -= all->bytes;
    size_t index = 0;
    while (index < all->list.count && strcmp(all->list.items[index].key, value.key) != 0)
        index++;
    if (index < all->list.count) {
        all->bytes -= size_of(&all->list.items[index]);
        bt_value_deinit(&all->list.items[index]);
        bt_array_remove(&all->list, index, 1);
    }
    if (all->list.count < BT_MOST_VALUES &&
        session->value_bytes + all->bytes + size_of(&value) <= BT_MOST_VALUE_BYTES) {
        all->bytes += size_of(&value);
        bt_array_push(&all->list, value);
        struct bt_zone_value *place = &all->list.items[index];
        memmove(place + 1, place, (all->list.count - 1 - index) * sizeof value);
        *place = value;
    } else {
        bt_value_deinit(&value);
        bt_zones_warn_of_limit(session, "open values",
                               "Some values are missing: a zone keeps 16, and all zones that are "
                               "open at one time 16 MiB.");
    }
    session->value_bytes += all->bytes;
}

uint32_t bt_values_add_to(struct bt_agent_session *session, const struct bt_values *values,
                          struct bt_chunk *chunk)
{
    if (!values)
        return 0;
    uint32_t last = 0;
    bt_array_for_each(value, &values->list)
        last = bt_value_add_to(value, chunk->capture, last);
    uint64_t *measured_until = &session->recording->ring.queues[BT_QUEUE_ZONES].measured_until;
    *measured_until -= BT_MIN(*measured_until, values->bytes / BYTES_OF_A_ZONE);
    return last;
}

void bt_values_destroy(struct bt_agent_session *session, struct bt_values **values)
{
    if (!*values)
        return;
    session->value_bytes -= (*values)->bytes;
    bt_array_for_each(value, &(*values)->list)
        bt_value_deinit(value);
    bt_array_deinit(&(*values)->list);
    free(*values);
    *values = NULL;
}
