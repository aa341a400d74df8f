#include "analyzer/model/processes.h"

#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/capture/command_line.h"

#include <ctype.h>

enum {
    BRIEF_BYTES = 52
};

struct member {
    int64_t pid, start;
    uint32_t thread;
    bool is_main;
};

/* A thread whose start was not seen comes behind the first main thread of its pid. */
static int compare_members(const void *first, const void *second)
{
    const struct member *a = first, *b = second;
    int order = BT_COMPARE(a->pid, b->pid);
    order = order ? order : BT_COMPARE(a->start, b->start);
    order = order ? order : BT_COMPARE(b->is_main, a->is_main);
    return order ? order : BT_COMPARE(a->thread, b->thread);
}

uint32_t *bt_process_leaders(const struct bt_capture *capture)
{
    uint32_t count = bt_row_count(capture, BT_TABLE_THREADS);
    BT_ARRAY(struct member) members = {0};
    for (uint32_t id = 1; id < count; id++) {
        const struct bt_thread *row = bt_thread_at(capture, id);
        bool is_main = row->tid == row->pid && row->kind == BT_OWNER_THREAD;
        bt_array_push(&members, (struct member){row->pid, row->start, id, is_main});
    }
    bt_array_sort(&members, compare_members);
    uint32_t *leaders = bt_allocate(count, sizeof *leaders);
    for (size_t first = 0, end; first < members.count; first = end) {
        const struct member *leader = NULL, *each = members.items;
        for (end = first; end < members.count && each[end].pid == each[first].pid; end++) {
            if (!each[end].is_main)
                continue;
            /* Without a start, it is the same process, seen again. */
            if (leader && each[end].start > leader->start)
                break;
            leader = leader ? leader : &each[end];
        }
        for (size_t i = first; i < end; i++)
            leaders[each[i].thread] = (leader ? leader : &each[first])->thread;
    }
    bt_array_deinit(&members);
    return leaders;
}

/* ---- Command lines ---- */

/* NULL counts the command lines themselves. */
static uint64_t key_of(const struct bt_thread *thread, const char *word)
{
    return bt_hash_combine(word ? bt_hash_bytes(word, strlen(word)) : 1, thread->process);
}

/* A use is the command line that had the word last, above how many have it. */
static void count_use(struct bt_map *uses, const struct bt_thread *thread, const char *word)
{
    uint64_t key = key_of(thread, word), use = bt_map_get(uses, key);
    if (use >> 32 != thread->command)
        bt_map_put(uses, key, (uint64_t)thread->command << 32 | ((uint32_t)use + 1));
}

void bt_command_words_init(struct bt_command_words *words, const struct bt_capture *capture)
{
    *words = (struct bt_command_words){.capture = capture};
    BT_CLEANUP(bt_map_deinit) struct bt_map seen = {0};
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_THREADS); id++) {
        const struct bt_thread *thread = bt_thread_at(capture, id);
        uint64_t key = bt_map_pair(thread->process, thread->command);
        if (!thread->command || bt_map_get(&seen, key))
            continue;
        bt_map_put(&seen, key, 1);
        BT_CLEANUP(bt_texts_deinit) bt_texts split = {0};
        bt_command_line_split(bt_string_at(capture, thread->command), &split);
        count_use(&words->uses, thread, NULL);
        bt_array_for_each(word, &split)
            count_use(&words->uses, thread, *word);
    }
}

void bt_command_words_deinit(struct bt_command_words *words)
{
    bt_map_deinit(&words->uses);
}

struct ranked_word {
    size_t index;
    uint32_t uses;
    int kind; /* 0 looks like a file, 1 is another operand, 2 an option */
};

typedef BT_ARRAY(struct ranked_word) ranking;

static int kind_of(const char *word)
{
    const char *dot = strrchr(bt_path_name(word), '.');
    if (*word == '-')
        return 2;
    return dot && dot != word && isalpha((unsigned char)dot[1]) && !strchr(word, '=') ? 0 : 1;
}

static int compare_candidates(const void *first, const void *second)
{
    const struct ranked_word *a = first, *b = second;
    int order = BT_COMPARE(a->kind, b->kind);
    order = order ? order : BT_COMPARE(a->uses, b->uses);
    return order ? order : BT_COMPARE(a->index, b->index);
}

static uint32_t count_lines(const struct bt_command_words *words, const struct bt_thread *thread)
{
    return (uint32_t)bt_map_get(&words->uses, key_of(thread, NULL));
}

