/* The monitor's side of the rings, against a writer that keeps none of the rules. */
#include "tests/unit/unit.h"

#include "common/capture/scan.h"
#include "daemon/agent/segments.h"
#include "daemon/recorder/agent/agent_session.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#define WORDS (1u << 18)
#define RING_SIZE (BT_WIRE_HEADER_SIZE + WORDS * sizeof(uint64_t))

static struct bt_agent_batch batch;

struct writer {
    int memfd;
    struct bt_wire_header *header;
    uint64_t *words;
    bool moves_segments;
};

static int make_memfd(size_t size, int seals)
{
    int fd = memfd_create("test", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    assert_int_equal(ftruncate(fd, (off_t)size), 0);
    assert_int_equal(fcntl(fd, F_ADD_SEALS, seals), 0);
    return fd;
}

static struct writer open_writer(void)
{
    int fd = make_memfd(RING_SIZE, F_SEAL_SHRINK);
    assert_int_equal(flock(fd, LOCK_EX), 0);
    char *memory = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    assert_true(memory != MAP_FAILED);
    return (struct writer){fd, (void *)memory, .words = (void *)(memory + BT_WIRE_HEADER_SIZE)};
}

static void close_writer(struct writer *writer)
{
    munmap(writer->header, RING_SIZE);
    close(writer->memfd);
}

static void put(struct writer *writer, uint64_t word)
{
    struct bt_wire_header *header = writer->header;
    if (writer->moves_segments && header->head == bt_segment_start(header->head))
        bt_segment_place(header, WORDS - 1, header->tail, header->head);
    writer->words[bt_wire_index(header, WORDS - 1, header->head++)] = word;
}

static void put_record(struct writer *writer, uint64_t opening, const void *payload, size_t size)
{
    put(writer, opening);
    put(writer, size);
    for (size_t done = 0; done < size; done += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)payload + done, BT_MIN(size - done, 8));
        put(writer, word);
    }
}

UNIT_TEST(only_a_sealed_memfd_of_a_ring_size_is_mapped)
{
    int files[] = {
        make_memfd(RING_SIZE, 0),
        make_memfd(RING_SIZE - 8, F_SEAL_SHRINK),
        make_memfd(BT_WIRE_HEADER_SIZE + 2 * BT_WIRE_MOST_WORDS * sizeof(uint64_t), F_SEAL_SHRINK),
        make_memfd(RING_SIZE, F_SEAL_SHRINK | F_SEAL_WRITE),
        open("/dev/zero", O_RDWR),
    };
    for (size_t i = 0; i < BT_COUNT_OF(files); i++) {
        struct bt_agent_ring ring;
        struct bt_error error;
        assert_false(bt_agent_ring_init(&ring, files[i], true, &error));
        assert_contains(error.message, "the agent's ring");
        close(files[i]);
    }
}

static bool expect_next_mark(void *context, const struct bt_agent_record *record)
{
    size_t *count = context;
    assert_int_equal(record->type, BT_WIRE_MARK);
    assert_int_equal(record->text.size, *count % 1000);
    for (size_t i = 0; i < record->text.size; i++)
        assert_int_equal(record->text.bytes[i], (char)*count);
    ++*count;
    return true;
}

/* Returns how many of the ring's words were used. */
static uint32_t pass_marks(bool moves_segments, uint32_t backlog)
{
    struct writer writer = open_writer();
    writer.moves_segments = moves_segments;
    struct bt_agent_ring ring;
    assert_true(bt_agent_ring_init(&ring, writer.memfd, true, &(struct bt_error){0}));
    writer.header->head = writer.header->tail = ring.tail = -WORDS;
    size_t written = 0, read = 0;
    const struct bt_agent_taker taker = {expect_next_mark, .context = &read};
    while (written < 10000) {
        while (writer.header->head - writer.header->tail < backlog) {
            char text[1000];
            memset(text, (char)written, sizeof text);
            put_record(&writer, bt_wire_opening(BT_WIRE_MARK, 0, bt_now()), text, written++ % 1000);
        }
        assert_true(bt_agent_ring_read(&ring, &batch, &taker) > 0);
    }
    while (bt_agent_ring_read(&ring, &batch, &taker)) {
    }
    assert_int_equal(read, written);
    assert_false(ring.is_damaged);

    assert_false(bt_agent_ring_is_abandoned(&ring));
    close_writer(&writer);
    assert_true(bt_agent_ring_is_abandoned(&ring));
    bt_agent_ring_deinit(&ring);
    return ring.reached;
}

