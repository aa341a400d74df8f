#include "daemon/names/names.h"

#include "common/base/cursor.h"
#include "common/symbols/resolved.h"
#include "daemon/names/asking.h"
#include "daemon/names/helper_process.h"

#include <errno.h>

#define MOST_CACHED_BYTES (8 << 20)
/* What a string and an address cost in the cache, besides their text and levels. */
#define ENTRY_BYTES 48

/* A struct bt_level, with ids in `strings`. */
struct cached_level {
    uint32_t function;
    uint32_t parameters;
    uint32_t origin;
    uint32_t declared_file;
    uint32_t file;
    uint32_t declared_line;
    uint32_t line;
    bool is_piece;
    bool is_unnamed;
    bool is_estimated;
    bool is_last;
};

/* How much is asked of the helper for an image. Each failure is a step down. */
enum detail {
    EVERYTHING,
    EVERYTHING_AGAIN, /* the helper may have died of something else */
    WITHOUT_DWARF,
    NOTHING,
};

struct trouble {
    uint64_t serial;
    enum detail detail;
    char *cause;
};

struct bt_names {
    struct bt_helper helper;
    struct bt_capture *strings; /* nothing else of it is used */
    BT_ARRAY(struct cached_level) levels;
    struct bt_map first_level; /* index plus one, by image and offset */
    BT_ARRAY(struct bt_lifetime) lifetimes;
    struct bt_map lifetime_index; /* likewise, for generated code */
    struct bt_map problems;       /* by image: what the helper could not read, in `strings` */
    struct bt_map codeless;       /* the images at whose code the helper failed */
    size_t bytes;
    BT_ARRAY(struct trouble) troubles;
    bool was_hurried; /* so some of the troubles may pass */
};

struct bt_names *bt_names_create(void)
{
    struct bt_names *names = bt_new(struct bt_names);
    names->strings = bt_capture_create();
    return names;
}

static void forget(struct bt_names *names)
{
    bt_capture_destroy(names->strings);
    names->strings = bt_capture_create();
    bt_array_deinit(&names->levels);
    bt_array_deinit(&names->lifetimes);
    bt_map_deinit(&names->lifetime_index);
    bt_map_deinit(&names->first_level);
    bt_map_deinit(&names->problems);
    bt_map_deinit(&names->codeless);
    names->bytes = 0;
    names->was_hurried = false;
    bt_array_for_each(trouble, &names->troubles)
        free(trouble->cause);
    bt_array_deinit(&names->troubles);
}

void bt_names_rest(struct bt_names *names)
{
    bt_helper_stop(&names->helper);
    forget(names);
}

void bt_names_destroy(struct bt_names *names)
{
    if (!names)
        return;
    bt_names_rest(names);
    bt_capture_destroy(names->strings);
    free(names);
}

void bt_names_add_waiter(struct bt_names *names)
{
    names->helper.waiters++;
}

void bt_names_remove_waiter(struct bt_names *names)
{
    if (--names->helper.waiters == 0 && names->was_hurried)
        forget(names);
}

bool bt_names_are_awaited(const struct bt_names *names)
{
    return names->helper.waiters > 0;
}

static uint64_t key_of(struct bt_code_address address)
{
    return bt_hash_combine(bt_hash_combine(1, address.image->serial), address.offset);
}

static struct trouble *trouble_with(const struct bt_names *names, const struct bt_image *image)
{
    bt_array_for_each(trouble, &names->troubles)
        if (trouble->serial == image->serial)
            return trouble;
    return NULL;
}

static enum detail detail_for(const struct bt_names *names, const struct bt_image *image)
{
    const struct trouble *trouble = trouble_with(names, image);
    return trouble ? trouble->detail : EVERYTHING;
}

static void note_failure(struct bt_names *names, const struct bt_image *image,
                         const struct bt_error *error)
{
    struct trouble *trouble = trouble_with(names, image);
    if (!trouble) {
        bt_array_push(&names->troubles, (struct trouble){.serial = image->serial});
        trouble = &bt_array_last(&names->troubles);
        names->bytes += sizeof *error;
    }
    names->was_hurried |= error->code == EBUSY;
    bool skips_retry =
        trouble->detail == EVERYTHING && (error->code == ETIMEDOUT || error->code == EBUSY);
    trouble->detail = skips_retry ? WITHOUT_DWARF : trouble->detail + 1;
    bt_replace_text(&trouble->cause, error->message);
}

