#include "daemon/recorder/saving/hot_code.h"

#include "common/base/clock.h"
#include "common/capture/scan.h"
#include "daemon/recorder/ring/map_sizes.h"

#define MOST_IMAGES 256 /* each holds a descriptor */
#define MOST_GENERATED_PLACES (1 << 18)
#define MOST_SNAPSHOT_BYTES (1 << 20)
#define MOST_VERSIONS 16 /* of one function */
#define MOST_PLACES_OF_CHUNK 1024
/* Compilers change their code, and use its place again without a word. */
#define SNAPSHOT_LIFE (10 * BT_SECOND)

/* ---- Snapshots ---- */

struct bt_snapshot {
    uint64_t serial; /* of the image */
    struct bt_moment when;
    bt_excerpts excerpts;
};

static size_t size_of(const struct bt_snapshot *snapshot)
{
    size_t size = sizeof *snapshot;
    bt_array_for_each(excerpt, &snapshot->excerpts)
        size += sizeof *excerpt + excerpt->bytes.capacity +
                excerpt->notes.count * 4 * sizeof *excerpt->notes.items;
    return size;
}

void bt_snapshots_deinit(struct bt_snapshots *snapshots)
{
    bt_array_for_each(snapshot, &snapshots->list)
        bt_excerpts_deinit(&snapshot->excerpts);
    bt_array_deinit(&snapshots->list);
    snapshots->bytes = 0;
}

/* The code at the address, if the snapshot was taken while that had the name that it has there. */
static const struct bt_excerpt *look_in(const struct bt_snapshot *snapshot, uint64_t serial,
                                        uint64_t offset, const struct bt_lifetime *lifetime)
{
    return snapshot->serial == serial && bt_lifetime_holds(lifetime, snapshot->when)
               ? bt_excerpts_find(&snapshot->excerpts, offset)
               : NULL;
}

static bool has_lately(const struct bt_snapshots *snapshots, const struct bt_names *names,
                       struct bt_code_address address)
{
    struct bt_lifetime lifetime = bt_names_lifetime(names, address);
    for (size_t i = snapshots->list.count; i-- > 0;) {
        const struct bt_snapshot *snapshot = &snapshots->list.items[i];
        if (address.when.time - snapshot->when.time > SNAPSHOT_LIFE)
            break;
        if (look_in(snapshot, address.image->serial, address.offset, &lifetime))
            return true;
    }
    return false;
}

struct sampled_place {
    uint32_t location;
    uint32_t samples;
    int64_t last;
};

static int compare_by_samples(const void *first, const void *second)
{
    const struct sampled_place *a = first, *b = second;
    int order = BT_COMPARE(b->samples, a->samples);
    return order ? order : BT_COMPARE(a->location, b->location);
}

/* One for each of the chunk's locations, the most sampled first. */
static struct sampled_place *count_samples(const struct bt_capture *capture)
{
    uint32_t count = bt_row_count(capture, BT_TABLE_LOCATIONS);
    struct sampled_place *places = bt_allocate(count, sizeof *places);
    for (uint32_t track = 1; track < bt_row_count(capture, BT_TABLE_TRACKS); track++) {
        if (bt_track_at(capture, track)->kind != BT_TRACK_SAMPLES)
            continue;
        BT_AUTO_SCAN scan = bt_scan_track(capture, track, BT_ALL_TIME);
        for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
            uint32_t id = bt_stack_at(capture, event->stack)->location;
            places[id] = (struct sampled_place){id, places[id].samples + 1,
                                                BT_MAX(places[id].last, event->time)};
        }
    }
    qsort(places, count, sizeof *places, compare_by_samples);
    return places;
}

