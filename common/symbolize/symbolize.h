/* Gives a finished capture the names and lines that debug files have for it. */
#pragma once

#include "common/base/progress.h"
#include "common/capture/capture.h"

/* What came of a search. Start with zeros. */
struct bt_symbolized {
    bt_texts named;    /* the paths of the capture's binaries whose debug files were found */
    bt_texts unnamed;  /* those that were not, and still have code without a name */
    bt_texts problems; /* sentences: what could not be downloaded or read, and why */
};

void bt_symbolized_deinit(struct bt_symbolized *outcome);

/* A new, finished capture with the same events. Each of `places` is a file, or a folder that is
 * searched with all below it, for debug files and unstripped binaries; they are matched by build id
 * alone. With `asks_servers`, what is still without lines is then downloaded (debuginfod.h). Fails
 * when a place cannot be read, or nothing matches. `progress` may be NULL. */
struct bt_capture *bt_symbolize(const struct bt_capture *capture, const bt_texts *places,
                                bool asks_servers, struct bt_symbolized *outcome,
                                const struct bt_progress *progress, struct bt_error *error);
