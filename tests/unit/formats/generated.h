/* Random captures with hostile names, and a scratch folder to export them to. */
#pragma once

#include "analyzer/formats/export.h"
#include "analyzer/formats/open.h"
#include "tests/unit/unit.h"

/* A finished capture with every kind of row and event, the same for the same seed. */
struct bt_capture *generate_capture(uint64_t seed);

/* For cmocka's group: makes a folder and enters it; removes it. */
int enter_scratch(void **state);
int leave_scratch(void **state);

/* These fail the test with the error's message. */
void export_capture(const char *format, const struct bt_capture *capture,
                    const struct bt_selection *selection, const char *path);
struct bt_capture *open_capture(const char *path);

/* Every function's figures for a selection, as text, sorted. The caller frees it. */
char *describe_costs(const struct bt_capture *capture, const struct bt_selection *selection);
