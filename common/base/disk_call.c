#include "common/base/disk_call.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/join.h"

#include <stdatomic.h>
#include <unistd.h>

/* The kernel's rings hold about this much at the default rate. */
#define LONGEST_WAIT (100 * BT_MILLISECOND)
#define MOST_PATIENCE (2 * LONGEST_WAIT)
#define PATIENCE_REGAINED_PER 5
#define LOOK_INTERVAL (2 * BT_MILLISECOND)
#define MOST_ABANDONED 256

struct disk_call {
    void (*work)(void *);
    void (*abandon)(void *);
    void *argument;
    _Atomic pid_t tid;
    atomic_bool is_settled; /* the work has ended or was given up; whoever comes second cleans up */
};

static _Thread_local struct {
    bool is_limited;
    int64_t patience;
    int64_t counted_at;
} own;

static atomic_uint abandoned;

void bt_limit_disk_calls(void)
{
    own.is_limited = true;
    own.patience = MOST_PATIENCE;
    own.counted_at = bt_now();
}

static void *run(void *argument)
{
    struct disk_call *call = argument;
    call->tid = gettid();
    call->work(call->argument);
    if (atomic_exchange(&call->is_settled, true)) {
        call->abandon(call->argument);
        free(call);
        abandoned--;
    }
    return NULL;
}

static bool is_asleep(pid_t tid)
{
    char text[64];
    const char *name_end = bt_file_read_small(text, sizeof text, "/proc/self/task/%d/stat", tid)
                               ? strrchr(text, ')')
                               : NULL;
    return name_end && (name_end[2] == 'D' || name_end[2] == 'S');
}

static bool join_with_patience(pthread_t thread, const struct disk_call *call)
{
    int64_t now = bt_now();
    own.patience =
        BT_MIN(own.patience + (now - own.counted_at) / PATIENCE_REGAINED_PER, MOST_PATIENCE);
    own.counted_at = now;
    int64_t most = BT_MIN(own.patience, LONGEST_WAIT), asleep = 0, running = 0;
    bool is_joined;
    while (!(is_joined = bt_join_within(thread, LOOK_INTERVAL))) {
        clockid_t clock;
        if (pthread_getcpuclockid(thread, &clock) == 0)
            running = BT_MAX(running, bt_clock_read(clock));
        asleep += is_asleep(call->tid) ? LOOK_INTERVAL : 0;
        /* A single look may find it asleep on any lock. */
        if (asleep + running > BT_MAX(most, LOOK_INTERVAL))
            break;
    }
    own.patience -= BT_MIN(own.patience, asleep + running);
    return is_joined;
}

bool bt_disk_call(void (*work)(void *), void (*abandon)(void *), void *argument)
{
    if (!own.is_limited) {
        work(argument);
        return true;
    }
    struct disk_call *call = bt_new(struct disk_call);
    *call = (struct disk_call){work, abandon, .argument = argument};
    pthread_t thread;
    if (abandoned >= MOST_ABANDONED || pthread_create(&thread, NULL, run, call) != 0) {
        abandon(argument);
        free(call);
        return false;
    }
    if (!join_with_patience(thread, call)) {
        abandoned++;
        if (!atomic_exchange(&call->is_settled, true)) {
            pthread_detach(thread);
            return false;
        }
        abandoned--;
        pthread_join(thread, NULL);
    }
    free(call);
    return true;
}
