/* A file's digests give exactly the answers that its events give, and bad ones do no harm. */
#include "analyzer/model/overview.h"
#include "analyzer/model/timeline/bundles.h"
#include "analyzer/model/timeline/picture.h"
#include "common/capture/coding/digest.h"
#include "common/capture/reader.h"
#include "common/capture/scan.h"
#include "common/capture/section.h"
#include "common/capture/writer.h"
#include "tests/unit/model/builder.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define THREADS 2
/* On each track. */
#define EVENTS_TO_TRUST_THE_INDEX 340000

static struct bt_error error;

struct maker {
    struct bt_capture *capture;
    uint64_t seed;
    uint32_t stacks[5];
    uint64_t events; /* on each track */
};

/* Mostly short, and now and then of any length up to some milliseconds. */
static int64_t random_length(uint64_t *seed)
{
    return (int64_t)random_below(seed, random_below(seed, 50) ? 50 : 1U << random_below(seed, 22));
}

static void add_random_track(struct maker *maker, struct bt_track row, const char *metric)
{
    uint64_t *seed = &maker->seed;
    row.metric = metric_named(maker->capture, metric);
    uint32_t track = bt_add_track(maker->capture, row);
    int64_t time = (int64_t)random_below(seed, 20000000) - 10000000;
    for (uint64_t i = 0; i < maker->events; i++) {
        struct bt_event event = {
            .time = time,
            .stack = maker->stacks[random_below(seed, BT_COUNT_OF(maker->stacks))],
            .tag = (uint32_t)random_below(seed, 4),
        };
        /* Some blocks of states have a gap, and some of samples a fraction. */
        bool is_odd = !random_below(seed, UINT64_C(3) * BT_BLOCK_EVENTS);
        if (row.kind != BT_TRACK_STATES || is_odd)
            event.time += random_length(seed);
        if (row.kind == BT_TRACK_SAMPLES)
            event.value = is_odd ? 0.1 : (double)random_below(seed, 9);
        else
            event.duration = random_length(seed);
        assert_true(bt_add_event(maker->capture, track, &event, &error));
        time = bt_event_end(&event);
        if (!random_below(seed, 2500))
            bt_capture_seal(maker->capture);
    }
}

static struct bt_capture *random_capture(uint64_t seed, uint64_t events)
{
    struct maker maker = {bt_capture_create(), seed << 32, .events = events};
    const char *stacks[] = {"", "main", "main;update", "main;draw", "main;draw;+sort"};
    for (size_t i = 0; i < BT_COUNT_OF(stacks); i++)
        maker.stacks[i] = stack_of(maker.capture, stacks[i]);
    for (int i = 0; i < THREADS; i++) {
        uint32_t thread = add_thread(maker.capture, 100 + i, "worker");
        add_random_track(&maker, (struct bt_track){BT_TRACK_SAMPLES, .thread = thread}, "cpu");
        add_random_track(&maker, (struct bt_track){BT_TRACK_STATES, .thread = thread}, "wait");
        add_random_track(&maker, (struct bt_track){BT_TRACK_ZONES, .thread = thread}, "zones");
    }
    bt_capture_finish(maker.capture);
    return maker.capture;
}

static struct bt_capture *load(int fd)
{
    struct bt_capture *loaded =
        bt_capture_parse_in_place(dup(fd), (size_t)lseek(fd, 0, SEEK_END), NULL, &error);
    assert_non_null(loaded);
    assert_int_equal(loaded->info.warnings.count, 0);
    return loaded;
}

/* The same capture, from a file that has digests. */
static struct bt_capture *digested(const struct bt_capture *capture)
{
    BT_AUTO_CLOSE int fd = memfd_create("capture", MFD_CLOEXEC);
    struct bt_writer *writer = bt_writer_create(fd);
    bt_writer_digest_all(writer);
    assert_true(bt_writer_finish(writer, capture, &error));
    bt_writer_destroy(writer);
    return load(fd);
}

/* Often at the very edge of a block. */
static int64_t random_time(const struct bt_capture *capture, uint64_t *seed)
{
    const struct bt_track_events *events =
        bt_track_events_at(capture, 1 + (uint32_t)random_below(seed, capture->events.count - 1));
    const struct bt_summary *block =
        &events->blocks.items[random_below(seed, events->blocks.count)].summary;
    int64_t edge = random_below(seed, 2) ? block->start : block->end;
    return edge + (int64_t)random_below(seed, random_below(seed, 4) ? 3 : 100000) - 1;
}

