/* Uses each kind of ITT annotation that is collected. */
#include "tests/workloads/tasks/ittnotify.h"

#include <stdio.h>
#include <unistd.h>

#define NAMED __itt_string_handle_create

static __itt_domain *game;
static const __itt_id upload = {{7, 0, 1}};

__attribute__((noinline)) static void *work(void *unused)
{
    __itt_thread_set_name("a worker with a long name");
    __itt_task_begin_fn(game, __itt_null, __itt_null, (void *)work);
    __itt_metadata_str_add(game, upload, NAMED("asset"), "castle.png and no more", 10);
    __itt_task_end_overlapped(game, upload);
    __itt_task_end(game);
    __itt_task_begin(game, __itt_null, __itt_null, NAMED("never ended"));
    return unused;
}

/* Its frame is gone when the task ends. */
__attribute__((noinline)) static void begin_deeply(const char *name, __itt_id id)
{
    volatile char room[4096];
    room[0] = 0;
    __itt_task_begin(game, id, __itt_null, NAMED(name));
    room[1] = room[0];
}

static void nest(void)
{
    __itt_id outer = {{1, 2, 3}};
    __itt_domain *library = __itt_domain_create("library");
    begin_deeply("update", outer);
    __itt_task_begin(game, __itt_null, __itt_null, NAMED("physics"));
    __itt_metadata_add(game, outer, NAMED("bodies"), __itt_metadata_u64, 1,
                       &(uint64_t){1ULL << 60});
    __itt_metadata_add(game, __itt_null, NAMED("step"), __itt_metadata_float, 1, &(float){0.5F});
    __itt_metadata_add(game, __itt_null, NAMED("at"), __itt_metadata_s16, 2, (int16_t[]){-1, 2});
    __itt_task_begin(library, __itt_null, __itt_null, NAMED("crossing"));
    __itt_task_end(game);
    __itt_task_end(library);
    __itt_task_begin(game, __itt_null, __itt_null, NAMED("audio"));
    __itt_task_end(game);
    __itt_task_end(game);
}

static void read_clock(__itt_clock_info *clock, void *unused)
{
    (void)unused;
    *clock = (__itt_clock_info){1000000, 5000};
}

static void tell_afterwards(void)
{
    __itt_clock_domain *clock = __itt_clock_domain_create(read_clock, NULL);
    unsigned long long began = __itt_get_timestamp();
    usleep(5000);
    __itt_task_begin_ex(game, clock, 6000, __itt_null, __itt_null, NAMED("on the device"));
    __itt_task_end_ex(game, clock, 9000);
    __itt_frame_submit_v3((__itt_domain *)__itt_domain_create("region"), NULL, began,
                          began + 2000000);
}

int main(void)
{
    game = early_domain("game");
    __itt_counter early = early_counter("bullets", "game");
    if (!load_collector())
        return puts("no collector") < 0;
    __itt_counter load = __itt_counter_create_typed("load", NULL, __itt_metadata_double);
    __itt_metadata_str_add_with_scope(game, __itt_scope_global, NAMED("build"), "nightly", 0);
    for (int frame = 0; frame < 3; frame++) {
        __itt_frame_begin_v3(game, NULL);
        nest();
        __itt_counter_inc_delta(early, 5);
        __itt_counter_inc_v3(game, NAMED("bullets"));
        __itt_counter_set_value(load, &(double){frame + 0.5});
        if (frame != 1)
            __itt_frame_end_v3(game, NULL);
    }
    __itt_task_begin_overlapped(game, upload, __itt_null, NAMED("upload"));
    pthread_t worker;
    pthread_create(&worker, NULL, work, NULL);
    pthread_join(worker, NULL);
    tell_afterwards();
    __itt_marker(game, __itt_null, NAMED("saved"), __itt_scope_global);
    return puts("done") < 0;
}
