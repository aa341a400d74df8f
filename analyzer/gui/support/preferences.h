/* Choices that the window remembers between runs, in $XDG_STATE_HOME/backtrail/analyzer.ini.
 *
 * They are conveniences: when the file cannot be read or written, the defaults apply. UI thread.
 */
#pragma once

/* Never NULL; free with g_free. Values are any bytes, so they may be paths. */
char *bt_preference_get(const char *key, const char *fallback);
void bt_preference_set(const char *key, const char *value);
