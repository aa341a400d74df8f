/* A command line as a capture holds it: one text, with its words quoted as for a shell. */
#pragma once

#include "common/base/array.h"

/* As a new string. */
char *bt_command_line_join(const bt_texts *words);

/* Appends the words. Takes any text. */
void bt_command_line_split(const char *line, bt_texts *words);