UNIT_TEST(records_survive_the_ends_of_rings_batches_and_positions)
{
    assert_int_equal(pass_marks(false, WORDS - 200), WORDS);
}

UNIT_TEST(a_ring_uses_no_more_segments_than_its_backlog_needs)
{
    assert_int_equal(pass_marks(true, 1000), 2 * BT_WIRE_SEGMENT_WORDS);
    assert_int_equal(pass_marks(true, 3 * BT_WIRE_SEGMENT_WORDS - 200), 4 * BT_WIRE_SEGMENT_WORDS);
    assert_int_equal(pass_marks(true, WORDS - BT_WIRE_SEGMENT_WORDS - 200), WORDS);
}

/* Well formed, and in any order, with any times and slots. */
static void put_nonsense(struct writer *writer, uint64_t *seed, int64_t now)
{
    static const struct {
        uint64_t line;
        char text[8], file[8];
    } name = {7, "decode", "a.c"};
    enum bt_wire_type type = (enum bt_wire_type)(1 + random_below(seed, BT_WIRE_MARK));
    if (random_below(seed, 4))
        type = (enum bt_wire_type)(1 + random_below(seed, BT_WIRE_LEAVE));
    uint64_t opening = bt_wire_opening(type, (uint32_t)random_below(seed, 8) * 511,
                                       now - (int64_t)random_below(seed, BT_SECOND));
    int64_t any = (int64_t)(random_below(seed, UINT64_MAX) >> (3 + random_below(seed, 60)));
    if (type <= BT_WIRE_LEAVE)
        put(writer, opening);
    if (type == BT_WIRE_CALL)
        put(writer, (uint64_t)any);
    if (type == BT_WIRE_THREAD)
        put_record(writer, opening,
                   &(struct bt_wire_thread){1 + any % 5, any, .name = "sixteen letters!"},
                   sizeof(struct bt_wire_thread));
    if (type == BT_WIRE_NAME)
        put_record(writer, opening, &name, sizeof name);
    if (type == BT_WIRE_FRAME)
        put_record(writer, opening, &(struct bt_wire_frame){any - 1, any, any},
                   sizeof(struct bt_wire_frame));
    if (type == BT_WIRE_THREAD_END)
        put_record(writer, opening, NULL, 0);
    if (type == BT_WIRE_COUNTER || type == BT_WIRE_MARK)
        put_record(writer, opening, &any, sizeof any);
}

static bool check_chunk(void *context, struct bt_chunk *chunk)
{
    *(uint64_t *)context += chunk->events;
    return true;
}

/* Returns whether the recording was warned of damage. */
static bool read_nonsense(uint64_t seed, size_t flipped_bits, uint64_t *events)
{
    struct bt_recording recording = {
        .ring = {.memory = 1 << 20, .on_sealed = check_chunk, .context = events},
        .options = {.trigger_frame = 1, .trigger_zone = {"decode", 1}},
    };
    bt_info_init(&recording.info);
    struct bt_agent_session *session = bt_agent_session_create(&recording);
    struct writer writer = open_writer();
    struct bt_agent_offer offer = {1, {BT_WIRE_VERSION, BT_WIRE_MARKS, .pid = 1}, writer.memfd};
    int64_t now = bt_now();
    bt_agent_session_accept(session, &offer, &batch, now);
    for (int i = 0; i < 2000; i++)
        put_nonsense(&writer, &seed, now);
    for (size_t i = 0; i < flipped_bits; i++)
        writer.words[random_below(&seed, writer.header->head)] ^= 1ULL << random_below(&seed, 64);

    bt_agent_session_read(session, &batch, INT64_MAX / 2, INT64_MAX);
    struct bt_chunk *tail = bt_chunk_create(now);
    bt_agent_session_add_open(session, tail, now);
    bt_chunk_release(tail);
    close_writer(&writer);
    bt_agent_session_read(session, &batch, now, INT64_MAX);
    assert_int_equal(session->processes.count, 0);

    bool was_warned = recording.info.warnings.count;
    bt_agent_session_destroy(session);
    bt_ring_seal(&recording.ring);
    bt_ring_deinit(&recording.ring);
    bt_info_deinit(&recording.info);
    bt_array_deinit(&recording.wanted);
    return was_warned;
}