/* The best first, and without those that all its namesakes have. */
static ranking rank_words(const struct bt_command_words *words, const struct bt_thread *thread,
                          const bt_texts *split)
{
    uint32_t lines = count_lines(words, thread);
    ranking candidates = {0};
    for (size_t i = 1; i < split->count; i++) {
        uint32_t uses = (uint32_t)bt_map_get(&words->uses, key_of(thread, split->items[i]));
        if (lines == 1 || uses < lines)
            bt_array_push(&candidates, (struct ranked_word){i, uses, kind_of(split->items[i])});
    }
    bt_array_sort(&candidates, compare_candidates);
    return candidates;
}

char *bt_command_telling_word(const struct bt_command_words *words, uint32_t thread)
{
    const struct bt_thread *row = bt_thread_at(words->capture, thread);
    if (row->tid != row->pid || !row->command || count_lines(words, row) < 2)
        return NULL;
    BT_CLEANUP(bt_texts_deinit) bt_texts split = {0};
    bt_command_line_split(bt_string_at(words->capture, row->command), &split);
    ranking candidates = rank_words(words, row, &split);
    const char *word = candidates.count ? split.items[candidates.items[0].index] : "";
    bt_array_deinit(&candidates);
    if (strchr(word, ' '))
        return NULL;
    word = kind_of(word) == 0 ? bt_path_name(word) : word;
    return *word && strlen(word) <= BRIEF_BYTES / 2 ? bt_copy_text(word) : NULL;
}

static bool has_file_name(const bt_texts *split, const bool *is_kept, const char *word)
{
    for (size_t i = 1; i < split->count; i++) {
        if (is_kept[i] && strcmp(bt_path_name(split->items[i]), bt_path_name(word)) == 0)
            return true;
    }
    return false;
}

/* By word. The best is kept even when it is too long, since a table can still cut it. */
static bool *choose_words(const struct bt_command_words *words, const struct bt_thread *thread,
                          const bt_texts *split)
{
    ranking candidates = rank_words(words, thread, split);
    bool *is_kept = bt_allocate(split->count, sizeof *is_kept);
    size_t used = strlen(bt_path_name(split->items[0]));
    bt_array_for_each(candidate, &candidates) {
        const char *word = split->items[candidate->index];
        bool is_lesser = candidate->kind > candidates.items->kind && candidate->uses > 1;
        if (is_lesser || has_file_name(split, is_kept, word))
            continue;
        used += strlen(word) + sizeof " .";
        if (used > BRIEF_BYTES && candidate != candidates.items)
            break;
        is_kept[candidate->index] = true;
    }
    bt_array_deinit(&candidates);
    return is_kept;
}

static void add_command(bt_buffer *text, const struct bt_capture *capture,
                        const struct bt_thread *thread, const struct bt_command_words *words)
{
    const char *line = bt_string_at(capture, thread->command);
    BT_CLEANUP(bt_texts_deinit) bt_texts split = {0};
    if (words && strlen(line) > BRIEF_BYTES)
        bt_command_line_split(line, &split);
    if (split.count < 2) {
        bt_buffer_add_text(text, line);
        return;
    }
    BT_AUTO_FREE bool *is_kept = choose_words(words, thread, &split);
    bt_buffer_add_text(text, bt_path_name(split.items[0]));
    for (size_t i = 1; i < split.count; i++) {
        BT_AUTO_FREE char *word = is_kept[i] ? bt_text_shell_word(split.items[i]) : NULL;
        if (word || i == 1 || is_kept[i - 1])
            bt_buffer_add_format(text, " %s", word ? word : "…");
    }
}

char *bt_command_describe(const struct bt_capture *capture, uint32_t thread,
                          const struct bt_command_words *words)
{
    const struct bt_thread *row = bt_thread_at(capture, thread);
    bt_buffer text = {0};
    if (row->command) {
        bt_buffer_add_text(&text, row->flags & BT_THREAD_FORKED ? "[forked] " : "");
        add_command(&text, capture, row, words);
        bt_buffer_add_text(&text, row->flags & BT_THREAD_COMMAND_CUT ? " [cut]" : "");
    } else if (thread && row->kind == BT_OWNER_THREAD && !(row->flags & BT_THREAD_FOREIGN)) {
        bt_buffer_add_text(&text, row->flags & BT_THREAD_COMMAND_LEFT_OUT ? "[left out]"
                                                                          : BT_NAME_UNKNOWN);
    }
    if (row->former_command) {
        BT_CLEANUP(bt_texts_deinit) bt_texts former = {0};
        const char *line = bt_string_at(capture, row->former_command);
        if (words && strlen(line) > BRIEF_BYTES / 2)
            bt_command_line_split(line, &former);
        bt_buffer_add_format(&text, " [after %s%s]",
                             former.count ? bt_path_name(former.items[0]) : line,
                             former.count > 1 ? " …" : "");
    }
    return bt_buffer_take_text(&text);
}
