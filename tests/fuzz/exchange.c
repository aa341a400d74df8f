/* The memory in which an agent lists its binaries, from the question to the warnings. An input is
 * a list of changes to it, which the program makes between the monitor's steps. */
#include "daemon/agent/timing/exchange.h"

#include "daemon/agent/wire.h"
#include "daemon/recorder/timing/exchanges.h"
#include "daemon/sources/system.h"
#include "tests/fuzz/target.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#define CODE 0x400000
#define FUNCTIONS 4

struct change {
    uint16_t offset; /* in struct bt_exchange */
    uint8_t size;    /* of `value`, modulo 9 */
    uint8_t steps;   /* that the monitor then takes, modulo 4 */
    uint8_t value[8];
};

static struct bt_image *image;
static struct bt_image_plan planned = {.binary = "program"};
static unsigned questions;

static bool read_mappings(struct bt_address_space *space, struct bt_image_cache *cache, pid_t pid,
                          struct bt_error *error)
{
    (void)cache, (void)pid, (void)error;
    bt_array_push(&space->regions, (struct bt_region){CODE, 2 * CODE, 0, bt_image_retain(image)});
    return true;
}

/* The first plan takes a step to make. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name
const struct bt_image_plan *__wrap_bt_planner_plan(struct bt_planner *, struct bt_image *);
const struct bt_image_plan *__wrap_bt_planner_plan(struct bt_planner *planner, struct bt_image *of)
{
    (void)planner, (void)of;
    return questions++ ? &planned : NULL;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void add_change(bt_buffer *seed, size_t offset, size_t size, uint64_t value, uint8_t steps)
{
    struct change change = {(uint16_t)offset, (uint8_t)size, steps, {0}};
    memcpy(change.value, &value, sizeof value);
    bt_buffer_add(seed, &change, sizeof change);
}

#define SET(seed, field, value, steps)                                                             \
    add_change(seed, offsetof(struct bt_exchange, field), sizeof((struct bt_exchange *)0)->field,  \
               value, steps)

static void prepare(fuzz_seeds *seeds)
{
    static struct bt_system system;
    system = *bt_system;
    system.read_mappings = read_mappings;
    bt_system = &system;
    struct bt_error error;
    FUZZ_REQUIRE((image = bt_image_open(SAMPLE_PROGRAM, &error)), error.message);
    for (uint64_t i = 0; i < FUNCTIONS; i++) {
        bt_array_push(&planned.plan.functions,
                      (struct bt_planned_function){.requests = 1 + i % 3,
                                                   .address = 0x1000 + 16 * i,
                                                   .name = "decode",
                                                   .symbol = i & 2 ? "" : "decode",
                                                   .refusal = i & 1 ? "it is too short" : "",
                                                   .caveat = "",
                                                   .has_patch = !(i & 1)});
    }
    /* The second has more functions than there is room for. */
    for (uint32_t count = 2; count <= BT_MOST_TIMED_OBJECTS; count *= 512) {
        bt_buffer seed = {0};
        SET(&seed, can_patch, 1, 0);
        for (uint32_t i = 0; i < count && i < 400; i++)
            add_change(&seed,
                       offsetof(struct bt_exchange, objects) + i * sizeof(struct bt_asked_object),
                       8, CODE, 0);
        SET(&seed, object_count, count, 3);
        SET(&seed, functions[0].outcome, BT_PATCH_DONE, 0);
        SET(&seed, functions[2].outcome, BT_PATCH_NO_ROOM, 0);
        SET(&seed, objects[1].has_unseen_calls, 1, 0);
        SET(&seed, stage, BT_EXCHANGE_APPLIED, 1);
        bt_array_push(seeds, seed);
    }
}

static bool run(const uint8_t *bytes, size_t size)
{
    /* An odd size asks for the smallest ring that a monitor takes. */
    size_t room = (size & 1 ? BT_WIRE_FEWEST_WORDS : 1U << 13) * sizeof(uint64_t);
    size_t whole = BT_WIRE_HEADER_SIZE + room;
    BT_AUTO_CLOSE int memfd = memfd_create("exchange", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    FUZZ_REQUIRE(ftruncate(memfd, (off_t)whole) == 0 &&
                     fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK) == 0 && flock(memfd, LOCK_EX) == 0,
                 "a memfd can be made");
    char *memory = mmap(NULL, whole, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
    FUZZ_REQUIRE(memory != MAP_FAILED, "a memfd can be mapped");

    struct bt_recording recording = {0};
    bt_info_init(&recording.info);
    bt_texts_add(&recording.options.timed_functions, "decode");
    bt_texts_add(&recording.options.frame_functions, "dec*");
    struct bt_timing_findings findings;
    bt_findings_init(&findings, &recording.options);
    struct bt_function_numbers numbers = {0};
    struct bt_agent_offer offer = {
        getpid(), {BT_WIRE_VERSION, BT_WIRE_EXCHANGE, .name = "program"}, memfd};
    struct bt_open_exchange *open = NULL;
    bool goes_on = true;
    questions = 0;
    for (struct change change; goes_on && size >= sizeof change;
         bytes += sizeof change, size -= sizeof change) {
        memcpy(&change, bytes, sizeof change);
        if (change.offset + sizeof change.value <= room)
            memcpy(memory + BT_WIRE_HEADER_SIZE + change.offset, change.value, change.size % 9);
        for (int i = 0; goes_on && i < change.steps % 4; i++)
            goes_on = open ? bt_exchange_advance(open, NULL, &numbers, &findings)
                           : (open = bt_exchange_open(&recording, &offer)) != NULL;
    }
    bool is_whole = findings.has_searched && numbers.functions.count;
    bt_findings_warn(&findings, &recording.info);

    if (open)
        bt_exchange_close(open);
    munmap(memory, whole);
    bt_numbers_deinit(&numbers);
    bt_findings_deinit(&findings);
    bt_texts_deinit(&recording.options.timed_functions);
    bt_texts_deinit(&recording.options.frame_functions);
    bt_info_deinit(&recording.info);
    return is_whole;
}

const struct fuzz_target fuzz_target = {prepare, run};
