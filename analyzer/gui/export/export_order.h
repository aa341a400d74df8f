/* What the Export dialog asks for, and carrying that out on a worker thread. */
#pragma once

#include "analyzer/formats/export.h"

#include <glib.h>

struct bt_export_order {
    GPtrArray *items; /* of BtCaptureItem */
    const struct bt_exporter *format;
    struct bt_export_options options;
    char *metric;          /* NULL for each capture's default */
    struct bt_range range; /* from each capture's start; a `to` of 0 is the end */
    bool has_selection;    /* of the only item; it stands in for the metric and the range */
    struct bt_selection selection;
    char *path;
};

/* A zeroed order is accepted. */
void bt_export_order_deinit(struct bt_export_order *order);

bool bt_export_order_run(const struct bt_export_order *order, const struct bt_progress *progress,
                         struct bt_error *error);
