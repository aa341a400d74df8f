#include "daemon/recorder/feeds/sensors.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "daemon/recorder/worker.h"

#include <glob.h>
#include <math.h>

/* As in a virtual machine. A driver may yet be loaded. */
#define INTERVAL_WITHOUT_SENSORS (60 * BT_SECOND)

/* Each is shown as the highest of its files. */
static const struct {
    const char *name;
    const char *unit;
    const char *files;
    double scale;
} kinds[BT_SENSOR_COUNT] = {
    {"CPU frequency", "MHz", "devices/system/cpu/cpu[0-9]*/cpufreq/scaling_cur_freq", 1e-3},
    {"Temperature", "°C", "class/thermal/thermal_zone[0-9]*/temp", 1e-3},
};

struct bt_sensors {
    const char *root;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t asked_at;
    struct bt_sensor_readings latest;
    bool is_closing;
};

static long read_highest(const char *root, const char *files)
{
    BT_AUTO_FREE char *pattern = bt_format("%s/sys/%s", root, files);
    glob_t found = {0};
    glob(pattern, GLOB_NOSORT, NULL, &found);
    long highest = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char text[32];
        bt_file_read_small(text, sizeof text, "%s", found.gl_pathv[i]);
        long value = strtol(text, NULL, 10);
        highest = BT_MAX(highest, value);
    }
    globfree(&found);
    return highest;
}

static void *run(void *argument)
{
    struct bt_sensors *sensors = argument;
    pthread_mutex_lock(&sensors->lock);
    while (!sensors->is_closing) {
        struct bt_sensor_readings readings = {.asked_at = sensors->asked_at};
        if (readings.asked_at == sensors->latest.asked_at) {
            pthread_cond_wait(&sensors->changed, &sensors->lock);
            continue;
        }
        pthread_mutex_unlock(&sensors->lock);
        for (size_t i = 0; i < BT_SENSOR_COUNT; i++) {
            readings.each[i].name = kinds[i].name;
            readings.each[i].unit = kinds[i].unit;
            readings.each[i].value =
                round((double)read_highest(sensors->root, kinds[i].files) * kinds[i].scale);
        }
        pthread_mutex_lock(&sensors->lock);
        sensors->latest = readings;
    }
    pthread_mutex_unlock(&sensors->lock);
    return NULL;
}

struct bt_sensors *bt_sensors_create(const char *root)
{
    struct bt_sensors *sensors = bt_new(struct bt_sensors);
    *sensors = (struct bt_sensors){root, .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .changed = PTHREAD_COND_INITIALIZER};
    return sensors;
}

void bt_sensors_destroy(struct bt_sensors *sensors)
{
    pthread_mutex_lock(&sensors->lock);
    sensors->is_closing = true;
    pthread_cond_signal(&sensors->changed);
    pthread_mutex_unlock(&sensors->lock);
    if (sensors->has_thread)
        pthread_join(sensors->thread, NULL);
    free(sensors);
}

struct bt_sensor_readings bt_sensors_poll(struct bt_sensors *sensors, int64_t now)
{
    pthread_mutex_lock(&sensors->lock);
    bool has_none = sensors->latest.asked_at != 0;
    for (size_t i = 0; i < BT_SENSOR_COUNT; i++)
        has_none &= sensors->latest.each[i].value <= 0;
    if (now - sensors->asked_at >= (has_none ? INTERVAL_WITHOUT_SENSORS : BT_SECOND)) {
        sensors->asked_at = now;
        pthread_cond_signal(&sensors->changed);
        if (!sensors->has_thread)
            sensors->has_thread =
                bt_worker_start(&sensors->thread, "sensors", run, sensors, &(struct bt_error){0});
    }
    struct bt_sensor_readings latest = sensors->latest;
    pthread_mutex_unlock(&sensors->lock);
    return latest;
}
