/* Texts that are kept once each, so that equal ones have equal pointers. Start with zeros. */
#pragma once

#include "common/base/map.h"

struct bt_kept_texts {
    struct bt_map by_content;
};

void bt_kept_texts_deinit(struct bt_kept_texts *texts);

/* Takes over the text. The result holds until `texts` is deinitialised. */
const char *bt_keep_text(struct bt_kept_texts *texts, char *text);
