#include "common/excerpts/excerpt.h"

static const char digits[] = "0123456789abcdef";

void bt_excerpts_deinit(bt_excerpts *excerpts)
{
    bt_array_for_each(excerpt, excerpts) {
        bt_array_for_each(note, &excerpt->notes) {
            free(note->name);
            free(note->file);
        }
        bt_array_deinit(&excerpt->notes);
        bt_buffer_deinit(&excerpt->bytes);
    }
    bt_array_deinit(excerpts);
}

const struct bt_excerpt *bt_excerpts_find(const bt_excerpts *excerpts, uint64_t offset)
{
    bt_array_for_each(excerpt, excerpts)
        if (bt_excerpt_holds(excerpt, offset))
            return excerpt;
    return NULL;
}

void bt_excerpts_add(bt_excerpts *excerpts, const struct bt_excerpt *excerpt)
{
    struct bt_excerpt copy = {excerpt->offset, excerpt->address, excerpt->entry, excerpt->machine,
                              .flags = excerpt->flags};
    bt_buffer_add(&copy.bytes, excerpt->bytes.items, excerpt->bytes.count);
    bt_array_for_each(note, &excerpt->notes) {
        bt_array_push(&copy.notes, *note);
        bt_array_last(&copy.notes).name = bt_copy_text(note->name);
        bt_array_last(&copy.notes).file = bt_copy_text(note->file);
    }
    bt_array_push(excerpts, copy);
}

size_t bt_excerpts_size(const bt_excerpts *excerpts)
{
    size_t size = 0;
    bt_array_for_each(excerpt, excerpts)
        size += excerpt->bytes.count;
    return size;
}

/* ---- Between processes ---- */

static void pack_numbers(bt_buffer *output, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bt_buffer_add_varint(output, numbers[i]);
}

void bt_excerpts_pack(const bt_excerpts *excerpts, bt_buffer *output)
{
    bt_array_for_each(excerpt, excerpts) {
        uint64_t head[] = {excerpt->offset,  excerpt->address, excerpt->entry,
                           excerpt->machine, excerpt->flags,   excerpt->bytes.count};
        pack_numbers(output, head, BT_COUNT_OF(head));
        bt_buffer_add(output, excerpt->bytes.items, excerpt->bytes.count);
        bt_buffer_add_varint(output, excerpt->notes.count);
        bt_array_for_each(note, &excerpt->notes) {
            uint64_t numbers[] = {note->at, note->kind, note->depth, note->declared, note->line};
            pack_numbers(output, numbers, BT_COUNT_OF(numbers));
            bt_buffer_add(output, note->name, strlen(note->name) + 1);
            bt_buffer_add(output, note->file, strlen(note->file) + 1);
        }
    }
}

static struct bt_excerpt_note unpack_note(struct bt_cursor *input)
{
    struct bt_excerpt_note note;
    uint32_t *numbers[] = {&note.at, &note.kind, &note.depth, &note.declared, &note.line};
    for (size_t i = 0; i < BT_COUNT_OF(numbers); i++)
        *numbers[i] = (uint32_t)bt_cursor_varint(input);
    note.name = bt_copy_text(bt_cursor_text(input));
    note.file = bt_copy_text(bt_cursor_text(input));
    return note;
}

void bt_excerpts_unpack(struct bt_cursor *input, bt_excerpts *excerpts)
{
    while (bt_cursor_remaining(input)) {
        struct bt_excerpt excerpt = {.offset = bt_cursor_varint(input)};
        excerpt.address = bt_cursor_varint(input);
        excerpt.entry = bt_cursor_varint(input);
        excerpt.machine = (uint32_t)bt_cursor_varint(input);
        excerpt.flags = (uint32_t)bt_cursor_varint(input);
        struct bt_cursor code = bt_cursor_slice(input, bt_cursor_varint(input));
        if (input->failed)
            return;
        bt_buffer_add(&excerpt.bytes, code.bytes, code.size);
        for (uint64_t left = bt_cursor_varint(input); left && !input->failed; left--)
            bt_array_push(&excerpt.notes, unpack_note(input));
        bt_array_push(excerpts, excerpt);
    }
}

