/* The machine's clock speed and temperature, read on a thread of their own.
 *
 * A reading can take milliseconds on a slow bus, and before Linux 5.19 `scaling_cur_freq` may sleep
 * for 10 ms on each CPU. The kernel's rings would overflow meanwhile.
 */
#pragma once

#include <stdint.h>

#define BT_SENSOR_COUNT 2

struct bt_sensor_readings {
    int64_t asked_at; /* 0 before the first */
    struct {
        const char *name;
        const char *unit;
        double value; /* 0 where the machine has no such sensor */
    } each[BT_SENSOR_COUNT];
};

struct bt_sensors;

/* `root` goes before /sys, and must be static. */
struct bt_sensors *bt_sensors_create(const char *root);
void bt_sensors_destroy(struct bt_sensors *sensors);

/* Gives the latest readings without waiting, and asks for new ones when those are a second old. */
struct bt_sensor_readings bt_sensors_poll(struct bt_sensors *sensors, int64_t now);
