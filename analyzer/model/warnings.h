/* What a reader must know before trusting a capture's figures. */
#pragma once

#include "common/capture/scan.h"

/* Appends the capture's own warnings, one for each kind of gap in it, one when instrumenting
 * tiny functions has distorted it, and one for weights below zero. Takes a moment at most, whatever
 * the capture's size. */
void bt_warnings_list(const struct bt_capture *capture, bt_texts *warnings);
