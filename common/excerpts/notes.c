#include "common/excerpts/notes.h"

/* The notes that are in force, by depth. */
struct line_chain {
    size_t notes[BT_MOST_LEVELS];
    size_t count;
};

static char *copy_bounded(const char *text)
{
    return bt_format("%.*s", BT_LONGEST_NOTE_TEXT, text);
}

static bool says_same(const struct bt_excerpt_note *note, const struct bt_level *level)
{
    return note->line == level->line && note->declared == level->declared_line &&
           strncmp(note->name, level->function, BT_LONGEST_NOTE_TEXT) == 0 &&
           strncmp(note->file, level->file, BT_LONGEST_NOTE_TEXT) == 0;
}

static void note_lines(struct bt_excerpt *excerpt, struct bt_symbols *symbols, size_t at,
                       struct line_chain *chain)
{
    struct bt_resolved resolved;
    bt_symbols_resolve_address(symbols, excerpt->address + at, &resolved);
    if (!chain->count && resolved.count == 1 && !resolved.levels[0].line)
        return;
    size_t depth = 0;
    while (depth < BT_MIN(chain->count, resolved.count) &&
           says_same(&excerpt->notes.items[chain->notes[depth]], &resolved.levels[depth]))
        depth++;
    /* Only a note ends the levels that are deeper than it. */
    if (depth == resolved.count && depth < chain->count)
        depth--;
    for (chain->count = resolved.count; depth < resolved.count; depth++) {
        const struct bt_level *level = &resolved.levels[depth];
        chain->notes[depth] = excerpt->notes.count;
        bt_array_push(&excerpt->notes,
                      (struct bt_excerpt_note){
                          (uint32_t)at, BT_NOTE_LINE, (uint32_t)depth, level->declared_line,
                          level->line, copy_bounded(level->function), copy_bounded(level->file)});
    }
}

static void note_target(struct bt_excerpt *excerpt, struct bt_symbols *symbols, size_t at,
                        uint64_t target)
{
    BT_AUTO_FREE char *name = bt_symbols_label(symbols, target);
    if (name)
        bt_array_push(&excerpt->notes, (struct bt_excerpt_note){(uint32_t)at, BT_NOTE_TARGET,
                                                                .name = copy_bounded(name),
                                                                .file = bt_copy_text("")});
}

void bt_excerpt_add_notes(struct bt_excerpt *excerpt, struct bt_symbols *symbols,
                          struct bt_decoder *decoder, struct bt_bounds bounds)
{
    struct line_chain chain = {.count = 0};
    uint64_t last_key = 0;
    struct bt_instruction instruction = {.size = 1};
    for (size_t at = 0; at < excerpt->bytes.count; at += instruction.size) {
        uint64_t address = excerpt->address + at, key = bt_symbols_line_key(symbols, address);
        if (key != last_key)
            note_lines(excerpt, symbols, at, &chain);
        last_key = key;
        if (decoder)
            bt_decode(decoder, excerpt->bytes.items + at, excerpt->bytes.count - at, address,
                      &instruction, NULL);
        if (instruction.has_target &&
            (instruction.target < bounds.start || instruction.target >= bounds.end ||
             (instruction.flow == BT_FLOW_CALL && instruction.target == bounds.start)))
            note_target(excerpt, symbols, at, instruction.target);
    }
}