static void assert_same_profile(const struct bt_capture *plain, const struct bt_capture *loaded,
                                const struct bt_selection *selection)
{
    BT_AUTO_PROFILE truth = {0};
    BT_AUTO_PROFILE summed = {0};
    assert_true(bt_profile_init(&truth, plain, selection, NULL, &error));
    assert_true(bt_profile_init(&summed, loaded, selection, NULL, &error));
    assert_int_equal(summed.samples, truth.samples);
    assert_int_equal(summed.paths.count, truth.paths.count);
    assert_memory_equal(summed.paths.items, truth.paths.items,
                        truth.paths.count * sizeof *truth.paths.items);
}

static void assert_same_overview(const struct bt_capture *plain, const struct bt_capture *loaded,
                                 const struct bt_selection *selection)
{
    struct bt_overview truth, summed;
    assert_true(bt_overview_init(&truth, plain, selection, NULL, &error));
    assert_true(bt_overview_init(&summed, loaded, selection, NULL, &error));
    assert_int_equal(summed.threads.count, truth.threads.count);
    for (size_t i = 0; i < truth.threads.count; i++)
        assert_memory_equal(&summed.threads.items[i].running, &truth.threads.items[i].running,
                            offsetof(struct bt_thread_times, has_states) -
                                offsetof(struct bt_thread_times, running));
    assert_int_equal(summed.context_switches, truth.context_switches);
    bt_overview_deinit(&truth);
    bt_overview_deinit(&summed);
}

UNIT_TEST(tables_from_sums_equal_tables_from_events)
{
    for (uint64_t seed = 1; seed <= 4; seed++) {
        BT_AUTO_CAPTURE *plain = random_capture(seed, 12000);
        BT_AUTO_CAPTURE *loaded = digested(plain);
        uint64_t choice = seed;
        for (int round = 0; round < 25; round++) {
            int64_t a = random_time(plain, &choice), b = random_time(plain, &choice);
            BT_AUTO_SELECTION selection = {.range = {BT_MIN(a, b), BT_MAX(a, b)}};
            selection.range = round ? selection.range : BT_ALL_TIME;
            if (round % 3 == 1)
                bt_selection_add_thread(&selection, 1 + (uint32_t)random_below(&choice, THREADS));
            for (selection.metric = 1; selection.metric <= 3; selection.metric++)
                assert_same_profile(plain, loaded, &selection);
            assert_same_overview(plain, loaded, &selection);
        }
    }
}

/* Returns the index after the bundle's zones, which begin at `first`. */
static size_t check_bundle(const struct bt_bundle *bundle, const bt_events *zones, size_t first,
                           int64_t grain)
{
    size_t end = first + (size_t)bundle->count;
    assert_in_range(end, first + 1, zones->count);
    const struct bt_event *longest = &zones->items[first];
    for (const struct bt_event *zone = longest + 1; zone < zones->items + end; zone++) {
        assert_true(zone->time - bt_event_end(zone - 1) < grain);
        longest = zone->duration > longest->duration ? zone : longest;
    }
    assert_int_equal(bundle->start, zones->items[first].time);
    assert_int_equal(bundle->end, bt_event_end(&zones->items[end - 1]));
    assert_int_equal(bundle->chief.duration, longest->duration);
    assert_true(bundle->count == 1 || longest->duration < grain);
    bool has_chief = false;
    for (const struct bt_event *zone = longest; zone < zones->items + end; zone++)
        has_chief |= zone->duration == longest->duration && zone->stack == bundle->chief.stack &&
                     zone->flags == bundle->chief.flags;
    assert_true(has_chief);
    return end;
}

