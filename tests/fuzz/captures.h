/* What the targets that read files share: a capture to make seeds of, and what users then do. */
#pragma once

#include "analyzer/formats/open.h"
#include "tests/fuzz/target.h"

/* Appends exports of a small capture that has every kind of row and track. */
void fuzz_add_exports(fuzz_seeds *seeds, const char *format);

/* Puts a capture through the queries, the timeline and one of the exporters. */
void fuzz_use(const struct bt_capture *capture, size_t choice);

/* Opens the bytes as a file, and uses what loads, with the size as the choice. Returns whether it
 * loaded. */
bool fuzz_open_and_use(const uint8_t *bytes, size_t size, const struct bt_open_options *options);