static uint32_t cache_text(struct bt_names *names, const char *text)
{
    uint32_t next = bt_row_count(names->strings, BT_TABLE_STRINGS);
    uint32_t id = bt_add_string(names->strings, text);
    if (id == next)
        names->bytes += strlen(text) + ENTRY_BYTES;
    return id;
}

static bool cache_answer(struct bt_names *names, struct bt_code_address address,
                         struct bt_cursor *reply)
{
    bool is_unnamed = bt_cursor_u8(reply), is_estimated = bt_cursor_u8(reply);
    size_t count = bt_cursor_u8(reply), first = names->levels.count;
    for (size_t i = 0; i < count; i++) {
        struct cached_level level = {
            .is_unnamed = is_unnamed, .is_estimated = is_estimated, .is_last = i + 1 == count};
        level.function = cache_text(names, bt_cursor_text(reply));
        level.parameters = cache_text(names, bt_cursor_text(reply));
        level.origin = cache_text(names, bt_cursor_text(reply));
        level.declared_file = cache_text(names, bt_cursor_text(reply));
        level.file = cache_text(names, bt_cursor_text(reply));
        level.declared_line = bt_cursor_u32(reply);
        level.line = bt_cursor_u32(reply);
        level.is_piece = bt_cursor_u8(reply);
        bt_array_push(&names->levels, level);
    }
    names->bytes += count * sizeof(struct cached_level) + ENTRY_BYTES;
    if (reply->failed || count == 0 || count > BT_MOST_LEVELS)
        return false;
    bt_map_put(&names->first_level, key_of(address), first + 1);
    return true;
}

/* Generated code is asked for again and again, so its one level takes the place of the last. A name
 * stays when the compiler's file has gone. */
static bool cache_generated(struct bt_names *names, struct bt_code_address address,
                            struct bt_cursor *reply)
{
    struct bt_lifetime lifetime;
    const uint8_t *bytes = bt_cursor_bytes(reply, sizeof lifetime);
    uint64_t key = key_of(address), old = bt_map_get(&names->first_level, key);
    size_t count = names->levels.count;
    if (!cache_answer(names, address, reply) || names->levels.count != count + 1)
        return false;
    memcpy(&lifetime, bytes, sizeof lifetime);
    uint64_t index = bt_map_get(&names->lifetime_index, key);
    if (!index) {
        bt_array_push(&names->lifetimes, lifetime);
        bt_map_put(&names->lifetime_index, key, names->lifetimes.count);
        names->bytes += sizeof lifetime + ENTRY_BYTES;
        return true;
    }
    struct cached_level level = names->levels.items[--names->levels.count];
    names->bytes -= sizeof level + ENTRY_BYTES;
    bt_map_put(&names->first_level, key, old);
    if (!level.is_unnamed || !bt_lifetime_holds(&names->lifetimes.items[index - 1], address.when)) {
        names->levels.items[old - 1] = level;
        names->lifetimes.items[index - 1] = lifetime;
    }
    return true;
}

bool bt_names_ask(struct bt_names *names, const struct bt_image *image, struct bt_moment when,
                  enum bt_helper_job job, const bt_buffer *question, bt_buffer *reply,
                  struct bt_error *error)
{
    BT_AUTO_BUFFER body = {0};
    bt_buffer_add(&body, image->path, strlen(image->path) + 1);
    bt_buffer_add(&body, image->build_id, strlen(image->build_id) + 1);
    const char *jitdump = image->jitdump_path ? image->jitdump_path : "";
    bt_buffer_add(&body, jitdump, strlen(jitdump) + 1);
    bt_buffer_add(&body, question->items, question->count);

    /* An overwritten file is as good as gone, though its debug file may still be there. */
    bool is_gone = image->kind == BT_IMAGE_ELF && !bt_image_is_intact(image);
    struct bt_names_request request = {
        .serial = image->serial,
        .modified = image->modified,
        .when = when,
        .kind = is_gone ? BT_IMAGE_UNREADABLE : image->kind,
        .pid = image->pid,
        .inner_pid = image->inner_pid,
        .without_dwarf = detail_for(names, image) == WITHOUT_DWARF,
        .size = (uint32_t)body.count,
        .job = job,
    };
    return bt_helper_ask(&names->helper, &request, is_gone ? -1 : image->fd, body.items, reply,
                         error);
}

