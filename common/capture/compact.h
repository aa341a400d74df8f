/* Writes a whole capture in fewer bytes than writer.h alone does, in the same format.
 *
 * Rows get their ids as they are first seen, which leaves a table's columns close to noise. In
 * order of address, and of place in the tree of stacks, each row differs little from the one
 * before.
 */
#pragma once

#include "common/capture/capture.h"

/* False when it has so many events and rows that this would hold up a save. */
bool bt_is_worth_compacting(uint64_t events, const struct bt_capture *capture);

/* As bt_capture_write, which it leaves a large capture to. The file has the same rows and events,
 * but strings, functions, locations and stacks may have other ids. */
bool bt_capture_write_compactly(const struct bt_capture *capture, int fd, struct bt_error *error);
