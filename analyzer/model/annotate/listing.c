/* Decodes an excerpt into rows, and gives each its lines, its target and its cost. */
#include "analyzer/model/annotate/parts.h"
#include "common/base/paths.h"
#include "common/symbols/resolved.h"

#include <inttypes.h>

struct excerpt_listing {
    struct bt_annotation *annotation;
    const struct bt_capture *capture;
    const struct bt_excerpt *excerpt;
    size_t next_note;
    /* The lines that are in force, by depth of inlining. */
    struct bt_source_place levels[BT_MOST_LEVELS];
    uint32_t declared[BT_MOST_LEVELS];
    size_t depth;
};

static const char *keep_copy(struct excerpt_listing *listing, const char *text)
{
    return bt_annotation_keep(listing->annotation, bt_copy_text(text));
}

static void read_notes(struct excerpt_listing *listing, size_t at, struct bt_code_row *row)
{
    const struct bt_excerpt *excerpt = listing->excerpt;
    for (; listing->next_note < excerpt->notes.count; listing->next_note++) {
        const struct bt_excerpt_note *note = &excerpt->notes.items[listing->next_note];
        if (note->at > at)
            break;
        if (note->kind == BT_NOTE_TARGET && note->at == at)
            row->target = keep_copy(listing, note->name);
        if (note->kind != BT_NOTE_LINE || note->depth > listing->depth ||
            note->depth >= BT_MOST_LEVELS)
            continue;
        listing->levels[note->depth] = (struct bt_source_place){
            keep_copy(listing, note->name), keep_copy(listing, note->file), note->line};
        listing->declared[note->depth] = note->declared;
        listing->depth = note->depth + 1;
    }
}

/* False when the notes do not say that the instruction is the function's. */
static bool place_by_notes(const struct excerpt_listing *listing, struct bt_code_row *row)
{
    uint32_t id = listing->annotation->function;
    const struct bt_function *function = bt_function_row(listing->capture, id);
    const char *name = bt_string_at(listing->capture, function->name);
    size_t depth = row->host != id;
    while (depth && depth < listing->depth &&
           (listing->declared[depth] != function->line ||
            strncmp(listing->levels[depth].function, name, BT_LONGEST_NOTE_TEXT) != 0))
        depth++;
    if (depth >= listing->depth)
        return false;
    row->own = listing->levels[depth];
    row->inner = listing->levels[listing->depth - 1];
    row->is_inlined = depth + 1 < listing->depth;
    return true;
}

static struct bt_source_place place_of(const struct bt_capture *capture, uint32_t id)
{
    const struct bt_location *location = bt_location_at(capture, id);
    return (struct bt_source_place){bt_function_plain_name(capture, location->function),
                                    bt_string_at(capture, location->file), location->line};
}

static void take_site(const struct excerpt_listing *listing, struct bt_annotated_site *site,
                      bool is_placed, struct bt_code_row *row)
{
    site->is_shown = true;
    row->self += site->self;
    row->total += site->total;
    row->samples += site->samples;
    row->callee = site->callee ? site->callee : row->callee;
    if (!is_placed) {
        row->own = place_of(listing->capture, site->own_location);
        row->inner = place_of(listing->capture, site->inner_location);
        row->is_inlined = site->own_location != site->inner_location;
    }
}

/* Without a symbol, a call is named as tables name what it leads to; or else by its samples. */
static void name_call(struct excerpt_listing *listing, struct bt_code_row *row)
{
    const char *binary = bt_function_binary(listing->capture, row->host);
    if (*row->target || row->instruction.flow != BT_FLOW_CALL)
        return;
    if (row->instruction.has_target && *binary != '[') {
        row->target =
            bt_annotation_keep(listing->annotation, bt_format("%s+0x%" PRIx64, bt_path_name(binary),
                                                              row->instruction.target));
    } else if (row->callee) {
        row->target = bt_function_name(listing->capture, row->callee);
        row->is_target_seen = true;
    }
}

void bt_list_excerpt(struct bt_annotation *annotation, const struct bt_capture *capture,
                     const struct bt_excerpt *excerpt, struct bt_decoder *decoder,
                     struct bt_annotated_site *sites, size_t count)
{
    struct excerpt_listing listing = {annotation, capture, .excerpt = excerpt};
    const struct bt_source_place nowhere = {"", "", 0};
    size_t next = 0;
    while (next < count && sites[next].offset < excerpt->offset)
        next++;
    for (size_t at = 0; at < excerpt->bytes.count;) {
        struct bt_code_row row = {.offset = excerpt->offset + at,
                                  .target = "",
                                  .host = sites->host,
                                  .own = nowhere,
                                  .inner = nowhere};
        struct bt_instruction_text text;
        bt_decode(decoder, excerpt->bytes.items + at, excerpt->bytes.count - at,
                  excerpt->address + at, &row.instruction, &text);
        read_notes(&listing, at, &row);
        at += row.instruction.size;
        bool is_placed = place_by_notes(&listing, &row);
        bool is_own = is_placed || row.host == annotation->function;
        for (; next < count && sites[next].offset - excerpt->offset < at; next++) {
            if (!sites[next].is_shown)
                take_site(&listing, &sites[next], is_placed, &row);
            is_own = true;
        }
        if (!is_own)
            continue;
        name_call(&listing, &row);
        row.text =
            bt_annotation_keep(annotation, bt_format("%s%s%s", text.mnemonic,
                                                     *text.operands ? " " : "", text.operands));
        bt_array_push(&annotation->rows, row);
    }
}

char *bt_code_row_text(const struct bt_code_row *row)
{
    return *row->target ? bt_format("%s <%s%s>", row->text, row->is_target_seen ? "mainly " : "",
                                    row->target)
                        : bt_copy_text(row->text);
}