bool bt_names_may_ask_for_code(const struct bt_names *names, const struct bt_image *image)
{
    return detail_for(names, image) != NOTHING && !bt_map_get(&names->codeless, image->serial);
}

void bt_names_give_up_code(struct bt_names *names, const struct bt_image *image,
                           const struct bt_error *error)
{
    bt_map_put(&names->codeless, image->serial, 1);
    names->was_hurried |= error->code == EBUSY;
    names->bytes += ENTRY_BYTES;
}

/* For addresses in one image. True when there is nothing to fall back from. */
static bool ask(struct bt_names *names, const struct bt_code_address *addresses, size_t count,
                struct bt_error *error)
{
    const struct bt_image *image = addresses[0].image;
    BT_AUTO_BUFFER offsets = {0};
    for (size_t i = 0; i < count; i++)
        bt_buffer_add_integer(&offsets, addresses[i].offset, 8);
    bool is_intact = bt_image_is_intact(image);
    BT_AUTO_BUFFER reply = {0};
    if (!bt_names_ask(names, image, addresses[0].when, BT_HELPER_NAMES, &offsets, &reply, error))
        return false;
    struct bt_cursor answers = bt_cursor_over(reply.items, reply.count);
    bool is_good = !is_intact || bt_image_is_intact(image);
    for (size_t i = 0; i < count && is_good; i++)
        is_good = (image->kind == BT_IMAGE_ANONYMOUS ? cache_generated
                                                     : cache_answer)(names, addresses[i], &answers);
    uint32_t problem = is_good ? cache_text(names, bt_cursor_text(&answers)) : 0;
    if (problem)
        bt_map_put(&names->problems, image->serial, problem);
    if (!is_good)
        bt_helper_stop(&names->helper);
    return is_good || bt_fail(error, "the file changed while it was read");
}

static void ask_until_answered(struct bt_names *names, const struct bt_code_address *addresses,
                               size_t count)
{
    const struct bt_image *image = addresses[0].image;
    struct bt_error error;
    while (detail_for(names, image) != NOTHING && !ask(names, addresses, count, &error))
        note_failure(names, image, &error);
    struct trouble *trouble = trouble_with(names, image);
    if (trouble && trouble->detail == EVERYTHING_AGAIN)
        trouble->detail = EVERYTHING;
}

static int compare_addresses(const void *first, const void *second)
{
    const struct bt_code_address *a = first, *b = second;
    return a->image != b->image ? BT_COMPARE(a->image->serial, b->image->serial)
                                : BT_COMPARE(a->offset, b->offset);
}

static bool is_settled(const struct bt_names *names, struct bt_code_address address)
{
    return address.image->kind != BT_IMAGE_ANONYMOUS &&
           bt_map_get(&names->first_level, key_of(address));
}

struct bt_lifetime bt_names_lifetime(const struct bt_names *names, struct bt_code_address address)
{
    uint64_t index = bt_map_get(&names->lifetime_index, key_of(address));
    return index ? names->lifetimes.items[index - 1] : (struct bt_lifetime){BT_ALWAYS, BT_ALWAYS};
}

static bool is_out_of_date(const struct bt_names *names, struct bt_code_address address)
{
    if (address.image->kind != BT_IMAGE_ANONYMOUS)
        return false;
    struct bt_lifetime lifetime = bt_names_lifetime(names, address);
    return !bt_lifetime_holds(&lifetime, address.when);
}

/* Its image is NULL unless this is generated code of a process that was forked. */
static struct bt_code_address before_fork(struct bt_code_address address)
{
    const struct bt_image *image = address.image;
    return (struct bt_code_address){
        image->inherited.image, address.offset, {image->inherited.time, image->inherited.map_size}};
}

void bt_names_prepare(struct bt_names *names, const struct bt_code_address *addresses, size_t count)
{
    if (names->bytes > MOST_CACHED_BYTES)
        forget(names);
    BT_ARRAY(struct bt_code_address) wanted = {0};
    for (size_t i = 0; i < count; i++)
        for (struct bt_code_address address = addresses[i];
             address.image && !is_settled(names, address); address = before_fork(address))
            bt_array_push(&wanted, address);
    bt_array_sort(&wanted, compare_addresses);

    struct bt_code_address batch[BT_MOST_OFFSETS_ASKED];
    size_t size = 0;
    bt_array_for_each(address, &wanted) {
        if (address > wanted.items && compare_addresses(address - 1, address) == 0)
            continue;
        if (size == BT_COUNT_OF(batch) || (size > 0 && batch[0].image != address->image)) {
            ask_until_answered(names, batch, size);
            size = 0;
        }
        batch[size++] = *address;
    }
    if (size > 0)
        ask_until_answered(names, batch, size);
    bt_array_deinit(&wanted);
}

