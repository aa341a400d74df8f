#include "daemon/recorder/saving/addresses.h"

#include "common/symbols/resolved.h"
#include "daemon/recorder/ring/map_sizes.h"

enum {
    MOST_REMEMBERED = 45000
};

static struct bt_code_address address_of(const struct bt_chunk *chunk, uint32_t location_id,
                                         int64_t time)
{
    const struct bt_location *location = bt_location_at(chunk->capture, location_id);
    uint32_t binary = bt_function_at(chunk->capture, location->function)->binary;
    struct bt_image *image = bt_image_at_present(chunk->images.items[binary]);
    return (struct bt_code_address){image, location->offset, bt_chunk_moment(chunk, image, time)};
}

void bt_prepare_names(struct bt_names *names, const struct bt_chunk *chunk)
{
    uint32_t count = bt_row_count(chunk->capture, BT_TABLE_LOCATIONS);
    BT_AUTO_FREE struct bt_code_address *addresses = bt_allocate(count, sizeof *addresses);
    for (uint32_t id = 1; id < count; id++)
        addresses[id] = address_of(chunk, id, chunk->opened);
    bt_names_prepare(names, addresses, count);
}

void bt_addresses_deinit(struct bt_addresses *addresses)
{
    bt_array_deinit(&addresses->first_stacks);
    bt_map_deinit(&addresses->named);
    bt_array_deinit(&addresses->lifetimes);
}

/* ---- What has been named ---- */

static bool is_generated(struct bt_code_address address)
{
    return address.image->kind == BT_IMAGE_ANONYMOUS;
}

static uint32_t flags_of(const struct bt_addresses *addresses, uint32_t location)
{
    return bt_location_at(addresses->chunk->capture, location)->flags;
}

static uint64_t key_of(struct bt_code_address address, uint32_t flags)
{
    uint64_t key = bt_hash_combine(bt_hash_combine(1, address.image->serial), address.offset);
    return bt_hash_combine(key, flags);
}

/* A stack that ends in the address's frames, or 0. Only generated code gets a `lifetime`. */
static uint32_t recall(const struct bt_addresses *addresses, struct bt_code_address address,
                       uint32_t flags, struct bt_lifetime *lifetime)
{
    uint64_t found = bt_map_get(&addresses->named, key_of(address, flags));
    if (!(found >> 32))
        return (uint32_t)found;
    *lifetime = addresses->lifetimes.items[(found >> 32) - 1];
    return bt_lifetime_holds(lifetime, address.when) ? (uint32_t)found : 0;
}

static void remember(struct bt_addresses *addresses, struct bt_code_address address, uint32_t flags,
                     const struct bt_lifetime *lifetime, uint32_t stack)
{
    if (BT_MAX(addresses->named.count, addresses->lifetimes.count) == MOST_REMEMBERED) {
        bt_map_clear(&addresses->named);
        addresses->lifetimes.count = 0;
    }
    uint64_t index = 0;
    if (is_generated(address)) {
        if (!addresses->is_at_once || !bt_lifetime_holds(lifetime, address.when))
            return;
        bt_array_push(&addresses->lifetimes, *lifetime);
        index = addresses->lifetimes.count;
    }
    bt_map_put(&addresses->named, key_of(address, flags), index << 32 | stack);
}

/* ---- One chunk ---- */

static void forget_chunk(struct bt_addresses *addresses)
{
    addresses->names_hold = BT_ALWAYS;
    addresses->first_stacks.count = 0;
    bt_array_resize(&addresses->first_stacks,
                    bt_row_count(addresses->chunk->capture, BT_TABLE_LOCATIONS));
}

void bt_addresses_open(struct bt_addresses *addresses, const struct bt_chunk *chunk)
{
    addresses->chunk = chunk;
    addresses->time = chunk->opened;
    forget_chunk(addresses);
}

void bt_addresses_prepare(struct bt_addresses *addresses)
{
    BT_ARRAY(struct bt_code_address) wanted = {0};
    for (uint32_t id = 1; id < addresses->first_stacks.count; id++) {
        struct bt_code_address address = address_of(addresses->chunk, id, addresses->time);
        if (!address.image)
            continue;
        struct bt_lifetime lifetime;
        uint32_t stack = recall(addresses, address, flags_of(addresses, id), &lifetime);
        if (!stack)
            bt_array_push(&wanted, address);
        else if (!is_generated(address))
            addresses->first_stacks.items[id] = stack;
    }
    bt_names_prepare(addresses->names, wanted.items, wanted.count);
    bt_array_deinit(&wanted);
}

