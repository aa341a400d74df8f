#include "common/launch/agent_environment.h"

#include "common/base/map.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/launch/agent_variables.h"
#include "common/launch/environment.h"
#include "common/link/local.h"

#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>

#define AGENT_FILE "libbacktrail-agent.so"

BT_PRINTF(3, 4) static void set(bt_texts *environment, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    BT_AUTO_FREE char *value = bt_format_list(format, arguments);
    va_end(arguments);
    bt_environment_set(environment, name, value);
}

/* Puts `item` at the head of a list with colons, unless a recording around this one already has. */
static void prepend(bt_texts *environment, const char *name, const char *item, const char *if_unset)
{
    const char *list = bt_environment_get(environment, name);
    if (!list || !*list)
        list = if_unset;
    size_t length = strlen(item);
    if (strncmp(list, item, length) != 0 || (list[length] && list[length] != ':'))
        set(environment, name, "%s%s%s", item, *list ? ":" : "", list);
}

/* Returns the path by which the program will know the agent. */
static char *preload(bt_texts *environment, const char *folder)
{
    /* glibc's dynamic linker complains of a preloaded library of the other width, and with a folder
     * for each of its platforms it can be left to choose. musl's would fail to link the agent, but
     * does not know the word, finds no file, and goes on in silence. */
    const char *platform = (const char *)getauxval(AT_PLATFORM);
    BT_AUTO_FREE char *own = platform ? bt_format("%s/%s", folder, platform) : NULL;
    bool has_platforms = own && access(own, F_OK) == 0;
    BT_AUTO_FREE char *place = bt_format("%s%s", folder, has_platforms ? "/$PLATFORM" : "");
    char *agent = bt_format("%s/" AGENT_FILE, place);
    /* LD_PRELOAD is split at spaces, and has no way to quote them; the search path is not. */
    bool has_space = strchr(agent, ' ');
    if (has_space)
        prepend(environment, "LD_LIBRARY_PATH", place, "");
    prepend(environment, "LD_PRELOAD", has_space ? AGENT_FILE : agent, "");
    /* AddressSanitizer refuses to start behind a preloaded library, lest it replace malloc. */
    prepend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0", "");
    return agent;
}

/* A client of ITT loads one collector, by the variable for its width. */
static void become_itt_collector(bt_texts *environment, const char *agent, bt_texts *notes)
{
    static const char *const variables[] = {"INTEL_LIBITTNOTIFY64", "INTEL_LIBITTNOTIFY32"};
    for (size_t i = 0; i < BT_COUNT_OF(variables); i++) {
        const char *other = bt_environment_get(environment, variables[i]);
        if (notes && other && *other && strcmp(bt_path_name(other), AGENT_FILE) != 0)
            bt_array_push(notes, bt_format("--itt takes the place of %s in %s, which gets nothing",
                                           bt_path_name(other), variables[i]));
        bt_environment_set(environment, variables[i], agent);
    }
}

/* An implicit layer, found through the data folders, works with every version of the loader, and a
 * loader that cannot use it carries on without. */
static void add_vulkan_layer(bt_texts *environment, const char *folder)
{
    prepend(environment, "XDG_DATA_DIRS", folder, "/usr/local/share:/usr/share");
    set(environment, BT_VARIABLE_VULKAN, "1");
}

/* It lacks CONFIG_POSIX_CPU_TIMERS_TASK_WORK. A 64-bit kernel is armv8l to a 32-bit personality. */
static bool is_32_bit_arm_kernel(void)
{
    struct utsname kernel;
    return uname(&kernel) == 0 && bt_text_starts_with(kernel.machine, "armv") &&
           kernel.machine[strlen("armv")] < '8';
}

char *bt_agent_socket_path(void)
{
    char *path = bt_local_path(BT_AGENT_SOCKET_FILE, false, &(struct bt_error){0});
    if (path &&
        strlen(path) + sizeof BT_AGENT_TIMER_SUFFIX < sizeof((struct sockaddr_un){0}.sun_path))
        return path;
    free(path);
    return NULL;
}

void bt_agent_environment_apply(bt_texts *environment, pid_t monitor,
                                const struct bt_recording_options *options, bt_texts *notes)
{
    static const char *const ours[] = {BT_VARIABLE_SOCKET, BT_VARIABLE_SOCKET_PATH,
                                       BT_VARIABLE_FAMILY, BT_VARIABLE_RATE,
                                       BT_VARIABLE_VULKAN, BT_VARIABLE_SERVICE};
    for (size_t i = 0; i < BT_COUNT_OF(ours); i++)
        bt_environment_set(environment, ours[i], NULL);
    bt_environment_set(environment, BT_VARIABLE_GPU, options->gpu ? "1" : NULL);
    bool has_timing = options->timed_functions.count || options->frame_functions.count;
    bt_environment_set(environment, BT_VARIABLE_TIMING, has_timing ? "1" : NULL);
    if (options->no_agent)
        return;

    BT_AUTO_FREE char *agent = bt_path_installed(BT_PRIVATE_LIBRARY_FOLDER "/" AGENT_FILE);
    if (!agent || strpbrk(agent, ":;")) {
        if (notes)
            bt_array_push(notes, bt_format("no frames, zones or timer samples: " AGENT_FILE " %s",
                                           agent ? "cannot be preloaded from a path with : or ;"
                                                 : "is not installed beside this program"));
        return;
    }
    BT_AUTO_FREE char *folder = bt_path_folder(agent);
    BT_AUTO_FREE char *preloaded = preload(environment, folder);
    if (options->itt)
        become_itt_collector(environment, preloaded, notes);
    add_vulkan_layer(environment, folder);
    set(environment, BT_VARIABLE_SOCKET, BT_AGENT_SOCKET_FORMAT, (int)monitor);
    BT_AUTO_FREE char *socket_path = bt_agent_socket_path();
    bt_environment_set(environment, BT_VARIABLE_SOCKET_PATH, socket_path);
    set(environment, BT_VARIABLE_FAMILY, "%" PRIx64,
        bt_hash_combine((uint64_t)bt_now(), (uint64_t)getpid()));
    /* One that is set already tells of filters that this program will inherit too. */
    if (!bt_environment_get(environment, BT_VARIABLE_FORBIDDEN))
        set(environment, BT_VARIABLE_FORBIDDEN, "%016d", 0);
    if (options->sampler != BT_SAMPLER_PERF)
        set(environment, BT_VARIABLE_RATE, "%" PRId64, options->rate);
    if (is_32_bit_arm_kernel())
        set(environment, BT_VARIABLE_USER_TIME, "1");
}
