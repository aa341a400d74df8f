#include "analyzer/formats/details.h"

#include "analyzer/model/hitches.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/capture/command_line.h"

#include <ctype.h>

/* What ends a path that stands within other text, such as `run (/home/me/tool.py:3)`. */
#define AFTER_PATH " \t\r\n\"'`()<>[],;"

static bool begins_path(const char *text, const char *at)
{
    if (at > text && !strchr(AFTER_PATH "=:", at[-1]))
        return false;
    const char *slash = at + BT_MIN(strspn(at, ".~"), 2);
    if (isalpha((unsigned char)*at) && bt_text_starts_with(at + 1, ":\\"))
        slash = at + 2;
    else if (*slash != '/')
        return false;
    /* A second slash tells a path from a unit such as "/s". */
    return slash[1 + strcspn(slash + 1, AFTER_PATH "/\\")] == *slash;
}

/* Where the file's own name begins. A folder's name may have a space in it. */
static const char *skip_folders(const char *path)
{
    const char *name = path;
    for (const char *at = path;; at++) {
        if (*at == '/' || *at == '\\') {
            name = at + 1;
        } else if (*at == ' ') {
            size_t length = strcspn(at + 1, AFTER_PATH "/\\");
            if (!length || (at[1 + length] != '/' && at[1 + length] != '\\'))
                return name;
        } else if (!*at || strchr(AFTER_PATH, *at)) {
            return name;
        }
    }
}

/* Copies the text to `rest` and its folders to `folders`; either may be NULL. True if it has any.
 */
static bool split_folders(const char *text, bt_buffer *rest, bt_texts *folders)
{
    bool has_folders = false;
    for (const char *at = text; *at;) {
        if (!begins_path(text, at)) {
            if (rest)
                bt_array_push(rest, (uint8_t)*at);
            at++;
            continue;
        }
        const char *name = skip_folders(at);
        if (folders)
            bt_array_push(folders, bt_format("%.*s", (int)(name - at - 1), at));
        has_folders = true;
        at = name;
    }
    return has_folders;
}

char *bt_text_without_folders(const char *text)
{
    bt_buffer rest = {0};
    split_folders(text, &rest, NULL);
    return bt_buffer_take_text(&rest);
}

bool bt_column_is_path(const struct bt_column *column)
{
    return strcmp(column->name, "path") == 0 || strcmp(column->name, "file") == 0;
}

static bool note_path(const char *path, bt_texts *folders)
{
    if (!strchr(path, '/'))
        return split_folders(path, NULL, folders);
    if (folders)
        bt_array_push(folders, bt_path_folder(path));
    return true;
}

static bool note_info_paths(const struct bt_info *info, bt_texts *folders)
{
    bool found = split_folders(info->program, NULL, folders);
    found |= split_folders(info->ending, NULL, folders);
    bt_array_for_each(warning, &info->warnings)
        found |= split_folders(*warning, NULL, folders);
    bt_array_for_each(fact, &info->hitch_facts)
        found |= split_folders(*fact, NULL, folders);
    bt_array_for_each(argument, &info->arguments)
        found |= note_path(*argument, folders);
    return found;
}

static bool note_table_paths(const struct bt_capture *capture, bt_texts *folders)
{
    uint32_t string_count = bt_row_count(capture, BT_TABLE_STRINGS);
    BT_AUTO_FREE bool *is_path = bt_allocate(string_count, sizeof *is_path);
    for (enum bt_table_id table = BT_TABLE_BINARIES; table < BT_TABLE_END; table++) {
        for (const struct bt_column *column = bt_schemas[table].columns; column->name; column++) {
            uint32_t count = bt_column_is_path(column) ? bt_row_count(capture, table) : 0;
            for (uint32_t id = 1; id < count; id++)
                is_path[bt_column_get(column, bt_row_at(capture, table, id))] = true;
        }
    }
    bool found = false;
    for (uint32_t id = 1; id < string_count; id++) {
        const char *text = bt_string_at(capture, id);
        found |= is_path[id] ? note_path(text, folders) : split_folders(text, NULL, folders);
    }
    return found;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

size_t bt_capture_value_texts(const struct bt_capture *capture, size_t most, bt_texts *texts)
{
    BT_AUTO_FREE bool *is_seen =
        bt_allocate(bt_row_count(capture, BT_TABLE_STRINGS), sizeof *is_seen);
    size_t count = 0;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_ARGUMENTS); id++) {
        const struct bt_argument *value = bt_argument_at(capture, id);
        if (value->type != BT_ARGUMENT_TEXT || !value->text || is_seen[value->text])
            continue;
        is_seen[value->text] = true;
        if (count++ < most)
            bt_texts_add(texts, bt_string_at(capture, value->text));
    }
    return count;
}

