/* What to give `--time` in order to time a function of a capture. */
#pragma once

#include "analyzer/model/profile.h"

/* `[BINARY:]FUNCTION` or `BINARY+0xADDRESS`, for the caller to free. A name is preferred, since it
 * holds for the next build; static functions that share one are all meant by it. Fails for what is
 * no function of a binary. */
char *bt_function_selector(const struct bt_capture *capture, uint32_t function,
                           struct bt_error *error);
