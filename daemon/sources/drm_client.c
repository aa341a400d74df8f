#include "daemon/sources/drm_client.h"

#include "common/base/text.h"

#include <errno.h>

#define MOST_REGIONS 16

/* From the least telling to the most. `drm-memory-` is amdgpu's older name for `drm-resident-`. */
enum memory_key {
    ALLOCATED = 1,
    OLD_RESIDENT,
    RESIDENT,
};

struct memory_region {
    char name[BT_DRM_NAME_SIZE];
    enum memory_key key;
    uint64_t bytes;
};

struct fdinfo_parser {
    struct bt_drm_client *client;
    size_t region_count;
    struct memory_region regions[MOST_REGIONS];
};

struct fdinfo_unit {
    const char *name;
    uint64_t factor;
};

#define UNITS(...) ((const struct fdinfo_unit[]){__VA_ARGS__, {0}})
#define COUNT UNITS({"", 1})
#define BYTES UNITS({"", 1}, {"KiB", 1 << 10}, {"MiB", 1 << 20})
#define OF_ENGINE(field) .offset = offsetof(struct bt_drm_engine, field)

/* The name of an engine or a region follows each. The first that fits is taken. */
static const struct fdinfo_key {
    const char *prefix;
    const struct fdinfo_unit *units;
    size_t offset;
    enum memory_key memory;
} keys[] = {
    {"drm-engine-capacity-", COUNT, OF_ENGINE(capacity)},
    {"drm-engine-", UNITS({"ns", 1}), OF_ENGINE(busy_time)},
    {"drm-cycles-", COUNT, OF_ENGINE(busy_cycles)},
    {"drm-total-cycles-", COUNT, OF_ENGINE(total_cycles)},
    {"drm-maxfreq-", UNITS({"", 1}, {"Hz", 1}, {"KHz", 1000}, {"MHz", 1000000}),
     OF_ENGINE(highest_frequency)},
    {"drm-total-", BYTES, .memory = ALLOCATED},
    {"drm-memory-", BYTES, .memory = OLD_RESIDENT},
    {"drm-resident-", BYTES, .memory = RESIDENT},
};

static bool copy_name(char name[BT_DRM_NAME_SIZE], const char *text)
{
    size_t length = strlen(text);
    if (!length || length >= BT_DRM_NAME_SIZE)
        return false;
    memcpy(name, text, length + 1);
    return true;
}

static bool parse_amount(const char *text, const struct fdinfo_unit *unit, uint64_t *amount)
{
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || errno)
        return false;
    end += strspn(end, " \t");
    while (unit->name && strcmp(unit->name, end) != 0)
        unit++;
    return unit->name && !__builtin_mul_overflow(number, unit->factor, amount);
}

static void note_engine(struct bt_drm_client *client, const char *name, size_t offset,
                        uint64_t amount)
{
    size_t i = 0;
    while (i < client->engine_count && strcmp(client->engines[i].name, name) != 0)
        i++;
    if (i == BT_DRM_MOST_ENGINES || !copy_name(client->engines[i].name, name))
        return;
    client->engine_count = BT_MAX(client->engine_count, i + 1);
    struct bt_drm_engine *engine = &client->engines[i];
    memcpy((char *)engine + offset, &amount, sizeof amount);
    engine->has_time |= offset == offsetof(struct bt_drm_engine, busy_time);
    engine->capacity = BT_MAX(engine->capacity, 1);
}

static void note_region(struct fdinfo_parser *parser, const char *name, enum memory_key key,
                        uint64_t bytes)
{
    size_t i = 0;
    while (i < parser->region_count && strcmp(parser->regions[i].name, name) != 0)
        i++;
    if (i == MOST_REGIONS || key < parser->regions[i].key ||
        !copy_name(parser->regions[i].name, name))
        return;
    parser->region_count = BT_MAX(parser->region_count, i + 1);
    parser->regions[i].key = key;
    parser->regions[i].bytes = bytes;
}

static void parse_pair(struct fdinfo_parser *parser, const char *key, const char *value)
{
    uint64_t amount;
    if (strcmp(key, "drm-driver") == 0)
        copy_name(parser->client->driver, value);
    else if (strcmp(key, "drm-pdev") == 0)
        copy_name(parser->client->device, value);
    else if (strcmp(key, "drm-client-id") == 0 && parse_amount(value, COUNT, &amount))
        parser->client->id = amount;
    const struct fdinfo_key *row = keys;
    while (row < keys + BT_COUNT_OF(keys) && !bt_text_starts_with(key, row->prefix))
        row++;
    if (row == keys + BT_COUNT_OF(keys) || !parse_amount(value, row->units, &amount))
        return;
    if (row->memory)
        note_region(parser, key + strlen(row->prefix), row->memory, amount);
    else
        note_engine(parser->client, key + strlen(row->prefix), row->offset, amount);
}

bool bt_drm_client_parse(const char *text, struct bt_drm_client *client)
{
    *client = (struct bt_drm_client){0};
    struct fdinfo_parser parser = {.client = client};
    BT_AUTO_FREE char *copy = bt_copy_text(text);
    /* A last line without its end was cut, perhaps within a number. */
    for (char *line = copy, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = 0;
        char *value = line, *key = strsep(&value, ":");
        if (value)
            parse_pair(&parser, key, value + strspn(value, " \t"));
    }
    for (size_t i = 0; i < parser.region_count; i++) {
        const struct memory_region *region = &parser.regions[i];
        client->has_memory = true;
        client->memory += (double)region->bytes;
        if (bt_text_starts_with(region->name, "vram") || bt_text_starts_with(region->name, "local"))
            client->card_memory += (double)region->bytes;
    }
    return *client->driver;
}