UNIT_TEST(outlines_hide_no_zone_or_gap_that_a_pixel_could_show)
{
    BT_AUTO_CAPTURE *plain = random_capture(5, 20000);
    BT_AUTO_CAPTURE *loaded = digested(plain);
    const uint32_t track = 3;
    bt_events zones = {0};
    BT_AUTO_SCAN scan = bt_scan_track(plain, track, BT_ALL_TIME);
    for (const struct bt_event *zone; (zone = bt_scan_next(&scan));)
        bt_array_push(&zones, *zone);
    if (!zones.count) /* clang-tidy does not know that a failed assertion ends the test */
        abort();
    struct bt_bundler *bundler = bt_bundler_create(loaded);
    size_t wide = 0;
    for (int64_t grain = 1; grain < BT_SECOND; grain += grain / 3 + 1) {
        bt_bundles bundles = {0};
        bt_bundle_track(bundler, track, BT_ALL_TIME, grain, &bundles);
        size_t next = 0;
        bt_array_for_each(bundle, &bundles) {
            next = check_bundle(bundle, &zones, next, grain);
            wide += bundle->count > 1 && bundle->end - bundle->start > 2 * grain;
        }
        assert_int_equal(next, zones.count);
        assert_in_range(bundles.count, 1,
                        2 * ((loaded->info.end - loaded->info.start) / grain + 2));
        bt_array_deinit(&bundles);
    }
    assert_true(wide > 0);
    bt_bundler_destroy(bundler);
    bt_array_deinit(&zones);
}

/* Whatever is accepted must keep the promises that callers rely on. Returns how much was. */
static int read_digest(const struct bt_capture *capture, uint32_t track,
                       const struct bt_block *block, int64_t grain)
{
    bt_sums sums = {0};
    bt_outline outline = {0};
    bool has_sums = bt_read_sums(capture, track, block, &sums);
    bool has_outline = bt_read_outline(capture, block, &grain, &outline);
    uint64_t events = 0;
    int64_t end = block->summary.start;
    bt_array_for_each(sum, &sums) {
        assert_true(sum->stack < bt_row_count(capture, BT_TABLE_STACKS) && sum->amount >= 0);
        events += sum->events;
    }
    bt_array_for_each(stretch, &outline) {
        assert_true(stretch->stack < bt_row_count(capture, BT_TABLE_STACKS));
        assert_true(stretch->start >= end && stretch->end <= block->summary.end);
        assert_in_range(stretch->longest, 0, stretch->end - stretch->start);
        end = stretch->end;
        events += stretch->count;
    }
    assert_int_equal(events, (uint64_t)(has_sums + has_outline) * block->summary.count);
    bt_array_deinit(&sums);
    bt_array_deinit(&outline);
    return has_sums + has_outline;
}

UNIT_TEST(a_malformed_digest_is_refused_or_harmless)
{
    BT_AUTO_CAPTURE *plain = random_capture(6, 500);
    BT_AUTO_CAPTURE *loaded = digested(plain);
    const uint8_t wrong[] = {0, 1, 0x7f, 0x80, 0xff};
    for (uint32_t track = 1; track <= 3; track++) {
        const struct bt_block *block = bt_track_events_at(loaded, track)->blocks.items;
        assert_int_equal(read_digest(loaded, track, block, BT_SECOND), track == 3 ? 2 : 1);
        uint8_t *digest = loaded->loaded.items + block->digest_offset;
        for (size_t i = 0; i < block->digest_size * BT_COUNT_OF(wrong); i++) {
            uint8_t *byte = &digest[i / BT_COUNT_OF(wrong)], right = *byte;
            *byte = wrong[i % BT_COUNT_OF(wrong)];
            for (int64_t grain = 1; grain < BT_SECOND; grain *= 8)
                read_digest(loaded, track, block, grain);
            *byte = right;
        }
    }
}

static struct bt_capture *by_index(int fd)
{
    struct bt_capture *loaded =
        bt_capture_parse_by_index(dup(fd), (size_t)lseek(fd, 0, SEEK_END), NULL, &error);
    assert_non_null(loaded);
    return loaded;
}

static uint64_t count_events(const struct bt_capture *capture, uint32_t track)
{
    uint64_t count = 0;
    BT_AUTO_SCAN scan = bt_scan_track(capture, track, BT_ALL_TIME);
    while (bt_scan_next(&scan))
        count++;
    return count;
}

UNIT_TEST(a_frozen_index_is_still_understood)
{
    BT_AUTO_CLOSE int fd = open(FROZEN "/capture-1-indexed/indexed.trail", O_RDONLY | O_CLOEXEC);
    BT_AUTO_CAPTURE *capture = by_index(fd);
    assert_int_equal(bt_track_events_at(capture, 1)->blocks.count, 512);
    bt_array_for_each(block, &bt_track_events_at(capture, 1)->blocks) {
        assert_true(block->has_chief && block->digest_size);
        assert_int_equal(block->chief.stack, 2);
    }
    BT_AUTO_PROFILE profile = profile_of(capture, select_all(capture, "zones"));
    assert_near(profile.total, 512 * (4095 * 500 + 900));
    assert_int_equal(count_events(capture, 1), 512 * 4096);
    assert_false(capture->found_bad_block || capture->found_bad_digest);
}

