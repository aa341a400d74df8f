#include "common/excerpts/cutting.h"

#include "common/code/instruction.h"
#include "common/excerpts/notes.h"
#include "common/excerpts/window.h"

#define FIRST_RADIUS 64
#define MOST_PADDING 64

/* One window, and which of its bytes are to be kept. Places are counted from its start. */
struct cut {
    struct bt_code_window window;
    struct bt_decoder *decoder; /* NULL in a build without one */
    BT_ARRAY(struct bt_hot_place) places;
    bool *is_kept;
    size_t room; /* how many more may be */
    bool is_short;
};

static bool decode_at(const struct cut *cut, size_t at, struct bt_instruction *instruction)
{
    return bt_decode(cut->decoder, cut->window.bytes + at, cut->window.size - at,
                     cut->window.address + at, instruction, NULL);
}

static bool keep(struct cut *cut, size_t at, size_t size)
{
    cut->is_short |= size > cut->room;
    if (size > cut->room)
        return false;
    memset(cut->is_kept + at, true, size);
    cut->room -= size;
    return true;
}

/* ---- Code with known bounds ---- */

/* Marks ever more around each place, and then takes the instructions that begin there. */
static void keep_around_places(struct cut *cut)
{
    size_t size = cut->window.size, left = cut->room;
    BT_AUTO_FREE bool *is_near = bt_allocate(size, sizeof *is_near);
    left -= BT_MIN(left / 2, cut->places.count * BT_LONGEST_INSTRUCTION);
    for (size_t radius = FIRST_RADIUS; left && radius / 2 < size; radius *= 2) {
        bt_array_for_each(place, &cut->places) {
            size_t from = (size_t)(place->offset - BT_MIN(place->offset, radius));
            size_t to = (size_t)BT_MIN(place->offset + radius, size);
            for (size_t at = from; at < to && left; at++) {
                left -= !is_near[at];
                is_near[at] = true;
            }
        }
    }
    struct bt_instruction instruction;
    for (size_t at = 0; at < size; at += instruction.size) {
        decode_at(cut, at, &instruction);
        if (is_near[at])
            keep(cut, at, instruction.size);
    }
}

static void keep_bounded(struct cut *cut)
{
    if (keep(cut, 0, cut->window.size))
        return;
    if (cut->decoder)
        keep_around_places(cut);
    else
        keep(cut, 0, cut->room);
}

/* ---- Code that may have data in it ---- */

static void follow_from(struct cut *cut, size_t start)
{
    BT_ARRAY(size_t) starts = {0};
    bt_array_push(&starts, start);
    for (size_t next = 0; next < starts.count; next++) {
        struct bt_instruction instruction;
        for (size_t at = starts.items[next]; at < cut->window.size; at += instruction.size) {
            if (cut->is_kept[at] || !decode_at(cut, at, &instruction) ||
                memchr(cut->is_kept + at, true, instruction.size) ||
                !keep(cut, at, instruction.size))
                break;
            enum bt_flow flow = instruction.flow;
            uint64_t target = instruction.target - cut->window.address;
            if (instruction.has_target && flow != BT_FLOW_CALL && target < cut->window.size)
                bt_array_push(&starts, (size_t)target);
            if (flow == BT_FLOW_JUMP || flow == BT_FLOW_RETURN || flow == BT_FLOW_TRAP)
                break;
        }
    }
    bt_array_deinit(&starts);
}

/* Where the padding that begins at `at` ends. */
static size_t skip_padding(const struct cut *cut, size_t at)
{
    struct bt_instruction instruction;
    size_t end = BT_MIN(at + MOST_PADDING, cut->window.size);
    while (at < end && !cut->is_kept[at] && decode_at(cut, at, &instruction) &&
           instruction.is_padding)
        at += instruction.size;
    return at;
}

/* So that an aligned loop does not come apart from what is before it. */
static void keep_padding_between(struct cut *cut)
{
    for (size_t at = 1; at < cut->window.size; at++) {
        if (!cut->is_kept[at - 1] || cut->is_kept[at])
            continue;
        size_t end = skip_padding(cut, at);
        if (end < cut->window.size && cut->is_kept[end] && !cut->is_kept[end - 1])
            keep(cut, at, end - at);
    }
}

