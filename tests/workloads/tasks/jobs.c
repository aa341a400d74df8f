/* A game with a loader thread, which uses values, async zones and flows. Valid C99 and C++11.
 *
 * usage: jobs game|flood|leak */
#include <backtrail.h>

#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    FRAMES = 40,
    SLOW_FRAME = 30,
    FLOOD = 20000,
};

static struct job {
    char asset[32];
    long nanoseconds;
} job;

static sem_t submitted, finished;

static void pause_for(long nanoseconds)
{
    struct timespec time = {0, nanoseconds};
    nanosleep(&time, NULL);
}

static void *load(void *unused)
{
    pthread_setname_np(pthread_self(), "loader");
    for (int i = 0; i < FRAMES; i++) {
        sem_wait(&submitted);
        {
            BACKTRAIL_ZONE("load");
            BACKTRAIL_FLOW_END(&job);
            BACKTRAIL_ZONE_TEXT("asset", job.asset);
            BACKTRAIL_ZONE_NUMBER("bytes", -1);
            BACKTRAIL_ZONE_NUMBER("share", 0.25);
            pause_for(job.nanoseconds);
            BACKTRAIL_ZONE_NUMBER("bytes", 1000 * i);
        }
        BACKTRAIL_ASYNC_NUMBER(&job, "number", i);
        BACKTRAIL_ASYNC_END(&job);
        sem_post(&finished);
    }
    return unused;
}

static void play(void)
{
    BACKTRAIL_ZONE("level");
    BACKTRAIL_ZONE_TEXT("name", "e1m1");
    BACKTRAIL_ASYNC_BEGIN("music", 0);
    for (int i = 0; i < FRAMES; i++) {
        snprintf(job.asset, sizeof job.asset, i == SLOW_FRAME ? "castle.png" : "tile%d.png", i);
        job.nanoseconds = i == SLOW_FRAME ? 250000000 : 1000000;
        {
            BACKTRAIL_ZONE("request");
            BACKTRAIL_ASYNC_BEGIN("stream", &job);
            BACKTRAIL_ASYNC_TEXT(&job, "asset", job.asset);
            BACKTRAIL_FLOW_BEGIN(&job);
            sem_post(&submitted);
        }
        sem_wait(&finished);
        BACKTRAIL_FRAME();
    }
}

/* One thread begins all, and only then does the other end them, in bursts. */
static void *end_flood(void *unused)
{
    for (uint64_t id = 0; id < FLOOD; id++) {
        if (id % 1000 == 0)
            sem_wait(&submitted);
        BACKTRAIL_FLOW_STEP(id << 32);
        BACKTRAIL_ASYNC_END(id << 32);
        if (id % 1000 == 999)
            sem_post(&finished);
    }
    return unused;
}

static void begin_flood(int is_ended)
{
    for (uint64_t id = 0; id < FLOOD; id++) {
        BACKTRAIL_ASYNC_BEGIN("job", id << 32);
        BACKTRAIL_FLOW_BEGIN(id << 32);
        if (is_ended && id % 1000 == 999) {
            sem_post(&submitted);
            sem_wait(&finished);
        }
    }
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "";
    sem_init(&submitted, 0, 0);
    sem_init(&finished, 0, 0);
    if (strcmp(what, "leak") == 0) {
        begin_flood(0);
    } else {
        int is_game = strcmp(what, "game") == 0;
        pthread_t other;
        pthread_create(&other, NULL, is_game ? load : end_flood, NULL);
        if (is_game)
            play();
        else
            begin_flood(1);
        pthread_join(other, NULL);
    }
    puts("done");
    return 0;
}