static void flip_byte(int fd, size_t offset)
{
    uint8_t byte;
    assert_int_equal(pread(fd, &byte, 1, (off_t)offset), 1);
    byte ^= 1;
    assert_int_equal(pwrite(fd, &byte, 1, (off_t)offset), 1);
}

UNIT_TEST(a_file_that_is_read_by_its_index_shows_its_damage_when_that_is_used)
{
    const uint32_t track = 3;
    BT_AUTO_CAPTURE *plain = random_capture(7, EVENTS_TO_TRUST_THE_INDEX);
    BT_AUTO_CAPTURE *loaded = digested(plain);
    BT_AUTO_CAPTURE *whole = by_index(loaded->fd);
    assert_true(bt_capture_check_blocks(whole, NULL, &error));
    assert_false(whole->found_bad_block || whole->found_bad_digest || whole->info.warnings.count);
    assert_int_equal(count_events(whole, track), EVENTS_TO_TRUST_THE_INDEX);
    const struct bt_block *block = &bt_track_events_at(whole, track)->blocks.items[2];
    assert_int_equal(read_digest(whole, track, block, BT_SECOND), 2);

    flip_byte(loaded->fd, block->digest_offset + BT_SECTION_HEADER_SIZE);
    flip_byte(loaded->fd, block->offset + BT_SECTION_HEADER_SIZE + 5);
    BT_AUTO_CAPTURE *used = by_index(loaded->fd);
    assert_false(used->found_bad_block || used->found_bad_digest || used->info.warnings.count);
    assert_int_equal(read_digest(used, track, block, BT_SECOND), 0);
    assert_true(used->found_bad_digest);
    assert_int_equal(count_events(used, track), EVENTS_TO_TRUST_THE_INDEX - block->summary.count);
    assert_true(used->found_bad_block);

    BT_AUTO_CAPTURE *checked = by_index(loaded->fd);
    assert_true(bt_capture_check_blocks(checked, NULL, &error));
    assert_true(checked->found_bad_block && checked->found_bad_digest);

    /* Without its end, it is read whole. */
    assert_int_equal(ftruncate(loaded->fd, lseek(loaded->fd, 0, SEEK_END) - 1), 0);
    BT_AUTO_CAPTURE *cut = by_index(loaded->fd);
    assert_int_equal(cut->info.warnings.count, 1);
    assert_int_equal(bt_track_events_at(cut, track)->count,
                     EVENTS_TO_TRUST_THE_INDEX - block->summary.count);
}

struct lane_totals {
    uint64_t events;
    int64_t running;
    int64_t longest;
    double busy;
};

static void add_bundles(struct lane_totals *totals, const bt_bundles *bundles, bool has_states)
{
    bt_array_for_each(bundle, bundles) {
        totals->events += bundle->count;
        totals->running += has_states ? bt_bundle_time_in(bundle, BT_STATE_RUNNING) : 0;
        totals->longest = BT_MAX(totals->longest, bundle->chief.duration);
    }
}

static struct lane_totals paint_all_of(const struct bt_lanes *lanes, struct bt_painter *painter,
                                       size_t lane, int64_t grain)
{
    struct bt_picture picture = {{lanes->whole.from, lanes->whole.to + 1}, .grain = grain};
    struct lane_totals totals = {0};
    enum bt_lane_kind kind = lanes->lanes.items[lane].kind;
    bt_array_push(&picture.lanes, (struct bt_lane_picture){.lane = lane, .levels = 1});
    bt_paint(painter, &picture);
    add_bundles(&totals, &picture.lanes.items->events, kind != BT_LANE_CPU);
    add_bundles(&totals, &picture.lanes.items->samples, false);
    bt_array_for_each(box, &picture.lanes.items->boxes)
        totals.events += kind == BT_LANE_ZONES ? box->count : 0;
    bt_array_for_each(cell, &picture.lanes.items->cells)
        totals.busy += (cell->busy + cell->preempted) * (double)(cell->range.to - cell->range.from);
    bt_picture_deinit(&picture);
    return totals;
}