bool bt_addresses_move_to(struct bt_addresses *addresses, int64_t time)
{
    addresses->time = time;
    if (time >= addresses->names_hold.from && time < addresses->names_hold.to)
        return true;
    forget_chunk(addresses);
    return false;
}

/* ---- Frames ---- */

static const struct bt_location *last_frame(const struct bt_capture *capture, uint32_t stack)
{
    return bt_location_at(capture, bt_stack_at(capture, stack)->location);
}

/* A piece of a function is joined to its caller if that is its head, so its frames vary. */
static bool can_be_repeated(const struct bt_capture *capture, uint32_t stack)
{
    for (; !(last_frame(capture, stack)->flags & BT_LOCATION_PIECE);
         stack = bt_stack_at(capture, stack)->parent) {
        if (!(last_frame(capture, stack)->flags & BT_LOCATION_INLINED))
            return true;
    }
    return false;
}

/* A caller's only callee mostly has the next row, which spares a lookup. */
static uint32_t push_frame(struct bt_capture *capture, uint32_t parent, uint32_t location)
{
    if (parent + 1 < bt_row_count(capture, BT_TABLE_STACKS) &&
        bt_stack_at(capture, parent + 1)->parent == parent &&
        bt_stack_at(capture, parent + 1)->location == location)
        return parent + 1;
    return bt_add_stack(capture, (struct bt_stack){parent, location});
}

static uint32_t repeat_frames(struct bt_capture *capture, uint32_t parent, uint32_t first_stack)
{
    uint32_t locations[BT_MOST_LEVELS];
    size_t count = 0;
    uint32_t caller = first_stack;
    for (bool is_inlined = true; is_inlined && count < BT_MOST_LEVELS; count++) {
        is_inlined = last_frame(capture, caller)->flags & BT_LOCATION_INLINED;
        locations[count] = bt_stack_at(capture, caller)->location;
        caller = bt_stack_at(capture, caller)->parent;
    }
    if (caller == parent)
        return first_stack;
    while (count)
        parent = push_frame(capture, parent, locations[--count]);
    return parent;
}

static void note_generated(struct bt_addresses *addresses, uint32_t stack,
                           struct bt_code_address address, const struct bt_lifetime *lifetime)
{
    struct bt_range holds = bt_chunk_times_of(addresses->chunk, address.image, lifetime);
    addresses->names_hold.from = BT_MAX(addresses->names_hold.from, holds.from);
    addresses->names_hold.to = BT_MIN(addresses->names_hold.to, holds.to);

    const struct bt_capture *capture = addresses->capture;
    if (addresses->late_names &&
        bt_function_at(capture, last_frame(capture, stack)->function)->flags & BT_FUNCTION_UNNAMED)
        bt_late_names_add(addresses->late_names, bt_stack_at(capture, stack)->location, address);
}

static uint32_t name_anew(struct bt_addresses *addresses, uint32_t parent,
                          struct bt_code_address address, uint32_t flags,
                          struct bt_lifetime *lifetime)
{
    uint32_t stack =
        bt_names_add_frames(addresses->names, addresses->capture, parent, address,
                            (flags & BT_LOCATION_INFERRED ? BT_NAMES_INFERRED : 0U) |
                                (flags & BT_LOCATION_ENTRY ? BT_NAMES_OUTER_ONLY : 0U));
    if (is_generated(address))
        *lifetime = bt_names_lifetime(addresses->names, address);
    if (can_be_repeated(addresses->capture, stack))
        remember(addresses, address, flags, lifetime, stack);
    return stack;
}

uint32_t bt_addresses_add_frames(struct bt_addresses *addresses, uint32_t parent, uint32_t location)
{
    struct bt_capture *capture = addresses->capture;
    uint32_t *first_stack = &addresses->first_stacks.items[location];
    if (*first_stack)
        return repeat_frames(capture, parent, *first_stack);
    struct bt_code_address address = address_of(addresses->chunk, location, addresses->time);
    if (!address.image)
        return 0;
    struct bt_lifetime lifetime = {BT_ALWAYS, BT_ALWAYS};
    uint32_t flags = flags_of(addresses, location);
    uint32_t stack = recall(addresses, address, flags, &lifetime);
    stack = stack ? repeat_frames(capture, parent, stack)
                  : name_anew(addresses, parent, address, flags, &lifetime);
    if (can_be_repeated(capture, stack))
        *first_stack = stack;
    if (addresses->hot_code)
        bt_hot_code_note(addresses->hot_code, capture, stack, address);
    if (is_generated(address))
        note_generated(addresses, stack, address, &lifetime);
    return stack;
}
