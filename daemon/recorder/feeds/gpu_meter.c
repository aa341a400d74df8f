#include "daemon/recorder/feeds/gpu_meter.h"

#include "common/base/text.h"

#include <dirent.h>
#include <math.h>
#include <unistd.h>

/* Looking at a descriptor takes a few microseconds, so the search gets under 0.5% of a CPU. */
#define PAUSE_PER_DESCRIPTOR BT_MILLISECOND
#define MOST_DESCRIPTORS 256

/* Returns how many it looked at. */
static int64_t find_descriptors(struct bt_gpu_meter *meter, pid_t pid)
{
    BT_AUTO_FREE char *folder = bt_format("%s/proc/%d/fd", bt_system->root, pid);
    DIR *listing = opendir(folder);
    if (!listing)
        return 0;
    int64_t count = 0;
    for (const struct dirent *entry; (entry = readdir(listing)); count++) {
        char target[sizeof "/dev/dri/"] = "";
        if (readlinkat(dirfd(listing), entry->d_name, target, sizeof target - 1) > 0 &&
            strcmp(target, "/dev/dri/") == 0 && meter->descriptors.count < MOST_DESCRIPTORS)
            bt_array_push(&meter->descriptors,
                          (struct bt_drm_descriptor){pid, (int)strtol(entry->d_name, NULL, 10)});
    }
    closedir(listing);
    return count;
}

static void search(struct bt_gpu_meter *meter, const bt_pids *pids, int64_t now)
{
    int64_t count = 0;
    meter->descriptors.count = 0;
    bt_array_for_each(pid, pids)
        count += find_descriptors(meter, *pid);
    meter->next_search = now + BT_MAX(count * PAUSE_PER_DESCRIPTOR, BT_SECOND);
}

static bool is_same_device(const struct bt_drm_client *a, const struct bt_drm_client *b)
{
    return strcmp(a->driver, b->driver) == 0 && strcmp(a->device, b->device) == 0;
}

/* Clients without an id are taken for one, so that nothing is counted twice. */
static const struct bt_drm_client *find_client(const bt_drm_clients *clients,
                                               const struct bt_drm_client *wanted)
{
    bt_array_for_each(client, clients) {
        if (client->id == wanted->id && is_same_device(client, wanted))
            return client;
    }
    return NULL;
}

static void read_clients(const struct bt_gpu_meter *meter, bt_drm_clients *clients)
{
    bt_array_for_each(descriptor, &meter->descriptors) {
        char text[8192];
        struct bt_drm_client client;
        if (BT_SYSTEM_READ(text, sizeof text, "/proc/%d/fdinfo/%d", descriptor->pid,
                           descriptor->fd) &&
            bt_drm_client_parse(text, &client) && !find_client(clients, &client))
            bt_array_push(clients, client);
    }
}

/* amdgpu lists an engine only once it has been used. */
static struct bt_drm_engine find_engine(const struct bt_drm_client *client, const char *name)
{
    for (size_t i = 0; i < client->engine_count; i++) {
        if (strcmp(client->engines[i].name, name) == 0)
            return client->engines[i];
    }
    return (struct bt_drm_engine){0};
}

/* A count that stepped back is held at its highest, until it catches up. */
static double increase(uint64_t *count, uint64_t before)
{
    *count = BT_MAX(*count, before);
    return (double)(*count - before);
}

/* Negative when the driver does not tell. */
static double share_since(struct bt_drm_engine *engine, struct bt_drm_engine before, double elapsed)
{
    double time = increase(&engine->busy_time, before.busy_time);
    double cycles = increase(&engine->busy_cycles, before.busy_cycles);
    double total = increase(&engine->total_cycles, before.total_cycles);
    double capacity = (double)engine->capacity;
    if (engine->has_time)
        return engine->busy_time ? time / elapsed / capacity : -1;
    if (!engine->total_cycles)
        total = (double)engine->highest_frequency * elapsed / BT_SECOND;
    else if (!before.total_cycles)
        return -1;
    return engine->busy_cycles && total > 0 ? cycles / total / capacity : -1;
}

struct device_load {
    const struct bt_drm_client *client; /* any of the device */
    struct bt_gpu_engine_load engine;
};

typedef BT_ARRAY(struct device_load) device_loads;

static void add_load(device_loads *loads, const struct bt_drm_client *client, const char *name,
                     double share)
{
    bt_array_for_each(load, loads) {
        if (is_same_device(load->client, client) && strcmp(load->engine.name, name) == 0) {
            load->engine.share += share;
            return;
        }
    }
    bt_array_push(loads, (struct device_load){client, {.share = share}});
    memcpy(bt_array_last(loads).engine.name, name, BT_DRM_NAME_SIZE);
}

static void keep_highest(struct bt_gpu_usage *usage, struct bt_gpu_engine_load load)
{
    size_t i = 0;
    while (i < usage->engine_count && strcmp(usage->engines[i].name, load.name) != 0)
        i++;
    if (i == BT_DRM_MOST_ENGINES)
        return;
    /* Some drivers add a job's time only as it ends, which may be several readings after it began.
     */
    load.share = fmin(fmax(load.share, usage->engines[i].share), 1);
    usage->engines[i] = load;
    usage->engine_count = BT_MAX(usage->engine_count, i + 1);
}

struct bt_gpu_usage bt_gpu_meter_read(struct bt_gpu_meter *meter, const bt_pids *pids, int64_t now)
{
    if (now >= meter->next_search)
        search(meter, pids, now);
    bt_drm_clients clients = {0};
    read_clients(meter, &clients);
    struct bt_gpu_usage usage = {{meter->read_at ? meter->read_at : now, now},
                                 .clients = clients.count};
    double elapsed = (double)(now - usage.span.from);
    device_loads loads = {0};
    bt_array_for_each(client, &clients) {
        usage.has_memory |= client->has_memory;
        usage.memory += client->memory;
        usage.card_memory += client->card_memory;
        /* What a new client has counted may be from any time. */
        const struct bt_drm_client *before = find_client(&meter->clients, client);
        for (size_t i = 0; before && elapsed > 0 && i < client->engine_count; i++) {
            struct bt_drm_engine *engine = &client->engines[i];
            double share = share_since(engine, find_engine(before, engine->name), elapsed);
            if (share >= 0)
                add_load(&loads, client, engine->name, share);
        }
    }
    bt_array_for_each(load, &loads)
        keep_highest(&usage, load->engine);
    bt_array_deinit(&loads);
    bt_array_deinit(&meter->clients);
    meter->clients = clients;
    meter->read_at = now;
    return usage;
}

void bt_gpu_meter_deinit(struct bt_gpu_meter *meter)
{
    bt_array_deinit(&meter->descriptors);
    bt_array_deinit(&meter->clients);
}
