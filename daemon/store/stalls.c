#include "daemon/store/stalls.h"

#include "common/base/array.h"

#include <pthread.h>

struct bt_disk_work {
    const char *path;
    clockid_t cpu_clock;
    int64_t cpu_time;    /* at the last look; -1 before the first */
    int64_t still_since; /* the look that first found that time */
    bool has_advanced;   /* between any two looks */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static BT_ARRAY(struct bt_disk_work *) under_way;

struct bt_disk_work *bt_disk_work_begin(const char *path)
{
    struct bt_disk_work *work = bt_new(struct bt_disk_work);
    *work = (struct bt_disk_work){.path = path, .cpu_time = -1};
    pthread_getcpuclockid(pthread_self(), &work->cpu_clock);
    pthread_mutex_lock(&lock);
    bt_array_push(&under_way, work);
    pthread_mutex_unlock(&lock);
    return work;
}

void bt_disk_work_end(struct bt_disk_work **work)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < under_way.count; i++)
        if (under_way.items[i] == *work)
            bt_array_remove(&under_way, i, 1);
    pthread_mutex_unlock(&lock);
    free(*work);
}

static void look_at(struct bt_disk_work *work, int64_t now)
{
    int64_t cpu_time = bt_clock_read(work->cpu_clock);
    if (cpu_time == work->cpu_time)
        return;
    work->has_advanced = work->cpu_time >= 0;
    work->cpu_time = cpu_time;
    work->still_since = now;
}

/* A thread may only be waiting for a lock, so one other that advances speaks for the path. */
static bool is_stalled(const char *path, int64_t now)
{
    bool has_still_work = false;
    bt_array_for_each(work, &under_way) {
        if (strcmp((*work)->path, path) != 0)
            continue;
        if (now - (*work)->still_since >= BT_STALL_PATIENCE)
            has_still_work = true;
        else if ((*work)->has_advanced)
            return false;
    }
    return has_still_work;
}

char *bt_stalled_path(const char *path, int64_t now)
{
    char *found = NULL;
    pthread_mutex_lock(&lock);
    bt_array_for_each(work, &under_way)
        look_at(*work, now);
    bt_array_for_each(work, &under_way) {
        if (!found && (!path || strcmp((*work)->path, path) == 0) && is_stalled((*work)->path, now))
            found = bt_copy_text((*work)->path);
    }
    pthread_mutex_unlock(&lock);
    return found;
}