UNIT_TEST(the_pictures_of_a_vast_capture_add_up_as_any_others_do)
{
    BT_AUTO_CAPTURE *plain = random_capture(9, 12000);
    for (uint32_t thread = 1; thread <= THREADS; thread++)
        ((struct bt_thread *)bt_row_at(plain, BT_TABLE_THREADS, thread))->tid += THREADS;
    BT_AUTO_CAPTURE *loaded = digested(plain);
    BT_AUTO_CAPTURE *vast = by_index(loaded->fd);
    struct bt_lanes *lanes[] = {bt_lanes_create(plain), bt_lanes_create(vast)};
    struct bt_painter *painters[] = {bt_painter_create(lanes[0]), bt_painter_create(lanes[1])};
    assert_true(!lanes[0]->sweep && lanes[1]->sweep);
    assert_int_equal(lanes[0]->lanes.count, lanes[1]->lanes.count);
    unsigned kinds = 0;
    for (size_t lane = 0; lane < lanes[0]->lanes.count; lane++) {
        assert_string_equal(lanes[0]->lanes.items[lane].title, lanes[1]->lanes.items[lane].title);
        kinds |= 1U << lanes[0]->lanes.items[lane].kind;
        for (int64_t grain = BT_SECOND; grain > 30; grain /= 30) {
            struct lane_totals right = paint_all_of(lanes[0], painters[0], lane, grain);
            struct lane_totals found = paint_all_of(lanes[1], painters[1], lane, grain);
            assert_int_equal(found.events, right.events);
            assert_int_equal(found.running, right.running);
            assert_int_equal(found.longest, right.longest);
            assert_near(found.busy, right.busy);
        }
    }
    assert_true(kinds & 1U << BT_LANE_CPU && kinds & 1U << BT_LANE_GROUP);
    for (size_t i = 0; i < BT_COUNT_OF(lanes); i++) {
        bt_painter_destroy(painters[i]);
        bt_lanes_destroy(lanes[i]);
    }
}

UNIT_TEST(a_copy_keeps_the_digests_that_it_would_be_given)
{
    BT_AUTO_CAPTURE *plain = random_capture(8, 9000);
    BT_AUTO_CAPTURE *first = digested(plain);
    BT_AUTO_CAPTURE *second = digested(first);
    assert_int_equal(first->loaded.count, second->loaded.count);
    assert_memory_equal(first->loaded.items, second->loaded.items, first->loaded.count);
    const struct bt_block *before = bt_track_events_at(first, 3)->blocks.items;
    const struct bt_block *after = bt_track_events_at(second, 3)->blocks.items;
    assert_true(before->has_chief && after->has_chief);
    assert_memory_equal(&before->chief, &after->chief, sizeof after->chief);
}

UNIT_TEST(only_a_large_file_has_digests)
{
    for (int is_large = 0; is_large <= 1; is_large++) {
        BT_AUTO_CAPTURE *capture = bt_capture_create();
        uint32_t track = bt_add_track(capture, (struct bt_track){.kind = BT_TRACK_ZONES});
        for (int64_t i = 0; i < 1000000 + is_large; i++)
            assert_true(bt_add_event(capture, track, &(struct bt_event){.time = i}, &error));
        bt_capture_finish(capture);
        BT_AUTO_CLOSE int fd = memfd_create("capture", MFD_CLOEXEC);
        assert_true(bt_capture_write(capture, fd, &error));
        BT_AUTO_CAPTURE *loaded = load(fd);
        assert_int_equal(bt_track_events_at(loaded, track)->blocks.items->digest_size > 0,
                         is_large);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_from_sums_equal_tables_from_events),
        cmocka_unit_test(outlines_hide_no_zone_or_gap_that_a_pixel_could_show),
        cmocka_unit_test(a_malformed_digest_is_refused_or_harmless),
        cmocka_unit_test(a_frozen_index_is_still_understood),
        cmocka_unit_test(a_file_that_is_read_by_its_index_shows_its_damage_when_that_is_used),
        cmocka_unit_test(the_pictures_of_a_vast_capture_add_up_as_any_others_do),
        cmocka_unit_test(a_copy_keeps_the_digests_that_it_would_be_given),
        cmocka_unit_test(only_a_large_file_has_digests),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
