/* What a format needs to be exported. A new one is a `struct bt_exporter` and a row in export.c. */
#pragma once

#include "analyzer/formats/export.h"
#include "analyzer/formats/sink.h"

/* Tells the user something about the result, once. */
void bt_export_note(const struct bt_export_options *options, const char *format, ...)
    BT_PRINTF(2, 3);

/* That `what`, a plural, are not in the export. */
void bt_export_note_left_out(const struct bt_export_options *options,
                             const struct bt_export_item *item, bool has_any, const char *what);
/* For a format of samples: how much CPU time has none. Fails only when it is cancelled. */
bool bt_export_note_unsampled(const struct bt_export_options *options,
                              const struct bt_export_item *item, struct bt_error *error);

/* The function or zone that a stack ends in. */
const char *bt_stack_name(const struct bt_capture *capture, uint32_t stack);
/* The list that ends in `last`, as a JSON object. The caller frees it. */
char *bt_arguments_json(const struct bt_capture *capture, uint32_t last) BT_RETURNS_NONNULL;

/* Checks that the weights of all items are in one unit, and gives an item that shows which. */
const struct bt_export_item *bt_export_common_unit(const struct bt_export_item *items, size_t count,
                                                   struct bt_error *error);

extern const struct bt_exporter bt_xml_exporter, bt_csv_exporter, bt_trail_exporter,
    bt_folded_exporter, bt_pprof_exporter, bt_chrome_exporter, bt_svg_exporter, bt_firefox_exporter,
    bt_sqlite_exporter;