static void take_of_binary(struct bt_snapshots *snapshots, struct bt_names *names,
                           const struct bt_chunk *chunk, uint32_t binary,
                           const struct sampled_place *sampled)
{
    const struct bt_capture *capture = chunk->capture;
    struct bt_image *image = chunk->images.items[binary];
    struct bt_hot_place places[MOST_PLACES_OF_CHUNK];
    struct bt_code_request request = {places, .limit = BT_CODE_OF_TRIGGER / 2};
    int64_t last = chunk->opened;
    for (uint32_t i = 0; i < bt_row_count(capture, BT_TABLE_LOCATIONS) && sampled[i].samples &&
                         request.count < BT_COUNT_OF(places);
         i++) {
        const struct bt_location *location = bt_location_at(capture, sampled[i].location);
        if (bt_function_at(capture, location->function)->binary != binary)
            continue;
        last = BT_MAX(last, sampled[i].last);
        struct bt_moment when = bt_chunk_moment(chunk, image, sampled[i].last);
        if (!has_lately(snapshots, names, (struct bt_code_address){image, location->offset, when}))
            places[request.count++] = (struct bt_hot_place){location->offset, .is_exact = true};
    }
    struct bt_snapshot snapshot = {image->serial, .when = bt_chunk_moment(chunk, image, last)};
    if (request.count)
        bt_names_cut_code(names, image, snapshot.when, &request, &snapshot.excerpts);
    if (!snapshot.excerpts.count)
        return;
    bt_array_push(&snapshots->list, snapshot);
    snapshots->bytes += size_of(&snapshot);
    while (snapshots->bytes > MOST_SNAPSHOT_BYTES) {
        snapshots->bytes -= size_of(&snapshots->list.items[0]);
        bt_excerpts_deinit(&snapshots->list.items[0].excerpts);
        bt_array_remove(&snapshots->list, 0, 1);
    }
}

void bt_snapshots_take(struct bt_snapshots *snapshots, struct bt_names *names,
                       const struct bt_chunk *chunk)
{
    BT_AUTO_FREE struct sampled_place *sampled = NULL;
    for (uint32_t binary = 1; chunk->queue == BT_QUEUE_MAIN && binary < chunk->images.count;
         binary++) {
        const struct bt_image *image = chunk->images.items[binary];
        /* A jitdump has the code itself, as it was. */
        if (!image || image->kind != BT_IMAGE_ANONYMOUS || image->jitdump_path)
            continue;
        if (!sampled)
            sampled = count_samples(chunk->capture);
        take_of_binary(snapshots, names, chunk, binary, sampled);
    }
}

/* ---- Where a capture's code is ---- */

struct bt_held_image {
    struct bt_image *image;
    uint32_t binary;
    uint64_t last_use;
};

struct bt_generated_place {
    uint64_t serial;
    struct bt_moment when;
};

void bt_hot_code_deinit(struct bt_hot_code *code)
{
    bt_heat_deinit(&code->heat);
    bt_array_for_each(held, &code->images)
        bt_image_release(held->image);
    bt_array_deinit(&code->images);
    bt_map_deinit(&code->image_places);
    bt_map_deinit(&code->generated_places);
    bt_array_deinit(&code->generated);
}

static void hold_image(struct bt_hot_code *code, struct bt_image *image, uint32_t binary)
{
    size_t place = (size_t)bt_map_get(&code->image_places, image->serial);
    if (!place) {
        if (code->images.count < MOST_IMAGES)
            bt_array_resize(&code->images, code->images.count + 1);
        struct bt_held_image *oldest = code->images.items;
        bt_array_for_each(held, &code->images)
            oldest = held->last_use < oldest->last_use ? held : oldest;
        if (oldest->image)
            bt_map_remove(&code->image_places, oldest->image->serial);
        bt_image_release(oldest->image);
        *oldest = (struct bt_held_image){bt_image_retain(image), .binary = binary};
        place = (size_t)(oldest - code->images.items) + 1;
        bt_map_put(&code->image_places, image->serial, place);
    }
    code->images.items[place - 1].last_use = ++code->uses;
}

