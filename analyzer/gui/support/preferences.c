#include "analyzer/gui/support/preferences.h"

#include "common/base/memory.h"
#include "common/base/paths.h"

#include <glib.h>

#define GROUP "analyzer"

static char *preferences_path(void)
{
    struct bt_error ignored;
    return bt_path_in(BT_FOLDER_STATE, "analyzer.ini", &ignored);
}

/* Read afresh each time, so that two running windows keep each other's choices. */
static GKeyFile *load(const char *path)
{
    GKeyFile *file = g_key_file_new();
    if (path)
        g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL);
    return file;
}

char *bt_preference_get(const char *key, const char *fallback)
{
    BT_AUTO_FREE char *path = preferences_path();
    g_autoptr(GKeyFile) file = load(path);
    g_autofree char *stored = g_key_file_get_string(file, GROUP, key, NULL);
    char *value = stored ? g_uri_unescape_string(stored, NULL) : NULL;
    return value ? value : g_strdup(fallback);
}

void bt_preference_set(const char *key, const char *value)
{
    BT_AUTO_FREE char *path = preferences_path();
    if (!path)
        return;
    g_autoptr(GKeyFile) file = load(path);
    /* A key file holds only UTF-8. */
    g_autofree char *escaped = g_uri_escape_string(value, " /:,=<>", TRUE);
    g_key_file_set_string(file, GROUP, key, escaped);
    gsize size = 0;
    g_autofree char *text = g_key_file_to_data(file, &size, NULL);
    g_file_set_contents_full(path, text, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
}