size_t bt_capture_command_lines(const struct bt_capture *capture, size_t most, bt_texts *texts)
{
    BT_AUTO_FREE bool *is_seen =
        bt_allocate(bt_row_count(capture, BT_TABLE_STRINGS), sizeof *is_seen);
    is_seen[0] = true;
    size_t count = 0;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_THREADS); id++) {
        const struct bt_thread *thread = bt_thread_at(capture, id);
        const uint32_t lines[] = {thread->former_command, thread->command};
        for (size_t i = 0; i < BT_COUNT_OF(lines); i++) {
            if (!is_seen[lines[i]] && count++ < most)
                bt_texts_add(texts, bt_string_at(capture, lines[i]));
            is_seen[lines[i]] = true;
        }
    }
    return count;
}

static bool note_command_paths(const struct bt_capture *capture, bt_texts *folders)
{
    BT_CLEANUP(bt_texts_deinit) bt_texts lines = {0};
    bt_capture_command_lines(capture, SIZE_MAX, &lines);
    bool found = false;
    bt_array_for_each(line, &lines) {
        BT_CLEANUP(bt_texts_deinit) bt_texts words = {0};
        bt_command_line_split(*line, &words);
        bt_array_for_each(word, &words)
            found |= note_path(*word, folders);
    }
    return found;
}

unsigned bt_capture_details(const struct bt_capture *capture, bt_texts *folders)
{
    BT_CLEANUP(bt_texts_deinit) bt_texts found = {0};
    bool has_paths = note_info_paths(&capture->info, folders ? &found : NULL);
    has_paths |= note_table_paths(capture, folders ? &found : NULL);
    has_paths |= note_command_paths(capture, folders ? &found : NULL);
    bool has_arguments =
        capture->info.arguments.count > 1 || bt_capture_command_lines(capture, 0, NULL);
    bt_array_sort(&found, compare_texts);
    for (size_t i = 0; i < found.count; i++) {
        if (!i || strcmp(found.items[i], found.items[i - 1]) != 0)
            bt_texts_add(folders, found.items[i]);
    }
    return (*capture->info.host ? BT_DETAIL_HOST : 0U) | (has_paths ? BT_DETAIL_PATHS : 0U) |
           (bt_capture_value_texts(capture, 0, NULL) ? BT_DETAIL_VALUES : 0U) |
           (has_arguments ? BT_DETAIL_ARGUMENTS : 0U) |
           (bt_capture_code_size(capture) ? BT_DETAIL_CODE : 0U);
}

static void drop_folders_in(char **text)
{
    char *rest = bt_text_without_folders(*text);
    free(*text);
    *text = rest;
}

/* `--level=maps/e1m1` becomes `--level=e1m1`. */
static void drop_argument_folders(char **argument)
{
    size_t before_slash = strcspn(*argument, "/"), before_value = strcspn(*argument, "=") + 1;
    if (!(*argument)[before_slash]) {
        drop_folders_in(argument);
        return;
    }
    const char *name = bt_path_name(*argument);
    memmove(*argument + (before_value <= before_slash ? before_value : 0), name, strlen(name) + 1);
}

char *bt_command_line_without_folders(const char *line)
{
    BT_CLEANUP(bt_texts_deinit) bt_texts words = {0};
    bt_command_line_split(line, &words);
    bt_array_for_each(word, &words)
        drop_argument_folders(word);
    return bt_command_line_join(&words);
}

void bt_info_leave_out(struct bt_info *info, unsigned details)
{
    if (details & BT_DETAIL_HOST)
        bt_replace_text(&info->host, "");
    while (details & BT_DETAIL_ARGUMENTS && info->arguments.count > 1)
        free(info->arguments.items[--info->arguments.count]);
    if (details & BT_DETAIL_VALUES)
        bt_hitch_facts_drop_values(&info->hitch_facts);
    if (!(details & BT_DETAIL_PATHS))
        return;
    drop_folders_in(&info->program);
    drop_folders_in(&info->ending);
    bt_array_for_each(warning, &info->warnings)
        drop_folders_in(warning);
    bt_array_for_each(subject, &info->warning_subjects)
        drop_folders_in(subject);
    bt_hitch_facts_drop_files(&info->hitch_facts);
    bt_array_for_each(fact, &info->hitch_facts)
        drop_folders_in(fact);
    bt_array_for_each(argument, &info->arguments)
        drop_argument_folders(argument);
}