UNIT_TEST(records_in_any_order_are_taken)
{
    for (uint64_t seed = 0; seed < 30; seed++) {
        uint64_t events = 0;
        assert_false(read_nonsense(seed << 32, 0, &events));
        assert_true(events > 100);
    }
}

UNIT_TEST(flipped_bits_end_in_a_warning)
{
    for (uint64_t seed = 0; seed < 100; seed++)
        assert_true(read_nonsense(seed << 32, 300, &(uint64_t){0}));
}

/* ---- Floods ---- */

enum {
    DEPTHS = 4,
    NAMES = 12,
};

/* A session with one thread, and the zones that its chunks must hold. In place of a stack, those
 * have their names as digits. */
struct flood {
    struct bt_recording recording;
    struct bt_agent_session *session;
    struct writer writer;
    int64_t time;
    bt_events expected[DEPTHS];
    size_t found[DEPTHS];
    size_t chunks;
};

static uint32_t digits_of(const struct bt_capture *capture, uint32_t id)
{
    if (!id)
        return 0;
    const struct bt_stack *stack = bt_stack_at(capture, id);
    uint32_t name =
        bt_function_at(capture, bt_location_at(capture, stack->location)->function)->name;
    return digits_of(capture, stack->parent) << 8 | (uint8_t)*bt_string_at(capture, name);
}

static bool expect_zones(void *context, struct bt_chunk *chunk)
{
    struct flood *flood = context;
    flood->chunks++;
    for (uint32_t track = 1; track < bt_row_count(chunk->capture, BT_TABLE_TRACKS); track++) {
        uint32_t depth = bt_track_at(chunk->capture, track)->depth;
        BT_AUTO_SCAN scan = bt_scan_track(chunk->capture, track, BT_ALL_TIME);
        for (const struct bt_event *zone; (zone = bt_scan_next(&scan));) {
            assert_true(flood->found[depth] < flood->expected[depth].count);
            struct bt_event found = *zone;
            found.stack = digits_of(chunk->capture, zone->stack);
            assert_memory_equal(&found, &flood->expected[depth].items[flood->found[depth]++],
                                sizeof found);
        }
    }
    return true;
}

static void begin_flood(struct flood *flood)
{
    *flood = (struct flood){
        .recording.ring = {.memory = 8 << 20, .on_sealed = expect_zones, .context = flood},
        .writer = open_writer(),
        .time = bt_now() - BT_SECOND,
    };
    flood->writer.moves_segments = true;
    bt_info_init(&flood->recording.info);
    flood->session = bt_agent_session_create(&flood->recording);
    struct bt_agent_offer offer = {
        1,
        {BT_WIRE_VERSION, BT_WIRE_MARKS, .identity = flood->time, .pid = 1},
        flood->writer.memfd};
    bt_agent_session_accept(flood->session, &offer, &batch, flood->time);
    put_record(&flood->writer, bt_wire_opening(BT_WIRE_THREAD, 0, flood->time),
               &(struct bt_wire_thread){.tid = 1}, sizeof(struct bt_wire_thread));
}

static void end_flood(struct flood *flood)
{
    bt_agent_session_read(flood->session, &batch, flood->time, INT64_MAX);
    bt_ring_seal(&flood->recording.ring);
    for (size_t depth = 0; depth < DEPTHS; depth++) {
        assert_int_equal(flood->found[depth], flood->expected[depth].count);
        bt_array_deinit(&flood->expected[depth]);
    }
    close_writer(&flood->writer);
    bt_agent_session_destroy(flood->session);
    bt_ring_deinit(&flood->recording.ring);
    bt_info_deinit(&flood->recording.info);
}

static void put_name(struct flood *flood, uint32_t slot, char letter)
{
    put_record(&flood->writer, bt_wire_opening(BT_WIRE_NAME, slot, flood->time),
               (char[24]){[8] = letter}, 24);
}

