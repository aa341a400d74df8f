/* Preloaded into x264, this adds a tenth to its time after each picture, as $SLOWED says:
 * `function` computes in one new function, `asleep` sleeps, and anything else does nothing. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

int x264_encoder_encode(void *encoder, void *units, void *count, void *input, void *output);

static int64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

__attribute__((noinline)) static void planted_work(int64_t nanoseconds)
{
    for (int64_t end = now(CLOCK_THREAD_CPUTIME_ID) + nanoseconds;
         now(CLOCK_THREAD_CPUTIME_ID) < end;) {
        for (volatile int i = 0; i < 20000; i++)
            continue;
    }
}

int x264_encoder_encode(void *encoder, void *units, void *count, void *input, void *output)
{
    static __typeof__(x264_encoder_encode) *encode;
    static int64_t added;
    if (!encode)
        *(void **)&encode = dlsym(RTLD_NEXT, "x264_encoder_encode");
    int result = encode(encoder, units, count, input, output);

    const char *how = getenv("SLOWED");
    int64_t used = now(CLOCK_THREAD_CPUTIME_ID);
    if (how && strcmp(how, "function") == 0) {
        planted_work((used - added) / 10 - added);
        added += now(CLOCK_THREAD_CPUTIME_ID) - used;
    } else if (how && strcmp(how, "asleep") == 0 && used / 10 > added) {
        /* Timing the sleep would count the wait for a CPU after it. */
        prctl(PR_SET_TIMERSLACK, 1);
        nanosleep(&(struct timespec){.tv_nsec = (long)(used / 10 - added)}, NULL);
        added = used / 10;
    }
    return result;
}
