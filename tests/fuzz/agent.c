/* The agent's ring, from shared memory to a finished capture. An input is the ring's words. The
 * first of them says which sampler runs, which kind of ring it is, the position of the others, and
 * how its segments are moved. */
#include "daemon/recorder/samplers/timer/timer_sampler.h"
#include "daemon/recorder/saving/assembly.h"
#include "tests/fuzz/target.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#define WORDS (1u << 16)
#define RING_SIZE (BT_WIRE_HEADER_SIZE + WORDS * sizeof(uint64_t))
#define NOW (INT64_C(1) << 46)
#define START (NOW - 10 * BT_SECOND)
/* Above the kernel's highest, so that /proc has nothing to say. */
#define PID 0x500000

static struct bt_agent_batch batch;
static struct bt_image_cache *images;
static struct bt_unwinder *unwinder;
static struct bt_names *names;

/* The names helper is this same program, which would otherwise begin to fuzz. */
__attribute__((constructor)) static void be_helper_if_asked(int count, char **arguments)
{
    bt_names_run_helper_if_asked(count, arguments);
}

/* The clock stands still, so that an input means the same on every run. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *time); // NOLINT: the linker's name
int __wrap_clock_gettime(clockid_t clock, struct timespec *time)  // NOLINT
{
    (void)clock;
    *time = (struct timespec){NOW / BT_SECOND, NOW % BT_SECOND};
    return 0;
}

static void add_record(bt_buffer *seed, enum bt_wire_type type, const void *payload, size_t size)
{
    int64_t time = START + (int64_t)seed->count * BT_MILLISECOND;
    bt_buffer_add_integer(seed, bt_wire_opening(type, 1, time), 8);
    if (type > BT_WIRE_LEAVE && type != BT_WIRE_SHORT_CALL)
        bt_buffer_add_integer(seed, size, 8);
    bt_buffer_add(seed, payload, size);
    bt_array_resize(seed, (seed->count + 7) / 8 * 8);
}

#define ADD_RECORD(seed, type, ...) add_record(seed, type, &(__VA_ARGS__), sizeof(__VA_ARGS__))

/* With one label, "sky". */
static void add_submission(bt_buffer *seed, uint32_t serial)
{
    struct {
        struct bt_wire_submit heading;
        struct bt_wire_label begin;
        char text[8];
        struct bt_wire_label end;
    } submit = {{{52.5, 1, .bits = 32}, 1000, .serial = serial},
                {BT_LABEL_BEGIN, 1, .length = 3},
                "sky",
                {BT_LABEL_END, .queries = 1}};
    ADD_RECORD(seed, BT_WIRE_SUBMIT, submit);
    uint64_t start = (uint64_t)((double)seed->count * 1e6 / 52.5);
    struct {
        struct bt_wire_timestamps heading;
        uint64_t ticks[4];
    } timestamps = {{1, serial, 2000, 1000, start},
                    {start - 90, start - 10, start - 70, start - 30}};
    ADD_RECORD(seed, BT_WIRE_TIMESTAMPS, timestamps);
}

static void prepare(fuzz_seeds *seeds)
{
    images = bt_image_cache_create();
    unwinder = bt_unwinder_create();
    names = bt_names_create();
    for (size_t setting = 0; setting < 5; setting++) {
        bt_buffer seed = {0};
        bt_buffer_add_integer(
            &seed, (uint64_t)(WORDS - 9) << 32 | (uint64_t[]){0, 1, 5, 8, 9}[setting], 8);
        ADD_RECORD(&seed, BT_WIRE_THREAD, (struct bt_wire_thread){PID, START, .name = "render"});
        ADD_RECORD(&seed, BT_WIRE_NAME, (char[24]){"\7\0\0\0\0\0\0\0decode\0\0a.c"});
        for (int64_t i = 0; i < 2; i++) {
            add_record(&seed, BT_WIRE_ZONE, NULL, 0);
            ADD_RECORD(&seed, BT_WIRE_CALL, (uint64_t){0x401000});
            add_record(&seed, BT_WIRE_LEAVE, NULL, 0);
            add_record(&seed, BT_WIRE_SHORT_CALL, NULL, 0);
            add_record(&seed, BT_WIRE_LEAVE, NULL, 0);
            for (int again = 0; again < 3; again++) {
                add_record(&seed, BT_WIRE_ZONE, NULL, 0);
                add_record(&seed, BT_WIRE_LEAVE, NULL, 0);
            }
            ADD_RECORD(&seed, BT_WIRE_COUNTER, (double){1.5});
            ADD_RECORD(&seed, BT_WIRE_MARK, "level");
            add_submission(&seed, (uint32_t)i + 1);
            for (uint32_t action = 0; action < BT_TASK_ACTION_END; action++) {
                struct {
                    struct bt_wire_task heading;
                    uint64_t value;
                } task = {{(uint64_t)i, action, (action + (uint32_t)i) % BT_VALUE_TYPE_END}, 'a'};
                ADD_RECORD(&seed, BT_WIRE_TASK, task);
            }
            ADD_RECORD(&seed, BT_WIRE_FRAME, (struct bt_wire_frame){i * 1000 - 1, 10, i * 500});
            ADD_RECORD(&seed, BT_WIRE_SAMPLE,
                       (struct bt_wire_sample){1000, i * 1000, PID, (uint32_t)i,
                                               .registers = {.architecture = 1, .known = 0xff}});
            int64_t from = START + i * 50 * BT_MILLISECOND, to = from + 40 * BT_MILLISECOND;
            ADD_RECORD(&seed, BT_WIRE_HOLD, (struct bt_wire_hold){64, from, to - 9000000, PID + 1});
            struct {
                struct bt_wire_wait wait;
                uint64_t stack[4];
            } waited = {.wait = {64, from, to, to - 1, to - 5000000, PID, PID + 1,
                                 .kind = (uint64_t)(BT_WIRE_FOR_LOCK + i)}};
            ADD_RECORD(&seed, BT_WIRE_WAIT, waited);
            ADD_RECORD(&seed, BT_WIRE_STRETCH, (struct bt_wire_stretch){from, to, PID, 3, 0});
            ADD_RECORD(&seed, BT_WIRE_MAPPINGS,
                       (char[48]){"\1\0\0\0\0\0\0\0"
                                  "1000-3000 r-xp 0 0:0 0 [anon:code]\n"});
        }
        ADD_RECORD(&seed, BT_WIRE_THREAD_END, (struct bt_wire_thread){PID, .cpu_time = 5000});
        bt_array_push(seeds, seed);
    }
}