UNIT_TEST(every_zone_of_a_flood_has_its_own_times_and_stack)
{
    struct flood flood;
    begin_flood(&flood);
    char letters[NAMES] = {0};
    struct bt_event open[DEPTHS];
    uint64_t seed = 1;
    for (size_t step = 0, depth = 0; step < 400000; step++) {
        flood.time += (int64_t)random_below(&seed, step < 100000 ? 4 : 300);
        if (depth == DEPTHS || (depth && random_below(&seed, 2))) {
            struct bt_event *zone = &open[--depth];
            zone->duration = flood.time - zone->time;
            zone->flags = random_below(&seed, 20000) ? 0 : BT_SPAN_UNFINISHED;
            put(&flood.writer, bt_wire_opening(BT_WIRE_LEAVE, zone->flags != 0, flood.time));
            bt_array_push(&flood.expected[depth], *zone);
        } else {
            /* A slot may get another name while a zone is open under the first. */
            uint32_t slot = (uint32_t)random_below(&seed, depth < 2 ? NAMES : 2);
            if (!letters[slot] || !random_below(&seed, 10000))
                put_name(&flood, slot, letters[slot] = (char)('a' + random_below(&seed, 26)));
            put(&flood.writer, bt_wire_opening(BT_WIRE_ZONE, slot, flood.time));
            uint32_t parent = depth ? open[depth - 1].stack : 0;
            open[depth++] =
                (struct bt_event){flood.time, .stack = parent << 8 | (uint8_t)letters[slot]};
        }
        if (step % 50000 == 0)
            bt_agent_session_read(flood.session, &batch, flood.time - 1000, INT64_MAX);
        if (step % 150000 == 0)
            bt_ring_seal(&flood.recording.ring);
    }
    end_flood(&flood);
    assert_true(flood.chunks >= 3);
}

/* Writes zones at an even rate, reads them, and returns how long the next reading may wait. */
static int64_t pause_after(struct flood *flood, int64_t duration, int64_t zones)
{
    for (int64_t i = 0; i < zones; i++) {
        int64_t time = flood->time + duration * i / zones;
        put(&flood->writer, bt_wire_opening(BT_WIRE_ZONE, 0, time));
        put(&flood->writer, bt_wire_opening(BT_WIRE_LEAVE, 0, time));
        bt_array_push(&flood->expected[0], (struct bt_event){time, .stack = 'a'});
    }
    flood->time += duration;
    bt_agent_session_read(flood->session, &batch, flood->time, INT64_MAX);
    return flood->session->next_read == INT64_MAX ? -1 : flood->session->next_read - flood->time;
}

UNIT_TEST(only_a_busy_ring_is_read_unasked)
{
    struct flood flood;
    begin_flood(&flood);
    put_name(&flood, 0, 'a');
    assert_int_equal(pause_after(&flood, BT_MILLISECOND, 10), -1);
    int64_t zones_to_bell = bt_wire_bell_backlog(WORDS) / 2;
    assert_int_equal(pause_after(&flood, 4 * BT_MILLISECOND, zones_to_bell), 2 * BT_MILLISECOND);
    assert_int_equal(pause_after(&flood, 2 * BT_MILLISECOND, 0), 4 * BT_MILLISECOND);
    assert_int_equal(pause_after(&flood, 20 * BT_MILLISECOND, 10), -1);
    end_flood(&flood);
}

UNIT_TEST(the_pause_grows_while_the_trouble_lasts)
{
    struct bt_pause pause = {0};
    int captures = 0;
    int64_t time = 1000 * BT_SECOND;
    for (int64_t end = time + 3600 * BT_SECOND; time < end; time += BT_SECOND / 10)
        captures += bt_pause_admit(&pause, 5 * BT_SECOND, time);
    assert_int_equal(captures, 34);

    time += 300 * BT_SECOND;
    assert_true(bt_pause_admit(&pause, 5 * BT_SECOND, time));
    assert_false(bt_pause_admit(&pause, 5 * BT_SECOND, time + 5 * BT_SECOND - 1));
    assert_true(bt_pause_admit(&pause, 5 * BT_SECOND, time + 5 * BT_SECOND));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_sealed_memfd_of_a_ring_size_is_mapped),
        cmocka_unit_test(records_survive_the_ends_of_rings_batches_and_positions),
        cmocka_unit_test(a_ring_uses_no_more_segments_than_its_backlog_needs),
        cmocka_unit_test(records_in_any_order_are_taken),
        cmocka_unit_test(flipped_bits_end_in_a_warning),
        cmocka_unit_test(every_zone_of_a_flood_has_its_own_times_and_stack),
        cmocka_unit_test(only_a_busy_ring_is_read_unasked),
        cmocka_unit_test(the_pause_grows_while_the_trouble_lasts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
