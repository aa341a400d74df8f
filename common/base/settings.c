#include "common/base/settings.h"

#include "common/base/file.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/base/units.h"

#include <ctype.h>
#include <errno.h>

#define LARGEST_FILE (1 << 20)
#define SPACE " \t"
/* It comes with text that is copied from a web page. */
#define NO_BREAK_SPACE "\xc2\xa0"

void bt_settings_deinit(struct bt_settings *settings)
{
    free(settings->hotkey.text);
    free(settings->hotkey.place);
    free(settings->listen.text);
    free(settings->listen.place);
    free(settings->captures);
    bt_recording_options_deinit(&settings->recording);
}

static bool set_folder(char **folder, const char *value, struct bt_error *error)
{
    if (value[0] == '/') {
        bt_replace_text(folder, value);
        return true;
    }
    if (!bt_text_starts_with(value, "~/"))
        return bt_fail(error, "'%s' must begin with / or ~/", value);
    BT_AUTO_FREE char *home = bt_path_home(error);
    free(*folder);
    *folder = home ? bt_format("%s%s", home, value + 1) : NULL;
    return home != NULL;
}

static bool set(struct bt_settings *settings, const char *key, const char *value, const char *place,
                struct bt_error *error)
{
    struct bt_setting *setting = strcmp(key, "hotkey") == 0   ? &settings->hotkey
                                 : strcmp(key, "listen") == 0 ? &settings->listen
                                                              : NULL;
    if (setting) {
        bt_replace_text(&setting->text, value);
        bt_replace_text(&setting->place, place);
        return true;
    }
    if (strcmp(key, "captures") == 0)
        return set_folder(&settings->captures, value, error);
    if (strcmp(key, "quota") == 0)
        return bt_parse_size(value, &settings->quota, error);
    if (strcmp(key, "sound") == 0)
        return bt_parse_yes_or_no(value, &settings->sound, error);
    if (strcmp(key, "notification") == 0)
        return bt_parse_yes_or_no(value, &settings->notification, error);
    if (!bt_is_recording_option(key))
        return bt_fail(error, "'%s' is not a setting; `man backtrail-settings` lists them", key);
    return bt_recording_options_set(&settings->recording, key, value, error) &&
           bt_recording_options_check(&settings->recording, error);
}

static size_t space_at(const char *text)
{
    return bt_text_starts_with(text, NO_BREAK_SPACE) ? 2 : strspn(text, SPACE);
}

static char *trim(char *text)
{
    while (space_at(text))
        text += space_at(text);
    char *end = text;
    for (char *next = text; *next;) {
        size_t space = space_at(next);
        next += space ? space : 1;
        end = space ? end : next;
    }
    *end = 0;
    return text;
}

/* Quotes keep spaces and # in a value. */
static char *value_of(char *text)
{
    text = trim(text);
    char *closing = *text == '"' || *text == '\'' ? strchr(text + 1, *text) : NULL;
    const char *rest = closing ? closing + 1 + strspn(closing + 1, SPACE) : NULL;
    if (rest && (!*rest || *rest == '#')) {
        *closing = 0;
        return text + 1;
    }
    for (char *mark = text; (mark = strchr(mark, '#')); mark++) {
        if (mark == text || strchr(SPACE, mark[-1])) {
            *mark = 0;
            break;
        }
    }
    return trim(text);
}

static bool read_line(struct bt_settings *settings, char *line, const char *place,
                      struct bt_error *error)
{
    line = trim(line);
    if (!*line || *line == '#' || *line == ';')
        return true;
    char *equals = strchr(line, '=');
    if (!equals)
        return bt_fail(error, "'%s' is not of the form KEY = VALUE", line);
    *equals = 0;
    char *key = trim(line), *value = value_of(equals + 1);
    for (char *letter = key; *letter; letter++)
        *letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
    if (!*value)
        return bt_fail(error, "'%s' has no value", key);
    return set(settings, key, value, place, error);
}

bool bt_settings_init(struct bt_settings *settings, struct bt_error *error)
{
    *settings = (struct bt_settings){.sound = true, .notification = true};
    bt_recording_options_init(&settings->recording);
    BT_AUTO_FREE char *path = bt_path_of(BT_FOLDER_CONFIG, "settings", error);
    BT_AUTO_BUFFER contents = {0};
    if (!path || !bt_file_read(path, LARGEST_FILE, &contents, error))
        return path && (error->code == ENOENT || error->code == ENOTDIR);

    char *next = bt_buffer_text(&contents);
    if (strlen(next) != contents.count)
        return bt_fail(error, "%s is UTF-16 or not text at all; save it as UTF-8", path);
    next += bt_text_starts_with(next, "\xef\xbb\xbf") ? 3 : 0;
    for (size_t number = 1; *next; number++) {
        char *line = next, *end = line + strcspn(line, "\r\n");
        next = end + (bt_text_starts_with(end, "\r\n") ? 2 : *end != 0);
        *end = 0;
        BT_AUTO_FREE char *place = bt_format("%s, line %zu", path, number);
        if (!read_line(settings, line, place, error))
            return bt_fail_within(error, "%s", place);
    }
    return true;
}
