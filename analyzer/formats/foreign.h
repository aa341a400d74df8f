/* Files that Backtrail knows and does not open, and what to tell the user who brought one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Both judge by a file's head, as an importer does, and give a sentence or NULL. */

/* Another tool's profile. Ask before the importers, the loosest of which would take some. */
const char *bt_explain_foreign_profile(const uint8_t *head, size_t size);

/* An archive, a program and the like. Ask once no importer has taken it. */
const char *bt_explain_foreign_file(const uint8_t *head);