/* ---- In a capture ---- */

void bt_excerpt_store(const struct bt_excerpt *excerpt, struct bt_capture *capture,
                      uint32_t function, bool with_notes)
{
    BT_AUTO_BUFFER text = {0};
    bt_array_for_each(byte, &excerpt->bytes) {
        bt_array_push(&text, (uint8_t)digits[*byte >> 4]);
        bt_array_push(&text, (uint8_t)digits[*byte & 15]);
    }
    uint32_t run =
        bt_add_code_run(capture, (struct bt_code_run){
                                     .offset = excerpt->offset,
                                     .binary = bt_function_at(capture, function)->binary,
                                     .bytes = bt_add_string(capture, bt_buffer_text(&text)),
                                     .address = excerpt->address,
                                     .function = function,
                                     .machine = excerpt->machine,
                                     .flags = excerpt->flags,
                                 });
    for (size_t i = 0; with_notes && i < excerpt->notes.count; i++) {
        const struct bt_excerpt_note *note = &excerpt->notes.items[i];
        struct bt_code_note row = {
            run, note->at, note->kind, note->depth, .declared = note->declared, .line = note->line};
        row.name = bt_add_string(capture, note->name);
        row.file = bt_add_string(capture, note->file);
        bt_add_code_note(capture, row);
    }
}

static void read_digits(const char *text, bt_buffer *bytes)
{
    for (size_t left = strspn(text, digits) / 2; left; left--, text += 2) {
        ptrdiff_t high = strchr(digits, text[0]) - digits, low = strchr(digits, text[1]) - digits;
        bt_array_push(bytes, (uint8_t)(high << 4 | low));
    }
}

/* Rows can share a string, so a small file could stand for any amount. */
#define MOST_LOADED_BYTES (16 << 20)

void bt_excerpts_load(const struct bt_capture *capture, uint32_t binary, uint32_t function,
                      bt_excerpts *excerpts)
{
    uint32_t count = bt_row_count(capture, BT_TABLE_CODE);
    BT_AUTO_FREE size_t *places = bt_allocate(count, sizeof *places); /* an index plus one */
    size_t loaded = 0;
    for (uint32_t id = 1; id < count && loaded < MOST_LOADED_BYTES; id++) {
        const struct bt_code_run *run = bt_code_run_at(capture, id);
        if (run->binary != binary || (function && run->function != function))
            continue;
        struct bt_excerpt excerpt = {run->offset, run->address, run->offset, run->machine,
                                     .flags = run->flags};
        read_digits(bt_string_at(capture, run->bytes), &excerpt.bytes);
        loaded += excerpt.bytes.count;
        bt_array_push(excerpts, excerpt);
        places[id] = excerpts->count;
    }
    count = bt_row_count(capture, BT_TABLE_CODE_NOTES);
    for (uint32_t id = 1; id < count && loaded < MOST_LOADED_BYTES; id++) {
        const struct bt_code_note *row = bt_code_note_at(capture, id);
        if (!places[row->run])
            continue;
        struct bt_excerpt_note note = {row->at,
                                       row->kind,
                                       row->depth,
                                       row->declared,
                                       row->line,
                                       bt_copy_text(bt_string_at(capture, row->name)),
                                       bt_copy_text(bt_string_at(capture, row->file))};
        loaded += strlen(note.name) + strlen(note.file);
        bt_array_push(&excerpts->items[places[row->run] - 1].notes, note);
    }
}

size_t bt_capture_code_size(const struct bt_capture *capture)
{
    size_t length = 0;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_CODE); id++)
        length += strlen(bt_string_at(capture, bt_code_run_at(capture, id)->bytes));
    return length / 2;
}