static bool recall(const struct bt_names *names, struct bt_code_address address,
                   struct bt_resolved *resolved)
{
    uint64_t found = bt_map_get(&names->first_level, key_of(address));
    resolved->count = 0;
    for (bool is_over = !found; !is_over;) {
        const struct cached_level *level = &names->levels.items[found - 1 + resolved->count];
        resolved->levels[resolved->count++] = (struct bt_level){
            .function = bt_string_at(names->strings, level->function),
            .parameters = bt_string_at(names->strings, level->parameters),
            .origin = bt_string_at(names->strings, level->origin),
            .declared_file = bt_string_at(names->strings, level->declared_file),
            .file = bt_string_at(names->strings, level->file),
            .declared_line = level->declared_line,
            .line = level->line,
            .is_piece = level->is_piece,
        };
        resolved->is_unnamed = level->is_unnamed;
        resolved->is_estimated = level->is_estimated;
        is_over = level->is_last;
    }
    return found;
}

static void warn(const struct bt_names *names, struct bt_info *info, const struct bt_image *image,
                 bool is_unnamed)
{
    const struct trouble *trouble = trouble_with(names, image);
    const char *name = bt_image_name(image);
    const char *advice = *image->build_id ? "; `backtrail symbolize` can add them" : "";
    uint32_t problem = (uint32_t)bt_map_get(&names->problems, image->serial);
    bt_warn_of_unread(info, image->path, bt_string_at(names->strings, problem));
    if (trouble && trouble->detail >= WITHOUT_DWARF)
        bt_info_warn_of(info, BT_CODE_MISSING_NAMES, name, "%s of %s are missing: %s%s",
                        trouble->detail == NOTHING ? "the names" : "the source lines", image->path,
                        trouble->cause, advice);
    else if (is_unnamed && image->kind == BT_IMAGE_UNREADABLE && image->is_busy)
        bt_info_warn_of(info, BT_CODE_MISSING_NAMES, name,
                        "the names of %s are missing: its disk has not answered%s", image->path,
                        advice);
    else if (is_unnamed && image->kind == BT_IMAGE_UNREADABLE && *image->path == '/')
        bt_info_warn_of(info, BT_CODE_MISSING_NAMES, name,
                        "the names of %s are missing: it was gone, replaced or unreadable, or "
                        "is no ELF file, as Windows code is not%s",
                        image->path, advice);
    else if (is_unnamed && image->kind == BT_IMAGE_ELF && !bt_image_is_intact(image))
        bt_info_warn_of(info, BT_CODE_MISSING_NAMES, name,
                        "names of %s may be missing: it was overwritten after it was loaded%s",
                        image->path, advice);
}

uint32_t bt_names_add_frames(struct bt_names *names, struct bt_capture *capture, uint32_t parent,
                             struct bt_code_address address, unsigned flags)
{
    if (!address.image)
        return bt_add_named_frame(capture, parent, BT_NAME_UNKNOWN, BT_FUNCTION_PLACEHOLDER);
    struct bt_resolved resolved;
    BT_AUTO_FREE char *made_name = NULL;
    if (is_out_of_date(names, address) || !recall(names, address, &resolved)) {
        bt_names_prepare(names, &address, 1);
        if (is_out_of_date(names, address) || !recall(names, address, &resolved))
            made_name = bt_resolved_unnamed(&resolved, address.image, address.offset);
    }
    if (resolved.is_unnamed && address.image->inherited.image)
        return bt_names_add_frames(names, capture, parent, before_fork(address), flags);
    if (flags & BT_NAMES_OUTER_ONLY)
        bt_resolved_drop_inlined(&resolved);

    uint32_t functions = bt_row_count(capture, BT_TABLE_FUNCTIONS);
    uint32_t stack = bt_add_resolved_frames(capture, parent, bt_add_image(capture, address.image),
                                            address.offset, &resolved,
                                            flags & BT_NAMES_INFERRED ? BT_LOCATION_INFERRED : 0);
    if (bt_row_count(capture, BT_TABLE_FUNCTIONS) > functions)
        warn(names, &capture->info, address.image, resolved.is_unnamed);
    return stack;
}
