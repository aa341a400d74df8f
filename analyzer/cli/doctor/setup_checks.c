/* The installation, the captures folder, and settings that distort timings. */
#include "analyzer/cli/doctor/check.h"
#include "common/base/file.h"
#include "common/base/paths.h"
#include "common/base/units.h"

#include <sys/statvfs.h>

#define LITTLE_ROOM (32U << 20)
#define CPUFREQ "/sys/devices/system/cpu/cpu0/cpufreq/"

static void check_installed(struct bt_check_result *result, const char *relative_path,
                            const char *loss)
{
    BT_AUTO_FREE char *path = bt_path_installed(relative_path);
    if (path)
        bt_check_conclude(result, true, "%s", path);
    else
        bt_check_conclude(result, false, "%s is not installed with this program, so %s",
                          bt_path_name(relative_path), loss);
}

static void check_monitor(struct bt_check_result *result)
{
    check_installed(result, "backtrail-monitor", "nothing can be recorded here");
}

static void check_agent(struct bt_check_result *result)
{
    check_installed(result, BT_PRIVATE_LIBRARY_FOLDER "/libbacktrail-agent.so",
                    "there are no frames, zones or timer samples");
}

static void check_captures(struct bt_check_result *result)
{
    struct bt_error error;
    BT_AUTO_FREE char *folder = bt_path_captures(&error);
    BT_CLEANUP(bt_new_file_deinit) struct bt_new_file file = {.fd = -1};
    struct statvfs disk;
    if (!folder || !bt_new_file_init(&file, folder, 0600, &error)) {
        bt_check_conclude(result, false, "%s", error.message);
    } else if (fstatvfs(file.fd, &disk) != 0) {
        bt_check_conclude(result, true, "%s", folder);
    } else {
        uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize;
        bt_check_conclude(result, room >= LITTLE_ROOM, "%s, with %s%s free", folder,
                          room >= LITTLE_ROOM ? "" : "only ", bt_show_size(room).text);
    }
}

/* Drivers that leave the choice to the processor call their ordinary mode `powersave`, and have a
 * preference that says what is meant. */
static void check_governor(struct bt_check_result *result)
{
    char governor[64], preference[64];
    result->applies = bt_file_read_small(governor, sizeof governor, CPUFREQ "scaling_governor");
    bool has_preference =
        bt_file_read_small(preference, sizeof preference, CPUFREQ "energy_performance_preference");
    governor[strcspn(governor, "\n")] = 0;
    if (strcmp(governor, "powersave") != 0 || (has_preference && !strstr(preference, "power"))) {
        bt_check_conclude(result, true, "the CPU's governor is %s", governor);
        return;
    }
    bt_check_conclude(result, false,
                      "the CPU is set to save power, so programs run slower than they can");
    result->unlock =
        "echo performance | sudo tee /sys/devices/system/cpu/cpufreq/*/scaling_governor";
    result->exposes = "The machine then uses more power, until the next boot.";
}

const struct bt_check bt_setup_checks[] = {
    {"monitor", "Monitor", check_monitor},
    {"agent", "Frames and zones", check_agent},
    {"captures", "Room for captures", check_captures},
    {"full_speed", "Full speed", check_governor},
    {NULL, NULL, NULL},
};