void bt_hot_code_note(struct bt_hot_code *code, const struct bt_capture *capture, uint32_t stack,
                      struct bt_code_address address)
{
    uint32_t location = bt_stack_at(capture, stack)->location;
    uint32_t function = bt_location_at(capture, location)->function;
    enum bt_image_kind kind = address.image->kind;
    if (kind == BT_IMAGE_ELF || kind == BT_IMAGE_ANONYMOUS)
        hold_image(code, address.image, bt_function_at(capture, function)->binary);
    if (kind != BT_IMAGE_ANONYMOUS)
        return;
    /* The last use is the likeliest to have a snapshot still. */
    uint64_t place = bt_map_get(&code->generated_places, location);
    if (!place && code->generated.count == MOST_GENERATED_PLACES)
        return;
    if (!place) {
        bt_array_resize(&code->generated, code->generated.count + 1);
        bt_map_put(&code->generated_places, location, place = code->generated.count);
    }
    code->generated.items[place - 1] =
        (struct bt_generated_place){address.image->serial, address.when};
}

/* ---- Keeping it ---- */

struct keeping {
    const struct bt_hot_code *code;
    struct bt_names *names;
    const struct bt_snapshots *snapshots;
    const struct bt_capture *capture;
};

static bool differs(const struct bt_excerpt *a, const struct bt_excerpt *b)
{
    uint64_t from = BT_MAX(a->offset, b->offset);
    uint64_t to = BT_MIN(a->offset + a->bytes.count, b->offset + b->bytes.count);
    return memcmp(a->bytes.items + (from - a->offset), b->bytes.items + (from - b->offset),
                  (size_t)(to - from)) != 0;
}

static bool is_in_a_snapshot(const struct bt_snapshots *snapshots, struct bt_code_address address)
{
    struct bt_lifetime always = {BT_ALWAYS, BT_ALWAYS};
    bt_array_for_each(snapshot, &snapshots->list)
        if (look_in(snapshot, address.image->serial, address.offset, &always))
            return true;
    return false;
}

/* Adds the function that holds the offset, from the snapshot that is nearest in time. `lifetime` is
 * that of a name which the address has had. */
static void add_from_snapshots(const struct keeping *keeping, struct bt_code_address address,
                               struct bt_lifetime lifetime, size_t limit, bt_excerpts *excerpts)
{
    uint64_t serial = address.image->serial;
    if (!bt_lifetime_holds(&lifetime, address.when)) {
        bt_names_prepare(keeping->names, &address, 1);
        lifetime = bt_names_lifetime(keeping->names, address);
    }

    const struct bt_snapshot *best = NULL;
    const struct bt_excerpt *found = NULL;
    bool has_changed = false;
    bt_array_for_each(snapshot, &keeping->snapshots->list) {
        const struct bt_excerpt *excerpt = look_in(snapshot, serial, address.offset, &lifetime);
        if (!excerpt || snapshot->when.time < keeping->capture->info.start - SNAPSHOT_LIFE)
            continue;
        has_changed |= found && differs(found, excerpt);
        if (!best || llabs(snapshot->when.time - address.when.time) <
                         llabs(best->when.time - address.when.time)) {
            best = snapshot;
            found = excerpt;
        }
    }
    size_t size = bt_excerpts_size(excerpts);
    for (size_t i = 0; found && i <= best->excerpts.count; i++) {
        const struct bt_excerpt *excerpt = i ? &best->excerpts.items[i - 1] : found;
        if (excerpt->entry != found->entry || (i && bt_excerpts_find(excerpts, excerpt->offset)) ||
            size + excerpt->bytes.count > limit)
            continue;
        size += excerpt->bytes.count;
        bt_excerpts_add(excerpts, excerpt);
        bt_array_last(excerpts).flags |= has_changed ? BT_RUN_CHANGED : 0U;
    }
}

/* Without an image unless the place is of generated code that can still be reached. */
static struct bt_code_address generated_at(const struct bt_hot_code *code, struct bt_hot_place hot)
{
    uint64_t index = bt_map_get(&code->generated_places, hot.location);
    const struct bt_generated_place *place = index ? &code->generated.items[index - 1] : NULL;
    uint64_t held = place ? bt_map_get(&code->image_places, place->serial) : 0;
    return held ? (struct bt_code_address){code->images.items[held - 1].image, hot.offset,
                                           place->when}
                : (struct bt_code_address){0};
}

