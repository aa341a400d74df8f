/* Language runtimes that name their programs' functions only when asked to. */
#pragma once

#include "common/capture/capture.h"

/* Appends a warning with the flag for each runtime in whose unnamed code or interpreter much of the
 * capture was spent. Of a large capture it reads only a part. */
void bt_warn_of_runtimes(const struct bt_capture *capture, bt_texts *warnings);
