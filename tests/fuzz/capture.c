/* The .trail reader. Hardly a changed file gets past the checksums and zstd, so an input that does
 * not begin like a capture is a recipe for one. It gives for each section
 *
 *     type (1 byte), size of the plain part (2), size of the part to compress (2), and both parts.
 */
#include "common/capture/coding/columns.h"
#include "common/capture/reader.h"
#include "common/capture/scan.h"
#include "common/capture/section.h"
#include "common/capture/writer.h"
#include "tests/fuzz/captures.h"

#include <fcntl.h>
#include <unistd.h>

static void add_part(bt_buffer *part, struct bt_cursor *recipe, size_t size)
{
    size = BT_MIN(size, bt_cursor_remaining(recipe));
    bt_buffer_add(part, bt_cursor_bytes(recipe, size), size);
}

static void follow_recipe(struct bt_cursor recipe, bt_buffer *file)
{
    bt_buffer_add(file, BT_FILE_MAGIC, BT_FILE_MAGIC_SIZE);
    bt_buffer_add_integer(file, BT_FORMAT_VERSION, 4);
    for (size_t index = 0; bt_cursor_remaining(&recipe) >= 5;) {
        enum bt_section_type type = bt_cursor_u8(&recipe);
        size_t plain_size = bt_cursor_u16(&recipe), packed_size = bt_cursor_u16(&recipe);
        BT_AUTO_BUFFER payload = {0};
        BT_AUTO_BUFFER unpacked = {0};
        if (type == BT_SECTION_INDEX && !index)
            index = file->count;
        if (type == BT_SECTION_END) {
            bt_buffer_add_integer(&payload, file->count, 8);
            bt_buffer_add_integer(&payload, index, 8);
        }
        add_part(&payload, &recipe, plain_size);
        add_part(&unpacked, &recipe, packed_size);
        if (unpacked.count)
            bt_compress(&unpacked, &payload);
        bt_section_add(file, type, &payload);
    }
}

static bt_buffer recipe_for(const bt_buffer *file)
{
    static const int varints_before_zstd[BT_SECTION_DIGEST + 1] = {
        [BT_SECTION_TABLE] = 3, [BT_SECTION_EVENTS] = 2, [BT_SECTION_INDEX] = 1};
    bt_buffer recipe = {0};
    struct bt_cursor cursor = bt_cursor_over(file->items, file->count);
    bt_cursor_bytes(&cursor, BT_FILE_HEADER_SIZE);
    for (struct bt_section section; bt_section_read_header(&cursor, &section);) {
        struct bt_cursor payload = bt_cursor_slice(&cursor, section.size);
        BT_AUTO_BUFFER unpacked = {0};
        for (int i = 0; i < varints_before_zstd[section.type]; i++)
            bt_cursor_varint(&payload);
        size_t from = section.type == BT_SECTION_END ? 16 : 0;
        size_t to = payload.position ? payload.position : payload.size;
        if (to < payload.size)
            FUZZ_REQUIRE(bt_decompress(payload.bytes + to, payload.size - to, &unpacked), "a seed");
        bt_buffer_add_integer(&recipe, section.type, 1);
        bt_buffer_add_integer(&recipe, to - from, 2);
        bt_buffer_add_integer(&recipe, unpacked.count, 2);
        bt_buffer_add(&recipe, payload.bytes + from, to - from);
        bt_buffer_add(&recipe, unpacked.items, unpacked.count);
    }
    return recipe;
}

static void add_with_digests(fuzz_seeds *seeds)
{
    struct bt_error error;
    bt_buffer first = {0};
    bt_buffer_add(&first, seeds->items[0].items, seeds->items[0].count);
    BT_AUTO_CAPTURE *capture = bt_capture_parse(&first, NULL, &error);
    BT_AUTO_FREE char *path = fuzz_path("digested");
    BT_AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    struct bt_writer *writer = bt_writer_create(fd);
    bt_writer_digest_all(writer);
    FUZZ_REQUIRE(capture && bt_writer_finish(writer, capture, &error), error.message);
    bt_writer_destroy(writer);
    fuzz_add_seed_file(seeds, path);
}

static void prepare(fuzz_seeds *seeds)
{
    fuzz_add_exports(seeds, "trail");
    add_with_digests(seeds);
    for (size_t i = 0, files = seeds->count; i < files; i++)
        bt_array_push(seeds, recipe_for(&seeds->items[i]));
}

static void peek(int fd)
{
    struct bt_info info;
    bt_info_init(&info);
    bt_capture_peek(fd, &(struct bt_file_heading){0}, &info, &(struct bt_error){0});
    bt_info_deinit(&info);
}

static void require_alike(const struct bt_capture *a, const struct bt_capture *b)
{
    FUZZ_REQUIRE(a->info.warnings.count == b->info.warnings.count, "both see the damage");
    for (enum bt_table_id table = BT_TABLE_STRINGS; table < BT_TABLE_END; table++)
        FUZZ_REQUIRE(bt_row_count(a, table) == bt_row_count(b, table), "both have the rows");
    for (uint32_t track = 1; track < bt_row_count(a, BT_TABLE_TRACKS); track++)
        FUZZ_REQUIRE(bt_track_events_at(a, track)->count == bt_track_events_at(b, track)->count,
                     "both have the events");
}

/* A small file is loaded, a large one is read in place, and a huge one by its index. Every input
 * is read in all three ways. */
static bool run(const uint8_t *bytes, size_t size)
{
    struct bt_error error;
    BT_AUTO_BUFFER file = {0};
    if (bt_is_trail(bytes, size))
        bt_buffer_add(&file, bytes, size);
    else
        follow_recipe(bt_cursor_over(bytes, size), &file);
    BT_AUTO_FREE char *path = fuzz_path("input");
    fuzz_write(path, file.items, file.count);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    peek(fd);
    BT_AUTO_CAPTURE *by_index = bt_capture_parse_by_index(dup(fd), file.count, NULL, &error);
    BT_AUTO_CAPTURE *in_place = bt_capture_parse_in_place(fd, file.count, NULL, &error);
    BT_AUTO_CAPTURE *loaded = bt_open_capture(path, NULL, &error);
    FUZZ_REQUIRE(!in_place == !loaded, error.message);
    if (loaded)
        require_alike(in_place, loaded);
    struct bt_capture *ways[] = {loaded, in_place, by_index};
    struct bt_capture *used = ways[file.count / 32 % BT_COUNT_OF(ways)];
    if (used)
        fuzz_use(used, file.count);
    return loaded;
}

const struct fuzz_target fuzz_target = {prepare, run};
