/* The kernel's records in a perf.data file: unpacked, labelled, and put in order of time. */
#pragma once

#include "analyzer/formats/perf/header.h"
#include "common/base/progress.h"

/* The record holds during the call. */
typedef bool bt_perf_visitor(void *context, const struct bt_perf_record *record,
                             struct bt_error *error);

/* Visits the kernel's records, and gives the perf program's own to `header`. In a file that is cut
 * or damaged, it visits those before the fault and then fails with the code EBADMSG. */
bool bt_perf_read_records(struct bt_perf_header *header, bt_perf_visitor *visit, void *context,
                          const struct bt_progress *progress, struct bt_error *error);

/* Fails like that, for a record whose contents do not fit in it. */
bool bt_perf_fail_at(const struct bt_perf_record *record, struct bt_error *error);
