/* Which functions are a program's own: not the system's libraries, nor its language's runtime. */
#pragma once

#include "analyzer/model/profile.h"

/* By function id, for the caller to free. */
bool *bt_own_code_find(const struct bt_capture *capture);
