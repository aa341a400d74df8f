/* For the benchmark: a program's own measure of its frames. */
#pragma once

#include "tests/workloads/spin.h"

#include <stdio.h>
#include <stdlib.h>

#define MOST_TIMED_FRAMES 4096

static int64_t frame_times[MOST_TIMED_FRAMES];
static size_t timed_frames;

static void time_frame(void)
{
    static int64_t last;
    int64_t now = nanoseconds_on(CLOCK_MONOTONIC);
    if (last && timed_frames < MOST_TIMED_FRAMES)
        frame_times[timed_frames++] = now - last;
    last = now;
}

static int by_length(const void *left, const void *right)
{
    const int64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

/* The lower quartile, since a busy machine only ever adds time. */
static void print_frame_time(void)
{
    qsort(frame_times, timed_frames, sizeof *frame_times, by_length);
    fprintf(stderr, "a frame took %lld ns\n", (long long)frame_times[timed_frames / 4]);
}
