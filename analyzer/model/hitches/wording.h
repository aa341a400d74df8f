/* Puts a hitch's finding into a sentence. It decides nothing. */
#pragma once

#include "analyzer/model/hitches.h"

/* Sets `sentence` and `explanation`. `noun` is "frame" or the zone's name. */
void bt_hitch_word(struct bt_hitch *hitch, const struct bt_capture *capture, const char *noun);

/* glibc's debug information has `__GI___libc_read` for what a programmer calls `read`. */
const char *bt_public_name(const char *name);
