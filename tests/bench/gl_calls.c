/* Prints how many calls of GL it made, and the least ns that one took in any run. There is no
 * context, so the calls themselves do nothing. With an argument they are small uploads. */
#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#define RUNS 20
#define STEPS 100000

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

int main(int argc, char **argv)
{
    (void)argv;
    int64_t best = INT64_MAX;
    for (int run = 0; run < RUNS; run++) {
        int64_t start = now();
        for (int i = 0; i < STEPS && argc > 1; i++)
            glBufferSubData(GL_ARRAY_BUFFER, 0, 64, NULL);
        for (int i = 0; i < STEPS && argc == 1; i++)
            glFinish();
        int64_t spent = now() - start;
        best = spent < best ? spent : best;
    }
    printf("%d %.3f\n", RUNS * STEPS, (double)best / STEPS);
    return 0;
}