static void write_ring(int memfd, uint32_t position, uint32_t move, const uint8_t *words,
                       size_t count)
{
    char *memory = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
    FUZZ_REQUIRE(memory != MAP_FAILED, "a memfd can be mapped");
    struct bt_wire_header *header = (void *)memory;
    for (uint32_t i = 0; i < BT_WIRE_MOST_SEGMENTS; i++)
        header->moves[i] = move * (i + 1);
    for (uint32_t i = 0; i < count; i++)
        memcpy(memory + BT_WIRE_HEADER_SIZE + bt_wire_index(header, WORDS - 1, position + i) * 8UL,
               words + i * 8UL, 8);
    header->tail = position;
    header->head = position + (uint32_t)count;
    header->lost = header->triggers = position % 3;
    munmap(memory, RING_SIZE);
}

static bool keep_chunk(void *context, struct bt_chunk *chunk)
{
    (void)context, (void)chunk;
    return true;
}

static void assemble(struct bt_recording *recording, struct bt_chunk *tail)
{
    bt_chunks chunks = {0};
    bt_ring_seal(&recording->ring);
    bt_ring_pin(&recording->ring, &chunks);
    bt_chunk_seal(tail);
    bt_array_push(&chunks, tail);
    struct bt_assembly assembly;
    bt_assembly_init(&assembly, names,
                     &(struct bt_series){.kind = BT_TRACK_SAMPLES, .metric = "cpu", .unit = "ns"});
    bt_array_for_each(chunk, &chunks) {
        bt_assembly_add(&assembly, *chunk);
        bt_chunk_release(*chunk);
    }
    bt_assembly_finish(&assembly, &recording->info);
    bt_assembly_deinit(&assembly);
    bt_array_deinit(&chunks);
}

static bool run(const uint8_t *bytes, size_t size)
{
    uint64_t setting;
    if (size < sizeof setting)
        return false;
    memcpy(&setting, bytes, sizeof setting);
    struct bt_recording recording = {
        .pid = PID,
        .ring = {.memory = 1 << 20, .on_sealed = keep_chunk},
        .options = {.rate = 1000, .trigger_frame = 1, .trigger_zone = {"decode", 1}},
        .images = images,
        .unwinder = unwinder,
    };
    bt_info_init(&recording.info);
    recording.info.start = START;
    recording.first_thread = bt_meet_thread(&recording, PID, PID)->identity;
    FUZZ_REQUIRE(bt_meet_thread(&recording, PID, PID + 1)->identity.serial, "a peer is known");
    struct bt_agent_session *session = bt_agent_session_create(&recording);
    if (setting & 1)
        session->timer = bt_timer_sampler_create(&recording);

    BT_AUTO_CLOSE int memfd = memfd_create("ring", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    FUZZ_REQUIRE(ftruncate(memfd, RING_SIZE) == 0 &&
                     fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK) == 0 && flock(memfd, LOCK_EX) == 0,
                 "a memfd can be made");
    uint32_t kind = setting & 8          ? BT_WIRE_WAITS
                    : (setting & 5) == 5 ? BT_WIRE_SAMPLES
                                         : BT_WIRE_MARKS;
    struct bt_agent_offer offer = {
        PID, {BT_WIRE_VERSION, kind, .identity = START, .pid = PID}, memfd};
    bt_agent_session_accept(session, &offer, &batch, START);
    struct bt_agent_ring *ring = &session->processes.items[0]->streams.items[0]->ring;
    ring->tail = (uint32_t)(setting >> 32);
    write_ring(memfd, ring->tail, (uint32_t)setting >> 8, bytes + sizeof setting, size / 8 - 1);
    bt_agent_session_read(session, &batch, NOW, INT64_MAX);
    bool is_whole = !bt_agent_ring_backlog(ring) && !ring->is_damaged;
    if (session->timer)
        bt_timer_poll(session->timer, NOW, true);

    /* Either a trigger finds the program running, or it ends first. */
    if (setting & 2) {
        flock(memfd, LOCK_UN);
        bt_agent_session_read(session, &batch, NOW, INT64_MAX);
    }
    struct bt_chunk *tail = bt_chunk_create(NOW);
    bt_agent_session_add_open(session, tail, NOW);
    assemble(&recording, tail);

    bt_agent_session_destroy(session);
    bt_forget_threads(&recording, INT64_MAX);
    bt_map_deinit(&recording.threads);
    bt_map_deinit(&recording.processes);
    bt_ring_deinit(&recording.ring);
    bt_info_deinit(&recording.info);
    bt_array_deinit(&recording.wanted);
    bt_commands_deinit(&recording.commands);
    return is_whole;
}

const struct fuzz_target fuzz_target = {prepare, run};