static void keep_followed(struct cut *cut)
{
    const struct bt_code_window *window = &cut->window;
    if (!cut->decoder)
        return;
    bt_array_for_each(place, &cut->places)
        if (place->is_exact)
            follow_from(cut, (size_t)place->offset);
    if (window->has_bounds && window->bounds.start == window->address)
        follow_from(cut, skip_padding(cut, 0));
    keep_padding_between(cut);
}

/* ---- Windows ---- */

static void add_excerpts(const struct cut *cut, struct bt_symbols *symbols, bt_excerpts *excerpts)
{
    const struct bt_code_window *window = &cut->window;
    for (size_t from = 0, to; from < window->size; from = to) {
        const bool *end = memchr(cut->is_kept + from, !cut->is_kept[from], window->size - from);
        to = end ? (size_t)(end - cut->is_kept) : window->size;
        if (!cut->is_kept[from])
            continue;
        struct bt_excerpt excerpt = {
            .offset = window->offset + from,
            .address = window->address + from,
            .entry = window->offset + (window->has_bounds ? 0 : from),
            .machine = window->machine,
            .flags = window->flags | (cut->is_short ? BT_RUN_CUT : 0U),
        };
        bt_buffer_add(&excerpt.bytes, window->bytes + from, to - from);
        bt_excerpt_add_notes(&excerpt, symbols, cut->decoder, window->bounds);
        bt_array_push(excerpts, excerpt);
    }
}

/* Takes the places from `first` on that are of the window's function. Without bounds, those are the
 * ones that have none either, and are not so near an edge that their code may go past it. */
static void gather_places(struct cut *cut, struct bt_symbols *symbols,
                          const struct bt_code_request *request, size_t first, bool *is_done)
{
    const struct bt_code_window *window = &cut->window;
    uint64_t middle = request->places[first].offset, reach = window->size / 4;
    for (size_t i = first; i < request->count; i++) {
        struct bt_hot_place place = request->places[i];
        struct bt_generated_function other;
        if (is_done[i] || place.offset - window->offset >= window->size)
            continue;
        if (!window->has_bounds && (place.offset - middle + reach > 2 * reach ||
                                    bt_symbols_generated(symbols, place.offset, &other)))
            continue;
        is_done[i] = true;
        place.offset -= window->offset;
        bt_array_push(&cut->places, place);
    }
}

void bt_excerpts_cut(struct bt_symbols *symbols, const struct bt_code_request *request,
                     const bt_excerpts *known, bt_excerpts *excerpts)
{
    BT_CLEANUP(bt_code_reader_deinit) struct bt_code_reader reader = {symbols, .known = known};
    BT_AUTO_FREE bool *is_done = bt_allocate(request->count, sizeof *is_done);
    size_t room = request->limit;
    for (size_t i = 0; i < request->count && room >= BT_LONGEST_INSTRUCTION; i++) {
        struct cut cut = {.room = room};
        uint64_t offset = request->places[i].offset;
        if (is_done[i] || bt_excerpts_find(excerpts, offset) ||
            !bt_code_window_open(&reader, offset, &cut.window))
            continue;
        /* Nothing here tells 32-bit ARM's two instruction sets apart. */
        enum bt_instruction_set set = bt_instruction_set_of(cut.window.machine);
        if (set == BT_SET_UNKNOWN || set == BT_SET_ARM)
            return;
        cut.decoder = bt_decoder_create_without_text(set);
        cut.is_kept = bt_allocate(cut.window.size, sizeof *cut.is_kept);
        gather_places(&cut, symbols, request, i, is_done);
        (cut.window.flags & BT_RUN_FOLLOWED ? keep_followed : keep_bounded)(&cut);
        add_excerpts(&cut, symbols, excerpts);
        room = cut.room;
        free(cut.is_kept);
        bt_array_deinit(&cut.places);
        bt_decoder_destroy(cut.decoder);
    }
}
