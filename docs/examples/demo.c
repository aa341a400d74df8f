/* A tiny game without a window, which stutters about every two seconds. Find out why:
 *
 *     backtrail record -o demo.trail -- backtrail-demo --seconds 6
 *     backtrail hitches demo.trail
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for pthread_setname_np */
#endif
#include <backtrail.h>

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FRAME_SECONDS (1.0 / 60)
#define PARTICLE_COUNT 4000
#define WIDTH 320
#define HEIGHT 180
#define TERRAIN_SIZE 256

static struct particle {
    double x, y, speed_x, speed_y;
} particles[PARTICLE_COUNT];

static unsigned char screen[HEIGHT][WIDTH];

/* The loader thread fills the terrain, and the main thread draws it. */
static pthread_mutex_t assets_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned char terrain[TERRAIN_SIZE][TERRAIN_SIZE];

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void sleep_until(double seconds)
{
    struct timespec then = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &then, NULL);
}

static void generate_terrain(int level)
{
    BACKTRAIL_ZONE("generate terrain");
    for (int y = 0; y < TERRAIN_SIZE; y++) {
        for (int x = 0; x < TERRAIN_SIZE; x++) {
            double height = 0;
            for (int octave = 1; octave <= 8; octave++)
                height += sin(x * octave * 0.02 + level) * cos(y * octave * 0.03) / octave;
            terrain[y][x] = (unsigned char)(64 + 20 * height);
        }
    }
}

/* Stands in for a slow disk. */
static void read_level_file(void)
{
    BACKTRAIL_ZONE("read level file");
    sleep_until(seconds_now() + 0.14);
}

static void *load_levels(void *unused)
{
    (void)unused;
    pthread_setname_np(pthread_self(), "loader");
    for (int level = 1;; level++) {
        sleep_until(seconds_now() + (level == 1 ? 1 : 1.85));
        BACKTRAIL_MARK("next level");
        BACKTRAIL_ZONE("load level");
        /* The bug: the lock is held for the whole load, and the main thread needs it to draw. */
        pthread_mutex_lock(&assets_lock);
        read_level_file();
        generate_terrain(level);
        pthread_mutex_unlock(&assets_lock);
    }
    return NULL;
}

static void move_particles(void)
{
    BACKTRAIL_ZONE("physics");
    int rising = 0;
    for (struct particle *p = particles; p < particles + PARTICLE_COUNT; p++) {
        for (int step = 0; step < 8; step++) {
            p->speed_x += 0.001 * sin(p->y * 0.05);
            p->speed_y += 0.002;
            p->x = fmod(p->x + p->speed_x + WIDTH, WIDTH);
            p->y += p->speed_y;
            if (p->y >= HEIGHT || p->y < 0)
                *p = (struct particle){.x = WIDTH / 2.0,
                                       .y = HEIGHT - 1,
                                       .speed_x = drand48() - 0.5,
                                       .speed_y = -0.8 * drand48()};
        }
        rising += p->speed_y < 0;
    }
    BACKTRAIL_COUNTER("rising particles", rising);
}

static void wait_for_assets(void)
{
    BACKTRAIL_ZONE("wait for assets");
    pthread_mutex_lock(&assets_lock);
}

static void draw_terrain(int scroll)
{
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            screen[y][x] = terrain[y % TERRAIN_SIZE][(x + scroll) % TERRAIN_SIZE];
}

static void draw_particles(void)
{
    for (const struct particle *p = particles; p < particles + PARTICLE_COUNT; p++)
        screen[(int)p->y][(int)p->x] = 255;
}

static void blur_screen(void)
{
    for (int pass = 0; pass < 4; pass++)
        for (int y = 1; y < HEIGHT; y++)
            for (int x = 1; x < WIDTH; x++)
                screen[y][x] =
                    (unsigned char)((2 * screen[y][x] + screen[y - 1][x] + screen[y][x - 1]) / 4);
}

static void render_scene(int frame)
{
    BACKTRAIL_ZONE("render");
    wait_for_assets();
    draw_terrain(frame % TERRAIN_SIZE);
    pthread_mutex_unlock(&assets_lock);
    draw_particles();
    blur_screen();
}

static void wait_for_vsync(double frame_start)
{
    BACKTRAIL_ZONE("vsync");
    sleep_until(frame_start + FRAME_SECONDS);
}

int main(int argc, char **argv)
{
    double seconds = INFINITY;
    char *rest = "";
    if (argc == 3 && strcmp(argv[1], "--seconds") == 0)
        seconds = strtod(argv[2], &rest);
    if ((argc > 1 && isinf(seconds)) || *rest || !(seconds > 0)) {
        fputs("usage: backtrail-demo [--seconds N]\n", stderr);
        return 2;
    }
    pthread_t loader;
    if (pthread_create(&loader, NULL, load_levels, NULL) != 0) {
        fputs("backtrail-demo: cannot start a thread\n", stderr);
        return 1;
    }
    for (int i = 0; i < PARTICLE_COUNT; i++)
        particles[i].y = HEIGHT;

    int frames = 0;
    for (double end = seconds_now() + seconds, start; (start = seconds_now()) < end; frames++) {
        move_particles();
        render_scene(frames);
        wait_for_vsync(start);
        BACKTRAIL_FRAME();
    }
    printf("drew %d frames; the last one's centre had brightness %d\n", frames,
           screen[HEIGHT / 2][WIDTH / 2]);
    return 0;
}
