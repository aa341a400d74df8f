/* Writes captures in the formats that colleagues and other tools read. */
#pragma once

#include "analyzer/formats/details.h"
#include "analyzer/model/costs.h"

struct bt_sink;

struct bt_export_item {
    const struct bt_capture *capture;
    const char *name;                     /* for CSV's Capture column and for titles */
    const struct bt_selection *selection; /* NULL for all of it, by its default metric */
};

struct bt_time_unit {
    const char *name; /* "ns", "us", "ms" or "s" */
    int digits;       /* of a time in ns, how many lie behind the point in this unit */
};

/* Ends with a NULL name. */
extern const struct bt_time_unit bt_time_units[];

/* All zeros are the defaults. */
struct bt_export_options {
    const struct bt_time_unit *unit; /* CSV; NULL for ms */
    bool no_header;                  /* CSV */
    enum bt_grouping grouping;       /* CSV */
    unsigned leave_out;              /* a set of enum bt_detail */
    bool only_metric;                /* the selection's, in formats that can hold all metrics */
    bool replace;                    /* else a file that is there fails with the code EEXIST */
    const struct bt_progress *progress;
    bt_texts *notes; /* unless NULL, gets what the user should know about the result */
};

struct bt_exporter {
    const char *name;            /* what --format takes: "xml" */
    const char *title;           /* for a menu: "Backtrail XML" */
    const char *extension;       /* with its dot */
    const char *other_extension; /* or NULL */
    bool takes_several;          /* captures in one file */
    bool keeps_events;           /* all metrics with their times, as opposed to the sums of one */
    bool is_gzipped;
    bool is_compressed; /* by other means */
    bool is_binary;     /* so it does not belong on a terminal */
    /* For bt_export alone. The items have a selection and hold nothing that is to be left out; for
     * a format that keeps events, they hold nothing but what was selected. */
    bool (*write)(const struct bt_export_item *items, size_t count,
                  const struct bt_export_options *options, struct bt_sink *sink,
                  struct bt_error *error);
};

/* The default, XML, is first. Ends with NULL. */
extern const struct bt_exporter *const bt_exporters[];

/* NULL when there is none of that name. */
const struct bt_exporter *bt_find_exporter(const char *name);

/* Writes at least one capture to `path`. A file gets its name only when it is whole and on disk, so
 * a failure leaves what was there untouched. "-" is standard output; devices and pipes are written
 * in place. It is gzipped when the path ends in ".gz". May run on any thread. */
bool bt_export(const struct bt_exporter *format, const struct bt_export_item *items, size_t count,
               const struct bt_export_options *options, const char *path, struct bt_error *error);
