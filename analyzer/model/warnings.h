/* What a reader must know before trusting a capture's figures. */
#pragma once

#include "common/capture/capture.h"

/* Appends the capture's own warnings, one for each kind of gap in it, one when instrumenting
 * tiny functions has distorted it, and one for weights below zero. Takes a moment at most, whatever
 * the capture's size. */
void bt_warnings_list(const struct bt_capture *capture, bt_texts *warnings);

/* Any query may be the first to meet such a block: see `found_bad_block`. */
#define BT_WARNING_BAD_BLOCK "the file is damaged: some events could not be read and are left out"