/* The places are named together, since a round trip to the helper for each would hold up a save. */
static void find_in_snapshots(const struct keeping *keeping, const struct bt_code_request *request,
                              bt_excerpts *excerpts)
{
    BT_AUTO_FREE struct bt_code_address *seen = bt_allocate(request->count, sizeof *seen);
    size_t count = 0;
    for (size_t i = 0; i < request->count; i++) {
        seen[count] = generated_at(keeping->code, request->places[i]);
        count += seen[count].image && is_in_a_snapshot(keeping->snapshots, seen[count]);
    }
    bt_names_prepare(keeping->names, seen, count);
    BT_AUTO_FREE struct bt_lifetime *lifetimes = bt_allocate(count, sizeof *lifetimes);
    for (size_t i = 0; i < count; i++)
        lifetimes[i] = bt_names_lifetime(keeping->names, seen[i]);
    for (size_t i = 0; i < count; i++)
        if (!bt_excerpts_find(excerpts, seen[i].offset))
            add_from_snapshots(keeping, seen[i], lifetimes[i], request->limit, excerpts);
}

/* One name can stand for code in several processes, and for several versions in one. Each of those
 * is asked for as it was when it ran. Code without a name has no versions that could be told. */
static void find_generated(const struct keeping *keeping, bool is_unnamed,
                           const struct bt_code_request *request, bt_excerpts *excerpts)
{
    find_in_snapshots(keeping, request, excerpts);
    BT_AUTO_FREE bool *is_asked = bt_allocate(request->count, sizeof *is_asked);
    BT_AUTO_FREE struct bt_hot_place *alike = bt_allocate(request->count, sizeof *alike);
    for (size_t i = 0, asked = 0; i < request->count && asked < MOST_VERSIONS; i++) {
        struct bt_code_address address = generated_at(keeping->code, request->places[i]);
        size_t size = bt_excerpts_size(excerpts);
        if (!address.image || is_asked[i] || size >= request->limit ||
            bt_excerpts_find(excerpts, address.offset))
            continue;
        struct bt_code_request rest = {alike, .limit = request->limit - size};
        for (size_t j = i; j < request->count; j++) {
            struct bt_code_address other = generated_at(keeping->code, request->places[j]);
            if (is_asked[j] || other.image != address.image ||
                bt_excerpts_find(excerpts, other.offset))
                continue;
            is_asked[j] = is_unnamed || j == i;
            if (is_asked[j])
                alike[rest.count++] = request->places[j];
        }
        bt_names_cut_code(keeping->names, address.image, address.when, &rest, excerpts);
        asked++;
    }
}

static void find_code(void *context, uint32_t function, const struct bt_code_request *request,
                      bt_excerpts *excerpts)
{
    const struct keeping *keeping = context;
    if (bt_map_get(&keeping->code->generated_places, request->places[0].location)) {
        find_generated(keeping,
                       bt_function_at(keeping->capture, function)->flags & BT_FUNCTION_UNNAMED,
                       request, excerpts);
        return;
    }
    /* Files without build ids that had one path are one binary, whose code is then in doubt. */
    uint32_t binary = bt_function_at(keeping->capture, function)->binary;
    bool has_id = bt_binary_at(keeping->capture, binary)->build_id;
    struct bt_image *image = NULL;
    bt_array_for_each(held, &keeping->code->images) {
        if (held->binary != binary || held->image->kind != BT_IMAGE_ELF)
            continue;
        if (image && !has_id &&
            (image->inode != held->image->inode || image->modified != held->image->modified))
            return;
        if (!image || image->is_partial || !bt_image_is_untouched(image))
            image = held->image;
    }
    if (image)
        bt_names_cut_code(keeping->names, image, (struct bt_moment){0}, request, excerpts);
}

void bt_hot_code_keep(struct bt_hot_code *code, struct bt_names *names,
                      const struct bt_snapshots *snapshots, struct bt_capture *capture,
                      size_t bound)
{
    struct keeping keeping = {code, names, snapshots, capture};
    bt_keep_hot_code(capture, &code->heat, bound, find_code, &keeping);
}
